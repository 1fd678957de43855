"""A Raman map over the tissue, its regions, and the landmarks that align it."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRect, QRectF, QSize
from PyQt6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from core.arrays import BoolArray, ByteArray, FloatArray
from core.report.colors import FIELD
from gui.slide_view import overlays
from gui.slide_view.camera import Camera
from gui.slide_view.layers import Layer
from gui.slide_view.overlays import MARKER_RADIUS, Marker

_FORMAT = QImage.Format.Format_ARGB32_Premultiplied
_HATCH_STEP = 7
_LEAST_HATCH_OPACITY = 0.7
_PIN_RISE = QPointF(0, -24)


def transform_of(matrix: FloatArray) -> QTransform:
    """From a 2 × 3 matrix."""
    return QTransform(*matrix.T.ravel().tolist())


def _image_of(rgba: ByteArray) -> QImage:
    rows, columns, _ = rgba.shape
    pixels = rgba.tobytes()
    return QImage(pixels, columns, rows, QImage.Format.Format_RGBA8888).convertToFormat(_FORMAT)


@lru_cache(maxsize=3)
def hatching(width: int, height: int, step: int = _HATCH_STEP) -> QImage:
    """Dark and light, so that it shows on any stain."""
    across = np.add.outer(np.arange(height) % step, np.arange(width) % step) % step
    stripes = np.zeros((step, 4), np.uint8)
    stripes[: round(step * 2 / 7)] = 30, 30, 30, 255
    stripes[round(step * 2 / 7) : round(step * 3 / 7)] = 255, 255, 255, 255
    return _image_of(stripes[across])


class PlacedPicture(Layer):
    """A picture in memory that covers a box of the surface."""

    is_overlay = False

    def __init__(self, image: QImage, box_px: QRectF) -> None:
        self._image = image
        self.box_px = box_px

    def paint(self, painter: QPainter, camera: Camera) -> None:
        self.paint_overview(painter, camera.to_screen)

    def paint_overview(self, painter: QPainter, to_overview: QTransform) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setTransform(to_overview)
        painter.drawImage(self.box_px, self._image)


class MapLayer(Layer):
    """A cell for each point, never blended with the next. Without a picture, only its frame."""

    def __init__(self, clicked: Callable[[QPointF], bool] | None = None) -> None:
        self._clicked = clicked
        self.size = QSize()
        """In cells. Empty where the map is not on this surface."""
        self.to_surface = QTransform()
        """From cells."""
        self.opacity = 1.0
        self.chosen_px: QPointF | None = None
        self._picture = QImage()
        self._hatched = QImage()
        self._hatched_cells = QRectF()

    def set_picture(self, rgba: ByteArray, hatched: BoolArray) -> None:
        self._picture = _image_of(rgba)
        self._hatched = _image_of(np.repeat(hatched[..., None], 4, axis=2) * np.uint8(255))
        self._hatched_cells = QRectF()
        if hatched.any():
            rows, columns = (np.flatnonzero(hatched.any(axis=axis)) for axis in (1, 0))
            corners = QPointF(columns[0], rows[0]), QPointF(columns[-1] + 1, rows[-1] + 1)
            self._hatched_cells = QRectF(*corners)

    def clear_picture(self) -> None:
        self._picture = QImage()
        self._hatched_cells = QRectF()

    def paint(self, painter: QPainter, camera: Camera) -> None:
        if self.size.isEmpty():
            return
        to_screen = self.to_surface * camera.to_screen
        if self.opacity:
            painter.save()
            self.paint_overview(painter, camera.to_screen)
            painter.restore()
            self._paint_hatching(painter, camera, to_screen)
        painter.setPen(QPen(QColor("#1a1a1a"), 1))
        cells = QRectF(0, 0, self.size.width(), self.size.height())
        painter.drawPolygon(to_screen.map(QPolygonF(cells)))
        if self.chosen_px is not None:
            ring = QPainterPath()
            ring.addEllipse(camera.to_screen.map(self.chosen_px), 8, 8)
            overlays.stroke(painter, ring, FIELD)

    def paint_overview(self, painter: QPainter, to_overview: QTransform) -> None:
        if not self.size.isEmpty():
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setOpacity(self.opacity)
            painter.setTransform(self.to_surface * to_overview)
            painter.drawImage(0, 0, self._picture)

    def _paint_hatching(self, painter: QPainter, camera: Camera, to_screen: QTransform) -> None:
        """The lines belong to the screen, so that they read as hatching at any zoom."""
        box = to_screen.mapRect(self._hatched_cells) & QRectF(QPointF(), camera.size)
        device = painter.device()
        if box.isEmpty() or device is None:
            return
        ratio = device.devicePixelRatioF()
        to_pixels = QTransform.fromScale(ratio, ratio)
        screen, part = (camera.size * ratio).toSize(), to_pixels.mapRect(box).toAlignedRect()
        lines = hatching(screen.width(), screen.height(), round(_HATCH_STEP * ratio))
        cut_out = QImage(part.size(), _FORMAT)
        cut_out.fill(0)
        with QPainter(cut_out) as cutting:
            from_corner = QTransform.fromTranslate(-part.x(), -part.y())
            cutting.setTransform(to_screen * to_pixels * from_corner)
            cutting.drawImage(0, 0, self._hatched)
            cutting.resetTransform()
            cutting.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            cutting.drawImage(QRect(0, 0, part.width(), part.height()), lines, part)
        cut_out.setDevicePixelRatio(ratio)
        painter.save()
        painter.setOpacity(max(self.opacity, _LEAST_HATCH_OPACITY))
        painter.drawImage(QPointF(part.topLeft()) / ratio, cut_out)
        painter.restore()

    def click(self, camera: Camera, at: QPointF) -> bool:
        is_shown = not self.size.isEmpty()
        return bool(is_shown and self._clicked and self._clicked(camera.to_slide(at)))


class RegionsLayer(Layer):
    def __init__(self) -> None:
        self.names: Sequence[tuple[QPointF, str]] = ()
        self.ways: Sequence[tuple[QLineF, str]] = ()
        """From a region to the ink, with its length in words."""

    def paint(self, painter: QPainter, camera: Camera) -> None:
        for line_px, words in self.ways:
            line = camera.to_screen.map(line_px)
            path = QPainterPath(line.p1())
            path.lineTo(line.p2())
            overlays.stroke(painter, path, "white", dashed=True)
            overlays.draw_tag(painter, line.center() + QPointF(0, 14), words)
        for at_px, words in self.names:
            overlays.draw_tag(painter, camera.to_screen.map(at_px), words)


class LandmarksLayer(Layer):
    """Numbered pins, whose heads leave the feature itself in view. They can be dragged."""

    def __init__(self, moved: Callable[[int, QPointF], object]) -> None:
        self._moved = moved
        self.pins_px: Mapping[int, QPointF] = {}
        self._held = 0
        self._grip = QPointF()

    def paint(self, painter: QPainter, camera: Camera) -> None:
        for number, at_px in self.pins_px.items():
            at = camera.to_screen.map(at_px)
            path = QPainterPath(at + _PIN_RISE)
            path.lineTo(at - QPointF(0, 4))
            path.addEllipse(at, 4, 4)
            overlays.stroke(painter, path, FIELD)
            head = Marker(number, at_px, "", str(number), FIELD)
            overlays.draw_marker(painter, at + _PIN_RISE, head, labeled=False)

    def grab(self, camera: Camera, at: QPointF) -> bool:
        for number, at_px in self.pins_px.items():
            tip = camera.to_screen.map(at_px)
            if any(QLineF(part, at).length() <= MARKER_RADIUS for part in (tip, tip + _PIN_RISE)):
                self._held, self._grip = number, tip - at
                return True
        return False

    def drag(self, camera: Camera, at: QPointF) -> None:
        self._moved(self._held, camera.to_slide(at + self._grip))
