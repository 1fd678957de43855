"""A study's slides: relinking them, and placing targets on them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.errors import UserError
from core.slides.fingerprint import recognizes
from core.slides.frames import square_px
from core.slides.registration import Registration, register
from core.slides.slide import Picture, Slide
from core.study.records import Position, SlideRecord
from core.study.snapshot import Snapshot
from core.study.store import Study


def relink(study: Study, reader: int, key: int, path: Path) -> int:
    """Also finds the other missing slides that lie beside it. Returns how many were relinked."""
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


def field_picture(
    slide: Slide, record: SlideRecord, position: Position, side_um: float, side_px: int
) -> Picture:
    """A square of tissue around the position, true to shape whatever the pixels' shape."""
    if record.mpp is None:
        raise UserError(f"{record.name} has no scale yet.")
    area_px = square_px((position.x_px, position.y_px), side_um, record.mpp)
    return slide.picture(area_px, (side_px, side_px))


@dataclass(frozen=True)
class Placement:
    fit: Registration
    anchors: int
    positions: dict[int, Position]
    off_slide: int
    too_rough: bool
    """The fit's error is larger than half a field."""


def fit_placement(study: Snapshot, slide: SlideRecord, patient: int | None) -> Placement:
    """Where a patient's other targets fall, going by those placed on this slide by hand."""
    if slide.mpp is None:
        raise UserError(f"Set the scale of {slide.name} first.")
    by_hand, rest = [], {}
    for target in study.targets.values():
        stage_mm, position = target.details.stage_mm, target.position
        if target.patient != patient or stage_mm is None:
            continue
        here = position is not None and position.slide == slide.key
        if position and here and not target.moves[-1].fitted:
            by_hand.append((*stage_mm, position.x_px, position.y_px))
        elif not study.slide_of(position) or (here and not target.grades):
            rest[target.key] = stage_mm
    if not by_hand and not rest:
        raise UserError(
            "This patient's targets have no stage positions. Import them in the columns "
            "stage_x_mm and stage_y_mm, or place each target with a click."
        )
    pairs = np.reshape(by_hand, (-1, 4))
    fit = register(pairs[:, :2], pairs[:, 2:], slide.mpp)
    if not rest:
        raise UserError("Every target of this patient that has a stage position is placed already.")
    too_rough = fit.error_um > study.settings.field_um / 2
    left, top, right, bottom = slide.bounds_px
    placed = fit.to_slide_px(np.array(list(rest.values()))).tolist()
    positions = {
        key: Position(slide.key, x, y, approximate=too_rough)
        for key, (x, y) in zip(rest, placed, strict=True)
        if left <= x <= right and top <= y <= bottom
    }
    return Placement(fit, len(by_hand), positions, len(rest) - len(positions), too_rough)
