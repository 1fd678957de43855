"""A dialog of labeled fields, which stays open until what was typed is accepted."""

import math
from collections.abc import Callable, Mapping

from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from core.errors import Cancelled, UserError
from gui.messages import run_dialog
from gui.widgets import column, label


class FormDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        title: str,
        intro: str,
        fields: Mapping[str, QWidget],
        apply: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(460)
        self.fields, self._apply = fields, apply
        self.problem, grid = label(role="bad", wrap=True), QFormLayout()
        for name, field in fields.items():
            if name or len(fields) > 1:
                grid.addRow(name.strip(), field)
            else:
                grid.addRow(field)
        standard = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(standard.Ok | standard.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.setLayout(
            column(label(intro, wrap=True), grid, self.problem, self.buttons, margin=16, spacing=10)
        )

    def accept(self) -> None:
        try:
            self._apply()
        except UserError as error:
            self.problem.setText(str(error))
            self.adjustSize()
        else:
            super().accept()

    def run(self) -> None:
        if not run_dialog(self):
            raise Cancelled


def number_field(value: float | None) -> QLineEdit:
    return QLineEdit("" if value is None else f"{value:.10g}")


def number_in(field: QLineEdit, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """Read a number with a decimal point or comma. Raise UserError if it is out of range."""
    try:
        value = float(field.text().replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(f"{name} must be a number.")
    if not low <= value <= high:
        raise UserError(f"{name} must be a number from {low:g} to {high:g}.")
    return value


def whole_number_field(value: int, low: int, high: int) -> QSpinBox:
    field = QSpinBox()
    field.setRange(low, high)
    field.setValue(value)
    return field
