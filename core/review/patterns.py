"""The line or grid in which targets were measured, and which of them to find on the slide."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, pairwise

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.review.lines import along_mm
from core.study.records import Target
from core.words import count, listing

_THINNEST_GRID = 0.07
"""Breadth over length. Three corners of a thinner one would not settle an alignment."""
_LEAST_SPREAD_MM = 0.01
_NUMBERED = re.compile(r"(.*?)(\d{1,9})\D*")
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


def _numbers_skipped(before: Target, after: Target) -> int:
    """Return how many numbers lie between two ids of one series, such as T2 and T5."""
    first, second = (_NUMBERED.fullmatch(target.label) for target in (before, after))
    if not (first and second) or first[1].casefold() != second[1].casefold():
        return 0
    return max(0, int(second[2]) - int(first[2]) - 1)


def _stepped(targets: Sequence[Target]) -> tuple[tuple[Target, ...], list[int], str]:
    """Return those whose place the ids tell, each one's steps from the first, and a note.

    A repeat shares its spot's step, whatever its id. A number that the ids skip, as for a failed
    spot, keeps one.
    """
    spots = [n for n, target in enumerate(targets) if not target.details.repeat_of]
    run = targets[spots[0] : spots[-1] + 1] if spots else []
    skips = {after.key: _numbers_skipped(before, after) for before, after in pairwise(run)}
    missing = sum(skips.values())
    leaves_gaps = missing <= max(1, _MOST_MISSING * (len(spots) + missing))
    step, step_of = 0, {}
    for target in run:
        step += skips.get(target.key, 0) if leaves_gaps else 0
        if not target.details.repeat_of:
            step_of[target.key] = step
            step += 1
    for target in sorted(targets, key=lambda target: target.key):
        if (repeated := target.details.repeat_of) and repeated in step_of:
            step_of[target.key] = step_of[repeated]
    notes = []
    if missing:
        skipped = f"{count(missing, 'number')} that the ids skip"
        notes.append(f"{'A' if leaves_gaps else 'No'} gap is left for {skipped}.")
    if strays := [target.label for target in targets if target.key not in step_of]:
        notes.append(f"Left out for repeating a spot that is not here: {listing(strays, 3)}.")
    known = tuple(target for target in targets if target.key in step_of)
    return known, [step_of[target.key] for target in known], " ".join(notes)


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
    those, steps, note = _stepped(targets)
    if len(set(steps)) < 2:
        raise UserError("A line takes at least two spots.")
    points = np.column_stack([steps, np.zeros(len(steps))])
    return Pattern(Kind.LINE, those, points, False, _ends(points), note)


def usual_row_length(targets: Sequence[Target]) -> int:
    """Return the row length of the squarest grid, with whole rows if there is such a one."""
    spots = max(_stepped(targets)[1], default=0) + 1
    squarest = max(2, math.ceil(math.sqrt(spots)))
    return next((n for n in range(squarest, spots // 2 + 1) if spots % n == 0), squarest)


def grid_of(targets: Sequence[Target], row_length: int, back_and_forth: bool = False) -> Pattern:
    """Return the targets, given in id order, as a grid. Raise UserError if they are none.

    The length and the direction of the rows matter only without stage positions.
    """
    if staged := _staged(targets):
        those, points, note = staged
    else:
        those, steps, note = _stepped(targets)
        rows, columns = np.divmod(np.array(steps, int), row_length)
        is_reversed = back_and_forth & (rows % 2 == 1)
        points = np.column_stack([np.where(is_reversed, row_length - 1 - columns, columns), rows])
        # The corners of three rows are the same either way, so no click can tell.
        if second := [target.label for target, row in zip(those, rows, strict=True) if row == 1]:
            way = "back" if back_and_forth else "the same way"
            note = f"The second row, from {second[0]}, is taken to run {way}. {note}".strip()
    if len(np.unique(points, axis=0)) < 3 or (corners := _grid_corners(points)) is None:
        raise UserError(
            "These targets make no grid, or too narrow a one. Place each row as a line."
        )
    return Pattern(Kind.GRID, those, points.astype(float), bool(staged), corners, note)


def has_stage_positions(targets: Sequence[Target]) -> bool:
    return _staged(targets) is not None
