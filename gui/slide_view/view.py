"""The slide under mouse, trackpad and keys."""

from dataclasses import replace
from enum import Enum, auto

from PyQt6.QtCore import QEvent, QLineF, QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QInputDevice, QKeyEvent, QMouseEvent, QNativeGestureEvent, QWheelEvent

from gui.slide_view.camera import UM_PER_PIXEL_AT_1X
from gui.slide_view.canvas import SlideCanvas
from gui.slide_view.layers import SceneLayer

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
    DRAW = auto()
    LOOK = auto()
    """As PAN, but a click picks nothing."""


_POINTERS = {
    Mode.PAN: Qt.CursorShape.OpenHandCursor,
    Mode.LOOK: Qt.CursorShape.OpenHandCursor,
    Mode.MOVE: Qt.CursorShape.SizeAllCursor,
}


class _DragTarget(Enum):
    """What a drag moves, if no layer has grabbed it."""

    SLIDE = auto()
    OVERVIEW = auto()
    RULER = auto()


class SlideView(SlideCanvas):
    placed = pyqtSignal(QPointF)
    clicked_nothing = pyqtSignal()
    measured = pyqtSignal(float)

    def __init__(self) -> None:
        super().__init__()
        self.mode = Mode.PAN
        self._dragging: SceneLayer | _DragTarget | None = None
        self._pressed = self._last = QPointF()
        self._has_moved = False
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Slide")
        self.setMouseTracking(True)

    def set_mode(self, mode: Mode) -> None:
        if mode != self.mode:
            self.mode = mode
            self.ruler_px = None
            self.update()
        self._point_with(None)

    def _point_with(self, pointer: Qt.CursorShape | None) -> None:
        self.setCursor(pointer or _POINTERS.get(self.mode, Qt.CursorShape.CrossCursor))

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        if self.scene.surface:
            widest = 3 * self.camera.fitting(self.scene.surface.bounds_px).um_per_pixel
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

    @property
    def is_dragging(self) -> bool:
        """The left button holds something of a layer, such as a pin."""
        return isinstance(self._dragging, SceneLayer)

    def _would_interrupt(self, event: QMouseEvent) -> bool:
        return self.is_dragging and event.button() != Qt.MouseButton.LeftButton

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if self._would_interrupt(event):
            return
        self._pressed = self._last = at = event.position()
        self._has_moved, self._dragging, overview = False, _DragTarget.SLIDE, self.overview()
        if event.button() != Qt.MouseButton.LeftButton:
            self._has_moved = True  # other buttons only ever pan
        elif overview and overview[0].contains(at):
            self._dragging, self._has_moved = _DragTarget.OVERVIEW, True
            self.mouseMoveEvent(event)
        elif self.mode == Mode.RULER:
            self._dragging = _DragTarget.RULER
        else:
            grabbing = (
                layer for layer in reversed(self.shown_layers) if layer.grab(self.camera, at)
            )
            self._dragging = next(grabbing, _DragTarget.SLIDE)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        at = event.position()
        self._follow_pointer(at)
        if self._dragging is None:
            pointers = (layer.hover(self.camera, at) for layer in reversed(self.shown_layers))
            self._point_with(next(filter(None, pointers), None))
            return
        self._has_moved |= (at - self._pressed).manhattanLength() > _CLICK_SLOP
        if not self._has_moved:
            return
        if isinstance(self._dragging, SceneLayer):
            self._dragging.drag(self.camera, at)
        elif self._dragging == _DragTarget.OVERVIEW and (overview := self.overview()):
            self.look(replace(self.camera, center_px=overview[1].inverted()[0].map(at)))
        elif self._dragging == _DragTarget.RULER:
            self.ruler_px = QLineF(self.camera.to_slide(self._pressed), self.camera.to_slide(at))
        elif self._dragging == _DragTarget.SLIDE:
            self.look(self.camera.panned(at - self._last))
        self._last = at
        self.update()

    def _follow_pointer(self, at: QPointF | None) -> None:
        self.pointer = at
        if self.pointer_words:
            self.update()

    def leaveEvent(self, event: QEvent | None) -> None:
        self._follow_pointer(None)

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if self._would_interrupt(event):
            return
        dragging, self._dragging = self._dragging, None
        self.update()
        if dragging and not self._has_moved:
            self._click(event.position())
        elif isinstance(dragging, SceneLayer):
            dragging.drop()
        elif dragging == _DragTarget.RULER and self.ruler_px:
            self.measured.emit(self.ruler_px.length())

    def _click(self, at: QPointF) -> None:
        if self.mode == Mode.PLACE:
            self.placed.emit(self.camera.to_slide(at))
        elif self.mode in (Mode.PAN, Mode.DRAW):
            layers = reversed(self.shown_layers)
            if not any(layer.click(self.camera, at) for layer in layers):
                self.clicked_nothing.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        assert event
        at = event.position()
        is_taken = any(layer.double_click(self.camera, at) for layer in reversed(self.shown_layers))
        if self.mode == Mode.PAN and not is_taken:
            self.zoom(2, at)
        self.update()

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
