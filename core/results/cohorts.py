"""Which patients validate a model: those who cannot have had a say in it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from core.blinding.disclosures import disclosed_patient, first_disclosure
from core.results.runs import Run
from core.review.cohorts import Cohort, first_lock
from core.study.records import MapRecord, Measurement, RunKind, Target
from core.study.snapshot import Snapshot


@dataclass(frozen=True)
class Cohorts:
    """It tells no result. Once a result is seen, nothing moves it into or out of the validation."""

    since: int | None = None
    """Where in the audit trail the validation begins: 0 for a loaded model, None without any."""
    training_patients: frozenset[int] = frozenset()

    @classmethod
    @lru_cache(maxsize=2)  # it reads the whole study, and is asked once for each case
    def of(cls, snapshot: Snapshot, run: Run | None) -> "Cohorts":
        if run is None:
            return cls()
        lock = first_lock(snapshot, run.seq)
        if not run.trained:
            since = _start_for_loaded(snapshot, run)
            earlier = run.patients_measured_before(since, snapshot)
        elif lock:
            since, earlier = lock.stamp.seq, lock.patients
        else:
            return cls()
        measured = [each for each in snapshot.measurements() if each.measured_seq is not None]
        old = [each for each in measured if (each.measured_seq or 0) < since]
        old_digests = {digest for each in old for digest, _ in _spectra(each)}
        new = defaultdict(list)
        for measurement in measured:
            if (measurement.measured_seq or 0) > since:
                new[counted_patient(measurement)].append(measurement)
        met = {p for p, own in new.items() if p and _was_met(p, own, old_digests, run)}
        only_old = set(map(counted_patient, old)) - new.keys()
        return cls(since, frozenset(filter(None, {*earlier, *met, *only_old})))

    @property
    def is_validating(self) -> bool:
        return self.since is not None

    def of_patient(self, patient: int | None) -> Cohort:
        is_new = patient not in self.training_patients if patient else self.since == 0
        return Cohort.VALIDATION if self.is_validating and is_new else Cohort.TRAINING

    def of_measurement(self, measurement: Measurement) -> Cohort | None:
        """Return None for one that came after the lock without a patient: it may be anybody's."""
        measured, patient = measurement.measured_seq, counted_patient(measurement)
        if self.since is None or (measured is not None and measured < self.since):
            return Cohort.TRAINING
        return self.of_patient(patient) if patient or not self.since else None


def counted_patient(measurement: Measurement) -> int | None:
    return disclosed_patient(measurement) or measurement.patient


def _spectra(measurement: Measurement) -> list[tuple[str, int]]:
    """Return the digest of each spectrum, or of the map, with when it came."""
    if isinstance(measurement, Target):
        return [(spectrum.digest, spectrum.seq) for spectrum in measurement.spectra]
    return [(measurement.digest, measurement.seq)] if isinstance(measurement, MapRecord) else []


def _was_met(patient: int, own: list[Measurement], old_digests: set[str], run: Run) -> bool:
    """Return whether a new id stands for an earlier patient, going by their spectra.

    Only what was known when their first result was seen decides that.
    """
    seen_at = min((first.seq for first in map(first_disclosure, own) if first), default=None)
    spectra = (spectrum for measurement in own for spectrum in _spectra(measurement))
    in_time = (digest for digest, seq in spectra if seen_at is None or seq < seen_at)
    return run.knows(patient, seen_at) or not old_digests.isdisjoint(in_time)


def _start_for_loaded(snapshot: Snapshot, run: Run) -> int:
    """A loaded model is new to everybody, unless it can have been picked or made to suit them."""
    if any(lock.stamp.seq < run.seq for lock in snapshot.locks):
        return run.seq
    trainings = (past.stamp.seq for past in snapshot.runs if past.kind == RunKind.TRAINED)
    last = max((seq for seq in trainings if seq < run.seq), default=0)
    is_from_here = last and any(run.knows(patient, run.seq) for patient in _everybody(snapshot))
    return last if is_from_here else 0


def _everybody(snapshot: Snapshot) -> list[int]:
    return [*snapshot.patients, *snapshot.removed.patients]
