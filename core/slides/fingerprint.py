"""Knowing a slide again by its content, wherever it lies and whatever it is called.

A fingerprint is the main file's size and the hashes of 32 pieces of it. That settles it for a
compressed file, where other pixels make another size. Otherwise one more word follows: the hash
of a whole uncompressed file, or of what identifies the data folder.
"""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from core.files import reading
from core.home import home
from core.slides import dicom, formats
from core.slides.watch import state_of

_PIECES = 32
_PIECE_BYTES = 2**17
_DAMAGED_PIECES = 3
_MRXS_FACTS = re.compile(rb"^(?:SLIDE_ID|MICROMETER_PER_PIXEL_[XY]) *=[^\r\n]*", re.MULTILINE)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _sampled(path: Path) -> str:
    """Return the file's size and its pieces' hashes. Up to 4 MiB the pieces cover every byte."""
    with reading(path), path.open("rb") as file:
        size = path.stat().st_size
        length = min(_PIECE_BYTES, -(-size // _PIECES))
        parts = [str(size)]
        for piece in range(_PIECES):
            file.seek(piece * (size - length) // (_PIECES - 1))
            parts.append(_digest(file.read(length)))
    return " ".join(parts)


def _whole_hash(path: Path) -> str:
    """Hash the whole file.

    The hash is remembered on this computer until the file changes, since it may take gigabytes to
    read.
    """
    note = home() / "slide hashes" / _digest(repr((path.resolve(), state_of(path))).encode())
    with suppress(OSError):
        if len(known := note.read_text("ascii")) == 64:
            return known
    with reading(path), path.open("rb") as file:
        whole = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(whole, "ascii")
    return whole


def _is_uncompressed(path: Path) -> bool:
    """Return whether the pixels are uncompressed, so that other pixels make the same size."""
    start = formats.first_bytes(path)
    with suppress(Exception):  # what is damaged is refused when it is opened
        if start.startswith(formats.TIFF_STARTS):
            import tifffile

            with tifffile.TiffFile(path) as tiff:
                pages = (series.keyframe for series in tiff.series)
                return bool(max(pages, key=lambda page: page.size).compression == 1)
        if start.startswith(formats.CZI_START):
            from core.slides.microscope import is_uncompressed_czi

            return is_uncompressed_czi(path)
    return any(member.path == path and not member.is_compressed for member in dicom.members(path))


def files_of(path: Path) -> list[Path]:
    """List the slide's main file, then the others that decide what it shows."""
    if series := dicom.members(path):
        return [member.path for member in series]
    folder = formats.data_folder(path)
    if folder and path.suffix.lower() == ".mrxs":
        return [path, folder / "Slidedat.ini", folder / "Index.dat"]
    return [path, *(sorted(folder.glob("*/*.ets")) if folder else ())]


def _last_word(path: Path) -> str:
    if formats.data_folder(path):
        data = files_of(path)[1:]
        if path.suffix.lower() == ".vsi":
            return _digest(" ".join(map(_sampled, data)).encode())
        with reading(data[0]):
            return _digest(b" ".join(_MRXS_FACTS.findall(data[0].read_bytes())))
    is_large = path.stat().st_size > _PIECES * _PIECE_BYTES
    return _whole_hash(path) if is_large and _is_uncompressed(path) else ""


def fingerprint(path: Path) -> str:
    """Return the slide's fingerprint, which is the same for every file of a DICOM slide."""
    main = files_of(path)[0]
    return f"{_sampled(main)} {_last_word(main)}".strip()


def samples_of(path: Path) -> set[str]:
    """Return the size and hashes, without a last word, of the file or of each DICOM file."""
    return {_sampled(file) for file in [member.path for member in dicom.members(path)] or [path]}


def stored_size(stored: str) -> int:
    """Return the size in bytes of the main file of the slide that has this fingerprint."""
    return int(stored.split()[0])


def recognizes(stored: str, path: Path, despite_damage: bool = False) -> bool:
    """Return whether the file is the slide that has the stored fingerprint.

    A stored fingerprint without a last word is judged by its pieces alone.
    With `despite_damage`, a few pieces may differ, as long as the decoder will notice the damage.
    """
    size, *pieces = stored.split()
    for file in [member.path for member in dicom.members(path)] or [path]:
        if str((state_of(file) or [None])[0]) != size:
            continue
        differing = sum(a != b for a, b in zip(_sampled(file).split()[1:], pieces, strict=False))
        is_spoiled = despite_damage and 0 < differing <= _DAMAGED_PIECES
        if not differing or (is_spoiled and not _is_uncompressed(file)):
            return len(pieces) == _PIECES or pieces[-1] == _last_word(file)
    return False


def slide_code(of_fingerprint: str) -> str:
    """Return a slide's name for exports, which holds in any study and identifies nobody."""
    return "S" + _digest(of_fingerprint.encode())
