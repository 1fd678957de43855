"""What a reader of a validation must know besides its figures."""

from collections.abc import Iterator

from core.blinding.disclosures import stays_counted
from core.report import wording
from core.results.cohorts import Cohorts
from core.results.populations import Population, populations_of
from core.results.results import Results
from core.review.cohorts import Cohort, first_lock
from core.study.records import RunKind, Target
from core.study.snapshot import Snapshot
from core.words import count


def unlocks_in_words(snapshot: Snapshot) -> list[str]:
    said = []
    for lock in snapshot.locks:
        if lock.unlocked:
            reason = f": “{lock.reason}”" if lock.reason else "."
            said.append(
                f"The model that was locked on {lock.stamp.utc[:10]} was unlocked on "
                f"{lock.unlocked.utc[:10]} by {snapshot.readers[lock.unlocked.reader]}{reason}"
            )
    return said


def state_of_validation(results: Results, has_figures: bool) -> list[str]:
    populations = populations_of(results)
    validation, cohorts, run = populations.validation, populations.cohorts, results.run
    if validation is None or run is None:
        return []
    snapshot, said = results.snapshot, []
    if has_figures and run.trained and (lock := first_lock(snapshot, run.seq)):
        said.append(
            f"The model and its threshold have not changed since the lock of {lock.stamp.when}."
        )
    if not has_figures and cohorts.since and not results.omitted:
        said.append(_why_no_figures(validation))
    targets = (each for each in validation.measurements if isinstance(each, Target))
    if graded := wording.how_graded(targets):
        said.append(f"Blind grades of the validation's targets: {graded}.")
    tried = sum(past.kind == RunKind.LOADED and past.stamp.seq < run.seq for past in snapshot.runs)
    if tried and not cohorts.since:
        said.append(
            f"A model was loaded {count(tried, 'time')} before. Picking the best of several "
            "flatters it."
        )
    return [*said, *_doubts(snapshot, cohorts, run.seq)]


def _why_no_figures(validation: Population) -> str:
    if not validation.patients:
        return "No validation patient has been measured yet."
    patients = count(len(validation.patients), "validation patient")
    return f"Still waiting for blind histology or grades: {patients}."


def _doubts(snapshot: Snapshot, cohorts: Cohorts, run: int) -> Iterator[str]:
    """Say what was done that the validation's figures do not show."""
    removed = ownerless = of_training = 0
    given_older = set()
    for measurement in (each for each in snapshot.measurements() if each.measured_seq):
        cohort, patient = cohorts.of_measurement(measurement), measurement.patient
        if not stays_counted(measurement):
            removed += cohort == Cohort.VALIDATION and snapshot.is_scored(measurement)
        elif cohort is None:
            ownerless += 1
        elif cohort == Cohort.TRAINING:
            if (measurement.measured_seq or 0) > (cohorts.since or 0):
                of_training += 1
            elif patient and cohorts.of_patient(patient) == Cohort.VALIDATION:
                given_older.add(patient)
    if removed:
        size = count(removed, "measurement")
        yield f"Removed before anybody was shown the result, and not counted: {size}."
    if ownerless:
        yield f"Not in the validation, for lack of a patient id: {count(ownerless, 'measurement')}."
    if of_training:
        yield (
            "Not in the validation, because the patient is a training patient or has a spectrum "
            f"from before it: {count(of_training, 'measurement')}."
        )
    if given_older:
        who = count(len(given_older), "validation patient")
        yield (
            f"Spectra from before the validation were moved to {who}, and do not count. If they "
            "are truly theirs, this was no new patient to the model."
        )
    lock = first_lock(snapshot, run)
    if lock and any(added.seq > lock.stamp.seq for added in snapshot.contaminants):
        yield (
            "A contaminant was added after the lock. It can make a spot indeterminate, and "
            "changes no probability."
        )
