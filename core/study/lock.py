"""One writer at a time. The system drops the lock when its holder ends, however it ends."""

import getpass
import os
import platform
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return "someone"


class WriterLock:
    def __init__(self, study: Path) -> None:
        self._path = study.with_name(f".{study.name}.lock")
        # It stays behind, empty, and the next login must be able to lock it too.
        self._lock = FileLock(self._path, mode=0o666, thread_local=False)
        # A file of its own, because Windows lets nobody read a locked one.
        self._card = study.with_name(f".{study.name}.holder")

    def acquire(self) -> str:
        """Empty on success; otherwise why the study can only be read."""
        try:
            self._clear_private_lock()
            self._lock.acquire(timeout=0)
        except (Timeout, BlockingIOError):
            try:
                holder = self._card.read_text("utf-8", "replace")[:200]
            except OSError:
                holder = ""
            return f"it is in use by {holder or 'another program'}"
        except OSError as error:
            return f"its folder cannot be written to ({error.strerror})"
        self.name_holder(login_name())
        return ""

    def _clear_private_lock(self) -> None:
        """Remove a lock file that only another login may write to, unless it is in use."""
        if sys.platform != "win32" and self._path.exists() and not os.access(self._path, os.W_OK):
            import fcntl

            with self._path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(file.fileno()), self._path.stat()):
                    self._path.unlink()

    def name_holder(self, name: str) -> None:
        if self._lock.is_locked:
            since = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
            with suppress(OSError):  # the name is a courtesy; the lock holds without it
                self._card.unlink(missing_ok=True)  # it may be another login's
                self._card.write_text(f"{name} on {platform.node()}, since {since}", "utf-8")

    def release(self) -> None:
        if self._lock.is_locked:
            with suppress(OSError):
                self._card.unlink()
            self._lock.release()
