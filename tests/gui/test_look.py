"""What must fit a small screen, and be readable in both themes."""

import pytest
import shapely
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QImage, QPainter, QTransform
from PyQt6.QtWidgets import QScrollArea

from core.study.store import Study
from gui import theme
from gui.dialogs.importing import ImportDialog
from gui.dialogs.specimens import SpecimensDialog
from gui.slide_view.layers import PictureLayer
from tests.core.importing.lab import Lab
from tests.core.importing.test_qupath import feature, write
from tests.gui.driver import pause, wait_until
from tests.gui.test_plots import contrast
from tests.simulated import write_slide

LOW_SCREEN_PX = 645


@pytest.fixture
def lab(user, tmp_path):
    lab = Lab(tmp_path)
    Study.create(lab.study).close()
    user.open(lab.study)
    return lab


def test_the_import_dialog_fits_a_low_screen_with_many_questions(user, lab):
    lab.spectra("in/P1/T1.txt", "in/P2/T1.txt")
    in_nm = "".join(f"{850 + n}\t5\n" for n in range(20))
    lab.write("in/P1/T2.txt", f"Wavelength (nm)\tCounts\n{in_nm}")
    write_slide(lab / "in/P1/he.tif")
    unknown = [feature(shapely.box(0, 0, 90, 90 + n), f"Herd {n}") for n in range(8)]
    write(lab / "in/P1/he.geojson", *unknown)

    def measure(dialog):
        wait_until(lambda: dialog.qupath.isVisible() and dialog.laser.isVisible())
        dialog.resize(dialog.width(), LOW_SCREEN_PX)
        pause(20)
        assert dialog.proposal.isVisible() and dialog.height() == LOW_SCREEN_PX
        assert dialog.qupath.rect().contains(dialog.qupath.findChild(QScrollArea).geometry())
        dialog.reject()

    user.expect(ImportDialog, measure)
    user.window.view.commands.import_files([lab / "in"])


def test_a_file_that_is_refused_can_be_read_in_both_themes(user, lab):
    def measure(dialog):
        files = dialog.preview.files.cells
        wait_until(lambda: files.size)
        for name in ("Dark", "Light"):
            theme.apply_theme(name)
            ink = files.index(0, 0).data(Qt.ItemDataRole.ForegroundRole)
            assert contrast(ink.name(), theme.color("card").name()) >= 4.5
        dialog.reject()

    user.expect(ImportDialog, measure)
    user.window.view.commands.import_files([lab.write("short.txt", "600\t1\n620\t2\n")])


def test_a_slides_long_path_needs_no_scrolling_sideways(user, trained_path):
    def measure(dialog):
        dialog.resize(600, 400)
        pause(20)
        assert dialog.tree.horizontalScrollBar().maximum() == 0
        assert ".tif" in dialog.tree.topLevelItem(0).child(0).toolTip(3)
        dialog.reject()

    user.open(trained_path)
    user.expect(SpecimensDialog, measure)
    user.choose("Patients and slides…")


def test_a_photo_that_is_shown_small_keeps_its_thin_lines(qapp):
    photo, shown = (QImage(side, side, QImage.Format.Format_RGB32) for side in (800, 100))
    photo.fill(Qt.GlobalColor.white)
    with QPainter(photo) as painter:
        painter.fillRect(400, 0, 2, 800, Qt.GlobalColor.black)
    with QPainter(shown) as painter:
        PictureLayer(photo).paint_overview(painter, QTransform.fromScale(1 / 8, 1 / 8))
    assert shown.pixelColor(50, 50).lightness() < 220
