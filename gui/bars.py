"""The bars around a study's pages: the four places above, and the status below."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import QEvent, QObject, Qt, QTimer, pyqtSignal
from PyQt6.QtWidgets import QFrame, QSizePolicy, QTabBar, QWidget

from core.results.progress import fields_to_grade, targets_to_review
from core.words import short
from gui.messages import tell
from gui.session import Session
from gui.status import Notice, StatusLine
from gui.tokens import PAD
from gui.widgets import STRETCH, button, label, row, set_role, tooltip

PLACES = ("patients", "grade", "review", "model")
_MESSAGE_MS = 12_000
_COUNT_AFTER_MS = 250


class TopBar(QFrame):
    """The four places, each with how much waits there; a passing message; the reader."""

    chosen = pyqtSignal(str)

    def __init__(self, session: Session, job: QWidget, change_reader: Callable[[], object]) -> None:
        super().__init__()
        self._session = session
        self.setProperty("role", "top")
        self.tabs = QTabBar()
        self.tabs.setObjectName("places")
        self.tabs.setExpanding(False)
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name in PLACES:
            self.tabs.addTab(name.capitalize())
        # Also a click on the current tab, which leads back from a case to the list.
        self.tabs.tabBarClicked.connect(self._clicked, Qt.ConnectionType.QueuedConnection)
        self.tabs.installEventFilter(self)
        self.waiting = {"grade": 0, "review": 0}
        self._badges = {place: label(role="count") for place in self.waiting}
        self.message, self._fading = label(wrap=True), QTimer(self)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._fading.timeout.connect(self.message.clear)
        self.reader = button("", change_reader, "quiet")
        self.reader.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.reader.setToolTip("Change, add or rename a reader")
        simulated = label("Simulated data  ·", "caution")
        layout = row(self.tabs, (self.message, 1), job, simulated, self.reader, spacing=8)
        layout.setContentsMargins(0, 0, PAD, 0)
        self.setLayout(layout)
        simulated.setVisible(session.view.simulated)
        self._counting = QTimer(self)  # a little later, so that no key press waits for it
        self._counting.setSingleShot(True)
        self._counting.timeout.connect(self._count)
        session.changed.connect(partial(self._counting.start, _COUNT_AFTER_MS))
        session.changed.connect(self._name_reader)
        session.reader_changed.connect(self.show_reader)
        self.show_reader()

    def _clicked(self, index: int) -> None:
        if index >= 0:
            self.chosen.emit(PLACES[index])

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """Swallow the wheel, which would move the mark and leave the page."""
        return event is not None and event.type() == QEvent.Type.Wheel

    def mark(self, place: str) -> None:
        self.tabs.setCurrentIndex(PLACES.index(place))

    def show_reader(self) -> None:
        self._name_reader()
        self._count()

    def _name_reader(self) -> None:
        self.reader.setText(f"Reader: {short(self._session.reader_name, 30)}".replace("&", "&&"))

    def _count(self) -> None:
        view = self._session.view
        self.waiting = {"grade": fields_to_grade(view), "review": targets_to_review(view)}
        for place, number in self.waiting.items():
            badge = self._badges[place]
            badge.setText(f"{number:,}")
            badge.adjustSize()
            index, side = PLACES.index(place), QTabBar.ButtonPosition.RightSide
            self.tabs.setTabButton(index, side, None)  # or it would keep the old width
            self.tabs.setTabButton(index, side, badge if number else None)

    def say(self, text: str) -> None:
        """Show a message for a while. Two lines fit, and the tooltip has the whole text."""
        room_px = int(1.8 * self.message.width())
        metrics = self.message.fontMetrics()
        self.message.setText(metrics.elidedText(text, Qt.TextElideMode.ElideRight, room_px))
        self.message.setToolTip(tooltip(text))
        self._fading.start(_MESSAGE_MS)


class StatusBar(QFrame):
    """The current page's standing notices, and whether the last change was saved."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("role", "bottom")
        self._line: StatusLine | None = None
        self._seat = row()
        self.saved, self.read_only = label(), StatusLine()
        layout = row(self._seat, STRETCH, self.read_only, self.saved, spacing=PAD)
        layout.setContentsMargins(PAD, 0, PAD, 0)
        self.setLayout(layout)
        self.setFixedHeight(self.fontMetrics().height() + 12)
        if why := session.study.read_only:
            explain = partial(tell, self, f"This window is read-only, because {why}.")
            self.read_only.say("", Notice(f"Read-only: {why}", explain, is_warning=True))
            self.saved.hide()
        session.stored.connect(self._show_saved)
        self._show_saved(True)

    def seat(self, line: StatusLine | None) -> None:
        """Show this page's line in place of the last one."""
        if self._line:
            self._seat.removeWidget(self._line)
            self._line.hide()  # or a pending show would make it a window
            self._line.setParent(None)
        self._line = line
        if line:
            self._seat.addWidget(line)
            line.show()

    def _show_saved(self, is_saved: bool) -> None:
        self.saved.setText("✓ Saved" if is_saved else "✗ The last change was NOT saved")
        set_role(self.saved, "faint" if is_saved else "bad")
