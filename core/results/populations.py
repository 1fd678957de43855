"""A study's patients as accuracy is given for them: everybody, validation and training."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from core.results.cohorts import Cohorts, counted_patient
from core.results.margin_accuracy import MarginAccuracy
from core.results.margins import Margin, counted_margins
from core.results.results import Results
from core.results.runs import Run
from core.review.cohorts import Cohort
from core.study.model_locks import Lock
from core.study.records import Measurement

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Population:
    """Some of a study's patients, with what counts of them."""

    measurements: list[Measurement]
    margins: MarginAccuracy
    spots: DataFrame
    """Their part of `Results.counted`."""

    @property
    def patients(self) -> set[int]:
        """Return those who were measured."""
        measured = (each for each in self.measurements if each.measured_seq is not None)
        return set(filter(None, map(counted_patient, measured)))

    def where(
        self, has: Callable[[Measurement], bool], has_patient: Callable[[int | None], bool]
    ) -> Population:
        measurements = list(filter(has, self.measurements))
        targets = [each.key for each in measurements if each.kind == "target"]
        margins = [_with_only(m, has) for m in self.margins.margins if has_patient(m.patient)]
        spots = self.spots[self.spots.index.isin(targets)]
        return Population(measurements, MarginAccuracy(margins), spots)

    def among(self, patients: Collection[int]) -> Population:
        return self.where(lambda each: counted_patient(each) in patients, patients.__contains__)


def _with_only(margin: Margin, has: Callable[[Measurement], bool]) -> Margin:
    rows = [row for row in margin.rows if has(row.target)]
    kept = [place for place, result in enumerate(margin.maps) if has(result.record)]
    if (len(rows), len(kept)) == (len(margin.rows), len(margin.maps)):
        return margin
    maps, scores = [margin.maps[at] for at in kept], [margin.map_scores[at] for at in kept]
    return replace(margin, rows=rows, maps=maps, map_scores=scores)


@dataclass(frozen=True, eq=False)
class Populations:
    cohorts: Cohorts
    everybody: Population
    training: Population
    validation: Population | None
    """None unless the model was locked or loaded."""


_KNOWN: WeakKeyDictionary[Results, Populations] = WeakKeyDictionary()


def populations_of(results: Results) -> Populations:
    """It needs the table, so it is not for the GUI thread. It is worked out once."""
    if results not in _KNOWN:
        _KNOWN[results] = _populations(results)
    return _KNOWN[results]


def _populations(results: Results) -> Populations:
    cohorts = Cohorts.of(results.snapshot, results.run)
    margins = counted_margins(results) if results.snapshot.margins.is_in_use else []
    everybody = Population(results.measurements(), MarginAccuracy(margins), results.counted)
    if not cohorts.is_validating:
        return Populations(cohorts, everybody, everybody, None)

    def of(cohort: Cohort) -> Population:
        return everybody.where(
            lambda measurement: cohorts.of_measurement(measurement) == cohort,
            lambda patient: cohorts.of_patient(patient) == cohort,
        )

    return Populations(cohorts, everybody, of(Cohort.TRAINING), of(Cohort.VALIDATION))


@dataclass(frozen=True, eq=False)
class PastValidation:
    """The validation of a model that was locked, unlocked and then replaced."""

    lock: Lock
    fingerprint: str
    threshold: float
    population: Population


_PAST: WeakKeyDictionary[Results, list[PastValidation]] = WeakKeyDictionary()


def past_validations(results: Results) -> list[PastValidation]:
    """Oldest first. Each has the calls that its own model gave, on the patients that it had."""
    if results not in _PAST:
        run, locks = results.run, results.snapshot.locks
        last_locks = {lock.run: lock for lock in locks if run and lock.run != run.seq}
        runs = ((lock, results.earlier_run(seq)) for seq, lock in last_locks.items())
        _PAST[results] = [_past(results, lock, earlier) for lock, earlier in runs if earlier]
    return _PAST[results]


def _past(results: Results, lock: Lock, run: Run) -> PastValidation:
    snapshot = results.snapshot
    models = (record.stamp.seq for record in snapshot.runs if record.parent is None)
    replaced_at = min((seq for seq in models if seq > run.seq), default=math.inf)
    validation = _populations(results.as_scored_by(run)).validation
    assert validation  # its model was locked

    def was_there(measurement: Measurement) -> bool:
        return (measurement.measured_seq or math.inf) < replaced_at

    patients = validation.where(was_there, bool).patients
    population = validation.where(was_there, patients.__contains__)
    return PastValidation(lock, run.model.fingerprint, run.model.threshold, population)
