"""The Cases page: for each patient, where tumor was called."""

from collections.abc import Sequence
from functools import partial

from PyQt6.QtCore import QSignalBlocker, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QHeaderView, QStackedWidget, QTreeWidget, QTreeWidgetItem, QWidget

from core.results.cases import answer
from core.results.cases.signature import Status
from core.results.reader_view import ListedCase
from core.words import count
from gui import unblinding
from gui.maps.measuring import RegionFinder
from gui.panels.case import CasePanel
from gui.session import Session
from gui.status import StatusLine
from gui.widgets import EmptyState, Offer, row

_FINDING = 1
_OCCASION = "The Cases page"


class CasesPage(QWidget):
    """Lists the patients and shows one's case.

    A case is shown whole or not at all, since part of one could read as all clear.
    """

    wants = pyqtSignal(str)
    wants_to_grade = pyqtSignal(int)
    name = "cases"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.active = False
        self._cases: list[ListedCase] = []
        self.list = QTreeWidget()
        self.list.setAccessibleName("Patients")
        self.list.setHeaderLabels(["Patient", "Finding", "Report"])
        self.list.setRootIsDecorated(False)
        self.list.setAlternatingRowColors(True)
        self.list.setFixedWidth(300)
        if titles := self.list.header():
            titles.setStretchLastSection(False)
            titles.setMaximumSectionSize(190)
            titles.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            titles.setSectionResizeMode(_FINDING, QHeaderView.ResizeMode.Stretch)
        self.list.currentItemChanged.connect(self._chosen)
        self.panel = CasePanel(session)
        self.panel.maps.wants_map.connect(self._open_map)
        self._finder = RegionFinder(self.refresh)
        self.empty = EmptyState()
        self._stack = QStackedWidget()
        self._stack.addWidget(self.panel)
        self._stack.addWidget(self.empty)
        self.setLayout(row(self.list, (self._stack, 1), margin=8, spacing=10))
        session.changed.connect(self.refresh)

    def menus(self, of_target: Sequence[QAction]) -> dict[str, list[Sequence[QAction]]]:
        return {}

    def enter(self) -> None:
        self.active = True
        self.refresh()
        self.list.setFocus()

    def leave(self) -> None:
        self.panel.save_comment()
        self.active = False

    @property
    def current(self) -> ListedCase | None:
        index = self.list.currentIndex().row()
        return self._cases[index] if 0 <= index < len(self._cases) else None

    def _open_map(self, key: int) -> None:
        self._session.place.maps = key
        self.wants.emit("maps")

    def refresh(self) -> None:
        if not self.active:
            return
        self._cases = self._session.view.cases
        patients = [case.patient for case in self._cases]
        wanted = self._session.place.cases
        with QSignalBlocker(self.list):
            self.list.clear()
            items = [QTreeWidgetItem(self.list, _line(listed)) for listed in self._cases]
            if items:
                seen = (n for n, listed in enumerate(self._cases) if listed.case)
                index = patients.index(wanted) if wanted in patients else next(seen, 0)
                self.list.setCurrentItem(items[index])
                if self._cases[index].case:  # or new results could turn to another
                    self._session.place.cases = patients[index]
        for item in items:
            item.setToolTip(_FINDING, item.text(_FINDING))
        self._show()

    def _chosen(self) -> None:
        if case := self.current:
            self._session.place.cases = case.patient
        self.panel.save_comment()
        self._show()

    def _show(self) -> None:
        listed = self.current
        if listed is None:
            offer = "Import…", partial(self.wants.emit, "import")
            self.empty.say("This study has no targets yet", "Import spectra first.", offer)
        elif (case := listed.case) is None:
            self._explain_blindness(listed)
        elif not self._finder.has_found(case.maps):
            self.empty.say(case.label, "Finding the regions of tumor on the map…")
        else:
            self.panel.show_case(case)
            self._stack.setCurrentWidget(self.panel)
            return
        self._stack.setCurrentWidget(self.empty)

    def _explain_blindness(self, listed: ListedCase) -> None:
        hidden, asking = listed.hidden, (self, self._session, _OCCASION)
        offers: list[Offer] = [
            (
                "Show this case…",
                partial(unblinding.show_all, *asking, hidden.everything, is_part=True),
            )
        ]
        words = "You have not seen all of this patient's results yet."
        unseen_maps = [which.key for which in hidden.maps if which.key in self._session.view.maps]
        if hidden.to_grade:
            left = count(len(hidden.to_grade), "target")
            words = f"You have {left} of this patient still to grade, and stay blind until then."
            offers.append(
                ("Go to Grade", partial(self.wants_to_grade.emit, hidden.to_grade[0].key))
            )
        elif hidden.for_consensus:
            words = (
                f"Readers differ on {count(len(hidden.for_consensus), 'field')} of this patient."
            )
            offers.insert(0, ("Consensus…", partial(self.wants.emit, "consensus")))
        elif unseen_maps:
            words = "You are still blind to this patient's map, so you can align and outline it."
            offers.append(("Go to the map", partial(self._open_map, unseen_maps[0])))
        if len(self._cases) > 1:
            offers.append(("Show all cases…", partial(unblinding.show_every_case, *asking)))
        self.empty.say(f"{listed.label} is not shown yet", words, *offers)


class CasePage(CasesPage):
    """One patient's case."""

    name = "case"
    wants_targets = pyqtSignal(list)
    wants_map = pyqtSignal(int)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.patient: int | None = None
        self.status = StatusLine()
        self.list.hide()
        self.panel.wants_targets.connect(self.wants_targets)

    def show_patient(self, key: int | None) -> None:
        self.panel.save_comment()
        self.patient = key
        self.refresh()

    @property
    def current(self) -> ListedCase | None:
        return next((listed for listed in self._cases if listed.patient == self.patient), None)

    def refresh(self) -> None:
        if self.active:
            self._cases = self._session.view.cases
            self._show()

    def report(self) -> None:
        if self.current and self.current.case:
            self.panel.pdf.click()

    def _open_map(self, key: int) -> None:
        self.wants_map.emit(key)


def _line(listed: ListedCase) -> list[str]:
    if listed.case is None:
        return [listed.label, "blind", ""]
    return [listed.label, answer.in_short(listed.case), Status.of(listed.case).word]
