"""Who takes part in a consensus session."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from core.actions import grading, readers
from core.errors import UserError
from core.words import count
from gui.dialogs.form import FormDialog
from gui.session import Session


def begin_consensus(parent: QWidget, session: Session) -> tuple[list[int], list[int]]:
    """Ask who takes part in a consensus, and record that they all see the grades.

    Return the other readers' keys, and those of the targets to agree on.
    """
    session.study.require_writable()
    keys = session.view.consensus_agenda()
    if not keys:
        raise UserError("There is no field on which blind grades differ and that is still open.")
    listed, guest = QListWidget(), QLineEdit()
    listed.setAccessibleName("Taking part")
    listed.setMaximumHeight(110)
    guest.setPlaceholderText("Optional: one more name")
    items = {}
    for reader, name in readers.people(session.snapshot).items():
        lost = session.view.blind_grades_lost(keys, reader)
        cost = f" (has not graded {lost:,} of these, and gives that up)" if lost else ""
        items[reader] = item = QListWidgetItem(name + cost, listed)
        takes_part = reader == session.reader or not lost
        item.setCheckState(Qt.CheckState.Checked if takes_part else Qt.CheckState.Unchecked)
        if reader == session.reader:
            item.setFlags(Qt.ItemFlag.NoItemFlags)
    others: set[int] = set()

    def apply() -> None:
        others.clear()
        others.update(key for key, i in items.items() if i.checkState() == Qt.CheckState.Checked)
        if guest.text().strip():
            others.add(readers.sign_in(session.study, guest.text()))
        others.discard(session.reader)
        session.do(grading.see_grades_together, others, keys)

    intro = (
        f"Blind grades differ on {count(len(keys), 'field')}. You will settle them together, "
        "seeing each other's grades and no model output. Tick everybody who sees this screen, "
        "here or on a call: each consensus is stored under all your names."
    )
    FormDialog(parent, "Consensus", intro, {"Taking part": listed, "Also": guest}, apply).run()
    return sorted(others), keys
