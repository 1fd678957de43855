"""Whose target each entry is about. Where that is in doubt, the entry is refused."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from core.ids import patient_likeness, target_likeness
from core.importing.entries import TargetEntry
from core.importing.names import is_another_patient, is_same_patient, looks_like_patient_id
from core.importing.remarks import Remarks
from core.study.records import Target
from core.words import count, listing, natural

Ids = tuple[str, str]
"""A patient's id, which may be empty, and a target's."""

_SAY_WHICH = 'Say which patient is meant (--patient), or give a table a "patient" column.'


def overruled(hint: str, patient: str) -> str:
    return f"Files whose path names {hint} go to patient {patient}, as told."


def is_worth_telling(hint: str, patient: str) -> bool:
    """Every file lies in some folder. A mere word is a name only if it is written like this one."""
    is_written_alike = hint.istitle() == patient.istitle() and hint.isupper() == patient.isupper()
    return is_written_alike or any(map(str.isdigit, hint))


def folder_patient(hints: Sequence[str]) -> str:
    """Return the patient whom a path seems to name, or ""."""
    return next(filter(looks_like_patient_id, hints), "")


def beside_own_folder(
    coming: Iterable[tuple[str, tuple[str, ...], str]],
) -> list[tuple[str, str, str]]:
    """Find a patient's files that lie in a like-named folder beside their own: Ito beside Lee.

    Give each file's patient, hints and place. Returns the patient, that folder and one place.
    Folders that are named like ids are left to `mixed_patients`.
    """
    places = {(patient, hints): where for patient, hints, where in coming if patient and hints}
    own = {(patient, hints[1:]) for patient, hints in places if is_same_patient(hints[0], patient)}
    return [
        (patient, hints[0], where)
        for (patient, hints), where in places.items()
        if (patient, hints[1:]) in own
        and is_another_patient(hints[0], patient)
        and not looks_like_patient_id(hints[0])
    ]


def rivals(hints: Sequence[str], patient: str, known: Container[str]) -> Iterator[str]:
    """Yield the names in a path that are another patient's. `known` holds likenesses."""
    for hint in hints:
        likeness = patient_likeness(hint)
        is_known = likeness in known and likeness != patient_likeness(patient)
        if is_known or is_another_patient(hint, patient):
            yield hint


class Owners:
    def __init__(
        self,
        entries: Sequence[TargetEntry],
        existing: Mapping[Ids, Target],
        patients: Sequence[str],
    ) -> None:
        self._existing = existing
        self._stated = {(entry.patient, entry.target) for entry in entries if entry.patient}
        self._patients = {
            patient_likeness(patient) for patient in {*patients, *(p for p, _ in self._stated)}
        }
        self._owners: dict[str, set[str]] = defaultdict(set)
        if not all(entry.patient for entry in entries):
            for patient, label in [*existing, *self._stated]:
                self._owners[target_likeness(label)].add(patient)
        self._seems_a_patient: dict[str, bool] = {}
        self._refused: dict[str, list[TargetEntry]] = defaultdict(list)
        self._overruled: set[tuple[str, str]] = set()
        self._joined: dict[str, int] = defaultdict(int)

    def resolve(self, entry: TargetEntry) -> TargetEntry | None:
        """Return the entry with its patient filled in, if it has one, or None if it is refused."""
        patient, doubt = (
            (entry.patient, self._misfiled(entry)) if entry.patient else self._infer_patient(entry)
        )
        if doubt:
            self._refused[doubt].append(entry)
            return None
        if patient == entry.patient:
            self._note_other_name(entry)
            return entry
        self._joined[patient] += (patient, entry.target) not in self._stated
        return replace(entry, patient=patient)

    def _note_other_name(self, entry: TargetEntry) -> None:
        """Note where the path names another patient than the user did.

        The user has the last word, but may have left last week's patient in place.
        """
        provenance = entry.provenance
        if provenance.hints and entry.patient and entry.patient == provenance.patient:
            likeness = patient_likeness(entry.patient)
            if likeness not in map(patient_likeness, provenance.hints):
                self._overruled.update(
                    (hint, entry.patient)
                    for hint in self._rivals(entry, entry.patient)
                    if is_worth_telling(hint, entry.patient)
                    or patient_likeness(hint) in self._patients
                )

    def _misfiled(self, entry: TargetEntry) -> str:
        """Return the problem if a row names one patient and its file is in another's folder."""
        if not entry.is_typed or entry.patient == entry.provenance.patient:
            return ""
        for hint in entry.provenance.hints:
            likeness = patient_likeness(hint)
            if likeness != patient_likeness(entry.patient) and likeness in self._patients:
                return (
                    f"the patient is in doubt: the row says {entry.patient}, but its spectrum lies "
                    f"in the folder of {hint}. Correct the one or the other."
                )
        return ""

    def _infer_patient(self, entry: TargetEntry) -> tuple[str, str]:
        """Return the patient of an entry that names none, or else the doubt about it."""
        owners = self._owners[target_likeness(entry.target)]
        patients = sorted(owners - {""}, key=natural)
        if "" in owners and (entry.is_export or self._has_same_spectrum(entry, "")):
            return "", ""
        if not patients:
            return "", self._unclaimed(entry)
        if len(patients) > 1:
            return "", f"the patients {listing(patients)} each have a target <ids>. {_SAY_WHICH}"
        patient = patients[0]
        is_in_study = (patient, entry.target) in self._existing
        if "" in owners and is_in_study:
            return "", (
                f"patient {patient} has a target <ids>, but there is also one without a patient. "
                f"{_SAY_WHICH}"
            )
        if self._has_same_spectrum(entry, patient):
            return patient, ""
        if rival := next(self._rivals(entry, patient), ""):
            return "", (
                f"the patient is in doubt: it seems to be {rival}'s, but only {patient} has a "
                f"target <ids>. {_SAY_WHICH}"
            )
        if entry.spectrum and (patient, entry.target) not in self._stated:
            return "", (
                f"no patient is given, and patient {patient} already has a target <ids>. "
                f"{_SAY_WHICH}"
            )
        return patient, ""

    def _unclaimed(self, entry: TargetEntry) -> str:
        """Return the problem if an entry names no patient but its path seems to.

        Left without its patient, it could be mixed up with anybody's target of that id.
        """
        would_join = ("", entry.target) in self._existing
        for hint in () if entry.is_export else entry.provenance.hints:
            if hint not in self._seems_a_patient:
                self._seems_a_patient[hint] = patient_likeness(hint) in self._patients or any(
                    is_another_patient(hint, patient) for patient in self._patients
                )
            if self._seems_a_patient[hint] or (would_join and looks_like_patient_id(hint)):
                return f"no patient is given, although it seems to be {hint}'s. {_SAY_WHICH}"
        return ""

    def _has_same_spectrum(self, entry: TargetEntry, patient: str) -> bool:
        """Return whether that patient's target of this id has this very spectrum."""
        target = self._existing.get((patient, entry.target))
        return bool(target and target.spectrum and target.spectrum.digest == entry.digest)

    def _rivals(self, entry: TargetEntry, patient: str) -> Iterator[str]:
        return rivals(entry.provenance.hints, patient, self._patients)

    def report(self, remarks: Remarks) -> None:
        for doubt, entries in self._refused.items():
            ids = listing(dict.fromkeys(entry.target for entry in entries), 5)
            remarks.refuse_all([entry.where for entry in entries], doubt.replace("<ids>", ids))
        remarks.notes += [overruled(*pair) for pair in sorted(self._overruled)]
        if joined := {patient: number for patient, number in self._joined.items() if number}:
            what = count(sum(joined.values()), "row or file", "rows or files")
            remarks.notes.append(
                f"Matched {what} without a patient to the study's only target of that id, in the "
                f"{'patient' if len(joined) == 1 else 'patients'} {listing(joined)}."
            )
