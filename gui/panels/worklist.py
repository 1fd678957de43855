"""A list of targets with a current one."""

from collections.abc import Callable, Sequence
from typing import Any

from PyQt6.QtCore import QItemSelectionModel, QModelIndex, Qt, pyqtSignal
from PyQt6.QtGui import QResizeEvent

from core.review.worklist import Row
from gui.panels.tables import LazyTable

_SELECT = QItemSelectionModel.SelectionFlag
_USUAL_ID_PX = 80
_LAST_COLUMN_PX = 90


class Worklist(LazyTable):
    """A table of targets. It emits `chosen` only for the user's own choices."""

    chosen = pyqtSignal(int)

    def __init__(self, header: Sequence[str], cell: Callable[[Row, int, int], Any]) -> None:
        super().__init__("Targets")
        self._header, self._cell, self._quiet = header, cell, False
        self.rows: list[Row] = []
        self._index: dict[int, int] = {}
        self._id_px = 0, 0
        """The width that would show every id whole, and the least that the ids get."""
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def set_rows(self, rows: list[Row], with_patients: bool) -> None:
        same = [row.key for row in rows] == list(self._index)
        was, self.rows = self.rows, rows
        if not same or not rows:
            self._index = {row.key: index for index, row in enumerate(rows)}
            self.setColumnHidden(1, False)  # or it would be measured as nothing
            self.fill(self._header, len(rows), lambda r, c, role: self._cell(self.rows[r], c, role))
            self.fit_columns(_USUAL_ID_PX)
            self._id_px = self.sizeHintForColumn(0) + 8, self.columnWidth(0)
        else:
            self._redraw_changed(was)
        self.setColumnHidden(1, not with_patients)
        self._widen_ids()

    def _redraw_changed(self, was: list[Row]) -> None:
        """Redraw the rows in view that changed. A row that did not is the same object."""
        first = max(0, self.rowAt(0))
        last = min(len(was), first + self.height() // max(1, self.rowHeight(0)) + 2)
        for index in range(first, last):
            if self.rows[index] is not was[index]:
                for column in range(len(self._header)):
                    self.update(self.cells.index(index, column))

    def _widen_ids(self) -> None:
        """Give long ids whatever room the other columns can spare."""
        wanted, least = self._id_px
        if wanted > least and (viewport := self.viewport()):
            between = sum(map(self.columnWidth, range(1, len(self._header) - 1)))
            spare = viewport.width() - between - _LAST_COLUMN_PX
            self.setColumnWidth(0, max(least, min(wanted, spare)))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._widen_ids()

    def has(self, key: int | None) -> bool:
        return key in self._index

    def mark(self, key: int | None) -> None:
        self._quiet = True
        if key in self._index and (selection := self.selectionModel()):
            index = self.cells.index(self._index[key], 0)
            if index.row() != self.currentIndex().row() or not self.selectedIndexes():
                # The view's own method would add to the selection while Ctrl is down.
                selection.setCurrentIndex(index, _SELECT.ClearAndSelect | _SELECT.Rows)
                self.scrollTo(index)
        else:
            self.setCurrentIndex(QModelIndex())
        self._quiet = False

    def selected_keys(self) -> list[int]:
        return [
            self.rows[row].key for row in sorted({index.row() for index in self.selectedIndexes()})
        ]

    def neighbor(self, key: int | None, step: int) -> Row | None:
        index = self._index[key] + step if key in self._index else 0
        return self.rows[index] if 0 <= index < len(self.rows) else None

    def next_where(self, key: int | None, wanted: Callable[[Row], bool]) -> Row | None:
        """Return the first wanted row after `key`, going round to the top."""
        start = self._index[key] + 1 if key in self._index else 0
        around = (self.rows[(start + step) % len(self.rows)] for step in range(len(self.rows)))
        return next((row for row in around if row.key != key and wanted(row)), None)

    def currentChanged(self, current: QModelIndex, previous: QModelIndex) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and not self._quiet:
            self.chosen.emit(self.rows[current.row()].key)

    def focusInEvent(self, event: Any) -> None:
        self._quiet = True  # Qt makes the first row current when an empty-handed list gets focus
        super().focusInEvent(event)
        self._quiet = False

    def keyboardSearch(self, search: str | None) -> None:
        """Do nothing, or an unavailable grade key would jump to an id that starts with it."""
