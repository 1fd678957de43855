"""The Grade page. It is blind: it reads a row's ids, its position and the reader's own grade."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PyQt6.QtGui import QAction

from core.actions import grading
from core.blinding.grades import grading_note, has_correctable_reference, is_closed_to
from core.review.grade_words import grade_name
from core.review.obstacles import Obstacle, obstacle, waits_for_slide
from core.review.query import Order, Query, State
from core.review.worklist import Row
from core.unchanged import ForEach
from gui.pages.blind_page import BlindPage
from gui.panels.note import NotePanel
from gui.panels.tables import Role
from gui.session import Session, Undo
from gui.widgets import STRETCH, Offer, choice, label, row, select

_MEANING = (
    "How much of the square is tumor?",
    "Give the share that is involved, not its cellularity. Even one cluster is 25%, and tumor in "
    "every part is 100%. The circle is where the laser was.",
)
_MEANING_WITHOUT_SLIDES = (
    "Normal or tumor?",
    "This study has no slides, so there is no share to grade.",
)
_NOT_BLIND = (
    "You have been shown this target's results, or other readers' grades. A grade now sets its "
    "final grade, not the reference."
)
_ALREADY_SEEN = (
    "Somebody has seen this target's result since you graded it. Another grade now sets its final "
    "grade, not the reference."
)
_WAITING = {
    Obstacle.NO_SLIDE: "no slide",
    Obstacle.NOT_PLACED: "to place",
    Obstacle.NO_SCALE: "no scale",
}


class GradePage(BlindPage):
    name = "grade"
    header = ("Target", "Patient", "My grade")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        states: list[tuple[str, Callable[[Row], bool] | None]] = [
            ("All targets", None),
            ("To grade", lambda row: self.own_grade(row) is None),
            ("Graded", lambda row: self.own_grade(row) is not None),
            ("To come back to", self._is_put_off),
        ]
        self.state = choice("Which targets", states, self.filter_changed)
        self._are_graded: ForEach[Row, bool] = ForEach(lambda row: self.own_grade(row) is not None)
        self._lack_slides = ForEach(self._lacks_slide)
        self.note = NotePanel(session)
        self.note.words.returnPressed.connect(self.take_focus)
        self.question, self.meaning = label(role="answer", wrap=True), label(wrap=True)
        self.filter.add(self.state, self.patient)
        asked = self.question, self.meaning, self.notice, (self.spectrum_seat, 50), (self.photo, 40)
        self.arrange(
            (), self.bar, (*asked, row(self.tissue, STRETCH), self.note, self.last, STRETCH)
        )

    def own_grade(self, row: Row) -> int | None:
        return row.grades.own.get(self.session.reader)

    def is_open(self, row: Row) -> bool:
        return not is_closed_to(self.session.reader, row.target, row.grades)

    def _lacks_slide(self, row: Row) -> bool:
        """A change to the study's slides makes every row anew, so this holds for a row for good."""
        return waits_for_slide(row.target, self.session.snapshot)

    def _is_put_off(self, row: Row) -> bool:
        note = grading_note(row.target, self.session.reader)
        return note is not None and note.deferred

    def is_due(self, row: Row) -> bool:
        return (
            self.own_grade(row) is None
            and self.is_open(row)
            and not self._is_put_off(row)
            and not self._lacks_slide(row)
        )

    def cell(self, row: Row, column: int, role: int) -> Any:
        if role != Role.DisplayRole:
            return None
        if column < 2:
            return (row.target.label, row.patient)[column]
        grade, snapshot, words = self.own_grade(row), self.session.snapshot, []
        if grade is not None:
            words.append(f"✓ {grade_name(grade, bool(snapshot.slides))}")
        elif found := obstacle(row.target, snapshot):
            words.append(_WAITING[found])
        if self._is_put_off(row):
            words.append("come back")
        return " · ".join(words)

    def rows_on_show(self) -> list[Row]:
        return list(self.session.view.rows.values())

    def listed(self, rows: list[Row]) -> list[Row]:
        graded, later = self._are_graded(rows).count(True), self._lack_slides(rows).count(True)
        without = f" · {later:,} without a slide" if later else ""
        self.status.say(f"{graded:,} of {len(rows):,} graded{without}")
        query = Query(State.ALL, Order.ID, self.patient.currentData(), search=self.search.text())
        return list(filter(self.state.currentData(), query.select(rows)))

    def explain_emptiness(self, rows: list[Row]) -> bool:
        if self.session.snapshot.maps:
            words = "A map is not graded. Its reference is the outlines that you draw on its slide."
            offer = "Go to the maps", self.asking_for("maps")
            self.empty.say("This study has maps, and no targets to grade", words, offer)
            return not rows
        self.empty.say(
            "This study has no targets yet",
            "Import a table of targets, or spectrum files, and the slides. You can also drop files "
            "and folders on this window.",
            ("Import…", self.asking_for("import")),
        )
        return not rows

    def commands(self) -> list[QAction]:
        return [*super().commands(), *self.note.commands]

    def present(self, row: Row | None) -> None:
        super().present(row)
        self.note.show_target(row)
        self.photo.setVisible(self.photo.has_photo)
        question, meaning = _MEANING if self.session.snapshot.slides else _MEANING_WITHOUT_SLIDES
        self.question.setText(question)
        self.meaning.setText(meaning)
        words, offers = [], []
        if row and not self.is_open(row):
            words.append("This target is settled, so its grade is changed in Review.")
        elif row and self.session.view.has_seen(row.target):
            words.append(_NOT_BLIND)
        elif row and row.grades.is_fixed and not has_correctable_reference(row.target):
            words.append(_ALREADY_SEEN)
        if row and not self.is_due(row) and not self.next_due():
            sentence, offer = self._what_next()
            words.append(sentence)
            offers.append(offer)
        self.notice.say(" ".join(words), *offers)

    def _what_next(self) -> tuple[str, Offer]:
        if put_off := self.list.next_where(self.key, self._is_put_off):
            go_there = partial(self.go_to, put_off.key)
            return "Only fields that you marked to come back to are left.", ("Go there", go_there)
        if self.patient.currentData() is not None:
            return "Nothing of this patient is left to grade.", (
                "Go to Patients",
                self.asking_for("patients"),
            )
        return "Nothing in this list is left to grade.", ("Go to Review", self.asking_for("review"))

    def show_patient_from(self, key: int) -> None:
        """List one patient's targets, and go to this one of them."""
        self.filter.reset()
        select(self.patient, self.session.snapshot.targets[key].patient)
        self.fill_list()
        self.go_to(key)

    def save_typed(self) -> None:
        self.note.save()

    def store(self, key: int, grade: int) -> Undo:
        seq = self.session.do(grading.grade, key, grade)
        return Undo(key, partial(self.session.do, grading.undo_grade, key, seq))
