"""Where a reader left off."""

from dataclasses import dataclass


@dataclass
class Place:
    """Stored by field name. A name that is no longer known is passed over."""

    page: str = "patients"
    grade: int | None = None
    """The target that was current on the Grade page."""
    review: int | None = None
    consensus: int | None = None
    cases: int | None = None
    """The patient whose case was last open, or who was current on the Patients page."""
    maps: int | None = None
    """The map that was current on the page of maps."""
    models: str = ""
    """The exhibit that was chosen on the Model page."""
    review_state: str = ""
    review_order: str = ""
    limited_review: bool = False
    """The reader chose to see only the results of what they have finished."""
