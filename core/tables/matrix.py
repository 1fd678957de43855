"""Many numbers at once, without an object per cell where the text is plain."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.tables.numbers import Numbers
from core.tables.sheet import Row, Sheet, lines_of

_LARGE_TEXT = 2**26
"""Past this, numbers are kept in single precision, which halves a map's memory."""


def plain_matrix(
    sheet: Sheet, first_row: int, numbers: Numbers, columns: Sequence[int] = (), width: int = 0
) -> FloatArray | None:
    """All rows from `first_row` on; or None, if they must be read cell by cell.

    Given `columns`, the others may hold anything, but each row must have `width` cells.
    """
    delimiter = sheet.delimiter
    if not sheet.text or (delimiter, numbers.mark) in ((";", ""), (",", ",")):
        return None

    def lines() -> Iterator[str]:
        for line in islice(lines_of(sheet.text), first_row - 1, None):
            filled = line.rstrip(f" \t\r\n{delimiter}")
            if not filled:
                continue
            if columns and line.count(delimiter) != width - 1:
                raise ValueError("a row has too many cells or too few")
            if numbers.mark == "," and "." in filled:
                raise ValueError("digits may be grouped")
            yield filled.replace(",", ".") if numbers.mark == "," else filled

    try:
        return np.loadtxt(
            lines(),
            _precision(sheet),
            comments=None,
            delimiter=delimiter.strip(" ") or None,
            usecols=columns or None,
            ndmin=2,
            quotechar='"',
        )
    except ValueError:
        return None


def numeric_columns(sheet: Sheet, header: Row, columns: Sequence[int]) -> FloatArray:
    """Those columns of every row below the header. An empty cell is NaN."""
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
    return "f4" if len(sheet.text) > _LARGE_TEXT else "f8"
