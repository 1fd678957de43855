"""One patient's files at the bench, each read as an import of them all would read it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from core.errors import UserError
from core.files import reading
from core.importing.backgrounds import Backgrounds
from core.importing.entries import Gathered, LooseFile, Options, Role, TargetEntry
from core.importing.gather import gather_one
from core.importing.loose import entries_of
from core.importing.spectrum_files import AxisFile
from core.importing.walk import ListedFile
from core.limits import MAX_WATCHED_BYTES, MAX_WATCHED_SPECTRA
from core.spectra.readers.conversion import NeedsCalibration

_IMPORT_IT = "Stop watching and import it."


class NotForTheBench(UserError):
    """The file is a map or a whole collection, not the measurement of a spot."""


def spot_content(path: Path) -> bytes:
    """Return a file's bytes. One that is too large for a spot is refused unread."""
    with reading(path):
        if path.stat().st_size > MAX_WATCHED_BYTES:
            limit = f"{MAX_WATCHED_BYTES // 2**20} MiB"
            raise NotForTheBench(f"It is larger than {limit}, so probably a map. {_IMPORT_IT}")
        return path.read_bytes()


@dataclass
class CalledFile:
    """A file that gave targets during this watch."""

    file: LooseFile
    background: LooseFile | None
    keys: list[int]
    """The target of each of its spectra."""
    turn: int


@dataclass
class Sitting:
    """The files of this watch that are the patient's, by their names in the folder."""

    folder: Path
    options: Options
    called: dict[str, CalledFile] = field(default_factory=dict)
    backgrounds: dict[str, LooseFile] = field(default_factory=dict)
    axes: dict[str, AxisFile] = field(default_factory=dict)

    def forget(self, name: str) -> None:
        for files in (self.called, self.backgrounds, self.axes):
            files.pop(name, None)

    def _loose_files(self) -> list[LooseFile]:
        return [*self.backgrounds.values(), *(called.file for called in self.called.values())]

    def read(self, name: str, is_vouched_for: bool) -> Gathered:
        """Read a file. If the user has said that it is this patient's, its path has no say."""
        file = ListedFile(self.folder / name, self.folder)
        options = replace(self.options, proposes_maps=True)
        if is_vouched_for:
            options = options.changed({"file_details": {(file.place, "patient"): options.patient}})
        found = gather_one(file, options, self._loose_files(), list(self.axes.values()))
        found.entries = [entry for entry in found.entries if entry.spectrum]
        (use,) = found.files
        if found.needs_laser or found.needs_calibration:
            raise NeedsCalibration(found.problems[0])
        if found.problems and (found.entries or use.problem or use.provenance.doubt):
            raise UserError(found.problems[0])
        if use.role is Role.MAP:
            raise NotForTheBench(f"It is a map. {_IMPORT_IT}")
        if len(found.entries) > MAX_WATCHED_SPECTRA:
            raise NotForTheBench(f"It holds {len(found.entries):,} spectra. {_IMPORT_IT}")
        return found

    def revisions(self) -> dict[str, list[TargetEntry]]:
        """Return the called files to which an import would now give another background.

        One whose background has since been overwritten or removed keeps it.
        """
        if not self.backgrounds:
            return {}
        backgrounds, revised = Backgrounds(self._loose_files()), {}
        for name, called in self.called.items():
            if called.background is None or called.background in self.backgrounds.values():
                try:
                    background = backgrounds.of(called.file)
                except UserError:
                    continue
                if background is not called.background:
                    revised[name] = entries_of(called.file, background)
        return revised

    def background_in_words(self, background: LooseFile | None) -> str:
        if background:
            return f"Background: {background.use.name}."
        if self.backgrounds:
            return f"No background was subtracted: {list(self.backgrounds)[-1]} does not fit."
        return "Used as saved, with no separate background file."
