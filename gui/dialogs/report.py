"""Choosing a report, seeing it, and saving it."""

from pathlib import Path

from PyQt6.QtCore import QLocale
from PyQt6.QtWidgets import QCheckBox, QDialog, QStackedWidget, QWidget

from core.errors import UserError
from core.files import replacing
from core.progress import Progress
from core.report.overwriting import guarding
from core.report.pdf.document import PAPERS, ReportOptions, report_bytes
from core.words import count
from gui import preferences
from gui.dialogs.details import patient_options
from gui.jobs import Latest, ProgressRow
from gui.messages import ask_where_to_save
from gui.panels.pdf_view import PdfView
from gui.session import Session
from gui.widgets import STRETCH, EmptyState, button, choice, column, label, row, select

_SELECTED = "selected"


class ReportDialog(QDialog):
    """What is saved is the very file that was previewed."""

    def __init__(self, parent: QWidget, session: Session, selected: list[int]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Report")
        self.resize(900, 700)
        self._session, self._selected, self._making = session, selected, Latest()
        self._results = session.shown()  # not those of a training that ends meanwhile
        self.pdf = b""
        self.saved: Path | None = None
        whole, *patients = patient_options(session, "The whole study")
        chosen = [(f"The {count(len(selected), 'selected target')}", _SELECTED)] * bool(selected)
        self.scope = choice(
            "What to report on",
            [whole, *chosen, *((f"Patient {n}", k) for n, k in patients)],
            self._make,
        )
        self.scope.setMinimumContentsLength(20)
        self.paper = choice("Paper", [(name, name) for name in PAPERS], self._make)
        uses_letter = QLocale.system().territory() in (
            QLocale.Country.UnitedStates,
            QLocale.Country.Canada,
        )
        select(self.paper, preferences.text("paper", "Letter" if uses_letter else "A4"))
        self.coded = QCheckBox("Coded: replace ids and names, leave out notes")
        self.coded.toggled.connect(self._make)
        self.view = PdfView()
        self.progress, self.problem, self._stack = ProgressRow(), EmptyState(), QStackedWidget()
        self.progress.setLayout(
            column(STRETCH, self.progress.words, self.progress.bar, STRETCH, margin=120)
        )
        for part in (self.progress, self.view, self.problem):
            self._stack.addWidget(part)
        self.pages, self.save = label(role="faint"), button("Save PDF…", self._save, "primary")
        self.save.setDefault(True)
        bottom = row(self.pages, STRETCH, button("Cancel", self.reject), self.save)
        self.setLayout(
            column(
                row(self.scope, self.paper, self.coded, STRETCH),
                (self._stack, 1),
                bottom,
                margin=12,
            )
        )
        self.finished.connect(self._making.drop)
        self.finished.connect(lambda: self.view.show_pdf(None))
        self._make()

    def _make(self) -> None:
        scope, study, results = self.scope.currentData(), self._session.study, self._results
        patient, targets = (None, self._selected) if scope == _SELECTED else (scope, None)
        options = ReportOptions(patient, targets, self.coded.isChecked(), self.paper.currentData())
        self.save.setEnabled(False)
        self.pages.clear()
        self._stack.setCurrentWidget(self.progress)

        def make(progress: Progress) -> bytes | UserError:
            try:
                return report_bytes(study, results, options, progress)
            except UserError as error:
                return error

        self._making.request(make, self._show, self.progress)

    def _show(self, made: bytes | UserError) -> None:
        if isinstance(made, UserError):
            self.problem.say("No report", str(made))
            self._stack.setCurrentWidget(self.problem)
            return
        self.pdf = made
        self.view.show_pdf(made)
        self._stack.setCurrentWidget(self.view)
        self.pages.setText(f"{count(self.view.page_count, 'page')}, {len(made) / 1e6:.1f} MB")
        self.save.setEnabled(True)
        self.save.setFocus()

    def _save(self) -> None:
        stem = "Coded report" if self.coded.isChecked() else f"{self._session.results.name} report"
        path = ask_where_to_save(self, "Save the report", stem, {".pdf": "PDF"})
        with guarding(path, replace=True), replacing(path) as draft:
            draft.write_bytes(self.pdf)
        preferences.remember("paper", self.paper.currentData())
        self.saved = path
        self.accept()
