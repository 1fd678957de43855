"""Fields side by side, for checking that like is graded alike."""

from collections.abc import Callable

from PyQt6.QtWidgets import QDialog, QTabBar, QWidget

from core.review.grade_words import grade_name
from core.review.opinion import BIN_RANGES
from core.review.worklist import Row
from core.study.records import NOT_ASSESSABLE, QUINTILES
from core.words import short
from gui.panels.fields import FieldGrid
from gui.session import Session
from gui.widgets import STRETCH, button, choice, column, label, row

_PER_PAGE = 120


class GalleryDialog(QDialog):
    """Shows fields by grade or by bin. `picked` is then the target to go to.

    A `blind` gallery knows only the reader's own grades.
    """

    def __init__(self, parent: QWidget, session: Session, blind: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Gallery")
        self.resize(1100, 680)
        self.picked: int | None = None
        rows = session.view.rows.values() if blind else session.view.disclosed_rows
        self._rows, self._page = [target for target in rows if target.slide], 0
        grades = {grade: grade_name(grade) for grade in (*QUINTILES, NOT_ASSESSABLE)}
        self._groupings: dict[str, tuple[dict[int, str], Callable[[Row], int | None]]] = {
            "By my grade": (grades, lambda target: target.grades.own.get(session.reader))
        }
        if not blind:
            self._groupings["By reference grade"] = grades, lambda target: target.grades.reference
            self._groupings["By probability"] = BIN_RANGES, lambda target: target.bin
        self._groups: list[list[Row]] = []
        self.grouping = choice(
            "Grouping", [(name, name) for name in self._groupings], self._regroup
        )
        self.grouping.setMinimumContentsLength(18)
        self.tabs, self.grid, self.words = QTabBar(), FieldGrid(session, 196), label(role="faint")
        self.more = button("Next page", lambda: self._show(self._page + 1))
        bottom = row(self.words, STRETCH, self.more, button("Close", self.reject))
        self.setLayout(
            column(row(self.grouping, self.tabs, STRETCH), (self.grid, 1), bottom, margin=12)
        )
        self.tabs.currentChanged.connect(lambda: self._show(0))
        self.grid.picked.connect(self._pick)
        self.finished.connect(self.grid.stop)
        self._regroup()

    def _regroup(self) -> None:
        names, group_of = self._groupings[self.grouping.currentData()]
        self._groups = [
            [target for target in self._rows if group_of(target) == group] for group in names
        ]
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for name, members in zip(names.values(), self._groups, strict=True):
            self.tabs.addTab(f"{name} ({len(members)})")
        self.tabs.blockSignals(False)
        self._show(0)

    def _show(self, page: int) -> None:
        members = self._groups[self.tabs.currentIndex()]
        self._page = page if page * _PER_PAGE < len(members) else 0
        shown = members[self._page * _PER_PAGE :][:_PER_PAGE]
        self.grid.show_fields(
            [(target, f"{short(target.target.label)}\n{short(target.patient)}") for target in shown]
        )
        self.more.setVisible(len(members) > _PER_PAGE)
        self.words.setText(
            "Double-click a field to go to it." if shown else "No field is in this group."
        )

    def _pick(self, key: int) -> None:
        self.picked = key
        self.accept()
