"""Tables of how often the model's calls were right."""

from core.metrics import Accuracy, Estimate, wilson
from core.report import colors, wording
from core.report.exhibits.base import (
    HEADER,
    CellLinks,
    Exhibit,
    ExhibitInputs,
    NotApplicable,
    Table,
    keys,
)
from core.results import evaluation
from core.results.columns import Fate
from core.results.evaluation import Fields
from core.results.results import Results
from core.review.calls import Call
from core.review.opinion import BIN_RANGES, BINS
from core.words import count

NONE_COUNTED = "No target has both a blind grade and a call from a model that never saw it."
_HEADER = ("Tumor / healthy", "Sensitivity", "Specificity", "Accuracy", "AUC")
_MEASURES = (
    "Fields with tumor / without",
    "Tumor that was found (sensitivity)",
    "Healthy fields without a tumor signal (specificity)",
    "“Tumor signal” was right (PPV)",
    "“No tumor signal” was right (NPV)",
    "All calls that were right (accuracy)",
    "Share of fields with tumor (prevalence)",
    "Separation, from 0.5 to 1 (AUC)",
    "Missed tumor",
    "False alarms",
)


def _percent(share: Estimate | None) -> str:
    return share.percent() if share else ""


def _cells(found: Accuracy) -> list[str]:
    return [
        f"{found.tumor:,} / {found.healthy:,}",
        *map(_percent, (found.sensitivity, found.specificity, found.accuracy)),
        found.auc.decimal() if found.auc else "",
    ]


def _in_short(found: Accuracy) -> str:
    shares = {"sensitivity": found.sensitivity, "specificity": found.specificity}
    return ", ".join(f"{name} {share.value:.1%}" for name, share in shares.items() if share)


def _measures(inputs: ExhibitInputs, fields: Fields) -> list[tuple[str, list[int]]]:
    """Return the text of each of `_MEASURES`, and the targets that it leads to."""
    counted = evaluation.called(inputs.counted, fields)
    sizes, sensitivity, specificity, right, auc = _cells(evaluation.accuracy(counted, fields))
    values = evaluation.predictive_values(counted, fields)
    wrong = counted[counted["wrong"]]
    missed, alarms = keys(wrong[wrong["tumor"]]), keys(wrong[wrong["call"]])
    prevalence = "" if values.prevalence is None else f"{values.prevalence:.1%}"
    figures = sensitivity, specificity, _percent(values.ppv), _percent(values.npv), right
    return [
        (sizes, keys(counted)),
        *((figure, []) for figure in (*figures, prevalence, auc)),
        (f"{len(missed):,}", missed),
        (f"{len(alarms):,}", alarms),
    ]


def accuracy(inputs: ExhibitInputs) -> Exhibit:
    model, results = inputs.calling_model, inputs.results
    if evaluation.called(inputs.counted, Fields.ANY_TUMOR).empty:
        raise NotApplicable(f"{NONE_COUNTED} {wording.flow_in_words(results)}")
    kinds = evaluation.fields_in(inputs.counted)
    measured = [_measures(inputs, fields) for fields in kinds]
    trained_here = results.run and results.run.trained
    how = model.settings.validation_in_words if trained_here else "on spectra new to the model"
    caption = [
        f"The model's calls against the blind reference, {how}, with 95% intervals.",
        "PPV and NPV hold only where tumor is as common as here.",
        *([wording.MIXED_FIELDS] if Fields.PURE in kinds else []),
        wording.flow_in_words(results),
    ]
    rows = [[name, *(measures[n][0] for measures in measured)] for n, name in enumerate(_MEASURES)]
    if results.withdrawn:
        now = (evaluation.accuracy(inputs.table, fields) for fields in kinds)
        rows.append([wording.WITH_REPLACEMENTS, *map(_in_short, now)])
    return Exhibit(
        " ".join(caption),
        Table(
            ["Measure", *(wording.FIELDS_DEFINED[fields] for fields in kinds)],
            rows,
            {
                (place, column): behind
                for column, measures in enumerate(measured, 1)
                for place, (_, behind) in enumerate(measures)
            },
        ),
    )


def _steps_in_hindsight(results: Results, counted: list[int]) -> dict[str, list[int]]:
    withdrawn, every = results.withdrawn, results.rows | results.withdrawn
    changed = [key for key in counted if key in withdrawn]
    steps = {
        "removed after the result was seen": [key for key in changed if key not in results.rows],
        "replaced after the result was seen": [key for key in changed if key in results.rows],
        "graded after somebody had seen the result": [
            k for k in counted if every[k].grades.is_late
        ],
    }
    return {f"Of those counted, {step}": targets for step, targets in steps.items() if targets}


def flow(inputs: ExhibitInputs) -> Exhibit:
    _ = inputs.model
    table, fates = inputs.counted, evaluation.flow(inputs.counted)
    counted = evaluation.judged(table, Fields.ANY_TUMOR)
    pure = counted.index.isin(evaluation.judged(table, Fields.PURE).index)
    always = Fate.NO_CALL, Fate.UNGRADED, Fate.READERS_DIFFER
    steps = {"All targets": keys(table)}
    for fate, targets in fates.items():
        if fate != Fate.COUNTED and (targets or fate in always):
            steps[f"Left out: {wording.FATES[fate]}"] = targets
    steps |= {
        f"Of the indeterminate, {wording.NO_CALL_CLASSES[name]}": refused
        for name, refused in evaluation.no_calls_by_class(table).items()
        if refused
    }
    steps["Counted"] = fates[Fate.COUNTED]
    steps["Of those, without tumor (0%)"] = keys(counted[~counted["tumor"]])
    steps["Of those, all tumor (100%)"] = keys(counted[counted["tumor"] & pure])
    steps["Of those, partly tumor, or readers differ on how much"] = keys(counted[~pure])
    steps |= _steps_in_hindsight(inputs.results, keys(counted))
    rows = [[step, f"{len(targets):,}"] for step, targets in steps.items()]
    if erased := inputs.results.snapshot.erased_patients:
        rows.append([f"Besides these: {count(erased, 'patient')} erased, with all targets", ""])
    return Exhibit(
        "Every target is either counted in the accuracy for any tumor, or left out for the first "
        "reason that applies. A target that is excluded, removed or replaced still counts once "
        "its result is known.",
        Table(
            ["Step", "Targets"],
            rows,
            {(place, -1): targets for place, targets in enumerate(steps.values())},
        ),
    )


def other_grades(inputs: ExhibitInputs) -> Exhibit:
    model, results, table = inputs.calling_model, inputs.results, inputs.counted
    rows, links = list[list[str]](), CellLinks()
    for column, title in wording.other_standards(results).items():
        is_mixed = table[column].isin((25, 50, 75)).any()
        for fields in Fields if is_mixed else [Fields.ANY_TUMOR]:
            counted = evaluation.called(table, fields, column)
            if not counted.empty:
                links[len(rows), -1] = keys(counted[counted["wrong"]])
                found = evaluation.accuracy(counted, fields, column)
                rows.append([title, wording.FIELDS[fields], *_cells(found)])
    if results.run and not results.run.trained and results.is_covered and model.accuracy.accuracy:
        title = "The model's own training study"
        if model.any_tumor:
            rows.append([title, wording.FIELDS[Fields.ANY_TUMOR], *_cells(model.any_tumor)])
        rows.append([title, wording.FIELDS[Fields.PURE], *_cells(model.accuracy)])
    if not rows:
        raise NotApplicable("There are no grades besides the reference to measure calls against.")
    return Exhibit(
        "Accuracy against grades other than this study's blind reference, with 95% intervals. "
        "Final grades were given with the result in view, so they flatter the model.",
        Table(["Against", "Counting", *_HEADER], rows, links),
    )


def quintile_by_bin(inputs: ExhibitInputs) -> Exhibit:
    _ = inputs.calling_model
    cells = evaluation.quintile_by_bin(inputs.counted)
    rates = evaluation.detection_rates(inputs.counted)
    rows, links = [], CellLinks()
    for place, grade in enumerate(reversed(cells)):
        sizes = [len(targets) for targets in cells[grade].values()]
        rows.append([f"{grade}% tumor", *map(str, sizes), str(sum(sizes)), _percent(rates[grade])])
        links |= {(place, number): cells[grade][number] for number in BINS}
        links[place, -1] = [key for targets in cells[grade].values() for key in targets]
    if not any(links.values()):
        raise NotApplicable(NONE_COUNTED)
    return Exhibit(
        "How many fields of each reference grade fell in each range of probability, and the share "
        "that gave a tumor signal, with its 95% interval.",
        Table(
            ["Reference", *BIN_RANGES.values(), "Total", Call.TUMOR.words],
            rows,
            links,
            {(HEADER, number): colors.BIN_FILL[number] for number in BINS},
        ),
    )


def per_patient(inputs: ExhibitInputs) -> Exhibit:
    _ = inputs.calling_model
    counted = evaluation.called(inputs.counted, Fields.ANY_TUMOR)
    if counted.empty:
        raise NotApplicable(NONE_COUNTED)
    if counted["patient_key"].isna().all():
        raise NotApplicable("The graded targets have no patient ids.")
    outcomes = counted.assign(
        healthy=~counted["tumor"],
        found=counted["tumor"] & counted["call"],
        cleared=~counted["tumor"] & ~counted["call"],
    ).groupby("patient", sort=False)
    sums = outcomes[["tumor", "healthy", "found", "cleared"]].sum()
    rows, links = list[list[str]](), CellLinks()
    for place, (name, tumor, healthy, found, cleared) in enumerate(sums.itertuples()):
        shares = (found, tumor), (cleared, healthy), (found + cleared, tumor + healthy)
        cells = (_percent(wilson(*share)) for share in shares)
        rows.append([name or "(none)", f"{tumor:,} / {healthy:,}", *cells])
        links[place, -1] = list(outcomes.groups[name])
    return Exhibit(
        "Accuracy for any tumor in each patient, with 95% intervals, shows whether the mistakes "
        "gather in a few.",
        Table(["Patient", *_HEADER[:-1]], rows, links),
    )
