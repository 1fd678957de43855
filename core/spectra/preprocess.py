"""From a raw spectrum to the one that networks and readers see (Kothari et al. 2021)."""

import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray
from core.progress import Progress, silent
from core.spectra import quality
from core.spectra.grid import WIDEST, Grid
from core.spectra.recipe import Arpls, Recipe, Smoothing, SpikeRule
from core.spectra.spectrum import Spectrum
from core.spectra.spikes import repair_spikes


@dataclass(frozen=True, eq=False)
class Processed:
    """One spectrum on a grid. With a problem it is a no-call, and `values` may be NaN."""

    values: FloatArray
    problem: str = ""


@dataclass(frozen=True, eq=False)
class Batch:
    """Processed spectra, one per row of `values`."""

    recipe: Recipe
    values: FloatArray
    problems: tuple[str, ...]
    digests: tuple[str, ...]

    @property
    def grid(self) -> Grid:
        return self.recipe.grid

    @classmethod
    def of(cls, recipe: Recipe, spectra: list[Processed], digests: Iterable[str]) -> "Batch":
        values = np.array([s.values for s in spectra], np.float32).reshape(
            -1, len(recipe.grid.shift_cm)
        )
        return cls(recipe, values, tuple(s.problem for s in spectra), tuple(digests))


def subtract_background(
    spectrum: Spectrum, background: Spectrum | None, recipe: Recipe | None = None
) -> Spectrum:
    """Without a recipe, the background's spikes are repaired by the current one."""
    if background is None:
        return spectrum
    shift = spectrum.shift_cm
    known_cm, level = _repaired(background, (recipe or Recipe.current(WIDEST)).spikes)
    under = np.interp(shift, known_cm, level, left=np.nan, right=np.nan)
    clipped = np.interp(shift, background.shift_cm, background.saturated.astype(float)) > 0
    return Spectrum(
        shift, spectrum.intensity - under, spectrum.saturated | clipped, spectrum.laser_nm
    )


def _repaired(spectrum: Spectrum, rule: SpikeRule) -> tuple[FloatArray, FloatArray]:
    measured = np.isfinite(spectrum.intensity)
    shift = spectrum.shift_cm[measured]
    return shift, repair_spikes(shift, spectrum.intensity[measured], rule)


def resample(shift_cm: FloatArray, intensity: FloatArray, grid: Grid) -> FloatArray:
    """Average over each grid step where the source is finer, and interpolate elsewhere."""
    at = grid.shift_cm
    steps = np.diff(shift_cm)
    area = np.concatenate([[0], np.cumsum(steps * (intensity[1:] + intensity[:-1]) / 2)])

    def area_to(limit: FloatArray) -> FloatArray:
        before = np.searchsorted(shift_cm, limit, side="right") - 1
        height = (intensity[before] + np.interp(limit, shift_cm, intensity)) / 2
        return np.asarray(area[before] + (limit - shift_cm[before]) * height)

    low, high = (
        np.clip(at + side * grid.step_cm / 2, shift_cm[0], shift_cm[-1]) for side in (-1, 1)
    )
    finer = np.interp(at, shift_cm[1:], steps) < 0.99 * grid.step_cm
    averaged = (area_to(high) - area_to(low)) / (high - low)
    return np.where(finer, averaged, np.interp(at, shift_cm, intensity))


_ready = threading.Event()


def load_libraries() -> None:
    """Takes a second or two, so a window does it in the background before the first `process`."""
    recipe = Recipe.current(WIDEST)
    smooth(arpls(np.arange(100.0) % 7, recipe.baseline), recipe.smoothing)
    _ready.set()


def is_ready() -> bool:
    return _ready.is_set()


def arpls(intensity: FloatArray, rule: Arpls) -> FloatArray:
    """The fluorescence baseline (Baek et al. 2015)."""
    from pybaselines import Baseline

    with warnings.catch_warnings():
        # It warns of, and stops at, a spectrum with nothing under the baseline: a flat one.
        warnings.simplefilter("ignore")
        fitter = Baseline(check_finite=False, assume_sorted=True)
        return np.asarray(
            fitter.arpls(
                intensity, lam=rule.stiffness, tol=rule.ratio, max_iter=rule.max_solves - 1
            )[0]
        )


def smooth(intensity: FloatArray, rule: Smoothing) -> FloatArray:
    from scipy.signal import savgol_filter

    return np.asarray(savgol_filter(intensity, rule.points, rule.order))


def baseline_of(spectrum: Spectrum, recipe: Recipe) -> FloatArray:
    """What `process` subtracts, for a spectrum that covers the grid."""
    return arpls(resample(*_repaired(spectrum, recipe.spikes), recipe.grid), recipe.baseline)


def process(spectrum: Spectrum, recipe: Recipe) -> Processed:
    """Values are single precision, so a stored copy is exactly what was computed."""
    grid, ratio = recipe.grid, recipe.quality.min_signal_ratio
    nothing = np.full(len(grid.shift_cm), np.nan, np.float32)
    if problem := quality.coverage_problem(spectrum, recipe):
        return Processed(nothing, problem)
    shift, intensity = _repaired(spectrum, recipe.spikes)
    if np.ptp(intensity) <= 1e-9 * np.abs(intensity).max():
        return Processed(nothing, quality.saturation_problem(spectrum, grid) or quality.NO_SIGNAL)
    intensity = intensity / np.abs(intensity).max()
    resampled = resample(shift, intensity, grid)
    baseline = arpls(resampled, recipe.baseline)
    corrected = resampled - baseline
    smoothed = smooth(corrected, recipe.smoothing)
    inside = (shift >= grid.start_cm) & (shift <= grid.end_cm)
    if inside.sum() < len(resampled):
        # Interpolation makes a coarse spectrum's noise look smooth, so test its own points.
        own = intensity[inside] - np.interp(shift[inside], grid.shift_cm, baseline)
        has_signal = quality.has_signal(own, smooth(own, recipe.smoothing), ratio)
    else:
        has_signal = quality.has_signal(corrected, smoothed, ratio)
    problem = quality.saturation_problem(spectrum, grid) or (
        "" if has_signal else quality.NO_SIGNAL
    )
    centered = smoothed - smoothed.mean()
    return Processed((centered / (np.linalg.norm(centered) or 1)).astype(np.float32), problem)


def process_all(spectra: list[Spectrum], recipe: Recipe, progress: Progress = silent) -> Batch:
    done = []
    for index, spectrum in enumerate(spectra):
        progress(index / len(spectra), "Preprocessing spectra")
        done.append(process(spectrum, recipe))
    return Batch.of(recipe, done, (spectrum.digest for spectrum in spectra))
