"""Comparing tables of margins and of patients with what the study has."""

from collections import defaultdict
from dataclasses import replace
from difflib import get_close_matches

from core.actions.histology import check_shave
from core.blinding.disclosures import blindness
from core.blinding.histology import histology_of, is_blind_for, results_may_be_known_on
from core.blinding.sites import has_only_late_measurements
from core.errors import UserError
from core.ids import patient_likeness, probably_one
from core.importing.changes import ADD, FINDING, REPLACE, DetailsChange, MarginChange, Plan
from core.importing.entries import DetailsEntry, Gathered, MarginEntry, Options
from core.importing.merge import edited_patient
from core.importing.names import SHORT_MARGINS
from core.importing.remarks import Remedy
from core.results.margin_cautions import late_margin_caution
from core.review.margins import USUAL_MARGINS, is_named_like_shaving
from core.study.margin_records import DETAIL_TITLES, PatientDetails, Shave, Site
from core.study.records import IMPORT_READER, Blindness
from core.study.snapshot import Snapshot
from core.words import count, listing, natural

_REPLACE_IT = "If this one is right, choose to replace it (--replace)."


def plan_cases(found: Gathered, options: Options, snapshot: Snapshot, planned: Plan) -> None:
    """Call it once the plan has its targets, maps and new patients."""
    edits = ((c.merged.existing, c.details) for c in planned.changes if c.merged.existing)
    if caution := late_margin_caution(edits):
        planned.notes.append(caution)
    if not (found.margins or found.patient_details):
        return
    patients = _Patients(options, snapshot, planned)
    by_patient = defaultdict(list)
    for entry in found.margins:
        if patient := patients.known(entry):
            by_patient[patient].append(replace(entry, patient=patient))
    probed = _probed(snapshot, planned)
    for patient, entries in by_patient.items():
        key = patients.keys.get(patient)
        _PatientsMargins(key, entries, probed[patient], options, snapshot, planned).run()
    _note_margins_that_cannot_count(patients.keys, snapshot, planned)
    _plan_details(found, patients, options, snapshot, planned)
    patients.report()


def _note_margins_that_cannot_count(keys: dict[str, int], snapshot: Snapshot, plan: Plan) -> None:
    entries = (change.entry for change in plan.margins if FINDING in change.steps)
    sites = {Site.of(keys.get(entry.patient), entry.specimen, entry.margin) for entry in entries}
    if late := sum(has_only_late_measurements(snapshot, site) for site in sites):
        plan.notes.append(
            f"In the case reports but not in the accuracy: {count(late, 'margin')} whose spots "
            "were put there only after results had been shown or exported."
        )


class _Patients:
    """These tables add no patient: a mistyped id would quietly become one."""

    def __init__(self, options: Options, snapshot: Snapshot, planned: Plan) -> None:
        self._options, self._plan = options, planned
        self.keys = {label: key for key, label in snapshot.patients.items()}
        self._removed = set(snapshot.removed.patients.values())
        returning = snapshot.removed.patients.items()
        self.keys |= {label: key for key, label in returning if label in planned.new_patients}
        self._labels = {patient_likeness(p): p for p in (*self.keys, *planned.new_patients)}
        self._refused: dict[str, list[str]] = defaultdict(list)

    def known(self, entry: MarginEntry | DetailsEntry) -> str:
        """Return the patient's id, or "" for a row that is refused or passed over."""
        patient = edited_patient(entry.patient, self._options)
        if self._labels.get(patient_likeness(patient)) == patient:
            return patient
        if not (entry.is_export and patient in self._removed):  # who still counts, and so is in it
            self._refused[patient].append(entry.where)
        return ""

    def report(self) -> None:
        for patient, wheres in self._refused.items():
            why = (
                f'the study has no patient "{patient}". Correct the id, or import that patient\'s '
                "spectra first."
            )
            if meant := self._labels.get(patient_likeness(patient)):
                why = str(probably_one("patient", patient, meant))
                question = f'Is patient "{patient}" the study\'s "{meant}"?'
                changes = {"patient_ids": {patient: meant}}
                self._plan.remedies.append(Remedy(question, "Yes, the same", changes))
            self._plan.refuse_all(wheres, why)


def _probed(snapshot: Snapshot, planned: Plan) -> dict[str, dict[str, set[str]]]:
    """Return, by patient and specimen, the margins that have a measurement after the import."""
    changed = {change.merged.existing.id for change in planned.changes if change.merged.existing}
    present = (*snapshot.targets.values(), *snapshot.maps.values())
    places = [
        (snapshot.patient_label(each.patient), each.details.specimen, each.details.margin)
        for each in present
        if each.id not in changed
    ]
    places += [
        (c.merged.entry.patient, c.details.specimen, c.details.margin) for c in planned.changes
    ]
    places += [(m.found.patient, m.found.specimen, m.found.margin) for m in planned.maps]
    probed: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for patient, specimen, margin in places:
        if margin:
            probed[patient].setdefault(specimen, set()).add(margin)
    return probed


class _PatientsMargins:
    def __init__(
        self,
        key: int | None,
        entries: list[MarginEntry],
        probed: dict[str, set[str]],
        options: Options,
        snapshot: Snapshot,
        planned: Plan,
    ) -> None:
        """`key` is None for a patient whom this import adds."""
        self.key, self.entries, self.options = key, entries, options
        self.snapshot, self.plan, self.patient = snapshot, planned, entries[0].patient
        self.shaves = {
            shave.specimen.casefold(): shave for shave in snapshot.margins.shaves_of(key)
        }
        self.shaved = {*self.shaves, *(e.specimen.casefold() for e in entries if e.replaces)}
        self.specimens = {name.casefold(): name for name in probed}
        self.margins = {margin for margins in probed.values() for margin in margins}
        self.given: dict[tuple[Site, str], MarginEntry] = {}
        self.declared: dict[str, Shave] = {}

    def run(self) -> None:
        for entry in self.entries:
            with self.plan.noting_problems(entry.where):
                specimen, margin = self._specimen(entry.specimen), self._margin(entry.margin)
                change = MarginChange(replace(entry, specimen=specimen, margin=margin))
                self._plan_shave(change)
                self._plan_statement(change)
                self.plan.margins.append(change)

    def _margin(self, given: str) -> str:
        known = [*USUAL_MARGINS, *self.margins]
        if given in known:
            return given
        if short_for := SHORT_MARGINS.get(given.rstrip(".")):
            return short_for
        for meant in get_close_matches(given, known, n=1, cutoff=0.82):
            if given.isalpha() and not given.endswith(meant):  # anterolateral is no slip
                raise UserError(f'the margin "{given}" is probably "{meant}". Correct it.')
        if self.margins:
            self.plan.notes.append(
                f'"{given}" is no usual margin. Where no target has it, it counts as not probed.'
            )
        return given

    def _specimen(self, given: str) -> str:
        """Return the study's name for a specimen. The bench and the lab may each leave it out."""
        for spelling in (given.casefold(), given.casefold().removeprefix("specimen ")):
            if spelling in self.specimens:
                return self.specimens[spelling]
        whole = [name for folded, name in self.specimens.items() if folded not in self.shaved]
        if given.casefold() in self.shaved or not whole:
            return given
        if not given and len(whole) == 1:
            return whole[0]
        if not given:
            raise UserError(
                f"patient {self.patient} has the specimens {listing(sorted(whole, key=natural))}. "
                'Say which is meant, in the column "specimen" or "replaces_specimen".'
            )
        if "" in whole and self._is_the_unnamed_one(given):
            self.plan.notes.append(
                f'Where a patient\'s targets name no specimen, "{given}" is taken to be theirs.'
            )
            return ""
        self.plan.notes.append(
            f'Patient {self.patient} has no measurements on the specimen "{given}", so its margins '
            "count as not probed."
        )
        return given

    def _is_the_unnamed_one(self, given: str) -> bool:
        names = {entry.specimen.casefold() for entry in self.entries}
        if "" in names or is_named_like_shaving(given):
            return False
        rivals = names - self.shaved - self.specimens.keys() - {given.casefold()}
        if not all(map(is_named_like_shaving, rivals)):
            raise UserError(
                f"the targets of patient {self.patient} name no specimen, and the table names "
                "several. Give the targets their specimen, or leave it empty in the table for the "
                "one that was probed."
            )
        return True

    def _plan_shave(self, change: MarginChange) -> None:
        entry = change.entry
        if entry.replaces is None:
            return
        replaced = self._specimen(entry.replaces[0]), self._margin(entry.replaces[1])
        shave, name = Shave(0, entry.specimen, *replaced), entry.specimen.casefold()
        if not self.declared.setdefault(name, shave).is_like(shave):
            raise UserError(
                f'"{entry.specimen}" replaces another margin in an earlier row. Keep one.'
            )
        had = self.shaves.get(name)
        if had and (had.is_like(shave) or entry.is_export):
            return
        if had and not self.options.replace:
            raise UserError(f'"{entry.specimen}" already replaces another margin. {_REPLACE_IT}')
        check_shave(self.key, shave, self.shaves.values())
        self.shaves[name] = change.shave = shave
        change.steps["shave"] = REPLACE if had else ADD

    def _plan_statement(self, change: MarginChange) -> None:
        entry, snapshot = change.entry, self.snapshot
        if entry.finding is None:
            return
        site, name = Site.of(self.key, entry.specimen, entry.margin), entry.reader or IMPORT_READER
        what = f"the {entry.margin} margin of patient {self.patient}"
        first = self.given.setdefault((site, name.casefold()), entry)
        if first is not entry:
            if first.file != entry.file and first.finding == entry.finding:
                return
            raise UserError(
                f"{what} is given twice, here and in {first.where}. Keep one, or give each its own "
                "specimen or reader."
            )
        reader, histology = snapshot.reader_named(name) or 0, histology_of(snapshot, site)
        may_know = results_may_be_known_on(snapshot, site)
        how = blindness(
            not is_blind_for(snapshot, reader, site), may_know, self.options.graded_blind
        )
        had = histology.own.get(reader)
        if had == entry.finding:
            own = (
                made for made in snapshot.margins.statements[site] if made.stamp.reader == reader
            )
            if how != Blindness.STATED or list(own)[-1].blind:
                return
        elif entry.is_export and entry.finding in (histology.reference, histology.final):
            return
        elif had and not self.options.replace:
            raise UserError(f'{what} already has other histology from "{name}". {_REPLACE_IT}')
        change.steps[FINDING] = REPLACE if had else ADD
        self.plan.margin_blindness[how] += 1


def _plan_details(
    found: Gathered, patients: _Patients, options: Options, snapshot: Snapshot, planned: Plan
) -> None:
    """An empty cell leaves what the study has."""
    changes: dict[str, DetailsChange] = {}
    given: dict[tuple[str, str], tuple[str, str]] = {}
    for entry in found.patient_details:
        if not (patient := patients.known(entry)):
            continue
        was = snapshot.patient_details.get(patients.keys.get(patient, 0), PatientDetails())
        change = changes.setdefault(patient, DetailsChange(patient, was))
        for name, text in vars(entry.details).items():
            if not text:
                continue
            first, where = given.setdefault((patient, name), (text, entry.where))
            had, what = getattr(change.details, name), DETAIL_TITLES[name].lower()
            if first.casefold() != text.casefold():
                planned.problems.append(
                    f"{entry.where}: patient {patient} has another {what} in {where}. Keep one."
                )
            elif had.casefold() == text.casefold():
                continue
            elif had and not options.replace:
                planned.problems.append(
                    f"{entry.where}: patient {patient} already has another {what}. {_REPLACE_IT}"
                )
            else:
                change.details = replace(change.details, **{name: text})
                change.steps[what] = REPLACE if had else ADD
    planned.patient_details = list(changes.values())
