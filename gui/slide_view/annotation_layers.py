"""Annotations over the tissue, and the one that is being drawn."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, reduce

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF
from PyQt6.QtGui import QPainter, QPainterPath, QPainterPathStroker, QPolygonF

from core.arrays import FloatArray
from core.report.colors import ANNOTATION
from core.slides.frames import Point
from core.slides.scale_bar import length_in_words
from core.slides.shapes import Drawing, Form, Shape
from core.slides.source import Scale
from gui.slide_view import overlays
from gui.slide_view.camera import Camera
from gui.slide_view.layers import SceneLayer
from gui.slide_view.tags import Tag

REACH = 7
_MOST_TITLES = 40
_SMALLEST_TITLED = 30
_STEP = 3
_ARROW_HEAD = 14
_MOST_IN_ONE_PATH = 64
_FINEST_DETAIL = 0.5
"""In screen pixels."""


def _path(strokes: Iterable[FloatArray]) -> QPainterPath:
    path = QPainterPath()
    for stroke in strokes:
        path.addPolygon(QPolygonF([QPointF(x, y) for x, y in stroke.tolist()]))
    return path


@lru_cache(maxsize=20_000)
def _plain_path_px(shape: Shape) -> QPainterPath:
    return _path(shape.strokes_px())


def _screen_paths(shape: Shape, camera: Camera) -> list[QPainterPath]:
    """Return a shape's paths on the screen.

    Qt strokes a long path ten times as slowly as its pieces, so a detailed shape comes in pieces,
    without what is out of view or too fine to see.
    """
    import shapely

    to_screen, most = camera.to_screen, _MOST_IN_ONE_PATH
    is_straight = shape.form in (Form.ARROW, Form.RULER)
    if is_straight or shapely.get_num_coordinates(shape.geometry) <= most:
        return [to_screen.map(_plain_path_px(shape))]
    edge = shapely.simplify(shape.edge, _FINEST_DETAIL * camera.downsample, preserve_topology=False)
    strokes = map(shapely.get_coordinates, shapely.get_parts(edge))
    pieces = (s[start : start + most + 1] for s in strokes for start in range(0, len(s) - 1, most))
    least_px, most_px = np.reshape(camera.area_px, (2, 2))
    return [
        to_screen.map(_path([piece]))
        for piece in pieces
        if (piece.max(axis=0) >= least_px).all() and (piece.min(axis=0) <= most_px).all()
    ]


def _points(path: QPainterPath, *indexes: int) -> list[QPointF]:
    elements = (path.elementAt(index % path.elementCount()) for index in indexes)
    return [QPointF(element.x, element.y) for element in elements]


def _draw(painter: QPainter, paths: Sequence[QPainterPath], form: Form, color: str) -> None:
    """Draw a shape's paths, given in the screen's frame, with the ends that its form has."""
    path = paths[0]
    start, before_end, end = _points(path, 0, -2, -1)
    if form == Form.RULER:
        path.addEllipse(start, 2, 2)
        path.addEllipse(end, 2, 2)
    elif form == Form.ARROW:
        for degrees in (25, -25):
            barb = QLineF.fromPolar(_ARROW_HEAD, QLineF(end, before_end).angle() + degrees)
            path.moveTo(end)
            path.lineTo(end + barb.p2())
    overlays.stroke_all(painter, paths, color)


class AnnotationsLayer(SceneLayer):
    """Draws annotations, unfilled so that no tissue is hidden.

    Set its attributes, then update the view.
    """

    def __init__(self, picked: Callable[[int], object] | None = None) -> None:
        self._picked = picked
        self.drawings: Mapping[int, Drawing] = {}
        self.mpp: Scale | None = None
        self.distances: Sequence[tuple[Point, Point, str]] = ()
        """Two ends in slide pixels, and what to write beside them."""

    def _in_view(self, camera: Camera) -> dict[int, list[QPainterPath]]:
        """Return the screen paths of the annotations that are in view."""
        left, top, right, bottom = camera.area_px
        paths = {}
        for key, drawing in self.drawings.items():
            x0, y0, x1, y1 = drawing.shape.bounds_px
            if x0 <= right and x1 >= left and y0 <= bottom and y1 >= top:
                paths[key] = _screen_paths(drawing.shape, camera)
        return {key: pieces for key, pieces in paths.items() if pieces}

    def _words(self, drawing: Drawing) -> str:
        if drawing.shape.form != Form.RULER or self.mpp is None:
            return drawing.title
        return f"{drawing.title} {length_in_words(drawing.shape.length_um(self.mpp))}".strip()

    def paint(self, painter: QPainter, camera: Camera) -> None:
        in_view, titles, lengths = self._in_view(camera), [], []
        for key, paths in in_view.items():
            drawing = self.drawings[key]
            if len(in_view) <= _MOST_TITLES and (place := _tag_place(paths, drawing.shape.form)):
                titles.append(Tag(place, self._words(drawing)))
            _draw(painter, paths, drawing.shape.form, ANNOTATION[drawing.category])
        for start_px, end_px, words in self.distances:
            line = camera.to_screen.map(QLineF(*start_px, *end_px))
            path = QPainterPath(line.p1())
            path.lineTo(line.p2() + QPointF(0.01, 0))  # Qt would drop a line of no length
            _draw(painter, [path], Form.RULER, "white")
            below, *others = (line.center() + QPointF(0, drop) for drop in (14, -14, 34, -34))
            lengths.append(Tag(below, words, tuple(others)))
        self.tags = lengths + titles

    def click(self, camera: Camera, at: QPointF) -> bool:
        near = QRectF(at.x() - REACH, at.y() - REACH, 2 * REACH, 2 * REACH)
        stroker = QPainterPathStroker()
        for key, paths in reversed(self._in_view(camera).items()):
            close = (
                p for p in paths if p.controlPointRect().adjusted(-1, -1, 1, 1).intersects(near)
            )
            if self._picked and any(stroker.createStroke(path).intersects(near) for path in close):
                self._picked(key)
                return True
        return False


def _tag_place(paths: Sequence[QPainterPath], form: Form) -> QPointF | None:
    """Return where a shape's title goes, or None if the shape is too small for one."""
    box = reduce(QRectF.united, (path.controlPointRect() for path in paths))
    if max(box.width(), box.height()) <= _SMALLEST_TITLED:
        return None
    if form == Form.OUTLINE:
        return QPointF(box.center().x(), box.top() - 14)
    return paths[len(paths) // 2].pointAtPercent(0 if form == Form.ARROW else 0.5) - QPointF(0, 14)


class SketchLayer(SceneLayer):
    """Takes a new shape: drag freehand, or click point by point and end with a double click."""

    is_overlay = False

    def __init__(self, finished: Callable[[Form, list[Point]], object]) -> None:
        self._finished = finished
        self.form: Form | None = None
        self.color = "white"
        self.points_px: list[QPointF] = []
        self._start_px = QPointF()
        self._is_continued = False

    @property
    def _is_straight(self) -> bool:
        return self.form in (Form.ARROW, Form.RULER)

    def paint(self, painter: QPainter, camera: Camera) -> None:
        if self.form and self.points_px:
            points, path = camera.to_screen.map(QPolygonF(self.points_px)), QPainterPath()
            path.addPolygon(points)
            if len(points) == 1:
                path.addEllipse(points[0], 2, 2)
            _draw(painter, [path], self.form if len(points) > 1 else Form.LINE, self.color)

    def _add(self, camera: Camera, at: QPointF) -> None:
        last = camera.to_screen.map(self.points_px[-1]) if self.points_px else None
        if last is None or QLineF(last, at).length() >= _STEP:
            self.points_px.append(camera.to_slide(at))

    def click(self, camera: Camera, at: QPointF) -> bool:
        if self.form:
            self._add(camera, at)
            if self._is_straight and len(self.points_px) == 2:
                self.finish()
        return self.form is not None

    def double_click(self, camera: Camera, at: QPointF) -> bool:
        if self.form and len(self.points_px) > 1:
            self._add(camera, at)
            self.finish()
        return self.form is not None

    def grab(self, camera: Camera, at: QPointF) -> bool:
        self._start_px = camera.to_slide(at)
        self._is_continued = bool(self.points_px) and not self._is_straight
        return self.form is not None

    def drag(self, camera: Camera, at: QPointF) -> None:
        if self._is_straight or not self.points_px:
            self.points_px = [self._start_px]
        self._add(camera, at)

    def drop(self) -> None:
        if not self._is_continued:
            self.finish()

    def finish(self) -> None:
        """Hand the shape over. A slip of the mouse that makes no shape is dropped."""
        points, self.points_px = [(at.x(), at.y()) for at in self.points_px], []
        if self.form and len(points) >= (3 if self.form == Form.OUTLINE else 2):
            self._finished(self.form, points)
