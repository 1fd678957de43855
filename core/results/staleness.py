"""What has changed in a study since its model was trained."""

from core.results.map_results import MapResult, maps_for_training
from core.results.runs import Run
from core.review.worklist import Row
from core.study.snapshot import Snapshot
from core.words import count, listing


def changes_since_training(
    snapshot: Snapshot, run: Run | None, rows: dict[int, Row], maps: dict[int, MapResult]
) -> str:
    """In words, those that would change the model. Empty if there are none.

    A locked model is meant to stay as it is, unless a patient has withdrawn consent.
    """
    if not run:
        return ""
    erased = run.record.erased_patients
    if snapshot.lock or not run.trained:
        return count(erased, "erased patient") if erased else ""
    then = dict(run.stored.entries)
    grades = spectra = patients = 0
    for key, row in rows.items():
        if row.target.spectrum:
            entry = then.pop(key, None)
            if entry is None or entry.digest != row.target.spectrum.digest:
                spectra += 1
                continue
            patients += entry.patient != row.target.patient
            grades += entry.reference != row.grades.reference
    changes = [
        (erased, "erased patient", ""),
        (grades, "changed blind grade", ""),
        (spectra, "new spectrum", "new spectra"),
        (patients, "target with another patient", "targets with another patient"),
        (len(then), "removed target", ""),
        (_margins_restated(snapshot, run), "changed margin", ""),
        (_maps_relabeled(run, maps), "map with other outlines", "maps with other outlines"),
    ]
    return listing(count(*change) for change in changes if change[0])


def _margins_restated(snapshot: Snapshot, run: Run) -> int:
    """Only a threshold that was chosen by margin depends on their histology."""
    if not run.model.settings.sensitivity_by_margin:
        return 0
    return sum(made[-1].stamp.seq > run.seq for made in snapshot.margins.statements.values())


def _maps_relabeled(run: Run, maps: dict[int, MapResult]) -> int:
    """Or with another alignment or patient, or added or removed with its outlines."""
    usable = maps_for_training(maps.values(), run.model.settings)
    now = {(result.key, result.record.patient, result.training_version) for result in usable}
    then = {(was.map, was.patient, was.reference) for was in run.stored.maps_in_training.values()}
    return len({key for key, _, version in now ^ then if version})
