"""Regions: points called tumor that touch, by a side or a corner, and cover a least area."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.maps.alignment import Alignment, transformed
from core.maps.raster import NO_POINT, Raster
from core.slides.frames import Point
from core.slides.shapes import Category, Drawing, Form

DEFAULT_LEAST_MM2 = 1.0
_LEAST_POINTS_WITHOUT_SCALE = 4
_ENOUGH_OF_A_MAP = 0.1
"""This share of a map is a region however small the map is."""
_FEWEST_HEALTHY_PATIENTS = 5
_SELDOM = 0.1


@dataclass(frozen=True)
class ToInk:
    """The shortest way from a region to one margin's ink."""

    margin: str
    """Empty for ink that names no margin."""
    distance_um: float
    """From the region's edge."""
    error_um: float
    """The alignment's."""
    region_px: Point
    ink_px: Point


@dataclass(frozen=True, eq=False)
class Region:
    """Points called tumor that touch each other."""

    number: int
    """From 1, for the largest."""
    points: IntArray
    area_mm2: float | None
    """On the slide once the map is aligned, and else as measured. None without any scale."""
    center_mm: Point
    to_ink: tuple[ToInk, ...]
    """For each margin inked on the map's slide, nearest first."""
    _cells_mm: FloatArray

    @cached_property
    def outline_mm(self) -> Any:
        """The region's outline on the map, as a shapely geometry."""
        import shapely

        return shapely.union_all(shapely.polygons(self._cells_mm))


def _patches(raster: Raster, tumor: BoolArray) -> tuple[IntArray, IntArray]:
    """Number the patches of touching tumor pixels from 1. Returns that picture and their sizes."""
    from scipy.ndimage import label

    numbers, _ = label(raster.spread(tumor, False), np.ones((3, 3)))
    return numbers, np.bincount(numbers.ravel())[1:]


def _pixel_mm2(raster: Raster) -> float:
    return raster.pixel_mm[0] * raster.pixel_mm[1]


def in_regions(raster: Raster, tumor: BoolArray, least_mm2: float, has_scale: bool) -> BoolArray:
    """Return which of the tumor points lie in a patch that is large enough to be a region.

    Areas are as measured, so that aligning a map cannot make or unmake a region.
    """
    found = np.zeros(len(tumor), bool)
    if not tumor.any():
        return found
    numbers, pixels = _patches(raster, tumor)
    least = least_mm2 / _pixel_mm2(raster) if has_scale else _LEAST_POINTS_WITHOUT_SCALE
    least = min(least, _ENOUGH_OF_A_MAP * (raster.index != NO_POINT).sum())
    is_region = np.append(False, pixels >= least * (1 - 1e-9))
    found[raster.index[is_region[numbers]]] = True
    return found


def least_false_free_mm2(raster: Raster, false_calls: BoolArray) -> float:
    """Return the least area that no patch of these calls reaches. One point is never enough."""
    largest = _patches(raster, false_calls)[1].max(initial=0)
    pixels_a_point = (raster.index != NO_POINT).sum() / len(false_calls)
    return float((max(largest, pixels_a_point) + pixels_a_point) * _pixel_mm2(raster))


def least_region_mm2(needed_by_patient: Collection[float]) -> float | None:
    """Choose the area at which a new patient's healthy tissue seldom shows a region.

    Give each held-out patient's `least_false_free_mm2`. Too few of them give None.
    """
    patients = len(needed_by_patient)
    if patients < _FEWEST_HEALTHY_PATIENTS:
        return None
    rank = min(math.ceil((1 - _SELDOM) * (patients + 1)), patients)
    return sorted(needed_by_patient)[rank - 1]


def find_regions(
    raster: Raster,
    tumor: BoolArray,
    has_scale: bool = True,
    alignment: Alignment | None = None,
    drawings: Iterable[Drawing] = (),
) -> list[Region]:
    """Group the tumor points into regions, largest first.

    `drawings` are those on the aligned slide.
    """
    if not tumor.any():
        return []
    numbers, pixels = _patches(raster, tumor)
    pixel_mm2 = _pixel_mm2(raster) * (alignment.area_ratio if alignment else 1)
    has_scale = alignment.has_scale if alignment else has_scale
    owners, cells_mm = _stretches(raster, numbers)
    rows, columns = np.nonzero(numbers)
    of_pixel = numbers[rows, columns] - 1
    middles = np.column_stack([np.bincount(of_pixel, at) / pixels for at in (columns, rows)])
    centers_mm = transformed(raster.to_map_mm, middles + 0.5).tolist()
    points = _by_owner(of_pixel, raster.index[rows, columns])
    to_ink: list[list[ToInk]] = [[] for _ in pixels]
    if alignment and has_scale:
        for margin, ink_um in _inks_um(drawings, alignment).items():
            ways = _ways_to(margin, ink_um, owners, cells_mm, alignment)
            for own, way in zip(to_ink, ways, strict=True):
                own.append(way)
    cells = _by_owner(owners, cells_mm)
    return [
        Region(
            number,
            np.unique(points[at]),
            float(pixels[at] * pixel_mm2) if has_scale else None,
            tuple(centers_mm[at]),
            tuple(sorted(to_ink[at], key=lambda way: way.distance_um)),
            cells[at],
        )
        for number, at in enumerate(np.argsort(-pixels, kind="stable").tolist(), 1)
    ]


def _by_owner(owners: IntArray, values: Any) -> list[Any]:
    """Split the values into a group for each owner, in the order of the owners' numbers."""
    return np.split(values[np.argsort(owners, kind="stable")], np.bincount(owners).cumsum()[:-1])


def _stretches(raster: Raster, numbers: IntArray) -> tuple[IntArray, FloatArray]:
    """Return the region and the corners of each unbroken run of tumor pixels in a row."""
    edges = np.diff((numbers > 0).astype(np.int8), axis=1, prepend=0, append=0)
    (top, left), (_, right) = np.nonzero(edges == 1), np.nonzero(edges == -1)
    corners = np.array([[left, top], [right, top], [right, top + 1], [left, top + 1]])
    return numbers[top, left] - 1, transformed(raster.to_map_mm, corners.transpose(2, 0, 1))


def _inks_um(drawings: Iterable[Drawing], alignment: Alignment) -> dict[str, Any]:
    """Return each margin's ink as straight segments."""
    import shapely

    lines: dict[str, list[FloatArray]] = {}
    for drawing in drawings:
        if drawing.category == Category.INK and drawing.shape.form in (Form.LINE, Form.OUTLINE):
            strokes = (stroke * alignment.mpp for stroke in drawing.shape.strokes_px())
            lines.setdefault(drawing.margin, []).extend(strokes)
    return {
        margin: shapely.linestrings(np.concatenate([np.stack([s[:-1], s[1:]], 1) for s in strokes]))
        for margin, strokes in lines.items()
    }


def _ways_to(
    margin: str, segments_um: Any, owners: IntArray, cells_mm: FloatArray, alignment: Alignment
) -> list[ToInk]:
    """Return the shortest way from each region to this margin's ink."""
    import shapely

    cells_um = shapely.polygons(alignment.to_slide_px(cells_mm) * alignment.mpp)
    (_, segment), distances = shapely.STRtree(segments_um).query_nearest(
        cells_um, return_distance=True, all_matches=False
    )
    order = np.lexsort([distances, owners])
    best = order[np.unique(owners[order], return_index=True)[1]]
    lines = shapely.shortest_line(cells_um[best], segments_um[segment[best]])
    ends_px = (shapely.get_coordinates(lines) / alignment.mpp).reshape(-1, 2, 2).tolist()
    return [
        ToInk(margin, distance, alignment.error_um, tuple(start), tuple(end))
        for distance, (start, end) in zip(distances[best].tolist(), ends_px, strict=True)
    ]
