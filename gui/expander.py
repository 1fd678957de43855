"""A title that folds away what is under it."""

from PyQt6.QtCore import QSize, Qt, pyqtSignal
from PyQt6.QtWidgets import QWidget

from gui.icons import arrow
from gui.widgets import STRETCH, button, column, row


class Expander(QWidget):
    toggled = pyqtSignal(bool)

    def __init__(self, title: str, content: QWidget, is_open: bool = False) -> None:
        super().__init__()
        self.content, self.is_open = content, is_open
        self.button = button("", lambda: self.set_open(not self.is_open), "quiet")
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.button.setIconSize(QSize(11, 11))
        self.setLayout(column(row(self.button, STRETCH), (content, 1), spacing=4))
        self.set_title(title)
        content.setVisible(is_open)

    def set_title(self, title: str) -> None:
        self.title = title
        self.button.setText(f" {title}".replace("&", "&&"))
        self.button.setIcon(arrow(self.is_open))

    def set_open(self, is_open: bool) -> None:
        if is_open != self.is_open:
            self.is_open = is_open
            self.set_title(self.title)
            self.content.setVisible(is_open)
            self.toggled.emit(is_open)
