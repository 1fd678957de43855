"""How near tumor comes to the ink, by the outlines and ink lines on a patient's slides."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from core.review.margins import face_of
from core.slides.frames import Point, length_um
from core.slides.shapes import TUMOR_CATEGORIES, Category, Form, Shape, nearest_px
from core.slides.source import Scale
from core.study.on_slides import slides_of
from core.study.records import Annotation, SlideRecord
from core.study.snapshot import Snapshot
from core.words import millimeters

_FINEST_UM, _COARSEST_UM = 10, 50
"""No hand follows an edge closer than a cell's width, and a gap past the second is meant."""
_LEAST_ERROR_PX = 2


@dataclass(frozen=True)
class InkDistance:
    margin: str
    """Empty for ink that names no margin."""
    category: Category
    """Invasive, in situ, or tumor where the outline does not say which."""
    distance_um: float | None
    """0 is tumor on ink, also for a gap within the error. None where the slide has no scale."""
    error_um: float
    slide: int
    tumor_px: Point
    ink_px: Point

    @property
    def in_words(self) -> str:
        if self.distance_um is None:
            return "no scale"
        return millimeters(self.distance_um, self.error_um) if self.distance_um else "on ink"


def error_um(shapes: Iterable[Shape], mpp: Scale | None) -> float:
    """Return how precisely shapes were drawn, in pixels where the slide has no scale.

    A line is known no better than its vertices are apart, since they were set at that zoom.
    """
    if mpp is None:
        return _LEAST_ERROR_PX
    spacing_um = max(
        np.median(np.linalg.norm(np.diff(stroke_px * mpp, axis=0), axis=1))
        for shape in shapes
        for stroke_px in shape.strokes_px()
    )
    return max(float(np.clip(spacing_um, _FINEST_UM, _COARSEST_UM)), _LEAST_ERROR_PX * max(mpp))


def distances_on(slide: SlideRecord, annotations: Iterable[Annotation]) -> list[InkDistance]:
    """Return the shortest distance on a slide for each margin and kind of tumor.

    An outline of ink counts by its edge.
    """
    tumors: dict[Category, list[Shape]] = defaultdict(list)
    inks: dict[str, list[Shape]] = defaultdict(list)
    for drawing in (
        annotation.drawing for annotation in annotations if annotation.slide == slide.key
    ):
        form = drawing.shape.form
        if drawing.category in TUMOR_CATEGORIES and form == Form.OUTLINE:
            tumors[drawing.category].append(drawing.shape)
        elif drawing.category == Category.INK and form in (Form.LINE, Form.OUTLINE):
            inks[drawing.margin].append(drawing.shape)
    found, mpp = [], slide.mpp or (1, 1)
    for margin, lines in inks.items():
        for category, outlines in tumors.items():
            areas, edges = [shape.geometry for shape in outlines], [line.edge for line in lines]
            ends = nearest_px(areas, edges, mpp)
            gap_um, error = length_um(*ends, mpp), error_um([*outlines, *lines], slide.mpp)
            distance_um = 0 if gap_um < error else gap_um if slide.mpp else None
            found.append(InkDistance(margin, category, distance_um, error, slide.key, *ends))
    return found


def _nearness(distance: InkDistance) -> tuple[bool, float]:
    """Sort ink on tumor first, then unknown distances, since they could be the shortest."""
    return distance.distance_um != 0, distance.distance_um or 0


def shortest(distances: Iterable[InkDistance]) -> list[InkDistance]:
    """Return the shortest distance for each margin and kind of tumor, sorted by both."""
    nearest_last = sorted(distances, key=_nearness, reverse=True)
    found = {
        (face_of(distance.margin), TUMOR_CATEGORIES.index(distance.category)): distance
        for distance in nearest_last
    }
    return [found[key] for key in sorted(found)]


def tumor_to_ink(snapshot: Snapshot, patient: int | None) -> list[InkDistance]:
    """Return the distances from tumor to ink on each of the patient's slides."""
    drawn = snapshot.annotations.values()
    return [
        distance
        for slide in slides_of(snapshot, patient)
        for distance in distances_on(slide, drawn)
    ]
