"""A study's maps in a few lines, or as data."""

from dataclasses import asdict
from typing import Any

from core.report.wording import WITH_REPLACEMENTS
from core.results.map_accuracy import MapAccuracy, OverPatients, map_accuracy
from core.results.map_results import MapResult
from core.results.map_words import calls_in_words
from core.results.results import Results
from core.words import count, listing


def over_patients_in_words(found: OverPatients | None, form: str = ".1%") -> str:
    if found is None:
        return ""
    spread = f" ({found.lowest:{form}} to {found.highest:{form}})" if found.patients > 1 else ""
    return f"{found.mean:{form}}{spread}"


def left_out_in_words(found: MapAccuracy) -> str:
    if not found.not_held_out:
        return ""
    return (
        f"Left out, for lack of a patient or because the model learned from that patient: "
        f"{count(found.not_held_out, 'outlined map')}."
    )


def _figures(found: MapAccuracy) -> str:
    shares = {
        "sensitivity": over_patients_in_words(found.sensitivity),
        "specificity": over_patients_in_words(found.specificity),
        "AUC": over_patients_in_words(found.auc, ".3f"),
    }
    return listing(f"{name} {words}" for name, words in shares.items() if words) or "not measured"


def _accuracy_lines(found: MapAccuracy) -> list[str]:
    lines = []
    if patients := found.patients:
        lines.append(
            "Maps against their blind outlines, held out by patient (mean of "
            f"{count(len(patients), 'patient')}, lowest to highest): {_figures(found)}; "
            f"on {sum(patient.tumor for patient in patients):,} tumor and "
            f"{sum(patient.healthy for patient in patients):,} healthy points, and "
            f"{sum(patient.no_call for patient in patients):,} more that are indeterminate."
        )
    return [*lines, *filter(None, [left_out_in_words(found)])]


def map_lines(results: Results, each_map: bool = True) -> list[str]:
    lines = [] if each_map or not results.maps else ["The command summary gives each map's calls."]
    for result in results.maps.values() if each_map else ():
        lines.append(f"{result.title[0].upper()}{result.title[1:]}: {calls_in_words(result)}")
        if placed := result.on_slide:
            alignment = placed.alignment
            lines.append(
                f"  {placed.slide.name}: {alignment.in_words} {alignment.caution}".rstrip()
            )
    if found := map_accuracy(results.counted_maps):
        lines += _accuracy_lines(found)
    now = map_accuracy(results.maps.values(), as_they_are_now=True)
    if now and now.patients and now != found:
        lines.append(f"{WITH_REPLACEMENTS}: {_figures(now)}.")
    return lines


def _map_data(result: MapResult) -> dict[str, Any]:
    scores, alignment = result.scores, result.on_slide.alignment if result.on_slide else None
    return {
        "map": result.record.label,
        "patient": result.patient,
        "points": result.record.points,
        "tumor": int(scores.tumor.sum()) if scores else None,
        "no_call": int(scores.no_call.sum()) if scores else None,
        "scattered": result.scattered_points if scores else None,
        "alignment_error_um": alignment.error_um if alignment and alignment.has_scale else None,
        "regions": [
            {
                "points": len(region.points),
                "area_mm2": region.area_mm2,
                "to_ink_um": {way.margin: way.distance_um for way in region.to_ink},
            }
            for region in result.regions
        ],
    }


def maps_data(results: Results) -> dict[str, Any]:
    found = map_accuracy(results.counted_maps)
    return {
        "maps": [_map_data(result) for result in results.maps.values()],
        "map_accuracy": found and asdict(found),
    }
