"""One target's spectrum, the same on screen and on paper."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from core.arrays import FloatArray
from core.models.explanation import Explanation
from core.models.model import Model
from core.models.overlay import ShadedBand
from core.report import colors
from core.report.band_labels import STRIP_IN, BandMark, label_bands, text_width_in
from core.report.style import SHIFT_TITLE, ShiftAxis, families
from core.results.evidence import Raw
from core.spectra.grid import SILENT_CM, Grid
from core.words import short

_BAND_HALF_WIDTH_CM = 8
_MARGINS_IN = 0.14, 0.25, 0.18, 0.04
"""Left, bottom, right, top. The key comes below them, and the bands' names above."""
_PIN_DASHES = ((7, 1), (1, 1), (4, 1, 1, 1), (2.5, 2.5))
_KEY_PT = 8
_KEY_ROW_IN = 0.18
_KEY_SAMPLE_IN = 0.3
"""The room that an entry of the key needs besides its words."""


def shading_in_words(model: Model) -> str:
    """Say what the shaded bands mean, and how far they can be trusted."""
    if model.verdict == "too-little-signal":
        return "No band is shaded: the labels carry too little signal."
    if model.overlay is None:
        return "No band is shaded: train again to find the bands that can be reproduced."
    key = f"▲ higher, ▼ lower in {model.classes[1]}. " if model.overlay.bands else ""
    return key + model.overlay.verdict


def pushes_in_words(why: Explanation, model: Model) -> str:
    sides = []
    for sign, kind in zip((1, -1), model.classes[::-1], strict=True):
        if bands := [f"{shift:g}" for shift, push in why.per_band.items() if push * sign > 0]:
            sides.append(f"toward {kind} by {', '.join(bands)}")
    if not sides:
        return f"{why.score}: no band stands out."
    hidden = why.per_point[~model.grid.outside([SILENT_CM])].sum()
    if abs(hidden) > max(map(abs, why.per_band.values())):
        kind = model.classes[int(hidden > 0)]
        sides.append(f"toward {kind} by the undrawn {SILENT_CM[0]}–{SILENT_CM[1]}")
    return f"{why.score}: pushed {'; '.join(sides)} cm⁻¹."


def _color(toward_tumor: float) -> str:
    return colors.TUMOR if toward_tumor > 0 else colors.HEALTHY


def _columns_that_fit(widths: Sequence[float], room: float) -> int:
    """Count the columns that a key can have. Its entries run down each column in turn."""
    for across in range(len(widths), 1, -1):
        if sum(column.max() for column in np.array_split(widths, across)) <= room:
            return across
    return 1


class SpectrumPlot:
    """Plots one spectrum over a backdrop, which is drawn once.

    `moving` lists what changes from one target to the next. Without a model nothing but the
    spectrum is drawn, as blind grading requires. The view "means" is the backdrop alone.
    """

    def __init__(self, figure: Figure, grid: Grid, model: Model | None, view: str = "map") -> None:
        figure.clear()
        self.figure, self.axis, self.view = figure, ShiftAxis(grid), view
        self.axes = axes = figure.add_subplot()
        self._model = model if model and model.verdict != "too-little-signal" else None
        overlay = self._model.overlay if self._model and view in ("map", "means") else None
        self._shaded: tuple[ShadedBand, ...] = overlay.bands if overlay else ()
        self._marks = [
            BandMark(band.shift_cm, _color(band.strength), "▲" if band.strength > 0 else "▼")
            for band in self._shaded
        ]
        self.lone_values: FloatArray | None = None
        """The spectrum on show, if nothing else is drawn over the backdrop."""
        self._labels: list[Artist] = []
        self._range = (-0.04, 0.12)
        self._key: list[Artist] = []
        self._pinned: list[Line2D] = []
        self.axis.decorate(axes, "")
        axes.set_xlabel("")
        axes.tick_params(length=3, pad=2, labelsize=_KEY_PT)
        self._unit = figure.text(1, 0, "", ha="right", va="top", size=_KEY_PT, color=colors.FAINT)
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
        name = "raw" if view == "raw" else "this target"
        (self.line,) = axes.plot([], [], color=colors.INK, lw=1.1, zorder=2.5, label=name)
        (self._baseline,) = axes.plot([], [], color=colors.TUMOR, ls="--", label="baseline")
        (self._residual,) = axes.plot([], [], color=colors.RESIDUAL, lw=1.3, zorder=3)
        self._residual_key = axes.text(0.01, 0.02, "", transform=axes.transAxes, va="bottom")
        self._residual_key.set(color=colors.RESIDUAL, size=8, zorder=5)
        self._note = axes.text(0.5, 0.6, "", transform=axes.transAxes, ha="center", wrap=True)
        self._note.set(color=colors.FAINT, zorder=5, backgroundcolor=(colors.PAPER, 0.8))
        self._pushes = [
            Polygon(np.zeros((1, 2)), color=c, alpha=0.6, lw=0)
            for c in (colors.TUMOR, colors.HEALTHY)
        ]
        for patch in self._pushes:
            axes.add_patch(patch)
        if view != "means":
            self._key.append(self.line)
        if view == "raw":
            self._key.append(self._baseline)
        elif self._model and view == "own":
            for patch, kind in zip(self._pushes, self._model.classes[::-1], strict=True):
                patch.set_label(f"toward {kind}")
            self._key += self._pushes
        elif self._model:
            self._class_means(self._model)
        self.arrange()

    @property
    def remade(self) -> list[Artist]:
        """The moving artists that are made anew for each target."""
        return self._labels if self.view == "own" else []

    @property
    def moving(self) -> list[Artist]:
        return [
            *(self._pushes if self.view == "own" else ()),
            *self.remade,
            *([self._baseline] if self.view == "raw" else ()),
            self.line,
            self._residual,
            self._residual_key,
            self._note,
        ]

    def _class_means(self, model: Model) -> None:
        x, kinds = self.axis.points, (model.healthy, model.tumor)
        for kind, name, color, dash in zip(
            kinds, model.classes, (colors.HEALTHY, colors.TUMOR), ("--", "-"), strict=True
        ):
            low, high = kind.mean - kind.sd, kind.mean + kind.sd
            self.axes.fill_between(x, low, high, color=color, alpha=0.17, lw=0)
            self._key += self.axes.plot(
                x, kind.mean, dash, color=color, lw=0.8, label=f"{name} ± 1σ"
            )
            self._include(np.concatenate([low, high]))
        for band in self._shaded:
            middle = float(self.axis.x(band.shift_cm))
            span = middle - _BAND_HALF_WIDTH_CM, middle + _BAND_HALF_WIDTH_CM
            self.axes.axvspan(*span, color=_color(band.strength), alpha=0.2, lw=0, zorder=0)

    def arrange(self, stretch: tuple[float, float] | None = None) -> None:
        """Fit the backdrop to the figure's size, showing all of the axis or a stretch of it."""
        width, height = self.figure.get_size_inches()
        left, bottom, right, top = _MARGINS_IN
        entries = [*self._key, *self._pinned]
        names = [str(entry.get_label()).removeprefix(" ") for entry in entries]
        widths = [text_width_in(name, _KEY_PT) + _KEY_SAMPLE_IN for name in names]
        room = width - left - right
        across = _columns_that_fit(widths, room - text_width_in("cm⁻¹", _KEY_PT))
        key_height = _KEY_ROW_IN * math.ceil(max(len(entries), 1) / across)
        bottom += key_height
        top += STRIP_IN if self._shaded or (self._model and self.view == "own") else 0
        inner = max(room, 0.2) / width, max(height - bottom - top, 0.2) / height
        self.axes.set_position((left / width, bottom / height, *inner))
        self.axis.show(self.axes, *(stretch or self.axes.get_xlim()))
        self._fit_height()
        is_roomy = sum(widths) + text_width_in(SHIFT_TITLE, _KEY_PT) < room
        self._unit.set_text(SHIFT_TITLE if is_roomy else "cm⁻¹")
        self._unit.set_position((1 - 0.04 / width, key_height / height))
        self.axes.legend(
            entries,
            names,
            loc="upper left",
            bbox_to_anchor=(left / width, key_height / height),
            bbox_transform=self.figure.transFigure,
            ncols=across,
            borderpad=0,
            borderaxespad=0,
            handlelength=1.3,
            columnspacing=1,
            handletextpad=0.4,
            prop={"family": families(names), "size": _KEY_PT},
        )
        self._label_bands()

    def _fit_height(self) -> None:
        low, high = self._range
        low -= 0.5 * (high - low) * self._has_lower_strip
        limits = (-0.03, 1.05) if self.view == "raw" else (low, high)
        if limits != self.axes.get_ylim():
            self.axes.set_ylim(limits)

    @property
    def _has_lower_strip(self) -> bool:
        """Whether there is room under the spectrum, for pushes or a residual."""
        return bool((self.view == "own" and self._model) or self._residual_key.get_text())

    @property
    def _strip_zero(self) -> float:
        low, high = self._range
        return low - 0.25 * (high - low)

    def _label_bands(self) -> None:
        for label in self._labels:
            label.remove()
        self._labels = label_bands(self.axes, self.axis, self._marks)
        if self.view == "own":
            self._labels += [
                self.axes.axvline(float(self.axis.x(m.shift_cm)), color=m.color, lw=0.5, alpha=0.5)
                for m in self._marks
            ]

    def _include(self, values: FloatArray) -> bool:
        low, high = self._range
        if not np.isfinite(values).any() or (
            low <= np.nanmin(values) and np.nanmax(values) <= high
        ):
            return False
        self._range = (
            min(low, 1.2 * float(np.nanmin(values))),
            max(high, 1.1 * float(np.nanmax(values))),
        )
        return True

    def pin(self, spectra: Sequence[tuple[str, FloatArray]]) -> None:
        for line in self._pinned:
            line.remove()
        self._pinned = []
        shown = spectra if self.view != "raw" else ()
        for (name, values), color, dashes in zip(shown, colors.PINNED, _PIN_DASHES, strict=False):
            # The space keeps an id that starts with an underscore in the legend.
            label = f" {short(name, 14)}"
            self._pinned += self.axes.plot(
                self.axis.points, values, color=color, dashes=dashes, lw=1, label=label
            )
            self._include(values)
        self.arrange()

    def show(
        self,
        values: FloatArray | None,
        note: str = "",
        why: Explanation | None = None,
        residual: FloatArray | None = None,
    ) -> bool:
        """Show a spectrum. Return True if the axes changed, so the backdrop must be redrawn."""
        is_alone = self.view == "map" and not note and residual is None
        self.lone_values = values if is_alone else None
        self._note.set_text(note)
        self._baseline.set_data([], [])
        self.line.set_data(([], []) if values is None else (self.axis.points, values))
        grew, had_strip = values is not None and self._include(values), self._has_lower_strip
        self._residual_key.set_text("" if residual is None else "What tissue does not explain")
        self._residual.set_data(
            ([], []) if residual is None else (self.axis.points, self._strip_zero + residual)
        )
        self._fit_height()
        if self.view == "own":
            self._explain(why if self._model else None)
        return grew or had_strip != self._has_lower_strip

    def show_raw(self, raw: Raw) -> None:
        grid, shift = self.axis.grid, raw.spectrum.shift_cm
        inside = (
            (shift >= grid.start_cm) & (shift <= grid.end_cm) & np.isfinite(raw.spectrum.intensity)
        )
        self.show(None, "" if inside.any() else f"The spectrum has no points in {grid}.")
        if inside.any():
            counts = raw.spectrum.intensity[inside]
            low, reach = counts.min(), np.ptp(counts) or 1
            self.line.set_data(self.axis.x(shift[inside]), (counts - low) / reach)
            if raw.baseline is not None:
                self._baseline.set_data(self.axis.points, (raw.baseline - low) / reach)

    def _explain(self, why: Explanation | None) -> None:
        x, (low, high) = self.axis.points, self._range
        shown, floor = np.isfinite(x), self._strip_zero
        push = why.per_point if why else np.zeros(len(x))
        push = push / (np.abs(push[shown]).max() or 1) * 0.24 * (high - low)
        for patch, part in zip(self._pushes, (push.clip(min=0), push.clip(max=0)), strict=True):
            outline = np.column_stack([x[shown], floor + part[shown]])
            patch.set_xy(np.vstack([[x[0], floor], outline, [x[-1], floor]]))
        per_band = why.per_band if why else {}
        self._marks = [BandMark(shift, _color(push)) for shift, push in per_band.items()]
        self._label_bands()
