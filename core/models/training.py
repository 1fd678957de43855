"""Training: held-out scores for every spectrum, and the model trained on them all."""

from dataclasses import dataclass

import numpy as np

from core import metrics
from core.arrays import BoolArray, FloatArray, IntArray
from core.errors import UserError
from core.models import validation
from core.models.ensemble import FINAL, Networks, Scores, score
from core.models.fitting import Fitter
from core.models.model import MIN_AUC, ClassMean, Model, Thresholds, Verdict
from core.models.panel import UNLABELED
from core.models.sensitivity import sensitivity
from core.models.settings import Settings
from core.models.validation import NO_PATIENT
from core.progress import Progress, silent, stage
from core.spectra.preprocess import Batch
from core.spectra.quality import MIN_LIKENESS

MIN_PER_CLASS = 5
MIN_FOR_KMEANS = 20
MIN_GAP = 0.05
KMEANS_CHECK_COUNT = 10
KMEANS_CHECK_SHARE = 0.85
BASELINES = ("Logistic regression", "PCA-LDA")


@dataclass(frozen=True, eq=False)
class Cohort:
    """A row per spectrum. Classes are 1 for tumor, 0 for healthy and -1 for neither."""

    batch: Batch
    patients: IntArray
    grades: IntArray
    reference: IntArray
    """Used to measure, never to train."""
    excluded: BoolArray


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    networks: Networks
    scores: Scores
    labels: IntArray
    """What the final spectrum network was taught; -1 where it was not trained on a spectrum."""
    baselines: FloatArray
    """Held-out probabilities of the two linear methods, shape (spectra, 2)."""


def train(
    cohort: Cohort,
    settings: Settings,
    lasers_nm: tuple[float, ...] = (),
    progress: Progress = silent,
) -> Training:
    settings.check()
    batch = cohort.batch
    # In order of content, so that the order of a table's rows cannot change a result.
    twins = np.unique(batch.digests, return_inverse=True)[1]
    order = np.argsort(twins, kind="stable")
    restore = np.argsort(order)
    fitter = Fitter(batch.values[order], batch.grid, cohort.grades[order], settings)
    if fitter.kept.sum() < 20:
        raise UserError(f"The excluded ranges leave almost nothing of {batch.grid}. Narrow them.")
    labeled = _trainable(cohort, settings)[order]
    if settings.validation == "patient":
        folds = validation.by_patient(cohort.patients[order], twins[order], labeled, settings.seed)
    else:
        folds = validation.by_spectrum(twins[order], labeled, settings.seed)

    screened = {}
    for fold in [*range(folds.of_whole.max() + 1), FINAL]:
        progress(0, "Checking the training spectra")
        rows: IntArray = np.flatnonzero(labeled & folds.allowed(folds.of_whole, fold))
        fitter.whole_labels(fold, rows)  # refuses a fold that lacks a class
        screened[fold] = fitter.screen(fold, rows)
    final = screened[FINAL][0]
    panel_rows = {fold: rows for fold, (rows, _) in screened.items()}
    if settings.validation == "spectrum":
        panel_rows = {
            fold: final[folds.allowed(folds.of_panel, fold)[final]]
            for fold in [*range(folds.of_panel.max() + 1), FINAL]
        }
    networks = Networks(
        tuple(fitter.panels(panel_rows, stage(progress, 0, 0.35))),
        tuple(fitter.wholes(screened, stage(progress, 0.35, 0.9))),
    )

    progress(0.9, "Scoring held-out spectra")
    assigned = np.column_stack([folds.of_panel, folds.of_whole])[restore]
    scores = score(networks, batch, assigned, fitter.kept, MIN_LIKENESS)
    baselines = np.full((len(order), len(BASELINES)), np.nan)
    for fold, (rows, _) in screened.items():
        held = np.flatnonzero((assigned[:, 1] == fold) & np.isfinite(scores.headline))
        if len(held):
            pca = networks.wholes[fold].network.components
            taught = pca.scores(fitter.values[rows]), fitter.whole_labels(fold, rows)
            baselines[held] = _linear_methods(*taught, pca.scores(batch.values[held]))

    progress(0.95, "Mapping sensitivity")
    labels = np.full(len(order), UNLABELED)
    labels[order[final]] = fitter.whole_labels(FINAL, final)
    trained_on = tuple(sorted({batch.digests[row] for row in order[final]}))
    model = _model(cohort, settings, lasers_nm, networks, scores, labels, trained_on)
    return Training(model, networks, scores, labels, baselines)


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
    healthy, tumor = int((grades == 0).sum()), int((grades == 1).sum())
    if min(healthy, tumor) < MIN_PER_CLASS:
        raise UserError(
            f"Training needs usable spectra at {MIN_PER_CLASS} or more targets graded 0% (normal) "
            f"and {MIN_PER_CLASS} or more graded 100% (tumor). This study has {healthy} at 0% and "
            f"{tumor} at 100%. Grade more targets, or load a saved model."
        )


def _linear_methods(x: FloatArray, tumor: BoolArray, held: FloatArray) -> FloatArray:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LogisticRegression

    methods = LogisticRegression(), LinearDiscriminantAnalysis(solver="lsqr")
    return np.column_stack([m.fit(x, tumor).predict_proba(held)[:, 1] for m in methods])


def _model(
    cohort: Cohort,
    settings: Settings,
    lasers_nm: tuple[float, ...],
    networks: Networks,
    scores: Scores,
    labels: IntArray,
    trained_on: tuple[str, ...],
) -> Model:
    p, taught = scores.headline, labels != UNLABELED
    scored = np.isfinite(p)
    label_auc = metrics.auc(p[taught & scored], labels[taught & scored] == 1)
    judged = scored & (cohort.reference != UNLABELED)
    patients = None if NO_PATIENT in cohort.patients[judged] else cohort.patients[judged]
    truth = cohort.reference[judged] == 1
    accuracy = metrics.measure(p[judged], truth, settings.threshold, patients)
    values, tumor = cohort.batch.values[taught], labels[taught] == 1
    panel, whole, grid = networks.panels[FINAL], networks.wholes[FINAL], cohort.batch.grid
    if min(tumor.sum(), (~tumor).sum()) < MIN_PER_CLASS:
        raise UserError(
            f"One of the two classes has fewer than {MIN_PER_CLASS} spectra that look like tissue. "
            "Add more targets."
        )
    # Too few spectra leave the spectrum network at 0.5, and its last digits can still rank well.
    by_class = [p[scored & (labels == label)] for label in (0, 1)]
    gap = by_class[1].mean() - by_class[0].mean() if all(map(len, by_class)) else 0
    return Model(
        settings=settings,
        grid=grid,
        lasers_nm=lasers_nm,
        panel=panel,
        whole=whole,
        min_likeness=MIN_LIKENESS,
        thresholds=Thresholds.of(scores),
        healthy=ClassMean.of(values[~tumor]),
        tumor=ClassMean.of(values[tumor]),
        sensitivity=sensitivity(whole.network, panel, values, grid, tumor, cohort.patients[taught]),
        verdict=_verdict(settings, label_auc >= MIN_AUC and gap >= MIN_GAP, accuracy),
        label_auc=None if np.isnan(label_auc) else label_auc,
        accuracy=accuracy,
        patients=len(set(cohort.patients[taught].tolist()) - {NO_PATIENT}),
        trained_on=trained_on,
    )


def _verdict(settings: Settings, has_signal: bool, accuracy: metrics.Accuracy) -> Verdict:
    shares = [share.value if share else 0 for share in (accuracy.sensitivity, accuracy.specificity)]
    enough = min(accuracy.tumor, accuracy.healthy) >= KMEANS_CHECK_COUNT
    if settings.labels == "kmeans" and not (enough and min(shares) >= KMEANS_CHECK_SHARE):
        return "clusters-only"
    return "calls" if has_signal else "too-little-signal"
