"""Training and validation patients, as far as a study's records tell them apart."""

from enum import StrEnum

from core.study.model_locks import Lock
from core.study.records import RunKind, Target
from core.study.snapshot import Snapshot


class Cohort(StrEnum):
    TRAINING = "training"
    VALIDATION = "validation"

    @property
    def words(self) -> str:
        return self.capitalize()


def first_lock(snapshot: Snapshot, run: int) -> Lock | None:
    """Return the lock at which a model's validation began. Locking it again starts no new one."""
    return next((lock for lock in snapshot.locks if lock.run == run), None)


def shows_spectrum(snapshot: Snapshot, target: Target | None) -> bool:
    """Return whether a reader sees the target's spectrum while grading it.

    A reader who knows spectra could guess the call, so a validation hides them by default.
    """
    run = next((run for run in reversed(snapshot.runs) if run.parent is None), None)
    lock = first_lock(snapshot, run.stamp.seq) if run else None
    is_loaded = run is not None and run.kind == RunKind.LOADED
    is_new = lock is not None and target is not None and target.patient not in lock.patients
    if (is_loaded or is_new) and not snapshot.settings.spectrum_while_validating:
        return False
    return snapshot.settings.spectrum_while_grading or not snapshot.slides
