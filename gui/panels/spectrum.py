"""A target's spectrum, with its views, pinned targets and cursor readout."""

from contextlib import suppress

import numpy as np
from PyQt6.QtCore import QTimer
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QMenu, QWidget

from core.arrays import FloatArray
from core.errors import UserError
from core.models.explanation import Explanation
from core.report.colors import PINNED
from core.report.spectrum_plot import SpectrumPlot, pushes_in_words, shading_in_words
from core.review.worklist import Row
from core.spectra.bands import assignment_near
from core.spectra.preprocess import is_baseline_fit_loaded, load_baseline_fit
from gui import jobs
from gui.jobs import Latest
from gui.panels.spectrum_canvas import SpectrumCanvas
from gui.session import Session
from gui.slide_view.slide_layer import AHEAD_AFTER_MS
from gui.widgets import ElidedLabel, action, column, label, menu_tool, row

_HINT = "Scroll to zoom, drag to pan, double-click for all."
_TITLES = {"raw": "Raw spectrum, with its baseline", "own": "The bands that pushed this spectrum"}


class SpectrumPanel(QWidget):
    """Shows a target's spectrum. A `blind` panel is never given the model."""

    def __init__(self, session: Session, blind: bool) -> None:
        super().__init__()
        self._session, self._blind = session, blind
        self._row: Row | None = None
        self._drawn: object = None
        self._frame: object = None
        self._values: FloatArray | None = None
        self._pinned: list[int] = []
        self._loading = Latest()
        self._upcoming: Row | None = None
        self._reading_ahead = QTimer(self)
        self._reading_ahead.setSingleShot(True)
        self._reading_ahead.timeout.connect(self._read_upcoming)
        self._title = ""
        self.canvas = SpectrumCanvas()
        self.canvas.setToolTip(_HINT)
        self.title = ElidedLabel(role="section")
        """Gives way to the cursor's readout while that is over the spectrum."""
        self.caption = label(role="small", wrap=True)
        self.raw = action(
            self, "Raw spectrum with its baseline", "S", lambda: self._switch(self.raw), True
        )
        self.zoom = action(
            self, "Zoom through the spectrum's regions", "Z", self.canvas.next_region
        )
        self.commands = [self.raw, self.zoom]
        self.why: QAction | None = None
        self.pin: QAction | None = None
        if not blind:
            self.why = action(
                self, "This target's own explanation", "B", lambda: self._switch(self.why), True
            )
            self.pin = action(self, "Pin for comparison", "K", self._toggle_pin, True)
            self.commands += [
                self.why,
                self.pin,
                action(self, "Unpin all", "Shift+K", self.unpin_all),
            ]
        views = QMenu(self)
        views.addActions(self.commands)
        top = row(
            (self.title, 1), menu_tool(views, "Other views of the spectrum", icon="more-fill")
        )
        self.setLayout(column(top, (self.canvas, 1), self.caption, spacing=0))
        self.canvas.hovered.connect(self._read_out)

    @property
    def _view(self) -> str:
        return (
            "raw" if self.raw.isChecked() else "own" if self.why and self.why.isChecked() else "map"
        )

    def _switch(self, chosen: QAction | None) -> None:
        for other in filter(None, (self.raw, self.why)):
            other.setChecked(other is chosen and other.isChecked())
        self.show_target(self._row)

    def _toggle_pin(self) -> None:
        if self._row and self._row.key in self._pinned:
            self._pinned.remove(self._row.key)
        elif self._row:
            self._pinned = [*self._pinned, self._row.key][-len(PINNED) :]
        self.show_target(self._row)

    def unpin_all(self) -> None:
        self._pinned = []
        self.show_target(self._row)

    def _values_of(self, target: Row | None) -> tuple[FloatArray | None, str]:
        record = target.target.spectrum if target else None
        processed = self._session.view.evidence.processed(record) if record else None
        if processed is None:
            return None, "This target has no usable spectrum." if target else ""
        has_gaps = np.isnan(processed.values).any()
        # A quality verdict is the model's no-call, which a blind reader must not be told.
        undrawable = "This spectrum cannot be drawn here. See its raw view." if has_gaps else ""
        return processed.values, undrawable if self._blind else processed.problem

    def _is_ready_for(self, target: Row) -> bool:
        """Return whether showing it means no wait for the baseline fit to load."""
        record, evidence = target.target.spectrum, self._session.view.evidence
        if is_baseline_fit_loaded():
            return True
        return self._view == "map" and record is not None and evidence.is_stored(record)

    def show_target(self, target: Row | None) -> None:
        self._row = target
        if self.pin:
            self.pin.setChecked(bool(target and target.key in self._pinned))
        if target and not self._is_ready_for(target):
            self.canvas.figure.clear()
            self.canvas.plot = self._frame = None
            self.canvas.present(backdrop_changed=True)
            self._loading.request(
                lambda _: load_baseline_fit(), lambda _: self.show_target(self._row)
            )
            return
        rebuilt = self._prepare()
        state = target and (target.key, target.target.spectrum)
        if rebuilt or state != self._drawn:
            self._drawn = state
            self.canvas.present(self._draw(target) or rebuilt)

    def read_ahead(self, upcoming: Row | None) -> None:
        """Have this target's spectrum ready by the time that the reader goes to it."""
        self._upcoming = upcoming
        self._reading_ahead.start(AHEAD_AFTER_MS)

    def _read_upcoming(self) -> None:
        target = self._session.view.rows.get(self._upcoming.key) if self._upcoming else None
        with suppress(UserError):  # it is told when the reader gets there
            if target and self.isVisible() and jobs.is_idle() and self._is_ready_for(target):
                values, _ = self._values_of(target)
                if values is not None:
                    self.canvas.draw_ahead(values)

    def _prepare(self) -> bool:
        """Make the backdrop again if it is out of date, and return whether it was."""
        session, rows = self._session, self._session.view.rows
        pinned = [rows[key] for key in self._pinned if key in rows]
        frame = session.view.evidence, self._view, [target.target.details for target in pinned]
        if frame == self._frame:
            return False
        self._frame, grid, was = frame, session.view.evidence.grid, self.canvas.plot
        stretch = was.axes.get_xlim() if was and was.axis.grid == grid else None
        self.canvas.figure.clear()
        model = None if self._blind else session.view.model
        self.canvas.plot = plot = (
            SpectrumPlot(self.canvas.figure, grid, model, self._view) if grid else None
        )
        if plot:
            spectra = [(target.target.label, self._values_of(target)[0]) for target in pinned]
            plot.pin([(name, values) for name, values in spectra if values is not None])
            plot.arrange(stretch)
        else:
            self.canvas.figure.text(0.5, 0.5, "The study has no usable spectra yet.", ha="center")
        return True

    def _draw(self, target: Row | None) -> bool:
        plot, evidence = self.canvas.plot, self._session.view.evidence
        self._values, note = self._values_of(target)
        why = evidence.explanation(target) if target and self._view == "own" else None
        self._describe(why)
        if plot and target and target.target.spectrum and self._view == "raw":
            plot.show_raw(evidence.raw(target.target.spectrum))
            self._values = None
            return False
        residual = evidence.residual(target) if target and not self._blind else None
        return bool(plot and plot.show(self._values, note, why, residual))

    def _describe(self, why: Explanation | None) -> None:
        model = None if self._blind else self._session.view.model
        self._title, caption = _TITLES.get(self._view, "Spectrum").upper(), ""
        if model and self._view == "map":
            if model.overlay and model.overlay.bands and model.verdict != "too-little-signal":
                self._title += f" · ▲ HIGHER, ▼ LOWER IN {model.classes[1].upper()}"
            else:
                caption = shading_in_words(model)
        elif model and why and model.verdict != "too-little-signal":
            caption = pushes_in_words(why, model)
        self.caption.setText(caption)
        self.caption.setVisible(bool(caption))
        self._read_out(None)

    def _read_out(self, shift_cm: float | None) -> None:
        if shift_cm is None or self.canvas.plot is None:
            self.title.setText(self._title)
            return
        words = f"{shift_cm:.0f} cm⁻¹"
        if self._values is not None and np.isfinite(self._values).all():
            words += (
                f": {np.interp(shift_cm, self.canvas.plot.axis.grid.shift_cm, self._values):.3f}"
            )
        near = assignment_near(shift_cm, within_cm=np.inf)
        self.title.setText(
            f"{words} · near {near.shift_cm:g}, {near.description}" if near else words
        )
