"""Results by command. Naming a measurement's result is a disclosure, to nobody in particular."""

import math
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from core.actions.disclosing import disclose
from core.actions.recovery import open_study
from core.blinding.waiting import waiting_among, waiting_in_words
from core.errors import UserError
from core.report.pdf.options import patient_named
from core.results.cases.case import Case, measurements_by_case
from core.results.reading import read_results
from core.results.results import Results
from core.results.unscored import has_unscored
from core.scoring.scoring import score_new_maps, score_new_targets
from core.study.records import COMMAND_LINE_READER, Measurement, MeasurementId
from core.study.store import Study


def complete_results(study: Study) -> Results:
    """Read the results, once the model has scored whatever it can here and has not yet."""
    results = read_results(study)
    if study.read_only or not has_unscored(results):
        return results
    score_new_targets(study, COMMAND_LINE_READER, earlier=results)
    score_new_maps(study, COMMAND_LINE_READER)
    return read_results(study)


def released(results: Results, but_for: Container[MeasurementId] = ()) -> Results:
    """Return the results without those that wait for planned readers, `but_for` these."""
    others = (each for each in results.measurements() if each.id not in but_for)
    waiting = waiting_among(results.snapshot, others)
    if not waiting:
        return results
    kept = {each.id for each in results.measurements()} - waiting.keys()
    return results.only(kept, f"{waiting_in_words(results.snapshot, waiting)} They are left out.")


def results_to_write(study: Study, without_waiting: bool, patient: str | None = None) -> Results:
    """Return what a file on the study, or on one patient, may hold.

    Refuse if all of the study waits, or any of the case, unless it was decided otherwise.
    """
    results = complete_results(study)
    wanted = results.measurements()
    if patient is not None:
        wanted = measurements_by_case(results).get(patient_named(results, patient).key, [])
    waiting = waiting_among(results.snapshot, wanted)
    if waiting and without_waiting:
        study.require_writable()  # or the decision would go unrecorded
        return released(results, but_for=waiting)
    if waiting and (patient is not None or len(waiting) == len(wanted)):
        raise UserError(
            f"{waiting_in_words(results.snapshot, waiting)} To have them all the same, add "
            "--without-waiting. That is logged, and the study's report says so."
        )
    return released(results)


@contextmanager
def summarizing(
    path: Path, warn: Callable[[str], object], without_waiting: bool = False
) -> Iterator[Results]:
    """Yield the results to summarize. A summary has totals for targets, but each map's calls."""
    with Study(path, write=False) as study:
        if not (
            without_waiting or any(map(study.snapshot.is_scored, study.snapshot.maps.values()))
        ):
            yield released(read_results(study))
            return
    with open_study(path) as study:
        snapshot = study.snapshot
        waiting = waiting_among(snapshot, snapshot.measurements())
        shown: list[Measurement] = [m for m in snapshot.maps.values() if m.id not in waiting]
        if without_waiting and waiting:
            study.require_writable()
            shown += map(snapshot.measurement, waiting)
        for problem in record_disclosure(study, shown, "a summary"):
            warn(problem)
        yield released(read_results(study))


def reported(case: Case, as_signed: bool) -> list[Measurement]:
    """What a case's report tells of. The signed one has nothing that came after it."""
    signature = case.snapshot.signatures.get(case.patient) if as_signed else None
    until = signature.stamp.seq if signature else math.inf
    return [part for part in case.measurements if (part.measured_seq or 0) < until]


def exported(results: Results, path: Path) -> list[Measurement]:
    """Return what an export to that file reveals. Only a workbook goes beyond the targets."""
    if path.suffix.lower() == ".xlsx":
        return results.measurements()
    rows = results.rows.values()
    return [row.target for row in rows if row.slide or path.suffix.lower() != ".geojson"]


def record_disclosure(study: Study, shown: Iterable[Measurement], occasion: str) -> list[str]:
    """Record that a command showed these results. Return a warning if that failed.

    Any of them that waited for planned readers were shown by a decision not to wait.
    """
    scored = [measurement.id for measurement in shown if study.snapshot.is_scored(measurement)]
    try:
        if scored:
            disclose(study, COMMAND_LINE_READER, scored, occasion, without_waiting=True)
    except UserError as error:
        return [
            f"That these results were seen went unrecorded. {error} Keep them from anyone who "
            "still has fields to grade."
        ]
    return []
