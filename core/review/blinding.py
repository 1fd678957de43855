"""Who may see what, and what stands between a reader and a grade."""

from collections.abc import Iterable
from enum import Enum

from core.review.worklist import Row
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


def has_to_grade(row: Row, reader: int) -> bool:
    """Whether showing this target's results would cost the reader a blind grade."""
    return reader not in row.target.unblinded and reader not in row.standing.own


def graded_but_blind(rows: Iterable[Row], reader: int) -> list[int]:
    """What a Review limited to the reader's graded targets unblinds."""
    return [r.key for r in rows if reader in r.standing.own and reader not in r.target.unblinded]
