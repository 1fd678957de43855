"""Changes to a study's maps."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from core.actions import disclosing, targets
from core.actions.checks import check_owner_is_present, checked_details, slide_in
from core.blinding.disclosures import all_there_is, blindness, has_seen, results_may_be_known
from core.blinding.map_reference import blind_on_slide
from core.blinding.outlines import has_seen_slides_patient, slides_results_may_be_known
from core.errors import UserError
from core.maps.alignment import Landmark, align
from core.maps.measured import MeasuredMap
from core.progress import Progress, silent
from core.results.coverage import is_other_tissue
from core.results.map_data import MapData
from core.results.runs import all_runs
from core.study import map_rows
from core.study.audit import name_of
from core.study.edit import Edit
from core.study.on_slides import may_lie_on, on_slide
from core.study.records import (
    Blindness,
    MapRecord,
    MeasurementDetails,
    MeasurementId,
    Position,
    SlideRecord,
    TargetDetails,
)
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.words import count


def _map_in(snapshot: Snapshot, key: int) -> MapRecord:
    if key not in snapshot.maps:
        raise UserError("That map is no longer in the study.")
    return snapshot.maps[key]


def _checked(
    edit: Edit, details: MeasurementDetails, digest: str, key: int | None
) -> MeasurementDetails:
    details = checked_details(edit, details, "map")
    for other in edit.maps().values():
        if other.key != key and other.digest == digest:
            raise UserError(f'The study has that map already, as "{other.label}".')
        if other.key != key and (other.label, other.patient) == (details.label, details.patient):
            raise UserError(f'That patient already has a map "{details.label}".')
    return details


def add_map(
    study: Study,
    reader: int | str,
    details: MeasurementDetails,
    measured: MeasuredMap,
    progress: Progress = silent,
    folder_patient: str = "",
) -> int:
    scan = measured.scan
    with study.edit(reader) as edit:
        details = _checked(edit, details, measured.digest, None)
        key = edit.next_key("maps")
        seq = edit.log("added map", f"{name_of('map', key)}, {count(len(scan), 'point')}")
        edit.insert(
            "maps",
            key=key,
            **vars(details),
            seq=seq,
            digest=measured.digest,
            points=len(scan),
            step_mm=measured.raster.step_mm,
            has_scale=measured.has_scale,
            from_cm=float(scan.axis[0]),
            to_cm=float(scan.axis[-1]),
            laser_nm=scan.laser_nm,
            calibration=edit.keep_calibration(scan.calibration),
            has_photo=scan.photo is not None,
            folder_patient=folder_patient,
        )
        stored = 0
        for name, number, content in map_rows.parts_of(measured):
            progress(min(1, stored / (4 * scan.intensity.size)), "Storing the map")
            edit.insert("map_parts", map=key, name=name, number=number, content=content)
            stored += len(content)
        forerunners = [
            old.id
            for old in edit.maps(removed=True).values()
            if old.digest == measured.digest
            or (old.label, old.patient) == (details.label, details.patient)
        ]
        disclosing.inherit(edit, MeasurementId("map", key), forerunners, measured.digest)
        disclosing.pass_on_to_targets(edit, key)
        return key


def edit_map(study: Study, reader: int | str, key: int, details: MeasurementDetails) -> None:
    """Change a map's details.

    With another patient, the map leaves a slide that is not that patient's, and needs scoring.
    """
    with study.edit(reader) as edit:
        was = _map_in(edit.snapshot(), key)
        details = _checked(edit, details, was.digest, key)
        if details != was.details:
            edit.set_map_details(key, was.details, details)
            disclosing.pass_on_to_targets(edit, key)


def remove_map(study: Study, reader: int | str, key: int) -> None:
    with study.edit(reader) as edit:
        edit.set_removed("map", _map_in(edit.snapshot(), key).key, removed=True)


def restore_map(
    study: Study, reader: int | str, key: int, details: MeasurementDetails | None = None
) -> None:
    """Bring back a removed map, with new `details` if they are given."""
    with study.edit(reader) as edit:
        record = edit.maps(removed=True).get(key)
        if record is None:
            raise UserError("That is in the study already.")
        details = details or record.details
        check_owner_is_present(edit, details.patient)
        _checked(edit, details, record.digest, key)
        edit.set_removed("map", key, removed=False)
        edit_map(study, reader, key, details)


def _aligns_blind(edit: Edit, record: MapRecord, slides: Collection[SlideRecord]) -> bool:
    snapshot, reader = edit.snapshot(), edit.reader
    seen = has_seen(reader, record) or any(
        has_seen_slides_patient(snapshot, s, reader) for s in slides
    )
    may_know = edit.reader_is_unknown and (
        results_may_be_known(snapshot, record)
        or any(slides_results_may_be_known(snapshot, s) for s in slides)
    )
    return blindness(seen, may_know) == Blindness.BLIND


def _place(
    edit: Edit, record: MapRecord, slide: SlideRecord | None, landmarks: tuple[Landmark, ...]
) -> None:
    was = blind_on_slide(edit.snapshot(), record)
    slides = list(filter(None, [slide, was.slide if was else None]))
    blind = _aligns_blind(edit, record, slides)
    how = f" with {name_of('slide', slide.key)} by {len(landmarks)} landmarks" if slide else ""
    seq = edit.log(
        "aligned map" if slide else "took map off its slide",
        f"{name_of('map', record.key)}{how}, {'blind' if blind else 'not blind'}",
    )
    text = map_rows.landmarks_text(landmarks)
    where = {"slide": slide.key if slide else None, "landmarks": text}
    edit.insert("map_placings", seq=seq, map=record.key, blind=blind, **where)
    if blind:
        disclosing.follow_blind_work(edit, [concerned.key for concerned in slides], seq)
    disclosing.pass_on_to_targets(edit, record.key)


def align_map(
    study: Study, reader: int | str, key: int, slide: int, landmarks: Sequence[Landmark]
) -> None:
    """Align a map with a slide by landmarks.

    An alignment that is not blind moves the picture, and leaves the reference as it was.
    """
    with study.edit(reader) as edit:
        record, slide_record = _map_in(edit.snapshot(), key), slide_in(edit, slide)
        if not may_lie_on(slide_record, record.patient):
            raise UserError(
                f"{slide_record.name} is patient {edit.patient_label(slide_record.patient)}'s, and "
                f"map {record.label} is patient {edit.patient_label(record.patient)}'s."
            )
        align(landmarks, record.step_mm, slide_record.mpp, record.has_scale)
        if not all(targets.is_inside(slide_record, *pair.slide_px) for pair in landmarks):
            raise UserError(f"A landmark lies outside {slide_record.name}.")
        _place(edit, record, slide_record, tuple(landmarks))


def unalign_map(study: Study, reader: int | str, key: int) -> None:
    with study.edit(reader) as edit:
        _place(edit, _map_in(edit.snapshot(), key), None, ())


def _refuse_stopped(study: Study, record: MapRecord) -> None:
    """Raise a UserError if the map's own points have stopped its calls."""
    runs = all_runs(study)
    scored = runs[-1].scores_of(record) if runs else None
    if scored and is_other_tissue(scored.result):
        raise UserError(
            f"Too much of map {record.label} is unlike the model's tissue, so a target made of one "
            "of its points would get a call that cannot be trusted. Use a model for this tissue. "
            "If ink is the cause, import a spectrum of that ink as a contaminant."
        )


def make_target(study: Study, reader: int | str, key: int, point: int) -> int:
    """Make a target of a map's point, unless it is one already, and return the target's key.

    The caller should score it afterwards.
    """
    with study.edit(reader) as edit:
        snapshot = edit.snapshot()
        record = _map_in(snapshot, key)
        if not 0 <= point < record.points:
            raise UserError(f"Map {record.label} has no such point.")
        _refuse_stopped(study, record)
        data = MapData(study, record)
        spectrum, (x_mm, y_mm) = data.spectrum(point), data.points_mm[point].tolist()
        label = f"{record.label[:180]}-{point + 1}"
        target = edit.target_named(label, record.patient)
        if target is None or edit.digest(target) != spectrum.digest:
            details = TargetDetails(label, record.patient, specimen=record.details.specimen)
            stage_mm = (x_mm, y_mm) if record.has_scale else None
            details = replace(details, stage_mm=stage_mm, margin=record.details.margin)
            target = targets.add_target(study, reader, details)
            targets.set_spectrum(study, reader, target, spectrum, map_digest=record.digest)
            if placed := on_slide(snapshot, record):
                x_px, y_px = placed.alignment.to_slide_px((x_mm, y_mm)).tolist()
                if targets.is_inside(placed.slide, x_px, y_px):
                    position = Position(placed.slide.key, x_px, y_px, approximate=True)
                    targets.move(study, reader, {target: position})
        made = disclosing.target_ids([target])
        disclosing.record_unseen(
            edit, made, edit.reader, all_there_is(snapshot, record), "a point of a map"
        )
        disclosing.pass_on(edit, record.disclosures, made, "having seen a map")
        return target
