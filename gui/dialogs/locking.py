"""Locking and unlocking the study's model."""

from PyQt6.QtWidgets import QDialogButtonBox, QLineEdit, QWidget

from core.actions import locking
from core.report.locks import WHAT_UNLOCKING_DOES, what_locking_does
from gui.dialogs.form import FormDialog
from gui.messages import ask
from gui.session import Session


def lock(parent: QWidget, session: Session) -> None:
    """Ask, and lock the model. Raises Cancelled."""
    ask(parent, "\n\n".join(["Lock the model?", *what_locking_does(session.view.results)]), "Lock")
    session.do(locking.lock_model)


def unlock(parent: QWidget, session: Session) -> None:
    """Ask why, and unlock the model. Raises Cancelled."""
    reason = QLineEdit()
    reason.setMaxLength(locking.MAX_REASON_LENGTH)
    dialog = FormDialog(
        parent,
        "Unlock the model",
        WHAT_UNLOCKING_DOES,
        {"Reason": reason},
        lambda: session.do(locking.unlock_model, reason.text()),
    )
    if button := dialog.buttons.button(QDialogButtonBox.StandardButton.Ok):
        button.setText("Unlock")
    dialog.run()
