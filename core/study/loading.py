"""From a study's rows to its records."""

import json
import os
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from core.spectra.spectrum import Spectrum
from core.study import (
    annotation_rows,
    case_rows,
    disclosure_rows,
    map_rows,
    model_locks,
    packet_records,
    reading_plan,
)
from core.study.records import (
    Adjudication,
    ContaminantRecord,
    Grade,
    Move,
    Note,
    Position,
    Rollback,
    RunKind,
    RunRecord,
    SlideRecord,
    SpectrumRecord,
    Stage,
    Stamp,
    StudySettings,
    Target,
    TargetDetails,
)
from core.study.schema import REMOVED_FOR_GOOD
from core.study.snapshot import Removed, Snapshot

_CONTAMINANTS = "SELECT seq, name, digest FROM contaminants WHERE NOT removed ORDER BY seq"
_PHOTOS = """
SELECT key, ifnull((SELECT max(seq) FROM photo_changes WHERE patient = key), 0) FROM patients
WHERE length(photo) AND NOT removed
"""


def load(
    db: sqlite3.Connection, folder: Path, before: Snapshot | None, touched: Collection[int]
) -> Snapshot:
    """Read a snapshot. Given one from `before`, only the `touched` targets are read again."""
    erased = db.execute("SELECT count(*) FROM erasures").fetchone()[0]
    if before and before.erased_patients != erased:
        before = None
    known = before or Snapshot()
    present, removed = dict(known.targets), dict(known.removed.targets)
    for target in _targets(db, touched if before else None):
        now_in, not_in = (removed, present) if target.is_removed else (present, removed)
        not_in.pop(target.key, None)
        now_in[target.key] = target
    runs = db.execute("SELECT * FROM runs JOIN events USING (seq) ORDER BY seq")
    return Snapshot(
        settings=settings(db),
        readers=dict(db.execute("SELECT key, name FROM readers")),
        patients=patients(db),
        slides=_slides(db, folder),
        targets=present,
        runs=tuple(
            RunRecord(
                stamp(row), RunKind(row["kind"]), row["parent"], row["erased_patients"], erased
            )
            for row in runs
        ),
        removed=Removed(
            patients(db, removed=True),
            _slides(db, folder, removed=True),
            removed,
            map_rows.load(db, removed=True),
        ),
        has_tissue=_has_tissue(present, before, touched),
        photos=dict(db.execute(_PHOTOS)),
        comments=dict(db.execute("SELECT patient, text FROM comments ORDER BY seq")),
        signature_history=case_rows.signatures(db, known.signature_history),
        annotation_history=annotation_rows.load(db, known.annotation_history),
        maps=map_rows.load(db),
        contaminants=tuple(ContaminantRecord(*row) for row in db.execute(_CONTAMINANTS)),
        rollbacks=tuple(
            Rollback(stamp(row), row["backup_utc"], bool(row["in_doubt"]))
            for row in db.execute("SELECT * FROM rollbacks JOIN events USING (seq) ORDER BY seq")
        ),
        erased_patients=erased,
        margins=case_rows.margins(db, known.margins),
        patient_details=case_rows.patient_details(db),
        locks=model_locks.load(db),
        plan=reading_plan.load(db, known.plan),
        packet=known.packet or packet_records.load(db),
    )


def _has_tissue(
    targets: dict[int, Target], before: Snapshot | None, touched: Collection[int]
) -> bool:
    """Return whether any target has a tissue type. If none had, only the touched ones can."""
    keys = touched if before and not before.has_tissue else targets
    return any(targets[key].details.tissue for key in keys if key in targets)


def settings(db: sqlite3.Connection) -> StudySettings:
    stored = {name: json.loads(value) for name, value in db.execute("SELECT * FROM settings")}
    return msgspec.convert(stored, StudySettings)


def patients(db: sqlite3.Connection, removed: bool = False) -> dict[int, str]:
    return dict(db.execute("SELECT key, label FROM patients WHERE removed = ?", [removed]))


def _slides(db: sqlite3.Connection, folder: Path, removed: bool = False) -> dict[int, SlideRecord]:
    rows = db.execute("SELECT * FROM slides WHERE removed = ?", [removed])
    return {row["key"]: slide(row, folder) for row in rows}


def spectrum_from(points: sqlite3.Row, laser_nm: float | None = None) -> Spectrum:
    return Spectrum(
        np.frombuffer(points["shift_cm"], "<f8"),
        np.frombuffer(points["intensity"], "<f8"),
        np.frombuffer(zlib.decompress(points["saturated"]), bool),
        laser_nm,
    )


def stamp(row: sqlite3.Row) -> Stamp:
    return Stamp(row["seq"], row["reader"], row["utc"])


def _pair(row: sqlite3.Row, x: str, y: str) -> tuple[float, float] | None:
    return None if row[x] is None else (row[x], row[y])


def position(row: sqlite3.Row, approximate: bool = False) -> Position | None:
    if row["slide"] is None:
        return None
    return Position(row["slide"], row["x_px"], row["y_px"], approximate)


def _flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)


@lru_cache(maxsize=4096)  # every commit reads all slides, and their paths are slow to make
def slide(row: sqlite3.Row, folder: Path) -> SlideRecord:
    path = Path(os.path.normpath(folder / os.fsdecode(row["path"])))
    bounds = row["left_px"], row["top_px"], row["right_px"], row["bottom_px"]
    mpp = _pair(row, "mpp_x", "mpp_y")
    return SlideRecord(
        row["key"],
        row["patient"],
        row["name"],
        path,
        row["fingerprint"],
        bounds,
        mpp,
        row["orientation"],
    )


def _move(row: sqlite3.Row) -> Move:
    return Move(
        stamp(row),
        position(row, bool(row["approximate"])),
        bool(row["blind"]),
        bool(row["fitted"]),
        _pair(row, "mpp_x", "mpp_y"),
        bool(row["wrong_slide"]),
    )


def _note(row: sqlite3.Row) -> Note:
    return Note(stamp(row), Stage(row["stage"]), row["text"], bool(row["deferred"]))


def details(row: sqlite3.Row) -> TargetDetails:
    return TargetDetails(
        row["label"],
        row["patient"],
        row["specimen"],
        row["margin"],
        region=row["region"],
        stage_mm=_pair(row, "stage_x_mm", "stage_y_mm"),
        tissue=row["tissue"],
        on_photo=_pair(row, "photo_x", "photo_y"),
        repeat_of=row["repeat_of"],
    )


def _grade(row: sqlite3.Row) -> Grade:
    return Grade(
        stamp(row),
        row["value"],
        row["undoes"],
        bool(row["blind"]),
        position(row),
        _pair(row, "mpp_x", "mpp_y"),
        row["field_um"],
        row["spot_um"],
        _flag(row["spectrum_shown"]),
        bool(row["stated"]),
        tuple(json.loads(row["together"])) if row["together"] else (),
    )


def _adjudication(row: sqlite3.Row) -> Adjudication:
    return Adjudication(
        stamp(row),
        row["final"],
        bool(row["excluded"]),
        row["undoes"],
        row["reason"],
        row["note"],
        row["run"],
        _flag(row["call"]),
        position(row),
    )


def _spectrum(row: sqlite3.Row) -> SpectrumRecord:
    return SpectrumRecord(
        row["seq"],
        row["digest"],
        (row["from_cm"], row["to_cm"]),
        row["laser_nm"],
        row["map_digest"],
    )


def _targets(db: sqlite3.Connection, keys: Collection[int] | None) -> Iterator[Target]:
    """Read the targets with these keys, or with None all of them. Removed ones too."""

    def rows(query: str, column: str) -> Iterator[sqlite3.Row]:
        if keys is None:
            return db.execute(query)
        chosen = f"{query} WHERE {column} IN (SELECT value FROM json_each(?))"
        return db.execute(chosen, [json.dumps(list(keys))])

    def histories(table: str, record: Any) -> dict[int, list[Any]]:
        query = f"SELECT own.*, reader, utc FROM {table} own JOIN events USING (seq)"
        found = defaultdict(list)
        for row in sorted(rows(query, "own.target"), key=lambda row: row["seq"]):
            found[row["target"]].append(record(row))
        return found

    spectra = histories("spectra", _spectrum)
    moves = histories("moves", _move)
    grades = histories("grades", _grade)
    decisions = histories("adjudications", _adjudication)
    notes = histories("notes", _note)
    disclosures = disclosure_rows.by_subject(
        rows(f"SELECT target, {disclosure_rows.COLUMNS} FROM disclosures", "target")
    )
    for row in rows("SELECT * FROM targets", "key"):
        if row["removed"] == REMOVED_FOR_GOOD:
            continue
        key = row["key"]
        yield Target(
            key,
            details(row),
            spectra=tuple(spectra[key]),
            moves=tuple(moves[key]),
            grades=tuple(grades[key]),
            adjudications=tuple(decisions[key]),
            notes=tuple(notes[key]),
            tissue_by=row["tissue_by"],
            folder_patient=row["folder_patient"],
            late_histology_seq=row["late_histology_seq"],
            disclosures=disclosures[key],
            is_removed=bool(row["removed"]),
        )
