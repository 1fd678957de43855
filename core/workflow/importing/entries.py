"""What was understood from the user's files, before any study is consulted."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from core.errors import UserError
from core.slides.source import Layout
from core.spectra.spectrum import Spectrum


@dataclass(frozen=True)
class Options:
    patient: str = ""
    """For whatever names no patient itself."""
    patients_from_folders: bool = False
    replace: bool = False
    graded_blind: bool = False
    """The importer states that grades for targets already scored were given blind."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Header to role, overriding the usual match. An empty role leaves the column out."""
    words: Mapping[str, int | None] = field(default_factory=dict)
    """Label word to grade, or to None for no grade."""
    target_ids: Mapping[tuple[str, str], str] = field(default_factory=dict)
    patient_ids: Mapping[str, str] = field(default_factory=dict)
    """Ids as found, to ids as edited. Targets are known by patient and id."""
    points_slide: int | None = None


@dataclass(frozen=True)
class Entry:
    """What one row or file says about one target."""

    where: str
    target: str
    patient: str = ""
    spectrum: Spectrum | None = None
    background: Spectrum | None = None
    slide: Path | str | None = None
    """A file, or the code that an export gave the slide."""
    position_px: tuple[float, float] | None = None
    qupath_file: Path | None = None
    """Set where the position is QuPath's, and so counts from the slide's bounds."""
    stage_mm: tuple[float, float] | None = None
    grade: int | None = None
    reader: str = ""
    region: str = ""


@dataclass(frozen=True)
class SlideFile:
    path: Path
    fingerprint: str
    layout: Layout


@dataclass
class Found:
    entries: list[Entry] = field(default_factory=list)
    slides: dict[Path, SlideFile] = field(default_factory=dict)
    loose_slides: dict[Path, str] = field(default_factory=dict)
    """Slides given as files of their own, with their patients."""
    columns: dict[str, str] = field(default_factory=dict)
    """Each table header, with the role that it was given."""
    words: dict[str, int | None] = field(default_factory=dict)
    unknown_words: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def noting_problems(self, where: str = "") -> Iterator[None]:
        """Note a problem and go on, so that the user hears of them all at once."""
        try:
            yield
        except UserError as error:
            self.problems.append(f"{where}: {error}" if where else str(error))
