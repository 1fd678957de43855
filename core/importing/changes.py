"""What an import would add and change, and how to say so."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from core.importing.classes import ClassPlan
from core.importing.drawn import DrawnPlan
from core.importing.entries import FoundMap, FoundPhoto, MarginEntry
from core.importing.merge import MergedTarget
from core.importing.remarks import Remarks
from core.importing.slide_plans import SlidePlan
from core.models.contaminants import Contaminant
from core.study.margin_records import PatientDetails, Shave
from core.study.records import Blindness, MapRecord, TargetDetails
from core.words import count, listing

ADD = "add"
REPLACE = "replace"
RESTORE = "restore"
FINDING = "margin finding"
_VERBS = {
    ADD: ("Will add", "Added"),
    RESTORE: ("Will restore", "Restored"),
    REPLACE: ("Will replace", "Replaced"),
}


@dataclass
class Change:
    merged: MergedTarget
    details: TargetDetails
    """The details after the import, except for the patient, who may not have a key yet."""
    steps: dict[str, str] = field(default_factory=dict)
    """ADD, REPLACE or RESTORE, for the target, its spectrum, its position and each detail."""
    slide: SlidePlan | None = None
    position_px: tuple[float, float] | None = None
    grades: dict[str, str] = field(default_factory=dict)
    """ADD or REPLACE, by reader."""

    @property
    def all_steps(self) -> list[tuple[str, str]]:
        return [*self.steps.items(), *(("grade", how) for how in self.grades.values())]


@dataclass(frozen=True)
class MapChange:
    found: FoundMap
    what: str
    how: str
    record: MapRecord | None = None
    """The study's map that is restored, replaced, or given its patient."""


@dataclass
class MarginChange:
    entry: MarginEntry
    """With the study's names for its patient, specimen and margin."""
    steps: dict[str, str] = field(default_factory=dict)
    """ADD or REPLACE, for its FINDING and for its shave."""
    shave: Shave | None = None


@dataclass
class DetailsChange:
    patient: str
    details: PatientDetails
    """As they are after the import."""
    steps: dict[str, str] = field(default_factory=dict)
    """ADD or REPLACE, for each detail."""


@dataclass
class Plan(Remarks):
    changes: list[Change] = field(default_factory=list)
    maps: list[MapChange] = field(default_factory=list)
    margins: list[MarginChange] = field(default_factory=list)
    patient_details: list[DetailsChange] = field(default_factory=list)
    slides: list[SlidePlan] = field(default_factory=list)
    photos: list[tuple[FoundPhoto, str]] = field(default_factory=list)
    """Each photo, with ADD or REPLACE."""
    contaminants: list[Contaminant] = field(default_factory=list)
    drawn: list[DrawnPlan] = field(default_factory=list)
    classes: ClassPlan = field(default_factory=ClassPlan)
    scene_count: int = 0
    """How many scenes there are to choose from, if a QuPath file does not name its own."""
    new_patients: list[str] = field(default_factory=list)
    patient_ids: Mapping[str, str] = field(default_factory=dict)
    """As `Options.patient_ids`, with the ids that were joined into one patient's."""
    blindness: Counter[Blindness] = field(default_factory=Counter)
    """How the grades to be imported will count."""
    margin_blindness: Counter[Blindness] = field(default_factory=Counter)

    def summary(self, done: bool = False) -> str:
        steps = Counter(step for change in self.changes for step in change.all_steps)
        steps["slide", ADD] = sum(slide.record is None for slide in self.slides)
        steps.update(("photo", how) for _, how in self.photos)
        steps["contaminant", ADD] = len({contaminant.name for contaminant in self.contaminants})
        drawn = (annotation for plan in self.drawn for annotation in plan.annotations)
        steps.update(
            ("annotation", REPLACE if annotation.replaces else ADD) for annotation in drawn
        )
        steps.update((change.what, change.how) for change in self.maps)
        steps.update(step for change in self.margins for step in change.steps.items())
        details = (how for change in self.patient_details for how in change.steps.values())
        steps.update(("patient detail", how) for how in details)
        sentences = []
        for how, verbs in _VERBS.items():
            parts = [
                count(number, what, "spectra" if what == "spectrum" else "")
                for (what, step), number in steps.items()
                if step == how and number
            ]
            if parts:
                sentences.append(f"{verbs[done]} {listing(parts)}.")
        if self.new_patients:
            new = count(len(self.new_patients), "new patient")
            sentences.append(f"{new}: {listing(self.new_patients)}.")
        return " ".join(sentences) or "Nothing new: the study already has all of this."

    @property
    def blindness_notes(self) -> list[str]:
        return [
            *_blindness_notes(self.blindness, "grade", "grades", "targets"),
            *_blindness_notes(self.margin_blindness, FINDING, "histology", "margins"),
        ]


def _blindness_notes(counts: Counter[Blindness], what: str, final: str, of: str) -> Iterator[str]:
    if seen := counts[Blindness.NOT_BLIND]:
        yield (
            f"Not blind, because the results may have been seen: {count(seen, what)}. These set "
            f"final {final}, not the reference. If they were given blind, state that "
            "(--graded-blind)."
        )
    if stated := counts[Blindness.STATED]:
        yield (
            f"Blind on your word, though already scored: {count(stated, what)}. The audit trail "
            "and the report's first page say so."
        )
    if blind := counts[Blindness.BLIND]:
        yield f"Counted as blind, for {of} never scored: {count(blind, what)}."
