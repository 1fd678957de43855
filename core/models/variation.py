"""How clean tissue varies, as a Gaussian: a few components, and noise at every band width.

This is probabilistic PCA (Tipping and Bishop 1999) on a spectrum's cosine coefficients, with a
noise level for each wavelength. Whitened by it, a clean spectrum is noise of SD 1 in any direction.
"""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.models.alignment import MAX_OFFSET_CM
from core.spectra.grid import STEP_CM

COMPONENTS = 20
BASELINE_SD = 0.007
"""Baseline waves may vary by this much, since drift changes the baseline that arPLS leaves."""
LEAST_SD = 0.003
"""However alike the training spectra are, less than this of a unit spectrum is no misfit."""


@dataclass(frozen=True)
class Waves:
    """The cosine waves, from as narrow as a band to as broad, that spectra are taken apart into.

    A gate stores its own, so no field has a default that a later version could move.
    """

    points: int
    edge_points: int
    """Aligning fills in up to this many points at either end, so they are not read."""
    padded_points: int
    """The rest is padded to this length, at which the transform is quick."""
    shortest_cm: int
    longest_cm: int
    baseline_cm: int
    """Longer waves are as broad as a baseline."""

    def __post_init__(self) -> None:
        """Raise ValueError for settings out of range, since they may come from a file."""
        if not (
            0 < 2 * self.edge_points < self.points
            and self.points - 2 * self.edge_points <= self.padded_points <= 2 * self.points
            and 0 < self.shortest_cm < self.baseline_cm < self.longest_cm
        ):
            raise ValueError("The gate's waves are out of range.")

    @classmethod
    def current(cls, points: int) -> "Waves":
        """Return the waves that a new gate is fitted with."""
        from scipy.fft import next_fast_len

        edge = MAX_OFFSET_CM // STEP_CM
        padded = int(next_fast_len(points - 2 * edge, real=True))
        return cls(points, edge, padded, shortest_cm=10, longest_cm=500, baseline_cm=200)

    @property
    def _inner(self) -> slice:
        return slice(self.edge_points, -self.edge_points)

    @property
    def _used(self) -> slice:
        span_cm = 2 * self.padded_points * STEP_CM
        return slice(1 + span_cm // self.longest_cm, span_cm // self.shortest_cm)

    @property
    def lengths_cm(self) -> FloatArray:
        half_waves = np.arange(self.padded_points)[self._used]
        return np.asarray(2 * self.padded_points * STEP_CM / half_waves)

    @property
    def baseline_share(self) -> FloatArray:
        """Near 1 for the waves that are as broad as a baseline, and near 0 for the others."""
        return np.asarray(1 / (1 + (self.baseline_cm / self.lengths_cm) ** 8))

    def between(self, shortest_cm: float, longest_cm: float) -> BoolArray:
        return (self.lengths_cm >= shortest_cm) & (self.lengths_cm < longest_cm)

    def of(self, rows: FloatArray) -> FloatArray:
        """Return each row's coefficients."""
        from scipy.fft import dct

        inner = rows[:, self._inner]
        padded = np.empty((len(rows), self.padded_points), np.float32)
        padded[:, : inner.shape[1]], padded[:, inner.shape[1] :] = inner, inner[:, -1:]
        return np.asarray(dct(padded, norm="ortho", overwrite_x=True)[:, self._used])

    def band_signal(self, coefficients: FloatArray) -> FloatArray:
        """Return the length of each row in the waves that only bands, or noise, can hold."""
        narrow = self.lengths_cm < self.baseline_cm / 2
        return np.asarray(np.linalg.norm(coefficients[:, narrow], axis=1))

    def summed(self, coefficients: FloatArray) -> FloatArray:
        """Return the rows that have these coefficients."""
        from scipy.fft import idct

        every = np.zeros((len(coefficients), self.padded_points), np.float32)
        every[:, self._used] = coefficients
        rows = np.zeros((len(coefficients), self.points), np.float32)
        rows[:, self._inner] = idct(every, norm="ortho")[:, : self.points - 2 * self.edge_points]
        return rows


def _components(rows: FloatArray, count: int) -> FloatArray:
    """Return the principal axes, each as long as the SD along it."""
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], count + 10), np.float32)
    sketch = np.linalg.qr(rows @ (rows.T @ np.linalg.qr(rows @ basis)[0]))[0]
    _, spread, axes = np.linalg.svd(sketch.T @ rows, full_matrices=False)
    return np.asarray((axes * spread[:, None])[:count] / len(rows) ** 0.5)


def _drifts(mean: FloatArray, main_changes: FloatArray) -> FloatArray:
    """Return how tissue changes with an error in its size, slope, offset, line width or floor.

    Leveling tilts a mixture of two tissues otherwise than either, hence the tilted `main_changes`.
    It also tilts any error in the floor, which is large where arPLS took a band for baseline.
    """
    along, slope = np.linspace(-1, 1, len(mean)), np.gradient(mean)
    of_mean = 0.15 * mean, 0.15 * mean * along, 0.05 * mean * along**2
    of_bands = slope / 4, np.gradient(slope) / 2
    floors = 1.5 * mean.mean() * np.exp([along, -along])
    return np.vstack([*of_mean, *of_bands, floors, 0.3 * main_changes * along])


@dataclass(frozen=True, eq=False)
class Variation:
    """The mean and covariance of the coefficients of aligned, leveled spectra."""

    waves: Waves
    mean: FloatArray
    noise_sd: FloatArray
    axes: FloatArray  # (components, waves)
    """Orthonormal, in units of `noise_sd`."""
    spread: FloatArray
    """The SD along each axis, at least 1."""

    @classmethod
    def fit(cls, waves: Waves, coefficients: FloatArray, mean_spectrum: FloatArray) -> "Variation":
        from scipy.ndimage import gaussian_filter1d

        mean = coefficients.mean(axis=0)
        centered = coefficients - mean
        # Far fewer components than spectra, so that no spectrum can be rebuilt from them.
        count = min(COMPONENTS, len(centered) // 3, len(mean) // 4)
        changes = _components(centered, count)
        basis = np.linalg.qr(changes.T)[0]
        left = centered - centered @ basis @ basis.T
        sizes = np.linalg.norm(left, axis=1, keepdims=True).clip(1e-12)
        weights = np.minimum(1, np.median(sizes) / sizes)  # a noisy spectrum counts as a usual one
        noise = ((left * weights) ** 2).sum(axis=0) / (len(left) - count)
        baseline = BASELINE_SD**2 * waves.baseline_share
        variance = gaussian_filter1d(noise, len(noise) / 30) + baseline + LEAST_SD**2
        noise_sd = np.sqrt(variance).astype(np.float32)
        tissue = _components(centered * weights / noise_sd, count)
        drift = waves.of(_drifts(mean_spectrum, waves.summed(changes[:3]))) / noise_sd
        _, spread, axes = np.linalg.svd(np.vstack([tissue, drift]), full_matrices=False)
        return cls(waves, mean, noise_sd, axes, spread.clip(1))

    def first(self, components: int) -> "Variation":
        return replace(self, axes=self.axes[:components], spread=self.spread[:components])

    def whitened(self, changes: FloatArray) -> FloatArray:
        """Scale changes of the coefficients by how far clean tissue changes that way."""
        scaled = changes / self.noise_sd
        scaled -= (scaled @ self.axes.T * (1 - 1 / self.spread)) @ self.axes
        return np.asarray(scaled)

    def main_scores(self, coefficients: FloatArray) -> FloatArray:
        """Return how far each spectrum lies along each axis that is more than noise, in SDs."""
        count, waves = coefficients.shape
        main = self.spread > 1 + np.sqrt(waves / count)  # as far as noise alone reaches
        scaled = (coefficients - self.mean) / self.noise_sd
        return np.asarray(scaled @ self.axes[main].T / self.spread[main])

    def unexplained(self, coefficients: FloatArray) -> FloatArray:
        """Return what is left of each spectrum without the likeliest tissue and the baseline."""
        scaled = (coefficients - self.mean) / self.noise_sd
        tissue = (scaled @ self.axes.T * (1 - self.spread**-2)) @ self.axes
        return np.asarray((scaled - tissue) * self.noise_sd * (1 - self.waves.baseline_share))
