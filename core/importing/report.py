"""Saying what became of the files: each one's problem, and every role that was assumed."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from core.ids import patient_likeness, target_likeness
from core.importing.entries import FileUse, Gathered, Options, Role, TargetEntry
from core.importing.names import is_another_patient, looks_like_patient_id
from core.importing.owners import folder_patient, is_worth_telling, overruled
from core.importing.remarks import Remedy
from core.importing.walk import matches
from core.words import count, listing, natural

PROPOSALS = {
    "patients_from_folders": ("each folder is a patient", "--patients-from-folders"),
    "patients_from_names": ("each file's name starts with its patient", "--patients-from-names"),
}


def report_on_files(found: Gathered, options: Options, given: Sequence[Path]) -> None:
    _keep_one_photo_each(found)
    _refuse_one_file_for_two(found)
    _propose_patients(found)
    _note_other_patients(found, options)
    if bad := [use for use in found.files if use.problem]:
        _refuse_by_cause(bad, found)
        if len(bad) < sum(use.role is not Role.SKIP for use in found.files):
            question = f"{listing((use.name for use in bad), 3)} cannot be imported."
            skips = {str(use.path): Role.SKIP for use in bad}
            found.remedies.append(
                Remedy(question, f"Skip {count(len(bad), 'file')}", {"roles": skips})
            )
    for pattern in options.roles:
        is_pattern = not Path(pattern).is_absolute()
        if is_pattern and not any(matches(use.path, pattern) for use in found.files):
            found.problems.append(f'--role names "{pattern}", but no file has that name.')
    assumed: dict[str, list[str]] = defaultdict(list)
    for use in found.files:
        if use.assumed:
            assumed[use.assumed].append(use.name)
    noted: dict[str, list[str]] = defaultdict(list)
    for use in found.files:
        for note in use.notes:
            noted[note].append(use.name)
    found.notes += [f"{listing(names, 4)}: {note}" for note, names in noted.items()]
    for why, names in assumed.items():
        found.assume(f"{why}: {listing(names)}.")
    taken = found.entries, found.maps, found.slides, found.photos, found.drawn, found.contaminants
    if not (any(taken) or found.has_case_table or found.problems):
        nothing = f"No table, spectrum or slide was found in {listing(map(str, given))}."
        found.problems.append(" ".join([nothing, *found.notes]))


def _refuse_by_cause(bad: list[FileUse], found: Gathered) -> None:
    """Report files that fail for the same reason as one problem."""
    by_cause: dict[str, list[str]] = defaultdict(list)
    for use in bad:
        where, _, cause = use.problem.partition(f"{use.path.name}: ")
        if cause:
            by_cause[cause].append(where + use.path.name)
        else:
            found.problems.append(use.problem)
    for cause, wheres in by_cause.items():
        found.refuse_all(wheres, cause)


def _keep_one_photo_each(found: Gathered) -> None:
    kept = {photo.patient: photo for photo in reversed(found.photos)}
    found.photos = list(kept.values())[::-1]
    paths = {photo.path for photo in found.photos}
    for use in found.files:
        if use.role is Role.PHOTO and use.path not in paths and not use.problem:
            use.assume(Role.SKIP, "Passed over, since a patient has one photo")


def _refuse_one_file_for_two(found: Gathered) -> None:
    """Refuse a file that is in two patients' folders, as it can be through a link."""
    owners: dict[Path, str] = {}
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    for use in found.files:
        if use.role is Role.TARGET and use.choices and use.provenance.patient:
            owner = owners.setdefault(use.path.resolve(), use.provenance.patient)
            if owner != use.provenance.patient:
                shared[owner, use.provenance.patient].append(str(use.path))
    for pair, wheres in shared.items():
        found.refuse_all(
            wheres,
            f"the patient is in doubt: a link puts the same file in the folders of {listing(pair)}."
            " Remove the link, or import the folders that are meant.",
        )


def _note_other_patients(found: Gathered, options: Options) -> None:
    """Tell the user where one source of a file's patient overruled another.

    The file's content counts over what the user says, and that over the file's path.
    """
    for use in found.files:
        patient = use.provenance.patient
        if not patient or use.problem:
            continue
        is_told = bool(options.patient) or (use.path, "patient") in options.file_details
        likeness = patient_likeness(patient)
        others = sorted(
            (name for name in use.names if patient_likeness(name) != likeness), key=natural
        )
        if others and (is_told or looks_like_patient_id(patient)):
            found.notes.append(
                f"Where {use.name} itself names patient {listing(others, 4)}, that counts instead "
                f"of {patient}."
            )
        hints = use.provenance.hints if use.role in (Role.MAP, Role.SLIDE, Role.PHOTO) else ()
        if is_told and not use.names and likeness not in map(patient_likeness, hints):
            found.notes += [
                overruled(hint, patient)
                for hint in hints
                if is_another_patient(hint, patient) and is_worth_telling(hint, patient)
            ]


def _propose_patients(found: Gathered) -> None:
    """Propose an option where files are sorted by patient but imported without patients.

    That gives one message, instead of one for each clash of ids.
    """
    if not found.proposal:
        return
    meaning, option = PROPOSALS[next(iter(found.proposal))]
    unowned = [entry for entry in found.entries if entry.spectrum and not entry.patient]
    hints = [entry.provenance.hints for entry in unowned]
    hints += [found_map.hints for found_map in found.maps if not found_map.patient]
    names = sorted({name for of_file in hints for name in of_file}, key=natural)
    homes = f", although their paths name {listing(names)}" if names else ""
    advice = f"The files have no patient{homes}. If {meaning}, say so ({option})."
    by_id: dict[tuple[str, str], list[TargetEntry]] = defaultdict(list)
    for entry in unowned:
        by_id[entry.provenance.qualifier, target_likeness(entry.target)].append(entry)
    clashes = [same for same in by_id.values() if len({e.provenance.hints for e in same}) > 1]
    clashes += [same for same in by_id.values() if len(same) > 1 and not same[0].provenance.hints]
    if clashes:
        first, other, *_ = clashes[0]
        found.problems.append(
            f"{advice} Otherwise two different spectra are both target {first.target}: "
            f"{first.where} and {other.where}."
        )
        found.entries = [entry for entry in found.entries if entry.patient]
    elif len({patient_likeness(folder_patient(of_file)) for of_file in hints} - {""}) > 1:
        found.problems.append(f"{advice} If those are no patients, say that (--no-patients).")
    else:
        found.notes.append(advice)
    found.remedies.append(
        Remedy(
            f"It looks as if {meaning}.",
            "Import them so",
            found.proposal,
            ("They are not patients", {"no_patients": True}),
        )
    )


def refuse_doubts(found: Gathered) -> None:
    """Refuse the entries and slides whose patient is in doubt, with one problem for each doubt."""
    doubts: dict[str, list[str]] = defaultdict(list)
    sure = []
    for entry in found.entries:
        provenance = entry.provenance
        if provenance.doubt and not entry.patient and (entry.spectrum or provenance.is_disputed):
            doubts[provenance.doubt].append(entry.where)
        else:
            sure.append(entry)
    found.entries = sure
    for use in found.files:
        if use.role is Role.SLIDE and use.choices and use.provenance.is_disputed:
            doubts[use.provenance.doubt].append(str(use.path))
    for doubt, wheres in doubts.items():
        found.refuse_all(wheres, doubt)
