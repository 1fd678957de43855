"""What a map adds to its case. The words that name regions are slow for a large map."""

import hashlib
from dataclasses import astuple

import numpy as np

from core.results.map_results import MapResult
from core.results.map_words import (
    area_in_words,
    nearest_to_ink,
    scattered_in_words,
    to_ink_in_words,
)
from core.review.opinion import Source
from core.slides.shapes import TUMOR_CATEGORIES, Form
from core.words import count


def tumor_points(result: MapResult) -> int:
    return int(result.scores.tumor.sum()) if result.scores else 0


def has_region(result: MapResult) -> bool:
    return bool(result.in_regions.any())


def no_call_points(result: MapResult) -> int:
    """Count the points without a call: all of them, until the map is scored."""
    return int(result.scores.no_call.sum()) if result.scores else result.record.points


def has_tumor_outline(result: MapResult) -> bool:
    """Return whether the map's slide has an outline of tumor.

    Before the map is aligned, any of its patient's slides counts.
    """
    snapshot, placed, patient = result.snapshot, result.on_slide, result.record.patient
    patients_slides = {
        slide.key for slide in snapshot.slides.values() if patient and slide.patient == patient
    }
    slides = {placed.slide.key} if placed else patients_slides
    return any(
        drawn.slide in slides
        and drawn.drawing.category in TUMOR_CATEGORIES
        and drawn.drawing.shape.form == Form.OUTLINE
        for drawn in snapshot.annotations.values()
    )


def named(result: MapResult) -> str:
    margin = result.record.details.margin
    return f"map {result.record.label} ({margin})" if margin else f"map {result.record.label}"


def regions_in_words(result: MapResult) -> str:
    in_all = " in all" if len(result.regions) > 1 else ""
    return f"{count(len(result.regions), 'region')}, {area_in_words(*result.regions)}{in_all}"


def tumor_findings(maps: list[MapResult]) -> list[str]:
    said = []
    for result in filter(has_region, maps):
        ways = nearest_to_ink(result.regions)
        nearest = [way for way in ways if way.distance_um <= ways[0].distance_um + way.error_um]
        facts = ", ".join([regions_in_words(result), *map(to_ink_in_words, nearest)])
        said.append(f"tumor signal on {named(result)}: {facts}")
    return said


def scattered_findings(maps: list[MapResult]) -> list[str]:
    """Only for a map without a region, which would otherwise seem to have no call of tumor."""
    return [
        f"no region on {named(result)}, but a tumor signal at {scattered_in_words(result)}"
        for result in maps
        if result.scattered_points and not has_region(result)
    ]


def histology_findings(maps: list[MapResult]) -> list[str]:
    uncalled = (result for result in maps if not has_region(result) and has_tumor_outline(result))
    what = {True: "no region", False: "no tumor signal"}
    return [
        f"histology shows tumor, and {named(result)} has {what[tumor_points(result) > 0]}"
        for result in uncalled
        if result.scores
    ]


def no_call_findings(maps: list[MapResult]) -> list[str]:
    said = []
    for result in filter(no_call_points, maps):
        none, points = no_call_points(result), result.record.points
        which = "all" if none == points else f"{none:,}"
        state = "indeterminate" if result.scores else "no result yet"
        said.append(f"{state} at {which} of the {points:,} points of {named(result)}")
    return said


def cautions(result: MapResult) -> list[str]:
    if result.scored and result.scored.source == Source.SEEN:
        return [
            f"The model was trained on this patient, so on {named(result)} it may only repeat what "
            "it was taught."
        ]
    return []


def facts(result: MapResult) -> list[object]:
    """List all that a map's part of the report depends on, besides slides and annotations."""
    details, scores, placed = result.record.details, result.scores, result.on_slide
    p_tumor = np.nan_to_num(scores.p_tumor, nan=-1).astype("<f4").tobytes() if scores else b""
    return [
        [details.label, details.specimen, details.margin, result.record.digest],
        [hashlib.sha256(p_tumor).hexdigest(), scores.threshold] if scores else None,
        [placed.slide.fingerprint, *map(astuple, placed.placing.landmarks)] if placed else None,
    ]
