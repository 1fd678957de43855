"""Where the operator says that the next spot is, and so where each file belongs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from core.importing.names import ShaveName, is_named_as_repeat, without_repeat, words_of
from core.importing.watching.arrivals import Period
from core.importing.watching.board import Board, MeasuredSpot
from core.importing.watching.places import NOWHERE, Place, Placing
from core.review.margins import face_of

_MARGIN_IN_DOUBT = "It has no margin, since it may have been saved before the margin was changed."
_REPEAT_IN_DOUBT = "It is no repeat, since it may have been saved before one was asked for."


@dataclass(frozen=True)
class Aim:
    place: Place = NOWHERE
    """The margin that was chosen."""
    repeats: MeasuredSpot | None = None
    """The next file measures this spot again, wherever that is."""

    @property
    def words(self) -> str:
        if spot := self.repeats:
            where = f", on {spot.place.words}" if spot.place.margin else ""
            return f"Next: a repeat of {spot.label}{where}"
        return f"Next spot: {self.place.words}" if self.place.margin else ""

    def placing(self, label: str, named: Place, board: Board) -> Placing:
        """Say where a file belongs. What its name says comes first, as it does in an import."""
        spot = self.repeats and board.as_it_is_now(self.repeats)
        aimed = spot.place if spot else self.place
        place = _combined(named, aimed, board)
        is_named = is_named_as_repeat(label)
        if is_named and (tried := _first_try(label, named, place, board)):
            return Placing(tried.place, tried.key, f"It repeats {tried.label}.")
        if spot and place == aimed:
            return Placing(place, spot.key, f"It repeats {spot.label}.")
        why = ""
        if spot:
            why = f"Its name says {place.words}, so it is no repeat."
        elif is_named:
            why = "It is no repeat, since no earlier spot has the rest of its name."
        elif aimed.margin and place != aimed:
            why = f"Its name says {place.words}, though {aimed.words} was chosen."
        elif not aimed.margin and board.is_shaved(place):
            why = f"By its name it is on {place.words}, and not on its shave."
        return Placing(place, None, why)


def placing_of(aims: Sequence[Aim], label: str, named: Place, board: Board) -> Placing:
    """Place a file that may have been saved under any of these aims. Nothing is guessed."""
    *others, last = (aim.placing(label, named, board) for aim in aims)
    if any(other.place != last.place for other in others):
        return Placing(NOWHERE, None, _MARGIN_IN_DOUBT)
    if any(other.repeat_of != last.repeat_of for other in others):
        return Placing(last.place, None, _REPEAT_IN_DOUBT)
    return last


def _combined(named: Place, aimed: Place, board: Board) -> Place:
    """Return the place that a file's name gives, with the rest from the one that was chosen."""
    margin = named.margin or aimed.margin
    shave = ShaveName.read(named.specimen, named.margin) if margin else None
    specimen = shave.specimen if shave else named.specimen
    main = Place(specimen or aimed.main_specimen, margin)
    is_aimed = main in (aimed, Place(aimed.main_specimen, aimed.margin))
    if shave and (shave.number or not (is_aimed and aimed.replaces)):
        return board.shave_of(main, shave.number)
    return aimed if is_aimed and margin else main


def _first_try(label: str, named: Place, place: Place, board: Board) -> MeasuredSpot | None:
    """Return the latest spot that a repeat is named after, at this place if there is one."""
    wanted = words_of(without_repeat(label))
    tries = [
        spot
        for spot in board.measured
        if words_of(re.sub(r" \(\d+\)$", "", spot.label)) == wanted  # med_1 (2) came as med_1
        and _combined(named, spot.place, board) == spot.place
    ]
    return next((spot for spot in tries if spot.place == place), tries[0] if tries else None)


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

    def next_repeat(self, board: Board) -> MeasuredSpot | None:
        """Return the spot that `repeat` would choose: the latest open one, then earlier ones."""
        spot = self.current.repeats
        return next((s for s in board.open_spots if spot is None or s.key < spot.key), None)

    def repeat(self, board: Board) -> None:
        """Say that the next file repeats an indeterminate spot, or after the last, that none."""
        self._history.append((self._clock(), Aim(self.current.place, self.next_repeat(board))))

    def end_repeat(self, aims: Sequence[Aim]) -> None:
        """Note that a file has come for one of these aims. A repeat holds for one file."""
        for index, (since_s, earlier) in enumerate(self._history):
            if earlier.repeats and any(earlier is aim for aim in aims):
                self._history[index] = since_s, replace(earlier, repeats=None)

    def during(self, period: Period | None) -> list[Aim]:
        """Return each aim that a file may have had which was begun then."""
        if period is None:
            return [Aim()]
        history = list(self._history)
        first = next(aim for since_s, aim in reversed(history) if since_s <= period.from_s)
        later = [aim for since_s, aim in history if period.from_s < since_s < period.to_s]
        return [first] if period.is_a_moment else [first, *later]
