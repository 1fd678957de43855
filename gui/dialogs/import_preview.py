"""What an import understood: its files, targets, spectra, columns, label words and problems."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QAbstractItemView, QFormLayout, QPlainTextEdit, QScrollArea, QTabWidget

from core.importing.case_tables import CASE_ROLES
from core.importing.changes import ADD, REPLACE, Change, Plan
from core.importing.columns import ROLES
from core.importing.entries import Gathered, Options
from core.importing.remarks import for_window
from core.report import colors
from core.study.records import NOT_ASSESSABLE, QUINTILES, grade_in_words
from gui.dialogs.import_files import FileTable
from gui.panels.plot_canvas import PlotCanvas
from gui.panels.tables import LazyTable, Role
from gui.widgets import boxed, choice, column, label, scroll_in, select

_MOST_PLOTTED = 40
_MOST_CHOICES = 80
_UNDECIDED = "undecided"
_FILES, _TARGETS, _CASES, _MATCHES, _PROBLEMS = range(5)
_LOWEST_PX = 170
"""The preview gives way to the import's questions, or they would push Import off the screen."""
_WITH_PLOT_PX = 260
_CASE_HEADER = ("Patient", "Specimen", "Margin", "Will")


def _outcome_in_words(change: Change) -> str:
    if "target" in change.steps:
        return "be added" if change.steps["target"] == ADD else "be restored"
    return _steps_in_words(change.all_steps)


def _steps_in_words(steps: Iterable[tuple[str, str]]) -> str:
    words = (f"REPLACE {what}" if how == REPLACE else f"add {what}" for what, how in steps)
    return ", ".join(dict.fromkeys(words)) or "not change"


def _case_rows(plan: Plan) -> list[tuple[str, str, str, str]]:
    """Like grades, the histology itself stays out of sight."""
    margins = ((change.entry, _steps_in_words(change.steps.items())) for change in plan.margins)
    return [
        *((entry.patient, entry.specimen, entry.margin, will) for entry, will in margins),
        *((c.patient, "", "", _steps_in_words(c.steps.items())) for c in plan.patient_details),
    ]


def _cells(change: Change) -> dict[str, str]:
    entry, spectrum = change.merged.entry, change.merged.entry.spectrum
    return {
        "Target": entry.target,
        "Patient": entry.patient,
        "Specimen": change.details.specimen,
        "Margin": change.details.margin,
        "Spectrum": "{:.0f}–{:.0f} cm⁻¹".format(*spectrum.span_cm) if spectrum else "",
        "Position": "{:.0f}, {:.0f}".format(*entry.position_px) if entry.position_px else "",
        # Whoever imports may grade later, so the grades themselves stay out of sight.
        "Grade": "yes" if change.merged.grades else "",
        "Will": _outcome_in_words(change),
    }


def _header(changes: Sequence[Change]) -> list[str]:
    specimen = ["Specimen"] if any(change.details.specimen for change in changes) else []
    margin = ["Margin"] if any(change.details.margin for change in changes) else []
    return ["Target", "Patient", *specimen, *margin, "Spectrum", "Position", "Grade", "Will"]


class ImportPreview(QTabWidget):
    changed = pyqtSignal(object)
    """Carries the argument for `Options.changed`."""

    def __init__(self) -> None:
        super().__init__()
        self._changes: list[Change] = []
        self.setMinimumHeight(_LOWEST_PX)
        self.files = FileTable()
        self.files.changed.connect(self.changed)
        self.targets = LazyTable("Targets found")
        self.targets.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked
            | QAbstractItemView.EditTrigger.EditKeyPressed
        )
        self.targets.cells.editors = {0: self._rename_target, 1: self._rename_patient}
        self.plot = PlotCanvas()
        self.plot.setMinimumHeight(120)
        if chosen := self.targets.selectionModel():
            chosen.currentRowChanged.connect(lambda index: self._plot(index.row()))
        self.cases = LazyTable("Margins and patients found")
        self.matches = QScrollArea()
        self.matches.setWidgetResizable(True)
        self.problems = QPlainTextEdit()
        self.problems.setReadOnly(True)
        how = label(
            "Click a role to change it. Double-click a patient, specimen or margin; for several "
            "files, select them and type.",
            "faint",
        )
        hint = label(
            "Ids from file or folder names can identify a patient. Double-click an id to change "
            "it everywhere.",
            "faint",
        )
        self.addTab(boxed(column((self.files, 1), how, margin=6)), "Files")
        self.addTab(boxed(column((self.targets, 3), hint, (self.plot, 2), margin=6)), "Targets")
        self.addTab(boxed(column(self.cases, margin=6)), "Margins and patients")
        self.addTab(self.matches, "Columns and labels")
        self.addTab(boxed(column(self.problems, margin=6)), "Problems")

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.plot.setVisible(self.height() >= _WITH_PLOT_PX)
        super().resizeEvent(event)

    def _rename_target(self, row: int, text: str) -> None:
        self.changed.emit({"target_ids": {self._changes[row].merged.found_as: text}})

    def _rename_patient(self, row: int, text: str) -> None:
        self.changed.emit({"patient_ids": {self._changes[row].merged.found_as[0]: text}})

    def show_plan(self, found: Gathered, plan: Plan, options: Options, is_first: bool) -> None:
        self._changes = changes = plan.changes
        header = _header(changes)

        def cell(row: int, index: int, role: int) -> Any:
            return _cells(changes[row])[header[index]] if role == Role.DisplayRole else None

        self.files.show_files(found.files, replace(options, patient_ids=plan.patient_ids))
        self.targets.fill(header, len(changes), cell)
        self.targets.fit_columns(260)
        self._plot(-1)
        self._show_cases(plan)
        self._show_matches(found, options.words)
        self.problems.setPlainText("\n\n".join(map(for_window, plan.problems)))
        self.setTabText(_FILES, f"Files ({len(found.files):,})")
        self.setTabText(_TARGETS, f"Targets ({len(changes):,})")
        self.setTabText(_PROBLEMS, f"Problems ({len(plan.problems):,})")
        tab = self._tab_for(found, plan, options, is_first)
        self.setTabVisible(_TARGETS, bool(changes) or not self.isTabVisible(_CASES))
        self.setTabVisible(_MATCHES, bool(found.columns or found.words))
        self.setTabVisible(_PROBLEMS, bool(plan.problems))
        self.setCurrentIndex(tab)

    def _show_cases(self, plan: Plan) -> None:
        rows = _case_rows(plan)

        def cell(row: int, index: int, role: int) -> Any:
            return rows[row][index] if role == Role.DisplayRole else None

        self.cases.fill(_CASE_HEADER, len(rows), cell)
        self.cases.fit_columns(400)
        self.setTabText(_CASES, f"Margins and patients ({len(rows):,})")
        self.setTabVisible(_CASES, bool(rows))

    def _tab_for(self, found: Gathered, plan: Plan, options: Options, is_first: bool) -> int:
        """Return the tab that needs attention next. A user at work on a tab stays there."""
        if found.unknown_words - options.words.keys():
            return _MATCHES
        is_cured = self.isTabVisible(_PROBLEMS) and not plan.problems
        is_done_here = is_cured and (self.currentIndex() == _PROBLEMS or len(found.files) == 1)
        if not (is_first or is_done_here):
            return self.currentIndex()
        if (
            len(plan.problems) > 1
            and not plan.remedies
            and not any(u.is_in_doubt for u in found.files)
        ):
            return _PROBLEMS
        if self.isTabVisible(_CASES) and not plan.changes:
            return _CASES
        return _FILES if len(found.files) > 1 or not plan.changes else _TARGETS

    def _plot(self, chosen: int) -> None:
        figure, spectra = (
            self.plot.figure,
            [change.merged.entry.spectrum for change in self._changes],
        )
        figure.clear()
        if present := [spectrum for spectrum in spectra if spectrum]:
            axes = figure.add_subplot(xlabel="Raman shift (cm⁻¹)", ylabel="As in the files")
            for spectrum in present[:: -(-len(present) // _MOST_PLOTTED)]:
                axes.plot(
                    spectrum.shift_cm, spectrum.intensity, color=colors.HEALTHY, lw=0.6, alpha=0.45
                )
            if chosen >= 0 and (highlighted := spectra[chosen]):
                axes.plot(highlighted.shift_cm, highlighted.intensity, color=colors.TUMOR)
        else:
            figure.text(0.5, 0.5, "No spectra in these files.", ha="center", color=colors.FAINT)
        self.plot.draw_idle()

    def _show_matches(self, found: Gathered, words: Mapping[str, int | None]) -> None:
        form = QFormLayout()

        def add(
            name: str,
            options: Sequence[tuple[str, Any]],
            value: object,
            option: str,
        ) -> None:
            box = choice(name, options)
            box.setMinimumContentsLength(18)
            box.setMaximumWidth(260)
            select(box, value)

            def tell() -> None:
                if box.currentData() != _UNDECIDED:
                    self.changed.emit({option: {name: box.currentData()}})

            box.activated.connect(tell)
            form.addRow(label(name[:50]), box)

        grades = [
            ("Choose…", _UNDECIDED),
            ("no grade", None),
            *((grade_in_words(g), g) for g in (*QUINTILES, NOT_ASSESSABLE)),
        ]
        if found.words:
            form.addRow(label("Each label word means", "heading"))
        for word, grade in list(found.words.items())[:_MOST_CHOICES]:
            add(
                word,
                grades,
                _UNDECIDED if word in found.unknown_words and word not in words else grade,
                "words",
            )
        if found.columns:
            form.addRow(label("Each column holds", "heading"))
        for title, role in list(found.columns.items())[:_MOST_CHOICES]:
            add(
                title,
                [("nothing to import", ""), *((role, role) for role in (*ROLES, *CASE_ROLES))],
                role,
                "columns",
            )
        scroll_in(self.matches, form)
