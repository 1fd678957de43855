"""What a file in the watched folder is, going by its name."""

import re
from enum import Enum, auto
from pathlib import Path

from core.importing.entries import Role
from core.importing.names import vocabulary, words_of
from core.importing.spectrum_roles import spectrum_role
from core.importing.walk import ListedFile
from core.importing.watching.folder import stem_of
from core.spectra.readers.detect import SUFFIXES

_SUFFIXES = SUFFIXES | {".csv", ".tsv", ".xlsx", ".xls", ".dat", ".xml"}
_DRAFT = r"\.(tmp|temp|part|partial)\b"
_TEMPORARY = re.compile(rf"(?i)^tmp[\w-]{{4,}}\.|{_DRAFT}\.")
_AXES = vocabulary("x axis xaxis wavenumber wavenumbers wn wavelength wavelengths shift shifts")
_PAPERWORK = vocabulary("log logfile readme notes settings config metadata meta params parameters")


class FileKind(Enum):
    MEASUREMENT = auto()
    BACKGROUND = auto()
    STANDARD = auto()
    OTHER = auto()


def kind_of(folder: Path, name: str, patient: str) -> FileKind:
    path = folder / name
    has_suffix = path.suffix.lower() in _SUFFIXES or path.suffix[1:].isdigit()
    if not has_suffix or _TEMPORARY.search(path.name):
        return FileKind.OTHER
    role, _ = spectrum_role(ListedFile(path, folder), patient, bool(patient))
    others = {Role.BACKGROUND: FileKind.BACKGROUND, Role.SKIP: FileKind.STANDARD}
    return others.get(role, FileKind.MEASUREMENT)


def is_draft_of(draft: str, name: str) -> bool:
    """Return whether a file was written as `draft` to be renamed, as a.tmp is to a.txt."""
    return draft != name and re.sub(_DRAFT, "", draft, flags=re.I) in (name, stem_of(name))


def is_paperwork(name: str) -> bool:
    """Return whether a file is named like a log or notes, and so need not hold a spectrum."""
    return bool(_PAPERWORK.intersection(words_of(Path(name).stem)))


def may_be_axis(name: str) -> bool:
    return not _AXES.isdisjoint(words_of(Path(name).stem))
