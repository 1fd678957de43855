"""Who is at the window."""

from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from core.actions import readers
from core.errors import Cancelled, UserError
from core.results.reader_view import ReaderView
from core.study.store import Study
from gui import preferences
from gui.messages import ask, ask_text, run_dialog
from gui.widgets import button, column, label, row

_KEY = Qt.ItemDataRole.UserRole


class ReaderDialog(QDialog):
    def __init__(
        self, parent: QWidget, study: Study, view: ReaderView, current: int | None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Who is reading?")
        self.setMinimumWidth(440)
        self._study, self._view, self._current = study, view, current
        self.reader = 0
        self.name, self.known, self.problem = (
            QLineEdit(),
            QListWidget(),
            label(role="bad", wrap=True),
        )
        self.name.setPlaceholderText("Your name or initials")
        self.name.setReadOnly(bool(study.read_only))
        self.known.setMaximumHeight(130)
        self.known.currentItemChanged.connect(self._picked)
        self.known.itemDoubleClicked.connect(self.accept)
        self.rename = button("Rename…", self._rename)
        standard = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(standard.Ok | standard.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        intro = (
            "Grades and decisions are stored under this name. A new name starts a blind pass of "
            "its own."
        )
        if study.read_only:
            intro = (
                f"This study is read-only here, because {study.read_only}. Choose one of its "
                "readers."
            )
        parts = (
            label(intro, wrap=True),
            self.name,
            self.known,
            self.problem,
            row(self.rename, buttons),
        )
        self.setLayout(column(*parts, margin=16, spacing=8))
        self._list(view.snapshot.readers[current] if current else preferences.text("reader"))
        self.name.selectAll()
        self.name.setFocus()

    def _list(self, name: str) -> None:
        self.known.clear()
        snapshot, size = self._view.snapshot, len(self._view.rows)
        offered = readers.people(snapshot) or (snapshot.readers if self._study.read_only else {})
        for key, known in offered.items():
            graded = self._view.graded_by(key)
            QListWidgetItem(f"{known} — {graded:,} of {size:,} graded", self.known).setData(
                _KEY, key
            )
            if known == name:
                self.known.setCurrentRow(self.known.count() - 1)
        self.known.setVisible(self.known.count() > 0)
        self.rename.setVisible(self.known.count() > 0 and not self._study.read_only)
        self.name.setText(name if self.known.currentItem() or not self._study.read_only else "")

    def _picked(self, item: QListWidgetItem | None) -> None:
        if item:
            self.name.setText(self._view.snapshot.readers[item.data(_KEY)])

    def _rename(self) -> None:
        key = self._view.snapshot.reader_named(self.name.text())
        if key is None:
            raise UserError("Choose the reader to rename in the list.")
        name = ask_text(self, "Rename reader", "New name:", self._view.snapshot.readers[key])
        readers.rename_reader(self._study, self._current or key, key, name)
        self._view = ReaderView(self._study, self._view.reader, self._view)
        self._list(self._view.snapshot.readers[key])

    def accept(self) -> None:
        try:
            self.reader = readers.sign_in(self._study, self.name.text())
        except UserError as error:
            self.problem.setText(str(error))
            return
        preferences.remember("reader", readers.name_of(self._study, self.reader))
        super().accept()


def ask_reader(parent: QWidget, study: Study, view: ReaderView, current: int | None = None) -> int:
    dialog = ReaderDialog(parent, study, view, current)
    if not run_dialog(dialog):
        raise Cancelled
    return dialog.reader


def confirm_packets_reader(parent: QWidget, path: Path, name: str) -> None:
    """A packet knows its reader. Ask only on a computer where somebody else usually reads."""
    usual = preferences.text("reader")
    if usual and usual.casefold() != name.casefold() and path not in preferences.recent_studies():
        question = (
            f"This packet is for {name}. Whatever you do in it is stored under that name.\n\nIf "
            "it has come back to you, open your study and import it there. Opening it would show "
            "you their grades."
        )
        ask(parent, question, f"I am {name}".replace("&", "&&"))
