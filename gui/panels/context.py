"""What is folded away beside a target in Review: all scores, similar targets, its history."""

import html
from functools import partial

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtWidgets import QLabel, QWidget

from core.review.grade_words import grade_name
from core.review.worklist import Row
from core.words import short
from gui.expander import Expander
from gui.jobs import Latest
from gui.panels.fields import FieldGrid
from gui.panels.legend import BinLegend
from gui.panels.opinion import ScoresPanel
from gui.panels.photo import PhotoPanel
from gui.session import Session
from gui.tokens import GAP, PAD, TYPE_PX
from gui.widgets import STRETCH, boxed, column, label, row

_MOST_SIMILAR = 6


class SimilarPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._searching = session, Latest()
        self.words, self.grid = label(role="faint", wrap=True), FieldGrid(session, 86)
        self.setLayout(column(self.words, (self.grid, 1)))

    def show_target(self, target: Row | None) -> None:
        self.grid.show_fields([])
        self.grid.setMinimumHeight(330 if self._session.snapshot.slides else 130)
        self._searching.drop()
        self.words.setText("Looking…" if target else "")
        if target:
            evidence, among = self._session.view.evidence, self._session.view.disclosed_rows
            self._searching.request(
                lambda p: evidence.similar(target, among, _MOST_SIMILAR, p), self._show
            )

    def _show(self, found: list[tuple[Row, float]]) -> None:
        whose = " of other patients" if self._session.snapshot.patients else ""
        self.words.setText(
            f"The most similar graded spectra{whose}, with their correlation r. Double-click to "
            "open one."
            if found
            else f"No graded target{whose} has a spectrum to compare with this one."
        )
        self.grid.show_fields([(row, self._caption(row, r)) for row, r in found])

    def _caption(self, row: Row, r: float) -> str:
        grade = grade_name(row.grades.best_known, bool(self._session.snapshot.slides))
        return f"{short(row.target.label, 12)} {short(row.patient, 8)}\n{grade}\nr {r:.3f}"


class HistoryPanel(QLabel):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        self.setAccessibleName("History")

    def show_target(self, target: Row | None) -> None:
        events, readers = (
            self._session.view.history(target) if target else [],
            self._session.snapshot.readers,
        )
        entries = (
            _entry(
                f"{e.stamp.when}, {readers[e.stamp.reader]}",
                f"{e.action.capitalize()}{': ' if e.detail else ''}{e.detail}",
            )
            for e in reversed(events)
        )
        self.setText("".join(entries))


def _entry(stamp: str, what: str) -> str:
    """Mark up one event: a small line on when and who, over what was done."""
    return (
        f'<div style="font-size: {TYPE_PX["small"]}px">{html.escape(stamp)}</div>'
        f'<div style="margin: 0 0 {GAP}px {PAD}px; white-space: pre-wrap">{html.escape(what)}</div>'
    )


class MoreEvidence(QWidget):
    """The folds under the answer. Only those that are open follow the target."""

    opened = pyqtSignal(QWidget)

    def __init__(self, session: Session, photo: PhotoPanel, tissue: QWidget) -> None:
        super().__init__()
        self._session, self._photo = session, photo
        self._target: Row | None = None
        self.scores, self._legend = ScoresPanel(), BinLegend()
        self.similar, self.history = SimilarPanel(session), HistoryPanel(session)
        photo.setMinimumHeight(240)
        scores = boxed(column(self.scores, row(tissue, STRETCH), self._legend))
        scores.setContentsMargins(0, 0, 0, GAP)
        self.all_scores = Expander("All scores and flags", scores)
        self._similar = Expander("Similar targets", self.similar)
        self._history = Expander("History", self.history)
        self._specimen = Expander("Specimen photo", photo)
        self._folds = [self.all_scores, self._similar, self._history, self._specimen]
        self._latest = self.all_scores
        for fold in self._folds:
            fold.toggled.connect(partial(self._toggled, fold))
        self.setLayout(column(*self._folds, spacing=0))

    def show_target(self, target: Row | None) -> None:
        self._target, view = target, self._session.view
        self.setVisible(target is not None)
        self._specimen.setVisible(self._photo.has_photo)
        if self.all_scores.is_open:
            self.scores.show_target(target, view.results)
            self._legend.setVisible(bool(target and target.slide and view.run))
        self.similar.show_target(target if self._similar.is_open else None)
        self.history.show_target(target if self._history.is_open else None)

    def _toggled(self, fold: Expander, is_open: bool) -> None:
        self.show_target(self._target)
        if is_open:
            self._latest = fold
            QTimer.singleShot(30, self._tell_opened)  # once it has been given its room

    def _tell_opened(self) -> None:
        self.opened.emit(self._latest)

    def open_next(self) -> None:
        """Open similar targets, the history, the photo and all scores in turn, and then none."""
        turn = [fold for fold in (*self._folds[1:], self.all_scores) if not fold.isHidden()]
        last = max((n for n, fold in enumerate(turn) if fold.is_open), default=-1)
        for number, fold in enumerate(turn):
            fold.set_open(number == last + 1)
