import pytest
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from core.actions import grading, patients, specimens, targets
from core.photos import read_photo
from core.slides.fingerprint import fingerprint
from core.study.records import TargetDetails
from core.study.store import Study
from gui.dialogs.from_photo import PhotoDialog
from tests.gui.driver import click_button
from tests.gui.mouse import LEFT, at, drag
from tests.simulated import slide_pixels, write_slide

ROW_PX = [(40 + 36 * step, 100 + 27 * step) for step in range(12)]
GRID_PX = [(100 + 100 * column, 100 + 100 * row) for row in range(3) for column in range(4)]


def study_of(folder, truth_px, staged=False, on_photo=False):
    """One patient, whose slide has 20 µm to a pixel, and whose targets are not placed."""
    with Study.create(folder / "a.study") as study, study.edit("AB"):
        patient = patients.add_patient(study, "AB", "P1")
        file = write_slide(folder / "1.tif", (20, 20), pixels=slide_pixels(512, 512, 0))
        patients.add_slide(
            study, "AB", patient, file, fingerprint(file), (0, 0, 512, 512), (20, 20)
        )
        if on_photo:
            Image.new("RGB", (1024, 512), "red").save(folder / "photo.png")
            specimens.set_photo(study, "AB", patient, read_photo(folder / "photo.png"))
        for number, (x, y) in enumerate(truth_px, 1):
            stage_mm = (y / 50, x / 50) if staged else None
            key = targets.add_target(study, "AB", TargetDetails(f"T{number}", 1, stage_mm=stage_mm))
            if on_photo:
                specimens.place_on_photo(study, "AB", key, ((x + 300) / 1024, y / 512))
    return study.path


def click(user, view, at_px):
    user.settle()
    QTest.mouseClick(view, LEFT, pos=at(view, *at_px))


def placed(user):
    return [target.position for target in user.session.snapshot.targets.values() if target.position]


def assert_placed(user, truth_px, approximate):
    for position, true_px in zip(placed(user), truth_px, strict=True):
        assert (position.x_px, position.y_px) == pytest.approx(true_px, abs=6)
        assert position.approximate == approximate


def test_twelve_targets_in_a_line_take_two_clicks_a_confirmation_and_one_undo(user, tmp_path):
    user.open(study_of(tmp_path, ROW_PX, staged=True))
    view, bar = user.see_slide(), user.page.slide.placing.bar
    click_button(user.page, "As a line")
    for name, at_px in (("T1", ROW_PX[0]), ("T12", ROW_PX[-1])):
        assert (
            bar.step.text().startswith(f"Click {name},") and view.pointer_words == f"Next: {name}"
        )
        click(user, view, at_px)
    assert not placed(user) and len(user.page.slide.targets.markers) == 12
    user.press("Return")
    assert_placed(user, ROW_PX, approximate=False)
    assert not bar.isVisible() and user.page.slide.shows_field
    user.press("Ctrl+Z")
    assert not placed(user)


def test_a_click_is_taken_back_and_a_backwards_line_swapped_before_it_is_stored(user, tmp_path):
    user.open(study_of(tmp_path, ROW_PX))
    view = user.see_slide()
    click(user, view, (500, 20))
    user.page.go_to(2)
    user.choose("Place targets as a line")
    user.press("Esc")
    assert not user.page.slide.placing.bar.isVisible()
    user.choose("Place targets as a line")
    click(user, view, (300, 20))
    user.press("Ctrl+Z")
    assert len(placed(user)) == 1 and view.pointer_words == "Next: T2"
    for at_px in (ROW_PX[-1], ROW_PX[1]):
        click(user, view, at_px)
    click_button(user.page, "Swap the ends")
    click_button(user.page, "Place 11 targets")
    for position, true_px in zip(placed(user)[1:], ROW_PX[1:], strict=True):
        assert (position.x_px, position.y_px) == pytest.approx(true_px, abs=6)
        assert position.approximate


def test_a_short_line_is_previewed_large_enough_to_check(user, tmp_path):
    user.open(study_of(tmp_path, ROW_PX))
    view = user.see_slide()
    click_button(user.page, "As a line")
    for at_px in ((200, 200), (280, 260)):
        click(user, view, at_px)
    user.settle()
    left, top, right, bottom = view.camera.area_px
    assert left < 200 < 280 < right and 100 < top < 200 < 260 < bottom < 360


def test_the_preview_follows_a_dragged_end(user, tmp_path):
    user.open(study_of(tmp_path, ROW_PX, staged=True))
    view, bar = user.see_slide(), user.page.slide.placing.bar
    click_button(user.page, "As a line")
    for at_px in (ROW_PX[0], ROW_PX[6]):
        click(user, view, at_px)
    user.settle()
    assert "times its measured size" in bar.problem.text()
    drag(view, ROW_PX[6], ROW_PX[11])
    user.press("Return")
    assert_placed(user, ROW_PX, approximate=False)


def test_a_line_laid_again_leaves_a_target_that_another_reader_graded(user, tmp_path):
    user.open(study_of(tmp_path, ROW_PX, staged=True))
    view = user.see_slide()
    for ends_px in (ROW_PX[::11], ROW_PX[::-11]):
        before = placed(user)
        user.choose("Place targets as a line")
        for at_px in ends_px:
            click(user, view, at_px)
        user.press("4", "Return")
        grading.grade(user.session.study, "CD", 3, 0)
        user.session.refresh()
    assert placed(user)[2] == before[2] and placed(user)[1] != before[1]
    assert not user.session.snapshot.targets[1].grades


def test_a_grid_asks_again_for_a_corner_when_its_rows_change(user, tmp_path):
    user.open(study_of(tmp_path, GRID_PX))
    view, bar = user.see_slide(), user.page.slide.placing.bar
    click_button(user.page, "As a grid")
    bar.row_length.setValue(3)
    for at_px in (GRID_PX[0], GRID_PX[2]):
        click(user, view, at_px)
    bar.row_length.setValue(4)
    for number in (4, 9):
        assert view.pointer_words == f"Next: T{number}"
        click(user, view, GRID_PX[number - 1])
    assert "the error is at least" in bar.words.text()
    click_button(user.page, "Place 12 targets")
    assert_placed(user, GRID_PX, approximate=True)


def test_three_pairs_carry_the_photos_targets_to_the_slide_with_one_undo(user, tmp_path):
    def pair_up(dialog):
        photo, slide = dialog.views.values()
        for x, y in ((40, 40), (470, 60), (250, 470)):
            assert dialog.placement is None
            click(user, photo, (x + 300, y))
            click(user, slide, (x, y))
        assert "only a fourth pair" in dialog.fit.text() and not placed(user)
        user.press_in(photo, Qt.Key.Key_Return)

    user.open(study_of(tmp_path, GRID_PX, on_photo=True))
    user.see_slide()
    user.expect(PhotoDialog, pair_up)
    click_button(user.page, "From the photo…")
    assert_placed(user, GRID_PX, approximate=True)
    user.press("Ctrl+Z")
    assert not placed(user)
