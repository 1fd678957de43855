"""The Model page: its answer first, and behind that every study-wide table and figure."""

from collections.abc import Sequence
from functools import partial

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QStackedWidget, QWidget

from core.models.settings import Settings
from core.report.exhibits.base import ExhibitInputs
from core.report.exhibits.catalog import EXHIBITS, GROUPS, Group
from core.report.model_answer import ModelAnswer
from core.results.results import Results
from core.words import count
from gui.jobs import Latest
from gui.modeling import Modeling
from gui.panels.model_overview import ModelOverview
from gui.panels.model_views import ModelViews
from gui.session import Session
from gui.status import Notice, StatusLine, warnings_notice
from gui.tokens import GAP
from gui.unblinding import show_all
from gui.widgets import EmptyState, Offer, card, column

_NEEDS_NO_MODEL = "grade_means"
_WHAT_A_MODEL_IS = (
    "A model learns from your grades to tell tumor from healthy tissue by its spectrum. This page "
    "then says how accurate it is, where it fails, and what it looks at."
)


class ModelsPage(QWidget):
    wants_targets = pyqtSignal(list)
    name = "model"

    def __init__(self, session: Session, modeling: Modeling) -> None:
        super().__init__()
        self._session, self._modeling = session, modeling
        self._answering = Latest()
        self.active = False
        self.status = StatusLine()
        self.empty, self.overview = EmptyState(), ModelOverview(modeling)
        self.views = ModelViews(modeling)
        self._no_model, self._stack = card(self.empty), QStackedWidget()
        for part in (self._no_model, self.overview, self.views):
            self._stack.addWidget(part)
        self.setLayout(column(self._stack, margin=GAP))
        self.overview.wants_targets.connect(self.wants_targets)
        self.overview.wants_group.connect(self._open_group)
        self.views.view.picked.connect(self.wants_targets)
        self.views.chosen.connect(self.choose)
        session.changed.connect(self.refresh)
        modeling.train.enabledChanged.connect(self._follow_training)

    def choose(self, exhibit_id: str) -> None:
        """Show an exhibit. Given "", or one that this study is not offered, show the summary."""
        self._session.place.models = exhibit_id
        self.refresh()
        self._take_focus()

    def _open_group(self, group: Group) -> None:
        results = self._session.view.results
        self.choose(next(entry.id for entry in GROUPS[group] if entry.offered(results)))

    def menus(self, of_target: Sequence[QAction]) -> dict[str, list[Sequence[QAction]]]:
        return {"&Model": [[self.views.save]]}

    def enter(self) -> None:
        self.active = True
        self.refresh()
        self._take_focus()

    def _take_focus(self) -> None:
        (self.views.contents if self._stack.currentWidget() is self.views else self).setFocus()

    def leave(self) -> None:
        self.active = False
        self._answering.drop()
        self.views.put_away()

    def _follow_training(self) -> None:
        if self._stack.currentWidget() is self._no_model:
            self.refresh()

    def refresh(self) -> None:
        if not self.active:
            return
        view, chosen = self._session.view, self._session.place.models
        results, model = view.results, view.model
        self._say_notices(results)
        self._answering.drop()
        if chosen in EXHIBITS and EXHIBITS[chosen].offered(results):
            self._stack.setCurrentWidget(self.views)
            self.views.show_exhibit(chosen, ExhibitInputs(results, view.evidence, view.runs))
            return
        self.views.put_away()
        if model is None:
            self._stack.setCurrentWidget(self._no_model)
            self._say_how_to_start()
        else:
            self._stack.setCurrentWidget(self.overview)
            self.overview.show_model(results, model)
            work = partial(ModelAnswer.of, results, model)
            self._answering.request(lambda _: work(), self.overview.show_answer)

    def _say_notices(self, results: Results) -> None:
        notices = warnings_notice(self, results.warnings)
        if results.left_out:
            words = f"You stay blind for {count(results.left_out, 'target')}. Show all…"
            reveal = partial(show_all, self, self._session, "The Model page")
            notices.insert(0, Notice(words, reveal))
        self.status.say("", *notices)

    def _say_how_to_start(self) -> None:
        modeling = self._modeling
        if modeling.job:
            self.empty.say("The model is on its way", "You can go on grading meanwhile.")
            return
        commands = modeling.train, modeling.load
        offers: list[Offer] = [(c.text(), c.trigger) for c in commands if c.isEnabled()]
        readiness, usual = modeling.readiness(), Settings()
        if readiness.classes.size:
            offers.append(("See the spectra", partial(self.choose, _NEEDS_NO_MODEL)))
        now = readiness.obstacle(usual) or readiness.in_words(usual)
        self.empty.say("No model yet", f"{_WHAT_A_MODEL_IS}\n\n{now}", *offers)
