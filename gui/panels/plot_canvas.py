"""A Matplotlib figure on screen, light or dark as the window is."""

# mypy: allow-untyped-calls

from collections.abc import Callable

from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from PyQt6.QtGui import QColor, QPaintEvent, QPalette
from PyQt6.QtWidgets import QApplication

from core.report.darkening import recolor
from core.report.style import new_figure


class PlotCanvas(FigureCanvasQTAgg):
    """Draw on its `figure` as on paper, with the colors in `core.report.colors`."""

    draw_idle: Callable[[], None]

    def __init__(self, fitted: bool = True) -> None:
        super().__init__(new_figure(fitted=fitted))
        self._ground = QColor("white")

    @property
    def is_dark(self) -> bool:
        """Whether the figure was last drawn for a dark window."""
        return self._ground.lightnessF() < 0.5

    def draw(self) -> None:
        was_dark, self._ground = self.is_dark, QApplication.palette().base().color()
        if was_dark or self.is_dark:
            recolor(self.figure.findobj(), self.is_dark)
        self.figure.set_facecolor(self._ground.name())
        self.setPalette(QPalette(self._ground))  # at 150%, the figure can be a pixel short
        super().draw()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._ground != QApplication.palette().base().color():
            self.draw_idle()
        super().paintEvent(event)
