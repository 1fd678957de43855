"""Where on the patient's specimen a target was: its margin, and its place on the photo."""

from collections.abc import Iterable
from dataclasses import replace

from core.actions.checks import check_patient, details_of
from core.actions.histology import state_histology
from core.actions.targets import edit_target
from core.errors import UserError
from core.results.margins import Margin
from core.study.margin_records import MarginFinding
from core.study.store import Study


def set_margin(
    study: Study, reader: int | str, keys: Iterable[int], specimen: str | None, margin: str | None
) -> None:
    """Set the targets' specimen and margin. None leaves each target's own as it is."""
    with study.edit(reader) as edit:
        for key in keys:
            was = details_of(edit, key)
            details = replace(
                was,
                specimen=was.specimen if specimen is None else specimen,
                margin=was.margin if margin is None else margin,
            )
            edit_target(study, reader, key, details)


def state_findings(
    study: Study, reader: int | str, found: Iterable[tuple[Margin, MarginFinding | None]]
) -> None:
    """State the histology of some of a case's margins, all or none. None takes one's own back."""
    with study.edit(reader):
        for margin, finding in found:
            distances = (finding.invasive, finding.dcis) if finding else ()
            typed = [distance.text if distance else "" for distance in distances]
            kind = finding.histology if finding else None
            state_histology(
                study, reader, margin.patient or 0, margin.specimen, margin.name, kind, *typed
            )


def set_photo(study: Study, reader: int | str, patient: int, photo: bytes | None) -> None:
    """Set or remove a patient's specimen photo.

    The targets' places on the old photo would be wrong on a new one, so they are cleared.
    """
    with study.edit(reader) as edit:
        check_patient(edit, patient)
        for target in edit.snapshot().targets.values():
            if target.patient == patient and target.details.on_photo:
                edit_target(study, reader, target.key, replace(target.details, on_photo=None))
        edit.set_photo(patient, photo)


def place_on_photo(
    study: Study, reader: int | str, key: int, at: tuple[float, float] | None
) -> None:
    """Mark a target on the specimen photo. `at` is in shares of the photo's width and height."""
    with study.edit(reader) as edit:
        details = details_of(edit, key)
        if at and details.patient not in edit.snapshot().photos:
            raise UserError("This patient has no specimen photo. Add one first.")
        if at and not all(0 <= share <= 1 for share in at):
            raise UserError("That place lies outside the photo.")
        edit_target(study, reader, key, replace(details, on_photo=at))
