"""What is drawn over the tissue."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QPolygonF

from core.report import colors
from core.review.calls import Call
from core.slides.scale_bar import length_in_words, scale_bar
from gui import theme
from gui.slide_view.camera import Camera
from gui.tokens import TIGHT, TYPE_PX

_RULER = "#ffd633"
_CENTERED = Qt.AlignmentFlag.AlignCenter


@dataclass(frozen=True)
class Marker:
    key: int
    at_px: QPointF
    label: str
    """Written below it. A second line, such as the grade, is left out where it has no room."""
    text: str = ""
    """A sign of one or two characters, inside the marker."""
    fill: str = "#ffffff"
    ink: str = "#000000"
    flagged: bool = False
    call: Call | None = None
    """A triangle for a tumor signal, a diamond if indeterminate, and else a disc."""

    @property
    def xy_px(self) -> complex:
        """Return the position as x + yj, which NumPy reads far quicker than Qt's points."""
        return complex(self.at_px.x(), self.at_px.y())


def field_outline(camera: Camera, at_px: QPointF, side_um: float) -> QPolygonF:
    """Return a field's square in screen pixels."""
    half = QPointF(side_um / 2 / camera.mpp[0], side_um / 2 / camera.mpp[1])
    return camera.to_screen.map(QPolygonF(QRectF(at_px - half, at_px + half)))


def stroke_all(
    painter: QPainter, paths: Sequence[QPainterPath], color: str, dashed: bool = False
) -> None:
    """Stroke paths with a dark edge, so that they show on any stain."""
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    for pen in (QPen(QColor(0, 0, 0, 170), 4), QPen(QColor(color), 2, style)):
        for path in paths:
            painter.strokePath(path, pen)


def stroke(painter: QPainter, path: QPainterPath, color: str, dashed: bool = False) -> None:
    stroke_all(painter, [path], color, dashed)


def draw_field(
    painter: QPainter,
    camera: Camera,
    at_px: QPointF,
    sizes_um: tuple[float, float],
    approximate: bool,
) -> None:
    path, radius = QPainterPath(), sizes_um[1] / 2 / camera.um_per_pixel
    path.addPolygon(field_outline(camera, at_px, sizes_um[0]))
    path.addEllipse(camera.to_screen.map(at_px), radius, radius)
    stroke(painter, path, colors.FIELD, approximate)


def tag_box(painter: QPainter, center: QPointF, text: str) -> QRectF:
    size = painter.fontMetrics().size(0, text)
    box = QRectF(0, 0, size.width() + 8, size.height())
    box.moveCenter(center)
    return box


def draw_plate(painter: QPainter, box: QRectF) -> None:
    """Draw a ground for words over the tissue, and leave the pen ready for them."""
    ground, plate = theme.color("card"), QPainterPath()
    ground.setAlpha(235)
    plate.addRoundedRect(box, TIGHT, TIGHT)
    painter.fillPath(plate, ground)
    painter.setPen(theme.color("text"))


def draw_tag(painter: QPainter, center: QPointF, text: str) -> None:
    box = tag_box(painter, center, text)
    draw_plate(painter, box)
    painter.drawText(box, _CENTERED, text)


def small_font(base: QFont) -> QFont:
    font = QFont(base)
    font.setPixelSize(TYPE_PX["small"])
    return font


def draw_scale(painter: QPainter, camera: Camera, scaled: bool) -> None:
    bottom, notes = camera.size.height() - 8, []
    if scaled:
        length, words = scale_bar(camera.um_per_pixel, 130)
        draw_plate(painter, QRectF(8, bottom - 28, length + 16, 28))
        painter.fillRect(QRectF(16, bottom - 9, length, 4), theme.color("text"))
        painter.drawText(QRectF(8, bottom - 27, length + 16, 16), _CENTERED, words)
        notes.append(f"{camera.magnification:.2g}×" if camera.magnification < 99 else "100×")
    if camera.degrees:
        notes.append(f"rotated {camera.degrees:.0f}°")
    if camera.flipped:
        notes.append("flipped")
    if text := ", ".join(notes):
        half = painter.fontMetrics().horizontalAdvance(text) / 2
        draw_tag(painter, QPointF(camera.size.width() - 12 - half, bottom - 8), text)


def length_um(camera: Camera, line_px: QLineF) -> float:
    return math.hypot(line_px.dx() * camera.mpp[0], line_px.dy() * camera.mpp[1])


def draw_ruler(painter: QPainter, camera: Camera, line_px: QLineF, scaled: bool) -> None:
    line, path = camera.to_screen.map(line_px), QPainterPath()
    path.moveTo(line.p1())
    path.lineTo(line.p2())
    for end in (line.p1(), line.p2()):
        path.addEllipse(end, 2, 2)
    stroke(painter, path, _RULER)
    words = length_in_words(length_um(camera, line_px)) if scaled else f"{line_px.length():.0f} px"
    draw_tag(painter, line.center() + QPointF(0, -14), words)
