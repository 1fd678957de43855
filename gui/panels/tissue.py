"""The tissue type under a target's spot: one key to open the list, one to choose."""

from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QMenu, QPushButton

from core.actions import grading
from core.review.worklist import Row
from gui.session import Session
from gui.widgets import action


class TissueButton(QPushButton):
    """Chooses the tissue type. It is hidden, and its key is off, if the study records none."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._key: int | None = None
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._list_types)
        self.setMenu(self._menu)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName("Tissue type")
        self.command = action(self, "Tissue type under the spot", "U", self._open)
        self.hide()

    def show_target(self, row: Row | None) -> None:
        session = self._session
        self._key = row.key if row else None
        tissue = row.target.details.tissue if row else ""
        self.setText(f"Tissue: {tissue or 'not noted'} (U)".replace("&", "&&"))
        self.setVisible(session.snapshot.uses_tissue)
        self.setEnabled(row is not None and not session.study.read_only)
        self.command.setVisible(session.snapshot.uses_tissue)
        self.command.setEnabled(self.isEnabled())

    def _open(self) -> None:
        # In Review the button may be folded away.
        under = self.mapToGlobal(self.rect().bottomLeft())
        window = self.window()
        self._menu.popup(under if self.isVisible() or not window else window.geometry().center())

    def _list_types(self) -> None:
        self._menu.clear()
        for number, tissue in enumerate(self._session.snapshot.settings.tissue_types, 1):
            key = f"&{number}  " if number < 10 else ""
            self._menu.addAction(key + tissue.replace("&", "&&"), partial(self._choose, tissue))
        self._menu.addAction("&0  not noted", partial(self._choose, ""))

    def _choose(self, tissue: str) -> None:
        if self._key is not None:
            self._session.do(grading.set_tissue, self._key, tissue)
