"""What the window shows without a study."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from core import __version__
from gui import preferences
from gui.theme import icon
from gui.widgets import STRETCH, Offer, button, card, column, label, row, section, set_role


class WelcomePage(QWidget):
    def __init__(self, offers: list[Offer], open_study: Callable[[Path], None]) -> None:
        super().__init__()
        self.recent, self._heading, logo = QListWidget(), section("Recent studies"), label()
        logo.setPixmap(icon().pixmap(64))
        self.recent.setAccessibleName("Recent studies")
        self.recent.setSpacing(3)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.itemActivated.connect(
            lambda item: open_study(item.data(Qt.ItemDataRole.UserRole))
        )
        self.buttons = [button(*offer) for offer in offers]
        about = (
            "Grade H&E fields beside their Raman spectra, see where the model and you disagree, "
            "and report each patient's margins. New here? Open the simulated demo."
        )
        middle = card(
            row(logo, label("Raman Review", "title"), STRETCH, spacing=14),
            label(about, wrap=True),
            row(*self.buttons),
            self._heading,
            self.recent,
            label(
                f"Version {__version__}. For research use only. Nothing leaves this computer.",
                "faint",
            ),
            margin=32,
            spacing=14,
        )
        middle.setFixedWidth(620)
        self.setLayout(column(STRETCH, row(STRETCH, middle, STRETCH), STRETCH))

    def refresh(self) -> None:
        self.recent.clear()
        for path in preferences.recent_studies():
            QListWidgetItem(f"{path.stem} — {path.parent}", self.recent).setData(
                Qt.ItemDataRole.UserRole, path
            )
        set_role(self.buttons[-1], "" if self.recent.count() else "primary")  # the demo
        for part in (self.recent, self._heading):
            part.setVisible(self.recent.count() > 0)
