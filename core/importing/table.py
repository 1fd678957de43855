"""A table of targets, as entries."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.importing import values
from core.importing.columns import Columns, likely_role
from core.importing.entries import Gathered, Options, Provenance, Role, TargetEntry
from core.importing.labels import grade_of, unknown_labels
from core.importing.names import clear_patient_in, is_another_patient
from core.importing.provenance import Provenances
from core.importing.remarks import Remedy
from core.spectra.readers.across import shift_in
from core.spectra.readers.base import check_axis, checked_spectrum
from core.spectra.spectrum import Spectrum
from core.study.labels import clean_label
from core.tables.numbers import Numbers, is_missing
from core.tables.sheet import Row, Sheet
from core.words import listing

T = TypeVar("T")
_SUMMARY_ROW = re.compile(r"(?i)((grand|sub) ?)?(totals?|sum|mean|average|median):?")
_NUMERIC = ("x_px", "y_px", "stage_x_mm", "stage_y_mm")


def patient_in_titles(sheet: Sheet, header: Row) -> str:
    """Return the patient that a title above the table names, or else the sheet's name."""
    above = [" ".join(cells) for number, cells in sheet.head if number < header[0]]
    titled = filter(None, map(values.patient_in_title, above))
    return next(titled, clear_patient_in(sheet.name))


def fill_down_remedy(sheet: Sheet) -> Remedy:
    question = (
        f"Some rows of {sheet.path.name} have no patient. Does an empty cell mean the patient of "
        "the row above?"
    )
    return Remedy(question, "Yes, as above", {"fill_down": True})


def too_wide(cells: list[str], width: int) -> UserError:
    return UserError(
        f"it has {len(cells)} cells, but the header has {width}. Look for a stray separator, or a "
        "decimal comma outside quotation marks."
    )


def note_left_out(
    sheet: Sheet, footnotes: values.Footnotes, roles: Mapping[str, str], found: Gathered
) -> None:
    """Name the rows that were only notes, and the columns that have no role."""
    if footnotes.texts:
        found.notes.append(
            f"Passed over as notes in {sheet.path.name}: {listing(footnotes.texts)}."
        )
    if unused := [title[:30] for title, role in roles.items() if not role]:
        found.notes.append(
            f"Columns of {sheet.path.name} that are not imported: {listing(unused)}."
        )


class TableReader:
    def __init__(
        self,
        sheet: Sheet,
        header: Row,
        options: Options,
        found: Gathered,
        provenances: Provenances,
        load_spectrum: Callable[[Path, Role], Spectrum],
    ) -> None:
        self.sheet = sheet
        self.options = options
        self.found = found
        self.provenances = provenances
        self.load_spectrum = load_spectrum
        self.columns = columns = Columns.of(sheet, header, options.columns)
        numeric = [columns.index[role] for role in _NUMERIC if role in columns.index]
        numeric += columns.shifts[:20]
        shifts = [shift_in(header[1][column]) for column in columns.shifts]
        body = (cells for number, cells in sheet.rows() if number > header[0] and numeric)
        sample = (cells[column] for cells in body for column in numeric if column < len(cells))
        self.numbers = Numbers.of(sample, sheet.delimiter)
        self.unknown_words: dict[str, str] = {}
        self.named_patients: set[str] = set()
        self.patient_above = ""
        self.rows = 0
        self.titled = patient_in_titles(sheet, header)
        self.unnamed: list[TargetEntry] = []
        self.hint_columns = [
            at
            for at, title in enumerate(header[1])
            if "patient" not in columns.index and likely_role(title) == "patient"
        ]
        self.shift_cm: FloatArray = np.empty(0)
        if shifts:
            where = f"{sheet.path}, row {header[0]}"
            # Headers are often text, and then keep their point when the cells get commas.
            marks = Numbers.of(shifts, sheet.delimiter)
            try:
                self.shift_cm = (marks if marks.mark else self.numbers).parse_all(shifts)
            except ValueError as error:
                raise UserError(f"{where}: {error}.") from error
            check_axis(where, self.shift_cm, options.conversion)

    def read(
        self, provenance: Provenance, on_row: Callable[[], None], own: Sequence[TargetEntry] = ()
    ) -> None:
        """Add an entry for each row. `own` has the rows' spectra, if they are not in it."""
        first, titles = self.columns.header
        roles = {column: role for role, column in self.columns.index.items()}
        shifts = set(self.columns.shifts)
        held = {t: roles.get(at, "") for at, t in enumerate(titles) if t and at not in shifts}
        self.found.columns |= held
        if self.titled:
            provenance = replace(provenance, hints=(*provenance.hints, self.titled))
        footnotes = values.Footnotes(self.columns.index.get("target", 0), len(titles))
        for number, cells in self.sheet.rows():
            if not own and (
                number <= first or self._repeats_header(cells) or footnotes.take(number, cells)
            ):
                continue
            on_row()
            self.rows += 1
            sheet = f', sheet "{self.sheet.name}"' if self.titled and self.sheet.name else ""
            where = f"{self.sheet.path}{sheet}, row {number}"
            with self.found.noting_problems(where):
                self._add_entry(where, number, cells, provenance, own[number - 1] if own else None)
        self._take_unnamed()
        if not self.rows:
            raise UserError(
                f"{self.sheet.path} has a header but no rows. Fill in a row per target."
            )
        if self.unknown_words:
            labels = unknown_labels(self.unknown_words, self.found)
            raise UserError(f"{self.sheet.path}: the label column holds {labels}")
        if self.columns.own_export:
            self.found.notes.append(f"{self.sheet.path.name} is an export, so it adds no grades.")
        note_left_out(self.sheet, footnotes, {} if self.columns.own_export else held, self.found)

    def _title_disagrees(self, patient: str) -> bool:
        """Return whether the table's title names another patient.

        A patient whom the user names for this very file has the last word.
        """
        is_chosen = self.provenances.chosen(self.sheet.path, "patient") is not None
        return is_another_patient(self.titled, patient) and not is_chosen

    def _take_unnamed(self) -> None:
        """Accept the rows with an empty patient cell, or refuse them if other rows name patients.

        An empty cell may mean "as above" or nobody, and a wrong guess moves grades.
        """
        others = self.named_patients
        is_given = self.options.patient or self.provenances.chosen(self.sheet.path, "patient")
        refused = []
        for entry in self.unnamed:
            if others <= {entry.patient} or (is_given and entry.patient) or entry.is_export:
                self.found.entries.append(entry)
            else:
                refused.append(entry.where.rpartition(" ")[2])
        if refused:
            self.found.problems.append(
                f"{self.sheet.path}, {'row' if len(refused) == 1 else 'rows'} {listing(refused)}: "
                f"no patient is given, although other rows name {listing(sorted(others), 4)}. "
                "Fill in the patient of every row."
            )
        if refused and not self.options.fill_down:
            self.found.remedies.append(fill_down_remedy(self.sheet))

    def _provenance_of_row(
        self, cells: list[str], file: Path | None, provenance: Provenance
    ) -> Provenance:
        """Return a row's provenance. The path of its spectrum's file counts over the table's."""
        if file:
            of_file = self.provenances.of_named(file, self.sheet.path)
            is_chosen = self.provenances.chosen(self.sheet.path, "patient") is not None
            if not is_chosen and (of_file.patient or of_file.is_disputed or of_file.hints):
                provenance = of_file
            else:
                specimen, margin = (
                    of_file.specimen or provenance.specimen,
                    of_file.margin or provenance.margin,
                )
                provenance = replace(
                    provenance,
                    specimen=specimen,
                    margin=margin,
                    qualifier=of_file.qualifier,
                    labels=of_file.labels,
                )
        hints = [clean_label(cells[at]) for at in self.hint_columns if at < len(cells)]
        return (
            replace(provenance, hints=(*provenance.hints, *filter(None, hints)))
            if hints
            else provenance
        )

    def _repeats_header(self, cells: list[str]) -> bool:
        """Return whether the row repeats the header, as after a page break or in merged cells."""
        titles, imported = (
            self.columns.header[1],
            [self.columns.index.values(), self.columns.shifts],
        )
        return all(cells[at : at + 1] == [titles[at]] for at in chain(*imported))

    def _add_entry(
        self,
        where: str,
        number: int,
        cells: list[str],
        provenance: Provenance,
        own: TargetEntry | None,
    ) -> None:
        self._check_width(cells)
        row = {role: cells[at] for role, at in self.columns.index.items() if at < len(cells)}
        if self.columns.own_export:
            row = {role: values.unescaped(cell) for role, cell in row.items()}
        if "target" not in self.columns.index:
            row["target"] = f"{self.sheet.name or self.sheet.path.stem}-{self.rows}"
        target, problems = clean_label(row.get("target", "")), self.found.problems
        before = len(problems)
        names = [target] if "target" in self.columns.index else [cells[0], *row.values()]
        if not target:
            problems.append(f"{where}: the target's id is empty. Fill it in, or delete the row.")
        elif summary := next(filter(_SUMMARY_ROW.fullmatch, names), ""):
            problems.append(f'{where}: "{summary}" looks like a sum of other rows. Delete the row.')
        elif values.patient_in_title(target) and sum(map(bool, cells)) == 1 < len(
            self.columns.index
        ):
            problems.append(f'{where}: "{target}" looks like a heading. Add a "patient" column.')

        def checking(read: Callable[..., T], *given: object) -> T | None:
            with self.found.noting_problems(where):
                return read(*given)
            return None

        background = self._file(row.get("background", ""))
        slide, file = row.get("slide", ""), self._file(row.get("spectrum", ""))
        patient, group = provenance.id_of(values.patient(row.get("patient", ""))), provenance.group
        provenance = self._provenance_of_row(cells, file, provenance)
        if self.options.fill_down:
            patient = self.patient_above = patient or self.patient_above
        if patient:
            self.named_patients.add(patient)
            # A table of all patients may lie in any folder, but a spectrum's file lies in its own.
            if provenance.hints or provenance.group != group:
                hints = self.provenances.folder_of(file, self.sheet.path)
                provenance = replace(provenance, hints=hints, group=group)
        elif self.titled and provenance.patient and self._title_disagrees(provenance.patient):
            raise UserError(
                f"the patient is in doubt: the table says {self.titled}, not {provenance.patient}. "
                'Add a "patient" column.'
            )
        entry = TargetEntry(
            where,
            target,
            patient or provenance.patient,
            checking(self._spectrum, cells, file),
            checking(self.load_spectrum, background, Role.BACKGROUND) if background else None,
            (slide or None) if self.columns.own_export else self._file(slide),
            checking(self._pair, row, "x_px", "y_px"),
            stage_mm=checking(self._pair, row, "stage_x_mm", "stage_y_mm"),
            grade=checking(values.grade, row, self._label(row.get("label", ""), number)),
            reader=clean_label(row.get("reader", "") or self.options.reader),
            region=checking(values.region, row.get("region", "")) or "",
            specimen=values.text(row.get("specimen", "")),
            margin=values.margin(row.get("margin", "")),
            tissue=values.tissue(row.get("tissue", "")),
            provenance=provenance,
            is_typed=not self.columns.own_export,
            is_export=self.columns.own_export,
        )
        if own:
            entry = replace(
                entry,
                spectrum=own.spectrum,
                background=own.background,
                background_file=own.background_file,
                stage_mm=entry.stage_mm or own.stage_mm,
            )
        if len(problems) == before:
            is_unnamed = not patient and "patient" in self.columns.index
            (self.unnamed if is_unnamed else self.found.entries).append(entry)

    def _spectrum(self, cells: list[str], file: Path | None) -> Spectrum | None:
        inline = self._inline_spectrum(cells)
        if file and inline:
            raise UserError("it names a spectrum file and also holds a spectrum. Keep one.")
        return self.load_spectrum(file, Role.TARGET) if file else inline

    def _check_width(self, cells: list[str]) -> None:
        titles, shifts = self.columns.header[1], self.columns.shifts
        if not self.sheet.delimiter:
            return
        if any(cells[len(titles) :]):
            raise too_wide(cells, len(titles))
        if shifts and shifts[0] < len(cells) <= shifts[-1]:
            raise UserError(
                f"it has {len(cells)} of {len(titles)} cells, so its spectrum is cut off. Save the "
                "table again."
            )

    def _file(self, cell: str) -> Path | None:
        return None if is_missing(cell) else self.sheet.path.parent / values.path(cell)

    def _inline_spectrum(self, cells: list[str]) -> Spectrum | None:
        shifts = self.columns.shifts
        if not shifts:
            return None
        padded = cells + [""] * (shifts[-1] + 1 - len(cells))
        try:
            intensity = self.numbers.parse_all([padded[column] for column in shifts])
        except ValueError as error:
            raise UserError(f"{error}. Correct that cell of the spectrum.") from error
        return (
            checked_spectrum("its spectrum", self.shift_cm, intensity, self.options.conversion)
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

    def _label(self, cell: str, number: int) -> int | None:
        if not (word := values.word(cell)):
            return None
        grade = grade_of(word, self.options, self.found)
        if word in self.found.unknown_words:
            self.unknown_words.setdefault(word, f"row {number}")
        return grade
