"""A map's calls and regions in words, the same on screen and on paper."""

from collections.abc import Iterable, Sequence

import numpy as np

from core.maps.regions import Region, ToInk
from core.maps.scores import MapScores
from core.results.coverage import Stop
from core.results.map_results import MapResult
from core.words import count, millimeters

REGION_HEADER = ("Region", "Area", "To ink")
_MOST_LISTED = 6


def area_in_words(*regions: Region) -> str:
    """Return the regions' total area, or their number of points if the map has no scale."""
    if regions[0].area_mm2 is None:
        return count(sum(len(region.points) for region in regions), "point")
    return _square_millimeters(sum(region.area_mm2 or 0 for region in regions))


def _square_millimeters(mm2: float) -> str:
    if mm2 < 0.001:
        return f"{mm2 * 1e6:.3g} µm²"
    return f"{mm2:.0f} mm²" if mm2 >= 10 else f"{mm2:.2g} mm²"


def nearest_to_ink(regions: Iterable[Region]) -> list[ToInk]:
    """Return the shortest way to each margin's ink, nearest first."""
    nearest: dict[str, ToInk] = {}
    for way in sorted(
        (w for region in regions for w in region.to_ink), key=lambda w: w.distance_um
    ):
        nearest.setdefault(way.margin, way)
    return list(nearest.values())


def to_ink_in_words(way: ToInk) -> str:
    ink = f"the {way.margin} ink" if way.margin else "the ink"
    if round(way.distance_um, 6) == 0:
        return f"reaches {ink}"
    return f"{millimeters(way.distance_um, way.error_um)} from {ink}"


def listed_regions(regions: Sequence[Region]) -> list[Region]:
    """Return the largest regions and, however small, those nearest to a margin's ink."""
    nearest = nearest_to_ink(regions)
    return [
        region
        for region in regions
        if region.number <= _MOST_LISTED or any(a is b for a in region.to_ink for b in nearest)
    ]


def region_cells(region: Region, most_margins: int | None = None) -> list[str]:
    return [
        str(region.number),
        area_in_words(region),
        "; ".join(map(to_ink_in_words, region.to_ink[:most_margins])) or "not known",
    ]


def _commonest_problem(scores: MapScores) -> str:
    return scores.reasons[int(np.bincount(scores.reason[scores.reason > 0]).argmax())]


def scattered_in_words(result: MapResult) -> str:
    """As in "5 scattered points, in patches under 1 mm²"."""
    size = f"under {_square_millimeters(result.least_region_mm2)}"
    patches = size if result.record.has_scale else "too small for a region"
    return f"{count(result.scattered_points, 'scattered point')}, in patches {patches}"


def calls_in_words(result: MapResult) -> str:
    """Sum up a map's calls. It never says "clear", since there is tissue between the points."""
    scores, points = result.scores, result.record.points
    if scores is None or not scores.makes_calls:
        return f"{count(points, 'point')}, {'with no calls' if scores else 'not scored'}."
    tumor, no_call = int(result.in_regions.sum()), int(scores.no_call.sum())
    if no_call == points:
        why = Stop.OTHER_TISSUE.reason if result.is_other_tissue else _commonest_problem(scores)
        return f"indeterminate at all of its {points:,} points. {why}"
    said = f"no tumor signal at {points - no_call:,} of its {points:,} points"
    if regions := result.regions:
        said = (
            f"tumor signal at {tumor:,} of its {points:,} points, in "
            f"{count(len(regions), 'region')}{', the largest' if len(regions) > 1 else ''} of "
            f"{area_in_words(regions[0])}"
        )
        if ways := nearest_to_ink(regions):
            verb = "is " if round(ways[0].distance_um, 6) else ""
            said += f". The nearest {verb}{to_ink_in_words(ways[0])}"
        if result.scattered_points:
            said += f". Also at {scattered_in_words(result)}"
    elif result.scattered_points:
        scattered = scattered_in_words(result)
        said = f"no region of tumor in its {points:,} points, but tumor signal at {scattered}"
    if no_call:
        why = _commonest_problem(scores)
        return f"{said}. Indeterminate at {count(no_call, 'point')}; the commonest cause: {why}"
    return f"{said}."
