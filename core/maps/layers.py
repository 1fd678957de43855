"""A map's layers as pictures, the same on screen and on paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, ByteArray, FloatArray, IntArray
from core.maps.raster import NO_POINT, Raster
from core.maps.scores import MapScores
from core.spectra.spectrum import Spectrum

_CH_BEND_CM = 1440
_BAND_ROOM_CM = 30
NO_CALL_COLOR = "#8a8a8a"
PROBABILITY_RAMP = ("#0b5cad", "#6cc0f0", "#f2f2f2", "#ffd633", "#e86a00")
BAND_RAMP = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
CLUSTER_COLORS = (
    *("#009e73", "#b05fa0", "#f0e442", "#332288"),
    *("#8c6d1f", "#88ccee", "#882255", "#1a1a1a"),
)
"""None is the blue of healthy or the orange of tumor: a cluster is no call."""


@dataclass(frozen=True, eq=False)
class Layer:
    """A value for each point of a map, painted as a picture.

    Its pictures have the shape of the map's `Raster`, which also says where they lie.
    """

    title: str
    values: FloatArray
    """One for each point, and NaN where it has none."""
    rgba: ByteArray
    """Shape (rows, columns, 4). Clear where nothing was measured, and gray where `hatched`."""
    hatched: BoolArray
    """Shape (rows, columns): measured, but without a value. Draw hatching over these."""
    legend: tuple[tuple[str, str], ...]
    """Colors with their words, some of which are empty."""
    is_ramp: bool
    """Whether the legend's colors are evenly spaced stops of a gradient, or separate swatches."""
    hatched_means: str


def _rgb(colors: Sequence[str]) -> FloatArray:
    return np.array([list(bytes.fromhex(color[1:])) for color in colors], float)


def _painted(
    raster: Raster, shares: FloatArray, colors: Sequence[str]
) -> tuple[ByteArray, BoolArray]:
    """Return the picture and its hatching. `shares` run from 0, the first color, to 1, the last."""
    missing, stops = np.isnan(shares), np.linspace(0, 1, len(colors))
    rgba = np.full((len(shares), 4), 255, np.uint8)
    for channel, levels in enumerate(_rgb(colors).T):
        rgba[:, channel] = np.interp(np.nan_to_num(shares), stops, levels).round()
    rgba[missing, :3] = _rgb([NO_CALL_COLOR])
    return raster.spread(rgba, 0), raster.spread(missing, False) & (raster.index != NO_POINT)


def probability_layer(raster: Raster, scores: MapScores) -> Layer:
    """Paint each point's probability of tumor.

    The ramp's middle is the threshold, so that no tumor call is ever painted blue.
    """
    p, threshold = scores.p_tumor, scores.threshold
    rgba, hatched = _painted(raster, np.interp(p, [0, threshold, 1], [0, 0.5, 1]), PROBABILITY_RAMP)
    words = "0", "", f"{threshold:.2g}", "", "1"
    legend = tuple(zip(PROBABILITY_RAMP, words, strict=True))
    return Layer("Probability of tumor", p, rgba, hatched, legend, True, "indeterminate")


def band_layer(raster: Raster, heights: FloatArray, center_cm: float) -> Layer:
    """Paint a band's height at each point.

    The ramp leaves out the extremes, or one cosmic ray would darken the rest.
    """
    known = heights[np.isfinite(heights)]
    low, high = np.percentile(known, [1, 99]) if len(known) else (0, 1)
    rgba, hatched = _painted(raster, (heights - low) / (high - low or 1), BAND_RAMP)
    legend = tuple(zip(BAND_RAMP, ("weak", "", "", "", "strong"), strict=True))
    title = f"Band at {center_cm:.0f} cm⁻¹"
    return Layer(title, heights, rgba, hatched, legend, True, "saturated or missing")


def cluster_layer(raster: Raster, clusters: IntArray) -> Layer:
    """Paint each point's cluster.

    `clusters` count from 1, and 0 is a point that is in none.
    """
    values = np.where(clusters > 0, clusters, np.nan)
    rgba, hatched = _painted(raster, (values - 1) / (len(CLUSTER_COLORS) - 1), CLUSTER_COLORS)
    legend = tuple((CLUSTER_COLORS[n], f"Cluster {n + 1}") for n in range(clusters.max()))
    title = "Clusters of similar spectra"
    return Layer(title, values, rgba, hatched, legend, False, "no usable spectrum")


def band_heights(
    shift_cm: FloatArray, intensities: FloatArray, center_cm: float, width_cm: float
) -> FloatArray:
    """Return each raw spectrum's mean height in the band, above the line between its flanks."""
    half = max(width_cm / 2, float(np.median(np.diff(shift_cm))))
    away = shift_cm - center_cm
    inside = np.abs(away) <= half
    flanks = [(side * away > half) & (side * away <= 2 * half) for side in (-1, 1)]
    if not all(part.any() for part in (inside, *flanks)):
        return np.full(len(intensities), np.nan)
    before, after = (np.median(intensities[:, flank], axis=1) for flank in flanks)
    start, end = (np.median(shift_cm[flank]) for flank in flanks)
    under = before + (after - before) * (shift_cm[inside].mean() - start) / (end - start)
    return np.asarray(intensities[:, inside].mean(axis=1) - under)


def telling_band_cm(spectrum: Spectrum) -> float:
    """Choose a band to show first: tissue's C-H bend, or else this spectrum's strongest."""
    from scipy.ndimage import median_filter
    from scipy.signal import find_peaks

    shift_cm = spectrum.shift_cm
    if shift_cm[0] + _BAND_ROOM_CM < _CH_BEND_CM < shift_cm[-1] - _BAND_ROOM_CM:
        return _CH_BEND_CM
    peaks, found = find_peaks(median_filter(spectrum.intensity, 3), prominence=0)
    return float(shift_cm[peaks[found["prominences"].argmax()]] if len(peaks) else shift_cm.mean())
