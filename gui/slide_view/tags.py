"""Labels over a picture. One that would cover another, or a marker, waits for a closer look."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from PyQt6.QtCore import QPointF, QRectF
from PyQt6.QtGui import QPainter

from gui.slide_view import overlays

_WIDEST_SHARE = 0.5
"""The most of the picture's width on screen that a tag may take."""


@dataclass(frozen=True)
class Tag:
    """A label, placed in the screen's frame."""

    center: QPointF
    text: str
    elsewhere: Iterable[QPointF] = ()
    """Other places to try, for one that should not be missed. They are read once, if at all."""


def draw_tags(
    painter: QPainter,
    tags: Iterable[Tag],
    kept_clear: Sequence[QRectF],
    picture_width: float,
    view: QRectF,
) -> None:
    """Draw the tags that have room, and that the view shows whole. Earlier ones take precedence."""
    taken = list(kept_clear)
    for tag in tags:
        box = overlays.tag_box(painter, tag.center, tag.text)
        if not tag.text or box.width() > _WIDEST_SHARE * picture_width:
            continue
        for center in chain([tag.center], tag.elsewhere):
            box.moveCenter(center)
            if view.contains(box) and not any(map(box.intersects, taken)):
                overlays.draw_tag(painter, center, tag.text)
                taken.append(box)
                break
