"""The Review page: all the evidence on a target, and the decision."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QAbstractItemView

from core.actions import grading
from core.blinding.waiting import awaited_names
from core.errors import UserError
from core.models import gate
from core.report.wording import target_name
from core.results.progress import fields_for_consensus
from core.review.grade_words import decision_in_words
from core.review.groups import Group
from core.review.opinion import BIN_RANGES
from core.review.query import ORDERS, STATES, Query, State, in_groups
from core.review.worklist import FLAG_WORDS, Row
from core.study.records import Stage
from core.words import count, probability
from gui.jobs import Latest
from gui.pages.target_page import TargetPage
from gui.panels.context import MoreEvidence
from gui.panels.decision import DecisionPanel, Draft
from gui.panels.grade_bar import EXCLUDE
from gui.panels.legend import result_marker, swatch
from gui.panels.list_filter import ListNotice
from gui.panels.opinion import AnswerPanel, NetworksPanel
from gui.panels.tables import Role
from gui.panels.worklist import Heading, Line
from gui.session import Session, Undo
from gui.slide_view.overlays import Marker
from gui.status import Notice, warnings_notice
from gui.widgets import STRETCH, action, choice, select, set_options, tooltip

_P_COLUMN = 2


class ReviewPage(TargetPage):
    name = "review"
    header = ("Target", "Patient", "P(tumor)", "Grade")
    column_widths = (300, 634, 400)

    def __init__(self, session: Session) -> None:
        super().__init__(session, blind=False)
        self._only: frozenset[int] | None = None
        self._staying: dict[int, Row] = {}
        """The targets that were decided in this list, as they were before."""
        self._unfolded: set[Group] = set()
        self._loading = Latest()
        self._add_filters()
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list_notice = ListNotice()
        self.decision = DecisionPanel(self._commit, self._defer)
        self.decision.more.addAction(self.tissue.command)
        self.answer, self.networks = AnswerPanel(), NetworksPanel()
        self.evidence = MoreEvidence(session, self.photo, self.tissue)
        self.evidence.similar.grid.picked.connect(self.go_to)
        self._commands = [
            action(self, "Decide", ["Return", "Enter"], self._enter_pressed),
            action(self, "Similar targets, history, all scores", "I", self.evidence.open_next),
            action(self, "Unfold or fold the other groups", "G", self._toggle_all),
        ]
        beside = self.answer, (self.spectrum_seat, 100), self.networks, self.evidence, STRETCH
        self.arrange([self.list_notice], self.decision, beside)
        self.evidence.opened.connect(self.beside.ensureWidgetVisible)

    def _add_filters(self) -> None:
        changed, place = self.filter_changed, self.session.place
        self.state = choice("Which targets", [(o.title, s) for s, o in STATES.items()], changed)
        self.order = choice("Order", [(o.title, order) for order, o in ORDERS.items()], changed)
        flags = [(words.capitalize(), flag) for flag, words in FLAG_WORDS.items()]
        self.flag = choice("Flag", [("Any flag", None), *flags], changed)
        self.bin = choice("Probability", [("Any probability", None)], changed)
        for number, span in BIN_RANGES.items():
            self.bin.addItem(swatch(number), span, number)
        self.tissue_filter = choice("Tissue", then=changed)
        select(self.state, place.review_state)
        select(self.order, place.review_order)
        boxes = self.state, self.patient, self.flag, self.bin, self.tissue_filter, self.order
        self.filter.add(*boxes)

    def cell(self, row: Row, column: int, role: int) -> Any:
        if role == Role.DisplayRole:
            mark = " ✓" if row.decided else " …" if row.grades.deferral else ""
            p = "–" if row.p_tumor is None else probability(row.p_tumor)
            return (row.target.label, row.patient, p, row.grades_in_short + mark)[column]
        if role == Role.DecorationRole and column == _P_COLUMN and row.opinion:
            return swatch(row.bin)
        if role == Role.ToolTipRole:
            state = decision_in_words(row.grades, self.session.snapshot)
            return tooltip(target_name(row), state, row.reopened, *row.flags.values())
        return None

    def marker(self, row: Row, at_px: QPointF) -> Marker:
        return result_marker(row, at_px)

    def rows_on_show(self) -> list[Row]:
        return self.session.view.disclosed_rows

    def _query(self) -> Query:
        state, text = self.state.currentData(), self.search.text()
        return Query(
            State.ALL if state == State.TO_DECIDE and text.strip() else state,
            self.order.currentData(),
            self.patient.currentData(),
            self.flag.currentData(),
            self.bin.currentData(),
            text,
            self._only,
            self.tissue_filter.currentData(),
        )

    def listed(self, rows: list[Row]) -> Sequence[Line]:
        snapshot = self.session.snapshot
        types = [(name.capitalize(), name) for name in snapshot.settings.tissue_types]
        set_options(self.tissue_filter, [("Any tissue", None), *types])
        self.tissue_filter.setVisible(snapshot.uses_tissue)
        query = self._query()
        chosen = query.select(rows, self._staying)
        self._explain_list(query, chosen)
        if query.state != State.TO_DECIDE:
            return chosen
        lines: list[Line] = []
        for group, members in in_groups(chosen, self._staying).items():
            title, is_open = group.title(len(members)), group in self._unfolded
            if group.is_work:
                lines.append(Heading(title.upper()))
            else:
                lines.append(Heading(title, partial(self._toggle, {group}), is_open))
            lines += members if group.is_work or is_open else []
        return lines

    def _toggle(self, groups: set[Group]) -> None:
        is_open = groups <= self._unfolded
        self._unfolded = self._unfolded - groups if is_open else self._unfolded | groups
        self.fill_list()
        self.go_to_listed()

    def _toggle_all(self) -> None:
        self._toggle(set(Group))

    def _explain_list(self, query: Query, chosen: list[Row]) -> None:
        everything = ("List all targets", self.list_all)
        if self._only is not None:
            self.list_notice.say(
                count(len(self._only), "chosen target"),
                ("Back to the worklist", partial(self.list_all, state=State.TO_DECIDE)),
            )
        elif query != Query(order=query.order, patient=query.patient):
            self.list_notice.say(f"{len(chosen):,} listed" if chosen else "None matches.")
        elif any(row.is_work for row in chosen):
            self.list_notice.say("")
        elif any(row.decided for row in chosen):
            self.list_notice.say(
                "✓ The work here is done.", ("Go to Patients", self.asking_for("patients"))
            )
        else:
            self.list_notice.say("No wrong call or disagreement waits.", everything)

    def is_due(self, row: Row) -> bool:
        return row.group not in (None, Group.DECIDED) and not row.grades.deferral

    def filter_changed(self) -> None:
        self._staying.clear()
        if self._only is None:  # a look at chosen targets is not where the reader left off
            self.session.place.review_state = self.state.currentData()
            self.session.place.review_order = self.order.currentData()
        is_narrowed = any(
            box.currentIndex() > 0 for box in (self.flag, self.bin, self.tissue_filter)
        )
        self._unfolded = set(Group) if is_narrowed else set()
        super().filter_changed()

    def list_all(self, only: Collection[int] | None = None, state: State = State.ALL) -> None:
        self._only = None if only is None else frozenset(only)
        self.filter.reset()
        select(self.state, state)
        self.filter_changed()

    def show_patient(self, patient: int | None) -> None:
        """List one patient's part of the worklist."""
        self._only = None
        self.filter.reset()
        select(self.patient, patient)
        self.filter_changed()

    def enter(self) -> None:
        self._staying.clear()
        super().enter()
        self._loading.request(lambda _: gate.load_libraries(), lambda _: None)
        if not self.list.has(self.key):
            self.filter_changed()

    def explain_emptiness(self, rows: list[Row]) -> bool:
        session, ask_for = self.session, self.asking_for
        hidden = len(session.view.rows) - len(rows)
        self._show_status(rows, hidden)
        if hidden:
            words = self._why_hidden()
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

    def _why_hidden(self) -> str:
        snapshot, words = (
            self.session.snapshot,
            "You stay blind for a target until you have graded it.",
        )
        if others := set(snapshot.plan.readers) - {self.session.reader}:
            return f"{words} Its results also wait for {awaited_names(snapshot, others)}."
        return words

    def _show_status(self, rows: list[Row], hidden: int) -> None:
        view, ask_for = self.session.view, self.asking_for
        results, notices = view.results, []
        if results.run is None and rows:
            notices.append(Notice("There is no model yet", ask_for("model")))
        elif rows:
            again = [("Train again", ask_for("train"))] if results.out_of_date else []
            notices += warnings_notice(self, results.warnings, *again)
        waiting = fields_for_consensus(view)
        if waiting and not self.session.study.read_only:
            fields = count(waiting, "field waits", "fields wait")
            notices.append(Notice(f"{fields} for a consensus", ask_for("consensus")))
        if hidden and rows:
            why = f"{self._why_hidden()} Click to show them all."
            notices.append(
                Notice(f"{count(hidden, 'target')} hidden", ask_for("unblind"), tooltip=why)
            )
        work, decided = sum(row.is_work for row in rows), sum(row.decided for row in rows)
        progress = f"{decided:,} of {decided + work:,} decided" if work or decided else ""
        self.status.say(progress, *notices)

    def commands(self) -> list[QAction]:
        return [
            *self.decision.bar.keys.values(),
            *self.decision.commands,
            self.tissue.command,
            *self._commands,
        ]

    def present(self, row: Row | None) -> None:
        self.spectrum.show_target(row)
        results = self.session.view.results
        self.answer.show_target(row, results)
        self.networks.show_target(row, results)
        self.evidence.show_target(row)
        self.decision.show_target(row, self.session.snapshot, not self.session.study.read_only)

    def _enter_pressed(self) -> None:
        similar = self.evidence.similar.grid
        item = similar.currentItem()
        if self.search.hasFocus():
            self.take_focus()
        elif similar.hasFocus() and item:
            similar.itemActivated.emit(item)
        else:
            self.decision.commit()

    def _commit(self, draft: Draft) -> None:
        target, run = self.current, self.session.view.run
        assert target
        if draft.grade != EXCLUDE and target.slide and not self.slide.confirm_field():
            raise UserError(
                "This target's field cannot be shown, so it cannot be given a final grade. Find "
                "its slide's file, or exclude the target."
            )
        final = None if draft.grade == EXCLUDE else draft.grade
        with self.moving_on(self._after(target)):
            seq = self.session.do(
                grading.decide, target, run.seq if run else None, final, draft.reason, draft.note
            )
        undo = partial(self.session.do, grading.undo_decision, target.key, seq)
        self._finish(target, undo)

    def _defer(self, note: str) -> None:
        target = self.current
        assert target
        session, key, was = self.session, target.key, target.grades.deferral
        with self.moving_on(self._after(target)):
            session.do(grading.write_note, key, Stage.REVIEW, note, deferred=True)
        as_before = Stage.REVIEW, was.text if was else "", was is not None
        self._finish(target, partial(session.do, grading.write_note, key, *as_before))

    def _after(self, target: Row) -> Row:
        """Return the target to show next, and keep this one in the list whatever becomes of it."""
        self._staying.setdefault(target.key, target)
        if due := self.next_due():
            return due
        is_worklist = self.state.currentData() == State.TO_DECIDE
        return target if is_worklist else self.list.neighbor(target.key, 1) or target

    def _finish(self, done: Row, take_back: Callable[[], object]) -> None:
        self.decision.drafts.pop(done.key, None)
        self.remember(Undo(done.key, take_back))
        if self.key == done.key:  # it was shown with its draft
            self.go_to(done.key)
        self.take_focus()
