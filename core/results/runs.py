"""What a run says of a target or a map: now, and as it counts in the accuracy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Generic, TypeVar

from core.blinding.disclosures import as_disclosed, first_disclosure
from core.blinding.visibility import needs_disclosure
from core.maps.scores import MapScores
from core.models.ensemble import Ensemble
from core.models.model import Model
from core.models.scoring import Scores
from core.models.validation import Fold
from core.results import coverage
from core.results.coverage import Finding, Stop
from core.results.held_out import source_of
from core.results.stored_run import Scoring, StoredRun, stored_runs
from core.review.opinion import Opinion, Source
from core.spectra.preprocess import Batch
from core.study.records import MapRecord, Measurement, RunKind, RunRecord, Shown, Target
from core.study.snapshot import Snapshot
from core.study.store import Study

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Scored(Generic[T]):
    """A measurement's scores, with how the classifiers that gave them stand to its patient."""

    result: T
    source: Source
    patient: int | None


class Run:
    """A model in a study. With a `reader`, it has scores only of what was disclosed to them."""

    def __init__(
        self,
        stored: StoredRun,
        find_stop: Callable[[], Stop | None] = lambda: None,
        reader: int | None = None,
    ) -> None:
        self._stored = stored
        self._find_stop = find_stop
        self._reader = reader

    @cached_property
    def stop(self) -> Stop | None:
        """Why it gives no calls here, on anything that took no part in its training."""
        return self._find_stop()

    def with_stop(self, stop: Stop | None) -> "Run":
        return Run(self._stored, lambda: stop, self._reader)

    @property
    def record(self) -> RunRecord:
        return self._stored.record

    @property
    def seq(self) -> int:
        return self._stored.seq

    @property
    def trained(self) -> bool:
        return self.record.kind == RunKind.TRAINED

    @cached_property
    def model(self) -> Model:
        return self._stored.model

    @property
    def stored(self) -> StoredRun:
        """All that it holds, for scoring more. A reader's run does not give this away."""
        if self._reader is not None:
            raise PermissionError("A reader's run holds only what was disclosed to that reader.")
        return self._stored

    def for_reader(self, reader: int) -> "Run":
        return Run(self._stored, lambda: self.stop, reader)

    def ensemble(self, fold: Fold | None) -> Ensemble:
        return self._stored.held_out.ensemble(fold) if fold else self._stored.model.ensemble

    def score(self, batch: Batch, folds: Sequence[Fold | None]) -> Scores:
        return self._stored.score(batch, folds)

    def learned_from(self, target: Target) -> bool:
        """Whether the target's present spectrum is one that the model was trained on here."""
        entry, spectrum = self._stored.entries.get(target.key), target.spectrum
        if entry is None or spectrum is None or not self._may_tell_of(target):
            return False
        return entry.digest == spectrum.digest and entry.trained_as_tumor is not None

    def knows(self, patient: int, as_of: int | None = None) -> bool:
        """Whether the model was trained on the patient, by what was known at `as_of`."""
        as_of = None if as_of is None else max(as_of, self.seq)
        return not self._stored.split.holds_out(patient, None, as_of)

    def patients_measured_before(self, seq: int, snapshot: Snapshot) -> frozenset[int]:
        """Those who, when the model came, had a target that was measured before that event."""
        entries = self._stored.entries.values()
        return frozenset(
            entry.patient
            for entry in entries
            if entry.patient and (snapshot.target(entry.target).measured_seq or 0) < seq
        )

    def has_scored(self, record: MapRecord) -> bool:
        """That a map has scores is no secret."""
        return self._latest(record, self._stored.of_map(record)) is not None

    # What it says now

    def opinion_of(self, target: Target) -> Opinion | None:
        opinion = _opinion(self._present(target, self._stored.of_target(target)))
        return self._unless_stopped(target, opinion, self.stop)

    def _unless_stopped(
        self, target: Target, opinion: Opinion | None, stop: Stop | None, as_of: float = inf
    ) -> Opinion | None:
        """A target that was made of a map's point is also stopped if that map was, by `as_of`."""
        if opinion is None:
            return None
        if stop is None or self.took_part(target):
            of_map = [each for each in self._stored.of_source_map(target) if each.seq <= as_of]
            stop = coverage.stop_for_map(of_map[-1].result) if of_map else None
        return coverage.stopped_opinion(opinion, stop.reason) if stop else opinion

    def took_part(self, measurement: Measurement) -> bool:
        """Whether the model was trained here, when the measurement had its present spectra."""
        spectrum = measurement.spectrum if isinstance(measurement, Target) else None
        measured_seq = spectrum.seq if spectrum else measurement.measured_seq
        return self.trained and (measured_seq or 0) < self.seq

    def _map_unless_stopped(
        self, record: MapRecord, scored: Scored[MapScores] | None, stop: Stop | None
    ) -> Scored[MapScores] | None:
        if scored is None:
            return None
        stop = (None if self.took_part(record) else stop) or coverage.stop_for_map(scored.result)
        if stop is None:
            return scored
        return replace(scored, result=coverage.stopped_scores(scored.result, stop.reason))

    def findings(self, target: Target, has_tumor: bool | None) -> list[Finding]:
        """What the target says of whether the model covers this study, whatever `stop` is."""
        if self.took_part(target):
            return []
        found = []
        if not target.is_removed and (scorings := self._stored.of_target(target)):
            found += coverage.fit_finding(scorings[-1].result)
        seen = as_disclosed(target)
        if not self.trained and (counted := self._counted(seen, self._stored.of_target(seen))):
            found += coverage.call_finding(counted.result, counted.source, has_tumor)
        return found

    def predates(self, measurement: Target | MapRecord, seq: int) -> bool:
        """Whether its scores are from before that event, and not from the training itself."""
        stored = self._stored
        scorings = (
            stored.of_target(measurement)
            if isinstance(measurement, Target)
            else stored.of_map(measurement)
        )
        return bool(scorings) and scorings[-1].seq < seq and not self.took_part(measurement)

    def scores_of(self, record: MapRecord) -> Scored[MapScores] | None:
        scored = self._present(record, self._stored.of_map(record))
        return self._map_unless_stopped(record, scored, self.stop)

    def _latest(self, of: Measurement, scorings: Sequence[Scoring[T]]) -> Scoring[T] | None:
        """None where it waits to be scored, as it does by the fold of a patient it was given to."""
        if scorings and self._stored.split.fold_of(of) in (None, scorings[-1].fold):
            return scorings[-1]
        return None

    def _present(self, of: Measurement, scorings: Sequence[Scoring[T]]) -> Scored[T] | None:
        latest = self._latest(of, scorings) if self._may_tell_of(of) else None
        return self._judged(latest, of.patient) if latest else None

    # What counts

    def withdrawn_opinion(self, target: Target) -> Opinion | None:
        """Return the opinion to show for a spectrum that was removed or replaced once seen."""
        return self._unless_stopped(target, self.counted_opinion(target), self.stop)

    def counted_opinion(self, target: Target) -> Opinion | None:
        """Give it the target `as_disclosed`."""
        opinion = _opinion(self._counted(target, self._stored.of_target(target)))
        # A map that is scored once the call was seen must not take a miss out of the count.
        first = first_disclosure(target)
        as_of = max(first.seq, self.seq) if first else inf
        return self._unless_stopped(target, opinion, self._stop_in_accuracy, as_of)

    @property
    def counts_stopped_calls(self) -> bool:
        """Whether calls that are no longer given stay in the accuracy.

        Those that refuted a model are the evidence. And where a stop spares the training targets,
        adding a few dirty spectra must not take the later misses out of the count.
        """
        return self.stop is Stop.REFUTED or (self.trained and self.stop is not None)

    @property
    def _stop_in_accuracy(self) -> Stop | None:
        return None if self.counts_stopped_calls else self.stop

    def counted_scores(self, record: MapRecord) -> Scored[MapScores] | None:
        scored = self._counted(record, self._stored.of_map(record))
        return self._map_unless_stopped(record, scored, self._stop_in_accuracy)

    def _counted(self, of: Measurement, scorings: Sequence[Scoring[T]]) -> Scored[T] | None:
        """Once a measurement is disclosed, the first of this run's scores that could be seen."""
        first = first_disclosure(of)
        if first is None or not (scorings and self._may_tell_of(of)):
            return self._present(of, scorings)
        if earlier := [scoring for scoring in scorings if scoring.seq < first.seq]:
            return self._judged(earlier[-1], first.patient, as_of=first.seq)
        # A fold speaks for itself. Without one, another patient must not change what is held out.
        scoring = scorings[0]
        patient = scoring.patient if scoring.fold else first.patient
        judged = self._judged(scoring, patient or first.patient, as_of=scoring.seq)
        return replace(judged, patient=scoring.patient or first.patient)

    def _judged(
        self, scoring: Scoring[T], patient: int | None, as_of: int | None = None
    ) -> Scored[T]:
        is_seen = scoring.is_copy or not self._stored.split.holds_out(patient, scoring.fold, as_of)
        return Scored(scoring.result, source_of(scoring.fold, is_seen), patient)

    def _may_tell_of(self, measurement: Measurement) -> bool:
        reader = self._reader
        return reader is None or not needs_disclosure(measurement, reader, Shown.RESULTS)


def _opinion(scored: Scored[Opinion] | None) -> Opinion | None:
    if scored is None:
        return None
    opinion = scored.result
    return opinion if opinion.source == scored.source else replace(opinion, source=scored.source)


def all_runs(study: Study) -> list[Run]:
    """Oldest first, without their stops. To show their calls, take `reading.runs_with_stops`."""
    return [Run(stored) for stored in stored_runs(study)]
