"""Whole commands, each beside the part of it that is only loading libraries."""

import os
import shutil
from pathlib import Path
from statistics import median

from tests.benchmarks import studies
from tests.benchmarks.timing import command, python, say

# The real start-up, stopped once the slide is sharp and the spectrum is drawn.
LAUNCH = """
import os, sys, main, gui.app
from PyQt6.QtCore import QTimer
show = gui.app.MainWindow.show
def watch(window):
    page = window.view and window.view.page
    if page and page.slide.view.is_sharp and page.spectrum.canvas._backdrop:
        os._exit(0)
    QTimer.singleShot(5, lambda: watch(window))
gui.app.MainWindow.show = lambda window: (show(window), watch(window))
main.main()
"""
BARE_WINDOW = """
from PyQt6.QtWidgets import QApplication
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
app = QApplication([]); canvas = FigureCanvasQTAgg(); canvas.figure.add_subplot()
canvas.show(); app.processEvents()
"""


def run(folder):
    os.environ["RAMAN_REVIEW_HOME"] = str(folder)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    libraries = python("-c", "import sklearn.linear_model")
    baseline = f"{libraries:.1f} s to import scikit-learn"
    building = command("demo", studies.original("demo"), "--no-window")
    say("Building the demo", f"{building:.1f} s", baseline)
    demo, pdf = studies.demo(folder), folder / "demo.pdf"

    launch = median(python("-c", LAUNCH, "demo", demo) for _ in range(5))
    bare = median(python("-c", BARE_WINDOW) for _ in range(5))
    say(
        "Launch to an open study",
        f"{launch:.2f} s",
        f"{bare:.2f} s to an empty plot in a Qt window",
    )

    took, one = (
        command("report", demo, pdf, "--full"),
        command("report", demo, folder / "one.pdf", "--patient", "Sim 8"),
    )
    say(
        "The demo's full PDF",
        f"{took:.1f} s, {pdf.stat().st_size / 1e6:.1f} MB",
        f"{one:.1f} s for one patient without a slide",
    )

    if data := os.environ.get("RAMAN_REVIEW_TEST_DATA"):
        command("import", folder / "colon.study", Path(data) / "studies/colon/spectra.csv")
        copies = [shutil.copy(folder / "colon.study", folder / f"{n}.study") for n in range(3)]
        say(
            "train on the colon study",
            f"{median(command('train', c) for c in copies):.1f} s",
            baseline,
        )
