"""What an import would add and change."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from core.errors import UserError
from core.limits import MAX_TARGETS
from core.review.blinding import imported_blindness
from core.review.standing import latest_grade
from core.slides.fingerprint import slide_code
from core.slides.source import Box
from core.study.edit import clean_label
from core.study.records import Blindness, SlideRecord, Snapshot
from core.tables.size import too_many_targets
from core.words import count, listing
from core.workflow.importing.entries import Found, Options, SlideFile
from core.workflow.importing.merge import Merged, merge

ADD, REPLACE = "add", "replace"
_SAME_PX = 0.51


@dataclass(eq=False)
class SlidePlan:
    """A slide that the import names, whether the study has it or not."""

    record: SlideRecord | None
    file: SlideFile | None
    bounds_px: Box
    patients: set[str] = field(default_factory=set)

    @property
    def path(self) -> Path:
        return self.file.path if self.file else self.record.path if self.record else Path()


@dataclass
class Change:
    merged: Merged
    steps: dict[str, str] = field(default_factory=dict)
    """ADD or REPLACE, for the target, its spectrum, position, stage position, region, patient."""
    slide: SlidePlan | None = None
    position_px: tuple[float, float] | None = None
    grades: dict[str, str] = field(default_factory=dict)
    """ADD or REPLACE, by reader."""

    @property
    def all_steps(self) -> list[tuple[str, str]]:
        return [*self.steps.items(), *(("grade", how) for how in self.grades.values())]


@dataclass
class Plan:
    study: Snapshot
    changes: list[Change]
    slides: list[SlidePlan]
    problems: list[str]
    notes: list[str]
    blindness: Counter[Blindness]
    """How the grades to be imported will count."""

    def summary(self, done: bool = False) -> str:
        steps = Counter(step for change in self.changes for step in change.all_steps)
        steps["slide", ADD] = sum(slide.record is None for slide in self.slides)
        sentences = []
        for how, verbs in ((ADD, ("Will add", "Added")), (REPLACE, ("Will replace", "Replaced"))):
            parts = [
                count(number, what, "spectra" if what == "spectrum" else "")
                for (what, step), number in steps.items()
                if step == how and number
            ]
            if parts:
                sentences.append(f"{verbs[done]} {listing(parts)}.")
        return " ".join(sentences) or "Nothing new: the study already has all of this."


def plan(found: Found, options: Options, study: Snapshot) -> Plan:
    return _Planner(found, options, study).run()


class _Planner:
    def __init__(self, found: Found, options: Options, study: Snapshot) -> None:
        self.found, self.options, self.study = found, options, study
        self.log = Found(problems=list(found.problems), notes=list(found.notes))
        self.lost_positions = 0
        self.blindness = Counter[Blindness]()
        self.slides = {
            record.fingerprint: SlidePlan(record, None, record.bounds_px)
            for record in study.slides.values()
        }
        for file in found.slides.values():
            new = SlidePlan(None, file, file.layout.bounds_px)
            self.slides.setdefault(file.fingerprint, new).file = file
        self.by_code = {slide_code(known): slide for known, slide in self.slides.items()}

    def run(self) -> Plan:
        targets = merge(self.found, self.options, self.study, self.log)
        if len(self.study.targets) + sum(not one.existing for one in targets) > MAX_TARGETS:
            self.log.problems.append(str(too_many_targets("With this import the study would have")))
        for path, patient in self.found.loose_slides.items():
            with self.log.noting_problems(str(path)):
                self._claim(
                    self._file(path), clean_label(self.options.patient_ids.get(patient, patient))
                )
        for one in targets:
            if isinstance(one.entry.slide, Path):
                with self.log.noting_problems(one.where["slide"]):
                    self._claim(self._file(one.entry.slide.resolve()), one.entry.patient)
        changes = [Change(one, {} if one.existing else {"target": ADD}) for one in targets]
        for change in changes:
            for fact, step in (("spectrum", self._spectrum), ("position_px", self._position)):
                with self.log.noting_problems(
                    change.merged.where.get(fact, change.merged.entry.where)
                ):
                    step(change)
            self._details_and_grades(change)
        slides = [slide for slide in self.slides.values() if slide.file]
        if unscaled := [
            s.path.name for s in slides if s.file and not s.record and not s.file.layout.mpp
        ]:
            self.log.notes.append(
                f"No plausible scale in {listing(unscaled)}: the window will ask."
            )
        if seen := self.blindness[Blindness.NOT_BLIND]:
            self.log.notes.append(
                f"Not blind, because the results may have been seen: {count(seen, 'grade')}. These "
                "set final grades, not the reference. If they were given blind, state that with "
                "--graded-blind, or in the import dialog."
            )
        if stated := self.blindness[Blindness.STATED]:
            self.log.notes.append(
                f"Blind on your word, though already scored: {count(stated, 'grade')}. The audit "
                "trail and the report's first page say so."
            )
        if self.lost_positions:
            self.log.notes.append(
                f"Left out {count(self.lost_positions, 'position')} on slides that this study does "
                "not have. Import the file again together with its slides."
            )
        problems = list(dict.fromkeys(self.log.problems))
        return Plan(self.study, changes, slides, problems, self.log.notes, self.blindness)

    def _file(self, path: Path) -> SlidePlan | None:
        file = self.found.slides.get(path)
        return self.slides[file.fingerprint] if file else None

    def _owner(self, slide: SlidePlan) -> str:
        return self.study.patient_label(slide.record.patient) if slide.record else ""

    def _claim(self, slide: SlidePlan | None, patient: str) -> None:
        if slide and patient:
            if self._owner(slide) not in ("", patient):
                raise UserError(
                    f"the study has this slide for patient {self._owner(slide)}, not {patient}. "
                    "Correct the patient here, or under Study > Patients and slides."
                )
            slide.patients.add(patient)

    def _step(self, change: Change, what: str, had: object) -> str:
        if had and not self.options.replace:
            raise UserError(
                f"target {change.merged.entry.target} already has another {what}. To replace "
                'it, use --replace, or tick "Replace" in the import dialog.'
            )
        return REPLACE if had else ADD

    def _spectrum(self, change: Change) -> None:
        one = change.merged
        had = one.existing.spectrum if one.existing else None
        if one.entry.background and not one.entry.spectrum:
            raise UserError("it has a background but no spectrum. Give both in the same import.")
        if one.entry.spectrum and not (had and had.digest == one.digest):
            change.steps["spectrum"] = self._step(change, "spectrum", had)

    def _slide_for(self, one: Merged) -> SlidePlan | None:
        """None where the user is already told of what is wrong with the slide."""
        entry, every = one.entry, list(self.slides.values())
        if isinstance(entry.slide, Path):
            return self._file(entry.slide.resolve())
        chosen = self.options.points_slide if entry.qupath_file else None
        fitting = [
            s
            for s in every
            if not entry.patient
            or entry.patient in (s.patients or {self._owner(s) or entry.patient})
        ]
        now = one.existing.position if one.existing else None
        if entry.slide and chosen is None:
            self.lost_positions += entry.slide not in self.by_code
            return self.by_code.get(entry.slide)
        stem = entry.qupath_file.name if entry.qupath_file else ""
        for candidates in (
            [s for s in every if s.record and s.record.key == chosen],
            [s for s in fitting if stem.startswith((f"{s.path.stem}.", f"{s.path.stem}-points"))],
            [s for s in fitting if s.file],
            fitting,
            [s for s in fitting if not stem and now and s.record and s.record.key == now.slide],
        ):
            if len(candidates) == 1:
                return candidates[0]
        if self.found.problems and not fitting:
            return None
        raise UserError(
            "it has a position, but it is not clear on which slide. "
            + ("Import it together with its slide." if stem else 'Fill in the "slide" column.')
        )

    def _position(self, change: Change) -> None:
        one = change.merged
        slide = self._slide_for(one) if one.entry.position_px else None
        if slide is None or one.entry.position_px is None:
            return
        left, top, right, bottom = slide.bounds_px
        x, y = one.entry.position_px
        if one.entry.qupath_file:
            x, y = x + left, y + top
        if not (left <= x <= right and top <= y <= bottom):
            raise UserError(
                f"the position {x:.0f}, {y:.0f} lies outside its slide, which spans "
                f"{left}–{right} by {top}–{bottom} px. Check that it is the right slide, and that "
                "positions are in full-resolution pixels."
            )
        had = (
            one.existing.position
            if one.existing and self.study.slide_of(one.existing.position)
            else None
        )
        same_slide = had and slide.record and had.slide == slide.record.key
        if not (had and same_slide and math.hypot(had.x_px - x, had.y_px - y) <= _SAME_PX):
            change.steps["position"] = self._step(change, "position", had)
            change.slide, change.position_px = slide, (x, y)

    def _details_and_grades(self, change: Change) -> None:
        one, old = change.merged, change.merged.existing
        if old and old.patient is None and one.entry.patient:
            change.steps["patient id"] = ADD
        for fact, what in (("stage_mm", "stage position"), ("region", "region")) if old else ():
            new, had = getattr(one.entry, fact), getattr(old and old.details, fact)
            if new and new != had:
                with self.log.noting_problems(one.where[fact]):
                    change.steps[what] = self._step(change, what, had)
        for name, value in one.grades.items():
            reader = self.study.reader_named(name)
            had = latest_grade(old, reader) if old and reader else None
            is_stated_now = (
                had and had.value == value and self.options.graded_blind and not had.blind
            )
            if not had or had.value != value or change.steps.get("position") == REPLACE:
                with self.log.noting_problems(one.where[f"grade {name}"]):
                    change.grades[name] = self._step(change, f'grade from "{name}"', had)
            elif is_stated_now:
                change.grades[name] = REPLACE
            if name in change.grades:
                self.blindness[self._blindness(one, reader)] += 1

    def _blindness(self, one: Merged, reader: int | None) -> Blindness:
        old, study = one.existing, self.study
        ids = study.ids_of(old) if old else (one.entry.patient, one.entry.target)
        digest = one.digest or (old.spectrum.digest if old and old.spectrum else "")
        has_seen = old is not None and reader in old.unblinded
        stated = self.options.graded_blind
        return imported_blindness(study.was_scored(ids, digest), has_seen, stated)
