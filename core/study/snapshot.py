"""A whole study at one moment."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from core.study.records import (
    Annotation,
    AnnotationHistory,
    MapRecord,
    Position,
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
    removed_after_unblinding: int = 0
    has_tissue: bool = False
    """Whether any target has a tissue type."""
    photos: dict[int, int] = field(default_factory=dict)
    """For each patient with a specimen photo, where in the audit trail it was set."""
    comments: dict[int | None, str] = field(default_factory=dict)
    signatures: dict[int | None, Signature] = field(default_factory=dict)
    """Each patient's latest."""
    annotation_history: AnnotationHistory = field(default_factory=AnnotationHistory)
    maps: dict[int, MapRecord] = field(default_factory=dict)

    @cached_property
    def annotations(self) -> dict[int, Annotation]:
        """Every reader's. Show a reader only core.review's `visible_annotations`."""
        return self.annotation_history.on(self.slides).latest

    @cached_property
    def blind_annotations(self) -> dict[int, Annotation]:
        """The reference: each as its last blind change left it, whatever was done afterwards."""
        return self.annotation_history.on(self.slides).blind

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

    @property
    def uses_tissue(self) -> bool:
        """A study that does not is never shown the tissue type."""
        return self.settings.asks_tissue or self.has_tissue

    def ids_of(self, target: Target) -> tuple[str, str]:
        """Its patient's id and its own, also where either was removed."""
        patient = target.patient or 0
        return self.patients.get(patient) or self.removed.patients.get(patient, ""), target.label

    @cached_property
    def removed_by_ids(self) -> dict[tuple[str, str], list[Target]]:
        found: dict[tuple[str, str], list[Target]] = {}
        for target in self.removed.targets.values():
            found.setdefault(self.ids_of(target), []).append(target)
        return found

    def was_scored(self, ids: tuple[str, str], digest: str = "") -> bool:
        """Whether a model has scored a target with these ids, or this spectrum under any id.

        Removed targets count: somebody may remember their results.
        """
        return ids in self._scored_ids or digest in self._scored_digests

    def _scored(self) -> Iterator[Target]:
        last_run = self.runs[-1].stamp.seq if self.runs else 0
        for target in (*self.targets.values(), *self.removed.targets.values()):
            if target.measured_seq is not None and target.measured_seq < last_run:
                yield target

    @cached_property
    def _scored_ids(self) -> set[tuple[str, str]]:
        return {self.ids_of(target) for target in self._scored()}

    @cached_property
    def _scored_digests(self) -> set[str]:
        return {target.spectrum.digest for target in self._scored() if target.spectrum}
