"""The Models page: training, saving and loading, and the study-wide figures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from core.progress import Progress
from core.report.exhibits.base import Exhibit, Material, NotApplicable
from core.report.exhibits.catalog import EXHIBITS, GROUPS, save_exhibit
from core.report.summary import model_in_words
from core.words import count
from core.workflow.runs import all_runs
from gui.jobs import Latest, wait_for
from gui.messages import ask_where_to_save
from gui.modeling import Modeling
from gui.panels.exhibit import ExhibitView
from gui.session import Session
from gui.unblinding import show_all
from gui.widgets import STRETCH, Banner, action, button, column, label, row

_PICTURES = {".png": "Picture", ".svg": "Vector drawing"}
_NUMBERS = {".csv": "The numbers"}


class ModelsPage(QWidget):
    wants_targets = pyqtSignal(list)
    name = "models"

    def __init__(self, session: Session, modeling: Modeling) -> None:
        super().__init__()
        self._session, self._modeling, self._building, self.active = (
            session,
            modeling,
            Latest(),
            False,
        )
        self.model_words, self.warning = label(wrap=True), Banner()
        self.limit = Banner()
        self.contents, self.view = QListWidget(), ExhibitView()
        self.title, self.caption = label(role="heading"), label(wrap=True)
        self.hint = label(role="faint")
        self.save = action(self, "Save this figure or table…", "", self._save)
        self._buttons = {
            modeling.train: button("Train…", modeling.train.trigger, "primary"),
            modeling.load: button("Load a model…", modeling.load.trigger),
            modeling.save: button("Save the model…", modeling.save.trigger),
            modeling.resample: button("Test reproducibility", modeling.resample.trigger),
            self.save: button("Save as…", self.save.trigger),
        }
        for command in self._buttons:
            command.changed.connect(self._follow_commands)
        self._list_contents()
        *top, save = self._buttons.values()
        right = column(row(self.title, STRETCH, save), self.caption, (self.view, 1), self.hint)
        body = row(self.contents, (right, 1), spacing=12)
        self.setLayout(
            column(
                row(*top, STRETCH),
                self.model_words,
                self.warning,
                self.limit,
                (body, 1),
                margin=8,
                spacing=8,
            )
        )
        self.view.picked.connect(self.wants_targets)
        self.contents.currentRowChanged.connect(self._build)
        session.changed.connect(self.refresh)

    def _list_contents(self) -> None:
        for group, exhibits in GROUPS.items():
            heading = QListWidgetItem(group, self.contents)
            font = heading.font()
            font.setBold(True)
            heading.setFont(font)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            self.contents.addItems(f"   {title}" for title in exhibits)
        self.contents.setSpacing(2)
        self.contents.setAccessibleName("Figures and tables")
        self.contents.setFixedWidth(self.contents.sizeHintForColumn(0) + 30)
        self.choose(self._session.place.models)

    def choose(self, title: str) -> None:
        found = self.contents.findItems(f"   {title}", Qt.MatchFlag.MatchExactly)
        self.contents.setCurrentRow(self.contents.row(found[0]) if found else 1)

    def _follow_commands(self) -> None:
        for command, one in self._buttons.items():
            one.setEnabled(command.isEnabled())

    def menus(self, of_target: Sequence[QAction]) -> dict[str, list[Sequence[QAction]]]:
        return {"&Model": [[self.save]]}

    def enter(self) -> None:
        self.active = True
        self.refresh()
        self.contents.setFocus()

    def leave(self) -> None:
        self.active = False
        self._building.drop()

    def refresh(self) -> None:
        if self.active:
            results = self._session.shown()
            self.model_words.setText(" ".join([model_in_words(results), *results.remarks]))
            self.warning.say(" ".join(results.warnings))
            limited = f"You stay blind for {count(results.left_out, 'target')}, left out here."
            reveal = partial(show_all, self, self._session, "The Models page")
            self.limit.say(limited if results.left_out else "", ("Show all…", reveal))
            self._follow_commands()
            self._build()

    def _build(self) -> None:
        item, session = self.contents.currentItem(), self._session
        if not self.active or item is None:
            return
        session.place.models = title = item.text().strip()
        self.title.setText(title)
        self._show("Working it out…", ready=False)
        material = Material(session.shown(), session.evidence, all_runs(session.study))

        def build(progress: Progress) -> Exhibit | str:
            try:
                return EXHIBITS[title](replace(material, progress=progress))
            except NotApplicable as reason:
                return str(reason)

        self._building.request(build, self._show)

    def _show(self, built: Exhibit | str, ready: bool = True) -> None:
        exhibit, modeling = None if isinstance(built, str) else built, self._modeling
        if isinstance(built, str):
            offers = []
            if ready and self._session.results.run is None:
                offers = [
                    ("Train…", modeling.train.trigger),
                    ("Load a model…", modeling.load.trigger),
                ]
            elif "Test reproducibility" in built and modeling.resample.isEnabled():
                offers = [("Test reproducibility", modeling.resample.trigger)]
            self.view.empty.say("Nothing to show" * ready, built, *offers)
        self.view.show_exhibit(exhibit)
        self.caption.setText(exhibit.caption if exhibit else "")
        self.save.setEnabled(exhibit is not None)
        leads = exhibit and (self.view.links or exhibit.table.targets)
        what = "a point or line" if self.view.links else "a cell"
        self.hint.setText(f"Click {what} to open its targets in Review." if leads else "")

    def _save(self) -> None:
        exhibit, title = self.view.exhibit, self.title.text()
        if exhibit:
            kinds = _PICTURES | _NUMBERS if exhibit.draw else _NUMBERS | _PICTURES
            path = ask_where_to_save(self, f"Save {title}", title, kinds)
            save = partial(save_exhibit, title, exhibit, path, self._session.results.simulated)
            wait_for(self, "Saving", lambda _: save())
