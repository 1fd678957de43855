"""Drawing markers. The shape tells the call, so that color is never the only sign."""

from collections import defaultdict
from collections.abc import Sequence

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from core.report.marker_shapes import MARKER_CORNERS
from core.review.calls import Call
from gui.slide_view.overlays import Marker

MARKER_RADIUS = 10
_FLAG_RADIUS = 14


def _around(center: QPointF, radius: float) -> QRectF:
    return QRectF(center.x() - radius, center.y() - radius, 2 * radius, 2 * radius)


def draw_marker(painter: QPainter, at: QPointF, marker: Marker) -> QRectF:
    """Draw a marker, and return the box that it covers."""
    box, shape = _around(at, MARKER_RADIUS), QPainterPath()
    if corners := MARKER_CORNERS.get(marker.call):
        shape.addPolygon(QPolygonF([at + MARKER_RADIUS * QPointF(*corner) for corner in corners]))
        shape.closeSubpath()
    else:
        shape.addEllipse(box)
    painter.setPen(QPen(QColor("black"), 1.2))
    if marker.flagged:
        box = _around(at, _FLAG_RADIUS)
        painter.setBrush(QColor("white"))
        painter.drawRect(box)
    painter.setBrush(QColor(marker.fill))
    painter.drawPath(shape)
    painter.setPen(QColor(marker.ink))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, marker.text)
    return box


def draw_dots(painter: QPainter, dots: Sequence[tuple[QPointF, Marker]]) -> None:
    """Draw markers as dots, in one call for each kind, since there may be thousands.

    A tumor signal is larger, and an indeterminate one is pierced.
    """
    by_kind: dict[tuple[str, Call | None], list[QPointF]] = defaultdict(list)
    for at, marker in dots:
        by_kind[marker.fill, marker.call].append(at)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    for (fill, call), places in by_kind.items():
        side = 10 if call == Call.TUMOR else 8 if call == Call.NONE else 6
        hole = [("white", 3)] if call == Call.NONE else []
        points = QPolygonF(places)
        for color, width in (("black", side), (fill, side - 2), *hole):
            painter.setPen(QPen(QColor(color), width))
            painter.drawPoints(points)
    painter.restore()
