"""What a user chooses before training."""

from dataclasses import dataclass
from typing import Literal

from core.errors import UserError
from core.spectra.bands import DEFAULT_BANDS_CM
from core.spectra.grid import DEFAULT_END_CM, MIN_SPAN_CM, START_CM, Range

MAX_SHIFT_CM = 4000
MAX_COMPONENTS = 30
MAX_HIDDEN_UNITS = 30
MAX_SEED = 2**31 - 1
MIN_SENSITIVITY = 0.5
MAX_TISSUE_LENGTH = 40


def as_share(number: float) -> float:
    """Return a share from 0 to 1. Both 95 and 0.95 mean 95%."""
    return number / 100 if number > 1 else number


@dataclass(frozen=True)
class Settings:
    labels: Literal["grades", "kmeans"] = "grades"
    validation: Literal["patient", "spectrum"] = "patient"
    seed: int = 0
    threshold: float = 0.5
    grid_end_cm: int = DEFAULT_END_CM
    bands_cm: tuple[float, ...] = DEFAULT_BANDS_CM
    bands_by_variance: bool = False
    excluded_cm: tuple[Range, ...] = ()
    components: int = 5
    hidden_units: int = 8
    headline: Literal["combined", "papers"] = "combined"
    """Which score is P(tumor). K-means labels always take the papers'."""
    wanted_sensitivity: float | None = None
    """A share of tumors to find. With it, each fold chooses its own threshold."""
    sensitivity_by_margin: bool = False
    """`wanted_sensitivity` is a share of the positive margins, and not of the spots with tumor."""
    tissue: str = ""
    """What the model is for, in the user's words, such as "breast"."""

    def check(self) -> None:
        """Raise a UserError for settings that are out of range or contradict each other."""
        if len(self.tissue) > MAX_TISSUE_LENGTH or not self.tissue.isprintable():
            raise UserError(f"The tissue is plain text of at most {MAX_TISSUE_LENGTH} characters.")
        if not 0 < self.threshold < 1:
            raise UserError(f"The threshold must lie between 0 and 1, not {self.threshold:g}.")
        if self.wanted_sensitivity is not None:
            if not MIN_SENSITIVITY <= self.wanted_sensitivity <= 1:
                raise UserError(f"The sensitivity must be from {MIN_SENSITIVITY:.0%} to 100%.")
            if self.labels == "kmeans":
                raise UserError("A sensitivity is measured on grades, so k-means cannot take one.")
            if self.sensitivity_by_margin and self.validation != "patient":
                raise UserError("A sensitivity by margin needs whole patients to be held out.")
        for what, value, least, most in (
            ("seed", self.seed, 0, MAX_SEED),
            ("end of the range", self.grid_end_cm, START_CM + MIN_SPAN_CM, MAX_SHIFT_CM),
            ("number of principal components", self.components, 1, MAX_COMPONENTS),
            ("number of hidden units", self.hidden_units, 1, MAX_HIDDEN_UNITS),
        ):
            if not least <= value <= most:
                raise UserError(f"The {what} must be from {least} to {most}, not {value}.")
        for low, high in self.excluded_cm:
            if not low < high:
                raise UserError(f"The excluded range {low:g}–{high:g} must run from low to high.")
        for band in () if self.bands_by_variance else self.bands_cm:
            if not START_CM <= band <= MAX_SHIFT_CM:
                raise UserError(f"The band {band:g} is outside {START_CM}–{MAX_SHIFT_CM} cm⁻¹.")
            if any(low <= band <= high for low, high in self.excluded_cm):
                raise UserError(
                    f"The band {band:g} cm⁻¹ lies in an excluded range. Remove the band, or have "
                    "the bands chosen by variance."
                )

    @property
    def labels_in_words(self) -> str:
        return "grades" if self.labels == "grades" else "k-means clusters"

    @property
    def validation_in_words(self) -> str:
        if self.validation == "patient":
            return "held out by patient"
        return "held out by spectrum (optimistic)"
