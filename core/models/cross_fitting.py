"""Fitting every classifier in every fold, each from that fold's training spectra alone."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models import classifiers, clusters, threshold
from core.models.classifier import Role
from core.models.ensemble import Ensemble, Fitted, HeldOut
from core.models.fitting import Lesson
from core.models.papers import papers_headline
from core.models.scoring import Rules
from core.models.settings import Settings
from core.models.validation import Fold, held_out_with
from core.progress import Progress, stage
from core.spectra import quality


@dataclass(frozen=True, eq=False)
class CrossFit:
    lesson: Lesson
    """What `final` learned from."""
    final: Ensemble
    held_out: HeldOut
    rules: Rules


def cross_fit(
    everything: Lesson, folds: Sequence[Fold | None], twins: IntArray, progress: Progress
) -> CrossFit:
    """`folds` and `twins` have an entry for each spectrum of the lesson's pool."""
    stand_ins: dict[Lesson, FloatArray] = {}
    group_of = [fold.group if fold else None for fold in folds]
    for lesson in [*_without_each(everything, group_of, twins), everything]:
        progress(0, "Checking the training spectra")
        screened, means = _screened(lesson)
        stand_ins[screened] = means
    *groups, final = stand_ins
    singles = _without_each(final, [fold.single if fold else None for fold in folds], twins)

    wanted = final.settings.wanted_sensitivity
    fitted = _fit_all(groups, singles, final, stage(progress, 0, 0.5 if wanted else 1))
    headline = _headline(final.settings, fitted[final])
    thresholds = [final.settings.threshold] * len(stand_ins)
    if wanted:
        thresholds = threshold.choose_inside(
            [*groups, final], np.array(group_of), twins, headline, wanted, stage(progress, 0.5, 1)
        )
    ensembles = [
        Ensemble(fitted[lesson], stand_ins[lesson], own_threshold)
        for lesson, own_threshold in zip(stand_ins, thresholds, strict=True)
    ]
    held_out = HeldOut(tuple(ensembles[:-1]), tuple(fitted[lesson] for lesson in singles))
    rules = Rules(headline, final.kept, quality.MIN_LIKENESS)
    return CrossFit(final, ensembles[-1], held_out, rules)


def _without_each(lesson: Lesson, assigned: list[int | None], twins: IntArray) -> list[Lesson]:
    """A lesson per fold number, with neither that fold's spectra nor copies of them."""
    numbers = np.array(assigned, float)
    return [
        replace(
            lesson, rows=lesson.rows[~held_out_with(numbers == fold, twins)[lesson.rows]], fold=fold
        )
        for fold in sorted({fold for fold in assigned if fold is not None})
    ]


def _screened(lesson: Lesson) -> tuple[Lesson, FloatArray]:
    """The lesson without the spectra that are unlike its bulk, and the stand-ins for that bulk."""
    _ = lesson.tumor  # refuses a fold that lacks a class
    values, grid, kept = lesson.values, lesson.grid, lesson.kept
    stand_ins = clusters.stand_ins(values, grid, kept, lesson.seed("stand-ins"))
    alike = quality.is_alike(values, stand_ins, grid, kept, quality.MIN_LIKENESS)
    return replace(lesson, rows=lesson.rows[alike]), stand_ins


def _fit_all(
    groups: list[Lesson], singles: list[Lesson], final: Lesson, progress: Progress
) -> dict[Lesson, Fitted]:
    fitted: dict[Lesson, Fitted] = {lesson: {} for lesson in [*groups, *singles, final]}
    efforts = np.cumsum([0, *(classifier.effort for classifier in classifiers.CLASSIFIERS)])
    for index, classifier in enumerate(classifiers.CLASSIFIERS):
        own_part = stage(progress, *efforts[index : index + 2] / efforts[-1])
        lessons = [*(singles if singles and classifier.role == Role.PANEL else groups), final]
        can_fit = []
        for lesson in lessons:
            own_part(0, "Checking the training spectra")
            can_fit.append(classifier.can_fit(lesson))
        # In every fold or in none, so that a score means the same for every target.
        if all(can_fit):
            for lesson, state in zip(lessons, classifier.fit_folds(lessons, own_part), strict=True):
                fitted[lesson][classifier.name] = state
    return fitted


def _headline(settings: Settings, present: Container[str]) -> tuple[str, ...]:
    combined = classifiers.among(present, Role.COMBINED)
    if combined and settings.headline == "combined":
        return (combined[0].name,)
    return papers_headline(present)
