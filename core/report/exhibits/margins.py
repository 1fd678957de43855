"""Tables of accuracy per margin and per patient, of the validation, and of who was studied."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from core.metrics import Estimate, PredictiveValues
from core.report import headline, margin_words
from core.report.exhibits.base import CellLinks, Exhibit, ExhibitInputs, NotApplicable, Table
from core.report.validation_words import unlocks_in_words
from core.results import evaluation
from core.results.evaluation import Fields
from core.results.margin_accuracy import MarginAccuracy, Tally
from core.results.margins import Margin
from core.results.populations import Population, past_validations, populations_of
from core.results.results import Results
from core.review.calls import Call
from core.study.margin_records import DETAIL_TITLES
from core.words import natural

_FIGURES = ("Positive / others", "Sensitivity", "Specificity")
_NOT_GIVEN = "not given"
_INDETERMINATE = "Of those, indeterminate, and so wrong"
_UNPROBED = "Positive margins that nobody probed"
_NONE_COUNTED = "No margin has both blind histology and a call from a model that never saw it."


def has_histology(results: Results) -> bool:
    return results.snapshot.margins.is_in_use


def has_table(results: Results) -> bool:
    """A locked model has its validation beside its training, if only per spot."""
    return has_histology(results) or bool(results.snapshot.locks)


def has_details(results: Results) -> bool:
    return bool(results.snapshot.patient_details)


def was_unlocked(results: Results) -> bool:
    return any(lock.unlocked for lock in results.snapshot.locks)


def _percents(*shares: Estimate | None) -> list[str]:
    """Four of them must fit a line, so their intervals go without the percent sign."""
    return [f"{s.value:.1%} ({100 * s.low:.0f}–{100 * s.high:.0f})" if s else "" for s in shares]


def _cells(figures: headline.Figures) -> list[str]:
    found = figures.accuracy
    return [
        f"{found.tumor:,} / {found.healthy:,}",
        *_percents(found.sensitivity, found.specificity),
    ]


def _targets(margins: Iterable[Margin]) -> list[int]:
    return [row.key for margin in margins for row in margin.rows]


def _wrong(tally: Tally) -> list[int]:
    return _targets(m for each in tally.judged if not each.is_right for m in each.margins)


def _cohorts(results: Results) -> dict[str, Population]:
    """Return the validation and the training patients, or everybody if that is all one cohort."""
    populations = populations_of(results)
    both = {"Validation": populations.validation, "Training": populations.training}
    present = {name: own for name, own in both.items() if own and own.patients}
    return present if "Validation" in present else {"All": populations.everybody}


class _Line(NamedTuple):
    figures: headline.Figures
    values: PredictiveValues
    wrong: list[int]
    """The targets behind its mistakes."""


def _lines(population: Population, with_close: bool = False) -> list[_Line]:
    margins, lines = population.margins, []
    for close_too in (False, True) if with_close else (False,):
        tallies = margins.by_margin(close_too), margins.by_patient(close_too)
        pairs = zip(headline.margin_figures(population, close_too), tallies, strict=False)
        lines += [
            _Line(figures, tally.predictive_values, _wrong(tally)) for figures, tally in pairs
        ]
    spots = evaluation.called(population.spots, Fields.ANY_TUMOR)
    values = evaluation.predictive_values(spots, Fields.ANY_TUMOR)
    wrong = spots.index[spots["wrong"]].tolist()
    return lines + [_Line(figures, values, wrong) for figures in headline.spot_figures(population)]


def accuracy(inputs: ExhibitInputs) -> Exhibit:
    model, results = inputs.calling_model, inputs.results
    populations, leading = populations_of(results), headline.leading_population(results)
    lines = {line.figures.unit: line for line in _lines(leading, with_close=True)}
    if not (leading.margins.counted or leading is populations.validation):
        raise NotApplicable(_NONE_COUNTED)
    is_trained_here = results.run and results.run.trained
    how = model.settings.validation_in_words if is_trained_here else "new to the model"
    caption = f"The model's calls against blind histology, {how}, with 95% intervals."
    if leading is populations.validation:
        caption = "The calls on validation patients against blind histology, with 95% intervals."
        if training := _lines(populations.training):
            caption += f" Training patients are {how}."
        lines |= {f"Training, {line.figures.unit.lower()}": line for line in training}
    if populations.everybody.margins.counted:
        caption += f" {margin_words.METHOD}"
    if any(margin.replaces for margin in populations.everybody.margins.counted):
        caption += f" {margin_words.SHAVES}"
    return Exhibit(
        f"{caption} PPV and NPV hold only where tumor is as common as here.",
        Table(
            ["", *_FIGURES, "PPV", "NPV"],
            [
                [name, *_cells(line.figures), *_percents(line.values.ppv, line.values.npv)]
                for name, line in lines.items()
            ],
            {(place, -1): line.wrong for place, line in enumerate(lines.values())},
        ),
    )


def _steps(margins: MarginAccuracy) -> dict[str, Sequence[Margin]]:
    def counted(holds: Callable[[Margin], object]) -> list[Margin]:
        return list(filter(holds, margins.counted))

    return {
        "Margins": margins.margins,
        **{f"Left out: {words}": margins.flow[fate] for fate, words in margin_words.FATES.items()},
        "Counted": margins.counted,
        "Of those, positive": counted(lambda margin: margin.histology.is_positive()),
        "Of those, close": counted(lambda margin: margin.histology.is_close),
        "Of those, shaves": counted(lambda margin: margin.replaces),
        _INDETERMINATE: counted(lambda margin: margin.call == Call.NONE),
        _UNPROBED: [margin for margin in margins.unprobed_positive if not margin.too_late],
        "Positive margins whose spots came too late": [
            margin for margin in margins.unprobed_positive if margin.too_late
        ],
    }


def flow(inputs: ExhibitInputs) -> Exhibit:
    _ = inputs.calling_model
    cohorts = _cohorts(inputs.results)
    columns = [_steps(population.margins) for population in cohorts.values()]
    always = "Counted", "Of those, positive", _INDETERMINATE, _UNPROBED
    steps = [step for step in columns[0] if step in always or any(own[step] for own in columns)]
    tallies = [population.margins.by_patient().judged for population in cohorts.values()]
    rows = [
        ["Patients measured", *(f"{len(own.patients):,}" for own in cohorts.values())],
        ["Patients counted", *(f"{len(judged):,}" for judged in tallies)],
    ]
    links = CellLinks()
    for step in steps:
        links |= {(len(rows), at): _targets(own[step]) for at, own in enumerate(columns, 1)}
        rows.append([step, *(f"{len(own[step]):,}" for own in columns)])
    if erased := inputs.results.snapshot.erased_patients:
        rows.append([f"Besides these, patients erased: {erased:,}", *[""] * len(columns)])
    return Exhibit(
        "Every margin that was probed, or has histology, is either counted or left out for the "
        "first reason that applies. It counts with the calls that were seen.",
        Table(["Step", *cohorts], rows, links),
    )


def _by_value(results: Results, patients: Iterable[int], detail: str) -> dict[str, set[int]]:
    """Group patients by one detail, whatever its case. Those without it come last."""
    details, groups, spelled = results.snapshot.patient_details, defaultdict(set), dict[str, str]()
    for patient in sorted(patients):
        value = getattr(details[patient], detail) if patient in details else ""
        groups[spelled.setdefault(value.casefold(), value)].add(patient)
    order = sorted(groups, key=lambda value: (not value, value[:1] not in "<≤", natural(value)))
    return {value or _NOT_GIVEN: groups[value] for value in order} if any(groups) else {}


def who(inputs: ExhibitInputs) -> Exhibit:
    results = inputs.results
    cohorts = {name: own.patients for name, own in _cohorts(results).items()}
    everybody = set[int]().union(*cohorts.values())
    rows = [["Patients", "", *(f"{len(own):,}" for own in cohorts.values())]]
    for detail, title in DETAIL_TITLES.items():
        for place, (value, having) in enumerate(_by_value(results, everybody, detail).items()):
            sizes = ((len(having & own), len(own)) for own in cohorts.values())
            shares = (f"{size:,} ({size / whole:.0%})" for size, whole in sizes)
            rows.append(["" if place else title, value, *shares])
    if len(rows) == 1:
        raise NotApplicable("No patient who was measured has any details.")
    return Exhibit("The patients who were measured.", Table(["Detail", "", *cohorts], rows))


def by_details(inputs: ExhibitInputs) -> Exhibit:
    _, results = inputs.calling_model, inputs.results
    leading, rows, links = headline.leading_population(results), list[list[str]](), CellLinks()
    is_per_margin = bool(leading.margins.counted)
    for detail, title in DETAIL_TITLES.items():
        first = len(rows)
        for value, patients in _by_value(results, leading.patients, detail).items():
            group = leading.among(patients)
            if (lines := _lines(group)) and bool(group.margins.counted) == is_per_margin:
                links[len(rows), -1] = lines[0].wrong
                name = title if len(rows) == first else ""
                rows.append([name, value, f"{len(patients):,}", *_cells(lines[0].figures)])
    if not rows:
        raise NotApplicable("No patient who counts in the accuracy has any details.")
    among = "validation" if leading is populations_of(results).validation else "held-out"
    return Exhibit(
        f"Accuracy per {'margin' if is_per_margin else 'spot'} in {among} patients, with 95% "
        "intervals. Among many small groups some differ by chance, so take a difference as a "
        "question for another study.",
        Table(["Detail", "", "Patients", *_FIGURES], rows, links),
    )


def validations(inputs: ExhibitInputs) -> Exhibit:
    results, rows = inputs.results, []
    unlocks = " ".join(unlocks_in_words(results.snapshot))
    for past in past_validations(results):
        about = [past.fingerprint, f"{past.threshold:.3g}", f"{len(past.population.patients):,}"]
        figures = headline.best_figures(past.population)
        rows += [[*about, each.unit, *_cells(each)] for each in figures]
    if not rows:
        raise NotApplicable(f"{unlocks} No model with a validation was replaced.".strip())
    return Exhibit(
        f"The validation of each model that was replaced, with 95% intervals. {unlocks}",
        Table(["Model", "Threshold", "Patients", "Counting", *_FIGURES], rows),
    )
