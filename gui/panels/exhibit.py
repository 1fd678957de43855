"""One study-wide figure or table on screen."""

import textwrap
from collections.abc import Sequence
from typing import Any

from PyQt6.QtCore import QModelIndex, QRect, Qt, pyqtSignal
from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QAbstractItemView, QStackedWidget

from core.report.exhibits.base import HEADER, Exhibit, Links, Table
from gui.panels.legend import color_square
from gui.panels.plot_canvas import PlotCanvas
from gui.panels.tables import LazyTable, Role
from gui.widgets import EmptyState

_MOST_WRAPPED_ROWS = 300
_NARROWEST_PX = 140
_SCROLL_BAR_PX = 24
_GAP_PX = 12
_CELL_PADDING_PX, _ROW_PADDING_PX = 18, 14
_MOST_ROOMY_COLUMNS = 6


def _short_lines(header: Sequence[str]) -> Sequence[str]:
    """Break the titles of a wide table into lines, since Qt would cut them off."""
    if len(header) <= _MOST_ROOMY_COLUMNS:
        return header
    return [textwrap.fill(title, 12, break_long_words=False) for title in header]


class ExhibitView(QStackedWidget):
    picked = pyqtSignal(list)

    def __init__(self) -> None:
        super().__init__()
        self.exhibit: Exhibit | None = None
        self.links: Links = {}
        self.canvas = PlotCanvas()
        self.canvas.mpl_connect("button_release_event", self._figure_clicked)
        self.table = LazyTable("Table")
        self.empty = EmptyState()
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.table.setWordWrap(True)
        self.table.clicked.connect(self._cell_chosen)
        self.table.activated.connect(self._cell_chosen)
        for part in (self.empty, self.canvas, self.table):
            self.addWidget(part)

    def show_exhibit(self, exhibit: Exhibit | None) -> None:
        self.exhibit = exhibit
        self.links = {}
        self.canvas.figure.clear()
        if exhibit is None:
            self.setCurrentWidget(self.empty)
        elif exhibit.draw:
            self.links = exhibit.draw(self.canvas.figure)
            self.setCurrentWidget(self.canvas)
            self.canvas.setCursor(
                Qt.CursorShape.PointingHandCursor if self.links else Qt.CursorShape.ArrowCursor
            )
            self.canvas.draw_idle()
        else:
            self._show_table(exhibit.table)

    def _show_table(self, table: Table) -> None:
        icons = {color: color_square(color) for color in set(table.swatches.values())}

        underlined = self.font()
        underlined.setUnderline(True)

        def cell(row: int, column: int, role: int) -> Any:
            if role in (Role.ForegroundRole, Role.FontRole):
                is_link = column == 0 or (row, column) in table.targets
                if not (is_link and table.targets_at(row, column)):
                    return None
                return underlined if role == Role.FontRole else self.palette().link()
            if role == Role.DecorationRole:
                return icons.get(table.swatches.get((row, column), ""))
            return table.rows[row][column] if role == Role.DisplayRole else None

        self.table.cells.header_icons = {
            column: icons[color] for (row, column), color in table.swatches.items() if row == HEADER
        }
        self.table.fill(_short_lines(table.header), len(table.rows), cell)
        self.setCurrentWidget(self.table)
        self._fit_table()

    def _fit_table(self) -> None:
        """Wrap the widest columns, as far as it takes to show them all."""
        table, room = self.table, self.width() - _SCROLL_BAR_PX
        table.titles.setStretchLastSection(False)
        wanted = [
            max(table.sizeHintForColumn(index), table.titles.sectionSizeHint(index)) + _GAP_PX
            for index in range(len(table.cells.header))
        ]
        widest = room
        while widest > _NARROWEST_PX and sum(min(width, widest) for width in wanted) > room:
            widest -= 10
        for index, width in enumerate(wanted):
            table.setColumnWidth(index, min(width, widest))
        table.titles.setStretchLastSection(True)
        if table.cells.size <= _MOST_WRAPPED_ROWS:
            for row in range(table.cells.size):
                table.setRowHeight(row, self._text_height(row) + _ROW_PADDING_PX)

    def _text_height(self, row: int) -> int:
        """Measure a row's wrapped text. Qt's own hint overlooks the style sheet's padding."""
        table, heights = self.table, []
        for column in range(len(table.cells.header)):
            text = str(table.cells.cell_at(row, column, Role.DisplayRole) or "")
            room = QRect(0, 0, table.columnWidth(column) - _CELL_PADDING_PX, 0)
            heights.append(
                table.fontMetrics().boundingRect(room, Qt.TextFlag.TextWordWrap, text).height()
            )
        return max(heights)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._fit_table()

    def _cell_chosen(self, index: QModelIndex) -> None:
        if self.exhibit and (keys := self.exhibit.table.targets_at(index.row(), index.column())):
            self.picked.emit(keys)

    def _figure_clicked(self, event: Any) -> None:
        keys: list[int] = []
        for artist, behind in self.links.items():
            is_hit, details = artist.contains(event)
            for point in details["ind"] if is_hit else ():
                keys += behind[point if len(behind) > 1 else 0]
        if keys:
            self.picked.emit(list(dict.fromkeys(keys)))
