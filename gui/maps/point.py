"""One point of a map: its spectrum, and for a reader who may see it, the evidence."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QWidget

from core.arrays import FloatArray
from core.errors import UserError
from core.models.explanation import Explanation
from core.progress import Progress
from core.report.spectrum_plot import SpectrumPlot, pushes_in_words, shading_in_words
from core.results import opinion_words
from core.results.evidence import Raw
from core.results.map_results import MapResult
from core.review.opinion import Opinion
from core.spectra.grid import Grid
from core.spectra.preprocess import baseline_of
from gui.expander import Expander
from gui.jobs import Latest
from gui.panels.spectrum_canvas import SpectrumCanvas
from gui.panels.spreads import Spreads
from gui.session import Session
from gui.widgets import STRETCH, action, boxed, column, label, row, tool


@dataclass(frozen=True)
class _PointEvidence:
    grid: Grid
    raw: Raw
    values: FloatArray | None = None
    """None where only the raw spectrum can be drawn."""
    opinion: Opinion | None = None
    why: Explanation | None = None
    residual: FloatArray | None = None


def _gather(result: MapResult, point: int, with_model: bool, _progress: Progress) -> _PointEvidence:
    spectrum, (low, high) = result.data.spectrum(point), result.record.span_cm
    measured = Grid(math.floor(low), math.ceil(high))
    try:
        recipe = result.run.model.recipe if result.run else result.data.own_recipe
    except UserError:  # too little of the range of tissue
        return _PointEvidence(measured, Raw(spectrum, None))
    values, opinion = result.processed(point).values, result.opinion(point) if with_model else None
    if np.isnan(values).any():
        return _PointEvidence(measured, Raw(spectrum, None), None, opinion)
    raw = Raw(spectrum, baseline_of(spectrum, recipe))
    return _PointEvidence(
        recipe.grid,
        raw,
        values,
        opinion,
        result.explanation(point) if opinion else None,
        result.residual(point) if opinion else None,
    )


class PointPanel(QWidget):
    def __init__(self, session: Session, make_target: QAction) -> None:
        super().__init__()
        self._session = session
        self._shown: object = None
        self._evidence: _PointEvidence | None = None
        self._latest = Latest()
        self.title = label(role="section")
        self.call = label(wrap=True)
        self.spreads = Spreads()
        self._scores = Expander("All scores", self.spreads)
        self.canvas = SpectrumCanvas()
        self.canvas.setMaximumHeight(260)
        self.caption = label(role="small", wrap=True)
        self.raw: QAction = action(
            self, "Raw spectrum with its baseline", "S", lambda: self._switch(self.raw), True
        )
        self.why: QAction = action(
            self, "This point's own explanation", "B", lambda: self._switch(self.why), True
        )
        tools = tool(make_target, "Make a target"), tool(self.why, "Why"), tool(self.raw, "Raw")
        top = row(self.title, STRETCH, *tools, spacing=1)
        parts = top, self.call, (self.canvas, 100), self.caption, self._scores, STRETCH
        self._filled = boxed(column(*parts, spacing=3))
        self._hint = label("Click a point of the map to see its spectrum.", "faint", wrap=True)
        self.setLayout(column(self._hint, (self._filled, 100), STRETCH))

    def show_point(self, result: MapResult, point: int | None, with_model: bool) -> None:
        shown = result.key, result.run, point, with_model
        if shown == self._shown:
            return
        self._shown = shown
        self._hint.setVisible(point is None)
        self._filled.setVisible(point is not None)
        self.title.setText("" if point is None else f"POINT {point + 1:,}")
        self.why.setVisible(with_model)
        self._draw(None)
        if point is None:
            self._latest.drop()
        else:
            self._latest.request(partial(_gather, result, point, with_model), self._draw)

    def _switch(self, chosen: QAction) -> None:
        for other in (self.raw, self.why):
            other.setChecked(other is chosen and other.isChecked())
        self._draw(self._evidence)

    def _draw(self, evidence: _PointEvidence | None) -> None:
        self._evidence = evidence
        self.canvas.figure.clear()
        self.canvas.plot = None
        if evidence:
            self._show_call(evidence.opinion)
            self.caption.setText(self._plot(evidence))
        else:
            self.call.clear()
            self.caption.clear()
            self._scores.hide()
        self.canvas.present(backdrop_changed=True)

    def _show_call(self, opinion: Opinion | None) -> None:
        results = self._session.view.results
        self.spreads.show_opinion(opinion if opinion_words.has_signal(results) else None)
        self._scores.setVisible(opinion is not None and not opinion.problem)
        if opinion:
            said = opinion_words.answer(opinion, results), opinion_words.caveat(opinion, results)
            self.call.setText(". ".join(filter(None, said)))
            self.call.setToolTip(opinion_words.origin(opinion, results))

    def _plot(self, evidence: _PointEvidence) -> str:
        """Plot the point's spectrum, and return the caption."""
        model = self._session.view.model if evidence.opinion else None
        view = "own" if model and self.why.isChecked() else "map"
        if self.raw.isChecked() or evidence.values is None:
            view, model = "raw", None
        self.canvas.plot = plot = SpectrumPlot(self.canvas.figure, evidence.grid, model, view)
        if view == "raw":
            plot.show_raw(evidence.raw)
            return ""
        plot.line.set_label("this point")
        plot.show(evidence.values, "", evidence.why, evidence.residual)
        plot.arrange()
        if model is None or model.verdict == "too-little-signal":
            return ""
        if view == "map":
            return shading_in_words(model)
        return pushes_in_words(evidence.why, model) if evidence.why else ""
