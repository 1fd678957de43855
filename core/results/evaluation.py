"""How well a study's model and readers did. Each function takes `Results.table`, or part of it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations
from typing import TYPE_CHECKING

from core import metrics
from core.arrays import BoolArray, FloatArray, IntArray
from core.metrics import Accuracy, Difference, Estimate, PredictiveValues
from core.results.columns import Fate, classifiers_in, grade_column, readers_in, score_column
from core.review.opinion import BINS
from core.study.records import QUINTILES

if TYPE_CHECKING:
    from pandas import DataFrame

REFERENCE, SETTLED = "reference", "settled"


class Fields(Enum):
    """Which fields are counted, and which of them as tumor."""

    ANY_TUMOR = auto()
    """Above 0% against 0%."""
    PURE = auto()
    """100% against 0%."""


def judged(table: DataFrame, fields: Fields, against: str = REFERENCE) -> DataFrame:
    """Return the held-out targets that column `against` grades, with a new column `tumor`."""
    held_out = table[table["held_out"]]
    if fields == Fields.ANY_TUMOR and against == REFERENCE:
        counted = held_out[held_out["has_tumor"].notna()]
        return counted.assign(tumor=counted["has_tumor"].astype(bool))
    counted = held_out[held_out[against].isin((0, 100) if fields == Fields.PURE else QUINTILES)]
    return counted.assign(tumor=(counted[against] > 0).astype(bool))


def called(table: DataFrame, fields: Fields, against: str = REFERENCE) -> DataFrame:
    """Return those of the judged targets that have a call, with a new column `wrong`."""
    counted = judged(table[table["call"].notna()], fields, against)
    call = counted["call"].astype(bool)
    return counted.assign(call=call, wrong=call != counted["tumor"])


def fields_in(table: DataFrame) -> list[Fields]:
    """Return the ways to count: any tumor, then pure fields unless they are the same targets."""
    is_same = len(judged(table, Fields.ANY_TUMOR)) == len(judged(table, Fields.PURE))
    return [Fields.ANY_TUMOR] if is_same else list(Fields)


def patients_of(table: DataFrame) -> IntArray | None:
    """Return each target's patient, or None if any lacks one.

    Intervals then treat the targets as independent.
    """
    patients = table["patient_key"]
    return None if patients.isna().any() else patients.to_numpy(int)


def _calls(counted: DataFrame) -> tuple[BoolArray, BoolArray, IntArray | None]:
    return counted["call"].to_numpy(bool), counted["tumor"].to_numpy(bool), patients_of(counted)


def accuracy(table: DataFrame, fields: Fields = Fields.PURE, against: str = REFERENCE) -> Accuracy:
    counted = called(table, fields, against)
    return metrics.measure_calls(counted["headline"].to_numpy(float), *_calls(counted))


def predictive_values(table: DataFrame, fields: Fields) -> PredictiveValues:
    return metrics.predictive_values(*_calls(called(table, fields)))


def flow(table: DataFrame) -> dict[Fate, list[int]]:
    """Group the targets' keys by whether they count, or why not."""
    return {fate: table.index[table["fate"] == fate].tolist() for fate in Fate}


def no_calls_by_class(table: DataFrame) -> dict[str, list[int]]:
    """Return the no-calls' keys by their reference, so that refusing the hard cases shows."""
    has_tumor = table.loc[table["fate"] == Fate.NO_CALL, "has_tumor"]
    classes = {"tumor": has_tumor.fillna(False), "healthy": ~has_tumor.fillna(True)}
    classes["ungraded"] = has_tumor.isna()
    return {name: has_tumor.index[among.to_numpy(bool)].tolist() for name, among in classes.items()}


def held_out_scores(table: DataFrame, fields: Fields) -> dict[str, FloatArray]:
    """Return each classifier's scores of the judged targets, if it has scored them all."""
    counted = judged(table, fields)
    scores = {name: counted[score_column(name)] for name in classifiers_in(table)}
    if counted["tumor"].nunique() < 2:
        return {}
    return {name: column.to_numpy(float) for name, column in scores.items() if column.notna().all()}


def aucs(table: DataFrame, fields: Fields = Fields.PURE) -> dict[str, float]:
    tumor = judged(table, fields)["tumor"].to_numpy(bool)
    return {
        name: metrics.auc(scores, tumor) for name, scores in held_out_scores(table, fields).items()
    }


@dataclass(frozen=True)
class Comparison:
    auc: float
    is_headline: bool
    difference: Difference | None
    """This score's AUC less that of the model's own probability."""


def comparison(table: DataFrame, fields: Fields) -> dict[str, Comparison]:
    """Compare every classifier with the model's own probability, on the same targets."""
    counted, found = judged(table, fields), {}
    headline, tumor = counted["headline"].to_numpy(float), counted["tumor"].to_numpy(bool)
    for name, scores in held_out_scores(table, fields).items():
        difference = metrics.auc_difference(scores, headline, tumor, patients_of(counted))
        is_headline = bool(abs(scores - headline).max() < 1e-9)
        found[name] = Comparison(metrics.auc(scores, tumor), is_headline, difference)
    return found


def cross_table(
    table: DataFrame, down: str, across: str, values: tuple[int, ...]
) -> dict[int, dict[int, list[int]]]:
    """Group the targets' keys by their quintile in `down` and their value in `across`."""
    cells = table.dropna(subset=[down, across]).groupby([down, across]).groups
    return {
        grade: {value: list(cells.get((grade, value), ())) for value in values}
        for grade in QUINTILES
    }


def quintile_by_bin(table: DataFrame) -> dict[int, dict[int, list[int]]]:
    return cross_table(table[table["held_out"]], REFERENCE, "bin", BINS)


def detection_rates(table: DataFrame) -> dict[int, Estimate | None]:
    """Return the share of each quintile's targets that are called tumor."""
    by_grade = called(table, Fields.ANY_TUMOR).groupby(REFERENCE)["call"]
    hits, totals = by_grade.sum().to_dict(), by_grade.size().to_dict()
    return {q: metrics.wilson(int(hits.get(q, 0)), int(totals.get(q, 0))) for q in QUINTILES}


@dataclass(frozen=True)
class ReaderPair:
    """Two readers' agreement. Readers and targets are given by key."""

    readers: tuple[int, int]
    both: list[int]
    differing: list[int]
    kappa: Estimate | None


def reader_pairs(table: DataFrame) -> list[ReaderPair]:
    """Measure each two readers' agreement on the targets that both gave a blind quintile."""
    pairs = []
    for reader, other in combinations(readers_in(table), 2):
        columns = [grade_column(reader), grade_column(other)]
        both = table[table[columns].isin(QUINTILES).all(axis=1)]
        if len(both):
            first, second = both[columns].to_numpy(int).T
            kappa = metrics.quadratic_kappa(first, second, patients_of(both))
            differing = both.index[first != second].tolist()
            pairs.append(ReaderPair((reader, other), both.index.tolist(), differing, kappa))
    return pairs


def by_tissue(table: DataFrame) -> dict[str, DataFrame]:
    """Split the table by tissue type, commonest first. Targets without one come last, as ""."""
    groups = {str(tissue): part for tissue, part in table.groupby("tissue")}
    return dict(sorted(groups.items(), key=lambda group: (not group[0], -len(group[1]))))
