"""Reading a TIFF file's tiles directly."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg
import tifffile
from PIL import Image

from core.arrays import ByteArray
from core.slides.source import Box, Layout, Unreadable, joined

# A JPEG segment that says "these samples are RGB". In a TIFF file a tag says so instead.
_STORED_AS_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


def as_rgb(pixels: Any) -> ByteArray:
    """From (rows, columns, channels), of 8 or 16 bits."""
    eight = (pixels >> 8 if pixels.dtype.itemsize == 2 else pixels).astype(np.uint8, copy=False)
    return np.asarray(eight[..., :3] if eight.shape[2] >= 3 else eight[..., :1].repeat(3, axis=2))


def colored(keyframe: Any, pixels: Any) -> ByteArray:
    return as_rgb(pixels if keyframe.photometric != 3 else keyframe.colormap.T[pixels[..., 0]])


def _has_jpeg_tiles(page: Any) -> bool:
    return bool(
        page.is_tiled
        and page.compression == tifffile.COMPRESSION.JPEG
        and page.photometric in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
        and (page.shaped[0], page.shaped[-1], page.bitspersample) == (1, 3, 8)
    )


def _decode_jpeg(page: Any, data: bytes, _index: int) -> ByteArray:
    """Strictly: other decoders fill a damaged tile with smears that could pass for tissue."""
    colors = _STORED_AS_RGB if page.photometric == tifffile.PHOTOMETRIC.RGB else b""
    tables = (page.jpegtables or b"")[2:-2]
    return np.asarray(simplejpeg.decode_jpeg(data[:2] + colors + tables + data[2:], strict=True))


def _decoder(page: Any) -> Any:
    if _has_jpeg_tiles(page.keyframe):
        return partial(_decode_jpeg, page.aspage())
    decode, tables = page.keyframe.decode, page.jpegtables
    return lambda data, index: decode(data, index, jpegtables=tables)[0][0]


class TiledTiffSource:
    """Each read opens the file anew, so threads share nothing and nothing needs closing."""

    def __init__(self, path: Path, layout: Layout, pages: list[list[Any]]) -> None:
        self._path, self.layout, self._pages = path, layout, pages
        self._decoders = [[_decoder(page) for page in planes] for planes in pages]

    def read(self, level: int, box: Box) -> Image.Image:
        left, top, right, bottom = box
        first = self._pages[level][0].keyframe
        wide, high = first.tilewidth, first.tilelength
        across, down = -(-first.imagewidth // wide), -(-first.imagelength // high)
        tiles = {}
        try:
            with self._path.open("rb") as file:
                for row in range(top // high, (bottom - 1) // high + 1):
                    for column in range(left // wide, (right - 1) // wide + 1):
                        tile = self._tile(file, level, row * across + column, across * down)
                        if tile is not None:
                            tiles[column * wide - left, row * high - top] = tile
        except Exception as error:  # decoders raise many kinds
            raise Unreadable from error
        return joined((right - left, bottom - top), tiles)

    def _tile(self, file: Any, level: int, index: int, per_plane: int) -> Image.Image | None:
        planes = []
        for page, decode in zip(self._pages[level], self._decoders[level], strict=True):
            for at in range(index, per_plane * page.keyframe.shaped[0], per_plane):
                if not page.databytecounts[at]:
                    return None  # never scanned
                file.seek(page.dataoffsets[at])
                data = file.read(page.databytecounts[at])
                planes.append(decode(data, at))
        pixels = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)
        return Image.fromarray(colored(self._pages[level][0].keyframe, pixels))


def plain_jpeg_tiles(path: Path, layout: Layout) -> TiledTiffSource | None:
    """The tiles of a layout that OpenSlide found, if each level is one whole page of JPEG."""
    try:
        with tifffile.TiffFile(path) as file:
            tiff: Any = file
            pages = {
                (page.imagewidth, page.imagelength): [page]
                for page in reversed(list(tiff.pages))
                if _has_jpeg_tiles(page) and all(page.databytecounts)
            }
            levels = [pages.get((level.width, level.height), []) for level in layout.levels]
            return TiledTiffSource(path, layout, levels) if all(levels) else None
    except tifffile.TiffFileError:
        return None
