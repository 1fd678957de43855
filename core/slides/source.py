"""One interface for every kind of slide file."""

from dataclasses import dataclass
from typing import Protocol

from PIL import Image

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in the pixels of some level."""
Scale = tuple[float, float]
"""Microns per full-resolution pixel, in x and y."""

PLAUSIBLE_MPP = (0.05, 20.0)
DEFAULT_TILE_PX = 256


class Unreadable(Exception):
    """A part of a slide could not be decoded. The rest may be fine."""


@dataclass(frozen=True)
class Level:
    width: int
    height: int
    downsample: float


@dataclass(frozen=True)
class Layout:
    levels: tuple[Level, ...]
    mpp: Scale | None
    bounds_px: Box
    tile_px: int = DEFAULT_TILE_PX
    icc_profile: bytes | None = None
    series: str = ""
    """Shared by the several files of one DICOM slide."""


class Source(Protocol):
    layout: Layout

    def read(self, level: int, box: Box) -> Image.Image:
        """RGB, for a box inside the level. Any thread may call."""


def plausible(mpp_x: object, mpp_y: object) -> Scale | None:
    """A file's scale, unless it is missing or is really a printer's, such as 72 dpi."""
    try:
        x, y = float(str(mpp_x)), float(str(mpp_y))
    except ValueError:
        return None
    low, high = PLAUSIBLE_MPP
    return (x, y) if low <= min(x, y) and max(x, y) <= high and 0.25 <= x / y <= 4 else None


def tile_size(width: int, height: int) -> int:
    """The file's own where it is handy, so that a tile is decoded once and fails alone."""
    return width if width == height and 128 <= width <= 512 else DEFAULT_TILE_PX


def joined(size: tuple[int, int], parts: dict[tuple[int, int], Image.Image]) -> Image.Image:
    """Parts by their top left corners, on white. One that fills it all is not copied."""
    if len(parts) == 1 and (0, 0) in parts and parts[0, 0].size == size:
        return parts[0, 0]
    image = Image.new("RGB", size, "white")
    for corner, part in parts.items():
        image.paste(part, corner)
    return image
