"""Choosing a report, seeing it, and saving it."""

from pathlib import Path

from PyQt6.QtCore import QLocale, QSignalBlocker
from PyQt6.QtWidgets import QCheckBox, QDialog, QStackedWidget, QWidget

from core.errors import UserError
from core.files import replacing
from core.progress import Progress
from core.report.overwriting import guarding
from core.report.pdf.document import report_bytes
from core.report.pdf.layout import PAPERS
from core.report.pdf.options import (
    AFTER_A_CASE,
    PatientScope,
    ReportOptions,
    ReportSection,
    Scope,
    Selection,
    usual_sections,
)
from core.report.pdf.signed import as_signed
from core.results.cases.case import Case
from core.results.cases.signature import Stage, Status
from core.words import count
from gui import preferences
from gui.dialogs.details import patient_options
from gui.jobs import Latest, ProgressRow
from gui.messages import ask_where_to_save
from gui.panels.pdf_view import PdfView
from gui.session import Session
from gui.tokens import PAD
from gui.widgets import (
    STRETCH,
    EmptyState,
    boxed,
    button,
    choice,
    column,
    label,
    row,
    section,
    select,
)


def usual_paper() -> str:
    uses_letter = QLocale.system().territory() in (
        QLocale.Country.UnitedStates,
        QLocale.Country.Canada,
    )
    remembered = preferences.text("paper", "")
    return remembered if remembered in PAPERS else "Letter" if uses_letter else "A4"


def _versions(case: Case) -> list[tuple[str, int | None]]:
    """List the case as it is now, and then its signed reports, the latest first."""
    signed = [
        (f"{Stage.SIGNED if number == 1 else Stage.AMENDED}, version {number}", number)
        for number in range(len(case.signatures), 0, -1)
    ]
    return [("As it is now", None), *signed]


class ReportDialog(QDialog):
    """Previews a report and saves it. What is saved is the very file that was previewed."""

    def __init__(
        self, parent: QWidget, session: Session, selected: list[int], case: Case | None = None
    ) -> None:
        """Set the dialog up. Given a `case`, which the reader has seen whole, offer only that."""
        super().__init__(parent)
        self.setWindowTitle("Report")
        self.resize(1040, 760)
        self._session = session
        self._case = case
        self._making = Latest()
        self._results = session.view.results  # not those of a training that ends meanwhile
        self.pdf = b""
        self.saved: Path | None = None
        self._scopes = self._scopes_on_offer(selected)
        titles = [(title, place) for place, (title, _) in enumerate(self._scopes)]
        self.scope = choice("What to report on", titles, self._choose_scope)
        self.paper = choice("Paper", [(name, name) for name in PAPERS], self._make)
        select(self.paper, usual_paper())
        self.sections = {part: QCheckBox(part.value) for part in ReportSection}
        self.coded = QCheckBox("Coded")
        self.version = choice("Version", _versions(case) if case else (), self._make)
        if case and Status.of(case).is_current:
            select(self.version, len(case.signatures))
        for box in (*self.sections.values(), self.coded):
            box.toggled.connect(self._make)
        coding = label("Codes for all names. No notes, photo or whole slides.", "small", wrap=True)
        groups = (
            column(section("After the findings"), *self.sections.values()),
            column(section("For sharing"), self.coded, coding),
            column(section("Paper"), self.paper),
        )
        self._choices = boxed(column(*groups, spacing=PAD))
        self._arrange()
        self.version.setVisible(bool(case and case.signatures))
        self.finished.connect(self._making.drop)
        self.finished.connect(lambda: self.view.show_pdf(None))
        self._choose_scope()

    def _arrange(self) -> None:
        self.view = PdfView()
        self.progress, self.problem, self._stack = ProgressRow(), EmptyState(), QStackedWidget()
        self.progress.setLayout(
            column(STRETCH, self.progress.words, self.progress.bar, STRETCH, margin=120)
        )
        for part in (self.progress, self.view, self.problem):
            self._stack.addWidget(part)
        self.pages, self.save = label(role="faint"), button("Save PDF…", self._save, "primary")
        self.save.setDefault(True)
        side = boxed(column(self.scope, self.version, self._choices, STRETCH, spacing=PAD))
        side.setFixedWidth(210)
        bottom = row(self.pages, STRETCH, button("Cancel", self.reject), self.save)
        self.setLayout(
            column((boxed(row(side, (self._stack, 1), spacing=12)), 1), bottom, margin=12)
        )

    def _scopes_on_offer(self, selected: list[int]) -> list[tuple[str, Scope]]:
        if self._case:
            return [(f"Case report: {self._case.label}", PatientScope(self._case.patient))]
        whole = "What you have finished" if self._results.omitted else "The whole study"
        scopes: list[tuple[str, Scope]] = [(whole, None)]
        if selected:
            scopes.append((f"The {count(len(selected), 'selected target')}", Selection(selected)))
        patients = patient_options(self._session, whole)[1:]
        return scopes + [(f"Case report: {name}", PatientScope(key)) for name, key in patients]

    @property
    def _scope(self) -> Scope:
        return self._scopes[self.scope.currentIndex()][1]

    def _choose_scope(self) -> None:
        for part, box in self.sections.items():
            with QSignalBlocker(box):
                box.setChecked(part in usual_sections(self._scope, self._results))
            box.setVisible(part in AFTER_A_CASE or not isinstance(self._scope, PatientScope))
        self._make()

    def _make(self) -> None:
        study, results = self._session.study, self._results
        sections = frozenset(part for part, box in self.sections.items() if box.isChecked())
        paper, version = self.paper.currentData(), self.version.currentData()
        signed = self._case if version else None
        options = ReportOptions(self._scope, sections, self.coded.isChecked(), paper)
        self._choices.setVisible(signed is None)
        self.save.setEnabled(False)
        self.pages.clear()
        self._stack.setCurrentWidget(self.progress)

        def make(progress: Progress) -> bytes | UserError:
            try:
                if signed:
                    return as_signed(study, signed, version)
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
        size = QLocale.c().formattedDataSize(len(made), 1, QLocale.DataSizeFormat.DataSizeSIFormat)
        self.pages.setText(f"{count(self.view.page_count, 'page')}, {size}")
        self.save.setEnabled(True)
        self.save.setFocus()

    def _stem(self) -> str:
        if self.coded.isChecked() and not self.version.currentData():
            return "Coded report"
        if not isinstance(self._scope, PatientScope):
            return f"{self._results.name} report"
        patient = self._results.snapshot.patient_label(self._scope.key) or self._results.name
        stem = "".join(c if c.isalnum() or c in " -" else "_" for c in patient) + " case report"
        version = self.version.currentData()
        return f"{stem}, version {version}" if version and self.version.count() > 2 else stem

    def _save(self) -> None:
        path = ask_where_to_save(self, "Save the report", self._stem(), {".pdf": "PDF"})
        with guarding(self._session.study, path, replace=True), replacing(path) as draft:
            draft.write_bytes(self.pdf)
        preferences.remember("paper", self.paper.currentData())
        self.saved = path
        self.accept()
