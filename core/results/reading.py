"""Reading a study's whole results. The window may not: it gets a ReaderView."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, partial

from core.blinding.disclosures import stays_counted
from core.blinding.grades import grades_of
from core.blinding.map_reference import reference_of
from core.results.coverage import Finding, Stop, stop_for
from core.results.map_data import MapData
from core.results.map_results import MapResult
from core.results.results import Results, row_of
from core.results.runs import Run, all_runs
from core.results.staleness import changes_since_training
from core.results.stored_run import StoredRun
from core.review.worklist import Row
from core.study.records import MapRecord, Target
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.unchanged import new_values
from core.words import natural


def read_results(study: Study, earlier: Results | None = None) -> Results:
    """What is unchanged since `earlier` is not worked out again."""
    now = study.snapshot
    run = _current_run(study, now, earlier)
    rows = _rows(now, run, earlier)
    findings = _findings(run, rows, earlier)
    if run and (stop := stop_for(findings + _findings_of_removed(run, now))) != run.stop:
        run = run.with_stop(stop)
        rows = _rows(now, run, None)
    known = earlier.maps | earlier.removed_maps if earlier else {}
    records = filter(stays_counted, (now.maps | now.removed.maps).values())
    every_map = [_map(study, now, run, record, known.get(record.key)) for record in records]
    every_map.sort(key=lambda result: (natural(result.patient), natural(result.record.label)))
    maps = {result.key: result for result in every_map if not result.record.is_removed}
    removed_maps = {result.key: result for result in every_map if result.record.is_removed}
    what_changed = cache(partial(changes_since_training, now, run, rows, maps))
    return Results(
        study.path.stem,
        now,
        run,
        rows,
        maps,
        removed_maps,
        what_changed=what_changed,
        findings=findings,
        earlier_run=cache(partial(_earlier_run, run, now)),
    )


def runs_with_stops(study: Study, now: Snapshot) -> list[Run]:
    """Return every model that the study has had, oldest first. Give it the whole snapshot.

    A model's stopped calls stay stopped once another has taken its place.
    """
    known = (run for run in all_runs(study) if run.record in now.runs)
    return [_with_its_stop(run.stored, now) for run in known]


def _with_its_stop(stored: StoredRun, now: Snapshot) -> Run:
    def find_stop() -> Stop | None:
        run = Run(stored)
        present = _findings_of(run, now.targets.values(), now)
        return stop_for(present + _findings_of_removed(run, now))

    return Run(stored, find_stop)


def _earlier_run(present: Run | None, now: Snapshot, seq: int) -> Run | None:
    is_known = any(run.stamp.seq == seq and run.parent is None for run in now.runs)
    return _with_its_stop(present.stored.other(seq), now) if present and is_known else None


def _current_run(study: Study, now: Snapshot, earlier: Results | None) -> Run | None:
    if earlier and earlier.snapshot.runs == now.runs:
        return earlier.run
    run = next(reversed(all_runs(study)), None)
    if run and earlier and earlier.run:
        return Run(earlier.run.stored.continued_by(run.stored)).with_stop(earlier.run.stop)
    return run


def _findings(run: Run | None, rows: dict[int, Row], earlier: Results | None) -> Counter[Finding]:
    """Add up what the targets say of the model. Only those that changed are looked at again."""

    def of(by: Run, chosen: Iterable[Row]) -> Counter[Finding]:
        return Counter(f for row in chosen for f in by.findings(row.target, row.grades.has_tumor))

    if run is None:
        return Counter()
    if not (earlier and earlier.run and earlier.model is run.model):
        return of(run, rows.values())
    come, gone = new_values(rows, earlier.rows), new_values(earlier.rows, rows)
    return earlier.findings + of(run, come) - of(earlier.run, gone)


def _findings_of_removed(run: Run, now: Snapshot) -> Counter[Finding]:
    """Removing the misses must not bring back a refuted model's calls."""
    counted = () if run.trained else filter(stays_counted, now.removed.targets.values())
    return _findings_of(run, counted, now)


def _findings_of(run: Run, targets: Iterable[Target], now: Snapshot) -> Counter[Finding]:
    return Counter(
        finding
        for target in targets
        if not run.took_part(target)
        for finding in run.findings(target, grades_of(target, now).has_tumor)
    )


def _same_frame(was: Snapshot, now: Snapshot) -> bool:
    """Whether a target that is unchanged has the same row. More patients change no row."""
    same_patients = was.patients.items() <= now.patients.items()
    return was.settings == now.settings and was.slides == now.slides and same_patients


def _rows(now: Snapshot, run: Run | None, earlier: Results | None) -> dict[int, Row]:
    def fresh(target: Target) -> Row:
        if run is None:
            return row_of(target, now, None, None)
        return row_of(target, now, run.opinion_of(target), run.model)

    kept: dict[int, Row] = {}
    if earlier and _same_frame(earlier.snapshot, now):
        kept, was = earlier.rows, earlier.snapshot.targets
        if run is not earlier.run:
            kept = {
                key: row
                for key, row in kept.items()
                if run and run.model is earlier.model and row.opinion is run.opinion_of(row.target)
            }
        elif was.keys() == now.targets.keys():
            changed = new_values(now.targets, was)
            if all(target.details == was[target.key].details for target in changed):
                return kept | {target.key: fresh(target) for target in changed}
    rows = (
        kept[key] if key in kept and kept[key].target is target else fresh(target)
        for key, target in now.targets.items()
    )
    return {row.key: row for row in sorted(rows, key=lambda row: row.id_order)}


def _map(
    study: Study, now: Snapshot, run: Run | None, record: MapRecord, was: MapResult | None
) -> MapResult:
    is_unchanged = was and (
        (was.record, was.run, was.snapshot.slides, was.snapshot.patients)
        == (record, run, now.slides, now.patients)
        and was.snapshot.annotation_history is now.annotation_history
    )
    if was and is_unchanged:
        return was
    data = was.data if was else MapData(study, record)
    return MapResult(record, data, now, run, reference_of(now, record))
