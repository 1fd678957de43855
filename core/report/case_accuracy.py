"""How accurate a case's model has been, in the figures that its study leads with."""

from core.blinding.disclosures import as_disclosed, first_disclosure
from core.report.headline import best_figures, margin_figures, title_of
from core.results.cases.case import Case
from core.results.cohorts import Cohorts, counted_patient
from core.results.populations import populations_of
from core.results.runs import Run
from core.study.records import MapRecord, Measurement, Target


def _may_count(measurement: Measurement, run: Run) -> bool:
    """A case's report is passed on, so it must tell nothing of a result that nobody has seen.

    What only a later model has scored would pass for indeterminate.
    """
    if isinstance(measurement, Target):
        is_scored = run.counted_opinion(as_disclosed(measurement)) is not None
    else:
        is_scored = isinstance(measurement, MapRecord) and run.has_scored(measurement)
    return is_scored and first_disclosure(measurement) is not None


def leading_accuracy(case: Case) -> str:
    """Return the figures of the validation, or else those by margin, or "" if there are neither.

    It needs the table, so it is not for the GUI thread.
    """
    results, run = case.results, case.run
    if run is None or not case.own_results.is_covered:
        return ""
    if not (case.snapshot.margins.is_in_use or Cohorts.of(case.snapshot, run).is_validating):
        return ""
    if case.present:
        results = results.as_scored_by(run)
    seen = [each for each in results.measurements() if _may_count(each, run)]
    ids, patients = {each.id for each in seen}, set(map(counted_patient, seen))
    populations = populations_of(results)
    for whole in filter(None, [populations.validation, populations.everybody]):
        population = whole.where(lambda each: each.id in ids, patients.__contains__)
        is_validation = whole is populations.validation
        if figures := best_figures(population) if is_validation else margin_figures(population):
            title = title_of(results, population, is_validation)
            lead = f"{title}, as far as their results have been seen, with 95% intervals:"
            return "\n".join([lead, *(each.in_words for each in figures)])
    return ""
