"""Pictures that share the room left on a page, under the key to their colors."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from reportlab.platypus import Flowable

from core.report.pdf.panels import Panel, draw_class_stroke
from core.report.pdf.pictures import PaintedBox, bin_color, swatch
from core.report.pdf.text import CELL_SIZE, draw_text, say, width_of
from core.results.cases.case import SIGNS_IN_WORDS
from core.review.opinion import BIN_RANGES
from core.review.worklist import Row
from core.slides.shapes import Category, Drawing
from core.words import short

_GAP = 8
_TITLE = 13
_TALLEST = 340
_LEAST_FOR_TWO = 115


def color_key(lead: str, entries: Iterable[tuple[str, str]], width: float) -> PaintedBox:
    def paint(canvas: Any) -> None:
        draw_text(canvas, 0, 4, lead, CELL_SIZE)
        x = width_of(lead) + 6
        for color, words in entries:
            part = swatch(color, words)
            part.drawOn(canvas, x, 2)
            x += part.width + 8

    return PaintedBox(width, 13, paint)


def lines_key(drawings: Iterable[Drawing], width: float) -> list[Any]:
    drawn = {drawing.category for drawing in drawings}

    def paint(canvas: Any) -> None:
        x = 0.0
        for category in (category for category in Category if category in drawn):
            draw_class_stroke(canvas, np.array([(x, 6.5), (x + 22, 6.5)]), category)
            draw_text(canvas, x + 26, 4, category.value, CELL_SIZE)
            x += 36 + width_of(category.value)

    return [PaintedBox(width, 13, paint)] if drawn else []


def legend(rows: Iterable[Row], drawings: Iterable[Drawing], width: float) -> list[Any]:
    bins = [(bin_color(n), words) for n, words in [*BIN_RANGES.items(), (None, "indeterminate")]]
    return [
        color_key("Color: probability of tumor", bins, width)
        if any(row.bin for row in rows)
        else color_key("Color:", bins[-1:], width),
        *lines_key(drawings, width),
        say(
            f"Targets: {SIGNS_IN_WORDS}. Ringed: histology shows tumor there. In a square: "
            "flagged, and not yet reviewed.",
            "cell",
        ),
    ]


class Gallery(Flowable):  # type: ignore[misc]
    """A grid of pictures that fills the rest of the page, or the next if too little is left."""

    def __init__(self, above: Sequence[Any], panels: Sequence[Panel]) -> None:
        super().__init__()
        self._above, self._panels = above, panels
        self.bookmark = getattr(above[0], "bookmark", None)
        self.spaceBefore = 8

    def _cell(self, across: int, width: float, height: float) -> tuple[float, float]:
        down = math.ceil(len(self._panels) / across)
        return (width + _GAP) / across - _GAP, min(height / down - _TITLE - _GAP, _TALLEST)

    def _sizes(self, across: int, width: float, height: float) -> list[tuple[float, float]]:
        wide, high = self._cell(across, width, height)
        heights = [min(high, wide / panel.shape) for panel in self._panels]
        return [
            (tall * panel.shape, tall) for tall, panel in zip(heights, self._panels, strict=True)
        ]

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        self._heights = [part.wrap(width, height)[1] + 2 for part in self._above]
        pairs = min(math.ceil(len(self._panels) / 2), 3)
        room = max(height - sum(self._heights) - 1, 50 + pairs * _LEAST_FOR_TWO)
        across = max(
            range(1, len(self._panels) + 1),
            key=lambda n: sum(math.sqrt(w * h) for w, h in self._sizes(n, width, room) if h > 0),
        )
        sized = list(zip(self._panels, self._sizes(across, width, room), strict=True))
        self._lines = [sized[start : start + across] for start in range(0, len(sized), across)]
        self._step = (width + _GAP) / across
        lines = sum(max(size[1] for _, size in line) + _TITLE + _GAP for line in self._lines)
        self.width, self.height = width, sum(self._heights) + lines
        return self.width, self.height

    def draw(self) -> None:
        canvas, y = self.canv, self.height
        for part, height in zip(self._above, self._heights, strict=True):
            y -= height
            part.drawOn(canvas, 0, y + 2)
        for line in self._lines:
            y -= _GAP + _TITLE
            for place, (panel, (width, height)) in enumerate(line):
                canvas.saveState()
                canvas.translate(place * self._step, y - height)
                draw_text(canvas, 0, height + 4, short(panel.title, int(self._step / 4.8)), 8.2)
                frame = canvas.beginPath()
                frame.rect(0, 0, width, height)
                canvas.setStrokeColor("#bbbbbb")
                canvas.clipPath(frame)
                panel.paint(canvas, width, height)
                canvas.restoreState()
            y -= max(size[1] for _, size in line)


def galleries(
    heading: Any, key: Sequence[Any], panels: Sequence[Panel], most_each: int
) -> list[Gallery]:
    return [
        Gallery(key if start else [heading, *key], panels[start : start + most_each])
        for start in range(0, len(panels), most_each)
    ]
