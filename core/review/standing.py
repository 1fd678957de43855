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
    adjudication: Adjudication | None
    final: int | None
    """Set only by an adjudication, or by a grade given after unblinding."""
    moved: bool
    """The target was moved, after unblinding, away from the field that has the reference."""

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


def _near(a: Position | None, b: Position | None, study: Snapshot) -> bool:
    """Without a position, or with its slide removed, a grade is for the target wherever it is."""
    if a is None or b is None or a.slide not in study.slides or b.slide not in study.slides:
        return True
    return a.distance_um(b, study.slides[a.slide].mpp) <= study.settings.spot_um


def _given_at(row: Grade | Adjudication, target: Target) -> Position | None:
    """A grade that came before any position belongs to the first placing after it."""
    later = (move.position for move in target.moves if move.stamp.seq > row.stamp.seq)
    return row.position or next(later, None)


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
    latest = {
        grade.stamp.reader: grade.value
        for grade in blind
        if grade.value is not None and _near(_given_at(grade, target), anchor, study)
    }

    def still_here(row: Grade | Adjudication) -> bool:
        return _near(_given_at(row, target), target.position, study)

    decisions = [d for d in _not_undone(target.adjudications) if d.excluded or still_here(d)]
    regrades = [g for g in _not_undone(target.grades) if not g.blind and still_here(g)]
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
    return Standing(latest, decision, final, not _near(anchor, target.position, study))


def own_grade(target: Target, reader: int, study: Snapshot) -> Grade | None:
    """The reader's latest grade, if it was given for the field as it is now."""
    own = _not_undone(grade for grade in target.grades if grade.stamp.reader == reader)
    for grade in reversed(own):
        if _near(_given_at(grade, target), target.position, study) and _same_size(grade, study):
            return grade
    return None


def _same_size(grade: Grade, study: Snapshot) -> bool:
    """False once the scale or the field setting has changed the field's side by a tenth."""
    slide = study.slide_of(grade.position)
    if grade.spectrum_shown is None or not (slide and slide.mpp and grade.mpp):
        return True
    return all(
        abs(grade.field_um / then * now / study.settings.field_um - 1) <= _SAME_FIELD
        for then, now in zip(grade.mpp, slide.mpp, strict=True)
    )
