"""A list of targets with a current one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from PyQt6.QtCore import QItemSelectionModel, QModelIndex, Qt, pyqtSignal
from PyQt6.QtGui import QFont, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PyQt6.QtWidgets import QAbstractItemView

from core.review.worklist import Row
from gui.icons import arrow
from gui.panels.tables import LazyTable, Role
from gui.theme import color
from gui.tokens import TYPE_PX

_SELECT = QItemSelectionModel.SelectionFlag
_MOVE = QAbstractItemView.CursorAction
_USUAL_ID_PX = 80
_LINES_REVEALED = 5


@dataclass(frozen=True)
class Heading:
    """A line over a group of targets."""

    text: str
    clicked: Callable[[], object] | None = None
    """Folds or unfolds the group, if that can be done."""
    is_open: bool = True


Line = Row | Heading


class Worklist(LazyTable):
    """A table of targets, flat or under headings. It emits `chosen` only for the user's choices."""

    chosen = pyqtSignal(int)

    def __init__(self, header: Sequence[str], cell: Callable[[Row, int, int], Any]) -> None:
        super().__init__("Targets")
        self._header, self._cell, self._quiet = header, cell, False
        self.lines: Sequence[Line] = ()
        self.rows: list[Row] = []
        """The targets among the lines."""
        self._shape: list[int | str] = []
        self._line_of: dict[int, int] = {}
        self._row_of: dict[int, int] = {}
        self._widths_px: list[int] = []
        """What each column needs to show its cells whole."""
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def set_lines(self, lines: Sequence[Line], with_patients: bool) -> None:
        shape = [line.key if isinstance(line, Row) else line.text for line in lines]
        was, self.lines = self.lines, lines
        self.rows = [line for line in lines if isinstance(line, Row)]
        if shape == self._shape and lines:
            self._redraw_changed(was)
        else:
            self._shape = shape
            self._fill_anew()
        self.setColumnHidden(1, not with_patients)
        self._share_width()

    def _fill_anew(self) -> None:
        self._line_of = {key: n for n, key in enumerate(self._shape) if isinstance(key, int)}
        self._row_of = {row.key: n for n, row in enumerate(self.rows)}
        self.setColumnHidden(1, False)  # or it would be measured as nothing
        self.clearSpans()
        self.fill(self._header, len(self.lines), self._cell_at)
        for number, line in enumerate(self.lines):
            if isinstance(line, Heading):
                self.setSpan(number, 0, 1, len(self._header))
        self._widths_px = [
            max(self.sizeHintForColumn(column), self.titles.sectionSizeHint(column)) + 2
            for column in range(len(self._header))
        ]

    def _cell_at(self, number: int, column: int, role: int) -> Any:
        line = self.lines[number]
        if isinstance(line, Row):
            return self._cell(line, column, role)
        if role == Role.FontRole:
            font = QFont(self.font())
            font.setPixelSize(TYPE_PX["small"])
            return font
        if role == Role.ForegroundRole:
            return color("faint")
        if role == Role.DecorationRole and line.clicked and column == 0:
            return arrow(line.is_open)
        return line.text if role == Role.DisplayRole and column == 0 else None

    def _redraw_changed(self, was: Sequence[Line]) -> None:
        """Redraw the rows in view that changed. A row that did not is the same object."""
        first = max(0, self.rowAt(0))
        in_view = self.height() // self.rowHeight(first) + 1
        for number in range(first, min(first + in_view, len(was))):
            if was[number] is not self.lines[number]:
                for column in range(len(self._header)):
                    self.update(self.cells.index(number, column))

    def _share_width(self) -> None:
        """Fit each column to its cells, and give long ids whatever the others can spare."""
        viewport = self.viewport()
        if not (viewport and self._widths_px):
            return
        ids, patients, *others = self._widths_px
        patients = 0 if self.isColumnHidden(1) else min(patients, _USUAL_ID_PX)
        spare = viewport.width() - patients - sum(others)
        ids = min(ids, max(spare, _USUAL_ID_PX))
        for column, width_px in enumerate([ids, patients, *others][:-1]):
            if width_px:
                self.setColumnWidth(column, width_px)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._share_width()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        """Paint the ground too. Under a style sheet's, Qt draws every row anew for each scroll."""
        viewport = self.viewport()
        assert event and viewport
        viewport.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)  # a new theme resets it
        with QPainter(viewport) as painter:
            painter.fillRect(event.rect(), color("card"))
        super().paintEvent(event)

    def has(self, key: int | None) -> bool:
        return key in self._line_of

    def mark(self, key: int | None) -> None:
        self._quiet = True
        if key in self._line_of and (selection := self.selectionModel()):
            index = self.cells.index(self._line_of[key], 0)
            if index.row() != self.currentIndex().row() or not self.selectedIndexes():
                # The view's own method would add to the selection while Ctrl is down.
                selection.setCurrentIndex(index, _SELECT.ClearAndSelect | _SELECT.Rows)
                for number in (index.row() - 1, index.row() + 2, index.row()):
                    self.scrollTo(index.siblingAtRow(number))  # with what is around it
        else:
            self.setCurrentIndex(QModelIndex())
        self._quiet = False

    def selected_keys(self) -> list[int]:
        lines = (self.lines[n] for n in sorted({index.row() for index in self.selectedIndexes()}))
        return [line.key for line in lines if isinstance(line, Row)]

    def neighbor(self, key: int | None, step: int) -> Row | None:
        index = self._row_of[key] + step if key in self._row_of else 0
        return self.rows[index] if 0 <= index < len(self.rows) else None

    def next_where(self, key: int | None, wanted: Callable[[Row], bool]) -> Row | None:
        """Return the first wanted row after `key`, going round to the top."""
        start = self._row_of[key] + 1 if key in self._row_of else 0
        around = (self.rows[(start + step) % len(self.rows)] for step in range(len(self.rows)))
        return next((row for row in around if row.key != key and wanted(row)), None)

    def currentChanged(self, current: QModelIndex, previous: QModelIndex) -> None:
        super().currentChanged(current, previous)
        line = self.lines[current.row()] if current.isValid() else None
        if isinstance(line, Row) and not self._quiet:
            self.chosen.emit(line.key)

    def moveCursor(self, move: _MOVE, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """Pass over headings, so that the line that is marked is always the target on show."""
        to, now = super().moveCursor(move, modifiers), self.currentIndex()
        if not to.isValid():
            return now
        down, up = range(to.row(), len(self.lines)), range(to.row(), -1, -1)
        nearest_first = chain(down, up) if to.row() > now.row() else chain(up, down)
        number = next((n for n in nearest_first if isinstance(self.lines[n], Row)), None)
        return now if number is None else self.cells.index(number, 0)

    def _heading_under(self, event: QMouseEvent | None) -> Heading | None:
        number = self.rowAt(event.pos().y()) if event else -1
        line = self.lines[number] if number >= 0 else None
        return line if isinstance(line, Heading) else None

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if (heading := self._heading_under(event)) is None:
            super().mousePressEvent(event)
        elif heading.clicked:
            number = self.lines.index(heading)
            heading.clicked()
            self._bring_into_view(number)

    def _bring_into_view(self, heading: int) -> None:
        """Show a heading with the first lines under it, wherever the marked target is."""
        for number in (min(heading + _LINES_REVEALED, len(self.lines) - 1), heading):
            self.scrollTo(self.cells.index(number, 0))

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        """Do nothing, since the first click may have moved another line under the pointer."""

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if self._heading_under(event) is None:
            super().mouseMoveEvent(event)

    def focusInEvent(self, event: Any) -> None:
        self._quiet = True  # Qt makes the first row current when an empty-handed list gets focus
        super().focusInEvent(event)
        self._quiet = False

    def keyboardSearch(self, search: str | None) -> None:
        """Do nothing, or an unavailable grade key would jump to an id that starts with it."""
