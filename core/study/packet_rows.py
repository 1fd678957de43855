"""What a study keeps of the packets that it has written and merged."""

import hashlib
from typing import Literal

from core.study.transaction import Transaction

Owner = tuple[Literal["target", "slide", "patient"], int]
"""What a piece of work is about. Erasing that erases the record of its merging."""


class PacketRows(Transaction):
    """`Edit` has these methods."""

    def study_id(self) -> str:
        row = self._row("SELECT value FROM identity WHERE name = 'study'")
        assert row
        return str(row[0])

    def reader_marks(self) -> dict[int, str]:
        """Return for each reader a digest of their first event, which no renaming changes."""
        query = "SELECT reader, min(seq), utc, detail FROM events GROUP BY reader"
        return {
            row[0]: hashlib.sha256(repr(tuple(row)).encode()).hexdigest()
            for row in self._db.execute(query)
        }

    def add_packet(self, packet_id: str, reader: int, detail: str) -> None:
        self.insert("packets", seq=self.log("wrote a packet", detail), id=packet_id, reader=reader)

    def reader_of_packet(self, packet_id: str) -> int | None:
        """Return None if the study has gone back to a time before it wrote that packet."""
        return next(iter(self._keys("SELECT reader FROM packets WHERE id = ?", packet_id)), None)

    def merged_work(self) -> dict[str, int]:
        """Return the seq that stands here for each act of a packet, by the act's digest."""
        return dict(self._db.execute("SELECT digest, seq FROM merged_work"))

    def note_merged(self, digest: str, seq: int, owner: Owner) -> None:
        self.insert("merged_work", digest=digest, seq=seq, **{owner[0]: owner[1]})

    def utc_of(self, seq: int) -> str:
        row = self._row("SELECT utc FROM events WHERE seq = ?", seq)
        assert row
        return str(row[0])
