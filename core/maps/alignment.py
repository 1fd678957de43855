"""From a map, a grid or a photo to a slide, by an affine fit through pairs of landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import FloatArray
from core.errors import UserError
from core.slides.frames import Point
from core.slides.registration import register
from core.slides.source import Scale

MIN_PAIRS = 3
_MIN_BREADTH = 0.05
_MOST_STRETCH = 1.3
"""Tissue shrinks in processing, but hardly by more than this."""


@dataclass(frozen=True)
class Landmark:
    """One feature of the tissue, as found on the map and on the slide."""

    map_mm: Point
    slide_px: Point


def transformed(matrix: FloatArray, points: ArrayLike) -> FloatArray:
    """Apply a 2 × 3 matrix to one point, or to points of shape (points, 2)."""
    return np.asarray(np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2])


def chained(first: FloatArray, then: FloatArray) -> FloatArray:
    """Return the 2 × 3 matrix that applies `first` and then `then`."""
    return np.asarray(then @ np.vstack([first, [0, 0, 1]]))


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where a map lies on its slide, and how certain that is."""

    matrix: FloatArray
    """2 × 3, from the map's (x, y, 1) in mm to slide pixels."""
    mpp: Scale
    """The slide's own, or for a slide without a scale, what the map implies."""
    error_um: float
    """How far a point may lie from where it is drawn. Never under half a step."""
    misses_um: tuple[float, ...]
    """By how much the fit misses each landmark."""
    has_scale: bool
    """Whether the slide or the map has one. Otherwise no length here means anything."""
    caution: str

    def to_slide_px(self, map_mm: ArrayLike) -> FloatArray:
        return transformed(self.matrix, map_mm)

    def to_map_mm(self, slide_px: ArrayLike) -> FloatArray:
        return transformed(np.linalg.inv(np.vstack([self.matrix, [0, 0, 1]]))[:2], slide_px)

    @property
    def is_mirrored(self) -> bool:
        return bool(np.linalg.det(self.matrix[:, :2]) < 0)

    @property
    def area_ratio(self) -> float:
        """The ratio of an area on the slide to the same area on the map."""
        return float(abs(np.linalg.det(self.matrix[:, :2])) * self.mpp[0] * self.mpp[1] / 1e6)

    @property
    def in_words(self) -> str:
        pairs = len(self.misses_um)
        error = f"about {self.error_um:,.0f} µm" if self.error_um >= 1 else "under 1 µm"
        if not self.has_scale:
            error = f"about {self.error_um / self.mpp[0]:,.0f} px"
        summary = f"Aligned by {pairs} landmarks{', mirrored' if self.is_mirrored else ''}"
        if pairs == MIN_PAIRS:
            return f"{summary}. Three always fit, so an error of {error} is assumed: add a fourth."
        return f"{summary}, with an error of {error}."


def align(
    landmarks: Sequence[Landmark],
    step_mm: float,
    mpp: Scale | None,
    map_has_scale: bool = True,
    subject: str = "map",
) -> Alignment:
    """Fit an alignment through the landmarks. Raises UserError if they do not settle one.

    `subject` names what is aligned. One without a scale has units of its own in place of mm.
    """
    if len(landmarks) < MIN_PAIRS:
        raise UserError(f"Aligning a {subject} takes at least {MIN_PAIRS} pairs of landmarks.")
    map_mm = np.array([landmark.map_mm for landmark in landmarks], float)
    slide_px = np.array([landmark.slide_px for landmark in landmarks], float)
    _check_spread(subject, map_mm, slide_px * (mpp or 1))
    design = np.column_stack([map_mm, np.ones(len(map_mm))])
    matrix = np.linalg.lstsq(design, slide_px)[0].T
    px_per_mm = np.linalg.svd(matrix[:, :2], compute_uv=False)
    if px_per_mm[1] <= _MIN_BREADTH * px_per_mm[0]:
        raise UserError("The landmarks contradict each other. Check that each pair is one feature.")
    implied = 1000 / float(np.sqrt(px_per_mm.prod()))
    scale = mpp or (implied, implied)
    stretch = np.linalg.svd(np.diag(scale) @ matrix[:, :2], compute_uv=False) / 1000
    misses_um = np.linalg.norm((transformed(matrix, map_mm) - slide_px) * scale, axis=1)
    step_um = 1000 * step_mm * float(stretch[0])
    if spare := len(landmarks) - MIN_PAIRS:
        error_um = max(float(np.sqrt(misses_um @ misses_um / spare)), step_um / 2)
    else:  # the fit is exact whatever the truth, so whatever it had to stretch counts as error
        error_um = max(register(map_mm, slide_px, scale).error_um, step_um)
    caution = stretch_caution(stretch[0], stretch[1], subject, mpp is not None and map_has_scale)
    has_scale = mpp is not None or map_has_scale
    return Alignment(matrix, scale, error_um, tuple(misses_um.tolist()), has_scale, caution)


def error_growth(landmarks: Sequence[Landmark], map_mm: FloatArray) -> FloatArray:
    """Return how many times the error each point may be off: 1 among the landmarks, more beyond."""
    design = np.array([(*landmark.map_mm, 1) for landmark in landmarks], float)
    weights = np.column_stack([map_mm, np.ones(len(map_mm))]) @ np.linalg.pinv(design)
    return np.asarray(np.maximum(1, np.linalg.norm(weights, axis=1)))


def _check_spread(subject: str, *sets: FloatArray) -> None:
    """Raise UserError if a set of points has one without a position, or lies on a line."""
    for points in sets:
        if not np.isfinite(points).all():
            raise UserError("A landmark has no position. Place it again.")
        length, breadth = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if breadth <= _MIN_BREADTH * length:
            raise UserError(
                f"The landmarks lie on a line, so the {subject} could be mirrored about it. Add a "
                "pair well away from that line."
            )


def stretch_caution(most: float, least: float, subject: str, sizes_compare: bool = True) -> str:
    """Return a warning if a fit's two stretches are more than tissue would have, or else ""."""
    if most > _MOST_STRETCH * least:
        return (
            f"This stretches the {subject} {most / least:.1f} times as much one way as the other. "
            "Check the clicks."
        )
    if sizes_compare and not 1 / _MOST_STRETCH**2 < most * least < _MOST_STRETCH**2:
        return (
            f"This draws the {subject} at {(most * least) ** 0.5:.2g} times its measured size. "
            "Check the clicks and the slide's scale."
        )
    return ""
