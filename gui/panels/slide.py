"""The slide with its tools: placing and moving targets, the scale, and what is wrong."""

from collections.abc import Callable, Container, Sequence
from functools import partial

from PyQt6.QtCore import QPointF, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QStackedWidget, QWidget

from core.review.obstacles import Obstacle, obstacle
from core.review.worklist import Row
from core.slides.slide import SlideChanged
from core.study.on_slides import slides_for
from core.study.records import Position, SlideRecord
from core.unchanged import ForEach
from gui.dialogs.slides import ask_scale, relink_slide, scale_from_length
from gui.panels.annotating import Annotator
from gui.panels.placing import Placing
from gui.panels.slide_picture import copy_view, save_view
from gui.panels.slide_tabs import SlideBeside, SlideTabs
from gui.session import Session, Undo
from gui.slide_view.layers import Focus, Scene
from gui.slide_view.overlays import Marker
from gui.slide_view.slide_layer import SlideLayer, surface_of
from gui.slide_view.target_layers import Field, TargetsLayer
from gui.slide_view.tools import SlideTools
from gui.slide_view.view import Mode, SlideView
from gui.tokens import TIGHT
from gui.widgets import (
    Banner,
    ElidedLabel,
    EmptyState,
    action,
    boxed,
    card,
    column,
    float_over,
    row,
    tool,
)

_Marked = tuple[int, Marker] | None
"""A target's slide and its marker there, if it is placed."""


class SlidePane(QWidget):
    """Shows a target's slide. It knows nothing of results: its page marks each target."""

    undoable = pyqtSignal(Undo)
    picked = pyqtSignal(int)
    wants_import = pyqtSignal()
    state_changed = pyqtSignal()

    def __init__(self, session: Session, mark: Callable[[Row, QPointF], Marker]) -> None:
        super().__init__()
        self._session, self._mark = session, mark
        self._row: Row | None = None
        self._upcoming: Row | None = None
        self._without_target: Sequence[SlideRecord] = ()
        self._offers_placing = session.snapshot.packet is None
        self.placing = Placing(self, session)
        self._record: SlideRecord | None = None
        self._mark_each = ForEach(self._mark_anew)
        self._marked: list[_Marked] = []
        self.view = SlideView()
        self.banner = Banner()
        self._empty = EmptyState()
        self._tissue = SlideLayer(self.view, session.tiles)
        self.targets = TargetsLayer(self.picked.emit, self.placing.place)
        self.annotator = Annotator(session, self.view, self)
        self.tools = SlideTools(
            self,
            self.view,
            self._refresh,
            self.placing.toggle_approximate,
            self._go_to_field,
            self._put_away,
        )
        self.tabs = SlideTabs(self._refresh)
        self.beside = SlideBeside(session, self._markers_on)
        self._add_commands()
        self._name = ElidedLabel(role="small")
        self._name.setMaximumWidth(140)
        self._name.setContentsMargins(TIGHT, 0, TIGHT, 0)
        self._stack = QStackedWidget()
        self._stack.addWidget(boxed(column(self.view)))
        self._stack.addWidget(card(self._empty))
        float_over(self.view, *self.tools.buttons(self.annotator.toggle), self._name)
        self._chooser = boxed(row((self.tabs, 1), tool(self._side_by_side, "Side by side")))
        views = row((self._stack, 1), (self.beside, 1), spacing=3)
        parts = self.annotator, self.placing.bar, self.banner, self._chooser, (views, 1)
        self.setLayout(column(*parts, spacing=3))
        self.annotator.mode_changed.connect(self._annotating_changed)
        self.annotator.undoable.connect(self._annotated)
        self.placing.undoable.connect(self.undoable)
        self.placing.beginning.connect(self._begin_laying_out)
        self.placing.changed.connect(self._layout_changed)
        self.view.placed.connect(self.placing.place)
        self.view.measured.connect(self._measured)
        session.reader_changed.connect(self._forget_markers)
        session.tiles.opened.connect(self._refresh)
        session.tiles.found_damage.connect(self._damage_found)

    def _add_commands(self) -> None:
        def with_view(do: Callable[[SlideView, bool], None]) -> Callable[[], None]:
            return lambda: do(self.view, self._session.snapshot.settings.simulated)

        for command in (*self.tools.placing, *self.placing.commands.values()):
            command.setVisible(self._offers_placing)
        self._next_slide = action(self, "The patient's next slide", "Shift+N", self.tabs.step)
        self._side_by_side = action(
            self, "Two slides side by side", "Shift+B", self._refresh, checkable=True
        )
        self.tools.viewing += [
            action(self, "Copy the view", "Ctrl+Shift+C", with_view(copy_view)),
            action(self, "Save the view…", "", with_view(save_view)),
        ]
        self.menu_groups: list[Sequence[QAction]] = [
            self.tools.viewing,
            [self._next_slide, self._side_by_side],
            self.tools.placing,
            list(self.placing.commands.values()),
            [self.annotator.toggle, self.annotator.delete],
        ]

    def show_target(self, target: Row | None, others: Sequence[Row], upcoming: Row | None) -> None:
        is_new = (target and target.key) != (self._row and self._row.key)
        has_moved = (target and target.position) != (self._row and self._row.position)
        was_placing = self.view.mode == Mode.PLACE
        self._row = target
        self._upcoming = upcoming
        self._marked = self._mark_each(others)
        if is_new:
            self.annotator.put_away()
        if is_new or has_moved:
            self.placing.bar.end()
            self.tools.leave_modes()
        self._offer_slides(go_to_its_slide=is_new or has_moved)
        self._refresh()
        # One who is placing several targets keeps the view that they chose.
        if (is_new or has_moved) and not (was_placing and self.view.mode == Mode.PLACE):
            self.view.frame_field()

    def show_slides(self, slides: Sequence[SlideRecord], targets: Sequence[Row]) -> None:
        """Show slides to look at and draw on, with no target chosen."""
        self._without_target = slides
        self.show_target(None, targets, None)

    @property
    def shows_field(self) -> bool:
        """Return whether the reader can be looking at the target's field."""
        record = self._row.slide if self._row else None
        if record is None or self._record != record or self.placing.bar.is_active:
            return False
        state = self._session.tiles.state(record)
        if state is None:
            return record.path.exists()
        return not isinstance(state, str) and not self._field_is_unreadable()

    def confirm_field(self) -> bool:
        """Check `shows_field` against the files as they are now. Call it before taking a grade."""
        if not (self._record and self.shows_field):
            return False
        try:
            is_open = not isinstance(self._session.tiles.open(self._record), str)
            confirmed = is_open and not self._field_is_unreadable(wait=True)
        except SlideChanged:
            confirmed = False
        if not confirmed:
            self._refresh()
        return confirmed

    def _field_is_unreadable(self, wait: bool = False) -> bool:
        focus = self.view.scene.focus
        return focus is not None and self._tissue.is_unreadable(self.view.camera, focus, wait)

    def _damage_found(self) -> None:
        if self.isVisible() and self._field_is_unreadable():
            self._refresh()

    def _offer_slides(self, go_to_its_slide: bool) -> None:
        target, snapshot = self._row, self._session.snapshot
        offered = slides_for(snapshot, target.target) if target else [*self._without_target]
        if target and target.slide and target.slide not in offered:
            offered.append(target.slide)
        self.tabs.offer(offered, target.slide if target and go_to_its_slide else None)
        self._chooser.setVisible(len(offered) > 1)
        for command in (self._next_slide, self._side_by_side):
            command.setEnabled(len(offered) > 1)
        self._name.setText(offered[0].name if len(offered) == 1 else "")
        self._name.setVisible(len(offered) == 1)

    def _go_to_field(self) -> None:
        self._offer_slides(go_to_its_slide=True)
        self._refresh()
        self.view.frame_field()

    def _put_away(self) -> None:
        self.annotator.put_away()
        self.placing.bar.end()

    def _annotating_changed(self) -> None:
        self.placing.bar.end()
        self.tools.leave_modes()
        self._refresh()

    def _annotated(self, take_back: Callable[[], object]) -> None:
        self.undoable.emit(Undo(self._row.key if self._row else 0, take_back))

    def _focus_on(self, position: Position) -> Focus:
        center_px = QPointF(position.x_px, position.y_px)
        return Focus(center_px, self._session.snapshot.settings.field_um)

    def _set_scene(self, record: SlideRecord | None, here: Position | None) -> None:
        settings, ahead = self._session.snapshot.settings, self._upcoming
        self._record = self._tissue.slide = record
        self._tissue.upcoming = None
        if ahead and ahead.slide and ahead.position:
            self._tissue.upcoming = ahead.slide, self._focus_on(ahead.position)
        self.targets.field = focus = None
        if record and here and not self.placing.bar.is_active:
            focus = self._focus_on(here)
            sizes_um = (settings.field_um, settings.spot_um) if record.mpp else None
            movable = self.tools.move.isChecked()
            self.targets.field = Field(focus.center_px, sizes_um, here.approximate, movable)
        self.targets.markers = self._markers(record)
        over = [self.annotator.layer, self.targets]
        if self.annotator.toggle.isChecked():  # a marker must not take the click for a handle
            over.reverse()
        layers = [self._tissue, *over, self.annotator.sketch, self.placing.bar.pins]
        self.view.set_scene(Scene(surface_of(record) if record else None, layers, focus))

    def _mode(self, can_change: bool, is_here: bool) -> Mode:
        if self.tools.ruler.isChecked():
            return Mode.RULER
        if self.annotator.toggle.isChecked():
            return Mode.DRAW if self.annotator.sketch.form else Mode.PAN
        if self.placing.bar.is_active:
            return Mode.PLACE if self.placing.bar.awaited else Mode.LOOK
        if not can_change:
            return Mode.PAN
        if self.tools.move.isChecked():
            return Mode.MOVE if is_here else Mode.PLACE
        return Mode.PAN if self._row and self._row.slide else Mode.PLACE

    def _refresh(self) -> None:
        target, record, session = self._row, self.tabs.chosen, self._session
        here = target.position if target and target.slide == record else None
        state = session.tiles.state(record) if record else None
        usable = record is not None and not isinstance(state, str)
        self._stack.setCurrentIndex(0 if usable else 1)
        can_change = usable and not session.study.read_only
        can_place = can_change and self._offers_placing
        self.placing.show(target, record if can_place else None)
        self._set_scene(record, here)
        awaited = self.placing.bar.awaited
        self.view.pointer_words = f"Next: {awaited}" if awaited else ""
        position = target.position if target else None
        self.tools.update(usable, bool(record and record.mpp), can_place, position is not None)
        self.tools.approximate.setChecked(bool(position and position.approximate))
        self.annotator.show_slide(record, can_change)
        is_two = self._side_by_side.isChecked() and self._side_by_side.isEnabled()
        self.beside.offer(self.tabs.slides if is_two else (), record)
        mode = self._mode(can_place, is_here=here is not None)
        self.view.set_mode(mode)
        self.banner.say("")
        if record and isinstance(state, str):
            relink = ("Find the file…", partial(relink_slide, self, session, record))
            self._empty.say(
                state,
                "Its targets cannot be graded until it is back. Everything else still works.",
                relink,
                ("Try again", session.tiles.try_again),
            )
        elif record and target:
            self._advise(record, target, mode)
        elif target:
            self._empty.say(
                "No slide", Obstacle.NO_SLIDE.value, ("Import a slide…", self.wants_import.emit)
            )
        else:
            self._empty.say(
                "No target is chosen", "The slide of the target that you choose is shown here."
            )
        self.state_changed.emit()

    def _mark_anew(self, target: Row) -> _Marked:
        at = target.position
        return (at.slide, self._mark(target, QPointF(at.x_px, at.y_px))) if at else None

    def _forget_markers(self) -> None:
        self._mark_each, self._marked = ForEach(self._mark_anew), []

    def _markers_on(self, record: SlideRecord, but_for: Container[int] = ()) -> list[Marker]:
        key, placed = record.key, filter(None, self._marked)
        return [marker for slide, marker in placed if slide == key and marker.key not in but_for]

    def _markers(self, record: SlideRecord | None) -> list[Marker]:
        proposed = self.placing.bar.markers()
        left_out = {marker.key for marker in proposed}
        if self._row and self.targets.field:
            left_out.add(self._row.key)
        return (self._markers_on(record, left_out) if record else []) + proposed

    def _advise(self, record: SlideRecord, target: Row, mode: Mode) -> None:
        if self.placing.bar.is_active:
            pass  # it has its own words
        elif self.annotator.toggle.isChecked() and target.slide is None:
            pass  # a click does not place the target now
        elif record.mpp is None and mode == Mode.RULER:
            self.banner.say("Drag along something whose length you know.")
        elif record.mpp is None:
            typed = ("Type the scale…", partial(ask_scale, self, self._session, record))
            self.banner.say(
                Obstacle.NO_SCALE.value, typed, ("Measure a length", self.tools.ruler.trigger)
            )
        elif obstacle(target.target, self._session.snapshot) == Obstacle.NOT_PLACED:
            offers = self.placing.offers()
            words = (
                f"Click where the laser was aimed for {target.target.label}, or place many at once:"
            )
            self.banner.say(words if offers else Obstacle.NOT_PLACED.value, *offers)
        elif mode in (Mode.MOVE, Mode.PLACE):
            how = (
                "Drag the field to move it."
                if mode == Mode.MOVE
                else "Click to move the target to this slide."
            )
            self.banner.say(
                f"{how} Past the spot's width, it needs a new grade.",
                ("Cancel", self.tools.move.trigger),
            )
        elif target.slide and target.slide != record:
            back = ("Back to its field", self._go_to_field)
            self.banner.say(f"{target.target.label} is on {target.slide.name}.", back)
        elif self._field_is_unreadable():
            self.banner.say(
                "This field is unreadable in the slide's file, so it cannot be graded.",
                ("Find an intact copy…", partial(relink_slide, self, self._session, record)),
            )

    def _measured(self, length_px: float) -> None:
        record = self._record
        if record and record.mpp is None:
            scale_from_length(self, self._session, record, length_px)
            self.tools.leave_modes()
            self._refresh()

    def _begin_laying_out(self) -> None:
        self.tools.escape()
        if self.tools.bare.isChecked():  # which would hide the preview
            self.tools.bare.trigger()
        self.view.frame_slide()
        self.view.setFocus()

    def _layout_changed(self) -> None:
        bar = self.placing.bar
        had_preview = bar.preview is not None
        self._refresh()
        if bar.preview and not (had_preview or self.view.is_dragging):
            proposed_px = [marker.at_px for marker in bar.markers()]
            self.view.frame_around([*proposed_px, *bar.pins.pins_px.values()])
