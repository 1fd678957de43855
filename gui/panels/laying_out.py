"""The bar that leads through placing many targets: what to click, the preview, and its error."""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from PyQt6.QtCore import QEvent, QObject, QPointF, Qt
from PyQt6.QtGui import QKeyEvent, QKeySequence
from PyQt6.QtWidgets import QCheckBox, QFrame, QWidget

from core.actions.targets import graded_in_place
from core.errors import UserError
from core.limits import MAX_TARGETS
from core.report.colors import FIELD
from core.review import patterns
from core.review.patterns import Kind, Pattern
from core.review.placement import Placement, Placer, Way
from core.slides.frames import Point
from core.study.records import SlideRecord, Target
from core.study.snapshot import Snapshot
from core.words import count, listing
from gui.dialogs.form import whole_number_field
from gui.panels.layout_diagram import LayoutDiagram
from gui.panels.target_span import TargetSpan
from gui.session import Session
from gui.slide_view.map_layers import LandmarksLayer
from gui.slide_view.overlays import Marker
from gui.tokens import GAP, TIGHT
from gui.widgets import STRETCH, boxed, button, column, label, row

_ROW_LENGTH_PX = 72
_WHERE = {
    Kind.LINE: ("one end of the line", "the other end"),
    Kind.GRID: ("a corner of the grid", "a second corner", "a third corner"),
}


def placer_on(session: Session, slide: SlideRecord) -> Placer:
    return Placer(session.snapshot, slide, graded_in_place(session.study))


def proposed_markers(snapshot: Snapshot, placement: Placement | None) -> list[Marker]:
    return [
        Marker(
            key,
            QPointF(at.x_px, at.y_px),
            snapshot.targets[key].label,
            "≈" if at.approximate else "•",
            FIELD,
        )
        for key, at in (placement.positions.items() if placement else ())
    ]


class LayoutBar(QFrame):
    """In sight from `begin` to `end`. Its owner puts `pins` in the scene, and passes it clicks.

    Meanwhile Enter confirms and Ctrl+Z takes a click back, anywhere in the owner.
    """

    def __init__(
        self,
        owner: QWidget,
        session: Session,
        changed: Callable[[], object],
        confirmed: Callable[[Placement], object],
    ) -> None:
        super().__init__(owner)
        self._session, self._changed, self._confirmed = session, changed, confirmed
        self._slide: SlideRecord | None = None
        self._way = Way.REST
        self._pattern: Pattern | None = None
        self._clicks_px: list[Point] = []
        self.preview: Placement | None = None
        self.pins = LandmarksLayer(self._move_pin)
        self.step = label(role="heading", wrap=True)
        self.words = label(role="faint", wrap=True)
        self.problem = label(role="bad", wrap=True)
        self.span = TargetSpan(self._choose_targets)
        self.row_length = whole_number_field(2, 2, MAX_TARGETS)
        self.row_length.setAccessibleName("Targets in a row")
        self.row_length.valueChanged.connect(lambda: self._update())
        self.back_and_forth = QCheckBox("Every second row runs back")
        self.back_and_forth.toggled.connect(lambda: self._update())
        self._rows = boxed(row(label("In rows of"), self.row_length, self.back_and_forth, STRETCH))
        self.row_length.setMaximumWidth(_ROW_LENGTH_PX)
        self._diagram = LayoutDiagram()
        self._swap = button("Swap the ends", self._swap_ends, "link")
        self._confirm = button("", self._finish, "primary")
        top = row((self.step, 1), button("Cancel", self._cancel), self._confirm)
        choices = column(top, row(self.span, STRETCH, self._swap), self._rows, spacing=TIGHT)
        head = row(self._diagram, (choices, 1), spacing=GAP)
        self.setLayout(column(head, self.problem, self.words, margin=GAP, spacing=TIGHT))
        self.setProperty("role", "card")
        self.hide()
        owner.installEventFilter(self)

    @property
    def is_active(self) -> bool:
        return self._slide is not None

    @property
    def awaited(self) -> str:
        """The id of the target that the next click stands for, or "" if none is wanted."""
        names = self._pattern.corner_labels[len(self._clicks_px) :] if self._pattern else []
        return names[0] if names else ""

    def markers(self) -> list[Marker]:
        """Return the preview's markers. Those under a pin have their name on that."""
        pinned = self.pins.names.values()
        return [
            replace(marker, label="") if marker.label in pinned else marker
            for marker in proposed_markers(self._session.snapshot, self.preview)
        ]

    def begin(self, way: Way, target: Target, slide: SlideRecord) -> None:
        """Start on any way but the photo, which has a dialog of its own."""
        self.end()
        self.span.offer(self._session.snapshot, target, slide, way)
        self._way, self._slide = way, slide
        self._choose_targets()

    def end(self) -> None:
        self._slide = self._pattern = self.preview = None
        self._clicks_px, self.pins.pins_px, self.pins.names = [], {}, {}
        self.setMinimumHeight(0)
        self.hide()

    def click(self, at_px: QPointF) -> None:
        if self.awaited:
            self._clicks_px.append((at_px.x(), at_px.y()))
            self._update()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if not (isinstance(event, QKeyEvent) and self.is_active):
            return False
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not (is_enter or event.matches(QKeySequence.StandardKey.Undo)):
            return False
        event.accept()  # which also keeps the key from the page's own commands
        if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            (self._finish if is_enter else self._take_back)()
        return True

    def _choose_targets(self) -> None:
        self.row_length.setValue(
            patterns.usual_row_length(self.span.chosen(self._session.snapshot))
        )
        self._update()

    def _move_pin(self, number: int, at_px: QPointF) -> None:
        if number <= len(self._clicks_px):
            self.setMinimumHeight(self.height())  # or the slide would jump as the words change
            self._clicks_px[number - 1] = at_px.x(), at_px.y()
            self._update()

    def _swap_ends(self) -> None:
        self._clicks_px.reverse()
        self._update()

    def _take_back(self) -> None:
        self._clicks_px = self._clicks_px[:-1]
        self._update()

    def _cancel(self) -> None:
        self.end()
        self._changed()

    def _finish(self) -> None:
        if self.preview:
            self._confirmed(self.preview)

    def _update(self) -> None:
        if self.is_active:
            self._changed()  # and the owner calls `refresh`

    def _fit(self, targets: list[Target], placer: Placer) -> Placement | None:
        if self._way == Way.REST:
            return placer.from_placed(targets)
        was, self._pattern = self._pattern, None
        if self._way == Way.LINE:
            self._pattern = patterns.line_of(targets)
        else:
            rows = self.row_length.value(), self.back_and_forth.isChecked()
            self._pattern = patterns.grid_of(targets, *rows)
        # A click stands for the target that it was asked for, and for no other.
        names = zip(was.corner_labels if was else (), self._pattern.corner_labels, strict=False)
        still_asked = list(takewhile(lambda pair: pair[0] == pair[1], names))
        self._clicks_px = self._clicks_px[: len(still_asked)]
        return None if self.awaited else placer.in_pattern(self._pattern, self._clicks_px)

    def refresh(self) -> None:
        """Fit again, to the clicks and the study as they are now."""
        if self._slide is None:
            return
        snapshot = self._session.snapshot
        targets, slide = self.span.chosen(snapshot), snapshot.slides.get(self._slide.key)
        try:
            self.preview = self._fit(targets, placer_on(self._session, slide or self._slide))
            problem = self.preview.caution if self.preview else ""
        except UserError as error:
            self.preview, problem = None, str(error)
        names = self._pattern.corner_labels if self._pattern else []
        self.pins.names = dict(enumerate(names, 1))
        self.pins.pins_px = {
            n: QPointF(*at) for n, at in enumerate(self._clicks_px[: len(names)], 1)
        }
        self._present(problem, asks_rows=not patterns.has_stage_positions(targets))

    def _present(self, problem: str, asks_rows: bool) -> None:
        preview, pattern, clicked = self.preview, self._pattern, len(self._clicks_px)
        step, words = "Check the preview." if preview else "No preview", ""
        if pattern and self.awaited:
            step = f"Click {self.awaited}, {_WHERE[pattern.kind][clicked]}."
            how = "by their stage positions" if pattern.is_staged else "evenly, in id order"
            words = f"The others fall between {how}. Scroll to zoom. {pattern.note}"
        elif preview:
            words = preview.in_words
            if pattern:
                step = f"Check where {listing(pattern.corner_labels)} lie."
        self.step.setText(step)
        for text, line in ((words, self.words), (problem, self.problem)):
            line.setText(text)
            line.setVisible(bool(text))
        self._diagram.show_pattern(pattern, clicked)
        self._rows.setVisible(self._way == Way.GRID and asks_rows)
        self._swap.setVisible(self._way == Way.LINE and preview is not None)
        self._confirm.setText(
            f"Place {count(len(preview.positions), 'target')}" if preview else "Place"
        )
        self._confirm.setEnabled(preview is not None)
        self.show()
