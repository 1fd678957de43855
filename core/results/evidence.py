"""What is shown about one target's spectrum."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.models.explanation import Explanation, explain
from core.progress import Progress, silent
from core.results.processed import grid_of, net_spectrum, processed_batch, spectra_of
from core.results.runs import Run
from core.review.worklist import Row
from core.spectra.grid import Grid
from core.spectra.preprocess import Processed, baseline_of
from core.spectra.recipe import Recipe
from core.spectra.spectrum import Spectrum
from core.study.records import QUINTILES, SpectrumRecord
from core.study.snapshot import Snapshot
from core.study.store import Study

_RECENT = 8
"""How many processed spectra are kept: the one on show, the next, and those that are pinned."""


@dataclass(frozen=True)
class Raw:
    spectrum: Spectrum
    baseline: FloatArray | None


class Evidence:
    """Supplies the spectra, explanations and similar targets that are shown for a target.

    It stays valid for as long as the study's spectra and model stay the same.
    """

    def __init__(self, study: Study, snapshot: Snapshot, run: Run | None) -> None:
        self._study = study
        self._run = run
        self._snapshot = snapshot
        self._usable: dict[int, FloatArray] | None = None
        self._recent: dict[SpectrumRecord, Processed] = {}

    @cached_property
    def recipe(self) -> Recipe | None:
        """Return the model's recipe, or else the current one. None if no spectrum is usable."""
        if self._run:
            return self._run.model.recipe
        try:
            return Recipe.current(grid_of(self._snapshot))
        except UserError:
            return None

    @property
    def grid(self) -> Grid | None:
        return self.recipe.grid if self.recipe else None

    def is_stored(self, record: SpectrumRecord) -> bool:
        """Whether the processed spectrum is at hand, so that showing it computes nothing."""
        if record in self._recent:
            return True
        return bool(self.recipe and self._study.processed([record], self.recipe))

    def processed(self, record: SpectrumRecord) -> Processed | None:
        if self.recipe is None:
            return None
        if (processed := self._recent.get(record)) is None:
            batch, _ = processed_batch(self._study, [record], self.recipe)
            processed = Processed(batch.values[0], batch.problems[0])
            self._recent = dict([*self._recent.items(), (record, processed)][-_RECENT:])
        return processed

    def raw(self, record: SpectrumRecord) -> Raw:
        spectrum, processed = net_spectrum(self._study, record), self.processed(record)
        if self.recipe is None or processed is None or np.isnan(processed.values).any():
            return Raw(spectrum, None)
        return Raw(spectrum, baseline_of(spectrum, self.recipe))

    def explanation(self, row: Row) -> Explanation | None:
        """Explain the score that made the call, as fitted in the fold that scored the target."""
        processed = self.processed(row.target.spectrum) if row.target.spectrum else None
        if not (self._run and processed and row.opinion) or row.opinion.problem:
            return None
        return explain(self._run.model, self._run.ensemble(row.opinion.fold), processed.values)

    def residual(self, row: Row) -> FloatArray | None:
        """Return what the model's tissue does not explain, of a spectrum that misfits."""
        if not (self._run and row.opinion and row.opinion.misfit and row.target.spectrum):
            return None
        processed, ensemble = (
            self.processed(row.target.spectrum),
            self._run.ensemble(row.opinion.fold),
        )
        return self._run.model.residual(processed.values, ensemble) if processed else None

    def usable(self, progress: Progress = silent) -> dict[int, FloatArray]:
        """Return every processed spectrum that passed the quality checks, by target."""
        if self._usable is None and self.recipe:
            records = spectra_of(self._snapshot)
            batch, _ = processed_batch(self._study, list(records.values()), self.recipe, progress)
            rows = zip(records, batch.values, batch.problems, strict=True)
            self._usable = {key: values for key, values, problem in rows if not problem}
        return self._usable or {}

    def similar(
        self, row: Row, among: Collection[Row], most: int, progress: Progress = silent
    ) -> list[tuple[Row, float]]:
        """Return other patients' graded targets that correlate best with this one, and how well."""
        usable, patient = self.usable(progress), row.target.patient
        others = [
            other
            for other in among
            if other.key in usable
            and other.key != row.key
            and other.grades.best_known in QUINTILES
            and (patient is None or other.target.patient != patient)
        ]
        if row.key not in usable:
            return []
        alike = [(other, float(usable[other.key] @ usable[row.key])) for other in others]
        return sorted(alike, key=lambda pair: -pair[1])[:most]
