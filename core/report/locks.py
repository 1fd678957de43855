"""The words for locking and unlocking, in the window and by command."""

from core.results.results import Results
from core.review.cohorts import first_lock
from core.study.snapshot import Snapshot

WHAT_UNLOCKING_DOES = (
    "The study's report will say that the model was unlocked, and why. It will keep the figures of "
    "the validation so far. If you train or load another model, only new patients can validate it."
)


def lock_state(snapshot: Snapshot) -> str:
    if snapshot.lock:
        return f"Locked on {snapshot.lock.stamp.utc[:10]}"
    return ""


def what_locking_does(results: Results) -> list[str]:
    """Give it the results from before the lock."""
    run = results.run
    if run is None:
        return []
    said = [
        f"{run.model.title} stays as it is, with its threshold of {run.model.threshold:.3g}. No "
        "other model can be trained or loaded here."
    ]
    if first_lock(results.snapshot, run.seq) or not run.trained:
        said.append("Its validation goes on, with the patients that it has and those to come.")
    else:
        said.append(
            "The patients measured so far are the training cohort. Those who come from now on are "
            "the validation cohort: the model scores them, and never learns from them."
        )
        if results.out_of_date:
            said.append(f"It has not learned from the latest changes: {results.out_of_date}.")
    return said
