"""What Grade and Consensus share: one key grades a field, and no model output is on show."""

from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QAction

from core.review import cohorts
from core.review.grade_words import grade_name
from core.review.obstacles import obstacle
from core.review.worklist import Row
from core.study.records import NOT_ASSESSABLE
from gui.keys import native_name
from gui.pages.target_page import TargetPage
from gui.panels.grade_bar import GradeBar
from gui.session import Session, Undo
from gui.slide_view.overlays import Marker
from gui.widgets import Banner, label


class BlindPage(TargetPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session, blind=True)
        self.bar = GradeBar(self._grade)
        self.notice = Banner()
        self.no_spectrum = label(
            "The spectrum is hidden while you grade this patient.", "faint", wrap=True
        )
        self.spectrum_seat.addWidget(self.no_spectrum)
        self.last = label(role="faint", wrap=True)
        self.slide.state_changed.connect(self.show_controls)

    # What each page supplies

    def own_grade(self, row: Row) -> int | None:
        """Return the grade that was given to the target on this page."""
        raise NotImplementedError

    def is_open(self, row: Row) -> bool:
        raise NotImplementedError

    def store(self, key: int, grade: int) -> Undo:
        raise NotImplementedError

    # The same on both

    def marker(self, row: Row, at_px: QPointF) -> Marker:
        grade = self.own_grade(row)
        if grade is None:
            return Marker(row.key, at_px, row.target.label)
        mark = "×" if grade == NOT_ASSESSABLE else "✓"
        return Marker(row.key, at_px, row.target.label, mark, "#3a3a3a", "#ffffff")

    def commands(self) -> list[QAction]:
        return [*self.bar.keys.values(), self.tissue.command]

    def present(self, row: Row | None) -> None:
        snapshot = self.session.snapshot
        shows_spectrum = cohorts.shows_spectrum(snapshot, row.target if row else None)
        self.spectrum.setVisible(shows_spectrum)
        self.no_spectrum.setVisible(not shows_spectrum)
        self.spectrum.show_target(row if shows_spectrum else None)
        self.show_controls()

    def _can_grade(self, row: Row) -> bool:
        snapshot = self.session.snapshot
        in_view = self.slide.shows_field if snapshot.slides else row.target.spectrum is not None
        is_open = self.is_open(row) and not self.session.study.read_only
        return in_view and is_open and obstacle(row.target, snapshot) is None

    def show_controls(self) -> None:
        row, has_slides = self.current, bool(self.session.snapshot.slides)
        shown = self.own_grade(row) if row else None
        self.bar.show_grade(shown, has_slides, row is not None and self._can_grade(row))

    def _grade(self, grade: int) -> None:
        self.save_typed()
        row = self.current
        if row is None or not self._can_grade(row):
            return
        if row.slide and not self.slide.confirm_field():
            return
        with self.moving_on(self.next_due() or row):
            undo = self.store(row.key, grade)
        self.remember(undo)
        name = grade_name(grade, bool(self.session.snapshot.slides))
        self.last.setText(
            f"Saved {name} for {row.target.label}. {native_name('Ctrl+Z')} takes it back."
        )

    def remember(self, undo: Undo) -> None:
        self.last.clear()  # it may name a grade that undoing would no longer take back
        super().remember(undo)

    def forget_undo(self) -> None:
        self.last.clear()
        super().forget_undo()

    def go_to(self, key: int | None) -> None:
        self.last.clear()
        super().go_to(key)
