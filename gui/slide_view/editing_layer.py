"""Annotations, of which the selected one can be reshaped by its handles."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF

from core.slides.frames import Point
from core.slides.reshaping import Handles, Vertex
from core.slides.shapes import Shape
from gui.slide_view.annotation_layers import REACH, AnnotationsLayer
from gui.slide_view.camera import Camera

_HANDLE_SPACING = 40
_HANDLE_SIDE = 9
_handles_of = lru_cache(maxsize=1)(Handles.of)
"""They are asked for whenever the pointer moves."""


@dataclass
class _Drag:
    before: Handles
    vertex: Vertex
    start_px: QPointF
    now: Handles


def _on_slide(camera: Camera, at: QPointF) -> tuple[Point, float]:
    """Return where the pointer is, and how far it reaches, in slide pixels."""
    at_px = camera.to_slide(at)
    return (at_px.x(), at_px.y()), REACH * camera.downsample


def _draw_squares(painter: QPainter, places: QPolygonF, side: int, fill: str, edge: str) -> None:
    for color, width in ((edge, side), (fill, side - 2)):
        painter.setPen(QPen(QColor(color), width))
        painter.drawPoints(places)


class EditingLayer(AnnotationsLayer):
    """It changes no drawing itself: its owner is given drafts, while dragging and at the end."""

    def __init__(
        self,
        picked: Callable[[int], object],
        dragged: Callable[[Shape], object],
        dropped: Callable[[Shape], object],
        vertex_picked: Callable[[], object],
    ) -> None:
        super().__init__(picked)
        self._dragged, self._dropped, self._vertex_picked = dragged, dropped, vertex_picked
        self.selected: int | None = None
        self.shows_handles = True
        self._chosen: tuple[Handles, Vertex] | None = None
        self._drag: _Drag | None = None

    @property
    def _shape(self) -> Shape | None:
        drawing = self.drawings.get(self.selected or 0)
        return drawing.shape if drawing and self.shows_handles else None

    @property
    def vertex(self) -> Vertex | None:
        """The handle that was clicked, for as long as its shape is selected and unchanged."""
        return self._chosen[1] if self._chosen and self._chosen[0].shape == self._shape else None

    def without_vertex(self) -> Shape | None:
        """Return the selected shape less the handle that was clicked, if one was."""
        return self._chosen[0].without(self._chosen[1]) if self._chosen and self.vertex else None

    def _handles(self, camera: Camera) -> Handles | None:
        if (shape := self._shape) is None:
            return None
        if self._drag:
            return self._drag.now
        return _handles_of(shape, _HANDLE_SPACING * camera.downsample)

    def paint(self, painter: QPainter, camera: Camera) -> None:
        super().paint(painter, camera)
        if (handles := self._handles(camera)) is None:
            return
        points_px, (least_px, most_px) = handles.points_px, np.reshape(camera.area_px, (2, 2))
        in_view = points_px[((points_px >= least_px) & (points_px <= most_px)).all(axis=1)]
        places = QPolygonF([QPointF(x, y) for x, y in in_view.tolist()])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        _draw_squares(painter, camera.to_screen.map(places), _HANDLE_SIDE, "white", "black")
        if vertex := self.vertex:
            chosen = camera.to_screen.map(QPolygonF([QPointF(*handles.place_px(vertex))]))
            _draw_squares(painter, chosen, _HANDLE_SIDE + 4, "black", "white")

    def hover(self, camera: Camera, at: QPointF) -> Qt.CursorShape | None:
        if (handles := self._handles(camera)) is None:
            return None
        if handles.at(*_on_slide(camera, at)):
            return Qt.CursorShape.SizeAllCursor
        return Qt.CursorShape.CrossCursor if handles.added(*_on_slide(camera, at)) else None

    def click(self, camera: Camera, at: QPointF) -> bool:
        self._drag = None  # the press took hold of something, and then did not move
        handles = self._handles(camera)
        vertex = handles.at(*_on_slide(camera, at)) if handles else None
        self._chosen = (handles, vertex) if handles and vertex else None
        self._vertex_picked()
        return vertex is not None or super().click(camera, at)

    def double_click(self, camera: Camera, at: QPointF) -> bool:
        return self.hover(camera, at) is not None  # zooming would move the handles away

    def grab(self, camera: Camera, at: QPointF) -> bool:
        self._drag = None
        if (handles := self._handles(camera)) is None:
            return False
        vertex = handles.at(*_on_slide(camera, at))
        if held := (handles, vertex) if vertex else handles.added(*_on_slide(camera, at)):
            self._drag = _Drag(*held, camera.to_slide(at), now=handles)
        return self._drag is not None

    def drag(self, camera: Camera, at: QPointF) -> None:
        if (drag := self._drag) and self._shape:
            by_px = camera.to_slide(at) - drag.start_px
            drag.now = drag.before.moved(drag.vertex, (by_px.x(), by_px.y()))
            self._dragged(drag.now.shape)

    def drop(self) -> None:
        drag, self._drag, self._chosen = self._drag, None, None
        if drag:
            self._dropped(drag.now.shape)
