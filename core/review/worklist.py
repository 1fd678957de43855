"""Targets with all that is known of them, and the order in which they are worked through."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from typing import Any

from core.review.flags import Flag
from core.review.opinion import Opinion
from core.review.standing import Standing
from core.study.records import Position, SlideRecord, Target
from core.words import natural

_RANK = {flag: rank for rank, flag in enumerate(Flag)}


@dataclass(eq=False, slots=True)
class Row:
    """Never changed once made. What lists filter and sort by is worked out ahead, for speed."""

    target: Target
    patient: str
    slide: SlideRecord | None
    standing: Standing
    opinion: Opinion | None
    flags: dict[Flag, str]
    id_order: tuple[str, str]
    key: int = field(init=False)
    p_outlier: float | None = field(init=False)
    decided: bool = field(init=False)
    waiting: bool = field(init=False)
    priority: float = field(init=False)
    """The first flag's rank, less a fraction for how marked the case is."""
    search_text: str = field(init=False)

    def __post_init__(self) -> None:
        self.key, grade = self.target.key, self.standing.judged_against
        self.p_outlier = self.opinion.p_outlier(grade) if self.opinion else None
        self.decided = self.standing.adjudication is not None and not self.reopened
        is_wanted = self.flags or self.standing.adjudication or self.standing.deferral
        self.waiting = not self.decided and bool(is_wanted)
        first = next(iter(self.flags), None)
        within = self.v_er if first == Flag.DISAGREEMENT else self.p_outlier
        self.priority = (len(_RANK) if first is None else _RANK[first]) - (within or 0) / 2
        self.search_text = f"{self.target.label}\n{self.patient}".casefold()

    @staticmethod
    def order_of(patient: str, label: str) -> tuple[str, str]:
        return natural(patient), natural(label)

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
    def call_changed(self) -> bool:
        """The model's call is no longer the one that the adjudicator saw."""
        decision = self.standing.adjudication
        if decision is None or self.opinion is None:
            return False
        return decision.call != self.opinion.call

    @property
    def reopened(self) -> str:
        """Why its decision, which still stands, needs another look. Empty if it does not."""
        if self.call_changed:
            return "The model's call has changed since this target was decided."
        if self.standing.contradicted:
            return "A blind grade given since this target was decided differs."
        if self.standing.moved_since_decision:
            return "This target was moved to another field after it was decided."
        return "It was deferred after it was decided." if self.standing.deferral else ""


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
