"""Carrying out an import: all of it, or none."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from core.errors import UserError
from core.progress import Progress, silent, stage
from core.study.edit import Edit
from core.study.records import IMPORT_READER, Details, Position, Snapshot
from core.study.store import Study
from core.words import count
from core.workflow.importing.entries import Found, Options
from core.workflow.importing.gather import gather
from core.workflow.importing.plan import REPLACE, Change, Plan, SlidePlan, plan
from core.workflow.training import score_new_targets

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
    study: Study, reader: int | str, found: Found, options: Options, progress: Progress = silent
) -> Plan:
    """Plans inside the transaction, so that the plan fits the study that it changes."""
    with study.edit(reader) as edit:
        planned = plan(found, options, edit.before)
        refuse_problems(planned)
        _Writer(edit, planned).write(progress)
    return planned


def import_files(
    path: Path, files: Sequence[Path], options: Options, progress: Progress = silent
) -> Plan:
    """Import into the study at `path`, which is created only if the files are sound."""
    is_new = not path.exists()
    if not is_new:
        with Study(path) as study:
            study.require_writable()  # before the wait for the files
    found = gather(files, options, stage(progress, 0, 0.6))
    if is_new:
        refuse_problems(plan(found, options, Snapshot()))
    study = Study.create(path) if is_new else Study(path)
    try:
        with study:
            done = import_found(study, IMPORT_READER, found, options, stage(progress, 0.6, 0.8))
            is_new = False
            if scored := score_new_targets(study, IMPORT_READER, stage(progress, 0.8, 1)):
                done.notes.append(f"Scored {count(scored, 'target')} with the study's model.")
            return done
    finally:
        if is_new:
            with suppress(OSError):
                path.unlink()


class _Writer:
    def __init__(self, edit: Edit, planned: Plan) -> None:
        self.edit, self.plan = edit, planned
        self.patients = {label: key for key, label in edit.before.patients.items()}
        self.readers: dict[str, int] = {}
        self.new_slides: dict[SlidePlan, int] = {}

    def write(self, progress: Progress) -> None:
        for slide in self.plan.slides:
            self._slide(slide)
        for index, change in enumerate(self.plan.changes):
            progress(index / len(self.plan.changes), "Storing")
            self._target(change)

    def _patient(self, label: str) -> int | None:
        if label and label not in self.patients:
            self.patients[label] = self.edit.add_patient(label)
        return self.patients.get(label)

    def _slide(self, slide: SlidePlan) -> None:
        file, record = slide.file, slide.record
        if file is None:
            return
        owner = self._patient(min(slide.patients)) if len(slide.patients) == 1 else None
        if record is None:
            facts = file.path, file.fingerprint, file.layout.bounds_px, file.layout.mpp
            self.new_slides[slide] = self.edit.add_slide(owner, *facts)
            return
        if not record.path.exists():
            self.edit.relink_slide(record.key, file.path)
        placed = (t for t in self.edit.before.targets.values() if t.position)
        others = {t.patient for t in placed if t.position and t.position.slide == record.key}
        if owner and record.patient is None and others <= {None, owner}:
            self.edit.assign_slide(record.key, owner)

    def _target(self, change: Change) -> None:
        entry, old = change.merged.entry, change.merged.existing
        was = old.details if old else Details(entry.target)
        details = replace(
            was,
            patient=self._patient(entry.patient),
            region=entry.region or was.region,
            stage_mm=entry.stage_mm or was.stage_mm,
        )
        key = old.key if old else self.edit.add_target(details)
        if old and details != was:
            self.edit.set_details(key, details)
        if "spectrum" in change.steps and entry.spectrum:
            self.edit.set_spectrum(key, entry.spectrum, entry.background)
        if change.slide and change.position_px:
            record = change.slide.record
            slide = record.key if record else self.new_slides[change.slide]
            self.edit.move(key, Position(slide, *change.position_px))
        for name, how in change.grades.items():
            if name not in self.readers:
                self.readers[name] = self.edit.reader_named(name)
            value = change.merged.grades[name]
            self.edit.import_grade(key, value, self.readers[name], how == REPLACE)
