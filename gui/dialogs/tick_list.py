"""A list in which any number of readers or patients can be ticked."""

from collections.abc import Collection, Mapping

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QListWidget, QListWidgetItem

from gui import theme


class TickList(QListWidget):
    def __init__(self, name: str, items: Mapping[int, str], ticked: Collection[int]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMaximumHeight(150)
        self.setSpacing(2)
        self.setWordWrap(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._items = {key: QListWidgetItem(text, self) for key, text in items.items()}
        self.tick(ticked)

    def tick(self, keys: Collection[int]) -> None:
        for key, item in self._items.items():
            item.setCheckState(Qt.CheckState.Checked if key in keys else Qt.CheckState.Unchecked)

    def hold(self, key: int) -> None:
        """Keep one item as it is."""
        self._items[key].setFlags(Qt.ItemFlag.NoItemFlags)
        self._items[key].setForeground(theme.color("faint"))

    @property
    def ticked(self) -> set[int]:
        return {key for key, i in self._items.items() if i.checkState() == Qt.CheckState.Checked}
