"""Noticing each writing of a file, and when its spot was measured."""

import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from core.importing.watching.folder import FileStamp, Listing
from core.importing.watching.kinds import is_draft_of
from core.importing.watching.left import sha_of
from core.importing.watching.starting import WatchSetup

QUIET_S = 0.2
"""How long a file must stay as it is before it is read."""
PATIENCE_S = 3.0
"""And before it is called broken, or taken although its end looks odd."""
NEVER = float("inf")
_TOO_SOON_TO_TELL_S = 2.5
"""Some drives keep times to 2 s, so a file rewritten sooner can keep its size and time."""
_COPIED_S = 600
"""A file whose time is further from ours was copied in, and its time says nothing."""
_PROMPT_S = 0.3
_LAGS_KEPT = 9


class Period(NamedTuple):
    """Between these times of the watcher's clock, a file's writing began."""

    from_s: float
    to_s: float

    @property
    def is_a_moment(self) -> bool:
        """Return whether it is too short to move the probe and measure."""
        return self.to_s - self.from_s <= 1


class DriveClock:
    """Tells when files were saved, though they may show up late and their clock may be off."""

    def __init__(self, now_s: float) -> None:
        self.epoch_s = time.time() - now_s
        self._lags_s: list[float] = []

    def saved(self, stamp: FileStamp, unwatched: Period) -> Period:
        """Return when a file was saved that has shown up between two looks."""
        stamped_s = stamp.modified_ns / 1e9 - self.epoch_s
        lag_s = unwatched.to_s - stamped_s
        if abs(lag_s) > _COPIED_S:
            return unwatched
        offset_s = min(self._lags_s or [lag_s])  # what any other lag has more is a delay
        if not self._lags_s or unwatched.is_a_moment:  # or else the lag is partly ours
            self._lags_s = [*self._lags_s, lag_s][-_LAGS_KEPT:]
        is_our_clock = 0 <= offset_s < _PROMPT_S and stamp.modified_ns % 10**9
        if is_our_clock and unwatched.from_s <= stamped_s <= unwatched.to_s:
            return Period(stamped_s, stamped_s)
        return Period(min(unwatched.from_s, stamped_s + offset_s), unwatched.to_s)


@dataclass
class Arrival:
    """One writing of one file."""

    turn: int
    stamp: FileStamp
    begun: Period | None
    """None for a file that was there before watching began."""
    changed_s: float
    pause_s: float = 0.0
    """The longest that its writer has paused."""
    due_s: float | None = 0.0
    """When to read it next: `NEVER` for a broken one, and None once it is dealt with."""
    sha: str = ""
    is_forced: bool = False
    stalled: "Arrival | None" = None
    """An unfinished writing under this name, of which this one may be the rest."""

    @property
    def is_under_way(self) -> bool:
        return self.due_s not in (None, NEVER)

    def note_content(self, content: bytes) -> None:
        """Note what was read. If it goes on from a stalled writing, it began when that did."""
        self.sha, stalled, self.stalled = sha_of(content), self.stalled, None
        if stalled and stalled.sha == sha_of(content[: stalled.stamp.size]):
            if stalled.stamp.size or not (stalled.begun and self.begun):
                self.begun = stalled.begun
            else:  # an empty file is the start of this measurement, or what another left behind
                self.begun = Period(stalled.begun.from_s, self.begun.to_s)


class Arrivals:
    """Follows the folder from one listing to the next."""

    def __init__(self, start: WatchSetup, began_s: float, drive: DriveClock) -> None:
        self.by_name: dict[str, Arrival] = {}
        self.listing = dict(start.ignored)
        self._folder = start.folder
        self._were_there = set(start.taken)
        self._drive = drive
        self._listed_s = began_s
        self._turns = count(1)
        self._renamed: dict[str, Arrival] = {}

    def gone_from(self, listing: Listing) -> dict[str, Arrival]:
        """Forget the files that are no longer there, and return them."""
        gone = [name for name in self.by_name if name not in listing]
        self._renamed = {name: self.by_name.pop(name) for name in gone}
        return self._renamed

    def only_under_way(self, listing: Listing) -> Listing:
        """Return the last listing, brought up to date only for the files that are being written."""
        begun = {name for name, arrival in self.by_name.items() if arrival.is_under_way}
        others = {name: stamp for name, stamp in self.listing.items() if name not in begun}
        return others | {name: listing[name] for name in begun & listing.keys()}

    def come_in(
        self, listing: Listing, listed: Period, forced: Collection[str], takes_new: bool
    ) -> Iterator[tuple[str, Arrival]]:
        """Yield the files that are new, changed or `forced`, oldest first."""
        followed = (n for n, arrival in self.by_name.items() if takes_new or arrival.is_under_way)
        rewritten = {name for name in followed if self._has_changed(name, listing, listed.to_s)}
        changed = {name for name, stamp in listing.items() if self.listing.get(name) != stamp}
        written = changed | rewritten
        self.listing = listing
        for name in sorted(written | (listing.keys() & forced), key=lambda n: listing[n][::-1]):
            arrival = self._arrive(name, listing[name], listed.to_s, name in written)
            arrival.is_forced = name in forced
            self.by_name[name] = arrival
            yield name, arrival
        if takes_new:
            self._listed_s = listed.from_s

    def _has_changed(self, name: str, listing: Listing, now: float) -> bool:
        """Return whether a file was rewritten with the same size and time, and update `listing`.

        It asks the file itself, since Windows lists an open file with the size that it had.
        """
        arrival, path = self.by_name[name], self._folder / name
        is_recent = now - arrival.changed_s < _TOO_SOON_TO_TELL_S
        with suppress(OSError):
            if is_recent or arrival.due_s is not None:
                listing[name] = FileStamp.of(path.stat())
            if is_recent and arrival.sha and listing[name] == arrival.stamp:
                return sha_of(path.read_bytes()) != arrival.sha
        return False

    def _arrive(self, name: str, stamp: FileStamp, now: float, is_written: bool) -> Arrival:
        was, due_s = self.by_name.get(name), now + QUIET_S
        if not is_written:
            return Arrival(next(self._turns), stamp, was.begun if was else None, now, due_s=due_s)
        if was is None or was.due_s is None:
            return Arrival(
                next(self._turns), stamp, self._begun(name, stamp, now), now, due_s=due_s
            )
        is_growing = stamp.size > was.stamp.size > 0
        pause_s = max(was.pause_s, now - was.changed_s) if is_growing else 0
        arrival = replace(was, stamp=stamp, changed_s=now, pause_s=pause_s, due_s=due_s, sha="")
        is_prompt = now - was.changed_s <= PATIENCE_S
        if stamp.size >= was.stamp.size and (is_prompt or not (was.sha or was.stalled)):
            return arrival
        begun = self._begun(name, stamp, now)
        return replace(arrival, turn=next(self._turns), begun=begun, stalled=was)

    def _begun(self, name: str, stamp: FileStamp, now: float) -> Period | None:
        for old_name, old in self._renamed.items():
            if old.stamp == stamp or is_draft_of(old_name, name):
                return old.begun
        if name in self._were_there:
            self._were_there.remove(name)
            return None
        return self._drive.saved(stamp, Period(self._listed_s, now))
