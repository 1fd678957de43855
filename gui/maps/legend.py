"""What a map's colors mean, and how much of the tissue shows through them."""

from collections.abc import Callable

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QBrush, QColor, QLinearGradient, QPainter, QPaintEvent
from PyQt6.QtWidgets import QSlider, QWidget

from core.maps.layers import NO_CALL_COLOR, Layer
from gui.maps.view import USUAL_OPACITY
from gui.slide_view import overlays
from gui.slide_view.map_picture import hatching

_SIDE = 13
_RAMP_WIDTH = 130
_GAP = 10


class MapLegend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.layer: Layer | None = None
        self.setFont(overlays.small_font(self.font()))
        self.setFixedHeight(_SIDE + self.fontMetrics().height() + 2)

    def show_layer(self, layer: Layer | None) -> None:
        self.layer = layer
        self.setAccessibleName(layer.title if layer else "")
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if (layer := self.layer) is None:
            return
        with QPainter(self) as painter:
            x = self._write(painter, 0, layer.title) + _GAP
            x = (
                self._ramp(painter, x, layer)
                if layer.is_ramp
                else self._swatches(painter, x, layer)
            )
            box = QRectF(x + 2 * _GAP, 0, 2 * _SIDE, _SIDE)
            painter.fillRect(box, QColor(NO_CALL_COLOR))
            painter.drawImage(box, hatching(2 * _SIDE, _SIDE))
            self._write(painter, box.right() + 4, layer.hatched_means)

    def _write(self, painter: QPainter, x: float, words: str) -> float:
        width = self.fontMetrics().horizontalAdvance(words)
        painter.drawText(QRectF(x, 0, width + 2, _SIDE), Qt.AlignmentFlag.AlignVCenter, words)
        return x + width

    def _write_under(self, painter: QPainter, x: float, words: str) -> None:
        box = QRectF(x - 40, _SIDE, 80, self.height() - _SIDE)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, words)

    def _ramp(self, painter: QPainter, x: float, layer: Layer) -> float:
        ramp = QLinearGradient(x, 0, x + _RAMP_WIDTH, 0)
        for number, (color, words) in enumerate(layer.legend):
            share = number / (len(layer.legend) - 1)
            ramp.setColorAt(share, QColor(color))
            self._write_under(painter, x + share * _RAMP_WIDTH, words)
        painter.fillRect(QRectF(x, 0, _RAMP_WIDTH, _SIDE), QBrush(ramp))
        return x + _RAMP_WIDTH

    def _swatches(self, painter: QPainter, x: float, layer: Layer) -> float:
        for number, (color, _) in enumerate(layer.legend, 1):
            painter.fillRect(QRectF(x, 0, _SIDE + 3, _SIDE), QColor(color))
            self._write_under(painter, x + (_SIDE + 3) / 2, str(number))
            x += _SIDE + 5
        return x


class OpacitySlider(QSlider):
    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName("Opacity")
        self.setToolTip("How much the map covers the tissue")
        self.setRange(0, 100)
        self.setValue(round(100 * USUAL_OPACITY))
        self.setFixedWidth(110)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.valueChanged.connect(lambda: changed())

    @property
    def opacity(self) -> float:
        return self.value() / 100
