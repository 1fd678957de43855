"""What a packet says of itself."""

import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from core.study import database


@dataclass(frozen=True)
class PacketSpecimen:
    """A specimen with margins that the reader is asked to state."""

    patient: int
    name: str
    margins: tuple[str, ...]
    targets: tuple[int, ...]
    maps: tuple[int, ...]
    """The keys of what was measured on it, by which it is known again under another name."""


@dataclass(frozen=True)
class Packet:
    """Marks a study as one reader's part of another. Its patients, slides and targets have the
    keys that they have there."""

    id: str
    study_id: str
    written_utc: str
    reader: int
    """The reader's key in the packet."""
    reader_mark: str
    """Tells the reader in their study under any name. Empty for one who was new to it."""
    specimens: tuple[PacketSpecimen, ...]
    fingerprints: dict[int, str]
    """Each slide's in the study. A cleaned copy has another."""


def load(db: sqlite3.Connection) -> Packet | None:
    row = db.execute("SELECT value FROM identity WHERE name = 'packet'").fetchone()
    return msgspec.json.decode(row[0], type=Packet) if row else None


def peek(path: Path) -> Packet | None:
    """Return what a file says of itself, at once and unchecked. None if it seems no packet."""
    with (
        suppress(sqlite3.Error, ValueError, msgspec.DecodeError),
        closing(database.connect_to_look(path.resolve())) as db,
    ):
        return load(db)
    return None
