"""What the Cases page and the case report show of one patient."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property
from typing import TypeVar

from core.blinding.grades import Grades
from core.blinding.visibility import may_see
from core.ids import mixed_patients
from core.models.model import Model
from core.results.cases import mapped
from core.results.drift import drift_cautions
from core.results.map_results import MapResult
from core.results.results import Results
from core.review import unchecked_classes
from core.review.calls import Call
from core.review.ink import InkDistance, shortest, tumor_to_ink
from core.review.margins import face_of, unprobed_margins
from core.review.obstacles import Obstacle, obstacle
from core.review.opinion import Source
from core.review.worklist import Row
from core.slides.shapes import TUMOR_CATEGORIES
from core.study.on_slides import case_patient, slides_of
from core.study.records import Annotation, Measurement, SlideRecord, grade_in_words
from core.study.snapshot import Snapshot
from core.words import count, listing, natural

T = TypeVar("T")
_SIGNS = {Call.TUMOR: "+", Call.NO_TUMOR: "−", Call.NONE: "?"}
SIGNS_IN_WORDS = "+ tumor signal, − no tumor signal, ? indeterminate, × excluded"


class Urgency(IntEnum):
    """How urgent a margin or a case is. What a surgeon must see first sorts first."""

    TUMOR = auto()
    OPEN = auto()
    """Tumor is not ruled out, or it has a distance to the ink that somebody must judge."""
    NONE_CALLED = auto()


def call_of(row: Row) -> Call:
    return Call.of(row.opinion.call if row.opinion else None)


def call_sign(row: Row) -> str:
    """Return what a target's marker bears. A number there would be taken for its probability."""
    return "×" if row.grades.excluded else _SIGNS[call_of(row)]


def why_no_call(row: Row) -> str:
    if call_of(row) != Call.NONE:
        return ""
    if row.target.spectrum is None:
        return "It has no spectrum."
    if row.opinion is None:
        return "No model has scored it."
    return row.opinion.problem or "This model gives no calls."


def _undisputed_grade(grades: Grades) -> int | None:
    """Return the final grade, or else the reference unless a later reader differs from it."""
    return grades.final if grades.readers_differ else grades.final_or_reference


def shows_tumor(row: Row) -> bool:
    """Return whether histology shows tumor at the target.

    Where readers differ and nothing is decided, one reader who saw tumor is enough.
    """
    grade = _undisputed_grade(row.grades)
    given = row.grades.blind.values() if grade is None else [grade]
    is_typed = row.target.details.tissue in TUMOR_CATEGORIES and grade != 0
    return not row.grades.excluded and (is_typed or any(value > 0 for value in given))


def is_excluded_no_tumor(row: Row) -> bool:
    """Return whether the target was called no tumor but excluded, and so rules nothing out."""
    return row.grades.excluded and call_of(row) == Call.NO_TUMOR


def histology_in_words(row: Row, snapshot: Snapshot) -> str:
    grades, grade = row.grades, _undisputed_grade(row.grades)
    if grades.excluded:
        return "excluded"
    if grade is not None:
        return grade_in_words(grade) + (" before a move" if grades.best_known is None else "")
    if grades.readers_differ:
        return f"readers differ: {row.blind_in_short}"
    has_slide = snapshot.slides and obstacle(row.target, snapshot) != Obstacle.NO_SLIDE
    return "not graded" if has_slide else "no slide yet"


@dataclass(frozen=True, eq=False)
class Margin:
    """One line of the case's table. Each map, and each target without a margin, gets a line."""

    specimen: str
    """Empty unless the patient has several."""
    name: str
    rows: list[Row]
    """Its targets: none on a map's line, and where nobody probed it."""
    ink: list[InkDistance]
    map: MapResult | None = None

    @property
    def is_probed(self) -> bool:
        return bool(self.rows or self.map)

    @property
    def title(self) -> str:
        title = self.name or (self.rows[0].target.label if self.rows else "unnamed ink")
        if self.map:
            title = ", ".join(filter(None, [self.name, f"map {self.map.record.label}"]))
        return f"{title} ({self.specimen})" if self.specimen else title

    def called(self, call: Call) -> list[Row]:
        return [row for row in self.rows if call_of(row) == call]

    @property
    def highest(self) -> Row | None:
        scored = [row for row in self.rows if row.p_tumor is not None]
        return max(scored, key=lambda row: row.p_tumor or 0, default=None)

    @property
    def urgency(self) -> Urgency:
        has_ink_on_tumor = any(distance.distance_um == 0 for distance in self.ink)
        if self.called(Call.TUMOR) or has_ink_on_tumor or any(map(shows_tumor, self.rows)):
            return Urgency.TUMOR
        if self.map and (mapped.has_region(self.map) or mapped.has_tumor_outline(self.map)):
            return Urgency.TUMOR
        if self.map and self.map.scattered_points:
            return Urgency.OPEN
        no_calls = mapped.no_call_points(self.map) if self.map else len(self.called(Call.NONE))
        is_open = (
            no_calls or self.ink or not self.is_probed or any(map(is_excluded_no_tumor, self.rows))
        )
        return Urgency.OPEN if is_open else Urgency.NONE_CALLED


@dataclass(frozen=True, eq=False)
class Case:
    results: Results
    """Results that hold the whole of this case. Show nothing else from them."""
    patient: int | None
    """None for the targets and maps that have no patient."""
    rows: list[Row]
    maps: list[MapResult]
    margins: list[Margin]
    slides: list[SlideRecord]
    annotations: list[Annotation]
    ink: list[InkDistance]

    withdrawn: list[Row]
    removed_maps: list[MapResult]
    """Like `withdrawn`, as they were seen. A seen result is never dropped from its case."""

    @classmethod
    def of(
        cls, results: Results, patient: int | None, parts: list[Measurement] | None = None
    ) -> "Case":
        """Build a patient's case. Pass `parts`, from `measurements_by_case`, if at hand."""
        snapshot = results.snapshot
        if parts is None:
            parts = [m for m in results.measurements() if case_patient(snapshot, m) == patient]
        target_keys = [part.key for part in parts if part.kind == "target"]
        map_keys = [part.key for part in parts if part.kind == "map"]
        rows, own_keys = _among(results.rows, target_keys), set(target_keys)
        maps, removed_maps = (
            _among(by_key, map_keys) for by_key in (results.maps, results.removed_maps)
        )
        slides = {slide.key: slide for slide in slides_of(snapshot, patient)}
        slides |= {m.on_slide.slide.key: m.on_slide.slide for m in maps if m.on_slide}
        drawn = [
            annotation for annotation in snapshot.annotations.values() if annotation.slide in slides
        ]
        slides |= {row.slide.key: row.slide for row in rows if row.slide}
        margins = _margins(rows, maps, tumor_to_ink(snapshot, patient))
        margins.sort(key=lambda margin: margin.urgency)
        return cls(
            results,
            patient,
            rows,
            maps,
            margins,
            slides=list(slides.values()),
            annotations=drawn,
            ink=[distance for margin in margins for distance in margin.ink],
            withdrawn=[row for row in results.withdrawn_spectra if row.key in own_keys],
            removed_maps=removed_maps,
        )

    @property
    def measurements(self) -> list[Measurement]:
        """Return every target and map in the case, withdrawn ones too."""
        targets = (row.target for row in (*self.rows, *self.withdrawn))
        return [*targets, *(result.record for result in (*self.maps, *self.removed_maps))]

    @property
    def withdrawn_tumor(self) -> tuple[list[Row], list[MapResult]]:
        """Return the withdrawn targets and maps on which tumor was called."""
        rows = [row for row in self.withdrawn if call_of(row) == Call.TUMOR]
        return rows, list(filter(mapped.tumor_points, self.removed_maps))

    @property
    def snapshot(self) -> Snapshot:
        return self.results.snapshot

    @property
    def model(self) -> Model | None:
        return self.results.model

    @property
    def urgency(self) -> Urgency:
        worst = min((margin.urgency for margin in self.margins), default=Urgency.OPEN)
        return min(worst, Urgency.OPEN) if self.cautions or any(self.withdrawn_tumor) else worst

    @cached_property
    def has_drifted(self) -> bool:
        """Return whether this patient's spectra show instrument drift.

        It is quick, unlike `cautions`. Among a whole study's spectra one patient's drift is lost.
        """
        run = self.results.run
        on_maps = any(map_result.cautions for map_result in self.maps)
        return on_maps or bool(run and drift_cautions(self.rows, run, is_whole_study=False))

    @cached_property
    def unchecked(self) -> list[Annotation]:
        """Return the annotations whose class must be checked before the margins can be trusted."""
        return unchecked_classes.unchecked(self.annotations, self.snapshot.settings)

    @cached_property
    def own_results(self) -> Results:
        """The results of this case's measurements alone."""
        return self.results.only({part.id for part in self.measurements})

    @cached_property
    def cautions(self) -> list[str]:
        """Return the cautions, from this patient's spectra alone so as to give no other away."""
        said = self.own_results.cautions
        said = [*said, *(caution for result in self.maps for caution in mapped.cautions(result))]
        if self.mixed_patients or self.unchecked:
            said = [self.why_unsignable, *said]
        if seen := sum(bool(r.opinion and r.opinion.source == Source.SEEN) for r in self.rows):
            trained_on = (
                f"The model was trained on this case, so for {count(seen, 'spectrum', 'spectra')} "
                "it may only repeat the grades that it was taught."
            )
            return [*said, trained_on]
        return said

    @cached_property
    def mixed_patients(self) -> list[str]:
        """Return the patients whose folders its measurements came from, if several."""
        folders = [row.target.folder_patient for row in self.rows]
        folders += [result.record.folder_patient for result in self.maps]
        return mixed_patients(folders, self.snapshot.patient_label(self.patient))

    @property
    def why_unsignable(self) -> str:
        """Say why the case cannot be signed, or return "".

        Nothing shows that measurements without a patient are one person's.
        """
        if self.mixed_patients:
            return (
                "This case cannot be signed: its spectra came from the folders of different "
                f"patients, {listing(self.mixed_patients)}. Give each its own patient."
            )
        if self.unchecked:
            return unchecked_classes.caution(self.unchecked)
        return "A case cannot be signed without a patient id." if self.patient is None else ""

    @property
    def label(self) -> str:
        return case_label(self.snapshot, self.patient)

    @property
    def comment(self) -> str:
        return self.snapshot.comments.get(self.patient, "")

    @property
    def has_photo(self) -> bool:
        return self.patient in self.snapshot.photos

    def called(self, call: Call) -> list[Row]:
        return [row for row in self.rows if call_of(row) == call]

    def is_open_to(self, reader: int) -> bool:
        """Return whether it is on record that the reader has seen all of the case's results."""
        return all(may_see(self.snapshot, part, reader) for part in self.measurements)


def case_label(snapshot: Snapshot, patient: int | None) -> str:
    return snapshot.patient_label(patient) or "No patient id"


def _among(every: dict[int, T], keys: Iterable[int]) -> list[T]:
    return [every[key] for key in keys if key in every]


def _margins(rows: list[Row], maps: list[MapResult], ink: list[InkDistance]) -> list[Margin]:
    typed = [row.target.details.specimen for row in rows]
    typed += [map_result.record.details.specimen for map_result in maps]
    spellings = {name.casefold(): name for name in reversed(typed)}
    shown = {name: spellings[name.casefold()] if len(spellings) > 1 else "" for name in typed}
    groups: dict[tuple[str, str], list[Row]] = {}
    alone = []
    for row in rows:
        details = row.target.details
        specimen = shown[details.specimen]
        if details.margin:
            groups.setdefault((specimen, details.margin), []).append(row)
        else:
            alone.append(Margin(specimen, "", [row], []))
    places = [
        (shown[map_result.record.details.specimen], map_result.record.details.margin)
        for map_result in maps
    ]
    only_mapped = {place for place in places if place[1]} - groups.keys()
    groups |= {place: [] for place in sorted(only_mapped)}
    groups |= {key: [] for key in unprobed_margins(groups)}
    inks: dict[tuple[str, str], list[InkDistance]] = {}
    for distance in ink:
        inks.setdefault(_line_of(distance, groups), []).append(distance)
    inks = {line: shortest(distances) for line, distances in inks.items()}
    of_maps = [
        Margin(*place, [], inks.pop(place, []) if place in only_mapped else [], map_result)
        for place, map_result in zip(places, maps, strict=True)
    ]
    keys = sorted(
        {*groups, *inks} - only_mapped,
        key=lambda key: (natural(key[0]), not key[1], natural(key[1])),
    )
    return [
        *(Margin(*key, groups.get(key, []), inks.get(key, [])) for key in keys),
        *of_maps,
        *alone,
    ]


def _line_of(distance: InkDistance, groups: dict[tuple[str, str], list[Row]]) -> tuple[str, str]:
    """Return the specimen and margin whose line an ink distance belongs on.

    Ink names no specimen. Where several have its margin, the targets on its slide tell.
    """
    fitting = [key for key in groups if face_of(key[1]) == face_of(distance.margin)]
    if any(specimen for specimen, _ in fitting):
        on_its_slide = {
            specimen
            for (specimen, _), rows in groups.items()
            if any(row.slide and row.slide.key == distance.slide for row in rows)
        }
        fitting = [key for key in fitting if key[0] in on_its_slide]
    return fitting[0] if len(fitting) == 1 else ("", distance.margin)


def measurements_by_case(results: Results) -> dict[int | None, list[Measurement]]:
    """Group the measurements by patient, in order of id. A removed patient has no case."""
    snapshot, found = results.snapshot, defaultdict(list)
    for measurement in results.measurements():
        found[case_patient(snapshot, measurement)].append(measurement)
    patients = found.keys() - snapshot.removed.patients.keys()
    in_order = sorted(patients, key=lambda key: natural(snapshot.patient_label(key)))
    return {patient: found[patient] for patient in in_order}


def cases_of(results: Results) -> list[Case]:
    return [Case.of(results, *case) for case in measurements_by_case(results).items()]
