"""What an import asks only when its files call for it: the laser, and whether grades were blind."""

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QFrame, QLineEdit, QRadioButton

from core.errors import UserError
from core.importing.changes import FINDING, Plan
from core.study.records import Blindness
from core.words import count, listing
from gui.widgets import STRETCH, button, column, label, row


class _Question(QFrame):
    answered = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.hide()


class LaserQuestion(_Question):
    """Asks for the laser's wavelength, and answers with it in nm."""

    def __init__(self) -> None:
        super().__init__()
        self.wavelength = QLineEdit()
        self.wavelength.setAccessibleName("Laser wavelength in nm")
        self.wavelength.setPlaceholderText("as in 785.0")
        self.wavelength.setMaximumWidth(110)
        self.wavelength.returnPressed.connect(self._answer)
        words = label(
            "Some spectra are in nm. What is the laser's exact wavelength? An error of 0.1 nm "
            "moves every band by 2 to 4 cm⁻¹.",
            wrap=True,
        )
        convert = button("Convert", self._answer)
        self.setLayout(row((words, 1), self.wavelength, label("nm"), convert, margin=6))

    def _answer(self) -> None:
        text = self.wavelength.text().lower().removesuffix("nm").replace(",", ".")
        try:
            laser_nm = float(text)
        except ValueError as error:
            raise UserError("Give the laser's wavelength as a number of nm.") from error
        self.answered.emit(laser_nm)


class BlindQuestion(_Question):
    """Asks whether the grades were given blind, and answers with what `Options.changed` takes."""

    def __init__(self) -> None:
        super().__init__()
        self.words = label(wrap=True)
        self.no = QRadioButton("No, or not sure: they do not count in accuracy")
        self.yes = QRadioButton("Yes: they count in accuracy, and my statement is recorded")
        self.no.setChecked(True)
        self.yes.toggled.connect(lambda on: self.answered.emit({"graded_blind": on}))
        self.setLayout(column(self.words, row(self.no, self.yes, STRETCH, spacing=18), margin=6))

    def ask_about(self, plan: Plan) -> None:
        grades = plan.blindness[Blindness.NOT_BLIND] + plan.blindness[Blindness.STATED]
        drawn = sum(
            len(drawn_plan.annotations) for drawn_plan in plan.drawn if drawn_plan.was_scored
        )
        margins = plan.margin_blindness.total() - plan.margin_blindness[Blindness.BLIND]
        sizes = {"grade": grades, "annotation": drawn, FINDING: margins}
        late = [count(size, what) for what, size in sizes.items() if size]
        self.words.setText(
            f"The model has already scored the targets of {listing(late)}. Did whoever gave them "
            "do so without seeing any result?"
        )
        self.setVisible(bool(late))
