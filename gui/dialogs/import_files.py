"""An import's files, each with its role, patient, specimen and margin, which can be changed."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import QAbstractItemModel, QModelIndex, QTimer, pyqtSignal
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from core.importing.entries import FileUse, Options, Role
from core.importing.merge import edited_patient
from gui import theme
from gui.panels.tables import LazyTable
from gui.panels.tables import Role as DataRole
from gui.widgets import choice, select

_HEADER = ("File", "Role", "Patient", "Specimen", "Margin", "Remark")
FILE, ROLE, PATIENT, SPECIMEN, MARGIN, REMARK = range(len(_HEADER))
_DETAILS = {PATIENT: "patient", SPECIMEN: "specimen", MARGIN: "margin"}
_HAS = {
    Role.TARGET: (PATIENT, SPECIMEN, MARGIN),
    Role.MAP: (PATIENT, SPECIMEN, MARGIN),
    Role.TABLE: (PATIENT, SPECIMEN, MARGIN),
    **dict.fromkeys([Role.BACKGROUND, Role.SLIDE, Role.PHOTO, Role.POINTS], (PATIENT,)),
    **dict.fromkeys([Role.CONTAMINANT, Role.AXIS, Role.SKIP], ()),
}


class _RoleChoice(QStyledItemDelegate):
    def __init__(self, table: "FileTable") -> None:
        super().__init__(table)
        self._table = table

    def initStyleOption(self, option: QStyleOptionViewItem | None, index: QModelIndex) -> None:
        super().initStyleOption(option, index)
        if option and self._table.files[index.row()].choices:
            option.text = f"{option.text} ▾"

    def createEditor(
        self, parent: QWidget | None, option: QStyleOptionViewItem, index: QModelIndex
    ) -> QWidget:
        use = self._table.files[index.row()]
        box = choice("Role", [(str(role), str(role)) for role in use.choices])
        box.setParent(parent)
        select(box, str(use.role))
        box.activated.connect(lambda: self.commitData.emit(box))
        box.activated.connect(lambda: self.closeEditor.emit(box))
        QTimer.singleShot(0, box.showPopup)
        return box

    def setEditorData(self, editor: QWidget | None, index: QModelIndex) -> None:
        """Do nothing: `createEditor` has already selected the role."""

    def setModelData(
        self, editor: QWidget | None, model: QAbstractItemModel | None, index: QModelIndex
    ) -> None:
        if isinstance(editor, QComboBox) and model:
            model.setData(index, editor.currentData())


class FileTable(LazyTable):
    changed = pyqtSignal(object)
    """Carries the argument for `Options.changed`."""

    def __init__(self) -> None:
        super().__init__("Files")
        self.files: Sequence[FileUse] = ()
        self._options = Options()
        self.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked
            | QAbstractItemView.EditTrigger.EditKeyPressed
            | QAbstractItemView.EditTrigger.AnyKeyPressed
        )
        self.setItemDelegateForColumn(ROLE, _RoleChoice(self))
        self.cells.editors = {column: partial(self._edited, column) for column in (ROLE, *_DETAILS)}
        self.clicked.connect(lambda index: index.column() == ROLE and self.edit(index))

    def show_files(self, files: Sequence[FileUse], options: Options) -> None:
        was, bar = self.currentIndex(), self.verticalScrollBar()
        scrolled = bar.value() if bar else 0
        self.files, self._options = files, options
        self.fill(_HEADER, len(files), self._cell)
        self.fit_columns(330)
        for column in (ROLE, *_DETAILS):
            self.setColumnWidth(column, max(self.columnWidth(column), 110))
        self.setCurrentIndex(self.cells.index(was.row(), was.column()))
        if bar:
            bar.setValue(scrolled)
        if troubled := [row for row, use in enumerate(files) if use.problem or use.is_in_doubt]:
            self.scrollTo(self.cells.index(troubled[0], FILE))

    def _text(self, use: FileUse, column: int) -> str:
        if column in _DETAILS:
            if not use.choices or column not in _HAS[use.role]:
                return ""
            value: str = getattr(use.provenance, _DETAILS[column])
            return edited_patient(value, self._options) if column == PATIENT else value
        return {FILE: use.name, ROLE: str(use.role), REMARK: _remark(use)}[column]

    def _cell(self, row: int, column: int, role: int) -> Any:
        use = self.files[row]
        if role == DataRole.ForegroundRole and (use.problem or use.is_in_doubt):
            return theme.color("bad" if use.problem else "caution")
        if role == DataRole.ForegroundRole and use.role is Role.SKIP:
            return theme.color("faint")
        return self._text(use, column) if role == DataRole.DisplayRole else None

    def edit(self, index: QModelIndex, *how: Any) -> Any:
        use = self.files[index.row()] if index.isValid() else None
        can = use and use.choices and index.column() in (ROLE, *_HAS[use.role])
        return super().edit(index, *how) if can else False

    def _edited(self, column: int, row: int, text: str) -> None:
        """Apply an edit to its row, or to all the selected rows if it is one of them."""
        selected = {index.row() for index in self.selectedIndexes()}
        files = [self.files[at] for at in (selected if row in selected else [row])]
        if all(self._text(use, column) == text for use in files):
            return
        if column == ROLE:
            roles = {str(use.path): Role(text) for use in files if text in use.choices}
            self.changed.emit({"roles": roles})
        else:
            details = {(use.path, _DETAILS[column]): text for use in files}
            self.changed.emit({"file_details": details})


def _remark(use: FileUse) -> str:
    if use.problem:
        return "Cannot be imported: see Problems"
    if use.is_in_doubt:
        return "Whose is it? Type its patient, or skip it"
    return use.assumed if use.choices else "Named in a table"
