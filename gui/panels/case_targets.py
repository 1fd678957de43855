"""A case's targets, folded to one line."""

from typing import Any

from PyQt6.QtCore import QModelIndex, pyqtSignal

from core.results.cases import answer
from core.results.cases.case import Case, histology_in_words, why_no_call
from core.results.margins import call_of
from core.words import count, probability
from gui.chips import CALL_ROLE, CallDelegate
from gui.expander import Expander
from gui.panels.legend import swatch
from gui.panels.tables import LazyTable, Role
from gui.widgets import tooltip

_HEADER = ("Target", "Margin", "Specimen", "Raman", "Tumor probability", "Histology there")
_MARGIN, _SPECIMEN, _RAMAN, _P_TUMOR, _HISTOLOGY = range(1, 6)
_MOST_IN_VIEW = 8


class CaseTargets(Expander):
    opened = pyqtSignal(int)

    def __init__(self) -> None:
        self.table = table = LazyTable("Targets")
        super().__init__("", table)
        self._case: Case | None = None
        table.setItemDelegateForColumn(_RAMAN, CallDelegate(table))
        table.activated.connect(self._open)
        self.toggled.connect(lambda: table.fit_columns(220))

    def show_case(self, case: Case, is_blind: bool) -> None:
        self._case, rows, table = case, case.rows, self.table
        loose = answer.without_a_margin(case).removesuffix(".")
        is_all_loose = len(case.loose_rows) == len(rows)
        title = count(len(rows), "target") + (f", among them {loose}" if loose else "")
        self.set_title(loose if is_all_loose else title)
        self.setVisible(bool(rows))
        table.fill(_HEADER[:_RAMAN] if is_blind else _HEADER, len(rows), self._cell)
        table.setColumnHidden(_MARGIN, is_all_loose)
        table.setColumnHidden(_SPECIMEN, not any(row.target.details.specimen for row in rows))
        table.setColumnHidden(_HISTOLOGY, not answer.has_spot_histology(case))
        rows_px = min(len(rows), _MOST_IN_VIEW) * table.rowHeight(0)
        table.setFixedHeight(table.titles.sizeHint().height() + rows_px + 2)
        if self.is_open:
            table.fit_columns(220)

    def _cell(self, index: int, column: int, role: int) -> Any:
        assert self._case
        row = self._case.rows[index]
        if role == Role.DisplayRole:
            details = row.target.details
            return (
                details.label,
                details.margin,
                details.specimen,
                "" if row.opinion else "Not scored",
                "" if row.p_tumor is None else probability(row.p_tumor),
                histology_in_words(row, self._case.snapshot),
            )[column]
        if role == CALL_ROLE and column == _RAMAN and row.opinion:
            return call_of(row)
        if role == Role.DecorationRole and column == _P_TUMOR and row.bin:
            return swatch(row.bin)
        return tooltip(why_no_call(row)) if role == Role.ToolTipRole and column == _RAMAN else None

    def _open(self, index: QModelIndex) -> None:
        if self._case:
            self.opened.emit(self._case.rows[index.row()].key)
