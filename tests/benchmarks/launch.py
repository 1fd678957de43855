"""From the command to an open study, beside an empty plot in a Qt window."""

import os

import numpy as np

from core.actions import readers
from core.study.place import Place
from core.study.store import Study
from tests.benchmarks import studies
from tests.benchmarks.timing import python, say

ROUNDS = 7

# The real start-up, stopped once `is_drawn` holds of the window.
LAUNCH = """
import os, main
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication
def watch():
    for window in QApplication.topLevelWidgets():
        if type(window).__name__ == "MainWindow" and ({is_drawn}):
            QApplication.processEvents()
            os._exit(0)
    QTimer.singleShot(2, watch)
run = QApplication.exec
QApplication.exec = lambda app: (QTimer.singleShot(0, watch), run())
main.main()
"""
_PAGE = "window.view and (page := window.view.page)"
PAGES = {
    "patients": f"{_PAGE} and page.patients",
    "grade": f"{_PAGE} and page.slide.view.is_sharp and page.spectrum.canvas._backdrop",
}
PROGRESS = "(box := QApplication.activeModalWidget()) and box.windowTitle().startswith('Building')"
BARE_WINDOW = """
import os
from PyQt6.QtWidgets import QApplication
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
app = QApplication([]); canvas = FigureCanvasQTAgg(); canvas.figure.add_subplot()
canvas.show(); app.processEvents()
os._exit(0)
"""


def left_on(page, folder):
    path = studies.demo(folder / page)
    with Study(path) as study:
        readers.remember_place(study, min(study.snapshot.readers), Place(page=page))
    return path


def launches(folder):
    """Return each launch's arguments to Python, by its name."""
    found = {
        f"Launch to the open demo, on {page.capitalize()}": (is_drawn, left_on(page, folder))
        for page, is_drawn in PAGES.items()
    }
    found["Launch to the progress of building the demo"] = PROGRESS, folder / "new.study"
    return {
        work: ("-c", LAUNCH.format(is_drawn=is_drawn), "demo", path)
        for work, (is_drawn, path) in found.items()
    }


def run(folder):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["RAMAN_REVIEW_HOME"] = str(folder)
    lines = launches(folder)
    in_turns = [("-c", BARE_WINDOW), *lines.values()]
    bare, *ours = np.median([[python(*line) for line in in_turns] for _ in range(ROUNDS)], axis=0)
    for work, took in zip(lines, ours, strict=True):
        say(
            work,
            f"{took:.2f} s, {took / bare:.2f}× (goal: at most 1.4×)",
            f"{bare:.2f} s to an empty plot in a Qt window",
        )
