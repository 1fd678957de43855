"""How far a reader has come with each patient, and what to do next. It discloses nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from core.blinding.grades import has_to_grade
from core.blinding.outlines import can_outline_blind
from core.blinding.waiting import awaited_names
from core.results.cases.signature import Stage
from core.results.cases.summary import Summary
from core.results.cohorts import Cohorts
from core.results.reader_view import ListedCase, ReaderView
from core.review.cohorts import Cohort
from core.review.obstacles import Obstacle, obstacle, waits_for_slide
from core.review.worklist import Row
from core.study.on_slides import case_patient, patients_on, slides_for
from core.study.records import MapRecord
from core.words import capitalized, count, natural


class Step(Enum):
    IMPORT = auto()
    GRADE = auto()
    OUTLINE_MAP = auto()
    CONSENSUS = auto()
    OPEN_CASE = auto()
    REVIEW = auto()


@dataclass(frozen=True)
class NextStep:
    step: Step
    words: str
    key: int = 0
    """The target or map to begin with."""


@dataclass(frozen=True, eq=False)
class PatientProgress:
    """One line of the Patients page. What is slow is worked out only when it is asked for."""

    view: ReaderView
    listed: ListedCase
    rows: list[Row]
    maps: list[MapRecord]
    slides: int
    cohort: Cohort

    @property
    def operation(self) -> str:
        details = self.view.snapshot.patient_details.get(self.listed.patient or 0)
        return capitalized(f"{details.side} {details.operation}".strip()) if details else ""

    @property
    def graded(self) -> int:
        return sum(self.view.reader in row.grades.own for row in self.rows)

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.listed)

    @property
    def why_no_answer(self) -> str:
        """Say why the Raman result is not given, in words that are the same whatever it is."""
        if not (self.rows or self.maps):
            return "Not measured"
        if self.view.run is None:
            return "No model yet"
        if self.listed.case:
            return "Not scored yet"
        hidden = self.listed.hidden
        if self._awaited:
            return f"Waits for {awaited_names(self.view.snapshot, self._awaited)}"
        if hidden.to_grade and self.slides:
            return "Hidden until graded"
        return "Hidden until the margins are entered" if hidden.margins else "Not opened yet"

    @property
    def _awaited(self) -> frozenset[int]:
        """Return the other planned readers whom the results wait for."""
        return self.listed.hidden.awaited - {self.view.reader}

    @cached_property
    def next_step(self) -> NextStep | None:
        if not (self.rows or self.maps):
            return NextStep(Step.IMPORT, "Add spectra")
        return self._blind_step() or (self._step_with_results() if self.view.run else None)

    def _blind_step(self) -> NextStep | None:
        view, snapshot = self.view, self.view.snapshot
        waiting: dict[Obstacle | None, list[int]] = defaultdict(list)
        for row in self.rows if snapshot.slides else ():
            if has_to_grade(view.reader, row.target, row.grades):
                waiting[obstacle(row.target, snapshot)].append(row.key)
        if keys := waiting[None]:
            return NextStep(Step.GRADE, f"Grade {count(len(keys), 'field')}", keys[0])
        if self.listed.hidden.margins:
            return NextStep(Step.OPEN_CASE, "Enter the margins")
        if keys := waiting[Obstacle.NOT_PLACED]:
            return NextStep(Step.GRADE, f"Place {count(len(keys), 'target')}", keys[0])
        if keys := waiting[Obstacle.NO_SCALE]:
            return NextStep(Step.GRADE, "Set the slide's scale", keys[0])
        if waiting[Obstacle.NO_SLIDE]:
            return NextStep(Step.IMPORT, "Add slides")
        for record in self.maps:
            is_blind = can_outline_blind(snapshot, record, view.reader)
            if is_blind and slides_for(snapshot, record) and not view.has_reference(record.key):
                return NextStep(Step.OUTLINE_MAP, "Outline the map", record.key)
        return None

    def _step_with_results(self) -> NextStep | None:
        if fields_for_consensus(self.view, self.rows):
            return NextStep(Step.CONSENSUS, "Hold a consensus")
        if self.listed.case is None:
            return None if self._awaited else NextStep(Step.OPEN_CASE, "Open the case")
        if self.summary.stage in (Stage.SIGNED, Stage.AMENDED):
            return None
        if to_review := sum(row.is_work for row in self.rows if self._can_be_decided(row)):
            return NextStep(Step.REVIEW, f"Review {count(to_review, 'target')}")
        words = "Amend" if self.summary.stage == Stage.CHANGED else "Sign"
        return NextStep(Step.OPEN_CASE, words) if self.summary.can_sign else None

    def _can_be_decided(self, row: Row) -> bool:
        return not waits_for_slide(row.target, self.view.snapshot)


def progress_by_patient(view: ReaderView) -> list[PatientProgress]:
    """Return every patient in order of id, with those who have only slides so far."""
    snapshot = view.snapshot
    rows: dict[int | None, list[Row]] = defaultdict(list)
    maps: dict[int | None, list[MapRecord]] = defaultdict(list)
    for row in view.rows.values():
        rows[row.target.patient].append(row)
    for record in snapshot.maps.values():
        maps[case_patient(snapshot, record)].append(record)
    slides = Counter(
        patient for slide in snapshot.slides.values() for patient in patients_on(snapshot, slide)
    )
    cohorts = Cohorts.of(snapshot, view.run)
    cases = {listed.patient: listed for listed in view.cases}
    for patient in snapshot.patients.keys() - cases.keys():
        cases[patient] = view.case_of(patient)
    return [
        PatientProgress(
            view,
            cases[patient],
            rows[patient],
            maps[patient],
            slides[patient],
            cohorts.of_patient(patient),
        )
        for patient in sorted(cases, key=lambda key: (key is None, natural(cases[key].label)))
    ]


def fields_to_grade(view: ReaderView) -> int:
    """Count the fields that the reader can grade blind now."""
    snapshot = view.snapshot
    return sum(
        has_to_grade(view.reader, row.target, row.grades)
        and not waits_for_slide(row.target, snapshot)
        for row in (view.rows.values() if snapshot.slides else ())
    )


def targets_to_review(view: ReaderView) -> int:
    return sum(row.is_work and view.may_see(row.target) for row in view.rows.values())


def fields_for_consensus(view: ReaderView, among: Iterable[Row] | None = None) -> int:
    """Count the fields on which readers differ, of those that this reader is no longer blind for.

    A count of the others would tell a blind reader that their grade differs.
    """
    rows = view.rows.values() if among is None else among
    return sum(row.grades.awaits_consensus and view.has_seen(row.target) for row in rows)
