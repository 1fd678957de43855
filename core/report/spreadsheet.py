"""Writing tables in which users' text stays text."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from core.files import replacing

if TYPE_CHECKING:
    from pandas import DataFrame

Cell = str | int | float | None
_FORMULA = re.compile(r"\s*['=+\-@]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def cells_of(table: DataFrame) -> list[list[Cell]]:
    """Plain Python values, with None for what is missing."""
    rows: list[list[Cell]] = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return rows


def _defused(cell: Cell) -> Cell:
    """An apostrophe in front keeps a spreadsheet from running the text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    # Excel takes a file for UTF-8 only if it starts with the byte order mark.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_defused, header))
        writer.writerows(map(_defused, row) for row in rows)


def write_xlsx(
    path: Path, sheets: Mapping[str, Iterable[Sequence[Cell]]], text_columns: int = 0
) -> None:
    """A sheet's first row is its header. What is typed into the first `text_columns` stays text."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def text(sheet: object, value: str) -> object:
        cell = WriteOnlyCell(sheet, _NOT_XML.sub("", value))
        cell.data_type = "s"
        return cell

    with replacing(path) as draft:
        book = Workbook(write_only=True)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.freeze_panes = "A2"
            for index, row in enumerate(rows):
                for column, name in enumerate(row if index == 0 else (), 1):
                    whole = sheet.column_dimensions[get_column_letter(column)]
                    whole.width = max(14, len(str(name)) + 3)
                    whole.number_format = "@" if column <= text_columns else "General"
                sheet.append(
                    [
                        text(sheet, c) if c and isinstance(c, str) else None if c == "" else c
                        for c in row
                    ]
                )
        book.save(draft)
