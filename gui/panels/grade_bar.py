"""The grades, as keys and buttons."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtWidgets import QWidget

from core.study.records import NOT_ASSESSABLE, QUINTILES, grade_in_words
from gui.widgets import action, button, row

EXCLUDE = -2
_KEYS = {
    **{grade: str(index) for index, grade in enumerate(QUINTILES)},
    NOT_ASSESSABLE: "X",
    EXCLUDE: "E",
}
_WITHOUT_SLIDES = {0: "Normal", 100: "Tumor"}


def grade_name(grade: int | None, has_slides: bool) -> str:
    if grade is None or (has_slides and grade in QUINTILES):
        return grade_in_words(grade)
    return {**_WITHOUT_SLIDES, NOT_ASSESSABLE: "n/a", EXCLUDE: "Exclude"}.get(grade, f"{grade}%")


class GradeBar(QWidget):
    def __init__(self, chosen: Callable[[int], None], with_exclusion: bool = False) -> None:
        super().__init__()
        grades = [grade for grade in _KEYS if with_exclusion or grade != EXCLUDE]
        self.keys = {
            grade: action(self, "", _KEYS[grade], partial(chosen, grade)) for grade in grades
        }
        self.buttons = {grade: button("", partial(self._clicked, grade), "key") for grade in grades}
        self._shown: int | None = None
        for grade_button in self.buttons.values():
            grade_button.setCheckable(True)
            grade_button.installEventFilter(self)
            grade_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.buttons[NOT_ASSESSABLE].setToolTip("Not assessable")
        self.setLayout(row(*self.buttons.values(), spacing=4))

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """Swallow the second half of a double-click, which would grade the next field unseen."""
        return event is not None and event.type() == QEvent.Type.MouseButtonDblClick

    def _clicked(self, grade: int) -> None:
        # A button lights up for what was stored, never merely for having been pressed.
        self.buttons[grade].setChecked(grade == self._shown)
        self.keys[grade].trigger()

    def show_grade(self, shown: int | None, has_slides: bool, enabled: bool) -> None:
        self._shown = shown
        for grade, grade_button in self.buttons.items():
            name, offered = grade_name(grade, has_slides), has_slides or grade not in (25, 50, 75)
            grade_button.setText(f"{name}\nkey {_KEYS[grade]}")
            grade_button.setChecked(grade == shown)
            grade_button.setEnabled(enabled)
            grade_button.setVisible(offered)
            self.keys[grade].setText(
                {NOT_ASSESSABLE: "Not assessable", EXCLUDE: name}.get(
                    grade, f"Grade {name.lower()}"
                )
            )
            self.keys[grade].setVisible(offered)
            self.keys[grade].setEnabled(enabled and offered)
