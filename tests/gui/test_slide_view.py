from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QPoint, QPointF, Qt
from PyQt6.QtGui import QImage, QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from core.actions import specimens
from core.photos import read_photo
from core.study.store import Study
from gui.dialogs.form import FormDialog
from tests.acts import unplace
from tests.gui.driver import click_button
from tests.simulated import build_study, damage_tile

LEFT = Qt.MouseButton.LeftButton


def pixels(view):
    image = view.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    data = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    return data.reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def drag(view, start, end):
    QTest.mousePress(view, LEFT, pos=start)
    QTest.mouseMove(view, end)
    QTest.mouseRelease(view, LEFT, pos=end)


@pytest.mark.parametrize("mpp", [(4, 4), (4, 2.5)])
def test_the_drawn_field_covers_one_millimeter_of_tissue(user, tmp_path, mpp):
    user.open(build_study(tmp_path, mpp=mpp))
    user.page.go_to(6)
    view = user.see_slide()
    for um_per_pixel, degrees, flipped in (
        (3, 0, False),
        (5, 0, True),
        (8, 90, False),
        (3, 30, False),
        (5, 45, True),
    ):
        view.look(replace(view.camera, um_per_pixel=um_per_pixel, degrees=degrees, flipped=flipped))
        drawn = pixels(user.see_slide())
        y, x = np.nonzero(np.abs(drawn - (0, 0xE0, 0x7A)).max(axis=2) < 12)
        turned = (x * (-1 if flipped else 1) + 1j * y) * np.exp(-1j * np.radians(degrees))
        assert np.array([np.ptp(turned.real), np.ptp(turned.imag)]) == pytest.approx(
            1000 / um_per_pixel, abs=2.5
        )
        # The tissue's color tells which slide pixel lies under the outline.
        user.press("H")
        red, green, _ = pixels(view)[y, x].T
        user.press("H")
        assert np.ptp(red) * 2048 / 255 * mpp[0] == pytest.approx(1000, abs=50)
        assert np.ptp(green) * 1536 / 255 * mpp[1] == pytest.approx(1000, abs=50)


def test_tiles_meet_without_seams(user, trained_path):
    user.open(trained_path)
    user.page.go_to(6)
    user.press("H")
    view = user.see_slide()
    for um_per_pixel, degrees in ((3.3, 0), (4.7, 0), (4.1, 20)):
        view.look(
            replace(
                view.camera,
                center_px=QPointF(1011.3, 777.7),
                um_per_pixel=um_per_pixel,
                degrees=degrees,
            )
        )
        assert np.abs(pixels(user.see_slide())[..., 2] - 199).max() <= 1


def test_zoom_keeps_the_point_under_the_cursor_and_steps_are_true(user, trained_path):
    user.open(trained_path)
    view, at = user.see_slide(), QPointF(400, 320)
    under, before = view.camera.to_slide(at), view.camera.um_per_pixel
    nothing = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(view, QWheelEvent(at, at, QPoint(), QPoint(0, 240), *nothing, False))
    assert (
        view.camera.um_per_pixel < before
        and (view.camera.to_slide(at) - under).manhattanLength() < 1e-6
    )
    for key, um_per_pixel in (("F5", 5), ("F6", 2.5), ("F7", 1), ("F8", 0.5), ("F9", 0.25)):
        user.press(key)
        assert view.camera.um_per_pixel == um_per_pixel


def test_a_slide_with_a_damaged_tile_stays_usable_with_that_tile_marked(user, trained_path):
    damage_tile(next(trained_path.parent.glob("1_*")), 9)
    user.open(trained_path, "CD")
    user.press("H")
    view = user.see_slide()
    drawn = pixels(view)
    for at_px, is_marked in (
        (QPointF(330, 300), True),
        (QPointF(220, 300), False),
        (QPointF(330, 200), False),
    ):
        at = view.camera.to_screen.map(at_px).toPoint()
        assert (np.ptp(drawn[at.y(), at.x()]) < 3) == is_marked
    user.press("2")
    assert user.page.key == 2


def test_panning_never_moves_a_target_but_move_mode_does(user, trained_path):
    user.open(trained_path)
    view, was = user.see_slide(), user.page.current.position
    middle = view.rect().center()
    drag(view, middle, middle + QPoint(80, 0))
    QTest.mouseClick(view, LEFT, pos=middle)
    assert user.page.current.position == was and view.camera.center_px.x() < was.x_px
    user.press("F", "M")
    middle, um_per_pixel = view.rect().center(), view.camera.um_per_pixel
    drag(view, middle, middle + QPoint(80, 0))
    assert user.page.current.position.x_px == pytest.approx(was.x_px + 80 * um_per_pixel / 4)
    assert not user.page.current.grades.own and not user.page.slide.tools.move.isChecked()
    user.press("Ctrl+Z", "A")
    assert (
        user.page.current.position == replace(was, approximate=True)
        and user.page.current.grades.own
    )


def test_three_clicks_and_a_previewed_fit_place_a_patients_targets(user, tmp_path):
    Image.new("RGB", (3000, 2000), "red").save(tmp_path / "photo.png")
    with Study(path := build_study(tmp_path, graded=False)) as study:
        truth = {key: study.snapshot.targets[key].position for key in range(1, 13)}
        specimens.set_photo(study, "AB", 1, read_photo(tmp_path / "photo.png"))
        for key in truth:
            unplace(study, "AB", key)
    user.open(path)
    user.press("4")
    assert user.page.photo.isVisible() and not user.page.current.target.grades
    for key in (1, 4, 10):
        user.page.go_to(key)
        view = user.see_slide()
        QTest.mouseClick(
            view,
            LEFT,
            pos=view.camera.to_screen.map(QPointF(truth[key].x_px, truth[key].y_px)).toPoint(),
        )
    user.choose("Place the rest from stage positions…")
    assert "mirrored" in user.page.slide.placing.bar.words.text()
    assert user.session.snapshot.targets[2].position is None
    click_button(user.page, "Place 9 targets")
    targets = user.session.snapshot.targets
    assert all(targets[key].position.distance_um(at, (4, 4)) < 40 for key, at in truth.items())


@pytest.mark.parametrize("measured", [False, True])
def test_without_a_scale_no_grade_is_taken_until_one_is_typed_or_measured(user, tmp_path, measured):
    user.open(build_study(tmp_path, graded=False, mpp=None))
    view = user.see_slide()
    user.press("4")
    assert (
        not user.page.current.target.grades
        and "no plausible scale" in user.page.slide.banner.words.text()
    )

    def fill(form):
        next(iter(form.fields.values())).setText("many")
        form.accept()
        assert "must be a number" in form.problem.text()
        next(iter(form.fields.values())).setText(
            str(2.5 * 200 * view.camera.um_per_pixel) if measured else "2,5"
        )
        form.accept()

    user.expect(FormDialog, fill)
    click_button(user.page, "Measure a length" if measured else "Type the scale…")
    if measured:
        user.settle()  # the banner's new words change the view's size
        drag(view, QPoint(100, 200), QPoint(300, 200))
    user.press("4")
    assert user.session.snapshot.targets[1].grades[0].mpp == pytest.approx((2.5, 2.5))
