"""Bringing a study of an earlier format up to date. A new study is an empty one, migrated."""

import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

from core.files import replacing
from core.study import schema

_FORBIDDEN = [(table, verb) for table in schema.APPEND_ONLY for verb in ("update", "delete")]


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def empty_study() -> bytes:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        db.executescript(schema.FORMAT_1)
        migrate(db)
        return db.serialize()


def keep_original(db: sqlite3.Connection, study: Path) -> None:
    """Copy the study beside itself, for the version of the program that made it."""
    endings = (f" {number}" if number > 1 else "" for number in count(1))
    paths = (study.with_stem(f"{study.stem} (format 1 backup{ending})") for ending in endings)
    free = next(path for path in paths if not path.exists())
    with replacing(free) as draft, closing(sqlite3.connect(draft)) as copy:
        db.backup(copy)


def migrate(db: sqlite3.Connection) -> None:
    """One transaction, so that an interruption leaves the study as it was."""
    unguard = "".join(f"DROP TRIGGER IF EXISTS {table}_no_{verb};" for table, verb in _FORBIDDEN)
    try:
        db.executescript(f"BEGIN IMMEDIATE; {unguard} {schema.FORMAT_2}")
        for table, verb in _FORBIDDEN:
            db.execute(
                f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} "
                "BEGIN SELECT RAISE(ABORT, 'the audit trail is only ever added to'); END"
            )
        db.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
        db.execute("COMMIT")
    except BaseException:
        db.rollback()
        raise
