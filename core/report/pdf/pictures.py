"""What is drawn on a report's pages: slides, fields and spreads."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PIL import Image
from reportlab import rl_config
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Flowable

from core.arrays import FloatArray
from core.report import colors
from core.report.pdf.text import draw_text, width_of
from core.report.style import short
from core.review.worklist import Row
from core.slides.scale_bar import scale_bar
from core.slides.slide import Slide
from core.study.records import SlideRecord, StudySettings
from core.workflow.slides import field_picture

_SURROUNDINGS = 1.3
_MOST_LABELED = 60

rl_config.useA85 = False  # it would spell every photograph out as text, slowly


class Drawn(Flowable):  # type: ignore[misc]
    def __init__(self, width: float, height: float, paint: Callable[[Any], None]) -> None:
        super().__init__()
        self.width, self.height, self._paint = width, height, paint

    def draw(self) -> None:
        self._paint(self.canv)


def _photo(image: Image.Image) -> Any:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80, icc_profile=None)
    jpeg.seek(0)
    return ImageReader(jpeg)


def _outlined(canvas: Any, shape: Callable[[], None], color: str) -> None:
    for ink, width in (("#000000", 2), (color, 0.9)):
        canvas.setStrokeColor(ink)
        canvas.setLineWidth(width)
        shape()


def _tag(canvas: Any, x: float, y: float, text: str, size: float) -> None:
    """Text on a white ground, centered on x."""
    width = width_of(text, size)
    canvas.setFillColor("#ffffff")
    canvas.rect(x - width / 2 - 1, y - 1.6, width + 2, size + 0.8, stroke=0, fill=1)
    canvas.setFillColor("#000000")
    draw_text(canvas, x - width / 2, y, text, size)


def _scale_bar(canvas: Any, um_per_point: float) -> None:
    length, label = scale_bar(um_per_point, 70)
    canvas.setFillColor("#ffffff")
    canvas.rect(3, 3, max(length, 32) + 8, 18, stroke=0, fill=1)
    canvas.setFillColor("#000000")
    canvas.rect(7, 6, length, 2.5, stroke=0, fill=1)
    draw_text(canvas, 7, 11.5, label, 7.5)


def marker(canvas: Any, x: float, y: float, bin_number: int | None, radius: float = 5.5) -> None:
    canvas.setStrokeColor("#000000")
    canvas.setLineWidth(0.6)
    canvas.setFillColor(colors.BIN_FILL.get(bin_number or 0, colors.NO_BIN))
    canvas.circle(x, y, radius, fill=1)
    canvas.setFillColor(colors.BIN_TEXT.get(bin_number or 0, "#ffffff"))
    text, size = str(bin_number or "–"), 1.35 * radius
    draw_text(canvas, x - width_of(text, size) / 2, y - 0.36 * size, text, size)


def bin_marker(bin_number: int) -> Drawn:
    return Drawn(12, 10, lambda canvas: marker(canvas, 6, 4.5, bin_number, 5))


def field(slide: Slide, row: Row, settings: StudySettings, side: float) -> Drawn:
    assert row.slide and row.position
    side_um = settings.field_um * _SURROUNDINGS
    photo = _photo(field_picture(slide, row.slide, row.position, side_um, 720).image)

    def paint(canvas: Any) -> None:
        canvas.drawImage(photo, 0, 0, side, side)
        inner, middle = side / _SURROUNDINGS, side / 2
        corner, radius = middle - inner / 2, settings.spot_um / 2 / side_um * side
        _outlined(canvas, partial(canvas.rect, corner, corner, inner, inner), colors.FIELD)
        _outlined(canvas, partial(canvas.circle, middle, middle, radius), colors.FIELD)
        _scale_bar(canvas, side_um / side)

    return Drawn(side, side, paint)


def slide_map(
    slide: Slide, record: SlideRecord, rows: Sequence[Row], room: tuple[float, float]
) -> Drawn:
    left, top, right, bottom = record.bounds_px
    mpp = record.mpp or (1, 1)
    across, down = (right - left) * mpp[0], (bottom - top) * mpp[1]
    points_per_um = min(room[0] / across, room[1] / down)
    width, height = across * points_per_um, down * points_per_um
    size = max(1, round(width * 2.4)), max(1, round(height * 2.4))
    photo = _photo(slide.picture(record.bounds_px, size).image)
    places = [
        (
            (at.x_px - left) / (right - left) * width,
            (bottom - at.y_px) / (bottom - top) * height,
            row,
        )
        for row in rows
        if (at := row.position)
    ]

    def paint(canvas: Any) -> None:
        canvas.drawImage(photo, 0, 0, width, height)
        for x, y, row in places:
            if row.flags and len(places) <= 3 * _MOST_LABELED:
                _outlined(canvas, partial(canvas.rect, x - 7.5, y - 7.5, 15, 15), "#ffffff")
            if len(places) <= _MOST_LABELED:
                _tag(canvas, x, y - 15.5, short(row.target.label, 12), 6.5)
        for x, y, row in places:
            marker(canvas, x, y, row.bin)
        if record.mpp:
            _scale_bar(canvas, 1 / points_per_um)

    return Drawn(width, height, paint)


def spread(repeats: FloatArray, threshold: float, width: float = 78) -> Drawn:
    """A network's repeats as ticks on a line from 0 to 1, with their mean as a dot."""

    def paint(canvas: Any) -> None:
        canvas.setLineWidth(0.5)
        canvas.setStrokeColor("#999999")
        canvas.line(0, 4.5, width, 4.5)
        for x in (0, threshold * width, width):
            canvas.line(x, 0, x, 9)
        canvas.setStrokeColor(colors.HEALTHY)
        for p in repeats.tolist():
            canvas.line(p * width, 1.5, p * width, 7.5)
        canvas.circle(float(repeats.mean()) * width, 4.5, 2.3, stroke=0, fill=1)

    return Drawn(width, 9.8, paint)
