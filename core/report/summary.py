"""A study in a few lines, or as data."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from core.metrics import Accuracy, Estimate
from core.models.confounding import Confounding
from core.report import wording
from core.report.headline import DEFAULT_WIDTH, headline, notes_without_headline
from core.report.locks import lock_state
from core.report.map_summary import map_lines, maps_data
from core.report.validation_data import spot_data, validation_data
from core.results import evaluation
from core.results.columns import PAPERS
from core.results.evaluation import Fields
from core.results.hindsight import Hindsight
from core.results.results import Counts, Results
from core.review.opinion import BIN_RANGES
from core.words import count, listing


def contents(counts: Counts) -> str:
    parts = count(counts.patients, "patient"), count(counts.slides, "slide")
    return (
        f"{count(counts.targets, 'target')} ({counts.spectra:,} with a spectrum, "
        f"{counts.with_reference:,} with a reference grade), {', '.join(parts)}"
    )


def _threshold_in_words(results: Results) -> str:
    assert results.model
    new = results.model.threshold
    opinions = (row.opinion for row in results.rows.values())
    used = {opinion.threshold for opinion in opinions if opinion and opinion.call is not None}
    if used <= {new}:
        return f"above {new:.3g} is a tumor signal"
    return (
        f"above {new:.3g} is a tumor signal in new patients, and held-out targets have their own "
        f"fold's threshold, from {min(used):.3g} to {max(used):.3g}"
    )


def model_in_words(results: Results) -> str:
    if results.run is None:
        return "No model has been trained or loaded."
    model, stamp = results.run.model, results.run.record.stamp
    chosen = model.settings
    origin = "trained" if results.run.trained else "loaded"
    ranges = listing(f"{low:g}–{high:g}" for low, high in chosen.excluded_cm)
    without = f" without {ranges}" if ranges else ""
    words = (
        f"In use: {model.title_and_use}, {origin} {stamp.when}; labels from "
        f"{chosen.labels_in_words}, {chosen.validation_in_words}, seed {chosen.seed}, "
        f"{model.grid}{without}."
    )
    if model.verdict == "calls":
        threshold = _threshold_in_words(results)
        words += f" The probability of tumor is from the {model.p_tumor_source}; {threshold}."
        if wanted := chosen.wanted_sensitivity:
            among = "positive margins" if chosen.sensitivity_by_margin else "spots with tumor"
            words += f" The threshold was chosen to find {wanted:.0%} of {among}."
    return f"{words} {lock_state(results.snapshot)}." if results.snapshot.lock else words


def _shares_in_words(shares: dict[str, Estimate | None]) -> list[str]:
    return [f"{name} {share.percent()}" for name, share in shares.items() if share]


def accuracy_in_words(found: Accuracy) -> str:
    if not found.accuracy:
        return "not measured, for lack of held-out calls on targets with such grades"
    parts = _shares_in_words(
        {
            "sensitivity": found.sensitivity,
            "specificity": found.specificity,
            "accuracy": found.accuracy,
        }
    )
    parts += [f"AUC {found.auc.decimal()}"] if found.auc else []
    return f"{', '.join(parts)}; on {found.tumor:,} tumor and {found.healthy:,} healthy targets"


def accuracy_lines(results: Results) -> list[str]:
    """Word the accuracy for any tumor and for pure fields, and what became of every target."""
    table, lines = results.counted, []
    for fields in evaluation.fields_in(table):
        found = accuracy_in_words(evaluation.accuracy(table, fields))
        lines.append(f"{wording.FIELDS_DEFINED[fields]}: {found}.")
        values = evaluation.predictive_values(table, fields)
        if fields == Fields.ANY_TUMOR and values.prevalence is not None:
            shares = {
                "“Tumor signal” right (PPV)": values.ppv,
                "“No tumor signal” right (NPV)": values.npv,
            }
            lines.append(
                f"With tumor in {values.prevalence:.0%} of these fields: "
                f"{', '.join(_shares_in_words(shares))}."
            )
    if Fields.PURE in evaluation.fields_in(table):
        lines.append(wording.MIXED_FIELDS)
    if results.withdrawn:
        found = accuracy_in_words(evaluation.accuracy(results.table, Fields.ANY_TUMOR))
        lines.append(f"{wording.WITH_REPLACEMENTS}, for any tumor: {found}.")
    return [*lines, wording.flow_in_words(results)]


def _comparison_lines(results: Results) -> list[str]:
    compared = evaluation.comparison(results.counted, Fields.ANY_TUMOR)
    lines = ["Held-out AUC for any tumor, and its difference from the model's:"] if compared else []
    for name in wording.scores_in_order(compared):
        method = compared[name]
        beside = (
            ""
            if method.is_headline or not method.difference
            else f", {method.difference.decimal()}"
        )
        lines.append(f"  {wording.score_title(name)}: {method.auc:.3f}{beside}")
    return lines


def _makes_calls(results: Results) -> bool:
    return results.model is not None and results.model.verdict == "calls"


def _headline_lines(results: Results, width: int) -> tuple[list[str], list[str]]:
    """Return what the summary leads with, and what only follows the accuracy per spot."""
    leading = headline(results, width)
    if leading is None:
        return notes_without_headline(results), []
    if not leading.is_more_than_spots:
        return [], leading.notes
    figures = (each.in_words for each in (*leading.figures, *leading.further))
    return [
        f"{leading.title}, with 95% intervals:",
        *(f"  {line}" for line in (*figures, *leading.notes)),
    ], []


def summary_lines(results: Results, each_map: bool = True, width: int = DEFAULT_WIDTH) -> list[str]:
    """Without `each_map`, it holds only totals, and so discloses no result."""
    counts, (leading, after_spots) = results.counts, _headline_lines(results, width)
    name = f"{results.name} (simulated)" if results.simulated else results.name
    maps = count(len(results.maps), "map")
    if results.maps and not (results.rows or results.withdrawn):
        first = f"{name}: {maps}, and no targets"
        return [
            first,
            model_in_words(results),
            *results.warnings,
            *leading,
            *map_lines(results, each_map),
            *results.remarks,
        ]
    first = f"{name}: {contents(counts)}{f', {maps}' if results.maps else ''}"
    lines = [first, model_in_words(results), *results.warnings, *leading]
    if _makes_calls(results):
        bins = (f"{size:,} at {BIN_RANGES[number]}" for number, size in counts.bins.items())
        lines.append(f"Targets by P(tumor): {', '.join(bins)}")
    flagged = ", ".join(f"{flag} {number}" for flag, number in counts.flags.items() if number)
    lines.append(f"Flags: {flagged or 'none'}")
    lines.append(
        f"Decided in review: {counts.adjudicated}; flagged and not decided: {counts.waiting}"
    )
    if _makes_calls(results):
        lines.append("Held-out accuracy per spot, against the blind reference, with 95% intervals:")
        lines += [f"  {line}" for line in (*accuracy_lines(results), *after_spots)]
        for column, title in wording.other_standards(results).items():
            found = evaluation.accuracy(results.counted, Fields.ANY_TUMOR, column)
            lines.append(f"{title}, for any tumor: {accuracy_in_words(found)}.")
    if results.model:
        lines += _comparison_lines(results)
    return lines + map_lines(results, each_map) + results.remarks


def _confounding_data(found: Confounding, results: Results) -> dict[str, Any]:
    model_auc = None if results.left_out else found.model_auc
    return asdict(found) | {"model_auc": model_auc, "is_confounded": found.is_confounded}


def _model_data(results: Results) -> dict[str, Any] | None:
    model = results.model
    if model is None:
        return None
    return {
        **asdict(model.settings),
        "name": model.name,
        "fingerprint": model.fingerprint,
        "threshold": model.threshold,
        "grid_cm": [model.grid.start_cm, model.grid.end_cm],
        "verdict": model.verdict,
        "has_gate": model.has_gate,
        "stopped": results.stop.name.lower() if results.stop else None,
        "label_auc": None if results.left_out else model.label_auc,
        "p_tumor_from": model.p_tumor_source if _makes_calls(results) else None,
        "confounding": model.confounding and _confounding_data(model.confounding, results),
        "v_er_threshold": model.thresholds and model.thresholds.v_er_sigma,
    }


def _kappa_data(results: Results) -> list[dict[str, Any]]:
    return [
        {
            "readers": [results.snapshot.readers[key] for key in pair.readers],
            "kappa": pair.kappa and pair.kappa.value,
            "low": pair.kappa and pair.kappa.low,
            "high": pair.kappa and pair.kappa.high,
        }
        for pair in evaluation.reader_pairs(results.table)
    ]


def summary_data(results: Results, width: int = DEFAULT_WIDTH) -> dict[str, Any]:
    table, calls = results.counted, _makes_calls(results)
    others = wording.other_standards(results) if calls else {}
    rates = evaluation.detection_rates(table) if calls else {}
    compared = evaluation.comparison(table, Fields.ANY_TUMOR)
    return {
        "study": results.name,
        "simulated": results.simulated,
        **asdict(results.counts),
        "model": _model_data(results),
        **validation_data(results, width),
        "any_tumor": spot_data(table, Fields.ANY_TUMOR) if calls else None,
        "accuracy": spot_data(table, Fields.PURE) if calls else None,
        "with_replacements": (
            spot_data(results.table, Fields.ANY_TUMOR) if calls and results.withdrawn else None
        ),
        "after_disclosure": asdict(Hindsight.of(results)),
        "flow": {fate: len(keys) for fate, keys in evaluation.flow(table).items()},
        "no_calls": {name: len(keys) for name, keys in evaluation.no_calls_by_class(table).items()},
        "other_accuracy": {
            title: asdict(evaluation.accuracy(table, Fields.PURE, column))
            for column, title in others.items()
        },
        "network_auc": {n: area for n, area in evaluation.aucs(table).items() if n != PAPERS},
        "comparison": {name: asdict(method) for name, method in compared.items()},
        "detection_rate": {grade: rate and asdict(rate) for grade, rate in rates.items()},
        "kappa": _kappa_data(results),
        **maps_data(results),
        "out_of_date": bool(results.out_of_date),
        "decisions_since_training": results.decisions_since_training,
        "warnings": results.warnings + results.remarks,
    }
