"""A study's automatic backups, which are in a folder beside it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from core.errors import UserError
from core.files import free_name, share_like

_FOLDER_ENDING = " backups"
_TIME = "%Y-%m-%d %H.%M.%S UTC"
_NEWEST_KEPT = _EARLIER_DAYS_KEPT = 2
_FIRST_AFTER_S, _LOOK_EVERY_S = 30, 60
_SHORTEST_GAP_S = 600
_BYTES_PER_S = 200_000
"""A large study is backed up less often, so that on average it costs the network this much."""
_QUICK_BYTES = 50_000_000


@dataclass(frozen=True)
class Backup:
    path: Path
    made: datetime

    @classmethod
    def named(cls, path: Path) -> "Backup | None":
        """None for a file that is not an automatic backup."""
        if not path.parent.name.endswith(_FOLDER_ENDING):
            return None
        study = Path(path.parent.name.removesuffix(_FOLDER_ENDING))
        try:
            made = datetime.strptime(path.stem.removeprefix(f"{study.stem} "), _TIME)
        except ValueError:
            return None
        return cls(path, made.replace(tzinfo=UTC))


def folder_of(study: Path) -> Path:
    return study.with_name(study.name + _FOLDER_ENDING)


def of(study: Path) -> list[Backup]:
    """Newest first."""
    try:
        found = [Backup.named(path) for path in folder_of(study).iterdir()]
    except OSError:
        return []
    return sorted(filter(None, found), key=lambda backup: backup.made, reverse=True)


def set_aside(study: Path) -> None:
    """Before a new study takes the name, so that it neither offers nor deletes another's."""
    if (folder := folder_of(study)).exists():
        folder.rename(free_name(folder.parent, folder.name, "of an earlier study"))


def _rotate(study: Path, newest: Path) -> None:
    """Keep the last two, and the last of each of the two working days before."""
    # The one just made counts as the newest even if this computer's clock is behind.
    kept: list[Backup] = []
    for backup in sorted(of(study), key=lambda backup: backup.path != newest):
        if len(kept) < _NEWEST_KEPT or (
            len(kept) < _NEWEST_KEPT + _EARLIER_DAYS_KEPT
            and backup.made.date() != kept[-1].made.date()
        ):
            kept.append(backup)
        else:
            backup.path.unlink()
    for abandoned_draft in folder_of(study).glob(".*.study"):
        abandoned_draft.unlink()


class Keeper:
    """Backs up a study while it is open for writing, on a thread of its own, and as it closes.

    `copy` writes a checked copy to the path given, and raises UserError if it cannot.
    """

    def __init__(self, study: Path, copy: Callable[[Path], None], is_empty: bool) -> None:
        self._study, self._copy = study, copy
        latest = next(iter(of(study)), None)
        self._made_at = latest.made.timestamp() if latest else 0.0
        self.is_behind = not is_empty and (
            latest is None or latest.path.stat().st_mtime < study.stat().st_mtime
        )
        """Set after every commit."""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="backups", daemon=True)
        self._thread.start()

    def _watch(self) -> None:
        pause_s = _FIRST_AFTER_S
        while not self._closing.wait(pause_s):
            self._catch_up(if_quick=False)
            pause_s = _LOOK_EVERY_S

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._catch_up(if_quick=True)
        self.is_behind = False

    def _catch_up(self, if_quick: bool) -> None:
        try:
            if self.is_behind:
                size = self._study.stat().st_size
                is_due = abs(time.time() - self._made_at) > max(
                    _SHORTEST_GAP_S, size / _BYTES_PER_S
                )
                if is_due or (if_quick and size < _QUICK_BYTES):
                    self._back_up()
        except (UserError, OSError) as error:
            self.is_behind = True
            logging.getLogger(__name__).warning("No automatic backup was made. %s", error)

    def _back_up(self) -> None:
        folder, now = folder_of(self._study), datetime.now(UTC)
        self._made_at, self.is_behind = now.timestamp(), False
        with suppress(FileExistsError):
            folder.mkdir()
            share_like(folder.parent, folder)
        path = folder / f"{self._study.stem} {now.strftime(_TIME)}.study"
        self._copy(path)
        with suppress(OSError):  # somebody is reading an old one; it goes the next time
            _rotate(self._study, path)
