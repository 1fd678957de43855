"""The case's margins, with Raman beside the histology, which is entered in place."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import QModelIndex, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QFont, QKeyEvent, QResizeEvent
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QLineEdit,
    QMenu,
    QSizePolicy,
    QStyledItemDelegate,
    QWidget,
)

from core.actions import specimens
from core.errors import UserError
from core.results.cases.answer import ink_in_words
from core.results.cases.case import why_no_call
from core.results.cases.lines import CLOSE_MEANS, HEADER, Line, by_specimen, finding_cells
from core.review.findings import parse_distance
from core.review.proposals import with_distances, with_histology
from core.study.margin_records import Distance, Histology, MarginFinding, Site
from core.words import capitalized
from gui import theme
from gui.chips import CALL_ROLE, CallDelegate
from gui.panels.legend import swatch
from gui.panels.tables import LazyTable, Role
from gui.session import Session
from gui.tokens import GAP, PAD
from gui.widgets import tooltip

MARGIN, RAMAN, SPOTS, P_TUMOR, HISTOLOGY, INVASIVE, DCIS = range(len(HEADER))
_CHOICES = {
    Histology.POSITIVE: "&Positive",
    Histology.CLOSE: "&Close",
    Histology.NEGATIVE: "&Negative",
    Histology.NOT_ASSESSABLE: "Not &assessable",
}
_EMPTY = "Not entered"
_WIDEST_PX = 210
_OPENING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)
DISTANCE_HINT = "Distances are in mm, such as 0, 0.5, <1 or >10."
_HIGHEST = "The model's probability of tumor at this margin's highest spot"

Distances = tuple[Distance | None, Distance | None]


def _distances(line: Line) -> Distances:
    return (line.finding.invasive, line.finding.dcis) if line.finding else (None, None)


class _DistanceDelegate(QStyledItemDelegate):
    def setEditorData(self, editor: QWidget | None, index: QModelIndex) -> None:
        if isinstance(editor, QLineEdit):
            editor.setText(index.data().removeprefix(_EMPTY))
            editor.setPlaceholderText("mm")


class MarginTable(LazyTable):
    """Every entry is saved at once. It grows with its lines, and leaves scrolling to its page."""

    opened = pyqtSignal(object)
    """Carries the Line whose targets or map are wanted."""
    wants_shave = pyqtSignal(object)
    refused = pyqtSignal(str)
    """Says why an entry was not stored."""
    stored = pyqtSignal(str)
    """Says what an entry changed besides its own cell, if anything."""

    def __init__(self, session: Session, may_change: Callable[[], bool] = lambda: True) -> None:
        super().__init__("Margins")
        self._session, self._may_change = session, may_change
        self._is_packet = session.snapshot.packet is not None
        """A packet does not know all that was measured, and takes no shave."""
        self.rows: list[Line | str] = []
        """A line, or a specimen's heading."""
        self._is_blind = self._can_change = False
        self._typed: list[Callable[[], None]] = []
        self.menu = QMenu(self)
        self.menu.setToolTipsVisible(True)
        self.menu.aboutToHide.connect(self._menu_closed)
        self._unstored: tuple[Line, Distance] | None = None
        """A typed distance that waits in the menu for its histology."""
        for column in (INVASIVE, DCIS):
            self.setItemDelegateForColumn(column, _DistanceDelegate(self))
        self.setItemDelegateForColumn(RAMAN, CallDelegate(self))
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.titles.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.clicked.connect(self._enter)
        self.doubleClicked.connect(self._open)

    def show_lines(self, lines: Sequence[Line], is_blind: bool, can_change: bool) -> None:
        rows: list[Line | str] = []
        for heading, own in by_specimen(lines):
            rows += [heading, *own] if heading else own
        typing = self._typing()
        was, self.rows = (_layout(self.rows), self._is_blind), rows
        self._is_blind, self._can_change = is_blind, can_change
        editable = (INVASIVE, DCIS) if can_change else ()
        self.cells.editors = {column: partial(self._keep, column) for column in editable}
        if was != (_layout(rows), is_blind):  # laying out closes the menu and the editor
            self._lay_out()
            if typing:
                self._go_on_typing(*typing)
        if rows:
            self._fit()

    def _lay_out(self) -> None:
        header = [*HEADER[:SPOTS], "Measured", *HEADER[P_TUMOR:]] if self._is_blind else HEADER
        self.menu.close()
        self.clearSpans()
        self.fill(header, len(self.rows), self._cell)
        for column in (RAMAN, P_TUMOR):
            self.setColumnHidden(column, self._is_blind)
        self.setColumnHidden(SPOTS, self._is_packet)
        for index, line in enumerate(self.rows):
            if isinstance(line, str):
                self.setSpan(index, 0, 1, len(HEADER))

    def _fit(self) -> None:
        """Share out the width. Where it is short, names and counts give way, but no finding."""
        self.fit_columns(_WIDEST_PX)
        least_px = self.fontMetrics().horizontalAdvance("Under 0.1 mm") + PAD
        shown = [column for column in range(len(HEADER)) if not self.isColumnHidden(column)]
        widths = {column: self.columnWidth(column) for column in shown}
        widths[DCIS] = self.sizeHintForColumn(DCIS) + GAP
        # Room for the usual entries, so that making one moves no column.
        usual = "Not stated ▾" if self._is_blind else "Positive, missed ▾"
        usual_px = self.fontMetrics().horizontalAdvance(usual) + PAD + GAP
        for column, room_px in ((HISTOLOGY, usual_px), (INVASIVE, least_px), (DCIS, least_px)):
            widths[column] = max(widths[column], room_px)
        for column in (MARGIN,) if self._is_packet else (SPOTS, MARGIN):
            excess_px = max(0, sum(widths.values()) - self.width())
            widths[column] = max(widths[column] - excess_px, min(widths[column], least_px))
        spare_px = min(max(0, self.width() - sum(widths.values())) // len(shown), 4 * PAD)
        for column, width_px in widths.items():
            self.setColumnWidth(column, width_px + spare_px)
        rows_px = len(self.rows) * self.rowHeight(0)
        self.setFixedHeight(self.titles.sizeHint().height() + rows_px + 2)
        if viewport := self.viewport():
            viewport.update()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.rows:
            self._fit()

    # Cells

    def _cell(self, index: int, column: int, role: int) -> Any:
        line = self.rows[index]
        if isinstance(line, str):
            looks = {
                Role.DisplayRole: line.upper() if column == MARGIN else "",
                Role.ForegroundRole: theme.color("faint"),
                Role.TextAlignmentRole: Qt.AlignmentFlag.AlignBottom,
            }
            return looks.get(Role(role))
        is_proposed = column >= HISTOLOGY and line.finding is None and line.proposal is not None
        if role == Role.DisplayRole:
            return self._text(line, column)
        if role == CALL_ROLE and column == RAMAN:
            return line.call
        if role == Role.DecorationRole and column == P_TUMOR and line.bin:
            return swatch(line.bin)
        if role == Role.ForegroundRole and (
            column == RAMAN or (column >= HISTOLOGY and not line.cells[column])
        ):
            return theme.color("faint")
        if role == Role.ForegroundRole and column == HISTOLOGY and line.is_missed:
            return theme.color("bad")
        if role == Role.FontRole and column == HISTOLOGY and line.is_missed:
            font = QFont(self.font())
            font.setWeight(QFont.Weight.DemiBold)
            return font
        if role == Role.FontRole and is_proposed:
            font = QFont(self.font())
            font.setItalic(True)
            return font
        return self._tooltip(line, column) if role == Role.ToolTipRole else None

    def _text(self, line: Line, column: int) -> str:
        text = line.cells[column]
        if column == RAMAN and line.call:
            return ""
        if column == SPOTS and self._is_blind:
            return text or line.raman
        if column >= HISTOLOGY and line.finding is None:
            proposed = finding_cells(line.proposal)[column - HISTOLOGY]
            text = f"{proposed}?" if proposed else "Not stated" if column == HISTOLOGY else ""
        if column == HISTOLOGY and self._can_change:
            return f"{text} ▾"
        return text or (_EMPTY if column > HISTOLOGY and self._can_change else "")

    def _tooltip(self, line: Line, column: int) -> str:
        if column == P_TUMOR:
            return tooltip(_HIGHEST)
        if column == SPOTS and line.call:
            return tooltip(f"Spots with a tumor signal: {line.spots}")
        if column < HISTOLOGY:
            reasons = () if self._is_blind else map(why_no_call, line.margin.open_spots)
            return tooltip(self._text(line, column), *dict.fromkeys(reasons))
        readers, standing = self._session.snapshot.readers, line.margin.histology.standing
        said = [f"{readers[key]}: {found.words}" for key, found in standing.by_reader.items()]
        said += [f"By the outlines: {ink_in_words(line.ink)}"] if line.ink else []
        return tooltip(*said, DISTANCE_HINT if column > HISTOLOGY else CLOSE_MEANS)

    def line_at(self, index: QModelIndex) -> Line | None:
        line = self.rows[index.row()] if index.isValid() else None
        return line if isinstance(line, Line) else None

    # Entering

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        index = self.currentIndex()
        is_editing = self.state() == QAbstractItemView.State.EditingState
        if event and event.key() in _OPENING_KEYS and not is_editing:
            self._open(index)
            self._enter(index)
        else:
            super().keyPressEvent(event)

    def _open(self, index: QModelIndex) -> None:
        if (line := self.line_at(index)) and index.column() < HISTOLOGY:
            self.opened.emit(line)

    def _enter(self, index: QModelIndex) -> None:
        if (line := self.line_at(index)) and self._can_change:
            if index.column() == HISTOLOGY:
                self._ask_histology(line, _distances(line))
            elif index.column() > HISTOLOGY:
                self.edit(index)

    def _ask_histology(self, line: Line, distances: Distances, first: str = "") -> None:
        self.menu.clear()
        if first:
            self.menu.addAction(first)
            self.menu.addSeparator()
        if line.proposal and line.proposal != line.finding:
            words = f"As the &outlines propose: {line.proposal.words}"
            self.menu.addAction(words, partial(self._store, line, line.proposal))
            self.menu.addSeparator()
        for kind, words in _CHOICES.items():
            storing = partial(self._store, line, with_histology(kind, *distances))
            if (choice := self.menu.addAction(words, storing)) and kind == Histology.CLOSE:
                choice.setToolTip(CLOSE_MEANS)
        self.menu.addSeparator()
        if self._session.reader in line.margin.histology.own:
            self.menu.addAction("&Take back mine", partial(self._store, line, None))
        if not self._is_packet:
            self.menu.addAction("It was &shaved…", partial(self.wants_shave.emit, line))
        cell = self.visualRect(
            self.cells.index(_layout(self.rows).index(line.margin.site), HISTOLOGY)
        )
        if viewport := self.viewport():
            self.menu.popup(viewport.mapToGlobal(cell.bottomLeft()))

    def _menu_closed(self) -> None:
        """A choice in the menu is stored after this, and takes the refusal away."""
        if self._unstored:
            (line, typed), self._unstored = self._unstored, None
            self._refuse(line, f"{capitalized(typed.words)} needs the margin's histology too.")

    def _keep(self, column: int, index: int, text: str) -> None:
        """Store a typed distance once its editor has closed, since storing fills the table anew."""
        line = self.rows[index]
        if isinstance(line, Line) and text != self._text(line, column).removeprefix(_EMPTY):
            self._typed.append(partial(self._store_distance, line, column, text))
            QTimer.singleShot(0, self._store_typed)

    def _editor(self) -> QLineEdit | None:
        editor = self.indexWidget(self.currentIndex())
        return editor if isinstance(editor, QLineEdit) else None

    def _typing(self) -> tuple[Site, int, str] | None:
        """Return the margin, the column and the text of an entry that is under way."""
        index, editor = self.currentIndex(), self._editor()
        line = self.line_at(index)
        return (line.margin.site, index.column(), editor.text()) if editor and line else None

    def _go_on_typing(self, site: Site, column: int, text: str) -> None:
        if site in (layout := _layout(self.rows)):
            self.setCurrentIndex(index := self.cells.index(layout.index(site), column))
            self.edit(index)
            if editor := self._editor():
                editor.setText(text)

    def finish_typing(self) -> None:
        if editor := self._editor():
            self.commitData(editor)
            self.closeEditor(editor, CallDelegate.EndEditHint.NoHint)
        self._store_typed()

    def _store_typed(self) -> None:
        while self._typed:
            self._typed.pop(0)()

    def _store_distance(self, line: Line, column: int, text: str) -> None:
        invasive, dcis = _distances(line)
        try:
            typed = parse_distance(text.removesuffix("?"))
        except UserError as error:
            self._refuse(line, str(error))
            return
        distances = (typed, dcis) if column == INVASIVE else (invasive, typed)
        if finding := with_distances(line.finding, *distances):
            was = f", and no longer {line.histology}" if line.histology else ""
            turned = f"{capitalized(line.title)} is now positive{was}: 0 mm is tumor on the ink."
            self._store(line, finding, turned if finding.histology != line.histology else "")
        elif typed:
            self._unstored = line, typed
            if self.isVisible() and line.margin.site in _layout(self.rows):
                self._ask_histology(line, distances, f"Which histology goes with {typed.words}?")
            else:
                self._menu_closed()

    def _store(self, line: Line, finding: MarginFinding | None, besides: str = "") -> None:
        if finding == line.margin.histology.own.get(self._session.reader) == line.finding:
            self.stored.emit("")
            return
        if not self._may_change():
            return
        try:
            self._session.do(specimens.state_findings, [(line.margin, finding)])
        except UserError as error:
            if error.__cause__:
                raise
            self._refuse(line, str(error))
        else:
            self.stored.emit(besides)

    def _refuse(self, line: Line, why: str) -> None:
        self.refused.emit(f"{capitalized(line.title)}: not stored. {why}")


def _layout(rows: Sequence[Line | str]) -> list[object]:
    return [row if isinstance(row, str) else row.margin.site for row in rows]
