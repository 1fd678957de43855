"""Finding a target table's header, and what each column holds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np

from core.errors import UserError
from core.importing.entries import Gathered
from core.importing.remarks import Remedy
from core.spectra.readers.across import shift_in
from core.spectra.readers.axes import MIN_POINTS, looks_like_axis
from core.tables.sheet import HEAD_ROWS, Row, Sheet
from core.words import listing

ROLES = (
    *("target", "patient", "spectrum", "background", "slide", "x_px", "y_px"),
    *("stage_x_mm", "stage_y_mm", "quintile", "label", "reader", "region"),
    *("specimen", "margin", "tissue"),
)
_ALIASES = {
    **{role.replace("_", ""): role for role in ROLES},
    **{f"{role}id": role for role in ("target", "patient", "specimen")},
    **{f"patient{word}": "patient" for word in ("no", "nr", "number")},
    **{f"{role}file": role for role in ("spectrum", "background", "slide")},
    "labels": "label",
    "targetname": "target",
    "tissuetype": "tissue",
}
_LIKELY = {
    "target": r"(sample|spot|point|site|spectrum|measurement|roi|field)?(id|no|nr|number|name)?",
    "patient": r"(patients|case|subject|mouse|rat|animal|donor|mrn|pt|pat|participant)s?"
    r"(ids?|no|nr|number)?|patientids",
    "quintile": r"(percent|pct)?(tumou?r|cancer)(percent|pct|percentage|content)?|grade",
    "label": r"diagnos[ei]s|class(es)?|histology|pathology|category|group|condition",
}
"""Headers that the import proposes a role for, but does not take unasked."""
_AXIS = re.compile(r"(?i)shift|wave|cm\W{0,2}[-⁻][1¹]|1/cm|pixel|intensit|counts")
_OF_ROWS = ("patient", "label", "quintile", "specimen", "margin", "tissue")
"""With one of these beside them, spectra in rows are a table of targets."""
_EXPORT_ONLY = {"ptumor", "pfphw", "pspectrum", "ver", "finalquintile", "adjudicatedby"}
_TAKEN_FROM_EXPORTS = ("target", "patient", "x_px", "y_px")


def header_key(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def role_of(header: str, chosen: Mapping[str, str]) -> str:
    return chosen.get(header, _ALIASES.get(header_key(header), ""))


def header_row(sheet: Sheet, chosen: Mapping[str, str]) -> Row | None:
    """Return the header: of the rows that name a target column, the one with most known columns."""

    def roles(row: Row) -> set[str]:
        return {
            role_of(cell, chosen) for cell in row[1] if not cell[-1:].isdigit() or cell in chosen
        }

    named = [row for row in sheet.head[:50] if "target" in roles(row)]
    return max(named, key=lambda row: len(roles(row) - {""}), default=None)


def table_header(sheet: Sheet, chosen: Mapping[str, str]) -> Row | None:
    """Return the header of a table of targets. Rows that hold their own spectra need no ids."""
    if header := header_row(sheet, chosen):
        return header
    header = row_of_shifts(sheet)
    if header is None or proposed_roles(header[1], chosen):
        return None
    has_facts = any(title in chosen or role_of(title, {}) in _OF_ROWS for title in header[1])
    return header if has_facts else None


def row_of_shifts(sheet: Sheet) -> Row | None:
    """Return the first row that has shifts as well as titles, as the header of spectra in rows."""
    for row in sheet.head[:50]:
        if len(row[1]) > MIN_POINTS:
            shifts = [float(shift.replace(",", ".")) for shift in _plain_shifts(row[1])]
            if len(shifts) >= MIN_POINTS:
                return row if looks_like_axis(np.array(shifts)) else None
    return None


def _plain_shifts(titles: list[str]) -> list[str]:
    shifts = map(shift_in, titles[:200])
    return [shift for shift in shifts if re.fullmatch(r"-?\d+([.,]\d*)?([eE][-+]?\d+)?", shift)]


def proposed_roles(titles: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Return the likely role of each column that has none, as far as no other column has it."""
    taken = {role_of(title, chosen) for title in titles}
    proposed: dict[str, str] = {}
    for title in titles:
        role = "" if role_of(title, chosen) or title in chosen else likely_role(title)
        if role and role not in (*taken, *proposed.values()):
            proposed[title] = role
    return proposed


def likely_role(header: str) -> str:
    key = header_key(header)
    return next((role for role, like in _LIKELY.items() if key and re.fullmatch(like, key)), "")


def _likely_titles(sheet: Sheet) -> list[str]:
    row = max((cells for _, cells in sheet.head[:50]), key=lambda cells: sum(map(bool, cells)))
    return [title for title in row if title and not shift_in(title)]


def lacks_only_target(sheet: Sheet) -> bool:
    """Return whether the other headers show a table of targets, even if it is all numbers."""
    if header := row_of_shifts(sheet):
        roles = {role_of(title, {}) or likely_role(title) for title in header[1]}
        return not roles.isdisjoint(_OF_ROWS)
    titles = _likely_titles(sheet)
    if len(titles) < 2 or any(_AXIS.search(title) for title in titles):
        return False
    roles = {role_of(title, {}) or likely_role(title) for title in titles}
    # A spectrum's columns may well be headed Sample, Background, or Tumor and Normal.
    telling = roles - {"", "spectrum", "background"}
    has_ids = bool(role_of(titles[0], {}) or likely_role(titles[0]) in ("target", "patient"))
    is_short = len(sheet.head) < HEAD_ROWS
    return (has_ids and len(telling) > 1) or (is_short and bool(telling & {"patient", "x_px"}))


def propose_columns(path: Path, proposed: Mapping[str, str], found: Gathered) -> str:
    """Have the dialog ask whether the columns have these roles. Return the command's options."""
    meanings = listing(f'"{title}" as the {role}' for title, role in proposed.items())
    question = f"In {path.name}, read {meanings}?"
    left_out = "Leave them out", {"columns": dict.fromkeys(proposed, "")}
    otherwise = None if "target" in proposed.values() else left_out
    found.remedies.append(Remedy(question, "Match the columns", {"columns": proposed}, otherwise))
    return " ".join(f'--column "{title}={role}"' for title, role in proposed.items())


def refuse_without_target(sheet: Sheet, chosen: Mapping[str, str], found: Gathered) -> NoReturn:
    titles = _likely_titles(sheet)
    found.columns.update({title: role_of(title, chosen) for title in titles})
    proposed, how = proposed_roles(titles, chosen), ""
    holds_own_spectra = row_of_shifts(sheet) is not None
    if "target" in proposed.values() or (proposed and holds_own_spectra):
        how = f", or match the columns ({propose_columns(sheet.path, proposed, found)})"
    elif "margin" in (role_of(title, chosen) for title in titles):
        how = '. If each row is a margin, give the column of findings the header "histology"'
    raise UserError(
        f'{sheet.path} is not a spectrum, and as a table it has no "target" column. Its columns '
        f"are {listing(title[:30] for title in titles) or 'untitled'}. Give the column of target "
        f'ids the header "target"{how}.'
    )


def column_index(sheet: Sheet, header: Row, roles: Sequence[str]) -> dict[str, int]:
    """Return each role's column, given each column's role."""
    number, cells = header
    index: dict[str, int] = {}
    for column, role in enumerate(roles):
        if role in index:
            raise UserError(
                f'{sheet.path}, row {number}: the columns "{cells[index[role]]}" and '
                f'"{cells[column]}" both hold the {role}. Rename or delete one of them.'
            )
        if role:
            index[role] = column
    return index


@dataclass(frozen=True)
class Columns:
    header: Row
    index: dict[str, int]
    shifts: list[int]
    own_export: bool

    @classmethod
    def of(cls, sheet: Sheet, header: Row, chosen: Mapping[str, str]) -> "Columns":
        cells = header[1]
        index = column_index(sheet, header, [role_of(cell, chosen) for cell in cells])
        shifts = [column for column, cell in enumerate(cells) if shift_in(cell)]
        keys = list(map(header_key, cells))
        own_export = len(_EXPORT_ONLY.intersection(keys)) >= 2
        if own_export:
            index = {role: index[role] for role in _TAKEN_FROM_EXPORTS if role in index}
            if "slidecode" in keys:
                index["slide"] = keys.index("slidecode")
        return cls(header, index, shifts if len(shifts) >= MIN_POINTS else [], own_export)
