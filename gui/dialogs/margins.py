"""Giving several of a patient's targets their specimen and margin."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from PyQt6.QtWidgets import QAbstractItemView, QComboBox, QDialog, QFormLayout, QWidget

from core.actions import specimens
from core.errors import UserError
from core.results.margin_cautions import late_margin_caution
from core.review.worklist import Row
from core.study.records import MARGINS
from gui.panels.tables import LazyTable, Role
from gui.session import Session
from gui.widgets import STRETCH, button, column, label, row

_INTRO = (
    "Select targets (Shift or Ctrl for several), choose their margin or type your own word, and "
    "press Set. Name a specimen only if the patient has more than one."
)


def editable_choice(name: str, options: Iterable[str]) -> QComboBox:
    made = QComboBox()
    made.setAccessibleName(name)
    made.setEditable(True)
    made.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    made.addItems(dict.fromkeys(["", *options]))
    return made


class MarginsDialog(QDialog):
    def __init__(
        self, parent: QWidget, session: Session, patient: int | None, selected: Collection[int] = ()
    ) -> None:
        super().__init__(parent)
        self._session = session
        self._keys = [r.key for r in session.view.rows.values() if r.target.patient == patient]
        self.setWindowTitle(
            f"Margins of {session.snapshot.patient_label(patient) or 'the targets'}"
        )
        self.resize(480, 520)
        self.table = LazyTable("Targets")
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.MultiSelection)
        self.table.fill(("Target", "Margin", "Specimen"), len(self._keys), self._cell)
        for index, key in enumerate(self._keys):
            if key in selected:
                self.table.selectRow(index)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        known = [target.details for target in session.snapshot.targets.values()]
        self.margin = editable_choice(
            "Margin", [*MARGINS, *sorted({details.margin for details in known})]
        )
        specimens_in_use = (session.snapshot.targets[key].details.specimen for key in self._keys)
        self.specimen = editable_choice("Specimen", specimens_in_use)
        self._shown = "", ""
        fields = QFormLayout()
        fields.addRow("Margin", self.margin)
        fields.addRow("Specimen", self.specimen)
        set_button = button("Set", self._set, "primary")
        set_button.setDefault(True)
        buttons = row(STRETCH, set_button, button("Close", self.accept))
        self.caution = label(role="caution", wrap=True)
        intro = label(_INTRO, wrap=True)
        self.setLayout(column(intro, (self.table, 1), fields, self.caution, buttons, margin=14))
        if selection := self.table.selectionModel():
            selection.selectionChanged.connect(self._show_shared)
        self._show_shared()

    def _row(self, index: int) -> Row:
        return self._session.view.rows[self._keys[index]]

    def _cell(self, index: int, column: int, role: int) -> str | None:
        details = self._row(index).target.details
        cells = details.label, details.margin, details.specimen
        return cells[column] if role == Role.DisplayRole else None

    def _selected(self) -> list[Row]:
        return [self._row(i) for i in sorted({cell.row() for cell in self.table.selectedIndexes()})]

    def _show_shared(self) -> None:
        """Show the selected targets' specimen and margin, or nothing where they differ."""
        details = [target.target.details for target in self._selected()]
        values = {target.specimen for target in details}, {target.margin for target in details}
        specimen, margin = (distinct.pop() if len(distinct) == 1 else "" for distinct in values)
        self._shown = specimen, margin
        self.specimen.setCurrentText(specimen)
        self.margin.setCurrentText(margin)

    def _set(self) -> None:
        keys = [target.key for target in self._selected()]
        if not keys:
            raise UserError("Select one or more targets first.")
        typed = self.specimen.currentText(), self.margin.currentText()
        specimen, margin = (
            None if new == old else new for new, old in zip(typed, self._shown, strict=True)
        )
        chosen = [row.target for row in self._selected()] if margin else []
        changes = [(target, replace(target.details, margin=margin or "")) for target in chosen]
        self._session.do(specimens.set_margin, keys, specimen, margin)
        self.caution.setText(late_margin_caution(changes))
        self._show_shared()
        if viewport := self.table.viewport():
            viewport.update()
