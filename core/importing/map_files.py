"""Reading a file as maps."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.ids import check_not_mangled
from core.importing import values
from core.importing.columns import Columns, header_row, role_of
from core.importing.entries import Options
from core.importing.names import clear_patient_in
from core.limits import MAX_MAP_POINTS
from core.maps.measured import MeasuredMap
from core.maps.raster import MIN_POINTS
from core.spectra.readers.across import shift_in
from core.spectra.readers.base import scan_of
from core.spectra.readers.detect import binary_format, read_scans, scans_in_sheets
from core.spectra.readers.scan import Scan
from core.tables.matrix import numeric_columns
from core.tables.numbers import Numbers
from core.tables.sheet import Row, Sheet, lines_of, read_sheets
from core.words import listing

_STAGE = ("stage_x_mm", "stage_y_mm")
_OWNER = ("patient", "specimen", "margin")
_OF_TARGETS = ("quintile", "label", "slide", "x_px", "y_px", "tissue", "region", "background")


class NotAMap(UserError):
    """The file is no map, but may be something else that can be imported."""


@dataclass(frozen=True, eq=False)
class FileMap:
    """One of a file's maps, with what the file says of it."""

    measured: MeasuredMap
    name: str = ""
    patient: str = ""
    specimen: str = ""
    margin: str = ""
    left_out: tuple[str, ...] = ()
    """Its table's columns that a map has no use for."""
    seems_targets: bool = False
    """Some of those are grades, or something else that only targets have."""
    titled: str = ""
    """The patient that its sheet's name, or a title above its table, seems to name."""


def read_maps(path: Path, options: Options) -> list[FileMap]:
    """Read the file's maps. Raise NotAMap if it has none."""
    with _perhaps_no_map():
        scans = read_scans(path, axis=options.conversion.axis) if binary_format(path) else []
        sheets = [] if scans else read_sheets(path, MAX_MAP_POINTS)
    found: list[FileMap] = []
    for sheet in sheets:
        if header := _stage_header(sheet, options):
            found += _maps_in_table(sheet, Columns.of(sheet, header, options.columns), options)
        elif not header_row(sheet, options.columns):
            with _perhaps_no_map():
                scans += scans_in_sheets([sheet], options.conversion.axis)
    found += _maps_in_scans(scans, options)
    if not found:
        raise NotAMap(
            f"{path} is no map: it has no spectra with stage positions, and no three-dimensional "
            'array. A table needs the columns "stage_x_mm" and "stage_y_mm", and one for each '
            "Raman shift."
        )
    return found


@contextmanager
def _perhaps_no_map() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise NotAMap(str(error)) from error


def _maps_in_scans(scans: Sequence[Scan], options: Options) -> Iterator[FileMap]:
    for scan in scans:
        if len(scan) > 1 and (scan.stage_mm is not None or scan.grid):
            yield FileMap(MeasuredMap.of(options.conversion.to_shift(scan), options.step_um))


def _stage_header(sheet: Sheet, options: Options) -> Row | None:
    for row in sheet.head[:50]:
        titles = (cell for cell in row[1] if not cell[-1:].isdigit() or cell in options.columns)
        if {role_of(title, options.columns) for title in titles}.intersection(_STAGE):
            return row
    return None


def _maps_in_table(sheet: Sheet, columns: Columns, options: Options) -> Iterator[FileMap]:
    """Yield a map for each patient, specimen and margin, and for each name in a "map" column."""
    if not (columns.shifts and columns.index.keys() >= set(_STAGE)) or columns.own_export:
        return
    first, titles = columns.header
    index, folded = dict(columns.index), [title.casefold() for title in titles]
    if "map" in folded:
        index["map"] = folded.index("map")
    roles = [role for role in (*_STAGE, "map", *_OWNER) if role in index]
    intensity = numeric_columns(sheet, columns.header, columns.shifts)
    numbers, cells = _text_columns(sheet, first, [index[role] for role in roles], len(intensity))
    text = dict(zip(roles, cells, strict=True))
    stage_mm = _positions(sheet, numbers, text[_STAGE[0]], text[_STAGE[1]])
    shifts = [shift_in(titles[at]) for at in columns.shifts]
    try:
        shift_cm = Numbers.of(shifts, sheet.delimiter).parse_all(shifts)
    except ValueError as error:
        raise UserError(f"{sheet.path}, row {first}: {error}.") from error
    used = {*columns.shifts, *(index[role] for role in roles), index.get("target")}
    left_out = tuple(title[:30] for at, title in enumerate(titles) if title and at not in used)
    seems_targets = not index.keys().isdisjoint(_OF_TARGETS)
    titled = _patient_in_titles(sheet, first)
    groups = _groups(sheet, numbers, text)
    for (name, patient, specimen, margin), rows in groups.items():
        if len(groups) > 1 and len(rows) < MIN_POINTS:
            raise UserError(
                f"{sheet.path}, row {listing(str(numbers[row]) for row in rows)}: too few points "
                "for a map of their own. Check their patient, specimen, margin and map."
            )
        selection = slice(None) if len(groups) == 1 else rows
        scan = scan_of(sheet.path, shift_cm, "", intensity[selection], stage_mm=stage_mm[selection])
        measured = MeasuredMap.of(options.conversion.to_shift(scan))
        yield FileMap(measured, name, patient, specimen, margin, left_out, seems_targets, titled)


def _patient_in_titles(sheet: Sheet, header: int) -> str:
    above = (" ".join(cells).strip() for number, cells in sheet.head if number < header)
    return next(filter(None, map(values.patient_in_title, above)), clear_patient_in(sheet.name))


def _text_columns(
    sheet: Sheet, header: int, columns: list[int], expected: int
) -> tuple[list[int], list[list[str]]]:
    """Return the numbers of the rows below the header, and the text of the given columns."""
    width = max(columns) + 1

    def leading_cells() -> Iterator[Row]:
        """Yield the start of each row, without an object for each of the spectrum's cells."""
        for number, line in islice(enumerate(lines_of(sheet.text), 1), header, None):
            if line.strip(f" \t\r\n{sheet.delimiter}"):
                cells = line.split(sheet.delimiter, width)[:width]
                if '"' in "".join(cells):
                    cells = next(csv.reader([line], delimiter=sheet.delimiter))[:width]
                yield number, cells

    rows = list(leading_cells()) if sheet.delimiter.strip(" ") else []
    if len(rows) != expected:
        rows = [(number, cells[:width]) for number, cells in sheet.rows() if number > header]
    texts = [[cells[at].strip() if at < len(cells) else "" for _, cells in rows] for at in columns]
    return [number for number, _ in rows], texts


def _positions(sheet: Sheet, rows: list[int], x: list[str], y: list[str]) -> FloatArray:
    numbers = Numbers.of(dict.fromkeys([*x, *y]), sheet.delimiter)
    try:
        stage_mm = np.column_stack([numbers.parse_all(x), numbers.parse_all(y)])
    except ValueError as error:
        raise UserError(f"{sheet.path}: in {' or '.join(_STAGE)}, {error}.") from error
    if len(missing := np.flatnonzero(~np.isfinite(stage_mm).all(axis=1))):
        raise UserError(
            f"{sheet.path}, row {listing(str(rows[at]) for at in missing)}: a point of a map "
            f"needs both {' and '.join(_STAGE)}. Fill them in, or delete the row."
        )
    return stage_mm


def _groups(
    sheet: Sheet, numbers: list[int], text: dict[str, list[str]]
) -> dict[tuple[str, str, str, str], list[int]]:
    as_typed: dict[tuple[str, ...], list[int]] = {}
    owners = (text.get(role, [""] * len(numbers)) for role in ("map", *_OWNER))
    for row, cells in enumerate(zip(*owners, strict=True)):
        as_typed.setdefault(cells, []).append(row)
    groups: dict[tuple[str, str, str, str], list[int]] = {}
    for (name, patient, specimen, margin), rows in as_typed.items():
        ids = values.text(name), values.patient(patient), values.text(specimen)
        groups.setdefault((*ids, values.margin(margin)), []).extend(rows)
        try:
            check_not_mangled("patient", ids[1])
        except UserError as error:
            raise UserError(f"{sheet.path}, row {numbers[rows[0]]}: {error}") from error
    unnamed = [numbers[row] for ids, rows in groups.items() if not ids[1] for row in rows]
    if 0 < len(unnamed) < len(numbers):
        raise UserError(
            f"{sheet.path}, row {listing(map(str, unnamed))}: no patient is given, although other "
            "rows name one. Fill in the patient of every row."
        )
    return {ids: sorted(rows) for ids, rows in groups.items()}
