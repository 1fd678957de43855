import pytest
from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QImage, QPainter

from core.review.calls import Call
from gui.slide_view import overlays
from gui.slide_view.canvas import SlideCanvas
from gui.slide_view.layers import Scene, Surface
from gui.slide_view.markers import draw_dots, draw_marker
from gui.slide_view.overlays import Marker
from gui.slide_view.target_layers import TargetsLayer

AT = QPointF(40, 30)
CROSS = [(0, 25), (0, -44), (46, 0), (-46, 0)]


def painted(draw, *arguments):
    image = QImage(80, 80, QImage.Format.Format_RGB32)
    image.fill(0xFFC0CB)
    with QPainter(image) as painter:
        draw(painter, *arguments)
    return image.constBits().asstring(image.sizeInBytes())


def test_the_three_calls_look_different_in_one_color_as_markers_and_as_dots(qapp):
    markers = [Marker(1, AT, "T1", fill="#888888", call=call) for call in Call]
    assert len({painted(draw_marker, AT, marker) for marker in markers}) == 3
    assert len({painted(draw_dots, [(AT, marker)]) for marker in markers}) == 3


@pytest.mark.parametrize(("gap_px", "tag"), [(200, "T1\n100% tumor"), (45, "T1")])
def test_a_grade_under_a_marker_gives_way_before_its_id_does(qapp, monkeypatch, gap_px, tag):
    layer, canvas, drawn = TargetsLayer(), SlideCanvas(), []
    monkeypatch.setattr(overlays, "draw_tag", lambda _painter, _at, text: drawn.append(text))
    below = Marker(2, QPointF(200, 100 + gap_px), "")
    layer.markers = [Marker(1, QPointF(200, 100), "T1\n100% tumor"), below]
    canvas.resize(400, 400)
    canvas.set_scene(Scene(Surface(1, (0, 0, 400, 400)), [layer]))
    canvas.grab()
    assert drawn == [tag]


@pytest.mark.parametrize(("others", "tags"), [([(0, 25)], ["T1"]), (CROSS, [])])
def test_an_id_moves_only_to_where_it_cannot_be_another_markers(qapp, monkeypatch, others, tags):
    layer, canvas, drawn = TargetsLayer(), SlideCanvas(), []
    monkeypatch.setattr(overlays, "draw_tag", lambda _painter, _at, text: drawn.append(text))
    around = [Marker(2, QPointF(200 + x, 200 + y), "") for x, y in others]
    layer.markers = [Marker(1, QPointF(200, 200), "T1"), *around]
    canvas.resize(400, 400)
    canvas.set_scene(Scene(Surface(1, (0, 0, 400, 400)), [layer]))
    canvas.grab()
    assert drawn == tags
