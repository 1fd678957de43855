"""The consensus session. It reads a row's ids, position, grades and notes, never its opinion."""

from functools import partial
from typing import Any

from core.actions import grading
from core.blinding.grades import consensus_is_final_only, grading_note
from core.review.grade_words import grade_name
from core.review.query import Order, Query, State
from core.review.worklist import Row
from core.study.records import grade_in_words
from core.words import listing
from gui.pages.blind_page import BlindPage
from gui.panels.tables import Role
from gui.session import Session, Undo
from gui.widgets import STRETCH, button, label, row

_FINAL_ONLY = (
    "This target's results have been seen. Your consensus sets its final grade, not the reference."
)


class ConsensusPage(BlindPage):
    name = "consensus"
    header = ("Target", "Patient", "Grades", "Agreed")

    def __init__(self, session: Session, others: list[int], fields: list[int]) -> None:
        super().__init__(session)
        self._others = others
        self._fields = fields
        names = listing(session.snapshot.readers[key] for key in (session.reader, *others))
        self.grades = label(wrap=True)
        self.grades.setAccessibleName("Each reader's grade and note")
        self.filter.add(self.patient)
        back = button("‹ Review", self.asking_for("review"), "link")
        taking_part = label(f"Consensus of {names}", "faint", wrap=True)
        asked = label("Which grade do you agree on?", "answer", wrap=True), self.grades, self.notice
        rest = (self.spectrum_seat, 50), row(self.tissue, STRETCH), self.last, STRETCH
        self.arrange((back, taking_part), self.bar, (*asked, *rest))

    def own_grade(self, row: Row) -> int | None:
        return row.grades.consensus.value if row.grades.consensus else None

    def is_open(self, row: Row) -> bool:
        return row.grades.adjudication is None

    def is_due(self, row: Row) -> bool:
        return row.grades.awaits_consensus

    def cell(self, row: Row, column: int, role: int) -> Any:
        if role != Role.DisplayRole:
            return None
        agreed = grade_in_words(self.own_grade(row))
        return (row.target.label, row.patient, row.blind_in_short, agreed and f"✓ {agreed}")[column]

    def rows_on_show(self) -> list[Row]:
        rows = self.session.view.rows
        return [rows[key] for key in self._fields if key in rows]

    def listed(self, rows: list[Row]) -> list[Row]:
        agreed = sum(row.grades.consensus is not None for row in rows)
        self.status.say(f"{agreed:,} of {len(rows):,} agreed · widest gap first")
        query = Query(State.ALL, Order.ID, self.patient.currentData(), search=self.search.text())
        return query.select(rows)

    def explain_emptiness(self, rows: list[Row]) -> bool:
        self.empty.say("No field is left", "", ("Go to Review", self.asking_for("review")))
        return not rows

    def present(self, row: Row | None) -> None:
        super().present(row)
        self.grades.setText("\n".join(self._readings(row)) if row else "")
        words, offers = [], []
        if row and consensus_is_final_only(
            [self.session.reader, *self._others], row.target, row.grades
        ):
            words.append(_FINAL_ONLY)
        if row and not self.is_due(row) and not self.next_due():
            words.append("Every field in this list is settled.")
            offers.append(("Go to Review", self.asking_for("review")))
        self.notice.say(" ".join(words), *offers)

    def _readings(self, row: Row) -> list[str]:
        lines = []
        for reader, grade in row.grades.blind.items():
            lines.append(f"{self.session.snapshot.readers[reader]}: {grade_name(grade)}")
            note = grading_note(row.target, reader)
            if note and note.text:
                lines.append(f"    “{note.text}”")
        return lines

    def store(self, key: int, grade: int) -> Undo:
        seq = self.session.do(grading.agree, self._others, key, grade)
        return Undo(key, partial(self.session.do, grading.undo_grade, key, seq))
