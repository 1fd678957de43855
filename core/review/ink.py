"""How near tumor comes to the ink, by the outlines and ink lines on a patient's slides."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from core.review.annotations import slides_of
from core.slides.frames import Point, length_um
from core.slides.shapes import TUMOR_CATEGORIES, Category, Form, nearest_px
from core.study.records import Annotation, SlideRecord, Snapshot


@dataclass(frozen=True)
class InkDistance:
    margin: str
    """Empty for ink that names no margin."""
    category: Category
    """Invasive, in situ, or tumor where the outline does not say which."""
    distance_um: float | None
    """0 is ink on tumor. None where the slide has no scale, so that it cannot be known."""
    slide: int
    tumor_px: Point
    ink_px: Point

    @property
    def in_words(self) -> str:
        """Rounded down, so that 1.96 mm does not read as the 2 mm of a guideline."""
        if self.distance_um is None:
            return "no scale"
        microns = round(self.distance_um, 6)
        if microns < 10:
            return "under 0.01 mm" if microns else "ink on tumor"
        return (
            f"{microns // 10 / 100:.2f} mm" if microns < 1000 else f"{microns // 100 / 10:.1f} mm"
        )


def distances_on(slide: SlideRecord, annotations: Iterable[Annotation]) -> list[InkDistance]:
    """The shortest for each margin and kind of tumor. An outline of ink counts by its edge."""
    tumors: dict[Category, list[Any]] = defaultdict(list)
    inks: dict[str, list[Any]] = defaultdict(list)
    for drawing in (one.drawing for one in annotations if one.slide == slide.key):
        form = drawing.shape.form
        if drawing.category in TUMOR_CATEGORIES and form == Form.OUTLINE:
            tumors[drawing.category].append(drawing.shape.geometry)
        elif drawing.category == Category.INK and form in (Form.LINE, Form.OUTLINE):
            inks[drawing.margin].append(drawing.shape.edge)
    found = []
    for margin, lines in inks.items():
        for category, outlines in tumors.items():
            ends = nearest_px(outlines, lines, slide.mpp or (1, 1))
            distance_um = length_um(*ends, slide.mpp) if slide.mpp else None
            found.append(InkDistance(margin, category, distance_um, slide.key, *ends))
    return found


def tumor_to_ink(
    study: Snapshot, patient: int | None, annotations: Iterable[Annotation] | None = None
) -> list[InkDistance]:
    """The shortest on any of the patient's slides, by margin and then kind of tumor.

    An unknown distance could be the shortest, so it is the one given.
    """
    drawn = list(study.annotations.values() if annotations is None else annotations)
    every = [one for slide in slides_of(study, patient) for one in distances_on(slide, drawn)]
    every.sort(key=lambda one: -1 if one.distance_um is None else one.distance_um, reverse=True)
    shortest = {(one.margin, TUMOR_CATEGORIES.index(one.category)): one for one in every}
    return [shortest[key] for key in sorted(shortest)]
