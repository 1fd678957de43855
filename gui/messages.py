"""Telling and asking the user."""

import logging
import sys
import threading
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PyQt6 import sip
from PyQt6.QtCore import QEvent, QSize, Qt, pyqtSignal
from PyQt6.QtWidgets import (
    QApplication,
    QDialog,
    QFileDialog,
    QInputDialog,
    QListView,
    QMainWindow,
    QMessageBox,
    QTreeView,
    QWidget,
)

from core import __version__
from core.errors import Cancelled, UserError
from core.home import home
from core.study.faults import DamagedStudy
from gui import preferences

_showing: set[str] = set()
_FRAME = QSize(16, 48)
"""Room for a dialog's title bar and edges."""


class StudyWindow(QMainWindow):
    """A window that is told of damage to a study, wherever that was found, to offer a backup."""

    damaged = pyqtSignal(DamagedStudy)


def run_dialog(dialog: QDialog) -> bool:
    """Wait for the dialog. It can be read until control returns to the event loop."""
    if dialog.testAttribute(Qt.WidgetAttribute.WA_Resized) and (screen := dialog.screen()):
        dialog.resize(dialog.size().boundedTo(screen.availableSize() - _FRAME))
    dialog.ensurePolished()
    for view in dialog.findChildren((QListView, QTreeView)):
        # Or rows keep the height that they had before the style sheet applied.
        QApplication.sendEvent(view, QEvent(QEvent.Type.StyleChange))
    try:
        return bool(dialog.exec())
    finally:
        if not sip.isdeleted(dialog):  # as it is when its parent went first
            dialog.deleteLater()


def _box(parent: QWidget | None, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "Raman Review", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box


def tell(parent: QWidget | None, text: str, warning: bool = False) -> None:
    if text in _showing:  # a fault in drawing would otherwise repeat without end
        return
    _showing.add(text)
    try:
        box = _box(
            parent,
            QMessageBox.Icon.Warning if warning else QMessageBox.Icon.Information,
            text[:1500],
        )
        if len(text) > 1500:
            box.setDetailedText(text)
        run_dialog(box)
    finally:
        _showing.discard(text)


def ask(parent: QWidget, text: str, *answers: str, safe: int | None = None) -> int:
    """Ask a question, and return the index of the answer or raise Cancelled.

    Enter gives the `safe` answer or, without one, cancels.
    """
    box = _box(parent, QMessageBox.Icon.Question, text)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    cancel = box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(cancel if safe is None else buttons[safe])
    run_dialog(box)
    for index, answer_button in enumerate(buttons):
        if box.clickedButton() is answer_button:
            return index
    raise Cancelled


def ask_text(parent: QWidget, title: str, prompt: str, text: str = "") -> str:
    answer, accepted = QInputDialog.getText(parent, title, prompt, text=text)
    if not accepted:
        raise Cancelled
    return answer


def _chosen(names: list[str]) -> list[Path]:
    if not any(names):
        raise Cancelled
    preferences.remember("folder", str(Path(names[0]).parent))
    return [Path(name) for name in names]


def _folder() -> str:
    return preferences.text("folder", str(Path.home()))


def ask_file(parent: QWidget, title: str, kinds: str = "All files (*)") -> Path:
    return _chosen([QFileDialog.getOpenFileName(parent, title, _folder(), kinds)[0]])[0]


def ask_files(parent: QWidget, title: str) -> list[Path]:
    return _chosen(QFileDialog.getOpenFileNames(parent, title, _folder())[0])


def ask_folder(parent: QWidget, title: str) -> Path:
    return _chosen([QFileDialog.getExistingDirectory(parent, title, _folder())])[0]


def ask_where_to_save(parent: QWidget, title: str, stem: str, kinds: dict[str, str]) -> Path:
    """Ask for a path that ends in one of `kinds`, which maps suffixes to descriptions."""
    filters = {f"{words} (*{suffix})": suffix for suffix, words in kinds.items()}
    start = str(Path(_folder()) / stem)
    name, picked = QFileDialog.getSaveFileName(parent, title, start, ";;".join(filters))
    path = _chosen([name])[0]
    if path.suffix.lower() not in kinds:
        path = path.with_name(path.name + filters.get(picked, next(iter(kinds))))
        if path.exists():
            ask(parent, f"{path.name} already exists. Replace it?", "Replace")
    return path


def log_path() -> Path:
    return home() / "errors.log"


def _log(error: BaseException) -> str:
    try:
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_path(), maxBytes=2**20, backupCount=1, encoding="utf-8")
    except OSError:
        return "The log could not be written."
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    details = type(error), error, error.__traceback__
    handler.handle(
        logging.makeLogRecord({"msg": f"Raman Review {__version__}", "exc_info": details})
    )
    handler.close()
    return f"The details are in {log_path()}."


def report_error(error: BaseException) -> None:
    if isinstance(error, Cancelled):
        return
    # Not the active window: that can be a dialog that has just closed and is about to be deleted.
    shown = (
        window
        for window in QApplication.topLevelWidgets()
        if isinstance(window, StudyWindow) and window.isVisible()
    )
    parent = QApplication.activeModalWidget() or next(shown, None)
    if isinstance(error, DamagedStudy) and error.backup and isinstance(parent, StudyWindow):
        parent.damaged.emit(error)
        return
    if isinstance(error, UserError):
        tell(parent, str(error), warning=True)
        return
    text = (
        f"Something unexpected went wrong ({type(error).__name__}: {error}). The last action may "
        f"not have been carried out; everything shown as saved is safe. {_log(error)}"
    )
    if threading.current_thread() is threading.main_thread():
        tell(parent, text, warning=True)


def catch_errors() -> None:
    """Show any error that leaves a slot from now on, and keep the window up."""

    def hook(
        _kind: type[BaseException], error: BaseException, _trace: TracebackType | None
    ) -> None:
        report_error(error)

    sys.excepthook = hook
