"""The slide pane's commands, as keys, menu items and buttons."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QMenu, QWidget

from gui.slide_view.camera import MAGNIFICATIONS
from gui.slide_view.view import SlideView
from gui.widgets import action, menu_tool, tool


class SlideTools:
    def __init__(
        self,
        owner: QWidget,
        view: SlideView,
        mode_changed: Callable[[], None],
        toggle_approximate: Callable[[], None],
        frame_field: Callable[[], None],
        leave_other_modes: Callable[[], None],
    ) -> None:
        self._view = view
        self._mode_changed = mode_changed
        self._leave_other_modes = leave_other_modes
        add = partial(action, owner)
        self.field = add("Frame the field", "F", frame_field)
        self.whole = add("Show the whole slide", "W", view.frame_slide)
        self.steps = [
            add(f"Magnify {times}×", f"F{5 + index}", partial(view.magnify, times))
            for index, times in enumerate(MAGNIFICATIONS)
        ]
        self.rotate = add("Rotate 90°", "R", partial(view.rotate, 90))
        self.flip = add("Flip", "V", view.flip)
        self.ruler: QAction = add("Ruler", "L", lambda: self._enter(self.ruler), checkable=True)
        self.bare = add("Hide all overlays", "H", self._show_overlays, checkable=True)
        self.overview = add("Overview map", "O", self._show_overlays, checkable=True)
        self.overview.setChecked(True)
        self.viewing = [
            self.field,
            self.whole,
            add("Zoom in", ["+", "="], partial(view.zoom, 1.25), repeats=True),
            add("Zoom out", "-", partial(view.zoom, 0.8), repeats=True),
            *self.steps,
            self.rotate,
            add("Rotate 15°", "Shift+R", partial(view.rotate, 15), repeats=True),
            self.flip,
            self.ruler,
            self.bare,
            self.overview,
        ]
        self.move: QAction = add(
            "Move the target", "M", lambda: self._enter(self.move), checkable=True
        )
        self.approximate = add("Position is approximate", "A", toggle_approximate, checkable=True)
        self.placing = [self.move, self.approximate]

    def buttons(self, draw: QAction) -> list[QWidget]:
        """Return the few tools that float over the slide. The Slide menu has them all."""
        zoom = QMenu(self._view)
        zoom.addActions([self.field, self.whole])
        zoom.addSeparator()
        zoom.addActions(self.steps)
        icons = {
            self.field: "focus-3-line",
            self.rotate: "clockwise-line",
            self.ruler: "ruler-line",
            self.move: "drag-move-2-line",
            draw: "pencil-line",
        }
        tools = (tool(command, icon=name) for command, name in icons.items() if command.isVisible())
        return [menu_tool(zoom, "Magnification", icon="zoom-in-line"), *tools]

    def update(self, usable: bool, scaled: bool, can_change: bool, is_placed: bool) -> None:
        for command in self.viewing:
            command.setEnabled(usable and (scaled or command not in self.steps))
        for command in self.placing:
            command.setEnabled(can_change and is_placed)

    def leave_modes(self) -> None:
        self.ruler.setChecked(False)
        self.move.setChecked(False)

    def escape(self) -> None:
        self._leave_other_modes()
        self.leave_modes()
        self._mode_changed()

    def _enter(self, mode: QAction) -> None:
        entering = mode.isChecked()
        self._leave_other_modes()
        self.leave_modes()
        mode.setChecked(entering)
        self._mode_changed()

    def _show_overlays(self) -> None:
        self._view.show_overlays = not self.bare.isChecked()
        self._view.show_overview = self.overview.isChecked()
        self._view.update()
