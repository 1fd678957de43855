"""Training, loading and saving models from the window. Grading can go on meanwhile."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QWidget

from core.actions.locking import check_unlocked
from core.errors import UserError
from core.models.settings import Settings
from core.progress import Progress
from core.results.reader_view import ReaderView
from core.results.trade_off import TradeOff
from core.scoring import resampling, scoring, training
from core.scoring.readiness import Readiness
from core.scoring.scoring import score_new_maps
from core.spectra.tissue_bands import NoTissueBands
from core.study.model_file import load_model, save_model
from gui.dialogs import locking
from gui.dialogs.threshold import ThresholdField
from gui.dialogs.training import TrainingDialog, TrainingRequest
from gui.jobs import Job, ProgressRow
from gui.messages import ask, ask_file, ask_where_to_save
from gui.session import Session
from gui.widgets import action, row

SPLITS = 100
_Work = Callable[[Progress], object]


class Modeling(QObject):
    said = pyqtSignal(str)
    """A message for the reader. It is never a result, since the reader may be blind."""
    scored = pyqtSignal()

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self._window = window
        self._session = session
        self.job: Job | None = None
        self._unfinished: TrainingRequest | None = None
        """What was typed for a training that failed or was cancelled, to be offered again."""
        self.progress = shown = ProgressRow()
        shown.bar.setFixedWidth(140)
        shown.setLayout(row(shown.words, shown.bar, shown.cancel_button))
        shown.hide()
        self.train = action(window, "Train…", "Ctrl+T", self._train)
        self.load = action(window, "Load a model…", "", self._load)
        self.save = action(window, "Save the model…", "", self._save)
        self.resample = action(window, "Test reproducibility", "", self._resample)
        self.lock = action(window, "Lock the model…", "", partial(locking.lock, window, session))
        self.unlock = action(
            window, "Unlock the model…", "", partial(locking.unlock, window, session)
        )
        session.changed.connect(self._enable)
        self._enable()

    @property
    def _is_free(self) -> bool:
        return not (self.job or self._session.study.read_only)

    def _enable(self) -> None:
        run, is_free = self._session.view.run, self._is_free
        is_locked = self._session.snapshot.lock is not None
        self.train.setEnabled(is_free)
        self.load.setEnabled(is_free)
        self.lock.setEnabled(is_free and run is not None and not is_locked)
        self.unlock.setEnabled(is_free and is_locked)
        self.lock.setVisible(not is_locked)
        self.unlock.setVisible(is_locked)
        self.save.setEnabled(run is not None)
        self.resample.setEnabled(is_free and run is not None and run.trained)

    def _start(self, doing: str, done: str, work: _Work, anyway: _Work | None = None) -> None:
        """Start a job. `anyway` is the same work for a reader who vouches for the axis."""
        study, reader = self._session.study, self._session.reader

        def work_and_read(progress: Progress) -> ReaderView:
            work(progress)
            scoring.score_new_targets(study, reader)  # any that were imported meanwhile
            score_new_maps(study, reader, progress)
            return self._session.prepare()

        self.job = Job(work_and_read)
        self.job.finished.connect(lambda: self._finished(doing, done, anyway))
        self.progress.watch(self.job, doing)
        self.progress.show()
        self._enable()
        self.job.start()

    def _finished(self, doing: str, done: str, anyway: _Work | None) -> None:
        job, self.job = self.job, None
        self.progress.hide()
        self._enable()
        if not job:
            return
        try:
            prepared = job.result()
        except NoTissueBands as doubt:
            if anyway is None:
                raise
            ask(self._window, f"{doubt}\n\nTrain on them as they are?", "Train anyway")
            self._start(doing, done, anyway)
            return
        self._session.refresh(prepared)
        if done:  # or it would wipe out what the import before it said
            self.said.emit(done)
        self.scored.emit()

    def _require_unlocked(self) -> None:
        """Say why a locked model cannot be replaced, and offer to unlock it. Raises Cancelled."""
        try:
            check_unlocked(self._session.snapshot)
        except UserError as refusal:
            ask(self._window, str(refusal), self.unlock.text())
            locking.unlock(self._window, self._session)

    def readiness(self) -> Readiness:
        return Readiness.of(self._session.study, self._session.view.has_hidden_results)

    def _usual_request(self) -> TrainingRequest:
        study = self._session.study
        # K-means and the papers' score are never chosen for the user.
        usual = replace(training.last_settings(study), labels="grades", headline=Settings.headline)
        return TrainingRequest(usual, training.default_name(study))

    def _train(self) -> None:
        self._require_unlocked()
        study, reader = self._session.study, self._session.reader
        threshold = ThresholdField(TradeOff.of(study), self._session.snapshot.margins.is_in_use)
        start = self._unfinished or self._usual_request()
        dialog = TrainingDialog(self._window, start, self.readiness(), threshold)
        dialog.run()
        self._unfinished = asked = dialog.chosen

        def train(progress: Progress, trust_axis: bool = False) -> None:
            training.train_study(study, reader, asked.settings, 0, progress, asked.name, trust_axis)
            self._unfinished = None

        self._start("Training", "Training is done.", train, partial(train, trust_axis=True))

    def _load(self) -> None:
        self._require_unlocked()
        study, reader = self._session.study, self._session.reader
        path = ask_file(self._window, "Load a model", "Models (*.json);;All files (*)")
        self._start(
            "Scoring",
            "The model is loaded.",
            lambda p: scoring.score_study(study, reader, load_model(path), p),
        )

    def _resample(self) -> None:
        study, reader = self._session.study, self._session.reader
        self._start(
            "Refitting",
            "Reproducibility is tested.",
            lambda p: resampling.resample_study(study, reader, SPLITS, p),
        )

    def _save(self) -> None:
        if model := self._session.view.model:
            path = ask_where_to_save(
                self._window, "Save the model", "model", {".json": "Raman Review model"}
            )
            save_model(model, path)
            self.said.emit(f"Saved {path.name}.")

    def catch_up(self) -> None:
        """Score what an import left unscored."""
        if self._session.view.has_unscored and self._is_free:
            study, reader = self._session.study, self._session.reader
            self._start("Scoring", "", lambda p: scoring.score_new_targets(study, reader, p))
