"""Targets with all that is known of them, and the order in which they are worked through."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from core.review.flags import Flag
from core.review.opinion import Opinion
from core.review.standing import Standing
from core.study.records import Position, SlideRecord, Target
from core.words import natural

_RANK = {flag: rank for rank, flag in enumerate(Flag)}


@dataclass(frozen=True, eq=False)
class Row:
    target: Target
    patient: str
    slide: SlideRecord | None
    standing: Standing
    opinion: Opinion | None
    flags: dict[Flag, str]
    id_order: tuple[str, str]

    @staticmethod
    def order_of(patient: str, label: str) -> tuple[str, str]:
        return natural(patient), natural(label)

    @property
    def key(self) -> int:
        return self.target.key

    @property
    def position(self) -> Position | None:
        return self.target.position if self.slide else None

    @property
    def p_tumor(self) -> float | None:
        return self.opinion.p_tumor if self.opinion else None

    @property
    def bin(self) -> int | None:
        return self.opinion.bin if self.opinion else None

    @property
    def v_er(self) -> float | None:
        return self.opinion.v_er if self.opinion else None

    @property
    def p_outlier(self) -> float | None:
        return self.opinion.p_outlier(self.standing.judged_against) if self.opinion else None

    @property
    def call_changed(self) -> bool:
        """The model's call is no longer the one that the adjudicator saw."""
        decision = self.standing.adjudication
        if decision is None or self.opinion is None:
            return False
        return decision.call != self.opinion.call

    @property
    def decided(self) -> bool:
        return self.standing.adjudication is not None and not self.call_changed

    @cached_property
    def waiting(self) -> bool:
        return not self.decided and (bool(self.flags) or self.call_changed)

    @cached_property
    def priority(self) -> tuple[int, float]:
        first = next(iter(self.flags), None)
        within = self.v_er if first == Flag.DISAGREEMENT else self.p_outlier
        return len(Flag) if first is None else _RANK[first], -(within or 0)

    @cached_property
    def search_text(self) -> str:
        return f"{self.target.label}\n{self.patient}".casefold()


STATES: dict[str, Callable[[Row], bool]] = {
    "Flagged, to decide": lambda row: row.waiting,
    "All targets": lambda row: True,
    "All flagged": lambda row: bool(row.flags),
    "Adjudicated": lambda row: row.standing.adjudication is not None,
    "Excluded": lambda row: row.standing.excluded,
    "Without a grade": lambda row: not row.standing.blind and row.standing.final is None,
}


def _descending(value: float | None) -> float:
    return 1 if value is None else -value


ORDERS: dict[str, Callable[[Row], Any] | None] = {
    "By priority": lambda row: row.priority,
    "By patient and id": None,
    "By P(tumor)": lambda row: _descending(row.p_tumor),
    "By V_ER": lambda row: _descending(row.v_er),
    "By P(outlier)": lambda row: _descending(row.p_outlier),
    "By grade": lambda row: _descending(row.standing.settled),
}


@dataclass(frozen=True)
class Query:
    state: str = "Flagged, to decide"
    order: str = "By priority"
    patient: int | None = None
    flag: Flag | None = None
    bin: int | None = None
    search: str = ""
    only: frozenset[int] | None = None

    def select(self, rows: Iterable[Row], staying: Container[int] = ()) -> list[Row]:
        """Takes rows in order of id, which breaks ties. Those `staying` pass any state."""
        in_state, text = STATES[self.state], self.search.strip().casefold()
        chosen = [
            row
            for row in rows
            if (in_state(row) or row.key in staying)
            and (self.patient is None or row.target.patient == self.patient)
            and (self.flag is None or self.flag in row.flags)
            and (self.bin is None or row.bin == self.bin)
            and (not text or text in row.search_text)
            and (self.only is None or row.key in self.only)
        ]
        order = ORDERS[self.order]
        return sorted(chosen, key=order) if order else chosen
