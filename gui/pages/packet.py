"""A packet's two pages: its fields, and each patient's slides and margins."""

from collections.abc import Sequence
from typing import Any

from PyQt6.QtCore import QPointF, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QAbstractItemView, QWidget

from core.packets.reading import margin_lines, margins_to_state, slides_showing, what_is_left
from core.review.worklist import Row
from core.study.on_slides import patients_on
from core.words import natural
from gui.pages.grade import GradePage
from gui.panels.case_margins import MarginTable
from gui.panels.slide import SlidePane
from gui.panels.tables import LazyTable, Role
from gui.session import Session, Undo
from gui.slide_view.overlays import Marker
from gui.status import StatusLine
from gui.tokens import GAP, PAD
from gui.widgets import STRETCH, Offer, action, card, column, label, row, scrolling

_PATIENTS_PX, _MARGINS_PX = 200, 470
_HOW_TO_STATE = "Click a margin's histology to state it. Distances to the ink are optional."
_NO_SLIDE = "The packet has no scan of this patient, so this is for a reader who has the glass."


class PacketGradePage(GradePage):
    def present(self, row: Row | None) -> None:
        super().present(row)
        self.no_spectrum.hide()

    def _what_next(self) -> tuple[str, Offer]:
        view = self.session.view
        if self.list.next_where(self.key, self._is_put_off):
            return super()._what_next()
        if any(self.is_due(field) for field in view.rows.values()):
            return "Nothing in this list is left to grade.", ("List all", self._list_all)
        if left := what_is_left(view):
            return f"You still have {left}.", ("Go to Patients", self.asking_for("patients"))
        return "You have graded every field.", ("Send back…", self.asking_for("send"))

    def _list_all(self) -> None:
        self.filter.reset()
        self.fill_list()
        self.go_to(self._first_choice())


class PacketPatientsPage(QWidget):
    wants = pyqtSignal(str)
    name = "patients"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.active = session, False
        snapshot = session.snapshot
        self._patients: list[int | None] = [
            *sorted(snapshot.patients, key=lambda key: natural(snapshot.patients[key]))
        ]
        if any(patients_on(snapshot, slide) == {None} for slide in snapshot.slides.values()):
            self._patients.append(None)
        self._undo_stack: list[Undo] = []
        self.status, self.list = StatusLine(), LazyTable("Patients")
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        has_margins = bool(snapshot.packet and snapshot.packet.specimens)
        header = ["Patient", "Margins"] if has_margins else ["Patient"]
        self.list.fill(header, len(self._patients), self._cell)
        # The last column stretches, so it may start as narrow as can be.
        self.list.setColumnWidth(len(header) - 1, self.list.titles.minimumSectionSize())
        self.list.selectRow(0)
        if selection := self.list.selectionModel():
            selection.currentRowChanged.connect(self._patient_chosen)
        self.slide = SlidePane(session, _marker)
        self.slide.undoable.connect(self._remember)
        self.undo = action(self, "Undo", "Ctrl+Z", self._undo)
        self.undo.setEnabled(False)
        action(self, "Put the tools away", "Esc", self.slide.tools.escape)
        self.table = MarginTable(session)
        self.title, self.problem = label(role="answer", wrap=True), label(role="bad", wrap=True)
        self.table.refused.connect(self.problem.setText)
        self.table.stored.connect(self.problem.setText)
        self._hint = label(role="faint", wrap=True)
        stating = self.title, self._hint, self.table, self.problem, STRETCH
        self._margins = card(scrolling(column(*stating, margin=PAD)), margin=0)
        self._margins.setMinimumWidth(_MARGINS_PX)
        listed = card((self.list, 1), margin=GAP)
        listed.setFixedWidth(_PATIENTS_PX)
        self.setLayout(row(listed, (self.slide, 1), self._margins, margin=GAP, spacing=GAP))
        session.changed.connect(self.refresh)

    @property
    def patient(self) -> int | None:
        return self._patients[max(self.list.currentIndex().row(), 0)]

    def _cell(self, line: int, number: int, role: int) -> Any:
        patient, view = self._patients[line], self._session.view
        if role != Role.DisplayRole:
            return None
        if number == 0:
            return view.snapshot.patient_label(patient) or "No patient"
        left = margins_to_state(view, patient) if patient else 0
        return f"{left} to state" if left else "✓"

    def menus(self, of_target: Sequence[QAction]) -> dict[str, list[Sequence[QAction]]]:
        return {
            "S&lide": [*self.slide.menu_groups, [self.undo]]
            if self._session.snapshot.slides
            else []
        }

    def enter(self) -> None:
        self.active = True
        self.refresh()
        self.list.setFocus()

    def leave(self) -> None:
        self.save_typed()
        self._forget_undo()
        self.active = False

    def save_typed(self) -> None:
        self.table.finish_typing()

    def _patient_chosen(self) -> None:
        self.save_typed()
        self._forget_undo()
        self.problem.clear()
        self.slide.annotator.put_away()
        self.refresh()

    def refresh(self) -> None:
        if not self.active:
            return
        view, patient = self._session.view, self.patient
        slides, lines = slides_showing(view.snapshot, patient), margin_lines(view, patient)
        self.slide.show_slides(slides, [r for r in view.rows.values() if r.slide in slides])
        self.slide.setVisible(bool(slides))
        self.title.setText(f"The margins of {view.snapshot.patient_label(patient)}")
        self._hint.setText(_HOW_TO_STATE if slides else f"{_NO_SLIDE} {_HOW_TO_STATE}")
        self.table.show_lines(lines, is_blind=True, can_change=not self._session.study.read_only)
        self._margins.setVisible(bool(lines))
        self.status.say("The pencil on the slide outlines tumor and ink" if slides else "")
        if viewport := self.list.viewport():
            viewport.update()

    def _remember(self, undo: Undo) -> None:
        self._undo_stack.append(undo)
        self.undo.setEnabled(True)

    def _forget_undo(self) -> None:
        self._undo_stack.clear()
        self.undo.setEnabled(False)

    def _undo(self) -> None:
        self._undo_stack[-1].take_back()
        self._undo_stack.pop()
        self.undo.setEnabled(bool(self._undo_stack))


def _marker(field: Row, at_px: QPointF) -> Marker:
    return Marker(field.key, at_px, field.target.label)
