"""What is put off at the start, and what is made ready ahead."""

import subprocess
import sys

import numpy as np
import pytest

from core.actions import targets
from core.errors import UserError
from gui.icons import named_icon
from gui.preloading import MODULES, Preloader
from tests.benchmarks.timing import ROOT
from tests.gui.driver import pause, wait_until
from tests.simulated import tissue


def is_as_redrawn(canvas):
    shown = np.array(canvas.buffer_rgba())
    canvas.draw()
    return np.array_equal(shown, canvas.buffer_rgba())


def test_the_patients_page_needs_no_plotting_library():
    code = "import sys, gui.app, gui.study_view, gui.pages.patients; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "gui.pages.patients" in loaded
    assert {"matplotlib", "qtawesome", "gui.pages.target_page"}.isdisjoint(loaded)


def test_the_other_pages_load_while_the_window_waits(user):
    finished = []
    Preloader(user.window).finished.connect(lambda: finished.append(True))
    wait_until(lambda: finished)
    assert sys.modules.keys() >= set(MODULES)


def test_a_page_that_cannot_be_loaded_is_reported_once(user, monkeypatch):
    monkeypatch.setattr("gui.preloading.MODULES", ("gui.pages.missing",))
    user.expect_message("gui.pages.missing")
    preloader = Preloader(user.window)
    wait_until(lambda: not user.expected)
    is_still_trying = preloader.isActive()
    preloader.stop()
    assert not is_still_trying


def test_an_icon_is_drawn_from_the_sets_font(user):
    ruler, pencil = (
        named_icon(name).pixmap(16).toImage() for name in ("ruler-line", "pencil-line")
    )
    assert ruler != pencil


def test_a_spectrum_that_was_read_ahead_gives_way_to_its_replacement(user, trained_path):
    user.open(trained_path, "CD")
    page, upcoming = user.page, user.page.next_due()
    before = user.session.view.evidence.processed(upcoming.target.spectrum).values
    pause(60)
    user.session.do(targets.set_spectrum, upcoming.key, tissue(seed=9)[0][0], None)
    user.press("2")
    user.settle()
    after = user.session.view.evidence.processed(page.current.target.spectrum).values
    assert page.key == upcoming.key and not np.allclose(before, after)
    assert np.array_equal(page.spectrum.canvas.plot.line.get_ydata(), after)


def test_a_decision_that_could_not_be_saved_leaves_the_reader_on_its_target(
    user, trained_path, monkeypatch
):
    def refuse(*_):
        raise UserError("The drive is away.")

    user.open(trained_path, first="review")
    user.page.list_all()
    key = user.page.key
    assert user.page.next_due()
    monkeypatch.setattr("core.actions.grading.decide", refuse)
    user.expect_message("The drive is away.")
    user.press("C")
    user.settle()
    assert user.page.key == user.session.place.review == key and not user.page.current.decided


@pytest.mark.parametrize("theme", ["Light", "Dark"])
def test_a_spectrum_that_was_drawn_ahead_is_the_one_that_a_full_redraw_gives(
    user, trained_path, theme
):
    user.open(trained_path, "CD")
    canvas = user.page.spectrum.canvas

    for key in ("2", "2", "N", "P", "2"):
        wait_until(lambda: canvas._backdrop)
        user.page.spectrum.read_ahead(user.page.next_due())
        pause(60)
        assert canvas._ahead
        user.choose(f"{theme} theme")
        user.press(key)
        pause(60)
        assert is_as_redrawn(canvas)
    user.choose("System theme")


def test_a_targets_own_bands_leave_with_it_after_the_plot_was_resized(user, trained_path):
    user.open(trained_path, first="review")
    user.page.list_all()
    user.press("B")
    user.settle()
    canvas = user.page.spectrum.canvas
    user.window.showNormal()
    for width_px in range(1300, 1700, 50):
        user.window.resize(width_px, 700)
        pause(50)
        assert canvas.plot.remade
        user.press("N")
        pause(50)
        assert is_as_redrawn(canvas)
