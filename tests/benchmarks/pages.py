"""What else a reader does in the window, in a study of the usual size and in one ten times that."""

import os
import time
from collections import defaultdict
from functools import partial

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QMessageBox

from gui.dialogs.bench import BenchDialog
from gui.dialogs.next_patient import START
from gui.panels.case_margins import HISTOLOGY
from gui.preloading import Preloader
from tests.benchmarks import studies
from tests.benchmarks.timing import say
from tests.gui.driver import Driver, click_button, click_cell, pause, wait_until

SIZES = 20, 200
ROUNDS = 5


class Stopwatch:
    def __init__(self, user):
        self._user = user
        self.times = defaultdict(list)

    def time(self, work, do, until=lambda: True):
        """Time it until the window has been drawn, after a reader's short pause."""
        pause(300)
        start = time.perf_counter()
        do()
        wait_until(until)
        QApplication.processEvents()
        self.times[work].append(time.perf_counter() - start)

    def press(self, work, key):
        self._user.settle()
        self.time(work, partial(self._user.press, key))


def read(user, watch, number):
    """Each page is entered just after a change, when nothing of the last visit can be used."""
    watch.press("Going to Review", "Ctrl+2")
    watch.press("A decision in Review", "C")
    watch.press("Going to Patients", "Ctrl+4")
    watch.time("Opening a case", partial(click_cell, user.page.table, 10 + number, 0))
    table = user.page.panel.table
    click_cell(table, len(table.rows) - 1, HISTOLOGY)
    watch.time("Entering a margin's histology", partial(QTest.keyClick, table.menu, "C"))
    watch.press("Going to Grade", "Ctrl+1")
    watch.press("A grade", "2")
    watch.press("Going to Model", "Ctrl+3")


def at_the_bench(user, watch):
    def measure(bench):
        for spots in range(1, ROUNDS + 1):
            watch.time(
                "A call at the bench, from the file's saving",
                partial(QTest.keyClick, bench, Qt.Key.Key_Space),
                lambda spots=spots: sum(len(news.keys) for news in bench.files.told) == spots,
            )
        bench.reject()

    user.expect(QMessageBox, lambda box: click_button(box, START))
    user.expect(BenchDialog, measure)
    user.window.view.simulate.setVisible(True)
    user.choose("Watch a simulated instrument…")


def times_in(study):
    user = Driver()
    watch = Stopwatch(user)
    user.expect_reader(studies.READER)
    watch.time("Opening the study on Patients", partial(user.window.open_study, study))
    user.session.place.limited_review = True
    preloader = Preloader(user.window)
    wait_until(lambda: not preloader.isActive())
    for number in range(ROUNDS):
        read(user, watch, number)
    at_the_bench(user, watch)
    user.leave()
    return watch.times


def in_words(times):
    first = f" (the first time {times[0] * 1000:.0f} ms)" if len(times) > 1 else ""
    return f"{np.median(times) * 1000:.0f} ms{first}"


def run(folder):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["RAMAN_REVIEW_HOME"] = str(folder)
    _app = QApplication([])
    usual, large = (times_in(studies.clinical(folder, size)) for size in SIZES)
    for work in usual:
        say(
            f"{work}, with {SIZES[1]} patients and {SIZES[1] * studies.SPOTS:,} targets",
            in_words(large[work]),
            f"{in_words(usual[work])} with {SIZES[0]} patients",
        )
