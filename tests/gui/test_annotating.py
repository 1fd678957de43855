from collections import Counter

import pytest
from PIL import Image
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtGui import QAction, QGuiApplication
from PyQt6.QtTest import QTest

from core.actions import annotations, patients, targets
from core.review.ink import tumor_to_ink
from core.slides.identity import examine
from core.slides.shapes import Category, Drawing, Form, Shape
from core.study.records import Position, TargetDetails
from core.study.store import Study
from gui import jobs
from gui.dialogs.importing import ImportDialog
from gui.theme import color
from tests.gui.driver import click_button, pause, wait_until
from tests.gui.mouse import LEFT, at, drag
from tests.simulated import slide_pixels, write_slide


@pytest.fixture
def path(tmp_path):
    """One patient with two slides, and a target on the first."""
    with Study.create(tmp_path / "a.study") as study:
        patient = patients.add_patient(study, "AB", "P1")
        for seed in (0, 100):
            pixels = slide_pixels(512, 512, seed)
            file = examine(write_slide(tmp_path / f"{seed}.tif", (4, 2), pixels=pixels))
            facts = file.path, file.fingerprint, file.layout.bounds_px, file.layout.mpp
            patients.add_slide(study, "AB", patient, *facts)
        key = targets.add_target(study, "AB", TargetDetails("T1", patient))
        targets.move(study, "AB", {key: Position(1, 256, 256)})
    return study.path


def drawn(user):
    return [one.drawing for one in user.session.snapshot.annotations.values()]


def test_an_outline_and_an_ink_line_show_the_distance_between_them(user, path):
    user.open(path)
    view, bar = user.see_slide(), user.page.slide.annotator
    assert not bar.isVisible()
    user.press("Ctrl+D")
    user.settle()
    drag(view, (200, 150), (250, 150), (250, 300), (200, 300))
    click_button(bar, "Line")
    bar.margin.setFocus()
    user.type("deep")
    user.press("Return")
    user.settle()
    QTest.mouseClick(view, LEFT, pos=at(view, 350, 100))
    QTest.mouseClick(view, LEFT, pos=at(view, 350, 400))
    QTest.mouseDClick(view, LEFT, pos=at(view, 350, 400))
    assert [one.title for one in drawn(user)] == ["tumor", "deep ink"]
    (distance,) = tumor_to_ink(user.session.snapshot, 1)
    assert distance.distance_um == pytest.approx(400, abs=2 * view.camera.um_per_pixel)
    assert bar.layer.distances == [(distance.tumor_px, distance.ink_px, distance.in_words)]
    assert user.page.current.position == Position(1, 256, 256)


def test_an_annotation_is_selected_relabelled_and_deleted_and_each_step_undone(user, path):
    arrow = Drawing(Shape.through(Form.ARROW, [(180, 200), (300, 200)]))
    with Study(path) as study:
        annotations.draw(study, "AB", 1, arrow)
    user.open(path)
    view, bar = user.see_slide(), user.page.slide.annotator
    QTest.mouseClick(view, LEFT, pos=at(view, 200, 200) + QPoint(0, 3))
    bar.label.setFocus()
    user.type("focus 4")
    user.press("Return")
    assert [one.label for one in drawn(user)] == ["focus 4"] and not user.page.current.target.grades
    user.press("Del")
    assert drawn(user) == []
    user.press("Ctrl+Z")
    assert [one.label for one in drawn(user)] == ["focus 4"]
    user.press("Ctrl+Z", "Esc")
    assert drawn(user) == [arrow] and not bar.isVisible()


@pytest.fixture
def outlined(user, path):
    """The view, with a square of tumor selected that is 0.4 mm from the ink."""
    square = Shape.through(Form.OUTLINE, [(180, 180), (240, 180), (240, 330), (180, 330)])
    ink = Shape.through(Form.LINE, [(345, 150), (345, 360)])
    with Study(path) as study:
        annotations.draw(study, "AB", 1, Drawing(square, Category.TUMOR))
        annotations.draw(study, "AB", 1, Drawing(ink, Category.INK))
    user.open(path)
    view = user.see_slide()
    QTest.mouseClick(view, LEFT, pos=at(view, 180, 250))
    user.settle()
    return view


def corners(user):
    return len(drawn(user)[0].shape.strokes_px()[0]) - 1


def test_the_distance_to_ink_follows_a_dragged_corner_before_it_is_stored(user, outlined):
    view, layer, before = outlined, user.page.slide.annotator.layer, drawn(user)
    assert layer.distances[0][2] == "0.4 mm"
    QTest.mousePress(view, LEFT, pos=at(view, 240, 180))
    QTest.mouseMove(view, at(view, 310, 180))
    assert layer.distances[0][2] == "0.1 mm" and drawn(user) == before
    QTest.mouseClick(view, Qt.MouseButton.RightButton, pos=at(view, 310, 180))  # a slip
    QTest.mouseRelease(view, LEFT, pos=at(view, 310, 180))
    assert tumor_to_ink(user.session.snapshot, 1)[0].in_words == "0.1 mm" and corners(user) == 4
    user.press("Ctrl+Z")
    assert drawn(user) == before and layer.distances[0][2] == "0.4 mm"


def test_escape_gives_up_a_drag(user, outlined):
    view, layer, before = outlined, user.page.slide.annotator.layer, drawn(user)
    QTest.mousePress(view, LEFT, pos=at(view, 240, 180))
    QTest.mouseMove(view, at(view, 310, 180))
    user.press("Esc")
    QTest.mouseMove(view, at(view, 320, 180))
    QTest.mouseRelease(view, LEFT, pos=at(view, 320, 180))
    assert drawn(user) == before == list(layer.drawings.values())


def test_a_point_is_added_and_deleted_and_a_stretch_redrawn_each_with_its_undo(user, outlined):
    view, steps = outlined, [drawn(user)]
    drag(view, (240, 220), (270, 220))
    assert corners(user) == 5
    steps.append(drawn(user))
    QTest.mouseClick(view, LEFT, pos=at(view, 180, 330))
    user.press("Del")
    assert corners(user) == 4 and len(drawn(user)) == 2
    steps.append(drawn(user))
    click_button(user.page.slide.annotator, "Redraw")
    drag(view, (190, 180), (190, 160), (230, 160), (230, 180))
    gained = drawn(user)[0].shape.geometry.area - steps[-1][0].shape.geometry.area
    assert gained == pytest.approx(800, rel=0.1) and len(drawn(user)) == 2
    for step in reversed(steps):
        user.press("Ctrl+Z")
        assert drawn(user) == step


def test_another_readers_outline_is_not_drawn_for_one_who_grades_blind(user, path):
    user.open(path, "CD")
    bare = user.see_slide().grab().toImage()
    shape = Shape.through(Form.OUTLINE, [(200, 200), (300, 200), (300, 300)])
    for name, is_seen in (("AB", False), ("CD", True)):
        annotations.draw(user.session.study, name, 1, Drawing(shape, Category.TUMOR))
        user.session.refresh()
        assert (user.see_slide().grab().toImage() != bare) == is_seen


def test_the_other_slide_is_one_click_away_and_takes_no_grade_or_position(user, path):
    user.open(path)
    view, tabs = user.see_slide(), user.page.slide.tabs
    QTest.mouseClick(tabs, LEFT, pos=tabs.tabRect(1).center())
    assert user.see_slide().grab().toImage().pixelColor(view.rect().center()).blue() == 100
    QTest.mouseClick(view, LEFT)
    user.press("4")
    assert not user.page.current.target.grades and user.page.current.position.slide == 1
    user.press("F", "Shift+B")
    beside = user.page.slide.beside.view
    wait_until(lambda: view.is_sharp and beside.is_sharp)
    blues = [one.grab().toImage().pixelColor(one.rect().center()).blue() for one in (view, beside)]
    assert blues == [200, 100]
    user.press("4")
    assert user.session.snapshot.targets[1].grades


def test_the_view_is_copied_and_saved_with_its_scale_bar_even_when_bare(user, path):
    user.open(path)
    user.press("H")
    view = user.see_slide()
    user.press("Ctrl+Shift+C")
    copied = QGuiApplication.clipboard().image()
    QGuiApplication.clipboard().clear()
    user.expect_file(path.with_name("view.png"))
    user.choose("Save the view…")
    on_the_bar = 24, view.height() - 15
    assert copied.pixelColor(*on_the_bar).name() == color("text").name()
    assert (
        Image.open(path.with_name("view.png")).getpixel(on_the_bar)[:3]
        == color("text").getRgb()[:3]
    )


def test_no_key_of_the_slide_pane_has_a_second_meaning_on_its_page(user, trained_path):
    user.open(trained_path)
    for page_key in ("Ctrl+1", "Ctrl+2"):
        user.press(page_key)
        user.settle()
        on_page = {*user.page.findChildren(QAction), *user.window.actions()}
        uses = Counter(key.toString() for one in on_page for key in one.shortcuts())
        own = {key.toString() for one in user.page.slide.actions() for key in one.shortcuts()}
        assert len(own) > 20 and [key for key in own if uses[key] > 1] == []


def test_an_export_by_a_blind_reader_holds_no_other_readers_annotation(user, path):
    with Study(path) as study:
        annotations.draw(study, "AB", 1, Drawing(Shape.through(Form.LINE, [(0, 0), (9, 9)])))
    user.open(path, "CD")
    assert user.results.snapshot.annotations and not user.session.view.results.snapshot.annotations


def test_a_qupath_file_imported_in_the_window_is_the_readers_own_on_the_chosen_slide(user, path):
    file = path.with_name("drawn.geojson")
    file.write_text('{"type": "LineString", "coordinates": [[200, 200], [300, 300]]}')

    def choose_the_slide(dialog):
        wait_until(dialog.points_slide.isVisible)
        QTest.keyClick(dialog.points_slide, Qt.Key.Key_Down)
        pause(5)
        wait_until(jobs.is_idle)
        click_button(dialog, "Import")

    user.open(path, "CD")
    user.expect(ImportDialog, choose_the_slide)
    user.window.view.commands.import_files([file])
    user.settle()
    (shown,) = user.page.slide.annotator.layer.drawings.values()
    assert shown.shape.bounds_px == (200, 200, 300, 300)
