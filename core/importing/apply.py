"""Carrying out an import: all of it, or none."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from core.actions import (
    annotations,
    grading,
    histology,
    maps,
    patients,
    removal,
    specimens,
    targets,
)
from core.actions.contaminants import add_contaminant
from core.actions.patient_details import set_patient_details
from core.actions.recovery import open_study
from core.errors import UserError
from core.importing.changes import ADD, FINDING, RESTORE, Change, MapChange, Plan
from core.importing.entries import Gathered, Options
from core.importing.gather import gather
from core.importing.merge import folder_to_store
from core.importing.plan import plan
from core.importing.slide_plans import SlidePlan
from core.progress import Progress, silent, stage
from core.scoring.scoring import score_new_maps, score_new_targets
from core.slides.fingerprint import recognizes
from core.study.edit import Edit
from core.study.records import IMPORT_READER, MeasurementDetails, Position
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.words import count

_MOST_LISTED = 500


def refuse_problems(planned: Plan) -> None:
    problems = planned.problems
    if len(problems) == 1:
        raise UserError(f"{problems[0]} Nothing was imported.")
    if problems:
        lines = [f"Nothing was imported, because of {count(len(problems), 'problem')}:"]
        lines += [f"- {problem}" for problem in problems[:_MOST_LISTED]]
        if len(problems) > _MOST_LISTED:
            lines.append(f"and {len(problems) - _MOST_LISTED:,} more.")
        raise UserError("\n".join(lines))


def import_found(
    study: Study, reader: int | str, found: Gathered, options: Options, progress: Progress = silent
) -> Plan:
    """Plan the import and store it in one transaction, and return the plan.

    Planning inside the transaction ensures that the plan fits the study that it changes.
    """
    with study.edit(reader) as edit:
        planned = plan(found, options, edit.before, study)
        refuse_problems(planned)
        _Writer(study, edit, planned, options).write(progress)
    return planned


def import_files(
    path: Path, files: Sequence[Path], options: Options, progress: Progress = silent
) -> Plan:
    """Import into the study at `path`, which is created only if the files are sound."""
    study = open_study(path) if path.exists() else None
    try:
        if study:
            study.require_writable()  # before the wait for the files
        found = gather(files, options, stage(progress, 0, 0.6))
        if study is None:
            refuse_problems(plan(found, options, Snapshot()))
            study = open_study(path, create=True)  # another import may have created it meanwhile
        done = import_found(study, IMPORT_READER, found, options, stage(progress, 0.6, 0.8))
        if scored := score_new_targets(study, IMPORT_READER, stage(progress, 0.8, 1)):
            done.notes.append(f"Scored {count(scored, 'target')} with the study's model.")
        if scored := score_new_maps(study, IMPORT_READER, stage(progress, 0.8, 1)):
            done.notes.append(f"Scored {count(scored, 'map')} with the study's model.")
        return done
    finally:
        if study:
            study.close(discard_if_unused=True)


class _Writer:
    """Stores a plan, through the same actions that the window calls."""

    def __init__(self, study: Study, edit: Edit, planned: Plan, options: Options) -> None:
        self.study = study
        self.edit = edit
        self.plan = planned
        self.options = options
        self.patients = {label: key for key, label in edit.before.patients.items()}
        self.readers: dict[str, int] = {}
        self.new_slides: dict[SlidePlan, int] = {}

    def write(self, progress: Progress) -> None:
        study, importer = self.study, self.edit.reader
        self.patients |= patients.add_patients(study, importer, self.plan.new_patients)
        for photo, _ in self.plan.photos:
            specimens.set_photo(study, importer, self.patients[photo.patient], photo.jpeg)
        for contaminant in self.plan.contaminants:
            add_contaminant(study, importer, contaminant)
        for slide in self.plan.slides:
            self._store_slide(slide)
        for index, change in enumerate(self.plan.changes):
            progress(index / len(self.plan.changes), "Storing")
            self._store_target(change)
        for map_change in self.plan.maps:
            self._store_map(map_change, progress)
        for drawn in self.plan.drawn:
            key, stated = self._key_of(drawn.slide), self.options.graded_blind
            annotations.take_in(study, importer, key, drawn.annotations, stated)
            annotations.remember_classes(study, importer, self.plan.classes.answers, drawn.checked)
        self._store_cases()

    def _store_cases(self) -> None:
        study, importer, statements = self.study, self.edit.reader, []
        for change in self.plan.patient_details:
            set_patient_details(study, importer, self.patients[change.patient], change.details)
        for margin in self.plan.margins:
            entry, patient = margin.entry, self.patients[margin.entry.patient]
            if shave := margin.shave:
                replaced = shave.replaced_specimen, shave.replaced_margin
                histology.declare_shave(study, importer, patient, shave.specimen, *replaced)
            if FINDING in margin.steps:
                by = self._reader_named(entry.reader or IMPORT_READER)
                said = entry.specimen, entry.margin, entry.finding
                statements.append(histology.NewStatement(patient, *said, by))
        if statements:
            histology.import_histology(study, importer, statements, self.options.graded_blind)

    def _reader_named(self, name: str) -> int:
        if name not in self.readers:
            self.readers[name] = self.edit.reader_named(name)
        return self.readers[name]

    def _store_map(self, change: MapChange, progress: Progress) -> None:
        study, importer, found, old = self.study, self.edit.reader, change.found, change.record
        patient = self.patients.get(found.patient)
        details = MeasurementDetails(found.label, patient, found.specimen, found.margin)
        if old and change.how == ADD:
            maps.edit_map(study, importer, old.key, replace(old.details, patient=patient))
        elif old and change.how == RESTORE:
            maps.restore_map(study, importer, old.key, replace(old.details, patient=patient))
        else:
            if old:
                maps.remove_map(study, importer, old.key)
            folder = folder_to_store(found.patient, found.hints)
            maps.add_map(study, importer, details, found.measured, progress, folder)

    def _key_of(self, slide: SlidePlan) -> int:
        return slide.record.key if slide.record else self.new_slides[slide]

    def _store_slide(self, slide: SlidePlan) -> None:
        study, importer, file, record = self.study, self.edit.reader, slide.file, slide.record
        if file is None:
            return
        owner = self.patients.get(min(slide.patients)) if len(slide.patients) == 1 else None
        if record is None:
            facts = file.path, file.fingerprint, file.layout.bounds_px, file.layout.mpp
            self.new_slides[slide] = patients.add_slide(
                study, importer, owner, *facts, file.layout.orientation
            )
            return
        if not (record.path.exists() and recognizes(record.fingerprint, record.path)):
            self.edit.relink_slide(record.key, file.path)
        is_free = record.patient is None
        if owner and is_free and not patients.strays(self.edit.before, record.key, owner):
            patients.assign_slide(study, importer, record.key, owner)

    def _store_target(self, change: Change) -> None:
        study, importer = self.study, self.edit.reader
        entry, old = change.merged.entry, change.merged.existing
        details = replace(change.details, patient=self.patients.get(entry.patient))
        folder = folder_to_store(entry.patient, entry.provenance.hints)
        key = old.key if old else targets.add_target(study, importer, details, folder)
        if change.merged.is_removed:
            removal.restore_target(study, importer, key)
        if old and details != old.details:
            targets.edit_target(study, importer, key, details)
        if "spectrum" in change.steps and entry.spectrum:
            targets.set_spectrum(study, importer, key, entry.spectrum, entry.background)
        if change.slide and change.position_px:
            position = Position(self._key_of(change.slide), *change.position_px)
            targets.move(study, importer, {key: position}, imported=True)
        for name in change.grades:
            value, by = change.merged.grades[name], self._reader_named(name)
            grading.import_grade(study, importer, key, value, by, self.options.graded_blind)
