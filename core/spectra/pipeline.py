"""The preprocessing steps in order, on spectra that share an ascending axis, one in each row."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.spectra import quality
from core.spectra.recipe import Recipe
from core.spectra.resampling import interpolate, resample
from core.spectra.smoothing import smooth
from core.spectra.spikes import repair_spikes


def process_chunk(
    shift_cm: FloatArray, intensities: FloatArray, saturated: BoolArray | None, recipe: Recipe
) -> tuple[FloatArray, list[str]]:
    """No step may let a row depend on the others, as a matrix product's rounding would."""
    grid, finite = recipe.grid, np.isfinite(intensities)
    values = np.full((len(intensities), len(grid.shift_cm)), np.nan, np.float32)
    problems = np.full(len(intensities), "", object)
    if saturated is None:
        saturated = np.zeros(intensities.shape, bool)
    clipped = np.count_nonzero(saturated & grid.holds(shift_cm), axis=1)
    for group in equal_rows(finite):
        rows, measured = np.array(group), finite[group[0]]
        if problem := quality.coverage_problem(shift_cm, measured, recipe):
            problems[rows] = problem
            continue
        known = intensities[rows].compress(measured, axis=1)
        repaired = repair_spikes(shift_cm[measured], known, recipe.spikes)
        varies = ~quality.is_flat(repaired)
        values[rows[varies]], has_signal = _corrected(shift_cm[measured], repaired[varies], recipe)
        problems[rows] = quality.NO_SIGNAL
        problems[rows[varies][has_signal]] = ""
        for row in rows[clipped[rows] > 0]:
            problems[row] = quality.saturation_problem(int(clipped[row]), grid)
    return values, problems.tolist()


def _corrected(
    shift_cm: FloatArray, repaired: FloatArray, recipe: Recipe
) -> tuple[FloatArray, BoolArray]:
    """Each row without its baseline, smoothed and normalized, and whether it has a signal."""
    grid, ratio = recipe.grid, recipe.quality.min_signal_ratio
    scaled = repaired / np.abs(repaired).max(axis=1, keepdims=True)
    resampled = resample(shift_cm, scaled, grid)
    baselines = fit_baselines(resampled, recipe)
    corrected = resampled - baselines
    smoothed = smooth(corrected, recipe.smoothing)
    inside = grid.holds(shift_cm)
    if inside.sum() < resampled.shape[1]:
        # Interpolation makes a coarse spectrum's noise look smooth, so test its own points.
        under = interpolate(grid.shift_cm, baselines, shift_cm[inside])
        own = scaled.compress(inside, axis=1) - under
        has_signal = quality.has_signal(own, smooth(own, recipe.smoothing), ratio)
    else:
        has_signal = quality.has_signal(corrected, smoothed, ratio)
    centered = smoothed - smoothed.mean(axis=1, keepdims=True)
    length = np.linalg.norm(centered, axis=1, keepdims=True)
    return centered / np.where(length > 0, length, 1), has_signal


def fit_baselines(resampled: FloatArray, recipe: Recipe) -> FloatArray:
    from core.spectra.arpls import arpls

    return arpls(resampled, recipe.baseline)


def equal_rows(rows: Iterable[FloatArray | BoolArray]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, row in enumerate(rows):
        groups[row.tobytes()].append(index)
    return list(groups.values())
