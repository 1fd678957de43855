"""What fitted classifiers say about spectra."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.models import classifiers
from core.models.alignment import Leveled
from core.models.combined_classifier import OFFSET_CM, SLOPE, axis_problem
from core.models.contaminants import Library
from core.models.ensemble import Ensemble, Fitted, HeldOut
from core.models.gate import FaintBands
from core.models.misfit import Misfit
from core.models.panel import NAMES
from core.models.validation import Fold
from core.spectra import quality
from core.spectra.preprocess import Batch

_CHUNK_ROWS = 2048
"""Leveled spectra take twice the memory of a batch, so only this many are held at once."""


@dataclass(frozen=True, eq=False)
class Scores:
    """A model's numbers, with a row per spectrum. NaN stands for none, as for a no-call."""

    repeats: dict[str, FloatArray]
    """By classifier, shape (spectra, repeats or members)."""
    measures: dict[str, FloatArray]
    """What else the classifiers found. A no-call keeps these, since they may be its cause."""
    problems: tuple[str, ...]
    headline: FloatArray
    threshold: FloatArray
    above_threshold: BoolArray
    misfits: dict[int, Misfit] = field(default_factory=dict)
    """By row, the no-calls that are a named contaminant or unlike the model's tissue.

    A no-call that is not here has another cause: no signal, saturation, its range or its axis.
    A model without a gate lists none.
    """

    def first(self, rows: int) -> "Scores":
        return Scores(
            {name: numbers[:rows] for name, numbers in self.repeats.items()},
            {name: numbers[:rows] for name, numbers in self.measures.items()},
            self.problems[:rows],
            self.headline[:rows],
            self.threshold[:rows],
            self.above_threshold[:rows],
            {row: misfit for row, misfit in self.misfits.items() if row < rows},
        )

    def mean(self, name: str) -> FloatArray:
        return np.asarray(self._repeats(name).mean(axis=1))

    def v_ra(self, name: str) -> FloatArray:
        """Return the variance between the repeats of one band network."""
        return np.asarray(self._repeats(name).var(axis=1, ddof=1))

    @property
    def v_er(self) -> FloatArray:
        """Disagreement between the three band networks (Kothari et al. 2021)."""
        return np.asarray(np.column_stack([self.mean(name) for name in NAMES]).var(axis=1, ddof=1))

    def _repeats(self, name: str) -> FloatArray:
        return self.repeats.get(name, np.full((len(self.problems), 2), np.nan))


@dataclass(frozen=True, eq=False)
class Rules:
    """The rules of scoring that are the same for every fold of a model."""

    headline: tuple[str, ...]
    kept: BoolArray
    min_likeness: float
    contaminants: Library


def score(
    batch: Batch,
    rules: Rules,
    final: Ensemble,
    held_out: HeldOut | None = None,
    folds: Sequence[Fold | None] | None = None,
) -> Scores:
    """Score each spectrum by its fold's classifiers, or by `final` if it has no fold."""
    by_group: dict[Ensemble, list[int]] = defaultdict(list)
    by_single: dict[int, list[int]] = defaultdict(list)
    for row in (row for row, problem in enumerate(batch.problems) if not problem):
        fold = folds[row] if folds else None
        by_group[held_out.groups[fold.group] if held_out and fold else final].append(row)
        if fold and fold.single is not None:
            by_single[fold.single].append(row)

    sheet = _ScoreSheet(batch, rules)
    for ensemble, rows in by_group.items():
        for start in range(0, len(rows), _CHUNK_ROWS):
            chunk = np.array(rows[start : start + _CHUNK_ROWS])
            sheet.predict(ensemble.fitted, chunk, sheet.screen(ensemble, chunk))
    for single, rows in by_single.items():
        sheet.predict(held_out.singles[single] if held_out else {}, np.array(rows))

    by_fold: dict[Fold | None, list[int]] = defaultdict(list)
    for row in sheet.cleared_with_faint_bands():
        by_fold[folds[row] if folds else None].append(row)
    for fold, rows in by_fold.items():
        sheet.recheck(held_out.ensemble(fold) if held_out and fold else final, rows)
    return sheet.finished()


class _ScoreSheet:
    """Scores while they are filled in, a fold at a time."""

    def __init__(self, batch: Batch, rules: Rules) -> None:
        self._batch = batch
        self._rules = rules
        self._size = len(batch.problems)
        self._problems = list(batch.problems)
        self._threshold = np.full(self._size, np.nan)
        self._repeats: dict[str, FloatArray] = {}
        self._measures: dict[str, FloatArray] = {}
        self._misfits: dict[int, Misfit] = {}
        self._faint_bands: dict[int, FaintBands] = {}

    def screen(self, ensemble: Ensemble, rows: IntArray) -> Leveled | None:
        """Enter the no-calls. Return the spectra as the gate leveled them, if there is one."""
        values, rules = self._batch.values[rows], self._rules
        alike = quality.is_alike(
            values, ensemble.stand_ins, self._batch.grid, rules.kept, rules.min_likeness
        )
        for row in rows[~alike]:
            self._problems[row] = quality.UNLIKE
        self._threshold[rows] = ensemble.threshold
        if ensemble.gate is None:
            return None
        leveled = ensemble.gate.reference.level(values)
        self._enter(self._measures, OFFSET_CM, rows, leveled.offset_cm)
        self._enter(self._measures, SLOPE, rows, leveled.known_slope)
        found = ensemble.gate.screen(values, leveled, self._batch.grid, rules.contaminants)
        self._enter_misfits(found.misfits, leveled, rows, alike)
        self._faint_bands |= {int(rows[at]): bands for at, bands in found.faint_bands.items()}
        return leveled

    def _enter_misfits(
        self, misfits: dict[int, Misfit], leveled: Leveled, rows: IntArray, alike: BoolArray
    ) -> None:
        """A wrong axis explains any misfit, and a name says more than that it is unlike tissue."""
        off_axis = leveled.off_axis
        for at in sorted({*misfits, *np.flatnonzero(off_axis | ~alike).tolist()}):
            row, misfit = int(rows[at]), misfits.get(at, Misfit())
            if off_axis[at]:
                self._problems[row] = axis_problem(leveled.offset_cm[at])
            elif alike[at] or misfit.contaminant is not None:
                self._problems[row], self._misfits[row] = misfit.reason, misfit
            else:
                self._misfits[row] = Misfit()

    def predict(self, fitted: Fitted, rows: IntArray, leveled: Leveled | None = None) -> None:
        values, grid = self._batch.values[rows], self._batch.grid
        for name, state in fitted.items():
            classifier = classifiers.named(name)
            if leveled is None:
                prediction = classifier.predict(state, values, grid)
            else:
                prediction = classifier.predict_with(state, values, grid, leveled)
            self._enter(self._repeats, name, rows, prediction.repeats)
            for measure, numbers in prediction.measures.items():
                self._enter(self._measures, measure, rows, numbers)
            for row, problem in zip(rows, prediction.problems, strict=False):
                if problem:
                    self._repeats[name][row] = np.nan
                    if name in self._rules.headline:
                        self._problems[row] = problem  # says more than that it is unlike tissue

    def cleared_with_faint_bands(self) -> list[int]:
        """Return the rows that would be called "not tumor", and have faint broad bands."""
        is_cleared = self._headline() <= self._threshold
        return [row for row in self._faint_bands if is_cleared[row] and not self._problems[row]]

    def recheck(self, ensemble: Ensemble, rows: list[int]) -> None:
        """Give no call on those that read as tumor without the bands, which may be foreign."""
        without, grid = np.array([self._faint_bands[row].without for row in rows]), self._batch.grid
        means = [
            classifiers.named(name)
            .predict(ensemble.fitted[name], without, grid)
            .repeats.mean(axis=1)
            for name in self._rules.headline
        ]
        for row in compress(rows, np.max(means, axis=0) > self._threshold[rows]):
            misfit = Misfit(None, self._faint_bands[row].near_cm)
            self._problems[row], self._misfits[row] = misfit.reason, misfit

    def _headline(self) -> FloatArray:
        if not self._repeats:
            return np.full(self._size, np.nan)
        means = [self._repeats[name].mean(axis=1) for name in self._rules.headline]
        return np.asarray(np.max(means, axis=0))

    def _enter(
        self, table: dict[str, FloatArray], name: str, rows: IntArray, numbers: FloatArray
    ) -> None:
        if name not in table:
            table[name] = np.full((self._size, *numbers.shape[1:]), np.nan)
        table[name][rows] = numbers

    def finished(self) -> Scores:
        no_call = np.array([bool(problem) for problem in self._problems], bool)
        for repeats in self._repeats.values():
            repeats[no_call] = np.nan
        headline = self._headline()
        return Scores(
            repeats=self._repeats,
            measures=self._measures,
            problems=tuple(self._problems),
            headline=headline,
            threshold=self._threshold,
            above_threshold=headline > self._threshold,
            misfits=self._misfits,
        )
