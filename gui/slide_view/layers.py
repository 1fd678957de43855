"""What the view draws: a list of layers, the first at the bottom."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QImage, QPainter, QTransform

from core.slides.source import Box, Scale
from gui.slide_view.camera import Camera
from gui.slide_view.tags import Tag

_SMALLEST_PX = 64


class SceneLayer:
    """Something that the view paints, and that may take the mouse.

    The painter and every `at` are in the screen's frame; `camera.to_screen` leads there. The mouse
    goes to the layers from the top down, until one answers True.
    """

    is_overlay = True
    """Overlays go away when the reader asks for the bare tissue."""
    is_complete = True
    """False while what was last painted still waited for a file."""
    tags: Sequence[Tag] = ()
    """Set by `paint`. The view draws them over every layer, where there is room."""
    kept_clear: Sequence[QRectF] = ()
    """Set by `paint`: what no tag may cover."""

    def paint(self, painter: QPainter, camera: Camera) -> None:
        raise NotImplementedError

    def paint_overview(self, painter: QPainter, to_overview: QTransform) -> None:
        """Paint into the small overview in the corner. Most layers are left out of it."""

    def hover(self, camera: Camera, at: QPointF) -> Qt.CursorShape | None:
        """Return the pointer that shows what this layer would do here, if anything."""
        return None

    def click(self, camera: Camera, at: QPointF) -> bool:
        return False

    def double_click(self, camera: Camera, at: QPointF) -> bool:
        return False

    def grab(self, camera: Camera, at: QPointF) -> bool:
        """Return whether this layer takes a drag from here. `drag` and `drop` then follow."""
        return False

    def drag(self, camera: Camera, at: QPointF) -> None:
        pass

    def drop(self) -> None:
        pass


@dataclass(frozen=True)
class Surface:
    """The slide, photo or map whose pixels the layers are placed in."""

    key: Hashable
    bounds_px: Box
    mpp: Scale | None = None


@dataclass(frozen=True)
class Focus:
    """The square that "Field" frames."""

    center_px: QPointF
    side_um: float


@dataclass(frozen=True)
class Scene:
    surface: Surface | None = None
    layers: Sequence[SceneLayer] = ()
    focus: Focus | None = None


class PictureLayer(SceneLayer):
    """A picture that is all in memory, such as a specimen photo."""

    is_overlay = False

    def __init__(self, image: QImage) -> None:
        self.image = image
        self._halves = [image]

    @property
    def surface(self) -> Surface:
        return Surface(self.image.cacheKey(), (0, 0, self.image.width(), self.image.height()))

    def paint(self, painter: QPainter, camera: Camera) -> None:
        self.paint_overview(painter, camera.to_screen)

    def paint_overview(self, painter: QPainter, to_overview: QTransform) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setTransform(to_overview)
        device = painter.device()
        ratio = device.devicePixelRatioF() if device else 1
        width_px = self.image.width() * math.sqrt(abs(to_overview.determinant())) * ratio
        painter.drawImage(QRectF(self.image.rect()), self._reduced(width_px))

    def _reduced(self, width_px: float) -> QImage:
        """Halve the picture while it stays that wide. Qt skips pixels, and with them thin lines."""
        level = 0
        while (larger := self._halves[level]).width() // 2 >= max(width_px, _SMALLEST_PX):
            level += 1
            if level == len(self._halves):
                smooth = Qt.TransformationMode.SmoothTransformation
                self._halves.append(larger.scaledToWidth(larger.width() // 2, smooth))
        return larger
