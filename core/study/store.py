"""The study file: opening it, reading it, and committing to it."""

import json
import os
import sqlite3
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from core.codec import Pieces
from core.errors import UserError
from core.files import reading
from core.models.contaminants import Contaminant
from core.progress import Progress
from core.spectra.preprocess import Processed
from core.spectra.recipe import Recipe
from core.spectra.spectrum import Spectrum
from core.study import (
    annotation_rows,
    audit,
    backups,
    checksums,
    commits,
    copies,
    creation,
    database,
    faults,
    loading,
    packet_file,
    rewriting,
    run_rows,
    schema,
    watch_rows,
)
from core.study.backup_marks import Origin, origin_of
from core.study.conflicts import ConflictWatch
from core.study.edit import Edit
from core.study.lock import WriterLock
from core.study.migrations import migration
from core.study.records import ContaminantRecord, Event, Signature, SpectrumRecord
from core.study.snapshot import Snapshot


class Study:
    """An open study file. Any thread may call.

    `snapshot` changes only once a change is safely on disk.
    """

    def __init__(
        self,
        path: Path,
        write: bool = True,
        *,
        lock: WriterLock | None = None,
        despite_fork: bool = False,
    ) -> None:
        """Open the study. If it cannot be written, it opens with the cause in `read_only`.

        A caller that already holds the study's `lock` hands it over. `despite_fork` is for what
        must be recorded even beside a conflict copy, such as the disclosures after a recovery.
        """
        self.path = path.resolve()
        self.backup_problem = ""
        """Why the last automatic backup failed. Empty when all is well; valid after closing too."""
        self._is_backup = backups.Backup.named(self.path) is not None
        self._folder = self.path.parents[1] if self._is_backup else self.path.parent
        """What the slides' paths are relative to."""
        self._guard, self._lock = threading.RLock(), lock or WriterLock(self.path)
        self._token = commits.new_token(self.path)
        self._seen_commit: commits.Commit | None = None
        self._known_modified_ns = 0
        self._contaminants: dict[ContaminantRecord, Contaminant] = {}
        self._is_new = False
        self._backups: backups.Keeper | None = None
        self._conflicts: ConflictWatch | None = None
        self._open_edit: Edit | None = None
        try:
            faults.check_is_study(path)
            self.read_only = "it was opened for reading"
            if write:
                self.read_only = self._why_protected() or ("" if lock else self._lock.acquire())
            self._connect(despite_fork)
        except BaseException:
            self._lock.release()
            raise

    def _why_protected(self) -> str:
        if self._is_backup:  # work done in it would go when it is rotated out
            return "it is an automatic backup. Copy it into the folder above to work on it"
        if not (os.access(self.path, os.W_OK) and self.path.stat().st_mode & stat.S_IWUSR):
            return "the file is write-protected"
        return ""

    def _connect(self, despite_fork: bool) -> None:
        with self._faults("read"), reading(self.path):
            if not self.read_only:
                copies.remove_abandoned_drafts(self.path)
            # Readers connect as writers do, so that they too can roll back after a crash.
            self._db = database.connect(self.path)
            try:
                self._check_and_migrate()
                self._db.execute("PRAGMA foreign_keys = ON")
                self._copier = copies.Copier(self.path, self._db, self._guard)
                self.snapshot = Snapshot()
                self.refresh()
                if not self.read_only:
                    self._start_writing(despite_fork)
                self._db.execute(f"PRAGMA query_only = {bool(self.read_only)}")
            except BaseException:
                database.roll_back(self._db)  # a migration may have filled the disk
                self._db.close()
                raise

    def _start_writing(self, despite_fork: bool) -> None:
        """Start what a writer needs, or become read-only if the study has forked."""
        conflicts = ConflictWatch(self.path, self._db, self._lock, despite_fork)
        if conflicts.cause:
            self.read_only = conflicts.cause
            self._lock.release()
            return
        rewriting.cut_off_remains(self._db, self.path)
        checksums.keep_up(self._db)
        self._backups = backups.Keeper(
            self.path,
            self._copier.copy_as_is,
            self._note_backup_problem,
            is_empty=not self.snapshot.readers,
        )
        self._conflicts = conflicts
        conflicts.start()

    def _note_backup_problem(self, problem: str) -> None:
        self.backup_problem = problem

    def _check_and_migrate(self) -> None:
        with faults.checking():
            version = migration.format_of(self._db)
            if version > schema.FORMAT_VERSION:
                raise UserError(
                    f"{self.path} was saved by a newer version of Raman Review. Update the "
                    "program to open it."
                )
            self._db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
            if version == schema.FORMAT_VERSION:
                checksums.check_tables(self._db, leaving_out=schema.NOT_CHECKED_ON_OPENING)
                return
            migration.check_before_migrating(self._db)
        if self.read_only:
            with closing(self._db) as file:
                self._db = database.connect(":memory:")
                file.backup(self._db)
            migration.migrate(self._db)
        else:
            migration.migrate_keeping_original(self._db, self.path)

    @classmethod
    def create(cls, path: Path) -> Self:
        """Make an empty study and open it. An existing file is never replaced."""
        study = cls._create_if_missing(path)
        if study is None:
            raise UserError(f"{path} already exists. Open it, or choose another name.")
        return study

    @classmethod
    def open_or_create(cls, path: Path) -> Self:
        return cls._create_if_missing(path) or cls(path)

    @classmethod
    def _create_if_missing(cls, path: Path) -> Self | None:
        lock = creation.create_locked(path)
        if lock is None:
            return None
        study = cls(path, lock=lock)
        study._is_new = True
        return study

    def close(self, discard_if_unused: bool = False) -> None:
        """Make a last automatic backup, and let others have the study.

        `discard_if_unused` deletes a study that this object created and stored nothing in.
        """
        try:
            if self._backups:
                self._backups.close()
        finally:
            if self._conflicts:
                self._conflicts.close()
            with self._guard:
                self._db.close()
                if discard_if_unused and self._is_new:
                    with suppress(OSError):  # under the lock, so nobody else has written to it
                        self.path.unlink()
                self._is_new = False
                self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _faults(self, verb: str) -> Iterator[None]:
        with self._guard, faults.explained(verb, self.path):
            yield

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        """Run a query, and check any blob in its rows for damage."""
        with self._faults("read"):
            rows = self._db.execute(query, values).fetchall()
            for blob in (value for row in rows for value in row if isinstance(value, bytes)):
                checksums.check_blob(self._db, blob)
            return rows

    def refresh(self) -> bool:
        """Take up what another program has committed. True if there was anything."""
        self._distrust_cache_if_touched()
        with self._faults("read"), database.one_moment(self._db):
            latest = commits.latest(self._db)
            if latest == self._seen_commit:
                return False
            if self._conflicts:
                self._conflicts.note_outside_change(self._db)
            touched = commits.touched_since(self._db, self._seen_commit)
            before = None if touched is None else self.snapshot
            self.snapshot = loading.load(self._db, self._folder, before, touched or ())
            self._seen_commit = latest
            return True

    def _distrust_cache_if_touched(self) -> None:
        """SQLite keeps its cache if a file with equally many commits is copied over the study."""
        with self._faults("read"):
            if (modified_ns := self._modified_ns()) != self._known_modified_ns:
                self._known_modified_ns = modified_ns
                self._db.execute("PRAGMA shrink_memory")

    def _modified_ns(self) -> int:
        try:
            return self.path.stat().st_mtime_ns
        except OSError:
            return 0

    @property
    def conflict(self) -> str:
        """Why saving has stopped since the study was opened. Empty when all is well."""
        if self._conflicts and (cause := self._conflicts.cause):
            return f"Nothing more can be saved to {self.path.name}, because {cause}."
        return ""

    def require_writable(self) -> None:
        """Raise UserError, with the cause and the remedy, if nothing may be stored."""
        if self._copier.found_damage:  # whatever is added would be lost in going back to a backup
            raise faults.DamagedStudy(self.path)
        if self.read_only:
            raise UserError(f"{self.path.name} is read-only here, because {self.read_only}.")
        if conflict := self.conflict:
            raise UserError(conflict)

    @contextmanager
    def edit(self, reader: int | str) -> Iterator[Edit]:
        """Open a transaction, for core.actions alone. A name that is new adds that reader.

        Inside another it joins that one, so that several changes can stand or fall together.
        """
        self.require_writable()
        with self._faults("save to"):
            if self._open_edit:
                yield self._open_edit
                return
            if self.refresh():
                self.require_writable()
            self._db.execute("BEGIN IMMEDIATE")
            try:
                rows_written, last_event = self._db.total_changes, commits.last_event(self._db)
                edit = self._open_edit = Edit(self._db, self.path.parent, self.snapshot, reader)
                yield edit
                edit.follow_renamed_specimens()
                if self._db.total_changes == rows_written:  # the file stays as it is
                    self._db.rollback()
                    return
                after = loading.load(self._db, self.path.parent, self.snapshot, edit.touched)
                if self.snapshot.packet:
                    packet_file.check_change(self.snapshot, after, edit.touched, edit.reader)
                is_work = commits.last_event(self._db) != last_event
                commit = commits.add(self._db, edit.touched, self._token if is_work else "")
                self._is_new = False
                self._db.execute("COMMIT")
            except BaseException:
                database.roll_back(self._db)
                raise
            finally:
                self._open_edit = None
            self._note_commit(commit, after)

    def _note_commit(self, commit: commits.Commit, after: Snapshot) -> None:
        self.snapshot = after
        self._seen_commit, self._known_modified_ns = commit, self._modified_ns()
        if self._conflicts:
            self._conflicts.note_commit(commit)
        if self._backups:
            self._backups.is_behind = True

    @contextmanager
    def rewriting(self, progress: Progress) -> Iterator[tuple[sqlite3.Connection, Path]]:
        """Yield a draft of the study, and its path. For an erasure alone: see rewriting.py."""
        self.require_writable()
        assert self._backups and not self._open_edit
        with self._backups.busy, self._faults("save to"):
            self.refresh()
            with rewriting.draft_of(self.path, self._db) as (draft, draft_path):
                yield draft, draft_path
                commit = commits.add(draft, (), self._token)
                after = loading.load(draft, self._folder, None, ())
                self.require_writable()
                self._backups.is_behind = True
                rewriting.put_in_place(self.path, self._db, draft, draft_path, progress)
                self._note_commit(commit, after)
                self._backups.is_behind = False

    def name_holder(self, name: str) -> None:
        """Tell others who open the study that this reader has it."""
        self._lock.name_holder(name)

    def raw(self, record: SpectrumRecord) -> tuple[Spectrum, Spectrum | None]:
        """Return the spectrum as imported, and its background."""
        rows = self._rows("SELECT * FROM points WHERE seq = ? ORDER BY is_background", record.seq)
        found = [loading.spectrum_from(row, record.laser_nm) for row in rows]
        return found[0], found[1] if len(found) > 1 else None

    def processed(self, records: Sequence[SpectrumRecord], recipe: Recipe) -> dict[int, Processed]:
        """Return the undamaged spectra that are cached for this recipe, by their record's seq."""
        with self._faults("read"):
            rows = self._db.execute(
                "SELECT * FROM processed WHERE seq IN (SELECT value FROM json_each(?)) "
                f"AND recipe = ? AND {checksums.is_intact(self._db, 'processed')}",
                (json.dumps([record.seq for record in records]), recipe.key),
            ).fetchall()
        return {
            row["seq"]: Processed(np.frombuffer(row["points"], "<f4"), row["problem"])
            for row in rows
        }

    def run_part(self, run: int, name: str) -> Pieces:
        """Return the part's pieces, or none if the run has no such part."""
        pieces = [piece for (piece,) in self._rows(run_rows.PIECES_OF_PART, run, name)]
        if not all(isinstance(piece, bytes) for piece in pieces):
            raise faults.DamagedStudy(self.path)
        return pieces

    def map_part(self, key: int, name: str, number: int) -> bytes:
        """Return a stored part of a map, or no bytes if it has no such part."""
        query = "SELECT content FROM map_parts WHERE map = ? AND name = ? AND number = ?"
        return next((bytes(row[0]) for row in self._rows(query, key, name, number)), b"")

    def photo(self, patient: int) -> bytes | None:
        photo: bytes | None = self._rows("SELECT photo FROM patients WHERE key = ?", patient)[0][0]
        return photo

    def signed_report(self, signature: Signature) -> bytes:
        return bytes(
            self._rows("SELECT pdf FROM signatures WHERE seq = ?", signature.stamp.seq)[0][0]
        )

    def origin(self) -> Origin | None:
        """Return the study that this is a backup of, or began as one of."""
        with self._faults("read"):
            return origin_of(self._db, self._folder)

    def contaminants(self) -> tuple[Contaminant, ...]:
        """Return the lab's own, for scoring. Each is the same object every time."""
        query = "SELECT shift_cm, intensity FROM contaminants WHERE seq = ?"
        records = self.snapshot.contaminants
        for record in set(records) - self._contaminants.keys():
            shift_cm, intensity = (
                np.frombuffer(b, "<f8") for b in self._rows(query, record.seq)[0]
            )
            self._contaminants[record] = Contaminant(record.name, Spectrum.of(shift_cm, intensity))
        return tuple(self._contaminants[record] for record in records)

    def has_written(self, sha256: str) -> bool:
        """Whether a file with these bytes was exported from this study."""
        return bool(self._rows("SELECT 1 FROM written_files WHERE sha256 = ?", sha256))

    def place(self, reader: int) -> dict[str, Any]:
        """Return where the reader left off."""
        return dict(json.loads(self._rows("SELECT place FROM readers WHERE key = ?", reader)[0][0]))

    def annotation_changes(self) -> list[annotation_rows.Change]:
        with self._faults("read"):
            return annotation_rows.changes(self._db)

    def watches(self) -> list[watch_rows.WatchRecord]:
        with self._faults("read"):
            return watch_rows.load(self._db)

    def audit_trail(self) -> list[Event]:
        return self._events("SELECT * FROM events ORDER BY seq")

    def history(self, target: int) -> list[Event]:
        return self._events(
            "SELECT * FROM events WHERE target = ? "
            "OR seq IN (SELECT seq FROM disclosures WHERE target = ?) ORDER BY seq",
            target,
            target,
        )

    def _events(self, query: str, *values: object) -> list[Event]:
        with self._faults("read"):
            wording = audit.Wording(self._db)
            return [
                Event(
                    loading.stamp(row),
                    row["action"],
                    row["target"],
                    wording.of(row["detail"], row["target"]),
                )
                for row in self._rows(query, *values)
            ]

    def ids_ever(self) -> dict[int, tuple[str, str]]:
        """Return each target's id and its patient's, removed ones included."""
        rows = self._rows(
            "SELECT t.key, t.label, ifnull(p.label, '') FROM targets t "
            "LEFT JOIN patients p ON p.key = t.patient"
        )
        return {key: (label, patient) for key, label, patient in rows}

    def back_up(self, path: Path) -> None:
        """Write a checked copy that finds the same slides from where it is."""
        self._copier.copy_for_user(path, self._folder)
