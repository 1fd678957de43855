"""From stage positions to slide positions, by a fitted shift, rotation, scale and mirror."""

from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.slides.source import Scale

MIN_POINTS = 3
_MIN_BREADTH = 0.05


@dataclass(frozen=True)
class Registration:
    """A fit from the stage to the slide.

    As complex numbers: slide_um = factor × stage_um + shift_um, after any mirroring.
    """

    factor: complex
    shift_um: complex
    mirrored: bool
    mpp: Scale
    error_um: float
    """The root mean square miss, allowing for the two points' worth that the fit absorbs."""

    @property
    def scale(self) -> float:
        return abs(self.factor)

    @property
    def rotation_degrees(self) -> float:
        return float(np.angle(self.factor, deg=True))

    def to_slide_px(self, stage_mm: FloatArray) -> FloatArray:
        placed = self.factor * _complex(stage_mm * 1000, self.mirrored) + self.shift_um
        return np.asarray(np.column_stack([placed.real, placed.imag]) / self.mpp)


def _complex(points: FloatArray, mirrored: bool = False) -> np.ndarray:
    return np.asarray(points @ np.array([1, -1j if mirrored else 1j]))


def register(stage_mm: FloatArray, slide_px: FloatArray, mpp: Scale) -> Registration:
    if len(stage_mm) < MIN_POINTS:
        raise UserError(
            f"Place at least {MIN_POINTS} targets that have stage positions on this slide by hand; "
            f"{len(stage_mm)} are placed so far."
        )
    for points in (stage_mm, slide_px * mpp):
        length, breadth = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if breadth <= _MIN_BREADTH * length:
            raise UserError(
                "The placed targets lie on a line, so the fit is ambiguous: the section could be "
                "mirrored about it. Place them as a line, or place one more by hand, well "
                "away from it."
            )
    goal = _complex(slide_px * mpp)

    def fit(mirrored: bool) -> Registration:
        start = _complex(stage_mm * 1000, mirrored)
        design = np.column_stack([start, np.ones(len(start))])
        factor, shift = np.linalg.lstsq(design, goal)[0]
        missed = np.abs(factor * start + shift - goal)
        error_um = float(np.sqrt((missed**2).sum() / (len(start) - 2)))
        return Registration(complex(factor), complex(shift), mirrored, mpp, error_um)

    return min(fit(False), fit(True), key=lambda fitted: fitted.error_um)
