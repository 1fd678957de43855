"""Finding the patients whose targets lie along a line, as from tumor out to healthy tissue."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray
from core.review.worklist import Row
from core.study.records import QUINTILES

MIN_POINTS = 4
_MOST_ASIDE_OF_LENGTH = 0.1
_MOST_ASIDE_OF_STEP = 0.4
"""Under a half, so that the two rows of a narrow grid are no line."""


@dataclass(frozen=True)
class TargetLine:
    distance_mm: dict[int, float]
    """By target key and in order, from the end that is more like tumor."""


def along_mm(points_mm: FloatArray) -> FloatArray | None:
    """Return each point's place along the line through them all, or None if there is no line."""
    distinct = np.unique(points_mm.round(2), axis=0)
    if len(distinct) < MIN_POINTS:
        return None
    center = distinct.mean(axis=0)
    directions = np.linalg.svd(distinct - center, full_matrices=False)[2]
    along, aside = directions @ (distinct - center).T
    step = np.median(np.diff(np.sort(along)))
    limit = min(_MOST_ASIDE_OF_LENGTH * np.ptp(along), _MOST_ASIDE_OF_STEP * step)
    return np.asarray(points_mm @ directions[0]) if np.abs(aside).max() <= limit else None


def _tumor_share(row: Row) -> float | None:
    grade = row.grades.reference
    return grade / 100 if grade is not None and grade in QUINTILES else row.p_tumor


def _line(points_mm: dict[Row, tuple[float, float]]) -> TargetLine | None:
    along = along_mm(np.array(list(points_mm.values()))) if points_mm else None
    if along is None:
        return None
    shares = np.array([_tumor_share(row) for row in points_mm], float)
    known = np.isfinite(shares)
    if known.any() and (along[known] - along[known].mean()) @ shares[known] > 0:
        along = -along
    rows = list(points_mm)
    distances = {rows[index].key: float(along[index] - along.min()) for index in np.argsort(along)}
    return TargetLine(distances)


def _of_specimen(rows: Sequence[Row]) -> Iterator[TargetLine]:
    staged = {row: row.target.details.stage_mm for row in rows if row.target.details.stage_mm}
    if line := _line(staged):
        yield line
        return
    placed: dict[int, dict[Row, tuple[float, float]]] = defaultdict(dict)
    for row in rows:
        if row.slide and row.slide.mpp and (at := row.position):
            mpp_x, mpp_y = row.slide.mpp
            placed[row.slide.key][row] = at.x_px * mpp_x / 1000, at.y_px * mpp_y / 1000
    yield from filter(None, map(_line, placed.values()))


def lines_of(rows: Iterable[Row]) -> Iterator[TargetLine]:
    """Yield each specimen's lines, by stage position or else by position on a scaled slide."""
    specimens = defaultdict(list)
    for row in rows:
        specimens[row.target.patient, row.target.details.specimen].append(row)
    for specimen_rows in specimens.values():
        yield from _of_specimen(specimen_rows)
