"""The threshold that finds a wanted share of the tumors."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.errors import UserError
from core.models import classifiers
from core.models.fitting import Lesson
from core.models.validation import held_out_with
from core.progress import Progress, stage

INNER_FOLDS = 3


def for_sensitivity(scores: FloatArray, tumor: BoolArray, wanted: float) -> float:
    """A new tumor outscores the k-th lowest of n with a chance of 1 - k / (n + 1).

    From that score, the threshold comes halfway down to the next healthy one, which costs nothing.
    """
    tumors = np.sort(scores[tumor])
    rank = max(1, math.floor((1 - wanted) * (len(tumors) + 1) + 1e-9))
    lowest_found = tumors[rank - 1]
    healthy_below = scores[~tumor & (scores < lowest_found)]
    return float(lowest_found + healthy_below.max(initial=0)) / 2


def choose_inside(
    lessons: Sequence[Lesson],
    groups: IntArray,
    twins: IntArray,
    headline: Sequence[str],
    wanted: float,
    progress: Progress,
) -> list[float]:
    """Each lesson's threshold, from a cross-validation within its own spectra.

    The other folds' held-out scores would not do: their classifiers learned this fold's grades.
    """
    splits = [
        (lesson, *split) for lesson in lessons for split in _splits(lesson, groups, twins, headline)
    ]
    if {lesson for lesson, _, _ in splits} != set(lessons):
        raise UserError(
            "There are too few patients with both kinds of tissue to choose a threshold from a "
            "sensitivity. Set the threshold as a probability, or grade more patients."
        )
    scores = {lesson: np.full(len(lesson.rows), np.nan) for lesson in lessons}
    for index, classifier in enumerate(map(classifiers.named, headline)):
        own_part = stage(progress, index / len(headline), (index + 1) / len(headline))
        states = classifier.fit_folds([inner for _, inner, _ in splits], own_part)
        for (lesson, _, held), state in zip(splits, states, strict=True):
            said = classifier.predict(state, lesson.values[held], lesson.grid)
            scores[lesson][held] = np.fmax(scores[lesson][held], said.repeats.mean(axis=1))
    thresholds = []
    for lesson, own in scores.items():
        scored = np.isfinite(own)
        thresholds.append(for_sensitivity(own[scored], lesson.tumor[scored], wanted))
    return thresholds


def _splits(
    lesson: Lesson, groups: IntArray, twins: IntArray, headline: Sequence[str]
) -> list[tuple[Lesson, BoolArray]]:
    """Inner lessons that can be learned, each with the rows of `lesson` that it holds out."""
    part_of = np.unique(groups[lesson.rows], return_inverse=True)[1] % INNER_FOLDS
    splits = []
    for part in np.unique(part_of):
        held = part_of == part
        inner = replace(lesson, rows=lesson.rows[~held_out_with(held, twins[lesson.rows])])
        try:
            _ = inner.tumor
        except UserError:
            continue
        if all(classifiers.named(name).can_fit(inner) for name in headline):
            splits.append((inner, held))
    return splits if any(lesson.tumor[held].any() for _, held in splits) else []
