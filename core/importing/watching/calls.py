"""A whole file into the study, and its call: stored, scored, and recorded as seen."""

from collections.abc import Container, Iterator
from dataclasses import replace

from core.actions.disclosing import disclose, target_ids
from core.errors import UserError
from core.importing.entries import Gathered, LooseFile
from core.importing.watching.aims import Aim, placing_of
from core.importing.watching.arrivals import Arrival
from core.importing.watching.board import Board
from core.importing.watching.folder import stem_of
from core.importing.watching.news import News, Verdict, news_of
from core.importing.watching.places import Place
from core.importing.watching.sitting import CalledFile, Sitting
from core.importing.watching.starting import OCCASION, WatchSetup
from core.results.reading import read_results
from core.review.worklist import Row
from core.scoring.scoring import score_new_targets
from core.study.faults import DamagedStudy
from core.study.records import NO_READER
from core.study.watch_rows import WatchedFile

_RECENT_TARGETS = 20


class Calls:
    """The calls of one watch. `board` and `cautions` are replaced, so any thread may read them."""

    def __init__(self, start: WatchSetup, sitting: Sitting) -> None:
        self.results = start.results
        self.cautions = self.results.only(()).cautions
        self.shown: list[int] = []
        """The keys of the targets that this watch has given, oldest first."""
        self._intake = start.intake
        self._sitting = sitting
        self._subtracted: dict[int, LooseFile | None] = {}
        self._told: dict[tuple[int, ...], News] = {}
        """What was last told of each file's targets, by their keys."""
        self._told_stop = self.results.stop
        self._signalled: set[int] = set()
        self.board = self._board()

    def is_second_file(self, name: str) -> bool:
        """Return whether a file is named like a shown spot's, with another suffix."""
        shown_files = (file.name for file in self._intake.files if file.target in self.shown)
        return any(other != name and stem_of(other) == stem_of(name) for other in shown_files)

    def call(
        self, name: str, arrival: Arrival, found: Gathered, aims: list[Aim], present: Container[str]
    ) -> News:
        """Store a file's spots, and return their call. `present` has the folder's names."""
        first = found.entries[0]
        placings = [
            placing_of(aims, entry.target, Place.in_file(entry), self.board)
            for entry in found.entries
        ]
        file = WatchedFile(name, *arrival.stamp, arrival.sha, None)
        stored = self._intake.store(file, found, placings)
        self.shown += [key for key in stored.new if key not in self.shown]
        self._subtracted |= dict.fromkeys(stored.new, first.background_file)
        keys = stored.new or [k for k in stored.repeated if self._is_resaved(name, k, present)]
        rows = self._score_and_disclose(keys)
        if not rows:
            why = self._same_spectrum_as(stored.repeated[0])
            return News(arrival.turn, name, Verdict.NOT_IMPORTED, why)
        background = self._subtracted[keys[0]]  # saved again, a spectrum keeps the one it had
        digests = [row.target.spectrum.digest for row in rows if row.target.spectrum]
        if found.loose and digests == [entry.digest for entry in found.entries]:
            self._sitting.called[name] = CalledFile(found.loose[0], background, keys, arrival.turn)
        is_tables = first.background and not first.background_file
        words = self._sitting.background_in_words(background)
        return self._tell(
            arrival.turn,
            name,
            rows,
            background="Background: its table's." if is_tables else words,
            placing=placings[0].words if stored.added else None,
        )

    def move(self, news: News, place: Place) -> News:
        try:
            self._intake.move(news.keys, place)
            rows = self._score_and_disclose(list(news.keys))
        except DamagedStudy:
            raise
        except UserError as error:
            return replace(news, placing=f"It could not be moved. {error}")
        moved = f"Moved from {news.place.words}. Accuracy goes by where it was first shown."
        return self._tell(news.turn, news.file, rows, placing=moved)

    def second_thoughts(self) -> Iterator[News]:
        """Yield the earlier calls that the last file has changed."""
        yield from self._revise_backgrounds()
        yield from self._follow_stop()

    def _tell(
        self,
        turn: int,
        name: str,
        rows: list[Row],
        background: str | None = None,
        placing: str | None = None,
    ) -> News:
        """Return the news of these targets. Words that are None stay as they were last told."""
        news = news_of(turn, name, rows, self.results)
        last = self._told.get(news.keys, news)
        self._told[news.keys] = replace(
            news,
            background=last.background if background is None else background,
            placing=last.placing if placing is None else placing,
        )
        return self._told[news.keys]

    def _score_and_disclose(self, keys: list[int]) -> list[Row]:
        study, reader = self._intake.study, self._intake.reader
        score_new_targets(study, reader, earlier=self.results)
        present = target_ids(key for key in keys if key in study.snapshot.targets)
        disclose(study, reader, present, OCCASION, without_waiting=True)
        self.results = read_results(study, self.results)
        rows = [self.results.rows[key] for key in keys if key in self.results.rows]
        self._signalled |= {row.key for row in rows if row.opinion and row.opinion.call}
        self.cautions = self.results.only(target_ids(self.shown[-_RECENT_TARGETS:])).cautions
        self.board = self._board()
        return rows

    def _board(self) -> Board:
        reader, snapshot = self._intake.reader, self.results.snapshot
        key = reader if isinstance(reader, int) else snapshot.reader_named(reader) or NO_READER
        return Board.of(self.results, self._intake.options.patient, key, self._signalled)

    def _revise_backgrounds(self) -> Iterator[News]:
        """Call again the spectra whose background came after them, as an import would have it."""
        for name, entries in self._sitting.revisions().items():
            called, background = self._sitting.called[name], entries[0].background_file
            try:
                self._intake.change_backgrounds(dict(zip(called.keys, entries, strict=True)))
                rows = self._score_and_disclose(called.keys)
            except DamagedStudy:
                raise
            except UserError as error:  # it is tried again after the next file
                why = f"Its new background could not be stored. {error}"
                yield News(called.turn, name, Verdict.INDETERMINATE, why)
                continue
            called.background = background
            self._subtracted |= dict.fromkeys(called.keys, background)
            words = f"Called again. {self._sitting.background_in_words(background)}"
            if rows:
                yield self._tell(called.turn, name, rows, background=words)

    def _follow_stop(self) -> Iterator[News]:
        """Take back the earlier calls when calls stop, and give them again when they resume."""
        if self.results.stop is self._told_stop:
            return
        self._told_stop = self.results.stop
        for keys, told in list(self._told.items()):
            rows = [self.results.rows[key] for key in keys if key in self.results.rows]
            if rows and (news := self._tell(told.turn, told.file, rows)) != told:
                yield news

    def _is_resaved(self, name: str, key: int, present: Container[str]) -> bool:
        """Return whether a file is a shown target's own: saved again, renamed or converted.

        Otherwise it is a new spot with an old spectrum.
        """
        first = next((file.name for file in self._intake.files if file.target == key), name)
        return key in self.shown and (stem_of(first) == stem_of(name) or first not in present)

    def _same_spectrum_as(self, key: int) -> str:
        snapshot = self.results.snapshot
        patient, label = snapshot.ids_of(snapshot.target(key))
        owner = f" of patient {patient}" if patient else ""
        return f"It is no new measurement: it has the same spectrum as {label}{owner}."
