"""A target's reference and final grade, from its whole history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from core.blinding.disclosures import first_disclosure, has_seen, result_disclosures
from core.study.records import (
    QUINTILES,
    Adjudication,
    Grade,
    Move,
    Note,
    Position,
    Shown,
    Stage,
    Target,
)
from core.study.snapshot import Snapshot

Undoable = TypeVar("Undoable", Grade, Adjudication)
_SAME_FIELD = 0.1


@dataclass(frozen=True)
class BlindGrades:
    """What the blind grades of a field say, up to some moment."""

    by_reader: dict[int, int]
    """Each reader's latest."""
    consensus: int | None = None
    given: tuple[Grade, ...] = ()
    """The grades that these were read from."""

    @property
    def differ(self) -> bool:
        """The readers differ, and no blind consensus has settled that."""
        return self.consensus is None and len(set(self.by_reader.values())) > 1

    @property
    def agreed(self) -> int | None:
        if self.consensus is not None:
            return self.consensus
        return None if self.differ else next(iter(self.by_reader.values()), None)

    @property
    def has_tumor(self) -> bool | None:
        """None unless the readers agree on that, which they may at 50% and 75%."""
        grades = self.by_reader.values() if self.agreed is None else [self.agreed]
        verdicts = {grade > 0 if grade in QUINTILES else None for grade in grades}
        return verdicts.pop() if len(verdicts) == 1 else None

    @property
    def give_a_reference(self) -> bool:
        return self.agreed is not None or self.has_tumor is not None


@dataclass(frozen=True)
class Grades:
    """What a target's grades and decisions come to."""

    counted: BlindGrades
    """Those that give the reference. Once that is fixed, later ones are left out."""
    latest: BlindGrades
    """With the later ones too. They count for agreement, and for each reader's own accuracy."""
    own: dict[int, int]
    """Each reader's latest grade, blind or not, if it is for the field as it is now."""
    is_fixed: bool = False
    """The target has a reference, and its results were disclosed."""
    is_late: bool = False
    """It had no reference at its first disclosure, and has one now."""
    adjudication: Adjudication | None = None
    final: int | None = None
    """Set by an adjudication, or by grading that came too late to change the reference."""
    moved: bool = False
    """The target was moved away from the field that has the reference."""
    resized: bool = False
    """A blind grade that counts was given before the field's size or the scale was changed."""
    consensus: Grade | None = None
    """The latest for the field as it is now, whether it gave the reference or the final grade."""
    stated: int = 0
    """How many of the blind grades are blind only by their importer's word."""
    contradicted: bool = False
    """A blind grade given after the decision differs from it."""
    moved_since_decision: bool = False
    deferral: Note | None = None
    """A reader put off the decision, and none was made since."""

    @property
    def blind(self) -> dict[int, int]:
        """Each reader's latest blind grade."""
        return self.latest.by_reader

    @property
    def readers_differ(self) -> bool:
        return self.latest.differ

    @property
    def reference(self) -> int | None:
        return self.counted.agreed

    @property
    def has_tumor(self) -> bool | None:
        return self.counted.has_tumor

    @property
    def awaits_consensus(self) -> bool:
        at_present_field = not self.moved or self.blind.keys() <= self.own.keys()
        is_open = self.consensus is None and self.adjudication is None and at_present_field
        return self.readers_differ and is_open

    @property
    def excluded(self) -> bool:
        return bool(self.adjudication and self.adjudication.excluded)

    @property
    def best_known(self) -> int | None:
        """The best grade known for the field as it is now. Training uses it."""
        if self.excluded:
            return None
        if self.final is not None and not self.moved_since_decision:
            return self.final
        return None if self.moved else self.reference

    @property
    def final_or_reference(self) -> int | None:
        """The final grade, or else the reference."""
        return self.reference if self.final is None else self.final

    @property
    def confirmable(self) -> set[int]:
        """The grades that stand, which a decision can confirm."""
        return {grade for grade in (self.reference, self.final) if grade is not None}

    @property
    def judged_against(self) -> int | None:
        """The grade that flags compare the model with."""
        return self.final if self.reference is None else self.reference


def not_undone(rows: Iterable[Undoable]) -> list[Undoable]:
    rows = list(rows)
    undone = {row.undoes for row in rows}
    return [row for row in rows if row.undoes is None and row.stamp.seq not in undone]


def _given_at(row: Grade | Adjudication, moves: Sequence[Move]) -> Position | None:
    """A grade that came before any position belongs to the first placing that was not undone.

    A blind placing can be undone only blind, or hindsight could choose the grade's field.
    """
    if row.position:
        return row.position
    first = None
    for move in (move for move in moves if move.stamp.seq > row.stamp.seq):
        if move.position:
            first = first or move
        elif first and not move.wrong_slide and (move.blind or not first.blind):
            first = None
    return first.position if first else None


def _holds(grade: Grade, moves: Sequence[Move]) -> bool:
    """Whether it was given within a spot's width of where these moves leave the target.

    The scale and spot on record decide, so that editing those cannot revive or void a grade.
    """
    given = _given_at(grade, moves)
    if given is None or not moves:
        return True
    last = moves[-1]
    if last.position is None:
        saw_tissue = grade.position is not None and grade.spectrum_shown is not None
        return not (last.wrong_slide and saw_tissue)
    return given.distance_um(last.position, grade.mpp or last.mpp) <= grade.spot_um


def _blind_acts(target: Target) -> list[Grade | Move]:
    """Its blind grades, takings back and moves, oldest first."""
    acts: list[Grade | Move] = [*target.grades, *target.moves]
    return sorted((act for act in acts if act.blind), key=lambda act: act.stamp.seq)


def _result_of(acts: Sequence[Grade | Move], target: Target) -> BlindGrades:
    """What these blind acts leave. Whatever came after the last of them is not even read."""
    grades = not_undone(act for act in acts if isinstance(act, Grade))
    if not grades:
        return BlindGrades({})
    blind_moves = (act.stamp.seq for act in acts if isinstance(act, Move))
    last_act = max([grades[-1].stamp.seq, *blind_moves])
    moves = [move for move in target.moves if move.stamp.seq <= last_act]
    given = tuple(grade for grade in grades if _holds(grade, moves))
    agreed = _consensus(given)
    return BlindGrades(_values(_latest_by_reader(given)), agreed.value if agreed else None, given)


def _actors(act: Grade | Move) -> set[int]:
    return {act.stamp.reader, *(act.together if isinstance(act, Grade) else ())}


def _counted_acts(acts: Sequence[Grade | Move], target: Target) -> tuple[list[Grade | Move], bool]:
    """The blind acts that make the reference, and whether any came after a disclosure.

    A disclosure of results fixes the reference. A target that has none yet can still get one, and
    whoever gives it, and nobody else, can correct it until the next disclosure. Nobody can who was
    shown the results before the act was stored: only a packet's clock says that it came first.
    """
    disclosed_at = [made.seq for made in result_disclosures(target)]
    counted = [act for act in acts if not disclosed_at or act.stamp.seq < disclosed_at[0]]
    in_time, givers = len(counted), set[int]()
    for act in acts[in_time:]:
        earlier = (made for made in result_disclosures(target) if made.seq < act.stamp.seq)
        if any(made.reader == act.stamp.reader for made in earlier):
            continue
        if not _result_of(counted, target).give_a_reference:
            givers = _actors(act)
        elif any(counted[-1].stamp.seq < seq < act.stamp.seq for seq in disclosed_at):
            break
        elif not _actors(act) <= givers:
            continue
        counted.append(act)
    return counted, len(counted) > in_time


def has_correctable_reference(target: Target) -> bool:
    """Whether it got its reference late, and no disclosure has fixed that since."""
    disclosed_at = [made.seq for made in result_disclosures(target)]
    acts = _blind_acts(target) if disclosed_at else []
    if not acts or acts[-1].stamp.seq < disclosed_at[-1]:
        return False
    counted, _ = _counted_acts(acts, target)
    is_since = bool(counted) and counted[-1].stamp.seq > disclosed_at[-1]
    return is_since and _result_of(counted, target).give_a_reference


def _latest_by_reader(grades: Iterable[Grade]) -> dict[int, Grade]:
    return {grade.stamp.reader: grade for grade in grades if not grade.together}


def _values(grades: dict[int, Grade]) -> dict[int, int]:
    return {reader: grade.value for reader, grade in grades.items() if grade.value is not None}


def _consensus(grades: Sequence[Grade]) -> Grade | None:
    """The latest, unless a blind grade that came after it differs."""
    last = next((grade for grade in reversed(grades) if grade.together), None)
    if last is None:
        return None
    later = (g for g in _latest_by_reader(grades).values() if g.stamp.seq > last.stamp.seq)
    return None if any(g.blind and g.value != last.value for g in later) else last


def _contradicts(decision: Adjudication, blind: Sequence[Grade]) -> bool:
    """An exclusion has no grade to differ from, so there the readers must differ."""
    latest = [*_latest_by_reader(blind).values(), *filter(None, [_consensus(blind)])]
    later = [grade for grade in latest if grade.stamp.seq > decision.stamp.seq]
    if decision.excluded:
        return bool(later) and len({grade.value for grade in latest}) > 1
    return any(grade.value != decision.final for grade in later)


def _moved_since(decision: Adjudication, target: Target, snapshot: Snapshot) -> bool:
    given = _given_at(decision, target.moves)
    if decision.excluded or given is None:
        return False
    last = target.moves[-1]
    if last.position is None:
        return last.wrong_slide
    slide = snapshot.slide_of(given)
    return (
        given.distance_um(last.position, slide.mpp if slide else None) > snapshot.settings.spot_um
    )


def _deferral(target: Target, decision: Adjudication | None) -> Note | None:
    last = next((note for note in reversed(target.notes) if note.stage == Stage.REVIEW), None)
    is_open = last and last.deferred and not (decision and decision.stamp.seq > last.stamp.seq)
    return last if is_open else None


def _final(counted: BlindGrades, latest: BlindGrades, here: Sequence[Grade]) -> int | None:
    """The final grade of a target without a decision. `here` are its present field's grades."""
    regrade = next((grade for grade in reversed(here) if not grade.blind), None)
    too_late = [grade for grade in latest.given if grade in here and grade not in counted.given]
    is_confirmed = latest.agreed == counted.agreed and all(g in here for g in counted.given)
    if too_late and latest.agreed is not None and not is_confirmed:
        is_newer = regrade is None or too_late[-1].stamp.seq > regrade.stamp.seq
        if regrade is None or (is_newer and too_late[-1].together):
            return latest.agreed
    return regrade.value if regrade else None


def grades_of(target: Target, snapshot: Snapshot) -> Grades:
    """Only blind work reaches the reference, and none once a disclosure has fixed it."""
    acts = _blind_acts(target)
    counted_acts, has_late_acts = _counted_acts(acts, target)
    latest = _result_of(acts, target)
    counted = latest if len(counted_acts) == len(acts) else _result_of(counted_acts, target)
    here = [grade for grade in not_undone(target.grades) if _holds(grade, target.moves)]
    as_shown = (g for g in here if same_size(g, snapshot) and not _saw_no_field(g, target))
    decision = next(reversed(not_undone(target.adjudications)), None)
    is_fixed = first_disclosure(target) is not None and counted.give_a_reference
    return Grades(
        counted=counted,
        latest=latest,
        own=_values(_latest_by_reader(as_shown)),
        is_fixed=is_fixed,
        is_late=is_fixed and has_late_acts,
        adjudication=decision,
        final=decision.final if decision else _final(counted, latest, here),
        moved=bool(counted.given) and not any(_holds(g, target.moves) for g in counted.given),
        resized=not all(same_size(g, snapshot) for g in _latest_by_reader(counted.given).values()),
        consensus=_consensus(here),
        stated=sum(grade.stated for grade in _latest_by_reader(latest.given).values()),
        contradicted=decision is not None and _contradicts(decision, latest.given),
        moved_since_decision=decision is not None and _moved_since(decision, target, snapshot),
        deferral=_deferral(target, decision),
    )


def is_closed_to(reader: int, target: Target, grades: Grades) -> bool:
    """A reader who is no longer blind cannot grade over a decision or a consensus."""
    return has_seen(reader, target) and bool(grades.adjudication or grades.consensus)


def has_to_grade(reader: int, target: Target, grades: Grades) -> bool:
    """Whether showing this target would cost the reader a blind grade."""
    return not (target.is_removed or has_seen(reader, target) or reader in grades.own)


def consensus_is_final_only(together: Iterable[int], target: Target, grades: Grades) -> bool:
    """Whether a consensus of these readers sets the final grade, and cannot be the reference."""
    return grades.is_fixed or any(has_seen(reader, target, Shown.RESULTS) for reader in together)


def sets_aside_others_work(target: Target, to: Position, reader: int, snapshot: Snapshot) -> bool:
    """Whether a move would leave behind a decision, or another reader's grade."""
    now, was = grades_of(target, snapshot), target.position
    at_stake = now.own.keys() - {reader} or (now.adjudication and not now.excluded)
    slide = snapshot.slide_of(was)
    if not (at_stake and was and slide):
        return False
    return was.distance_um(to, slide.mpp) > snapshot.settings.spot_um


def latest_grade(target: Target, reader: int) -> Grade | None:
    return _latest_by_reader(not_undone(target.grades)).get(reader)


def grading_note(target: Target, reader: int) -> Note | None:
    """What the reader last wrote on the Grade page."""
    own = (n for n in reversed(target.notes) if (n.stage, n.stamp.reader) == (Stage.GRADE, reader))
    return next(own, None)


def _saw_no_field(grade: Grade, target: Target) -> bool:
    """It was given in the window as normal or tumor, before the target had a place on a slide."""
    return grade.spectrum_shown is not None and grade.position is None and bool(target.position)


def same_size(grade: Grade, snapshot: Snapshot) -> bool:
    """False once the scale or the field setting has changed the field's side by a tenth."""
    slide = snapshot.slide_of(grade.position)
    if grade.spectrum_shown is None or not (slide and slide.mpp and grade.mpp):
        return True
    return all(
        abs(grade.field_um / then * now / snapshot.settings.field_um - 1) <= _SAME_FIELD
        for then, now in zip(grade.mpp, slide.mpp, strict=True)
    )
