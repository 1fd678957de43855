"""A table of margins, or of patients' details, as entries."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from core.actions.patient_details import checked_patient_details
from core.errors import UserError
from core.importing import values
from core.importing.columns import column_index, header_key, likely_role, role_of, row_of_shifts
from core.importing.entries import DetailsEntry, Gathered, MarginEntry, Options, Provenance
from core.importing.names import is_another_patient
from core.importing.table import fill_down_remedy, note_left_out, patient_in_titles, too_wide
from core.review.findings import parse_finding
from core.study.labels import optional_label
from core.study.margin_records import DETAIL_TITLES, PatientDetails
from core.tables.sheet import Row, Sheet

MARGIN_ROLES = ("histology", "invasive_mm", "dcis_mm", "replaces_specimen", "replaces_margin")
CASE_ROLES = (*MARGIN_ROLES, *DETAIL_TITLES)
_SHARED_ROLES = ("patient", "specimen", "margin", "reader")
_ALIASES = {
    **{header_key(role): role for role in CASE_ROLES},
    **dict.fromkeys(("marginstatus", "marginhistology"), "histology"),
    **{
        form.format(kind): f"{kind}_mm"
        for kind in ("invasive", "dcis")
        for form in ("{}distance", "{}distancemm", "distanceto{}", "distanceto{}mm")
    },
    **dict.fromkeys(("procedure", "surgery"), "operation"),
    **dict.fromkeys(("neoadjuvanttreatment", "neoadjuvanttherapy"), "neoadjuvant"),
    **dict.fromkeys(("age", "ageyears"), "age_group"),
    "laterality": "side",
}
_OF_TARGETS = {"target", "spectrum", "quintile", "label", "x_px"}
_EXPORT_ONLY = {"tumorcalls", "nocalls"}


def _role(title: str, chosen: Mapping[str, str]) -> str:
    return chosen.get(title, _ALIASES.get(header_key(title)) or role_of(title, {}))


def _is_header(titles: list[str], chosen: Mapping[str, str]) -> bool:
    """A table of targets may have such columns too, with its ids under another name."""
    roles = {_role(title, chosen) for title in titles} - {""}
    if roles & _OF_TARGETS or len(roles) < 2:
        return False
    may_have_targets = any(
        likely_role(title) == "target" for title in titles if not _role(title, chosen)
    )
    if roles & {"histology", "replaces_margin", "replaces_specimen"}:
        return "margin" in roles or not may_have_targets
    return len(roles & DETAIL_TITLES.keys()) > may_have_targets and "margin" not in roles


def case_header(sheet: Sheet, chosen: Mapping[str, str]) -> Row | None:
    """Return the header of a table of margins or of patients, or None for any other sheet."""
    headers = (row for row in sheet.head[:50] if _is_header(row[1], chosen))
    return None if row_of_shifts(sheet) else next(headers, None)


def is_export(header: Row) -> bool:
    return _EXPORT_ONLY.issubset(map(header_key, header[1]))


@dataclass
class CaseTable:
    sheet: Sheet
    header: Row
    options: Options
    found: Gathered
    provenance: Provenance

    def read(self) -> set[str]:
        """Add an entry for each row, and return the patients whom the rows name."""
        sheet, (first, titles) = self.sheet, self.header
        roles = [_role(title, self.options.columns) for title in titles]
        roles = [role if role in (*CASE_ROLES, *_SHARED_ROLES) else "" for role in roles]
        index = column_index(sheet, self.header, roles)
        held = {title: role for title, role in zip(titles, roles, strict=True) if title}
        self.found.columns |= held
        if "margin" not in index and index.keys() & {"histology", "invasive_mm", "dcis_mm"}:
            raise UserError(
                f'{sheet.path} has histology but no "target" column, so it is a table of margins. '
                'Add a "margin" column, or match the one that it has (--column "Face=margin").'
            )
        footnotes, rows = values.Footnotes(min(index.values()), len(titles)), {}
        for number, cells in sheet.rows():
            if number > first and cells != titles and not footnotes.take(number, cells):
                rows[number] = cells
        if not rows:
            raise UserError(f"{sheet.path} has a header but no rows. Fill in a row for each.")
        named = self._add_rows(rows, index)
        note_left_out(sheet, footnotes, {} if is_export(self.header) else held, self.found)
        return named

    def _add_rows(self, rows: dict[int, list[str]], index: dict[str, int]) -> set[str]:
        sheet, width, named, above = self.sheet, len(self.header[1]), set[str](), ""
        for number, cells in rows.items():
            row = {role: cells[at] for role, at in index.items() if at < len(cells)}
            if is_export(self.header):
                row = {role: values.unescaped(cell) for role, cell in row.items()}
            patient = self.provenance.id_of(values.patient(row.get("patient", "")))
            above = patient or (above if self.options.fill_down else "")
            named |= {patient} - {""}
            page = f', sheet "{sheet.name}"' if sheet.name else ""
            where = f"{sheet.path}{page}, row {number}"
            with self.found.noting_problems(where):
                # Even an empty cell too many may be the end of "1,5" moved along.
                if (
                    sheet.delimiter
                    and len(cells) > width
                    and (sheet.delimiter == "," or any(cells[width:]))
                ):
                    raise too_wide(cells, width)
                self._add_row(where, above or self._unnamed_patient("patient" in index), row)
        return named

    def _unnamed_patient(self, has_column: bool) -> str:
        """Return the patient of a row that names none."""
        given, titled = self.provenance.patient, patient_in_titles(self.sheet, self.header)
        if has_column and not (given and self.options.patient):
            if not self.options.fill_down:
                self.found.remedies.append(fill_down_remedy(self.sheet))
            raise UserError("no patient is given. Fill in the patient of every row.")
        if not given:
            raise UserError(
                'no patient is given. Add a "patient" column, or say whose it is (--patient).'
            )
        if titled and is_another_patient(titled, given):
            raise UserError(
                f'the patient is in doubt: the table says {titled}, not {given}. Add a "patient" '
                "column."
            )
        return given

    def _add_row(self, where: str, patient: str, row: dict[str, str]) -> None:
        given = {name: _detail(name, row.get(name, "")) for name in DETAIL_TITLES}
        details = checked_patient_details(PatientDetails(**given))
        finding = parse_finding(*(row.get(role, "") for role in MARGIN_ROLES[:3]))
        specimen = values.text(row.get("specimen", ""))
        replaced_specimen = values.text(row.get("replaces_specimen", ""))
        replaced_margin = values.margin(row.get("replaces_margin", ""))
        margin = values.margin(row.get("margin", "")) or replaced_margin
        is_shave = bool(replaced_specimen or replaced_margin)
        if (finding or is_shave) and not margin:
            raise UserError("the margin is empty. Say which one it is, such as medial.")
        if is_shave and not specimen:
            raise UserError("a shave needs a name of its own in the specimen column.")
        if finding or is_shave:
            entry = MarginEntry(
                where,
                self.sheet.path,
                patient,
                optional_label(specimen or self.provenance.specimen, "specimen"),
                optional_label(margin, "margin"),
                finding,
                optional_label(values.text(row.get("reader", "")) or self.options.reader, "reader"),
                (replaced_specimen, replaced_margin or margin) if is_shave else None,
                is_export(self.header),
            )
            self.found.margins.append(entry)
        if details != PatientDetails():
            self.found.patient_details.append(
                DetailsEntry(where, patient, details, is_export(self.header))
            )
        self.found.has_case_table = True


def _detail(name: str, cell: str) -> str:
    """Elsewhere "none" is a blank, but of treatment it is an answer."""
    is_untreated = name == "neoadjuvant" and re.fullmatch("(?i)none", cell)
    return "no" if is_untreated else values.text(cell)
