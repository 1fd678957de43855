"""Each classifier's probability for one target, on a line from 0 to 1."""

from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from core.review.opinion import NetworkScore, Opinion, network_scores

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_GAP_PX = 14


class Spreads(QWidget):
    """The combined score's members, and under them the papers' networks."""

    def __init__(self) -> None:
        super().__init__()
        self._groups: dict[str, list[NetworkScore]] = {}
        self._threshold = 0.5

    def show_opinion(self, opinion: Opinion | None) -> None:
        self._groups = network_scores(opinion) if opinion else {}
        self._threshold = opinion.threshold if opinion else 0.5
        shown = [score for group in self._groups.values() for score in group]
        self.setAccessibleName(", ".join(f"{score.title} {score.mean:.2f}" for score in shown))
        unsteady = ", ".join(f"{v.title} {v.v_ra:.3f}" for v in shown if v.v_ra is not None)
        self.setToolTip(
            "Each tick is one training of a network, the dot is their mean, and the tall line is "
            "the threshold." + (f"\nVariance of the ticks (V_RA): {unsteady}." if unsteady else "")
        )
        lines = sum(1 + len(group) for group in self._groups.values())
        self.setFixedHeight(lines * self._step_px)
        self.update()

    @property
    def _step_px(self) -> int:
        return self.fontMetrics().height() + 3

    def paintEvent(self, event: QPaintEvent | None) -> None:
        width_of = self.fontMetrics().horizontalAdvance
        titles = (score.title for group in self._groups.values() for score in group)
        labels_px = max(map(width_of, titles), default=0) + _GAP_PX
        number_px = width_of("0.00") + _GAP_PX
        line = QRectF(0, 0, self.width(), self._step_px)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for heading, group in self._groups.items():
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(line, _LEFT, heading)
                line.translate(0, self._step_px)
                for score in group:
                    self._draw_scale(painter, score, line.adjusted(labels_px, 0, -number_px, 0))
                    painter.drawText(line, _LEFT, score.title)
                    painter.drawText(line, _RIGHT, f"{score.mean:.2f}")
                    line.translate(0, self._step_px)

    def _draw_scale(self, painter: QPainter, score: NetworkScore, box: QRectF) -> None:
        y = box.center().y()

        def tick(p: float, half_px: float) -> QLineF:
            x = box.left() + p * box.width()
            return QLineF(x, y - half_px, x, y + half_px)

        scale = [QLineF(box.left(), y, box.right(), y), tick(0, 3), tick(1, 3)]
        painter.setPen(QPen(self.palette().placeholderText().color(), 0.7))
        painter.drawLines([*scale, tick(self._threshold, box.height() / 2)])
        painter.setPen(QPen(self.palette().link().color(), 1.2))
        painter.drawLines([tick(p, 4) for p in score.repeats.tolist()])
        painter.setPen(self.palette().text().color())
        painter.setBrush(self.palette().text())
        painter.drawEllipse(QPointF(tick(score.mean, 0).x1(), y), 3, 3)
