"""An open study: its pages, and the ways from one to another."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, cast

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QStackedWidget, QWidget

from core.actions.readers import people
from core.errors import Cancelled, UserError
from core.results.progress import NextStep, Step
from gui import unblinding
from gui.bars import StatusBar, TopBar
from gui.dialogs.consensus import begin_consensus
from gui.dialogs.reader import ask_reader
from gui.jobs import drop_requests
from gui.messages import ask
from gui.modeling import Modeling
from gui.session import Session
from gui.study_commands import StudyCommands
from gui.study_problems import ProblemBanner
from gui.widgets import action, column

if TYPE_CHECKING:
    from gui.pages.cases import CasePage
    from gui.pages.grade import GradePage
    from gui.pages.maps import MapsPage
    from gui.pages.models import ModelsPage
    from gui.pages.patients import PatientsPage
    from gui.pages.review import ReviewPage
    from gui.pages.target_page import TargetPage

Page: TypeAlias = "PatientsPage | CasePage | MapsPage | TargetPage | ModelsPage"
_KEYS = {
    "patients": "Ctrl+4",
    "grade": "Ctrl+1",
    "review": "Ctrl+2",
    "model": "Ctrl+3",
    "consensus": "",
    "maps": "Ctrl+5",
}
_OPENED_FROM = {"case": "patients", "maps": "patients", "consensus": "review"}
"""The place whose tab is marked while one of these pages is on show."""
_OCCASIONS = {"review": "Review", "model": "The Model page"}


class StudyView(QWidget):
    """Holds a study's pages. Each is loaded when first shown, and dropped with its reader."""

    page_changed = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.page_name = ""
        self._run = session.view.run
        self.pages: dict[str, Page] = {}
        self.modeling = Modeling(self, session)
        self.commands = StudyCommands(self, session, lambda: self.page)
        self.page_commands = {
            name: action(self, name.capitalize(), keys, partial(self.go, name))
            for name, keys in _KEYS.items()
        }
        self.switch_reader = action(self, "Change reader…", "", self._switch_reader)
        self.watch = action(self, "Watch a folder…", "", self._watch)
        self.simulate = action(
            self, "Watch a simulated instrument…", "", partial(self._watch, True)
        )
        self.top = TopBar(session, self.modeling.progress, self.switch_reader.trigger)
        self.bottom = StatusBar(session)
        self._stack, self._cover = QStackedWidget(), QWidget()
        self._stack.addWidget(self._cover)
        parts = self.top, ProblemBanner(session.study), (self._stack, 1), self.bottom
        self.setLayout(column(*parts, spacing=0))
        self.top.chosen.connect(self.go)
        for source in (self.modeling, self.commands):
            source.said.connect(self.top.say)
        self.modeling.scored.connect(self._lead_to_results)
        self.commands.targets_changed.connect(self.modeling.catch_up)
        self.commands.targets_changed.connect(self.page_changed)  # a first slide brings its menu
        self.commands.targets_changed.connect(self._show_finished)
        self.commands.imported.connect(self._leave_case)
        self.commands.wants_to_grade.connect(self._grade_target)
        self.commands.wants_to_review.connect(self.review_targets)
        session.changed.connect(self._follow)
        session.wants_consensus.connect(
            partial(self.go, "consensus"), Qt.ConnectionType.QueuedConnection
        )

    @property
    def page(self) -> "Page | None":
        return self.pages.get(self.page_name)

    def start(self) -> None:
        """Open the page where the reader left off, unless that would unblind them further."""
        view, place = self.session.view, self.session.place
        self._follow()
        hidden = view.hidden()
        is_safe = place.limited_review or not hidden.targets
        is_safe = is_safe and not view.maps_at_stake(hidden.finished)
        asks_of_maps = view.maps_with_hidden_results and not place.limited_review
        resumable = {
            "grade": True,
            "maps": view.maps,
            "review": is_safe,
            "model": is_safe and not asks_of_maps,
        }
        self.go(place.page if resumable.get(place.page) else "patients")
        self.modeling.catch_up()

    def _follow(self) -> None:
        session, run = self.session, self.session.view.run
        can_agree = len(people(session.snapshot)) > 1 and not session.study.read_only
        self.page_commands["consensus"].setVisible(can_agree)
        self.page_commands["maps"].setVisible(bool(session.snapshot.maps))
        self.watch.setVisible(run is not None)
        self.simulate.setVisible(run is not None and session.view.simulated)
        has_new_results, self._run = run is not self._run, run
        if has_new_results:
            self._show_finished()

    def _show_finished(self) -> None:
        """A page of results takes in those that have come, as far as that needs no question."""
        if self.page_name in _OCCASIONS:
            unblinding.show_finished(self.session, _OCCASIONS[self.page_name])

    def _leave_case(self) -> None:
        """After an import, the last patient's answer could be taken for the new one's."""
        if self.page_name == "case":
            self.go("patients")

    def _lead_to_results(self) -> None:
        """After scoring a study without grades, which has nothing to review, go to its answers."""
        view = self.session.view
        if view.run and not view.run.trained and not view.has_grades and self.page_name != "maps":
            new = [listed.patient for listed in view.cases if listed.case is None]
            self.go("patients")
            unblinding.show_every_case(self, self.session, "The Patients page")
            if len(new) == 1:
                self.open_case(new[0])

    def _watch(self, simulated: bool = False) -> None:
        from gui.watching import watch_folder, watch_simulation

        self.session.study.require_writable()
        if self.modeling.job:
            raise UserError("A model is still being worked on. Watch when that is done.")
        if patient := (watch_simulation if simulated else watch_folder)(self, self.session):
            self.open_case(patient)

    def _begin_consensus(self) -> None:
        """Start a consensus on a new page, since each session asks anew who takes part."""
        from gui.pages.consensus import ConsensusPage

        with self._covered():
            page = ConsensusPage(self.session, *begin_consensus(self, self.session))
        page.wants.connect(self._do)
        if old := self.pages.get("consensus"):
            self._stack.removeWidget(old)
            old.deleteLater()
        self.pages["consensus"] = page
        self._stack.addWidget(page)

    def _build(self, name: str) -> Page:
        page: Page
        if name == "model":
            from gui.pages.models import ModelsPage

            models = ModelsPage(self.session, self.modeling)
            models.wants_targets.connect(self.review_targets)
            return models
        if name == "patients":
            from gui.pages.patients import PatientsPage

            page = PatientsPage(self.session)
            page.wants_case.connect(self.open_case)
            page.wants_step.connect(self._take_step)
        elif name == "case":
            from gui.pages.cases import CasePage

            page = CasePage(self.session)
            page.wants_targets.connect(self.review_targets)
            page.wants_to_grade.connect(self._grade_target)
            page.wants_map.connect(self.open_map)
        elif name == "maps":
            from gui.pages.maps import MapsPage

            page = MapsPage(self.session)
            page.said.connect(self.top.say)
            page.needs_scoring.connect(self.modeling.catch_up)
            page.wants_case.connect(self.open_case)
        elif name == "grade":
            from gui.pages.grade import GradePage

            page = GradePage(self.session)
        else:
            from gui.pages.review import ReviewPage

            page = ReviewPage(self.session)
        page.wants.connect(self._do)
        return page

    def go(self, name: str) -> None:
        try:
            if name == "review":
                unblinding.before_review(self, self.session)
            elif name == "model":
                unblinding.before_results(self, self.session, _OCCASIONS[name])
            elif name == "consensus" and name != self.page_name:
                self._begin_consensus()
            if name != self.page_name:
                self._show(name)
        finally:
            self._mark_place()  # also where the reader thought better of it

    def _mark_place(self) -> None:
        self.top.mark(_OPENED_FROM.get(self.page_name, self.page_name or "patients"))

    def _built(self, name: str) -> Page:
        if name not in self.pages:
            self.pages[name] = self._build(name)
            self._stack.addWidget(self.pages[name])
        return self.pages[name]

    def _show(self, name: str) -> None:
        if self.page:
            self.page.leave()
        page = self._built(name)
        self.page_name = self.session.place.page = name
        self._stack.setCurrentWidget(page)
        self.bottom.seat(page.status)
        self._mark_place()
        page.enter()
        self.page_changed.emit()

    def open_case(self, patient: int | None) -> None:
        cast("CasePage", self._built("case")).show_patient(patient)
        self.go("case")
        self.session.place.cases = patient

    def open_map(self, key: int) -> None:
        self.session.place.maps = key
        self.go("maps")

    def _take_step(self, patient: int | None, next_step: NextStep) -> None:
        match next_step.step:
            case Step.IMPORT:
                self.commands.importing.trigger()
            case Step.GRADE:
                self._grade_target(next_step.key)
            case Step.OUTLINE_MAP:
                self.open_map(next_step.key)
            case Step.CONSENSUS:
                self.go("consensus")
            case Step.OPEN_CASE:
                self.open_case(patient)
            case Step.REVIEW:
                self._show("review")  # these results were shown already, so nothing is asked
                cast("ReviewPage", self.pages["review"]).show_patient(patient)

    def review_targets(self, keys: list[int]) -> None:
        if keys and self.session.snapshot.targets.keys().isdisjoint(keys):
            raise UserError("These targets were removed. Study > Restore brings them back.")
        self.go("review")
        cast("ReviewPage", self.pages["review"]).list_all(only=keys)

    def _grade_target(self, key: int) -> None:
        self.go("grade")
        cast("GradePage", self.pages["grade"]).show_patient_from(key)

    def _do(self, name: str) -> None:
        commands: dict[str, Callable[[], object]] = {
            "import": self.commands.importing.trigger,
            "report": self.commands.report.trigger,
            "train": self.modeling.train.trigger,
            "load": self.modeling.load.trigger,
            "measure": (self.simulate if self.session.view.simulated else self.watch).trigger,
            "unblind": partial(unblinding.show_all, self, self.session, "The whole of Review"),
        }
        commands.get(name, partial(self.go, name))()

    def confirm_leaving(self) -> None:
        """Ask about uncommitted decisions. Raise Cancelled if the reader would finish them."""
        review = cast("ReviewPage | None", self.pages.get("review"))
        if review and review.decision.drafts:
            targets = self.session.snapshot.targets
            names = ", ".join(
                targets[key].label for key in review.decision.drafts if key in targets
            )
            ask(self, f"A decision was begun but not finished for: {names[:300]}.", "Discard it")

    @contextmanager
    def _covered(self) -> Iterator[None]:
        """Hide the page, since another reader may be looking already."""
        self._stack.setCurrentWidget(self._cover)
        self.bottom.seat(None)
        try:
            yield
        finally:
            if self.page:
                self._stack.setCurrentWidget(self.page)
                self.bottom.seat(self.page.status)

    def _switch_reader(self) -> None:
        session = self.session
        with suppress(Cancelled), self._covered():
            reader = ask_reader(self, session.study, session.view, session.reader)
            if reader != session.reader:
                self.confirm_leaving()
                self.drop_pages()
                session.switch_reader(reader)
                self._run = session.view.run
                self.start()
        session.refresh()  # a reader may have been renamed

    def drop_pages(self) -> None:
        self.bottom.seat(None)
        for page in self.pages.values():
            page.leave()
            self._stack.removeWidget(page)
            page.deleteLater()
        self.pages, self.page_name = {}, ""
        drop_requests()
