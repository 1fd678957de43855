"""Every table and figure about the model: a folded list of them, and the chosen one."""

from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from core.progress import Progress
from core.report.exhibits.base import Exhibit, ExhibitInputs, NextStep, NotApplicable
from core.report.exhibits.catalog import EXHIBITS, GROUPS, offered
from core.report.exhibits.saving import save_exhibit
from gui.jobs import Latest, wait_for
from gui.messages import ask_where_to_save
from gui.modeling import Modeling
from gui.panels.exhibit import ExhibitView
from gui.tokens import GAP
from gui.widgets import STRETCH, action, button, card, label, row

_PICTURES = {".png": "Picture", ".svg": "Vector drawing"}
_NUMBERS = {".csv": "The numbers"}
_ID = Qt.ItemDataRole.UserRole
_LIST_PX = 290


class ModelViews(QWidget):
    chosen = pyqtSignal(str)
    """An exhibit's id, or "" for the way back."""

    def __init__(self, modeling: Modeling) -> None:
        super().__init__()
        self._modeling = modeling
        self._building = Latest()
        self._is_simulated = False
        self._items: dict[str, QTreeWidgetItem] = {}
        self.contents = QTreeWidget()
        self.contents.setHeaderHidden(True)
        self.contents.setIndentation(14)
        self.contents.setExpandsOnDoubleClick(False)
        self.contents.setAccessibleName("Tables and figures")
        self.view = ExhibitView()
        self.title, self.caption = label(role="answer"), label(role="faint", wrap=True)
        self.save = action(self, "Save this figure or table…", "", self._save)
        self.save.setEnabled(False)
        back = action(self, "Back to the model's summary", "Esc", partial(self.chosen.emit, ""))
        save = button("Save as…", self.save.trigger)
        self.save.enabledChanged.connect(save.setEnabled)
        side = card(row(button("‹ Summary", back.trigger, "link"), STRETCH), (self.contents, 1))
        side.setFixedWidth(_LIST_PX)
        main = card(row(self.title, STRETCH, save), self.caption, (self.view, 1), spacing=GAP)
        self.setLayout(row(side, (main, 1), spacing=GAP))
        self.contents.currentItemChanged.connect(self._follow_list)
        self.contents.itemClicked.connect(lambda item: item.setExpanded(not item.isExpanded()))

    def _follow_list(self, item: QTreeWidgetItem | None) -> None:
        if item and item.data(0, _ID):
            self.chosen.emit(item.data(0, _ID))

    def _list(self, ids: list[str]) -> None:
        if ids == list(self._items):
            return
        self.contents.clear()
        self._items = {}
        for group, entries in GROUPS.items():
            heading = QTreeWidgetItem(self.contents, [group.value])
            heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
            for entry in entries:
                if entry.id in ids:
                    self._items[entry.id] = QTreeWidgetItem(heading, [entry.title])
                    self._items[entry.id].setData(0, _ID, entry.id)

    def show_exhibit(self, exhibit_id: str, inputs: ExhibitInputs) -> None:
        """Show one of the exhibits that the study is offered, as soon as it is worked out."""
        with QSignalBlocker(self.contents):
            self._list([entry.id for entry in offered(inputs.results)])
            self.contents.setCurrentItem(self._items[exhibit_id])
        entry, self._is_simulated = EXHIBITS[exhibit_id], inputs.results.simulated
        self.title.setText(entry.title)
        self.view.empty.say("", "Working it out…")
        self._put(None)

        def build(progress: Progress) -> Exhibit | NotApplicable:
            try:
                return entry.build(replace(inputs, progress=progress))
            except NotApplicable as reason:
                return reason

        self._building.request(build, self._show)

    def put_away(self) -> None:
        self._building.drop()
        self.contents.collapseAll()
        self._put(None)

    def _show(self, built: Exhibit | NotApplicable) -> None:
        if isinstance(built, Exhibit):
            self._put(built)
            return
        modeling = self._modeling
        commands = {
            None: [],
            NextStep.TRAIN: [modeling.train, modeling.load],
            NextStep.RESAMPLE: [modeling.resample],
        }[built.next_step]
        offers = [(command.text(), command.trigger) for command in commands if command.isEnabled()]
        self.view.empty.say("", str(built), *offers)

    def _put(self, exhibit: Exhibit | None) -> None:
        self.view.show_exhibit(exhibit)
        self.save.setEnabled(exhibit is not None)
        words = [exhibit.caption] if exhibit else []
        if exhibit and (self.view.links or exhibit.table.targets):
            what = "a point or line" if self.view.links else "an underlined cell"
            words.append(f"Click {what} to open its targets in Review.")
        self.caption.setText(" ".join(words))

    def _save(self) -> None:
        exhibit, title = self.view.exhibit, self.title.text()
        if exhibit:
            kinds = _PICTURES | _NUMBERS if exhibit.draw else _NUMBERS | _PICTURES
            path = ask_where_to_save(self, f"Save {title}", title, kinds)
            save = partial(save_exhibit, title, exhibit, path, self._is_simulated)
            wait_for(self, "Saving", lambda _: save())
