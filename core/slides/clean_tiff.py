"""Writing a slide's tissue, and nothing else, to a new TIFF file."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import openslide
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG

from core.progress import Progress
from core.slides import formats
from core.slides.opening import open_source
from core.slides.reductions import reductions, size_of
from core.slides.source import DEFAULT_TILE_PX, Layout, Level, TileSource
from core.slides.tile_notes import without_notes

_PLAIN_GRIDS = (None, "aperio", "generic-tiff")
"""OpenSlide's vendors whose tiles need no metadata to find their places."""
_ORIENTATION_TAG = 274
_BARE_PIXELS = (COMPRESSION.NONE, COMPRESSION.PACKBITS)
"""Such a tile has no header, and a pale pink first pixel reads like the start of a JPEG."""


def _scale_tags(layout: Layout, level: Level) -> dict[str, Any]:
    if not layout.mpp:
        return {}
    per_cm = tuple(1e4 / (mpp * level.downsample) for mpp in layout.mpp)
    return {"resolution": per_cm, "resolutionunit": "CENTIMETER"}


def _tissue_pages(tiff: Any, source: TileSource) -> list[tuple[Level, Any]]:
    """Return each level with its page of 8-bit color tiles, or [] if some level has none.

    A page is known by its size, so one that shares that with another image could be other tissue.
    """
    of_series = [level.keyframe for series in tiff.series for level in series.levels]
    images = Counter((page.imagewidth, page.imagelength) for page in of_series if page.is_tiled)
    pages = {
        (page.imagewidth, page.imagelength): page
        for page in reversed([*of_series, *(page.aspage() for page in tiff.pages)])
        if page.is_tiled
        and (page.bitspersample, page.planarconfig) == (8, PLANARCONFIG.CONTIG)
        and page.samplesperpixel >= 3
        and images[page.imagewidth, page.imagelength] <= 1
    }
    levels = [source.layout.levels[index] for index in reductions(source)]
    found = [(level, pages[size_of(level)]) for level in levels if size_of(level) in pages]
    return found if len(found) == len(levels) else []


def has_plain_tiles(path: Path) -> bool:
    """Return whether `copy_tiles` can take the file."""
    if (
        not formats.first_bytes(path).startswith(formats.TIFF_STARTS)
        or formats.data_folder(path)
        or openslide.OpenSlide.detect_format(os.fsencode(path)) not in _PLAIN_GRIDS
    ):
        return False
    with suppress(tifffile.TiffFileError), tifffile.TiffFile(path) as tiff:
        return bool(_tissue_pages(tiff, open_source(path, as_stored=True)))
    return False


def _coding(page: Any) -> dict[str, Any]:
    """Return the writer's arguments that say how a page's tiles are to be decoded."""
    coding = {
        "shape": (page.imagelength, page.imagewidth, page.samplesperpixel),
        "dtype": np.uint8,
        "tile": (page.tilelength, page.tilewidth),
        "photometric": page.photometric,
        "extrasamples": page.extrasamples or None,
        "compression": page.compression,
        "predictor": page.predictor,
        "jpegtables": page.jpegtables and without_notes(page.jpegtables),
        "subsampling": page.subsampling,
    }
    if page.compression == COMPRESSION.JPEG and page.photometric == PHOTOMETRIC.RGB:
        coding["compressionargs"] = {"outcolorspace": "RGB"}  # or the writer tags it as YCbCr
    if orientation := page.tags.valueof(_ORIENTATION_TAG):
        coding["extratags"] = [(_ORIENTATION_TAG, "H", 1, int(orientation), True)]
    return coding


def copy_tiles(path: Path, stem: Path, progress: Progress) -> Path:
    """Copy the tissue's tiles as they are compressed, and return the new file."""
    source, size, done = open_source(path, as_stored=True), path.stat().st_size, 0
    layout = source.layout

    def tiles(page: Any) -> Iterator[bytes]:
        nonlocal done
        for offset, length in zip(page.dataoffsets, page.databytecounts, strict=True):
            progress(done / size, "")
            page.parent.filehandle.seek(offset)
            tile = page.parent.filehandle.read(length)
            yield tile if page.compression in _BARE_PIXELS else without_notes(tile)
            done += length

    with tifffile.TiffFile(path) as file:
        tiff: Any = file
        # Readers take the colors and the compression by whether a file is Aperio's, or OME.
        is_ome, is_svs, pages = tiff.is_ome, tiff.is_svs, _tissue_pages(tiff, source)
        new = stem.with_suffix(".svs" if is_svs else ".tif")
        scale = f"|MPP = {layout.mpp[0]}" if layout.mpp else ""
        with tifffile.TiffWriter(new, bigtiff=True, ome=is_ome) as writer:
            for index, (level, page) in enumerate(pages):
                writer.write(
                    tiles(page),
                    subfiletype=int(index > 0),
                    subifds=len(pages) - 1 if is_ome and not index else None,
                    description=f"Aperio Image Library\n{scale}" if is_svs else None,
                    metadata={} if is_ome else None,
                    iccprofile=None if index else layout.icc_profile,
                    **_coding(page),
                    **_scale_tags(layout, level),
                )
    return new


def store_pixels(source: TileSource, stem: Path, progress: Progress) -> Path:
    """Store the pixels as they are shown, without loss, and return the new file."""
    layout, side, new = source.layout, DEFAULT_TILE_PX, stem.with_suffix(".tif")

    def tiles(index: int, level: Level) -> Iterator[Any]:
        for top in range(0, level.height, side):
            progress(1 if index else top / level.height, "")
            for left in range(0, level.width, side):
                box = left, top, min(left + side, level.width), min(top + side, level.height)
                yield np.asarray(source.read(index, box))

    with tifffile.TiffWriter(new, bigtiff=True) as writer:
        for index in reductions(source):
            level = layout.levels[index]
            writer.write(
                tiles(index, level),
                shape=(level.height, level.width, 3),
                dtype=np.uint8,
                tile=(side, side),
                photometric="rgb",
                compression="zlib",
                compressionargs={"level": 1},
                predictor=True,
                subfiletype=int(index > 0),
                metadata=None,
                iccprofile=None if index else layout.icc_profile,
                **_scale_tags(layout, level),
            )
    return new
