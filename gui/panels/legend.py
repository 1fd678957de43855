"""What the colors of probability mean, wherever they are shown."""

import re
from functools import cache

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PyQt6.QtWidgets import QLabel

from core.report import colors
from core.results.cases.case import SIGNS_IN_WORDS, call_sign
from core.review.grade_words import grade_name
from core.review.worklist import Row
from gui.slide_view.overlays import Marker
from gui.tokens import ICON_GRAY

_SIDE = 12


@cache
def color_square(color: str) -> QIcon:
    square = QPixmap(3 * _SIDE, 3 * _SIDE)
    square.setDevicePixelRatio(3)  # sharp at any scaling
    square.fill(Qt.GlobalColor.transparent)
    with QPainter(square) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(ICON_GRAY), 0.6))
        painter.setBrush(QColor(color))
        painter.drawRoundedRect(QRectF(0.5, 0.5, _SIDE - 1, _SIDE - 1), 3, 3)
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)  # tinted, it would be another bin's color
    return icon


def swatch(number: int | None) -> QIcon:
    """Return a bin's color as an icon, with no number that could be taken for a grade's key."""
    return color_square(colors.BIN_FILL.get(number or 0, colors.NO_BIN))


def result_marker(target: Row, at_px: QPointF) -> Marker:
    """Return a marker with the bin as its color and the call as its sign. Its tag has the grade."""
    fill = colors.BIN_FILL.get(target.bin or 0, colors.NO_BIN)
    ink = colors.BIN_TEXT.get(target.bin or 0, "#ffffff")
    grade = grade_name(target.grades.final_or_reference)
    tag = f"{target.target.label}\n{grade}" if grade else target.target.label
    sign = call_sign(target) if target.opinion else ""
    call = target.call if target.opinion else None
    return Marker(target.key, at_px, tag, sign, fill, ink, target.is_work, call=call)


class BinLegend(QLabel):
    def __init__(self) -> None:
        signs = re.sub(r"(?<!\S)(\S) ", "\\1\N{NO-BREAK SPACE}", SIGNS_IN_WORDS)
        super().__init__(
            f"Markers: {signs}. The color is the probability of tumor, from blue to "
            "orange. A square frame means flagged, and not yet reviewed."
        )
        self.setProperty("role", "small")
        self.setWordWrap(True)
