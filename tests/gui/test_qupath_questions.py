import shapely
from PyQt6.QtCore import QPoint, QPointF, Qt
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QComboBox

from core.study.store import Study
from gui import jobs
from gui.dialogs.form import FormDialog
from gui.dialogs.importing import ImportDialog
from tests.core.importing.test_qupath import feature, write
from tests.core.importing.test_qupath_classes import as_format_2_imported
from tests.core.slides.test_orientation_and_photos import PIXELS
from tests.gui.driver import click_button, pause, wait_until
from tests.simulated_czi import write_czi


def pick(box, words):
    while not box.currentText().startswith(words):
        QTest.keyClick(box, Qt.Key.Key_Down)
    pause(5)
    wait_until(jobs.is_idle)


def test_the_import_dialog_asks_for_the_scene_and_an_unknown_class(user, tmp_path):
    slide = write_czi(tmp_path / "he.czi", {(0, 0): PIXELS, (700, 0): PIXELS}, jpeg_xr=False)
    file = write(tmp_path / "he.geojson", feature(shapely.box(0, 0, 90, 90), "Herd"))

    def answer(dialog):
        wait_until(dialog.qupath.isVisible)
        scene, meaning = dialog.qupath.boxes.values()
        at, down = QPointF(5, 5), QPoint(0, -120)
        keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        wheel = QWheelEvent(at, at, down, down, *keys, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(meaning, wheel)
        assert meaning.currentData() is None
        pick(scene, "Scene #2")
        assert not dialog.go.isEnabled()
        pick(meaning, "Invasive")
        wait_until(dialog.go.isEnabled)
        click_button(dialog, "Import")

    Study.create(path := tmp_path / "a.study").close()
    user.open(path)
    user.expect(ImportDialog, answer)
    user.window.view.commands.import_files([slide, file])
    user.settle()
    (drawn,) = user.session.snapshot.annotations.values()
    assert (drawn.drawing.title, drawn.drawing.shape.bounds_px[0]) == ("invasive: Herd", 700)


def test_an_earlier_versions_classes_are_checked_on_the_cases_page(user, tmp_path):
    def answer(form):
        pick(form.findChild(QComboBox), "LCIS")
        click_button(form, "OK")

    user.open(as_format_2_imported(tmp_path, ("in situ", "")), "Reader 1")
    user.press("Ctrl+4", "Return")
    panel = user.page.panel
    wait_until(panel.isVisible)
    assert "margins may be wrong" in panel.caution.words.text()
    user.expect(FormDialog, answer)
    click_button(panel, "Check the classes…")
    user.settle()
    wait_until(lambda: not panel.case.unchecked)
    assert "changed since" in panel.status.text() and not panel.case.ink
