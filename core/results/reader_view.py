"""The study as one reader may see it. The window gets nothing else."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from core.blinding.disclosures import has_seen
from core.blinding.grades import has_correctable_reference, has_to_grade, sets_aside_others_work
from core.blinding.histology import histology_of
from core.blinding.outlines import can_outline_blind, still_blind_for, telling_slides
from core.blinding.redaction import redacted_snapshot, redacted_target
from core.blinding.visibility import may_see
from core.blinding.waiting import Waiting, waiting_among
from core.models.model import Model
from core.results.cases.case import Case, case_label, measurements_by_case
from core.results.evidence import Evidence
from core.results.hidden import Hidden
from core.results.map_results import MapResult
from core.results.reading import read_results, runs_with_stops
from core.results.results import Results, row_of
from core.results.runs import Run
from core.results.unscored import has_unscored
from core.review import consensus
from core.review.worklist import Row
from core.study.margin_records import Site
from core.study.on_slides import slide_under, slides_of
from core.study.records import Event, Measurement, MeasurementId, Position, SlideRecord, Target
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.unchanged import new_values


@dataclass(frozen=True)
class ListedCase:
    """A case is shown whole or not at all, since part of one could read as all clear."""

    patient: int | None
    label: str
    hidden: Hidden
    """What the reader has to be shown before the case opens."""
    case: Case | None
    """None until the reader has been shown all of it."""
    shown: Case
    """The same or, until then, the case without anything that a model says."""


class ReaderView:
    """Frozen. What a reader has not been shown is not in it, so no page can give that away.

    To see more, record a disclosure and make a new view. Any thread may make and read one.
    """

    def __init__(self, study: Study, reader: int, earlier: "ReaderView | None" = None) -> None:
        """What is unchanged since `earlier`, which may be another reader's, is used again."""
        self._file = study
        self._whole: Results = read_results(study, earlier._whole if earlier else None)
        self.reader = reader
        self.name = self._whole.name
        own = earlier if earlier and earlier.reader == reader else None
        alike = own if own and own._whole.run is self._whole.run else None
        whole_run = self._whole.run
        self.run: Run | None = alike.run if alike else whole_run and whole_run.for_reader(reader)
        was = alike._whole.rows if alike else {}
        changed = new_values(self._whole.rows, was)
        self._unseen_keys: frozenset[int] = alike._unseen_keys if alike else frozenset()
        """Of the targets that the reader may not see."""
        if turned := {row.key for row in changed if self._has_turned(row.target)}:
            self._unseen_keys ^= turned
        self.rows: dict[int, Row]
        """Every target. One that is not disclosed has no opinion, and only the reader's grades."""
        self.snapshot: Snapshot
        if alike and _is_only_graded(alike._whole, self._whole, changed):
            self._follow_grades(alike, changed)
        else:
            self._redact_all(alike.rows if alike else {}, changed)
        self._every_map: dict[int, MapResult] = self._maps(alike)
        self.maps = {key: self._every_map[key] for key in self._whole.maps}
        """Every map. One that is not disclosed has no scores and no reference."""
        has_same_spectra = alike and _same_spectra(alike._whole.snapshot, self._whole.snapshot)
        self.evidence: Evidence = (
            alike.evidence
            if alike and has_same_spectra
            else Evidence(study, self.snapshot, self.run)
        )

    def _has_turned(self, target: Target) -> bool:
        """Return whether the target was hidden and may now be seen, or the other way round."""
        is_unseen = not may_see(self._whole.snapshot, target, self.reader)
        return is_unseen != (target.key in self._unseen_keys)

    def _is_unseen(self, measurement: Measurement) -> bool:
        if measurement.kind == "target" and not measurement.is_removed:
            return measurement.key in self._unseen_keys
        return not may_see(self._whole.snapshot, measurement, self.reader)

    @cached_property
    def _unseen(self) -> list[Measurement]:
        return list(filter(self._is_unseen, self._whole.measurements()))

    def _redact_all(self, earlier: dict[int, Row], changed: list[Row]) -> None:
        rows = earlier | {row.key: self._redacted(row) for row in changed}
        self.rows = {key: rows[key] for key in self._whole.rows}
        targets = {key: row.target for key, row in self.rows.items()}
        self.snapshot = redacted_snapshot(self._whole.snapshot, targets, self.reader, self._unseen)

    def _follow_grades(self, earlier: "ReaderView", changed: list[Row]) -> None:
        """The quick way, for a key press: what is hidden of outlines and cases stays so."""
        rows = {row.key: self._redacted(row) for row in changed}
        self.rows = earlier.rows | rows
        self.snapshot = replace(
            self._whole.snapshot,
            targets=earlier.snapshot.targets | {key: row.target for key, row in rows.items()},
            removed=earlier.snapshot.removed,
            comments=earlier.snapshot.comments,
            signature_history=earlier.snapshot.signature_history,
            margins=earlier.snapshot.margins,
            annotation_history=earlier.snapshot.annotation_history,
        )

    def _redacted(self, row: Row) -> Row:
        snapshot = self._whole.snapshot
        if row.key not in self._unseen_keys:
            return row
        target = redacted_target(snapshot, row.target, self.reader)
        if target is row.target and row.opinion is None:
            return row
        return row_of(target, snapshot, None, None)

    def _maps(self, earlier: "ReaderView | None") -> dict[int, MapResult]:
        """One that is unchanged stays the same object, since its regions take long to find."""
        was, kept = {}, {}
        if earlier and _shows_same_writing(earlier.snapshot, self.snapshot):
            was, kept = earlier._whole.maps | earlier._whole.removed_maps, earlier._every_map
        found = {}
        for key, result in (self._whole.maps | self._whole.removed_maps).items():
            if was.get(key) is result:
                found[key] = kept[key]
                continue
            reference = result.reference if self.may_see(result.record) else None
            found[key] = replace(result, snapshot=self.snapshot, run=self.run, reference=reference)
        return found

    @property
    def model(self) -> Model | None:
        return self.run.model if self.run else None

    @property
    def simulated(self) -> bool:
        return self.snapshot.settings.simulated

    # What the reader has been shown

    def may_see(self, measurement: Measurement) -> bool:
        return may_see(self.snapshot, measurement, self.reader)

    def has_seen(self, measurement: Measurement) -> bool:
        """Whether the reader is no longer blind for it, though there may be more to see."""
        return has_seen(self.reader, measurement)

    @cached_property
    def disclosed_rows(self) -> list[Row]:
        return [row for key, row in self.rows.items() if key not in self._unseen_keys]

    @cached_property
    def has_hidden_results(self) -> bool:
        """Whether there is model output, or others' grading, that the reader has not been shown."""
        whole, own = self._whole.snapshot, self.snapshot
        return (
            len(own.annotations) < len(whole.annotations)
            or bool(own.margins.withheld)
            or any(row is not self._whole.rows[key] for key, row in self.rows.items())
            or any(map(own.is_scored, self._unseen))
        )

    @cached_property
    def results(self) -> Results:
        """All of them while none is hidden, and otherwise those that were disclosed."""
        results = self._whole
        if self.has_hidden_results:
            results = results.without(self._unseen)
        omitted = results.omitted
        if omitted and self._slides_with_hidden_annotations:
            cases = measurements_by_case(results).items()
            partial = (patient for patient, parts in cases if self._in_the_way(patient, parts))
            omitted = replace(omitted, patients=omitted.patients.union(partial))
        return replace(
            results,
            snapshot=self.snapshot,
            run=self.run,
            maps={key: self._every_map[key] for key in results.maps},
            removed_maps={key: self._every_map[key] for key in results.removed_maps},
            omitted=omitted,
            findings=Counter(),
            earlier_run=self._earlier_run,
        )

    def _earlier_run(self, seq: int) -> Run | None:
        run = self._whole.earlier_run(seq)
        return run.for_reader(self.reader) if run else None

    @cached_property
    def runs(self) -> list[Run]:
        """Every model that the study has had, oldest first."""
        return [
            run.for_reader(self.reader) for run in runs_with_stops(self._file, self._whole.snapshot)
        ]

    def history(self, row: Row) -> list[Event]:
        return self._file.history(row.key) if self.may_see(row.target) else []

    # What is hidden

    def hidden(self, among: Iterable[MeasurementId] | None = None) -> Hidden:
        """By default among all targets, and no maps."""
        whole = self._whole
        if among is None:
            targets = (each for each in self._unseen if each.kind == "target")
            return Hidden.among(whole, targets, self.reader)
        return Hidden.among(whole, map(whole.snapshot.measurement, among), self.reader)

    def waiting(self, among: Iterable[MeasurementId] | None = None) -> Waiting:
        """Return those whose results wait for planned readers, by default of the whole study."""
        whole = self._whole.snapshot
        chosen = whole.measurements() if among is None else map(whole.measurement, among)
        return waiting_among(whole, chosen)

    @property
    def maps_with_hidden_results(self) -> list[MeasurementId]:
        records = (result.record for result in self._every_map.values())
        return [m.id for m in records if self.snapshot.is_scored(m) and not self.may_see(m)]

    def has_reference(self, map_key: int) -> bool:
        return self._whole.maps[map_key].reference is not None

    def maps_at_stake(self, targets: Iterable[MeasurementId]) -> list[MapResult]:
        """Those without a reference, which the reader could not give after seeing these targets."""
        patients = (
            {self.snapshot.measurement(which).patient for which in targets} if self.maps else ()
        )
        return [
            result
            for key, result in self.maps.items()
            if result.record.patient in patients
            and not self.has_reference(key)
            and can_outline_blind(self.snapshot, result.record, self.reader)
        ]

    def at_stake_for_maps(self, targets: Collection[MeasurementId]) -> set[MeasurementId]:
        """Those of the targets whose patient has a map that still waits for its outlines."""
        waiting = {result.record.patient for result in self.maps_at_stake(targets)}
        return {which for which in targets if self.snapshot.measurement(which).patient in waiting}

    @cached_property
    def _slides_with_hidden_annotations(self) -> set[int]:
        every, visible = self._whole.snapshot.annotations, self.snapshot.annotations
        return {every[key].slide for key in every.keys() - visible.keys()}

    def hides_annotations(self, slides: Iterable[SlideRecord]) -> bool:
        return any(slide.key in self._slides_with_hidden_annotations for slide in slides)

    # Cases

    @cached_property
    def _parts_by_case(self) -> dict[int | None, list[Measurement]]:
        return measurements_by_case(self._whole)

    def _in_the_way(self, patient: int | None, parts: Iterable[Measurement]) -> list[Measurement]:
        """The measurements for whose sake outlines on the case's slides are hidden."""
        if not self._slides_with_hidden_annotations:
            return []
        snapshot = self.snapshot
        slides = [*slides_of(snapshot, patient), *(slide_under(snapshot, part) for part in parts)]
        closed = {slide.key for slide in slides if slide} & self._slides_with_hidden_annotations
        return [measurement for key in closed for measurement in self._still_blind_on[key]]

    @cached_property
    def _still_blind_on(self) -> dict[int, list[Measurement]]:
        """By slide, the measurements whose reference an outline there could tell the reader."""
        found: dict[int, list[Measurement]] = defaultdict(list)
        for measurement in still_blind_for(self.snapshot, self.reader):
            for slide in telling_slides(self.snapshot, [measurement]):
                found[slide].append(measurement)
        return found

    @cached_property
    def cases(self) -> list[ListedCase]:
        """In order of the patient's id."""
        return [self.case_of(patient) for patient in self._parts_by_case]

    def case_of(self, patient: int | None) -> ListedCase:
        """It may be a patient on whom nothing has been measured."""
        if patient not in self._listed:
            self._listed[patient] = self._list(patient)
        return self._listed[patient]

    def has_margin_reference(self, site: Site) -> bool:
        """Return whether a margin has the histology that counts, without telling what it is."""
        return histology_of(self._whole.snapshot, site).counted.give_a_reference

    @cached_property
    def _listed(self) -> dict[int | None, ListedCase]:
        return {}

    def _list(self, patient: int | None) -> ListedCase:
        parts, label = self._parts_by_case.get(patient, []), case_label(self.snapshot, patient)
        unseen = [*filter(self._is_unseen, parts), *self._in_the_way(patient, parts)]
        hidden = Hidden.among(self._whole, unseen, self.reader)
        if hidden.everything:
            return ListedCase(patient, label, hidden, None, self._unscored_case(patient, parts))
        case = Case.of(self.results, patient, parts)
        return ListedCase(patient, label, hidden, case, case)

    def _unscored_case(self, patient: int | None, parts: list[Measurement]) -> Case:
        present = [part for part in parts if not part.is_removed]
        rows = {part.key: self.rows[part.key] for part in present if part.kind == "target"}
        maps = {part.key: self.maps[part.key] for part in present if part.kind == "map"}
        own = Results(self.name, self.snapshot, None, rows, maps).as_scored_by(None)
        return Case(own, patient, None, list(own.rows.values()), list(own.maps.values()), [], [])

    # Counts and answers that tell no grade and no result

    @property
    def has_grades(self) -> bool:
        return any(target.grades for target in self._whole.snapshot.targets.values())

    @property
    def has_unscored(self) -> bool:
        return has_unscored(self._whole)

    def graded_by(self, reader: int) -> int:
        return sum(reader in row.grades.own for row in self._whole.rows.values())

    def consensus_agenda(self) -> list[int]:
        """The keys of the fields on which blind grades differ."""
        return [row.key for row in consensus.agenda(self._whole.rows.values())]

    def blind_grades_lost(self, keys: Collection[int], reader: int) -> int:
        """How many of these a reader who is shown them could no longer grade blind."""
        rows = (self._whole.rows[key] for key in keys)
        return sum(has_to_grade(reader, row.target, row.grades) for row in rows)

    def move_sets_aside_others_work(self, key: int, to: Position) -> bool:
        snapshot = self._whole.snapshot
        return sets_aside_others_work(snapshot.targets[key], to, self.reader, snapshot)


def _is_only_graded(was: Results, now: Results, changed: list[Row]) -> bool:
    """Whether nothing has changed that decides what the reader sees of anything but these rows."""

    def frame(snapshot: Snapshot) -> tuple[object, ...]:
        removed = snapshot.removed
        parts = removed.patients, removed.slides, removed.targets, removed.maps
        cases = snapshot.comments, snapshot.signature_history, snapshot.margins
        return *parts, *cases, snapshot.patients, snapshot.slides, snapshot.maps

    def place(target: Target) -> tuple[object, ...]:
        is_correctable = has_correctable_reference(target)
        return target.details, target.position, target.spectrum, target.disclosures, is_correctable

    return (
        was.snapshot.annotation_history is now.snapshot.annotation_history
        and frame(was.snapshot) == frame(now.snapshot)
        and len(was.rows) == len(now.rows)
        and all(
            row.key in was.rows and place(was.rows[row.key].target) == place(row.target)
            for row in changed
        )
    )


def _shows_same_writing(was: Snapshot, now: Snapshot) -> bool:
    """Return whether the same is visible of outlines and cases. Either can be hidden again."""
    same_outlines = was.annotation_history.latest == now.annotation_history.latest
    same_cases = (was.comments, was.signature_history) == (now.comments, now.signature_history)
    return same_outlines and same_cases and was.margins.statements == now.margins.statements


def _same_spectra(was: Snapshot, now: Snapshot) -> bool:
    if was.targets.keys() != now.targets.keys() or was.maps.keys() != now.maps.keys():
        return False
    changed = new_values(now.targets, was.targets)
    return all(target.spectrum == was.targets[target.key].spectrum for target in changed)
