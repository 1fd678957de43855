"""Exhibits of the study's models over time."""

from core.report import colors
from core.report.exhibits.base import Exhibit, ExhibitInputs, NotApplicable, Table
from core.results.results import Results
from core.results.runs import Run
from core.review.opinion import BIN_RANGES, Opinion
from core.words import count, decimal


def _accuracy(run: Run, results: Results) -> str:
    found = run.model.accuracy
    if run.model.verdict != "calls":
        return "makes no calls"
    # Beside the accuracy on some targets, that on all would tell how the others were called.
    if results.left_out or not (found.accuracy and found.auc):
        return ""
    is_current = results.run is not None and results.run.seq == run.seq
    if not run.trained and (run.stop or (is_current and not results.is_covered)):
        return "does not apply here"
    return f"{found.accuracy.value:.1%}, AUC {found.auc.value:.3f}"


def _describe(run: Run, results: Results) -> list[str]:
    model = run.model
    chosen, reader = model.settings, results.snapshot.readers[run.record.stamp.reader]
    bands = sorted({band for network in model.panel.values() for band in network.bands_cm})
    settings = [
        f"{chosen.labels_in_words}, {chosen.validation_in_words}",
        f"seed {chosen.seed}",
        model.p_tumor_source,
        f"threshold {model.threshold:.3g}",
        f"{chosen.components} components, {chosen.hidden_units} units",
        ("bands by variance " if chosen.bands_by_variance else "bands ")
        + " ".join(f"{band:g}" for band in bands),
        *(f"without {low:g}–{high:g}" for low, high in chosen.excluded_cm),
    ]
    data = f"{model.healthy.count} {model.classes[0]}, {model.tumor.count} {model.classes[1]}"
    if model.patients:
        data += f", {count(model.patients, 'patient')}"
    made = f"{'Trained' if run.trained else 'Loaded'} {run.record.stamp.when} by {reader}"
    return [
        model.title,
        made,
        "; ".join(settings),
        f"{data}; {model.grid}",
        _accuracy(run, results),
    ]


def models(inputs: ExhibitInputs) -> Exhibit:
    _ = inputs.model
    rows = [_describe(run, inputs.results) for run in inputs.runs]
    return Exhibit(
        "Every model that this study has had, the current one first, with its held-out accuracy on "
        "pure fields at the time of training.",
        Table(["Model", "Made", "Settings", "Training spectra", "Accuracy"], rows[::-1]),
    )


def _bin(opinion: Opinion | None) -> str:
    if opinion is None or opinion.bin is None:
        return "indeterminate" if opinion and opinion.problem else "none"
    return f"{BIN_RANGES[opinion.bin]} ({decimal(opinion.p_tumor)})"


def changed_bins(inputs: ExhibitInputs) -> Exhibit:
    if len(inputs.runs) < 2:
        raise NotApplicable("This compares a model with the one before it, and there is none.")
    pairs = [(row, inputs.runs[-2].opinion_of(row.target)) for row in inputs.rows]
    changed = [(row, was) for row, was in pairs if was and was.bin != row.bin]
    if not changed:
        raise NotApplicable(
            "No target is in another range of probability than under the previous model."
        )
    swatches = {
        (place, column): colors.BIN_FILL[number]
        for place, (row, was) in enumerate(changed)
        for column, number in ((2, was.bin), (3, row.bin))
        if number
    }
    return Exhibit(
        f"Under the current model, {count(len(changed), 'target is', 'targets are')} in another "
        "range of probability than under the one before.",
        Table(
            ["Target", "Patient", "Probability before", "Probability now"],
            [[row.target.label, row.patient, _bin(was), _bin(row.opinion)] for row, was in changed],
            {(place, -1): [row.key] for place, (row, _) in enumerate(changed)},
            swatches,
        ),
    )
