"""What a reader may not see yet, sorted by what seeing it would cost them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from core.blinding.disclosures import with_those_given_away
from core.blinding.grades import consensus_is_final_only, has_to_grade
from core.blinding.histology import has_to_state, histology_of
from core.blinding.sites import site_of, sites_by_patient
from core.blinding.visibility import may_see
from core.blinding.waiting import waiting_among
from core.results.cohorts import Cohorts
from core.results.margins import margins_of
from core.results.results import Results
from core.review.cohorts import Cohort
from core.review.obstacles import waits_for_slide
from core.review.worklist import Row
from core.study.margin_records import Site
from core.study.records import Measurement, MeasurementId
from core.study.snapshot import Snapshot


@dataclass(frozen=True)
class Hidden:
    """It only names measurements, and tells nothing of them."""

    finished: list[MeasurementId] = field(default_factory=list)
    """Targets that cost nothing: the reader's blind work on them is done."""
    to_grade: list[MeasurementId] = field(default_factory=list)
    for_consensus: list[MeasurementId] = field(default_factory=list)
    """Targets whose consensus could then no longer be the reference."""
    maps: list[MeasurementId] = field(default_factory=list)
    removed: list[MeasurementId] = field(default_factory=list)
    """Removed targets of a patient on whom the reader still has blind work to do."""
    for_margins: list[MeasurementId] = field(default_factory=list)
    """Targets that cost nothing but the reader's blind statement on one of `margins`."""
    margins: frozenset[Site] = frozenset()
    """Those whose histology the reader could then no longer state blind."""
    for_readers: list[MeasurementId] = field(default_factory=list)
    """Targets that cost the reader nothing, and wait for planned readers."""
    awaited: frozenset[int] = frozenset()
    """The planned readers that any of these results wait for."""

    @classmethod
    def among(cls, results: Results, measurements: Iterable[Measurement], reader: int) -> "Hidden":
        """`results` are the whole study's. What a measurement gives away comes with it."""
        snapshot, hidden = results.snapshot, cls()
        unseen = {each.id: each for each in measurements if not may_see(snapshot, each, reader)}
        for measurement in list(unseen.values()):
            given_away = with_those_given_away(snapshot, measurement)[1:]
            unseen |= {each.id: each for each in given_away if not may_see(snapshot, each, reader)}
        probed, unprobed = _margins_to_state(results, unseen.values(), reader)
        margins, whole_patients = probed | unprobed, {site.patient for site in unprobed}
        unread = waiting_among(snapshot, unseen.values())
        for which, measurement in unseen.items():
            row = results.rows.get(which.key)
            if which.kind == "map":
                hidden.maps.append(which)
            elif row and has_to_grade(reader, row.target, row.grades):
                hidden.to_grade.append(which)
            elif (
                row and snapshot.is_scored(row.target) and _needs_reader_for_consensus(row, reader)
            ):
                hidden.for_consensus.append(which)
            elif measurement.patient in whole_patients or (
                probed and site_of(measurement.details) in probed
            ):
                hidden.for_margins.append(which)
            elif which in unread:
                hidden.for_readers.append(which)
            else:
                hidden.finished.append(which)
        unfinished = {
            snapshot.target(w.key).patient for w in (*hidden.to_grade, *hidden.for_consensus)
        }
        removed = (snapshot.removed.targets.get(which.key) for which in hidden.finished)
        waiting = {target.id for target in removed if target and target.patient in unfinished}
        finished = [which for which in hidden.finished if which not in waiting]
        awaited = frozenset[int]().union(*unread.values())
        return replace(
            hidden, finished=finished, removed=sorted(waiting), margins=margins, awaited=awaited
        )

    @property
    def targets(self) -> list[MeasurementId]:
        return [
            *self.finished,
            *self.to_grade,
            *self.for_consensus,
            *self.for_margins,
            *self.for_readers,
            *self.removed,
        ]

    def gradable(self, snapshot: Snapshot) -> list[MeasurementId]:
        """Return those to grade, but for the ones that wait for their patient's slide."""
        return [
            which
            for which in self.to_grade
            if not waits_for_slide(snapshot.targets[which.key], snapshot)
        ]

    @property
    def everything(self) -> list[MeasurementId]:
        return [*self.targets, *self.maps]

    @property
    def has_a_cost(self) -> bool:
        return bool(
            self.to_grade or self.for_consensus or self.maps or self.margins or self.awaited
        )


def _margins_to_state(
    results: Results, unseen: Collection[Measurement], reader: int
) -> tuple[frozenset[Site], frozenset[Site]]:
    """Return the probed and the unprobed margins that may be waiting for the reader's histology.

    That is so only in a study that records it, or for a validation patient. A margin that has its
    reference waits only for a reader who states margins, as a second opinion.

    Any result of a patient costs the unprobed ones. A study that has never stated such a margin
    waits for them only as long as for the patient's others.
    """
    snapshot = results.snapshot
    scored = [each for each in unseen if each.patient in snapshot.patients]
    scored = [each for each in scored if snapshot.is_scored(each)]
    if scored and not snapshot.margins.is_in_use:
        cohorts = Cohorts.of(snapshot, results.run)
        scored = [each for each in scored if cohorts.of_patient(each.patient) == Cohort.VALIDATION]

    def waits(site: Site) -> bool:
        histology = histology_of(snapshot, site)
        is_wanted = reader in snapshot.margins.readers or not histology.counted.give_a_reference
        return is_wanted and has_to_state(snapshot, reader, site)

    probed = {site_of(each.details) for each in scored if each.details.margin}
    unprobed: list[Site] = []
    for patient in {each.patient for each in scored if each.patient}:
        counted = sites_by_patient(snapshot)[patient].counted
        if counted and (any(map(waits, counted)) or _states_unprobed(snapshot)):
            unprobed += _unprobed(results, patient)
    return frozenset(filter(waits, probed)), frozenset(filter(waits, unprobed))


@lru_cache(maxsize=1)
def _states_unprobed(snapshot: Snapshot) -> bool:
    """Return whether anybody has stated the histology of a margin that nobody probed."""
    by_patient = sites_by_patient(snapshot)
    stated = (site for site in snapshot.margins.statements if site.patient in by_patient)
    return any(site not in by_patient[site.patient or 0].counted for site in stated)


def _unprobed(results: Results, patient: int) -> list[Site]:
    stays = sites_by_patient(results.snapshot)[patient].stays
    own = {stay.measurement.id for stay in stays if stay.measurement.patient == patient}
    rows = [results.rows[w.key] for w in own if w.kind == "target" and w.key in results.rows]
    maps = [results.maps[w.key] for w in own if w.kind == "map" and w.key in results.maps]
    margins = margins_of(results.snapshot, patient, rows, maps)
    return [margin.site for margin in margins if not margin.is_probed]


def _needs_reader_for_consensus(row: Row, reader: int) -> bool:
    grades = row.grades
    is_wanted = grades.awaits_consensus and reader in grades.blind
    return is_wanted and not consensus_is_final_only([reader], row.target, grades)
