"""Scoring a study with a saved model, and scoring what came after the study's model."""

from core.actions.locking import check_unlocked
from core.models.model import Model
from core.models.validation import Fold
from core.progress import Progress, silent
from core.results import run_parts
from core.results.held_out import patients_known_to
from core.results.reading import read_results
from core.results.results import Results
from core.results.stored_run import StoredRun
from core.results.unscored import unscored_maps, unscored_rows
from core.scoring.map_scoring import maps_to_score, score_maps, shared_with_maps, store_scores
from core.scoring.outcomes import Prepared, store_training_patients
from core.study.records import RunKind
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.words import count


def score_study(study: Study, reader: int | str, model: Model, progress: Progress = silent) -> None:
    """Make a loaded model the study's current one."""
    study.require_writable()
    check_unlocked(study.snapshot)
    results = read_results(study)
    progress, map_progress = shared_with_maps(progress, results, len(results.rows))
    targets = Prepared.of(study, results.rows.values(), model.recipe, progress)
    outcome = targets.scored(model)
    withdrawn = Prepared.of(study, results.withdrawn_spectra, model.recipe)
    withdrawn_outcome = withdrawn.scored(model) if withdrawn.rows else None
    map_scores = score_maps(
        maps_to_score(results), model, map_progress, contaminants=study.contaminants()
    )
    map_progress(1, "Saving")
    maps = f" and {count(len(results.maps), 'map')}" if results.maps else ""
    with study.edit(reader) as edit:
        scored = count(len(targets.rows), "target") + maps
        run = edit.add_run(RunKind.LOADED, f"{model.title}, scored {scored}")
        edit.add_run_part(run, run_parts.MODEL, run_parts.write_model(model))
        targets.store(edit, run, outcome)
        store_scores(edit, run, map_scores)
        store_training_patients(
            edit, run, patients_known_to(model, results.snapshot.measurements())
        )
        if withdrawn_outcome:
            withdrawn.extend(edit, run, withdrawn_outcome)


def score_new_targets(
    study: Study, reader: int | str, progress: Progress = silent, earlier: Results | None = None
) -> int:
    """Score those that the current model has not. Returns how many there were."""
    if not study.snapshot.runs:
        return 0
    results = read_results(study, earlier)
    rows = unscored_rows(results)
    if results.run is None or not rows:
        return 0
    run = results.run.stored
    targets = Prepared.of(study, rows, run.model.recipe, progress)
    folds = [
        run.split.fold_of_withdrawn(row.target)
        if row.target.is_removed
        else run.split.fold_of(row.target)
        for row in rows
    ]
    outcome = targets.scored(
        run.model, folds, run.held_out, _held_out_spectra(run, results.snapshot)
    )
    with study.edit(reader) as edit:
        extension = targets.extend(edit, run.seq, outcome)
        known = patients_known_to(run.model, (row.target for row in rows))
        store_training_patients(edit, extension, known)
    return len(rows)


def _held_out_spectra(run: StoredRun, snapshot: Snapshot) -> set[tuple[str, Fold | None]]:
    of_targets = {(entry.digest, entry.fold) for entry in run.entries.values()}
    return of_targets | {
        (snapshot.map(part.map).point_digest(point), part.fold)
        for part in run.maps_in_training.values()
        for point in (*part.tumor, *part.healthy)
    }


def score_new_maps(study: Study, reader: int | str, progress: Progress = silent) -> int:
    """Score those that the current model has not. Returns how many there were."""
    now = study.snapshot
    if not (now.runs and (now.maps or now.removed.maps)):
        return 0
    results = read_results(study)
    maps = unscored_maps(results)
    if results.run is None or not maps:
        return 0
    run = results.run.stored
    scores = score_maps(maps, run.model, progress, run.held_out, run.split, study.contaminants())
    with study.edit(reader) as edit:
        extension = edit.add_run(RunKind.MAPS_SCORED, count(len(scores), "map"), parent=run.seq)
        store_scores(edit, extension, scores)
        known = patients_known_to(run.model, (result.record for result in maps))
        store_training_patients(edit, extension, known)
    return len(scores)
