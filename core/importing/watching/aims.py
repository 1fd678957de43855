"""Where the operator says that the next spot is, and so where each file belongs."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from core.importing.watching.arrivals import Period
from core.importing.watching.board import Board, OpenSpot
from core.importing.watching.places import NOWHERE, Place, Placing
from core.review.margins import face_of

_IN_DOUBT = "It has no margin, since it may have been saved before the margin was changed."


@dataclass(frozen=True)
class Aim:
    place: Place = NOWHERE
    """The margin that was chosen."""
    repeats: OpenSpot | None = None
    """The next file measures this spot again, wherever that is."""
    is_in_doubt: bool = False

    @property
    def words(self) -> str:
        if spot := self.repeats:
            where = f", on {spot.place.words}" if spot.place.margin else ""
            return f"Next: a repeat of {spot.label}{where}"
        return f"Next spot: {self.place.words}" if self.place.margin else ""

    def placing(self, named: Place, board: Board) -> Placing:
        """Say where a file belongs. What its name says comes first, as it does in an import."""
        aimed = self.repeats.place if self.repeats else self.place
        place = _combined(named, aimed, board)
        if self.repeats and place == aimed:
            return Placing(place, self.repeats.key, f"It repeats {self.repeats.label}.")
        if self.repeats:
            return Placing(place, None, f"Its name says {place.words}, so it is no repeat.")
        if aimed.margin and face_of(place.margin) != face_of(aimed.margin):
            why = f"Its name says {place.words}, though {aimed.words} was chosen."
            return Placing(place, None, why)
        return Placing(place, None, _IN_DOUBT if self.is_in_doubt and not place.margin else "")


def _combined(named: Place, aimed: Place, board: Board) -> Place:
    is_same_face = not named.margin or face_of(named.margin) == face_of(aimed.margin)
    if is_same_face and (aimed.replaces or named.specimen in ("", aimed.specimen)):
        return aimed
    margin = named.margin or aimed.margin
    if named.specimen == "shave" and margin:
        return board.last_shave_of(Place(aimed.main_specimen, margin))
    return Place(named.specimen or aimed.main_specimen, margin)


class Aims:
    """What the operator has chosen, and when. One thread may choose while another asks."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._history = [(float("-inf"), Aim())]

    @property
    def current(self) -> Aim:
        return self._history[-1][1]

    def choose(self, place: Place) -> None:
        self._history.append((self._clock(), Aim(place)))

    def choose_face(self, face: str, board: Board) -> None:
        """Choose that face of the present specimen. Again, it goes on to shaves and others."""
        now = self.current.place
        places = [tile.place for tile in board.tiles if face_of(tile.place.margin) == face]
        if now in places:
            self.choose(places[(places.index(now) + 1) % len(places)])
        else:
            own = (place for place in places if place.specimen == now.main_specimen)
            self.choose(next(own, places[0] if places else Place(now.main_specimen, face)))

    def next_repeat(self, board: Board) -> OpenSpot | None:
        """Return the spot that `repeat` would choose: the latest open one, then earlier ones."""
        spot = self.current.repeats
        return next((s for s in board.open_spots if spot is None or s.key < spot.key), None)

    def repeat(self, board: Board) -> None:
        """Say that the next file repeats an indeterminate spot, or after the last, that none."""
        self._history.append((self._clock(), Aim(self.current.place, self.next_repeat(board))))

    def end_repeat(self, aim: Aim) -> None:
        """Note that a file has come for this aim. A repeat holds for one file."""
        for index, (since_s, earlier) in enumerate(self._history):
            if aim.repeats and earlier is aim:
                self._history[index] = since_s, replace(aim, repeats=None)

    def during(self, period: Period | None) -> Aim:
        """Return the aim of a file that was begun then. In doubt it has no margin, not a guess."""
        if period is None:
            return Aim()
        history = list(self._history)
        first = next(aim for since_s, aim in reversed(history) if since_s <= period.from_s)
        later = [aim for since_s, aim in history if period.from_s < since_s < period.to_s]
        if period.is_a_moment or all(aim == first for aim in later):
            return first
        return Aim(is_in_doubt=True)
