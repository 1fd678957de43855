"""Editing an outline or a line: moving, adding and deleting a vertex, and redrawing a stretch.

A stroke is a line, or a ring of an outline or of its holes, in the order of `Shape.strokes_px`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.slides.frames import Point
from core.slides.shapes import Form, Shape

_AS_COMPLEX = np.array([1, 1j])


class Vertex(NamedTuple):
    stroke: int
    number: int


def _along_px(stroke_px: FloatArray) -> FloatArray:
    """Return how far along the stroke each of its vertices lies."""
    return np.concatenate([[0], np.linalg.norm(np.diff(stroke_px, axis=0), axis=1).cumsum()])


def _without_doubles(stroke_px: FloatArray) -> FloatArray:
    """Drop each vertex that lies on the one before it, as the two could not be told apart."""
    is_new = np.diff(stroke_px, axis=0, prepend=np.nan).any(axis=1)
    return np.asarray(stroke_px[is_new] if is_new.sum() > 1 else stroke_px)


def _spaced(stroke_px: FloatArray, spacing_px: float) -> IntArray:
    """Pick a stroke's corners, the ends of its long edges, and others about `spacing_px` apart."""
    import shapely

    along_px = _along_px(stroke_px)
    rough = shapely.LineString(stroke_px).simplify(spacing_px / 5, preserve_topology=False)
    is_picked = np.isin(stroke_px @ _AS_COMPLEX, shapely.get_coordinates(rough) @ _AS_COMPLEX)
    is_long = np.diff(along_px) >= spacing_px / 2
    is_picked[:-1] |= is_long
    is_picked[1:] |= is_long
    is_picked[[0, -1]] = True
    # Each span is divided by itself, so that an edit does not shift the handles elsewhere.
    parts = np.maximum(1, np.round(np.diff(along_px[is_picked]) / spacing_px))
    part = np.interp(along_px, along_px[is_picked], np.concatenate([[0], parts.cumsum()]))
    return np.flatnonzero(is_picked | (np.diff(np.floor(part), prepend=0) > 0))


def _with_strokes(shape: Shape, strokes_px: Sequence[FloatArray]) -> Shape:
    """Return the shape with other strokes, not yet mended. Empty strokes are left out."""
    import shapely

    if shape.form != Form.OUTLINE:
        lines = shapely.MultiLineString([stroke for stroke in strokes_px if len(stroke)])
        return Shape(shape.form, shapely.to_wkb(lines))
    rings, parts = iter(strokes_px), []
    for part in shapely.get_parts(shape.geometry):
        shell, holes = next(rings), [next(rings) for _ in part.interiors]
        if len(shell):
            parts.append(shapely.Polygon(shell, [hole for hole in holes if len(hole)]))
    return Shape(shape.form, shapely.to_wkb(shapely.MultiPolygon(parts)))


def mended(draft: Shape) -> Shape:
    """Make an edited shape fit to be stored. A hole that was left outside adds no area."""
    import shapely

    def area_of(part: Any) -> Any:
        shell, *holes = (
            Shape.of(Form.OUTLINE, shapely.Polygon(ring)).geometry
            for ring in shapely.get_rings(part)
        )
        return shell.difference(shapely.union_all(holes)) if holes else shell

    geometry = draft.geometry
    if draft.form == Form.OUTLINE and not geometry.is_valid:
        geometry = shapely.union_all([area_of(part) for part in shapely.get_parts(geometry)])
    return Shape.of(draft.form, geometry)


@dataclass(frozen=True, eq=False)
class Handles:
    """The vertices of a shape that can be told apart at one zoom.

    Each carries the vertices between it and the next handles, so that a dense outline bends where
    moving a single vertex would only pull out a hair.
    """

    shape: Shape
    strokes_px: list[FloatArray]
    numbers: list[IntArray]
    """For each stroke, its vertices that are handles."""

    @classmethod
    def of(cls, shape: Shape, spacing_px: float) -> "Handles":
        strokes_px = [_without_doubles(stroke) for stroke in shape.strokes_px()]
        return cls(shape, strokes_px, [_spaced(stroke, spacing_px) for stroke in strokes_px])

    @property
    def points_px(self) -> FloatArray:
        return np.vstack([s[n] for s, n in zip(self.strokes_px, self.numbers, strict=True)])

    def place_px(self, vertex: Vertex) -> FloatArray:
        return np.asarray(self.strokes_px[vertex.stroke][vertex.number])

    def at(self, at_px: Point, reach_px: float) -> Vertex | None:
        """Return the nearest handle within reach."""
        gaps_px = np.linalg.norm(self.points_px - at_px, axis=1)
        nearest = gaps_px.argmin()
        if gaps_px[nearest] > reach_px:
            return None
        strokes = np.repeat(np.arange(len(self.numbers)), [len(n) for n in self.numbers])
        return Vertex(int(strokes[nearest]), int(np.concatenate(self.numbers)[nearest]))

    def added(self, at_px: Point, reach_px: float) -> tuple["Handles", Vertex] | None:
        """Add a vertex and its handle on the edge, if that is within reach and may have more."""
        import shapely

        click, edges = shapely.Point(at_px), shapely.get_parts(self.shape.edge)
        gaps_px = shapely.distance(edges, click)
        stroke = int(gaps_px.argmin())
        if gaps_px[stroke] > reach_px or self.shape.form not in (Form.OUTLINE, Form.LINE):
            return None
        was_px, along_px = self.strokes_px[stroke], edges[stroke].project(click)
        number = int(np.clip(np.searchsorted(_along_px(was_px), along_px), 1, len(was_px) - 1))
        strokes_px, numbers = list(self.strokes_px), list(self.numbers)
        on_edge_px = edges[stroke].interpolate(along_px).coords[0]
        strokes_px[stroke] = np.insert(was_px, number, on_edge_px, axis=0)
        numbers[stroke] = np.union1d(numbers[stroke] + (numbers[stroke] >= number), [number])
        shape = _with_strokes(self.shape, strokes_px)
        return Handles(shape, strokes_px, numbers), Vertex(stroke, number)

    def _pull(self, vertex: Vertex) -> FloatArray:
        """Return the share of a handle's move that each vertex of its stroke makes."""
        along_px, numbers = _along_px(self.strokes_px[vertex.stroke]), self.numbers[vertex.stroke]
        is_held = numbers == vertex.number
        if self.shape.form == Form.OUTLINE:  # a ring ends with its first vertex
            is_held[[0, -1]] = is_held[0] or is_held[-1]
        return np.asarray(np.interp(along_px, along_px[numbers], is_held))

    def _with_stroke(self, stroke: int, points_px: FloatArray) -> list[FloatArray]:
        return [*self.strokes_px[:stroke], points_px, *self.strokes_px[stroke + 1 :]]

    def moved(self, vertex: Vertex, by_px: Point) -> "Handles":
        """Move a handle. The result's shape is a draft, quick to draw, until it is `mended`."""
        moved_px = self.strokes_px[vertex.stroke] + np.outer(self._pull(vertex), by_px)
        strokes_px = self._with_stroke(vertex.stroke, moved_px)
        return replace(self, shape=_with_strokes(self.shape, strokes_px), strokes_px=strokes_px)

    def without(self, vertex: Vertex) -> Shape:
        """Delete a handle with what it carries. A hole or a part goes with its last corners."""
        form, left_px = self.shape.form, self.strokes_px[vertex.stroke][self._pull(vertex) == 0]
        least = 3 if form == Form.OUTLINE else 2
        if len(np.unique(left_px, axis=0)) < least:
            left_px = left_px[:0]
        draft = _with_strokes(self.shape, self._with_stroke(vertex.stroke, left_px))
        if draft.geometry.is_empty:
            raise UserError(
                f"That {form} needs at least {least} points. To delete all of it, click its edge "
                "between two points first."
            )
        return mended(draft)


def _without_overshoot(drawn: Any, edge: Any, reach_px: float) -> Any:
    """Cut a drawn line where it crosses the edge near either of its ends."""
    import shapely
    from shapely.ops import substring

    crossings = shapely.points(shapely.get_coordinates(drawn.intersection(edge)))
    along_px = np.asarray(shapely.line_locate_point(drawn, crossings))
    reach_px = min(reach_px, drawn.length / 3)
    start_px = min(along_px[along_px <= reach_px], default=0)
    end_px = max(along_px[along_px >= drawn.length - reach_px], default=drawn.length)
    return substring(drawn, start_px, end_px)


def redrawn(shape: Shape, points_px: Sequence[Point], reach_px: float) -> Shape:
    """Put a newly drawn line in the place of the stretch between its ends.

    Of an outline's two stretches, the one stays that encloses more. A line that is left and not
    met again gets a new end.
    """
    import shapely

    edges, drawn = shapely.get_parts(shape.edge), shapely.LineString(points_px)
    gaps_px = shapely.distance(edges[:, None], shapely.points([points_px[0], points_px[-1]]))
    is_ring = shape.form == Form.OUTLINE
    gap_px = gaps_px.max(axis=1) if is_ring else gaps_px.min(axis=1)
    stroke = int(gap_px.argmin())
    if gap_px[stroke] > reach_px:
        where = "and end it on the outline's edge" if is_ring else "on the line"
        raise UserError(f"Nothing was changed. Start the new stretch {where}.")
    edge, strokes_px = edges[stroke], shape.strokes_px()
    new_px = shapely.get_coordinates(_without_overshoot(drawn, edge, reach_px))
    ends_px = shapely.line_locate_point(edge, shapely.points(new_px[[0, -1]]))
    is_free = gaps_px[stroke] > reach_px
    if not is_ring and ends_px[0] == ends_px[1] and ends_px[0] in (0, edge.length):
        is_free = gaps_px[stroke] == gaps_px[stroke].max()  # it lies wholly past an end
    if is_free.any():
        joined_px = ends_px[is_free.argmin()]
        is_at_an_end = min(joined_px, edge.length - joined_px) <= reach_px
        if is_at_an_end or abs(ends_px[0] - ends_px[1]) <= reach_px:  # the longer part stays
            ends_px[is_free] = np.inf if joined_px > edge.length / 2 else -np.inf
    if ends_px[0] > ends_px[1]:
        new_px, ends_px, is_free = new_px[::-1], ends_px[::-1], is_free[::-1]
    old_px, along_px = strokes_px[stroke], _along_px(strokes_px[stroke])
    before = (along_px < ends_px[0]) & ~is_free[0]
    after = (along_px > ends_px[1]) & ~is_free[1]
    strokes_px[stroke] = np.vstack([old_px[before], new_px, old_px[after]])
    if is_ring:
        ways = strokes_px[stroke], np.vstack([old_px[~before & ~after], new_px[::-1]])
        strokes_px[stroke] = max(ways, key=lambda way: len(way) > 2 and shapely.Polygon(way).area)
    return mended(_with_strokes(shape, strokes_px))
