"""The loop: notice each file, wait until it is whole, import it, score it and tell."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from core.errors import UserError
from core.importing.entries import Gathered
from core.importing.gather import PASSED_OVER_AS_LOG
from core.importing.watching import wholeness
from core.importing.watching.aims import Aims
from core.importing.watching.arrivals import (
    NEVER,
    PATIENCE_S,
    QUIET_S,
    Arrival,
    Arrivals,
    DriveClock,
    Period,
)
from core.importing.watching.board import Board
from core.importing.watching.calls import Calls
from core.importing.watching.folder import (
    Listing,
    is_open_for_writing,
    list_folder,
)
from core.importing.watching.kinds import FileKind, is_paperwork, kind_of
from core.importing.watching.news import News, Verdict
from core.importing.watching.places import Place
from core.importing.watching.sitting import NotForTheBench, Sitting, spot_content
from core.importing.watching.starting import WatchSetup
from core.importing.watching.whose import Ownership
from core.spectra.readers.conversion import NeedsCalibration, NeedsLaser
from core.study.faults import DamagedStudy

_LOOK_S = 0.05
_FINISHING_S = 2 * PATIENCE_S


class Handover(NamedTuple):
    """What one patient's watch passes to the next."""

    at_s: float
    drive: DriveClock


class Watcher:
    """Polls a folder, and imports and scores each new file.

    It runs on one thread. Any other may use `aims`, call `import_anyway`, `move` and `finish`, and
    read `board`, `cautions`, `trouble` and `looked_s`.
    """

    def __init__(
        self,
        start: WatchSetup,
        clock: Callable[[], float] = time.monotonic,
        handover: Handover | None = None,
    ) -> None:
        self.start = start
        self.folder = start.folder
        self.patient = start.intake.options.patient
        self.aims = Aims(clock)
        self.trouble = ""
        self.looked_s = clock()
        self._clock = clock
        began_s, self._drive = handover or (clock(), DriveClock(clock()))
        self._arrivals = Arrivals(start, began_s, self._drive)
        self._ownership = Ownership(start, began_s if handover else None)
        self._sitting = Sitting(start.folder, start.intake.options, axes=dict(start.axes))
        self._calls = Calls(start, self._sitting)
        self._kinds: dict[str, FileKind] = {}
        self._logs: set[str] = set()
        self._forced: list[str] = []
        self._moves: list[tuple[News, Place]] = []
        self._is_finishing = False

    @property
    def board(self) -> Board:
        return self._calls.board

    @property
    def cautions(self) -> list[str]:
        return self._calls.cautions

    def import_anyway(self, name: str) -> None:
        """Import a file that was left out as too short, or as perhaps another patient's."""
        self._forced.append(name)

    def move(self, news: News) -> None:
        """Put a file's spots on the margin that is chosen now."""
        self._moves.append((news, self.aims.current.place))

    def finish(self) -> None:
        """Make `run` return, once it has dealt with the files that have begun."""
        self._is_finishing = True

    def resume(self) -> None:
        """Get ready to `run` again. What was saved since `finish` may be another patient's."""
        self._ownership.since_s = self.looked_s = self._clock()

    def hand_over(self) -> Handover:
        """Call it as the folder is listed for the next patient."""
        return Handover(self._clock(), self._drive)

    def run(self, tell: Callable[[News | None], object]) -> None:
        """Poll until `finish`. `tell` gets each piece of news, and None after every look."""
        until_s = NEVER
        while until_s == NEVER or (self._clock() < until_s and self._has_files_under_way):
            began_s, is_last = self._clock(), self._is_finishing
            for news in self.look(takes_new=until_s == NEVER):
                tell(news)
            tell(None)
            if is_last:
                until_s = min(until_s, began_s + _FINISHING_S)
            time.sleep(min(max(_LOOK_S, self.looked_s - began_s), 1))
        self._is_finishing = False

    @property
    def _has_files_under_way(self) -> bool:
        return any(arrival.is_under_way for arrival in self._arrivals.by_name.values())

    def look(self, takes_new: bool = True) -> Iterator[News]:
        while self._moves:
            yield self._calls.move(*self._moves.pop(0))
        began_s = self._clock()
        try:
            listing = list_folder(self.folder)
            self.trouble = ""
        except UserError as error:
            self.trouble = f"{error} Watching goes on when it is back."
            return
        finally:
            self.looked_s = self._clock()
        yield from self._notice(listing, Period(began_s, self.looked_s), takes_new)
        for name, arrival in sorted(self._arrivals.by_name.items(), key=self._backgrounds_first):
            is_due = arrival.due_s is not None and self._clock() >= arrival.due_s
            if is_due and (told := self._attempt(name, arrival)):
                yield told
                yield from self._calls.second_thoughts()

    def _backgrounds_first(self, pair: tuple[str, Arrival]) -> tuple[bool, int]:
        return self._kind(pair[0]) is not FileKind.BACKGROUND, pair[1].turn

    def _kind(self, name: str) -> FileKind:
        if name not in self._kinds:
            self._kinds[name] = kind_of(self.folder, name, self.patient)
        return self._kinds[name]

    def _notice(self, listing: Listing, listed: Period, takes_new: bool) -> Iterator[News]:
        listing = listing if takes_new else self._arrivals.only_under_way(listing)
        for name, arrival in self._arrivals.gone_from(listing).items():
            self._sitting.forget(name)
            if arrival.due_s is not None and self._is_expected_to_score(name):
                yield News(arrival.turn, name, Verdict.NOT_IMPORTED, "It was removed or renamed.")
        forced = {self._forced.pop() for _ in range(len(self._forced))}
        for name, arrival in self._arrivals.come_in(listing, listed, forced, takes_new):
            self._sitting.forget(name)
            if self._kind(name) is FileKind.OTHER:  # followed only in case it is renamed
                arrival.due_s = NEVER
            elif self._is_expected_to_score(name):
                yield News(arrival.turn, name, Verdict.ARRIVING)

    def _attempt(self, name: str, arrival: Arrival) -> News | None:
        """Try to import a file, and turn a failure into news.

        A file that fails stays due, but is read again only if it changes or its drive failed.
        """
        try:
            return self._take(name, arrival)
        except DamagedStudy:
            raise
        except (NeedsLaser, NeedsCalibration, NotForTheBench) as error:
            return self._refuse(name, arrival, Verdict.NOT_IMPORTED, str(error))
        except UserError as error:
            return self._failed(name, arrival, error)

    def _failed(self, name: str, arrival: Arrival, error: UserError) -> News | None:
        if self._must_wait(arrival, PATIENCE_S):
            return None
        why = str(error).replace(str(self.folder / name), name)
        if isinstance(error.__cause__, OSError) and error.__cause__.errno:
            arrival.due_s = self._clock() + QUIET_S
            return News(arrival.turn, name, Verdict.NOT_IMPORTED, f"{why} Trying again.")
        verdict = Verdict.MEASURE_AGAIN if self._is_expected_to_score(name) else Verdict.PASSED_OVER
        return self._refuse(name, arrival, verdict, why)

    def _is_expected_to_score(self, name: str) -> bool:
        """Return whether a file should give a call, unlike a log or a spot's second file."""
        is_other = self._calls.is_second_file(name) or is_paperwork(name) or name in self._logs
        return self._kind(name) is FileKind.MEASUREMENT and not is_other

    def _must_wait(self, arrival: Arrival, quiet_s: float) -> bool:
        arrival.due_s = arrival.changed_s + quiet_s
        return self._clock() < arrival.due_s and not arrival.is_forced

    def _refuse(
        self,
        name: str,
        arrival: Arrival,
        verdict: Verdict,
        why: str,
        can_import_anyway: bool = False,
    ) -> News:
        arrival.due_s = NEVER if verdict is Verdict.MEASURE_AGAIN else None
        return News(arrival.turn, name, verdict, why, can_import_anyway=can_import_anyway)

    def _take(self, name: str, arrival: Arrival) -> News | None:
        path, kind = self.folder / name, self._kind(name)
        if kind is FileKind.STANDARD:
            return self._refuse(name, arrival, Verdict.PASSED_OVER, "It is named like a standard.")
        content = spot_content(path)
        arrival.note_content(content)
        if kind is FileKind.MEASUREMENT and self._awaits_background():
            return None
        snapshot = self._calls.results.snapshot
        if not arrival.is_forced and (
            why := self._ownership.doubt_of_file(name, kind, arrival, content, snapshot)
        ):
            return self._leave(name, arrival, why)
        found = self._sitting.read(name, arrival.is_forced)
        if spot_content(path) != content:
            return None
        if not found.entries:
            return self._pass_over(name, arrival, found)
        if not arrival.is_forced:
            if why := self._ownership.doubt_of_spectra(name, arrival, found):
                return self._leave(name, arrival, why)
            if why := self._shortfall(found):
                if self._must_wait(arrival, PATIENCE_S):
                    return None
                why = f"The file seems incomplete. {why}"
                return self._refuse(
                    name, arrival, Verdict.MEASURE_AGAIN, why, can_import_anyway=True
                )
            if self._may_be_unfinished(path, arrival, content, found):
                return None
        return self._store(name, arrival, found)

    def _leave(self, name: str, arrival: Arrival, why: str) -> News:
        return self._refuse(name, arrival, Verdict.NOT_IMPORTED, why, can_import_anyway=True)

    def _pass_over(self, name: str, arrival: Arrival, found: Gathered) -> News:
        """Keep a background or an axis for the spectra that need it, and say what the file is."""
        (use,) = found.files
        if found.axes:
            (self._sitting.axes[name],) = found.axes
            why = "It is the axis of the spectra that have none."
        elif found.loose:
            (self._sitting.backgrounds[name],) = found.loose
            why = "It is named like a background, and is subtracted from this patient's spectra."
            if len(found.loose[0].readings) > 1:
                why = "It is named like a background, but holds several spectra, and is not used."
        elif found.margins or found.patient_details:
            why = "It is a table, not a spectrum. Import it afterwards."
        elif use.assumed == PASSED_OVER_AS_LOG:
            self._logs.add(name)
            why = "It is a log, not a spectrum."
        else:
            raise UserError("It holds no spectrum.")
        return self._refuse(name, arrival, Verdict.PASSED_OVER, why)

    def _awaits_background(self) -> bool:
        return any(
            self._kind(name) is FileKind.BACKGROUND and arrival.due_s is not None
            for name, arrival in self._arrivals.by_name.items()
        )

    def _shortfall(self, found: Gathered) -> str:
        spans_cm = wholeness.usual_spans_cm(self._calls.results)
        spectra = (entry.spectrum for entry in found.entries if entry.spectrum)
        reasons = (
            wholeness.shortfall(spectrum, spans_cm, self.start.recipe) for spectrum in spectra
        )
        return next(filter(None, reasons), "")

    def _may_be_unfinished(
        self, path: Path, arrival: Arrival, content: bytes, found: Gathered
    ) -> bool:
        """Return whether the instrument may still be writing the file.

        Text that ends where the last spectrum did is whole. Anything else may only have paused.
        """
        spectrum = found.entries[-1].spectrum
        assert spectrum
        is_abrupt = wholeness.ends_abruptly(content, spectrum)
        last_spans_cm = wholeness.usual_spans_cm(self._calls.results)[:1]
        is_as_usual = any(wholeness.has_span(spectrum, span) for span in last_spans_cm)
        if is_as_usual and wholeness.is_text(content) and not is_abrupt:
            return False
        quiet_s = max(2 * arrival.pause_s, PATIENCE_S if is_abrupt else 0)
        return self._must_wait(arrival, quiet_s) or is_open_for_writing(path)

    def _store(self, name: str, arrival: Arrival, found: Gathered) -> News:
        aims, spots = self.aims.during(arrival.begun), len(self._calls.shown)
        try:
            news = self._calls.call(name, arrival, found, aims, self._arrivals.listing)
        except DamagedStudy:
            raise
        except UserError as error:
            told = self._refuse(name, arrival, Verdict.NOT_IMPORTED, str(error))
            if error.__cause__:  # the study's drive failed, as against a change that was refused
                arrival.due_s = self._clock() + PATIENCE_S
            return told
        arrival.due_s = None
        if len(self._calls.shown) > spots:
            self.aims.end_repeat(aims)
        return news
