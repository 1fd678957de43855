"""The screen that is read from the bench: the specimen's margins, filling in."""

import time
from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QDialog, QPushButton, QWidget

from core.errors import Cancelled
from core.importing.remarks import for_window
from core.importing.watching.aims import Aim
from core.importing.watching.board import MeasuredSpot
from core.importing.watching.news import News, Verdict
from core.importing.watching.places import NOWHERE, Place
from core.importing.watching.watcher import Watcher
from core.progress import Progress
from core.results.reader_view import ReaderView
from core.words import short
from gui.expander import Expander
from gui.jobs import Job
from gui.keys import AnyKeyboard
from gui.messages import ask, report_error
from gui.panels.bench_files import BenchFiles
from gui.panels.margin_tiles import FACE_KEYS, MarginTiles
from gui.tokens import GAP, PAD, TIGHT
from gui.widgets import Banner, ElidedLabel, action, button, card, column, label, row

_UNANSWERED_S = 5
_LEFT_LISTED = 50
_CHOOSE = "Press the number of the margin that you will probe next"


def _named(spot: MeasuredSpot) -> str:
    where = f" on {short(spot.place.words, 20)}" if spot.place.margin else ""
    return f"{short(spot.label, 20)}{where}"


class BenchDialog(QDialog):
    """Runs one patient's watcher after another, until it is closed."""

    _told = pyqtSignal(News)

    def __init__(
        self,
        parent: QWidget,
        view: ReaderView,
        watcher: Watcher,
        next_patient: Callable[[QWidget, Watcher], Watcher],
        simulate: Callable[[Aim], object] | None = None,
    ) -> None:
        """`next_patient` may raise Cancelled. `simulate` measures a simulated spot."""
        super().__init__(parent)
        self.setWindowTitle("At the bench")
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        window = parent.window() or parent
        self.resize(window.size())
        self.setWindowState(window.windowState())
        self.watcher, self.job = watcher, Job(self._watch)
        self.patients: list[str] = []
        self._ask_for_next, self._simulate = next_patient, simulate
        self._afterwards: Callable[[], object] | None = None
        self._told.connect(self._take)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._show)

        self.patient, self.answer = ElidedLabel(role="near"), ElidedLabel(role="far")
        self.last, self.next = ElidedLabel(role="near"), ElidedLabel(role="near")
        self.detail = label(role="heading", wrap=True)
        self.detail.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.detail.setMinimumHeight(2 * self.detail.fontMetrics().lineSpacing() + GAP)
        self.margins, self.files, self.banner = MarginTiles(), BenchFiles(), Banner()
        self.margins.chosen.connect(self._choose)
        self.files.itemSelectionChanged.connect(self._show)
        self.fold = Expander("", self.files)
        self.fold.toggled.connect(self._show)
        self._commands: dict[str, tuple[QAction, QPushButton]] = {}
        self._lay_out(view)
        for face, key in FACE_KEYS.items():
            action(self, face, key, partial(self._choose_face, face))
        action(self, "No margin", "0", partial(self._choose, NOWHERE))
        AnyKeyboard(self)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFocus()

    def _command(self, key: str, then: Callable[[], object], role: str = "") -> QPushButton:
        """Make a button with a key. `_offer` gives it its words."""
        command = action(self, "", key, then)
        made = button("", command.trigger, role)
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._commands[key] = command, made
        return made

    def _offer(self, key: str, words: str) -> None:
        command, its_button = self._commands[key]
        command.setEnabled(bool(words) and self._afterwards is None)
        its_button.setEnabled(command.isEnabled())
        its_button.setText(f"{words}  ({key})".replace("&", "&&"))
        its_button.setVisible(bool(words))

    def _lay_out(self, view: ReaderView) -> None:
        leaving = self._command("N", self._end_patient), self._command("Esc", self._ask_to_finish)
        of_last = self._command("M", self._move), self._command("I", self._import_anyway)
        of_next = self._command("R", self._repeat, "primary"), self._command("S", self._shave)
        simulate = self._command("Space", self._measure)
        locked = ", locked" if view.snapshot.lock else ""
        about = [
            "Simulated data" if view.simulated else "",
            "For research only",
            f"{view.snapshot.readers[view.reader]} sees the results, so cannot grade them blind",
            f"{view.model.name}{locked}" if view.model else "",
        ]
        self.about = ElidedLabel("  ·  ".join(filter(None, about)), "faint")
        self.setLayout(
            column(
                row(self.patient, (self.about, 1), *leaving, spacing=PAD),
                self.answer,
                (self.margins, 1),
                self.banner,
                row((self.next, 1), *of_next, simulate, spacing=GAP),
                card(row((self.last, 1), *of_last), self.detail, margin=GAP + TIGHT, spacing=TIGHT),
                self.fold,
                margin=PAD,
                spacing=GAP,
            )
        )

    # One patient after another

    def begin(self) -> None:
        """Show the watcher's patient, and start it."""
        self.patients.append(self.watcher.patient)
        self.files.forget_all()
        for age, name in enumerate(self.watcher.start.left[:_LEFT_LISTED], 1):
            why = "It came before watching began."
            self.files.take(News(-age, name, Verdict.NOT_IMPORTED, why, can_import_anyway=True))
        self._run()

    def _run(self) -> None:
        self._afterwards, self.job = None, Job(self._watch)
        self.job.finished.connect(self._ended)
        self.job.start()
        self._timer.start(250)
        self._show()

    def _watch(self, _progress: Progress) -> None:
        def tell(news: News | None) -> None:
            if news:
                self._told.emit(news)
            if self.job.cancelled:
                raise Cancelled

        self.watcher.run(tell)

    def reject(self) -> None:
        self._finish(self.accept)

    def _ask_to_finish(self) -> None:
        if still_open := self.watcher.board.still_open:
            ask(self, f"Finish {self.watcher.patient}?\n\n{still_open}", "Finish", safe=0)
        self.reject()

    def _end_patient(self) -> None:
        self._finish(self._next_patient)

    def _finish(self, then: Callable[[], object]) -> None:
        self._afterwards = then
        self.watcher.finish()
        self._show()

    def _ended(self) -> None:
        self._timer.stop()
        self._show()
        try:
            self.job.result()
        except Exception:
            self.accept()  # whoever opened this asks the job again, and so gets the error
            return
        (self._afterwards or self.accept)()

    def _next_patient(self) -> None:
        try:
            self.watcher = self._ask_for_next(self, self.watcher)
        except Exception as error:  # the same patient goes on
            report_error(error)
            self.watcher.resume()
            self._run()
        else:
            self.begin()

    # What the operator says

    def _choose(self, place: Place) -> None:
        self.watcher.aims.choose(place)
        self._show()

    def _choose_face(self, face: str) -> None:
        self.watcher.aims.choose_face(face, self.watcher.board)
        self._show()

    def _repeat(self) -> None:
        self.watcher.aims.repeat(self.watcher.board)
        self._show()

    def _to_shave(self) -> Place | None:
        """Return the margin that is chosen, or else the last spot's, unless it is a new shave."""
        place, last = self.watcher.aims.current.place, self.files.newest
        place = last.place if last and not place.margin else place
        return place if place.margin and self.watcher.board.has(place) else None

    def _shave(self) -> None:
        if place := self._to_shave():
            self._choose(self.watcher.board.new_shave_of(place))

    def _measure(self) -> None:
        if self._simulate:
            self._simulate(self.watcher.aims.current)

    def _move(self) -> None:
        if chosen := self.files.chosen:
            self.watcher.move(chosen)

    def _import_anyway(self) -> None:
        if chosen := self.files.chosen:
            self.watcher.import_anyway(chosen.file)

    # What is shown

    def _take(self, news: News) -> None:
        self.files.take(news)
        if news.verdict is Verdict.ARRIVING:
            self.files.clearSelection()
        self._show()

    def _show(self) -> None:
        watcher = self.watcher
        board, aim = watcher.board, watcher.aims.current
        self.patient.setText(f"Patient {short(watcher.patient, 40)}")
        self.answer.setText(board.answer)
        self.margins.show_tiles(board.tiles_with(aim.place), aim)
        self.fold.set_title(f"All files ({self.files.topLevelItemCount()})")
        self._show_next(aim)
        self._show_file(self.files.chosen, aim)
        self._show_banner()
        self._offer("N", "Next patient")
        self._offer("Esc", "Finish")

    def _show_next(self, aim: Aim) -> None:
        spot, last = self.watcher.aims.next_repeat(self.watcher.board), self.files.newest
        if self._afterwards:
            self.next.setText("No more files are taken")
        elif spot and last and spot.key in last.keys:
            self.next.setText("To measure this spot again, press R first")
        else:
            self.next.setText(aim.words or _CHOOSE)
        if aim.repeats:
            self._offer("R", f"{_named(spot)} instead" if spot else "No repeat")
        else:
            self._offer("R", f"Repeat {_named(spot)}" if spot else "")
        to_shave = self._to_shave()
        self._offer("S", f"New shave of {short(to_shave.margin, 20)}" if to_shave else "")
        self._offer("Space", "Measure a simulated spot" if self._simulate else "")

    def _show_file(self, news: News | None, aim: Aim) -> None:
        if news:
            which = "Last" if news is self.files.newest else "Selected"
            what = f"spot, {news.place.words}" if news.keys else "file"
            self.last.setText(f"{which} {what}: {news.verdict.value}")
            name = short(news.target or news.file, 50)
            said = "  ·  ".join(filter(None, [name, for_window(news.in_full)]))
            self.detail.setText(short(said, 300))
        else:
            waiting = f"Waiting for a spectrum in {short(str(self.watcher.folder), 120)}"
            self.last.setText("Ready")
            self.detail.setText("Space measures a simulated spot." if self._simulate else waiting)
        can_move = news and news.keys and aim.place.margin and news.place != aim.place
        self._offer("M", f"Move it to {short(aim.place.words, 30)}" if can_move else "")
        self._offer("I", "Import it anyway" if news and news.can_import_anyway else "")

    def _show_banner(self) -> None:
        watcher = self.watcher
        trouble = watcher.trouble
        if self._timer.isActive() and time.monotonic() - watcher.looked_s > _UNANSWERED_S:
            trouble = "The folder's drive, or the study's, does not answer."
        has_begun = self.fold.is_open or self.files.newest
        if trouble:
            self.banner.say(f"Folder not reached. {trouble}")
        elif watcher.cautions or has_begun:
            self.banner.say("\n".join(watcher.cautions))
        else:
            self.banner.say(watcher.start.note, ("Show them", partial(self.fold.set_open, True)))
