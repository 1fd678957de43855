"""A simulated section's slide file: a pyramidal TIFF, drawn a tile at a time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, product
from pathlib import Path

import numpy as np
import tifffile
from imagecodecs import jpeg8_encode
from PIL import Image, ImageDraw

from core.arrays import FloatArray
from core.demo.section import HEIGHT_PX, INKS, MAP_UM, WIDTH_PX, TissueSection
from core.demo.textures import GLASS, SIDE, Textures

_INK_PX = 44
_TILE = 256
_SHRINK = 4
"""From one level of the pyramid to the next."""

_Box = tuple[int, int, int, int]


def write_slide(
    path: Path,
    section: TissueSection,
    textures: Textures,
    ink_px: Mapping[str, FloatArray],
    blots_px: Sequence[tuple[float, float]] = (),
) -> None:
    """Write the section as a scanner would. Blots are ink that has run in."""
    overview = Image.new("RGB", (WIDTH_PX // _SHRINK, HEIGHT_PX // _SHRINK))
    painter = _Painter(section, textures, _ink(ink_px, blots_px))
    with tifffile.TiffWriter(path) as tiff:
        _write_level(tiff, 0, painter.tiles(overview))
        for level in (1, 2):
            _write_level(tiff, level, (_jpeg(overview.crop(box)) for box in _boxes(level)))
            overview = overview.reduce(_SHRINK)


def _write_level(tiff: tifffile.TiffWriter, level: int, jpegs: Iterator[bytes]) -> None:
    tiff.write(
        jpegs,
        shape=(HEIGHT_PX // _SHRINK**level, WIDTH_PX // _SHRINK**level, 3),
        dtype=np.uint8,
        tile=(_TILE, _TILE),
        compression="jpeg",
        photometric="ycbcr",
        subsampling=(2, 2),
        resolution=(10_000 / _SHRINK**level,) * 2,
        resolutionunit="CENTIMETER",
        subfiletype=int(level > 0),
        description="Simulated tissue",
        metadata=None,
    )


def _boxes(level: int) -> Iterator[_Box]:
    edges = (range(0, side // _SHRINK**level, _TILE) for side in (HEIGHT_PX, WIDTH_PX))
    return ((left, top, left + _TILE, top + _TILE) for top, left in product(*edges))


def _jpeg(tile: Image.Image) -> bytes:
    return bytes(jpeg8_encode(np.asarray(tile), level=82, subsampling=(2, 2)))


class _Painter:
    """Lays fat, tumor, glass and ink over stroma."""

    def __init__(self, section: TissueSection, textures: Textures, ink: Image.Image) -> None:
        glass = Image.new("RGB", (SIDE, SIDE), GLASS)
        self._textures = textures.stroma, textures.fat, textures.tumor, glass
        self._regions = np.ones_like(section.fat), section.fat, section.nests, ~section.tissue
        self._ink = ink
        self._plain: dict[tuple[int, int, int], tuple[bytes, Image.Image]] = {}
        """Tiles of a single texture, which recur as it repeats."""

    def tiles(self, overview: Image.Image) -> Iterator[bytes]:
        """Yield every tile as a JPEG, and draw it small into `overview`."""
        for box in _boxes(0):
            jpeg, small = self._tile(box)
            overview.paste(small, (box[0] // _SHRINK, box[1] // _SHRINK))
            yield jpeg

    def _tile(self, box: _Box) -> tuple[bytes, Image.Image]:
        left, top, right, bottom = (edge // MAP_UM for edge in box)
        # With a rim of one cell, across which the edges are smoothed.
        x, y = min(left, 1), min(top, 1)
        masks = [region[top - y : bottom + 1, left - x : right + 1] for region in self._regions]
        ground = max(layer for layer, mask in enumerate(masks) if mask.all())
        above = [layer for layer in range(ground + 1, len(masks)) if masks[layer].any()]
        ink = self._ink.crop(box)
        has_ink = ink.getbbox() is not None
        at = box[0] % SIDE, box[1] % SIDE
        is_plain = not above and not has_ink
        if is_plain and (ground, *at) in self._plain:
            return self._plain[ground, *at]

        in_texture = *at, at[0] + _TILE, at[1] + _TILE
        tile = self._textures[ground].crop(in_texture)
        for layer in above:
            cells = Image.fromarray(masks[layer] * np.uint8(255))
            inside = x, y, x + right - left, y + bottom - top
            mask = cells.resize(tile.size, Image.Resampling.BILINEAR, inside)
            tile.paste(self._textures[layer].crop(in_texture), mask=mask)
        if has_ink:
            colored = ink.convert("RGBA")
            tile.paste(colored, mask=colored)
        drawn = _jpeg(tile), tile.reduce(_SHRINK)
        if is_plain:
            self._plain[ground, *at] = drawn
        return drawn


def _ink(ink_px: Mapping[str, FloatArray], blots_px: Sequence[tuple[float, float]]) -> Image.Image:
    """Return the whole slide's ink, in a palette whose first color is transparent."""
    image = Image.new("P", (WIDTH_PX, HEIGHT_PX))
    image.putpalette([0, 0, 0, 0, *chain(*((*color, 255) for color in INKS.values()))], "RGBA")
    index = {margin: place for place, margin in enumerate(INKS, 1)}
    draw, rng = ImageDraw.Draw(image), np.random.default_rng(0)

    def speckle(centers_px: FloatArray, spread_px: float, margin: str) -> None:
        for x, y in (centers_px + rng.normal(0, spread_px, centers_px.shape)).tolist():
            draw.circle((x, y), rng.uniform(2, 9), index[margin])

    for margin, line in ink_px.items():
        draw.line(line.ravel().tolist(), index[margin], _INK_PX, "curve")
        speckle(np.linspace(line[:-1], line[1:], 20).reshape(-1, 2), _INK_PX / 3, margin)
    for blot in blots_px:
        speckle(np.tile(blot, (70, 1)), 26, "superior")
    return image
