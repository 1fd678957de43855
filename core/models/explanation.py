"""Why one spectrum got its headline score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray
from core.models import classifiers
from core.models.combined import CombinedScore
from core.models.ensemble import Ensemble
from core.models.panel import BandNetwork
from core.spectra.bands import HALF_WIDTH_CM, highest_peaks
from core.spectra.grid import SILENT_CM, Grid

MOST_BANDS = 6
_MIN_SHARE = 0.15
"""Of the strongest band's push."""
_REACH_CM = 8
_PATH_STEPS = 32


@dataclass(frozen=True, eq=False)
class Explanation:
    """Pushes are above 0 toward tumor, and below 0 toward healthy.

    They add up to the distance from the mean training spectrum's score to this spectrum's.
    """

    score: str
    """The title of the classifier that made the call."""
    per_point: FloatArray
    per_band: dict[float, float]
    """The strongest bands, strongest first."""


def explain(
    ensemble: Ensemble, headline: Sequence[str], values: FloatArray, grid: Grid
) -> Explanation:
    """Explains whichever of the headline's classifiers scores this spectrum highest."""

    def score(name: str) -> float:
        said = classifiers.named(name).predict(ensemble.fitted[name], values[None], grid)
        return float(said.repeats.mean())

    classifier = classifiers.named(max(headline, key=score))
    state = ensemble.fitted[classifier.name]
    if isinstance(state, CombinedScore):
        pushes = np.convolve(state.pushes(values), np.array([1, 2, 3, 2, 1]) / 9, "same")
        pushes *= state.reference.kept
    else:
        start = ensemble.spectrum_network.components.mean
        path = start + (np.arange(_PATH_STEPS)[:, None] + 0.5) / _PATH_STEPS * (values - start)
        pushes = classifier.gradient(state, path, grid).mean(axis=0) * (values - start)

    if isinstance(state, BandNetwork):
        shifts, reach_cm = list(state.bands_cm), HALF_WIDTH_CM
    else:
        shown = grid.outside([SILENT_CM])
        shifts, reach_cm = highest_peaks(np.abs(pushes), grid, shown, 2 * MOST_BANDS), _REACH_CM
    sums = {s: float(pushes[np.abs(grid.shift_cm - s) <= reach_cm].sum()) for s in shifts}
    strongest = sorted(sums, key=lambda shift: -abs(sums[shift]))[:MOST_BANDS]
    per_band = {
        s: sums[s] for s in strongest if abs(sums[s]) > _MIN_SHARE * abs(sums[strongest[0]])
    }
    return Explanation(classifier.title, pushes, per_band)
