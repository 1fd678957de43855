"""Tables of how far the readers agree with each other."""

from core.report.exhibits.base import CellLinks, Exhibit, ExhibitInputs, NotApplicable, Table
from core.results import evaluation
from core.results.columns import grade_column
from core.results.evaluation import ReaderPair
from core.study.records import QUINTILES


def _pairs(inputs: ExhibitInputs) -> list[ReaderPair]:
    results = inputs.results
    if results.omitted and results.omitted.compare_readers:
        raise NotApplicable(
            "Some fields that two readers graded are left out here, such as any that wait for a "
            "consensus, so the rest would overstate agreement. It is shown once they are included."
        )
    pairs = evaluation.reader_pairs(inputs.table)
    if not pairs:
        raise NotApplicable("No two readers have graded the same targets blind.")
    return pairs


def agreement(inputs: ExhibitInputs) -> Exhibit:
    names, rows, links = inputs.results.snapshot.readers, [], CellLinks()
    for place, pair in enumerate(_pairs(inputs)):
        kappa = pair.kappa
        words = (
            f"{kappa.value:z.2f} ({kappa.low:z.2f} to {kappa.high:z.2f})" if kappa else "undefined"
        )
        sizes = f"{len(pair.both):,}", f"{len(pair.differing):,}"
        rows.append([*(names[key] for key in pair.readers), *sizes, words])
        links |= {(place, 2): pair.both, (place, 3): pair.differing}
    return Exhibit(
        "Agreement between readers' own blind grades, before any consensus: 1 is perfect, and 0 "
        "no more than chance (quadratic-weighted kappa, with its 95% interval).",
        Table(
            ["Reader", "Other reader", "Both graded", "Differ", "Agreement (kappa)"], rows, links
        ),
    )


def reader_by_reader(inputs: ExhibitInputs) -> Exhibit:
    names, rows, links = inputs.results.snapshot.readers, list[list[str]](), CellLinks()
    for pair in _pairs(inputs):
        reader, other = pair.readers
        columns = grade_column(reader), grade_column(other)
        for grade, cells in evaluation.cross_table(inputs.table, *columns, QUINTILES).items():
            links |= {
                (len(rows), column): targets for column, targets in enumerate(cells.values(), 2)
            }
            sizes = (f"{len(targets):,}" for targets in cells.values())
            rows.append([f"{names[reader]} gave {grade}% tumor", f"{names[other]} gave:", *sizes])
    return Exhibit(
        "For the fields to which one reader gave a grade, what the other gave, both blind. Counts "
        "to one side of the diagonal mean that one of them tends to grade higher.",
        Table(["Reader", "Other reader", *(f"{grade}%" for grade in QUINTILES)], rows, links),
    )
