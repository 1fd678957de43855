"""What a study holds, as frozen records. Keys are permanent; labels can be edited."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from core.slides.source import Box, Scale

QUINTILES = (0, 25, 50, 75, 100)
NOT_ASSESSABLE = -1
IMPORT_READER, COMMAND_LINE_READER = "imported", "command line"
REASONS = (
    "tissue heterogeneous",
    "target misplaced",
    "section depth",
    "ink or artifact",
    "model wrong",
    "grade wrong",
    "other",
)


def grade_in_words(grade: int | None) -> str:
    return "" if grade is None else "not assessable" if grade == NOT_ASSESSABLE else f"{grade}%"


@dataclass(frozen=True)
class StudySettings:
    field_um: float = 1000.0
    spot_um: float = 85.0
    spectrum_while_grading: bool = True
    simulated: bool = False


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
    """Neutral: the file's name often identifies the patient."""
    path: Path
    fingerprint: str
    bounds_px: Box
    mpp: Scale | None


@dataclass(frozen=True)
class Position:
    slide: int
    x_px: float
    y_px: float
    approximate: bool = False

    def distance_um(self, other: "Position", mpp: Scale | None) -> float:
        """Infinite between slides. Without a scale, only the same pixel is near."""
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


@dataclass(frozen=True)
class SpectrumRecord:
    seq: int
    digest: str
    span_cm: tuple[float, float]
    laser_nm: float | None


@dataclass(frozen=True)
class Details:
    label: str
    patient: int | None = None
    region: str = ""
    stage_mm: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Target:
    key: int
    details: Details
    spectrum: SpectrumRecord | None = None
    moves: tuple[Move, ...] = ()
    grades: tuple[Grade, ...] = ()
    adjudications: tuple[Adjudication, ...] = ()
    unblinded: frozenset[int] = frozenset()

    @property
    def label(self) -> str:
        return self.details.label

    @property
    def patient(self) -> int | None:
        return self.details.patient

    @property
    def position(self) -> Position | None:
        return self.moves[-1].position if self.moves else None


@dataclass(frozen=True)
class RunRecord:
    """A training or a loaded model; with a `parent`, later work done with that model."""

    stamp: Stamp
    kind: str
    parent: int | None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A study as last committed. What was removed is left out, though its rows remain."""

    settings: StudySettings = field(default_factory=StudySettings)
    readers: dict[int, str] = field(default_factory=dict)
    patients: dict[int, str] = field(default_factory=dict)
    slides: dict[int, SlideRecord] = field(default_factory=dict)
    targets: dict[int, Target] = field(default_factory=dict)
    runs: tuple[RunRecord, ...] = ()
    removed_after_unblinding: int = 0

    def patient_label(self, patient: int | None) -> str:
        return "" if patient is None else self.patients.get(patient, "")

    def slide_of(self, position: Position | None) -> SlideRecord | None:
        return self.slides.get(position.slide) if position else None

    def slides_for(self, target: Target) -> list[SlideRecord]:
        """Where it may be placed: its patient's slides, and those that belong to nobody."""
        owners = (None, target.patient)
        return [s for s in self.slides.values() if target.patient is None or s.patient in owners]

    def reader_named(self, name: str) -> int | None:
        wanted = name.strip().casefold()
        return next((key for key, n in self.readers.items() if n.casefold() == wanted), None)
