"""The page of one patient's case."""

from collections.abc import Sequence
from functools import partial

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QWidget

from core.blinding.waiting import awaited_names
from core.results.cases import answer
from core.results.cases.lines import Line
from core.results.hidden import Hidden
from core.results.reader_view import ListedCase
from core.words import count
from gui import unblinding
from gui.maps.measuring import RegionFinder
from gui.panels.case import CasePanel
from gui.panels.case_pictures import CasePictures
from gui.session import Session
from gui.status import StatusLine, warnings_notice
from gui.tokens import GAP
from gui.widgets import Offer, card, row

_OCCASION = "The case"


class CasePage(QWidget):
    """A case's results are shown whole or not at all, since part of one could read as all clear."""

    wants = pyqtSignal(str)
    wants_targets = pyqtSignal(list)
    wants_to_grade = pyqtSignal(int)
    wants_map = pyqtSignal(int)
    name = "case"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.active = False
        self.patient: int | None = None
        self.current: ListedCase | None = None
        self.status = StatusLine()
        self.panel = CasePanel(session)
        self.panel.wants_back.connect(partial(self.wants.emit, "patients"))
        self.panel.wants_results.connect(self._show_results)
        self.panel.table.opened.connect(self._open_margin)
        self.panel.targets.opened.connect(lambda key: self._open_targets([key]))
        self.pictures = CasePictures(session, self.panel.may_change)
        self.pictures.wants_target.connect(lambda key: self._open_targets([key]))
        self.pictures.wants_map.connect(self.wants_map)
        self._finder = RegionFinder(self.refresh)
        cards = (card(self.panel), 18), (card(self.pictures), 0)
        self._cards = row(*cards, margin=GAP, spacing=GAP)
        self.setLayout(self._cards)
        session.changed.connect(self.refresh)

    def menus(self, of_target: Sequence[QAction] = ()) -> dict[str, list[Sequence[QAction]]]:
        return {}

    def show_patient(self, key: int | None) -> None:
        self.panel.save()
        self.patient = key
        self.refresh()

    def enter(self) -> None:
        self.active = True
        self.refresh()
        self.panel.table.setFocus()

    def leave(self) -> None:
        self.panel.save()
        self.active = False

    def report(self) -> None:
        self.panel.report()

    def refresh(self) -> None:
        if not self.active:
            return
        view = self._session.view
        if self.patient is not None and self.patient not in view.snapshot.patients:
            self.wants.emit("patients")
            return
        self.current = listed = view.case_of(self.patient)
        case, is_blind = listed.shown, listed.case is None
        has_regions = not is_blind and self._finder.has_found(case.maps)
        if is_blind:
            why, offers = self._what_is_left(listed.hidden)
            self.panel.show_blind(case, why, *offers)
            self.status.say(
                "Click a margin's histology or distance to state it" if case.lines else ""
            )
        else:
            self.panel.show_case(case, has_regions)
            warnings = [*case.cautions, *answer.withdrawn(case)]
            hint = "Double-click a margin to see its targets" if case.lines else ""
            self.status.say(hint, *warnings_notice(self, warnings))
        self.pictures.show_case(case, is_blind, has_regions)
        share = 8 if case.has_photo or case.slides else 0
        self._cards.setStretch(1, 9 if case.maps else share)  # a map's legend is wider

    def _what_is_left(self, hidden: Hidden) -> tuple[str, list[Offer]]:
        """Say what the reader can still do blind elsewhere, and offer the way there."""
        if gradable := hidden.gradable(self._session.snapshot):
            left = count(len(gradable), "target")
            grade = partial(self.wants_to_grade.emit, gradable[0].key)
            return f"You have {left} of this patient still to grade.", [("Go to Grade", grade)]
        if hidden.for_consensus:
            fields = count(len(hidden.for_consensus), "field")
            consensus = partial(self.wants.emit, "consensus")
            return f"Readers differ on {fields} of this patient.", [("Consensus…", consensus)]
        if unseen := [which.key for which in hidden.maps if which.key in self._session.view.maps]:
            words = "You can still align and outline this patient's map blind."
            return words, [("Go to the map", partial(self.wants_map.emit, unseen[0]))]
        if others := hidden.awaited - {self._session.reader}:
            return f"The results wait for {awaited_names(self._session.snapshot, others)}.", []
        return "", []

    def _show_results(self) -> None:
        if self.current:
            everything = self.current.hidden.everything
            unblinding.show_all(self, self._session, _OCCASION, everything, is_part=True)

    def _open_margin(self, line: Line) -> None:
        if line.margin.rows:
            self._open_targets([target.key for target in line.margin.rows])
        elif line.margin.maps:
            self.wants_map.emit(line.margin.maps[0].key)

    def _open_targets(self, keys: list[int]) -> None:
        if self.current and self.current.case:
            self.wants_targets.emit(keys)
        else:
            self.wants_to_grade.emit(keys[0])
