"""A target's reference and final grade, from its whole history."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from core.study.records import Adjudication, Grade, Position, Snapshot, Target

Undoable = TypeVar("Undoable", Grade, Adjudication)
_SAME_FIELD = 0.1


@dataclass(frozen=True)
class Standing:
    blind: dict[int, int]
    """Each reader's latest blind grade."""
    own: dict[int, int]
    """Each reader's latest grade, blind or not, if it is for the field as it is now."""
    adjudication: Adjudication | None
    final: int | None
    """Set only by an adjudication, or by a grade given after unblinding."""
    moved: bool
    """The target was moved, after unblinding, away from the field that has the reference."""
    resized: bool
    """A blind grade that counts was given before the field's size or the scale was changed."""

    @property
    def readers_differ(self) -> bool:
        return len(set(self.blind.values())) > 1

    @property
    def reference(self) -> int | None:
        return None if self.readers_differ else next(iter(self.blind.values()), None)

    @property
    def excluded(self) -> bool:
        return bool(self.adjudication and self.adjudication.excluded)

    @property
    def settled(self) -> int | None:
        """The best grade known: the final one, or else the reference. Training uses it."""
        if self.excluded or (self.final is None and self.moved):
            return None
        return self.reference if self.final is None else self.final

    @property
    def judged_against(self) -> int | None:
        """The grade that flags compare the model with."""
        return self.final if self.reference is None else self.reference


def _not_undone(rows: Iterable[Undoable]) -> list[Undoable]:
    rows = list(rows)
    undone = {row.undoes for row in rows}
    return [row for row in rows if row.undoes is None and row.stamp.seq not in undone]


def _holds_at(
    row: Grade | Adjudication, position: Position | None, target: Target, study: Snapshot
) -> bool:
    """Whether it was given within a spot's width of the position.

    A grade's own record of scale and spot decides, so that editing those cannot revive or void it.
    """
    given = _given_at(row, target)
    if given is None or position is None:
        return True
    slide = study.slide_of(given)
    mpp, spot_um = slide.mpp if slide else None, study.settings.spot_um
    if isinstance(row, Grade):
        mpp, spot_um = row.mpp or mpp, row.spot_um
    return given.distance_um(position, mpp) <= spot_um


def _given_at(row: Grade | Adjudication, target: Target) -> Position | None:
    """A grade that came before any position belongs to the first placing after it."""
    later = (move.position for move in target.moves if move.stamp.seq > row.stamp.seq)
    return row.position or next(filter(None, later), None)


def standing(target: Target, study: Snapshot) -> Standing:
    """Only blind rows reach the reference, so nothing done after unblinding can change it."""
    blind = _not_undone(grade for grade in target.grades if grade.blind)
    anchor = None
    if blind:
        # Where the target was at the last blind act: a blind grade, or a blind reader's move.
        anchor = _given_at(blind[-1], target)
        for move in target.moves:
            if move.blind and move.stamp.seq > blind[-1].stamp.seq:
                anchor = move.position
    counted = [grade for grade in blind if _holds_at(grade, anchor, target, study)]
    latest = {grade.stamp.reader: grade.value for grade in counted if grade.value is not None}

    def still_here(row: Grade | Adjudication) -> bool:
        return _holds_at(row, target.position, target, study)

    decisions = [d for d in _not_undone(target.adjudications) if d.excluded or still_here(d)]
    here = [grade for grade in _not_undone(target.grades) if still_here(grade)]
    own = {
        grade.stamp.reader: grade.value
        for grade in here
        if grade.value is not None and same_size(grade, study) and not _saw_no_field(grade, target)
    }
    regrades = [grade for grade in here if not grade.blind]
    decision = decisions[-1] if decisions else None
    if decision:
        # A reader may overrule their own decision with a plain grade, but nobody else's.
        regrades = [
            grade
            for grade in regrades
            if grade.stamp.reader == decision.stamp.reader and grade.stamp.seq > decision.stamp.seq
        ]
    if regrades:
        decision, final = None, regrades[-1].value
    else:
        final = decision.final if decision else None
    moved = bool(latest) and not any(still_here(grade) for grade in counted)
    last = {grade.stamp.reader: grade for grade in counted}
    resized = not all(same_size(grade, study) for grade in last.values())
    return Standing(latest, own, decision, final, moved, resized)


def sets_aside_others_work(target: Target, to: Position, reader: int, study: Snapshot) -> bool:
    """Whether a move would leave behind a decision, or another reader's grade."""
    now, was = standing(target, study), target.position
    at_stake = now.own.keys() - {reader} or (now.adjudication and not now.excluded)
    slide = study.slide_of(was)
    if not (at_stake and was and slide):
        return False
    return was.distance_um(to, slide.mpp) > study.settings.spot_um


def latest_grade(target: Target, reader: int) -> Grade | None:
    own = _not_undone(grade for grade in target.grades if grade.stamp.reader == reader)
    return own[-1] if own else None


def _saw_no_field(grade: Grade, target: Target) -> bool:
    """It was given in the window as normal or tumor, before the target had a place on a slide."""
    return grade.spectrum_shown is not None and grade.position is None and bool(target.position)


def same_size(grade: Grade, study: Snapshot) -> bool:
    """False once the scale or the field setting has changed the field's side by a tenth."""
    slide = study.slide_of(grade.position)
    if grade.spectrum_shown is None or not (slide and slide.mpp and grade.mpp):
        return True
    return all(
        abs(grade.field_um / then * now / study.settings.field_um - 1) <= _SAME_FIELD
        for then, now in zip(grade.mpp, slide.mpp, strict=True)
    )
