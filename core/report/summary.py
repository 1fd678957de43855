"""A study in a few lines, or as data."""

from dataclasses import asdict
from typing import Any

from core.metrics import Accuracy
from core.review.flags import Flag
from core.words import count, listing
from core.workflow import evaluation
from core.workflow.results import Counts, Results


def contents(counts: Counts) -> str:
    parts = count(counts.patients, "patient"), count(counts.slides, "slide")
    return (
        f"{count(counts.targets, 'target')} ({counts.spectra:,} with a spectrum, "
        f"{counts.with_reference:,} with a reference grade), {', '.join(parts)}"
    )


def model_in_words(results: Results) -> str:
    if results.run is None:
        return "No model has been trained or loaded."
    model, stamp = results.run.model, results.run.record.stamp
    chosen = model.settings
    origin = "Trained" if results.run.trained else "Loaded"
    ranges = listing(f"{low:g}–{high:g}" for low, high in chosen.excluded_cm)
    without = f" without {ranges}" if ranges else ""
    words = (
        f"{origin} {stamp.when}; labels from {chosen.labels_in_words}, "
        f"{chosen.validation_in_words}, seed {chosen.seed}, {model.grid}{without}."
    )
    if model.verdict == "calls":
        words += f" P(tumor) is from the {model.p_tumor_source};"
        words += f" above {chosen.threshold:g} is called tumor."
    return words


def accuracy_in_words(found: Accuracy) -> str:
    shares = {
        "accuracy": found.accuracy,
        "sensitivity": found.sensitivity,
        "specificity": found.specificity,
    }
    parts = [f"{name} {share.percent()}" for name, share in shares.items() if share]
    parts += [f"AUC {found.auc.decimal()}"] if found.auc else []
    if not parts:
        return "not measured, for lack of held-out targets graded 0% or 100%"
    return f"{', '.join(parts)}; on {found.tumor} tumor and {found.healthy} healthy targets"


def _makes_calls(results: Results) -> bool:
    return results.model is not None and results.model.verdict == "calls"


def summary_lines(results: Results) -> list[str]:
    counts = results.counts
    lines = [f"{results.name}{' (simulated)' * results.simulated}: {contents(counts)}"]
    lines += [model_in_words(results), *results.warnings]
    if _makes_calls(results):
        lines.append("Targets in bins 1 to 5: " + ", ".join(map(str, counts.bins.values())))
    flagged = ", ".join(f"{flag} {number}" for flag, number in counts.flags.items() if number)
    lines.append(f"Flags: {flagged or 'none'}")
    lines.append(f"Adjudicated: {counts.adjudicated}; still to decide: {counts.waiting}")
    if _makes_calls(results):
        lines.append("Held-out accuracy, with 95% intervals, against:")
        for name, found in evaluation.accuracies(results).items():
            lines.append(f"  {name}: {accuracy_in_words(found)}")
        lines.append(
            f"  Left out: {count(counts.flags[Flag.NO_CALL], 'no-call')}, and "
            f"{count(counts.flags[Flag.READERS_DIFFER], 'target')} on which readers differ"
        )
    if areas := evaluation.network_aucs(results):
        lines.append("Held-out AUC: " + ", ".join(f"{n} {area:.3f}" for n, area in areas.items()))
    return lines + results.remarks


def summary_data(results: Results) -> dict[str, Any]:
    model, calls = results.model, _makes_calls(results)
    measured = {n: asdict(a) for n, a in evaluation.accuracies(results).items()} if calls else {}
    table = evaluation.quintile_by_bin(results.rows.values()) if calls else {}
    rates = {grade: evaluation.detection_rate(bins) for grade, bins in table.items()}
    return {
        "study": results.name,
        "simulated": results.simulated,
        **asdict(results.counts),
        "model": model
        and {
            **asdict(model.settings),
            "grid_cm": [model.grid.start_cm, model.grid.end_cm],
            "verdict": model.verdict,
            "label_auc": model.label_auc,
            "p_tumor_from": model.p_tumor_source if calls else None,
            "v_er_threshold": model.thresholds and model.thresholds.v_er_sigma,
        },
        "accuracy": measured.pop(evaluation.HEADLINE, None),
        "other_accuracy": measured,
        "network_auc": evaluation.network_aucs(results),
        "detection_rate": {grade: rate and asdict(rate) for grade, rate in rates.items()},
        "kappa": [{"readers": p.names, "kappa": p.kappa} for p in evaluation.reader_pairs(results)],
        "out_of_date": bool(results.out_of_date),
        "decisions_since_training": results.decisions_since_training,
        "warnings": results.warnings + results.remarks,
    }
