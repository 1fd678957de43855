"""Bringing a study of an earlier format up to date. A new study is an empty one, migrated."""

import sqlite3
from contextlib import closing
from pathlib import Path

from core.files import free_name
from core.study import checksums, database, schema

_FORBIDDEN = [(table, verb) for table in schema.APPEND_ONLY for verb in ("update", "delete")]


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def empty_study() -> bytes:
    with closing(database.connect(":memory:")) as db:
        db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        db.executescript(schema.FORMAT_1)
        migrate(db)
        return db.serialize()


def keep_original(db: sqlite3.Connection, study: Path) -> None:
    """Copy the study beside itself, for the version of the program that made it."""
    path = free_name(study.parent, study.stem, "format 1 backup", study.suffix)
    with database.new_copy(study, path) as copy:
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
        checksums.seal(db)
        db.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
        db.execute("COMMIT")
    except BaseException:
        db.rollback()
        raise
