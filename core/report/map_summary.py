"""A study's maps in a few lines, or as data."""

from dataclasses import asdict
from typing import Any

import numpy as np

from core.maps.regions import Region, ToInk
from core.maps.scores import MapScores
from core.words import count, listing
from core.workflow.map_accuracy import MapAccuracy, OverPatients, map_accuracy
from core.workflow.map_results import MapResult
from core.workflow.results import Results


def area_in_words(region: Region) -> str:
    if region.area_mm2 is None:
        return count(len(region.points), "point")
    return f"{region.area_mm2:.0f} mm²" if region.area_mm2 >= 10 else f"{region.area_mm2:.2g} mm²"


def to_ink_in_words(way: ToInk) -> str:
    """Rounded down, so that 1.96 mm does not read as the 2 mm of a guideline."""
    ink, microns = f"the {way.margin} ink" if way.margin else "the ink", round(way.distance_um, 6)
    if microns < 10:
        return f"under 0.01 mm from {ink}" if microns else f"reaches {ink}"
    mm = f"{microns // 10 / 100:.2f}" if microns < 1000 else f"{microns // 100 / 10:.1f}"
    return f"{mm} mm from {ink}"


def _commonest_problem(scores: MapScores) -> str:
    return scores.reasons[int(np.bincount(scores.reason[scores.reason > 0]).argmax())]


def calls_in_words(one: MapResult) -> str:
    """Never "clear": a map's points do not cover the tissue between them."""
    scores, points = one.scores, one.record.points
    if scores is None or not scores.makes_calls:
        return f"{count(points, 'point')}, {'with no calls' if scores else 'not scored'}."
    tumor, no_call = int(scores.tumor.sum()), int(scores.no_call.sum())
    if no_call == points:
        return f"no call at any of its {points:,} points. {_commonest_problem(scores)}"
    said = f"no tumor called at {points - no_call:,} of its {points:,} points"
    if regions := one.regions:
        said = (
            f"tumor called at {tumor:,} of its {points:,} points, in "
            f"{count(len(regions), 'region')}{', the largest' if len(regions) > 1 else ''} of "
            f"{area_in_words(regions[0])}"
        )
        if ways := [region.to_ink[0] for region in regions if region.to_ink]:
            said += f"; nearest: {to_ink_in_words(min(ways, key=lambda way: way.distance_um))}"
    if no_call:
        return f"{said}; no call at {no_call:,}. Most often: {_commonest_problem(scores)}"
    return f"{said}."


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


def _accuracy_lines(found: MapAccuracy) -> list[str]:
    lines = []
    if patients := found.patients:
        shares = {
            "sensitivity": over_patients_in_words(found.sensitivity),
            "specificity": over_patients_in_words(found.specificity),
            "AUC": over_patients_in_words(found.auc, ".3f"),
        }
        figures = listing(f"{name} {words}" for name, words in shares.items() if words)
        lines.append(
            "Maps against their blind outlines, held out by patient (mean of "
            f"{count(len(patients), 'patient')}, lowest to highest): {figures or 'not measured'}; "
            f"on {sum(one.tumor for one in patients):,} tumor and "
            f"{sum(one.healthy for one in patients):,} healthy points, and "
            f"{sum(one.no_call for one in patients):,} more with no call."
        )
    return [*lines, *filter(None, [left_out_in_words(found)])]


def map_lines(results: Results) -> list[str]:
    lines = []
    for one in results.maps.values():
        lines.append(f"{one.title[0].upper()}{one.title[1:]}: {calls_in_words(one)}")
        if placed := one.on_slide:
            alignment = placed.alignment
            lines.append(
                f"  {placed.slide.name}: {alignment.in_words} {alignment.caution}".rstrip()
            )
    found = map_accuracy(results.maps.values())
    return lines + (_accuracy_lines(found) if found else [])


def _map_data(one: MapResult) -> dict[str, Any]:
    scores, alignment = one.scores, one.on_slide.alignment if one.on_slide else None
    return {
        "map": one.record.label,
        "patient": one.patient,
        "points": one.record.points,
        "tumor": int(scores.tumor.sum()) if scores else None,
        "no_call": int(scores.no_call.sum()) if scores else None,
        "alignment_error_um": alignment.error_um if alignment and alignment.has_scale else None,
        "regions": [
            {
                "points": len(region.points),
                "area_mm2": region.area_mm2,
                "to_ink_um": {way.margin: way.distance_um for way in region.to_ink},
            }
            for region in one.regions
        ],
    }


def maps_data(results: Results) -> dict[str, Any]:
    found = map_accuracy(results.maps.values())
    return {
        "maps": [_map_data(one) for one in results.maps.values()],
        "map_accuracy": found and asdict(found),
    }
