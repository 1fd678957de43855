"""Training: held-out scores for every spectrum, and the model trained on them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core import metrics
from core.arrays import BoolArray, IntArray
from core.errors import UserError
from core.models import validation
from core.models.combined_classifier import OFFSET_CM, SLOPE
from core.models.contaminants import Contaminant, library
from core.models.copies import TrainingFingerprints
from core.models.cross_fitting import CrossFit, cross_fit
from core.models.drift import TrainingRange
from core.models.ensemble import HeldOut
from core.models.fitting import Pool, TrainingFold
from core.models.model import MIN_AUC, ClassMean, Model, Thresholds, Verdict
from core.models.overlay import overlay
from core.models.panel import UNLABELED
from core.models.scoring import Scores, score
from core.models.sensitivity import sensitivity
from core.models.settings import Settings
from core.models.threshold import MarginSpots
from core.models.validation import NO_PATIENT, Fold
from core.progress import Progress, silent, stage
from core.spectra.preprocess import Batch

MIN_PER_CLASS = 5
MIN_FOR_KMEANS = 20
MIN_GAP = 0.05
KMEANS_CHECK_COUNT = 10
KMEANS_CHECK_SHARE = 0.85
UNNAMED = "Unnamed model"


@dataclass(frozen=True, eq=False)
class Cohort:
    """What a training is given, with a row per spectrum.

    Classes are 1 for tumor, 0 for healthy and -1 for neither.
    """

    batch: Batch
    patients: IntArray
    grades: IntArray
    reference: IntArray
    """Used to measure, never to train."""
    excluded: BoolArray


@dataclass(frozen=True, eq=False)
class Training:
    """What a training gives: the model, and each spectrum's fold and held-out scores."""

    model: Model
    held_out: HeldOut
    folds: tuple[Fold | None, ...]
    scores: Scores
    labels: IntArray
    """Each spectrum's training label, or UNLABELED where the model was not trained on it."""


def train(
    cohort: Cohort,
    settings: Settings,
    lasers_nm: tuple[float, ...] = (),
    progress: Progress = silent,
    contaminants: Sequence[Contaminant] = (),
    margins: MarginSpots | None = None,
) -> Training:
    """Train a model, and score each spectrum by the fold that left it out.

    `contaminants` are the lab's own. Spectra that hold one teach nothing, and their no-calls name
    it. The model does not keep them, so give them again whenever it scores. With `margins`, the
    wanted sensitivity is a share of the positive ones.
    """
    settings.check()
    if settings.labels == "kmeans":
        settings = replace(settings, headline="papers")
    batch = cohort.batch
    if batch.grid.outside(settings.excluded_cm).sum() < 20:
        raise UserError(f"The excluded ranges leave almost nothing of {batch.grid}. Narrow them.")
    # In order of content, so that the order of a table's rows cannot change a result.
    twins = np.unique(batch.digests, return_inverse=True)[1]
    order = np.argsort(twins, kind="stable")
    pool = Pool(batch.values[order], cohort.grades[order], cohort.patients[order])
    labeled = _trainable(cohort, settings)[order]
    if settings.validation == "patient":
        sorted_folds = validation.by_patient(pool.patients, labeled, settings.seed)
    else:
        sorted_folds = validation.by_spectrum(twins[order], labeled, settings.seed)
    everything = TrainingFold(pool, np.flatnonzero(labeled), batch.grid, settings)
    known = library(batch.recipe, contaminants)
    fit = cross_fit(everything, sorted_folds, twins[order], known, stage(progress, 0, 0.8), margins)

    progress(0.8, "Scoring held-out spectra")
    folds = tuple(sorted_folds[place] for place in np.argsort(order))
    scores = score(batch, fit.rules, fit.final, fit.held_out, folds)

    progress(0.85, "Mapping sensitivity")
    labels = np.full(len(order), UNLABELED)
    labels[order[fit.final_fold.rows]] = fit.final_fold.tumor
    model = _model(cohort, lasers_nm, fit, scores, labels)
    if model.verdict != "too-little-signal":
        headline = fit.final.only(model.headline).fitted
        model = replace(model, overlay=overlay(fit.final_fold, headline, stage(progress, 0.9, 1)))
    return Training(model, fit.held_out, folds, scores, labels)


def _trainable(cohort: Cohort, settings: Settings) -> BoolArray:
    usable = np.array([not problem for problem in cohort.batch.problems], bool) & ~cohort.excluded
    if settings.labels == "kmeans":
        if usable.sum() < MIN_FOR_KMEANS:
            raise UserError(
                f"K-means needs {MIN_FOR_KMEANS} usable spectra, and this study has "
                f"{usable.sum()}. Import more spectra."
            )
        return np.asarray(usable)
    check_classes(cohort.grades[usable])
    return np.asarray(usable & (cohort.grades != UNLABELED))


def check_classes(grades: IntArray) -> None:
    """Raise a UserError if either class has too few spectra to train on."""
    healthy, tumor = int((grades == 0).sum()), int((grades == 1).sum())
    if min(healthy, tumor) < MIN_PER_CLASS:
        raise UserError(
            f"Training needs usable spectra at {MIN_PER_CLASS} or more targets graded 0% (normal) "
            f"and {MIN_PER_CLASS} or more graded 100% (tumor). This study has {healthy} at 0% and "
            f"{tumor} at 100%. Grade more targets, or load a saved model."
        )


def _model(
    cohort: Cohort, lasers_nm: tuple[float, ...], fit: CrossFit, scores: Scores, labels: IntArray
) -> Model:
    settings, grid = fit.final_fold.settings, cohort.batch.grid
    p, trained = scores.headline, labels != UNLABELED
    scored = np.isfinite(p)
    label_auc = metrics.auc(p[trained & scored], labels[trained & scored] == 1)
    judged = scored & (cohort.reference != UNLABELED)
    patients = None if NO_PATIENT in cohort.patients[judged] else cohort.patients[judged]
    truth = cohort.reference[judged] == 1
    accuracy = metrics.measure(p[judged], truth, scores.threshold[judged], patients)
    values, tumor = cohort.batch.values[trained], labels[trained] == 1
    if min(tumor.sum(), (~tumor).sum()) < MIN_PER_CLASS:
        raise UserError(
            f"One of the two classes has fewer than {MIN_PER_CLASS} spectra that look like tissue. "
            "Add more targets."
        )
    # Too few spectra leave the spectrum network at 0.5, and its last digits can still rank well.
    by_class = [p[scored & (labels == label)] for label in (0, 1)]
    gap = by_class[1].mean() - by_class[0].mean() if all(map(len, by_class)) else 0
    network, panel = fit.final.spectrum_network, fit.final.panel
    row_of = {cohort.batch.digests[row]: row for row in np.flatnonzero(trained)}
    trained_on = tuple(sorted(row_of))
    return Model(
        name=UNNAMED,
        settings=settings,
        recipe=cohort.batch.recipe,
        lasers_nm=lasers_nm,
        ensemble=fit.final,
        headline=fit.rules.headline,
        min_likeness=fit.rules.min_likeness,
        thresholds=Thresholds.of(scores),
        healthy=ClassMean.of(values[~tumor]),
        tumor=ClassMean.of(values[tumor]),
        sensitivity=sensitivity(network, panel, values, grid, tumor, cohort.patients[trained]),
        verdict=_verdict(settings, label_auc >= MIN_AUC and gap >= MIN_GAP, accuracy),
        label_auc=None if np.isnan(label_auc) else label_auc,
        accuracy=accuracy,
        patients=len(set(cohort.patients[trained].tolist()) - {NO_PATIENT}),
        trained_on=trained_on,
        training_range=_training_range(scores, trained, tumor),
        training_fingerprints=TrainingFingerprints.of(
            cohort.batch.values[[row_of[digest] for digest in trained_on]], grid
        ),
    )


def _training_range(scores: Scores, trained: BoolArray, tumor: BoolArray) -> TrainingRange | None:
    offset_cm, slope = (scores.measures[name][trained] for name in (OFFSET_CM, SLOPE))
    return TrainingRange.of(offset_cm, slope, tumor)


def _verdict(settings: Settings, has_signal: bool, accuracy: metrics.Accuracy) -> Verdict:
    shares = [share.value if share else 0 for share in (accuracy.sensitivity, accuracy.specificity)]
    enough = min(accuracy.tumor, accuracy.healthy) >= KMEANS_CHECK_COUNT
    if settings.labels == "kmeans" and not (enough and min(shares) >= KMEANS_CHECK_SHARE):
        return "clusters-only"
    return "calls" if has_signal else "too-little-signal"
