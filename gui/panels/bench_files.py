"""Every file of a watch, the newest first."""

from PyQt6.QtCore import QTime
from PyQt6.QtWidgets import QTreeWidget, QTreeWidgetItem

from core.importing.remarks import for_window
from core.importing.watching.news import News, Verdict
from gui.widgets import tooltip


class BenchFiles(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Files")
        self.setHeaderLabels(["Time", "Spot or file", "Margin", "Call", ""])
        self.setRootIsDecorated(False)
        self.setFixedHeight(7 * self.fontMetrics().height())
        for index, letters in enumerate((12, 28, 20, 20)):
            self.setColumnWidth(index, letters * self.fontMetrics().horizontalAdvance("0"))
        self._by_turn: dict[int, tuple[News, QTreeWidgetItem]] = {}

    def forget_all(self) -> None:
        self._by_turn.clear()
        self.clear()

    def take(self, news: News) -> None:
        """Add a line, in place of what it outdates. A spot's line outlasts its file."""
        for turn, (old, item) in list(self._by_turn.items()):
            is_outdated = old.keys == news.keys if old.keys else old.file == news.file
            if turn == news.turn or is_outdated:
                self.takeTopLevelItem(self.indexOfTopLevelItem(item))
                del self._by_turn[turn]
        when = QTime.currentTime().toString("HH:mm:ss") if news.turn > 0 else ""
        margin, words = news.place.words if news.keys else "", for_window(news.in_full)
        item = QTreeWidgetItem([when, news.target or news.file, margin, news.verdict.value, words])
        item.setToolTip(self.columnCount() - 1, tooltip(words))
        self.insertTopLevelItem(sum(turn > news.turn for turn in self._by_turn), item)
        self._by_turn[news.turn] = news, item

    @property
    def told(self) -> list[News]:
        """Oldest first."""
        return [self._by_turn[turn][0] for turn in sorted(self._by_turn)]

    @property
    def newest(self) -> News | None:
        measured = (news for news in self.told if news.verdict is not Verdict.PASSED_OVER)
        return next((news for news in reversed(list(measured)) if news.turn > 0), None)

    @property
    def chosen(self) -> News | None:
        """The line that is selected while the list shows, or else the newest."""
        selected = self.selectedItems() if self.isVisible() else []
        return next(
            (news for news, item in self._by_turn.values() if item in selected), self.newest
        )
