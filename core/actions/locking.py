"""Freezing a study's model, so that the patients who come afterwards validate it."""

from core.errors import UserError
from core.results.cohorts import counted_patient
from core.results.runs import all_runs
from core.study.snapshot import Snapshot
from core.study.store import Study

MAX_REASON_LENGTH = 300


def check_unlocked(snapshot: Snapshot) -> None:
    """Refuse at once what the store would refuse only after a training."""
    if snapshot.lock:
        raise UserError(
            "The model is locked, so none can be trained or loaded in its place. Unlock it first, "
            "which the report will say."
        )


def lock_model(study: Study, reader: int | str) -> None:
    with study.edit(reader) as edit:
        now, run = edit.before, next(reversed(all_runs(study)), None)
        if now.lock:
            raise UserError(f"The model is locked already, since {now.lock.stamp.when}.")
        if run is None:
            raise UserError("There is no model to lock. Train one, or load a saved one.")
        if run.model.verdict != "calls":
            raise UserError(
                "This model gives no tumor calls, so there is nothing to validate. Grade more "
                "targets, and train again."
            )
        measured = [each for each in now.measurements() if each.measured_seq is not None]
        patients = {
            key for each in measured for key in (each.patient, counted_patient(each)) if key
        }
        edit.lock_model(run.seq, frozenset(patients), run.model.title)


def unlock_model(study: Study, reader: int | str, reason: str) -> None:
    reason = " ".join(reason.split())
    with study.edit(reader) as edit:
        if not edit.before.lock:
            raise UserError("The model is not locked.")
        if not 0 < len(reason) <= MAX_REASON_LENGTH:
            raise UserError(
                f"Say why the model is unlocked, in at most {MAX_REASON_LENGTH} characters. The "
                "report gives the reason."
            )
        edit.unlock_model(reason)
