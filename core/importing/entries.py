"""What was understood from the user's files, before any study is consulted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from core.importing.remarks import Remarks
from core.importing.spectrum_files import AxisFile
from core.maps.measured import MeasuredMap
from core.models.contaminants import Contaminant
from core.slides.identity import SlideFile
from core.slides.qupath_classes import Marking
from core.slides.shapes import Category
from core.spectra.preprocess import subtract_background
from core.spectra.readers.conversion import Conversion, FileSpectrum
from core.spectra.spectrum import Spectrum
from core.study.margin_records import MarginFinding, PatientDetails


class Role(StrEnum):
    """What a file is to the import."""

    TARGET = "target"
    MAP = "map"
    BACKGROUND = "background"
    CONTAMINANT = "contaminant"
    AXIS = "axis"
    SLIDE = "slide"
    PHOTO = "photo"
    TABLE = "table"
    POINTS = "points"
    SKIP = "skip"


class SameNumber(StrEnum):
    """What 101T and 101N are, or cancer/01 and healthy/01."""

    ONE_PATIENT = "one-patient"
    TWO_PATIENTS = "two-patients"


@dataclass(frozen=True)
class Options:
    patient: str = ""
    """The patient of every file or row that names none itself."""
    patients_from_folders: bool = False
    replace: bool = False
    graded_blind: bool = False
    """The importer states that grades and histology for what is already scored were given blind."""
    reader: str = ""
    """Who gave the grades or the histology in a table that does not say."""
    patients_from_names: bool = False
    no_patients: bool = False
    """Folders that are named like patients are none."""
    same_number: SameNumber | None = None
    labels_from_folders: bool = False
    conversion: Conversion = field(default_factory=Conversion)
    """How an axis that is not in Raman shift becomes one."""
    fill_down: bool = False
    """An empty patient cell means the patient of the row above."""
    roles: Mapping[str, Role] = field(default_factory=dict)
    """Roles that the user chose, by a file's absolute path or by a pattern such as dark*.txt."""
    file_details: Mapping[tuple[Path, str], str] = field(default_factory=dict)
    """What the user typed, by a file's absolute path and "patient", "specimen" or "margin"."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Header to role, overriding the usual match. An empty role leaves the column out."""
    words: Mapping[str, int | None] = field(default_factory=dict)
    """Label word to grade, or to None for no grade."""
    target_ids: Mapping[tuple[str, str], str] = field(default_factory=dict)
    patient_ids: Mapping[str, str] = field(default_factory=dict)
    """Ids as found, to ids as edited. Targets are known by patient and id."""
    points_slide: int | None = None
    classes: Mapping[str, Category | None] = field(default_factory=dict)
    """What QuPath's classes mean, by name. None takes an answer back."""
    scene: int | None = None
    """The scene of a .czi that QuPath's files were drawn on, where they do not say."""
    unnamed_points: bool = False
    """QuPath's points that share a name are taken as having none."""
    maps: bool = False
    """Files with stage positions, or a three-dimensional array, are maps and not targets."""
    proposes_maps: bool = False
    """Files whose spectra plainly lie on a grid are maps, unless they are given another role."""
    step_um: float | None = None
    """The distance between the points of a map whose file has no positions."""

    def changed(self, changes: Mapping[str, Any]) -> "Options":
        """Return a copy with these changes. A mapping is merged into the one that is there."""
        whole: dict[str, Any] = {
            name: {**getattr(self, name), **value} if isinstance(value, Mapping) else value
            for name, value in changes.items()
        }
        return replace(self, **whole)


@dataclass(frozen=True)
class Provenance:
    """The patient, specimen and margin of a file, from its name, its folders or the user."""

    patient: str = ""
    doubt: str = ""
    """Why it has no patient, although it was to get one."""
    is_disputed: bool = False
    """The doubt is between several patients, rather than for lack of any."""
    hints: tuple[str, ...] = ()
    """Names that may be its patient's. They never choose a patient, but can rule one out."""
    specimen: str = ""
    margin: str = ""
    qualifier: str = ""
    """Goes before a target's id where the patient has that id in several places."""
    labels: tuple[str, ...] = ()
    """The label words of its folder and of its name, the folder's first."""
    group: str = ""
    """The folder, such as "cancer", in which the patients' numbers may have started again."""
    id_prefix: str = ""
    """Goes before a patient's id, where the user has said that they did start again."""
    is_own_specimen: bool = False
    """It is from other tissue than the patient's targets that have no specimen."""

    def id_of(self, patient: str) -> str:
        """Return the id in the study of a patient whom this file or its path names."""
        return self.id_prefix + patient.removeprefix(self.id_prefix) if patient else ""

    def in_specimen(self, name: str) -> "Provenance":
        """Return a copy for a file whose group, or its id's mark, is a specimen of its own."""
        specimen = " ".join(filter(None, [name, self.specimen]))
        qualifier = "-".join(filter(None, [name, self.qualifier.removeprefix(name).strip("-")]))
        return replace(self, specimen=specimen, qualifier=qualifier, is_own_specimen=True)


@dataclass(frozen=True)
class TargetEntry:
    """What one row or file says about one target."""

    where: str
    target: str
    patient: str = ""
    spectrum: Spectrum | None = None
    background: Spectrum | None = None
    slide: Path | str | None = None
    """A file, or the code that an export gave the slide."""
    position_px: tuple[float, float] | None = None
    qupath_file: Path | None = None
    """Set where the position is QuPath's, and so counts from the slide's bounds."""
    stage_mm: tuple[float, float] | None = None
    grade: int | None = None
    reader: str = ""
    region: str = ""
    specimen: str = ""
    margin: str = ""
    tissue: str = ""
    provenance: Provenance = Provenance()
    """Its specimen and margin count only where neither the entry nor the study has one."""
    is_typed: bool = False
    """Its ids are from a table that may have been through a spreadsheet."""
    is_export: bool = False
    background_file: "LooseFile | None" = None
    """Where the background came from, unless a table named it."""

    @cached_property
    def digest(self) -> str:
        """Return the digest of the spectrum less its background, or "" if there is no spectrum."""
        return subtract_background(self.spectrum, self.background).digest if self.spectrum else ""


@dataclass(frozen=True)
class MarginEntry:
    """What one row says about one margin."""

    where: str
    file: Path
    patient: str
    specimen: str
    margin: str
    finding: MarginFinding | None
    reader: str
    replaces: tuple[str, str] | None
    """For a shave, the specimen and the margin that it replaces."""
    is_export: bool


@dataclass(frozen=True)
class DetailsEntry:
    where: str
    patient: str
    details: PatientDetails
    is_export: bool


@dataclass
class FileUse:
    """One file, as the preview lists it."""

    path: Path
    """Absolute."""
    name: str
    provenance: Provenance
    role: Role = Role.SKIP
    choices: tuple[Role, ...] = tuple(Role)
    assumed: str = ""
    """Why it has this role, where that does not go without saying."""
    problem: str = ""
    names: set[str] = field(default_factory=set)
    """The patients that the file's own content names."""
    notes: list[str] = field(default_factory=list)
    """What was left out of it. They do not name the file."""

    @property
    def is_in_doubt(self) -> bool:
        """Return whether the file needs a patient before it can be imported."""
        needs_patient = self.role is Role.TARGET or (
            self.role in (Role.SLIDE, Role.POINTS) and self.provenance.is_disputed
        )
        return bool(self.provenance.doubt and self.choices and needs_patient)

    def assume(self, role: Role, why: str) -> None:
        self.role, self.assumed = role, why


@dataclass(frozen=True, eq=False)
class LooseFile:
    """A file of spectra that no table names."""

    use: FileUse
    role: Role
    where: str
    readings: list[FileSpectrum]
    is_chosen: bool
    """The user gave it its role."""
    saved_ns: int


@dataclass(frozen=True)
class FoundPhoto:
    path: Path
    patient: str
    jpeg: bytes


@dataclass(frozen=True)
class DrawnFile:
    """The annotations of one QuPath file."""

    path: Path
    patient: str
    markings: Sequence[Marking]


@dataclass(frozen=True)
class FoundMap:
    where: str
    label: str
    patient: str
    specimen: str
    margin: str
    measured: MeasuredMap
    hints: tuple[str, ...]
    """Names that may be its patient's, as in `Provenance.hints`."""
    group: str = ""
    """As in `Provenance.group`."""


@dataclass
class Gathered(Remarks):
    files: list[FileUse] = field(default_factory=list)
    entries: list[TargetEntry] = field(default_factory=list)
    margins: list[MarginEntry] = field(default_factory=list)
    patient_details: list[DetailsEntry] = field(default_factory=list)
    has_case_table: bool = False
    """A table of margins or of patients was read, even if its cells were all empty."""
    loose: list[LooseFile] = field(default_factory=list)
    axes: list[AxisFile] = field(default_factory=list)
    unpacked: Mapping[str, str] = field(default_factory=dict)
    """As `Unpacker.names`."""
    maps: list[FoundMap] = field(default_factory=list)
    slides: dict[Path, SlideFile] = field(default_factory=dict)
    loose_slides: dict[Path, str] = field(default_factory=dict)
    """Slides given as files of their own, with their patients."""
    photos: list[FoundPhoto] = field(default_factory=list)
    contaminants: list[Contaminant] = field(default_factory=list)
    drawn: list[DrawnFile] = field(default_factory=list)
    stated_scenes: dict[Path, int | None] = field(default_factory=dict)
    """For each QuPath file, the scene of a .czi that it says it counts from."""
    assumptions: list[str] = field(default_factory=list)
    """Those of the notes that only sum up what `files` and `folder_labels` say."""
    columns: dict[str, str] = field(default_factory=dict)
    """Each table header, with the role that it was given."""
    words: dict[str, int | None] = field(default_factory=dict)
    unknown_words: set[str] = field(default_factory=set)
    folder_labels: Counter[str] = field(default_factory=Counter)
    """How many spectra without a grade have each label in their path."""
    proposes_labels: bool = False
    """Those labels plainly tell tumor from normal tissue."""
    proposal: Mapping[str, bool] = field(default_factory=dict)
    """The option that would give the files their patients, if they seem to be sorted by patient."""
    needs_laser: bool = False
    """Some file's axis is in nm, and it does not record the laser."""
    needs_calibration: bool = False

    def with_archive_names(self, remark: str) -> str:
        """Name each archive where the remark names the temporary folder that it was unpacked to."""
        for temporary, archive in self.unpacked.items():
            remark = remark.replace(temporary, archive)
        return remark

    def assume(self, note: str) -> None:
        self.assumptions.append(note)
        self.notes.append(note)
