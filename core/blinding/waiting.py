"""Which planned readers a measurement's results still wait for."""

from collections.abc import Iterable, Mapping

from core.blinding.disclosures import first_disclosure, with_those_given_away
from core.blinding.grades import grades_of, has_to_grade
from core.blinding.histology import has_to_state
from core.blinding.sites import site_of
from core.study.on_slides import slides_for
from core.study.records import Measurement, MeasurementId, Target, measurements_in_words
from core.study.snapshot import Snapshot
from core.words import listing

Waiting = Mapping[MeasurementId, frozenset[int]]
"""The measurements that wait, each with the keys of its readers."""


def awaited_readers(snapshot: Snapshot, measurement: Measurement) -> frozenset[int]:
    """Return the planned readers who can still grade it, or state its margin, blind.

    Where margins are stated, a target on one needs a grade only if its patient has a slide.
    Once anybody has seen its results there is nothing to wait for: the reference is fixed.
    """
    planned = snapshot.plan.readers
    if not (planned and snapshot.is_scored(measurement)) or measurement.is_removed:
        return frozenset()
    if first_disclosure(measurement):
        return frozenset()
    awaited: set[int] = set()
    by_margin = snapshot.margins.is_in_use and measurement.details.margin and measurement.patient
    if isinstance(measurement, Target) and (not by_margin or slides_for(snapshot, measurement)):
        grades = grades_of(measurement, snapshot)
        awaited.update(reader for reader in planned if has_to_grade(reader, measurement, grades))
    if by_margin:
        site = site_of(measurement.details)
        awaited.update(reader for reader in planned if has_to_state(snapshot, reader, site))
    return frozenset(awaited)


def waiting_among(snapshot: Snapshot, measurements: Iterable[Measurement]) -> Waiting:
    """Return those that wait, for their own sake or for that of what they give away."""
    found = {}
    for measurement in filter(snapshot.is_scored, measurements if snapshot.plan.readers else ()):
        told = with_those_given_away(snapshot, measurement)
        if readers := frozenset().union(*(awaited_readers(snapshot, each) for each in told)):
            found[measurement.id] = readers
    return found


def awaited_names(snapshot: Snapshot, readers: Iterable[int]) -> str:
    return listing(snapshot.readers[reader] for reader in sorted(set(readers)))


def waiting_in_words(snapshot: Snapshot, waiting: Waiting) -> str:
    names = awaited_names(snapshot, frozenset().union(*waiting.values()))
    return f"The results of {measurements_in_words(waiting)} wait for {names}."
