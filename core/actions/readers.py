"""A study's readers, and where each left off."""

from dataclasses import asdict

import msgspec

from core.errors import UserError
from core.study.labels import checked_label
from core.study.place import Place
from core.study.records import COMMAND_LINE_READER, IMPORT_READER
from core.study.snapshot import Snapshot
from core.study.store import Study

_RESERVED = (IMPORT_READER, COMMAND_LINE_READER)


def people(snapshot: Snapshot) -> dict[int, str]:
    """Return the readers who are people, without the names under which commands act."""
    return {key: name for key, name in snapshot.readers.items() if name not in _RESERVED}


def checked_name(name: str) -> str:
    name = checked_label(name, "reader")
    if name.casefold() in _RESERVED:
        raise UserError(f'The name "{name}" is kept for commands. Give your own.')
    return name


def sign_in(study: Study, name: str) -> int:
    """Return the key of the reader of that name, who is added if new.

    A read-only study accepts any reader that it already has.
    """
    known = study.snapshot.reader_named(name)
    if known and (study.read_only or known in people(study.snapshot)):
        return known
    with study.edit(checked_name(name)) as edit:
        return edit.reader


def name_of(study: Study, reader: int) -> str:
    return study.snapshot.readers[reader]


def rename_reader(study: Study, reader: int | str, key: int, name: str) -> None:
    name = checked_name(name)
    with study.edit(reader) as edit:
        if key not in people(edit.before):
            raise UserError("Choose the reader to rename in the list.")
        if edit.reader_key(name) not in (None, key):
            raise UserError(f'There is already a reader named "{name}".')
        edit.rename_reader(key, name)


def place_of(study: Study, reader: int) -> Place:
    return msgspec.convert(study.place(reader), Place)


def remember_place(study: Study, reader: int, place: Place) -> None:
    if place != place_of(study, reader):
        with study.edit(reader) as edit:
            edit.remember_place(asdict(place))
