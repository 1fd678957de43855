"""A Raman map over the tissue, its regions, and the landmarks that align it."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from PyQt6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from core.arrays import FloatArray
from core.report.colors import FIELD
from gui.slide_view import overlays
from gui.slide_view.camera import Camera
from gui.slide_view.layers import SceneLayer
from gui.slide_view.map_picture import MapPicture
from gui.slide_view.markers import MARKER_RADIUS, draw_marker
from gui.slide_view.overlays import Marker
from gui.slide_view.tags import Tag

_PIN_LENGTH, _TIP_RADIUS = 30, 4


def transform_of(matrix: FloatArray) -> QTransform:
    """Convert a 2 × 3 matrix to Qt's transform."""
    return QTransform(*matrix.T.ravel().tolist())


class PlacedPicture(SceneLayer):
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


class MapLayer(SceneLayer):
    """Draws a cell for each point, never blended. Without a picture it draws only the frame."""

    def __init__(self, clicked: Callable[[QPointF], bool] | None = None) -> None:
        self._clicked = clicked
        self.size = QSize()
        """The map's size in cells. Empty where the map is not on this surface."""
        self.to_surface = QTransform()
        """From the map's cells to the surface's pixels."""
        self.opacity = 1.0
        self.chosen_px: QPointF | None = None
        self.picture: MapPicture | None = None

    def paint(self, painter: QPainter, camera: Camera) -> None:
        if self.size.isEmpty():
            return
        to_screen = self.to_surface * camera.to_screen
        if self.picture and self.opacity and (device := painter.device()):
            ratio = device.devicePixelRatioF()
            to_pixels = to_screen * QTransform.fromScale(ratio, ratio)
            size = (camera.size * ratio).toSize()
            frame = self.picture.on_screen(to_pixels, size, self.opacity, ratio)
            painter.drawImage(QRectF(0, 0, size.width() / ratio, size.height() / ratio), frame)
        cells = QRectF(0, 0, self.size.width(), self.size.height())
        for pen in (QPen(QColor(255, 255, 255, 110), 3), QPen(QColor("black"), 1)):
            painter.setPen(pen)  # the pale edge shows it on a dark ground
            painter.drawPolygon(to_screen.map(QPolygonF(cells)))
        if self.chosen_px is not None:
            ring = QPainterPath()
            ring.addEllipse(camera.to_screen.map(self.chosen_px), 8, 8)
            overlays.stroke(painter, ring, FIELD)

    def paint_overview(self, painter: QPainter, to_overview: QTransform) -> None:
        if self.picture and not self.size.isEmpty():
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setOpacity(self.opacity)
            painter.setTransform(self.to_surface * to_overview)
            painter.drawImage(0, 0, self.picture.cells)

    def click(self, camera: Camera, at: QPointF) -> bool:
        is_shown = not self.size.isEmpty()
        return bool(is_shown and self._clicked and self._clicked(camera.to_slide(at)))


class RegionsLayer(SceneLayer):
    def __init__(self) -> None:
        self.names: Sequence[tuple[QPointF, str]] = ()
        self.ways: Sequence[tuple[QLineF, str]] = ()
        """From a region to the ink, with its length in words."""

    def paint(self, painter: QPainter, camera: Camera) -> None:
        tags = []
        for line_px, words in self.ways:
            line = camera.to_screen.map(line_px)
            path = QPainterPath(line.p1())
            path.lineTo(line.p2())
            overlays.stroke(painter, path, "white", dashed=True)
            tags.append(Tag(line.center() + QPointF(0, 14), words))
        for at_px, words in self.names:
            tags.append(Tag(camera.to_screen.map(at_px) - QPointF(0, 12), words))
        self.tags = tags


class LandmarksLayer(SceneLayer):
    """Numbered pins, whose heads leave the feature itself in view. They can be dragged."""

    def __init__(self, moved: Callable[[int, QPointF], object]) -> None:
        self._moved = moved
        self.pins_px: Mapping[int, QPointF] = {}
        self.names: Mapping[int, str] = {}
        """What a pin stands for, written in the place of its number."""
        self._held = 0
        self._grip = QPointF()

    def _tips_and_heads(self, camera: Camera) -> Iterator[tuple[int, QPointF, QPointF]]:
        """Named pins lean away from each other, lest a name lie on a target between them."""
        tips = {number: camera.to_screen.map(at_px) for number, at_px in self.pins_px.items()}
        middle = sum(tips.values(), QPointF()) / max(1, len(tips))
        for number, tip in tips.items():
            leans = number in self.names and len(tips) > 1
            degrees = QLineF(middle, tip).angle() if leans else 90
            yield number, tip, tip + QLineF.fromPolar(_PIN_LENGTH, degrees).p2()

    def paint(self, painter: QPainter, camera: Camera) -> None:
        for number, tip, head in self._tips_and_heads(camera):
            path = QPainterPath(head)
            path.lineTo(tip + (head - tip) * _TIP_RADIUS / _PIN_LENGTH)
            path.addEllipse(tip, _TIP_RADIUS, _TIP_RADIUS)
            overlays.stroke(painter, path, FIELD)
            if name := self.names.get(number):
                overlays.draw_tag(painter, head, name)
            else:
                draw_marker(painter, head, Marker(number, tip, "", str(number), FIELD))

    def _pin_at(self, camera: Camera, at: QPointF) -> int:
        """Return the number of the pin whose head or tip is here, or 0."""
        for number, *parts in self._tips_and_heads(camera):
            if any(QLineF(part, at).length() <= MARKER_RADIUS for part in parts):
                return number
        return 0

    def hover(self, camera: Camera, at: QPointF) -> Qt.CursorShape | None:
        return Qt.CursorShape.SizeAllCursor if self._pin_at(camera, at) else None

    def grab(self, camera: Camera, at: QPointF) -> bool:
        self._held = self._pin_at(camera, at)
        if self._held:
            self._grip = camera.to_screen.map(self.pins_px[self._held]) - at
        return bool(self._held)

    def drag(self, camera: Camera, at: QPointF) -> None:
        self._moved(self._held, camera.to_slide(at + self._grip))
