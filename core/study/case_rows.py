"""Reading the rows of patients' cases: margins, details and signatures."""

import sqlite3
from collections import defaultdict

from core.study.annotation_rows import STATED_BLIND
from core.study.margin_records import (
    Distance,
    FormerSite,
    Histology,
    MarginFinding,
    MarginRecords,
    PatientDetails,
    Shave,
    Site,
    Statement,
)
from core.study.records import MeasurementId, Signature, Stamp

Signatures = dict[int | None, tuple[Signature, ...]]

_LAST_SEQ = """
SELECT max(
    (SELECT ifnull(max(seq), 0) FROM histology), (SELECT ifnull(max(seq), 0) FROM shaves),
    (SELECT ifnull(max(seq), 0) FROM former_sites)
)
"""
_SHAVES = """
SELECT seq, shave.name, replaced.name, margin FROM shaves
JOIN specimens shave ON shave.key = specimen JOIN specimens replaced ON replaced.key = replaces
WHERE shaves.patient = ? ORDER BY seq
"""
_NEW_SIGNATURES = """
SELECT patient, seq, reader, utc, digest, run, reason, facts
FROM signatures JOIN events USING (seq) WHERE signatures.seq > ? ORDER BY seq
"""


def _distance(row: sqlite3.Row, kind: str) -> Distance | None:
    mm = row[f"{kind}_mm"]
    return None if mm is None else Distance(mm, row[f"{kind}_bound"])


def _statement(row: sqlite3.Row, specimen: str) -> Statement:
    distances = _distance(row, "invasive"), _distance(row, "dcis")
    return Statement(
        Stamp(row["seq"], row["reader"], row["utc"]),
        specimen,
        row["margin"],
        MarginFinding(Histology(row["histology"]), *distances) if row["histology"] else None,
        blind=bool(row["blind"]),
        stated=row["blind"] == STATED_BLIND,
    )


def shave_history(db: sqlite3.Connection, patient: int) -> tuple[Shave, ...]:
    return tuple(Shave(*row) for row in db.execute(_SHAVES, [patient]))


def margins(db: sqlite3.Connection, before: MarginRecords) -> MarginRecords:
    """Return `before` itself if nothing has changed. A specimen is renamed only with a new row."""
    (last_seq,) = db.execute(_LAST_SEQ).fetchone()
    if last_seq == before.last_seq:
        return before
    specimens = {
        key: (patient, name) for key, patient, name in db.execute("SELECT * FROM specimens")
    }
    statements = defaultdict[Site, tuple[Statement, ...]](tuple)
    former_sites = defaultdict[MeasurementId, tuple[FormerSite, ...]](tuple)
    for row in db.execute("SELECT * FROM histology JOIN events USING (seq) ORDER BY seq"):
        patient, specimen = specimens[row["specimen"]]
        statements[Site.of(patient, specimen, row["margin"])] += (_statement(row, specimen),)
    shaved = db.execute("SELECT DISTINCT patient FROM shaves").fetchall()
    shaves = {patient: shave_history(db, patient) for (patient,) in shaved}
    for row in db.execute("SELECT * FROM former_sites ORDER BY seq"):
        which = (
            MeasurementId("map", row["map"])
            if row["map"]
            else MeasurementId("target", row["target"])
        )
        site = Site.of(*specimens.get(row["specimen"], (None, "")), row["margin"])
        former_sites[which] += (FormerSite(row["seq"], site, row["repeat_of"]),)
    return MarginRecords(
        dict(statements), shaves, dict(former_sites), specimens, last_seq, bool(statements)
    )


def patient_details(db: sqlite3.Connection) -> dict[int, PatientDetails]:
    rows = db.execute("SELECT * FROM patient_details")
    return {patient: PatientDetails(*details) for patient, *details in rows}


def signatures(db: sqlite3.Connection, before: Signatures) -> Signatures:
    """Return each case's signatures, reading only those added since `before`."""
    last_seq = max((history[-1].stamp.seq for history in before.values()), default=0)
    found = dict(before)
    for patient, seq, reader, utc, *signed in db.execute(_NEW_SIGNATURES, [last_seq]):
        found[patient] = (*found.get(patient, ()), Signature(Stamp(seq, reader, utc), *signed))
    return found
