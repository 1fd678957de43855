"""An open transaction: its reader, its audit trail, and the study as it has become."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from core.study import disclosure_rows, loading, map_rows
from core.study.labels import checked_label
from core.study.records import (
    COMMAND_LINE_READER,
    IMPORT_READER,
    Disclosure,
    MapRecord,
    MeasurementId,
    Position,
    SlideRecord,
    TargetDetails,
    now_utc,
)
from core.study.snapshot import Snapshot

Removable = Literal["patient", "slide", "target", "map"]


class Transaction:
    """An open transaction in one reader's name, made by `Study.edit`.

    `before` is the study as the transaction found it. Everything else answers for the study as it
    is now, with the changes made so far.
    """

    def __init__(
        self, db: sqlite3.Connection, folder: Path, before: Snapshot, reader: int | str
    ) -> None:
        self._db = db
        self._folder = folder
        self.before = before
        self.touched: set[int] = set()
        self.target_count = len(before.targets)
        self.settings = before.settings
        self._changes_at_start = db.total_changes
        self._utc = ""
        self.reader = self.reader_named(reader) if isinstance(reader, str) else reader

    def insert(self, table: str, **values: Any) -> int:
        query = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        return self._db.execute(query, tuple(values.values())).lastrowid or 0

    def update(self, table: str, key: int, **values: Any) -> None:
        query = f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in values)} WHERE key = ?"
        self._db.execute(query, (*values.values(), key))

    def next_key(self, table: str) -> int:
        return self._keys(f"SELECT ifnull(max(key), 0) + 1 FROM {table}")[0]

    def _row(self, query: str, *values: object) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self._db.execute(query, values).fetchone()
        return row

    def _keys(self, query: str, *values: object) -> list[int]:
        return [key for (key,) in self._db.execute(query, values)]

    def log(
        self,
        action: str,
        detail: str = "",
        target: int | None = None,
        reader: int | None = None,
        utc: str = "",
    ) -> int:
        """Add an event to the audit trail and return its seq. No rule reads its words.

        `detail` must name a patient, slide, target or map by `audit.name_of`, never by its id.
        """
        if target is not None:
            self.touched.add(target)
        return self.insert(
            "events",
            reader=reader or self.reader,
            utc=utc or self._utc or now_utc(),
            action=action,
            target=target,
            detail=detail,
        )

    @contextmanager
    def acting_as(self, reader: int, utc: str) -> Iterator[None]:
        """Store the block's changes as what that reader did at that time, or with no time now."""
        was = self.reader, self._utc
        self.reader, self._utc = reader, utc
        try:
            yield
        finally:
            self.reader, self._utc = was

    # The study as it is now

    def snapshot(self) -> Snapshot:
        """Return the study with the changes made so far.

        After a change this costs as much as a commit, so do not call it for each row of an import.
        """
        if self._db.total_changes == self._changes_at_start:
            return self.before
        return loading.load(self._db, self._folder, self.before, self.touched)

    def patients(self, removed: bool = False) -> dict[int, str]:
        return loading.patients(self._db, removed)

    def maps(self, removed: bool = False) -> dict[int, MapRecord]:
        return map_rows.load(self._db, removed)

    def patient_label(self, key: int | None) -> str:
        """Return the patient's id, or "" for a patient who is unknown or removed."""
        row = self._row("SELECT label FROM patients WHERE key = ? AND NOT removed", key)
        return row["label"] if row else ""

    def slide(self, key: int) -> SlideRecord | None:
        row = self._row("SELECT * FROM slides WHERE key = ? AND NOT removed", key)
        return loading.slide(row, self._folder) if row else None

    def details(self, target: int) -> TargetDetails | None:
        row = self._row("SELECT * FROM targets WHERE key = ? AND NOT removed", target)
        return loading.details(row) if row else None

    def target_named(self, label: str, patient: int | None) -> int | None:
        query = "SELECT key FROM targets WHERE label = ? AND ifnull(patient, 0) = ? AND NOT removed"
        return next(iter(self._keys(query, label, patient or 0)), None)

    def position(self, target: int) -> Position | None:
        row = self._row("SELECT * FROM moves WHERE target = ? ORDER BY seq DESC LIMIT 1", target)
        return loading.position(row, bool(row["approximate"])) if row else None

    def digest(self, target: int) -> str:
        row = self._row("SELECT digest FROM spectra WHERE target = ? ORDER BY seq DESC", target)
        return row["digest"] if row else ""

    def targets_that_had(self, digest: str) -> list[int]:
        """Return the targets that have or ever had this spectrum, removed ones included."""
        return self._keys("SELECT DISTINCT target FROM spectra WHERE digest = ?", digest)

    def disclosures(self, of: MeasurementId) -> tuple[Disclosure, ...]:
        return self._disclosures(of.kind, of.key)

    def lost_disclosures(self, digest: str) -> tuple[Disclosure, ...]:
        """Return the disclosures of a spectrum that was lost in going back to a backup."""
        return self._disclosures("digest", digest)

    def _disclosures(self, column: str, value: int | str) -> tuple[Disclosure, ...]:
        query = f"SELECT {column}, {disclosure_rows.COLUMNS} FROM disclosures WHERE {column} = ?"
        return disclosure_rows.by_subject(self._db.execute(query, [value]))[value]

    def removed_with_patient(self, kind: Removable, patient: int) -> list[int]:
        query = (
            f"SELECT key FROM {kind}s own WHERE removed AND patient = ? AND (SELECT with_patient "
            f"FROM removals WHERE {kind} = own.key ORDER BY seq DESC LIMIT 1)"
        )
        return self._keys(query, patient)

    # Readers

    def reader_key(self, name: str) -> int | None:
        rows = self._db.execute("SELECT key, name FROM readers")
        return next((key for key, known in rows if known.casefold() == name.casefold()), None)

    @property
    def reader_is_unknown(self) -> bool:
        """Return whether a command is acting, since whoever runs a command may be anybody."""
        return self.reader in map(self.reader_key, (IMPORT_READER, COMMAND_LINE_READER))

    def reader_named(self, name: str) -> int:
        """Return the key of the reader of that name, who is added if new."""
        name = checked_label(name, "reader")
        key = self.reader_key(name)
        if key is None:
            key = self.insert("readers", name=name)
            self.log("added reader", name, reader=key)
        return key
