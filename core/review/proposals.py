"""What outlines propose for a margin's histology, and what one typed value does to the others."""

from collections.abc import Iterable
from dataclasses import replace

from core.review.ink import InkDistance
from core.slides.shapes import Category
from core.study.margin_records import Distance, Histology, MarginFinding
from core.words import rounded_down_mm

CLOSE_UNDER_MM = 2


def _as_stated(distance: InkDistance | None) -> Distance | None:
    if distance is None or distance.distance_um is None:
        return None
    if distance.distance_um == 0:
        return Distance(0)
    mm, step_mm = rounded_down_mm(distance.distance_um, distance.error_um)
    return Distance(mm) if mm else Distance(step_mm, "<")


def proposed_finding(ink: Iterable[InkDistance]) -> MarginFinding | None:
    """Propose a finding from one margin's shortest distances, one for each kind of tumor.

    An outline of just "tumor" counts for the histology, but is neither invasive nor DCIS. Where
    nothing is outlined there is no proposal: that does not show that there is no tumor.
    """
    nearest = {distance.category: distance for distance in ink}
    known = [found for found in map(_as_stated, nearest.values()) if found]
    invasive, dcis = (_as_stated(nearest.get(c)) for c in (Category.INVASIVE, Category.IN_SITU))
    if any(distance.is_on_ink for distance in known):
        is_told = any(distance and distance.is_on_ink for distance in (invasive, dcis))
        return MarginFinding(Histology.POSITIVE, *((invasive, dcis) if is_told else ()))
    if not known or len(known) < len(nearest):
        return None
    is_close = any(distance.mm < CLOSE_UNDER_MM or distance.bound for distance in known)
    return MarginFinding(Histology.CLOSE if is_close else Histology.NEGATIVE, invasive, dcis)


def with_histology(
    histology: Histology, invasive: Distance | None, dcis: Distance | None
) -> MarginFinding:
    """Return the finding once its histology is chosen. Only a positive one stays "on ink"."""
    if histology == Histology.POSITIVE:
        return MarginFinding(histology, invasive, dcis)
    kept = (None if distance and distance.is_on_ink else distance for distance in (invasive, dcis))
    return MarginFinding(histology, *kept)


def with_distances(
    was: MarginFinding | None, invasive: Distance | None, dcis: Distance | None
) -> MarginFinding | None:
    """Return the finding once a distance is typed, or None if its histology must be asked for."""
    if any(distance and distance.is_on_ink for distance in (invasive, dcis)):
        return MarginFinding(Histology.POSITIVE, invasive, dcis)
    return replace(was, invasive=invasive, dcis=dcis) if was else None
