"""What a user chooses before training."""

from dataclasses import dataclass
from typing import Literal

from core.errors import UserError
from core.spectra.bands import DEFAULT_BANDS_CM
from core.spectra.grid import DEFAULT_END_CM, START_CM, Range

MAX_SHIFT_CM = 4000
MAX_COMPONENTS = 30
MAX_HIDDEN_UNITS = 30
MAX_SEED = 2**31 - 1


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

    def check(self) -> None:
        """Raise a UserError for settings that contradict each other."""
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
