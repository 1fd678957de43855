"""The Review page: all the evidence on a target, and the decision."""

from collections.abc import Collection
from functools import partial
from typing import Any

from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QAbstractItemView, QTabWidget

from core.errors import UserError
from core.report import colors
from core.review.flags import Flag
from core.review.opinion import BIN_RANGES
from core.review.worklist import ORDERS, STATES, Query, Row
from core.words import count, decimal
from core.workflow import grading
from gui.pages.target_page import TargetPage
from gui.panels.context import HistoryPanel, SimilarPanel
from gui.panels.decision import DecisionPanel, Draft
from gui.panels.grade_bar import EXCLUDE
from gui.panels.opinion import OpinionPanel, bin_swatch
from gui.panels.tables import Role
from gui.session import Session, Undo
from gui.slide_view.overlays import Marker
from gui.widgets import Banner, action, choice, column, row, select


class ReviewPage(TargetPage):
    name = "review"
    header = ("Target", "Patient", "P(tumor)", "")

    def __init__(self, session: Session) -> None:
        super().__init__(session, blind=False)
        self._only: frozenset[int] | None = None
        self._staying: set[int] = set()
        self._swatches = {number: bin_swatch(self, number) for number in BIN_RANGES}
        changed = self.filter_changed
        self.state = choice("Which targets", [(state, state) for state in STATES], changed)
        self.order = choice("Order", [(order, order) for order in ORDERS], changed)
        self.flag = choice(
            "Flag", [("Any flag", None), *((flag.value, flag.value) for flag in Flag)], changed
        )
        self.bin = choice(
            "Bin",
            [("Any bin", None), *((f"Bin {n}: {r}", n) for n, r in BIN_RANGES.items())],
            changed,
        )
        select(self.state, session.place.review_state)
        select(self.order, session.place.review_order)
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.warning, self.limit, self.list_notice = Banner(), Banner(), Banner()
        self.decision, self.opinion = DecisionPanel(self._commit), OpinionPanel()
        self.similar, self.history, self.tabs = (
            SimilarPanel(session),
            HistoryPanel(session),
            QTabWidget(),
        )
        for title, tab in (
            ("Evidence", self.opinion),
            ("Similar targets", self.similar),
            ("History", self.history),
        ):
            self.tabs.addTab(tab, title)
        self.tabs.currentChanged.connect(lambda: self.present(self.current))
        self.similar.grid.picked.connect(self.go_to)
        self._commands = [
            action(self, "Commit the decision", ["Return", "Enter"], self._enter_pressed),
            action(
                self,
                "Evidence, similar targets, history",
                "I",
                lambda: self.tabs.setCurrentIndex((self.tabs.currentIndex() + 1) % 3),
            ),
        ]
        filters = self.state, row(self.patient, self.order), row(self.flag, self.bin), self.search
        self.arrange(
            column(*filters, self.list_notice, (self.list, 1), self.progress, spacing=4),
            column(self.decision),
            column(self.title, (self.tabs, 6), spacing=3),
            430,
        )
        self.setLayout(column(self.warning, self.limit, (self.stack, 1), margin=8, spacing=4))

    def cell(self, row: Row, column: int, role: int) -> Any:
        if role == Role.DisplayRole:
            state = "✓" if row.decided else "⚑" if row.waiting else ""
            p = "no call" if Flag.NO_CALL in row.flags else decimal(row.p_tumor, 2)
            return (row.target.label, row.patient, p, state)[column]
        if role == Role.DecorationRole and column == 2 and row.bin:
            return self._swatches[row.bin]
        return ", ".join(row.flags) if role == Role.ToolTipRole else None

    def marker(self, row: Row, at_px: QPointF) -> Marker:
        fill, ink = (
            colors.BIN_FILL.get(row.bin or 0, colors.NO_BIN),
            colors.BIN_TEXT.get(row.bin or 0, "#ffffff"),
        )
        return Marker(row.key, at_px, row.target.label, str(row.bin or "–"), fill, ink, row.waiting)

    def rows_on_show(self) -> list[Row]:
        return self.session.visible()

    def listed(self, rows: list[Row]) -> list[Row]:
        flag = self.flag.currentData()
        query = Query(
            self.state.currentData(),
            self.order.currentData(),
            self.patient.currentData(),
            Flag(flag) if flag else None,
            self.bin.currentData(),
            self.search.text(),
            self._only,
        )
        chosen = query.select(rows, self._staying)
        waiting, decided = sum(r.waiting for r in rows), sum(r.decided for r in rows)
        self.progress.setText(
            f"{decided:,} of {decided + waiting:,} decided · {len(chosen):,} listed"
        )
        everything = ("List all", self.list_all)
        if self._only is not None:
            self.list_notice.say(f"{count(len(self._only), 'chosen target')}", everything)
        elif not chosen:
            self.list_notice.say(
                "None waits for a decision."
                if query == Query(order=query.order)
                else "None matches.",
                everything,
            )
        elif not waiting and decided:
            self.list_notice.say("All are decided.", ("Report…", self.asking_for("report")))
        else:
            self.list_notice.say("")
        return chosen

    def is_due(self, row: Row) -> bool:
        return row.waiting

    def filter_changed(self) -> None:
        self._staying.clear()
        self.session.place.review_state = self.state.currentData()
        self.session.place.review_order = self.order.currentData()
        super().filter_changed()

    def list_all(self, only: Collection[int] | None = None) -> None:
        self._only = None if only is None else frozenset(only)
        select(self.state, "All targets")
        for box in (self.patient, self.flag, self.bin):
            box.setCurrentIndex(0)
        self.search.clear()
        self.filter_changed()

    def enter(self) -> None:
        self._staying.clear()
        super().enter()
        if not self.list.has(self.key):
            self.filter_changed()

    def explain_emptiness(self, rows: list[Row]) -> bool:
        session, ask_for = self.session, self.asking_for
        results, hidden = session.results, len(session.results.rows) - len(rows)
        if results.run is None and rows:
            offers = ("Train", ask_for("train")), ("Load a model…", ask_for("load"))
            self.warning.say("There is no model yet, so no target has a probability.", *offers)
        else:
            again = [("Train again", ask_for("train"))] if results.out_of_date else []
            self.warning.say(" ".join(results.warnings) if rows else "", *again)
        limited = f"Limited to what you have finished. You stay blind for the other {hidden:,}."
        self.limit.say(limited if hidden and rows else "", ("Show all…", ask_for("unblind")))
        if hidden:
            words = "You stay blind for a target until you have graded it."
            if session.study.read_only:
                words = (
                    "This window is read-only, so it shows only the targets that you have seen "
                    "before."
                )
            self.empty.say(
                "No target to review yet",
                words,
                ("Go to Grade", ask_for("grade")),
                ("Show all…", ask_for("unblind")),
            )
        else:
            self.empty.say(
                "This study has no targets yet",
                "Import spectra and slides first.",
                ("Import…", ask_for("import")),
            )
        return not rows

    def commands(self) -> list[QAction]:
        return [*self.decision.bar.keys.values(), *self.decision.commands, *self._commands]

    def present(self, row: Row | None) -> None:
        self.spectrum.show_target(row)
        self.opinion.show_target(row, self.session.results)
        self.decision.show_target(row, self.session.snapshot, not self.session.study.read_only)
        for tab in (self.similar, self.history):
            tab.show_target(row if self.tabs.currentWidget() is tab else None)

    def _enter_pressed(self) -> None:
        item = self.similar.grid.currentItem()
        if self.search.hasFocus():
            self.take_focus()
        elif self.similar.grid.hasFocus() and item:
            self.similar.grid.itemActivated.emit(item)
        else:
            self.decision.commit()

    def _commit(self, draft: Draft) -> None:
        target, run = self.current, self.session.results.run
        assert target
        if draft.grade != EXCLUDE and target.slide and not self.slide.confirm_field():
            raise UserError(
                "This target's field cannot be shown, so it cannot be given a final grade. Find "
                "its slide's file, or exclude the target."
            )
        key = target.key
        upcoming = self.next_due() or self.list.neighbor(key, 1) or target
        if not upcoming.waiting and self.state.currentIndex() == 0:
            upcoming = target
        self._staying.add(key)
        final = None if draft.grade == EXCLUDE else draft.grade
        seq = self.session.do(
            grading.decide, target, run.seq if run else None, final, draft.reason, draft.note
        )
        self.decision.drafts.pop(key, None)
        self.remember(Undo(key, partial(self.session.do, grading.undo_decision, key, seq)))
        self.go_to(upcoming.key)
        self.take_focus()
