"""Entries about the same target, joined to each other and to the study's target."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from core.errors import UserError
from core.spectra.preprocess import subtract_background
from core.study.edit import MAX_LABEL_LENGTH, clean_label
from core.study.records import IMPORT_READER, Snapshot, Target
from core.words import listing
from core.workflow.importing.entries import Entry, Found, Options

_FACTS = {
    "spectrum": "spectra",
    "background": "backgrounds",
    "slide": "slides",
    "position_px": "positions",
    "stage_mm": "stage positions",
    "region": "regions",
}


@dataclass
class Merged:
    entry: Entry
    found_as: tuple[str, str]
    """Its patient and id before any editing."""
    existing: Target | None = None
    grades: dict[str, int] = field(default_factory=dict)
    where: dict[str, str] = field(default_factory=dict)
    """For each fact and reader, the row that gave it."""

    @property
    def digest(self) -> str:
        spectrum = self.entry.spectrum
        return subtract_background(spectrum, self.entry.background).digest if spectrum else ""

    def take(self, entry: Entry) -> None:
        for fact, plural in _FACTS.items():
            new, old = getattr(entry, fact), getattr(self.entry, fact)
            if not new:
                continue
            if fact in self.where and _comparable(new) != _comparable(old):
                raise UserError(self._twice(plural, self.where[fact]))
            self.where.setdefault(fact, entry.where)
            if new is not old:
                self.entry = replace(self.entry, **{fact: new})
        if entry.qupath_file:
            self.entry = replace(self.entry, qupath_file=entry.qupath_file)
        if entry.grade is not None:
            name = entry.reader or IMPORT_READER
            name = next(
                (known for known in self.grades if known.casefold() == name.casefold()), name
            )
            where = self.where.setdefault(f"grade {name}", entry.where)
            if self.grades.setdefault(name, entry.grade) != entry.grade:
                raise UserError(self._twice("grades from one reader", where))

    def _twice(self, what: str, other: str) -> str:
        return (
            f"target {self.entry.target} is given two different {what}, here and in {other}. If "
            "they are different targets, give them different ids or patients."
        )


def _comparable(fact: object) -> object:
    return fact.resolve() if isinstance(fact, Path) else getattr(fact, "digest", fact)


def _renamed(entries: list[Entry], options: Options) -> Iterator[tuple[Entry, tuple[str, str]]]:
    for entry in entries:
        found_as = entry.patient, entry.target
        patient = clean_label(options.patient_ids.get(entry.patient, entry.patient))
        target = clean_label(options.target_ids.get(found_as, "")) or entry.target
        same = (patient, target) == found_as
        yield entry if same else replace(entry, patient=patient, target=target), found_as


class _Spellings:
    """One patient under two spellings would be trained on and held out at once."""

    def __init__(self, patients: Iterable[str], targets: Collection[tuple[str, str]]) -> None:
        self._existing = targets
        self._patients = {patient.casefold(): patient for patient in patients}
        self._targets = {(patient, label.casefold()): label for patient, label in targets}

    def check(self, patient: str, label: str) -> None:
        for kind, given, known in (
            ("patient", patient, self._patients.setdefault(patient.casefold(), patient)),
            ("target", label, self._targets.setdefault((patient, label.casefold()), label)),
        ):
            if given != known and (patient, label) not in self._existing:
                raise UserError(
                    f'the {kind} ids "{given}" and "{known}" differ only in letter case. Spell '
                    "them alike, or make them clearly different."
                )


def merge(found: Found, options: Options, study: Snapshot, problems: Found) -> list[Merged]:
    existing = {(study.patient_label(t.patient), t.label): t for t in study.targets.values()}
    entries = list(_renamed(found.entries, options))
    owners: dict[str, set[str]] = defaultdict(set)
    for patient, label in [*existing, *((e.patient, e.target) for e, _ in entries if e.patient)]:
        owners[label].add(patient)

    merged: dict[tuple[str, str], Merged] = {}
    spellings = _Spellings(study.patients.values(), existing)
    for entry, found_as in entries:
        with problems.noting_problems(entry.where):
            if max(len(entry.target), len(entry.patient), len(entry.reader)) > MAX_LABEL_LENGTH:
                raise UserError(f"an id or name is longer than {MAX_LABEL_LENGTH} characters.")
            patients = owners[entry.target] - {""}
            if not entry.patient and len(patients) > 1:
                raise UserError(
                    f"the patients {listing(sorted(patients))} each have a target {entry.target}. "
                    "Say which patient is meant."
                )
            key = entry.patient or next(iter(patients), ""), entry.target
            if not entry.patient and ("", entry.target) in existing and key in existing:
                key = "", entry.target
            if key not in merged:
                spellings.check(*key)
                merged[key] = Merged(replace(entry, patient=key[0]), found_as, existing.get(key))
            merged[key].take(entry)

    for (patient, label), one in merged.items():
        # A target that came without a patient is given the only one that claims its id.
        orphan = existing.get(("", label))
        is_claimed = not one.existing and owners[label] == {"", patient}
        if (
            orphan
            and is_claimed
            and (not orphan.spectrum or one.digest in ("", orphan.spectrum.digest))
        ):
            one.existing = orphan
    return list(merged.values())
