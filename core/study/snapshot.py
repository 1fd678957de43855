"""A whole study at one moment."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from core.study.margin_records import MarginRecords, PatientDetails
from core.study.model_locks import Lock
from core.study.packet_records import Packet
from core.study.reading_plan import ReadingPlan
from core.study.records import (
    Annotation,
    AnnotationHistory,
    ContaminantRecord,
    MapRecord,
    Measurement,
    MeasurementId,
    Position,
    Rollback,
    RunRecord,
    Signature,
    SlideRecord,
    StudySettings,
    Target,
)


@dataclass(frozen=True, eq=False)
class Removed:
    """What was taken out of a study, and can be restored."""

    patients: dict[int, str] = field(default_factory=dict)
    slides: dict[int, SlideRecord] = field(default_factory=dict)
    targets: dict[int, Target] = field(default_factory=dict)
    maps: dict[int, MapRecord] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A study as last committed. What was removed is only in `removed`."""

    settings: StudySettings = field(default_factory=StudySettings)
    readers: dict[int, str] = field(default_factory=dict)
    patients: dict[int, str] = field(default_factory=dict)
    slides: dict[int, SlideRecord] = field(default_factory=dict)
    targets: dict[int, Target] = field(default_factory=dict)
    runs: tuple[RunRecord, ...] = ()
    removed: Removed = field(default_factory=Removed)
    has_tissue: bool = False
    """Whether any target has a tissue type."""
    photos: dict[int, int] = field(default_factory=dict)
    """For each patient with a specimen photo, where in the audit trail it was set."""
    comments: dict[int | None, str] = field(default_factory=dict)
    signature_history: dict[int | None, tuple[Signature, ...]] = field(default_factory=dict)
    """Each patient's signatures, oldest first."""
    annotation_history: AnnotationHistory = field(default_factory=AnnotationHistory)
    maps: dict[int, MapRecord] = field(default_factory=dict)
    rollbacks: tuple[Rollback, ...] = ()
    erased_patients: int = 0
    contaminants: tuple[ContaminantRecord, ...] = ()
    margins: MarginRecords = field(default_factory=MarginRecords)
    patient_details: dict[int, PatientDetails] = field(default_factory=dict)
    """Of those who have any, removed patients too."""
    locks: tuple[Lock, ...] = ()
    """Oldest first."""
    plan: ReadingPlan = field(default_factory=ReadingPlan)
    packet: Packet | None = None
    """Set where this study is only a packet for one reader."""

    @property
    def lock(self) -> Lock | None:
        """Return the lock that is in force."""
        return self.locks[-1] if self.locks and not self.locks[-1].unlocked else None

    @cached_property
    def signatures(self) -> dict[int | None, Signature]:
        """Return each patient's latest signature."""
        return {patient: history[-1] for patient, history in self.signature_history.items()}

    @cached_property
    def slides_by_patient(self) -> dict[int | None, list[SlideRecord]]:
        found: dict[int | None, list[SlideRecord]] = {}
        for slide in self.slides.values():
            found.setdefault(slide.patient, []).append(slide)
        return found

    def measurements(self) -> Iterator[Measurement]:
        """Yield every target and map, removed ones too."""
        for kept in (self.targets, self.removed.targets, self.maps, self.removed.maps):
            yield from kept.values()

    def added_since(self, earlier: "Snapshot") -> list[Measurement]:
        """Return the targets, and then the maps, that were added or restored since `earlier`."""
        targets = [target for key, target in self.targets.items() if key not in earlier.targets]
        return [*targets, *(record for key, record in self.maps.items() if key not in earlier.maps)]

    def measurement(self, which: MeasurementId) -> Measurement:
        """Return a target or a map, even a removed one."""
        return self.target(which.key) if which.kind == "target" else self.map(which.key)

    def target(self, key: int) -> Target:
        return self.targets.get(key) or self.removed.targets[key]

    def map(self, key: int) -> MapRecord:
        return self.maps.get(key) or self.removed.maps[key]

    @cached_property
    def annotations(self) -> dict[int, Annotation]:
        """Return each annotation as it is now, on the slides that are in the study."""
        return self._on_slides(self.annotation_history.latest)

    @cached_property
    def blind_annotations(self) -> dict[int, Annotation]:
        """Return the reference: each annotation as its last blind change left it."""
        return self._on_slides(self.annotation_history.blind)

    def _on_slides(self, annotations: dict[int, Annotation]) -> dict[int, Annotation]:
        return {key: drawn for key, drawn in annotations.items() if drawn.slide in self.slides}

    def patient_label(self, patient: int | None) -> str:
        return "" if patient is None else self.patients.get(patient, "")

    def slide_of(self, position: Position | None) -> SlideRecord | None:
        return self.slides.get(position.slide) if position else None

    def reader_named(self, name: str) -> int | None:
        wanted = name.strip().casefold()
        return next((key for key, n in self.readers.items() if n.casefold() == wanted), None)

    @property
    def uses_tissue(self) -> bool:
        """Return whether the study uses tissue types. If not, they are never shown."""
        return self.settings.asks_tissue or self.has_tissue

    def any_patient_label(self, patient: int | None) -> str:
        """Return a patient's id, even if the patient was removed."""
        return self.patients.get(patient or 0) or self.removed.patients.get(patient or 0, "")

    def ids_of(self, measurement: Measurement) -> tuple[str, str]:
        """Return a measurement's patient's id and its own, even if either was removed."""
        return self.any_patient_label(measurement.patient), measurement.label

    @cached_property
    def removed_by_ids(self) -> dict[tuple[str, str], list[Target]]:
        found: dict[tuple[str, str], list[Target]] = {}
        for target in self.removed.targets.values():
            found.setdefault(self.ids_of(target), []).append(target)
        return found

    def is_scored(self, measurement: Measurement) -> bool:
        """Return whether a model has run since the measurement, so that it may have results."""
        measured = measurement.measured_seq
        return bool(self.runs) and measured is not None and measured < self.runs[-1].stamp.seq

    def has_scored(self, ids: tuple[str, str], digest: str = "") -> bool:
        """Return whether a model has scored a target with these ids, or this spectrum under any id.

        Removed targets count: somebody may remember their results.
        """
        return ids in self._scored_ids or digest in self._scored_digests

    def _scored(self) -> Iterator[Target]:
        return filter(self.is_scored, (*self.targets.values(), *self.removed.targets.values()))

    @cached_property
    def _scored_ids(self) -> set[tuple[str, str]]:
        return {self.ids_of(target) for target in self._scored()}

    @cached_property
    def _scored_digests(self) -> set[str]:
        return {target.spectrum.digest for target in self._scored() if target.spectrum}
