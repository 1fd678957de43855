"""From a grade's key to the next field and spectrum, in the real window."""

import os

import numpy as np
from PyQt6.QtCore import QEventLoop
from PyQt6.QtWidgets import QApplication

from core.actions import grading
from tests.benchmarks import studies
from tests.benchmarks.slide import resident_mb
from tests.benchmarks.timing import say, seconds
from tests.gui.driver import Driver, pause

FIELDS = 100


def storing_ms(user):
    session, times = user.session, []
    for grade in (0, 100) * 5:
        pause(100)
        times.append(seconds(grading.grade, session.study, session.reader, user.page.key, grade))
    return np.median(times) * 1000


def grade_fields(app, study, name):
    user = Driver()
    user.open(study, "Benchmark")
    view, canvas = user.see_slide(), user.page.spectrum.canvas
    times, redraws = [], []

    def grade():
        user.press("2")
        while not (view.is_sharp and canvas._backdrop):
            app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        app.processEvents()

    for _ in range(FIELDS):
        pause(250)  # a very quick reader
        times.append(seconds(grade))
        redraws.append(seconds(canvas.draw))
    assert user.page.status.words.text().startswith(f"{FIELDS} of")
    full = np.median(redraws)
    median, slow = np.percentile(times, [50, 95])
    figure = (
        f"{median * 1000:.0f} ms at the median, and {slow * 1000:.0f} ms at the 95th percentile, "
        f"{slow / full:.2f}× (goal: at most 0.67×)"
    )
    say(
        f"Key press to next field and spectrum, {name}",
        figure,
        f"{full * 1000:.1f} ms for one full redraw of the spectrum",
    )
    say("Of that, storing the grade on disk", f"{storing_ms(user):.1f} ms at the median", "none")
    say(f"The whole window's memory after those {FIELDS}", f"{resident_mb():.0f} MB", "none")
    user.leave()


def run(folder):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["RAMAN_REVIEW_HOME"] = str(folder)
    demo, crowded, app = studies.demo(folder), studies.crowded(folder), QApplication([])
    grade_fields(app, demo, "in the demo")
    grade_fields(app, crowded, f"with {studies.CROWD:,} targets on one slide")
