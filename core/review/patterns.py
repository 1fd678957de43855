"""The line or grid in which targets were measured, and which of them to find on the slide."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.review.lines import along_mm
from core.study.records import Target
from core.words import count, listing

_THINNEST_GRID = 0.07
"""Breadth over length. Three corners of a thinner one would not settle an alignment."""
_LEAST_SPREAD_MM = 0.01
_MOST_MISSING = 0.25
"""The share of their numbers that ids may skip, and still be taken to count the spots."""


class Kind(StrEnum):
    LINE = "line"
    GRID = "grid"


@dataclass(frozen=True, eq=False)
class Pattern:
    kind: Kind
    targets: tuple[Target, ...]
    """In id order."""
    points: FloatArray
    """Where each was: in mm on the stage if `is_staged`, and otherwise in steps."""
    is_staged: bool
    corners: tuple[int, ...]
    """The indexes of the targets to click, in order: a line's ends, or three corners of a grid."""
    note: str = ""
    """What was assumed or left out."""

    @property
    def corner_labels(self) -> list[str]:
        return [self.targets[index].label for index in self.corners]


def _ends(points: FloatArray) -> tuple[int, int]:
    first = int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmax())
    other = int(np.linalg.norm(points - points[first], axis=1).argmax())
    return min(first, other), max(first, other)


def along_and_aside(points: FloatArray, start: int, end: int) -> tuple[FloatArray, FloatArray]:
    """Return each point's place along and beside the way between two of them, in its lengths."""
    z = points @ np.array([1, 1j])
    shares = (z - z[start]) / (z[end] - z[start])
    return shares.real, shares.imag


def _grid_corners(points: FloatArray) -> tuple[int, ...] | None:
    """Return the first three points that span about as much as any do. None if it is too thin."""
    ends = _ends(points)
    aside = along_and_aside(points, *ends)[1]
    if np.abs(aside).max() < _THINNEST_GRID:
        return None
    outermost = sorted({*ends, int(aside.argmin()), int(aside.argmax())})
    areas = {
        three: abs(np.linalg.det(points[list(three[1:])] - points[three[0]]))
        for three in combinations(outermost, 3)
    }
    return next(three for three, area in areas.items() if area >= 0.9 * max(areas.values()))


def _staged(targets: Sequence[Target]) -> tuple[tuple[Target, ...], FloatArray, str] | None:
    """Return those with stage positions, the positions and a note, if most have a telling one."""
    staged = tuple(target for target in targets if target.details.stage_mm)
    points_mm = np.array([target.details.stage_mm for target in staged], float)
    if 2 * len(staged) <= len(targets) or np.ptp(points_mm, axis=0).max() < _LEAST_SPREAD_MM:
        return None
    others = [target.label for target in targets if not target.details.stage_mm]
    note = f"Left out for want of a stage position: {listing(others, 3)}." if others else ""
    return staged, points_mm, note


def _steps(targets: Sequence[Target]) -> tuple[list[int], str]:
    """Return how many steps from the first each target was, going by the ids, and a note.

    A repeat shares its spot's step. A number that the ids skip, as for a failed spot, keeps one.
    """
    spot_of: dict[int, int] = {}
    for target in sorted(targets, key=lambda target: target.key):
        spot_of[target.key] = spot_of.get(target.details.repeat_of or 0, target.key)
    spots = [target for target in targets if spot_of[target.key] == target.key]
    ids = [re.fullmatch(r"(.*?)(\d{1,9})(\D*)", spot.label) for spot in spots]
    numbers = [int(found[2]) for found in ids if found]
    is_one_series = len({(found[1], found[3]) for found in ids if found}) == 1
    missing = max(numbers) - min(numbers) + 1 - len(spots) if numbers else 0
    note, steps = "", list(range(len(spots)))
    skips_a_few = 0 < missing <= max(1, _MOST_MISSING * (len(spots) + missing))
    if is_one_series and len(set(numbers)) == len(spots) and skips_a_few:
        steps = [number - min(numbers) for number in numbers]
        note = f"A gap is left for {count(missing, 'number')} that the ids skip."
    step_of = {spot.key: step for spot, step in zip(spots, steps, strict=True)}
    return [step_of[spot_of[target.key]] for target in targets], note


def line_of(targets: Sequence[Target]) -> Pattern:
    """Return the targets, given in id order, as a line. Raise UserError if they are none."""
    if staged := _staged(targets):
        those, points_mm, note = staged
        if _grid_corners(points_mm) and along_mm(points_mm) is None:
            raise UserError(
                "By their stage positions these targets are not in a line. Choose those of one "
                "row, or place them as a grid."
            )
        return Pattern(Kind.LINE, those, points_mm, True, _ends(points_mm), note)
    steps, note = _steps(targets)
    if len(set(steps)) < 2:
        raise UserError("A line takes at least two spots.")
    points = np.column_stack([steps, np.zeros(len(steps))])
    return Pattern(Kind.LINE, tuple(targets), points, False, _ends(points), note)


def usual_row_length(targets: Sequence[Target]) -> int:
    """Return the row length of the squarest grid, with whole rows if there is such a one."""
    spots = max(_steps(targets)[0], default=0) + 1
    squarest = max(2, math.ceil(math.sqrt(spots)))
    return next((n for n in range(squarest, spots // 2 + 1) if spots % n == 0), squarest)


def grid_of(targets: Sequence[Target], row_length: int, back_and_forth: bool = False) -> Pattern:
    """Return the targets, given in id order, as a grid. Raise UserError if they are none.

    The length and the direction of the rows matter only without stage positions.
    """
    if staged := _staged(targets):
        those, points, note = staged
    else:
        those, (steps, note) = tuple(targets), _steps(targets)
        rows, columns = np.divmod(np.array(steps, int), row_length)
        is_reversed = back_and_forth & (rows % 2 == 1)
        points = np.column_stack([np.where(is_reversed, row_length - 1 - columns, columns), rows])
    if len(np.unique(points, axis=0)) < 3 or (corners := _grid_corners(points)) is None:
        raise UserError(
            "These targets make no grid, or too narrow a one. Place each row as a line."
        )
    return Pattern(Kind.GRID, those, points.astype(float), bool(staged), corners, note)


def has_stage_positions(targets: Sequence[Target]) -> bool:
    return _staged(targets) is not None
