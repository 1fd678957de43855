"""From a grade's key to the next field and spectrum, in the real window."""

import os

import numpy as np
from PyQt6.QtCore import QEventLoop
from PyQt6.QtWidgets import QApplication

from tests.benchmarks.slide import resident_mb
from tests.benchmarks.timing import command, say, seconds
from tests.gui.driver import Driver, pause


def run(folder):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    demo, app = folder / "demo.study", QApplication([])
    command("demo", demo, "--no-window")
    os.environ["RAMAN_REVIEW_HOME"] = str(folder)
    user = Driver()
    user.open(demo, "Benchmark")
    view, canvas, times = user.see_slide(), user.page.spectrum.canvas, []

    def grade():
        user.press("2")
        while not (view.is_sharp and canvas._backdrop):
            app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        app.processEvents()

    for _ in range(150):
        pause(250)  # a very quick reader
        times.append(seconds(grade))
    full = np.median([seconds(canvas.draw) for _ in range(9)])
    figure = "{:.0f} ms at the median, {:.0f} ms at the 95th percentile".format(
        *np.percentile(times, [50, 95]) * 1000
    )
    say(
        "Key press to next field and spectrum",
        figure,
        f"{full * 1000:.0f} ms for one full redraw of the spectrum",
    )
    say("The whole window's memory after 150 fields", f"{resident_mb():.0f} MB", "none")
    user.leave()
