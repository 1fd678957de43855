"""Spectra in columns of text: plain, B&W Tek, Renishaw, Horiba, WITec and Wasatch."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.spectra.readers.base import (
    Reading,
    check_axis_title,
    check_counts,
    checked,
    cut_off,
    is_sorted,
)
from core.tables.numbers import Numbers, is_missing, is_number
from core.tables.sheet import Row, Sheet

_FULL_WELL = 65535
_MIN_ACROSS = 100
_AXIS_TITLES = (
    r"raman ?shift.*",
    r"#?wave",
    r"wave ?numbers?\b.*",
    r"shift.*",
    r"\W?(cm\W{0,2}[-⁻][1¹]|1/cm)\W?",
)
_LASER_KEYS = ("laserwavelength", "lasernm", "excitationwavelength")


def _key(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell.casefold())


def _trimmed(cells: list[str]) -> list[str]:
    last = max(index for index, cell in enumerate(cells) if cell)
    return cells[: last + 1]


def _is_data(cells: list[str]) -> bool:
    numbers = [is_number(cell) for cell in cells[:50]]
    filled = all(n or is_missing(cell) for n, cell in zip(numbers, cells, strict=False))
    return numbers[0] and len(cells) > 1 and filled


def holds_spectra(sheet: Sheet) -> bool:
    """Whether the sheet has an instrument's header, or mostly numbers at the end of its head."""
    tail = sheet.head[-20:]
    named = {"fileversion", "enlightenversion", "xdatakind"} & _settings(sheet.head).keys()
    return bool(named) or 2 * sum(_is_data(cells) for _, cells in tail) >= len(tail)


def _settings(rows: Iterable[Row]) -> dict[str, str]:
    """Header lines of the form 'key;value', '#key=<tab>value' or 'key = value'."""
    found: dict[str, str] = {}
    for _, cells in rows:
        key, equals, value = " ".join(cells[:6]).partition("=")
        if not equals:
            key, value = cells[0], cells[1] if len(cells) > 1 else ""
        found.setdefault(_key(key), value.strip())
    return found


def _setting(settings: dict[str, str], *keys: str) -> float | None:
    for key in keys:
        if match := re.match(r"\d+([.,]\d+)?", settings.get(key, "")):
            return float(match[0].replace(",", "."))
    return None


@dataclass(frozen=True)
class _Block:
    """A run of numeric rows, and the rows of text above it."""

    above: list[Row]
    table: FloatArray

    @property
    def titles(self) -> list[str]:
        """Column titles: the last row above, without Renishaw's doubled tabs."""
        cells = _trimmed(self.above[-1][1]) if self.above else []
        return [cell for cell in cells if cell] if cells[:1] and cells[0][:1] == "#" else cells

    def column(self, *patterns: str) -> int | None:
        for pattern in patterns:
            for index, title in enumerate(self.titles[: self.table.shape[1]]):
                if re.fullmatch(pattern, title, re.IGNORECASE):
                    return index
        return None


def _blocks(sheet: Sheet) -> list[_Block]:
    data = (cells for _, cells in sheet.rows() if _is_data(cells))
    numbers = Numbers.of((cell for cells in data for cell in cells[:12]), sheet.delimiter)
    blocks: list[_Block] = []
    above: list[Row] = []
    rows: list[Row] = []
    for number, cells in sheet.rows():
        if rows and cells[0] == "[SpectrumHeader]":
            blocks.append(_Block(above, _table(sheet, rows, numbers)))
            above, rows = [], []
        if not rows and not _is_data(cells):
            above.append((number, cells))
        elif not (rows and cells[0].startswith(("#", ">>"))):
            rows.append((number, cells))
    if not rows:
        raise cut_off(sheet.path, "it has a header but no rows of numbers")
    if sheet.ends_mid_line:
        _check_last_number(sheet, rows)
    return [*blocks, _Block(above, _table(sheet, rows, numbers))]


def _table(sheet: Sheet, rows: list[Row], numbers: Numbers) -> FloatArray:
    width = max(len(_trimmed(cells)) for _, cells in rows)
    check_counts(sheet.path, width - 1, 0)
    parsed = []
    for number, cells in rows:
        try:
            if len(cells) < width and (sheet.delimiter or len(cells) < 2):
                usual = int(np.median([len(_trimmed(cells)) for _, cells in rows]))
                if usual < width:
                    number = next(n for n, cells in rows if len(_trimmed(cells)) > usual)
                    raise ValueError(f"it has more cells than the {usual} of other rows")
                raise cut_off(sheet.path, f"row {number} has {len(cells)} of {width} values")
            parsed.append(numbers.parse_all((cells + [""] * width)[:width]))
        except ValueError as error:
            raise UserError(f"{sheet.path}, row {number}: {error}. Correct that row.") from error
    return np.array(parsed)


def _check_last_number(sheet: Sheet, rows: list[Row]) -> None:
    """Where every row ends with the same number of decimals, a shorter last one was cut."""
    ends = [re.sub(r"\d", "0", re.sub(r"^[-+]?\d*", "", cells[-1])) for _, cells in rows[-200:]]
    usual = {len(end) for end in ends[:-1]}
    if len(ends) > 50 and len(usual) == 1 and len(ends[-1]) < usual.pop():
        raise cut_off(sheet.path, f"row {rows[-1][0]} ends in the middle of a number")


def read_columns(sheet: Sheet) -> list[Reading]:
    return [reading for block in _blocks(sheet) for reading in _read_block(sheet, block)]


def _read_block(sheet: Sheet, block: _Block) -> list[Reading]:
    path, table, settings = sheet.path, block.table, _settings(block.above)
    laser_nm = _setting(settings, *_LASER_KEYS)
    check_axis_title(path, settings.get("xdatakind", "") + " " + settings.get("axisunit1", ""))
    promised = _setting(settings, "pixelnum", "pixelcount", "spectrumsize")
    if promised and len(table) < promised and settings.get("interpolated") != "True":
        raise cut_off(path, f"it has {len(table)} of the {promised:.0f} rows that it announces")

    is_bwtek = settings.get("fileversion", "").startswith("BW")
    axis = block.column(*_AXIS_TITLES[: 1 if is_bwtek else None])
    if axis is None:
        axis = int(table.shape[1] > 2 and _counts_rows(table[:, 0]) and is_sorted(table[:, 1]))
        for _, cells in block.above[-2:]:
            if len(_trimmed(cells)) >= table.shape[1] and "=" not in cells[0]:
                check_axis_title(path, cells[axis])
        if is_bwtek or "enlightenversion" in settings:
            raise UserError(f"{path} has no Raman shift column. Export it again with one.")
        if across := _spectra_across(sheet, block, laser_nm):
            return across
    table = table[np.isfinite(table[:, axis])]
    if block.column("#x") is not None:
        return _long_form(sheet, block, table, axis)

    saturated = None
    if is_bwtek:
        intensity, raw = block.column("dark ?subtracted.*"), block.column("raw ?data.*")
        if intensity is None:
            raise UserError(f'{path} has no "Dark Subtracted" column. Export it again with one.')
        columns = [intensity]
        saturated = None if raw is None else table[:, raw] >= _FULL_WELL
    else:
        columns = _intensity_columns(sheet, block, axis)
    readings = []
    for column in columns:
        spectrum = checked(path, table[:, axis], table[:, column], saturated, laser_nm)
        readings.append(Reading(spectrum, settings.get("title", _name(block, column))))
    return readings


def _intensity_columns(sheet: Sheet, block: _Block, axis: int) -> list[int]:
    titles, width = block.titles, block.table.shape[1]
    processed = [index for index, title in enumerate(titles[:width]) if _key(title) == "processed"]
    if processed:
        return processed
    if sheet.delimiter == "," and width == 4 and len(titles) < 4 and _whole(block.table):
        raise UserError(
            f"{sheet.path}: commas may separate both its columns and its decimals. Export it with "
            "tabs or semicolons, or give each column a title."
        )
    others = r"(?i)pixel.*|index|wave ?(length|number).*"
    columns = [
        index
        for index in range(width)
        if index != axis
        and not (index < len(titles) and re.fullmatch(others, titles[index]))
        and np.isfinite(block.table[:, index]).any()
        and not (index < axis and _counts_rows(block.table[:, index]))
    ]
    if not columns:
        raise UserError(f"{sheet.path} has an axis but no intensities. Export it again.")
    table = block.table[np.abs(block.table[:, axis]) < 1e6]
    apart = np.abs(table[:, columns] - table[:, [axis]])
    if len(table) and (apart <= 0.05 * np.ptp(table[:, axis])).all(axis=0).any():
        raise UserError(
            f"{sheet.path} has more than one shift column. Save each spectrum, with its shifts, in "
            "a file of its own."
        )
    return columns


def _counts_rows(column: FloatArray) -> bool:
    return column[0] in (0, 1) and bool((np.diff(column) == 1).all())


def _spectra_across(sheet: Sheet, block: _Block, laser_nm: float | None) -> list[Reading]:
    """A spectrum per row under a header of shifts, as in Horiba's maps. Else empty."""
    titles = block.titles
    first = next((at for at, title in enumerate(titles) if is_number(title)), 0)
    if len(titles) != block.table.shape[1] or not first or len(titles) < _MIN_ACROSS:
        return []
    try:
        shift = Numbers.of(titles[first:], sheet.delimiter).parse_all(titles[first:])
    except ValueError:
        return []
    if not is_sorted(shift) or _counts_rows(shift):
        return []
    if any(titles[:first]):
        raise UserError(
            f"{sheet.path} has numbers both across its top and down its side. If each row is a "
            'spectrum, give the column of ids the header "target". If each column is one, give the '
            'first the header "Raman shift".'
        )
    return [Reading(checked(sheet.path, shift, r[first:], None, laser_nm)) for r in block.table]


def _whole(table: FloatArray) -> bool:
    return bool((table == np.round(table)).all())


def _name(block: _Block, column: int) -> str:
    """A column's title, from whichever of the two rows above tells the columns apart."""
    for _, cells in block.above[-2:]:
        titles = cells[1 : block.table.shape[1]]
        if len(titles) == block.table.shape[1] - 1 and len(set(titles)) == len(titles):
            return cells[column]
    return ""


def _long_form(sheet: Sheet, block: _Block, table: FloatArray, axis: int) -> list[Reading]:
    """Renishaw's maps: one spectrum under the other, with stage positions in µm."""
    x, y, intensity = block.column("#x"), block.column("#y"), block.column("#intensity")
    if intensity is None or not len(table):
        raise cut_off(sheet.path, "it has no intensities")
    parts = np.split(table, np.flatnonzero(table[:, axis] == table[0, axis])[1:])
    check_counts(sheet.path, len(parts), len(parts[0]))
    if any(len(part) != len(parts[0]) for part in parts):
        raise cut_off(sheet.path, "its spectra differ in length")
    return [
        Reading(
            checked(sheet.path, part[:, axis], part[:, intensity]),
            stage_mm=None if y is None else (float(part[0, x]) / 1000, float(part[0, y]) / 1000),
        )
        for part in parts
    ]
