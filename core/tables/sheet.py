"""Text files and .xlsx workbooks as rows of text cells."""

import csv
import io
import logging
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.files import reading
from core.limits import MAX_TARGETS
from core.tables.size import check_size, is_workbook

Row = tuple[int, list[str]]
"""A row's number as the user's editor shows it, and its cells, trimmed."""

_Merged = tuple[int, int, int]
"""A column's index, and the numbers of the first and last row that share a cell in it."""

HEAD_ROWS = 300
_MOST_SETTINGS = 10_000
_SETTING = re.compile(r"#[^=\t\r\n]+=")
_LINE = re.compile(r"[^\r\n]*(?:\r+\n|\r|\n)|[^\r\n]+")
_LONE_RETURN = re.compile(r"\r[^\r\n]")
_LONGEST_LINE = 2**22
_SHORT_TEXT = 2**17
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")
_NUMERIC_START = re.compile(r"[\s;,]*[-+.]?\d")
_SPACED_NUMBERS = re.compile(r" *[-+.,\deE]*\d(?: +(?:[-+.,\deE]*\d|NA|NaN|nan))+\s*")

# What it cannot decode it would also report on the terminal.
logging.getLogger("bs4").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Sheet:
    """A text file or a worksheet.

    `rows()` reads from the top each time, and passes over empty rows.
    """

    path: Path
    rows: Callable[[], Iterator[Row]]
    head: list[Row]
    delimiter: str = ""
    text: str = field(default="", repr=False)
    """Empty for a workbook."""
    name: str = ""

    @property
    def ends_mid_line(self) -> bool:
        return self.text[-1:] not in "\r\n"


def read_text(path: Path) -> str:
    from bs4 import UnicodeDammit

    with reading(path):
        decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    start = text[:4096].rstrip("\0")
    is_binary = len(_CONTROL.findall(start)) > 2 + len(start) // 50
    if is_binary or (text and decoded.contains_replacement_characters):
        raise UserError(
            f"{path} is not text or any format that Raman Review reads. If it is a table, save it "
            'again as "CSV UTF-8".'
        )
    return text.rstrip("\0\x1a")  # DOS's end of file, and some instruments' padding


def lines_of(text: str) -> Iterator[str]:
    """Return the lines with their ends, without copying a long text."""
    if "\n" not in text[:_LONGEST_LINE] or _LONE_RETURN.search(text, 0, _LONGEST_LINE):
        return (line[0] for line in _LINE.finditer(text))
    return io.StringIO(text, "\n") if len(text) < _SHORT_TEXT else _up_to_line_feeds(text)


def _up_to_line_feeds(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):  # many times faster than the pattern
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def read_sheets(path: Path, most_rows: int = MAX_TARGETS) -> list[Sheet]:
    """Return a text file's one sheet, or a workbook's visible ones. There is at least one."""
    check_size(path, most_rows)
    sheets = _workbook_sheets(path) if is_workbook(path) else [_text_sheet(path)]
    sheets = [sheet for sheet in sheets if sheet.head]
    if not sheets:
        raise UserError(f"{path} is empty. Export it again.")
    return sheets


def _text_sheet(path: Path) -> Sheet:
    text = read_text(path)
    # LabSpec writes a line for each setting and marked peak, which can be many hundreds.
    first_lines = islice(filter(str.strip, lines_of(text)), _MOST_SETTINGS + 1)
    settings = sum(1 for _ in takewhile(_SETTING.match, first_lines))
    if settings > _MOST_SETTINGS:
        raise UserError(
            f"{path} starts with more than {_MOST_SETTINGS:,} lines of settings, the limit. "
            "Export it without its header."
        )
    head = settings + HEAD_ROWS
    delimiter = _delimiter(list(islice(filter(str.strip, lines_of(text)), settings, head)))

    def rows() -> Iterator[Row]:
        lines = lines_of(text)
        # A setting is free text, in which a quotation mark need not be closed.
        unquoted = (line.replace('"', "") for line in islice(lines, settings))
        reader = csv.reader(chain(unquoted, lines), delimiter=delimiter, skipinitialspace=True)
        number = 1
        try:
            for cells in reader:
                if _swallows_rows(cells, delimiter):
                    raise csv.Error("a quotation mark is never closed")
                trimmed = [cell.strip() for cell in cells]
                if any(trimmed):
                    yield number, trimmed
                number = reader.line_num + 1
        except csv.Error as error:
            raise UserError(f"{path}, row {number}: {error}. Correct that row.") from error

    return Sheet(path, rows, list(islice(rows(), head)), delimiter, text)


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Return whether an unclosed quote has taken the rest of the file into the last cell."""
    last = cells[-1] if cells else ""
    lines = last.splitlines()[1:]
    return bool(lines) and all(line.count(delimiter) >= max(1, len(cells) - 1) for line in lines)


def _delimiter(lines: list[str]) -> str:
    """Choose the delimiter that splits most lines alike.

    Commas lose ties, since they may be decimal commas.
    """
    numeric = [line for line in lines if _NUMERIC_START.match(line)]
    # An instrument's notes, above or below its numbers, are punctuated in a way of their own.
    is_mostly_numbers = sum(map(len, numeric)) > 0.7 * sum(map(len, lines)) or len(numeric) > 30
    lines = (numeric if is_mostly_numbers and len(numeric) > 1 else lines)[-40:]

    def fit(delimiter: str) -> int:
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if delimiter == ",":
            return max(widths.values(), default=0)
        return widths.total()

    best = max("\t;|,", key=fit)
    spaced = sum(bool(_SPACED_NUMBERS.fullmatch(line)) for line in lines)
    return " " if spaced and spaced >= fit(best) else best


def _workbook_sheets(path: Path) -> list[Sheet]:
    def sheet(name: str, merged: list[_Merged]) -> Sheet:
        def rows() -> Iterator[Row]:
            for reader in _opened(path):
                page = reader.wb[name]
                page.reset_dimensions()  # some programs store a size that leaves rows out
                yield from _guarded(path, _filled(page.iter_rows(), merged))

        return Sheet(path, rows, list(islice(rows(), HEAD_ROWS)), name=name)

    return [
        sheet(page.title, list(_guarded(path, _merged_down(reader, page.title))))
        for reader in _opened(path)
        for page in reader.wb.worksheets
        if page.sheet_state == "visible"
    ]


def _merged_down(reader: Any, name: str) -> Iterator[_Merged]:
    """Find a sheet's cells that are merged down a column, by searching its XML.

    openpyxl tells of merged cells only once it has loaded a whole workbook.
    """
    from openpyxl.utils import range_boundaries

    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    with reader.archive.open(parts[name]) as xml:
        rest = b""
        while block := xml.read(2**22):
            whole, _, rest = (rest + block).rpartition(b">")
            for cells in re.findall(rb'mergeCell ref="(\w+:\w+)"', whole):
                left, top, right, bottom = range_boundaries(cells.decode())
                if left == right:
                    yield left - 1, top, bottom


def _opened(path: Path) -> Iterator[Any]:
    """Yield openpyxl's reader of the workbook, once, and keep the file open meanwhile."""
    from openpyxl.reader.excel import ExcelReader

    def load(file: Any) -> Iterator[Any]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which do not matter here
            reader = ExcelReader(file, read_only=True, data_only=True)
            reader.read()
        yield reader

    with reading(path), path.open("rb") as file:
        yield from _guarded(path, load(file))


def _guarded(path: Path, items: Iterator[Any]) -> Iterator[Any]:
    """Yield the items, and turn any error from openpyxl into a UserError."""
    try:
        yield from items
    except Exception as error:  # openpyxl lets every kind out of a damaged file
        raise UserError(
            f"{path} is damaged, or is not an .xlsx workbook. Save it again as .xlsx or as "
            '"CSV UTF-8".'
        ) from error


def _filled(rows: Iterable[Iterable[Any]], merged: list[_Merged]) -> Iterator[Row]:
    """Yield the rows that are not empty. A cell that is merged down counts in each of its rows."""
    waiting = sorted(merged, key=lambda cells: -cells[1])
    spanning: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(rows, 1):
        cells = [_as_shown(cell) for cell in row]
        while waiting and waiting[-1][1] <= number:
            column, _, last = waiting.pop()
            spanning[column] = "".join(cells[column : column + 1]), last
        if any(cells):
            for column, (text, last) in spanning.items():
                if number <= last:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            yield number, cells


def _as_shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).strip()
    if "%" in cell.number_format:
        return f"{value * 100:.10g}%"
    if value == int(value):
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return repr(value)
