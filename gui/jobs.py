"""Long work, off the GUI thread."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakSet

from PyQt6 import sip
from PyQt6.QtCore import QObject, Qt, pyqtSignal
from PyQt6.QtWidgets import QApplication, QDialog, QProgressBar, QWidget

from core.errors import Cancelled
from core.progress import Progress
from gui.messages import run_dialog
from gui.widgets import STRETCH, button, column, label, row

T = TypeVar("T")
_running: set["Job"] = set()
_requesters: WeakSet["Latest"] = WeakSet()
_BRIEF_S = 1.0
"""After a longer wait the user may be in another program, which must keep the focus."""


class Job(QObject):
    """Runs a function on a thread of its own, with progress and cancellation.

    Create it on the GUI thread, connect to it, then start it. Its signals arrive there.
    """

    progressed = pyqtSignal(float, str)
    finished = pyqtSignal()
    _ended = pyqtSignal()

    def __init__(self, work: Callable[[Progress], Any]) -> None:
        super().__init__()
        self._work, self._reported_at = work, 0.0
        self._value: Any = None
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="job")
        self.cancelled = False
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    def start(self) -> None:
        _running.add(self)
        self._thread.start()

    def cancel(self) -> None:
        self.cancelled = True

    def result(self) -> Any:
        """Return what the finished work returned, or raise its error again here."""
        if self._error:
            raise self._error
        return self._value

    def _report(self, done: float, doing: str) -> None:
        if self.cancelled:
            raise Cancelled
        if time.monotonic() - self._reported_at > 0.05:
            self._reported_at = time.monotonic()
            self.progressed.emit(done, doing)

    def _run(self) -> None:
        try:
            self._value = self._work(self._report)
        except Exception as error:
            self._error = error
        self._ended.emit()

    def _finish(self) -> None:
        self._thread.join()
        if self in _running:
            _running.discard(self)
            self.finished.emit()


def stop_all() -> None:
    """Cancel every job and wait for it. None of them then reports that it finished."""
    for job in _running:
        job.cancel()
    while _running:
        _running.pop()._thread.join()


def is_idle() -> bool:
    return not _running


class Latest:
    """Background requests of which only the newest is answered. One runs at a time."""

    def __init__(self) -> None:
        self._job: Job | None = None
        self._next: Callable[[], None] | None = None
        _requesters.add(self)

    def request(
        self,
        work: Callable[[Progress], T],
        then: Callable[[T], object],
        shown: "ProgressRow | None" = None,
    ) -> None:
        def start() -> None:
            self._job = job = Job(work)
            job.finished.connect(lambda: self._start() if job.cancelled else then(job.result()))
            if shown:
                shown.watch(job, "Starting")
            job.start()

        self.drop()
        self._next = start
        if self._job not in _running:
            self._start()

    def drop(self) -> None:
        self._next = None
        if self._job:
            self._job.cancel()

    def _start(self) -> None:
        start, self._next = self._next, None
        if start:
            start()


def drop_requests() -> None:
    """Drop every pending request. Call it before deleting the widgets that await answers."""
    for requester in list(_requesters):
        requester.drop()


class ProgressRow(QWidget):
    """A job's progress with its Cancel button."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.bar = label(), QProgressBar()
        self.bar.setRange(0, 1000)
        self.bar.setTextVisible(False)
        self.cancel_button = button("Cancel", self.cancel)
        self._job: Job | None = None

    def watch(self, job: Job, doing: str) -> None:
        self._job = job
        self.cancel_button.setEnabled(True)
        self._show(0, doing)
        job.progressed.connect(self._show)

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
        self.cancel_button.setEnabled(False)
        self.words.setText("Cancelling…")

    def _show(self, done: float, doing: str) -> None:
        if self.cancel_button.isEnabled():
            self.words.setText(f"{doing[:60]}…")
            self.bar.setValue(round(done * 1000))


class _Waiting(QDialog):
    def __init__(self, parent: QWidget, title: str, job: Job) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        self._progress = shown = ProgressRow()
        shown.setLayout(column(shown.words, shown.bar, row(STRETCH, shown.cancel_button)))
        self.setLayout(column(shown, margin=16))
        shown.watch(job, title)
        job.finished.connect(self.accept)

    def reject(self) -> None:
        self._progress.cancel()


def _give_the_keys_back(parent: QWidget) -> None:
    """On X11, a dialog that closes before it got the focus can leave every window without it."""
    window = QApplication.activeModalWidget() or parent.window()
    if window and window.isVisible():
        window.activateWindow()


def wait_for(parent: QWidget, title: str, work: Callable[[Progress], T]) -> T:
    """Run the work behind a progress dialog. Raises what it raised, or Cancelled."""
    job = Job(work)
    dialog = _Waiting(parent, title, job)
    job.start()
    shown_at = time.monotonic()
    run_dialog(dialog)
    if time.monotonic() - shown_at < _BRIEF_S and not sip.isdeleted(parent):
        _give_the_keys_back(parent)
    result: T = job.result()
    return result
