"""The grades, as keys and buttons."""

from collections.abc import Callable, Container
from functools import partial

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QMouseEvent, QPaintEvent
from PyQt6.QtWidgets import QPushButton, QStyle, QStyleOptionButton, QStylePainter, QWidget

from core.review.grade_words import grade_name
from core.study.records import NOT_ASSESSABLE, QUINTILES
from gui.theme import color
from gui.tokens import GAP, TIGHT
from gui.widgets import action, row

EXCLUDE = -2
_KEYS = {
    **{grade: str(index) for index, grade in enumerate(QUINTILES)},
    NOT_ASSESSABLE: "X",
    EXCLUDE: "E",
}


class KeyButton(QPushButton):
    """A button that shows its key, set apart so that "25%" and "1" do not read as one number."""

    def __init__(self, key: str, then: Callable[[], object], role: str = "key") -> None:
        super().__init__()
        self.key = key
        self.setProperty("role", role)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip(f"Key: {key}")
        self.clicked.connect(lambda: then())

    @property
    def _cap_px(self) -> int:
        return self.fontMetrics().horizontalAdvance(self.key) + GAP

    def sizeHint(self) -> QSize:
        return super().sizeHint() + QSize(self._cap_px + GAP, 0)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        option, metrics = QStyleOptionButton(), self.fontMetrics()
        self.initStyleOption(option)
        is_filled = self.isEnabled() and (self.isChecked() or self.property("role") == "primary")
        text_px = metrics.horizontalAdvance(self.text())
        box = self.rect().adjusted((self.width() - text_px - self._cap_px - 6) // 2, 0, 0, 0)
        cap = box.adjusted(text_px + 6, (box.height() - metrics.height()) // 2, 0, 0)
        cap.setSize(QSize(self._cap_px, metrics.height()))
        with QStylePainter(self) as painter:
            painter.drawControl(QStyle.ControlElement.CE_PushButtonBevel, option)
            painter.setRenderHint(painter.RenderHint.Antialiasing)
            ink = "text" if self.isEnabled() else "faint"
            painter.setPen(color("on_filled" if is_filled else ink))
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, self.text())
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(color("filled_hover" if is_filled else "indeterminate_ground"))
            painter.drawRoundedRect(cap, 3, 3)
            painter.setPen(color("on_filled" if is_filled else "indeterminate"))
            painter.drawText(cap, Qt.AlignmentFlag.AlignCenter, self.key)

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        """Swallow the second half of a double-click, which would act on the next field unseen."""


class GradeBar(QWidget):
    def __init__(self, chosen: Callable[[int], None], with_exclusion: bool = False) -> None:
        super().__init__()
        grades = [grade for grade in _KEYS if with_exclusion or grade != EXCLUDE]
        self.keys = {
            grade: action(self, "", _KEYS[grade], partial(chosen, grade)) for grade in grades
        }
        self.buttons = {
            grade: KeyButton(_KEYS[grade], partial(self._clicked, grade)) for grade in grades
        }
        self._shown: int | None = None
        for grade_button in self.buttons.values():
            grade_button.setCheckable(True)
        self.setLayout(row(*self.buttons.values(), spacing=TIGHT + 2))

    def _clicked(self, grade: int) -> None:
        # A button lights up for what was stored, never merely for having been pressed.
        self.buttons[grade].setChecked(grade == self._shown)
        self.keys[grade].trigger()

    def show_grade(
        self, shown: int | None, has_slides: bool, enabled: bool, keys_only: Container[int] = ()
    ) -> None:
        """Light up the grade that is `shown`. Those in `keys_only` get no button."""
        self._shown = shown
        for grade, grade_button in self.buttons.items():
            offered = has_slides or grade not in (25, 50, 75)
            name = "Exclude" if grade == EXCLUDE else grade_name(grade, has_slides).capitalize()
            grade_button.setText(name.removesuffix(" tumor"))
            grade_button.setChecked(grade == shown)
            grade_button.setEnabled(enabled)
            grade_button.setVisible(offered and grade not in keys_only)
            self.keys[grade].setText(f"Grade {name.lower()}" if grade in QUINTILES else name)
            self.keys[grade].setVisible(offered)
            self.keys[grade].setEnabled(enabled and offered)
