"""Drawing, selecting, reshaping, relabelling and deleting a slide's annotations."""

from dataclasses import replace
from functools import partial

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QComboBox, QFrame, QLineEdit, QWidget

from core.actions import annotations
from core.report.colors import ANNOTATION
from core.review.ink import distances_on
from core.slides.frames import Point
from core.slides.reshaping import mended, redrawn
from core.slides.scale_bar import length_in_words
from core.slides.shapes import Category, Drawing, Form, Shape
from core.study.records import MARGINS, Annotation, SlideRecord
from gui.session import Session
from gui.slide_view.annotation_layers import AnnotationsLayer, SketchLayer
from gui.slide_view.editing_layer import EditingLayer
from gui.slide_view.view import SlideView
from gui.tokens import GAP, TIGHT
from gui.widgets import ElidedLabel, action, button, choice, column, row, select, tool

_HOW_TO_DRAW = {
    Form.OUTLINE: "Drag around the area, or click its corners and double-click the last.",
    Form.LINE: "Drag along the line, or click point by point and double-click the last.",
    Form.ARROW: "Drag toward what the arrow is to point at.",
    Form.RULER: "Drag from one end to the other.",
}
_HOW_TO_REDRAW = {
    Form.OUTLINE: "Draw the new stretch, from the edge back to the edge.",
    Form.LINE: "Draw the new stretch, starting on the line.",
}
_REDRAW_REACH = 30
"""How near the edge a new stretch must start and end, in screen pixels."""
_MOST_MEASURED_LIVE = 200
"""With more annotations on a slide, the distances wait until a drag has ended."""


def _visible_on(session: Session, slide: SlideRecord | None) -> list[Annotation]:
    annotations = session.snapshot.annotations.values()
    return [annotation for annotation in annotations if slide and annotation.slide == slide.key]


def show_annotations(layer: AnnotationsLayer, session: Session, slide: SlideRecord | None) -> None:
    """Show the annotations that the reader may see, and their distances from tumor to ink."""
    _show(layer, slide, _visible_on(session, slide))


def _show(
    layer: AnnotationsLayer,
    slide: SlideRecord | None,
    seen: list[Annotation],
    measured: bool = True,
) -> None:
    mpp = slide.mpp if slide else None
    drawings = {annotation.key: annotation.drawing for annotation in seen}
    if (drawings, mpp) != (layer.drawings, layer.mpp):
        layer.drawings, layer.mpp = drawings, mpp
        layer.distances = [
            (distance.tumor_px, distance.ink_px, distance.in_words)
            for distance in (distances_on(slide, seen) if slide and mpp and measured else ())
        ]


class Annotator(QFrame):
    """The bar of drawing tools over a view, in sight while `toggle` is on.

    Its owner puts `layer` and `sketch` in the scene. Class, margin and label are the selected
    annotation's, or else those of the next one drawn.
    """

    undoable = pyqtSignal(object)
    """Carries the function that takes the change back."""
    mode_changed = pyqtSignal()

    def __init__(self, session: Session, view: SlideView, owner: QWidget) -> None:
        super().__init__()
        self._session = session
        self._view = view
        self._slide: SlideRecord | None = None
        self._usual = {Form.OUTLINE: Category.TUMOR, Form.LINE: Category.INK}
        self.layer = EditingLayer(self._pick, self._preview, self._reshape, self._present)
        self.sketch = SketchLayer(self._draw)
        self.toggle = action(owner, "Draw annotations", "Ctrl+D", self._toggled, checkable=True)
        self.delete = action(owner, "Delete the annotation", ["Del", "Backspace"], self._delete)
        self.redraw = action(self, "Redraw a stretch", "", self._toggle_redrawing, checkable=True)
        self._tools = {
            form: action(
                self, form.capitalize(), "", partial(self._choose_tool, form), checkable=True
            )
            for form in Form
        }
        self.category = choice(
            "Class", [(category, category) for category in Category], self._edited
        )
        self.margin = choice(
            "Margin", [(margin, margin) for margin in ("", *MARGINS)], self._edited
        )
        self.margin.setEditable(True)
        self.margin.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.label = QLineEdit()
        for field, name in ((self.label, "Label"), (self.margin.lineEdit(), "Margin")):
            assert field
            field.setAccessibleName(name)
            field.setPlaceholderText(name)
            field.editingFinished.connect(self._edited)
        self._redraw_button = tool(self.redraw, "Redraw")
        self._delete_button = tool(self.delete, "Delete")
        self.hint = ElidedLabel(role="faint")
        tools = row(*(tool(command, command.text()) for command in self._tools.values()), spacing=1)
        done = button("Done", self.toggle.trigger, "link")
        done.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        top = row(tools, self.category, self.margin, (self.label, 1), done, spacing=GAP)
        bottom = row((self.hint, 1), self._redraw_button, self._delete_button, spacing=TIGHT)
        bottom.setContentsMargins(GAP, 0, 0, 0)
        self.hint.setMinimumHeight(self._delete_button.sizeHint().height())
        self.setLayout(column(top, bottom, spacing=TIGHT))
        self.setContentsMargins(TIGHT, TIGHT, GAP, TIGHT)
        self.setProperty("role", "card")
        view.clicked_nothing.connect(partial(self._select, None))
        self.hide()

    @property
    def _selected(self) -> Annotation | None:
        return self._session.snapshot.annotations.get(self.layer.selected or 0)

    def show_slide(self, slide: SlideRecord | None, can_change: bool) -> None:
        is_another = (slide and slide.key) != (self._slide and self._slide.key)
        self._slide = slide
        show_annotations(self.layer, self._session, slide)
        if is_another:
            self.sketch.points_px = []
        if self.layer.selected not in self.layer.drawings:
            self.layer.selected = None
            self._stop_redrawing()
        self.toggle.setEnabled(can_change)
        if not can_change:
            self.put_away()
        self._present()

    def put_away(self) -> None:
        self.toggle.setChecked(False)
        self.redraw.setChecked(False)
        self.sketch.form, self.sketch.points_px = None, []
        self.layer.selected = None

    def _stop_redrawing(self) -> None:
        if self.redraw.isChecked():
            self.redraw.setChecked(False)
            self.sketch.form, self.sketch.points_px = None, []

    def _toggle_redrawing(self) -> None:
        self.sketch.form = Form.LINE if self.redraw.isChecked() else None
        self.sketch.points_px = []
        self.mode_changed.emit()

    def _present(self) -> None:
        selected = self._selected
        self.setVisible(self.toggle.isChecked())
        self.delete.setEnabled(selected is not None)
        self.delete.setIconText("Delete point" if self.layer.vertex else "Delete")
        self.redraw.setEnabled(bool(selected and selected.drawing.shape.form in _HOW_TO_REDRAW))
        self._redraw_button.setVisible(self.redraw.isEnabled())
        self._delete_button.setVisible(self.delete.isEnabled())
        self.layer.shows_handles = not self.redraw.isChecked()
        for form, command in self._tools.items():
            command.setChecked(form == self.sketch.form and not self.redraw.isChecked())
        if selected and not (self.label.isModified() and self.label.hasFocus()):
            select(self.category, selected.drawing.category)
            self.margin.setCurrentText(selected.drawing.margin)
            self.label.setText(selected.drawing.label)
        self.margin.setVisible(self.category.currentData() == Category.INK)
        self.sketch.color = ANNOTATION[self.category.currentData()]
        self.hint.setText(self._hint() if self.toggle.isChecked() else "")
        self._view.update()

    def _hint(self) -> str:
        selected = self._selected
        if selected and self.redraw.isChecked():
            return _HOW_TO_REDRAW[selected.drawing.shape.form]
        if self.sketch.form:
            return _HOW_TO_DRAW[self.sketch.form] + " The right button pans."
        if self.layer.vertex:
            return "Drag this point, or delete it. Zoom in for finer points."
        if selected:
            can_grow = selected.drawing.shape.form in _HOW_TO_REDRAW
            how = "Drag a point, or the edge to add one." if can_grow else "Drag either end."
            return f"{self._about(selected)} {how}"
        return "Choose a shape to draw, or click an annotation's edge to change it."

    def _about(self, annotation: Annotation) -> str:
        shape, size = annotation.drawing.shape, ""
        if (mpp := self.layer.mpp) and shape.form == Form.OUTLINE:
            size = f" of {shape.area_um2(mpp) / 1e6:.3g} mm²"
        elif mpp:
            size = f" of {length_in_words(shape.length_um(mpp))}"
        author = self._session.snapshot.readers[annotation.reader]
        when = "blind" if annotation.blind else "not blind"
        return f"{shape.form.capitalize()}{size} by {author}, {when}."

    def _toggled(self) -> None:
        if not self.toggle.isChecked():
            self.put_away()
        elif not self.layer.drawings:
            self._choose_tool(Form.OUTLINE)
        self.mode_changed.emit()

    def _choose_tool(self, form: Form) -> None:
        self._store_fields()
        self._stop_redrawing()
        self.sketch.form = None if form == self.sketch.form else form
        self.sketch.points_px = []
        self.layer.selected = None
        select(self.category, self._usual.get(form, Category.OTHER))
        self.margin.setCurrentText("")
        self.label.clear()
        self.mode_changed.emit()

    def _pick(self, key: int) -> None:
        if self.toggle.isEnabled():
            self.toggle.setChecked(True)
            self._select(key)

    def _select(self, key: int | None) -> None:
        if key != self.layer.selected:
            self.layer.selected = key
            self.label.clear()
            self.mode_changed.emit()

    def _described(self, shape: Shape) -> Drawing:
        category = Category(self.category.currentData())
        return Drawing(shape, category, self.label.text(), self.margin.currentText())

    def _draw(self, form: Form, points_px: list[Point]) -> None:
        if self.redraw.isChecked() and (was := self._selected):
            reach_px = _REDRAW_REACH * self._view.camera.downsample
            shape = redrawn(was.drawing.shape, points_px, reach_px)
            self._stop_redrawing()
            self._reshape(shape)
        elif self._slide:
            drawing = self._described(Shape.through(form, points_px))
            key = self._session.do(annotations.draw, self._slide.key, drawing)
            self.undoable.emit(partial(self._session.do, annotations.delete, key))
            self._usual[form] = drawing.category
            self.sketch.form = None
            self._select(key)

    def _preview(self, draft: Shape) -> None:
        """Show the selected annotation as it is being dragged, and its distance to ink."""
        seen = [
            replace(drawn, drawing=replace(drawn.drawing, shape=draft))
            if drawn.key == self.layer.selected
            else drawn
            for drawn in _visible_on(self._session, self._slide)
        ]
        _show(self.layer, self._slide, seen, measured=len(seen) <= _MOST_MEASURED_LIVE)

    def _reshape(self, draft: Shape) -> None:
        self.layer.drawings = {}  # a preview must not outlast an edit that is refused
        try:
            if (was := self._selected) and (shape := mended(draft)) != was.drawing.shape:
                self._session.do(annotations.reshape, was.key, shape)
                self.undoable.emit(partial(self._session.do, annotations.restore, was))
        finally:
            self.mode_changed.emit()

    def _store_fields(self) -> None:
        if (was := self._selected) and self._slide:
            drawing = annotations.checked(self._described(was.drawing.shape), self._slide.bounds_px)
            if drawing != was.drawing:
                self._session.do(annotations.change, was.key, drawing)
                self.undoable.emit(partial(self._session.do, annotations.restore, was))

    def _edited(self) -> None:
        self._store_fields()
        if self.category.hasFocus() or self.label.hasFocus() or self.margin.hasFocus():
            self._view.setFocus()  # so that the next key is a command again
        self._present()

    def _delete(self) -> None:
        if shape := self.layer.without_vertex():
            self._reshape(shape)
        elif was := self._selected:
            self._session.do(annotations.delete, was.key)
            self.undoable.emit(partial(self._session.do, annotations.restore, was))
