"""Starting the window."""

import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication

from gui import jobs
from gui.main_window import MainWindow
from gui.messages import catch_errors, tell
from gui.preloading import Preloader


def show_error(text: str) -> None:
    """Show the error of a command that failed before there was a window."""
    _app = QApplication.instance() or QApplication(sys.argv[:1])
    tell(None, text, warning=True)


def run(path: Path | None, demo: bool, once_loaded: Callable[[], object]) -> None:
    app = QApplication(sys.argv[:1])
    app.setApplicationName("Raman Review")
    app.setDesktopFileName("raman-review")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # safe, since every change is already committed
    catch_errors()
    window = MainWindow()
    window.show()
    if path:
        QTimer.singleShot(0, partial(window.open_demo if demo else window.open_study, path))
    Preloader(app).finished.connect(once_loaded)
    app.exec()
    jobs.stop_all()
