"""Filtering and ordering the worklist."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from core.review.calls import Call
from core.review.flags import Flag
from core.review.groups import Group
from core.review.worklist import Row


class State(StrEnum):
    TO_DECIDE = auto()
    ALL = auto()
    FLAGGED = auto()
    CALLED_TUMOR = auto()
    MISSED = auto()
    FALSE_ALARM = auto()
    SAFETY_NET = auto()
    DEFERRED = auto()
    ADJUDICATED = auto()
    EXCLUDED = auto()
    UNGRADED = auto()


class Order(StrEnum):
    PRIORITY = auto()
    ID = auto()
    P_TUMOR = auto()
    V_ER = auto()
    P_OUTLIER = auto()
    GRADE = auto()


@dataclass(frozen=True)
class Option:
    title: str
    of: Callable[[Row], Any]
    """Whether a row is in a state, or its place in an order."""


def _descending(value: float | None) -> float:
    return 1 if value is None else -value


STATES = {
    State.TO_DECIDE: Option("The worklist", lambda row: row.group is not None),
    State.ALL: Option("All targets", lambda row: True),
    State.FLAGGED: Option("All flagged", lambda row: bool(row.flags)),
    State.CALLED_TUMOR: Option(Call.TUMOR.words, lambda row: row.call == Call.TUMOR),
    State.MISSED: Option("Missed tumor", lambda row: row.missed),
    State.FALSE_ALARM: Option("False alarms", lambda row: row.false_alarm),
    State.SAFETY_NET: Option(
        "Tumor signal in a band network only", lambda row: row.has_dissenting_network
    ),
    State.DEFERRED: Option("Deferred", lambda row: row.grades.deferral is not None),
    State.ADJUDICATED: Option("Decided", lambda row: row.grades.adjudication is not None),
    State.EXCLUDED: Option("Excluded", lambda row: row.grades.excluded),
    State.UNGRADED: Option(
        "Without a grade", lambda row: not row.grades.blind and row.grades.final is None
    ),
}
ORDERS = {
    Order.PRIORITY: Option("By priority", lambda row: row.priority),
    Order.ID: Option("By patient and id", lambda row: row.id_order),
    Order.P_TUMOR: Option("By probability of tumor", lambda row: _descending(row.p_tumor)),
    Order.V_ER: Option("By the networks' disagreement (V_ER)", lambda row: _descending(row.v_er)),
    Order.P_OUTLIER: Option("By doubt of the grade", lambda row: _descending(row.p_outlier)),
    Order.GRADE: Option("By grade", lambda row: _descending(row.grades.best_known)),
}


@dataclass(frozen=True)
class Query:
    state: State = State.TO_DECIDE
    order: Order = Order.PRIORITY
    patient: int | None = None
    flag: Flag | None = None
    bin: int | None = None
    search: str = ""
    only: frozenset[int] | None = None
    tissue: str | None = None

    def select(self, rows: Iterable[Row], staying: Mapping[int, Row] | None = None) -> list[Row]:
        """Filter and sort the rows, which must come in order of id, since that breaks ties.

        `staying` has rows as they were before a decision. Each keeps its place in the list.
        """
        if self == Query(State.ALL, Order.ID):  # as on each key press while grading
            return list(rows)
        chosen, was = list(rows), staying or {}
        if self.state != State.ALL:
            in_state = STATES[self.state].of
            chosen = [row for row in chosen if in_state(row) or row.key in was]
        if self.patient is not None:
            chosen = [row for row in chosen if row.target.patient == self.patient]
        if self.flag is not None:
            chosen = [row for row in chosen if self.flag in row.flags]
        if self.bin is not None:
            chosen = [row for row in chosen if row.bin == self.bin]
        if text := self.search.strip().casefold():
            chosen = [row for row in chosen if text in row.search_text]
        if self.only is not None:
            chosen = [row for row in chosen if row.key in self.only]
        if self.tissue is not None:
            chosen = [row for row in chosen if row.target.details.tissue == self.tissue]
        place_of = ORDERS[self.order].of
        if self.order != Order.ID:
            chosen.sort(key=lambda row: place_of(was.get(row.key, row)))
        return chosen


def in_groups(rows: Iterable[Row], staying: Mapping[int, Row]) -> dict[Group, list[Row]]:
    """Sort rows into the worklist's groups, and keep their order within each.

    `staying` has rows as they were before a decision. Each keeps the group that it had.
    """
    groups: dict[Group, list[Row]] = {group: [] for group in Group}
    for row in rows:
        if group := staying.get(row.key, row).group:
            groups[group].append(row)
    return {group: members for group, members in groups.items() if members}
