"""The audit trail's words. An event stores what it is about by key, and is put into words as it is
read, so that it never shows a name that was corrected since."""

import re
import sqlite3
from functools import cache, cached_property
from typing import Literal

from core.study.mentions import Mentions
from core.study.records import Blindness, MeasurementId

Kind = Literal[
    "patient", "slide", "target", "map", "target's specimen", "map's specimen", "patient's specimen"
]
SPECIMEN_OF: dict[str, Kind] = {"target": "target's specimen", "map": "map's specimen"}
NEW_PATIENT = "a new patient"
BLINDNESS_IN_WORDS = {
    Blindness.BLIND: "blind",
    Blindness.STATED: "stated by the importer to have been given blind",
    Blindness.NOT_BLIND: "after unblinding",
}

# Unicode keeps these two characters for a program's own use.
_REFERENCE = re.compile("(\ufdd0[a-z' ]+#[0-9]{1,12}\ufdd1)")
_NAME_QUERIES = {
    # A patient who was removed once all was moved to another id was a mistake, and maybe a name.
    "patient": """
        SELECT iif(removed = 1 AND NOT EXISTS (
            SELECT 1 FROM targets WHERE patient = own.key
            UNION ALL SELECT 1 FROM maps WHERE patient = own.key
        ), '[removed]', label) FROM patients own WHERE key = ?""",
    "slide": "SELECT name FROM slides WHERE key = ?",
    "target": "SELECT label FROM targets WHERE key = ?",
    "map": "SELECT label FROM maps WHERE key = ?",
    "target's specimen": "SELECT specimen FROM targets WHERE key = ?",
    "map's specimen": "SELECT specimen FROM maps WHERE key = ?",
    "patient's specimen": "SELECT name FROM specimens WHERE key = ?",
}
NAMED = tuple(_NAME_QUERIES)


def name_of(kind: Kind, key: int | None, nobody: str = "") -> str:
    """Return what stands for a name in an event's detail. With no key, that is `nobody`."""
    return f"\ufdd0{kind}#{key}\ufdd1" if key else nobody


def _kind_and_key(reference: str) -> tuple[str, int]:
    kind, key = reference[1:-1].split("#")
    return kind, int(key)


def subject_of(detail: str) -> tuple[str, int] | None:
    """Return the kind and the key of the first thing that an event's detail names."""
    found = _REFERENCE.search(detail)
    return _kind_and_key(found[0]) if found else None


def change_in_words(which: MeasurementId, field: str, was: object, now: object) -> str:
    """Describe a change to one of a measurement's details. A patient is given by `name_of`."""
    if field == "label":
        return f"label corrected, now {name_of(which.kind, which.key)}"
    if field == "repeat_of":
        return f"repeats {name_of('target', now if isinstance(now, int) else None, 'no target')}"
    if field == "specimen":
        specimen = name_of(SPECIMEN_OF[which.kind], which.key)
        return f"specimen changed, now {specimen}" if was else f"specimen none to {specimen}"
    return f"{field} {was or 'none'} to {now or 'none'}"


def note_former_name(db: sqlite3.Connection, kind: Kind, key: int, name: str) -> None:
    if name:
        db.execute("INSERT OR IGNORE INTO former_names VALUES (?, ?, ?)", (kind, key, name))


def with_mentions_replaced(detail: str, mentions: Mentions) -> str:
    """Replace ids in the detail's free text, such as a note."""
    parts = _REFERENCE.split(detail)
    parts[::2] = map(mentions.replaced_in, parts[::2])
    return "".join(parts)


class Wording:
    """Puts events into words, with the names that the study has now."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._name = cache(self._look_up)
        self._of_target = cache(self._targets_former_names)

    def of(self, detail: str, target: int | None) -> str:
        for mentions in (self._of_target(target), self._former_names):
            if mentions:
                detail = with_mentions_replaced(detail, mentions)
        return _REFERENCE.sub(lambda found: self._name(found[0]), detail)

    def _look_up(self, reference: str) -> str:
        kind, key = _kind_and_key(reference)
        row = kind in _NAME_QUERIES and self._db.execute(_NAME_QUERIES[kind], [key]).fetchone()
        return str(row[0]) if row and row[0] else "none"

    @cached_property
    def _former_names(self) -> Mentions | None:
        query = "SELECT * FROM former_names WHERE kind IN ('patient', 'slide', 'map', ?)"
        return self._mentions(self._db.execute(query, [SPECIMEN_OF["map"]]).fetchall())

    def _targets_former_names(self, target: int | None) -> Mentions | None:
        """There can be thousands in a study, so a target's are sought in its own events alone."""
        query = "SELECT * FROM former_names WHERE kind IN ('target', ?) AND subject = ?"
        return self._mentions(self._db.execute(query, [SPECIMEN_OF["target"], target]).fetchall())

    def _mentions(self, former_names: list[sqlite3.Row]) -> Mentions | None:
        # A label that is one plain word, such as "deep", means something else in a note.
        replacements = {
            name: name_of(kind, key)
            for kind, key, name in former_names
            if kind == "patient" or not name.isalpha()
        }
        return Mentions(replacements, self._names_in_use) if replacements else None

    @cached_property
    def _names_in_use(self) -> list[str]:
        query = (
            "SELECT label FROM patients WHERE NOT removed UNION SELECT name FROM readers "
            "UNION SELECT name FROM slides UNION SELECT label FROM maps"
        )
        return [name for (name,) in self._db.execute(query)]
