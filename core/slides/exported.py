"""Images exported from other programs: OME-TIFF, other TIFF, JPEG and PNG."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image, JpegImagePlugin, PngImagePlugin

from core.errors import UserError
from core.limits import MAX_UNTILED_PIXELS
from core.slides.source import Box, Layout, Level, Scale, Unreadable, plausible, tile_size
from core.slides.tiff_tiles import TiledTiffSource, as_rgb, colored

_MICRONS = {"µm": 1, "μm": 1, "um": 1, "micron": 1, "\\u00B5m": 1, "nm": 1e-3, "mm": 1e3, "cm": 1e4}
_TIFF_UNIT_MICRONS = {2: 25_400, 3: 10_000}


class WholeImageSource:
    """An image without tiles. It is decoded at the first read and then kept."""

    def __init__(self, path: Path, layout: Layout, load: Callable[[], Image.Image]) -> None:
        level = layout.levels[0]
        if level.width * level.height > MAX_UNTILED_PIXELS:
            raise UserError(
                f"{path} has no tiles and more than 500 megapixels, the limit for such an image. "
                "Export it as a pyramidal OME-TIFF."
            )
        self.layout, self._load = layout, load
        self._lock = threading.Lock()
        self._image: Image.Image | None = None
        self._failed = False

    def read(self, level: int, box: Box) -> Image.Image:
        with self._lock:
            if self._image is None and not self._failed:
                try:
                    self._image = self._load()
                except Exception:  # decoders raise many kinds
                    self._failed = True
        if self._image is None:
            raise Unreadable
        return self._image.crop(box)


def open_picture(path: Path, is_png: bool) -> WholeImageSource:
    # The plug-ins themselves, since Image.open stops well short of our limit on pixels.
    opener = PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile

    def load() -> Image.Image:
        with opener(path) as picture:
            if picture.mode == "I;16":
                return Image.fromarray(as_rgb(np.asarray(picture)[..., None]))
            if not picture.has_transparency_data:
                return picture.convert("RGB")
            white = Image.new("RGBA", picture.size, "white")
            return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")

    with opener(path) as picture:
        mpp = plausible(*(25_400 / (dpi or 1) for dpi in picture.info.get("dpi", (0, 0))))
        levels, bounds = (Level(*picture.size, 1),), (0, 0, *picture.size)
        layout = Layout(levels, mpp, bounds, icc_profile=picture.info.get("icc_profile"))
    return WholeImageSource(path, layout, load)


def _tiff_scale(tiff: Any) -> Scale | None:
    if tiff.is_ome:
        image = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
        sizes = [
            pixels.get(name, 0) * _MICRONS.get(pixels.get(name + "Unit", "µm"), 0)
            for name in ("PhysicalSizeX", "PhysicalSizeY")
        ]
        if any(sizes):
            return plausible(*sizes)
    page = tiff.pages[0]
    unit = _MICRONS.get((tiff.imagej_metadata or {}).get("unit", ""))
    unit = unit or _TIFF_UNIT_MICRONS.get(page.resolutionunit, 0)
    return plausible(*(unit / (per_unit or 1) for per_unit in page.resolution))


def _planes(level: Any) -> list[Any]:
    """One page, or three where red, green and blue are stored as channels."""
    is_split = level.keyframe.samplesperpixel == 1 and level.axes == "CYX" and len(level) == 3
    return list(level.pages[: 3 if is_split else 1])


def open_tiff(path: Path) -> TiledTiffSource | WholeImageSource:
    with tifffile.TiffFile(path) as file:
        tiff: Any = file
        series = tiff.series[0]
        first = series.keyframe
        if first.dtype not in (np.uint8, np.uint16) or first.photometric not in (1, 2, 3, 6):
            raise UserError(f"{path} is not a color image of a slide. Export it as 8-bit RGB.")
        width, height = first.imagewidth, first.imagelength
        tiled = [level for level in series.levels if level.keyframe.is_tiled and first.is_tiled]
        sizes = [(level.keyframe.imagewidth, level.keyframe.imagelength) for level in tiled]
        layout = Layout(
            tuple(Level(w, h, (width / w + height / h) / 2) for w, h in sizes or [(width, height)]),
            _tiff_scale(tiff),
            (0, 0, width, height),
            tile_size(first.tilewidth, first.tilelength),
            first.iccprofile,
        )
        if tiled:
            return TiledTiffSource(path, layout, [_planes(level) for level in tiled])

    def load() -> Image.Image:
        with tifffile.TiffFile(path) as again:
            pages = _planes(again.series[0])
            shape = pages[0].keyframe.shaped  # separate samples, depth, rows, columns, samples
            stacks = [page.asarray().reshape(shape)[:, 0] for page in pages]
            pixels = np.concatenate([plane for stack in stacks for plane in stack], axis=2)
            return Image.fromarray(colored(pages[0].keyframe, pixels))

    return WholeImageSource(path, layout, load)
