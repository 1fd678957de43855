"""The specimen's margins as large tiles, to be read from a step away."""

from math import ceil

from PyQt6.QtCore import QPointF, QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QAbstractButton, QGridLayout, QSizePolicy, QWidget

from core.importing.watching.aims import Aim
from core.importing.watching.board import Tile
from core.importing.watching.places import NOWHERE, Place
from core.review.calls import Call
from core.review.margins import face_of
from core.study.records import MARGINS
from gui.chips import CALL_TOKENS
from gui.theme import color
from gui.tokens import GAP, PAD, TYPE_PX
from gui.widgets import tooltip

FACE_KEYS = {face: str(number) for number, face in enumerate(MARGINS, 1)}
_RING_PX = 4
_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft


class MarginTile(QAbstractButton):
    """One margin: its key and name, its call, and its spots. A ring marks the next spot's."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.tile, self.is_next = Tile(NOWHERE), False

    def show_tile(self, tile: Tile, is_next: bool) -> None:
        if (tile, is_next) != (self.tile, self.is_next):
            self.tile, self.is_next = tile, is_next
            self.setAccessibleName(tile.line)
            self.setToolTip(tooltip(tile.line))
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, 4 * TYPE_PX["near"])

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        tile, token = self.tile, CALL_TOKENS[self.tile.call] if self.tile.call else ""
        is_tumor = tile.call is Call.TUMOR
        # A tumor signal is the one tile that is dark on light, or light on dark.
        ground = color("tumor" if is_tumor else f"{token}_ground" if token else "card")
        ink = color("card" if is_tumor else token or "faint")
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            box = self._paint_ground(painter, ground)
            box.adjust(PAD, 0, -PAD, 0)
            box.adjust(0, box.height() / 16, 0, -box.height() / 16)
            top, middle, bottom = (
                QRectF(
                    box.left(), box.top() + start * box.height(), box.width(), share * box.height()
                )
                for start, share in ((0, 0.3), (0.3, 0.44), (0.74, 0.26))
            )
            self._paint_name(painter, top, ink if is_tumor else color("text"))
            size_px = TYPE_PX["far"] * max(1, self.height() / 190)
            self._write(
                painter, middle, tile.words, ink, size_px if token else 0.7 * size_px, is_tumor
            )
            self._write(
                painter, bottom, tile.note, ink, TYPE_PX["heading"] * size_px / TYPE_PX["far"]
            )

    def _paint_ground(self, painter: QPainter, ground: QColor) -> QRectF:
        half = _RING_PX / 2
        box = QRectF(self.rect()).adjusted(half, half, -half, -half)
        if self.is_next:
            painter.setPen(QPen(color("accent"), _RING_PX))
            painter.drawRoundedRect(box, PAD, PAD)
        box.adjust(_RING_PX, _RING_PX, -_RING_PX, -_RING_PX)
        is_open = self.tile.call is Call.NONE
        edge = QPen(color("indeterminate"), 2, Qt.PenStyle.DashLine) if is_open else color("edge")
        painter.setPen(edge if is_open or self.tile.call is None else Qt.PenStyle.NoPen)
        painter.setBrush(ground)
        painter.drawRoundedRect(box, PAD - _RING_PX, PAD - _RING_PX)
        return box

    def _paint_name(self, painter: QPainter, box: QRectF, ink: QColor) -> None:
        size_px = min(TYPE_PX["title"], 0.8 * box.height())
        place = self.tile.place
        if not place.replaces and (key := FACE_KEYS.get(face_of(place.margin))):
            cap = QRectF(0, 0, size_px, size_px)
            cap.moveCenter(QPointF(box.left() + size_px / 2, box.center().y()))
            painter.setPen(ink)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(cap, _RING_PX, _RING_PX)
            painter.setFont(self._font(0.65 * size_px))
            painter.drawText(cap, Qt.AlignmentFlag.AlignCenter, key)
            box.setLeft(cap.right() + GAP)
        if self.is_next:
            painter.setPen(ink)
            painter.setFont(self._font(0.7 * size_px))
            right = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
            painter.drawText(box, right, "Next")
            box.setRight(box.right() - painter.fontMetrics().horizontalAdvance("Next") - GAP)
        self._write(painter, box, self.tile.title, ink, size_px)

    def _font(self, size_px: float, is_bold: bool = False) -> QFont:
        font = self.font()
        font.setPixelSize(max(round(size_px), TYPE_PX["small"]))
        font.setWeight(QFont.Weight.DemiBold if is_bold else QFont.Weight.Normal)
        return font

    def _write(
        self,
        painter: QPainter,
        box: QRectF,
        text: str,
        ink: QColor,
        size_px: float,
        is_bold: bool = False,
    ) -> None:
        """Write one line, smaller if it does not fit, and cut short if it still does not."""
        size_px = min(size_px, 0.85 * box.height())
        painter.setFont(self._font(size_px, is_bold))
        fitting = box.width() / (painter.fontMetrics().horizontalAdvance(text) + GAP)
        painter.setFont(self._font(size_px * min(max(fitting, 0.6), 1), is_bold))
        shown = painter.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideRight, int(box.width())
        )
        painter.setPen(ink)
        painter.drawText(box, _LEFT, shown)


class MarginTiles(QWidget):
    """The first six keep their rows, so that no margin jumps when a shave is added beside them."""

    chosen = pyqtSignal(Place)

    def __init__(self) -> None:
        super().__init__()
        self.tiles: list[MarginTile] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(0)

    def show_tiles(self, tiles: list[Tile], aim: Aim) -> None:
        if len(tiles) != len(self.tiles):
            self._lay_out(len(tiles))
        aimed = aim.repeats.place if aim.repeats else aim.place
        for widget, tile in zip(self.tiles, tiles, strict=True):
            widget.show_tile(tile, bool(aimed.margin) and tile.place == aimed)

    def _lay_out(self, number: int) -> None:
        for widget in self.tiles:
            widget.hide()
            self._grid.removeWidget(widget)
            widget.deleteLater()
        self.tiles = [MarginTile() for _ in range(number)]
        across, rows = len(MARGINS) // 2, max(2, ceil(number / 5))
        for index, widget in enumerate(self.tiles):
            widget.clicked.connect(lambda _, widget=widget: self.chosen.emit(widget.tile.place))
            if index < across * rows:
                self._grid.addWidget(widget, *divmod(index, across))
            else:
                self._grid.addWidget(widget, index % rows, index // rows)
