"""Asking a reader before they give up being blind. Each question can raise Cancelled."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from PyQt6.QtWidgets import QWidget

from core.actions.disclosing import disclose, disclose_grades
from core.blinding.waiting import waiting_in_words
from core.errors import Cancelled, UserError
from core.results.hidden import Hidden
from core.results.map_results import map_title
from core.study.records import MeasurementId
from core.words import count, listing, natural
from gui.messages import ask
from gui.session import Session

_FINISHED_ONLY = "Only targets I have graded"
_READY_ONLY = "Only what is ready"
_CONSENSUS = "Consensus first"
_EVERYTHING = "Show everything"


def _unblind(
    session: Session,
    measurements: Collection[MeasurementId],
    occasion: str,
    without_waiting: bool = False,
) -> None:
    if measurements:
        session.do(disclose, measurements, occasion, without_waiting)
        session.passed_no_return.emit()


def _unblind_everything(session: Session, hidden: Hidden, occasion: str) -> None:
    """Call it only once the reader has agreed to the whole cost."""
    _unblind(session, hidden.everything, occasion, without_waiting=hidden.has_a_cost)


def _unblind_finished(session: Session, hidden: Hidden, occasion: str) -> None:
    view = session.view
    # That a field is held back for a consensus tells the reader that the grades differ.
    if held_back := [
        w.key for w in hidden.for_consensus if not view.has_seen(view.rows[w.key].target)
    ]:
        session.do(disclose_grades, held_back, "a consensus")
        session.passed_no_return.emit()
    at_stake = view.at_stake_for_maps(hidden.finished)
    _unblind(session, [which for which in hidden.finished if which not in at_stake], occasion)


def _cost(session: Session, hidden: Hidden, occasion: str) -> str:
    """Say what the reader would lose by seeing all that is hidden."""
    snapshot, said = session.snapshot, []
    if unread := session.view.waiting(hidden.everything):
        said.append(
            f"{waiting_in_words(snapshot, unread)} Once anybody has seen a result, later grades "
            "no longer change its reference. If you do not wait, that is logged, and the study's "
            "report says so."
        )
    if gradable := hidden.gradable(snapshot):
        left = count(len(gradable), "target")
        said.append(f"{session.reader_name}, you have {left} still to grade.")
        said.append(
            "Once you have seen the model's output or others' grades for a target, your grade "
            "for it is no longer blind, and does not count toward the reference."
        )
    if hidden.for_consensus:
        said.append(
            f"Blind grades differ on {count(len(hidden.for_consensus), 'field')}. A consensus on "
            "such a field becomes the reference only if none of its readers has seen the model's "
            "output for it."
        )
    if hidden.margins:
        patients = sorted({snapshot.patient_label(s.patient) for s in hidden.margins}, key=natural)
        said.append(
            f"You have not entered the histology of {count(len(hidden.margins), 'margin')} of "
            f"{listing(patients, 4)}. Once you have seen a margin's results, histology that you "
            "enter for it is no longer blind, and does not count toward the accuracy. You can "
            "enter it first, under Patients."
        )
    if hidden.maps:
        titles = listing((map_title(snapshot, snapshot.map(w.key)) for w in sorted(hidden.maps)), 3)
        said.append(
            f"{occasion} would show you the results of {titles}. Once you have seen a map's "
            "results, what you outline or align for its patient is no longer blind, and does not "
            "count toward the reference."
        )
    last = "Seeing results cannot be undone."
    if without_slide := len(hidden.to_grade) - len(gradable):
        later = count(without_slide, "target")
        last += f" There is no slide yet for {later}, and grades given later will not be blind."
    return "\n\n".join([*(said or ["Show the results?"]), last])


def _ask_to_show_all(
    parent: QWidget,
    session: Session,
    hidden: Hidden,
    occasion: str,
    lesser: str = "",
    is_part: bool = False,
) -> bool:
    """Ask whether to show everything, and return False for the `lesser` answer.

    A consensus that would be spoiled is offered first.
    """
    everything = _EVERYTHING if lesser or not (hidden.maps or is_part) else "Show the results"
    if hidden.awaited:
        everything = "Show without waiting"
    answers = [lesser, _CONSENSUS if hidden.for_consensus else "", everything]
    answers = [answer for answer in answers if answer]
    safe = 0 if len(answers) > 1 else None
    answer = answers[ask(parent, _cost(session, hidden, occasion), *answers, safe=safe)]
    if answer == _CONSENSUS:
        session.wants_consensus.emit()
        raise Cancelled
    return answer == everything


def show_all(
    parent: QWidget,
    session: Session,
    occasion: str,
    among: Iterable[MeasurementId] | None = None,
    is_part: bool = False,
) -> None:
    """Unblind the reader for these measurements, or by default for every target."""
    hidden = session.view.hidden(among)
    if hidden.everything and session.study.read_only:
        raise UserError(
            f"{occasion} would unblind you, and that cannot be recorded here because "
            f"{session.study.read_only}. Use Study > Back up study for a copy of your own."
        )
    if hidden.has_a_cost:
        _ask_to_show_all(parent, session, hidden, occasion, is_part=is_part)
    _unblind_everything(session, hidden, occasion)


def show_every_case(parent: QWidget, session: Session, occasion: str) -> None:
    hidden = [which for listed in session.view.cases for which in listed.hidden.everything]
    show_all(parent, session, occasion, hidden)


def show_finished(session: Session, occasion: str) -> None:
    """Unblind as far as needs no question: it costs nothing, or the reader has agreed before."""
    hidden = session.view.hidden()
    if not session.study.read_only and (session.place.limited_review or not hidden.to_grade):
        _unblind_finished(session, hidden, occasion)


def before_review(
    parent: QWidget,
    session: Session,
    occasion: str = "Review",
    maps: list[MeasurementId] | None = None,
) -> None:
    """Unblind for Review. A reader with targets to grade chooses once whether to see those."""
    view, is_read_only = session.view, session.study.read_only
    hidden = replace(view.hidden(), maps=maps or [])
    has_work_left = bool(hidden.to_grade or hidden.for_margins or hidden.for_readers)
    if (has_work_left or maps) and not (session.place.limited_review or is_read_only):
        others = "Only what I have finished" if hidden.for_margins else "Leave out those maps"
        lesser = _READY_ONLY if hidden.awaited else _FINISHED_ONLY if hidden.to_grade else others
        if _ask_to_show_all(parent, session, hidden, occasion, lesser):
            _unblind_everything(session, hidden, occasion)
            return
        session.place.limited_review = has_work_left
    elif not is_read_only and (at_stake := view.maps_at_stake(hidden.finished)):
        question = (
            f"Nobody has aligned and outlined {listing((m.title for m in at_stake), 3)} yet. "
            "Once you have seen that patient's results, what you outline or align is no longer "
            "blind. You can do both on the map, which opens from Patients."
        )
        if ask(parent, question, "Leave that patient out", "Show that patient", safe=0):
            _unblind(session, sorted(view.at_stake_for_maps(hidden.finished)), occasion)
    show_finished(session, occasion)


def before_results(parent: QWidget, session: Session, occasion: str) -> None:
    """Unblind for a page that shows `ReaderView.results`, if any of them is hidden."""
    if session.view.has_hidden_results:
        before_review(parent, session, occasion, session.view.maps_with_hidden_results)


def before_writing_results(parent: QWidget, session: Session, occasion: str) -> None:
    """Ask what a file may hold, every time: one that silently lacked targets would mislead."""
    view = session.view
    if not view.has_hidden_results:
        return
    if session.study.read_only:
        ask(
            parent,
            f"{occasion} can hold only the {count(len(view.disclosed_rows), 'target')} that you "
            "have seen before, because an unblinding cannot be recorded in a read-only window.",
            "Go on",
        )
        return
    hidden = view.hidden()
    at_stake = (result.record.id for result in view.maps_at_stake(hidden.finished))
    hidden = replace(hidden, maps=sorted({*view.maps_with_hidden_results, *at_stake}))
    lesser = _READY_ONLY if hidden.awaited else "Only what I have finished"
    if hidden.has_a_cost and _ask_to_show_all(parent, session, hidden, occasion, lesser):
        _unblind_everything(session, hidden, occasion)
    else:
        _unblind_finished(session, hidden, occasion)
