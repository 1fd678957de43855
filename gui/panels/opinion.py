"""What the networks say about a target, and why it is flagged."""

from PyQt6.QtCore import QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QIcon, QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QFrame, QScrollArea, QWidget

from core.report import colors
from core.review.opinion import BIN_RANGES, BINS, Opinion
from core.review.worklist import Row
from core.study.records import grade_in_words
from core.words import decimal
from core.workflow.results import Results
from gui.panels.spreads import Spreads
from gui.widgets import STRETCH, boxed, column, label, row


def bin_swatch(beside: QWidget, number: int) -> QIcon:
    swatch = QPixmap(QSize(17, 17) * beside.devicePixelRatioF())
    swatch.setDevicePixelRatio(beside.devicePixelRatioF())
    swatch.fill(QColor(colors.BIN_FILL[number]))
    with QPainter(swatch) as painter:
        painter.setPen(Qt.GlobalColor.gray)
        painter.drawRect(0, 0, 16, 16)
        painter.setPen(QColor(colors.BIN_TEXT[number]))
        painter.drawText(QRectF(0, 0, 17, 17), Qt.AlignmentFlag.AlignCenter, str(number))
    icon = QIcon(swatch)
    icon.addPixmap(swatch, QIcon.Mode.Selected)  # or Qt would tint it, into another bin's color
    return icon


class BinStrip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.bin: int | None = None
        self.setFixedSize(5 * 21, 21)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            for number in BINS if self.bin else ():
                box, chosen = QRectF(21 * (number - 1), 0, 19, 20), number == self.bin
                painter.setPen(self.palette().text().color() if chosen else Qt.GlobalColor.gray)
                painter.setBrush(QColor(colors.BIN_FILL[number]))
                painter.drawRect(box if chosen else box.adjusted(0, 7, 0, -7))
                painter.setPen(QColor(colors.BIN_TEXT[number]))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(number) if chosen else "")


class OpinionPanel(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.headline, self.origin = label(role="heading"), label(role="faint", wrap=True)
        self.bins, self.range, self.spreads = BinStrip(), label(), Spreads()
        self.numbers, self.grades, self.flags = (
            label(wrap=True),
            label(wrap=True),
            label(role="flags", wrap=True),
        )
        top = row(self.headline, STRETCH, self.bins, self.range)
        parts = top, self.origin, self.spreads, self.numbers, self.grades, self.flags, STRETCH
        self.setWidget(boxed(column(*parts, margin=8, spacing=5)))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)

    def show_target(self, target: Row | None, results: Results) -> None:
        opinion, model = target.opinion if target else None, results.model
        headline, origin = self._headline(opinion, results) if target else ("", "")
        self.bins.bin = target.bin if target else None
        self.bins.setVisible(bool(self.bins.bin))
        self.bins.update()
        meaningful = opinion if model and model.verdict != "too-little-signal" else None
        self.spreads.show_opinion(meaningful)
        numbers = []
        if meaningful and meaningful.v_er is not None and model and model.thresholds:
            numbers.append(
                f"V_ER {meaningful.v_er:.3f} (threshold {model.thresholds.v_er_sigma:.3f})"
            )
        if target and target.p_outlier is not None:
            numbers.append(f"P(outlier) {target.p_outlier:.2f}")
        sentences = list(target.flags.values()) if target else []
        if target and target.call_changed:
            sentences.insert(0, "The model's call has changed since this target was adjudicated.")
        for shown, text in (
            (self.headline, headline),
            (self.origin, origin),
            (self.range, BIN_RANGES.get(self.bins.bin or 0, "")),
            (self.numbers, " · ".join(numbers)),
            (self.grades, self._grades(target, results) if target else ""),
            (self.flags, "\n".join(f"⚑ {sentence}" for sentence in sentences)),
        ):
            shown.setText(text)
            shown.setVisible(bool(text))

    @staticmethod
    def _headline(opinion: Opinion | None, results: Results) -> tuple[str, str]:
        model = results.model
        if opinion is None or model is None:
            return (
                "Not scored",
                "There is no model yet."
                if model is None
                else "It has no spectrum that the model has scored.",
            )
        if opinion.problem:
            return "No call", ""
        if model.verdict == "too-little-signal":
            return "No call", "The labels carry too little signal."
        origin = f"From the {model.p_tumor_source}; {results.provenance(opinion)}."
        if opinion.p_tumor is None:
            return f"P({model.classes[1]}) {decimal(opinion.headline, 2)}", origin
        return (
            f"P(tumor) {opinion.p_tumor:.2f}",
            f"{'Called' if opinion.call else 'Not called'} tumor. {origin}",
        )

    @staticmethod
    def _grades(target: Row, results: Results) -> str:
        state, readers = target.standing, results.study.readers
        given = "; ".join(
            f"{readers[reader]} {grade_in_words(grade)}" for reader, grade in state.blind.items()
        )
        words = (
            f"Reference {grade_in_words(state.reference) or 'none'} ({given})."
            if given
            else "No blind grade."
        )
        words += " The target has since been moved." * state.moved
        return words + (
            f" Final grade {grade_in_words(state.final)}." if state.final is not None else ""
        )
