"""The Models page: training, saving and loading, and the study-wide figures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from core.progress import Progress
from core.report.exhibits.base import Exhibit, ExhibitInputs, NextStep, NotApplicable
from core.report.exhibits.catalog import EXHIBITS, GROUPS, offered
from core.report.exhibits.saving import save_exhibit
from core.report.summary import model_in_words
from core.words import count
from gui.jobs import Latest, wait_for
from gui.messages import ask_where_to_save
from gui.modeling import Modeling
from gui.panels.exhibit import ExhibitView
from gui.session import Session
from gui.status import StatusLine
from gui.unblinding import show_all
from gui.widgets import STRETCH, Banner, action, button, column, label, row

_PICTURES = {".png": "Picture", ".svg": "Vector drawing"}
_NUMBERS = {".csv": "The numbers"}
_ID = Qt.ItemDataRole.UserRole


class ModelsPage(QWidget):
    wants_targets = pyqtSignal(list)
    name = "model"

    def __init__(self, session: Session, modeling: Modeling) -> None:
        super().__init__()
        self.status = StatusLine()
        self._session = session
        self._modeling = modeling
        self._building = Latest()
        self._inputs: ExhibitInputs | None = None
        self._items: dict[str, QListWidgetItem] = {}
        self.active = False
        self.model_words = label(wrap=True)
        self.warning = Banner()
        self.limit = Banner()
        self.contents = QListWidget()
        self.contents.setSpacing(2)
        self.contents.setAccessibleName("Figures and tables")
        self.view = ExhibitView()
        self.title = label(role="heading")
        self.caption = label(wrap=True)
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
        *top, save = self._buttons.values()
        right = column(row(self.title, STRETCH, save), self.caption, (self.view, 1), self.hint)
        body = row(self.contents, (right, 1), spacing=12)
        above = row(*top, STRETCH), self.model_words, self.warning, self.limit
        self.setLayout(column(*above, (body, 1), margin=8, spacing=8))
        self.view.picked.connect(self.wants_targets)
        self.contents.currentRowChanged.connect(self._build)
        session.changed.connect(self.refresh)

    def _list_contents(self, ids: list[str]) -> None:
        if ids == list(self._items):
            return
        with QSignalBlocker(self.contents):
            self.contents.clear()
            self._items = {}
            for group, entries in GROUPS.items():
                if listed := [entry for entry in entries if entry.id in ids]:
                    self._add_heading(group.value)
                for entry in listed:
                    self._items[entry.id] = QListWidgetItem(f"   {entry.title}", self.contents)
                    self._items[entry.id].setData(_ID, entry.id)
            self.choose(self._session.place.models)
        self.contents.setFixedWidth(self.contents.sizeHintForColumn(0) + 30)

    def _add_heading(self, text: str) -> None:
        heading = QListWidgetItem(text, self.contents)
        font = heading.font()
        font.setBold(True)
        heading.setFont(font)
        heading.setFlags(Qt.ItemFlag.NoItemFlags)

    def choose(self, exhibit_id: str) -> None:
        """Select an exhibit, or the first if this study is not offered that one."""
        self.contents.setCurrentItem(self._items.get(exhibit_id, next(iter(self._items.values()))))

    def _follow_commands(self) -> None:
        for command, command_button in self._buttons.items():
            command_button.setEnabled(command.isEnabled())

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
        if not self.active:
            return
        session, results = self._session, self._session.view.results
        self._inputs = ExhibitInputs(results, session.view.evidence, session.view.runs)
        self.model_words.setText(" ".join([model_in_words(results), *results.remarks]))
        self.warning.say(" ".join(results.warnings))
        limited = f"You stay blind for {count(results.left_out, 'target')}, left out here."
        reveal = partial(show_all, self, session, "The Models page")
        self.limit.say(limited if results.left_out else "", ("Show all…", reveal))
        self._follow_commands()
        self._list_contents([entry.id for entry in offered(results)])
        self._build()

    def _build(self) -> None:
        item, inputs = self.contents.currentItem(), self._inputs
        if not self.active or item is None or inputs is None:
            return
        entry = EXHIBITS[item.data(_ID)]
        self._session.place.models = entry.id
        self.title.setText(entry.title)
        self.view.empty.say("", "Working it out…")
        self._show_exhibit(None)

        def build(progress: Progress) -> Exhibit | NotApplicable:
            try:
                return entry.build(replace(inputs, progress=progress))
            except NotApplicable as reason:
                return reason

        self._building.request(build, self._show)

    def _show(self, built: Exhibit | NotApplicable) -> None:
        if isinstance(built, Exhibit):
            self._show_exhibit(built)
            return
        modeling = self._modeling
        commands = {
            None: [],
            NextStep.TRAIN: [modeling.train, modeling.load],
            NextStep.RESAMPLE: [modeling.resample],
        }[built.next_step]
        offers = [(command.text(), command.trigger) for command in commands if command.isEnabled()]
        self.view.empty.say("Nothing to show", str(built), *offers)

    def _show_exhibit(self, exhibit: Exhibit | None) -> None:
        self.caption.setText(exhibit.caption if exhibit else "")
        self.view.show_exhibit(exhibit)
        self.save.setEnabled(exhibit is not None)
        leads = exhibit and (self.view.links or exhibit.table.targets)
        what = "a point or line" if self.view.links else "a blue cell"
        self.hint.setText(f"Click {what} to open its targets in Review." if leads else "")

    def _save(self) -> None:
        exhibit, title = self.view.exhibit, self.title.text()
        if exhibit:
            kinds = _PICTURES | _NUMBERS if exhibit.draw else _NUMBERS | _PICTURES
            path = ask_where_to_save(self, f"Save {title}", title, kinds)
            save = partial(save_exhibit, title, exhibit, path, self._session.view.simulated)
            wait_for(self, "Saving", lambda _: save())
