"""Loading the pages that are not on show yet, while the window waits for its reader."""

from importlib import import_module

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from gui import jobs

MODULES = (
    "gui.study_view",
    "gui.pages.patients",
    "matplotlib",
    "matplotlib.text",
    "matplotlib.axes",
    "gui.panels.spectrum",
    "gui.pages.grade",
    "gui.pages.cases",
    "gui.pages.review",
    "gui.pages.maps",
    "gui.pages.models",
)
"""In steps of at most about a tenth of a second, between which the window answers."""
_STEP_MS = 50


class Preloader(QTimer):
    """It works on the GUI thread, since two threads that import one package can trip each other."""

    finished = pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._left = list(MODULES)
        self._was_idle = False
        self.timeout.connect(self._step)
        self.start(_STEP_MS)

    def _step(self) -> None:
        """After a job, let one step pass, so that what the job brought is drawn first."""
        was_idle, self._was_idle = self._was_idle, jobs.is_idle()
        if not (was_idle and self._was_idle):
            return
        try:
            import_module(self._left.pop(0))
        finally:
            if not self._left:
                self.stop()
                self.finished.emit()
