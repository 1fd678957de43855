"""Placing and moving targets on a slide: by hand, or many at once after a preview."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QObject, QPointF, pyqtSignal
from PyQt6.QtWidgets import QWidget

from core.actions import targets
from core.review.placement import Placement, Way, ways_to_place
from core.review.worklist import Row
from core.study.records import Position, SlideRecord
from gui.dialogs.from_photo import PhotoDialog
from gui.messages import ask, run_dialog
from gui.panels.laying_out import LayoutBar
from gui.session import Session, Undo
from gui.widgets import Offer, action

_SETS_ASIDE = (
    "Move {}? Every reader's grade, and any decision, was given for its present field and will "
    "have to be given again. The old ones stay in the audit trail."
)
_WORDS = {
    Way.REST: ("Place the rest…", "Place the rest from stage positions…"),
    Way.LINE: ("As a line", "Place targets as a line"),
    Way.GRID: ("As a grid", "Place targets as a grid"),
    Way.PHOTO: ("From the photo…", "Place targets from the specimen photo…"),
}
"""On the banner, and in the menu."""


class Placing(QObject):
    """Places targets on a slide. Its pane calls `show` with those on show, and seats `bar`."""

    undoable = pyqtSignal(Undo)
    beginning = pyqtSignal()
    """Other tools are to be put away."""
    changed = pyqtSignal()

    def __init__(self, pane: QWidget, session: Session) -> None:
        super().__init__(pane)
        self._pane = pane
        self._session = session
        self._target: Row | None = None
        self._slide: SlideRecord | None = None
        self.bar = LayoutBar(pane, session, self.changed.emit, self._apply)
        self.commands = {
            way: action(pane, in_menu, "", partial(self._begin, way))
            for way, (_, in_menu) in _WORDS.items()
        }

    def show(self, target: Row | None, slide: SlideRecord | None) -> None:
        """Follow the pane. `slide` is None while nothing can be placed."""
        if slide != self._slide:
            self.bar.end()
        self._target, self._slide = target, slide
        self.bar.refresh()
        for way, command in self.commands.items():
            has_photo = (
                target is not None and target.target.patient in self._session.snapshot.photos
            )
            command.setEnabled(bool(slide and slide.mpp) and (has_photo or way != Way.PHOTO))

    def offers(self) -> list[Offer]:
        """Return the ways that suit the target on show, for its banner."""
        if not (self._target and self._slide):
            return []
        ways = ways_to_place(self._session.snapshot, self._target.target, self._slide)
        return [(_WORDS[way][0], self.commands[way].trigger) for way in ways]

    def _store(self, change: Callable[[], object], positions: dict[int, Position]) -> None:
        assert self._target
        session, known = self._session, self._session.snapshot.targets
        before = {key: next(reversed(known[key].moves), None) for key in positions}
        undo = Undo(self._target.key, partial(session.do, targets.undo_moves, before))
        change()
        self.undoable.emit(undo)

    def _move(self, positions: dict[int, Position], fitted: bool = False) -> None:
        self._store(partial(self._session.do, targets.move, positions, fitted), positions)

    def place(self, at_px: QPointF) -> None:
        """Take a click on the slide, or the place where the field was dropped."""
        slide, target = self._slide, self._target
        if not (slide and target and targets.is_inside(slide, at_px.x(), at_px.y())):
            return
        if self.bar.is_active:
            self.bar.click(at_px)
            return
        was = target.position
        # A fit's doubt goes once a person has set the place. A person's own stays.
        approximate = bool(was and was.approximate and not target.target.moves[-1].fitted)
        to = Position(slide.key, at_px.x(), at_px.y(), approximate)
        if self._session.view.move_sets_aside_others_work(target.key, to):
            ask(self._pane, _SETS_ASIDE.format(target.target.label), "Move it")
        self._move({target.key: to})

    def toggle_approximate(self) -> None:
        if self._target and (at := self._target.position):
            changed = replace(at, approximate=not at.approximate)
            self._move({self._target.key: changed}, self._target.target.moves[-1].fitted)

    def _begin(self, way: Way) -> None:
        target, slide = self._target, self._slide
        if not (target and slide):
            return
        self.beginning.emit()
        if way != Way.PHOTO:
            self.bar.begin(way, target.target, slide)
            return
        dialog = PhotoDialog(self._pane, self._session, target.target, slide)
        if run_dialog(dialog) and dialog.placement:
            self._apply(dialog.placement)

    def _apply(self, placement: Placement) -> None:
        positions = placement.positions
        self._store(partial(self._session.do, targets.lay_out, positions), positions)
        self.bar.end()
        self.changed.emit()
