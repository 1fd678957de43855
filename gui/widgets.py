"""Small parts that pages and dialogs are built from. They show users' text as plain text."""

import html
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QEvent, QMimeData, QSize, Qt
from PyQt6.QtGui import QAction, QKeySequence, QPainter, QPaintEvent
from PyQt6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from gui.icons import named_icon
from gui.tokens import GAP, PAD

Offer = tuple[str, Callable[[], object]]
"""A button's text and what it does."""
STRETCH = None
_LINE_PX = 700
"""The longest line of centered words that is still easy to read."""


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    return made


def section(title: str) -> QLabel:
    """Make the small heading over a part of a card."""
    return label(title.upper(), "section")


class ElidedLabel(QLabel):
    """One line of plain text that is cut short where it does not fit. The tooltip has it all."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self._explanation = ""
        self.setText(text)

    def explain(self, explanation: str) -> None:
        """Add a standing explanation to the tooltip."""
        self._explanation = explanation

    def setText(self, text: str | None) -> None:
        super().setText(text)
        self.setToolTip(tooltip(text or "", self._explanation))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        room = self.contentsRect()
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, room.width() + 1
        )
        with QPainter(self) as painter:
            painter.drawText(room, self.alignment(), text)


def tooltip(*lines: str) -> str:
    """Make a tooltip of plain lines. Qt would otherwise take a user's "<b>" for markup."""
    return "".join(f"<div>{html.escape(line)}</div>" for line in lines if line)


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role and (style := widget.style()):
        widget.setProperty("role", role)
        style.unpolish(widget)
        style.polish(widget)
        QApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))  # for its new padding


def button(text: str, then: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: then())
    return made


def menu_button(text: str, menu: QMenu, role: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setMenu(menu)
    return made


def action(
    owner: QWidget,
    text: str,
    keys: str | Sequence[str],
    then: Callable[[], object],
    checkable: bool = False,
    repeats: bool = False,
) -> QAction:
    """Add a command to `owner`, whose keys work while the owner is visible.

    Held down, they act once unless it `repeats`.
    """
    made = QAction(text, owner)
    made.setShortcuts(
        [QKeySequence(key) for key in ([keys] if isinstance(keys, str) else keys) if key]
    )
    made.setCheckable(checkable)
    made.setAutoRepeat(repeats)
    made.triggered.connect(lambda: then())
    owner.addAction(made)
    return made


def tool(of: QAction, text: str = "", icon: str = "") -> QToolButton:
    """Make a small button for a command, with a short text or an icon's name."""
    if icon:
        of.setIcon(named_icon(icon))
        of.setIconVisibleInMenu(False)
    keys = of.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    of.setIconText(text)
    of.setToolTip(f"{of.text()} ({keys})" if keys else of.text())
    made = QToolButton()
    made.setDefaultAction(of)
    made.setAutoRaise(True)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return made


def menu_tool(menu: QMenu, name: str, text: str = "", icon: str = "") -> QToolButton:
    """Make a small button that opens a menu. Its `name` is its tooltip."""
    made = tool(QAction(name, menu), text, icon)
    made.setMenu(menu)
    made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return made


def choice(
    name: str, options: Iterable[tuple[str, Any]] = (), then: Callable[[], object] | None = None
) -> QComboBox:
    made = QComboBox()
    made.setAccessibleName(name)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setMinimumContentsLength(7)
    made.setMaxVisibleItems(20)
    set_options(made, options)
    if then:
        made.activated.connect(lambda: then())
    return made


def set_options(box: QComboBox, options: Iterable[tuple[str, Any]]) -> None:
    """Replace a box's options, and keep the choice if it is still on offer."""
    chosen, wanted = box.currentData(), list(options)
    if wanted == [(box.itemText(i), box.itemData(i)) for i in range(box.count())]:
        return
    box.clear()
    for text, value in wanted:
        box.addItem(text, value)
    select(box, chosen)
    if view := box.view():
        view.setMinimumWidth(min(view.sizeHintForColumn(0) + 30, 500))


def select(box: QComboBox, value: object) -> None:
    box.setCurrentIndex(next((i for i in range(box.count()) if box.itemData(i) == value), 0))


Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None


def _fill(layout: QBoxLayout, parts: Sequence[Part], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)
    return layout


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    """Lay parts out in a row. Each is a widget or layout, a pair with its stretch, or STRETCH."""
    return _fill(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _fill(QVBoxLayout(), parts, margin, spacing)


def boxed(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def card(*parts: Part, margin: int = PAD, spacing: int = 6, role: str = "card") -> QFrame:
    """Put parts in a column on a ground of their own. A page is a few cards."""
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(column(*parts, margin=margin, spacing=spacing))
    return made


def float_over(view: QWidget, *tools: QWidget) -> None:
    """Lay tools over the top left corner of a view that fills its parent.

    They are the parent's, so a picture of the view is without them.
    """
    bar = card(row(*tools, spacing=1), margin=2, role="floating")
    bar.setParent(view.parentWidget())
    bar.move(GAP, GAP)
    if layout := bar.layout():
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)


def scrolling(layout: QLayout) -> QScrollArea:
    """Let a layout scroll up and down when the window is too low for it."""
    made = QScrollArea()
    made.setWidgetResizable(True)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroll_in(made, layout)
    return made


def scroll_in(area: QScrollArea, layout: QLayout) -> None:
    """Give a scroll area its content, which has no ground of its own."""
    content = boxed(layout)
    for part in filter(None, (content, area.viewport())):
        part.setProperty("role", "scrolled")
    area.setWidget(content)


def dropped_paths(data: QMimeData | None) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()] if data else []


class _Offers(QWidget):
    def __init__(self, first_role: str = "") -> None:
        super().__init__()
        self._offers: Sequence[Offer] = ()
        self._buttons = [button("", lambda n=n: self._offers[n][1]()) for n in range(3)]  # type: ignore[misc]
        self._buttons[0].setProperty("role", first_role)
        self.setLayout(row(*self._buttons))

    def offer(self, offers: Sequence[Offer]) -> None:
        self._offers = offers
        for index, offer_button in enumerate(self._buttons):
            offer_button.setText(offers[index][0] if index < len(offers) else "")
            offer_button.setVisible(index < len(offers))


class Banner(QFrame):
    """A notice with what can be done about it. Hidden while it has nothing to say."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.words, self._offers = label(wrap=True), _Offers()
        layout = row((self.words, 1), self._offers)
        layout.setContentsMargins(10, 4, 4, 4)
        self.setLayout(layout)
        self.say("")

    def say(self, text: str, *offers: Offer) -> None:
        self.words.setText(text)
        self._offers.offer(offers)
        self.setVisible(bool(text))


class EmptyState(QWidget):
    """Says what to do next, and has the button for it."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.words = label(role="answer", wrap=True), label(role="faint", wrap=True)
        self._offers = _Offers("primary")
        for text in (self.title, self.words):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = row(STRETCH, self._offers, STRETCH)
        self.words.setMaximumWidth(_LINE_PX)
        words = row(STRETCH, (self.words, 100), STRETCH, spacing=0)
        self.setLayout(column(STRETCH, self.title, words, buttons, STRETCH, margin=30, spacing=12))

    def say(self, title: str, text: str, *offers: Offer) -> None:
        self.title.setText(title)
        self.words.setText(text)
        self._offers.offer(offers)
