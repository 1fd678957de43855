"""A study with its current run: what the window, the summary, the export and the PDF all read."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from core.blinding.disclosures import (
    as_disclosed,
    first_disclosure,
    repeated_keys,
    stays_counted,
    versions_seen,
)
from core.blinding.grades import grades_of
from core.models.model import Model
from core.results import notices
from core.results.coverage import Finding, Stop, other_laser_reason
from core.results.hindsight import repeating_keys, with_repeats_grades
from core.results.map_results import MapResult
from core.results.runs import Run
from core.review.flags import Flag, flags
from core.review.opinion import BINS, Opinion, Source
from core.review.worklist import Row
from core.study.on_slides import case_patient
from core.study.records import Measurement, MeasurementId, Target
from core.study.snapshot import Snapshot

if TYPE_CHECKING:
    from pandas import DataFrame


def row_of(target: Target, snapshot: Snapshot, opinion: Opinion | None, model: Model | None) -> Row:
    grades, patient = grades_of(target, snapshot), snapshot.any_patient_label(target.patient)
    found = flags(grades, opinion, model)
    order = Row.order_of(patient, target.label)
    return Row(target, patient, snapshot.slide_of(target.position), grades, opinion, found, order)


@dataclass(frozen=True)
class Counts:
    targets: int
    patients: int
    slides: int
    spectra: int
    with_reference: int
    flagged: int
    waiting: int
    adjudicated: int
    excluded: int
    bins: dict[int, int]
    flags: dict[Flag, int]

    @classmethod
    def of(cls, chosen: Iterable[Row]) -> "Counts":
        rows = list(chosen)
        bins = Counter(row.bin for row in rows)
        flagged = Counter(flag for row in rows for flag in row.flags)
        return cls(
            targets=len(rows),
            patients=len({row.patient for row in rows if row.patient}),
            slides=len({row.slide.key for row in rows if row.slide}),
            spectra=sum(row.target.spectrum is not None for row in rows),
            with_reference=sum(row.grades.reference is not None for row in rows),
            flagged=sum(bool(row.flags) for row in rows),
            waiting=sum(row.waiting for row in rows),
            adjudicated=sum(row.grades.adjudication is not None for row in rows),
            excluded=sum(row.grades.excluded for row in rows),
            bins={number: bins[number] for number in BINS},
            flags={flag: flagged[flag] for flag in Flag},
        )


@dataclass(frozen=True)
class Omitted:
    """What may be told of the measurements that limited results leave out."""

    targets: frozenset[int]
    maps: frozenset[int]
    patients: frozenset[int | None]
    """Those whose case is not whole."""
    compare_readers: bool
    """Whether any of the targets has blind grades from two readers."""
    warning: str = ""
    """Says why, where the reader did not choose to leave them out."""


@dataclass(frozen=True, eq=False)
class Results:
    name: str
    snapshot: Snapshot
    run: Run | None
    rows: dict[int, Row]
    """By target key, in order of patient and id."""
    maps: dict[int, MapResult] = field(default_factory=dict)
    """By key, in order of patient and name."""
    removed_maps: dict[int, MapResult] = field(default_factory=dict)
    """Those that were removed after their disclosure, and so still count."""
    omitted: Omitted | None = None
    """Set where these are only part of a study's results."""
    what_changed: Callable[[], str] = str
    """Works out `out_of_date`, from the whole study. It tells only of counts."""
    findings: Counter[Finding] = field(default_factory=Counter)
    """What the targets say of whether the model covers this study, kept for the next reading."""
    earlier_run: Callable[[int], Run | None] = lambda _seq: None
    """Returns the model that the study had before, by its run's seq."""

    def measurements(self) -> list[Measurement]:
        """All that these results tell of, with the removed ones that still count."""
        maps = (*self.maps.values(), *self.removed_maps.values())
        targets = (row.target for row in self.rows.values())
        return [*targets, *self._removed_targets(), *(result.record for result in maps)]

    def _removed_targets(self) -> list[Target]:
        omitted = self.omitted.targets if self.omitted else ()
        removed = self.snapshot.removed.targets.values()
        return [target for target in removed if stays_counted(target) and target.key not in omitted]

    def only(self, kept: Container[MeasurementId], warning: str = "") -> "Results":
        """The results of these measurements alone."""
        return self.without([each for each in self.measurements() if each.id not in kept], warning)

    def without(self, left_out: Collection[Measurement], warning: str = "") -> "Results":
        if not left_out:
            return self
        was = self.omitted or Omitted(frozenset(), frozenset(), frozenset(), False)
        targets = was.targets.union(each.key for each in left_out if each.kind == "target")
        maps = was.maps.union(each.key for each in left_out if each.kind == "map")
        hidden_rows = (row for key, row in self.rows.items() if key in targets)
        return replace(
            self,
            rows={key: row for key, row in self.rows.items() if key not in targets},
            maps={key: result for key, result in self.maps.items() if key not in maps},
            removed_maps={key: gone for key, gone in self.removed_maps.items() if key not in maps},
            omitted=Omitted(
                targets,
                maps,
                was.patients.union(case_patient(self.snapshot, each) for each in left_out),
                was.compare_readers or any(len(row.grades.blind) > 1 for row in hidden_rows),
                warning or was.warning,
            ),
        )

    def as_scored_by(self, run: Run | None) -> "Results":
        """What an earlier model says of the same measurements. With None, nothing is scored."""

        def scored(row: Row) -> Row:
            opinion = run.opinion_of(row.target) if run else None
            if opinion is row.opinion:
                return row
            found = flags(row.grades, opinion, run.model if run else None)
            decision = row.grades.adjudication
            is_later = bool(run and decision and decision.run and decision.run > run.seq)
            return replace(row, opinion=opinion, flags=found, is_decided_later=is_later)

        rows = {key: scored(row) for key, row in self.rows.items()}
        maps, removed_maps = (
            {key: result.as_scored_by(run) for key, result in by_key.items()}
            for by_key in (self.maps, self.removed_maps)
        )
        return replace(
            self, run=run, rows=rows, maps=maps, removed_maps=removed_maps, what_changed=str
        )

    @property
    def left_out(self) -> int:
        """How many of the study's present targets limited results lack."""
        return len(self.snapshot.targets) - len(self.rows) if self.omitted else 0

    def has_whole_case(self, patient: int | None) -> bool:
        return not (self.omitted and patient in self.omitted.patients)

    @property
    def model(self) -> Model | None:
        return self.run.model if self.run else None

    @property
    def simulated(self) -> bool:
        return self.snapshot.settings.simulated

    @property
    def other_lasers_nm(self) -> set[float]:
        """The lasers of these spectra that the model is known not to be for."""
        spectra = (row.target.spectrum for row in self.rows.values())
        lasers = {spectrum.laser_nm for spectrum in spectra if spectrum}
        lasers |= {result.record.laser_nm for result in self.maps.values()}
        return {nm for nm in lasers if nm and self.model and other_laser_reason(nm, self.model)}

    @property
    def stop(self) -> Stop | None:
        """The run's stop, unless it spares all of these measurements, as it may a whole case."""
        if self.run is None or self.run.stop is None:
            return None
        measurements = self.measurements()
        are_spared = bool(measurements) and all(map(self.run.took_part, measurements))
        return None if are_spared else self.run.stop

    @property
    def is_covered(self) -> bool:
        """Whether the model's accuracy in its own study may be quoted beside these spectra."""
        stopped_maps = any(result.is_other_tissue for result in self.maps.values())
        return not (self.other_lasers_nm or stopped_maps or self.stop)

    def provenance(self, opinion: Opinion) -> str:
        """How the networks that scored a target stand to it."""
        if opinion.source == Source.HELD_OUT and self.model:
            return self.model.settings.validation_in_words
        return opinion.source.value

    def _counted_row(self, seen: Target) -> Row:
        opinion = self.run.counted_opinion(seen) if self.run else None
        return row_of(seen, self.snapshot, opinion, self.model)

    @cached_property
    def withdrawn_spectra(self) -> list[Row]:
        """A row for each spectrum that was removed or replaced after its target was disclosed."""
        replaced = (row.target for row in self.rows.values() if len(row.target.spectra) > 1)
        run = self.run
        return [
            row_of(seen, self.snapshot, run.withdrawn_opinion(seen) if run else None, self.model)
            for target in (*replaced, *self._removed_targets())
            for seen in versions_seen(target)
            if seen is not target or target.is_removed
        ]

    @cached_property
    def withdrawn(self) -> dict[int, Row]:
        """The targets that count as they were seen, and no longer as they are.

        After its disclosure each was removed, or given another spectrum or another patient's score.
        """
        found = {}
        for row in self.rows.values():
            if self.run and first_disclosure(row.target):
                seen = as_disclosed(row.target)
                opinion = self.run.counted_opinion(seen)
                if seen is not row.target or not _is_same_score(opinion, row.opinion):
                    found[row.key] = self._counted_row(seen)
        found |= {
            gone.key: self._counted_row(as_disclosed(gone)) for gone in self._removed_targets()
        }
        return with_repeats_grades(found, self.rows.values())

    @cached_property
    def repeats(self) -> list[int]:
        """The targets that only repeat another which counts, and so do not count themselves."""
        return repeating_keys((self.rows | self.withdrawn).values())

    @property
    def counted_maps(self) -> list[MapResult]:
        """With those that were removed after their disclosure, and without any that repeats one."""
        maps = (*self.maps.values(), *self.removed_maps.values())
        counted = {
            result.key
            for result in maps
            if result.reference
            if not (result.counted and result.counted.source == Source.SEEN)
        }
        return [result for result in maps if counted.isdisjoint(repeated_keys(result.record))]

    @cached_property
    def table(self) -> "DataFrame":
        """The rows as they are now. It loads pandas and is slow to make: not for the GUI thread."""
        from core.results.table import table_of

        return table_of(list(self.rows.values()))

    @cached_property
    def counted(self) -> "DataFrame":
        """The table that accuracy is measured on: with each withdrawn target as it was seen."""
        from core.results.table import counted_table

        stopped = {
            key: self._counted_row(row.target)
            for key, row in self.rows.items()
            if row.opinion and row.opinion.is_stopped
        }
        if not (stopped or self.withdrawn or self.repeats):
            return self.table
        return counted_table(self.rows | stopped | self.withdrawn, self.repeats)

    @cached_property
    def counts(self) -> Counts:
        return Counts.of(self.rows.values())

    @cached_property
    def out_of_date(self) -> str:
        """What has changed since training that would change the model; empty if nothing."""
        return self.what_changed()

    @cached_property
    def decisions_since_training(self) -> int:
        if not self.run or not self.run.trained:
            return 0
        decisions = (row.grades.adjudication for row in self.rows.values())
        return sum(bool(made and made.stamp.seq > self.run.seq) for made in decisions)

    @cached_property
    def warnings(self) -> list[str]:
        """What anybody who reads these results must be told first."""
        stale = f"Results are out of date: {self.out_of_date} since training. Train again."
        first = self.omitted.warning if self.omitted else "", stale if self.out_of_date else ""
        return [*filter(None, first), *self.cautions]

    @cached_property
    def cautions(self) -> list[str]:
        """The warnings that concern the model and these spectra, and tell nothing of others."""
        return notices.cautions(self)

    @cached_property
    def remarks(self) -> list[str]:
        """What qualifies the accuracy figures."""
        return notices.remarks(self)


def _is_same_score(counted: Opinion | None, present: Opinion | None) -> bool:
    if counted is None or present is None:
        return counted is present
    return (counted.fold, counted.source) == (present.fold, present.source)
