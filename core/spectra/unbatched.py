"""The same preprocessing, one spectrum at a time with pybaselines and SciPy.

The batched path rounds differently, in the eighth decimal. Training the band networks magnifies
that into the second, so the papers' score is trained from these values, to be reproducible.
"""

import warnings

import numpy as np

from core.arrays import FloatArray
from core.spectra.grid import Grid
from core.spectra.recipe import Recipe
from core.spectra.spectrum import Spectrum
from core.spectra.spikes import repair_spikes


def values_of(spectrum: Spectrum, recipe: Recipe) -> FloatArray:
    """For a spectrum that has passed the quality checks."""
    from pybaselines import Baseline
    from scipy.signal import savgol_filter

    measured = np.isfinite(spectrum.intensity)
    shift_cm = spectrum.shift_cm[measured]
    intensity = repair_spikes(shift_cm, spectrum.intensity[measured], recipe.spikes)
    resampled = _resampled(shift_cm, intensity / np.abs(intensity).max(), recipe.grid)
    rule = recipe.baseline
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a spectrum with nothing under its baseline
        baseline, _ = Baseline(check_finite=False, assume_sorted=True).arpls(
            resampled, lam=rule.stiffness, tol=rule.ratio, max_iter=rule.max_solves - 1
        )
    smoothed = savgol_filter(resampled - baseline, recipe.smoothing.points, recipe.smoothing.order)
    centered = smoothed - smoothed.mean()
    return np.asarray(centered / np.linalg.norm(centered), np.float32)


def _resampled(shift_cm: FloatArray, intensity: FloatArray, grid: Grid) -> FloatArray:
    at_cm, steps = grid.shift_cm, np.diff(shift_cm)
    area = np.concatenate([[0], np.cumsum(steps * (intensity[1:] + intensity[:-1]) / 2)])

    def area_to(limit_cm: FloatArray) -> FloatArray:
        before = np.searchsorted(shift_cm, limit_cm, side="right") - 1
        height = (intensity[before] + np.interp(limit_cm, shift_cm, intensity)) / 2
        return np.asarray(area[before] + (limit_cm - shift_cm[before]) * height)

    low = np.clip(at_cm - grid.step_cm / 2, shift_cm[0], shift_cm[-1])
    high = np.clip(at_cm + grid.step_cm / 2, shift_cm[0], shift_cm[-1])
    finer = np.interp(at_cm, shift_cm[1:], steps) < 0.99 * grid.step_cm
    finer &= (at_cm >= shift_cm[0]) & (at_cm <= shift_cm[-1])
    averaged = (area_to(high) - area_to(low)) / np.where(finer, high - low, 1)
    return np.where(finer, averaged, np.interp(at_cm, shift_cm, intensity))
