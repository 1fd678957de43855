"""What this login last did with a file, so that an export can tell its own work from a lab's."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from core.home import home

IMPORTED = b"imported"


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _place(path: Path) -> Path:
    """Not named after the path, which may name a patient."""
    return home() / "written" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def of(path: Path) -> bytes | None:
    """The digest of what was last written there, or IMPORTED."""
    try:
        return _place(path).read_bytes()
    except OSError:
        return None


def _keep(path: Path, receipt: bytes) -> None:
    _place(path).parent.mkdir(parents=True, exist_ok=True)
    _place(path).write_bytes(receipt)


def note_written(path: Path) -> None:
    with suppress(OSError):  # without a receipt, the file is still known by its kind
        _keep(path, digest(path))


def note_imported(path: Path) -> None:
    """Somebody else's export may be the only copy of their results."""
    if of(path) is None:
        with suppress(OSError):
            _keep(path, IMPORTED)
