"""Telling a slide's reduced levels from a label or an overview that is stored among them."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from PIL import Image

from core.slides.source import Box, Level, TileSource, Unreadable

_PLACES, _SAMPLE_PX, _LARGEST_READ_PX = (0.2, 0.5, 0.8), 64, 1024
_LARGEST_LABEL_PIXELS = 2048**2
_OTHER_PICTURE = 20
"""In gray levels, on average. A scanner sharpens and compresses each level by itself."""


def size_of(level: Level) -> tuple[int, int]:
    return level.width, level.height


def sample_boxes(level: Level, side_px: int = _SAMPLE_PX) -> Iterator[Box]:
    """Yield small squares that are spread over the level."""
    for across, down in product(_PLACES, _PLACES):
        left, top = int(across * level.width), int(down * level.height)
        yield left, top, min(left + side_px, level.width), min(top + side_px, level.height)


def difference(first: Image.Image, second: Image.Image) -> float:
    """Return by how many gray levels two pictures of one size differ, on average."""
    return float(np.abs(np.asarray(first, float) - np.asarray(second, float)).mean())


def _darkest_box(source: TileSource, index: int, side_px: int) -> Box | None:
    """Find where a level would have its writing if it were a label, which is as pale as glass."""
    level = source.layout.levels[index]
    across, down = level.width // side_px, level.height // side_px
    if not (across and down) or level.width * level.height > _LARGEST_LABEL_PIXELS:
        return None
    try:
        picture = source.read(index, (0, 0, across * side_px, down * side_px))
    except Unreadable:
        return None
    row, column = divmod(int(np.asarray(picture.convert("L").reduce(side_px)).argmin()), across)
    return column * side_px, row * side_px, (column + 1) * side_px, (row + 1) * side_px


def _is_reduced_from(source: TileSource, index: int, finer_index: int) -> bool:
    level, finer = source.layout.levels[index], source.layout.levels[finer_index]
    if abs(level.height * finer.width - level.width * finer.height) > 2 * sum(size_of(finer)):
        return False
    ratio = finer.width / level.width
    side_px = max(1, min(_SAMPLE_PX, int(_LARGEST_READ_PX / ratio)))
    differences = []
    for box in filter(None, [*sample_boxes(level, side_px), _darkest_box(source, index, side_px)]):
        left, top, right, bottom = (int(edge * ratio) for edge in box)
        try:
            pair = (
                source.read(index, box),
                source.read(finer_index, (left, top, right, min(bottom, finer.height))),
            )
        except Unreadable:
            continue
        differences.append(
            difference(*(image.resize((2, 2), Image.Resampling.BOX) for image in pair))
        )
    return bool(differences) and max(differences) <= _OTHER_PICTURE


def reductions(source: TileSource) -> list[int]:
    """List the first level, and those that show the same picture smaller."""
    kept = [0]
    for index in range(1, len(source.layout.levels)):
        if _is_reduced_from(source, index, kept[-1]):
            kept.append(index)
    return kept
