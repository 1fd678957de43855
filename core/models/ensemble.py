"""Trained networks, and what they say about spectra."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.models.panel import NAMES, REPEATS, BandNetwork
from core.models.spectrum_network import STARTS, SpectrumNetwork
from core.spectra import quality
from core.spectra.bands import band_values
from core.spectra.preprocess import Batch

Panel = dict[str, BandNetwork]
FINAL = -1
"""The fold number of the networks that were trained on everything."""


@dataclass(frozen=True, eq=False)
class Whole:
    """What reads the whole spectrum: the spectrum network, and the test for likeness."""

    network: SpectrumNetwork
    stand_ins: FloatArray


@dataclass(frozen=True, eq=False)
class Networks:
    """The networks of every fold, with those trained on everything last."""

    panels: tuple[Panel, ...]
    wholes: tuple[Whole, ...]


@dataclass(frozen=True, eq=False)
class Scores:
    """A row per spectrum. NaN marks a no-call, or a network that was left out."""

    repeats: FloatArray  # (spectra, FP HW FPHW, repeats)
    starts: FloatArray  # (spectra, starts)
    outlier: FloatArray  # (spectra, 2): if labeled healthy, if labeled tumor
    problems: tuple[str, ...]
    folds: IntArray  # (spectra, 2): which panel and which spectrum network scored it

    @property
    def means(self) -> FloatArray:
        return np.asarray(self.repeats.mean(axis=2))

    @property
    def v_ra(self) -> FloatArray:
        """Variance within each network."""
        return np.asarray(self.repeats.var(axis=2, ddof=1))

    @property
    def v_er(self) -> FloatArray:
        """Disagreement between the three networks (Kothari et al. 2021)."""
        return np.asarray(self.means.var(axis=1, ddof=1))

    @property
    def p_spectrum(self) -> FloatArray:
        return np.asarray(self.starts.mean(axis=1))

    @property
    def headline(self) -> FloatArray:
        """The panel's highest mean or, without a full panel, the spectrum network's."""
        highest = self.means.max(axis=1)
        return np.where(np.isnan(highest), self.p_spectrum, highest)


def score(
    networks: Networks, batch: Batch, folds: IntArray, kept: BoolArray, min_likeness: float
) -> Scores:
    size = len(batch.values)
    repeats = np.full((size, len(NAMES), REPEATS), np.nan)
    starts, outlier = np.full((size, STARTS), np.nan), np.full((size, 2), np.nan)
    problems = list(batch.problems)
    usable = np.array([not problem for problem in problems], bool)

    for fold in np.unique(folds[usable, 1]):
        whole, rows = networks.wholes[fold], np.flatnonzero(usable & (folds[:, 1] == fold))
        alike = quality.is_alike(
            batch.values[rows], whole.stand_ins, batch.grid, kept, min_likeness
        )
        for row in rows[~alike]:
            problems[row], usable[row] = quality.UNLIKE, False
        rows = rows[alike]
        starts[rows] = whole.network.predict(batch.values[rows])
        outlier[rows] = whole.network.outlier(batch.values[rows])

    for fold in np.unique(folds[usable, 0]):
        rows = np.flatnonzero(usable & (folds[:, 0] == fold))
        for name, network in networks.panels[fold].items():
            bands = band_values(batch.values[rows], batch.grid, network.bands_cm)
            repeats[rows, NAMES.index(name)] = network.predict(bands)
    return Scores(repeats, starts, outlier, tuple(problems), folds)
