"""Many numbers at once, without an object per cell where the text is plain."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.tables.numbers import Numbers
from core.tables.sheet import Row, Sheet, lines_of

_WIDE = 50
_LARGE_TEXT = 2**26
"""Past this, numbers are kept in single precision, which halves a map's memory."""


def plain_matrix(
    sheet: Sheet, first_row: int, numbers: Numbers, columns: Sequence[int] = (), width: int = 0
) -> FloatArray | None:
    """Parse all rows from `first_row` on, or return None if they must be read cell by cell.

    Given `columns`, the others may hold anything, but no row may have more than `width` cells.
    """
    delimiter = sheet.delimiter
    if not sheet.text or (delimiter, numbers.mark) in ((";", ""), (",", ",")):
        return None

    def lines() -> Iterator[str]:
        for line in islice(lines_of(sheet.text), first_row - 1, None):
            filled = line.rstrip(f" \t\r\n{delimiter}")
            if not filled:
                continue
            if numbers.mark == "," and "." in filled:
                raise ValueError("digits may be grouped")
            yield filled.replace(",", ".") if numbers.mark == "," else filled

    last = max(columns, default=0)

    def of_full_width(line: str) -> str:
        if columns and not last <= line.count(delimiter) < width:
            raise ValueError("a row has too many cells or too few")
        return line

    precision = _precision(sheet)
    if not columns:
        width = next(islice(lines_of(sheet.text), first_row - 1, None), "").count(delimiter) + 1
    if width > _WIDE and delimiter != " ":
        with suppress(ValueError, StopIteration, OverflowError, struct.error):
            return _wide_rows(lines(), delimiter, columns, precision)
    try:
        return np.loadtxt(
            map(of_full_width, lines()),
            precision,
            comments=None,
            delimiter=delimiter.strip(" ") or None,
            usecols=columns or None,
            ndmin=2,
            quotechar='"',
        )
    except ValueError:
        return None


def _wide_rows(
    lines: Iterator[str], delimiter: str, columns: Sequence[int], precision: str
) -> FloatArray:
    """Parse long rows faster than NumPy, by reading their last cells as a JSON list."""
    import msgspec

    first = next(lines)
    columns = columns or range(first.count(delimiter) + 1)
    early = list(columns)
    start = first.count(delimiter) + 1
    while early and early[-1] == start - 1:
        start = early.pop()
    if start > first.count(delimiter) or max(early, default=-1) >= start:
        raise ValueError("the rows do not end in the columns that are wanted")
    decode = msgspec.json.Decoder(tuple[float, ...]).decode
    pack_early = struct.Struct(f"{len(early)}{precision}").pack
    pack_rest = struct.Struct(f"{len(columns) - len(early)}{precision}").pack
    packed = bytearray()
    for line in chain([first], lines):
        *cells, rest = line.split(delimiter, start)
        if len(cells) < start or (delimiter != "," and "," in rest):
            raise ValueError("a row has too few cells, or grouped digits")
        try:
            values = decode(f"[{rest.replace(delimiter, ',')}]")
        except msgspec.DecodeError:  # JSON has no .5, +5 or NaN
            values = tuple(map(float, rest.split(delimiter)))
        if early:
            packed += pack_early(*(float(cells[at]) for at in early))
        packed += pack_rest(*values)
    return np.frombuffer(packed, precision).reshape(-1, len(columns))


def numeric_columns(sheet: Sheet, header: Row, columns: Sequence[int]) -> FloatArray:
    """Parse these columns of every row below the header. An empty cell is NaN."""
    first, titles = header

    def body() -> Iterator[Row]:
        return (row for row in sheet.rows() if row[0] > first)

    if next(body(), None) is None:
        raise UserError(f"{sheet.path} has a header but no rows.")
    sample = (cells[at] for _, cells in body() for at in columns[:20] if at < len(cells))
    numbers = Numbers.of(sample, sheet.delimiter)
    table = plain_matrix(sheet, first + 1, numbers, columns, len(titles))
    if table is not None:
        return table
    rows = []
    for number, cells in body():
        try:
            if sheet.delimiter and (len(cells) <= max(columns) or any(cells[len(titles) :])):
                raise ValueError(f"it has {len(cells)} cells, but the header has {len(titles)}")
            padded = cells + [""] * (len(titles) - len(cells))
            rows.append(numbers.parse_all([padded[at] for at in columns]).astype(_precision(sheet)))
        except ValueError as error:
            raise UserError(f"{sheet.path}, row {number}: {error}. Correct that row.") from error
    return np.array(rows)


def _precision(sheet: Sheet) -> str:
    return "f" if len(sheet.text) > _LARGE_TEXT else "d"
