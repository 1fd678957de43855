"""Measuring patients from the window: who is first, then the bench screen."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from PyQt6.QtWidgets import QWidget

from core.demo.instrument import Instrument, next_patient
from core.errors import Cancelled, UserError
from core.importing.entries import Options
from core.importing.remarks import for_window
from core.importing.watching.aims import Aim
from core.importing.watching.folder import list_folder
from core.importing.watching.starting import NO_MODEL, measured_before, start_watching
from core.importing.watching.watcher import Watcher
from core.progress import Progress
from core.words import count
from gui import preferences
from gui.dialogs.bench import BenchDialog
from gui.dialogs.next_patient import START, PatientForm, WatchForm, cost_in_words, left_open
from gui.jobs import wait_for
from gui.messages import ask, run_dialog
from gui.session import Session


def watch_folder(parent: QWidget, session: Session) -> int | None:
    """Measure patients at the bench. Return the key of the last who has a spot, if any does."""
    _check_ready(session)
    form = WatchForm(parent, session)
    form.run()
    folder, options = form.path, form.options
    preferences.remember("watched", str(folder))

    def ask_for_next(bench: QWidget, last: Watcher) -> Watcher:
        session.refresh()
        asking = PatientForm(bench, session, "Next patient", last=last)
        asking.run()
        return _begin(
            bench, session, folder, replace(options, patient=asking.options.patient), last
        )

    return _measure(parent, session, _begin(parent, session, folder, options), ask_for_next)


def watch_simulation(parent: QWidget, session: Session) -> int | None:
    """Do as `watch_folder` does, with a simulated instrument and simulated patients."""
    _check_ready(session)
    intro = f"A simulated instrument will measure a new patient, {next_patient(session.snapshot)}."
    ask(parent, f"{intro}\n\n{cost_in_words(session)}", START, safe=0)
    instruments: list[Instrument] = []
    with TemporaryDirectory() as scratch:

        def begin_next(over: QWidget, last: Watcher | None = None) -> Watcher:
            if still_open := left_open(last):
                ask(over, still_open.strip(), "Next patient", safe=0)
            session.refresh()
            patient = next_patient(session.snapshot)
            (folder := Path(scratch) / f"{len(instruments)}" / patient).mkdir(parents=True)
            instruments.append(Instrument(folder, seed=len(session.snapshot.targets)))
            return _begin(over, session, folder, Options(patient=patient))

        def simulate(aim: Aim) -> None:
            place = aim.repeats.place if aim.repeats else aim.place
            instruments[-1].measure(place.margin, is_shave=place.replaces is not None)

        return _measure(parent, session, begin_next(parent), begin_next, simulate)


def _check_ready(session: Session) -> None:
    session.study.require_writable()
    if session.view.model is None:
        raise UserError(for_window(NO_MODEL))


def _begin(
    parent: QWidget, session: Session, folder: Path, options: Options, last: Watcher | None = None
) -> Watcher:
    if earlier := measured_before(session.snapshot, options.patient):
        has = (
            f"{options.patient} is in the study already, with {count(len(earlier), 'measurement')}"
        )
        ask(parent, f"{has}. You will see their results too.", "Measure more of this patient")

    def get_ready(progress: Progress) -> Watcher:
        handover, present = last.hand_over() if last else None, list_folder(folder)
        study, reader = session.study, session.reader
        start = start_watching(
            study, reader, folder, present, options, progress=progress, shows_earlier=True
        )
        return Watcher(start, handover=handover)

    return wait_for(parent, "Getting ready", get_ready)


def _measure(
    parent: QWidget,
    session: Session,
    first: Watcher,
    ask_for_next: Callable[[QWidget, Watcher], Watcher],
    simulate: Callable[[Aim], object] | None = None,
) -> int | None:
    bench = BenchDialog(parent, session.view, first, ask_for_next, simulate)
    try:
        bench.begin()
        run_dialog(bench)
        with suppress(Cancelled):
            bench.job.result()
    finally:
        session.refresh()
    keys = {label: key for key, label in session.snapshot.patients.items()}
    return next((keys[label] for label in reversed(bench.patients) if label in keys), None)
