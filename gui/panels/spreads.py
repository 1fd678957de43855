"""Each classifier's probability for one target, on a line from 0 to 1."""

from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from core.review.opinion import Opinion, Voice, voices

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_GAP_PX = 10


class Spreads(QWidget):
    """Repeats are ticks, their mean is a dot, and the tall line is the threshold."""

    def __init__(self) -> None:
        super().__init__()
        self._groups: dict[str, list[Voice]] = {}
        self._threshold = 0.5

    def show_opinion(self, opinion: Opinion | None) -> None:
        self._groups = voices(opinion) if opinion else {}
        self._threshold = opinion.threshold if opinion else 0.5
        self.setAccessibleName(", ".join(f"{v.title} {v.mean:.2f}" for v in self._voices))
        self.setFixedHeight(len(self._voices) * self._step_px)
        self.update()

    @property
    def _voices(self) -> list[Voice]:
        return [voice for group in self._groups.values() for voice in group]

    @property
    def _step_px(self) -> int:
        return self.fontMetrics().height() + 2

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, voice in enumerate(self._voices):
                line = QRectF(0, index * self._step_px, self.width(), self._step_px)
                self._draw(painter, voice, line)

    def _draw(self, painter: QPainter, voice: Voice, line: QRectF) -> None:
        measure = self.fontMetrics().horizontalAdvance
        left = max(measure(other.title) for other in self._voices) + _GAP_PX
        right = line.right() - measure("0.00") - _GAP_PX
        y = line.center().y()

        def tick(p: float, half_px: float) -> QLineF:
            x = left + p * (right - left)
            return QLineF(x, y - half_px, x, y + half_px)

        scale = [QLineF(left, y, right, y), tick(0, 3), tick(1, 3)]
        painter.setPen(QPen(self.palette().placeholderText().color(), 0.7))
        painter.drawLines([*scale, tick(self._threshold, line.height() / 2)])
        painter.setPen(QPen(self.palette().link().color(), 1.2))
        painter.drawLines([tick(p, 5) for p in voice.repeats.tolist()])
        painter.setPen(self.palette().text().color())
        painter.setBrush(self.palette().text())
        painter.drawEllipse(QPointF(tick(voice.mean, 0).x1(), y), 3.5, 3.5)
        painter.drawText(line, _LEFT, voice.title)
        painter.drawText(line.adjusted(right + _GAP_PX, 0, 0, 0), _LEFT, f"{voice.mean:.2f}")
