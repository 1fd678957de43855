"""Naming the readers for whom a study's results wait."""

from collections.abc import Iterable

from core.actions import readers
from core.blinding.waiting import Waiting, waiting_among
from core.errors import UserError
from core.study.store import Study
from core.words import listing

TAKEN_OFF = "a change of the planned readers"


def plan_readers(study: Study, reader: int | str, names: Iterable[str]) -> None:
    """Make these, and no others, the planned readers. A name that is new adds that reader.

    To take off a reader for whom results wait is to decide not to wait, and is recorded as that.
    """
    with study.edit(reader) as edit:
        was = edit.snapshot()
        keys = {edit.reader_named(readers.checked_name(name)) for name in names}
        if keys == set(was.plan.readers):
            return
        waiting = waiting_among(was, was.measurements())
        edit.plan_readers(keys)
        released: Waiting = {w: waiting[w] - keys for w in waiting if waiting[w] - keys}
        if released:
            edit.add_waiver(released, TAKEN_OFF)


def change_planned(
    study: Study, reader: int | str, add: Iterable[str] = (), remove: Iterable[str] = ()
) -> None:
    with study.edit(reader) as edit:
        snapshot = edit.snapshot()
        planned = {key: snapshot.readers[key] for key in snapshot.plan.readers}
        kept = dict(planned)
        for name in remove:
            if (key := snapshot.reader_named(name)) not in planned:
                have = f"They are {listing(planned.values())}" if planned else "There are none"
                raise UserError(f'"{name}" is not one of the planned readers. {have}.')
            kept.pop(key or 0, None)
        plan_readers(study, reader, [*kept.values(), *add])
