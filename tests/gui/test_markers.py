from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QImage, QPainter

from core.review.calls import Call
from gui.slide_view.markers import draw_dots, draw_marker
from gui.slide_view.overlays import Marker

AT = QPointF(40, 30)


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
