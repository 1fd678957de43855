"""DICOM slides: a file for each level, which lie in one folder and share a series id."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from core.errors import UserError
from core.slides import formats
from core.slides.pixels import eight_bit, from_ycbcr, rgb_image
from core.slides.source import Box, Unsupported, from_tiles, layout_of, plausible, tile_size
from core.slides.watch import FileState, state_of

_WHOLE_SLIDE = "1.2.840.10008.5.1.4.1.1.77.1.6"
_TOTAL_PIXEL_MATRIX_ROWS = 0x00480007
_CODECS = {
    f"1.2.840.10008.1.2.4.{syntax}": codec
    for codec, syntaxes in {
        "jpegls": (80, 81),
        "ljpeg": (57, 70),
        "jpegxl": (110, 111, 112),
        "jpeg2k": (90, 91, 201, 202, 203),
    }.items()
    for syntax in syntaxes
}
PIXEL_DATA_HEADER_BYTES = 12


@dataclass(frozen=True)
class Member:
    """One file of a series."""

    path: Path
    series: str
    is_whole_slide: bool
    is_level: bool
    """False for the label and the overview."""
    is_reduced: bool
    is_compressed: bool
    width: int


@lru_cache(maxsize=4096)
def _member(path: Path, _state: FileState | None) -> Member:
    from pydicom.filereader import read_partial
    from pydicom.uid import UncompressedTransferSyntaxes

    with path.open("rb") as file:
        dataset = read_partial(file, lambda tag, _vr, _length: tag > _TOTAL_PIXEL_MATRIX_ROWS)
    kind = dataset.get("ImageType") or ()
    return Member(
        path,
        str(dataset.get("SeriesInstanceUID", path.name)),
        dataset.file_meta.MediaStorageSOPClassUID == _WHOLE_SLIDE,
        "VOLUME" in kind,
        "RESAMPLED" in kind,
        dataset.file_meta.TransferSyntaxUID not in UncompressedTransferSyntaxes,
        int(dataset.get("TotalPixelMatrixColumns", 0)),
    )


def members(path: Path) -> list[Member]:
    """List the files of this file's series, base level first. Returns [] if it is no DICOM."""
    if not formats.is_dicom(formats.first_bytes(path)):
        return []
    found = []
    for other in sorted(path.parent.iterdir()):
        with suppress(Exception):  # pydicom raises many kinds, and most neighbors are not DICOM
            if (
                other.suffix.lower() in (path.suffix.lower(), ".dcm", "")
                or other.suffix[1:].isdigit()
            ):
                found.append(_member(other, state_of(other)))
    series = {member.series for member in found if member.path == path}
    ours = [member for member in found if member.series in series]
    return sorted(ours, key=lambda member: (not member.is_level, -member.width))


def require_levels(path: Path) -> list[Member]:
    """List the series' levels, and raise an error if they make no slide."""
    series = members(path)
    if not series:
        raise formats.damaged(path)
    if not series[0].is_whole_slide:
        raise Unsupported("it is not a whole-slide image")
    if not series[0].is_level:
        raise UserError(
            f"{path} is only the label or overview of a DICOM slide. Copy all of the slide's files "
            "into one folder."
        )
    return [member for member in series if member.is_level]


class _Level:
    def __init__(self, path: Path) -> None:
        import pydicom

        with path.open("rb") as file:
            self.dataset: Any = pydicom.dcmread(file, stop_before_pixels=True)
            self._frames_at = file.tell() + PIXEL_DATA_HEADER_BYTES
        self.path, syntax = path, self.dataset.file_meta.TransferSyntaxUID
        self.size = (
            int(self.dataset.TotalPixelMatrixColumns),
            int(self.dataset.TotalPixelMatrixRows),
        )
        self.tile_px = int(self.dataset.Columns), int(self.dataset.Rows)
        if syntax not in _CODECS:
            raise Unsupported(f"{syntax.name}, {self.dataset.PhotometricInterpretation}")
        if self.dataset.get("DimensionOrganizationType") != "TILED_FULL":
            raise Unsupported(f"{syntax.name} in scattered tiles")
        self._codec, self._offsets = _CODECS[syntax], cache(self._find_frames)

    def _find_frames(self) -> list[int]:
        """Return where each frame starts in the file, and last where the file ends."""
        from pydicom.encaps import parse_basic_offsets, parse_fragments

        with self.path.open("rb") as file:
            file.seek(self._frames_at)
            listed = parse_basic_offsets(file)
            listed = (
                listed
                or np.frombuffer(self.dataset.get("ExtendedOffsetTable", b""), "<u8").tolist()
            )
            starts = [file.tell() + at for at in listed] or parse_fragments(file)[1]
        if len(starts) != int(self.dataset.NumberOfFrames):
            raise ValueError("frames are missing")
        return [*starts, self.path.stat().st_size]

    def frame(self, file: BinaryIO, index: int) -> Image.Image:
        import imagecodecs
        from pydicom.encaps import generate_fragments

        start, end = self._offsets()[index : index + 2]
        file.seek(start)
        data = b"".join(generate_fragments(file.read(end - start)))
        pixels = np.atleast_3d(getattr(imagecodecs, f"{self._codec}_decode")(data))
        image = rgb_image(eight_bit(pixels, max(8, self.dataset.BitsStored)))
        return from_ycbcr(image) if self.dataset.PhotometricInterpretation == "YBR_FULL" else image


class DicomSource:
    """Reads the DICOM compressions that OpenSlide lacks, such as JPEG-LS."""

    def __init__(self, path: Path) -> None:
        by_width = {member.width: member for member in require_levels(path)}
        self._levels = [_Level(member.path) for member in by_width.values()]
        base, mpp = self._levels[0], None
        with suppress(AttributeError, IndexError):
            measures = base.dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
            between_rows_mm, between_columns_mm = measures.PixelSpacing
            mpp = plausible(between_columns_mm * 1000, between_rows_mm * 1000)
        profile = (base.dataset.get("OpticalPathSequence") or [{}])[0].get("ICCProfile")
        sizes = [level.size for level in self._levels]
        self.layout = layout_of(sizes, mpp, tile_size(*base.tile_px), profile)

    def read(self, level: int, box: Box) -> Image.Image:
        stored = self._levels[level]
        return from_tiles(stored.path, box, stored.size[0], stored.tile_px, stored.frame)
