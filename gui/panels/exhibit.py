"""One study-wide figure or table on screen."""

from typing import Any

from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from PyQt6.QtCore import QModelIndex, Qt, pyqtSignal
from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QAbstractItemView, QStackedWidget

from core.report.exhibits.base import Exhibit, Links
from core.report.style import new_figure
from gui.panels.tables import LazyTable, Role
from gui.widgets import EmptyState

_MOST_WRAPPED_ROWS = 300


class ExhibitView(QStackedWidget):
    picked = pyqtSignal(list)

    def __init__(self) -> None:
        super().__init__()
        self.exhibit: Exhibit | None = None
        self.links: Links = {}
        self.canvas = FigureCanvasQTAgg(new_figure())
        self.canvas.mpl_connect("button_release_event", self._figure_clicked)
        self.table, self.empty = LazyTable("Table"), EmptyState()
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.table.setWordWrap(True)
        self.table.clicked.connect(self._cell_chosen)
        self.table.activated.connect(self._cell_chosen)
        for part in (self.empty, self.canvas, self.table):
            self.addWidget(part)

    def show_exhibit(self, exhibit: Exhibit | None) -> None:
        self.exhibit, self.links = exhibit, {}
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
            table = exhibit.table

            def cell(row: int, column: int, role: int) -> Any:
                if (
                    role == Role.ForegroundRole
                    and (column == 0 or (row, column) in table.targets)
                    and table.targets_at(row, column)
                ):
                    return self.palette().link()
                return table.rows[row][column] if role == Role.DisplayRole else None

            self.table.fill(table.header, len(table.rows), cell)
            self.setCurrentWidget(self.table)
            self.table.fit_columns(270)
            self._fit_rows()

    def _fit_rows(self) -> None:
        if self.table.cells.size <= _MOST_WRAPPED_ROWS:
            for row in range(self.table.cells.size):
                self.table.setRowHeight(row, self.table.sizeHintForRow(row) + 10)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._fit_rows()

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
