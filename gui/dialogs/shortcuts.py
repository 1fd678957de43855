"""The sheet of keys."""

from collections.abc import Mapping, Sequence

from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QDialog, QGridLayout, QWidget

from gui.widgets import STRETCH, button, column, label, row, section

_MOUSE = (
    "On the slide: drag to pan, scroll or pinch to zoom, click a marker to go to its target. The "
    "arrow keys move through the list, or pan the slide once you have clicked it. Esc leaves a "
    "tool or a text box."
)


class ShortcutSheet(QDialog):
    """Lists the keys. It is made from the commands themselves, and so cannot be out of date."""

    def __init__(self, parent: QWidget, groups: Mapping[str, Sequence[QAction]]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        lists = []
        for title, commands in groups.items():
            grid = QGridLayout()
            grid.setVerticalSpacing(3)
            keyed = [command for command in commands if command.shortcuts() and command.isVisible()]
            for line, command in enumerate(keyed):
                keys = (
                    key.toString(QKeySequence.SequenceFormat.NativeText)
                    for key in command.shortcuts()
                )
                grid.addWidget(label(" or ".join(keys).replace("Return or ", ""), "faint"), line, 0)
                grid.addWidget(label(command.text().removesuffix("…")), line, 1)
            if keyed:
                lists.append(column(section(title), grid, STRETCH))
        close = button("Close", self.accept)
        close.setDefault(True)
        self.setLayout(
            column(
                row(*lists, spacing=30),
                row((label(_MOUSE if groups.get("Slide") else "", "faint", wrap=True), 1), close),
                margin=16,
                spacing=14,
            )
        )
