"""Each time that a study's model was locked for validation."""

import json
import sqlite3
from dataclasses import dataclass

from core.study.records import Stamp

_LOCKS = """
SELECT locks.seq, locked.reader, locked.utc, run, patient_keys,
    unlocks.seq, unlocked.reader, unlocked.utc, reason
FROM locks JOIN events locked USING (seq)
LEFT JOIN unlocks ON unlocks.lock = locks.seq
LEFT JOIN events unlocked ON unlocked.seq = unlocks.seq
ORDER BY locks.seq
"""


@dataclass(frozen=True)
class Lock:
    stamp: Stamp
    run: int
    """The seq of the run whose model and threshold are frozen."""
    patients: frozenset[int]
    """The keys of those who were there already, and so are no validation patients."""
    unlocked: Stamp | None = None
    reason: str = ""
    """Why it was unlocked."""


def load(db: sqlite3.Connection) -> tuple[Lock, ...]:
    return tuple(
        Lock(
            Stamp(*row[:3]),
            row["run"],
            frozenset(json.loads(row["patient_keys"])),
            Stamp(*row[5:8]) if row[5] else None,
            row["reason"] or "",
        )
        for row in db.execute(_LOCKS)
    )
