"""Training a model on a study. The run is stored in one transaction, at the end."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import date

import numpy as np

from core.actions.locking import check_unlocked
from core.arrays import IntArray
from core.blinding.grades import grades_of
from core.blinding.histology import histology_of
from core.blinding.sites import site_of
from core.errors import UserError
from core.models import sensitivity, training, validation
from core.models.model import Model
from core.models.panel import UNLABELED
from core.models.settings import Settings, as_share
from core.models.threshold import MarginSpots, rows_of
from core.models.validation import NO_PATIENT
from core.progress import Progress, silent, stage
from core.results import map_parts, run_parts
from core.results.held_out import TrainingSplit
from core.results.map_results import maps_for_training
from core.results.processed import grid_of
from core.results.reading import read_results
from core.results.runs import all_runs
from core.scoring.map_sample import MapSample
from core.scoring.map_scoring import maps_to_score, score_maps, shared_with_maps, store_scores
from core.scoring.outcomes import Prepared, spectra_in
from core.scoring.own_accuracy import with_own_accuracy
from core.scoring.study_checks import check_confounding, choose_least_region_mm2
from core.spectra.recipe import Recipe
from core.spectra.tissue_bands import check_tissue_bands
from core.study.margin_records import Site
from core.study.records import RunKind
from core.study.snapshot import Snapshot
from core.study.store import Study

MAX_NAME_LENGTH = 60
_TRAINING_AS_POINTS = 50_000
_SPANS_KEPT = 20


def classes_of(grades: Iterable[int | None]) -> IntArray:
    return np.array([{0: 0, 100: 1, None: UNLABELED}.get(g, UNLABELED) for g in grades], int)


def last_settings(study: Study) -> Settings:
    """Those of the latest training here, so that edited bands outlast it."""
    trained = [run for run in all_runs(study) if run.trained]
    return trained[-1].model.settings if trained else Settings()


def settings_to_keep(
    study: Study,
    labels: str,
    sensitivity: float | None,
    tissue: str | None,
    by_margin: bool = False,
) -> Settings:
    """The latest training's, with what a command gives. A sensitivity of 0 means none."""
    kept = last_settings(study)
    wanted = kept.wanted_sensitivity if labels == "grades" else None
    if sensitivity is None:
        by_margin = kept.sensitivity_by_margin
    else:
        wanted = as_share(sensitivity) or None
    named = kept.tissue if tissue is None else " ".join(tissue.split())
    by_margin = by_margin and wanted is not None
    return replace(kept, wanted_sensitivity=wanted, sensitivity_by_margin=by_margin, tissue=named)


def default_name(study: Study) -> str:
    """Not the study's own name, which may identify somebody and would travel with the model."""
    return f"Model {len(all_runs(study)) + 1} of {date.today().isoformat()}"


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise UserError(f"A model's name is plain text of at most {MAX_NAME_LENGTH} characters.")
    return name


def _teachable(snapshot: Snapshot, settings: Settings) -> int:
    """At most this many spectra would be trained on. Quick, since it loads no results."""
    measured = (target for target in snapshot.targets.values() if target.spectrum)
    return sum(
        settings.labels == "kmeans" or grades_of(target, snapshot).best_known in (0, 100)
        for target in measured
    )


def train_study(
    study: Study,
    reader: int | str,
    settings: Settings,
    splits: int = 0,
    progress: Progress = silent,
    name: str = "",
    trust_axis: bool = False,
) -> Model:
    """Raises NoTissueBands, unless the user vouches for the spectra's axis."""
    study.require_writable()
    check_unlocked(study.snapshot)
    settings.check()
    name = checked_name(name) or default_name(study)
    if settings.validation == "spectrum":
        validation.check_leave_one_out(_teachable(study.snapshot, settings))
    results = read_results(study)
    recipe = Recipe.current(grid_of(results.snapshot, settings.grid_end_cm))
    maps = maps_for_training(results.maps.values(), settings)
    outlined = [result for result in maps if result.training_version]
    if settings.labels == "grades" and not outlined:
        measured = (row for row in results.rows.values() if row.target.spectrum)
        training.check_classes(classes_of(row.grades.best_known for row in measured))
    progress, map_progress = shared_with_maps(progress, results, _TRAINING_AS_POINTS)

    end = 0.3 if splits else 1
    targets = Prepared.of(study, results.rows.values(), recipe, stage(progress, 0, 0.1 * end))
    sample = MapSample.of(maps, recipe, settings.seed, stage(progress, 0.1 * end, 0.3 * end))
    cohort = sample.added_to(_cohort(targets))
    if not trust_axis:
        check_tissue_bands(cohort.batch)
    spectra = spectra_in(targets.rows)
    lasers = [*(s.laser_nm for s in spectra), *(result.record.laser_nm for result in outlined)]
    lasers_nm = tuple(sorted({float(round(nm)) for nm in lasers if nm}))
    is_by_margin = settings.wanted_sensitivity and settings.sensitivity_by_margin
    margins = _margin_spots(results.snapshot, targets) if is_by_margin else None
    done = training.train(
        cohort, settings, lasers_nm, stage(progress, 0.3 * end, end), targets.contaminants, margins
    )
    spans = Counter(spectrum.span_cm for spectrum in spectra).most_common(_SPANS_KEPT)
    spans_cm = tuple(span for span, _ in spans)
    model = replace(done.model, name=name, simulated=results.simulated, spans_cm=spans_cm)
    if splits:
        halves = _reproducibility(cohort, done, settings, splits, stage(progress, end, 1))
        model = replace(model, reproducibility=halves)

    size = len(targets.rows)
    held_out_spectra = set(zip(cohort.batch.digests, done.folds, strict=True))
    outcome = targets.outcome(
        model, done.scores.first(size), done.folds[:size], held_out_spectra, done.labels
    )
    maps_in_training = sample.as_trained(done.folds[size:], done.labels[size:])
    split = TrainingSplit.of(model, outcome.entries, maps_in_training)
    map_scores = score_maps(
        maps_to_score(results), model, map_progress, done.held_out, split, targets.contaminants
    )
    map_progress(1, "Saving")
    withdrawn = Prepared.of(study, results.withdrawn_spectra, recipe)
    withdrawn_outcome = None
    if withdrawn.rows:
        folds = [split.fold_of_withdrawn(row.target) for row in withdrawn.rows]
        withdrawn_outcome = withdrawn.scored(model, folds, done.held_out, held_out_spectra)
    model = replace(
        with_own_accuracy(model, results, *filter(None, [outcome, withdrawn_outcome])),
        least_region_mm2=choose_least_region_mm2(outlined, map_scores),
    )
    if settings.labels == "grades" and model.verdict == "calls":
        model = replace(model, confounding=check_confounding(study, targets, outcome))

    how = f"on {settings.labels_in_words}, {settings.validation_in_words}, seed {settings.seed}"
    with study.edit(reader) as edit:
        run = edit.add_run(RunKind.TRAINED, f"{model.title}, {how}")
        edit.add_run_part(run, run_parts.MODEL, run_parts.write_model(model))
        edit.add_run_part(run, run_parts.HELD_OUT, run_parts.write_held_out(done.held_out))
        if maps_in_training:
            edit.add_run_part(
                run, map_parts.TRAINING_MAPS, map_parts.write_training_maps(maps_in_training)
            )
        targets.store(edit, run, outcome)
        store_scores(edit, run, map_scores)
        if withdrawn_outcome:
            withdrawn.extend(edit, run, withdrawn_outcome)
    return model


def _cohort(targets: Prepared) -> training.Cohort:
    grades = [row.grades for row in targets.rows]
    return training.Cohort(
        targets.batch,
        np.array([row.target.patient or NO_PATIENT for row in targets.rows], int),
        classes_of(own.best_known for own in grades),
        classes_of(own.reference for own in grades),
        np.array([own.excluded for own in grades], bool),
    )


def _margin_spots(snapshot: Snapshot, targets: Prepared) -> MarginSpots:
    """A threshold is chosen on the final histology, as a model is trained on the final grades."""
    numbers: dict[Site, int] = {}
    spots = []
    for place, row in enumerate(targets.rows):
        site = site_of(row.target.details)
        finding = histology_of(snapshot, site).final
        if finding and (is_positive := finding.histology.is_positive()) is not None:
            spots.append((place, site.patient, numbers.setdefault(site, len(numbers)), is_positive))
    rows, patients, margins, positive = np.array(spots, int).reshape(-1, 4).T
    return MarginSpots(rows_of(targets.batch, rows), patients, margins, positive == 1)


def _reproducibility(
    cohort: training.Cohort,
    done: training.Training,
    settings: Settings,
    splits: int,
    progress: Progress,
) -> sensitivity.Reproducibility:
    taught, batch = done.labels != UNLABELED, cohort.batch
    tumor, patients = done.labels[taught] == 1, cohort.patients[taught]
    return sensitivity.reproducibility(
        batch.values[taught], batch.grid, tumor, patients, settings, splits, progress
    )
