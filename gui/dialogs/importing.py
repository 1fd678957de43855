"""The import dialog. Nothing is stored until its Import button is pressed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from textwrap import shorten

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QDragEnterEvent, QDropEvent, QKeyEvent
from PyQt6.QtWidgets import QCheckBox, QDialog, QLineEdit, QStackedWidget, QWidget

from core.importing.apply import import_found
from core.importing.changes import Plan
from core.importing.columns import ROLES
from core.importing.entries import Gathered, Options, SameNumber
from core.importing.gather import ReadCache, gather
from core.importing.labels import labels_in_words
from core.importing.plan import plan_for
from core.importing.remarks import for_window
from core.packets.returned import is_study_file
from core.progress import Progress
from core.report.spreadsheet import write_csv, write_xlsx
from core.results.reader_view import ReaderView
from core.study.on_slides import case_patient
from core.words import listing, natural
from gui.dialogs.calibration_choice import CalibrationChoice
from gui.dialogs.import_preview import ImportPreview
from gui.dialogs.import_questions import BlindQuestion, LaserQuestion
from gui.dialogs.qupath_questions import QuPathQuestions
from gui.jobs import Latest, ProgressRow, wait_for
from gui.messages import ask_files, ask_folder, ask_where_to_save, tell
from gui.panels.tables import LazyTable
from gui.session import Session
from gui.widgets import (
    STRETCH,
    Banner,
    EmptyState,
    boxed,
    button,
    choice,
    column,
    dropped_paths,
    label,
    row,
    select,
    set_role,
)

_PATIENT_SOURCES = (
    ("Patient, where no table names one:", ""),
    ("Each folder is a patient", "patients_from_folders"),
    ("Each file's name starts with its patient", "patients_from_names"),
)
_SAME_NUMBER = {
    SameNumber.ONE_PATIENT: "one patient's specimens",
    SameNumber.TWO_PATIENTS: "different patients",
}
_PLANNING_ONLY = {
    "replace",
    "graded_blind",
    "points_slide",
    "classes",
    "scene",
    "target_ids",
    "patient_ids",
}
"""Options that change nothing in how the files are read."""


class ImportDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, paths: Sequence[Path] = ()) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import")
        self.resize(1020, 660)
        self.setAcceptDrops(True)
        self._session = session
        self._reading = Latest()
        self._already = ReadCache()
        self._found: Gathered | None = None
        self._may_propose = True
        self._has_proposed = False
        self._may_propose_labels = True
        self.paths: list[Path] = []
        self.options = Options(proposes_maps=True)
        self.outcome = ""
        self.packets: list[Path] = []
        """Packets that were added. The dialog then closes, since they have their own preview."""
        self._make_options()
        self._make_views()
        self.go = button("Import", self._import, "primary")
        self._lay_out()
        self._show_controls()
        self.finished.connect(self._let_go)
        self.add(paths)

    def _make_options(self) -> None:
        self.patient_source = choice("Patients", _PATIENT_SOURCES, self._choose_patient_source)
        self.patient_source.setMinimumContentsLength(30)
        self.patient = QLineEdit()
        self.patient.setAccessibleName("Patient")
        self.patient.setPlaceholderText("none")
        self.patient.setMaximumWidth(200)
        self.patient.editingFinished.connect(
            lambda: self._change({"patient": self.patient.text().strip()})
        )
        self.use_labels = QCheckBox("Folders are labels")
        self.use_labels.setToolTip("Grade each spectrum by its folder, such as tumor or normal")
        self.use_labels.clicked.connect(self._use_labels)
        self.replace = QCheckBox("Replace what differs from the study's own")
        self.replace.toggled.connect(lambda on: self._change({"replace": on}))
        slides = self._session.snapshot.slides.values()
        on_slides = [(f"QuPath file: on {slide.name}", slide.key) for slide in slides]
        self.points_slide = choice(
            "Slide",
            [("QuPath file: find the slide", None), *on_slides],
            lambda: self._change({"points_slide": self.points_slide.currentData()}),
        )
        self.points_slide.setMinimumContentsLength(24)
        self.points_slide.hide()
        self.calibration = CalibrationChoice()
        self.calibration.changed.connect(self._calibrate)
        self.laser = LaserQuestion()
        self.laser.answered.connect(self._set_laser)
        self.blind = BlindQuestion()
        self.blind.answered.connect(self._change)
        self.qupath = QuPathQuestions()
        self.qupath.answered.connect(self._change)

    def _make_views(self) -> None:
        self.files = label(role="faint", wrap=True)
        self.proposal = Banner()
        self.labels = Banner()
        self.remedy = Banner()
        self.summary = label(wrap=True)
        self.notes = label(role="faint", wrap=True)
        self.preview = ImportPreview()
        self.preview.changed.connect(self._change)
        self.progress = ProgressRow()
        self.progress.setLayout(
            column(STRETCH, self.progress.words, self.progress.bar, STRETCH, margin=120)
        )
        self.empty = EmptyState()
        self.empty.say(
            "Drop files or folders here",
            "A lab's folders or .zip files as they are, tables of targets, margins or patients "
            "(.csv, .xlsx), spectra as the instrument exports them, slides, photos, and points "
            "from QuPath. You will see what was understood before anything is stored.",
            ("Add files…", self._add_files),
            ("Add a folder…", self._add_folder),
        )
        self._stack = QStackedWidget()
        for part in (self.empty, self.progress, self.preview):
            self._stack.addWidget(part)

    def _show_controls(self) -> None:
        """Keep the options out of sight until there are files for them."""
        for part in (self._controls, self.replace):
            part.setVisible(self._stack.currentWidget() is not self.empty)

    def _lay_out(self) -> None:
        adding = button("Add files…", self._add_files), button("Add a folder…", self._add_folder)
        tools = button("Read again", self._read_again), button("Clear", self._clear)
        owners = self.patient_source, self.patient, self.use_labels
        options = row(*owners, STRETCH, self.points_slide, self.calibration)
        self._controls = boxed(column(row(*adding, *tools, (self.files, 1)), options))
        self._stack.currentChanged.connect(self._show_controls)
        blank = button("Save a blank table…", self._save_blank, "link")
        self.setLayout(
            column(
                self._controls,
                self.proposal,
                self.labels,
                self.remedy,
                self.laser,
                self.qupath,
                (self._stack, 1),
                self.blind,
                self.summary,
                self.notes,
                row(self.replace, STRETCH, blank, button("Cancel", self.reject), self.go),
                margin=12,
                spacing=8,
            )
        )

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Keep Enter in a field or table from importing what the user has not yet seen."""
        is_enter = event and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not (is_enter and isinstance(self.focusWidget(), QLineEdit | LazyTable)):
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and dropped_paths(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event:
            self.add(dropped_paths(event.mimeData()))

    def _add_files(self) -> None:
        self.add(ask_files(self, "Add files"))

    def _add_folder(self) -> None:
        self.add([ask_folder(self, "Add a folder")])

    def add(self, paths: Sequence[Path]) -> None:
        if paths and not self.paths and all(map(is_study_file, paths)):
            self.packets = list(paths)
            QTimer.singleShot(0, self.reject)
            return
        self.paths = list(dict.fromkeys([*self.paths, *paths]))
        self._found = None
        self._stack.setCurrentWidget(self.progress if self.paths else self.empty)
        self._update_preview()

    def _let_go(self) -> None:
        """Stop reading, and drop the cache, and with it whatever was unpacked."""
        self._reading.drop()
        self._already = ReadCache()

    def _read_again(self) -> None:
        self._already = ReadCache()
        self.add([])

    def _clear(self) -> None:
        """Forget the files and all that was said of them, which must not carry over to the next."""
        self.paths = []
        self.blind.no.setChecked(True)
        self.replace.setChecked(False)
        self.patient.clear()
        self.laser.wavelength.clear()
        self.calibration.reset()
        self.points_slide.setCurrentIndex(0)
        self.points_slide.hide()
        self.qupath.hide()
        self.options = Options(proposes_maps=True)
        self._may_propose, self._has_proposed = True, False
        self._may_propose_labels = True
        banners = self.proposal, self.labels, self.remedy, self.laser, self.blind
        for part in (*banners, self.summary, self.notes):
            part.hide()
        self._read_again()

    def _choose_patient_source(self, source: str | None = None) -> None:
        chosen = self.patient_source.currentData() if source is None else source
        self._may_propose = self._has_proposed = False
        self.patient.clear()
        sources = {option: option == chosen for _, option in _PATIENT_SOURCES if option}
        self._change({"patient": "", "no_patients": not chosen, "same_number": None, **sources})

    def _set_laser(self, laser_nm: float) -> None:
        self._change({"conversion": replace(self.options.conversion, laser_nm=laser_nm)})

    def _calibrate(self) -> None:
        chosen = self.calibration.calibration
        self._change({"conversion": replace(self.options.conversion, calibration=chosen)})

    def _change(self, changes: Mapping[str, object]) -> None:
        options = self.options.changed(changes)
        if options == self.options:
            return
        self.options = options
        if "conversion" in changes:
            self._read_again()
            return
        if not _PLANNING_ONLY.issuperset(changes):
            self._found = None
        self._update_preview()

    def _update_preview(self) -> None:
        paths, options, known, already = self.paths, self.options, self._found, self._already
        study = self._session.study
        source = next((name for _, name in _PATIENT_SOURCES if name and getattr(options, name)), "")
        select(self.patient_source, source)
        self.patient.setVisible(not source)
        self.use_labels.setChecked(options.labels_from_folders)
        self.files.setText(listing((path.name for path in paths), 4))
        self.go.setEnabled(False)
        self._reading.drop()

        def read(progress: Progress) -> tuple[Gathered, Plan]:
            found = known or gather(paths, options, progress, already)
            return found, plan_for(study, found, options)

        if paths:
            self._reading.request(read, lambda result: self._show(*result), self.progress)

    def _show(self, found: Gathered, planned: Plan) -> None:
        if found.proposal and self._may_propose:
            self._may_propose, self._has_proposed = False, True
            self._change(found.proposal)
            return
        if found.proposes_labels and self._may_propose_labels:
            self._use_labels(True)
            return
        self._found = found
        is_first = self._stack.currentWidget() is not self.preview
        self.preview.show_plan(found, planned, self.options, is_first)
        self._stack.setCurrentWidget(self.preview)
        has_points = bool(found.drawn) or any(entry.qupath_file for entry in found.entries)
        self.points_slide.setVisible(self.points_slide.count() > 2 and has_points)
        self.laser.setVisible(found.needs_laser or self.options.conversion.laser_nm is not None)
        self.blind.ask_about(planned)
        self.qupath.ask_about(planned, self.options)
        self._show_proposals(found, planned)
        self._show_labels(found)
        self._show_summary(found, planned)
        self.go.setEnabled(not planned.problems)
        self.go.setDefault(True)

    def _use_labels(self, is_wanted: bool) -> None:
        self._may_propose_labels = False
        self._change({"labels_from_folders": is_wanted})

    def _show_labels(self, found: Gathered) -> None:
        graded = labels_in_words(found) if self.options.labels_from_folders else ""
        refusal = "They are not labels", partial(self._use_labels, False)
        self.labels.say(graded and f"Each spectrum is graded by its folder: {graded}.", refusal)

    def _show_proposals(self, found: Gathered, planned: Plan) -> None:
        as_found = {use.provenance.patient for use in found.files} - {""}
        patients = sorted({planned.patient_ids.get(p, p) for p in as_found}, key=natural)
        by = "folder" if self.options.patients_from_folders else "file name"
        proposed = (
            f"These files seem to be sorted by patient, so each {by} gives its patient"
            f"{': ' if patients else ''}{listing(patients, 6)}."
        )
        refusal = "They are not patients", lambda: self._choose_patient_source("")
        self.proposal.say(proposed if self._has_proposed else "", refusal)
        remedy = planned.remedies[0] if planned.remedies and planned.problems else None
        if found.needs_calibration:
            self.remedy.say(
                "Some spectra are in pixels, so they need a calibration from the same instrument.",
                ("Open a calibration…", self.calibration.open_file),
                ("Calibrate from a standard…", self.calibration.make),
            )
        elif remedy and not found.needs_laser:
            answers = ((text, partial(self._change, changes)) for text, changes in remedy.answers)
            self.remedy.say(remedy.question, *answers)
        elif answer := self.options.same_number:
            undo = "Ask again", partial(self._change, {"same_number": None})
            self.remedy.say(f"Ids with the same number are {_SAME_NUMBER[answer]}.", undo)
        else:
            self.remedy.say("")

    def _show_summary(self, found: Gathered, planned: Plan) -> None:
        problems = planned.problems
        if len(problems) == 1:
            self.summary.setText(shorten(for_window(problems[0]), 400))
        elif problems:
            self.summary.setText(
                f"{len(problems):,} problems stand in the way. Put them right here, or correct "
                "the files and press Read again."
            )
        else:
            self.summary.setText(planned.summary())
        set_role(self.summary, "bad" if problems else "heading")
        self.summary.show()
        # The list of files already says what was assumed of each.
        notes = (
            [] if problems else [note for note in planned.notes if note not in found.assumptions]
        )
        self.notes.setText(shorten(for_window(" ".join(notes)), 600))
        self.notes.setVisible(bool(notes))

    def _import(self) -> None:
        # On a Mac a button takes no focus, so the patient may still be being typed.
        self._change({"patient": self.patient.text().strip()})
        session, found, options = self._session, self._found, self.options
        if found is None:
            return

        def store(progress: Progress) -> tuple[Plan, ReaderView]:
            done = import_found(session.study, session.reader, found, options, progress)
            return done, session.prepare()

        before = session.snapshot
        done, prepared = wait_for(self, "Importing", store)
        self.outcome = for_window(" ".join([done.summary(done=True), *done.blindness_notes]))
        if new := prepared.snapshot.added_since(before):
            session.place.cases = case_patient(prepared.snapshot, new[0])
        session.refresh(prepared)
        self.accept()

    def _save_blank(self) -> None:
        path = ask_where_to_save(
            self, "Save a blank table", "targets", {".xlsx": "Excel", ".csv": "CSV"}
        )
        if path.suffix.lower() == ".csv":
            write_csv(path, ROLES, [])
        else:
            write_xlsx(path, {"Targets": [ROLES]}, text_columns=2)
        tell(
            self,
            f"Saved {path}.\n\nFill in a row per target, then add it here. Only the target column "
            "is required.",
        )
