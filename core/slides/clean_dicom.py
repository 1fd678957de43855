"""Copying a DICOM slide's levels without its label, its overview, or any name or date."""

import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.filereader import data_element_generator
from pydicom.uid import generate_uid

from core.progress import Progress, stage
from core.slides import dicom
from core.slides.tile_notes import without_notes

_PATIENT_GROUP = 0x0010
_NUMBERS_AND_CODES = {"US", "UL", "UV", "SS", "SL", "FL", "FD", "IS", "DS", "AT", "OV", "CS"}
_ALSO_KEPT = ("ICCProfile", "OpticalPathIdentifier")
_STANDARD_UID = "1.2.840.10008."
_CHUNK_BYTES = 2**23
_ITEM_HEADER_BYTES = 8


def shows_its_label(path: Path) -> bool:
    """Return whether a DICOM slide says that its label, or some text, is among its pixels."""
    names = ["SpecimenLabelInImage", "BurnedInAnnotation"]
    levels = (member.path for member in dicom.members(path) if member.is_level)
    headers = (pydicom.dcmread(level, stop_before_pixels=True) for level in levels)
    return any(header.get(name) == "YES" for header in headers for name in names)


def _cleaned(dataset: Dataset, salt: str) -> Dataset:
    """Keep the standard's numbers and code words. Ids become new ones, the same for one salt."""
    kept = Dataset()
    for element in dataset:
        tag, kind, value = element.tag, element.VR, element.value
        if tag.is_private or tag.group == _PATIENT_GROUP:
            continue
        if kind == "SQ":
            kept.add_new(tag, kind, [_cleaned(item, salt) for item in value])
        elif kind == "UI" and not str(value).startswith(_STANDARD_UID):
            kept.add_new(tag, kind, generate_uid(entropy_srcs=[salt, str(value)]))
        elif kind in (*_NUMBERS_AND_CODES, "UI") or element.keyword in _ALSO_KEPT:
            kept.add(element)
    return kept


def _plain_parts(file: BinaryIO, end: int) -> Iterator[bytes]:
    while part := file.read(min(_CHUNK_BYTES, end - file.tell())):
        yield part


def _compressed_parts(file: BinaryIO, end: int) -> Iterator[bytes]:
    """Yield the pixels' own header, then each item: its tag and length, and its tile."""
    yield file.read(dicom.PIXEL_DATA_HEADER_BYTES)
    is_tile = False  # the first item is a table of offsets
    while file.tell() < end and (header := file.read(_ITEM_HEADER_BYTES)):
        length = int.from_bytes(header[4:], "little")
        if file.tell() + length > end:
            raise ValueError("a tile runs past the pixels, into tags that may hold a name")
        yield header
        item = file.read(length)
        yield without_notes(item) if is_tile else item
        is_tile = True


def _copy_level(path: Path, new: Path, salt: str, progress: Progress) -> None:
    with path.open("rb") as original, new.open("xb") as copy:
        dataset = pydicom.dcmread(original, stop_before_pixels=True)
        syntax, start = dataset.file_meta.TransferSyntaxUID, original.tell()
        header = _cleaned(dataset, salt)
        header.file_meta = FileMetaDataset()
        header.file_meta.TransferSyntaxUID = syntax
        header.save_as(copy, enforce_file_format=True)
        # More tags can follow the pixels, so this finds where those end.
        coding = syntax.is_implicit_VR, syntax.is_little_endian
        next(data_element_generator(original, *coding, defer_size=1))
        end = original.tell()
        original.seek(start)
        for part in (_compressed_parts if syntax.is_encapsulated else _plain_parts)(original, end):
            progress(original.tell() / end, "")
            copy.write(part)


def copy_levels(path: Path, folder: Path, progress: Progress) -> Path:
    """Copy the levels into a new folder, and return the base level."""
    levels, salt = dicom.require_levels(path), uuid.uuid4().hex
    copies = [folder / f"level-{index:03}.dcm" for index in range(len(levels))]
    folder.mkdir()
    for index, (level, new) in enumerate(zip(levels, copies, strict=True)):
        _copy_level(level.path, new, salt, stage(progress, min(index, 1), 1))
    return copies[0]
