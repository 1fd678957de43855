"""The Model page at first sight: one answer, and a card for each of three questions."""

from collections.abc import Sequence
from functools import partial

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QFrame, QMenu, QPushButton, QSizePolicy, QWidget

from core.models.model import Model
from core.report.exhibits.catalog import Group
from core.report.headline import Figures
from core.report.locks import lock_state
from core.report.model_answer import Failure, ModelAnswer, draw_intervals
from core.report.spectrum_plot import SpectrumPlot
from core.results.results import Results
from gui.expander import Expander
from gui.modeling import Modeling
from gui.panels.plot_canvas import PlotCanvas
from gui.panels.spectrum_canvas import SpectrumCanvas
from gui.tokens import GAP, TIGHT
from gui.widgets import (
    STRETCH,
    ElidedLabel,
    Part,
    boxed,
    button,
    card,
    column,
    label,
    menu_tool,
    row,
    scrolling,
    section,
    set_role,
)

_MOST_CAUTIONS = 2
"""The others are in the status bar, or in the small print."""
_MOST_FAILURES = 6
_NOTHING_YET = "Nothing to show yet."
_INTERVAL_PX, _SCALE_PX = 36, 36


def _button_for(command: QAction) -> QPushButton:
    """Make a button that is there only while its command can be given."""
    made = button(command.text(), command.trigger)
    command.enabledChanged.connect(made.setVisible)
    if not command.isEnabled():
        made.hide()
    return made


class _FailureLine(QWidget):
    picked = pyqtSignal(list)

    def __init__(self) -> None:
        super().__init__()
        self._targets: list[int] = []
        self.link = button("", lambda: self.picked.emit(self._targets), "link")
        self.link.setToolTip("Open their targets in Review")
        self.none, self.detail = label(), label(role="small", wrap=True)
        self.none.setContentsMargins(1, 3, 1, 3)  # a link's border and padding
        self.setLayout(column(row(self.link, self.none, STRETCH), self.detail, spacing=0))

    def show_failure(self, failure: Failure) -> None:
        self._targets = failure.targets
        for part, is_shown in ((self.link, failure.targets), (self.none, not failure.targets)):
            part.setText(failure.words)
            part.setVisible(bool(is_shown))
        self.detail.setText(failure.detail)
        self.detail.setVisible(bool(failure.detail))


class ModelOverview(QWidget):
    wants_targets = pyqtSignal(list)
    wants_group = pyqtSignal(Group)

    def __init__(self, modeling: Modeling) -> None:
        super().__init__()
        self._drawn: Model | None = None
        self.model_name = ElidedLabel(role="faint")
        self.answer, self.basis = label(role="answer", wrap=True), label(wrap=True)
        self.cautions = label(role="caution", wrap=True)
        self.train = button(modeling.train.text(), modeling.train.trigger)
        self.train.setEnabled(modeling.train.isEnabled())
        modeling.train.enabledChanged.connect(self.train.setEnabled)
        more = QMenu(self)
        more.addActions([modeling.load, modeling.save, modeling.resample])
        locks = _button_for(modeling.lock), _button_for(modeling.unlock)
        commands = row(self.train, *locks, menu_tool(more, "Load, save or test", icon="more-fill"))
        words = column(self.model_name, self.answer, self.basis, self.cautions, spacing=TIGHT)
        top = card(row((words, 1), column(commands, STRETCH), spacing=4 * GAP))

        self.small_print = label(role="faint", wrap=True)
        self.about = Expander("About this model and these figures", self.small_print)
        others = row(*(self._link(group) for group in (Group.PAPERS, Group.HISTORY)), spacing=20)
        bottom = card(row((self.about, 1), column(others, STRETCH)))
        self._scrolling = scrolling(column(top, (self._questions(), 1), bottom, spacing=GAP))
        self.setLayout(column(self._scrolling))
        self.about.toggled.connect(self._reveal_small_print)

    def _questions(self) -> QWidget:
        self.intervals, self.counts = PlotCanvas(), label(role="small", wrap=True)
        self.intervals.setAccessibleName("Sensitivity and specificity, with 95% intervals")
        self.failures = [_FailureLine() for _ in range(_MOST_FAILURES)]
        for line in self.failures:
            line.picked.connect(self.wants_targets)
        self.no_failures = label(_NOTHING_YET, "small", wrap=True)
        self.spectrum, self.bands = SpectrumCanvas(), label(role="small", wrap=True)
        self.spectrum.setMaximumHeight(340)
        cards = (
            self._card(Group.ACCURACY, self.intervals, self.counts, STRETCH),
            self._card(Group.FAILURES, *self.failures, self.no_failures, STRETCH),
            self._card(Group.BANDS, (self.spectrum, 9), self.bands, STRETCH),
        )
        return boxed(row(*((each, 1) for each in cards), spacing=GAP))

    def _link(self, group: Group, text: str = "") -> QPushButton:
        made = button(f"{text or group.value} ›", partial(self.wants_group.emit, group), "link")
        made.setAccessibleName(group.value)
        return made

    def _card(self, group: Group, *parts: Part) -> QFrame:
        more = row(self._link(group, "Tables and figures"), STRETCH)
        made = card(section(group.value), *parts, more, spacing=GAP)
        made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        return made

    def _reveal_small_print(self) -> None:
        if self.about.is_open and (bar := self._scrolling.verticalScrollBar()):
            bar.rangeChanged.connect(
                lambda _, end: bar.setValue(end), Qt.ConnectionType.SingleShotConnection
            )

    def show_model(self, results: Results, model: Model) -> None:
        """Show at once what is quick to say. `show_answer` brings the rest."""
        said = model.title_and_use, lock_state(results.snapshot)
        self.model_name.setText("  ·  ".join(filter(None, said)))
        self.cautions.hide()
        self.train.setVisible(results.snapshot.lock is None)
        set_role(self.train, "primary" if results.out_of_date else "")
        self.train.setText("Train again…" if results.run and results.run.trained else "Train…")
        if model is not self._drawn:
            self._drawn, canvas = model, self.spectrum
            canvas.plot = SpectrumPlot(canvas.figure, model.grid, model, view="means")
            canvas.rearrange()
            canvas.setVisible(model.verdict != "too-little-signal")
        self.answer.setText("Working it out…")
        self.basis.clear()
        self._show_figures(())
        self._show_failures([])
        for part in (self.counts, self.bands, self.small_print):
            part.clear()

    def show_answer(self, found: ModelAnswer) -> None:
        self.answer.setText(found.answer)
        self.basis.setText(found.basis)
        self.cautions.setText("\n".join(f"⚠ {c}" for c in found.cautions[:_MOST_CAUTIONS]))
        self.cautions.setVisible(bool(found.cautions))
        self._show_figures(found.figures)
        self.counts.setText(found.about_figures or _NOTHING_YET)
        self._show_failures(found.failures)
        self.no_failures.setVisible(not found.failures)
        self.bands.setText(found.bands)
        self.small_print.setText("\n\n".join(found.small_print))

    def _show_figures(self, figures: Sequence[Figures]) -> None:
        self.intervals.figure.clear()
        self.intervals.setVisible(bool(figures))
        if figures:
            draw_intervals(self.intervals.figure, figures)
            self.intervals.setFixedHeight(2 * len(figures) * _INTERVAL_PX + _SCALE_PX)
            self.intervals.draw_idle()

    def _show_failures(self, failures: Sequence[Failure]) -> None:
        self.no_failures.hide()
        for index, line in enumerate(self.failures):
            line.setVisible(index < len(failures))
        for line, failure in zip(self.failures, failures, strict=False):
            line.show_failure(failure)
