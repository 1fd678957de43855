"""A map's probability of tumor: on its slide, on the instrument's photo, or alone."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import shapely
from PIL import Image
from scipy.ndimage import binary_erosion

from core.arrays import BoolArray, FloatArray
from core.maps.alignment import chained, transformed
from core.maps.layers import NO_CALL_COLOR, PROBABILITY_RAMP, Layer
from core.report.pdf.gallery import color_key
from core.report.pdf.panels import Panel, draw_class_stroke, draw_stroke, tag_within
from core.report.pdf.pictures import PaintedBox, SlideOpener, draw_image, draw_scale
from core.results.map_results import MapResult
from core.results.map_words import listed_regions, nearest_to_ink, to_ink_in_words
from core.slides.source import Area, Scale
from core.study.on_slides import OnSlide

_PIXELS_PER_POINT = 3
_LEAST_PIXELS_A_CELL = 1.5
_MOST_PIXELS = 2000
_OPACITY = 0.6
_HATCH_STEP = 9
_SURROUNDINGS = 0.06
_IDENTITY = np.eye(2, 3)

_Size = tuple[int, int]


@dataclass(frozen=True, eq=False)
class _Frame:
    """The part of a slide, or of the map's own frame, that the picture shows."""

    from_mm: FloatArray
    box: Area
    um_per_unit: Scale
    backdrop: Callable[[Area, _Size], Image.Image | None] | None = None

    @property
    def size_um(self) -> tuple[float, float]:
        left, top, right, bottom = self.box
        return (right - left) * self.um_per_unit[0], (bottom - top) * self.um_per_unit[1]

    def onto(self, width: float, height: float) -> FloatArray:
        """Return the matrix from the frame to a picture of that size, from its top left corner."""
        left, top, right, bottom = self.box
        across, down = width / (right - left), height / (bottom - top)
        return np.array([[across, 0, -left * across], [0, down, -top * down]])


def _slide_picture(
    slides: SlideOpener, placed: OnSlide, box: Area, size: _Size
) -> Image.Image | None:
    slide = slides.open(placed.slide)
    return slide.picture(box, size).image if slide else None


def _on_slide(result: MapResult, placed: OnSlide, slides: SlideOpener) -> _Frame:
    left, top, right, bottom = result.data.raster.bounds_mm
    corners_px = placed.alignment.to_slide_px(
        [(x, y) for x in (left, right) for y in (top, bottom)]
    )
    shown_px = np.vstack([corners_px, *(way.ink_px for way in nearest_to_ink(result.regions))])
    rim_px = _SURROUNDINGS * np.ptp(shown_px, axis=0)
    box = *(shown_px.min(axis=0) - rim_px).tolist(), *(shown_px.max(axis=0) + rim_px).tolist()
    backdrop = partial(_slide_picture, slides, placed)
    return _Frame(placed.alignment.matrix, box, placed.alignment.mpp, backdrop)


def _photo_picture(result: MapResult, box: Area, size: _Size) -> Image.Image | None:
    if (photo := result.data.photo) is None:
        return None
    image = Image.open(io.BytesIO(photo.jpeg)).convert("RGB")
    px_per_mm = image.width / photo.width_mm, image.height / photo.height_mm
    part = (np.reshape(box, (2, 2)) - (photo.left_mm, photo.top_mm)) * px_per_mm
    how = Image.Transform.EXTENT, part.ravel().tolist(), Image.Resampling.BILINEAR
    return image.transform(size, *how, fillcolor="white")


def _overlaid(
    layer: Layer, tumor: BoolArray, to_pixels: FloatArray, under: Image.Image | None, size: _Size
) -> Any:
    """Draw the layer over a picture. `to_pixels` maps the layer's cells to its pixels.

    The `tumor` cells are dotted, since in gray both ends of the scale are dark.
    """
    to_cells = np.linalg.inv(np.vstack([to_pixels, [0, 0, 1]]))[:2].ravel().tolist()
    rgba, hatched, dotted = (
        np.asarray(Image.fromarray(cells).transform(size, Image.Transform.AFFINE, to_cells))
        for cells in (layer.rgba, layer.hatched.astype(np.uint8), tumor.astype(np.uint8))
    )
    ground = np.asarray((under or Image.new("RGB", size, "white")).convert("RGB"))
    cover = rgba[..., 3:] / 255 * (_OPACITY if under else 1)
    picture = (ground * (1 - cover) + rgba[..., :3] * cover).astype(np.uint8)
    dots = np.logical_and.outer(*(np.arange(side) % _HATCH_STEP < 4 for side in size[::-1]))
    picture[binary_erosion(dotted, iterations=2) & dots] = 255  # no dot may hide a small patch
    stripe = np.add.outer(np.arange(size[1]), np.arange(size[0])) % _HATCH_STEP
    picture[(hatched > 0) & (stripe < 4)] = 255
    picture[(hatched > 0) & (stripe < 3)] = 30
    return Image.fromarray(picture)


def _paint(
    result: MapResult, layer: Layer, frame: _Frame, canvas: Any, width: float, height: float
) -> None:
    from_cells = chained(result.data.raster.to_map_mm, frame.from_mm)
    cell = np.linalg.svd(chained(from_cells, frame.onto(width, height))[:, :2])[1].min()
    # However small its cells, none may be left out: it could be the tumor.
    density = max(_PIXELS_PER_POINT, min(_LEAST_PIXELS_A_CELL / cell, _MOST_PIXELS / width))
    size = math.ceil(width * density), math.ceil(height * density)
    under = frame.backdrop(frame.box, size) if frame.backdrop else None
    assert result.scores
    tumor = result.data.raster.spread(result.scores.tumor, False)
    picture = _overlaid(layer, tumor, chained(from_cells, frame.onto(*size)), under, size)
    draw_image(canvas, picture, width, height)
    to_page = chained(frame.onto(width, height), np.array([[1, 0, 0], [0, -1, height]]))
    for region in listed_regions(result.regions):
        for ring in shapely.get_parts(region.outline_mm.boundary):
            edge = transformed(chained(frame.from_mm, to_page), shapely.get_coordinates(ring))
            draw_stroke(canvas, edge, "#ffffff", 0.6)
    if result.on_slide and frame.from_mm is not _IDENTITY:
        _draw_on_slide(result, result.on_slide, canvas, to_page, (width, height))
    for region in listed_regions(result.regions):
        x, y = transformed(chained(frame.from_mm, to_page), region.center_mm).tolist()
        tag_within(
            canvas, (x, y + 5), str(region.number), (width, height)
        )  # not to hide a small one
    if result.record.has_scale:
        draw_scale(canvas, frame.size_um[0] / width, min(70, width / 3))


def _draw_on_slide(
    result: MapResult, placed: OnSlide, canvas: Any, to_page: FloatArray, size: tuple[float, float]
) -> None:
    for drawn in result.snapshot.annotations.values():
        for stroke in drawn.drawing.shape.strokes_px() if drawn.slide == placed.slide.key else ():
            draw_class_stroke(canvas, transformed(to_page, stroke), drawn.drawing.category)
    for way in nearest_to_ink(result.regions):
        ends = transformed(to_page, [way.region_px, way.ink_px])
        draw_stroke(canvas, ends, "#ffffff", 1.2)
        tag_within(
            canvas, (ends.mean(axis=0) + np.array([0, 6])).tolist(), to_ink_in_words(way), size
        )


def map_panel(result: MapResult, layer: Layer, slides: SlideOpener | None) -> Panel:
    """Return a map's picture. Without `slides`, it shows no pixel of a slide or photo."""
    title, placed = f"Map {result.record.label}", result.on_slide
    if slides and placed:
        title, frame = f"{title} on {placed.slide.name}", _on_slide(result, placed, slides)
    else:
        photo = partial(_photo_picture, result) if slides else None
        frame = _Frame(_IDENTITY, result.data.raster.bounds_mm, (1000, 1000), photo)
    return Panel(title, frame.size_um[0] / frame.size_um[1], partial(_paint, result, layer, frame))


def map_key(width: float) -> PaintedBox:
    words = "0", "", "threshold", "", "1"
    entries = [
        *zip(PROBABILITY_RAMP, words, strict=True),
        (NO_CALL_COLOR, "hatched: indeterminate"),
    ]
    return color_key(
        "Map: a tumor signal is dotted, a region numbered. Probability", entries, width
    )
