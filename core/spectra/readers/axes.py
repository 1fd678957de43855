"""Telling an axis from intensities, and its unit from its title."""

import re

import numpy as np

from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.limits import MAX_SPECTRUM_POINTS
from core.spectra.readers.scan import Unit
from core.tables.size import too_many_points
from core.words import count

MIN_POINTS = 8
_LARGEST_SHIFT_CM = 8000
_LEAST_ABSOLUTE_CM = 5000
_EV_NM = 1239.841984
_NUDGE = 1e-6
_UNIT_PATTERNS = {
    "cm-1": r"shift|1/cm|cm\W{0,3}[-−⁻]\W?[1¹]|wave[ _]?num",
    "eV": r"(?<![a-z])ev(?![a-z])",
    "µm": r"(?<![a-z])[uµμ]m(?![a-z])|micromet",
    "nm": r"(?<![a-z])nm(?![a-z])|wave[ _]?length|nanomet|lambda",
    "pixels": r"pixel|channel|(?<![a-z])px(?![a-z])",
}


def unit_named(title: str) -> str:
    """Return the unit that a title names: cm-1, eV, µm, nm or pixels, or else ""."""
    title = re.sub(r"\d{3} ?nm", "", title)  # a laser's
    found = (unit for unit, words in _UNIT_PATTERNS.items() if re.search(words, title, re.I))
    return next(found, "")


def in_known_unit(values: FloatArray, title: str) -> tuple[FloatArray, Unit]:
    """Return the axis as shift, nm or pixels, and which of these it is.

    Absolute wavenumbers, eV and µm become nm. An untitled axis is a shift, unless it counts rows.
    """
    unit = unit_named(title)
    with np.errstate(all="ignore"):
        if unit == "cm-1" and values.min() > _LEAST_ABSOLUTE_CM:
            return 1e7 / values, Unit.NM
        if unit == "eV":
            return _EV_NM / values, Unit.NM
        if unit in ("nm", "µm"):
            return values * (1 if unit == "nm" else 1000), Unit.NM
    # Uncalibrated programs title their pixels "Raman shift" too. A detector's size gives it away.
    is_detector = len(values) % 128 == 0 or len(values) in (1044, 1340, 1600, 2000)
    if unit == "pixels" or (counts_rows(np.sort(values)) and (is_detector or not unit)):
        return values, Unit.PIXEL
    return values, Unit.SHIFT


def counts_rows(values: FloatArray) -> bool:
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def runs_one_way(values: FloatArray) -> bool:
    """Return whether the values keep rising or falling, but for the seams of a stitched scan."""
    signs = np.sign(np.diff(values))
    moves = np.count_nonzero(signs)
    return bool(2 * moves > len(signs) and abs(signs.sum()) >= 0.9 * moves)


def looks_like_axis(values: FloatArray) -> bool:
    """Return whether the values run one way in even steps, as no measured intensities do."""
    values = values[np.isfinite(values)]
    return len(values) >= MIN_POINTS and runs_one_way(values) and _is_even(values)


def _is_even(values: FloatArray) -> bool:
    steps = np.abs(np.diff(values))
    small, large = np.percentile(steps[steps > 0] if steps.any() else steps, [10, 90])
    return bool(0 < large <= 4 * small)


def check_length(source: object, points: int) -> None:
    if points > MAX_SPECTRUM_POINTS:
        raise too_many_points(source)
    if points < MIN_POINTS:
        found = count(points, "point was", "points were")
        raise UserError(f"{source}: only {found} found, too few for a spectrum.")


def ascending(source: object, values: FloatArray, unit: Unit) -> tuple[FloatArray, IntArray]:
    """Return the axis, strictly ascending, and the order of points that gives it."""
    order = np.argsort(values, kind="stable")
    axis = values[order]
    if not np.abs(axis).max() <= (_LARGEST_SHIFT_CM if unit is Unit.SHIFT else 1e5):
        raise UserError(
            f"{source}: the axis runs from {axis[0]:g} to {axis[-1]:g}, which is not a Raman "
            "shift. Export the spectrum again with its axis in Raman shift (cm⁻¹)."
        )
    if not (runs_one_way(values) or _is_even(axis)):
        raise UserError(
            f"{source} has no axis: the values that should be Raman shifts go up and down. Export "
            "it with the shifts in its first column."
        )
    repeats = np.diff(axis) == 0
    turns_back = np.ptp(np.sign(np.diff(values))) == 2
    if repeats.mean() > (0.2 if turns_back else 0.5):
        raise UserError(
            f"{source}: the shift {axis[np.argmax(repeats)]:g} occurs twice, as do many others. "
            "Export each spectrum in a column or a file of its own, with its shifts unrounded."
        )
    if repeats.any():  # where a stitched scan's windows overlap; both measurements are kept
        ramp = _NUDGE * np.arange(len(axis))
        lifted = np.maximum.accumulate(axis - ramp) + ramp
        axis = np.where(lifted - axis > _NUDGE / 2, lifted, axis)
    return axis, order
