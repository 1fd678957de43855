"""Making checked copies of an open study, and clearing up after a copy that was interrupted."""

import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from core.errors import UserError
from core.files import remove_drafts, remove_drafts_in
from core.home import home
from core.study import backups, checksums, commits, database, faults
from core.study.backup_marks import mark_as_backup
from core.study.edit import stored_path
from core.study.lock import WriterLock

_PAGES_A_STEP = 128
_LONGEST_TURN_S = 0.01


class Copier:
    """Copies a study a little at a time, and lets others have `guard` between the steps."""

    def __init__(self, study: Path, db: sqlite3.Connection, guard: threading.RLock) -> None:
        self._study, self._db, self._guard = study, db, guard
        self._turn_ends = 0.0
        self.found_damage = False

    def copy_as_is(self, path: Path) -> None:
        """Write a copy that is ready to take the study's place: its slides' paths are unchanged."""
        with self._checked_copy(path) as copy:
            mark_as_backup(copy, Path(self._study.name))

    def copy_for_user(self, path: Path, slides_folder: Path) -> None:
        """Write a copy that finds the same slides from where it is."""
        if path.resolve() == self._study:
            raise UserError("A backup cannot replace the study itself. Choose another name.")
        lock, folder = WriterLock(path.resolve()), path.resolve().parent
        if refusal := lock.acquire():
            raise UserError(f"Could not write {path}: {refusal}. Choose another name or folder.")
        try:
            with _noted_as_unfinished(path), self._checked_copy(path) as copy:
                mark_as_backup(copy, Path(os.fsdecode(stored_path(self._study, folder))))
                commits.forget_names(copy)
                for key, stored in copy.execute("SELECT key, path FROM slides").fetchall():
                    moved = stored_path(slides_folder / os.fsdecode(stored), folder)
                    copy.execute("UPDATE slides SET path = ? WHERE key = ?", (moved, key))
        finally:
            lock.release()

    @contextmanager
    def _checked_copy(self, path: Path) -> Iterator[sqlite3.Connection]:
        """Yield a copy that becomes `path`. Checking the copy leaves the study free meanwhile."""
        try:
            with (
                faults.explained("back up", self._study),
                database.new_copy(self._study, path) as copy,
            ):
                with self._guard:
                    self._db.backup(copy, pages=_PAGES_A_STEP, progress=self._let_others_in)
                with faults.checking():
                    checksums.check_everything(copy)
                checksums.keep_up(copy)
                yield copy
        except faults.DamagedStudy:
            self.found_damage = True
            raise

    def _let_others_in(self, *_progress: int) -> None:
        if time.perf_counter() > self._turn_ends:
            self._guard.release()
            time.sleep(0.001)
            self._guard.acquire()
            self._turn_ends = time.perf_counter() + _LONGEST_TURN_S


def _notes_folder() -> Path:
    return home() / "unfinished backups"


@contextmanager
def _noted_as_unfinished(path: Path) -> Iterator[None]:
    """Note where a copy is being written. It can be anywhere, so its draft is hard to find."""
    note = _notes_folder() / uuid.uuid4().hex
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(os.fsencode(path.absolute()))
    try:
        yield
    finally:
        with suppress(OSError):
            note.unlink()


def remove_abandoned_drafts(study: Path) -> None:
    """Delete the drafts of a program that was killed. The caller holds the study's lock."""
    remove_drafts(study)
    remove_drafts_in(backups.folder_of(study))
    for note in _notes_folder().glob("*"):
        with suppress(OSError, ValueError):
            copy = Path(os.fsdecode(note.read_bytes()))
            if copy.is_absolute() and copy.parent.is_dir():
                lock = WriterLock(copy.resolve())
                if lock.acquire():  # refused: the copy may still be under way
                    continue
                remove_drafts(copy)
                lock.release()
            note.unlink()
