"""What a study holds, as frozen records. Keys are permanent; labels can be edited."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from core.maps.alignment import Landmark
from core.slides.shapes import Category, Drawing
from core.slides.source import Box, Scale
from core.words import count, listing

QUINTILES = (0, 25, 50, 75, 100)
NOT_ASSESSABLE = -1
GRADES = (*QUINTILES, NOT_ASSESSABLE)
IMPORT_READER = "imported"
COMMAND_LINE_READER = "command line"
"""What a command shows is disclosed to this reader, who stands for nobody in particular."""
NO_READER = 0
"""A key that no reader has."""
ERASED = "[erased]"
"""Stands where an erased patient's id was."""
CONFIRMED = "confirmed"
REASONS = (
    "tissue heterogeneous",
    "target misplaced",
    "section depth",
    "ink or artifact",
    "model wrong",
    "grade wrong",
    CONFIRMED,
    "other",
)
MARGINS = ("anterior", "posterior", "superior", "inferior", "medial", "lateral")
"""The usual ones. A lab may use words of its own."""
TISSUE_TYPES = (
    "fat",
    "stroma",
    "benign epithelium",
    "in situ",
    "invasive",
    "necrosis",
    "cautery or ink",
    "other",
)


class Blindness(StrEnum):
    BLIND = "blind"
    STATED = "stated blind"
    """Imported after the target was scored, with the importer's word that it was given blind."""
    NOT_BLIND = "not blind"


def now_utc() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def grade_in_words(grade: int | None) -> str:
    return "" if grade is None else "not assessable" if grade == NOT_ASSESSABLE else f"{grade}%"


@dataclass(frozen=True)
class StudySettings:
    field_um: float = 1000.0
    spot_um: float = 85.0
    spectrum_while_grading: bool = True
    spectrum_while_validating: bool = False
    """The same, for the targets of validation patients."""
    simulated: bool = False
    asks_tissue: bool = False
    """Whether Grade offers the tissue type even before any target has one."""
    tissue_types: tuple[str, ...] = TISSUE_TYPES
    class_answers: dict[str, Category] = field(default_factory=dict)
    """What the user has said that QuPath's classes mean, by `class_key`."""
    unchecked_annotations: tuple[int, ...] = ()
    """The seqs of annotations whose class an earlier version may have got wrong."""


@dataclass(frozen=True)
class Stamp:
    """A place in the audit trail."""

    seq: int
    reader: int
    utc: str

    @property
    def when(self) -> str:
        return f"{self.utc[:10]} {self.utc[11:16]} UTC"


@dataclass(frozen=True)
class Event:
    stamp: Stamp
    action: str
    target: int | None
    detail: str


@dataclass(frozen=True)
class SlideRecord:
    key: int
    patient: int | None
    name: str
    """A neutral name, since the file's name often identifies the patient."""
    path: Path
    fingerprint: str
    bounds_px: Box
    mpp: Scale | None
    orientation: int = 1
    """The `Orientation` by which it was turned upright on import. Its positions depend on it."""


@dataclass(frozen=True)
class Position:
    slide: int
    x_px: float
    y_px: float
    approximate: bool = False

    def distance_um(self, other: "Position", mpp: Scale | None) -> float:
        """Return the distance to another position, which is infinite between slides.

        Without a scale, it is 0 for the same pixel and infinite for any other.
        """
        dx, dy = self.x_px - other.x_px, self.y_px - other.y_px
        if self.slide != other.slide:
            return math.inf
        if mpp is None:
            return 0 if math.hypot(dx, dy) < 1 else math.inf
        return math.hypot(dx * mpp[0], dy * mpp[1])


@dataclass(frozen=True)
class Move:
    stamp: Stamp
    position: Position | None
    blind: bool
    fitted: bool
    mpp: Scale | None = None
    """The slide's scale at the time."""
    wrong_slide: bool = False
    """The target lost its position because that lay on another patient's slide."""


@dataclass(frozen=True)
class Grade:
    """Either a grade, or the taking back of the one numbered `undoes`."""

    stamp: Stamp
    value: int | None
    undoes: int | None
    blind: bool
    position: Position | None
    mpp: Scale | None
    field_um: float
    spot_um: float
    spectrum_shown: bool | None
    """None for an imported grade."""
    stated: bool = False
    """It is blind only by its importer's word."""
    together: tuple[int, ...] = ()
    """The readers of a consensus. Empty for one reader's own grade."""


@dataclass(frozen=True)
class Adjudication:
    """A final grade, an exclusion, or the taking back of the decision numbered `undoes`."""

    stamp: Stamp
    final: int | None
    excluded: bool
    undoes: int | None
    reason: str
    note: str
    run: int | None
    call: bool | None
    """Whether the model called it tumor at the time."""
    position: Position | None


class Stage(StrEnum):
    GRADE = "grade"
    REVIEW = "review"


@dataclass(frozen=True)
class Note:
    """A reader's words on a target, without a grade or decision."""

    stamp: Stamp
    stage: Stage
    text: str
    deferred: bool
    """The reader means to come back to the target."""


@dataclass(frozen=True)
class SpectrumRecord:
    seq: int
    digest: str
    span_cm: tuple[float, float]
    laser_nm: float | None
    map_digest: str | None = None
    """The digest of the map that it is a point of, if it was taken from one."""


class Shown(StrEnum):
    """What a disclosure showed."""

    GRADES = "grades"
    """Other readers' grades and outlines."""
    RESULTS = "results"
    """The model's output, and with it the grades."""


@dataclass(frozen=True, slots=True)
class Disclosure:
    """The fact that a reader was shown something of one measurement. It is never taken back."""

    seq: int
    reader: int
    shown: Shown
    patient: int | None
    """Whose measurement it was at the time."""
    repeats: int | None = None
    """The key of another measurement, if it was that which was shown and this only repeats it."""

    def covers(self, shown: Shown) -> bool:
        return self.shown == Shown.RESULTS or shown == Shown.GRADES


class MeasurementId(NamedTuple):
    """Names a target or a map. They are numbered apart, so a key alone does not."""

    kind: Literal["target", "map"]
    key: int


def measurements_in_words(measurements: Iterable[MeasurementId]) -> str:
    kinds = Counter(which.kind for which in measurements)
    return listing(count(number, kind) for kind, number in kinds.items())


@dataclass(frozen=True)
class MeasurementDetails:
    label: str
    patient: int | None = None
    specimen: str = ""
    margin: str = ""


@dataclass(frozen=True, kw_only=True)
class TargetDetails(MeasurementDetails):
    region: str = ""
    stage_mm: tuple[float, float] | None = None
    tissue: str = ""
    on_photo: tuple[float, float] | None = None
    """Its place on the patient's specimen photo, in shares of the width and the height."""
    repeat_of: int | None = None
    """The key of the earlier target whose spot it measures again."""


@dataclass(frozen=True, eq=False)
class Measurement(ABC):
    """Spectra that belong to a patient, specimen and margin: one in a target, many in a map."""

    kind: ClassVar[Literal["target", "map"]]
    key: int
    details: MeasurementDetails
    _: KW_ONLY
    disclosures: tuple[Disclosure, ...] = ()
    """Oldest first."""
    is_removed: bool = False
    folder_patient: str = ""
    """Whom its file's folder or name seemed to name: `OWN_FOLDER` if that was its own patient."""
    late_histology_seq: int | None = None
    """When its margin last got a reference that came after a disclosure."""

    @property
    def id(self) -> MeasurementId:
        return MeasurementId(self.kind, self.key)

    @property
    def label(self) -> str:
        return self.details.label

    @property
    def patient(self) -> int | None:
        return self.details.patient

    @property
    @abstractmethod
    def measured_seq(self) -> int | None:
        """Return the place in the audit trail at which it first had a spectrum."""

    @abstractmethod
    def is_among(self, digests: Collection[str]) -> bool:
        """Return whether any spectrum that it has, or ever had, has one of these digests."""


@dataclass(frozen=True, eq=False)
class Target(Measurement):
    kind = "target"
    details: TargetDetails
    spectra: tuple[SpectrumRecord, ...] = ()
    """Every spectrum that it has had, oldest first."""
    moves: tuple[Move, ...] = ()
    grades: tuple[Grade, ...] = ()
    adjudications: tuple[Adjudication, ...] = ()
    notes: tuple[Note, ...] = ()
    tissue_by: int | None = None
    """The reader who gave its tissue type."""

    @property
    def spectrum(self) -> SpectrumRecord | None:
        return self.spectra[-1] if self.spectra else None

    @property
    def position(self) -> Position | None:
        return self.moves[-1].position if self.moves else None

    @property
    def measured_seq(self) -> int | None:
        return self.spectra[0].seq if self.spectra else None

    def is_among(self, digests: Collection[str]) -> bool:
        return any(spectrum.digest in digests for spectrum in self.spectra)


class RunKind(StrEnum):
    TRAINED = "trained"
    LOADED = "loaded"
    EXTENDED = "extended"
    RESAMPLED = "resampled"
    MAPS_SCORED = "maps scored"


@dataclass(frozen=True)
class RunRecord:
    """A training or a loaded model; with a `parent`, later work done with that model."""

    stamp: Stamp
    kind: RunKind
    parent: int | None
    erased_patients: int
    """How many patients whom the model learned from were erased since."""
    revision: int
    """Goes up with each erasure, which rewrites the run's parts. Nothing else changes them."""


@dataclass(frozen=True)
class Annotation:
    key: int
    slide: int
    drawing: Drawing
    reader: int
    blind: bool
    """Whether its reader drew it so before seeing any result of the slide's patient."""
    uid: str
    """Its id in QuPath."""
    stamp: Stamp
    """The stamp of its last change."""
    stated: bool = False
    """It is blind only by its importer's word."""


@dataclass(frozen=True, eq=False)
class AnnotationHistory:
    """The annotations as the stored changes have left them, on removed slides too."""

    latest: dict[int, Annotation] = field(default_factory=dict)
    blind: dict[int, Annotation] = field(default_factory=dict)
    last_seq: int = 0
    blind_versions: dict[int, Annotation] = field(default_factory=dict)
    """Every state that an annotation was given blind, by the seq of that change."""

    def where(self, is_kept: Callable[[Annotation], bool]) -> "AnnotationHistory":
        latest, blind, versions = (
            {key: annotation for key, annotation in annotations.items() if is_kept(annotation)}
            for annotations in (self.latest, self.blind, self.blind_versions)
        )
        return AnnotationHistory(latest, blind, self.last_seq, versions)


@dataclass(frozen=True)
class Signature:
    stamp: Stamp
    digest: str
    """The digest of what the signed report shows."""
    run: int | None = None
    """The seq of the run whose model it was signed with."""
    reason: str = ""
    """Why the report was amended."""
    facts: str = ""
    """What the report said, as JSON, to tell what an amendment changes."""


@dataclass(frozen=True)
class ContaminantRecord:
    """One measured spectrum of an ink, or of anything else that can lie on the tissue."""

    seq: int
    name: str
    digest: str


@dataclass(frozen=True)
class Rollback:
    """The study went back to a backup."""

    stamp: Stamp
    backup_utc: str
    in_doubt: bool
    """The disclosures that were made after the backup could not all be read."""


@dataclass(frozen=True)
class MapPlacing:
    """An alignment with a slide; or with none, the taking of the map off its slide."""

    stamp: Stamp
    slide: int | None
    landmarks: tuple[Landmark, ...]
    blind: bool


@dataclass(frozen=True)
class FixedReference:
    """What labels the points of a map whose results were disclosed."""

    seq: int
    placing_seq: int | None
    mpp: Scale | None
    outline_seqs: tuple[int, ...]
    given_late_by: int | None
    """The reader who completed it, if the map had none when it was first disclosed."""


@dataclass(frozen=True)
class MapRecord(Measurement):
    kind = "map"
    seq: int
    """Where in the audit trail it was added."""
    digest: str
    points: int
    step_mm: float
    has_scale: bool
    """False where its file gave no positions. Its "millimeters" then count points."""
    span_cm: tuple[float, float]
    laser_nm: float | None
    has_photo: bool
    placings: tuple[MapPlacing, ...]
    fixed_reference: FixedReference | None

    @property
    def measured_seq(self) -> int:
        return self.seq

    def point_digest(self, point: int) -> str:
        """Return one point's digest. A map's sort together, after those of all targets."""
        return f"map:{self.digest}:{point}"

    def is_among(self, digests: Collection[str]) -> bool:
        return any(digest.startswith(f"map:{self.digest}:") for digest in digests)
