"""Copying a slide into a packet, whole and under a neutral name."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from core.errors import UserError
from core.files import reading
from core.progress import Progress
from core.slides import dicom, formats
from core.slides.identity import open_slide
from core.study.records import SlideRecord

FOLDER = Path("slides")
_CHUNK_BYTES = 2**23
_LISTING_THEIR_FILES = (".vms", ".vmu")


@dataclass(frozen=True)
class SlideCopy:
    slide: SlideRecord
    """As the packet has it, with a path from the packet's folder."""
    sources: Mapping[Path, Path]
    """The file to copy to each such path."""

    @property
    def keeps_names(self) -> bool:
        """Return whether its main file lists the others by name, so that those must stay."""
        return self.slide.path.suffix in _LISTING_THEIR_FILES

    @property
    def size(self) -> int:
        return sum(source.stat().st_size for source in self.sources.values())


def without_files(slide: SlideRecord) -> SlideCopy:
    suffix = slide.path.suffix.lower()
    name = f"slide-{slide.key}{suffix if suffix in formats.SUFFIXES else ''}"
    return SlideCopy(replace(slide, path=FOLDER / name), {})


def with_files(slide: SlideRecord) -> SlideCopy:
    """Raise UserError unless the slide's files are there, and are the ones that were imported."""
    try:
        open_slide(slide)
    except UserError as error:
        raise UserError(
            f"{error} Find it under Study > Patients and slides, or leave the slides out."
        ) from error
    main, to = slide.path, without_files(slide).slide.path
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
    return SlideCopy(replace(slide, path=next(iter(sources))), sources)


def _listed_in(index: Path) -> list[Path]:
    values = {line.partition("=")[2].strip() for line in index.read_text("latin-1").splitlines()}
    return [path for path in sorted(index.parent.iterdir()) if path.name in values]


def copy_into(folder: Path, copy: SlideCopy, progress: Progress) -> None:
    """Copy the files, and check that they open as the same slide."""
    done, size = 0, max(copy.size, 1)
    for name, source in copy.sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with source.open("rb") as original, (folder / name).open("xb") as new:
            while chunk := original.read(_CHUNK_BYTES):
                done += new.write(chunk)
                progress(done / size, f"Copying {copy.slide.name}")
    try:
        open_slide(replace(copy.slide, path=folder / copy.slide.path))
    except UserError as error:
        raise UserError(
            f"The copy of {copy.slide.name} does not open as the same slide. Leave the slides "
            "out, and send their files as they are."
        ) from error


def check_room(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"The slides take {size / 1e9:,.1f} GB, and {folder} has room for {free / 1e9:,.1f}. "
            "Choose another drive or fewer patients, or leave the slides out."
        )
