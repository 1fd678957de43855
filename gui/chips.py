"""A call as a rounded chip in a table's cell. Its words tell it, not only its color."""

from PyQt6.QtCore import QModelIndex, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QFontMetrics, QPainter, QPen
from PyQt6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from core.review.calls import Call
from gui.theme import color
from gui.tokens import GAP

CALL_ROLE = Qt.ItemDataRole.UserRole + 1
"""A cell's `Call`, if it has one. The cell's text follows the chip."""
CALL_TOKENS = {Call.TUMOR: "tumor", Call.NO_TUMOR: "no_tumor", Call.NONE: "indeterminate"}


def _chip_size(call: Call, metrics: QFontMetrics) -> QSize:
    return QSize(metrics.horizontalAdvance(call.words) + metrics.height() + 4, metrics.height() + 6)


def _paint_chip(painter: QPainter, call: Call, left_middle: QPointF) -> None:
    size = _chip_size(call, painter.fontMetrics())
    box = QRectF(left_middle.x(), left_middle.y() - size.height() / 2, size.width(), size.height())
    ink = color(CALL_TOKENS[call])
    edges = {Call.TUMOR: Qt.PenStyle.SolidLine, Call.NONE: Qt.PenStyle.DashLine}
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(ink, 0.8, edges.get(call, Qt.PenStyle.NoPen)))
    painter.setBrush(color(f"{CALL_TOKENS[call]}_ground"))
    painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), box.height() / 2, box.height() / 2)
    painter.setPen(ink)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, call.words)
    painter.restore()


class CallDelegate(QStyledItemDelegate):
    """Draws a column's `CALL_ROLE` as a chip before its text."""

    def paint(
        self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex
    ) -> None:
        super().paint(painter, option, index)
        call = index.data(CALL_ROLE)
        if not (call and painter):
            return
        cell, metrics = QRectF(option.rect).adjusted(GAP - 1, 0, 0, 0), option.fontMetrics
        _paint_chip(painter, call, QPointF(cell.left(), cell.center().y()))
        cell.adjust(_chip_size(call, metrics).width() + GAP, 0, 0, 0)
        text = metrics.elidedText(index.data(), Qt.TextElideMode.ElideRight, int(cell.width()))
        painter.setPen(color("text"))
        painter.drawText(cell, Qt.AlignmentFlag.AlignVCenter, text)

    def initStyleOption(self, option: QStyleOptionViewItem | None, index: QModelIndex) -> None:
        super().initStyleOption(option, index)
        if option and index.data(CALL_ROLE):
            option.text = ""

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        if not (call := index.data(CALL_ROLE)):
            return super().sizeHint(option, index)
        text_px = option.fontMetrics.horizontalAdvance(index.data())
        return _chip_size(call, option.fontMetrics) + QSize(text_px + 3 * GAP, 0)
