"""The patient's margins as the bench shows them. Their calls are the case report's."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from itertools import count as counting

from core.blinding.visibility import may_see
from core.importing.names import ShaveName
from core.importing.watching.places import NOWHERE, Place
from core.results.margins import Margin, call_of, margins_of
from core.results.results import Results
from core.review import margins as rule
from core.review.calls import Call
from core.review.worklist import Row
from core.study.records import Measurement
from core.words import count, listing


@dataclass(frozen=True)
class MeasuredSpot:
    key: int
    label: str
    place: Place


@dataclass(frozen=True)
class Tile:
    place: Place
    call: Call | None = None
    """None where nobody probed it, or where results are hidden and the rest show no tumor."""
    note: str = ""
    has_hidden: bool = False
    is_shaved: bool = False

    @property
    def title(self) -> str:
        return self.place.words[0].upper() + self.place.words[1:]

    @property
    def words(self) -> str:
        if self.call:
            return self.call.words
        return "Earlier results hidden" if self.has_hidden else "Not probed"

    @property
    def line(self) -> str:
        return f"{self.title}: {self.words}" + (f" ({self.note})" if self.note else "")


@dataclass(frozen=True)
class Board:
    tiles: list[Tile] = field(default_factory=list)
    """By specimen and face, then the shaves, then the spots without a margin if there are any."""
    measured: list[MeasuredSpot] = field(default_factory=list)
    """The latest first."""
    open_spots: list[MeasuredSpot] = field(default_factory=list)
    """Those of them that are indeterminate, and that no repeat has answered."""

    @classmethod
    def of(cls, results: Results, patient: str, reader: int, signalled: Collection[int]) -> "Board":
        """Show what the reader may see. The `signalled` targets have had a tumor signal."""
        snapshot = results.snapshot
        key = next((key for key, label in snapshot.patients.items() if label == patient), None)

        def is_theirs(measurement: Measurement) -> bool:
            return measurement.patient == key and bool(key or not patient)

        def is_seen(measurement: Measurement) -> bool:
            return is_theirs(measurement) and may_see(snapshot, measurement, reader)

        rows = [row for row in results.rows.values() if is_seen(row.target) and row.target.spectrum]
        maps = [result for result in results.maps.values() if is_seen(result.record)]
        withdrawn = [row for row in results.withdrawn_spectra if is_seen(row.target)]
        removed_maps = [gone for gone in results.removed_maps.values() if is_seen(gone.record)]
        hidden = {
            Place(measurement.details.specimen, measurement.details.margin)
            for measurement in results.measurements()
            if is_theirs(measurement) and measurement.measured_seq and not is_seen(measurement)
        }
        shaves = snapshot.margins.shaves_of(key)
        tiles, open_rows = [], []
        for margin in margins_of(
            snapshot, key, rows, maps, withdrawn, removed_maps, every_face=True
        ):
            place = Place.named(margin.specimen, margin.name, shaves)
            tiles.append(_margin_tile(place, margin, place in hidden, signalled))
            open_rows += margin.open_spots
        if loose := [row for row in rows if not row.target.details.margin]:
            spots = [rule.Spot(r.key, call_of(r), r.target.details.repeat_of) for r in loose]
            still_open = [row for row in loose if row.key in rule.open_spots(spots)]
            earlier = _tumor_keys(row for row in withdrawn if not row.target.details.margin)
            note = _note(loose, still_open, earlier.union(signalled))
            tiles.append(Tile(NOWHERE, Call.TUMOR if earlier else rule.margin_call(spots), note))
            open_rows += still_open
        measured = [
            MeasuredSpot(row.key, row.target.label, Place.of(row.target, snapshot))
            for row in sorted(rows, key=lambda row: -row.key)
        ]
        open_keys = {row.key for row in open_rows if not (row.opinion and row.opinion.is_stopped)}
        return cls(tiles, measured, [spot for spot in measured if spot.key in open_keys])

    @property
    def spots(self) -> int:
        return len(self.measured)

    @property
    def answer(self) -> str:
        """Return the gravest thing known. It never speaks for tissue that was not probed."""
        for call in (Call.TUMOR, Call.NONE):
            if called := [tile for tile in self.tiles if tile.call is call]:
                names = (
                    f"{t.place.words} (shaved)" if t.is_shaved else t.place.words for t in called
                )
                return (
                    call.words
                    if called[0].place == NOWHERE
                    else f"{call.words}: {', '.join(names)}"
                )
        if self.spots:
            return f"{Call.NO_TUMOR.words} at {count(self.spots, 'spot')}"
        return "No spot measured yet"

    @property
    def still_open(self) -> str:
        """Say which final margins have no answer, while the specimen can still be probed."""
        tiles = [tile for tile in self.tiles if not (tile.is_shaved or tile.has_hidden)]
        by_call = {Call.NONE.words: [tile for tile in tiles if tile.call is Call.NONE]}
        if any(spot.place.margin for spot in self.measured):
            by_call["Not probed"] = [tile for tile in tiles if tile.call is None]
        return "\n".join(
            f"{words}: {listing((tile.place.words for tile in own), 12)}."
            for words, own in by_call.items()
            if own
        )

    def has(self, place: Place) -> bool:
        return any(tile.place == place for tile in self.tiles)

    def is_shaved(self, place: Place) -> bool:
        return any(tile.place == place and tile.is_shaved for tile in self.tiles)

    def as_it_is_now(self, spot: MeasuredSpot) -> MeasuredSpot:
        """It may have been moved since."""
        return next((now for now in self.measured if now.key == spot.key), spot)

    def tiles_with(self, place: Place) -> list[Tile]:
        """Return the tiles, with one for a shave that is chosen and has no spot yet."""
        return [*self.tiles, Tile(place)] if place.replaces and not self.has(place) else self.tiles

    def _shaves_of(self, place: Place) -> Iterator[Place]:
        for tile in self.tiles:
            if tile.place.replaces == place:
                yield tile.place
                yield from self._shaves_of(tile.place)

    def new_shave_of(self, place: Place, number: int | None = None) -> Place:
        """Return a shave that replaces this margin, or the last shave that has replaced it."""
        taken = {tile.place.specimen.casefold() for tile in self.tiles}
        numbers = counting(number) if number and number > 1 else chain([None], counting(2))
        names = (ShaveName(place.main_specimen, place.margin, each).text for each in numbers)
        free = next(name for name in names if name.casefold() not in taken)
        return Place(free, place.margin, [place, *self._shaves_of(place)][-1])

    def shave_of(self, place: Place, number: int | None) -> Place:
        """Return this margin's shave with that number, or else its latest. It may be a new one."""
        shaves = list(self._shaves_of(place))
        for shave in reversed(shaves):
            name = ShaveName.read(shave.specimen, shave.margin)
            if not number or number == ((name.number or 1) if name else shaves.index(shave) + 1):
                return shave
        return self.new_shave_of(place, number)


def _tumor_keys(rows: Iterable[Row]) -> set[int]:
    return {row.key for row in rows if call_of(row) is Call.TUMOR}


def _margin_tile(
    place: Place, margin: Margin, has_hidden: bool, signalled: Collection[int]
) -> Tile:
    notes = [
        "" if margin.is_final else "shaved since",
        _note(margin.rows, margin.open_spots, _tumor_keys(margin.withdrawn).union(signalled)),
        count(len(margin.maps), "map") if margin.maps else "",
        f"{count(len(margin.removed_maps), 'map')} removed" if margin.removed_maps else "",
    ]
    call = None if has_hidden and margin.call is not Call.TUMOR else margin.call
    return Tile(place, call, " · ".join(filter(None, notes)), has_hidden, not margin.is_final)


def _note(rows: list[Row], open_rows: list[Row], signalled: Collection[int]) -> str:
    """Count a tile's spots, and name those that need a second look."""
    tumor = [row for row in rows if call_of(row) is Call.TUMOR]
    taken_back = [row.target.label for row in rows if row.key in signalled and row not in tumor]
    spots = count(len(rows), "spot") if rows else ""
    notes = [
        f"tumor signal at first in {listing(taken_back, 2)}" if taken_back else "",
        f"{len(tumor)} of {spots}" if tumor else spots,
        f"{len(open_rows)} indeterminate" if open_rows and len(rows) > 1 else "",
    ]
    return " · ".join(filter(None, notes))
