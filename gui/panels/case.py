"""One patient's case: the answer, the margins, the pictures and the comment."""

from typing import Any

from PyQt6.QtCore import QModelIndex, QPointF, QTimer, pyqtSignal
from PyQt6.QtGui import QFont
from PyQt6.QtWidgets import QPlainTextEdit, QWidget

from core.actions import signing, specimens
from core.photos import read_photo
from core.results.cases import answer
from core.results.cases.case import Case, Urgency, why_no_call
from core.results.cases.signature import Status
from core.review.calls import Call
from core.study.records import SlideRecord
from gui.dialogs.margins import MarginsDialog
from gui.maps.of_case import CaseMaps
from gui.messages import ask_file, run_dialog
from gui.panels.legend import BinLegend, result_marker, swatch
from gui.panels.photo import PhotoPanel
from gui.panels.slide_tabs import SlideBeside
from gui.panels.tables import LazyTable, Role
from gui.session import Session
from gui.slide_view.overlays import Marker
from gui.widgets import STRETCH, Banner, boxed, button, column, label, row, set_role, tooltip

_P_COLUMN = 4
_MOST_LINES_BY_PICTURES = 7
_SAVE_AFTER_MS = 3_000
_ROLES = {Urgency.TUMOR: "alarm", Urgency.OPEN: "doubt", Urgency.NONE_CALLED: "calm"}


def _has_pictures(case: Case) -> bool:
    return case.has_photo or bool(case.slides or case.maps)


class CasePanel(QWidget):
    wants_targets = pyqtSignal(list)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.case: Case | None = None
        self._cells: list[list[str]] = []
        self._stored_comment = ""
        self.headline = label(wrap=True)
        self.not_probed = label(wrap=True)
        self.caution = Banner()
        self.table = LazyTable("Margins")
        self.table.activated.connect(self._open_margin)
        self.photo = PhotoPanel(session, result_marker)
        self.photo.picked.connect(lambda key: self.wants_targets.emit([key]))
        self.slides = SlideBeside(session, self._markers_on)
        self.maps = CaseMaps(session, self._markers_on)
        self.legend = BinLegend()
        self.model = label(role="faint", wrap=True)
        self.comment = QPlainTextEdit()
        self.comment.setPlaceholderText("Comment, for the report")
        self.comment.setTabChangesFocus(True)
        self.comment.setFixedHeight(3 * self.fontMetrics().height() + 6)
        self.comment.setReadOnly(bool(session.study.read_only))
        self._saving = QTimer(self)
        self._saving.setSingleShot(True)
        self._saving.timeout.connect(self.save_comment)
        self.comment.textChanged.connect(lambda: self._saving.start(_SAVE_AFTER_MS))
        self.status = label(wrap=True)
        self._add_photo = button("Add a photo…", self._choose_photo)
        self._set_margins = button("Margins…", self._edit_margins)
        self.sign = button("Sign…", self._sign)
        self.pdf = button("PDF…", self._report)
        self._pictures = boxed(
            column(
                row((self.photo, 2), (self.maps, 3), (self.slides, 3), spacing=10),
                self.legend,
                spacing=3,
            )
        )
        self._hint = label(role="small")
        self.setLayout(
            column(
                self.headline,
                self.not_probed,
                self.caution,
                (self.table, 100),
                row(self._hint, STRETCH, self._add_photo, self._set_margins),
                (self._pictures, 100),
                STRETCH,
                self.model,
                row((self.comment, 3), (self.status, 2), self.sign, self.pdf, spacing=10),
                spacing=5,
            )
        )

    def show_case(self, case: Case) -> None:
        """Show a case. Call `save_comment` before showing another patient's."""
        is_typing = self.case and self.case.patient == case.patient and self._has_new_comment
        self.case = case
        headline, under_it = answer.at_a_glance(case)
        self.headline.setText(headline)
        set_role(self.headline, _ROLES[case.urgency])
        bullet = "▸\N{NO-BREAK SPACE}" if len(under_it) > 1 else ""
        self.not_probed.setText("   ".join(bullet + words for words in under_it))
        set_role(self.not_probed, "" if bullet else "strong")
        self.not_probed.setVisible(bool(self.not_probed.text()))
        can_change = not self._session.study.read_only
        offers = (
            [("Check the classes…", self._check_classes)] if can_change and case.unchecked else []
        )
        self.caution.say(" ".join([*case.cautions, *answer.withdrawn(case)]), *offers)
        self._show_table(case)
        self._show_pictures(case)
        self.model.setText(answer.model_in_words(case.own_results))
        if not is_typing and self.comment.toPlainText().strip() != case.comment:
            self.comment.setPlainText(case.comment)
        self._stored_comment = case.comment
        status = Status.of(case)
        self.status.setText(status.in_words)
        set_role(self.status, "good" if status.is_current else "bad" if status.signature else "")
        self._set_margins.setEnabled(can_change and bool(case.rows))
        self.sign.setEnabled(can_change and not status.is_current and not case.why_unsignable)
        self._add_photo.setVisible(can_change and case.patient is not None and not case.has_photo)

    def _show_table(self, case: Case) -> None:
        self._cells = [answer.cells(case, margin) for margin in case.margins]
        self.table.fill(answer.header(case), len(self._cells), self._cell)
        self.table.fit_columns(260)
        least = self._table_height(min(len(self._cells), _MOST_LINES_BY_PICTURES))
        self.table.setMinimumHeight(least)
        self.table.setMaximumHeight(
            least if _has_pictures(case) else self._table_height(len(self._cells))
        )
        opens = "its targets or its map" if case.maps else "its targets"
        self._hint.setText(f"Double-click a line to see {opens}.")

    def _table_height(self, lines: int) -> int:
        around = self.table.titles.sizeHint().height() + 2 * self.table.frameWidth()
        return around + lines * self.table.rowHeight(0)

    def _cell(self, index: int, column: int, role: int) -> Any:
        assert self.case
        margin = self.case.margins[index]
        if role == Role.DisplayRole:
            return self._cells[index][column]
        if role == Role.DecorationRole and column == _P_COLUMN and margin.rows:
            return swatch(margin.highest.bin if margin.highest else None)
        is_unknown = margin.called(Call.NONE) or not margin.is_probed
        if role == Role.FontRole and (margin.urgency == Urgency.TUMOR or is_unknown):
            font = QFont(self.font())
            font.setBold(True)
            return font
        if role == Role.ToolTipRole:
            reasons = dict.fromkeys(map(why_no_call, margin.called(Call.NONE)))
            return tooltip(self._cells[index][column], *reasons)
        return None

    def _show_pictures(self, case: Case) -> None:
        self.photo.show_patient(case.patient, case.rows, None)
        self.photo.setVisible(case.has_photo)
        self.maps.offer(case.maps)
        under_maps = [result.on_slide.slide for result in case.maps if result.on_slide]
        self.slides.offer([slide for slide in case.slides if slide not in under_maps], None)
        self.legend.setVisible(bool(case.rows))
        self._pictures.setVisible(_has_pictures(case))

    def _markers_on(self, slide: SlideRecord) -> list[Marker]:
        rows = self.case.rows if self.case else []
        return [
            result_marker(target, QPointF(target.position.x_px, target.position.y_px))
            for target in rows
            if target.position and target.position.slide == slide.key
        ]

    def _open_margin(self, index: QModelIndex) -> None:
        if self.case and (rows := self.case.margins[index.row()].rows):
            self.wants_targets.emit([target.key for target in rows])
        elif self.case and (shown := self.case.margins[index.row()].map):
            self.maps.wants_map.emit(shown.key)

    @property
    def _has_new_comment(self) -> bool:
        return self.comment.toPlainText().strip() != self._stored_comment

    def save_comment(self) -> None:
        self._saving.stop()
        if self.case and self._has_new_comment:
            self._session.do(signing.set_comment, self.case.patient, self.comment.toPlainText())

    def _report(self) -> None:
        from gui.dialogs.report import ReportDialog

        self.save_comment()
        run_dialog(ReportDialog(self, self._session, [], self.case))

    def _sign(self) -> None:
        from gui.dialogs.report import sign_case

        self.save_comment()
        if self.case:
            sign_case(self, self._session, self.case)

    def _check_classes(self) -> None:
        from gui.dialogs.qupath_questions import check_case

        if self.case:
            check_case(self, self._session, self.case)

    def _choose_photo(self) -> None:
        if self.case and self.case.patient:
            photo = read_photo(ask_file(self, "Choose a photo or sketch of the specimen"))
            self._session.do(specimens.set_photo, self.case.patient, photo)

    def _edit_margins(self) -> None:
        if self.case:
            lines = {index.row() for index in self.table.selectedIndexes()}
            keys = [target.key for line in lines for target in self.case.margins[line].rows]
            run_dialog(MarginsDialog(self, self._session, self.case.patient, keys))
