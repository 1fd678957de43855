"""What only the user can say of a QuPath file: what a class means, and which scene it is on."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from PyQt6.QtCore import QEvent, QObject, pyqtSignal
from PyQt6.QtWidgets import QComboBox, QFormLayout, QFrame, QScrollArea, QWidget

from core.actions.annotations import check_classes
from core.errors import UserError
from core.importing.changes import Plan
from core.importing.entries import Options
from core.results.cases.case import Case
from core.review.unchecked_classes import in_words, likely_category
from core.slides.scenes import WHOLE_SLIDE
from core.slides.shapes import Category
from core.study.records import Annotation
from core.words import count
from gui.dialogs.form import FormDialog
from gui.session import Session
from gui.widgets import choice, column, label, select

_MEANINGS = {
    Category.TUMOR: "Tumor, of no stated kind",
    Category.INVASIVE: "Invasive tumor",
    Category.IN_SITU: "In situ tumor, such as DCIS",
    Category.LCIS: "LCIS, which makes no margin positive",
    Category.HEALTHY: "Healthy tissue",
    Category.INK: "Ink on a margin",
    Category.NECROSIS: "Necrosis",
    Category.OTHER: "Something else, which counts for nothing",
}
_FEWEST_ROWS, _MOST_ROWS = 2, 6


class _WheelGuard(QObject):
    """Lets the wheel scroll the questions, where it would answer the one under the pointer."""

    def eventFilter(self, _box: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()
        return True


def _class_choice(name: str, chosen: Category | None) -> QComboBox:
    box = choice(name, [("Choose…", None), *((words, c) for c, words in _MEANINGS.items())])
    box.setMinimumContentsLength(34)
    select(box, chosen)
    return box


def _scrolling(boxes: Mapping[str, QComboBox], area: QScrollArea, most_rows: int) -> None:
    """Show the boxes under each other, each after its title."""
    rows, grid = QWidget(), QFormLayout()
    grid.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.FieldsStayAtSizeHint)
    grid.setContentsMargins(0, 0, 0, 0)
    for title, box in boxes.items():
        box.installEventFilter(_WheelGuard(box))
        grid.addRow(label(title), box)
    rows.setLayout(grid)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidgetResizable(True)
    area.setWidget(rows)
    rows.setAutoFillBackground(False)
    area.setStyleSheet("QScrollArea, QScrollArea > QWidget { background: transparent }")
    row_px = rows.sizeHint().height() / len(boxes)
    area.setMinimumHeight(round(row_px * min(len(boxes), _FEWEST_ROWS)))
    area.setMaximumHeight(round(row_px * min(len(boxes), most_rows)))
    area.setMinimumWidth(min(rows.sizeHint().width() + 20, 900))


class QuPathQuestions(QFrame):
    """The import dialog's questions. It answers with what `Options.changed` takes."""

    answered = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.words, self._area = label(wrap=True), QScrollArea()
        self.boxes: dict[str, QComboBox] = {}
        self.setLayout(column(self.words, self._area, margin=6))
        self.hide()

    def ask_about(self, plan: Plan, options: Options) -> None:
        boxes, said = {}, []
        if plan.scene_count:
            said.append(
                "QuPath opens each scene of this slide as an image of its own. "
                "On which was the file drawn?"
            )
            boxes["Drawn on"] = self._scene_choice(plan.scene_count, options.scene)
        if plan.classes.asked:
            said.append(
                "What do these classes from QuPath mean? A margin may depend on it. "
                "The study remembers your answers."
            )
        for name, number in plan.classes.asked.items():
            box = _class_choice(name, options.classes.get(name))
            box.activated.connect(partial(self._answer_class, name, box))
            boxes[f'"{name}" ({count(number, "annotation")})'] = box
        # Kept if they are the same, or each answer would lose the focus and the scrolling.
        if boxes and (self.isHidden() or boxes.keys() != self.boxes.keys()):
            self.boxes = boxes
            _scrolling(boxes, self._area, _MOST_ROWS)
        self.words.setText(" ".join(said))
        self.setVisible(bool(boxes))

    def _scene_choice(self, scene_count: int, chosen: int | None) -> QComboBox:
        scenes = [(f"Scene #{number}", number) for number in range(1, scene_count + 1)]
        box = choice("Scene", [("Choose…", None), *scenes, ("All scenes together", WHOLE_SLIDE)])
        box.setMinimumContentsLength(34)
        box.activated.connect(lambda: self.answered.emit({"scene": box.currentData()}))
        select(box, chosen)
        return box

    def _answer_class(self, name: str, box: QComboBox, _index: int) -> None:
        chosen = box.currentData()
        self.answered.emit({"classes": {name: chosen and Category(chosen)}})


def check_case(parent: QWidget, session: Session, case: Case) -> None:
    """Ask for the classes of the annotations that an earlier version stored for this case."""
    alike: dict[str, list[Annotation]] = defaultdict(list)
    for annotation in case.unchecked:
        slide = case.snapshot.slides[annotation.slide].name
        alike[f"{slide}: {in_words(annotation.drawing)}"].append(annotation)
    boxes = {
        title: _class_choice(title, likely_category(group[0].drawing, case.snapshot.settings))
        for title, group in alike.items()
    }

    def apply() -> None:
        if not all(box.currentData() for box in boxes.values()):
            raise UserError("Choose a class on each line.")
        chosen = {a.key: Category(boxes[t].currentData()) for t in alike for a in alike[t]}
        session.do(check_classes, chosen)

    intro = (
        "Say what these annotations are. If a line stands for both DCIS and LCIS, first change the "
        "LCIS on the slide, or import the QuPath file again. A signed report then needs amending."
    )
    counted = {f"{title} ({len(alike[title]):,})": box for title, box in boxes.items()}
    _scrolling(counted, area := QScrollArea(), 2 * _MOST_ROWS)
    FormDialog(parent, "Check the classes", intro, {"": area}, apply).run()
