"""One writer at a time. The system drops the lock when its holder ends, however it ends."""

import getpass
import platform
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
        self._lock = FileLock(study.with_name(f".{study.name}.lock"), thread_local=False)
        # A file of its own, because Windows lets nobody read a locked one.
        self._card = study.with_name(f".{study.name}.holder")

    def acquire(self) -> str:
        """Empty on success; otherwise why the study can only be read."""
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            try:
                holder = self._card.read_text("utf-8", "replace")[:200]
            except OSError:
                holder = ""
            return f"it is in use by {holder or 'another program'}"
        except OSError as error:
            return f"its folder cannot be written to ({error.strerror})"
        self.name_holder(login_name())
        return ""

    def name_holder(self, name: str) -> None:
        if self._lock.is_locked:
            since = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
            with suppress(OSError):  # the name is a courtesy; the lock holds without it
                self._card.write_text(f"{name} on {platform.node()}, since {since}", "utf-8")

    def release(self) -> None:
        if self._lock.is_locked:
            with suppress(OSError):
                self._card.unlink()
            self._lock.release()
