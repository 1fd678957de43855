"""A copy of a slide that holds only its tissue: no label, no overview, and none of its text.

The copy is built from what is known to be harmless, so nothing depends on finding a name.
"""

import logging
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PIL import Image

from core.errors import Cancelled
from core.limits import MAX_UNTILED_PIXELS
from core.progress import Progress
from core.slides import clean_dicom, clean_tiff, dicom
from core.slides.fingerprint import files_of
from core.slides.identity import KnownSlide
from core.slides.opening import open_source
from core.slides.orientation import Orientation
from core.slides.reductions import difference, reductions, sample_boxes, size_of
from core.slides.source import Box, TileSource, Unreadable

_REDUCED_TOLERANCE = 8
"""In gray levels, on average. Readers place a reduced level differently, by part of a pixel."""


class Cleaner:
    """Knows the ways in which one slide can be cleaned, the best first."""

    def __init__(self, known: KnownSlide) -> None:
        self._open = partial(open_source, as_stored=known.orientation == Orientation.TOP_LEFT)
        self._ways: list[Callable[[Path, Progress], Path]] = []
        self.size = 0
        """About how many bytes the copy takes, or 0 if there is no way to make one."""
        self._path = path = known.path
        if clean_dicom.shows_its_label(path):
            return
        if dicom.members(path):
            self._ways.append(partial(clean_dicom.copy_levels, path))
        elif clean_tiff.has_plain_tiles(path):
            self._ways.append(partial(clean_tiff.copy_tiles, path))
        if self._ways:
            self.size = sum(file.stat().st_size for file in files_of(path))
        layout = self._open(path).layout
        width, height = size_of(layout.levels[0])
        # Stored without loss, a larger scan would take many gigabytes.
        if width * height <= MAX_UNTILED_PIXELS and layout.bounds_px == (0, 0, width, height):
            self._ways.append(self._store_pixels)
            self.size = self.size or 3 * width * height

    @property
    def can_clean(self) -> bool:
        return bool(self._ways)

    def _store_pixels(self, stem: Path, progress: Progress) -> Path:
        return clean_tiff.store_pixels(self._open(self._path), stem, progress)

    def write(self, stem: Path, progress: Progress) -> Path | None:
        """Write the copy under a name that starts with `stem`, and return its main file.

        Return None, and leave nothing, unless the copy is seen to show the same tissue.
        """
        for way in self._ways:
            try:
                copy = way(stem, progress)
                if _shows_the_same(self._open(self._path), self._open(copy)):
                    return copy
            except (Cancelled, OSError):
                raise
            except Exception:  # the libraries let every kind out of an unusual file
                logging.getLogger(__name__).info("One way of cleaning failed", exc_info=True)
            shutil.rmtree(stem, ignore_errors=True)
            for file in stem.parent.glob(f"{stem.name}.*"):
                file.unlink()
        return None


def _read(source: TileSource, level: int, box: Box) -> Image.Image:
    """A tile that is damaged in the original is damaged in the copy, and reads as black here."""
    try:
        return source.read(level, box)
    except Unreadable:
        return Image.new("RGB", (box[2] - box[0], box[3] - box[1]))


def _shows_the_same(original: TileSource, copy: TileSource) -> bool:
    """Compare places spread over each level. At full resolution they must be exactly alike."""
    was, now = original.layout, copy.layout
    levels = reductions(original)
    sizes = [size_of(was.levels[index]) for index in levels]
    if (was.bounds_px, sizes) != (now.bounds_px, list(map(size_of, now.levels))):
        return False
    for new, old in enumerate(levels):
        shrink, tolerance = (16, _REDUCED_TOLERANCE) if new else (1, 0)
        for box in sample_boxes(now.levels[new]):
            pair = _read(original, old, box), _read(copy, new, box)
            if difference(*(image.reduce(shrink) for image in pair)) > tolerance:
                return False
    return True
