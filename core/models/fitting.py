"""Fitting every fold's networks, each from its own training spectra alone."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.errors import UserError
from core.models import clusters, panel
from core.models.ensemble import FINAL, Panel, Whole
from core.models.panel import NAMES, UNLABELED
from core.models.settings import Settings
from core.models.spectrum_network import STARTS, Components, SpectrumNetwork
from core.models.validation import OTHER_OPTION
from core.progress import Progress
from core.spectra import quality
from core.spectra.bands import band_values, bands_by_variance
from core.spectra.grid import Grid

T = TypeVar("T")
MIN_PER_FOLD = 2
_CHUNK_CELLS = 100_000
"""Networks × spectra in one batch: small enough to stay in the processor's cache."""


def in_parallel(tasks: Sequence[Callable[[], T]], progress: Progress, doing: str) -> list[T]:
    """Results come in the tasks' order. Progress is called on the caller's thread only."""
    from threadpoolctl import threadpool_limits

    pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1))
    with threadpool_limits(1):
        try:
            results: list[T] = []
            for future in [pool.submit(task) for task in tasks]:
                progress(len(results) / len(tasks), doing)
                results.append(future.result())
            return results
        finally:
            pool.shutdown(cancel_futures=True)


@dataclass(frozen=True, eq=False)
class Fitter:
    """`grades` is 1 for tumor, 0 for healthy or -1; k-means labels never read it."""

    values: FloatArray
    grid: Grid
    grades: IntArray
    settings: Settings

    @property
    def kept(self) -> BoolArray:
        return self.grid.outside(self.settings.excluded_cm)

    def _seed(self, fold: int, purpose: str) -> int:
        entropy = [self.settings.seed, fold + 1, *purpose.encode()]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    def screen(self, fold: int, rows: IntArray) -> tuple[IntArray, FloatArray]:
        """The stand-ins for these spectra, and the rows that are like one of them."""
        seed = self._seed(fold, "stand-ins")
        stand_ins = clusters.stand_ins(self.values[rows], self.grid, self.kept, seed)
        alike = quality.is_alike(
            self.values[rows], stand_ins, self.grid, self.kept, quality.MIN_LIKENESS
        )
        return rows[alike], stand_ins

    def bands(self, rows: IntArray) -> dict[str, tuple[float, ...]]:
        chosen = self.settings.bands_cm
        if self.settings.bands_by_variance:
            chosen = bands_by_variance(self.values[rows], self.grid, self.settings.excluded_cm)
        return panel.bands_per_network(chosen, self.grid)

    def labels(self, fold: int, rows: IntArray, bands_cm: Sequence[float]) -> IntArray:
        if self.settings.labels == "grades":
            labels, kinds = self.grades[rows], ("healthy (0%)", "tumor (100%)")
            remedy = "Grade such targets in more patients."
        else:
            own = self.values[rows]
            bands, lipid = (
                band_values(own, self.grid, bands_cm),
                clusters.lipid_signal(own, self.grid),
            )
            labels = clusters.lipid_poor(bands, lipid, self._seed(fold, "k-means"))
            kinds, remedy = ("lipid-rich", "lipid-poor"), "Train on grades instead."
        for label, kind in enumerate(kinds):
            if (labels == label).sum() < MIN_PER_FOLD:
                by_patient = self.settings.validation == "patient" and fold != FINAL
                raise UserError(
                    f"{'With one patient held out, fewer' if by_patient else 'Fewer'} than "
                    f"{MIN_PER_FOLD} {kind} spectra are left to train on. {remedy}"
                    + (f" {OTHER_OPTION}" if by_patient else "")
                )
        return labels

    def whole_labels(self, fold: int, rows: IntArray) -> BoolArray:
        """The spectrum network takes the FPHW clusters, else those of the network there is."""
        widest = max(self.bands(rows).values(), key=len, default=())
        if not widest and self.settings.labels == "kmeans":
            raise UserError(f"K-means needs bands inside {self.grid}. Edit the bands.")
        return np.asarray(self.labels(fold, rows, widest) == 1)

    def spectrum_network(
        self, fold: int, rows: IntArray, tumor: BoolArray, starts: int = STARTS
    ) -> SpectrumNetwork:
        own, seed = self.values[rows], self._seed(fold, "spectrum")
        components = Components.fit(own, self.kept, self.settings.components)
        return SpectrumNetwork.fit(components, own, tumor, self.settings.hidden_units, seed, starts)

    def wholes(
        self, training: dict[int, tuple[IntArray, FloatArray]], progress: Progress
    ) -> list[Whole]:
        tasks = [
            partial(self.spectrum_network, fold, rows, self.whole_labels(fold, rows))
            for fold, (rows, _) in training.items()
        ]
        networks = in_parallel(tasks, progress, "Training the spectrum network")
        return [Whole(n, s) for n, (_, s) in zip(networks, training.values(), strict=True)]

    def panels(self, training: dict[int, IntArray], progress: Progress) -> list[Panel]:
        alike = defaultdict(list)
        for fold, rows in training.items():
            progress(0, "Training the band networks")
            for name, bands_cm in self.bands(rows).items():
                alike[name, bands_cm].append(fold)
        # A patient's fold is trained alone: not even rounding can carry that patient's grades in.
        size = 1
        if self.settings.validation == "spectrum":
            size = max(1, _CHUNK_CELLS // (panel.REPEATS * len(training[FINAL])))
        chunks = [
            (name, bands_cm, {fold: training[fold] for fold in folds[start : start + size]})
            for (name, bands_cm), folds in alike.items()
            for start in range(0, len(folds), size)
        ]
        tasks = [partial(self._band_networks, *chunk) for chunk in chunks]
        trained = in_parallel(tasks, progress, "Training the band networks")
        found = {
            (fold, name): network
            for (name, _, folds), networks in zip(chunks, trained, strict=True)
            for fold, network in zip(folds, networks, strict=True)
        }
        # Every fold has the same networks, so p_tumor means the same for every target.
        names = [name for name in NAMES if all((fold, name) in found for fold in training)]
        return [{name: found[fold, name] for name in names} for fold in training]

    def _band_networks(
        self, name: str, bands_cm: tuple[float, ...], training: dict[int, IntArray]
    ) -> list[panel.BandNetwork]:
        used = np.unique(np.concatenate(list(training.values())))
        labels = np.full((len(training), len(used)), UNLABELED, np.int8)
        for index, (fold, rows) in enumerate(training.items()):
            labels[index, np.searchsorted(used, rows)] = self.labels(fold, rows, bands_cm)
        values = band_values(self.values[used], self.grid, bands_cm)
        return panel.train_folds(values, bands_cm, labels, [self._seed(f, name) for f in training])
