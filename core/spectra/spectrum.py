"""One raw Raman spectrum."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import BoolArray, FloatArray

if TYPE_CHECKING:
    from core.spectra.calibration.record import Calibration


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Intensities on an ascending axis. A missing intensity is NaN."""

    shift_cm: FloatArray
    intensity: FloatArray
    saturated: BoolArray
    laser_nm: float | None = None
    calibration: "Calibration | None" = None
    """What gave it its axis, on its way into a study."""

    @classmethod
    def of(
        cls,
        shift_cm: ArrayLike,
        intensity: ArrayLike,
        saturated: ArrayLike | None = None,
        laser_nm: float | None = None,
        calibration: "Calibration | None" = None,
    ) -> "Spectrum":
        """Build from points in any order."""
        shift = np.asarray(shift_cm, dtype=np.float64)
        order = np.argsort(shift, kind="stable")
        mask = np.zeros(len(shift), bool) if saturated is None else np.asarray(saturated, bool)
        values = np.asarray(intensity, dtype=np.float64)
        values = np.where(np.isfinite(values), values, np.nan)
        return cls(shift[order], values[order], mask[order], laser_nm, calibration)

    @cached_property
    def digest(self) -> str:
        """A hash of the measured points: the same spectrum has it whatever file it came in."""
        measured = np.isfinite(self.intensity)
        # Single precision, because spreadsheets round the last digits; + 0.0 folds -0 into 0.
        with np.errstate(over="ignore"):
            points = (np.stack([self.shift_cm, self.intensity])[:, measured] + 0.0).astype("<f4")
        return hashlib.sha256(points.tobytes()).hexdigest()[:32]

    @property
    def span_cm(self) -> tuple[float, float]:
        """The first and last shift that have an intensity."""
        measured = self.shift_cm[np.isfinite(self.intensity)]
        return (float(measured[0]), float(measured[-1])) if len(measured) else (0.0, 0.0)
