"""Training on a study, and scoring it. Each stores its run in one transaction at its end."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from core import __version__, codec
from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.models import sensitivity, training, validation
from core.models.ensemble import FINAL, Scores
from core.models.model import Model
from core.models.panel import UNLABELED
from core.models.sensitivity import Reproducibility
from core.models.settings import Settings
from core.models.validation import NO_PATIENT
from core.progress import Progress, silent, stage
from core.review.opinion import Source
from core.review.standing import standing
from core.review.worklist import Row
from core.spectra.preprocess import Batch
from core.spectra.recipe import Recipe
from core.study.records import Snapshot, SpectrumRecord
from core.study.store import Study
from core.words import count
from core.workflow.results import NO_REFERENCE, Results
from core.workflow.runs import EXTENDED, LOADED, RESAMPLED, TRAINED, Outcome, all_runs
from core.workflow.spectra import grid_of, processed_batch


def _with_spectra(rows: Iterable[Row]) -> tuple[list[Row], list[SpectrumRecord]]:
    pairs = [(row, row.target.spectrum) for row in rows if row.target.spectrum]
    return [row for row, _ in pairs], [record for _, record in pairs]


def classes_of(grades: Iterable[int | None]) -> IntArray:
    return np.array([{0: 0, 100: 1, None: UNLABELED}.get(g, UNLABELED) for g in grades], int)


def patients_of(rows: Iterable[Row]) -> IntArray:
    return np.array([row.target.patient or NO_PATIENT for row in rows], int)


def _outcome(
    rows: list[Row],
    batch: Batch,
    scores: Scores,
    seen: Iterable[str] = (),
    labels: IntArray | None = None,
    baselines: FloatArray | None = None,
) -> bytes:
    known = set(seen)
    references = (row.standing.reference for row in rows)
    outcome = Outcome(
        targets=np.array([row.key for row in rows], int),
        digests=batch.digests,
        patients=patients_of(rows),
        references=np.array([NO_REFERENCE if r is None else r for r in references], int),
        labels=np.full(len(rows), UNLABELED) if labels is None else labels,
        sources=tuple(
            Source.SEEN if digest in known else Source.NEW if fold == FINAL else Source.HELD_OUT
            for digest, fold in zip(batch.digests, scores.folds[:, 0], strict=True)
        ),
        scores=scores,
        baselines=np.full((len(rows), 2), np.nan) if baselines is None else baselines,
        program_version=__version__,
    )
    return codec.encode(outcome)


def last_settings(study: Study) -> Settings:
    """Those of the latest training here, so that edited bands outlast it."""
    trained = [run for run in all_runs(study) if run.trained]
    return trained[-1].model.settings if trained else Settings()


def _teachable(study: Snapshot, settings: Settings) -> int:
    """At most this many spectra would be trained on. Quick, since it loads no results."""
    measured = (target for target in study.targets.values() if target.spectrum)
    return sum(
        settings.labels == "kmeans" or standing(target, study).settled in (0, 100)
        for target in measured
    )


def train_study(
    study: Study,
    reader: int | str,
    settings: Settings,
    splits: int = 0,
    progress: Progress = silent,
) -> Model:
    study.require_writable()
    settings.check()
    if settings.validation == "spectrum":
        validation.check_leave_one_out(_teachable(study.snapshot, settings))
    results = Results.of(study)
    grid = grid_of(results.study, settings.grid_end_cm)
    rows, records = _with_spectra(results.rows.values())
    grades = classes_of(row.standing.settled for row in rows)
    if settings.labels == "grades":
        training.check_classes(grades)

    end = 0.3 if splits else 1
    batch, fresh = processed_batch(
        study, records, Recipe.current(grid), stage(progress, 0, 0.3 * end)
    )
    reference = classes_of(row.standing.reference for row in rows)
    excluded = np.array([row.standing.excluded for row in rows], bool)
    cohort = training.Cohort(batch, patients_of(rows), grades, reference, excluded)
    lasers_nm = tuple(sorted({float(round(r.laser_nm)) for r in records if r.laser_nm}))
    done = training.train(cohort, settings, lasers_nm, stage(progress, 0.3 * end, end))
    model = replace(done.model, simulated=results.simulated)
    if splits:
        rest = stage(progress, end, 1)
        halves = _resample(batch, done.labels, cohort.patients, settings, splits, rest)
        model = replace(model, reproducibility=halves)

    progress(1, "Saving")
    # A copy of a training spectrum that has no patient is scored by the final networks.
    unheld = {d for d, f in zip(batch.digests, done.scores.folds[:, 0], strict=True) if f == FINAL}
    seen = unheld & set(model.trained_on)
    detail = f"on {settings.labels_in_words}, {settings.validation_in_words}, seed {settings.seed}"
    with study.edit(reader) as edit:
        run = edit.add_run(TRAINED, detail)
        edit.add_run_part(run, "model", codec.encode(model))
        edit.add_run_part(run, "networks", codec.encode(done.networks))
        outcome = _outcome(rows, batch, done.scores, seen, done.labels, done.baselines)
        edit.add_run_part(run, "outcome", outcome)
        edit.keep_processed(grid, fresh)
    return model


def score_study(study: Study, reader: int | str, model: Model, progress: Progress = silent) -> None:
    """Make a loaded model the study's current one."""
    study.require_writable()
    rows, records = _with_spectra(Results.of(study).rows.values())
    batch, fresh = processed_batch(study, records, Recipe.format_1(model.grid), progress)
    outcome = _outcome(rows, batch, model.score(batch), model.trained_on)
    progress(1, "Saving")
    with study.edit(reader) as edit:
        run = edit.add_run(LOADED, f"scored {count(len(rows), 'target')}")
        edit.add_run_part(run, "model", codec.encode(model))
        edit.add_run_part(run, "outcome", outcome)
        edit.keep_processed(model.grid, fresh)


def score_new_targets(study: Study, reader: int | str, progress: Progress = silent) -> int:
    """Score what the current model has not. A known patient's fold scores that patient."""
    results = Results.of(study)
    rows, records = _with_spectra(row for row in results.rows.values() if row.opinion is None)
    if results.run is None or not rows:
        return 0
    run, model = results.run, results.run.model
    batch, fresh = processed_batch(study, records, Recipe.format_1(model.grid), progress)
    folds = np.array([run.folds_for(row.target) for row in rows])
    outcome = _outcome(rows, batch, model.score(batch, run.networks, folds), model.trained_on)
    with study.edit(reader) as edit:
        extension = edit.add_run(EXTENDED, count(len(rows), "target"), parent=run.seq)
        edit.add_run_part(extension, "outcome", outcome)
        edit.keep_processed(model.grid, fresh)
    return len(rows)


def _resample(
    batch: Batch,
    labels: IntArray,
    patients: IntArray,
    settings: Settings,
    splits: int,
    progress: Progress,
) -> Reproducibility:
    taught = labels != UNLABELED
    values, tumor = batch.values[taught], labels[taught] == 1
    return sensitivity.reproducibility(
        values, batch.grid, tumor, patients[taught], settings, splits, progress
    )


def resample_study(
    study: Study, reader: int | str, splits: int, progress: Progress = silent
) -> None:
    """Add the map's split-half reproducibility to the current model."""
    study.require_writable()
    results = Results.of(study)
    run = results.run
    if run is None or not run.trained:
        raise UserError("Reproducibility needs the training spectra. Train on this study first.")
    own = run.outcomes[0]
    now = {record.digest: record for record in _with_spectra(results.rows.values())[1]}
    taught = np.flatnonzero(own.labels != UNLABELED)
    if any(own.digests[row] not in now for row in taught):
        raise UserError("Some training spectra were since replaced or removed. Train again first.")
    batch, _ = processed_batch(
        study, [now[own.digests[row]] for row in taught], Recipe.format_1(run.model.grid)
    )
    labels, patients = own.labels[taught], own.patients[taught]
    halves = _resample(batch, labels, patients, run.model.settings, splits, progress)
    with study.edit(reader) as edit:
        edit.add_run(RESAMPLED, count(splits, "split"), parent=run.seq)
        edit.add_run_part(run.seq, "reproducibility", codec.encode(halves))
