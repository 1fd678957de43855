"""Finding a slide's file again after it has moved."""

from contextlib import suppress
from pathlib import Path

from core.errors import UserError
from core.progress import Progress, silent
from core.slides.fingerprint import recognizes, stored_size
from core.study.records import SlideRecord
from core.study.snapshot import Snapshot
from core.study.store import Study


def relink(study: Study, reader: int, key: int, path: Path) -> int:
    """Point a slide at its moved file, and return how many slides were relinked.

    Other missing slides that lie beside that file are relinked too.
    """
    slides = study.snapshot.slides
    if not recognizes(slides[key].fingerprint, path):
        raise UserError(
            f"That file is not {slides[key].name}: its content differs. Choose the file that was "
            "imported, or a copy of it."
        )
    found = {key: path}
    for other in slides.values():
        beside = path.with_name(other.path.name)
        moved_too = other.key != key and not other.path.exists() and beside.is_file()
        if moved_too and recognizes(other.fingerprint, beside):
            found[other.key] = beside
    with study.edit(reader) as edit:
        for slide, at in found.items():
            edit.relink_slide(slide, at)
    return len(found)


def missing_slides(snapshot: Snapshot) -> list[SlideRecord]:
    return [slide for slide in snapshot.slides.values() if not slide.path.exists()]


def relink_from_folder(
    study: Study, reader: int, folder: Path, progress: Progress = silent, deep: bool = True
) -> int:
    """Find missing slides in a folder by their content, whatever they are called there.

    Return how many were found. Unless the search is `deep`, it leaves the subfolders out.
    """
    missing = missing_slides(study.snapshot)
    found: dict[int, Path] = {}
    sizes = {stored_size(slide.fingerprint) for slide in missing}
    for path in folder.glob("**/*" if deep else "*"):
        if len(found) == len(missing):
            break
        progress(len(found) / len(missing), f"Looking in {path.parent.name}")
        with suppress(OSError, UserError):  # a file that cannot be read is no slide of ours
            if path.stat().st_size in sizes and path.is_file():
                found |= {s.key: path for s in missing if recognizes(s.fingerprint, path)}
    if found:
        with study.edit(reader) as edit:
            for key, path in found.items():
                edit.relink_slide(key, path)
    return len(found)
