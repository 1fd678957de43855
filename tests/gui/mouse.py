"""The mouse on a slide, at places given in the slide's pixels."""

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest

LEFT = Qt.MouseButton.LeftButton


def at(view, x_px, y_px):
    return view.camera.to_screen.map(QPointF(x_px, y_px)).toPoint()


def drag(view, *points_px):
    first, *rest = (at(view, *point) for point in points_px)
    QTest.mousePress(view, LEFT, pos=first)
    for point in rest:
        QTest.mouseMove(view, point)
    QTest.mouseRelease(view, LEFT, pos=rest[-1])
