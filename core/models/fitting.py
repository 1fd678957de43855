"""What one fold may learn from, and fitting many folds at once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.errors import UserError
from core.models import clusters, panel
from core.models.settings import Settings
from core.models.spectrum_network import Components
from core.models.validation import OTHER_OPTION
from core.progress import Progress
from core.spectra.bands import band_values, bands_by_variance
from core.spectra.grid import Grid

T = TypeVar("T")
MIN_PER_FOLD = 2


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
class Pool:
    """All of a study's spectra, a row each. K-means labels never read `grades`."""

    values: FloatArray
    grades: IntArray
    patients: IntArray


@dataclass(frozen=True, eq=False)
class Lesson:
    """One fold's training spectra. Whatever is fitted from it has seen no others."""

    pool: Pool
    rows: IntArray
    grid: Grid
    settings: Settings
    fold: int | None = None
    """None for the lesson that holds nothing out."""

    @property
    def values(self) -> FloatArray:
        """A new copy each time, so that many folds do not hold one each."""
        return self.pool.values[self.rows]

    @property
    def patients(self) -> IntArray:
        return self.pool.patients[self.rows]

    @property
    def kept(self) -> BoolArray:
        """The points outside the excluded ranges."""
        return self.grid.outside(self.settings.excluded_cm)

    def seed(self, purpose: str) -> int:
        entropy = [self.settings.seed, 0 if self.fold is None else self.fold + 1, *purpose.encode()]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    @cached_property
    def components(self) -> Components:
        return Components.fit(self.values, self.kept, self.settings.components)

    @cached_property
    def bands(self) -> dict[str, tuple[float, ...]]:
        """By band network, for those whose bands the grid has."""
        chosen = self.settings.bands_cm
        if self.settings.bands_by_variance:
            chosen = bands_by_variance(self.values, self.grid, self.settings.excluded_cm)
        return panel.bands_per_network(chosen, self.grid)

    @cached_property
    def tumor(self) -> BoolArray:
        """The labels. K-means takes the clusters of the band network with the most bands."""
        widest = max(self.bands.values(), key=len, default=())
        if not widest and self.settings.labels == "kmeans":
            raise UserError(f"K-means needs bands inside {self.grid}. Edit the bands.")
        return np.asarray(self.labels(widest) == 1)

    def labels(self, bands_cm: Sequence[float]) -> IntArray:
        """1 for tumor and 0 for healthy. Refuses a fold that has too few of either."""
        if self.settings.labels == "grades":
            labels = self.pool.grades[self.rows]
            kinds = "healthy (0%)", "tumor (100%)"
            remedy = "Grade such targets in more patients."
        else:
            own = self.values
            lipid = clusters.lipid_signal(own, self.grid)
            bands = band_values(own, self.grid, bands_cm)
            labels = clusters.lipid_poor(bands, lipid, self.seed("k-means"))
            kinds = "lipid-rich", "lipid-poor"
            remedy = "Train on grades instead."
        for label, kind in enumerate(kinds):
            if (labels == label).sum() < MIN_PER_FOLD:
                by_patient = self.settings.validation == "patient" and self.fold is not None
                raise UserError(
                    f"{'With one patient held out, fewer' if by_patient else 'Fewer'} than "
                    f"{MIN_PER_FOLD} {kind} spectra are left to train on. {remedy}"
                    + (f" {OTHER_OPTION}" if by_patient else "")
                )
        return labels
