"""Finding a target table's header, and what each column holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from core.errors import UserError
from core.spectra.readers.base import MIN_POINTS
from core.tables.numbers import is_number
from core.tables.sheet import Row, Sheet

ROLES = (
    *("target", "patient", "spectrum", "background", "slide", "x_px", "y_px"),
    *("stage_x_mm", "stage_y_mm", "quintile", "label", "reader", "region"),
)
_ALIASES = {
    **{role.replace("_", ""): role for role in ROLES},
    **{f"{role}id": role for role in ("target", "patient")},
    **{f"{role}file": role for role in ("spectrum", "background", "slide")},
    "targetname": "target",
}
_EXPORT_ONLY = {"ptumor", "pfphw", "pspectrum", "ver", "finalquintile", "adjudicatedby"}
_TAKEN_FROM_EXPORTS = ("target", "patient", "x_px", "y_px")
_SHIFT = re.compile(r"(?i)X?(.+?) ?(?:cm\^?-1|cm⁻¹|1/cm)?")


def _key(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def role_of(header: str, chosen: Mapping[str, str]) -> str:
    return chosen.get(header, _ALIASES.get(_key(header), ""))


def shift_in(header: str) -> str:
    """The number in a header such as 1003, X1003 (from R) or 1003 cm-1; else empty."""
    match = _SHIFT.fullmatch(header)
    return match[1] if match and is_number(match[1]) else ""


def header_row(sheet: Sheet, chosen: Mapping[str, str]) -> Row | None:
    """Of the rows that name a target column, the one that names most columns."""

    def roles(row: Row) -> set[str]:
        return {
            role_of(cell, chosen) for cell in row[1] if not cell[-1:].isdigit() or cell in chosen
        }

    named = [row for row in sheet.head[:50] if "target" in roles(row)]
    return max(named, key=lambda row: len(roles(row) - {""}), default=None)


def likely_header(sheet: Sheet) -> list[str]:
    return max((cells for _, cells in sheet.head[:50]), key=lambda cells: sum(map(bool, cells)))


@dataclass(frozen=True)
class Columns:
    header: Row
    index: dict[str, int]
    shifts: list[int]
    own_export: bool

    @classmethod
    def of(cls, sheet: Sheet, header: Row, chosen: Mapping[str, str]) -> "Columns":
        number, cells = header
        index: dict[str, int] = {}
        for column, cell in enumerate(cells):
            role = role_of(cell, chosen)
            if role in index:
                raise UserError(
                    f'{sheet.path}, row {number}: the columns "{cells[index[role]]}" and "{cell}" '
                    f"both hold the {role}. Rename or delete one of them."
                )
            if role:
                index[role] = column
        shifts = [column for column, cell in enumerate(cells) if shift_in(cell)]
        keys = list(map(_key, cells))
        own_export = len(_EXPORT_ONLY.intersection(keys)) >= 2
        if own_export:
            index = {role: index[role] for role in _TAKEN_FROM_EXPORTS if role in index}
            if "slidecode" in keys:
                index["slide"] = keys.index("slidecode")
        return cls(header, index, shifts if len(shifts) >= MIN_POINTS else [], own_export)
