"""Taking an erased patient's ids, past and present, out of the text that stays in the study."""

import json
import os
import re
import sqlite3
from collections.abc import Callable
from typing import Any

from core.ids import patient_likeness
from core.study import audit
from core.study.belongings import Belongings
from core.study.margin_records import DETAIL_TITLES
from core.study.mentions import Mentions, is_distinctive
from core.study.records import ERASED

_TARGETS_PATIENT = "(SELECT patient FROM targets WHERE key = own.target)"
FREE_TEXT = {
    "comments": (("text",), "patient"),
    "notes": (("text",), _TARGETS_PATIENT),
    "adjudications": (("reason", "note"), _TARGETS_PATIENT),
    "annotations": (("label", "margin", "uid"), "(SELECT patient FROM slides WHERE key = slide)"),
    "signatures": (("reason",), "patient"),
    "patient_details": (tuple(DETAIL_TITLES), "patient"),
}
"""By table: the columns, and the SQL for the patient in whose report they may be."""
LABELS = {
    "targets": ("label", "specimen", "margin", "tissue"),
    "maps": ("label", "specimen", "margin"),
    "slides": ("name",),
}
MARGIN_LABELS = {
    "specimens": "name",
    "histology": "margin",
    "shaves": "margin",
    "former_sites": "margin",
}
"""They are scrubbed as another patient's targets are, so that the names go on matching."""


class Scrubber:
    def __init__(self, db: sqlite3.Connection, theirs: Belongings) -> None:
        self._db, self._theirs = db, theirs
        labels = dict(db.execute("SELECT key, label FROM patients"))
        query = "SELECT name FROM former_names WHERE kind = 'patient' AND subject = ?"
        ids = {
            labels.pop(theirs.patient),
            *(name for (name,) in db.execute(query, [theirs.patient])),
        }
        others = list(labels.values())
        self._ids = ids.difference(others)
        self._likenesses = set(map(patient_likeness, ids)) - set(map(patient_likeness, others))
        self._any_id = Mentions(dict.fromkeys(ids, ERASED), others)
        long_ids = dict.fromkeys(filter(is_distinctive, ids), ERASED)
        self._long_id = Mentions(long_ids, others)
        self._once_theirs = self._find_once_theirs()
        self.namesakes = list(filter(Mentions(long_ids).are_in, others))
        self.lost_slides: set[int] = set()

    def _find_once_theirs(self) -> set[tuple[str, int] | None]:
        query = "SELECT target, detail FROM events WHERE instr(detail, ?)"
        rows = self._db.execute(query, [audit.name_of("patient", self._theirs.patient)])
        return {("target", key) if key else audit.subject_of(detail) for key, detail in rows}

    def text(self, text: str) -> str:
        return self._any_id.replaced_in(text)

    def _id(self, text: str) -> str:
        """For a text that may be an id and nothing else, where even "7" is no chance."""
        return ERASED if text and patient_likeness(text) in self._likenesses else self.text(text)

    def _path(self, path: str | bytes) -> str | bytes:
        parts = re.split(r"([/\\])", os.fsdecode(path))
        text = "".join(ERASED if part in self._ids else self.text(part) for part in parts)
        return os.fsencode(text) if isinstance(path, bytes) else text

    def _json(self, text: str) -> str:
        def scrubbed(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: scrubbed(item) for name, item in value.items()}
            if isinstance(value, list):
                return list(map(scrubbed, value))
            return self.text(value) if isinstance(value, str) else value

        return json.dumps(scrubbed(json.loads(text)))

    def _replace(
        self, table: str, column: str, scrub: Callable[[Any], Any], returning: str = "NULL"
    ) -> set[int | None]:
        """Scrub a column, and return the value of the SQL `returning` for the rows that change."""
        query = f"SELECT rowid, {column}, {returning} FROM {table} own"
        changes = [
            (new, row, value)
            for row, old, value in self._db.execute(query)
            if old and (new := scrub(old)) != old
        ]
        update = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
        self._db.executemany(update, (change[:2] for change in changes))
        return {change[2] for change in changes}

    def scrub_records(self) -> set[int | None]:
        """Scrub all but the audit trail. Return the patients whose text has changed."""
        patients: set[int | None] = set()
        for table, (columns, patient) in FREE_TEXT.items():
            for column in columns:
                patients |= self._replace(table, column, self.text, patient)
        for table, columns in LABELS.items():
            patients |= self._scrub_labels(table, columns)
        patients |= self._replace("signatures", "facts", self._json, "patient")
        for table, column in MARGIN_LABELS.items():
            self._replace(table, column, self._long_id.replaced_in)
        self._scrub_former_names()
        self._scrub_watches()
        for table in ("targets", "maps"):
            self._replace(table, "folder_patient", self._id)
        self._replace("readers", "place", self._json)
        self._replace("settings", "value", self._json)
        self._replace("contaminants", "name", self.text)
        self._replace("unlocks", "reason", self.text)
        return patients

    def scrub_events(self) -> None:
        self._replace("events", "detail", lambda d: audit.with_mentions_replaced(d, self._any_id))

    def _may_bear_id(self, kind: str, row: sqlite3.Row) -> bool:
        """Another patient's target "A1" or block "B2" has a short id only by chance."""
        return row["patient"] is None or (kind, row["key"]) in self._once_theirs

    def _scrub_labels(self, table: str, columns: tuple[str, ...]) -> set[int | None]:
        kind, patients = table.removesuffix("s"), set()
        for row in self._db.execute(f"SELECT * FROM {table}").fetchall():
            if self._theirs.includes((kind, row["key"])):
                continue
            may_bear_id = self._may_bear_id(kind, row)
            mentions = self._any_id if may_bear_id else self._long_id
            for column in columns:
                if (label := mentions.replaced_in(row[column])) != row[column]:
                    self._set(table, column, row["key"], self._unused(table, column, row, label))
                    patients.add(row["patient"])
            if kind == "slide" and (may_bear_id or mentions.are_in(os.fsdecode(row["path"]))):
                self._scrub_slide_path(row)
        return patients

    def _unused(self, table: str, column: str, row: sqlite3.Row, label: str) -> str:
        query = f"SELECT 1 FROM {table} WHERE {column} = ? AND ifnull(patient, 0) = ?"
        is_an_id = column == LABELS[table][0]
        is_taken = is_an_id and self._db.execute(query, (label, row["patient"] or 0)).fetchone()
        return f"{label} ({row['key']})" if is_taken else label

    def _set(self, table: str, column: str, key: int, value: str | bytes) -> None:
        self._db.execute(f"UPDATE {table} SET {column} = ? WHERE key = ?", (value, key))

    def _scrub_slide_path(self, slide: sqlite3.Row) -> None:
        if (path := self._path(slide["path"])) != slide["path"]:
            self._set("slides", "path", slide["key"], path)
            self.lost_slides.add(slide["key"])

    def _scrub_former_names(self) -> None:
        rows = self._db.execute("SELECT kind, subject, name FROM former_names").fetchall()
        self._db.executemany(
            "DELETE FROM former_names WHERE kind = ? AND subject = ? AND name = ?",
            (tuple(row) for row in rows if self._id(row["name"]) != row["name"]),
        )

    def _scrub_watches(self) -> None:
        """The watches stay, so that a later one leaves the files that are still in the folder."""
        targets = json.dumps(sorted(self._theirs.targets))
        their_files = "watched_files WHERE target IN (SELECT value FROM json_each(:targets))"
        values = {"targets": targets, "erased": ERASED}
        self._db.execute(
            f"UPDATE watches SET patient = :erased WHERE seq IN (SELECT watch FROM {their_files})",
            values,
        )
        self._db.execute(
            "UPDATE watched_files SET name = CAST(:erased AS BLOB), sha = '', target = NULL "
            f"WHERE key IN (SELECT key FROM {their_files})",
            values,
        )
        self._replace("watches", "patient", self._id)
        self._replace("watches", "folder", self._path)
        self._replace("watched_files", "name", self._path)
