"""The look of every plot, and the Raman shift axis with its break."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from core.arrays import FloatArray
from core.report import fonts
from core.report.colors import FAINT, INK
from core.spectra.grid import SILENT_CM, Grid

_STYLE: dict[Any, Any] = {
    "font.family": [fonts.FAMILY, fonts.SECOND_FAMILY],
    "font.size": 8.5,
    "text.parse_math": False,  # a $ in an id is a dollar sign
    "text.hinting": "no_hinting",  # so that words are as wide on screen as they were measured
    "text.color": INK,
    "axes.titlesize": 9,
    "axes.facecolor": "none",
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,
}
SHIFT_TITLE = "Raman shift (cm⁻¹)"
_GAP = 50
_STRETCH = 1.6
"""The high-wavenumber bands are close together, so that part of the axis is drawn wider."""


@cache
def _set_style() -> None:
    for path in fonts.bundled_files():
        fontManager.addfont(path)
    matplotlib.rcParams.update(_STYLE)


def new_figure(width_in: float = 7, height_in: float = 3.5, fitted: bool = True) -> Figure:
    _set_style()
    return Figure((width_in, height_in), layout="constrained" if fitted else None)


def families(texts: Iterable[str]) -> list[str]:
    """Return the font families that users' text needs."""
    needed = (font.family for text in texts for font, _ in fonts.runs(text))
    return list(dict.fromkeys([fonts.FAMILY, *needed]))


@dataclass(frozen=True)
class ShiftAxis:
    """Places Raman shifts along one axis that leaves out the silent region."""

    grid: Grid

    @property
    def broken(self) -> bool:
        return self.grid.start_cm < SILENT_CM[0] and self.grid.end_cm > SILENT_CM[1] + 10

    def x(self, shift_cm: ArrayLike) -> FloatArray:
        """Return where shifts lie on the axis, with NaN for those that are left out."""
        shift, (low, high) = np.asarray(shift_cm, float), SILENT_CM
        if not self.broken:
            return shift
        beyond = np.where(shift >= high, low + _GAP + (shift - high) * _STRETCH, np.nan)
        return np.where(shift <= low, shift, beyond)

    def shift_at(self, x: float) -> float | None:
        low, high = SILENT_CM
        if not self.broken or x <= low:
            return x
        return high + (x - low - _GAP) / _STRETCH if x >= low + _GAP else None

    @property
    def points(self) -> FloatArray:
        return self.x(self.grid.shift_cm)

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.points[0]), float(self.points[-1])

    def decorate(self, axes: Axes, label: str = "Normalized intensity") -> None:
        axes.set_xlabel(SHIFT_TITLE)
        axes.set_ylabel(label)
        if self.broken:
            left = SILENT_CM[0]
            for x in (left, left + _GAP):
                axes.axvline(x, color=FAINT, lw=0.7, ls=":", zorder=2.7)
        self.show(axes, *self.limits)

    def show(self, axes: Axes, left: float, right: float) -> None:
        """Show this stretch of the axis, with round shifts as ticks."""
        width_in = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
        locator = MaxNLocator(max(3, int(width_in * 2.75)), steps=[1, 2, 5, 10])
        step = float(np.diff(locator.tick_values(left, right))[0])
        shifts = np.arange(0, self.grid.end_cm + 1, step)
        if self.broken:  # the ticks on either side of the break would collide
            shifts = shifts[(shifts <= SILENT_CM[0] - step / 2) | (shifts >= SILENT_CM[1])]
        shown = shifts[(self.x(shifts) >= left) & (self.x(shifts) <= right)]
        axes.set_xticks(self.x(shown), [f"{shift:g}" for shift in shown])
        axes.set_xlim(left, right)
