"""Reading every file and folder that the user gave."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from core.errors import UserError
from core.progress import Progress, silent
from core.slides import qupath
from core.slides.fingerprint import fingerprint
from core.slides.slide import SUFFIXES, Slide, is_slide
from core.spectra.readers.base import Reading
from core.spectra.readers.detect import library_reader, read_spectra
from core.spectra.readers.text import holds_spectra, read_columns
from core.spectra.spectrum import Spectrum
from core.study.edit import clean_label
from core.tables.sheet import Sheet, read_sheets
from core.words import count, listing
from core.workflow.importing.columns import header_row, likely_header, shift_in
from core.workflow.importing.entries import Entry, Found, Options, SlideFile
from core.workflow.importing.table import TableReader

_TABLES = frozenset({".csv", ".tsv", ".xlsx", ".xlsm", ".xls"})
_KNOWN = SUFFIXES | _TABLES | {".txt", ".asc", ".dpt", ".prn", ".wdf", ".spc", ".mat", ".geojson"}
_KNOWN |= {".jdx", ".dx", ".jcamp"}


def gather(paths: Sequence[Path], options: Options, progress: Progress = silent) -> Found:
    return _Gatherer(options, progress).run(paths)


class _Gatherer:
    def __init__(self, options: Options, progress: Progress) -> None:
        self.options, self.progress, self.found = options, progress, Found()
        self.done, self.skipped = 0.0, list[str]()
        self.named_in_tables: dict[Path, Spectrum] = {}

    def run(self, paths: Sequence[Path]) -> Found:
        files = dict(item for path in paths for item in self._files(path))
        loose: dict[Path, list[Entry]] = {}
        # Tables first: a file that a table names must not also become a target of its own.
        order = sorted(files, key=lambda path: path.suffix.lower() not in _TABLES)
        for index, path in enumerate(order):
            self.done = index / len(files)
            self.progress(self.done, f"Reading {path.name}")
            if path.resolve() not in self.named_in_tables:
                with self.found.noting_problems():
                    loose[path.resolve()] = self._read(path, files[path])
        for path, entries in loose.items():
            if path not in self.named_in_tables:
                self.found.entries += entries
        self._open_slides()
        if self.skipped:
            what = count(len(self.skipped), "file that is", "files that are")
            self.found.notes.append(
                f"Passed over {what} no table, spectrum or slide: {listing(self.skipped)}."
            )
        if not (self.found.entries or self.found.slides or self.found.problems):
            given = listing(map(str, paths))
            self.found.problems.append(f"No table, spectrum or slide was found in {given}.")
        return self.found

    def _files(self, path: Path) -> Iterator[tuple[Path, Path | None]]:
        """Each file, with the folder that it was found through."""
        if not path.is_dir():
            yield path, None
            return
        for file in sorted(path.rglob("*")):
            hidden = any(
                part.startswith((".", "~$", "__")) for part in file.relative_to(path).parts
            )
            if hidden or not file.is_file() or file.suffix.lower() in (".study", ".db", ".ini"):
                continue
            if file.suffix.lower() in _KNOWN:
                yield file, path
            else:
                self.skipped.append(file.name)

    def _patient(self, path: Path, folder: Path | None) -> str:
        if not self.options.patients_from_folders:
            return clean_label(self.options.patient)
        below = path.relative_to(folder).parts[:-1] if folder else ()
        return clean_label(below[0] if below else path.resolve().parent.name)

    def _read(self, path: Path, folder: Path | None) -> list[Entry]:
        """Takes in tables, slides and points. Spectra are returned, to be taken in last."""
        patient = self._patient(path, folder)
        if is_slide(path):
            self.found.loose_slides[path.resolve()] = patient
        elif library_reader(path):
            return _named_after(path, read_spectra(path), patient)
        elif qupath.is_geojson(path):
            points = qupath.read_geojson(path)
            if folder and all(point.slide_code for point in points):
                self._pass_over_export(path)
            else:
                self._points(path, points, patient)
        else:
            return self._sheets(path, read_sheets(path), patient, folder is not None)
        return []

    def _sheets(
        self, path: Path, sheets: list[Sheet], patient: str, in_folder: bool
    ) -> list[Entry]:
        headers = [(sheet, header_row(sheet, self.options.columns)) for sheet in sheets]
        tables = [
            TableReader(sheet, header, self.options, self.found, self._spectrum_in)
            for sheet, header in headers
            if header
        ]
        if own := [table for table in tables if table.columns.own_export]:
            if in_folder:
                self._pass_over_export(path)
                return []
            tables = own[:1]  # its other sheets are the audit trail and notes
        elif tables and (others := [f'"{s.name}"' for s, header in headers if not header]):
            self.found.notes.append(
                f'Sheets of {path.name} that are not imported, for lack of a "target" column: '
                f"{listing(others)}."
            )
        for table in tables:
            with self.found.noting_problems():
                table.read(patient, lambda: self.progress(self.done, f"Reading {path.name}"))
        if tables:
            return []
        if qupath.is_points_table(sheets[0]):
            self._points(path, qupath.read_points_table(sheets[0]), patient)
            return []
        if numeric := [sheet for sheet in sheets if holds_spectra(sheet)]:
            return _named_after(
                path, [r for sheet in numeric for r in read_columns(sheet)], patient
            )
        if in_folder and path.suffix.lower() not in _TABLES:
            self.skipped.append(path.name)
            return []
        titles = [title for title in likely_header(sheets[0]) if title and not shift_in(title)]
        self.found.columns.update({title: self.options.columns.get(title, "") for title in titles})
        raise UserError(
            f'{path} is not a spectrum, and as a table it has no "target" column. Its columns are '
            f"{listing(title[:30] for title in titles) or 'untitled'}. Give the column of target "
            'ids the header "target".'
        )

    def _pass_over_export(self, path: Path) -> None:
        """One that lies in a folder with the files that it came from would only repeat them."""
        self.found.notes.append(f"Passed over {path.name}, which is an export of this program.")

    def _spectrum_in(self, path: Path) -> Spectrum:
        key = path.resolve()
        if key not in self.named_in_tables:
            readings = read_spectra(path)
            if len(readings) > 1:
                raise UserError(
                    f"{path} holds {len(readings)} spectra, and a row needs one. Import that file "
                    "on its own, and use the ids that its spectra get."
                )
            self.named_in_tables[key] = readings[0].spectrum
        return self.named_in_tables[key]

    def _points(self, path: Path, points: list[qupath.Point], patient: str) -> None:
        for index, point in enumerate(points, 1):
            self.found.entries.append(
                Entry(
                    f"{path}, point {index}",
                    clean_label(point.name or f"{path.stem}-{index}"),
                    clean_label(point.patient) or patient,
                    slide=point.slide_code or None,
                    position_px=(point.x_px, point.y_px),
                    qupath_file=path,
                )
            )

    def _open_slides(self) -> None:
        named = {
            e.slide: e.where for e in reversed(self.found.entries) if isinstance(e.slide, Path)
        }
        wanted = {path.resolve(): where for path, where in reversed(named.items())}
        series: dict[str, SlideFile] = {}
        for path, where in (
            wanted | {p: wanted.get(p, "") for p in self.found.loose_slides}
        ).items():
            self.progress(1, f"Opening {path.name}")
            with self.found.noting_problems(where):
                slide = SlideFile(path, fingerprint(path), Slide.open(path).layout)
                self.found.slides[path] = series.setdefault(slide.layout.series or str(path), slide)


def _named_after(path: Path, readings: list[Reading], patient: str) -> list[Entry]:
    names = [clean_label(reading.name) for reading in readings]
    if not all(names) or len(set(names)) < len(names) or max(map(len, names)) > 24:
        names = [str(index) for index in range(1, len(readings) + 1)]
    return [
        Entry(
            str(path),
            clean_label(path.stem if len(readings) == 1 else f"{path.stem}-{name}"),
            patient,
            reading.spectrum,
            stage_mm=reading.stage_mm,
        )
        for name, reading in zip(names, readings, strict=True)
    ]
