"""Adding, editing and placing targets."""

from collections.abc import Mapping
from dataclasses import replace

from core.actions.checks import checked_details, details_of, slide_in
from core.actions.disclosing import inherit, inherit_from_maps, target_ids
from core.blinding.disclosures import shows
from core.blinding.grades import not_undone
from core.errors import UserError
from core.ids import check_target_id
from core.limits import MAX_TARGETS
from core.spectra.spectrum import Spectrum
from core.study.edit import Edit
from core.study.labels import checked_label, optional_label
from core.study.on_slides import may_lie_on
from core.study.records import (
    MeasurementId,
    Move,
    Position,
    Shown,
    SlideRecord,
    Target,
    TargetDetails,
)
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.tables.size import too_many_targets
from core.words import listing

REGIONS = ("", "T", "B", "H")
MAX_STAGE_MM = 1e4


def target_may_be_known(edit: Edit, key: int) -> bool:
    """Return whether a target was disclosed or scored, by any of its ids or its spectrum."""
    details, snapshot = details_of(edit, key), edit.before
    if any(made.shown == Shown.RESULTS for made in edit.disclosures(MeasurementId("target", key))):
        return True
    if not snapshot.runs:
        return False
    old = snapshot.targets.get(key) or snapshot.removed.targets.get(key)
    ids = edit.patient_label(details.patient), details.label
    return snapshot.has_scored(ids, edit.digest(key)) or bool(old and snapshot.is_scored(old))


def check_id_is_free(edit: Edit, details: TargetDetails, key: int | None) -> None:
    if edit.target_named(details.label, details.patient) not in (None, key):
        raise UserError(f'That patient already has a target "{details.label}".')


def check_target_limit(edit: Edit) -> None:
    if edit.target_count >= MAX_TARGETS:
        raise too_many_targets("This study would have")


def _checked(edit: Edit, details: TargetDetails, key: int | None) -> TargetDetails:
    tissue = optional_label(details.tissue, "tissue type").lower()
    details = replace(checked_details(edit, details, "target"), tissue=tissue)
    check_id_is_free(edit, details, key)
    if details.region not in REGIONS:
        raise UserError(f'The region "{details.region}" is not T, B or H.')
    if not all(abs(mm) <= MAX_STAGE_MM for mm in details.stage_mm or ()):
        raise UserError(f"A stage position must be within ±{MAX_STAGE_MM:,.0f} mm.")
    return details


def _add_tissue_type(edit: Edit, tissue: str) -> None:
    if tissue and tissue not in edit.settings.tissue_types:
        longer = (*edit.settings.tissue_types, tissue)
        edit.set_settings(replace(edit.settings, tissue_types=longer))


def save_target(study: Study, reader: int | str, key: int | None, details: TargetDetails) -> None:
    """Add or edit one target as typed. An import checks its spellings all at once instead."""
    with study.edit(reader) as edit:
        label, snapshot = checked_label(details.label, "target"), edit.snapshot()
        was = details_of(edit, key) if key else None
        if was is None or (was.label, was.patient) != (label, details.patient):
            siblings = (t for t in snapshot.targets.values() if t.patient == details.patient)
            check_target_id(label, (target.label for target in siblings if target.key != key))
        if key and was:  # the tissue type is not typed there, and may be hidden from the reader
            edit_target(study, reader, key, replace(details, tissue=was.tissue))
        else:
            add_target(study, reader, details)


def add_target(
    study: Study, reader: int | str, details: TargetDetails, folder_patient: str = ""
) -> int:
    with study.edit(reader) as edit:
        details = _checked(edit, details, None)
        check_target_limit(edit)
        _add_tissue_type(edit, details.tissue)
        key = edit.add_target(details, folder_patient)
        namesakes = edit.before.removed_by_ids.get(
            (edit.patient_label(details.patient), details.label), []
        )
        inherit(edit, MeasurementId("target", key), [target.id for target in namesakes])
        inherit_from_maps(edit, key)
        return key


def edit_target(study: Study, reader: int | str, key: int, details: TargetDetails) -> None:
    """Change a target's details. With another patient, it leaves a slide that is not theirs."""
    with study.edit(reader) as edit:
        was, details = details_of(edit, key), _checked(edit, details, key)
        if details.patient != was.patient:
            details = replace(details, on_photo=None)
        if details == was:
            return
        _add_tissue_type(edit, details.tissue)
        edit.set_details(key, was, details)
        inherit_from_maps(edit, key)
        if details.patient != was.patient and (target := edit.before.targets.get(key)):
            keep_on_own_slide(edit, target)


def set_spectrum(
    study: Study,
    reader: int | str,
    key: int,
    spectrum: Spectrum,
    background: Spectrum | None = None,
    map_digest: str | None = None,
) -> None:
    with study.edit(reader) as edit:
        details_of(edit, key)
        edit.set_spectrum(key, spectrum, background, map_digest)
        if edit.before.runs or edit.before.rollbacks:
            digest = edit.digest(key)
            twins = target_ids(other for other in edit.targets_that_had(digest) if other != key)
            inherit(edit, MeasurementId("target", key), twins, digest)


def _moves_blind(edit: Edit, key: int, imported: bool = False) -> bool:
    """Return whether moving this target counts as blind.

    A blind move takes the reference along to the new field. Any other leaves it behind.
    """
    disclosures = edit.disclosures(MeasurementId("target", key))
    if imported or edit.reader_is_unknown:
        return not (disclosures or target_may_be_known(edit, key))
    return not shows(disclosures, edit.reader)


def keep_on_own_slide(edit: Edit, target: Target) -> None:
    """Take a target off another patient's slide, after its patient or the slide's has changed.

    Changing the patient back returns the target to its place.
    """
    patient = details_of(edit, target.key).patient
    if position := edit.position(target.key):
        slide = edit.slide(position.slide)
        if slide and not may_lie_on(slide, patient):
            edit.unplace(target.key, _moves_blind(edit, target.key), wrong_slide=True)
    elif target.moves and target.moves[-1].wrong_slide:
        was = target.moves[-2]
        slide = edit.slide(was.position.slide) if was.position else None
        if was.position and slide and may_lie_on(slide, patient):
            edit.move(target.key, was.position, _moves_blind(edit, target.key), was.fitted)


def is_inside(slide: SlideRecord, x_px: float, y_px: float) -> bool:
    left, top, right, bottom = slide.bounds_px
    return left <= x_px <= right and top <= y_px <= bottom


def move(
    study: Study,
    reader: int | str,
    positions: Mapping[int, Position],
    fitted: bool = False,
    imported: bool = False,
) -> None:
    """Place targets, or move them. `fitted` ones were not clicked one by one."""
    with study.edit(reader) as edit:
        for key, to in positions.items():
            details, slide = details_of(edit, key), slide_in(edit, to.slide)
            if not may_lie_on(slide, details.patient):
                raise UserError(
                    f"{slide.name} is patient {edit.patient_label(slide.patient)}'s, and target "
                    f"{details.label} is patient {edit.patient_label(details.patient)}'s."
                )
            if not is_inside(slide, to.x_px, to.y_px):
                raise UserError(f"That position lies outside {slide.name}.")
            edit.move(key, to, _moves_blind(edit, key, imported), fitted)
            inherit_from_maps(edit, key)


def _last_judged_seq(target: Target) -> int:
    """Return when a target got its last grade or decision that stands, or 0 if it has none."""
    grades = [grade.stamp.seq for grade in not_undone(target.grades)]
    decisions = [decision.stamp.seq for decision in not_undone(target.adjudications)]
    return max(grades + decisions, default=0)


def _is_graded_in_place(snapshot: Snapshot, target: Target) -> bool:
    return snapshot.slide_of(target.position) is not None and _last_judged_seq(target) > 0


def graded_in_place(study: Study) -> set[int]:
    """Return the placed targets that anybody has graded or decided on, which `lay_out` refuses."""
    snapshot = study.snapshot
    return {
        key for key, target in snapshot.targets.items() if _is_graded_in_place(snapshot, target)
    }


def lay_out(study: Study, reader: int | str, positions: Mapping[int, Position]) -> None:
    """Place many targets by a fit. Only a move by hand may take one away from its grades."""
    with study.edit(reader) as edit:
        snapshot = edit.snapshot()
        chosen = (target for key, target in snapshot.targets.items() if key in positions)
        if graded := [target.label for target in chosen if _is_graded_in_place(snapshot, target)]:
            raise UserError(
                f"Nothing was placed, since that would move {listing(graded)} away from the field "
                "that was graded. Move such a target by hand."
            )
        move(study, reader, positions, fitted=True)


def undo_moves(study: Study, reader: int | str, to: Mapping[int, Move | None]) -> None:
    """Move targets back, unless one has been graded where it is now, as by an import since."""
    with study.edit(reader) as edit:
        for target in (t for key, t in edit.snapshot().targets.items() if key in to and t.moves):
            if _last_judged_seq(target) > target.moves[-1].stamp.seq:
                raise UserError(
                    f"That cannot be undone, since {target.label} has been graded where it is now. "
                    "Move it by hand."
                )
        move_back(study, reader, to)


def move_back(study: Study, reader: int | str, to: Mapping[int, Move | None]) -> None:
    """Return each target to where that move left it. With none, it loses its position."""
    with study.edit(reader) as edit:
        for key, was in to.items():
            if was and was.position:
                move(study, reader, {key: was.position}, was.fitted)
            else:
                details_of(edit, key)
                edit.unplace(key, _moves_blind(edit, key), bool(was and was.wrong_slide))
