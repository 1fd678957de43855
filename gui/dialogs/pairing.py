"""Clicking the same features on a slide and on something that is to be aligned with it."""

from collections.abc import Mapping, Sequence
from functools import partial

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtWidgets import QDialog, QWidget

from core.errors import UserError
from core.maps.alignment import MIN_PAIRS, Landmark
from core.slides.frames import Point
from gui.session import Session
from gui.slide_view.map_layers import LandmarksLayer
from gui.slide_view.view import Mode, SlideView
from gui.tokens import GAP, PAD, TIGHT
from gui.widgets import Part, action, boxed, button, column, label, row, set_role, tool

SLIDE = "slide"
_HOW = (
    "Good features are corners of the tissue, holes and islands of fat, far apart from each other. "
    "Drag a pin to correct it. Scroll to zoom, and drag to pan."
)


class PairingDialog(QDialog):
    """Takes pairs of pins on two views, named `subject` and SLIDE. A subclass fits and draws."""

    def __init__(self, parent: QWidget, session: Session, subject: str, confirm: str) -> None:
        super().__init__(parent)
        self._session = session
        self._subject = subject
        self._pins: dict[str, list[Point]] = {subject: [], SLIDE: []}
        """The subject's are in its own frame, and the slide's in its pixels."""
        self._clicks: list[str] = []
        self._layers = {side: LandmarksLayer(partial(self._move, side)) for side in self._pins}
        self.step = label(role="heading", wrap=True)
        self.fit = label(wrap=True)
        self._undo = action(self, "Take back the last pin", "Ctrl+Z", self._take_back)
        self._save = button(confirm, self.accept, "primary")
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        if window := parent.window():
            self.resize(window.size() * 0.95)

    # What a subclass supplies

    def _fit_and_draw(self, landmarks: list[Landmark] | None) -> tuple[str, str]:
        """Draw both views, and return the fit in words and its caution. It may raise UserError.

        With None there is nothing to fit.
        """
        raise NotImplementedError

    def _from_surface(self, at_px: QPointF) -> Point:
        """Convert a place in the subject's view to its own frame."""
        return at_px.x(), at_px.y()

    def _to_surface(self, at: Point) -> QPointF:
        return QPointF(*at)

    # The same for all

    def _arrange(
        self,
        views: Mapping[str, SlideView],
        over: Mapping[str, list[Part]],
        under_subject: Sequence[Part] = (),
    ) -> None:
        """Lay out the two views, each with a row of parts `over` it."""
        subject, view = self._subject, views[self._subject]
        rotate = action(self, f"Rotate the {subject}", "R", partial(view.rotate, 90))
        flip = action(self, f"Flip the {subject}", "V", view.flip)
        tools = tool(rotate, "Rotate"), tool(flip, "Flip")
        tops = boxed(row(*over[subject], *tools)), boxed(row(*over[SLIDE]))
        for top in tops:
            top.setFixedHeight(self._save.sizeHint().height() + 2)
        for side, clicked in views.items():
            clicked.set_mode(Mode.PLACE)
            clicked.placed.connect(partial(self._place, side))
        left = column(tops[0], (view, 1), *under_subject, spacing=TIGHT)
        right = column(tops[1], (views[SLIDE], 1), spacing=TIGHT)
        self.fit.setMinimumHeight(2 * self.fit.fontMetrics().lineSpacing())
        again = button("Start again", partial(self._start_with, ()))
        bottom = (self.fit, 1), button("Undo", self._undo.trigger), again
        self.setLayout(
            column(
                self.step,
                label(_HOW, "faint", wrap=True),
                (row((left, 1), (right, 1), spacing=GAP), 1),
                row(*bottom, button("Cancel", self.reject), self._save),
                margin=PAD,
            )
        )
        view.setFocus()

    @property
    def landmarks(self) -> list[Landmark]:
        return [Landmark(*pair) for pair in zip(*self._pins.values(), strict=False)]

    def _start_with(self, known: Sequence[Landmark]) -> None:
        self._pins[self._subject] = [landmark.map_mm for landmark in known]
        self._pins[SLIDE] = [landmark.slide_px for landmark in known]
        self._clicks = [self._subject, SLIDE] * len(known)
        self._show()

    def _in_frame_of(self, side: str, at_px: QPointF) -> Point:
        return (at_px.x(), at_px.y()) if side == SLIDE else self._from_surface(at_px)

    def _place(self, side: str, at_px: QPointF) -> None:
        """Add a pin. A second click on the same side moves the one that has no partner yet."""
        if len(self._pins[side]) > len(self.landmarks):
            self._pins[side].pop()
        else:
            self._clicks.append(side)
        self._pins[side].append(self._in_frame_of(side, at_px))
        self._show()

    def _move(self, side: str, number: int, at_px: QPointF) -> None:
        self._pins[side][number - 1] = self._in_frame_of(side, at_px)
        self._show()

    def _take_back(self) -> None:
        if self._clicks:
            self._pins[self._clicks.pop()].pop()
            self._show()

    def _next_step(self, is_aligned: bool) -> str:
        number, subject = len(self.landmarks) + 1, self._subject
        for side, other in ((subject, SLIDE), (SLIDE, subject)):
            if len(self._pins[side]) == number:
                return f"Pair {number}: now click the same feature on the {other}."
        if is_aligned:
            return "Check the preview on the slide. Another pair makes it surer."
        return f"Pair {number}: on the {subject}, click a feature that you also see on the slide."

    def _show(self) -> None:
        landmarks = self.landmarks
        is_aligned = len(landmarks) >= MIN_PAIRS
        try:
            words, caution = self._fit_and_draw(landmarks if is_aligned else None)
        except UserError as error:
            self._fit_and_draw(None)
            words, caution, is_aligned = "", str(error), False
        too_few = f"{len(landmarks)} of at least {MIN_PAIRS} pairs. Four or more show the error."
        self.fit.setText(f"{caution} {words}".strip() or too_few)
        set_role(self.fit, "bad" if caution else "")
        on_subject, on_slide = self._layers.values()
        on_subject.pins_px = dict(enumerate(map(self._to_surface, self._pins[self._subject]), 1))
        on_slide.pins_px = {n: QPointF(*at) for n, at in enumerate(self._pins[SLIDE], 1)}
        self.step.setText(self._next_step(is_aligned))
        self._save.setEnabled(is_aligned)
