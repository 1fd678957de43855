"""Who takes part in a consensus session."""

from PyQt6.QtWidgets import QLineEdit, QWidget

from core.actions import grading, readers
from core.errors import UserError
from core.words import count
from gui.dialogs.form import FormDialog
from gui.dialogs.tick_list import TickList
from gui.session import Session


def begin_consensus(parent: QWidget, session: Session) -> tuple[list[int], list[int]]:
    """Ask who takes part in a consensus, and record that they all see the grades.

    Return the other readers' keys, and those of the targets to agree on.
    """
    session.study.require_writable()
    keys = session.view.consensus_agenda()
    if not keys:
        raise UserError("There is no field on which blind grades differ and that is still open.")
    titles, taking_part = {}, {session.reader}
    for reader, name in readers.people(session.snapshot).items():
        if lost := session.view.blind_grades_lost(keys, reader):
            titles[reader] = f"{name} (has not graded {lost:,} of these, and gives that up)"
        else:
            titles[reader] = name
            taking_part.add(reader)
    listed, guest = TickList("Taking part", titles, taking_part), QLineEdit()
    listed.hold(session.reader)
    guest.setPlaceholderText("Optional: one more name")
    others: set[int] = set()

    def apply() -> None:
        others.clear()
        others.update(listed.ticked)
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
