"""The Patients page, a study's home: each patient's progress, answer and next step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from PyQt6.QtCore import QModelIndex, Qt, pyqtSignal
from PyQt6.QtGui import QAction, QResizeEvent
from PyQt6.QtWidgets import QAbstractItemView, QLineEdit, QStackedWidget, QWidget

from core.report.locks import lock_state
from core.results.cohorts import Cohorts
from core.results.progress import NextStep, PatientProgress, progress_by_patient
from core.words import count
from gui import unblinding
from gui.chips import CALL_ROLE, CallDelegate
from gui.panels.tables import LazyTable, Role
from gui.session import Session
from gui.status import Notice, StatusLine
from gui.theme import color
from gui.tokens import GAP
from gui.widgets import ElidedLabel, EmptyState, action, button, card, column, label, row, tooltip

_SEARCH_FROM = 15
_LEAST_PX, _WIDEST_PX = 140, 340
_MOST_EXTRA_PX = 60


@dataclass(frozen=True)
class _Column:
    title: str
    text: Callable[[PatientProgress], str]


def _raman(patient: PatientProgress) -> str:
    return patient.summary.where if patient.summary.call else patient.why_no_answer


def _spectra(patient: PatientProgress) -> str:
    targets = f"{len(patient.rows):,}" if patient.rows else ""
    maps = count(len(patient.maps), "map") if patient.maps else ""
    return ", ".join(filter(None, [targets, maps]))


def _graded(patient: PatientProgress) -> str:
    return f"{patient.graded:,} of {len(patient.rows):,}" if patient.rows and patient.slides else ""


_PATIENT = _Column("Patient", lambda patient: patient.listed.label)
_COHORT = _Column("Cohort", lambda patient: patient.cohort.words)
_OPERATION = _Column("Operation", lambda patient: patient.operation)
_SPECTRA = _Column("Spectra", _spectra)
_SLIDES = _Column("Slides", lambda patient: f"{patient.slides or ''}")
_GRADED = _Column("You graded", _graded)
_RAMAN = _Column("Raman", _raman)
_HISTOLOGY = _Column("Histology", lambda patient: patient.summary.histology)
_REPORT = _Column("Report", lambda patient: str(patient.summary.stage or ""))
_NEXT = _Column("Next", lambda patient: patient.next_step.words if patient.next_step else "")
_LINKS = (_PATIENT, _NEXT)


class PatientsPage(QWidget):
    """It opens no result by itself: a look at one fixes its reference for every reader."""

    wants = pyqtSignal(str)
    wants_case = pyqtSignal(object)
    wants_step = pyqtSignal(object, NextStep)
    name = "patients"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.active = session, False
        self.patients: list[PatientProgress] = []
        self._columns: list[_Column] = []
        self._widths_px: list[int] = []
        self.status, self.about = StatusLine(), ElidedLabel(role="faint")
        self.table = LazyTable("Patients")
        self.table.setItemDelegate(CallDelegate(self.table))
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.setMouseTracking(True)
        self.table.entered.connect(self._point_at)
        self.table.clicked.connect(self._clicked)
        if selection := self.table.selectionModel():
            selection.currentRowChanged.connect(self._remember_patient)
        self.table.doubleClicked.connect(self._open)
        self.search = QLineEdit()
        self.search.setPlaceholderText("Search")
        self.search.setClearButtonEnabled(True)
        self.search.setFixedWidth(180)
        self.search.textChanged.connect(self.refresh)
        self._commands = [
            action(self, "Open the case", ["Return", "Enter"], self._open),
            action(self, "Take the next step", "Space", self._take_step),
        ]
        action(self, "Search", "Ctrl+F", self.search.setFocus)
        self._arrange()
        session.changed.connect(self.refresh)

    def _arrange(self) -> None:
        def asking_for(command: str) -> Callable[[], None]:
            return partial(self.wants.emit, command)

        self._import = button("Import…", asking_for("import"))
        self._train = button("Train a model…", asking_for("train"))
        self._load = button("Load a model…", asking_for("load"))
        self._measure = button("Measure a patient…", asking_for("measure"))
        buttons = self._import, self._load, self._train, self._measure
        top = row(label("Patients", "answer"), (self.about, 1), self.search, *buttons, spacing=GAP)
        self.empty, self._stack = EmptyState(), QStackedWidget()
        self.empty.say(
            "This study has no patients yet",
            "Import spectra, slides or a table of targets. You can also drop files and folders on "
            "this window.",
            ("Import…", asking_for("import")),
            ("Load a model…", asking_for("load")),
        )
        self._stack.addWidget(card(top, (self.table, 1), spacing=GAP))
        self._stack.addWidget(card(self.empty))
        self.setLayout(column(self._stack, margin=GAP))

    def menus(self, of_target: Sequence[QAction]) -> dict[str, list[Sequence[QAction]]]:
        return {"&Patient": [self._commands]}

    def enter(self) -> None:
        self.active = True
        self.refresh()
        self.table.setFocus()

    def leave(self) -> None:
        self.active = False

    @property
    def current(self) -> PatientProgress | None:
        index = self.table.currentIndex().row()
        return self.patients[index] if 0 <= index < len(self.patients) else None

    def _remember_patient(self) -> None:
        if self.current:
            self._session.place.cases = self.current.listed.patient

    def refresh(self) -> None:
        if not self.active:
            return
        session, view = self._session, self._session.view
        everybody, text = progress_by_patient(view), self.search.text().strip().casefold()
        self.patients = [each for each in everybody if text in each.listed.label.casefold()]
        self._stack.setCurrentIndex(0 if everybody or view.run else 1)
        locked = lock_state(view.snapshot).lower()
        patients = len(view.snapshot.patients)
        about = f"{patients:,} in the study" if patients else "No patient ids were given"
        self.about.setText(f"{about} · model {locked}" if locked else about)
        self.search.setVisible(len(everybody) >= _SEARCH_FROM or bool(text))
        can_change = not session.study.read_only
        self._import.setEnabled(can_change)
        self._load.setVisible(can_change and view.run is None)
        self._train.setVisible(can_change and view.run is None and view.has_grades)
        self._measure.setVisible(can_change and view.run is not None)
        self._fill_table()
        self._show_status(everybody)

    def _fill_table(self) -> None:
        view = self._session.view
        snapshot, has_model = view.snapshot, view.run is not None
        has_data = {
            _PATIENT: True,
            _COHORT: Cohorts.of(snapshot, view.run).is_validating,
            _OPERATION: any(each.operation for each in self.patients),
            _SPECTRA: True,
            _SLIDES: snapshot.slides,
            _GRADED: snapshot.slides and snapshot.targets,
            _RAMAN: True,
            _HISTOLOGY: has_model,
            _REPORT: has_model,
            _NEXT: True,
        }
        self._columns = [each for each, is_shown in has_data.items() if is_shown]
        self.table.fill([each.title for each in self._columns], len(self.patients), self._cell)
        self.table.fit_columns(_WIDEST_PX)
        self._widths_px = [self.table.columnWidth(n) for n in range(len(self._columns) - 1)]
        self._widths_px.append(self.table.sizeHintForColumn(len(self._columns) - 1))
        self._share_width()
        keys = [each.listed.patient for each in self.patients]
        wanted = self._session.place.cases
        self.table.selectRow(keys.index(wanted) if wanted in keys else 0)

    def _share_width(self) -> None:
        """Spread spare width over the columns. If it is short, the two wordy ones give way."""
        widths = dict(zip(self._columns, self._widths_px, strict=False))
        spare_px = self.width() - 8 * GAP - sum(widths.values())
        sharing = [each for each in widths if spare_px > 0 or each in (_RAMAN, _HISTOLOGY)]
        for number, (shown, width_px) in enumerate(list(widths.items())[:-1]):
            extra_px = min(_MOST_EXTRA_PX, spare_px // len(sharing)) if shown in sharing else 0
            self.table.setColumnWidth(number, max(width_px + extra_px, min(width_px, _LEAST_PX)))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._share_width()

    def _cell(self, line: int, number: int, role: int) -> Any:
        patient, shown = self.patients[line], self._columns[number]
        if role == Role.DisplayRole:
            return shown.text(patient)
        if role == Role.ToolTipRole:
            return tooltip(shown.text(patient))
        if role == CALL_ROLE:
            return patient.summary.call if shown is _RAMAN else None
        if role == Role.ForegroundRole:
            return color("accent" if shown in _LINKS else "faint" if shown is _RAMAN else "text")
        return None

    def _show_status(self, everybody: list[PatientProgress]) -> None:
        hidden = sum(bool(each.listed.hidden.everything) for each in everybody)
        notices = []
        if hidden and self._session.view.run:
            show_all = partial(unblinding.show_every_case, self, self._session, "The Patients page")
            notices.append(Notice(f"Show the results of {count(hidden, 'patient')}…", show_all))
        self.status.say("Click a patient to open the case" if everybody else "", *notices)

    def _is_link(self, index: QModelIndex) -> bool:
        return self._columns[index.column()] in _LINKS and bool(index.data())

    def _point_at(self, index: QModelIndex) -> None:
        shapes = Qt.CursorShape
        self.table.setCursor(
            shapes.PointingHandCursor if self._is_link(index) else shapes.ArrowCursor
        )

    def _clicked(self, index: QModelIndex) -> None:
        if self._is_link(index):
            (self._take_step if self._columns[index.column()] is _NEXT else self._open)()

    def _open(self) -> None:
        if self.current:
            self.wants_case.emit(self.current.listed.patient)

    def _take_step(self) -> None:
        if self.current and self.current.next_step:
            self.wants_step.emit(self.current.listed.patient, self.current.next_step)
