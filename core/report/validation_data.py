"""The summary's data on margins, patients, the validation and locks."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from core.results import evaluation
from core.results.evaluation import Fields
from core.results.margin_accuracy import MarginAccuracy, Tally
from core.results.populations import Population, past_validations, populations_of
from core.results.results import Results

if TYPE_CHECKING:
    from pandas import DataFrame

_OF_MARGINS = ("by_margin", "by_patient", "close_as_positive", "margin_flow", "needed")


def spot_data(table: DataFrame, fields: Fields) -> dict[str, Any]:
    found = evaluation.accuracy(table, fields)
    return asdict(found) | asdict(evaluation.predictive_values(table, fields))


def _tally_data(tally: Tally) -> dict[str, Any]:
    return asdict(tally.accuracy) | asdict(tally.predictive_values)


def _both_units(margins: MarginAccuracy, close_too: bool) -> dict[str, Any]:
    return {
        "by_margin": _tally_data(margins.by_margin(close_too)),
        "by_patient": _tally_data(margins.by_patient(close_too)),
    }


def _flow_data(margins: MarginAccuracy) -> dict[str, int]:
    by_margin, by_patient = margins.by_margin(), margins.by_patient()
    return {
        **{fate.value: len(own) for fate, own in margins.flow.items()},
        "indeterminate": by_margin.indeterminate(True) + by_margin.indeterminate(False),
        "indeterminate_positive": by_margin.indeterminate(True),
        "indeterminate_patients": by_patient.indeterminate(True) + by_patient.indeterminate(False),
        "unprobed_positive": len(margins.unprobed_positive),
        "patients_positive_only_uncounted": margins.patients_positive_only_uncounted,
        "patients_alarmed_only_uncounted": margins.patients_alarmed_only_uncounted,
        "patients_found_elsewhere": margins.patients_found_elsewhere,
        "patients_found_in_part": margins.patients_found_in_part,
        "shaves": sum(margin.replaces is not None for margin in margins.counted),
    }


def _margin_data(results: Results, population: Population, width: int) -> dict[str, Any]:
    model, margins = results.model, population.margins
    if not (model and model.verdict == "calls" and results.snapshot.margins.is_in_use):
        return dict.fromkeys(_OF_MARGINS)
    more = margins.by_margin().more_positives_for(width / 100)
    return {
        **_both_units(margins, close_too=False),
        "close_as_positive": _both_units(margins, close_too=True),
        "margin_flow": _flow_data(margins),
        "needed": {"width": width / 100, "more_positive_margins": more},
    }


def _population_data(results: Results, population: Population, width: int) -> dict[str, Any]:
    return {
        "patients": len(population.patients),
        "any_tumor": spot_data(population.spots, Fields.ANY_TUMOR),
        "flow": {fate: len(keys) for fate, keys in evaluation.flow(population.spots).items()},
        **_margin_data(results, population, width),
    }


def validation_data(results: Results, width: int) -> dict[str, Any]:
    """`width` is that of the wanted interval, in percentage points."""
    populations, snapshot = populations_of(results), results.snapshot
    validation = populations.validation
    return {
        "validation": validation and _population_data(results, validation, width),
        **_margin_data(results, populations.everybody, width),
        "locked": snapshot.lock is not None,
        "locks": [
            {
                "locked_utc": lock.stamp.utc,
                "unlocked_utc": lock.unlocked and lock.unlocked.utc,
                "reason": lock.reason,
            }
            for lock in snapshot.locks
        ],
        "earlier_validations": [
            {"fingerprint": past.fingerprint, **_population_data(results, past.population, width)}
            for past in past_validations(results)
        ],
    }
