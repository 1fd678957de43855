"""What stands between a reader and a target's grade."""

from enum import Enum

from core.study.on_slides import has_slide_for
from core.study.records import Target
from core.study.snapshot import Snapshot


class Obstacle(Enum):
    NO_SLIDE = "This patient has no slide yet. Import it to grade this target."
    NOT_PLACED = "This target has no position yet. Click the slide where the laser was aimed."
    NO_SCALE = "This slide has no plausible scale, so the field cannot be drawn or graded."


def obstacle(target: Target, snapshot: Snapshot) -> Obstacle | None:
    if not snapshot.slides:
        return None
    if slide := snapshot.slide_of(target.position):
        return None if slide.mpp else Obstacle.NO_SCALE
    return Obstacle.NOT_PLACED if has_slide_for(snapshot, target) else Obstacle.NO_SLIDE


def waits_for_slide(target: Target, snapshot: Snapshot) -> bool:
    """Return whether the study has slides, but none yet that this target may lie on."""
    return obstacle(target, snapshot) == Obstacle.NO_SLIDE
