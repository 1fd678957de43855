"""A patient's map. It opens blind, to be aligned and outlined before its results are seen."""

from collections.abc import Callable, Sequence
from functools import partial

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QStackedWidget, QWidget

from core.actions.disclosing import map_ids
from core.blinding.outlines import can_outline_blind
from core.maps.regions import Region
from core.results.map_results import MapResult
from core.results.map_words import REGION_HEADER, calls_in_words, region_cells
from core.results.margins import map_call
from core.study.on_slides import case_patient, slides_for
from core.words import capitalized, count
from gui import unblinding
from gui.maps import commands
from gui.maps.measuring import RegionFinder
from gui.maps.pane import MapPane
from gui.maps.point import PointPanel
from gui.panels.tables import LazyTable, Role
from gui.session import Session
from gui.status import StatusLine, warnings_notice
from gui.tokens import GAP, PAD
from gui.widgets import (
    Banner,
    EmptyState,
    Offer,
    action,
    boxed,
    button,
    card,
    choice,
    column,
    label,
    row,
    scrolling,
    select,
    set_options,
)

_OCCASION = "The map"
_REGIONS_IN_VIEW = 3


class MapsPage(QWidget):
    wants = pyqtSignal(str)
    wants_case = pyqtSignal(object)
    said = pyqtSignal(str)
    needs_scoring = pyqtSignal()
    name = "maps"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.active = False
        self.point: int | None = None
        self._key: int | None = None
        self._regions: Sequence[Region] = ()
        self._undo_stack: list[Callable[[], object]] = []
        self._finder = RegionFinder(self.refresh)
        self._add_commands()
        self.list = choice("Map", then=lambda: self._go_to(self.list.currentData()))
        self.regions = LazyTable("Regions")
        self.regions.clicked.connect(
            lambda at: self.pane.look_at(self._regions[at.row()].center_mm)
        )
        self.pane = MapPane(session)
        self.point_panel = PointPanel(session, self.make_target)
        self.notice, self.status = Banner(), StatusLine()
        self.answer, self.calls = label(role="answer", wrap=True), label(wrap=True)
        self.alignment = label(role="faint", wrap=True)
        self.empty = EmptyState()
        self._arrange()
        self.pane.picked.connect(self._pick)
        self.pane.annotator.undoable.connect(self._undo_stack.append)
        session.changed.connect(self.refresh)
        session.passed_no_return.connect(self._undo_stack.clear)

    def _arrange(self) -> None:
        back = row(button("‹ The case", self._open_case, "link"), (self.list, 1), spacing=PAD)
        parts = back, self.answer, self.calls, self.alignment, self.regions, (self.point_panel, 1)
        right = card(scrolling(column(*parts, margin=PAD - 1)), margin=0)
        right.setFixedWidth(410)
        left = card(self.notice, (self.pane, 1), margin=GAP)
        self._stack = QStackedWidget()
        self._stack.addWidget(boxed(row((left, 1), right, spacing=GAP)))
        self._stack.addWidget(card(self.empty))
        self.setLayout(column(self._stack, margin=GAP))
        offer = "Import…", partial(self.wants.emit, "import")
        self.empty.say("This study has no map", "Study > Restore brings back a removed one.", offer)

    def _add_commands(self) -> None:
        def on_map(do: Callable[[QWidget, Session, MapResult], object]) -> Callable[[], object]:
            return lambda: self.current and do(self, self._session, self.current)

        add = partial(action, self)
        self.show_results = add("Show the results…", "", lambda: self._unblind([self._key or 0]))
        self._show_every = add(
            "Show every map's results…",
            "",
            lambda: self._unblind(list(self._session.snapshot.maps)),
        )
        self.make_target = add("Make the point a target", "T", self._make_target)
        self.align = add("Align with a slide…", "A", self._align)
        self._unalign = add("Take it off its slide…", "", on_map(commands.unalign))
        self._details = add("Map details…", "F2", self._edit_details)
        self._remove = add("Remove the map…", "", on_map(commands.remove))
        self._export = add("Export the maps' points…", "", self._export_points)
        self._undo = add("Undo", "Ctrl+Z", lambda: self._undo_stack and self._undo_stack.pop()())
        self._steps = [
            add("Next map", ["N", "PgDown"], partial(self._step, 1)),
            add("Previous map", ["P", "PgUp"], partial(self._step, -1)),
        ]

    def menus(self, of_target: Sequence[QAction]) -> dict[str, list[Sequence[QAction]]]:
        pane = self.pane
        return {
            "M&ap": [
                [self.align, self._unalign, self.show_results, self._show_every],
                list(pane.chooser.commands.values()),
                [self.make_target, self.point_panel.raw, self.point_panel.why],
                self._steps,
                [self._details, self._export, self._remove],
            ],
            "S&lide": [pane.viewing, [pane.annotator.toggle, pane.annotator.delete, self._undo]],
        }

    def enter(self) -> None:
        self.active = True
        self.refresh()
        self.pane.view.setFocus()

    def leave(self) -> None:
        self.active = False
        self.pane.chooser.stop()
        self._undo_stack.clear()

    @property
    def current(self) -> MapResult | None:
        return self._session.view.maps.get(self._key or 0)

    def refresh(self) -> None:
        if not self.active:
            return
        session = self._session
        maps = session.view.maps
        key = session.place.maps if session.place.maps in maps else next(iter(maps), None)
        set_options(self.list, ((capitalized(each.title), each.key) for each in maps.values()))
        self._go_to(key)

    def _step(self, by: int) -> None:
        if 0 <= (index := self.list.currentIndex() + by) < self.list.count():
            self._go_to(self.list.itemData(index))

    def _open_case(self) -> None:
        if self.current:
            self.wants_case.emit(case_patient(self._session.snapshot, self.current.record))

    def _go_to(self, key: int | None) -> None:
        if key != self._key:
            self.point = None
            self._undo_stack.clear()
        self._key = self._session.place.maps = key
        select(self.list, key)
        self._show()

    def _pick(self, point: int) -> None:
        self.point = point
        self._show()

    def _show(self) -> None:
        result, session = self.current, self._session
        self._stack.setCurrentIndex(int(result is None))
        can_change = result is not None and not session.study.read_only
        for command in (self.align, self._details, self._remove):
            command.setEnabled(can_change)
        self._unalign.setEnabled(bool(can_change and result and result.on_slide))
        self.make_target.setEnabled(can_change and self.point is not None)
        if result is None:
            return
        may_see = session.view.may_see(result.record)
        has_results = may_see and result.scores is not None
        is_measured = has_results and self._finder.has_found([result])
        self._show_regions(result.regions if is_measured else ())
        self._show_answer(result, has_results, is_measured)
        placed = result.on_slide
        fit = f"{placed.alignment.in_words} {placed.alignment.caution}" if placed else ""
        if placed and not placed.placing.blind:
            fit = f"{fit.strip()} This was not done blind, so the reference does not follow it."
        self.alignment.setText(fit.strip() or "Not aligned with a slide.")
        self.status.say(
            "", *warnings_notice(self, session.view.results.warnings if has_results else [])
        )
        self._advise(result, may_see)
        self.pane.show_map(result, may_see, self._regions, self.point)
        self.point_panel.show_point(result, self.point, has_results)

    def _show_answer(self, result: MapResult, has_results: bool, is_measured: bool) -> None:
        if is_measured:
            answer, detail = map_call(result, result.scored).words, calls_in_words(result)
        elif has_results:
            answer, detail = "Finding regions…", ""
        else:
            is_scored = self._session.snapshot.is_scored(result.record)
            answer = "The results are hidden" if is_scored else "Not scored yet"
            detail = f"The map has {count(result.record.points, 'point')}."
        self.answer.setText(answer)
        self.calls.setText(capitalized(detail))

    def _show_regions(self, regions: Sequence[Region]) -> None:
        self.regions.setVisible(bool(regions))
        if regions is not self._regions:
            self._regions = regions

            def cell(line: int, column: int, role: int) -> str | None:
                if role == Role.DisplayRole:
                    return region_cells(regions[line], most_margins=1)[column]
                return region_cells(regions[line])[column] if role == Role.ToolTipRole else None

            self.regions.fill(REGION_HEADER, len(regions), cell)
            self.regions.fit_columns(200)
            lines_px = min(len(regions), _REGIONS_IN_VIEW) * self.regions.rowHeight(0)
            self.regions.setFixedHeight(self.regions.titles.sizeHint().height() + lines_px + 4)

    def _advise(self, result: MapResult, may_see: bool) -> None:
        """Offer the next steps, in the order that keeps the reference blind."""
        session = self._session
        slides = slides_for(session.snapshot, result.record)
        can_work = bool(slides) and not session.study.read_only
        view = session.view
        is_scored = view.run is not None and view.run.has_scored(result.record)
        has_more = is_scored or view.hides_annotations(slides)
        self.show_results.setEnabled(has_more and not may_see)
        self._show_every.setEnabled(session.view.run is not None)
        said: list[str] = []
        offers: list[Offer] = []
        if not may_see and has_more:
            said.append("You are blind to this map's results.")
        if can_work and result.on_slide is None:
            said.append("Align it to see it on its slide.")
            offers.append(("Align…", self.align.trigger))
        is_blind = can_outline_blind(view.snapshot, result.record, session.reader)
        has_reference = view.has_reference(result.key)
        if can_work and is_blind and not has_reference:
            said.append("Outlines of tumor and healthy tissue that you draw now are its reference.")
            offers.append(("Draw outlines", self.pane.begin_drawing))
        if self.show_results.isEnabled():
            offers.append(("Show the results…", self.show_results.trigger))
        elif session.view.run is None and not session.study.read_only:
            said.append("There is no model yet.")
            if has_reference:
                offers.append(("Train", partial(self.wants.emit, "train")))
            offers.append(("Load a model…", partial(self.wants.emit, "load")))
        elif not is_scored:
            said.append("The map is not scored yet.")
        self.notice.say(" ".join(said), *offers)

    def _unblind(self, keys: list[int]) -> None:
        unblinding.show_all(self, self._session, _OCCASION, map_ids(keys))

    def _align(self) -> None:
        if self.current:
            commands.align(self, self._session, self.current, self.pane.slide)

    def _edit_details(self) -> None:
        if self.current:
            commands.edit_details(self, self._session, self.current)
            self.needs_scoring.emit()  # as another patient's

    def _make_target(self) -> None:
        if self.current and self.point is not None:
            name = commands.make_target(self, self._session, self.current, self.point)
            self.said.emit(f"The point is now target {name}.")
            self.needs_scoring.emit()

    def _export_points(self) -> None:
        self.said.emit(f"Saved {commands.export_points(self, self._session)}.")
