"""A margin's call, the faces of a specimen, and which of them nobody probed."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from core.review.calls import Call
from core.study.margin_records import SAME_FACE
from core.study.records import MARGINS

USUAL_MARGINS = (*MARGINS, *SAME_FACE)
_SHAVING = re.compile(rf"shav|cavity|{'|'.join(USUAL_MARGINS)}", re.IGNORECASE)


class Spot(NamedTuple):
    key: int
    call: Call
    repeat_of: int | None = None
    """The key of the earlier spot that it measures again."""


def open_spots(spots: Iterable[Spot]) -> list[int]:
    """Return the keys of one margin's indeterminate spots that no repeat has answered.

    Of a spot that was tried several times, only the last try is given.
    """
    first_try: dict[int | None, int] = {}
    tries: dict[int, list[Spot]] = {}
    for spot in sorted(spots, key=lambda spot: spot.key):
        first_try[spot.key] = first_try.get(spot.repeat_of, spot.key)
        tries.setdefault(first_try[spot.key], []).append(spot)
    return [same[-1].key for same in tries.values() if all(s.call == Call.NONE for s in same)]


def margin_call(spots: Collection[Spot], map_calls: Collection[Call] = ()) -> Call | None:
    """Return a margin's call, or None if nobody probed it. No repeat cancels a tumor signal."""
    if not (spots or map_calls):
        return None
    if Call.TUMOR in map_calls or any(spot.call == Call.TUMOR for spot in spots):
        return Call.TUMOR
    return Call.NONE if Call.NONE in map_calls or open_spots(spots) else Call.NO_TUMOR


def face_of(margin: str) -> str:
    return SAME_FACE.get(margin, margin)


def is_named_like_shaving(specimen: str) -> bool:
    return bool(_SHAVING.search(specimen))


def other_faces(specimen: str, margins: Iterable[str]) -> list[str]:
    """Return those of a specimen's usual six faces that are not among these margins.

    There are none if the lab uses other names, or if the specimen is by its name a shaving and has
    one margin.
    """
    faces = set(map(face_of, margins))
    if faces.isdisjoint(MARGINS) or (len(faces) == 1 and is_named_like_shaving(specimen)):
        return []
    return [face for face in MARGINS if face not in faces]
