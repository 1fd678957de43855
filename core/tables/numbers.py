"""Cells as numbers, whichever decimal mark and digit grouping the file uses."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import msgspec
import numpy as np

from core.arrays import FloatArray

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–"})
_FILLER = str.maketrans(
    {"−": "-", "．": ".", "\u00a0": "", "\u202f": "", "\u2009": "", "'": "", "’": ""}
)
_SHAPE = re.compile(r"[-+]?(?=[.,]?\d)[\d.,]+([eE][-+]?\d+)?")
_PLAIN = re.compile(r"[-+]?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")
"""What nearly every number is like, and so what is tried first."""
_SPACED = re.compile(r"[-+]?\d{1,3}( \d{3})+([.,]\d+)?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def _tidy(cell: str) -> str:
    if _PLAIN.fullmatch(cell):
        return cell
    cell = cell.translate(_FILLER)
    return cell.replace(" ", "") if _SPACED.fullmatch(cell) else cell


def is_number(cell: str) -> bool:
    if _PLAIN.fullmatch(cell):
        return True
    tidy = _tidy(cell)
    return bool(_SHAPE.fullmatch(tidy)) and _mark_shown(tidy) != "?"


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def _mark_shown(cell: str) -> str:
    """Return the decimal mark that this cell proves: '' if none, '?' if it is no number."""
    if cell.isdigit() or _EITHER.fullmatch(cell):
        return ""
    if _PLAIN.fullmatch(cell):
        return "." if "." in cell else "," if "," in cell else ""
    for mark, grouped in _GROUPED.items():
        if grouped.fullmatch(cell):
            return mark
    marks = re.findall("[.,]", cell)
    return "?" if len(marks) > 1 else "".join(marks)


def _plain_numbers(lines: str) -> FloatArray:
    """Parse a number from each line: as a JSON list where possible, which is much faster."""
    if lines.strip() and "," not in lines:
        with suppress(msgspec.DecodeError):
            listed = "[" + lines.replace("\n", ",") + "]"
            return np.fromiter(msgspec.json.decode(listed, type=list[float]), np.float64)
    return np.array(lines.split("\n"), np.float64)


@dataclass(frozen=True)
class Numbers:
    """How a file writes its numbers.

    `mark` is empty where the file does not show which decimal mark it uses.
    """

    mark: str
    delimiter: str = ""

    @classmethod
    def of(cls, cells: Iterable[str], delimiter: str) -> "Numbers":
        tidy = map(_tidy, islice(cells, 25_000))
        shown = (_mark_shown(cell) for cell in tidy if _SHAPE.fullmatch(cell))
        marks = set(islice((mark for mark in shown if mark in (".", ",")), 200))
        return cls(marks.pop() if len(marks) == 1 else "", delimiter)

    def parse(self, cell: str) -> float:
        """Parse a cell, giving NaN for a missing value. A ValueError's text is for the user."""
        tidy = _tidy(cell)
        if is_missing(tidy) or tidy.lstrip("+-").casefold() in ("inf", "infinity"):
            return math.nan
        if not is_number(tidy):
            raise ValueError(f'"{cell[:40]}" is not a number')
        mark = _mark_shown(tidy) or self.mark
        if not mark and _EITHER.fullmatch(tidy) and ("," in tidy or self.delimiter == ";"):
            raise ValueError(
                f'"{cell}" could mean {re.sub("[.,]", "", tidy)} or a number with three decimals; '
                "save the file without thousands separators, or with another number of decimals"
            )
        if mark == ",":
            return float(tidy.replace(".", "").replace(",", "."))
        return float(tidy.replace(",", ""))

    def parse_all(self, cells: Sequence[str]) -> FloatArray:
        joined = "\n".join(cells)
        if self.mark == "," and "." not in joined:
            plain = joined.replace(",", ".")
        else:
            plain = joined if self.mark == "." or "." not in joined else "_"
        if "_" not in plain and plain.count("\n") == len(cells) - 1:
            with suppress(ValueError):  # after a blank, a grouped number or a mistake: one by one
                return _plain_numbers(plain)
        return np.array([self.parse(cell) for cell in cells], np.float64)
