"""A slide or a specimen photo with its targets, and what is drawn on it."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from core.arrays import FloatArray
from core.report import colors
from core.report.marker_shapes import MARKER_CORNERS
from core.report.pdf.pictures import SlideOpener, bin_color, draw_image, draw_scale, outlined, tag
from core.report.pdf.text import draw_text, width_of
from core.results.cases.answer import ink_in_words
from core.results.cases.case import call_sign, shows_tumor
from core.review.ink import InkDistance, error_um
from core.review.worklist import Row
from core.slides.shapes import Category, Drawing, Form
from core.study.records import SlideRecord
from core.words import millimeters, short

_PIXELS_PER_POINT = 2.4
_RADII = 3.0, 7.0
_TAG_SIZE = 6.0
_ALWAYS_LABELED = 8
_MOST_SPACED = 500
_LINES: dict[Category, tuple[float, tuple[float, ...]]] = {
    Category.INK: (1.8, ()),
    Category.INVASIVE: (0.9, ()),
    Category.IN_SITU: (0.9, (3, 2)),
    Category.TUMOR: (0.9, (9, 2)),
    Category.LCIS: (0.9, (6, 2, 1, 2)),
    Category.HEALTHY: (0.9, (1, 2.5)),
    Category.NECROSIS: (0.9, (1, 1.5, 1, 5)),
    Category.OTHER: (0.4, ()),
}
"""Each class's width and dashes, which tell it in gray print."""


@dataclass(frozen=True)
class Panel:
    """A picture that can be drawn at any size."""

    title: str
    shape: float
    """Its width over its height."""
    paint: Callable[[Any, float, float], None]
    """Takes the canvas, the width and the height."""


def _spacing(points: FloatArray) -> float:
    """Return how far a target typically is from the next."""
    if len(points) < 2:
        return math.inf
    distances = np.linalg.norm(points[:_MOST_SPACED, None] - points, axis=2)
    return float(np.median(np.sort(distances, axis=1)[:, 1]))


def _marker(canvas: Any, x: float, y: float, row: Row, radius: float) -> None:
    """Draw a target in its call's shape, as on screen, and ringed where histology shows tumor."""
    corners = MARKER_CORNERS.get(row.call if row.opinion else None)

    def shape(reach: float) -> None:
        if corners is None:
            canvas.circle(x, y, reach, fill=1)
            return
        first, *others = ((x + across * reach, y - down * reach) for across, down in corners)
        path = canvas.beginPath()
        path.moveTo(*first)
        for corner in others:
            path.lineTo(*corner)
        path.close()
        canvas.drawPath(path, fill=1)

    canvas.setStrokeColor("#000000")
    canvas.setFillColor("#ffffff")
    if row.is_work:
        half = (1.9 if shows_tumor(row) else 1.4) * radius
        canvas.setLineWidth(0.5)
        canvas.rect(x - half, y - half, 2 * half, 2 * half, fill=1)
    if shows_tumor(row):
        canvas.setLineWidth(0.2 * radius)
        shape(1.4 * radius)
    canvas.setLineWidth(0.5)
    canvas.setFillColor(bin_color(row.bin))
    shape(radius)
    sign, size = call_sign(row), 1.7 * radius
    canvas.setFillColor(colors.BIN_TEXT.get(row.bin or 0, "#ffffff"))
    draw_text(canvas, x - width_of(sign, size) / 2, y - 0.32 * size, sign, size)


def tag_within(canvas: Any, at: Sequence[float], text: str, size: tuple[float, float]) -> None:
    half = width_of(text, _TAG_SIZE) / 2 + 2
    x, y = min(max(at[0], half), size[0] - half), min(max(at[1], 3), size[1] - _TAG_SIZE - 1)
    tag(canvas, x, y, text, _TAG_SIZE)


def _draw_targets(
    canvas: Any, rows: Sequence[Row], points: FloatArray, size: tuple[float, float]
) -> None:
    spacing = _spacing(points)
    radius = min(max(spacing / 2, _RADII[0]), _RADII[1])
    places = sorted(zip(rows, points.tolist(), strict=True), key=lambda pair: pair[0].p_tumor or 0)
    names = {row.key: short(row.target.label, 14) for row in rows}
    needed = max([22, *(width_of(name, _TAG_SIZE) + 2 for name in names.values())])
    if len(rows) <= _ALWAYS_LABELED or spacing >= needed:
        for row, (x, y) in places:
            reach = (1.9 if row.is_work else 1.4) * radius
            near = points[np.linalg.norm(points - (x, y), axis=1) < 2 * (reach + _TAG_SIZE)]
            is_topmost = len(near) > 1 and near[:, 1].max() <= y  # below, another would cover it
            baseline = y + reach + 3 if is_topmost else y - reach - _TAG_SIZE
            tag_within(canvas, (x, baseline), names[row.key], size)
    for row, (x, y) in places:  # the likeliest tumor last, so that nothing covers it
        _marker(canvas, x, y, row, radius)


def draw_stroke(canvas: Any, points: FloatArray, color: str, width: float = 0.9) -> None:
    path = canvas.beginPath()
    path.moveTo(*points[0])
    for point in points[1:].tolist():
        path.lineTo(*point)
    canvas.setLineJoin(1)
    outlined(canvas, partial(canvas.drawPath, path), color, width)


def draw_class_stroke(canvas: Any, points: FloatArray, category: Category) -> None:
    width, dashes = _LINES[category]
    canvas.setDash(list(dashes))
    draw_stroke(canvas, points, colors.ANNOTATION[category], width)
    canvas.setDash([])


def _arrowhead(line: FloatArray) -> FloatArray:
    tip, angle = line[-1], math.atan2(*(line[-2] - line[-1])[::-1])
    left, right = (
        tip + 5 * np.array([math.cos(a), math.sin(a)]) for a in (angle - 0.5, angle + 0.5)
    )
    return np.array([left, tip, right])


@dataclass(frozen=True)
class SlidePanel:
    record: SlideRecord
    slides: SlideOpener | None
    """None for a schematic, which shows no pixel of the slide."""
    rows: Sequence[Row]
    drawings: Sequence[Drawing] = ()
    ink: Sequence[InkDistance] = ()

    @property
    def _size_um(self) -> tuple[float, float]:
        (left, top, right, bottom), mpp = self.record.bounds_px, self.record.mpp or (1, 1)
        return (right - left) * mpp[0], (bottom - top) * mpp[1]

    def titled(self, title: str) -> Panel:
        return Panel(title, self._size_um[0] / self._size_um[1], self._paint)

    def _to_points(self, points_px: Any, size: tuple[float, float]) -> FloatArray:
        left, top, right, bottom = self.record.bounds_px
        shares = (np.reshape(points_px, (-1, 2)) - (left, bottom)) / (right - left, top - bottom)
        return np.asarray(shares * size, float)

    def _paint(self, canvas: Any, width: float, height: float) -> None:
        size = width, height
        self._backdrop(canvas, width, height)
        for drawing in self.drawings:
            self._annotation(canvas, drawing, size)
        for drawing in self.drawings:
            self._label(canvas, drawing, size)
        for distance in self.ink:
            ends = self._to_points([distance.tumor_px, distance.ink_px], size)
            draw_stroke(canvas, ends, "#ffffff", 1.2)
        for place, distance in enumerate(self.ink):  # in a corner, where it hides the least
            words = f"{distance.margin or 'ink'}: {ink_in_words([distance])}"
            tag_within(canvas, (width, 3 + place * (_TAG_SIZE + 2)), words, size)
        placed = [(row, row.position) for row in self.rows if row.position]
        points = self._to_points([(at.x_px, at.y_px) for _, at in placed], size)
        _draw_targets(canvas, [row for row, _ in placed], points, size)
        if self.record.mpp:
            draw_scale(canvas, self._size_um[0] / width, min(70, width / 3))

    def _backdrop(self, canvas: Any, width: float, height: float) -> None:
        if slide := self.slides.open(self.record) if self.slides else None:
            pixels = math.ceil(width * _PIXELS_PER_POINT), math.ceil(height * _PIXELS_PER_POINT)
            draw_image(canvas, slide.picture(self.record.bounds_px, pixels).image, width, height)
            return
        canvas.setFillColor("#f0f0f0")
        canvas.rect(0, 0, width, height, stroke=0, fill=1)
        canvas.setFillColor(colors.FAINT)
        words = "The slide could not be opened" if self.slides else "Schematic"
        draw_text(canvas, 3, height - 9, words, 6.5)

    def _annotation(self, canvas: Any, drawing: Drawing, size: tuple[float, float]) -> None:
        strokes = [self._to_points(stroke, size) for stroke in drawing.shape.strokes_px()]
        for stroke in strokes:
            draw_class_stroke(canvas, stroke, drawing.category)
        if drawing.shape.form == Form.ARROW:
            draw_stroke(canvas, _arrowhead(strokes[0]), colors.ANNOTATION[drawing.category])

    def _label(self, canvas: Any, drawing: Drawing, size: tuple[float, float]) -> None:
        """Label a drawing halfway along, since one margin's ink ends where the next starts."""
        words = [drawing.margin if drawing.category == Category.INK else "", drawing.label]
        if drawing.shape.form == Form.RULER and self.record.mpp:
            error = error_um([drawing.shape], self.record.mpp)
            words.append(millimeters(drawing.shape.length_um(self.record.mpp), error))
        if text := " ".join(filter(None, words)):
            middle_px = drawing.shape.edge.interpolate(0.5, normalized=True).coords[0]
            tag_within(canvas, self._to_points(middle_px, size)[0].tolist(), short(text, 30), size)


def photo_panel(photo: bytes, rows: Sequence[Row]) -> Panel:
    image = Image.open(io.BytesIO(photo))
    placed = [row for row in rows if row.target.details.on_photo]
    shares = np.array([row.target.details.on_photo for row in placed], float).reshape(-1, 2)

    def paint(canvas: Any, width: float, height: float) -> None:
        small = image.convert("RGB")
        small.thumbnail((width * _PIXELS_PER_POINT, height * _PIXELS_PER_POINT))
        draw_image(canvas, small, width, height)
        _draw_targets(canvas, placed, shares * (width, -height) + (0, height), (width, height))

    return Panel("Specimen", image.width / image.height, paint)
