"""Drawing a scene's layers through a camera, with a scale bar and an overview."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from PyQt6.QtCore import QLineF, QPointF, QRectF, QSizeF
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF, QResizeEvent, QTransform
from PyQt6.QtWidgets import QWidget

from gui import theme
from gui.slide_view import overlays
from gui.slide_view.camera import FIELD_FILLS, Camera
from gui.slide_view.layers import Scene, SceneLayer, Surface
from gui.slide_view.tags import draw_tags
from gui.tokens import ICON_GRAY

GROUND = QColor(ICON_GRAY)
"""For a picture that is drawn once, and so cannot follow the theme."""
_OVERVIEW_SIDES = 64, 190


class SlideCanvas(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.scene = Scene()
        self.camera = Camera(QSizeF(self.size()), QPointF())
        self.show_overlays = self.show_overview = True
        self.ruler_px: QLineF | None = None
        self.pointer: QPointF | None = None
        self.pointer_words = ""
        """Written beside the pointer: what a click would stand for."""
        self.is_sharp = False
        self._follows = ""
        self._turned: dict[Hashable, tuple[float, bool]] = {}
        self.setMinimumSize(240, 200)

    def set_scene(self, scene: Scene) -> None:
        """Show a scene. On another surface the view is framed anew, and turned as it last was."""
        was, self.scene = self.scene.surface, scene
        if scene.surface != was:
            if was:
                self._turned[was.key] = self.camera.degrees, self.camera.flipped
            self.ruler_px = None
        if scene.surface and scene.surface != was:
            degrees, flipped = self._turned.get(scene.surface.key, (0, False))
            self.camera = replace(
                self.camera, mpp=scene.surface.mpp or (1, 1), degrees=degrees, flipped=flipped
            )
            self.frame_field()
        self.update()

    @property
    def shown_layers(self) -> list[SceneLayer]:
        return [layer for layer in self.scene.layers if self.show_overlays or not layer.is_overlay]

    def look(self, camera: Camera, follows: str = "") -> None:
        """Move the camera. One that `follows` the field or slide keeps it framed on resizing."""
        if self.scene.surface:
            self.camera, self._follows = camera.kept_on(self.scene.surface.bounds_px), follows
            self.is_sharp = False
            self.update()

    def frame_field(self) -> None:
        focus, surface = self.scene.focus, self.scene.surface
        if focus and surface and surface.mpp:
            self.look(self.camera.framing(focus.center_px, focus.side_um), "field")
        else:
            self.frame_slide()

    def frame_slide(self) -> None:
        if self.scene.surface:
            self.look(self.camera.fitting(self.scene.surface.bounds_px), "slide")

    def frame_around(self, points_px: Sequence[QPointF]) -> None:
        """Frame points with as much again around them, or the slide if that shows them larger."""
        self.frame_slide()
        box = QPolygonF(points_px).boundingRect()
        x, y = box.width() / 2, box.height() / 2
        wider = box.adjusted(-x, -y, x, y).toAlignedRect()
        closer = self.camera.fitting((wider.left(), wider.top(), wider.right(), wider.bottom()))
        if len(points_px) > 1 and 0 < closer.um_per_pixel < self.camera.um_per_pixel:
            self.look(closer)

    def reframe(self, camera: Camera) -> None:
        self.camera = camera
        {"field": self.frame_field, "slide": self.frame_slide}.get(self._follows, self.update)()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.reframe(replace(self.camera, size=QSizeF(self.size())))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.color("line"))
            if self.scene.surface is None:
                return
            painter.setFont(overlays.small_font(self.font()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for layer in self.shown_layers:
                painter.save()
                layer.paint(painter, self.camera)
                painter.restore()
            self._paint_tags(painter, self.scene.surface)
            self.is_sharp = all(layer.is_complete for layer in self.shown_layers)
            if self.show_overlays:
                scaled = self.scene.surface.mpp is not None
                if self.ruler_px:
                    overlays.draw_ruler(painter, self.camera, self.ruler_px, scaled)
                overlays.draw_scale(painter, self.camera, scaled)
            if overview := self.overview():
                painter.save()
                self._paint_overview(painter, *overview)
                painter.restore()
            if self.pointer_words and self.pointer is not None:
                box = overlays.tag_box(painter, self.pointer, self.pointer_words)
                beside = self.pointer + QPointF(box.width() / 2 + 12, 18)
                overlays.draw_tag(painter, beside, self.pointer_words)

    def _paint_tags(self, painter: QPainter, surface: Surface) -> None:
        from_the_top = self.shown_layers[::-1]
        left, top, right, bottom = surface.bounds_px
        on_screen = self.camera.to_screen.mapRect(QRectF(left, top, right - left, bottom - top))
        draw_tags(
            painter,
            (tag for layer in from_the_top for tag in layer.tags),
            [box for layer in from_the_top for box in layer.kept_clear],
            on_screen.width(),
            QRectF(QPointF(), self.camera.size),
        )

    def overview(self) -> tuple[QRectF, QTransform] | None:
        """Return the overview's box and transform, or None while the view shows about as much."""
        surface = self.scene.surface
        if not (surface and self.show_overlays and self.show_overview):
            return None
        bounds_px = surface.bounds_px
        if self.camera.um_per_pixel > 0.7 * self.camera.fitting(bounds_px).um_per_pixel:
            return None
        # As large as fits beside a framed field, so that it hides none of it.
        beside = max(self.width(), self.height()) - FIELD_FILLS * min(self.width(), self.height())
        side = min(max(beside / 2 - 10, _OVERVIEW_SIDES[0]), _OVERVIEW_SIDES[1])
        small = replace(self.camera, size=QSizeF(side, side)).fitting(bounds_px)
        box = small.to_screen.mapRect(QRectF(QPointF(*bounds_px[:2]), QPointF(*bounds_px[2:])))
        shift = QTransform.fromTranslate(self.width() - 6 - box.right(), 6 - box.top())
        return shift.mapRect(box), small.to_screen * shift

    def _paint_overview(self, painter: QPainter, box: QRectF, to_overview: QTransform) -> None:
        painter.setClipRect(box)
        painter.fillRect(box, theme.color("line"))
        for layer in self.shown_layers:
            painter.save()
            layer.paint_overview(painter, to_overview)
            painter.restore()
        from_screen = self.camera.to_screen.inverted()[0] * to_overview
        painter.setBrush(QColor(0, 0, 0, 0))
        for color, width in (("white", 3.5), ("black", 1.5)):
            painter.setPen(QPen(QColor(color), width))
            painter.drawPolygon(from_screen.map(QPolygonF(QRectF(self.rect()))))
        painter.drawRect(box)
