"""A table whose cells are worked out only when they come into view."""

from collections.abc import Callable, Sequence
from typing import Any

from PyQt6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PyQt6.QtGui import QIcon
from PyQt6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

Role = Qt.ItemDataRole
CellAt = Callable[[int, int, int], Any]
"""From row, column and role to a value."""


class LazyModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.header: Sequence[str] = ()
        self.size = 0
        self.cell_at: CellAt = lambda *_: None
        self.header_icons: dict[int, QIcon] = {}
        self.editors: dict[int, Callable[[int, str], None]] = {}

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return self.size

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.header)

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        return self.cell_at(
            index.row(), index.column(), Role.DisplayRole if role == Role.EditRole else role
        )

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.header):
            return None
        if role == Role.DecorationRole:
            return self.header_icons.get(section)
        return self.header[section] if role == Role.DisplayRole else None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if index.column() in self.editors else flags

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        self.editors[index.column()](index.row(), str(value))
        return True


class LazyTable(QTableView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.cells = LazyModel(self)
        self.setModel(self.cells)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        rows, titles = self.verticalHeader(), self.horizontalHeader()
        assert rows is not None and titles is not None
        rows.hide()
        rows.setDefaultSectionSize(self.fontMetrics().height() + 13)
        titles.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        titles.setHighlightSections(False)
        titles.setStretchLastSection(True)
        titles.setMinimumSectionSize(24)
        titles.setResizeContentsPrecision(60)
        self.titles: QHeaderView = titles

    def fill(self, header: Sequence[str], size: int, cell_at: CellAt) -> None:
        self.cells.beginResetModel()
        self.cells.header = header
        self.cells.size = size
        self.cells.cell_at = cell_at
        self.cells.endResetModel()

    def fit_columns(self, widest: int) -> None:
        for index in range(len(self.cells.header)):
            wanted = max(self.sizeHintForColumn(index), self.titles.sectionSizeHint(index))
            self.setColumnWidth(index, min(wanted + 8, widest))
