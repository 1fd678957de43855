"""A study's planned readers, and each decision not to wait for them."""

import json
import sqlite3
from dataclasses import dataclass

from core.study.records import MeasurementId, Stamp

_PLANNED = "SELECT readers FROM planned_readers ORDER BY seq DESC LIMIT 1"
_NEW_WAIVERS = """
SELECT seq, reader, utc, readers, measurements, occasion
FROM waivers JOIN events USING (seq) WHERE waivers.seq > ? ORDER BY seq
"""


@dataclass(frozen=True)
class Waiver:
    """Somebody decided that these results need not wait for these readers."""

    stamp: Stamp
    readers: frozenset[int]
    measurements: frozenset[MeasurementId]
    occasion: str


@dataclass(frozen=True)
class ReadingPlan:
    readers: tuple[int, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    """Oldest first."""


def load(db: sqlite3.Connection, before: ReadingPlan) -> ReadingPlan:
    """Return the plan, reading only the waivers that were added since `before`."""
    planned = db.execute(_PLANNED).fetchone()
    last_seq = before.waivers[-1].stamp.seq if before.waivers else 0
    new = (
        Waiver(
            Stamp(*row[:3]),
            frozenset(json.loads(row["readers"])),
            frozenset(MeasurementId(*which) for which in json.loads(row["measurements"])),
            row["occasion"],
        )
        for row in db.execute(_NEW_WAIVERS, [last_seq])
    )
    return ReadingPlan(tuple(json.loads(planned[0])) if planned else (), (*before.waivers, *new))
