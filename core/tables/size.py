"""Refusing a file that is past a limit, without loading it."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from core.errors import UserError
from core.files import reading
from core.limits import MAX_FILE_BYTES, MAX_MAP_POINTS, MAX_SPECTRUM_POINTS, MAX_TARGETS

_PADDING = b' \t\r\n\0,;"'
_TARGET_HEADER = re.compile(
    rb'(?i)(^|[,;\t|\xbf\xfe])[ "]*target[ _-]?(id|name)?[ "]*([,;\t|\r\n])'
)
_FIRST_NUMBER = re.compile(rb"\s*[-+]?[\d.]+(,\d+)?")
_FIRST_FRACTION = re.compile(rb'<c r="A\d+"[^>]*><v>(-?\d+\.\d+)')
"""A worksheet's row that starts like a shift of a very fine axis, and unlike an id."""
_WIDE_ROW = 10
_LONG_LINE = 200
"""In bytes. Such a line of numbers may be a whole spectrum."""
_OTHER_ROWS = 1000
"""Allowance for titles, metadata and other columns. The exact limits are checked on reading."""


def too_many_targets(source: object) -> UserError:
    return UserError(
        f"{source}: more than {MAX_TARGETS:,} targets, the limit for a study. Split them into "
        "several studies."
    )


def too_many_spectra(source: object) -> UserError:
    return UserError(
        f"{source}: more than {MAX_MAP_POINTS:,} spectra, the limit for a map. Export a part of it."
    )


def too_many_points(source: object) -> UserError:
    return UserError(
        f"{source}: a spectrum has more than {MAX_SPECTRUM_POINTS:,} points, the limit. Export a "
        "narrower range or a coarser axis."
    )


def too_many_bytes(path: Path) -> UserError:
    return UserError(
        f"{path} holds more than 1 GiB, the limit for a table or spectrum file. Split it into "
        "several files."
    )


def first_bytes(path: Path, count: int = 256) -> bytes:
    with reading(path), path.open("rb") as file:
        return file.read(count)


def is_workbook(path: Path) -> bool:
    start = first_bytes(path)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(
            f"{path} is an old Excel file (.xls) or has a password. Save it as a plain .xlsx."
        )
    return start.startswith(b"PK\x03\x04")


def check_bytes(path: Path) -> None:
    with reading(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_many_bytes(path)


def check_size(path: Path, most: int) -> None:
    """Raise UserError if the file is past a limit. `most` is the limit for spectra."""
    check_bytes(path)
    with reading(path):
        if is_workbook(path):
            _check_workbook(path, most)
        elif path.stat().st_size > min(most, MAX_SPECTRUM_POINTS):  # each takes a byte at least
            _check_lines(path, most)


def too_many(source: object, most: int) -> UserError:
    return too_many_targets(source) if most == MAX_TARGETS else too_many_spectra(source)


def _check_lines(path: Path, most: int) -> None:
    with path.open("rb", buffering=2**20) as file:
        lines = (line for line in file if line[:200].strip(_PADDING))
        numeric, before = 0, b""
        for index, line in enumerate(lines):
            start = _FIRST_NUMBER.match(line[:40].replace(b"\0", b""))
            if index < _OTHER_ROWS:
                cells = max(map(line.count, b",;\t")) if b"\r" not in line[:-4] else 0
                if cells > most + _OTHER_ROWS:
                    raise too_many_points(path) if index == 0 else too_many(path, most)
                if len(line) > MAX_SPECTRUM_POINTS and _is_too_long_an_axis(line):
                    raise too_many_points(path)
                plain = line[:10_000].replace(b"\0", b"")
                if _TARGET_HEADER.search(plain) or b"stage_x_mm" in plain:
                    return _check_table(path, line, lines, most)
                if plain.startswith((b"##", b"[WITEC")):
                    return None  # these formats put many spectra one under the other
                if start and len(line) > _LONG_LINE:
                    return _check_rows(path, lines, most + _OTHER_ROWS, most)
            # So does the long form, whose first column stays the same through a spectrum.
            numeric += bool(start and start[0] != before)
            before = start[0] if start else b""
            if index == _OTHER_ROWS and numeric < _OTHER_ROWS // 5 and start:
                return None
            if numeric > MAX_SPECTRUM_POINTS + _OTHER_ROWS:
                raise too_many_points(path)
    return None


def _is_too_long_an_axis(line: bytes) -> bool:
    """Return whether a line has too many shifts. As many spectra side by side are allowed."""
    delimiter = next((mark for mark in (b"\t", b";", b" ") if mark in line[-200:].strip()), b",")
    if b"\r" in line[:-4] or line.count(delimiter) <= MAX_SPECTRUM_POINTS + _OTHER_ROWS:
        return False
    try:
        last = [float(cell.replace(b",", b".")) for cell in line.rsplit(delimiter, 51)[1:-1]]
    except ValueError:
        return False
    steps = [after - before for before, after in pairwise(last)]
    return all(0 < step < 1 for step in steps) or all(-1 < step < 0 for step in steps)


def _check_table(path: Path, header: bytes, rows: Iterator[bytes], most: int) -> None:
    if max(map(header.partition(b"\r")[0].count, b",;\t")) > MAX_SPECTRUM_POINTS + _OTHER_ROWS:
        raise too_many_points(path)
    _check_rows(path, rows, most, most)


def _check_rows(path: Path, rows: Iterator[bytes], allowed: int, most: int) -> None:
    if next(islice(rows, allowed, None), None):
        raise too_many(path, most)


def _check_workbook(path: Path, most: int) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
                raise too_many_bytes(path)
            for name in archive.namelist():
                if name.startswith("xl/worksheets/sheet"):
                    _check_worksheet(path, archive, name, most)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise UserError(f"{path} is a damaged or cut-off workbook. Save it again.") from error


def _check_worksheet(path: Path, archive: zipfile.ZipFile, name: str, most: int) -> None:
    filled, points, before, rest = 0, 0, b"", b""
    with archive.open(name) as part:
        while block := part.read(2**22):
            *rows, rest = (rest + block).split(b"</row>")
            filled += sum(b"<v>" in row or b"<is>" in row for row in rows)
            for row in rows:
                first = _FIRST_FRACTION.search(row) if row.count(b"<c ") < _WIDE_ROW else None
                points += bool(first and first[1] != before)
                before = first[1] if first else b""
            if points > MAX_SPECTRUM_POINTS + _OTHER_ROWS:
                raise too_many_points(path)
            if filled > most + 1:
                raise too_many(path, most)
