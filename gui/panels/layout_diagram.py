"""A small picture of a line or grid of targets, which shows the ones to click."""

import numpy as np
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QWidget

from core.review.patterns import Kind, Pattern, along_and_aside
from gui.slide_view.overlays import small_font, tag_box
from gui.theme import color

_SIZE = 132, 72
_RIM = 20, 20
_LONGEST_NAME = 60


class LayoutDiagram(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._pattern: Pattern | None = None
        self._clicked = 0
        self.setFixedSize(*_SIZE)

    def show_pattern(self, pattern: Pattern | None, clicked: int) -> None:
        self._pattern, self._clicked = pattern, clicked
        self.setVisible(pattern is not None)
        self.update()

    def _places(self, pattern: Pattern) -> list[QPointF]:
        """Lay the targets out with the first two corners level, and the third below."""
        along, aside = along_and_aside(pattern.points, *pattern.corners[:2])
        aside = (
            aside * np.sign(aside[pattern.corners[-1]]) if pattern.kind == Kind.GRID else 0 * aside
        )
        points = np.column_stack([along, aside])
        points -= (points.min(axis=0) + points.max(axis=0)) / 2
        scale = 1 / (np.ptp(points, axis=0) / np.subtract(_SIZE, np.multiply(2, _RIM))).max()
        return [QPointF(x, y) for x, y in (points * scale + np.divide(_SIZE, 2)).tolist()]

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if (pattern := self._pattern) is None:
            return
        places, middle = self._places(pattern), self.height() / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(small_font(self.font()))
            painter.setPen(QPen(color("edge"), 1))
            painter.drawPolyline(QPolygonF(places))
            painter.setPen(QPen(color("faint"), 4, cap=Qt.PenCapStyle.RoundCap))
            painter.drawPoints(QPolygonF(places))
            for turn, index in enumerate(pattern.corners):
                at, ink = places[index], color("accent" if turn == self._clicked else "text")
                painter.setPen(QPen(ink, 1.5))
                painter.setBrush(ink if turn < self._clicked else color("card"))
                radius = 5.5 if turn == self._clicked else 3
                painter.drawEllipse(at, radius, radius)
                name = painter.fontMetrics().elidedText(
                    pattern.targets[index].label, Qt.TextElideMode.ElideLeft, _LONGEST_NAME
                )
                box = tag_box(painter, at + QPointF(0, 13 if at.y() > middle + 1 else -13), name)
                box.moveLeft(min(max(box.left(), -4), self.width() + 4 - box.width()))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)
