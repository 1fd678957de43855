"""The page of maps, as a pathologist meets a patient who has a map and no target."""

import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, QPointF, QSize, Qt
from PyQt6.QtGui import QColor, QTransform
from PyQt6.QtTest import QTest

from core.actions import annotations, maps, patients, readers
from core.maps.layers import PROBABILITY_RAMP
from core.results.map_data import MapData
from core.scoring.scoring import score_new_maps
from core.slides.fingerprint import fingerprint
from core.study.records import MeasurementDetails
from core.study.store import Study
from gui.dialogs.form import FormDialog
from gui.maps.aligning import AlignDialog
from gui.slide_view.map_picture import MapPicture
from tests import simulated_maps as simulated
from tests.acts import see_maps, unblind, viewers
from tests.gui.driver import click_button, wait_until
from tests.simulated import write_slide

FAILED = [16 * row + column for row in range(3) for column in range(3)]
MIDDLE = 16 * 7 + 8


@pytest.fixture(scope="module")
def mapped_folder(trained_folder, tmp_path_factory):
    """Patient P9 has a slide, and a scored map that is not aligned yet."""
    folder = shutil.copytree(trained_folder, tmp_path_factory.mktemp("mapped") / "lab")
    with Study(folder / "trial.study") as study:
        patient = patients.add_patient(study, "AB", "P9")
        path = write_slide(folder / "9.tif", (4, 4), seed=9)
        patients.add_slide(
            study, "AB", patient, path, fingerprint(path), (0, 0, 2048, 1536), (4, 4)
        )
        details = MeasurementDetails("M1", patient, margin="deep")
        maps.add_map(study, "AB", details, simulated.measured_map(9, failed=FAILED))
        score_new_maps(study, "AB")
    return folder


@pytest.fixture
def path(mapped_folder, tmp_path):
    return shutil.copytree(mapped_folder, tmp_path / "lab") / "trial.study"


def open_maps(user, path, reader="AB"):
    user.open(path, reader)
    user.press("Ctrl+5")
    user.settle()
    return user.page


def show_results(user):
    user.expect_message("no longer blind", "Show the results")
    click_button(user.page, "Show the results…")
    user.settle()


def on_screen(view, at_px):
    return view.camera.to_screen.map(at_px).toPoint()


def click(view, at_px):
    QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=on_screen(view, at_px))


def point_px(page, point):
    return page.pane.view.to_surface(tuple(page.current.data.points_mm[point]))


def test_a_study_without_a_map_has_no_maps_page(user, trained_path):
    user.open(trained_path)
    user.press("Ctrl+5")
    assert user.page.name == "grade"


def test_a_map_is_aligned_and_outlined_blind_before_its_results_are_shown(user, path):
    page = open_maps(user, path)
    user.press("Shift+P")
    assert page.pane.view.picture.title == "Band at 1440 cm⁻¹" and "tumor" not in page.calls.text()

    def click_pairs(dialog):
        on_map, on_slide = dialog.views.values()
        wait_until(lambda: on_map.picture)
        for number, pair in enumerate(simulated.landmarks(), 1):
            click(on_map, on_map.to_surface(pair.map_mm))
            assert dialog.step.text() == f"Pair {number}: now click the same feature on the slide."
            click(on_slide, QPointF(*pair.slide_px))
        assert dialog.fit.text().startswith("Aligned by 4 landmarks, mirrored, with an error of")
        click_button(dialog, "Save the alignment")

    user.expect(AlignDialog, click_pairs)
    user.press("A")
    user.settle()
    points_mm = page.current.data.points_mm
    misses_px = page.current.on_slide.alignment.to_slide_px(points_mm) - simulated.true_px(
        points_mm
    )
    assert np.abs(misses_px).max() * simulated.MPP < 1000 * simulated.STEP_MM / 4

    click_button(page, "Draw outlines")
    view = page.pane.view
    assert view.has_map and view.picture is None
    for corner in ((800, 550), (1200, 550), (1200, 950)):
        click(view, QPointF(*corner))
    QTest.mouseDClick(view, Qt.MouseButton.LeftButton, pos=on_screen(view, QPointF(800, 950)))
    user.press("Esc")
    assert (user.results.maps[1].labels == 1).sum() > 10 and not viewers(page.current.record)

    show_results(user)
    assert user.session.reader in viewers(page.current.record) and not view.regions.ways
    assert view.picture.title == "Probability of tumor" and "in 1 region" in page.calls.text()


def test_a_point_shows_its_evidence_only_after_unblinding_and_becomes_a_target(user, path):
    page = open_maps(user, path)
    click(page.pane.view, point_px(page, MIDDLE))
    user.settle()
    panel = page.point_panel
    assert len(panel.canvas.plot.line.get_xdata()) > 100 and panel.call.text() == ""
    assert len(panel.canvas.plot.axes.get_legend().get_texts()) == 1
    user.expect_message("is not blind for you", "Cancel")
    user.press("T")
    show_results(user)
    assert panel.call.text().startswith("Tumor signal")
    user.press("T")
    user.settle()
    (made,) = [row for row in user.results.rows.values() if row.patient == "P9"]
    assert made.target.label == f"M1-{MIDDLE + 1}" and user.page is page
    assert made.p_tumor == pytest.approx(page.current.scores.p_tumor[MIDDLE], abs=1e-4)


def test_no_calls_are_hatched_and_never_blue(user, path):
    page = open_maps(user, path)
    show_results(user)
    view = page.pane.view
    picture = view.grab().toImage()

    def colors_around(point):
        at = on_screen(view, point_px(page, point))
        return {picture.pixelColor(at + QPoint(step, 0)).getRgb()[:3] for step in range(-7, 7)}

    hatched = colors_around(17)
    (healthy,) = colors_around(np.nanargmin(page.current.scores.p_tumor))
    assert len(hatched) == 3 and all(red == green == blue for red, green, blue in hatched)
    assert healthy == pytest.approx(QColor(PROBABILITY_RAMP[0]).getRgb()[:3], abs=40)


def test_a_panned_map_looks_as_if_it_were_drawn_anew(qapp):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 256, (20, 30, 4), np.uint8), rng.random((20, 30)) < 0.3
    panned = MapPicture(*cells)
    for dx, dy in ((0, 0), (-13, 5), (40, -31), (40, -31), (-400, 0), (9, 9)):
        look = QTransform(0, 8, 8, 0, dx, dy), QSize(150, 120), 0.6, 1
        assert panned.on_screen(*look) == MapPicture(*cells).on_screen(*look)


def test_another_reader_sees_neither_results_nor_outlines(user, path):
    with Study(path) as study:
        slide = max(study.snapshot.slides)
        maps.align_map(study, "AB", 1, slide, simulated.landmarks())
        annotations.draw(study, "AB", slide, simulated.disc())
        see_maps(study, "AB", [1], "a look")
    page = open_maps(user, path, "CD")
    assert page.pane.view.picture.title.startswith("Band") and not page.regions.isVisible()
    assert not page.pane.annotator.layer.drawings
    show_results(user)
    assert len(page.pane.annotator.layer.drawings) == 1 and page.regions.isVisible()


def test_a_slow_layer_can_be_cancelled_and_tried_again(user, path, monkeypatch):
    page = open_maps(user, path)
    may_go_on, clustering = threading.Event(), MapData.cluster_layer
    monkeypatch.setattr(
        MapData, "cluster_layer", lambda *given: may_go_on.wait(60) and clustering(*given)
    )
    user.press("Shift+C")
    click_button(page.pane, "Cancel")
    may_go_on.set()
    user.settle()
    assert page.pane.view.picture is None
    click_button(page.pane, "Try again")
    user.settle()
    assert len(page.pane.legend.layer.legend) == 4


def test_a_removed_map_can_be_restored(user, path):
    page = open_maps(user, path)
    user.expect_message("Remove map M1 of patient P9", "Remove")
    user.choose("Remove the map…")
    assert page.empty.isVisible()
    user.expect(FormDialog, lambda form: click_button(form, "OK"))
    user.choose("Restore…")
    assert page.current.record.label == "M1" and page.pane.isVisible()


def test_review_warns_before_it_spoils_a_map_that_nobody_has_outlined(user, path):
    with Study(path) as study:
        maps.edit_map(study, "AB", 1, MeasurementDetails("M1", 1))
    user.open(path)
    user.expect_message(
        "Nobody has aligned and outlined map M1 of patient P1", "Leave that patient out"
    )
    user.press("Ctrl+2")
    assert {row.patient for row in user.session.view.disclosed_rows} == {"P2", "P3", "P4"}
    user.expect_message("Nobody has aligned", "Show that patient")
    user.press("Ctrl+1", "Ctrl+2")
    assert len(user.session.view.disclosed_rows) == 48 and not user.session.view.results.maps


def test_a_case_is_shown_only_with_its_map(user, path):
    user.open(path)
    user.open_case("P9")
    page = user.page
    assert page.panel.headline.text() == "The results are hidden"
    assert page.pictures.map.view.picture is None
    user.expect_message("results of map M1 of patient P9", "Show the results")
    click_button(page, "Show the results…")
    user.settle()
    assert page.panel.headline.text() == "Tumor signal on the deep margin"
    assert "Tumor signal on map M1 (deep): 1 region" in page.panel.under_it.text()
    assert page.pictures.map.view.picture.title == "Probability of tumor"
    click_button(page, "Open the map")
    assert user.page.name == "maps"
    user.settle()


def test_a_study_opens_without_a_question_for_a_map_that_came_since(user, path):
    with Study(path) as study:
        unblind(study, "AB", list(study.snapshot.targets))
        readers.remember_place(study, 1, replace(readers.place_of(study, 1), page="model"))
    user.open(path, first="patients")
    assert user.page.name == "patients"
