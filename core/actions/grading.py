"""Grades, consensus, notes, decisions and unblinding."""

from collections.abc import Collection
from dataclasses import replace

from core.actions import disclosing
from core.actions.checks import details_of
from core.actions.targets import edit_target, target_may_be_known
from core.blinding.disclosures import blindness, has_seen, shows
from core.blinding.grades import grades_of, is_closed_to, not_undone
from core.errors import UserError
from core.review.cohorts import shows_spectrum
from core.review.obstacles import obstacle
from core.review.worklist import Row
from core.study.edit import Edit
from core.study.records import (
    CONFIRMED,
    GRADES,
    NOT_ASSESSABLE,
    REASONS,
    Blindness,
    MeasurementId,
    Shown,
    Stage,
    Target,
)
from core.study.snapshot import Snapshot
from core.study.store import Study

MAX_NOTE_LENGTH = 20_000
GRADES_WITHOUT_SLIDES = (0, 100, NOT_ASSESSABLE)


def _target_and_snapshot(edit: Edit, key: int) -> tuple[Target, Snapshot]:
    details_of(edit, key)
    snapshot = edit.snapshot()
    return snapshot.targets[key], snapshot


def _check_grade(value: int) -> None:
    if value not in GRADES:
        raise UserError(f'A grade is 0, 25, 50, 75, 100 or "not assessable", and not {value}.')


def _check_field(target: Target, snapshot: Snapshot, value: int) -> None:
    """Refuse a grade given in the window if it is invalid or its field cannot be graded."""
    _check_grade(value)
    if found := obstacle(target, snapshot):
        raise UserError(found.value)
    if not snapshot.slides and value not in GRADES_WITHOUT_SLIDES:
        raise UserError("This study has no slides, so each target is normal or tumor.")


def _checked_note(text: str) -> str:
    if len(text) > MAX_NOTE_LENGTH:
        raise UserError(f"A note can have at most {MAX_NOTE_LENGTH:,} characters.")
    return text.strip()


def _blindness_of_consensus(together: Collection[int], target: Target) -> Blindness:
    """Return how a consensus counts.

    Its readers have seen each other's grades, so only the model's output would spoil it.
    """
    return blindness(any(has_seen(reader, target, Shown.RESULTS) for reader in together))


def grade(study: Study, reader: int | str, key: int, value: int) -> int:
    """Store a grade given in the window, and return the number by which it can be undone."""
    with study.edit(reader) as edit:
        target, snapshot = _target_and_snapshot(edit, key)
        _check_field(target, snapshot, value)
        if is_closed_to(edit.reader, target, grades_of(target, snapshot)):
            raise UserError(f"Target {target.label} is settled, so its grade is changed in Review.")
        how = blindness(has_seen(edit.reader, target))
        return edit.add_grade(
            "graded", key, how, value=value, spectrum_shown=shows_spectrum(snapshot, target)
        )


def import_grade(
    study: Study, importer: int | str, key: int, value: int, by: int, stated_blind: bool = False
) -> Blindness:
    """Store a grade that the reader `by` gave outside the window, and return how it counts."""
    _check_grade(value)
    with study.edit(importer) as edit:
        disclosures = edit.disclosures(MeasurementId("target", key))
        how = blindness(shows(disclosures, by), target_may_be_known(edit, key), stated_blind)
        if how == Blindness.STATED:
            edit.log("stated that an imported grade was given blind", "", key)
        edit.add_grade("imported grade", key, how, value=value, reader=by)
        return how


def undo_grade(study: Study, reader: int | str, key: int, seq: int) -> None:
    """Take back one's own grade, or a consensus that one took part in."""
    with study.edit(reader) as edit:
        target, _ = _target_and_snapshot(edit, key)
        given = next((g for g in not_undone(target.grades) if g.stamp.seq == seq), None)
        if given is None or edit.reader not in (given.together or [given.stamp.reader]):
            raise UserError("Only a grade of your own can be taken back, and only once.")
        if given.together:
            how = _blindness_of_consensus(given.together, target)
        else:
            how = blindness(has_seen(edit.reader, target))
        edit.add_grade("undid grade", key, how, undoes=seq)


def _participants(edit: Edit, others: Collection[int]) -> set[int]:
    together = {edit.reader, *others}
    if len(together) < 2 or not together <= edit.before.readers.keys():
        raise UserError("A consensus needs two or more of the study's readers.")
    return together


def see_grades_together(
    study: Study, reader: int | str, others: Collection[int], keys: Collection[int]
) -> None:
    """Record that the readers see each other's grades. Call it before a consensus shows them."""
    with study.edit(reader) as edit:
        for participant in sorted(_participants(edit, others)):
            disclosing.record_unseen(
                edit, disclosing.target_ids(keys), participant, Shown.GRADES, "a consensus"
            )


def agree(study: Study, reader: int | str, others: Collection[int], key: int, value: int) -> int:
    """Store a consensus, and return the number by which it can be undone.

    It becomes the reference, unless that is fixed or the readers have seen results.
    """
    with study.edit(reader) as edit:
        target, snapshot = _target_and_snapshot(edit, key)
        _check_field(target, snapshot, value)
        together = _participants(edit, others)
        see_grades_together(study, reader, together, [key])
        return edit.add_grade(
            "reached consensus",
            key,
            _blindness_of_consensus(together, target),
            value=value,
            spectrum_shown=shows_spectrum(snapshot, target),
            together=together,
        )


def set_tissue(study: Study, reader: int | str, key: int, tissue: str) -> None:
    with study.edit(reader) as edit:
        if tissue and tissue not in edit.settings.tissue_types:
            raise UserError(f'"{tissue}" is not one of this study\'s tissue types.')
        edit_target(study, reader, key, replace(details_of(edit, key), tissue=tissue))


def write_note(
    study: Study, reader: int | str, key: int, stage: Stage, text: str, deferred: bool = False
) -> None:
    """Store a note on a target. With `deferred`, the target is marked to come back to."""
    with study.edit(reader) as edit:
        details_of(edit, key)
        edit.add_note(key, stage, _checked_note(text), deferred)


def decide(
    study: Study,
    reader: int | str,
    row: Row,
    run: int | None,
    final: int | None,
    reason: str,
    note: str = "",
) -> int:
    """Adjudicate the target as `row` and `run` showed it. With no final grade it is excluded."""
    if final is not None:
        _check_grade(final)
    if reason not in REASONS:
        raise UserError("A decision needs one of the listed reasons.")
    with study.edit(reader) as edit:
        target, snapshot = _target_and_snapshot(edit, row.key)
        if reason == CONFIRMED and final not in grades_of(target, snapshot).confirmable:
            raise UserError('The reason "confirmed" is for a grade that stands. Choose another.')
        disclosing.disclose(study, reader, [target.id], "adjudication")
        call = row.opinion.call if row.opinion else None
        return edit.add_decision(row.key, final, reason, _checked_note(note), run, call)


def undo_decision(study: Study, reader: int | str, key: int, seq: int) -> None:
    with study.edit(reader) as edit:
        target, snapshot = _target_and_snapshot(edit, key)
        made = grades_of(target, snapshot).adjudication
        if made is None or (made.stamp.seq, made.stamp.reader) != (seq, edit.reader):
            raise UserError("Only a decision of your own can be taken back, and only the latest.")
        edit.undo_decision(key, seq)
