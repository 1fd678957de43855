"""What the case page and the case report show of one patient."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import TypeVar

from core.blinding.grades import Grades
from core.blinding.visibility import may_see
from core.ids import mixed_patients
from core.models.model import Model
from core.results.cases import mapped
from core.results.cases.lines import Line, lines_of
from core.results.drift import drift_cautions
from core.results.map_results import MapResult
from core.results.margins import call_of, map_call, margins_of
from core.results.results import Results
from core.results.runs import Run
from core.review import unchecked_classes
from core.review.calls import Call
from core.review.ink import InkDistance, shortest, tumor_to_ink
from core.review.margins import Spot, margin_call, open_spots
from core.review.obstacles import waits_for_slide
from core.review.opinion import Source
from core.review.worklist import Row
from core.slides.shapes import TUMOR_CATEGORIES
from core.study.margin_records import PatientDetails
from core.study.on_slides import case_patient, slides_of
from core.study.records import (
    NOT_ASSESSABLE,
    Annotation,
    Measurement,
    MeasurementId,
    Signature,
    SlideRecord,
    grade_in_words,
)
from core.study.snapshot import Snapshot
from core.words import count, listing, natural

T = TypeVar("T")
_SIGNS = {Call.TUMOR: "+", Call.NO_TUMOR: "−", Call.NONE: "?"}
SIGNS_IN_WORDS = "+ tumor signal, − no tumor signal, ? indeterminate, × excluded"


class Urgency(Enum):
    TUMOR = auto()
    OPEN = auto()
    """Tumor is not ruled out, or it has a distance to the ink that somebody must judge."""
    NONE_CALLED = auto()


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


def has_slide(row: Row, snapshot: Snapshot) -> bool:
    return bool(snapshot.slides) and not waits_for_slide(row.target, snapshot)


def histology_in_words(row: Row, snapshot: Snapshot) -> str:
    grades, grade = row.grades, _undisputed_grade(row.grades)
    if grades.excluded:
        return "excluded"
    if grade is not None:
        words = grade_in_words(grade) if grade == NOT_ASSESSABLE else f"{grade}% tumor"
        return f"{words} before a move" if grades.best_known is None else words
    if grades.readers_differ:
        return f"readers differ: {row.blind_in_short}"
    return "not graded" if has_slide(row, snapshot) else "no slide yet"


@dataclass(frozen=True, eq=False)
class Case:
    results: Results
    """Results that hold the whole of this case, by the present model. Show nothing else of them."""
    patient: int | None
    """None for the targets and maps that have no patient."""
    run: Run | None
    """The one that scored its rows and maps."""
    rows: list[Row]
    maps: list[MapResult]
    withdrawn: list[Row]
    removed_maps: list[MapResult]
    """Like `withdrawn`, as they were seen. A seen result is never dropped from its case."""
    present: "Case | None" = None
    """The same case by the present model, if this one keeps the model that it was signed with."""

    @classmethod
    def of(
        cls, results: Results, patient: int | None, parts: list[Measurement] | None = None
    ) -> "Case":
        """Build a patient's case. Pass `parts`, from `measurements_by_case`, if at hand.

        A signed case keeps its model, until it gains a spectrum that only a later one has scored.
        """
        case = cls.as_scored(results, patient, parts)
        seq = case.signatures[-1].run if case.signatures else None
        run = results.earlier_run(seq) if seq and results.run and seq != results.run.seq else None
        if run is None:
            return case
        signed = replace(case._scored_by(run), present=case)
        return signed if signed._scored_ids >= case._scored_ids else case

    @classmethod
    def as_scored(
        cls, results: Results, patient: int | None, parts: list[Measurement] | None = None
    ) -> "Case":
        """Build the case by the model of these results, whichever it was signed with."""
        snapshot = results.snapshot
        if parts is None:
            parts = [m for m in results.measurements() if case_patient(snapshot, m) == patient]
        target_keys = [part.key for part in parts if part.kind == "target"]
        map_keys = [part.key for part in parts if part.kind == "map"]
        own_keys = set(target_keys)
        return cls(
            results,
            patient,
            results.run,
            _among(results.rows, target_keys),
            _among(results.maps, map_keys),
            [row for row in results.withdrawn_spectra if row.key in own_keys],
            _among(results.removed_maps, map_keys),
        )

    def _in_place_of(self, results: Results) -> Results:
        """Return the results with this case's model, rows and maps for their own."""
        return replace(
            results,
            run=self.run,
            rows={row.key: row for row in self.rows},
            maps={result.key: result for result in self.maps},
            removed_maps={result.key: result for result in self.removed_maps},
        )

    def _scored_by(self, run: Run) -> "Case":
        own = self._in_place_of(self.results)
        parts = list({part.id: part for part in self.measurements}.values())
        scored = Case.as_scored(own.as_scored_by(run), self.patient, parts)
        return replace(scored, results=self.results)

    @cached_property
    def _scored_ids(self) -> set[MeasurementId]:
        targets = {row.target.id for row in (*self.rows, *self.withdrawn) if row.opinion}
        return targets | {m.record.id for m in (*self.maps, *self.removed_maps) if m.scored}

    # Margins

    @cached_property
    def lines(self) -> list[Line]:
        return self.listed(every_face=False)

    def listed(self, every_face: bool) -> list[Line]:
        """With `every_face`, a specimen without any margin gets the usual six, to be stated."""
        margins = margins_of(
            self.snapshot,
            self.patient,
            self.rows,
            self.maps,
            self.withdrawn,
            self.removed_maps,
            every_face,
        )
        return lines_of(margins, self.ink, [*self.loose_rows, *self.loose_maps])

    @cached_property
    def loose_rows(self) -> list[Row]:
        """Return the targets that have no margin."""
        return [row for row in self.rows if not row.target.details.margin]

    @property
    def loose_maps(self) -> list[MapResult]:
        return [result for result in self.maps if not result.record.details.margin]

    @cached_property
    def loose_ink(self) -> list[InkDistance]:
        """Return the distances to ink that names no margin, or cannot be told to be one's."""
        placed = {(d.slide, d.margin) for line in self.lines for d in line.all_ink}
        return shortest(d for d in self.ink if (d.slide, d.margin) not in placed)

    @property
    def _loose_spots(self) -> list[Spot]:
        rows = self.loose_rows
        return [Spot(row.key, call_of(row), row.target.details.repeat_of) for row in rows]

    @cached_property
    def open_rows(self) -> list[Row]:
        """Return the indeterminate targets that no repeat has answered."""
        keys = {row.key for line in self.lines for row in line.margin.open_spots}
        keys.update(open_spots(self._loose_spots))
        return [row for row in self.rows if row.key in keys]

    @cached_property
    def call(self) -> Call | None:
        """Return the call on the whole case, by the rule for a margin. None if it has no spot."""
        calls = [line.margin.call for line in self.lines if line.margin.call]
        calls += [map_call(result, result.scored) for result in self.loose_maps]
        return margin_call(self._loose_spots, calls)

    @property
    def is_scored(self) -> bool:
        return bool(self._scored_ids)

    # Slides

    @cached_property
    def _own_slides(self) -> dict[int, SlideRecord]:
        slides = {slide.key: slide for slide in slides_of(self.snapshot, self.patient)}
        return slides | {m.on_slide.slide.key: m.on_slide.slide for m in self.maps if m.on_slide}

    @cached_property
    def slides(self) -> list[SlideRecord]:
        under_targets = {row.slide.key: row.slide for row in self.rows if row.slide}
        return list((self._own_slides | under_targets).values())

    @cached_property
    def annotations(self) -> list[Annotation]:
        drawn = self.snapshot.annotations.values()
        return [annotation for annotation in drawn if annotation.slide in self._own_slides]

    @cached_property
    def ink(self) -> list[InkDistance]:
        """Return the distances from tumor to each margin's ink, on every slide."""
        return tumor_to_ink(self.snapshot, self.patient) if self.annotations else []

    @cached_property
    def histology_shows_tumor(self) -> bool:
        """Return whether it does on the ink, at a target, or under a map."""
        return (
            any(line.has_tumor_on_ink for line in self.lines)
            or any(distance.distance_um == 0 for distance in self.loose_ink)
            or any(map(shows_tumor, self.rows))
            or any(map(mapped.has_tumor_outline, self.maps))
        )

    # The whole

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
        return self.run.model if self.run else None

    @property
    def urgency(self) -> Urgency:
        if self.call == Call.TUMOR or self.histology_shows_tumor:
            return Urgency.TUMOR
        is_open = (
            self.call != Call.NO_TUMOR
            or any(not line.is_settled for line in self.lines)
            or any(m.scattered_points or mapped.no_call_points(m) for m in self.maps)
            or any(map(is_excluded_no_tumor, self.rows))
            or any(self.withdrawn_tumor)
            or self.ink
            or self.cautions
        )
        return Urgency.OPEN if is_open else Urgency.NONE_CALLED

    @cached_property
    def has_drifted(self) -> bool:
        """Return whether this patient's spectra show instrument drift.

        It is quick, unlike `cautions`. Among a whole study's spectra one patient's drift is lost.
        """
        run = self.run
        on_maps = any(map_result.cautions for map_result in self.maps)
        return on_maps or bool(run and drift_cautions(self.rows, run, is_whole_study=False))

    @cached_property
    def unchecked(self) -> list[Annotation]:
        """Return the annotations whose class must be checked before the margins can be trusted."""
        return unchecked_classes.unchecked(self.annotations, self.snapshot.settings)

    @cached_property
    def own_results(self) -> Results:
        """The results of this case's measurements alone."""
        own = self.results.only({part.id for part in self.measurements})
        return self._in_place_of(own) if self.present else own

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
    def details(self) -> PatientDetails:
        return self.snapshot.patient_details.get(self.patient or 0, PatientDetails())

    @property
    def signatures(self) -> tuple[Signature, ...]:
        """Oldest first."""
        return self.snapshot.signature_history.get(self.patient, ())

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
