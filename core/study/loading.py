"""From a study's rows to its records."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from core.study.records import (
    Adjudication,
    Details,
    Grade,
    Move,
    Position,
    RunRecord,
    SlideRecord,
    Snapshot,
    SpectrumRecord,
    Stamp,
    StudySettings,
    Target,
)

_REMOVED_AFTER_UNBLINDING = """
SELECT count(DISTINCT e.target) FROM targets t JOIN events e ON e.target = t.key
JOIN unblindings u ON u.target = t.key AND u.reader = e.reader
WHERE t.removed AND e.action = 'removed target'
AND EXISTS (SELECT 1 FROM grades g WHERE g.target = t.key AND g.blind)
"""


def load(
    db: sqlite3.Connection, folder: Path, before: Snapshot | None, touched: Collection[int]
) -> Snapshot:
    """With a snapshot from `before`, only the `touched` targets are read again."""
    if before is None:
        targets = _targets(db, None)
    else:
        fresh, targets = _targets(db, touched), dict(before.targets)
        for key in touched:
            if key not in fresh:
                targets.pop(key, None)
        targets.update(fresh)
    settings = {name: json.loads(value) for name, value in db.execute("SELECT * FROM settings")}
    runs = db.execute("SELECT * FROM runs JOIN events USING (seq) ORDER BY seq")
    slides = db.execute("SELECT * FROM slides WHERE NOT removed")
    return Snapshot(
        StudySettings(**settings),
        dict(db.execute("SELECT key, name FROM readers")),
        dict(db.execute("SELECT key, label FROM patients WHERE NOT removed")),
        {row["key"]: _slide(row, folder) for row in slides},
        targets,
        tuple(RunRecord(stamp(row), row["kind"], row["parent"]) for row in runs),
        db.execute(_REMOVED_AFTER_UNBLINDING).fetchone()[0],
    )


def stamp(row: sqlite3.Row) -> Stamp:
    return Stamp(row["seq"], row["reader"], row["utc"])


def _pair(row: sqlite3.Row, x: str, y: str) -> tuple[float, float] | None:
    return None if row[x] is None else (row[x], row[y])


def _position(row: sqlite3.Row, approximate: bool = False) -> Position | None:
    if row["slide"] is None:
        return None
    return Position(row["slide"], row["x_px"], row["y_px"], approximate)


def _flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)


def _slide(row: sqlite3.Row, folder: Path) -> SlideRecord:
    path = Path(os.path.normpath(folder / row["path"]))
    bounds = row["left_px"], row["top_px"], row["right_px"], row["bottom_px"]
    mpp = _pair(row, "mpp_x", "mpp_y")
    return SlideRecord(
        row["key"], row["patient"], row["name"], path, row["fingerprint"], bounds, mpp
    )


def _move(row: sqlite3.Row) -> Move:
    position = _position(row, bool(row["approximate"]))
    return Move(stamp(row), position, bool(row["blind"]), bool(row["fitted"]))


def _grade(row: sqlite3.Row) -> Grade:
    return Grade(
        stamp(row),
        row["value"],
        row["undoes"],
        bool(row["blind"]),
        _position(row),
        _pair(row, "mpp_x", "mpp_y"),
        row["field_um"],
        row["spot_um"],
        _flag(row["spectrum_shown"]),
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
        _position(row),
    )


def _spectrum(row: sqlite3.Row) -> SpectrumRecord:
    return SpectrumRecord(
        row["seq"], row["digest"], (row["from_cm"], row["to_cm"]), row["laser_nm"]
    )


def _targets(db: sqlite3.Connection, keys: Collection[int] | None) -> dict[int, Target]:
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

    spectra, moves = histories("spectra", _spectrum), histories("moves", _move)
    grades, decisions = histories("grades", _grade), histories("adjudications", _adjudication)
    unblinded = defaultdict(set)
    for target, reader in rows("SELECT target, reader FROM unblindings", "target"):
        unblinded[target].add(reader)
    return {
        (key := row["key"]): Target(
            key,
            Details(
                row["label"], row["patient"], row["region"], _pair(row, "stage_x_mm", "stage_y_mm")
            ),
            spectra[key][-1] if key in spectra else None,
            tuple(moves[key]),
            tuple(grades[key]),
            tuple(decisions[key]),
            frozenset(unblinded[key]),
        )
        for row in rows("SELECT * FROM targets", "key")
        if not row["removed"]
    }
