"""How well a study's model and readers did."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from core import metrics
from core.metrics import Accuracy, Estimate
from core.models.validation import NO_PATIENT
from core.review.opinion import BINS, Opinion, Source
from core.review.worklist import Row
from core.study.records import QUINTILES
from core.workflow.results import Results
from core.workflow.training import patients_of

GradeOf = Callable[[Row], int | None]
HEADLINE = "Blind reference"


def reference(row: Row) -> int | None:
    return row.standing.reference


def countable(rows: Iterable[Row]) -> list[tuple[Row, Opinion]]:
    """Targets with a probability from networks that never saw their spectrum."""
    return [
        (row, row.opinion)
        for row in rows
        if row.opinion and not row.opinion.problem and row.opinion.source != Source.SEEN
    ]


def is_miscalled(row: Row) -> bool:
    judged = reference(row) in (0, 100)
    return judged and any(o.call != (reference(row) == 100) for _, o in countable([row]))


def accuracy(results: Results, rows: Iterable[Row], grade_of: GradeOf = reference) -> Accuracy:
    """Of the model's one number, on the targets graded 0% or 100%."""
    judged = [(row, opinion) for row, opinion in countable(rows) if grade_of(row) in (0, 100)]
    patients = patients_of(row for row, _ in judged)
    return metrics.measure(
        np.array([opinion.headline for _, opinion in judged], float),
        np.array([grade_of(row) == 100 for row, _ in judged], bool),
        results.model.settings.threshold if results.model else 0.5,
        None if NO_PATIENT in patients else patients,
    )


def accuracies(results: Results) -> dict[str, Accuracy]:
    """The headline first, then against final grades, then against each of several readers."""
    rows = list(results.rows.values())
    found = {HEADLINE: accuracy(results, rows)}
    if any(row.standing.settled != row.standing.reference for row in rows):
        found["Final grades, after review"] = accuracy(results, rows, lambda r: r.standing.settled)
    readers = sorted({reader for row in rows for reader in row.standing.blind})
    for reader in readers if len(readers) > 1 else ():

        def theirs(row: Row, reader: int = reader) -> int | None:
            return row.standing.blind.get(reader)

        found[f"Grades of {results.study.readers[reader]}"] = accuracy(results, rows, theirs)
    return found


def held_out_scores(results: Results) -> dict[str, list[tuple[Row, float]]]:
    """For each network and linear method, its output on the targets at 0% or 100%."""
    judged = [(r, o) for r, o in countable(results.rows.values()) if reference(r) in (0, 100)]
    if not judged or results.run is None:
        return {}
    # A comparison needs the same targets.
    names = [name for name in judged[0][1].means if all(name in o.means for _, o in judged)]
    return {name: [(row, opinion.means[name]) for row, opinion in judged] for name in names}


def network_aucs(results: Results) -> dict[str, float]:
    areas = {
        name: metrics.auc(
            np.array([p for _, p in scored]), np.array([reference(r) == 100 for r, _ in scored])
        )
        for name, scored in held_out_scores(results).items()
        if scored
    }
    return {name: area for name, area in areas.items() if np.isfinite(area)}


def quintile_by_bin(rows: Iterable[Row]) -> dict[int, dict[int, list[Row]]]:
    table: dict[int, dict[int, list[Row]]] = {q: {b: [] for b in BINS} for q in QUINTILES}
    for row, opinion in countable(rows):
        if (grade := reference(row)) in table and opinion.bin:
            table[grade][opinion.bin].append(row)
    return table


def detection_rate(bins: dict[int, list[Row]]) -> Estimate | None:
    """The share of one quintile's targets that are called tumor."""
    calls = [bool(row.opinion and row.opinion.call) for rows in bins.values() for row in rows]
    return metrics.wilson(sum(calls), len(calls))


@dataclass(frozen=True)
class ReaderPair:
    names: tuple[str, str]
    both: list[Row]
    differing: list[Row]
    kappa: float | None


def reader_pairs(results: Results) -> list[ReaderPair]:
    """Agreement on the targets to which both readers gave a blind quintile."""
    pairs = []
    for (a, first), (b, second) in combinations(results.study.readers.items(), 2):
        both = [
            row
            for row in results.rows.values()
            if row.standing.blind.get(a) in QUINTILES and row.standing.blind.get(b) in QUINTILES
        ]
        if both:
            grades = [np.array([row.standing.blind[reader] for row in both]) for reader in (a, b)]
            differing = [row for row in both if row.standing.blind[a] != row.standing.blind[b]]
            pairs.append(
                ReaderPair((first, second), both, differing, metrics.quadratic_kappa(*grades))
            )
    return pairs
