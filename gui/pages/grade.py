"""The Grade page. It is blind: it reads a row's ids, its position and the reader's own grade."""

from functools import partial
from typing import Any

from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QWIDGETSIZE_MAX

from core.review.blinding import Obstacle, is_closed_to, obstacle
from core.review.worklist import Query, Row
from core.study.records import NOT_ASSESSABLE
from core.workflow import grading
from gui.pages.target_page import TargetPage
from gui.panels.grade_bar import GradeBar, grade_name
from gui.panels.photo import PhotoPanel
from gui.panels.tables import Role
from gui.session import Session, Undo
from gui.slide_view.overlays import Marker
from gui.widgets import STRETCH, Banner, choice, column, label, row

_MEANING = (
    "Grade the share of the square field that is involved by tumor, not its cellularity. 0% is no "
    "tumor clusters. 100% is tumor cells in every part."
)
_MEANING_WITHOUT_SLIDES = "This study has no slides, so each target is normal or tumor."
_NOT_BLIND = (
    "You have been shown this target's results. A grade now sets its final grade, not the "
    "reference."
)
_WAITING = {
    Obstacle.NO_SLIDE: "no slide",
    Obstacle.NOT_PLACED: "to place",
    Obstacle.NO_SCALE: "no scale",
}


class GradePage(TargetPage):
    name = "grade"
    header = ("Target", "Patient", "My grade")

    def __init__(self, session: Session) -> None:
        super().__init__(session, blind=True)
        states = [("All targets", None), ("To grade", False), ("Graded", True)]
        self.state = choice("Which targets", states, self.filter_changed)
        self.bar, self.notice, self.photo = GradeBar(self._grade), Banner(), PhotoPanel(session)
        self.meaning, self.last = label(wrap=True), label(role="faint", wrap=True)
        self.arrange(
            column(row(self.state, self.patient), self.search, (self.list, 1), self.progress),
            column(self.bar),
            column(
                self.title,
                (self.photo, 5),
                self.meaning,
                self.notice,
                self.last,
                STRETCH,
                spacing=8,
            ),
            390,
        )
        self.setLayout(column(self.stack, margin=8))
        self.slide.state_changed.connect(self._show_controls)

    def _own(self, target: Row) -> int | None:
        return target.standing.own.get(self.session.reader)

    def _is_decided(self, target: Row) -> bool:
        return is_closed_to(self.session.reader, target.target, target.standing)

    def cell(self, row: Row, column: int, role: int) -> Any:
        if role != Role.DisplayRole:
            return None
        grade, study = self._own(row), self.session.snapshot
        if column < 2:
            return (row.target.label, row.patient)[column]
        if grade is not None:
            return f"✓ {grade_name(grade, bool(study.slides))}"
        found = obstacle(row.target, study)
        return _WAITING[found] if found else ""

    def marker(self, row: Row, at_px: QPointF) -> Marker:
        grade = self._own(row)
        if grade is None:
            return Marker(row.key, at_px, row.target.label)
        return Marker(
            row.key,
            at_px,
            row.target.label,
            "×" if grade == NOT_ASSESSABLE else "✓",
            "#3a3a3a",
            "#ffffff",
        )

    def rows_on_show(self) -> list[Row]:
        return list(self.session.results.rows.values())

    def listed(self, rows: list[Row]) -> list[Row]:
        reader = self.session.reader
        self.progress.setText(
            f"{sum(reader in r.standing.own for r in rows):,} of {len(rows):,} graded"
        )
        query = Query(
            "All targets",
            "By patient and id",
            self.patient.currentData(),
            search=self.search.text(),
        )
        graded = self.state.currentData()
        return [
            r for r in query.select(rows) if graded is None or graded == (reader in r.standing.own)
        ]

    def is_due(self, row: Row) -> bool:
        return (
            self._own(row) is None
            and not self._is_decided(row)
            and obstacle(row.target, self.session.snapshot) != Obstacle.NO_SLIDE
        )

    def explain_emptiness(self, rows: list[Row]) -> bool:
        self.empty.say(
            "This study has no targets yet",
            "Import a table of targets, or spectrum files, and the slides. You can also drop files "
            "and folders on this window.",
            ("Import…", self.asking_for("import")),
        )
        return not rows

    def commands(self) -> list[QAction]:
        return list(self.bar.keys.values())

    def present(self, row: Row | None) -> None:
        study = self.session.snapshot
        shows_spectrum = grading.shows_spectrum(study)
        self.spectrum.setVisible(shows_spectrum)
        self.spectrum.show_target(row if shows_spectrum else None)
        self.spectrum.setMaximumHeight(400 if study.slides else QWIDGETSIZE_MAX)
        self.meaning.setText(_MEANING if study.slides else _MEANING_WITHOUT_SLIDES)
        words, offers = [], []
        if row and self._is_decided(row):
            words.append("This target is adjudicated, so its grade is changed in Review.")
        elif row and self.session.reader in row.target.unblinded:
            words.append(_NOT_BLIND)
        if row and not self.is_due(row) and not self.next_due():
            words.append("Nothing in this list is left to grade.")
            offers.append(("Go to Review", self.asking_for("review")))
        self.notice.say(" ".join(words), *offers)
        self._show_controls()

    def _can_grade(self, target: Row) -> bool:
        study = self.session.snapshot
        in_view = self.slide.shows_field if study.slides else target.target.spectrum is not None
        is_open = not (self.session.study.read_only or self._is_decided(target))
        return in_view and is_open and obstacle(target.target, study) is None

    def _show_controls(self) -> None:
        target = self.current
        shown, has_slides = (
            self._own(target) if target else None,
            bool(self.session.snapshot.slides),
        )
        self.bar.show_grade(shown, has_slides, target is not None and self._can_grade(target))
        self.photo.show_patient(target.target.patient if target and self.slide.is_placing else None)

    def _grade(self, grade: int) -> None:
        target = self.current
        if target is None or not self._can_grade(target):
            return
        if target.slide and not self.slide.confirm_field():
            return
        key, upcoming = target.key, self.next_due()
        # Moved on before the page hears of the change, so that it is drawn only once.
        self.key = upcoming.key if upcoming else key
        try:
            seq = self.session.do(grading.grade, key, grade)
        except BaseException:
            self.go_to(key)
            raise
        self.remember(Undo(key, partial(self.session.do, grading.undo_grade, key, seq)))
        name = grade_name(grade, bool(self.session.snapshot.slides))
        self.last.setText(f"Saved {name} for {target.target.label}. Ctrl+Z takes it back.")

    def remember(self, undo: Undo) -> None:
        self.last.clear()  # it may name a grade that Ctrl+Z would no longer take back
        super().remember(undo)

    def forget_undo(self) -> None:
        self.last.clear()
        super().forget_undo()

    def go_to(self, key: int | None) -> None:
        self.last.clear()
        super().go_to(key)
