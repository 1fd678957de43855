"""Making a packet, merging one, and naming the planned readers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QWidget,
)

from core.actions.planned_readers import plan_readers
from core.actions.readers import people
from core.errors import UserError
from core.files import free_name
from core.packets.contents import contents_for
from core.packets.merging import merge, preview
from core.packets.returned import read_packet
from core.packets.slide_files import HOW_CLEANED, Sending, not_cleanable, uncleanable
from core.packets.writing import packet_name, write_packet
from core.study.records import measurements_in_words
from core.words import natural
from gui.dialogs.form import FormDialog
from gui.dialogs.tick_list import TickList
from gui.jobs import wait_for
from gui.messages import ask, ask_folder, tell
from gui.session import Session
from gui.widgets import STRETCH, boxed, button, column, label, row


class PacketDialog(FormDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        snapshot = session.snapshot
        self.reader = QComboBox()
        self.reader.setEditable(True)
        self.reader.addItems(
            name for key, name in people(snapshot).items() if key != session.reader
        )
        self.reader.setCurrentText("")
        if typed := self.reader.lineEdit():
            typed.setPlaceholderText("Their name or initials")
        everybody = dict(sorted(snapshot.patients.items(), key=lambda item: natural(item[1])))
        self.patients = TickList("Patients", everybody, everybody)
        ticking = (
            button(text, partial(self.patients.tick, keys), "link")
            for text, keys in (("All", everybody), ("None", ()))
        )
        self.slides = QCheckBox("Copy the slides into the packet")
        self.wait = QCheckBox("Let the whole study's results wait for this reader")
        self.wait.setToolTip("Once anybody has seen a result, later grades change no reference")
        for box in (self.slides, self.wait):
            box.setChecked(True)
        self._is_waiting_decided = False
        self.wait.clicked.connect(self._note_decision)
        self.patients.itemChanged.connect(self._propose_waiting)
        cleaned = label(HOW_CLEANED, "faint", wrap=True)
        self.slides.toggled.connect(cleaned.setEnabled)
        fields: dict[str, QWidget] = {"Reader": self.reader}
        if everybody:
            fields["Patients"] = boxed(column(self.patients, row(*ticking, STRETCH, spacing=12)))
        if snapshot.slides:
            fields |= {"Slides": self.slides, "": cleaned}
        fields["Results"] = self.wait
        intro = (
            "A packet is a folder for a pathologist elsewhere, with the fields to grade and the "
            "margins to state. It holds no spectrum, no result and nobody else's work. They send "
            "back one small file, which you import."
        )
        super().__init__(parent, "Make a packet", intro, fields, self._check)
        self.setMinimumWidth(560)
        self._session = session

    @property
    def chosen(self) -> set[int] | None:
        """None with all ticked, which leaves out those on whom the reader has nothing to do."""
        ticked = self.patients.ticked
        return None if len(ticked) == self.patients.count() else ticked

    def _note_decision(self) -> None:
        self._is_waiting_decided = True

    def _propose_waiting(self) -> None:
        """One who reads only some patients would hold up the others' results for good."""
        if not self._is_waiting_decided:
            self.wait.setChecked(self.chosen is None)

    def _check(self) -> None:
        if self.chosen == set():
            raise UserError("Tick at least one patient.")
        contents_for(self._session.study, self.reader.currentText(), self.chosen)


def _ask_about_uncleanable(
    parent: QWidget, session: Session, reader: str, patients: set[int] | None
) -> Sending:
    slides = wait_for(
        parent,
        "Checking the slides",
        lambda _: uncleanable(contents_for(session.study, reader, patients).slides),
    )
    if not slides:
        return Sending.CLEANED
    question = (
        f"The packet would have {not_cleanable(slides)}\n\nWithout such a file, the reader needs "
        "a copy of their own to grade its fields."
    )
    as_they_are = ask(parent, question, "Leave such files out", "Send them as they are", safe=0)
    return Sending.ALL if as_they_are else Sending.CLEANED


def make_packet(parent: QWidget, session: Session) -> None:
    session.study.require_writable()
    dialog = PacketDialog(parent, session)
    dialog.run()
    reader, patients = dialog.reader.currentText(), dialog.chosen
    sending, wait = Sending.NONE, dialog.wait.isChecked()
    if dialog.slides.isChecked():
        sending = _ask_about_uncleanable(parent, session, reader, patients)
    how = sending, wait
    folder = ask_folder(parent, "Where shall the packet's folder go?") / packet_name(reader)
    if folder.exists():
        folder = free_name(folder.parent, folder.name, "new")
    write = partial(write_packet, session.study, session.reader, folder, reader, patients, *how)
    written = wait_for(parent, "Making the packet", write)
    session.refresh()
    contents = written.contents
    first = (
        f"The packet is ready, with {contents.in_words}. Send this whole folder to "
        f"{contents.reader}:\n\n{folder}"
    )
    last = f'When "{written.path.name}" comes back, drop it on this window, or import it.'
    tell(parent, "\n\n".join([first, *written.notes, last]))


def merge_packets(parent: QWidget, session: Session, paths: Sequence[Path]) -> str:
    """Preview each, and merge it if the user agrees. Return what was done, in words."""
    session.study.require_writable()
    return " ".join(filter(None, [_merge(parent, session, path) for path in paths]))


def _merge(parent: QWidget, session: Session, path: Path) -> str:
    returned = wait_for(parent, "Reading the packet", lambda _: read_packet(path))
    given = session.study, session.reader, returned
    outcome = wait_for(parent, "Comparing it with the study", lambda _: preview(*given))
    words = "\n\n".join([outcome.summary(is_done=False), *outcome.problems, *outcome.notes])
    if not outcome.merged:
        tell(parent, words, warning=bool(outcome.problems))
        return ""
    ask(parent, f"{words}\n\nMerging shows you none of it, so you stay blind.", "Merge", safe=0)
    outcome = wait_for(parent, "Merging", lambda _: merge(*given))
    session.refresh()
    return outcome.summary(is_done=True)


def edit_planned_readers(parent: QWidget, session: Session) -> None:
    snapshot, waiting = session.snapshot, session.view.waiting()

    def title(key: int, name: str) -> str:
        own = measurements_in_words(which for which in waiting if key in waiting[which])
        return f"{name} (still to read: {own})" if own else name

    titles = {key: title(key, name) for key, name in people(snapshot).items()}
    listed, another = TickList("Planned readers", titles, snapshot.plan.readers), QLineEdit()
    another.setPlaceholderText("Optional: one more name")

    def apply() -> None:
        names = [snapshot.readers[key] for key in listed.ticked]
        session.do(plan_readers, [*names, *filter(str.strip, [another.text()])])

    intro = (
        "A target's results stay hidden from everybody until each ticked reader has graded it, "
        "and stated its margin if the study records margins. To show them sooner, or to untick a "
        "reader who is waited for, is logged, and the study's report says so."
    )
    FormDialog(parent, "Planned readers", intro, {"Wait for": listed, "Also": another}, apply).run()
