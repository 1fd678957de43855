"""Watching by command: a line for each file and each margin's new call, and the case at the end."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from core.actions.readers import sign_in
from core.actions.recovery import open_study
from core.errors import UserError
from core.importing.entries import Options
from core.importing.watching.folder import Listing
from core.importing.watching.news import News, Verdict
from core.importing.watching.places import Place
from core.importing.watching.starting import NO_MODEL, start_watching
from core.importing.watching.watcher import Watcher
from core.models.model import Model
from core.results.cases.answer import headline, not_probed
from core.results.cases.case import cases_of
from core.results.reading import read_results
from core.results.results import Results
from core.study.records import COMMAND_LINE_READER

_BY_HAND = "To take such a file as it is, stop watching and import it."


class _Printer:
    """Prints each piece of news, caution and trouble once."""

    def __init__(self, watcher: Watcher, say: Callable[[str], object]) -> None:
        self._watcher = watcher
        self._say = say
        self._told: dict[str, News] = {}
        self._cautions: set[str] = set()
        self._trouble = ""
        self._margins: dict[Place, str] = {}

    def tell(self, news: News | None) -> None:
        if news and news.verdict is not Verdict.ARRIVING and self._told.get(news.file) != news:
            self._told[news.file] = news
            self._say(f"{news.line} {_BY_HAND}" if news.can_import_anyway else news.line)
        for tile in self._watcher.board.tiles:
            if tile.call and tile.place.margin and self._margins.get(tile.place) != tile.line:
                self._margins[tile.place] = tile.line
                self._say(f"  {tile.line}")
        for caution in self._watcher.cautions:
            if caution not in self._cautions:
                self._cautions.add(caution)
                self._say(caution)
        if self._trouble != self._watcher.trouble:
            self._trouble = self._watcher.trouble
            self._say(self._trouble or "The folder is back.")


def watch_in_console(
    path: Path,
    reader: str | None,
    folder: Path,
    present: Listing,
    options: Options,
    model: Model | None,
    say: Callable[[str], object],
) -> None:
    """Watch the folder until Ctrl+C, creating the study if need be."""
    if not (model or path.exists()):
        raise UserError(f"{path} does not exist. To start it, give a saved model (--model).")
    with open_study(path, create=True) as study:
        if not (model or study.snapshot.runs):
            raise UserError(NO_MODEL)
        who = sign_in(study, reader) if reader else COMMAND_LINE_READER
        start = start_watching(study, who, folder, present, options, model)
        patient = start.intake.options.patient
        whose = f"for patient {patient}" if patient else "with no patient"
        say(f"Watching {folder} {whose}. Ctrl+C stops. Whoever reads on is no longer blind.")
        if start.note:
            say(f"{start.note} {_BY_HAND}")
        watcher = Watcher(start)
        with suppress(KeyboardInterrupt):
            watcher.run(_Printer(watcher, say).tell)
        _say_case(
            read_results(study),
            study.snapshot.reader_named(reader or COMMAND_LINE_READER),
            patient,
            say,
        )


def _say_case(
    results: Results, reader: int | None, patient: str, say: Callable[[str], object]
) -> None:
    """Print the patient's case, but only if it shows nothing that the reader has not seen."""
    for case in cases_of(results):
        if patient and reader and case.label == patient and case.is_open_to(reader):
            say(f"{headline(case)} {not_probed(case)}".strip())
