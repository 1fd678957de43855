"""Reading every file and folder that the user gave, and giving each file its role."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from core.errors import UserError
from core.files import reading
from core.importing.beside import with_facts_beside
from core.importing.case_tables import CaseTable, case_header, is_export
from core.importing.columns import lacks_only_target, refuse_without_target, table_header
from core.importing.contaminants import take_contaminants
from core.importing.entries import (
    DrawnFile,
    FileUse,
    Gathered,
    LooseFile,
    Options,
    Provenance,
    Role,
    TargetEntry,
)
from core.importing.labels import take_folder_labels
from core.importing.loose import loose_entries
from core.importing.map_gathering import MapsRead, maps_in, take_maps
from core.importing.packed import Unpacker, can_unpack, is_archive, unpack_by_hand
from core.importing.picture_files import PictureFiles, PicturesRead
from core.importing.pictures import picture_role
from core.importing.points import distinct_points
from core.importing.provenance import Provenances
from core.importing.report import refuse_doubts, report_on_files
from core.importing.spectrum_files import AxisFile, SpectraRead, SpectrumFiles
from core.importing.spectrum_roles import spectrum_role
from core.importing.table import TableReader
from core.importing.walk import ListedFile, absolute, list_files, matches
from core.progress import Progress, silent
from core.slides import qupath
from core.slides.formats import SUFFIXES, is_slide
from core.spectra.readers.base import NotASpectrum
from core.spectra.readers.conversion import Conversion, FileSpectrum, NeedsCalibration, NeedsLaser
from core.spectra.readers.detect import (
    binary_format,
    has_spectrum_suffix,
    read_axis,
    read_sheet_spectra,
    read_spectra,
)
from core.spectra.readers.no_axis import OnlyAnAxis
from core.spectra.readers.scan import Axis
from core.spectra.readers.text import holds_spectra
from core.spectra.spectrum import Spectrum
from core.study.labels import clean_label
from core.tables.sheet import Row, Sheet, read_sheets
from core.tables.size import first_bytes
from core.words import listing

_TABLES = frozenset({".csv", ".tsv", ".xlsx", ".xlsm", ".xls"})
_KNOWN = SUFFIXES | _TABLES | {".geojson"}
_ROW = re.compile(r", row \d+$")
_DATABASE = b"SQLite format 3\0"
_NOTHING = "Passed over as no table, spectrum or slide"
PASSED_OVER_AS_LOG = "Passed over as a log, not a spectrum"
_EXPORT = "Passed over as an export of this program"


@dataclass
class ReadCache:
    """A cache of what was read, so that changing a role or a patient does not read files again."""

    spectra: SpectraRead = field(default_factory=dict)
    pictures: PicturesRead = field(default_factory=PicturesRead)
    maps: MapsRead = field(default_factory=dict)
    archives: Unpacker = field(default_factory=Unpacker)


def gather(
    paths: Sequence[Path],
    options: Options,
    progress: Progress = silent,
    already: ReadCache | None = None,
) -> Gathered:
    listed, already = Gathered(), already or ReadCache()
    files = [
        unpacked
        for file in list_files(paths, listed, progress)
        for unpacked in _unpacked(file, options, already.archives, progress)
    ]

    def with_axes(axes: Sequence[AxisFile]) -> Gathered:
        found = Gathered(list(listed.problems), list(listed.notes), unpacked=already.archives.names)
        return _Gatherer(paths, files, found, options, progress, already, axes).run()

    found = with_axes(())
    return with_axes(found.axes) if found.axes else found  # an axis is known only once it is read


def gather_one(
    file: ListedFile, options: Options, earlier: Sequence[LooseFile], axes: Sequence[AxisFile]
) -> Gathered:
    """Read one more file of a folder, as an import of it with the `earlier` ones would."""
    gatherer = _Gatherer([file.path], [file], Gathered(), options, silent, ReadCache(), axes)
    return gatherer.run(earlier)


def _chosen_role(file: ListedFile, options: Options) -> Role | None:
    roles = options.roles
    patterns = (pattern for pattern in roles if not Path(pattern).is_absolute())
    matching = (roles[pattern] for pattern in patterns if matches(file.place, pattern))
    return roles.get(str(file.place)) or next(matching, None)


def _is_unpacked_already(file: ListedFile) -> bool:
    return bool(file.given) and file.path.with_suffix("").exists()


def _unpacked(
    file: ListedFile, options: Options, archives: Unpacker, progress: Progress
) -> list[ListedFile]:
    """Return an archive's files. Return any other file as it is, and an archive that fails too."""
    is_wanted = can_unpack(file.path) and _chosen_role(file, options) is not Role.SKIP
    if is_wanted and not _is_unpacked_already(file):
        progress(0, f"Unpacking {file.path.name}")
        with suppress(UserError):
            return archives.files_in(file)
    return [file]


class _Gatherer:
    def __init__(
        self,
        paths: Sequence[Path],
        files: Sequence[ListedFile],
        found: Gathered,
        options: Options,
        progress: Progress,
        already: ReadCache,
        axes: Sequence[AxisFile],
    ) -> None:
        self.paths = paths
        self.options = options
        self.progress = progress
        self.already = already
        self.spectra = SpectrumFiles(options.conversion, axes, already.spectra)
        self.picture_files = PictureFiles(found, already.pictures, already.archives, progress)
        self.found = found
        self.files = files
        self.provenances = Provenances(self.files, options)
        self.uses = {
            file: FileUse(file.place, file.name, self.provenances.of(file, is_spectrum=False))
            for file in self.files
        }
        self.done = 0.0
        self.named_in_tables: dict[Path, Role] = {}
        self.loose: dict[ListedFile, LooseFile] = {}
        self.pictures: list[ListedFile] = []

    def run(self, earlier: Sequence[LooseFile] = ()) -> Gathered:
        found = self.found
        # Tables first: a file that a table names must not also become a target of its own.
        order = sorted(self.files, key=lambda file: file.path.suffix.lower() not in _TABLES)
        for index, file in enumerate(order):
            self.done = index / len(order)
            self.progress(self.done, f"Reading {file.path.name}")
            if file.path.resolve() not in self.named_in_tables:
                with self._noting_file_problem(file):
                    self._read(file)
        self._open_named_slides()
        for file, use in self.uses.items():
            if role := self.named_in_tables.get(file.path.resolve()):
                self.loose.pop(file, None)
                use.role, use.choices, use.assumed, use.problem = role, (), "", ""
        self._take_loose(earlier)
        self._take_pictures()
        found.files = list(self.uses.values())
        refuse_doubts(found)
        self._propose_patients()
        take_folder_labels(found, self.options)
        report_on_files(found, self.options, self.paths)
        return found

    @contextmanager
    def _noting_file_problem(self, file: ListedFile) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.uses[file].problem = str(error)
            self._note_needs(error)

    def _note_needs(self, error: UserError) -> None:
        self.found.needs_laser |= isinstance(error, NeedsLaser)
        self.found.needs_calibration |= isinstance(error, NeedsCalibration)

    def _chosen_role(self, file: ListedFile) -> Role | None:
        return _chosen_role(file, self.options)

    def _read(self, file: ListedFile) -> None:
        path, use, chosen = file.path, self.uses[file], self._chosen_role(file)
        if chosen is Role.SKIP:
            return
        use.role = chosen or Role.TARGET
        is_known = path.suffix.lower() in _KNOWN or has_spectrum_suffix(path)
        if is_archive(path):
            self._read_archive(file)
        elif file.given and not chosen and not is_known:
            use.assume(Role.SKIP, _NOTHING)
        elif chosen is Role.AXIS:
            self._take_axis(file, read_axis(path))
        elif first_bytes(path).startswith(_DATABASE):
            raise UserError(
                f"{path} is a study or another database, and cannot be imported. To see a study, "
                "open it. To bring its spectra here, import the files that they came from. A "
                "reader's packet is imported by itself."
            )
        elif chosen in (Role.SLIDE, Role.PHOTO) or (not chosen and is_slide(path)):
            use.role, use.choices = chosen or Role.SLIDE, (Role.SLIDE, Role.PHOTO, Role.SKIP)
            self.pictures.append(file)
        elif self._takes_as_maps(file):
            return
        elif self.spectra.has_read(path, file.place) or binary_format(path):
            self._read_spectra(file, partial(read_spectra, path))
        elif qupath.is_geojson(path):
            use.role = Role.POINTS
            self._read_qupath(file, qupath.read_geojson(path))
        else:
            self._read_sheets(file, read_sheets(path))

    def _takes_as_maps(self, file: ListedFile) -> bool:
        """Take the file as maps if it holds any, and return whether it did.

        In a folder, a file that is no map is imported as it would otherwise be.
        """
        use, chosen = self.uses[file], self._chosen_role(file)
        options = replace(self.options, conversion=self.spectra.conversion_for(file.place))
        may_be = not chosen and file.path.suffix.lower() != ".geojson"
        must_be = chosen is Role.MAP or (may_be and options.maps and not file.given)
        if maps := maps_in(file.path, options, self.already.maps, must_be, may_be):
            use.provenance = self.provenances.of(file, is_spectrum=True)
            take_maps(use, maps, self.found)
            if not (chosen or options.maps):
                use.assumed = "Taken as a map, since its spectra lie on a grid"
        return bool(maps)

    def _read_sheets(self, file: ListedFile, sheets: list[Sheet]) -> None:
        use, chosen, columns = self.uses[file], self._chosen_role(file), self.options.columns
        is_spectrum = chosen in (Role.TARGET, Role.BACKGROUND, Role.CONTAMINANT)
        headers = [
            (sheet, None if is_spectrum else table_header(sheet, columns)) for sheet in sheets
        ]
        numeric = [
            sheet
            for sheet in sheets
            if is_spectrum or (holds_spectra(sheet) and not lacks_only_target(sheet))
        ]
        others = [] if is_spectrum else [sheet for sheet, header in headers if not header]
        cases = [
            CaseTable(sheet, header, self.options, self.found, use.provenance)
            for sheet in others
            if (header := case_header(sheet, columns))
        ]
        if cases or any(header for _, header in headers):
            use.role, use.choices = Role.TABLE, (Role.TABLE, Role.MAP, Role.SKIP)
            tables = [self._table_reader(sheet, header) for sheet, header in headers if header]
            unread = [s.name for s in others if all(case.sheet is not s for case in cases)]
            self._read_tables(file, tables, cases, unread)
        elif not is_spectrum and qupath.is_points_table(sheets[0]):
            use.role = Role.POINTS
            self._read_qupath(file, qupath.Objects(qupath.read_points_table(sheets[0])))
        elif numeric and chosen is not Role.TABLE:
            self._read_spectra(file, partial(read_sheet_spectra, numeric))
        elif (
            file.given
            and not chosen
            and file.path.suffix.lower() not in _TABLES
            and not lacks_only_target(sheets[0])
        ):
            use.assume(Role.SKIP, _NOTHING)
        else:
            use.role, use.choices = Role.TABLE, (Role.TABLE, Role.TARGET, Role.SKIP)
            refuse_without_target(sheets[0], columns, self.found)

    def _read_tables(
        self,
        file: ListedFile,
        tables: list[TableReader],
        cases: list[CaseTable],
        other_sheets: list[str],
    ) -> None:
        use, name = self.uses[file], file.path.name
        exports = [table for table in tables if table.columns.own_export]
        margin_exports = [] if exports else [case for case in cases if is_export(case.header)]
        if exports or margin_exports:
            if self._passes_over_export(file):
                return
            tables, cases = exports[:1], margin_exports[:1]  # the rest is audit trail and notes
        elif other_sheets:
            sheets = listing(f'"{sheet}"' for sheet in other_sheets)
            self.found.notes.append(
                f'Sheets of {name} that are not imported, for lack of a "target" column: {sheets}.'
            )
        for table in tables:
            with self.found.noting_problems():
                table.read(use.provenance, lambda: self.progress(self.done, f"Reading {name}"))
            use.names |= table.named_patients
        for case in cases:
            with self.found.noting_problems():
                use.names |= case.read()

    def _passes_over_export(self, file: ListedFile) -> bool:
        """Skip one of our own exports if it was found in a folder, and return whether it is
        skipped.

        It would only repeat the files that it came from, which lie beside it.
        """
        if file.given and not self._chosen_role(file):
            self.uses[file].assume(Role.SKIP, _EXPORT)
        return self.uses[file].role is Role.SKIP

    def _read_archive(self, file: ListedFile) -> None:
        """Say why an archive was not unpacked."""
        use = self.uses[file]
        use.choices = (Role.TARGET, Role.SKIP)
        if file.unpacked_as:
            raise unpack_by_hand(file.path, "is an archive inside an archive")
        if _is_unpacked_already(file):
            use.assume(Role.SKIP, "Passed over as an archive that lies unpacked beside it")
        elif can_unpack(file.path):
            self.already.archives.unpack(file.path)
        elif file.given:
            use.assume(Role.SKIP, "Passed over as an archive that is neither .zip nor .gz")
        else:
            raise unpack_by_hand(file.path, "is an archive that is neither .zip nor .gz")

    def _read_spectra(
        self, file: ListedFile, read: Callable[[Conversion], list[FileSpectrum]]
    ) -> None:
        use, chosen, options = self.uses[file], self._chosen_role(file), self.options
        use.provenance = self.provenances.of(file, is_spectrum=True)
        use.choices = (Role.TARGET, Role.MAP, Role.BACKGROUND, Role.CONTAMINANT, Role.SKIP)
        use.role = chosen if chosen in use.choices else Role.TARGET
        may_assume = not chosen and bool(file.given or len(self.files) > 1)
        if may_assume:
            has_patients = bool(
                use.provenance.patient
                or options.patients_from_folders
                or options.patients_from_names
            )
            use.assume(*spectrum_role(file, use.provenance.patient, has_patients))
        if use.role is Role.SKIP:
            return
        try:
            readings = self.spectra.readings(file.path, file.place, read)
        except (OnlyAnAxis, NotASpectrum) as other:
            if not may_assume:
                raise
            if isinstance(other, OnlyAnAxis):
                self._take_axis(file, other.axis)
            else:
                use.assume(Role.SKIP, PASSED_OVER_AS_LOG)
            return
        use.notes += dict.fromkeys(note for reading in readings for note in reading.notes)
        with reading(file.path):
            saved_ns = file.path.stat().st_mtime_ns
        is_chosen = chosen is not None
        self.loose[file] = LooseFile(use, use.role, str(file.path), readings, is_chosen, saved_ns)

    def _take_axis(self, file: ListedFile, axis: Axis) -> None:
        use = self.uses[file]
        use.choices = (Role.AXIS, Role.SKIP)
        use.assume(Role.AXIS, "Taken as the axis of spectra that have none")
        self.found.axes.append(AxisFile(file.place, axis, self._chosen_role(file) is not None))

    def _take_loose(self, earlier: Sequence[LooseFile]) -> None:
        found = self.found
        found.loose = list(self.loose.values())
        for file, entries in loose_entries(found.loose, earlier).items():
            if file.role is Role.CONTAMINANT:
                take_contaminants(file, entries, found)
                continue
            try:
                facts = with_facts_beside(file, entries, self.options, found, self._table_reader)
                found.entries += facts
            except UserError as error:
                found.problems.append(str(error))

    def _table_reader(self, sheet: Sheet, header: Row) -> TableReader:
        return TableReader(
            sheet, header, self.options, self.found, self.provenances, self._read_named_file
        )

    def _read_named_file(self, path: Path, role: Role) -> Spectrum:
        self.named_in_tables[path.resolve()] = role
        place = absolute(path)
        if path.suffix.lower() == ".gz":
            (path,) = self.already.archives.unpack(place)
            self.named_in_tables[path] = role
        try:
            first, *others = self.spectra.readings(path, place, partial(read_spectra, path))
        except UserError as error:
            self._note_needs(error)
            raise
        if others:
            raise UserError(
                f"{path} holds {len(others) + 1} spectra, and a row needs one. Import that file "
                "on its own, and use the ids that its spectra get."
            )
        return first.spectrum

    def _read_qupath(self, file: ListedFile, objects: qupath.Objects) -> None:
        path, use = file.path, self.uses[file]
        use.role, use.choices = Role.POINTS, (Role.POINTS, Role.SKIP)
        codes = [p.slide_code for p in objects.points] + [m.slide_code for m in objects.markings]
        if all(codes) and self._passes_over_export(file):
            return
        if objects.markings and use.provenance.is_disputed:
            raise UserError(f"{path}: {use.provenance.doubt}")
        if objects.markings:
            self.found.drawn.append(DrawnFile(path, use.provenance.patient, objects.markings))
        if objects.passed_over:
            what = f"{objects.passed_over:,} in {path.name}"
            self.found.notes.append(f"Passed over as detections or shapes of no size: {what}.")
        use.names |= {clean_label(point.patient) for point in objects.points} - {""}
        self.found.stated_scenes[path] = objects.scene
        for index, point in enumerate(distinct_points(path, objects, self.options, self.found), 1):
            self.found.entries.append(
                TargetEntry(
                    f"{path}, point {index}",
                    clean_label(point.name or f"{path.stem}-{index}"),
                    clean_label(point.patient) or use.provenance.patient,
                    slide=point.slide_code or None,
                    position_px=(point.x_px, point.y_px),
                    qupath_file=path,
                    provenance=Provenance() if point.patient else use.provenance,
                    is_export=bool(point.slide_code),
                )
            )

    def _open_named_slides(self) -> None:
        first_named: dict[Path, str] = {}
        for entry in self.found.entries:
            if isinstance(entry.slide, Path):
                first_named.setdefault(entry.slide, entry.where)
        for path, where in first_named.items():
            self.named_in_tables[path.resolve()] = Role.SLIDE
            with self.found.noting_problems(where):
                self.picture_files.take_slide(path.resolve())

    def _take_pictures(self) -> None:
        spectra = {file.path.with_suffix("") for file in self.loose}
        unplaced = {e.patient for e in self.found.entries if e.position_px and not e.slide}
        unplaced |= {file.patient for file in self.found.drawn}
        for file in self.pictures:
            use, real = self.uses[file], file.path.resolve()
            if real in self.named_in_tables:
                self.found.loose_slides[real] = use.provenance.patient
                continue
            with self._noting_file_problem(file):
                if not self._chosen_role(file):
                    is_needed = bool(unplaced & {"", use.provenance.patient})
                    layout = self.picture_files.open_slide(real).layout
                    use.assume(*picture_role(file, layout, spectra, is_needed))
                if use.role is Role.SLIDE:
                    self.picture_files.take_loose_slide(real, use)
                elif use.role is Role.PHOTO:
                    self.picture_files.take_photo(file.path, use, bool(self._chosen_role(file)))

    def _propose_patients(self) -> None:
        found, options = self.found, self.options
        has_source = options.patients_from_folders or options.patients_from_names
        if options.patient or has_source or options.no_patients:
            return
        unowned = [entry.where for entry in found.entries if entry.spectrum and not entry.patient]
        unowned += [found_map.where for found_map in found.maps if not found_map.patient]
        paths = {_ROW.sub("", where) for where in unowned}
        named = {entry.target for entry in found.entries if entry.patient}
        files = [
            file
            for file in self.files
            if not paths.isdisjoint([str(file.path), str(file.place)])
            and file.path.stem not in named
        ]
        found.proposal = self.provenances.proposal(files)
