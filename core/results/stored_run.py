"""A run as the study stores it: a model, and everything that it has scored."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeVar

from core import codec
from core.errors import UserError
from core.maps.scores import MapScores
from core.models.ensemble import HeldOut
from core.models.model import Model
from core.models.scoring import Scores
from core.models.validation import Fold
from core.results import map_parts, run_parts
from core.results.held_out import TrainingSplit, patients_with_copies
from core.results.map_parts import MapInTraining
from core.results.opinions import opinions_in
from core.results.run_parts import Outcome, ScoredTarget
from core.review.opinion import Opinion, Source
from core.spectra.preprocess import Batch
from core.study.records import MapRecord, RunKind, RunRecord, Target
from core.study.store import Study

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Scoring(Generic[T]):
    """One time that a run scored a measurement. It does so again for another patient's fold."""

    seq: int
    patient: int | None
    fold: Fold | None
    is_copy: bool
    """The classifiers that scored it had learned from it, or from a copy of it."""
    result: T


_TargetScorings = dict[tuple[int, str], tuple[Scoring[Opinion], ...]]
"""By the target's key, and the digest of the spectrum that was scored."""


class StoredRun:
    """Its parts are read on first use."""

    def __init__(self, study: Study, record: RunRecord, extensions: tuple[RunRecord, ...]) -> None:
        self._study = study
        self.record = record
        self.extensions = extensions
        self.seq = record.stamp.seq
        self._map_scorings: dict[int, tuple[Scoring[MapScores], ...]] = {}
        self._others: dict[int, StoredRun] = {}

    def _part(self, seq: int, name: str, read: Callable[[codec.Pieces], T]) -> T:
        try:
            return read(self._study.run_part(seq, name))
        except codec.ERRORS as error:
            raise UserError(
                f"A stored model in {self._study.path} is damaged. Open a backup of the study."
            ) from error

    def _seqs(self, kind: RunKind) -> list[int]:
        """The run's own, and then those of its extensions of that kind."""
        return [self.seq, *(later.stamp.seq for later in self.extensions if later.kind == kind)]

    @cached_property
    def model(self) -> Model:
        model = self._part(self.seq, run_parts.MODEL, run_parts.read_model)
        if any(record.kind == RunKind.RESAMPLED for record in self.extensions):
            halves = self._part(self.seq, run_parts.REPRODUCIBILITY, run_parts.read_reproducibility)
            return replace(model, reproducibility=halves)
        return model

    @cached_property
    def held_out(self) -> HeldOut:
        if self.record.kind != RunKind.TRAINED:
            return HeldOut(groups=())
        return self._part(self.seq, run_parts.HELD_OUT, run_parts.read_held_out)

    def _outcome(self, seq: int) -> Outcome:
        return self._part(seq, run_parts.OUTCOME, run_parts.read_outcome)

    @cached_property
    def outcomes(self) -> dict[int, Outcome]:
        """By their place in the audit trail. The run's own comes first."""
        return {seq: self._outcome(seq) for seq in self._seqs(RunKind.EXTENDED)}

    @cached_property
    def entries(self) -> dict[int, ScoredTarget]:
        """By target, how each stood when the model was trained or loaded."""
        return {entry.target: entry for entry in self.outcomes[self.seq].entries}

    @cached_property
    def maps_in_training(self) -> dict[int, MapInTraining]:
        return self._part(self.seq, map_parts.TRAINING_MAPS, map_parts.read_training_maps)

    @cached_property
    def split(self) -> TrainingSplit:
        split = TrainingSplit.of(self.model, self.entries.values(), self.maps_in_training.values())
        return self._with_later_findings(split, (self.record, *self.extensions))

    def _with_later_findings(
        self, split: TrainingSplit, records: Iterable[RunRecord]
    ) -> TrainingSplit:
        """Scoring finds out whose spectra the model knows, exactly or as altered copies."""
        for seq in (record.stamp.seq for record in records):
            exact = self._part(seq, run_parts.TRAINING_PATIENTS, run_parts.read_patients)
            entries = self.outcomes[seq].entries if seq in self.outcomes else ()
            split = split.knowing([*exact, *patients_with_copies(self.model, entries)], seq)
        return split

    @cached_property
    def _target_scorings(self) -> _TargetScorings:
        return self._with_scorings({}, self.outcomes)

    def _with_scorings(
        self, earlier: _TargetScorings, outcomes: dict[int, Outcome]
    ) -> _TargetScorings:
        found = dict(earlier)
        for seq, outcome in outcomes.items():
            for entry, said in zip(outcome.entries, opinions_in(outcome, self.model), strict=True):
                scoring = Scoring(seq, entry.patient, entry.fold, entry.source == Source.SEEN, said)
                spectrum = entry.target, entry.digest
                found[spectrum] = (*found.get(spectrum, ()), scoring)
        return found

    def score(self, batch: Batch, folds: Sequence[Fold | None]) -> Scores:
        return self.model.score(batch, self.held_out, folds, self._study.contaminants())

    def of_target(self, target: Target) -> tuple[Scoring[Opinion], ...]:
        """Each scoring of the target's present spectrum, oldest first."""
        spectrum = target.spectrum
        return self._target_scorings.get((target.key, spectrum.digest), ()) if spectrum else ()

    def of_map(self, record: MapRecord) -> tuple[Scoring[MapScores], ...]:
        """Each scoring of the map, oldest first."""
        if record.key not in self._map_scorings:
            name, is_known = (
                map_parts.scores_part(record.key),
                record.is_among(self.model.trained_on),
            )
            self._map_scorings[record.key] = tuple(
                Scoring(seq, scores.patient, scores.fold, is_known and not scores.fold, scores)
                for seq in self._seqs(RunKind.MAPS_SCORED)
                if (scores := self._part(seq, name, map_parts.read_scores))
            )
        return self._map_scorings[record.key]

    def of_source_map(self, target: Target) -> list[Scoring[MapScores]]:
        """Each scoring of the map that the target's spectrum was taken from, oldest first."""
        if target.spectrum is None or target.spectrum.map_digest is None:
            return []
        snapshot, digest = self._study.snapshot, target.spectrum.map_digest
        records = (snapshot.maps | snapshot.removed.maps).values()
        found = (s for record in records if record.digest == digest for s in self.of_map(record))
        return sorted(found, key=lambda scoring: scoring.seq)

    def other(self, seq: int) -> "StoredRun":
        if seq not in self._others:
            self._others[seq] = next(run for run in stored_runs(self._study) if run.seq == seq)
        return self._others[seq]

    def continued_by(self, later: "StoredRun") -> "StoredRun":
        """Gives what `later` does. If that only scored more targets, the rest is not read again."""
        added = later.extensions[len(self.extensions) :]
        is_same = (self.record, *self.extensions, *added) == (later.record, *later.extensions)
        if not is_same or any(record.kind != RunKind.EXTENDED for record in added):
            return later
        outcomes = {record.stamp.seq: self._outcome(record.stamp.seq) for record in added}
        longer = copy(self)
        longer.extensions = later.extensions
        longer.outcomes = self.outcomes | outcomes
        longer.split = longer._with_later_findings(self.split, added)
        longer._target_scorings = self._with_scorings(self._target_scorings, outcomes)
        return longer


def stored_runs(study: Study) -> list[StoredRun]:
    """Oldest first. The last is the study's current model."""
    records = study.snapshot.runs
    return [
        StoredRun(study, record, tuple(r for r in records if r.parent == record.stamp.seq))
        for record in records
        if record.parent is None
    ]
