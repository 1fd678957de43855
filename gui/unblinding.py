"""Asking a reader before they give up being blind. Each question can raise Cancelled."""

from collections.abc import Iterable

from PyQt6.QtWidgets import QWidget

from core.errors import Cancelled, UserError
from core.review.blinding import Hidden, Obstacle, obstacle
from core.review.worklist import Row
from core.words import count
from core.workflow import grading
from gui.messages import ask
from gui.session import Session

_FINISHED_ONLY = "Only targets I have graded"
_CONSENSUS = "Consensus first"
_EVERYTHING = "Show everything"


def _unblind(session: Session, rows: list[Row], occasion: str) -> None:
    if rows:
        session.do(grading.unblind, rows, occasion)
        session.passed_no_return.emit()


def _unblind_finished(session: Session, hidden: Hidden, occasion: str) -> None:
    if fresh := [r for r in hidden.for_consensus if session.reader not in r.target.unblinded]:
        session.do(grading.hold_back, fresh)
        session.passed_no_return.emit()
    _unblind(session, hidden.finished, occasion)


def _cost(session: Session, hidden: Hidden, occasion: str) -> str:
    """What the reader would lose by seeing all of these."""
    said = []
    if hidden.to_grade:
        obstacles = [obstacle(row.target, session.snapshot) for row in hidden.to_grade]
        later = obstacles.count(Obstacle.NO_SLIDE)
        waiting = f" ({later:,} with no slide yet)" if later else ""
        said.append(
            f"{session.reader_name}, you have {count(len(hidden.to_grade), 'target')} still to "
            f"grade{waiting}."
        )
        said.append(
            f"{occasion} shows the model's output and other readers' grades. Once you have seen "
            "that for a target, your grade for it is no longer blind, and does not count toward "
            "the reference."
        )
    if hidden.for_consensus:
        said.append(
            f"Blind grades differ on {count(len(hidden.for_consensus), 'field')}. A consensus on "
            "such a field becomes the reference only if none of its readers has seen the model's "
            "output for it."
        )
    return "\n\n".join(said) + " This cannot be undone."


def _gives_up_all(
    parent: QWidget, session: Session, hidden: Hidden, occasion: str, lesser: str = ""
) -> bool:
    """False for the `lesser` answer. A consensus that would be spoiled is offered first."""
    answers = [lesser, _CONSENSUS if hidden.for_consensus else "", _EVERYTHING]
    answers = [answer for answer in answers if answer]
    safe = 0 if len(answers) > 1 else None
    answer = answers[ask(parent, _cost(session, hidden, occasion), *answers, safe=safe)]
    if answer == _CONSENSUS:
        session.wants_consensus.emit()
        raise Cancelled
    return answer == _EVERYTHING


def show_all(
    parent: QWidget, session: Session, occasion: str, among: Iterable[Row] | None = None
) -> None:
    """Unblind the reader for every target, or for those `among`."""
    hidden = session.hidden() if among is None else Hidden.among(among, session.reader)
    if hidden.rows and session.study.read_only:
        raise UserError(
            f"{occasion} would unblind you, and that cannot be recorded here because "
            f"{session.study.read_only}. Use Study > Back up study for a copy of your own."
        )
    if hidden.to_grade or hidden.for_consensus:
        _gives_up_all(parent, session, hidden, occasion)
    _unblind(session, hidden.rows, occasion)


def show_finished(session: Session, occasion: str) -> None:
    """Unblind as far as needs no question: it costs nothing, or the reader has agreed before."""
    hidden = session.hidden()
    if not session.study.read_only and (session.place.limited_review or not hidden.to_grade):
        _unblind_finished(session, hidden, occasion)


def show_finished_cases(session: Session, occasion: str) -> None:
    """Unblind for the patients on whom the reader's blind work is all done."""
    hidden = session.hidden()
    unfinished = {row.target.patient for row in (*hidden.to_grade, *hidden.for_consensus)}
    if not session.study.read_only:
        _unblind(
            session, [r for r in hidden.finished if r.target.patient not in unfinished], occasion
        )


def before_review(parent: QWidget, session: Session, occasion: str = "Review") -> None:
    """A reader with targets left to grade chooses once whether to stay blind for those."""
    hidden = session.hidden()
    if hidden.to_grade and not (session.place.limited_review or session.study.read_only):
        if _gives_up_all(parent, session, hidden, occasion, _FINISHED_ONLY):
            _unblind(session, hidden.rows, occasion)
            return
        session.place.limited_review = True
    show_finished(session, occasion)


def before_results(parent: QWidget, session: Session, occasion: str) -> None:
    """For what shows `Session.shown()`. Blindness is not given up while nothing is hidden."""
    if session.hides_results:
        before_review(parent, session, occasion)


def before_writing_results(parent: QWidget, session: Session, occasion: str) -> None:
    """A file that silently lacked some targets would mislead, so this asks every time."""
    if not session.hides_results:
        return
    hidden = session.hidden()
    if session.study.read_only:
        ask(
            parent,
            f"{occasion} can hold only the {count(len(session.visible()), 'target')} that you "
            "have seen before, because an unblinding cannot be recorded in a read-only window.",
            "Go on",
        )
        return
    has_a_cost = hidden.to_grade or hidden.for_consensus
    if has_a_cost and _gives_up_all(parent, session, hidden, occasion, "Only what I have finished"):
        _unblind(session, hidden.rows, occasion)
    else:
        _unblind_finished(session, hidden, occasion)
