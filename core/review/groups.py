"""The worklist's groups: what went wrong comes first, and what went right is folded away."""

from enum import IntEnum, auto

from core.review.calls import Call
from core.review.flags import Flag


class Group(IntEnum):
    """In the worklist's order."""

    MISSED = auto()
    FALSE_ALARM = auto()
    DISAGREEMENT = auto()
    AGAIN = auto()
    LITTLE_TUMOR = auto()
    """Missed at 25% tumor. Most of such a field is healthy, and mostly the laser's spot is too."""
    READERS_DIFFER = auto()
    AGREEING = auto()
    INDETERMINATE = auto()
    UNGRADED_TUMOR = auto()
    UNGRADED = auto()
    DECIDED = auto()

    @property
    def is_work(self) -> bool:
        """Whether the group is always in sight, and counts as work to be done."""
        return self <= Group.AGAIN

    def title(self, size: int) -> str:
        return f"{_TITLES[self]} · {size:,}" if self.is_work else f"{size:,} {_TITLES[self]}"


_TITLES = {
    Group.MISSED: "Missed tumor",
    Group.FALSE_ALARM: "False alarm",
    Group.DISAGREEMENT: "Networks disagree",
    Group.AGAIN: "To look at again",
    Group.LITTLE_TUMOR: "missed, with only 25% tumor",
    Group.READERS_DIFFER: "on which readers differ",
    Group.AGREEING: "flagged, but agreeing with the grade",
    Group.INDETERMINATE: "indeterminate",
    Group.UNGRADED_TUMOR: "with tumor signal and no grade",
    Group.UNGRADED: "flagged, with no grade",
    Group.DECIDED: "decided",
}


def undecided_group(
    call: Call, has_tumor: bool | None, grade: int | None, flags: dict[Flag, str], is_back: bool
) -> Group | None:
    """Return where an undecided target is listed, or None if there is no reason to list it.

    `has_tumor` is what its grades say, even where they give no one `grade`.
    It `is_back` if it was deferred, or its decision reopened.
    """
    is_missed = has_tumor and call == Call.NO_TUMOR
    reasons = {
        Group.MISSED: (is_missed and grade != 25) or (has_tumor and Flag.NO_CALL in flags),
        Group.FALSE_ALARM: has_tumor is False and call == Call.TUMOR,
        Group.DISAGREEMENT: Flag.DISAGREEMENT in flags,
        Group.AGAIN: is_back,
        Group.LITTLE_TUMOR: is_missed,
        Group.READERS_DIFFER: Flag.READERS_DIFFER in flags,
        Group.INDETERMINATE: Flag.NO_CALL in flags,
        Group.AGREEING: flags and has_tumor is not None,
        Group.UNGRADED_TUMOR: has_tumor is None and call == Call.TUMOR,
        Group.UNGRADED: flags,
    }
    return next((group for group, applies in reasons.items() if applies), None)
