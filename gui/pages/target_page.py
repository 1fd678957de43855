"""What Grade, Consensus and Review share: a list of targets, the slide, the spectrum, and undo."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from PyQt6.QtCore import QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QWIDGETSIZE_MAX, QSplitter, QStackedWidget, QWidget

from core.review.worklist import Row
from core.study.on_slides import slides_for
from core.unchanged import ForEach
from gui.panels.list_filter import ListFilter
from gui.panels.photo import PhotoPanel
from gui.panels.slide import SlidePane
from gui.panels.spectrum import SpectrumPanel
from gui.panels.tissue import TissueButton
from gui.panels.worklist import Line, Worklist
from gui.session import Session, Undo
from gui.slide_view.overlays import Marker
from gui.status import StatusLine
from gui.tokens import GAP, PAD, TIGHT
from gui.widgets import (
    ElidedLabel,
    EmptyState,
    Part,
    action,
    boxed,
    card,
    choice,
    column,
    scrolling,
    set_options,
)

_SPECTRUM_PX = 300


class _Whereabouts(NamedTuple):
    key: int
    slide: int | None
    patient: int | None
    patient_label: str


def _whereabouts(row: Row) -> _Whereabouts:
    slide = row.slide.key if row.slide else None
    return _Whereabouts(row.key, slide, row.target.patient, row.patient)


class TargetPage(QWidget):
    """A page that works through targets. It follows the study only while it is `active`."""

    wants = pyqtSignal(str)
    """The name of a command of the window, such as "import"."""

    name = ""
    header: Sequence[str] = ()
    column_widths = (280, 670, 384)

    def __init__(self, session: Session, blind: bool) -> None:
        super().__init__()
        self.session, self.active = session, False
        self.key: int | None = getattr(session.place, self.name)
        self.undo_stack: list[Undo] = []
        self.list = Worklist(self.header, self.cell)
        self.slide, self.spectrum = SlidePane(session, self.marker), SpectrumPanel(session, blind)
        self.title, self.status = ElidedLabel(role="faint"), StatusLine()
        self.photo = PhotoPanel(session, self.marker)
        self.photo.picked.connect(self.go_to)
        self.tissue = TissueButton(session)
        self.patient = choice("Patient", then=self.filter_changed)
        self.filter = ListFilter(self.filter_changed)
        self.search = self.filter.search
        self.empty, self.stack = EmptyState(), QStackedWidget()
        self.spectrum_seat = column()
        """The spectrum's place in the right card. Without slides it takes the slide's instead."""
        self._wide_seat = column()
        self._wide_card = card(self._wide_seat)
        self._on_show: list[Row] = []
        self._whereabouts_of = ForEach(_whereabouts)
        self._indexed: list[_Whereabouts] | None = None
        self._keys: set[int] = set()
        self._by_slide: dict[int | None, list[int]] = {}
        """The places in `_on_show` of each slide's targets."""

        self.undo = action(self, "Undo", "Ctrl+Z", self._undo)
        self.navigation = [
            action(self, "Next target", ["N", "PgDown"], partial(self.step, 1), repeats=True),
            action(self, "Previous target", ["P", "PgUp"], partial(self.step, -1), repeats=True),
            action(
                self,
                "Search",
                QKeySequence(QKeySequence.StandardKey.Find).toString(),
                lambda: self.search.setFocus(Qt.FocusReason.ShortcutFocusReason),
            ),
        ]
        action(self, "Back to the slide", "Esc", self._escape)
        self.list.chosen.connect(self.go_to)
        self.search.returnPressed.connect(self.take_focus)
        self.slide.picked.connect(self.go_to)
        self.slide.undoable.connect(self.remember)
        self.slide.wants_import.connect(self.asking_for("import"))
        session.changed.connect(self.refresh)
        session.passed_no_return.connect(self.forget_undo)

    def arrange(self, over_list: Sequence[Part], bar: QWidget, beside: Sequence[Part]) -> None:
        """Lay out three columns: the list, the slide over its `bar`, and what is `beside` it."""
        self.beside = scrolling(column(self.title, *beside, margin=PAD - 1, spacing=TIGHT))
        left = card(self.filter, *over_list, (self.list, 1), margin=GAP)
        middle = column((self.slide, 1), (self._wide_card, 1), card(bar, margin=10), spacing=GAP)
        splitter = QSplitter()
        splitter.setChildrenCollapsible(False)
        splitter.setHandleWidth(GAP)
        right = card(self.beside, margin=0)
        right.setMinimumWidth(360)
        for part in (left, boxed(middle), right):
            splitter.addWidget(part)
        splitter.setStretchFactor(1, 5)
        splitter.setStretchFactor(2, 2)
        splitter.setSizes(self.column_widths)
        self.stack.addWidget(splitter)
        self.stack.addWidget(card(self.empty))
        self.setLayout(column((self.stack, 1), margin=GAP))

    def asking_for(self, command: str) -> Callable[[], None]:
        return partial(self.wants.emit, command)

    # What each page supplies

    def cell(self, row: Row, column: int, role: int) -> Any:
        raise NotImplementedError

    def marker(self, row: Row, at_px: QPointF) -> Marker:
        raise NotImplementedError

    def rows_on_show(self) -> list[Row]:
        """Return every target that this page may show, in order of id."""
        raise NotImplementedError

    def listed(self, rows: list[Row]) -> Sequence[Line]:
        raise NotImplementedError

    def is_due(self, row: Row) -> bool:
        raise NotImplementedError

    def present(self, row: Row | None) -> None:
        raise NotImplementedError

    def explain_emptiness(self, rows: list[Row]) -> bool:
        """Fill in `empty` and return True, if there is nothing to work on."""
        raise NotImplementedError

    def commands(self) -> list[QAction]:
        raise NotImplementedError

    def save_typed(self) -> None:
        """Store what was typed for the current target, before it gives way to another."""

    def menus(self, of_target: Sequence[QAction]) -> dict[str, list[Sequence[QAction]]]:
        """Return the groups of commands that this page adds to the window's menus."""
        return {
            "&Target": [self.commands(), [self.undo], self.navigation, of_target],
            "S&lide": self.slide.menu_groups if self.session.snapshot.slides else [],
            "&View": [self.spectrum.commands],
        }

    # Following the study

    @property
    def current(self) -> Row | None:
        return self.session.view.rows.get(self.key) if self.key in self._keys else None

    def enter(self) -> None:
        self.active = True
        self.refresh()
        self.take_focus()

    def leave(self) -> None:
        self.save_typed()
        self.active = False
        self.forget_undo()

    def take_focus(self) -> None:
        self.list.setFocus()

    def refresh(self) -> None:
        if not self.active:
            return
        rows, snapshot = self.rows_on_show(), self.session.snapshot
        self._on_show = rows
        self._index(self._whereabouts_of(rows))
        self.stack.setCurrentIndex(int(self.explain_emptiness(rows)))
        self.fill_list()
        self._seat_spectrum(bool(snapshot.slides))
        if self.current is None:
            self.key = self._first_choice()
        self._show()

    def _index(self, targets: list[_Whereabouts]) -> None:
        """Sort the targets by slide and patient, unless they are as they were, as after a grade."""
        if targets == self._indexed:
            return
        self._indexed, self._keys = targets, {target.key for target in targets}
        self._by_slide = defaultdict(list)
        for place, target in enumerate(targets):
            self._by_slide[target.slide].append(place)
        patients = {each.patient_label: each.patient for each in targets if each.patient_label}
        set_options(self.patient, [("All patients", None), *patients.items()])

    def _first_choice(self) -> int | None:
        first = self.list.next_where(None, self.is_due) or self.list.neighbor(None, 0)
        return first.key if first else None

    def _seat_spectrum(self, has_slides: bool) -> None:
        seat = self.spectrum_seat if has_slides else self._wide_seat
        if seat.indexOf(self.spectrum) < 0:
            seat.addWidget(self.spectrum)
            self.spectrum.setMaximumHeight(_SPECTRUM_PX if has_slides else QWIDGETSIZE_MAX)
        self.slide.setVisible(has_slides)
        self._wide_card.setVisible(not has_slides)

    def fill_list(self) -> None:
        lines = self.listed(self._on_show)
        self.list.set_lines(lines, bool(self.session.snapshot.patients))
        self.filter.show_state()

    def filter_changed(self) -> None:
        self.fill_list()
        self.go_to_listed()

    def go_to_listed(self) -> None:
        """Stay with the target on show if the list has it, and otherwise go to the first."""
        self.go_to(self.key if self.list.has(self.key) else self._first_choice())

    def go_to(self, key: int | None) -> None:
        self.save_typed()
        self.key = key
        self._show()

    @contextmanager
    def moving_on(self, upcoming: Row) -> Iterator[None]:
        """Go to a target as the block's change is stored, so that the page is drawn only once."""
        was, self.key = self.key, upcoming.key
        try:
            yield
        except BaseException:
            self.go_to(was)
            raise

    def step(self, by: int) -> None:
        if row := self.list.neighbor(self.key, by):
            self.go_to(row.key)

    def next_due(self) -> Row | None:
        return self.list.next_where(self.key, self.is_due)

    def _show(self) -> None:
        row = self.current
        setattr(self.session.place, self.name, self.key)
        self.list.mark(self.key)
        self.title.setText(_title(row) if row else "")
        nearby = slides_for(self.session.snapshot, row.target) if row else []
        keys = {slide.key for slide in nearby} | ({row.slide.key} if row and row.slide else set())
        others = [self._on_show[place] for key in keys for place in self._by_slide.get(key, [])]
        upcoming = self.next_due()
        self.slide.show_target(row, others, upcoming)
        self.spectrum.read_ahead(upcoming)
        self.undo.setEnabled(bool(self.undo_stack))
        self.tissue.show_target(row)
        self._show_photo(row)
        self.present(row)

    def _show_photo(self, row: Row | None) -> None:
        patient, patients_rows = row.target.patient if row else None, []
        if patient in self.session.snapshot.photos:
            patients_rows = [other for other in self._on_show if other.target.patient == patient]
        self.photo.show_patient(patient, patients_rows, self.key)

    def _escape(self) -> None:
        self.slide.tools.escape()
        self.take_focus()

    def remember(self, undo: Undo) -> None:
        self.undo_stack.append(undo)
        self.undo.setEnabled(True)

    def forget_undo(self) -> None:
        self.undo_stack.clear()
        self.undo.setEnabled(False)

    def _undo(self) -> None:
        undo = self.undo_stack[-1]
        if undo.target in self.session.snapshot.targets:
            undo.take_back()
        self.undo_stack.pop()
        self.go_to(undo.target)


def _title(row: Row) -> str:
    details = row.target.details
    margin = f"{details.margin} margin" if details.margin not in ("", details.label) else ""
    return " · ".join(filter(None, [details.label, row.patient, details.specimen, margin]))
