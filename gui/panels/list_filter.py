"""The search field over a list of targets, with its filters folded away behind one button."""

from collections.abc import Callable

from PyQt6.QtCore import QSignalBlocker, QSize, Qt
from PyQt6.QtWidgets import QComboBox, QLineEdit, QWidget

from gui.icons import arrow
from gui.tokens import TIGHT
from gui.widgets import Offer, boxed, button, column, label, row


class ListFilter(QWidget):
    """Each box's first option is the one that narrows nothing."""

    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__()
        self._changed = changed
        self._boxes: list[QComboBox] = []
        self.search = QLineEdit()
        self.search.setPlaceholderText("Search")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(lambda: changed())
        self.button = button("Filter", self._toggle)
        self.button.setIcon(arrow(False))
        self.button.setIconSize(QSize(11, 11))
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._clear = button("", self.clear, "link")
        self._clear.setToolTip("Clear the filter")
        self._column = column(spacing=TIGHT)
        self._folded = boxed(self._column)
        self._folded.hide()
        top = row((self.search, 1), self.button)
        self.setLayout(column(top, self._folded, self._clear, spacing=TIGHT))

    def add(self, *boxes: QComboBox) -> None:
        for box in boxes:
            self._boxes.append(box)
            self._column.addWidget(box)

    def _toggle(self) -> None:
        self._folded.setVisible(self._folded.isHidden())
        self.button.setIcon(arrow(not self._folded.isHidden()))

    def show_state(self) -> None:
        """Name the filters in use, since a list that is narrowed unseen could read as all clear."""
        in_use = [box.currentText() for box in self._boxes if box.currentIndex() > 0]
        named = self.fontMetrics().elidedText(", ".join(in_use), Qt.TextElideMode.ElideRight, 220)
        self._clear.setText(f"×  {named}".replace("&", "&&"))
        self._clear.setVisible(bool(in_use))

    def reset(self) -> None:
        """Take away the search and every filter, without telling the page."""
        for box in self._boxes:
            box.setCurrentIndex(0)
        with QSignalBlocker(self.search):
            self.search.clear()

    def clear(self) -> None:
        self.reset()
        self._changed()


class ListNotice(QWidget):
    """A few words on what the list holds, with a link to what comes next."""

    def __init__(self) -> None:
        super().__init__()
        self._offer: Offer | None = None
        self.words = label(role="faint", wrap=True)
        self.link = button("", lambda: self._offer and self._offer[1](), "link")
        self.setLayout(column(self.words, self.link, margin=TIGHT, spacing=0))
        self.hide()

    def say(self, text: str, offer: Offer | None = None) -> None:
        self._offer = offer
        self.words.setText(text)
        self.link.setText(offer[0] if offer else "")
        self.link.setVisible(offer is not None)
        self.setVisible(bool(text))
