"""Each file's patient, specimen and margin, from the options, its folders and its name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from core.ids import patient_likeness
from core.importing.entries import Options, Provenance, SameNumber
from core.importing.label_words import known_grade, label_in, other_tissue_in
from core.importing.layout import FolderOrigin, origins
from core.importing.names import (
    NameKind,
    ShaveName,
    clear_patient_in,
    id_prefixes,
    is_same_patient,
    margin_in,
    read_folder_name,
    specimen_in,
)
from core.importing.walk import ListedFile, absolute
from core.study.labels import clean_label
from core.words import listing, natural

SAY_WHOSE = "Say whose it is (--patient), or skip it (--role)."


class Provenances:
    def __init__(self, files: Sequence[ListedFile], options: Options) -> None:
        self._options, self._named = options, clean_label(options.patient)
        self._files = {absolute(file.path): file for file in files}
        self._stems = {file.path.stem.casefold() for file in files}
        self._origins = origins((file.folders for file in files), options)
        found = [origin for origin in self._origins.values() if origin.patient]
        self._by_folder = {patient_likeness(origin.patient): origin.patient for origin in found}
        self._clear = {patient_likeness(o.patient): o.patient for o in found if o.is_clear}

    def of(self, file: ListedFile, is_spectrum: bool) -> Provenance:
        origin, stem = self._origins[file.folders], file.path.stem
        in_name = self._patient_in_name(stem, is_spectrum)
        patient, doubt = self._patient(origin, in_name, stem, is_spectrum)
        rest = stem.removeprefix(in_name) if is_spectrum else ""
        specimen = " ".join(
            dict.fromkeys(filter(None, [origin.specimen, specimen_in(rest, False)]))
        )
        margin = origin.margin or self._margin_in_name(stem, _without(patient, rest))
        if shave := ShaveName.read(specimen, margin):  # each margin's is a piece of its own
            specimen = shave.text
        is_telling = read_folder_name(origin.patient).kind is not NameKind.SHORT or not is_spectrum
        provenance = Provenance(
            clean_label(patient),
            doubt,
            bool(doubt and (origin.candidates or origin.patient))
            and not self._options.patients_from_names,
            tuple(filter(None, [origin.patient if is_telling else "", in_name])),
            clean_label(specimen),
            clean_label(margin).lower(),
            clean_label(self._qualifier(origin)),
            _labels(origin.label, stem),
        )
        if not self._named and self.chosen(file.path, "patient") is None:
            provenance = self._in_group(provenance, clean_label(origin.group))
        if (given := self.chosen(file.path, "patient")) is not None:
            provenance = replace(provenance, patient=given, doubt="", is_disputed=False, hints=())
        if (given := self.chosen(file.path, "specimen")) is not None:
            provenance = replace(
                provenance, specimen=given, qualifier=provenance.qualifier or given
            )
        if (given := self.chosen(file.path, "margin")) is not None:
            provenance = replace(
                provenance, margin=given.lower(), qualifier=provenance.qualifier or given
            )
        return provenance

    def _margin_in_name(self, stem: str, rest: str) -> str:
        """Beside a file called pre_1, post_1 is what came afterwards, and not posterior."""
        before = stem.casefold().replace("post", "pre")
        is_afterwards = before != stem.casefold() and before in self._stems
        return margin_in(re.sub("(?i)post", "", rest) if is_afterwards else rest, False)

    def _qualifier(self, origin: FolderOrigin) -> str:
        folder = origin.patient if self._options.no_patients else ""
        return "-".join(filter(None, [folder, origin.qualifier]))

    def _in_group(self, provenance: Provenance, group: str) -> Provenance:
        """Add the group, and apply what the user has said of the same number in two groups."""
        answer, provenance = self._options.same_number, replace(provenance, group=group)
        if group and answer is SameNumber.TWO_PATIENTS:
            provenance = replace(provenance, id_prefix=f"{group}-")
            hints = tuple(map(provenance.id_of, provenance.hints))
            return replace(provenance, patient=provenance.id_of(provenance.patient), hints=hints)
        return provenance

    def chosen(self, path: Path, what: str) -> str | None:
        details = self._options.file_details
        given = details.get((self._place(path), what)) if details else None
        return None if given is None else clean_label(given)

    def _place(self, path: Path) -> Path:
        file = self._files.get(absolute(path))
        return file.place if file else absolute(path)

    def of_named(self, path: Path, table: Path) -> Provenance:
        """Return the provenance of a file that a table names, even outside what was given."""
        return self.of(self._listed(path, table), is_spectrum=True)

    def folder_of(self, path: Path | None, table: Path) -> tuple[str, ...]:
        """Return the patient whose folder holds the file, unless it also holds the table."""
        origin = self._origins[self._listed(path, table).folders] if path else FolderOrigin()
        is_telling = read_folder_name(origin.patient).kind is not NameKind.SHORT
        is_shared = origin.folder is None or origin.folder in self._place(table).parents
        return (origin.patient,) if is_telling and not is_shared else ()

    def _listed(self, path: Path, table: Path) -> ListedFile:
        path, beside = absolute(path), absolute(table).parent
        file = self._files.get(path) or ListedFile(
            path, beside if path.is_relative_to(beside) else None
        )
        if file.folders not in self._origins:
            self._origins |= origins([file.folders], self._options)
        return file

    def _patient_in_name(self, stem: str, is_spectrum: bool) -> str:
        """Return the patient's id that starts a file's name, or "".

        A spectrum called P2 may be point 2, and one called 002_a the second of any patient.
        """
        for start in id_prefixes(stem):
            is_telling = not is_spectrum or (start != stem and not start.isdigit())
            is_short = read_folder_name(start).kind is NameKind.SHORT
            if is_telling and not is_short and patient_likeness(start) in self._by_folder:
                return start
        clear = clear_patient_in(stem)
        return "" if is_spectrum and clear == stem else clear

    def _patient(
        self, origin: FolderOrigin, in_name: str, stem: str, is_spectrum: bool
    ) -> tuple[str, str]:
        """Return the file's patient, and the doubt about it. Either may be ""."""
        if self._options.patients_from_names:
            start = clear_patient_in(stem) or re.split(r"[_\s]", stem.strip("_ "))[0]
            if read_folder_name(start).patient and not (is_spectrum and start == stem):
                return start, ""
            return "", f"its name does not start with a patient's id. {SAY_WHOSE}"
        if self._options.patients_from_folders:
            return self._by_folders(origin, in_name)
        is_anothers = origin.is_clear and not is_same_patient(origin.patient, self._named)
        if self._named and is_anothers and len(self._clear) > 1:
            return "", (
                f"it is to be patient {self._named}'s, but the files lie in the folders of "
                f"{_patient_list(self._clear)}. Let each folder be a patient "
                "(--patients-from-folders), or import one patient's folder at a time."
            )
        return self._named, ""

    def _by_folders(self, origin: FolderOrigin, in_name: str) -> tuple[str, str]:
        if origin.candidates:
            return "", (
                f"the patient is in doubt: each of the folders {listing(origin.candidates)} may be "
                "a patient's. Import the patients' own folders, or say whose it is (--patient), or "
                "that the outer folders are labels (--labels-from-folders)."
            )
        if not origin.patient:
            if in_name:
                return self._by_folder.get(patient_likeness(in_name), in_name), ""
            if origin.group:
                return "", (
                    "it is in no patient's folder: its folder is named like a class of tissue, or "
                    "lies beside one that is. If it is a patient's, import the patients' own "
                    f"folders. {SAY_WHOSE}"
                )
            others = (
                f", unlike those of {_patient_list(self._by_folder)}" if self._by_folder else ""
            )
            return "", f"it is in no patient's folder{others}. {SAY_WHOSE}"
        is_rival = origin.is_clear or patient_likeness(in_name) in self._by_folder
        if in_name and is_rival and not is_same_patient(in_name, origin.patient):
            return "", (
                f"the patient is in doubt: its folder says {origin.patient}, and its name says "
                f"{in_name}. {SAY_WHOSE}"
            )
        return origin.patient, ""

    def proposal(self, spectra: Sequence[ListedFile]) -> dict[str, bool]:
        """Return the option that gives these files patients, if they seem sorted by patient."""
        found = [self._origins[file.folders] for file in spectra]
        if any(origin.is_clear for origin in found):
            return {"patients_from_folders": True}
        if spectra and all(
            clear_patient_in(file.path.stem) not in ("", file.path.stem) for file in spectra
        ):
            return {"patients_from_names": True}
        names = {name for origin in found for name in origin.candidates or [origin.patient]}
        return {"patients_from_folders": True} if len(names - {""}) > 1 else {}


def _without(patient: str, stem: str) -> str:
    """Return a file's name without the patient's id at its start: MED01 is no margin."""
    starts = (start for start in id_prefixes(stem) if patient and is_same_patient(start, patient))
    return stem.removeprefix(next(starts, ""))


def _labels(of_folder: str, stem: str) -> tuple[str, ...]:
    """Return `Provenance.labels`. A name that may mean other tissue is put to the user."""
    other = other_tissue_in(stem, of_folder) if of_folder else ""
    if other and known_grade(other) is None:
        return (other,)
    return tuple(filter(None, [of_folder, label_in(stem)]))


def _patient_list(patients: dict[str, str]) -> str:
    return listing(sorted(patients.values(), key=natural))
