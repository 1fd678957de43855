"""What an import understood: its targets, spectra, columns, label words and problems."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QAbstractItemView, QFormLayout, QPlainTextEdit, QScrollArea, QTabWidget

from core.report import colors
from core.report.style import new_figure
from core.study.records import NOT_ASSESSABLE, QUINTILES, grade_in_words
from core.workflow.importing.columns import ROLES
from core.workflow.importing.entries import Found
from core.workflow.importing.plan import REPLACE, Change, Plan
from gui.panels.tables import LazyTable, Role
from gui.widgets import boxed, choice, column, label, select

_MOST_PLOTTED = 40
_MOST_CHOICES = 80
_UNDECIDED = "undecided"
_HEADER = ("Target", "Patient", "Spectrum", "Position", "Grade", "Will")


def _cells(change: Change) -> list[str]:
    entry = change.merged.entry
    spectrum = "{:.0f}–{:.0f} cm⁻¹".format(*entry.spectrum.span_cm) if entry.spectrum else ""
    position = "{:.0f}, {:.0f}".format(*entry.position_px) if entry.position_px else ""
    steps = [
        f"REPLACE {what}" if how == REPLACE else f"add {what}" for what, how in change.all_steps
    ]
    will = (
        "be added" if "target" in change.steps else ", ".join(dict.fromkeys(steps)) or "not change"
    )
    # Whoever imports may grade later, so the grades themselves stay out of sight.
    return [
        entry.target,
        entry.patient,
        spectrum,
        position,
        "yes" * bool(change.merged.grades),
        will,
    ]


class ImportPreview(QTabWidget):
    column_chosen = pyqtSignal(str, str)
    word_chosen = pyqtSignal(str, object)
    target_renamed = pyqtSignal(tuple, str)
    patient_renamed = pyqtSignal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self._changes: list[Change] = []
        self.targets, self.matches, self.problems = (
            LazyTable("Targets found"),
            QScrollArea(),
            QPlainTextEdit(),
        )
        self.targets.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked
            | QAbstractItemView.EditTrigger.EditKeyPressed
        )
        self.targets.cells.editors = {
            0: lambda row, text: self.target_renamed.emit(self._changes[row].merged.found_as, text),
            1: lambda row, text: self.patient_renamed.emit(
                self._changes[row].merged.found_as[0], text
            ),
        }
        self.plot = FigureCanvasQTAgg(new_figure())
        self.plot.setMinimumHeight(140)
        if chosen := self.targets.selectionModel():
            chosen.currentRowChanged.connect(lambda index: self._plot(index.row()))
        hint = label(
            "Ids from file or folder names can identify a patient. Double-click an id to change "
            "it.",
            "faint",
        )
        self.matches.setWidgetResizable(True)
        self.problems.setReadOnly(True)
        self.addTab(boxed(column((self.targets, 3), hint, (self.plot, 2), margin=6)), "Targets")
        self.addTab(self.matches, "Columns and labels")
        self.addTab(self.problems, "Problems")

    def show_plan(self, found: Found, plan: Plan, words: Mapping[str, int | None]) -> None:
        self._changes = changes = plan.changes

        def cell(row: int, index: int, role: int) -> Any:
            return _cells(changes[row])[index] if role == Role.DisplayRole else None

        self.targets.fill(_HEADER, len(changes), cell)
        self.targets.fit_columns(260)
        self._plot(-1)
        self._show_matches(found, words)
        self.problems.setPlainText("\n\n".join(plan.problems) or "None.")
        self.setTabText(0, f"Targets ({len(changes):,})")
        self.setTabText(2, f"Problems ({len(plan.problems):,})")
        if found.unknown_words - words.keys():
            self.setCurrentIndex(1)
        elif plan.problems and self.currentIndex() == 0:
            self.setCurrentIndex(2)
        elif not plan.problems and self.currentIndex() == 2:
            self.setCurrentIndex(0)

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
            if chosen >= 0 and (own := spectra[chosen]):
                axes.plot(own.shift_cm, own.intensity, color=colors.TUMOR)
        else:
            figure.text(0.5, 0.5, "No spectra in these files.", ha="center", color=colors.FAINT)
        self.plot.draw_idle()

    def _show_matches(self, found: Found, words: Mapping[str, int | None]) -> None:
        form = QFormLayout()

        def add(
            name: str,
            options: Sequence[tuple[str, Any]],
            value: object,
            tell: Callable[[str, Any], None],
        ) -> None:
            box = choice(name, options)
            box.setMinimumContentsLength(18)
            box.setMaximumWidth(260)
            select(box, value)
            box.activated.connect(
                lambda: None if box.currentData() == _UNDECIDED else tell(name, box.currentData())
            )
            form.addRow(label(name[:50]), box)

        grades = [
            ("Choose…", _UNDECIDED),
            ("no grade", None),
            *((grade_in_words(g), g) for g in (*QUINTILES, NOT_ASSESSABLE)),
        ]
        if found.words:
            form.addRow(label("Each label word means", "strong"))
        for word, grade in list(found.words.items())[:_MOST_CHOICES]:
            add(
                word,
                grades,
                _UNDECIDED if word in found.unknown_words and word not in words else grade,
                self.word_chosen.emit,
            )
        form.addRow(
            label(
                "Each column holds" if found.columns else "There is no table among these files.",
                "strong",
            )
        )
        for title, role in list(found.columns.items())[:_MOST_CHOICES]:
            add(
                title,
                [("nothing to import", ""), *((role, role) for role in ROLES)],
                role,
                self.column_chosen.emit,
            )
        self.matches.setWidget(boxed(form))
