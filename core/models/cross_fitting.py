"""Fitting every classifier in every fold, each from that fold's training spectra alone."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models import classifiers, clusters, threshold
from core.models.classifier import ClassifierRole
from core.models.contaminants import Library
from core.models.ensemble import Ensemble, Fitted, HeldOut
from core.models.fitting import TrainingFold, in_parallel
from core.models.gate_fitting import with_gate
from core.models.papers import papers_headline
from core.models.scoring import Rules
from core.models.settings import Settings
from core.models.validation import Fold, held_out_with
from core.progress import Progress, stage
from core.spectra import quality


@dataclass(frozen=True, eq=False)
class CrossFit:
    """The classifiers of every fold, and those fitted on everything."""

    final_fold: TrainingFold
    """What `final` learned from."""
    final: Ensemble
    held_out: HeldOut
    rules: Rules


def cross_fit(
    everything: TrainingFold,
    held_out_by: Sequence[Fold | None],
    twins: IntArray,
    contaminants: Library,
    progress: Progress,
    margins: threshold.MarginSpots | None = None,
) -> CrossFit:
    """Fit every classifier without each fold in turn, and then on everything.

    `held_out_by` and `twins` have an entry for each spectrum of the pool.
    """
    group_of = [fold.group if fold else None for fold in held_out_by]
    screened = []
    for fold in [*_without_each(everything, group_of, twins), everything]:
        progress(0, "Checking the training spectra")
        screened.append(_screened(fold))
    tasks = [partial(with_gate, fold, contaminants) for fold, _ in screened]
    gates = dict(in_parallel(tasks, stage(progress, 0, 0.1), "Learning what clean tissue is like"))
    stand_ins = {fold: means for fold, (_, means) in zip(gates, screened, strict=True)}
    progress = stage(progress, 0.1, 1)
    *groups, final = gates
    singles = _without_each(final, [fold.single if fold else None for fold in held_out_by], twins)

    wanted = final.settings.wanted_sensitivity
    fitted = _fit_all(groups, singles, final, stage(progress, 0, 0.5 if wanted else 1))
    headline = _headline(final.settings, fitted[final])
    rules = Rules(headline, final.kept, quality.MIN_LIKENESS, contaminants)
    fixed = {
        fold: Ensemble(fitted[fold], stand_ins[fold], final.settings.threshold, gates[fold])
        for fold in stand_ins
    }
    ensembles = list(fixed.values())
    if wanted:
        inner = np.array(group_of), twins
        progress = stage(progress, 0.5, 1)
        chosen = (
            threshold.choose_by_margin(fixed, *inner, rules, margins, wanted, progress)
            if margins
            else threshold.choose_inside(list(fixed), *inner, headline, wanted, progress)
        )
        ensembles = [replace(e, threshold=t) for e, t in zip(ensembles, chosen, strict=True)]
    held_out = HeldOut(tuple(ensembles[:-1]), tuple(fitted[fold] for fold in singles))
    return CrossFit(final, ensembles[-1], held_out, rules)


def _without_each(
    whole: TrainingFold, assigned: list[int | None], twins: IntArray
) -> list[TrainingFold]:
    """Return a training fold for each number assigned, without its spectra or copies of them."""
    numbers = np.array(assigned, float)
    return [
        replace(
            whole,
            rows=whole.rows[~held_out_with(numbers == number, twins)[whole.rows]],
            number=number,
        )
        for number in sorted({number for number in assigned if number is not None})
    ]


def _screened(fold: TrainingFold) -> tuple[TrainingFold, FloatArray]:
    """Drop the spectra that are unlike the fold's bulk. Also return the stand-ins for that bulk."""
    _ = fold.tumor  # refuses a fold that lacks a class
    values, grid, kept = fold.values, fold.grid, fold.kept
    stand_ins = clusters.stand_ins(values, grid, kept, fold.seed("stand-ins"))
    alike = quality.is_alike(values, stand_ins, grid, kept, quality.MIN_LIKENESS)
    return replace(fold, rows=fold.rows[alike]), stand_ins


def _fit_all(
    groups: list[TrainingFold], singles: list[TrainingFold], final: TrainingFold, progress: Progress
) -> dict[TrainingFold, Fitted]:
    fitted: dict[TrainingFold, Fitted] = {fold: {} for fold in [*groups, *singles, final]}
    efforts = np.cumsum([0, *(classifier.effort for classifier in classifiers.CLASSIFIERS)])
    for index, classifier in enumerate(classifiers.CLASSIFIERS):
        own_progress = stage(progress, *efforts[index : index + 2] / efforts[-1])
        folds = [
            *(singles if singles and classifier.role == ClassifierRole.PANEL else groups),
            final,
        ]
        can_fit = []
        for fold in folds:
            own_progress(0, "Checking the training spectra")
            can_fit.append(classifier.can_fit(fold))
        # In every fold or in none, so that a score means the same for every target.
        if all(can_fit):
            for fold, state in zip(folds, classifier.fit_folds(folds, own_progress), strict=True):
                fitted[fold][classifier.name] = state
    return fitted


def _headline(settings: Settings, present: Container[str]) -> tuple[str, ...]:
    combined = classifiers.among(present, ClassifierRole.COMBINED)
    if combined and settings.headline == "combined":
        return (combined[0].name,)
    return papers_headline(present)
