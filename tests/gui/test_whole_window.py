"""What holds across the pages."""

from collections import Counter

import pytest
from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QWidget

from core.report import colors
from core.results.reading import read_results
from core.study.model_file import save_model
from core.study.store import Study
from gui.dialogs.importing import ImportDialog
from gui.slide_view.canvas import SlideCanvas
from gui.slide_view.layers import Scene, Surface
from gui.slide_view.overlays import Marker
from gui.slide_view.target_layers import TargetsLayer
from tests.gui.driver import click_button, click_cell, wait_until
from tests.simulated import tissue, write_spectrum


def review_everything(user, path):
    user.open(path)
    user.press("Ctrl+2")
    user.page.list_all()


def test_the_number_keys_lead_to_the_four_places(user, trained_path):
    user.open(trained_path)
    tabs = user.window.view.top.tabs
    for key, place in (("2", "Review"), ("3", "Model"), ("4", "Patients"), ("1", "Grade")):
        user.press(f"Ctrl+{key}")
        assert user.page.name == place.lower() and tabs.tabText(tabs.currentIndex()) == place
    assert tabs.count() == 4


def test_the_selected_row_keeps_the_color_of_its_probability(user, trained_path):
    review_everything(user, trained_path)
    worklist = user.page.list
    cell = worklist.visualRect(worklist.currentIndex().siblingAtColumn(2))
    image = worklist.viewport().grab(cell).toImage()
    across = {image.pixelColor(x, image.height() // 2).name() for x in range(image.width())}
    assert colors.BIN_FILL[user.page.current.bin] in across


def test_no_key_is_bound_twice_on_a_page(user, trained_path):
    review_everything(user, trained_path)
    for page_key in ("Ctrl+1", "Ctrl+2", "Ctrl+3", "Ctrl+4"):
        user.press(page_key)
        user.settle()
        keys = Counter(
            key.toString()
            for command in user.window.findChildren(QAction)
            if any(isinstance(o, QWidget) and o.isVisible() for o in command.associatedObjects())
            for key in command.shortcuts()
        )
        assert keys["Ctrl+I"] == 1 and [key for key, uses in keys.items() if uses > 1] == []


def import_patient(user, folder, spectra, answer="Show everything"):
    folder.mkdir()
    for number, spectrum in enumerate(spectra):
        write_spectrum(folder / f"probed spot {number}.txt", spectrum)

    def accept(dialog):
        wait_until(dialog.go.isEnabled)
        click_button(dialog, "Import")

    user.expect(ImportDialog, accept)
    if user.results.run:
        user.expect_message("still to grade", answer)
    user.window.view.commands.import_files([folder])
    user.settle()


@pytest.fixture
def scored(user, trained, tmp_path):
    """A study without grades, in which two of P007's five targets are called tumor."""
    save_model(read_results(trained).model, tmp_path / "model.json")
    Study.create(tmp_path / "new.study").close()
    user.open(tmp_path / "new.study")
    import_patient(user, tmp_path / "P007", tissue(1, 5, seed=5)[0])
    user.expect_file(tmp_path / "model.json")
    user.expect_message("5 targets still to grade", "Show everything")
    user.choose("Load a model…")


def test_after_an_import_the_case_on_show_is_the_new_patient(user, scored, tmp_path):
    assert user.page.panel.patient.text() == "P007"
    import_patient(user, tmp_path / "P008", tissue(1, 3, seed=6)[0])
    assert user.page.panel.isVisible() and user.page.panel.patient.text() == "P008"


def test_an_empty_worklist_tells_of_tumor_calls_that_nobody_has_graded(user, scored):
    user.press("Ctrl+2")
    headings = [getattr(line, "text", "") for line in user.page.list.lines]
    click_cell(user.page.list, headings.index("2 with tumor signal and no grade"), 0)
    assert [row.opinion.call for row in user.page.list.rows] == [True, True]


def test_long_ids_are_shown_whole_where_there_is_room(user, scored):
    user.press("Ctrl+1")
    user.settle()
    assert user.page.list.columnWidth(0) >= user.page.list.sizeHintForColumn(0) > 80


def test_an_import_asks_once_and_a_blind_case_leads_to_its_own_targets(user, scored, tmp_path):
    import_patient(user, tmp_path / "P008", tissue(1, 3, seed=6)[0], "Cancel")
    user.open_case("P008")
    click_button(user.page, "Go to Grade")
    assert user.page.name == "grade" and user.page.current.patient == "P008"


def test_a_long_message_fits_beside_the_tabs(user, trained_path):
    user.open(trained_path)
    view, words = user.window.view.top, "Added 111 targets, 111 spectra and 1 slide. " * 3
    view.say(words)
    user.settle()
    assert view.message.text() == words
    assert view.message.heightForWidth(view.message.width()) <= view.message.height()


@pytest.mark.parametrize(("step_px", "full_markers"), [(100, 64), (15, 0)])
def test_markers_that_would_pile_up_are_dots(qapp, step_px, full_markers):
    layer, canvas = TargetsLayer(), SlideCanvas()
    places = (QPointF(100 + n % 8 * step_px, 100 + n // 8 * step_px) for n in range(64))
    layer.markers = [Marker(n, at_px, "") for n, at_px in enumerate(places)]
    canvas.resize(400, 400)
    canvas.set_scene(Scene(Surface(1, (0, 0, 1000, 1000)), [layer]))
    canvas.grab()
    assert len(layer.kept_clear) == full_markers
