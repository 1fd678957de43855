"""Counting what was done to a study after its results were seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from core.blinding.disclosures import repeated_keys, result_disclosures
from core.blinding.waiting import awaited_names
from core.review.opinion import Source
from core.review.worklist import Row
from core.study.records import measurements_in_words
from core.study.snapshot import Snapshot
from core.words import count, listing

if TYPE_CHECKING:
    from core.results.results import Results


@dataclass(frozen=True)
class Hindsight:
    removed_targets: int
    removed_maps: int
    replaced_targets: int
    """Given another spectrum, or scored again as another patient's."""
    late_targets: int
    late_maps: int
    """They got their reference only after their first disclosure."""
    erased_patients: int

    @classmethod
    def of(cls, results: Results) -> Hindsight:
        removed = sum(row.target.is_removed for row in results.withdrawn.values())
        references = (result.reference for result in results.counted_maps)
        return cls(
            removed_targets=removed,
            removed_maps=len(results.removed_maps),
            replaced_targets=len(results.withdrawn) - removed,
            late_targets=sum(r.grades.is_late for r in (results.rows | results.withdrawn).values()),
            late_maps=sum(bool(reference and reference.is_late) for reference in references),
            erased_patients=results.snapshot.erased_patients,
        )

    def in_words(self) -> Iterator[str]:
        if late := _targets_and_maps(self.late_targets, self.late_maps):
            yield (
                f"The reference of {late} was given after somebody had seen the result, by a "
                "reader who had not."
            )
        removed = _targets_and_maps(self.removed_targets, self.removed_maps)
        replaced = _targets_and_maps(self.replaced_targets, 0)
        changed = [
            f"{removed} removed" if removed else "",
            f"{replaced} replaced" if replaced else "",
        ]
        if removed or replaced:
            yield (
                "Changed after the result was seen, and kept in the figures as it was then: "
                f"{', '.join(filter(None, changed))}."
            )
        if self.erased_patients:
            yield f"{count(self.erased_patients, 'patient was', 'patients were')} erased."


def on_not_waiting(snapshot: Snapshot) -> Iterator[str]:
    """Say who decided not to wait for planned readers: a sentence for each person and occasion."""
    present = {measurement.id for measurement in snapshot.measurements()}
    by_occasion = defaultdict(list)
    for waiver in snapshot.plan.waivers:
        by_occasion[waiver.stamp.reader, waiver.occasion].append(waiver)
    for (reader, occasion), waivers in by_occasion.items():
        shown = sorted(present & {which for w in waivers for which in w.measurements}, reverse=True)
        names = awaited_names(snapshot, (key for waiver in waivers for key in waiver.readers))
        days = " to ".join(dict.fromkeys(w.stamp.utc[:10] for w in (waivers[0], waivers[-1])))
        if shown:
            yield (
                f"The results of {measurements_in_words(shown)} did not wait for {names}, as they "
                f"were planned to ({snapshot.readers[reader]}, {days}, for "
                f"{occasion.replace('The ', 'the ')})."
            )


def _targets_and_maps(targets: int, maps: int) -> str:
    return listing(count(size, noun) for size, noun in ((targets, "target"), (maps, "map")) if size)


def with_repeats_grades(withdrawn: dict[int, Row], present: Iterable[Row]) -> dict[int, Row]:
    """Return `withdrawn`, with each ungraded target judged by the first graded one that repeats it.

    So removing a spot and measuring it again counts just as replacing its spectrum does. It does
    not matter which of the two is removed now, or restoring one would change the accuracy.
    """
    rows = {row.key: row for row in present} | withdrawn
    every = {key: row for key, row in rows.items() if row.target.spectrum}
    heirs = (row for row in every.values() if row.grades.is_fixed and repeated_keys(row.target))
    judged: dict[int, Row] = {}
    for heir in sorted(heirs, key=lambda row: row.key):
        if _was_graded_before_repeating(heir):
            continue
        for key in sorted(repeated_keys(heir.target)):
            if key in every and key not in judged and not every[key].grades.is_fixed:
                judged[key] = replace(every[key], grades=heir.grades)
                break
    return withdrawn | judged


def _was_graded_before_repeating(row: Row) -> bool:
    """Return whether a graded target was given a spectrum whose call was known.

    Whoever did that could choose the reference for the call, so the two never count together.
    """
    since = next((made.seq for made in result_disclosures(row.target) if made.repeats), 0)
    return any(grade.stamp.seq < since for grade in row.grades.counted.given)


def repeating_keys(rows: Collection[Row]) -> list[int]:
    """The targets that repeat another which counts, and so do not count themselves."""
    counted = {
        row.key
        for row in rows
        if row.target.spectrum and row.grades.is_fixed
        if not (row.opinion and row.opinion.source == Source.SEEN)
    }
    return [
        row.key
        for row in rows
        if (originals := repeated_keys(row.target))
        if originals & counted or _was_graded_before_repeating(row)
    ]
