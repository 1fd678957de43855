"""The slide under mouse, trackpad and keys."""

from dataclasses import replace
from enum import Enum, auto

from PyQt6.QtCore import QEvent, QLineF, QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QInputDevice, QKeyEvent, QMouseEvent, QNativeGestureEvent, QWheelEvent

from gui.slide_view import overlays
from gui.slide_view.camera import UM_PER_PIXEL_AT_1X
from gui.slide_view.canvas import SlideCanvas
from gui.slide_view.tiles import TileStore

_CLICK_SLOP = 5
_ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


class Mode(Enum):
    """What the left button does, besides panning. Only PLACE and MOVE can change a position."""

    PAN = auto()
    PLACE = auto()
    MOVE = auto()
    RULER = auto()


class SlideView(SlideCanvas):
    picked = pyqtSignal(int)
    placed = pyqtSignal(QPointF)
    measured = pyqtSignal(float)

    def __init__(self, tiles: TileStore) -> None:
        super().__init__(tiles)
        self.mode, self._dragging = Mode.PAN, ""
        self._pressed = self._last = self._grip_px = QPointF()
        self._has_moved = False
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Slide")

    def set_mode(self, mode: Mode) -> None:
        if mode != self.mode:
            self.mode, self.ruler_px, self.dragged_px, self._dragging = mode, None, None, ""
            self.update()
        shapes = {Mode.PAN: Qt.CursorShape.OpenHandCursor, Mode.MOVE: Qt.CursorShape.SizeAllCursor}
        self.setCursor(shapes.get(mode, Qt.CursorShape.CrossCursor))

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        if self.scene.slide:
            widest = 3 * self.camera.fitting(self.scene.slide.bounds_px).um_per_pixel
            closest = min(0.125, min(self.camera.mpp) / 4)
            wanted = min(max(self.camera.um_per_pixel / factor, closest), max(widest, 5))
            self.look(self.camera.zoomed(wanted, self.camera.middle if about is None else about))

    def magnify(self, times: int) -> None:
        self.look(replace(self.camera, um_per_pixel=UM_PER_PIXEL_AT_1X / times))

    def rotate(self, clockwise_degrees: float) -> None:
        turn = -clockwise_degrees if self.camera.flipped else clockwise_degrees
        self.reframe(replace(self.camera, degrees=(self.camera.degrees + turn) % 360))

    def flip(self) -> None:
        self.reframe(replace(self.camera, flipped=not self.camera.flipped))

    def _grabs_field(self, at: QPointF) -> bool:
        if self.mode != Mode.MOVE or self.scene.current is None:
            return False
        center_px = QPointF(self.scene.current.x_px, self.scene.current.y_px)
        self._grip_px = center_px - self.camera.to_slide(at)
        outline = overlays.field_outline(self.camera, center_px, self.scene.settings.field_um)
        near = (
            QLineF(at, self.camera.to_screen.map(center_px)).length() < 2 * overlays.MARKER_RADIUS
        )
        return near or outline.containsPoint(at, Qt.FillRule.OddEvenFill)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        self._pressed = self._last = at = event.position()
        self._has_moved, self._dragging, overview = False, "slide", self.overview()
        if event.button() != Qt.MouseButton.LeftButton:
            self._has_moved = True  # other buttons only ever pan
        elif overview and overview[0].contains(at):
            self._dragging, self._has_moved = "overview", True
            self.mouseMoveEvent(event)
        elif self.mode == Mode.RULER:
            self._dragging = "ruler"
        elif self._grabs_field(at):
            self._dragging = "field"

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        at = event.position()
        self._has_moved |= (at - self._pressed).manhattanLength() > _CLICK_SLOP
        if not self._has_moved:
            return
        if self._dragging == "overview" and (overview := self.overview()):
            self.look(replace(self.camera, center_px=overview[1].inverted()[0].map(at)))
        elif self._dragging == "ruler":
            self.ruler_px = QLineF(self.camera.to_slide(self._pressed), self.camera.to_slide(at))
        elif self._dragging == "field":
            self.dragged_px = self.camera.to_slide(at) + self._grip_px
        elif self._dragging == "slide":
            self.look(self.camera.panned(at - self._last))
        self._last = at
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event
        dragging, dropped_px, at = self._dragging, self.dragged_px, event.position()
        self._dragging, self.dragged_px = "", None
        self.update()
        if dropped_px is not None:
            self.placed.emit(dropped_px)
        elif dragging == "ruler" and self._has_moved and self.ruler_px:
            self.measured.emit(self.ruler_px.length())
        elif dragging == "slide" and not self._has_moved:
            self._click(at)

    def _click(self, at: QPointF) -> None:
        if self.mode == Mode.PLACE:
            self.placed.emit(self.camera.to_slide(at))
        elif self.mode == Mode.PAN and self.show_overlays:
            for center, marker in reversed(self.visible_markers()):
                if QLineF(center, at).length() <= overlays.MARKER_RADIUS + 3:
                    self.picked.emit(marker.key)
                    return

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        if event and self.mode == Mode.PAN:
            self.zoom(2, event.position())

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        device = event.device()
        is_trackpad = device is not None and device.type() == QInputDevice.DeviceType.TouchPad
        pinching = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if is_trackpad and not pinching and not event.pixelDelta().isNull():
            self.look(self.camera.panned(QPointF(event.pixelDelta())))
        else:
            self.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent | None) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom(max(0.1, 1 + event.value()), event.position())
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() in _ARROWS:
            self.pan(*_ARROWS[event.key()])
        else:
            super().keyPressEvent(event)

    def pan(self, x: int, y: int) -> None:
        self.look(self.camera.panned(QPointF(x, y) * min(self.width(), self.height()) / 10))
