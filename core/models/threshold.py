"""The threshold that finds a wanted share of the tumors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.errors import UserError
from core.models import classifiers
from core.models.ensemble import Ensemble, Fitted
from core.models.fitting import TrainingFold
from core.models.scoring import Rules, score
from core.models.validation import held_out_with
from core.progress import Progress, stage
from core.spectra.preprocess import Batch

INNER_FOLDS = 3
MIN_POSITIVE_MARGINS = 3
"""In each fold."""


@dataclass(frozen=True, eq=False)
class MarginSpots:
    """The spectra on margins whose histology is known, a row each. Most need no grade."""

    batch: Batch
    patients: IntArray
    margins: IntArray
    """A number that the spots of one margin share."""
    positive: BoolArray


def for_sensitivity(scores: FloatArray, tumor: BoolArray, wanted: float) -> float:
    """Return a threshold that is expected to find the wanted share of new tumors.

    A new tumor outscores the k-th lowest of n with a chance of 1 - k / (n + 1). From that score,
    the threshold comes halfway down to the next healthy one, which costs nothing.
    """
    tumors = np.sort(scores[tumor])
    rank = max(1, math.floor((1 - wanted) * (len(tumors) + 1) + 1e-9))
    lowest_found = tumors[rank - 1]
    healthy_below = scores[~tumor & (scores < lowest_found)]
    return float(lowest_found + healthy_below.max(initial=0)) / 2


def choose_inside(
    folds: Sequence[TrainingFold],
    groups: IntArray,
    twins: IntArray,
    headline: Sequence[str],
    wanted: float,
    progress: Progress,
) -> list[float]:
    """Return each fold's threshold, from a cross-validation within its own spectra.

    The other folds' held-out scores would not do: their classifiers learned this fold's grades.
    """
    scores = {fold: np.full(len(fold.rows), np.nan) for fold in folds}
    for fold, held, fitted in _fit_inside(folds, groups, twins, headline, progress):
        for name, state in fitted.items():
            prediction = classifiers.named(name).predict(state, fold.values[held], fold.grid)
            scores[fold][held] = np.fmax(scores[fold][held], prediction.repeats.mean(axis=1))
    thresholds = []
    for fold, fold_scores in scores.items():
        scored = np.isfinite(fold_scores)
        thresholds.append(for_sensitivity(fold_scores[scored], fold.tumor[scored], wanted))
    return thresholds


def choose_by_margin(
    folds: Mapping[TrainingFold, Ensemble],
    groups: IntArray,
    twins: IntArray,
    rules: Rules,
    spots: MarginSpots,
    wanted: float,
    progress: Progress,
) -> list[float]:
    """Like `choose_inside`, to find a share of the positive margins of each fold's own patients.

    A margin's score is the highest of its spots that get a call.
    """
    group_of = dict(zip(next(iter(folds)).pool.patients.tolist(), groups.tolist(), strict=True))
    spot_groups = np.array([group_of[patient] for patient in spots.patients.tolist()], int)
    waiting = {fold: spot_groups != fold.number for fold in folds}
    for own in waiting.values():
        _check_enough(len(np.unique(spots.margins[own & spots.positive])))
    size = spots.margins.max() + 1
    highest = {fold: np.full(size, np.nan) for fold in folds}
    for fold, held, fitted in _fit_inside(list(folds), groups, twins, rules.headline, progress):
        # These classifiers may score any patient who taught them nothing, graded or not.
        is_new = waiting[fold] & ~np.isin(spot_groups, groups[fold.rows[~held]])
        waiting[fold] &= ~is_new
        rows = np.flatnonzero(is_new)
        found = score(rows_of(spots.batch, rows), rules, replace(folds[fold], fitted=fitted))
        np.fmax.at(highest[fold], spots.margins[rows], found.headline)
    positive, thresholds = np.isin(np.arange(size), spots.margins[spots.positive]), []
    for scores in highest.values():
        scored = np.isfinite(scores)
        _check_enough(int(positive[scored].sum()))
        thresholds.append(for_sensitivity(scores[scored], positive[scored], wanted))
    return thresholds


def _check_enough(positive_margins: int) -> None:
    if positive_margins < MIN_POSITIVE_MARGINS:
        raise UserError(
            f"A threshold by margin needs {MIN_POSITIVE_MARGINS} positive margins with "
            "usable spectra, whichever patient is held out. Enter the histology of "
            "more margins, or choose the threshold by spot."
        )


def rows_of(batch: Batch, rows: IntArray) -> Batch:
    problems, digests = (tuple(own[row] for row in rows) for own in (batch.problems, batch.digests))
    return Batch(batch.recipe, batch.values[rows], problems, digests)


def _fit_inside(
    folds: Sequence[TrainingFold],
    groups: IntArray,
    twins: IntArray,
    headline: Sequence[str],
    progress: Progress,
) -> list[tuple[TrainingFold, BoolArray, Fitted]]:
    """Return, for each inner fold, its fold, the rows of that which it holds out, and its fit."""
    splits = [(fold, *split) for fold in folds for split in _splits(fold, groups, twins, headline)]
    if {fold for fold, _, _ in splits} != set(folds):
        raise UserError(
            "There are too few patients with both kinds of tissue to choose a threshold from a "
            "sensitivity. Set the threshold as a probability, or grade more patients."
        )
    fits: list[Fitted] = [{} for _ in splits]
    for index, classifier in enumerate(map(classifiers.named, headline)):
        own_progress = stage(progress, index / len(headline), (index + 1) / len(headline))
        states = classifier.fit_folds([inner for _, inner, _ in splits], own_progress)
        for fitted, state in zip(fits, states, strict=True):
            fitted[classifier.name] = state
    return [(fold, held, fitted) for (fold, _, held), fitted in zip(splits, fits, strict=True)]


def _splits(
    fold: TrainingFold, groups: IntArray, twins: IntArray, headline: Sequence[str]
) -> list[tuple[TrainingFold, BoolArray]]:
    """Return the inner folds that can be fitted, each with the rows of `fold` that it holds out."""
    part_of = np.unique(groups[fold.rows], return_inverse=True)[1] % INNER_FOLDS
    splits = []
    for part in np.unique(part_of):
        held = part_of == part
        inner = replace(fold, rows=fold.rows[~held_out_with(held, twins[fold.rows])])
        try:
            _ = inner.tumor
        except UserError:
            continue
        if all(classifiers.named(name).can_fit(inner) for name in headline):
            splits.append((inner, held))
    return splits if any(fold.tumor[held].any() for _, held in splits) else []
