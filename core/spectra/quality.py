"""Which spectra get no call, and why. A failed acquisition would otherwise score as cancer."""

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.spectra.grid import SILENT_CM, Grid
from core.spectra.recipe import Recipe
from core.spectra.spectrum import Spectrum
from core.words import count

MIN_LIKENESS = 0.35

NO_SIGNAL = "The spectrum has no Raman signal above its noise."
UNLIKE = "The spectrum is nothing like the tissue that the model was trained on."


def coverage_problem(spectrum: Spectrum, recipe: Recipe) -> str:
    grid, rule = recipe.grid, recipe.quality
    low, high = spectrum.span_cm
    if low > grid.start_cm or high < grid.end_cm:
        return f"The spectrum spans {low:.0f}–{high:.0f} cm⁻¹ and does not cover {grid}."
    shift = spectrum.shift_cm
    inside = (shift >= grid.start_cm) & (shift <= grid.end_cm)
    if inside.sum() < (
        min(grid.end_cm, rule.fingerprint_end_cm) - grid.start_cm
    ) / rule.max_step_cm or (inside.sum() < 8):
        return f"The spectrum has only {count(int(inside.sum()), 'point')} in {grid}."
    missing = int(np.isnan(spectrum.intensity[inside]).sum()) + _absent_points(shift, recipe)
    if missing > rule.max_missing_points:
        return f"The spectrum lacks {missing} points inside {grid}."
    return ""


def _absent_points(shift_cm: FloatArray, recipe: Recipe) -> int:
    """Rows left out of the axis. Instruments with two windows skip the silent region."""
    clipped = np.clip(shift_cm, recipe.grid.start_cm, recipe.grid.end_cm)
    steps = np.diff(clipped)
    usual = np.median(steps[steps > 0])
    gaps = steps - np.diff(np.clip(clipped, *recipe.quality.skippable_cm))
    return int(np.round(gaps[gaps > 3 * usual] / usual - 1).sum())


def saturation_problem(spectrum: Spectrum, grid: Grid) -> str:
    at = spectrum.shift_cm[spectrum.saturated]
    points = int(((at >= grid.start_cm) & (at <= grid.end_cm)).sum())
    return f"The detector was saturated at {count(points, 'point')} in {grid}." if points else ""


def has_signal(corrected: FloatArray, smoothed: FloatArray, ratio: float) -> bool:
    """Takes intensities scaled to at most 1; below a millionth of that is rounding."""
    return bool(smoothed.std() > max(ratio * (corrected - smoothed).std(), 1e-6))


def is_alike(
    values: FloatArray, stand_ins: FloatArray, grid: Grid, kept: BoolArray, least: float
) -> BoolArray:
    """Alike as a whole, and in the fingerprint alone: a plastic shares tissue's C-H stretch."""
    fingerprint = kept & (grid.shift_cm <= SILENT_CM[0])
    regions = [kept, fingerprint] if 50 <= fingerprint.sum() < kept.sum() else [kept]
    return np.asarray(np.min([likeness(values, stand_ins, r) for r in regions], axis=0) >= least)


def likeness(values: FloatArray, stand_ins: FloatArray, kept: BoolArray) -> FloatArray:
    """Each spectrum's correlation with the nearest stand-in, over the kept points."""

    def unit(rows: FloatArray) -> FloatArray:
        centered = rows[:, kept].astype(np.float64)
        centered -= centered.mean(axis=1, keepdims=True)
        return np.asarray(centered / np.linalg.norm(centered, axis=1, keepdims=True).clip(1e-12))

    return np.asarray((unit(values) @ unit(stand_ins).T).max(axis=1))
