"""Taking out of a study's records what one reader may not see."""

from collections.abc import Iterable
from dataclasses import replace

from core.blinding.disclosures import has_seen
from core.blinding.outlines import visible_annotations
from core.blinding.visibility import may_see
from core.study.margin_records import MarginRecords
from core.study.on_slides import case_patient
from core.study.records import Measurement, Stage, Target
from core.study.snapshot import Snapshot


def redacted_target(snapshot: Snapshot, target: Target, reader: int) -> Target:
    """The very same object, if it holds nothing to hide."""
    if may_see(snapshot, target, reader):
        return target
    grades, details = target.grades, target.details
    notes = tuple(note for note in target.notes if note.stage == Stage.GRADE)
    # That a target is decided closes it to more grading. Why it was tells of the model's call.
    decisions = tuple(replace(d, reason="", note="", call=None) for d in target.adjudications)
    if not has_seen(reader, target):
        grades = tuple(grade for grade in grades if grade.stamp.reader == reader)
        notes = tuple(note for note in notes if note.stamp.reader == reader)
        decisions = ()
        if details.tissue and target.tissue_by != reader:  # "invasive" gives the grade away
            details = replace(details, tissue="")
    kept = details, grades, notes, decisions
    if kept == (target.details, target.grades, target.notes, target.adjudications):
        return target
    return replace(target, details=details, grades=grades, notes=notes, adjudications=decisions)


def redacted_snapshot(
    snapshot: Snapshot, targets: dict[int, Target], reader: int, unseen: Iterable[Measurement]
) -> Snapshot:
    """`targets` are the study's own, redacted already. `unseen` is all that is hidden."""
    removed = {
        key: redacted_target(snapshot, t, reader) for key, t in snapshot.removed.targets.items()
    }
    closed = _closed_cases(snapshot, unseen)
    return replace(
        snapshot,
        targets=targets,
        removed=replace(snapshot.removed, targets=removed),
        comments={case: text for case, text in snapshot.comments.items() if case not in closed},
        signature_history={
            case: tuple(replace(s, reason="", facts="") for s in signed)
            if case in closed
            else signed
            for case, signed in snapshot.signature_history.items()
        },
        margins=_visible_margins(snapshot.margins, closed, reader),
        annotation_history=visible_annotations(snapshot, reader),
    )


def _closed_cases(snapshot: Snapshot, unseen: Iterable[Measurement]) -> set[int | None]:
    """Return the patients with anything that the reader may not see.

    A case's comment, its amendments and its histology may each tell of any part of it.
    """
    if not (snapshot.comments or snapshot.signature_history or snapshot.margins.is_in_use):
        return set()
    return {case_patient(snapshot, part) for part in unseen}


def _visible_margins(records: MarginRecords, closed: set[int | None], reader: int) -> MarginRecords:
    """The very same object, if it holds nothing to hide."""
    visible, withheld = {}, set()
    for site, statements in records.statements.items():
        own = tuple(statement for statement in statements if statement.stamp.reader == reader)
        if site.patient not in closed or own == statements:
            visible[site] = statements
            continue
        withheld.add(site.patient)
        if own:
            visible[site] = own
    return (
        replace(records, statements=visible, withheld=frozenset(withheld)) if withheld else records
    )
