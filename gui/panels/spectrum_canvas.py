"""The spectrum on screen. The backdrop is kept as a picture, and only what changes is drawn."""

from typing import Any

from PyQt6.QtCore import QSize, Qt, pyqtSignal

from core.arrays import FloatArray
from core.report.darkening import recolor
from core.report.spectrum_plot import SpectrumPlot
from core.spectra.grid import SILENT_CM
from gui.panels.plot_canvas import PlotCanvas

_NARROWEST = 60


class SpectrumCanvas(PlotCanvas):
    hovered = pyqtSignal(object)
    """The Raman shift under the cursor, or None."""

    def __init__(self) -> None:
        super().__init__(fitted=False)
        self.plot: SpectrumPlot | None = None
        self._backdrop: Any = None
        self._ahead: tuple[FloatArray, Any] | None = None
        """A spectrum, and its picture on the present backdrop."""
        self._is_resized = False
        self._held_x: float | None = None
        self.setMinimumSize(300, 190)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName("Spectrum")
        self.mpl_connect("draw_event", self._after_full_draw)
        self.mpl_connect("resize_event", self._resized)
        self.mpl_connect("scroll_event", self._scrolled)
        self.mpl_connect("button_press_event", self._pressed)
        self.mpl_connect("motion_notify_event", self._moved)
        self.mpl_connect("figure_leave_event", lambda _: self.hovered.emit(None))

    def sizeHint(self) -> QSize:
        """Return a fixed size. With the figure's own, the pane would creep at each layout."""
        return QSize(370, 210)

    def _resized(self, _event: object) -> None:
        self._is_resized = True
        self.present(backdrop_changed=True)

    def draw(self) -> None:
        """Arrange the plot here, and so only once where a layout tries several sizes."""
        if self.plot and self._is_resized:
            self.plot.arrange()
        self._is_resized = False
        for artist in self.plot.moving if self.plot else ():
            artist.set_animated(True)  # which keeps it out of the backdrop
        super().draw()

    def rearrange(self, stretch: tuple[float, float] | None = None) -> None:
        if self.plot:
            self.plot.arrange(stretch)
        self.present(backdrop_changed=True)

    def present(self, backdrop_changed: bool) -> None:
        if backdrop_changed or self._backdrop is None:
            self._backdrop = None
            self.draw_idle()
        elif self._ahead and self.plot and self.plot.lone_values is self._ahead[0]:
            self.restore_region(self._ahead[1])
            self.update()
        else:
            self.restore_region(self._backdrop)
            if self.plot and self.is_dark:
                recolor(self.plot.remade, dark=True)
            self._draw_moving()
            self.update()

    def draw_ahead(self, values: FloatArray) -> None:
        """Make the picture of a spectrum that is likely to come next, and leave the one on show."""
        if self.plot is None or self._backdrop is None:
            return
        line, shown = self.plot.line, self.copy_from_bbox(self.figure.bbox)
        data = line.get_data()
        self.restore_region(self._backdrop)
        line.set_data(self.plot.axis.points, values)
        self.figure.draw_artist(line)
        self._ahead = values, self.copy_from_bbox(self.figure.bbox)
        line.set_data(*data)
        self.restore_region(shown)

    def _after_full_draw(self, _event: object) -> None:
        self._ahead = None
        self._backdrop = self.copy_from_bbox(self.figure.bbox)
        self._draw_moving()

    def _draw_moving(self) -> None:
        for artist in self.plot.moving if self.plot else ():
            self.figure.draw_artist(artist)

    def _show(self, left: float, width: float) -> None:
        if self.plot:
            low, high = self.plot.axis.limits
            width = min(max(width, _NARROWEST), high - low)
            left = min(max(left, low), high - width)
            self.rearrange((left, left + width))

    def next_region(self) -> None:
        """Zoom to the next part of the axis, and after the last, back to the whole."""
        if self.plot:
            axis = self.plot.axis
            low, high = axis.limits
            end = SILENT_CM[0] if axis.broken else high
            regions = [(low, high), (low, (low + end) / 2), ((low + end) / 2, end)]
            regions += [(float(axis.x(SILENT_CM[1])), high)] if axis.broken else []
            now = self.plot.axes.get_xlim()
            self.rearrange(
                regions[(regions.index(now) + 1) % len(regions) if now in regions else 0]
            )

    def _scrolled(self, event: Any) -> None:
        if self.plot and event.xdata is not None:
            left, right = self.plot.axes.get_xlim()
            shrink = 0.75 ** max(-3, min(3, event.step))
            if (right - left) * shrink >= _NARROWEST:
                self._show(event.xdata - (event.xdata - left) * shrink, (right - left) * shrink)

    def _pressed(self, event: Any) -> None:
        self._held_x = event.xdata
        if event.dblclick and self.plot:
            self.rearrange(self.plot.axis.limits)

    def _moved(self, event: Any) -> None:
        inside = self.plot is not None and event.xdata is not None
        self.hovered.emit(self.plot.axis.shift_at(event.xdata) if self.plot and inside else None)
        if self.plot and inside and event.buttons and self._held_x is not None:
            left, right = self.plot.axes.get_xlim()
            self._show(left + self._held_x - event.xdata, right - left)
