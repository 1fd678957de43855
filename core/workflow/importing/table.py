"""A table of targets, as entries."""

import math
import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.spectra.readers.base import check_axis, checked
from core.spectra.spectrum import Spectrum
from core.study.edit import clean_label
from core.study.records import NOT_ASSESSABLE, QUINTILES
from core.tables.numbers import Numbers, is_missing
from core.tables.sheet import Row, Sheet
from core.words import listing
from core.workflow.importing.columns import Columns, shift_in
from core.workflow.importing.entries import Entry, Found, Options

T = TypeVar("T")
LABEL_WORDS = {"tumor": 100, "tumour": 100, "cancer": 100, "normal": 0, "healthy": 0}
_REGIONS = {
    "t": "T",
    "tumor": "T",
    "tumour": "T",
    "b": "B",
    "boundary": "B",
    "h": "H",
    "healthy": "H",
}
_SUMMARY_ROW = re.compile(r"(?i)((grand|sub) ?)?(totals?|sum|mean|average|median):?")
_NUMERIC = ("x_px", "y_px", "stage_x_mm", "stage_y_mm")


class TableReader:
    def __init__(
        self,
        sheet: Sheet,
        header: Row,
        options: Options,
        found: Found,
        load_spectrum: Callable[[Path], Spectrum],
    ) -> None:
        self.sheet, self.options, self.found, self.load_spectrum = (
            sheet,
            options,
            found,
            load_spectrum,
        )
        self.columns = columns = Columns.of(sheet, header, options.columns)
        numeric = [columns.index[role] for role in _NUMERIC if role in columns.index]
        numeric += columns.shifts[:20]
        shifts = [shift_in(header[1][column]) for column in columns.shifts]
        body = (cells for number, cells in sheet.rows() if number > header[0] and numeric)
        sample = (cells[column] for cells in body for column in numeric if column < len(cells))
        self.numbers = Numbers.of(sample, sheet.delimiter)
        self.unknown_words: dict[str, int] = {}
        self.shift_cm: FloatArray = np.empty(0)
        if shifts:
            where = f"{sheet.path}, row {header[0]}"
            # Headers are often text, and then keep their point when the cells get commas.
            marks = Numbers.of(shifts, sheet.delimiter)
            try:
                self.shift_cm = (marks if marks.mark else self.numbers).parse_all(shifts)
            except ValueError as error:
                raise UserError(f"{where}: {error}.") from error
            check_axis(where, self.shift_cm)

    def read(self, patient: str, on_row: Callable[[], None]) -> None:
        first, titles = self.columns.header
        roles = {column: role for role, column in self.columns.index.items()}
        shifts = set(self.columns.shifts)
        held = {t: roles.get(at, "") for at, t in enumerate(titles) if t and at not in shifts}
        self.found.columns |= held
        rows = 0
        for number, cells in self.sheet.rows():
            is_comment = cells[0].startswith("# ") and not any(cells[1:])
            if number > first and not is_comment and not self._repeats_header(cells):
                on_row()
                rows += 1
                where = f"{self.sheet.path}, row {number}"
                with self.found.noting_problems(where):
                    self._add_entry(where, number, cells, patient)
        if not rows:
            raise UserError(
                f"{self.sheet.path} has a header but no rows. Fill in a row per target."
            )
        if self.unknown_words:
            words = listing((f'"{w}" (row {n})' for w, n in self.unknown_words.items()), 30)
            known = listing(f'"{w}"' for w in self.found.words if w not in self.found.unknown_words)
            raise UserError(
                f"{self.sheet.path}: the label column holds {words}"
                + (f", beside {known}" if known else "")
                + f". Use only {', '.join(LABEL_WORDS)}; or say what each word means in the "
                "window's import dialog."
            )
        if self.columns.own_export:
            self.found.notes.append(f"{self.sheet.path.name} is an export, so it adds no grades.")
        elif unused := [title[:30] for title, role in held.items() if not role]:
            self.found.notes.append(
                f"Columns of {self.sheet.path.name} that are not imported: {listing(unused)}."
            )

    def _repeats_header(self, cells: list[str]) -> bool:
        """As after a page break, or where the titles are merged down two rows."""
        titles, imported = (
            self.columns.header[1],
            [self.columns.index.values(), self.columns.shifts],
        )
        return all(cells[at : at + 1] == [titles[at]] for at in chain(*imported))

    def _add_entry(self, where: str, number: int, cells: list[str], patient: str) -> None:
        self._check_width(cells)
        row = {role: cells[at] for role, at in self.columns.index.items() if at < len(cells)}
        if self.columns.own_export:
            row = {role: re.sub(r"^'(?=['=+\-@])", "", cell) for role, cell in row.items()}
        target, problems = clean_label(row.get("target", "")), self.found.problems
        before = len(problems)
        if not target:
            problems.append(f"{where}: the target's id is empty. Fill it in, or delete the row.")
        elif _SUMMARY_ROW.fullmatch(target):
            problems.append(f'{where}: "{target}" looks like a sum of other rows. Delete the row.')

        def checking(read: Callable[..., T], *given: object) -> T | None:
            with self.found.noting_problems(where):
                return read(*given)
            return None

        background = self._file(row.get("background", ""))
        slide = row.get("slide", "")
        entry = Entry(
            where,
            target,
            clean_label(row.get("patient", "")) or patient,
            checking(self._spectrum, cells, self._file(row.get("spectrum", ""))),
            checking(self.load_spectrum, background) if background else None,
            (slide or None) if self.columns.own_export else self._file(slide),
            checking(self._pair, row, "x_px", "y_px"),
            stage_mm=checking(self._pair, row, "stage_x_mm", "stage_y_mm"),
            grade=checking(self._grade, row, self._label(row.get("label", "").casefold(), number)),
            reader=clean_label(row.get("reader", "")),
            region=checking(self._region, row.get("region", "")) or "",
        )
        if len(problems) == before:
            self.found.entries.append(entry)

    def _spectrum(self, cells: list[str], file: Path | None) -> Spectrum | None:
        inline = self._inline_spectrum(cells)
        if file and inline:
            raise UserError("it names a spectrum file and also holds a spectrum. Keep one.")
        return self.load_spectrum(file) if file else inline

    def _check_width(self, cells: list[str]) -> None:
        titles, shifts = self.columns.header[1], self.columns.shifts
        if not self.sheet.delimiter:
            return
        if any(cells[len(titles) :]):
            raise UserError(
                f"it has {len(cells)} cells, but the header has {len(titles)}. Look for a stray "
                "separator, or a decimal comma outside quotation marks."
            )
        if shifts and shifts[0] < len(cells) <= shifts[-1]:
            raise UserError(
                f"it has {len(cells)} of {len(titles)} cells, so its spectrum is cut off. Save the "
                "table again."
            )

    def _file(self, cell: str) -> Path | None:
        return None if is_missing(cell) else self.sheet.path.parent / clean_path(cell)

    def _inline_spectrum(self, cells: list[str]) -> Spectrum | None:
        shifts = self.columns.shifts
        if not shifts:
            return None
        padded = list(chain(cells, [""] * (shifts[-1] + 1 - len(cells))))
        try:
            intensity = self.numbers.parse_all([padded[column] for column in shifts])
        except ValueError as error:
            raise UserError(f"{error}. Correct that cell of the spectrum.") from error
        return (
            checked("its spectrum", self.shift_cm, intensity)
            if np.isfinite(intensity).any()
            else None
        )

    def _pair(self, row: dict[str, str], *roles: str) -> tuple[float, float] | None:
        try:
            x, y = (self.numbers.parse(row.get(role, "")) for role in roles)
        except ValueError as error:
            raise UserError(f"in {' or '.join(roles)}, {error}.") from error
        if math.isfinite(x) != math.isfinite(y):
            raise UserError(f"it has only one of {' and '.join(roles)}. Give both or neither.")
        return (x, y) if math.isfinite(x) else None

    def _label(self, word: str, number: int) -> int | None:
        if is_missing(word):
            return None
        if word not in LABEL_WORDS and word not in self.options.words:
            self.unknown_words.setdefault(word, number)
            self.found.unknown_words.add(word)
        self.found.words[word] = self.options.words.get(word, LABEL_WORDS.get(word))
        return self.found.words[word]

    @staticmethod
    def _grade(row: dict[str, str], label: int | None) -> int | None:
        quintile, word = _quintile(row.get("quintile", "")), row.get("label", "")
        if quintile in QUINTILES and label in QUINTILES and bool(quintile) != bool(label):
            raise UserError(
                f'the quintile {quintile}% contradicts the label "{word}". Correct one.'
            )
        return label if quintile is None else quintile

    @staticmethod
    def _region(cell: str) -> str:
        if not is_missing(cell) and cell.casefold() not in _REGIONS:
            raise UserError(f'the region "{cell}" is not T, B or H (tumor, boundary, healthy).')
        return _REGIONS.get(cell.casefold(), "")


def clean_path(cell: str) -> str:
    return cell.replace("\\", "/").replace("\0", "")


def _quintile(cell: str) -> int | None:
    if is_missing(cell):
        return None
    if cell.casefold() in ("x", "not assessable"):
        return NOT_ASSESSABLE
    match = re.fullmatch(r"(\d{1,3})([.,]0*)?\s*%?", cell)
    if not match or int(match[1]) not in QUINTILES:
        raise UserError(f'the quintile "{cell}" is not 0, 25, 50, 75, 100 or "not assessable".')
    return int(match[1])
