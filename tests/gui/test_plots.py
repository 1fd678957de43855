"""Plots are dark in a dark window, and on paper never."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.text import Text
from PIL import Image
from PyQt6.QtGui import QColor, QFontDatabase, QPalette

from core.report import colors, fonts
from core.report.exhibits.base import ExhibitInputs, NotApplicable
from core.report.exhibits.catalog import EXHIBITS
from core.report.exhibits.saving import save_exhibit
from core.report.spectrum_plot import SpectrumPlot
from core.results.evidence import Evidence
from core.results.reading import read_results
from core.results.runs import all_runs
from gui.panels.plot_canvas import PlotCanvas
from gui.panels.spectrum_canvas import SpectrumCanvas

DARK = "#22262d"


def contrast(color, ground):
    def luminance(shade):
        rgb = np.array(to_rgb(shade))
        linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return linear @ (0.2126, 0.7152, 0.0722)

    darker, lighter = sorted(map(luminance, (color, ground)))
    return (lighter + 0.05) / (darker + 0.05)


def faintest_text(canvas):
    texts = [text for text in canvas.figure.findobj(Text) if text.get_text()]
    return min(contrast(text.get_color(), canvas.figure.get_facecolor()) for text in texts)


@pytest.fixture
def set_ground(qapp):
    before = qapp.palette()

    def set_to(color):
        palette = QPalette(before)
        palette.setColor(QPalette.ColorRole.Base, QColor(color))
        qapp.setPalette(palette)

    yield set_to
    qapp.setPalette(before)


@pytest.fixture
def inputs(trained):
    results = read_results(trained)
    return ExhibitInputs(
        results, Evidence(trained, results.snapshot, results.run), all_runs(trained)
    )


def spectrum_canvas(qtbot, inputs, view):
    qtbot.addWidget(canvas := SpectrumCanvas())
    canvas.resize(370, 210)
    canvas.plot = SpectrumPlot(canvas.figure, inputs.model.grid, inputs.model, view)
    canvas.show()
    canvas.rearrange()
    canvas.grab()
    return canvas


def test_every_figure_has_legible_text_in_the_dark(qtbot, inputs, set_ground):
    set_ground(DARK)
    qtbot.addWidget(canvas := PlotCanvas(fitted=True))
    faintest = {}
    for entry in EXHIBITS.values():
        try:
            draw = entry.build(inputs).draw
        except NotApplicable:
            continue
        if draw:
            canvas.figure.clear()
            draw(canvas.figure)
            canvas.draw()
            faintest[entry.id] = faintest_text(canvas)
    assert len(faintest) > 8 and min(faintest.values()) >= 4.5, faintest


def test_a_plot_follows_the_window_there_and_back(qtbot, inputs, set_ground):
    set_ground("white")
    canvas = spectrum_canvas(qtbot, inputs, "map")
    light = canvas.grab().toImage()
    assert faintest_text(canvas) >= 4.5
    set_ground(DARK)
    assert canvas.grab().toImage().pixelColor(1, 1).name() == DARK
    assert faintest_text(canvas) >= 4.5
    set_ground("white")
    assert canvas.grab().toImage() == light


def test_labels_that_come_with_each_target_are_dark_too(qtbot, inputs, set_ground):
    set_ground(DARK)
    canvas = spectrum_canvas(qtbot, inputs, "own")
    canvas.plot.show(inputs.model.tumor.mean, why=inputs.evidence.explanation(inputs.rows[0]))
    canvas.present(backdrop_changed=False)
    assert canvas.plot.remade and faintest_text(canvas) >= 4.5


def test_a_figure_saved_from_a_dark_window_is_light(qtbot, inputs, set_ground, tmp_path):
    exhibit = EXHIBITS["class_means"].build(inputs)
    set_ground(DARK)
    spectrum_canvas(qtbot, inputs, "map")
    save_exhibit("Means", exhibit, tmp_path / "means.png", simulated=True)
    with Image.open(tmp_path / "means.png") as picture:
        found = {to_hex(np.array(rgba) / 255) for _, rgba in picture.getcolors(10**6)}
    assert {colors.PAPER, colors.INK} <= found and colors.ON_DARK[colors.TUMOR] not in found


def test_no_dark_color_is_also_a_light_one():
    dark = set(colors.ON_DARK.values())
    assert len(dark) == len(colors.ON_DARK) and not dark & set(colors.ON_DARK)


@pytest.mark.parametrize("pinned", [0, 4])
def test_the_small_spectrums_words_neither_collide_nor_are_cut_off(qtbot, inputs, pinned):
    canvas = spectrum_canvas(qtbot, inputs, "map")
    canvas.plot.pin([("A long target's id", inputs.model.tumor.mean)] * pinned)
    canvas.draw()
    axes = canvas.plot.axes
    texts = [*axes.texts, *axes.get_xticklabels(), *axes.get_legend().texts, *canvas.figure.texts]
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert any("▲" in text.get_text() for text in texts)
    assert all(canvas.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert not any(box.overlaps(other) for box, other in itertools.combinations(boxes, 2))


def test_the_window_gets_the_typeface_without_matplotlib(qapp):
    added = [QFontDatabase.addApplicationFont(str(path)) for path in fonts.bundled_files()]
    assert [QFontDatabase.applicationFontFamilies(font) for font in added] == [[fonts.FAMILY]] * 2
    code = (
        "import sys, core.report.fonts as f; f.bundled_files(); print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
