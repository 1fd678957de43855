"""What a report on a study leads with."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from core.report import colors, summary, wording
from core.report.exhibits import accuracy, margins, readers
from core.report.exhibits.base import ExhibitInputs, NotApplicable
from core.report.headline import (
    Headline,
    headline,
    leading_population,
    notes_without_headline,
    spot_figures,
)
from core.report.map_summary import map_lines
from core.report.margin_words import beside_the_figures
from core.report.pdf.case_pages import first_line
from core.report.pdf.figures import table_of
from core.report.pdf.text import answer_box, heading, made_now, say, tables
from core.results import evaluation
from core.results.cases import answer, trust
from core.results.cases.case import cases_of
from core.results.evaluation import Fields
from core.results.populations import populations_of
from core.results.results import Results
from core.review.flags import MEANINGS, can_occur
from core.review.worklist import FLAG_WORDS, Row
from core.words import count, listing

_MOST_IN_BOXES = 3
_MOST_NAMED = 12


def scope_in_words(results: Results) -> str:
    if results.omitted is None:
        return "the whole study"
    every = count(len(results.snapshot.targets), "target")
    return f"part of the study: {len(results.rows):,} of {every}"


def opening(results: Results, scope: str) -> list[Any]:
    warnings = [answer.SIMULATED, *results.warnings] if results.simulated else results.warnings
    return [
        say(results.name, "title", bookmark=0),
        say(f"Raman Review report on {scope}, made {made_now()}", "caption"),
        *(say(warning, "warning") for warning in warnings),
    ]


def _who(inputs: ExhibitInputs, width: float) -> list[Any]:
    results, rows = inputs.results, inputs.rows
    said = [f"{summary.contents(results.counts)}."]
    if results.maps:
        said.append(f"Also {count(len(results.maps), 'map')}.")
    if types := Counter(row.target.details.tissue for row in rows if row.target.details.tissue):
        said.append(f"Tissue: {listing(f'{kind} {n:,}' for kind, n in types.most_common())}.")
    grades = [row.grades.blind for row in rows]
    if total := sum(map(len, grades)):
        graders = count(len(set().union(*grades)), "reader")
        said.append(f"{count(total, 'blind grade')} by {graders}.")
    story = [*heading("Who was studied"), say(" ".join(said))]
    with suppress(NotApplicable):
        story += table_of(margins.who(inputs).table, width)
    return story


def _answer(leading: Headline, width: float) -> list[Any]:
    shares = "\n".join(f"{each.unit}: {each.shares}" for each in leading.figures)
    counts = [f"{each.counts}." for each in leading.figures]
    return [*heading(leading.title), answer_box(shares, counts, colors.INK, colors.WASH, width)]


def _leading(inputs: ExhibitInputs, leading: Headline, width: float) -> list[Any]:
    """Lay out the accuracy per margin and per patient, or in the validation, with the flow."""
    results, exhibit = inputs.results, margins.accuracy(inputs)
    story = [*_answer(leading, width), *(say(caution, "warning") for caution in leading.cautions)]
    if len(exhibit.table.rows) > 1:
        story += [*table_of(exhibit.table, width), say(exhibit.caption, "caption")]
    notes = [*leading.flow, *leading.remarks]
    if leading.is_per_margin:
        story += [*heading("Which margins count"), *table_of(margins.flow(inputs).table, width)]
        beside = beside_the_figures(results.snapshot, leading_population(results).margins)
        notes = [*beside, *leading.remarks]
    return [*story, *([say(" ".join(notes))] if notes else [])]


def _whose_spots(results: Results) -> str:
    """Say which cohorts have spots that count, in a study that has both."""
    populations = populations_of(results)
    validation, training = populations.validation, populations.training
    if not (validation and validation.patients and spot_figures(training)):
        return ""
    return " in both cohorts together" if spot_figures(validation) else " in training patients"


def _accuracy(inputs: ExhibitInputs, width: float) -> list[Any]:
    exhibit, among = accuracy.accuracy(inputs), _whose_spots(inputs.results)
    return [
        *heading(f"How often the model was right, per spot{among}"),
        *table_of(exhibit.table, width),
        say(exhibit.caption, "caption"),
    ]


def _agreement(inputs: ExhibitInputs, width: float) -> list[Any]:
    if not any(len(row.grades.blind) > 1 for row in inputs.rows):
        return []
    title = heading("How well the readers agree")
    try:
        exhibit = readers.agreement(inputs)
    except NotApplicable as reason:
        return [*title, say(str(reason))]
    return [*title, *table_of(exhibit.table, width), say(exhibit.caption, "caption")]


def _named(rows: Sequence[Row]) -> str:
    return listing((wording.target_name(row) for row in rows), _MOST_NAMED)


def _still_open(results: Results) -> list[Any]:
    rows, counts = results.rows.values(), results.counts
    work = sorted((row for row in rows if row.is_work), key=lambda row: row.priority)
    ungraded = sum(not row.grades.blind and row.grades.final is None for row in rows)
    said = [f"{count(ungraded, 'target')} without a grade."] if ungraded else []
    if work:
        said.append(f"{count(len(work), 'target')} to review: {_named(work)}.")
    if lesser := sum(row.waiting and not row.is_work for row in rows):
        said.append(f"{count(lesser, 'target')} with a lesser flag and no decision.")
    if results.left_out:
        said.append(f"Not in this report: {count(results.left_out, 'target')}.")
    if counts.adjudicated:
        said.append(f"Decided so far: {counts.adjudicated:,}; excluded: {counts.excluded:,}.")
    return [*heading("What is still open"), say(" ".join(said) or "Every target is graded.")]


def flag_counts(results: Results, width: float) -> list[Any]:
    rows = [
        [FLAG_WORDS[flag], f"{size:,}" if can_occur(flag, results.model) else "n/a", MEANINGS[flag]]
        for flag, size in results.counts.flags.items()
    ]
    return tables(["Flag", "Targets", "Meaning"], rows, width)


def _patients(results: Results, status: dict[int | None, str], width: float) -> list[Any]:
    """List each patient's finding. Part of a case could read as all clear, and so gets none."""
    every = cases_of(results)
    cases = [case for case in every if results.has_whole_case(case.patient)]
    partial = [case.label for case in every if not results.has_whole_case(case.patient)]
    boxes = [first_line(case, width) for case in cases] if len(cases) <= _MOST_IN_BOXES else []
    height = boxes[0].wrap(width, 0)[1] if boxes else 0
    story = [*heading("Each patient's finding", bookmark=0, above=height), *boxes]
    if cases and not boxes:
        rows = [
            [case.label, f"{answer.finding(case)} {answer.not_probed(case)}", status[case.patient]]
            for case in cases
        ]
        story += tables(["Patient", "Finding", "Case report"], rows, width)
    if drifted := [case.label for case in cases if case.has_drifted]:
        warning = f"The instrument had drifted for {listing(drifted, 40)}: see the case report."
        story.append(say(warning, "warning"))
    if partial:
        story.append(say(f"No finding is given for {listing(partial, 40)}: parts are left out."))
    return [*story, say(trust.SPOTS_ONLY, "caption")]


def model(results: Results, is_measured_here: bool) -> list[Any]:
    story = heading("The model")
    if results.model and not is_measured_here:
        story.append(say(trust.model_in_words(results)))
    return [*story, say(summary.model_in_words(results))]


def findings(inputs: ExhibitInputs, status: dict[int | None, str], width: float) -> list[Any]:
    """Lay out the opening pages: accuracy first if it was measured, or else the patients."""
    results = inputs.results
    has_spots = not evaluation.called(inputs.counted, Fields.ANY_TUMOR).empty
    leading = headline(results)
    is_measured = leading is not None
    if leading and leading.is_more_than_spots:
        first, notes = _leading(inputs, leading, width), []
    else:
        first, notes = [], leading.notes if leading else notes_without_headline(results)
    patients = _patients(results, status, width) if results.model else []
    unmeasured = f"Accuracy was not measured in this study. {wording.flow_in_words(results)}"
    flow = [say(unmeasured)] if results.model and not is_measured else []
    return [
        *opening(results, scope_in_words(results)),
        *(first if is_measured else patients),
        *_who(inputs, width),
        *map(say, results.remarks),
        *(_accuracy(inputs, width) if has_spots else flow),
        *map(say, notes),
        *_agreement(inputs, width),
        *_still_open(results),
        *model(results, is_measured and bool(results.run and results.run.trained)),
        *(patients if is_measured else []),
        *([*heading("Maps"), *map(say, map_lines(results))] if results.counted_maps else []),
    ]
