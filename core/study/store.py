"""The study file: opening it, reading it, and committing to it."""

import json
import os
import sqlite3
import stat
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from core.errors import UserError
from core.files import reading, replacing
from core.spectra.grid import Grid
from core.spectra.preprocess import Processed
from core.spectra.spectrum import Spectrum
from core.study import loading, migration, schema
from core.study.edit import Edit, stored_path
from core.study.lock import WriterLock
from core.study.records import Event, Snapshot, SpectrumRecord

_FAULTS = {
    "FULL": "the disk is full. Free some space, then try again",
    "READONLY": "the file or its folder is read-only. Copy the study to a folder of your own",
    "BUSY": "another program has locked it. Close that program, then try again",
    "LOCKED": "another program has locked it. Close that program, then try again",
    "CORRUPT": "the file is damaged. Open a backup of it",
    "NOTADB": "the file is damaged. Open a backup of it",
    "IOERR": "its drive failed or is full. Check the drive and its connection, then try again",
    "CANTOPEN": "its folder cannot be reached or written to. Check the drive, then try again",
}


def check_is_study(path: Path) -> None:
    with reading(path), path.open("rb") as file:
        header = file.read(100)
    if header[68:72] != schema.APPLICATION_ID.to_bytes(4, "big"):
        raise UserError(
            f"{path} is not a Raman Review study. Choose a study that this program made; tables, "
            "spectra and slides are imported into one."
        )


class Study:
    """Any thread may call. `snapshot` changes only once a change is safely on disk."""

    def __init__(self, path: Path, write: bool = True) -> None:
        """Opens read-only, with the cause in `read_only`, where it cannot be written."""
        self.path = path.resolve()
        check_is_study(path)
        self._guard, self._lock = threading.RLock(), WriterLock(self.path)
        self._seen_version = 0
        self._open_edit: Edit | None = None
        self.read_only = self._claim() if write else "it was opened for reading"
        try:
            self._connect()
        except BaseException:
            self._lock.release()
            raise

    def _claim(self) -> str:
        if not (os.access(self.path, os.W_OK) and self.path.stat().st_mode & stat.S_IWUSR):
            return "the file is write-protected"
        return self._lock.acquire()

    def _connect(self) -> None:
        with self._faults("read"):
            # Readers connect as writers do, so that they too can roll back after a crash.
            self._db = sqlite3.connect(self.path, 3, isolation_level=None, check_same_thread=False)
            try:
                version = migration.format_of(self._db)
                if version > schema.FORMAT_VERSION:
                    raise UserError(
                        f"{self.path} was saved by a newer version of Raman Review. Update the "
                        "program to open it."
                    )
                self._db.execute("PRAGMA synchronous = EXTRA")
                if version < schema.FORMAT_VERSION:
                    self._migrate()
                self._db.row_factory = sqlite3.Row
                self._db.execute("PRAGMA foreign_keys = ON")
                self._db.execute(f"PRAGMA query_only = {bool(self.read_only)}")
                self.snapshot = Snapshot()
                self.refresh()
            except BaseException:
                self._db.close()
                raise

    def _migrate(self) -> None:
        if self.read_only:
            with closing(self._db) as file:
                self._db = sqlite3.connect(
                    ":memory:", isolation_level=None, check_same_thread=False
                )
                file.backup(self._db)
        else:
            migration.keep_original(self._db, self.path)
        migration.migrate(self._db)

    @classmethod
    def create(cls, path: Path) -> Self:
        if path.exists():
            raise UserError(f"{path} already exists. Open it, or choose another name.")
        with replacing(path) as draft:
            draft.write_bytes(migration.empty_study())
        return cls(path)

    def close(self) -> None:
        with self._guard:
            self._db.close()
            self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _faults(self, verb: str) -> Iterator[None]:
        with self._guard:
            try:
                yield
            except sqlite3.Error as error:
                code = (getattr(error, "sqlite_errorname", "") + "__").split("_")[1]
                if code not in _FAULTS:
                    raise
                raise UserError(f"Could not {verb} {self.path}: {_FAULTS[code]}.") from error

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._faults("read"):
            return self._db.execute(query, values).fetchall()

    def refresh(self) -> bool:
        """Take up what another program has committed. True if there was anything."""
        with self._faults("read"):
            self._db.execute("BEGIN")
            try:
                version = self._db.execute("PRAGMA data_version").fetchone()[0]
                if version == self._seen_version:
                    return False
                self.snapshot = loading.load(self._db, self.path.parent, None, ())
                self._seen_version = version
                return True
            finally:
                self._db.rollback()

    def require_writable(self) -> None:
        if self.read_only:
            raise UserError(f"{self.path.name} is read-only here, because {self.read_only}.")

    @contextmanager
    def edit(self, reader: int | str) -> Iterator[Edit]:
        """One transaction, for core.workflow alone. A reader's name that is new adds that reader.

        Inside another it joins that one, so that several changes can stand or fall together.
        """
        self.require_writable()
        with self._faults("save to"):
            if self._open_edit:
                yield self._open_edit
                return
            self.refresh()
            self._db.execute("BEGIN IMMEDIATE")
            try:
                edit = self._open_edit = Edit(self._db, self.path.parent, self.snapshot, reader)
                yield edit
                after = loading.load(self._db, self.path.parent, self.snapshot, edit.touched)
                self._db.execute("COMMIT")
            except BaseException:
                self._db.rollback()
                raise
            finally:
                self._open_edit = None
            self.snapshot = after

    def name_holder(self, name: str) -> None:
        self._lock.name_holder(name)

    def raw(self, record: SpectrumRecord) -> tuple[Spectrum, Spectrum | None]:
        """The spectrum as imported, and its background."""
        found = [
            Spectrum(
                np.frombuffer(row["shift_cm"], "<f8"),
                np.frombuffer(row["intensity"], "<f8"),
                np.frombuffer(zlib.decompress(row["saturated"]), bool),
                record.laser_nm,
            )
            for row in self._rows(
                "SELECT * FROM points WHERE seq = ? ORDER BY is_background", record.seq
            )
        ]
        return found[0], found[1] if len(found) > 1 else None

    def processed(self, records: Sequence[SpectrumRecord], grid: Grid) -> dict[int, Processed]:
        """Those that are stored for this grid, by their record's seq."""
        rows = self._rows(
            "SELECT * FROM processed WHERE grid = ? AND seq IN (SELECT value FROM json_each(?))",
            str(grid),
            json.dumps([record.seq for record in records]),
        )
        return {r["seq"]: Processed(np.frombuffer(r["points"], "<f4"), r["problem"]) for r in rows}

    def run_part(self, run: int, name: str) -> bytes | None:
        query = "SELECT json FROM run_parts WHERE run = ? AND name = ? ORDER BY key DESC LIMIT 1"
        return next((bytes(row[0]) for row in self._rows(query, run, name)), None)

    def photo(self, patient: int) -> bytes | None:
        photo: bytes | None = self._rows("SELECT photo FROM patients WHERE key = ?", patient)[0][0]
        return photo

    def place(self, reader: int) -> dict[str, Any]:
        """Where the reader left off."""
        return dict(json.loads(self._rows("SELECT place FROM readers WHERE key = ?", reader)[0][0]))

    def audit_trail(self) -> list[Event]:
        return self._events("SELECT * FROM events ORDER BY seq")

    def history(self, target: int) -> list[Event]:
        return self._events(
            "SELECT * FROM events WHERE target = ? OR seq IN (SELECT seq FROM unblindings WHERE "
            "target = ? UNION SELECT seq FROM grades_seen WHERE target = ?) ORDER BY seq",
            *[target] * 3,
        )

    def _events(self, query: str, *values: object) -> list[Event]:
        rows = self._rows(query, *values)
        return [Event(loading.stamp(r), r["action"], r["target"], r["detail"]) for r in rows]

    def ids_ever(self) -> dict[int, tuple[str, str]]:
        """Each target's id and its patient's, removed ones included."""
        rows = self._rows(
            "SELECT t.key, t.label, ifnull(p.label, '') FROM targets t "
            "LEFT JOIN patients p ON p.key = t.patient"
        )
        return {key: (label, patient) for key, label, patient in rows}

    def back_up(self, path: Path) -> None:
        """A consistent copy that finds the same slides from where it is."""
        if path.resolve() == self.path:
            raise UserError("A backup cannot replace the study itself. Choose another name.")
        theirs = WriterLock(path.resolve())
        if refusal := theirs.acquire():
            raise UserError(f"Could not write {path}: {refusal}. Choose another name or folder.")
        try:
            with (
                replacing(path) as draft,
                self._faults("back up"),
                closing(sqlite3.connect(draft)) as copy,
            ):
                self._db.backup(copy)
                for slide in self.snapshot.slides.values():
                    stored = stored_path(slide.path, path.resolve().parent)
                    copy.execute("UPDATE slides SET path = ? WHERE key = ?", (stored, slide.key))
                copy.commit()
        finally:
            theirs.release()
