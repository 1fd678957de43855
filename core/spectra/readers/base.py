"""What every reader returns, and the checks that they share."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import BoolArray, FloatArray
from core.errors import UserError
from core.limits import MAX_SPECTRUM_POINTS, MAX_TARGETS
from core.spectra.spectrum import Spectrum
from core.tables.size import too_many_points, too_many_targets

MIN_POINTS = 8
_LARGEST_SHIFT_CM = 8000
_FULL_SCALES = frozenset(2**bits - 1 for bits in (12, 14, 15, 16, 18))


@dataclass(frozen=True)
class Reading:
    """One spectrum of a file. `name` tells it from the file's others, where the format can."""

    spectrum: Spectrum
    name: str = ""
    stage_mm: tuple[float, float] | None = None


def wrong_axis(source: object, unit: str) -> UserError:
    return UserError(
        f"{source}: the axis is in {unit}, not Raman shift. Export the spectrum again with its "
        "axis in Raman shift (cm⁻¹)."
    )


def cut_off(path: Path, detail: str) -> UserError:
    return UserError(f"{path} is cut off or damaged: {detail}. Copy or export it again.")


def check_axis_title(source: object, title: str) -> None:
    if re.search(r"(?i)shift|1/cm|cm\W{0,2}[-−⁻][1¹]", title):
        return
    if re.search(r"(?i)(?<![a-z])nm(?![a-z])|wave ?length|nanomet", title):
        raise wrong_axis(source, "nm")
    if re.search(r"(?i)pixel|channel", title):
        raise wrong_axis(source, "pixels")


def check_counts(source: object, spectra: int, points: int) -> None:
    if points > MAX_SPECTRUM_POINTS:
        raise too_many_points(source)
    if spectra > MAX_TARGETS:
        raise too_many_targets(source)


def is_sorted(values: FloatArray) -> bool:
    """Strictly, in either direction, as an axis is."""
    return bool(abs(np.sign(np.diff(values)).sum()) == len(values) - 1)


def check_axis(source: object, shift_cm: ArrayLike) -> None:
    shift = np.sort(np.asarray(shift_cm, np.float64))
    check_counts(source, 1, len(shift))
    if len(shift) < MIN_POINTS:
        raise UserError(f"{source}: only {len(shift)} points were found, too few for a spectrum.")
    if not np.abs(shift).max() <= _LARGEST_SHIFT_CM:
        raise UserError(
            f"{source}: the axis runs from {shift[0]:g} to {shift[-1]:g}, which is not a Raman "
            "shift. Export the spectrum again with its axis in Raman shift (cm⁻¹)."
        )
    steps = np.diff(shift)
    if (steps == 0).any():
        raise UserError(
            f"{source}: the shift {shift[np.argmin(steps)]:g} occurs twice. Export each spectrum "
            "in a column or a file of its own, with its shifts unrounded."
        )
    # Detectors have a power of two of pixels, or one of a few other counts.
    if (
        shift[0] in (0, 1)
        and (steps == 1).all()
        and (len(shift) % 128 == 0 or len(shift) in (1044, 1340, 1600, 2000))
    ):
        raise wrong_axis(source, "pixels")


def _clipped(intensity: ArrayLike) -> BoolArray:
    """Where a file has no record of saturation: a flat top at a converter's highest count."""
    values = np.asarray(intensity, np.float64)
    top = values == np.fmax.reduce(values)
    is_flat_top = (top[1:] & top[:-1]).any() and values[top][0] in _FULL_SCALES
    return np.asarray(top & is_flat_top)


def checked(
    source: object,
    shift_cm: ArrayLike,
    intensity: ArrayLike,
    saturated: ArrayLike | None = None,
    laser_nm: float | None = None,
) -> Spectrum:
    check_axis(source, shift_cm)
    plausible = laser_nm if laser_nm and 200 <= laser_nm <= 2000 else None
    saturated = _clipped(intensity) if saturated is None else saturated
    spectrum = Spectrum.of(shift_cm, intensity, saturated, plausible)
    if np.isnan(spectrum.intensity).all():
        raise UserError(f"{source}: a spectrum has no intensities. Export it again.")
    return spectrum
