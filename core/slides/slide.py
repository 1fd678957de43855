"""A slide as tiles at every halving of its size, in sRGB."""

import io
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageCms, ImageDraw

from core.errors import UserError
from core.files import reading
from core.slides.source import Box, Level, Source, Unreadable, joined

SUFFIXES = frozenset(
    {".svs", ".tif", ".tiff", ".ndpi", ".vms", ".vmu", ".scn", ".mrxs", ".svslide", ".bif", ".czi"}
    | {".dcm", ".jpg", ".jpeg", ".png"}
)
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_START, _JPEG_START = b"\x89PNG", b"\xff\xd8\xff"
_TOLERANCE = 1.02
_BLOCK_PX = 2048

# It logs what it works around in odd files; what it cannot read reaches the user as an error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def _start(path: Path) -> bytes:
    with reading(path), path.open("rb") as file:
        return file.read(132)


def is_slide(path: Path) -> bool:
    start = _start(path)
    by_content = (
        start.startswith((*_TIFF_STARTS, _PNG_START, _JPEG_START)) or start[128:] == b"DICM"
    )
    return by_content or path.suffix.lower() in SUFFIXES


def _open_source(path: Path) -> Source:
    import openslide

    start = _start(path)
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor and not (vendor == "generic-tiff" and _is_ome(path)):
        from core.slides.scanner import ScannerSource

        return ScannerSource(path)
    from core.slides import exported

    try:
        if start.startswith(_TIFF_STARTS):
            return exported.open_tiff(path)
        if start.startswith((_PNG_START, _JPEG_START)):
            return exported.open_picture(path, start.startswith(_PNG_START))
    except UserError:
        raise
    except Exception as error:  # the libraries let every kind out of a damaged file
        raise UserError(f"The image {path} is damaged or incomplete. Copy it again.") from error
    raise UserError(
        f"{path} is not a slide format that Raman Review reads. Export it from the scanner's "
        "program or from QuPath as an OME-TIFF."
    )


def _is_ome(path: Path) -> bool:
    """OpenSlide would read it as one level without a scale."""
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            return bool(tiff.is_ome or tiff.is_imagej or tiff.pages.first.subifds)
    except tifffile.TiffFileError:
        return False


@dataclass(frozen=True)
class TileKey:
    level: int
    column: int
    row: int


@dataclass(frozen=True)
class Picture:
    """Where `damaged`, the unreadable parts are hatched and say so."""

    image: Image.Image
    damaged: bool = False


class Slide:
    """Any thread may read. `levels` adds halvings between and beyond those of the file."""

    def __init__(self, source: Source) -> None:
        self._source, self.layout = source, source.layout
        self.tile_px = self.layout.tile_px
        stored = self.layout.levels
        self.width, self.height = stored[0].width, stored[0].height
        self.levels: list[Level] = []
        self._made_from: list[tuple[int, int]] = []
        for index, level in enumerate(stored):
            factor, limit = 1, stored[index + 1].downsample if index + 1 < len(stored) else math.inf
            while True:
                size = -(-level.width // factor), -(-level.height // factor)
                self.levels.append(Level(*size, level.downsample * factor))
                self._made_from.append((index, factor))
                factor *= 2
                if level.downsample * factor > limit / 1.4 or max(size) <= 2 * self.tile_px:
                    break
        self._to_srgb = _transform(self.layout.icc_profile)

    @classmethod
    def open(cls, path: Path) -> "Slide":
        return cls(_open_source(path))

    def level_for(self, downsample: float) -> int:
        """The coarsest level that is still sharp; 4.0006 serves for 4."""
        fits = [i for i, lv in enumerate(self.levels) if lv.downsample <= downsample * _TOLERANCE]
        return max(fits, default=0)

    def is_costly(self, level: int) -> bool:
        """Whether one tile takes reading a great deal, as where a slide has no pyramid."""
        return self._made_from[level][1] > 8

    def tiles_in(self, level: int, area_px: tuple[float, float, float, float]) -> Iterator[TileKey]:
        """The tiles that touch an area given in full-resolution pixels."""
        size, tile = self.levels[level], self.tile_px
        left, top, right, bottom = (edge / size.downsample for edge in area_px)
        for row in range(max(0, int(top // tile)), math.ceil(min(bottom, size.height) / tile)):
            for column in range(
                max(0, int(left // tile)), math.ceil(min(right, size.width) / tile)
            ):
                yield TileKey(level, column, row)

    def tile(self, key: TileKey) -> Picture:
        level, left, top = self.levels[key.level], key.column * self.tile_px, key.row * self.tile_px
        right, bottom = min(left + self.tile_px, level.width), min(top + self.tile_px, level.height)
        return self._read(key.level, (left, top, right, bottom))

    def picture(self, area_px: tuple[float, float, float, float], size: tuple[int, int]) -> Picture:
        """An area in full-resolution pixels, resized. What lies off the slide is gray."""
        index = self.level_for(min((area_px[2 + i] - area_px[i]) / size[i] for i in (0, 1)))
        level = self.levels[index]
        x0, y0, x1, y1 = (edge / level.downsample for edge in area_px)
        left, top, right, bottom = math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)
        canvas, damaged = Image.new("RGB", (right - left, bottom - top), "#d9d9d9"), False
        box = max(left, 0), max(top, 0), min(right, level.width), min(bottom, level.height)
        if box[0] < box[2] and box[1] < box[3]:
            part = self._read(index, box)
            canvas.paste(part.image, (box[0] - left, box[1] - top))
            damaged = part.damaged
        exact = (x0 - left, y0 - top, x1 - left, y1 - top)
        return Picture(canvas.resize(size, Image.Resampling.BICUBIC, exact), damaged)

    def _read(self, level: int, box: Box) -> Picture:
        stored, factor = self._made_from[level]
        size = self.layout.levels[stored]
        left, top = box[0] * factor, box[1] * factor
        whole = left, top, min(box[2] * factor, size.width), min(box[3] * factor, size.height)
        parts, damaged = {}, False
        for block in _blocks(whole, max(_BLOCK_PX, factor)):
            part = self._read_stored(stored, block)
            at = (block[0] - left) // factor, (block[1] - top) // factor
            parts[at] = part.image.reduce(factor) if factor > 1 else part.image
            damaged |= part.damaged
        image = joined((box[2] - box[0], box[3] - box[1]), parts)
        if self._to_srgb:
            ImageCms.applyTransform(image, self._to_srgb, inPlace=True)
        return Picture(image, damaged)

    def _read_stored(self, level: int, box: Box) -> Picture:
        try:
            return Picture(self._source.read(level, box))
        except Unreadable:
            size = box[2] - box[0], box[3] - box[1]
        if max(size) <= self.tile_px:
            return Picture(_hatched(size), damaged=True)
        parts = {
            (block[0] - box[0], block[1] - box[1]): self._read_stored(level, block).image
            for block in _blocks(box, self.tile_px)
        }
        return Picture(joined(size, parts), damaged=True)


def _blocks(box: Box, side: int) -> Iterator[Box]:
    for top in range(box[1], box[3], side):
        for left in range(box[0], box[2], side):
            yield left, top, min(left + side, box[2]), min(top + side, box[3])


def _hatched(size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", size, "#c8c8c8")
    draw = ImageDraw.Draw(image)
    for x in range(-size[1], size[0], 24):
        draw.line((x, size[1], x + size[1], 0), "#8a8a8a", 3)
    draw.text((size[0] / 2, size[1] / 2), "unreadable", "black", anchor="mm", font_size=34)
    return image


def _transform(profile: bytes | None) -> ImageCms.ImageCmsTransform | None:
    if not profile:
        return None
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), "RGB", "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None  # not a profile for RGB, so the pixels are shown as stored
