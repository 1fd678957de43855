"""Annotations from an earlier version whose class must be checked before a margin is trusted."""

import re
from collections.abc import Iterable

from core.slides.class_words import bears_on_a_margin
from core.slides.qupath_classes import category_of
from core.slides.shapes import Category, Drawing
from core.study.records import Annotation, StudySettings
from core.words import count, listing


def likely_category(drawing: Drawing, settings: StudySettings) -> Category | None:
    """Return what an unchecked drawing's label says that it is, or None if it does not tell."""
    category = category_of(drawing.label, settings.class_answers)
    if drawing.category == Category.IN_SITU:
        return category if category in (Category.IN_SITU, Category.LCIS) else None
    named = re.fullmatch(r"(.+?) \((.+)\)", drawing.label)  # a name, and then its class
    if category is None and named and not bears_on_a_margin(named[1]):
        return category_of(named[2], settings.class_answers)
    return category


def unchecked(annotations: Iterable[Annotation], settings: StudySettings) -> list[Annotation]:
    seqs = set(settings.unchecked_annotations)
    return [
        annotation
        for annotation in annotations
        if annotation.stamp.seq in seqs
        and likely_category(annotation.drawing, settings) != annotation.drawing.category
    ]


def in_words(drawing: Drawing) -> str:
    if drawing.category == Category.OTHER:
        return f'"{drawing.label}"'
    return f'in situ "{drawing.label}"' if drawing.label else "in situ"


def caution(annotations: list[Annotation]) -> str:
    """Say why the margins cannot be trusted while these annotations are unchecked."""
    drawings = [annotation.drawing for annotation in annotations]
    unknown = dict.fromkeys(in_words(d) for d in drawings if d.category == Category.OTHER)
    doubts = [f"did not count {listing(unknown, 4)} as tumor or ink"] if unknown else []
    if any(drawing.category == Category.IN_SITU for drawing in drawings):
        doubts.append("did not tell LCIS from DCIS")
    return (
        f"The margins may be wrong: an earlier version {', and '.join(doubts)}. Check the class "
        f"of {count(len(drawings), 'annotation')} on the patient's case."
    )
