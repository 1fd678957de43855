"""What the model says about a target: the answer, its bin, the three networks, and the rest."""

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QLabel, QWidget

from core.report import colors
from core.report.spectrum_plot import shading_in_words
from core.results import opinion_words
from core.results.results import Results
from core.review.grade_words import decision_in_words, grades_by_reader, grades_in_a_sentence
from core.review.opinion import BIN_RANGES, BINS
from core.review.worklist import Row
from gui.panels.spreads import Spreads
from gui.theme import color
from gui.tokens import TIGHT, TYPE_PX
from gui.widgets import ElidedLabel, column, label, set_role, tooltip

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_BAR_PX = 6


def _fill(*texts: tuple[QLabel, str]) -> None:
    for shown, text in texts:
        shown.setText(text)
        shown.setVisible(bool(text))


class BinStrip(QWidget):
    """The five bins of probability, with the target's taller and outlined."""

    def __init__(self) -> None:
        super().__init__()
        self.bin: int | None = None
        self.setFixedHeight(36)

    def show_bin(self, number: int | None) -> None:
        self.bin = number
        self.setAccessibleName(f"Probability of tumor {BIN_RANGES[number]}" if number else "")
        self.setVisible(number is not None)
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        width, font = self.width() / len(BINS), QFont(self.font())
        font.setPixelSize(TYPE_PX["small"])
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font)
            for number in BINS:
                is_own, left = number == self.bin, width * (number - 1)
                height = 14 if is_own else _BAR_PX
                painter.setPen(QPen(color("text" if is_own else "edge"), 1 if is_own else 0.6))
                painter.setBrush(QColor(colors.BIN_FILL[number]))
                painter.drawRoundedRect(QRectF(left + 1.5, 17.5 - height, width - 3, height), 3, 3)
                painter.setPen(color("text" if is_own else "faint"))
                under = QRectF(left, 19, width, 17)
                painter.drawText(under, Qt.AlignmentFlag.AlignCenter, BIN_RANGES[number])


class AnswerPanel(QWidget):
    """The call, what the readers found, and the probability's bin."""

    def __init__(self) -> None:
        super().__init__()
        self.headline = label(role="answer", wrap=True)
        self.why = label(wrap=True)
        self.grades = label(wrap=True)
        self.decision = label(wrap=True)
        self.bins = BinStrip()
        parts = self.headline, self.why, self.grades, self.decision, self.bins
        self.setLayout(column(*parts, spacing=TIGHT))

    def show_target(self, target: Row | None, results: Results) -> None:
        self.setVisible(target is not None)
        if target is None:
            return
        snapshot, grades = results.snapshot, target.grades
        made = grades.adjudication
        note = grades.deferral.text if grades.deferral else made.note if made else ""
        decided = [decision_in_words(grades, snapshot), note and f"“{note}”", target.reopened]
        _fill(
            (self.headline, opinion_words.answer(target.opinion, results)),
            (self.why, opinion_words.caveat(target.opinion, results)),
            (self.grades, grades_in_a_sentence(grades, snapshot)),
            (self.decision, " ".join(filter(None, decided))),
        )
        set_role(self.decision, "good" if target.decided else "caution")
        self.bins.show_bin(target.bin)


class _Bars(QWidget):
    """A bar from 0 to 1 for each of the three band networks."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, float] = {}

    def show_values(self, values: dict[str, float]) -> None:
        self.values = values
        self.setAccessibleName(", ".join(f"{name} {p:.2f}" for name, p in values.items()))
        self.setFixedHeight(len(values) * (self.fontMetrics().height() + TIGHT))
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        width_of = self.fontMetrics().horizontalAdvance
        names_px = max(map(width_of, self.values), default=0) + 14
        track_px = self.width() - names_px - width_of("0.00") - 12
        line = QRectF(0, 0, self.width(), self.height() / max(len(self.values), 1))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for name, p in self.values.items():
                painter.setPen(color("text"))
                painter.drawText(line, _LEFT, name)
                painter.drawText(line, _RIGHT, f"{p:.2f}")
                painter.setPen(Qt.PenStyle.NoPen)
                for token, share in (("line", 1.0), ("faint", p)):
                    top = line.center().y() - _BAR_PX / 2
                    painter.setBrush(color(token))
                    painter.drawRoundedRect(QRectF(names_px, top, track_px * share, _BAR_PX), 3, 3)
                line.translate(0, line.height())


class NetworksPanel(QWidget):
    """Whether the three band networks agree, with V_ER and each one's probability."""

    def __init__(self) -> None:
        super().__init__()
        self.verdict, self.bars = ElidedLabel(role="section"), _Bars()
        self.note = label(role="small", wrap=True)
        self.verdict.explain(opinion_words.NETWORKS_EXPLAINED)
        self.bars.setToolTip(tooltip(opinion_words.NETWORKS_EXPLAINED))
        self.setLayout(column(self.verdict, self.bars, self.note, spacing=TIGHT))
        self.setContentsMargins(0, TIGHT, 0, TIGHT)

    def show_target(self, target: Row | None, results: Results) -> None:
        verdict = opinion_words.agreement(target, results) if target else ""
        self.setVisible(bool(verdict))
        if verdict and target and target.opinion:
            self.verdict.setText(verdict.upper())
            self.bars.show_values(opinion_words.band_networks(target.opinion))
            _fill((self.note, opinion_words.cross_check(target.opinion)))


class ScoresPanel(QWidget):
    """Every flag, score and grade of a target."""

    def __init__(self) -> None:
        super().__init__()
        self.flags = label(wrap=True)
        self.spreads = Spreads()
        self.origin = label(role="faint", wrap=True)
        self.grades = label(role="faint", wrap=True)
        self.setLayout(column(self.flags, self.spreads, self.origin, self.grades))

    def show_target(self, target: Row | None, results: Results) -> None:
        if target is None:
            return
        self.spreads.show_opinion(target.opinion if opinion_words.has_signal(results) else None)
        origin = [opinion_words.origin(target.opinion, results), opinion_words.doubt(target)]
        if results.model:
            origin.append(shading_in_words(results.model))
        _fill(
            (self.flags, "\n".join(f"• {reason}" for reason in target.flags.values())),
            (self.origin, " ".join(filter(None, origin))),
            (self.grades, grades_by_reader(target.grades, results.snapshot)),
        )
