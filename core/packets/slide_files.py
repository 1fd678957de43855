"""Putting slides into a packet under neutral names: cleaned or, if agreed, as they are."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from core.errors import UserError
from core.files import reading
from core.progress import Progress, stage
from core.slides import dicom, formats
from core.slides.cleaning import Cleaner
from core.slides.fingerprint import fingerprint
from core.slides.identity import open_slide
from core.study.records import SlideRecord
from core.words import listing

FOLDER = Path("slides")
_CHUNK_BYTES = 2**23
_LISTING_THEIR_FILES = (".vms", ".vmu")


HOW_CLEANED = (
    "Each slide goes as its tissue alone, under a neutral name: without the photos of its label "
    "and of the whole glass, and without the text that the scanner stored."
)


class Sending(Enum):
    """Which slides' files go into a packet."""

    NONE = auto()
    CLEANED = auto()
    """Those that can be cleaned."""
    ALL = auto()
    """Those too that cannot, as they are."""


@dataclass
class SentSlides:
    """The slides as the packet has them, with paths from its folder."""

    cleaned: list[SlideRecord] = field(default_factory=list)
    as_they_are: list[SlideRecord] = field(default_factory=list)
    withheld: list[SlideRecord] = field(default_factory=list)
    """Their files are left out because they could not be cleaned."""
    unwanted: list[SlideRecord] = field(default_factory=list)
    """Their files are left out because the sender chose so."""

    @property
    def records(self) -> list[SlideRecord]:
        return [*self.cleaned, *self.as_they_are, *self.withheld, *self.unwanted]

    @property
    def notes(self) -> Iterator[str]:
        asked = "The reader is asked for the folder that has their copies."
        if self.unwanted:
            yield f"The slides are left out. {asked}"
        if self.withheld:
            yield f"Left out: {not_cleanable(self.withheld)} {asked}"
        if self.as_they_are:
            yield f"Copied as scanned: {not_cleanable(self.as_they_are)}"
        if named := [s.name for s in self.as_they_are if s.path.suffix in _LISTING_THEIR_FILES]:
            yield f"Some files of {listing(named)} keep their names, which that format needs."


def not_cleanable(slides: Iterable[SlideRecord]) -> str:
    return (
        f"{listing((slide.name for slide in slides), 12)}, which cannot be cleaned. Such a file "
        "can hold a photo of the slide's label, and the patient's name or number."
    )


def uncleanable(slides: Iterable[SlideRecord]) -> list[SlideRecord]:
    return [slide for slide in slides if not _cleaner(slide).can_clean]


def _cleaner(slide: SlideRecord) -> Cleaner:
    """Raise UserError unless the slide's files are there, and are the ones that were imported."""
    try:
        open_slide(slide)
    except UserError as error:
        raise UserError(
            f"{error} Find it under Study > Patients and slides, or leave the slides out."
        ) from error
    return Cleaner(slide)


def send_slides(
    slides: Sequence[SlideRecord], folder: Path, sending: Sending, progress: Progress
) -> SentSlides:
    """Write the slides' files into the packet's folder."""
    if sending == Sending.NONE:
        return SentSlides(unwanted=list(map(_renamed, slides)))
    progress(0, "Checking the slides")
    sent, cleaners = SentSlides(), list(map(_cleaner, slides))
    whole = {
        slide.key: whole_files(slide)
        for slide, cleaner in zip(slides, cleaners, strict=True)
        if sending == Sending.ALL and not cleaner.can_clean
    }
    _check_room(folder, sum(c.size for c in cleaners) + sum(map(_size, whole.values())))
    for index, (slide, cleaner) in enumerate(zip(slides, cleaners, strict=True)):
        part = stage(progress, index / len(slides), (index + 1) / len(slides))
        copying = _titled(part, f"Copying {slide.name}")
        if slide.key in whole:
            sent.as_they_are.append(_copy_whole(slide, whole[slide.key], folder, copying))
        elif cleaned := _copy_cleaned(slide, cleaner, folder, copying):
            sent.cleaned.append(cleaned)
        else:
            sent.withheld.append(_renamed(slide))
    return sent


def _titled(progress: Progress, doing: str) -> Progress:
    return lambda done, _: progress(done, doing)


def _renamed(slide: SlideRecord) -> SlideRecord:
    suffix = slide.path.suffix.lower()
    name = f"slide-{slide.key}{suffix if suffix in formats.SUFFIXES else ''}"
    return replace(slide, path=FOLDER / name)


def _copy_cleaned(
    slide: SlideRecord, cleaner: Cleaner, folder: Path, progress: Progress
) -> SlideRecord | None:
    (folder / FOLDER).mkdir(exist_ok=True)
    copy = cleaner.write(folder / _renamed(slide).path.with_suffix(""), progress)
    if copy is None:
        return None
    return replace(slide, path=copy.relative_to(folder), fingerprint=fingerprint(copy))


def whole_files(slide: SlideRecord) -> dict[Path, Path]:
    """Return the file to copy to each path in the packet, the main one first."""
    main, to = slide.path, _renamed(slide).path
    sources, own_folder = {to: main}, to.with_suffix("")
    with reading(main):
        if levels := [member.path for member in dicom.members(main) if member.is_level]:
            sources = {own_folder / f"level-{n:03}.dcm": path for n, path in enumerate(levels)}
        elif (data := formats.data_folder(main)) and (new := formats.data_folder(to)):
            files = (path for path in sorted(data.rglob("*")) if path.is_file())
            sources |= {new / path.relative_to(data): path for path in files}
        elif to.suffix in _LISTING_THEIR_FILES:
            sources = {own_folder / to.name: main}
            sources |= {own_folder / path.name: path for path in _listed_in(main)}
    return sources


def _listed_in(index: Path) -> list[Path]:
    values = {line.partition("=")[2].strip() for line in index.read_text("latin-1").splitlines()}
    return [path for path in sorted(index.parent.iterdir()) if path.name in values]


def _size(sources: Mapping[Path, Path]) -> int:
    return sum(source.stat().st_size for source in sources.values())


def _copy_whole(
    slide: SlideRecord, sources: Mapping[Path, Path], folder: Path, progress: Progress
) -> SlideRecord:
    """Copy the files, and check that they open as the same slide."""
    done, size, main = 0, max(_size(sources), 1), next(iter(sources))
    for name, source in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with source.open("rb") as original, (folder / name).open("xb") as new:
            while chunk := original.read(_CHUNK_BYTES):
                done += new.write(chunk)
                progress(done / size, "")
    try:
        open_slide(replace(slide, path=folder / main))
    except UserError as error:
        raise UserError(
            f"The copy of {slide.name} does not open as the same slide. Leave the slides "
            "out, and send their files as they are."
        ) from error
    return replace(slide, path=main)


def _check_room(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"The slides take {size / 1e9:,.1f} GB, and {folder} has room for {free / 1e9:,.1f}. "
            "Choose another drive or fewer patients, or leave the slides out."
        )
