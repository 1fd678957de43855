"""Targets over the tissue: a marker for each, and the field of the current one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QPainter, QPolygonF

from core.report.colors import FIELD
from core.unchanged import ForEach
from gui.slide_view import overlays
from gui.slide_view.camera import Camera
from gui.slide_view.layers import SceneLayer
from gui.slide_view.markers import MARKER_RADIUS, draw_dots, draw_marker
from gui.slide_view.overlays import Marker
from gui.slide_view.tags import Tag

_MOST_MARKERS = 200
_MOST_LABELS = 45
_READABLE_FIELD = 180


@dataclass(frozen=True)
class Field:
    center_px: QPointF
    sizes_um: tuple[float, float] | None
    """Of the field and of the laser's spot. None on a surface without a scale."""
    approximate: bool = False
    movable: bool = False

    def outline(self, camera: Camera) -> QPolygonF:
        if self.sizes_um is None:
            return QPolygonF()
        return overlays.field_outline(camera, self.center_px, self.sizes_um[0])


def _is_crowded(places: Sequence[QPointF]) -> bool:
    """Return whether full markers at these places would mostly hide one another."""
    if not _MOST_LABELS < len(places) <= _MOST_MARKERS:
        return len(places) > _MOST_MARKERS
    at = np.array([complex(place.x(), place.y()) for place in places])
    neighbors = (abs(at[:, None] - at) < 1.5 * MARKER_RADIUS).sum(axis=1) - 1
    return bool(np.median(neighbors) >= 1)


def _tag_below(
    painter: QPainter, marker_box: QRectF, text: str, among: Sequence[QRectF] | None = None
) -> Tag:
    """Given the markers it is `among`, it may go above or beside, where it is near no other."""
    size = overlays.tag_box(painter, QPointF(), text).size()
    reach, at = (size + marker_box.size()) / 2, marker_box.center()
    down, across = QPointF(0, reach.height() + 2), QPointF(reach.width() + 2, 0)

    def is_alone(center: QPointF) -> bool:
        near = QRectF(QPointF(), size).adjusted(0, 0, 2 * MARKER_RADIUS, 2 * MARKER_RADIUS)
        near.moveCenter(center)
        return among is not None and sum(map(near.intersects, among)) == 1

    return Tag(at + down, text, filter(is_alone, (at - down, at + across, at - across)))


class TargetsLayer(SceneLayer):
    """Draws the targets. Set `markers` and `field`, then update the view."""

    def __init__(
        self,
        picked: Callable[[int], object] | None = None,
        moved: Callable[[QPointF], object] | None = None,
    ) -> None:
        self._picked, self._moved = picked, moved
        self._places_of: ForEach[Marker, complex] = ForEach(lambda marker: marker.xy_px)
        self.markers = ()
        self.field: Field | None = None
        self._grip_px = QPointF()
        self._dragged_px: QPointF | None = None

    @property
    def markers(self) -> Sequence[Marker]:
        return self._markers

    @markers.setter
    def markers(self, markers: Sequence[Marker]) -> None:
        self._markers = markers
        xy_px = np.fromiter(self._places_of(markers), complex, len(markers))
        self._x_px, self._y_px = xy_px.real, xy_px.imag

    def _in_view(self, camera: Camera) -> list[tuple[QPointF, Marker]]:
        to_screen = camera.to_screen
        x = to_screen.m11() * self._x_px + to_screen.m21() * self._y_px + to_screen.dx()
        y = to_screen.m12() * self._x_px + to_screen.m22() * self._y_px + to_screen.dy()
        middle, rim = camera.middle, 2 * MARKER_RADIUS
        seen = (abs(x - middle.x()) <= middle.x() + rim) & (abs(y - middle.y()) <= middle.y() + rim)
        return [(QPointF(x[i], y[i]), self._markers[i]) for i in np.flatnonzero(seen).tolist()]

    def paint(self, painter: QPainter, camera: Camera) -> None:
        markers, field, kept_clear = self._in_view(camera), self.field, QPolygonF()
        if field and field.sizes_um and field.sizes_um[0] / camera.um_per_pixel > _READABLE_FIELD:
            kept_clear = field.outline(camera)  # neighbors must not hide what is being graded
        full, dots = [], []
        is_crowded = _is_crowded([at for at, _ in markers])
        for at, marker in markers:
            if is_crowded or kept_clear.containsPoint(at, Qt.FillRule.OddEvenFill):
                dots.append((at, marker))
            else:
                full.append((at, marker))
        draw_dots(painter, dots)
        if field:
            at_px = field.center_px if self._dragged_px is None else self._dragged_px
            if field.sizes_um:
                overlays.draw_field(painter, camera, at_px, field.sizes_um, field.approximate)
            else:
                here = Marker(0, at_px, "this target", "•", FIELD)
                full.append((camera.to_screen.map(at_px), here))
        self.kept_clear = [draw_marker(painter, at, marker) for at, marker in full]
        labeled = zip(self.kept_clear, full, strict=True) if len(markers) <= _MOST_LABELS else ()
        labels = [(box, marker.label) for box, (_, marker) in labeled][::-1]
        ids = [(box, text.partition("\n")[0]) for box, text in labels if "\n" in text]
        tags = [
            _tag_below(painter, box, text, None if "\n" in text else self.kept_clear)
            for box, text in labels
        ]
        self.tags = tags + [_tag_below(painter, box, text) for box, text in ids]

    def click(self, camera: Camera, at: QPointF) -> bool:
        for center, marker in reversed(self._in_view(camera)):
            if self._picked and QLineF(center, at).length() <= MARKER_RADIUS + 3:
                self._picked(marker.key)
                return True
        return False

    def grab(self, camera: Camera, at: QPointF) -> bool:
        field = self.field
        if field is None or not field.movable:
            return False
        self._grip_px = field.center_px - camera.to_slide(at)
        near = QLineF(at, camera.to_screen.map(field.center_px)).length() < 2 * MARKER_RADIUS
        return near or field.outline(camera).containsPoint(at, Qt.FillRule.OddEvenFill)

    def drag(self, camera: Camera, at: QPointF) -> None:
        self._dragged_px = camera.to_slide(at) + self._grip_px

    def drop(self) -> None:
        dropped_px, self._dragged_px = self._dragged_px, None
        if dropped_px is not None and self._moved and self.field and self.field.movable:
            self._moved(dropped_px)
