"""An open study, and the reader at the window."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from PyQt6.QtCore import QObject, QTimer, pyqtSignal
from PyQt6.QtWidgets import QWidget

from core.errors import UserError
from core.review.blinding import Obstacle, graded_but_blind, has_to_grade, obstacle
from core.review.worklist import Row
from core.study.edit import Edit
from core.study.records import Snapshot
from core.study.store import Study
from core.words import count
from core.workflow.evidence import Evidence
from core.workflow.results import Results
from core.workflow.spectra import spectra_of
from gui.messages import ask
from gui.slide_view.tiles import TileStore

Undo = tuple[int, Callable[[Edit], object]]
"""The target to go back to, and the change that takes the last one back."""


class Session(QObject):
    """For the GUI thread only. `results` never shows anything that is not on disk."""

    changed = pyqtSignal()
    reader_changed = pyqtSignal()
    stored = pyqtSignal(bool)
    passed_no_return = pyqtSignal()
    """After an unblinding or a removal, what came before can no longer be undone."""

    def __init__(self, study: Study, reader: int, results: Results) -> None:
        super().__init__()
        self.study, self.results = study, results
        self.evidence = Evidence(study, results)
        self.tiles = TileStore(self)
        self.reader = reader
        self.place: dict[str, Any] = study.place(reader)
        """Where the reader is. It is stored along with every change, and on leaving."""
        study.name_holder(self.reader_name)
        self._watch = QTimer(self)
        self._watch.timeout.connect(self._follow_writer)
        if study.read_only:
            self._watch.start(2000)

    @property
    def snapshot(self) -> Snapshot:
        return self.results.study

    @property
    def reader_name(self) -> str:
        return self.snapshot.readers[self.reader]

    @contextmanager
    def edit(self) -> Iterator[Edit]:
        """Commit, and only then show the change."""
        self.study.require_writable()
        try:
            with self.study.edit(self.reader) as edit:
                yield edit
                edit.remember_place(self.place)
        except UserError as error:
            if error.__cause__:  # the file failed, as against a change that was refused
                self.stored.emit(False)
            raise
        except Exception:
            self.stored.emit(False)
            raise
        self.stored.emit(True)
        self.refresh()

    def refresh(self, prepared: Results | None = None) -> None:
        """A job may have `prepared` the results, to spare the GUI thread."""
        was, self.results = self.results, Results.of(self.study, prepared or self.results)
        is_new = (
            prepared or was.run is not self.results.run or len(was.rows) != len(self.results.rows)
        )
        if is_new or (self.study.read_only and spectra_of(was.study) != spectra_of(self.snapshot)):
            self.evidence = Evidence(self.study, self.results)
        then, now = was.study, self.snapshot
        if len(then.targets) > len(now.targets) or len(then.slides) > len(now.slides):
            self.passed_no_return.emit()
        self.changed.emit()

    def _follow_writer(self) -> None:
        try:
            if self.study.refresh():
                self.refresh()
        except UserError:
            pass  # the writer is busy, or the drive is away: look again shortly

    def save_place(self) -> None:
        try:
            if not self.study.read_only and self.place != self.study.place(self.reader):
                with self.study.edit(self.reader) as edit:
                    edit.remember_place(self.place)
        except UserError:
            pass  # only a convenience, and not worth an error on the way out

    def switch_reader(self, reader: int) -> None:
        self.save_place()
        self.results = Results.of(self.study, self.results)
        self.reader, self.place = reader, self.study.place(reader)
        self.study.name_holder(self.reader_name)
        self.reader_changed.emit()

    def close(self) -> None:
        self._watch.stop()
        self.save_place()
        self.tiles.close()
        self.study.close()

    # Blinding. Whatever shows results shows only `visible` rows, or unblinds first.

    def visible(self) -> list[Row]:
        return [row for row in self.results.rows.values() if self.reader in row.target.unblinded]

    @property
    def hidden_count(self) -> int:
        return sum(self.reader not in t.unblinded for t in self.snapshot.targets.values())

    @property
    def hides_results(self) -> bool:
        """Whether there is model output, or others' grading, that the reader must not yet see."""
        hidden = [t for t in self.snapshot.targets.values() if self.reader not in t.unblinded]
        by_others = (
            t.adjudications or any(g.stamp.reader != self.reader for g in t.grades) for t in hidden
        )
        return bool(hidden) and (self.results.run is not None or any(by_others))

    def unblind_for_results(self, parent: QWidget, occasion: str) -> None:
        """Blindness is not given up for nothing. Raises Cancelled if the reader keeps it."""
        if self.hides_results or not (self._still_to_grade() or self.study.read_only):
            self.unblind_all(parent, occasion)

    def _still_to_grade(self) -> list[Row]:
        return [row for row in self.results.rows.values() if has_to_grade(row, self.reader)]

    def _question(self, what: str) -> str:
        left = self._still_to_grade()
        later = sum(obstacle(row.target, self.snapshot) == Obstacle.NO_SLIDE for row in left)
        waiting = f" ({later:,} with no slide yet)" if later else ""
        return (
            f"{self.reader_name}, you have {count(len(left), 'target')} still to grade{waiting}."
            f"\n\n{what} Once you have seen that for a target, your grade for it is no longer "
            "blind, and does not count toward the reference. This cannot be undone."
        )

    def _unblind(self, keys: list[int], occasion: str) -> None:
        if keys:
            with self.edit() as edit:
                edit.unblind(keys, occasion)
            self.passed_no_return.emit()

    def unblind_all(self, parent: QWidget, occasion: str, asked: bool = False) -> None:
        """Raises Cancelled if the reader would rather stay blind."""
        if not self.hidden_count:
            return
        if self.study.read_only:
            raise UserError(
                f"{occasion} would unblind you, and that cannot be recorded here because "
                f"{self.study.read_only}. Use Study > Back up study for a copy of your own."
            )
        if not asked and self._still_to_grade():
            what = f"{occasion} shows the model's output and other readers' grades for all targets."
            ask(parent, self._question(what), "Show everything")
        self._unblind(list(self.results.rows), occasion)

    def unblind_for_review(self, parent: QWidget) -> None:
        if self.study.read_only:
            return
        if self._still_to_grade() and not self.place.get("limited_review"):
            what = "Review shows the model's output and other readers' grades."
            if ask(
                parent,
                self._question(what),
                "Only targets I have graded",
                "Show everything",
                safe=0,
            ):
                self.unblind_all(parent, "Review", asked=True)
                return
            self.place["limited_review"] = True
        self._unblind(graded_but_blind(self.results.rows.values(), self.reader), "Review")
