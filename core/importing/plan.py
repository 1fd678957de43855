"""Comparing what was found in the files with what the study has."""

import math
from collections import defaultdict
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from core.blinding.disclosures import blindness, has_seen, results_may_be_known
from core.blinding.grades import latest_grade
from core.errors import UserError
from core.ids import mixed_patients
from core.importing.case_plans import plan_cases
from core.importing.changes import ADD, REPLACE, RESTORE, Change, Plan
from core.importing.classes import plan_classes
from core.importing.contaminants import plan_contaminants
from core.importing.drawn import plan_drawn
from core.importing.entries import Gathered, Options
from core.importing.map_plans import plan_maps
from core.importing.merge import MergedTarget, edited_patient, folder_to_store, merge
from core.importing.owners import beside_own_folder
from core.importing.same_numbers import settle_same_numbers
from core.importing.slide_plans import SlidePlans
from core.limits import MAX_TARGETS
from core.study.records import Blindness, TargetDetails
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.tables.size import too_many_targets
from core.words import count, listing

_SAME_PX = 0.51
_DETAILS = {
    "stage_mm": "stage position",
    "region": "region",
    "specimen": "specimen",
    "margin": "margin",
    "tissue": "tissue type",
}


def plan_for(study: Study, found: Gathered, options: Options) -> Plan:
    """Plan an import into an open study. The plan compares with grades that may be hidden."""
    return plan(found, options, study.snapshot, study)


def plan(found: Gathered, options: Options, snapshot: Snapshot, study: Study | None = None) -> Plan:
    """Plan an import. `study` has the snapshot's photos and maps, and is None for a new study."""
    planned = Plan(list(found.problems), list(found.notes), list(found.remedies))
    settled, options = settle_same_numbers(found, options, snapshot, planned)
    planned.patient_ids = options.patient_ids
    _Planner(settled, options, snapshot, study, planned).run()
    planned.problems = list(dict.fromkeys(map(found.with_archive_names, planned.problems)))
    planned.notes = list(dict.fromkeys(map(found.with_archive_names, planned.notes)))
    return planned


class _Planner:
    def __init__(
        self,
        found: Gathered,
        options: Options,
        snapshot: Snapshot,
        study: Study | None,
        planned: Plan,
    ) -> None:
        self.found = found
        self.options = options
        self.snapshot = snapshot
        self.study = study
        self.plan = planned
        self.slides = SlidePlans(found, options, snapshot)

    def run(self) -> None:
        planned = self.plan
        targets = merge(self.found, self.options, self.snapshot, planned)
        coming = sum(not merged.existing or merged.is_removed for merged in targets)
        if len(self.snapshot.targets) + coming > MAX_TARGETS:
            planned.problems.append(str(too_many_targets("With this import the study would have")))
        self._claim_slides(targets)
        planned.changes = [self._change(merged) for merged in targets]
        planned.slides = self.slides.named
        planned.classes = plan_classes(self.found.drawn, self.options, self.snapshot, planned)
        planned.drawn = plan_drawn(
            self.found.drawn,
            planned.classes.answers,
            self.slides,
            self.options,
            self.snapshot,
            planned,
        )
        planned.scene_count = self.slides.scene_count
        self._plan_photos()
        plan_contaminants(self.found, self.snapshot, planned)
        plan_maps(self.found, self.options, self.snapshot, self.study, planned)
        self._refuse_mixed_folders(targets)
        self._plan_new_patients()
        plan_cases(self.found, self.options, self.snapshot, planned)
        self._note_returning_patients(targets)
        self._check_tissue_types(targets)
        self._note_shared_spectra(targets)
        planned.notes += [*self.slides.notes(), *planned.blindness_notes]

    def _claim_slides(self, targets: list[MergedTarget]) -> None:
        for path, patient in self.found.loose_slides.items():
            with self.plan.noting_problems(str(path)):
                self.slides.claim(path, edited_patient(patient, self.options))
        for merged in targets:
            if isinstance(merged.entry.slide, Path):
                with self.plan.noting_problems(merged.where["slide"]):
                    self.slides.claim(merged.entry.slide.resolve(), merged.entry.patient)

    def _change(self, merged: MergedTarget) -> Change:
        change = Change(
            merged,
            merged.existing.details if merged.existing else TargetDetails(merged.entry.target),
        )
        if merged.is_removed or not merged.existing:
            change.steps["target"] = RESTORE if merged.is_removed else ADD
        for fact, step in (("spectrum", self._plan_spectrum), ("position_px", self._plan_position)):
            with self.plan.noting_problems(merged.where.get(fact, merged.entry.where)):
                step(change)
        self._plan_details(change)
        self._plan_grades(change)
        return change

    def _add_or_replace(self, change: Change, what: str, had: object) -> str:
        if had and not self.options.replace and not change.merged.is_removed:
            raise UserError(
                f"{change.merged.name} already has another {what}. "
                "If this one is right, choose to replace it (--replace)."
            )
        return REPLACE if had else ADD

    def _plan_spectrum(self, change: Change) -> None:
        entry, old = change.merged.entry, change.merged.existing
        had = old.spectrum if old else None
        if entry.background and not entry.spectrum:
            raise UserError("it has a background but no spectrum. Give both in the same import.")
        if entry.spectrum and not (had and had.digest == entry.digest):
            change.steps["spectrum"] = self._add_or_replace(change, "spectrum", had)

    def _plan_position(self, change: Change) -> None:
        merged = change.merged
        slide = self.slides.slide_of_position(merged) if merged.entry.position_px else None
        if slide is None or merged.entry.position_px is None:
            return
        left, top, right, bottom = slide.bounds_px
        frame = self.slides.frame_of(slide, merged.entry.qupath_file)
        x, y = frame.to_slide_px(merged.entry.position_px).tolist()
        if not (left <= x <= right and top <= y <= bottom):
            raise UserError(
                f"the position {x:.0f}, {y:.0f} lies outside its slide, which spans "
                f"{left}–{right} by {top}–{bottom} px. Check that it is the right slide, and that "
                "positions are in full-resolution pixels."
            )
        had = (
            merged.existing.position
            if merged.existing and self.snapshot.slide_of(merged.existing.position)
            else None
        )
        same_slide = had and slide.record and had.slide == slide.record.key
        if not (had and same_slide and math.hypot(had.x_px - x, had.y_px - y) <= _SAME_PX):
            change.steps["position"] = self._add_or_replace(change, "position", had)
            change.slide, change.position_px = slide, (x, y)

    def _plan_details(self, change: Change) -> None:
        merged, old = change.merged, change.merged.existing
        if old and old.patient is None and merged.entry.patient:
            change.steps["patient id"] = ADD
        for fact, what in _DETAILS.items():
            had = getattr(change.details, fact)
            # What was set in the window outlasts what a folder's name suggests.
            new = getattr(merged.entry, fact) or had or getattr(merged.entry.provenance, fact, "")
            if new and new != had:
                with self.plan.noting_problems(merged.where.get(fact, merged.entry.where)):
                    if old:
                        change.steps[what] = self._add_or_replace(change, what, had)
                    change.details = replace(change.details, **{fact: new})

    def _plan_grades(self, change: Change) -> None:
        merged, old = change.merged, change.merged.existing
        for name, value in merged.grades.items():
            reader = self.snapshot.reader_named(name)
            had = latest_grade(old, reader) if old and reader else None
            if not had or had.value != value or change.steps.get("position") == REPLACE:
                with self.plan.noting_problems(merged.where[f"grade {name}"]):
                    change.grades[name] = self._add_or_replace(change, f'grade from "{name}"', had)
            elif not had.blind and self._blindness(merged, reader) is Blindness.STATED:
                change.grades[name] = REPLACE
            if name in change.grades:
                self.plan.blindness[self._blindness(merged, reader)] += 1

    def _blindness(self, merged: MergedTarget, reader: int | None) -> Blindness:
        old, snapshot = merged.existing, self.snapshot
        ids = snapshot.ids_of(old) if old else (merged.entry.patient, merged.entry.target)
        digest = merged.entry.digest or (old.spectrum.digest if old and old.spectrum else "")
        known = [old] if old else snapshot.removed_by_ids.get(ids, [])
        reader_has_seen = any(reader and has_seen(reader, target) for target in known)
        may_know = snapshot.has_scored(ids, digest) or any(
            results_may_be_known(snapshot, t) for t in known
        )
        return blindness(reader_has_seen, may_know, self.options.graded_blind)

    def _plan_photos(self) -> None:
        keys = {label: key for key, label in self.snapshot.patients.items()}
        kept = []
        for found in self.found.photos:
            photo = replace(found, patient=edited_patient(found.patient, self.options))
            key = keys.get(photo.patient)
            had = self.study.photo(key) if self.study and key else None
            if not photo.patient or had == photo.jpeg:
                continue
            if had and not self.options.replace:
                kept.append(photo.path.name)
            else:
                self.plan.photos.append((photo, REPLACE if had else ADD))
        if kept:
            self.plan.notes.append(
                f"Passed over {listing(kept)}: the patient has another photo. "
                "If this one is right, choose to replace it (--replace)."
            )

    def _plan_new_patients(self) -> None:
        planned, known = self.plan, {"", *self.snapshot.patients.values()}
        named = [min(slide.patients) for slide in planned.slides if len(slide.patients) == 1]
        named += [change.merged.entry.patient for change in planned.changes]
        named += [photo.patient for photo, _ in planned.photos]
        named += [change.found.patient for change in planned.maps]
        planned.new_patients = [label for label in dict.fromkeys(named) if label not in known]

    def _refuse_mixed_folders(self, targets: list[MergedTarget]) -> None:
        """Refuse to put two patients' folders into one case, whichever came first."""
        coming = [
            (merged.entry.patient, merged.entry.provenance.hints, merged.entry.where)
            for merged in targets
            if not merged.existing
        ]
        coming += [(m.found.patient, m.found.hints, m.found.where) for m in self.plan.maps]
        for patient, other, where in beside_own_folder(coming):
            self.plan.problems.append(
                f"{where}: the case of patient {patient} would have spectra from the folders of "
                f"{patient} and {other}. Give each folder its own patient (--patients-from-folders)"
                f". If they are one person's, move {other} into {patient}."
            )
        folders: dict[str, dict[str, str]] = defaultdict(dict)
        for patient, hints, where in coming:
            if patient and (folder := folder_to_store(patient, hints)):
                folders[patient].setdefault(folder, where)
        had: dict[str, set[str]] = defaultdict(set)
        for stored in (*self.snapshot.targets.values(), *self.snapshot.maps.values()):
            had[self.snapshot.patient_label(stored.patient)].add(stored.folder_patient)
        for patient, wheres in folders.items():
            new = [where for folder, where in wheres.items() if folder not in had[patient]]
            if new and (mixed := mixed_patients([*had[patient], *wheres], patient)):
                self.plan.problems.append(
                    f"{new[-1]}: the case of patient {patient} would have spectra from the folders "
                    f"of {listing(mixed)}, or from files so named. Give each its own patient "
                    "(--patients-from-folders, --patients-from-names). If they are one person's, "
                    f"put the files into one folder named {patient}."
                )

    def _note_returning_patients(self, targets: list[MergedTarget]) -> None:
        """Tell the user which removed patients come back, and what of theirs stays removed.

        Their case could otherwise lack a tumor, or show an old photo, without a word.
        """
        removed = self.snapshot.removed
        restored = {merged.existing.key for merged in targets if merged.existing}
        restored_maps = {change.record.key for change in self.plan.maps if change.record}
        for key, label in removed.patients.items():
            if label not in self.plan.new_patients:
                continue
            left = {
                "target": {k for k, t in removed.targets.items() if t.patient == key} - restored,
                "map": {k for k, m in removed.maps.items() if m.patient == key} - restored_maps,
            }
            still = listing(count(len(keys), what) for what, keys in left.items() if keys)
            self.plan.notes.append(
                f"Patient {label} had been removed, and comes back with any photo and comment."
                + (f" Still removed: {still} (Study > Restore)." if still else "")
            )

    def _check_tissue_types(self, targets: list[MergedTarget]) -> None:
        known = self.snapshot.settings.tissue_types
        new: dict[str, list[str]] = defaultdict(list)
        for merged in targets:
            if merged.entry.tissue and merged.entry.tissue not in known:
                new[merged.entry.tissue].append(merged.where["tissue"])
        for tissue, wheres in new.items():
            for meant in get_close_matches(tissue, known, n=1, cutoff=0.82):
                self.plan.refuse_all(
                    wheres,
                    f'the tissue type "{tissue}" is probably "{meant}". Correct it, or add it to '
                    "the tissue types in the study's settings.",
                )
        if new:
            self.plan.notes.append(f"New to the study's tissue types: {listing(new)}.")

    def _note_shared_spectra(self, targets: list[MergedTarget]) -> None:
        """Warn where two patients have the same spectrum, as when a file is in the wrong folder."""
        snapshot = self.snapshot
        owners = {
            target.spectrum.digest: snapshot.ids_of(target)
            for target in snapshot.targets.values()
            if target.spectrum and target.patient
        }
        twins = []
        for merged in targets:
            entry = merged.entry
            if (
                entry.spectrum
                and entry.patient
                and not (merged.existing and merged.existing.spectrum)
            ):
                patient, label = owners.setdefault(entry.digest, (entry.patient, entry.target))
                if patient != entry.patient:
                    twins.append(f"{entry.patient}'s {entry.target} is {patient}'s {label}")
        if twins:
            self.plan.notes.append(
                f"Check the patients: two have the very same spectrum. {listing(twins, 3)}."
            )
