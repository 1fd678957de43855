"""Who may see what, and what stands between a reader and a grade."""

from enum import Enum

from core.review.standing import own_grade
from core.study.records import Snapshot, Target


class Obstacle(Enum):
    NO_SLIDE = "This patient has no slide yet. Import it to grade this target."
    NOT_PLACED = "This target has no position yet. Click the slide where the laser was aimed."
    NO_SCALE = "This slide has no plausible scale, so the field cannot be drawn or graded."


def obstacle(target: Target, study: Snapshot) -> Obstacle | None:
    if not study.slides:
        return None
    if slide := study.slide_of(target.position):
        return None if slide.mpp else Obstacle.NO_SCALE
    return Obstacle.NOT_PLACED if study.slides_for(target) else Obstacle.NO_SLIDE


def blind_and_ungraded(study: Snapshot, reader: int) -> list[int]:
    """What the reader could never again grade blind, if shown the results."""
    return [
        key
        for key, target in study.targets.items()
        if reader not in target.unblinded and own_grade(target, reader, study) is None
    ]
