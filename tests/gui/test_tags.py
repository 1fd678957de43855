from PyQt6.QtCore import QPointF, QRectF
from PyQt6.QtGui import QImage, QPainter

from gui.slide_view import overlays
from gui.slide_view.tags import Tag, draw_tags


def test_a_label_is_whole_and_covers_no_other_no_marker_nor_most_of_the_picture(qapp, monkeypatch):
    drawn = []
    monkeypatch.setattr(overlays, "draw_tag", lambda _painter, _at, text: drawn.append(text))
    tags = [
        Tag(QPointF(50, 20), "first"),
        Tag(QPointF(55, 24), "over it"),
        Tag(QPointF(50, 100), "on marker"),
        Tag(QPointF(50, 150), "long " * 20),
        Tag(QPointF(50, 200), "free"),
        Tag(QPointF(50, 100), "aside", elsewhere=(QPointF(50, 250), QPointF(50, 280))),
        Tag(QPointF(295, 20), "cut off"),
        Tag(QPointF(295, 60), "inward", elsewhere=(QPointF(250, 60),)),
    ]
    image = QImage(300, 300, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        draw_tags(painter, tags, [QRectF(40, 90, 20, 20)], 300, QRectF(image.rect()))
    assert drawn == ["first", "free", "aside", "inward"]
