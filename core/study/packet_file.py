"""A packet's file: building one from nothing, and keeping it to its reader's work."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from core.errors import UserError
from core.study import checksums, commits, creation, database
from core.study.edit import Edit, image_columns
from core.study.packet_records import Packet
from core.study.records import (
    COMMAND_LINE_READER,
    Position,
    SlideRecord,
    StudySettings,
    Target,
)
from core.study.snapshot import Snapshot


@dataclass(frozen=True)
class Field:
    """All that a packet holds of a target."""

    key: int
    label: str
    patient: int | None
    specimen: str
    margin: str
    position: Position


def packet_bytes(
    packet: Packet,
    reader: str,
    settings: StudySettings,
    patients: Mapping[int, str],
    slides: Collection[SlideRecord],
    fields: Collection[Field],
) -> bytes:
    """Return a new study that holds this and nothing else. The slides' paths must be relative."""
    with closing(database.connect(":memory:")) as db:
        db.deserialize(creation.empty_study())
        edit = Edit(db, Path(), Snapshot(), reader)
        assert edit.reader == packet.reader
        edit.insert("identity", name="packet", value=msgspec.json.encode(packet).decode())
        edit.set_settings(settings)
        for key, label in patients.items():
            edit.insert("patients", key=key, label=label)
        for slide in slides:
            named = {"key": slide.key, "name": slide.name, "path": slide.path.as_posix()}
            image = image_columns(slide.fingerprint, slide.bounds_px, slide.mpp, slide.orientation)
            edit.insert("slides", patient=slide.patient, **named, **image)
        for field in fields:
            named = {"label": field.label, "specimen": field.specimen, "margin": field.margin}
            edit.insert("targets", key=field.key, patient=field.patient, region="", **named)
            edit.move(field.key, field.position, blind=True)
        commits.add(db, (), "")
        checksums.seal(db)
        return db.serialize()


def check_change(before: Snapshot, after: Snapshot, touched: Collection[int], by: int) -> None:
    """Refuse a change to a packet that its study could not take over, and that would be lost."""

    def frame(snapshot: Snapshot) -> tuple[object, ...]:
        slides = [replace(slide, path=Path()) for slide in snapshot.slides.values()]
        people = set(snapshot.readers.values()) - {COMMAND_LINE_READER}
        cases = snapshot.comments, snapshot.signatures, snapshot.photos, snapshot.patient_details
        measured = snapshot.targets.keys(), snapshot.maps, snapshot.runs, snapshot.contaminants
        rest = snapshot.settings, snapshot.patients, snapshot.margins.shaves, snapshot.plan
        return slides, people, *cases, *measured, *rest

    def field(target: Target) -> tuple[object, ...]:
        details = replace(target.details, tissue="")
        return details, target.moves, target.spectra, target.adjudications, target.disclosures

    def work(snapshot: Snapshot) -> tuple[object, ...]:
        return snapshot.annotation_history.last_seq, snapshot.margins.last_seq

    assert before.packet
    is_work = bool(touched) or work(before) != work(after)
    if (
        frame(before) != frame(after)
        or any(field(before.targets[key]) != field(after.targets[key]) for key in touched)
        or (is_work and by != before.packet.reader)
    ):
        raise UserError(
            f"This is a packet for {before.readers[before.packet.reader]}. It takes only their "
            "grades, notes, outlines and margins. Anything else is changed in the study that it "
            "came from."
        )
