"""Noticing that a slide's files were replaced or written to, without reading them."""

from collections.abc import Iterable
from pathlib import Path

FileState = tuple[int, int, int, int]


def state_of(path: Path) -> FileState | None:
    """Differs after a file is written to or another takes its name. None if it is not there."""
    try:
        said = path.stat()
    except OSError:
        return None
    return said.st_size, said.st_mtime_ns, said.st_ctime_ns, said.st_ino


class Watch:
    """Any thread may call. Once it has seen a change, it stays changed."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._states = {path: state_of(path) for path in paths}
        self._changed = False

    def trip(self) -> None:
        self._changed = True

    def has_changed(self) -> bool:
        if any(state_of(path) != state for path, state in self._states.items()):
            self.trip()
        return self._changed
