"""The import dialog. Nothing is stored until its Import button is pressed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PyQt6.QtGui import QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QCheckBox, QDialog, QLineEdit, QStackedWidget, QWidget

from core.progress import Progress
from core.report.spreadsheet import write_csv, write_xlsx
from core.words import listing
from core.workflow.importing.apply import import_found
from core.workflow.importing.columns import ROLES
from core.workflow.importing.entries import Found, Options
from core.workflow.importing.gather import gather
from core.workflow.importing.plan import Plan, plan
from core.workflow.results import Results
from gui.dialogs.import_preview import ImportPreview
from gui.jobs import Latest, ProgressRow, wait_for
from gui.messages import ask_files, ask_folder, ask_where_to_save, tell
from gui.session import Session
from gui.widgets import (
    STRETCH,
    EmptyState,
    button,
    choice,
    column,
    dropped_paths,
    label,
    row,
    set_role,
)


class ImportDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, paths: Sequence[Path] = ()) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import")
        self.resize(940, 660)
        self.setAcceptDrops(True)
        self._session, self._reading = session, Latest()
        self.paths: list[Path] = []
        self.options, self.outcome = Options(), ""
        self._found: Found | None = None
        self.files, self.summary = label(role="faint", wrap=True), label(wrap=True)
        self.patient = QLineEdit()
        self.patient.setPlaceholderText("for files that name none")
        self.patient.editingFinished.connect(
            lambda: self._change(True, patient=self.patient.text().strip())
        )
        self.by_folder = QCheckBox("Each folder is a patient")
        self.by_folder.toggled.connect(lambda on: self._change(True, patients_from_folders=on))
        self.by_folder.toggled.connect(self.patient.setDisabled)
        self.replace = QCheckBox("Replace spectra, positions and grades that differ")
        self.replace.toggled.connect(lambda on: self._change(False, replace=on))
        slides = [(f"QuPath points: on {s.name}", s.key) for s in session.snapshot.slides.values()]
        self.points_slide = choice("Slide", [("QuPath points: find the slide", None), *slides])
        self.points_slide.setMinimumContentsLength(24)
        self.points_slide.activated.connect(
            lambda: self._change(False, points_slide=self.points_slide.currentData())
        )
        self.preview, self.progress, self.empty = ImportPreview(), ProgressRow(), EmptyState()
        self.progress.setLayout(
            column(STRETCH, self.progress.words, self.progress.bar, STRETCH, margin=120)
        )
        self.empty.say(
            "Drop files or folders here",
            "Tables of targets (.csv, .xlsx), spectra as the instrument exports them, slides, and "
            "points from QuPath. You will see what was understood before anything is stored.",
            ("Add files…", self._add_files),
            ("Add a folder…", self._add_folder),
        )
        self._stack = QStackedWidget()
        for part in (self.empty, self.progress, self.preview):
            self._stack.addWidget(part)
        self.go = button("Import", self._import, "primary")
        self._lay_out()
        self._connect_preview()
        self.finished.connect(self._reading.drop)
        self.add(paths)

    def _lay_out(self) -> None:
        adding = button("Add files…", self._add_files), button("Add a folder…", self._add_folder)
        tools = button("Read again", lambda: self.add([])), button("Clear", self._clear)
        self.setLayout(
            column(
                row(*adding, *tools, STRETCH, button("Save a blank table…", self._save_blank)),
                self.files,
                row(
                    label("Patient"), (self.patient, 1), self.by_folder, STRETCH, self.points_slide
                ),
                (self._stack, 1),
                self.summary,
                row(self.replace, STRETCH, button("Cancel", self.reject), self.go),
                margin=12,
                spacing=8,
            )
        )

    def _connect_preview(self) -> None:
        def setter(name: str, read_again: bool) -> Any:
            return lambda key, value: self._change(
                read_again, **{name: {**getattr(self.options, name), key: value}}
            )

        self.preview.column_chosen.connect(setter("columns", True))
        self.preview.word_chosen.connect(setter("words", True))
        self.preview.target_renamed.connect(setter("target_ids", False))
        self.preview.patient_renamed.connect(setter("patient_ids", False))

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
        self.paths, self._found = list(dict.fromkeys([*self.paths, *paths])), None
        self._understand()

    def _clear(self) -> None:
        self.paths = []
        self.options = replace(self.options, columns={}, words={}, target_ids={}, patient_ids={})
        self.add([])

    def _change(self, read_again: bool, **changes: Any) -> None:
        if (options := replace(self.options, **changes)) != self.options:
            self.options, self._found = options, None if read_again else self._found
            self._understand()

    def _understand(self) -> None:
        paths, options, known, study = self.paths, self.options, self._found, self._session.snapshot
        self.files.setText(listing((path.name for path in paths), 6))
        self.summary.clear()
        self.go.setEnabled(False)
        self.points_slide.hide()
        self._reading.drop()
        if known is None:
            self._stack.setCurrentWidget(self.progress if paths else self.empty)

        def read(progress: Progress) -> tuple[Found, Plan]:
            found = known or gather(paths, options, progress)
            return found, plan(found, options, study)

        if paths:
            self._reading.request(read, lambda result: self._show(*result), self.progress)

    def _show(self, found: Found, planned: Plan) -> None:
        self._found = found
        self.preview.show_plan(found, planned, self.options.words)
        self._stack.setCurrentWidget(self.preview)
        self.points_slide.setVisible(
            self.points_slide.count() > 2 and any(e.qupath_file for e in found.entries)
        )
        blocked = (
            "Nothing can be imported until the problems are put right. Correct the files, then "
            "press Read again."
        )
        self.summary.setText(
            blocked if planned.problems else " ".join([planned.summary(), *planned.notes])
        )
        set_role(self.summary, "bad" if planned.problems else "strong")
        self.go.setEnabled(not planned.problems)
        self.go.setDefault(True)

    def _import(self) -> None:
        session, found, options = self._session, self._found, self.options
        if found is None:
            return

        def store(progress: Progress) -> tuple[Plan, Results]:
            return import_found(
                session.study, session.reader, found, options, progress
            ), Results.of(session.study)

        done, results = wait_for(self, "Importing", store)
        self.outcome = done.summary(done=True)
        session.refresh(results)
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
