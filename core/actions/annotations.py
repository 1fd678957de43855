"""Drawing on slides. A change that is not blind leaves the reference as it was."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from core.actions import disclosing
from core.actions.checks import slide_in
from core.blinding.disclosures import blindness
from core.blinding.outlines import (
    has_seen_slides_patient,
    slides_results_may_be_known,
    visible_annotations,
)
from core.errors import UserError
from core.limits import MAX_ANNOTATIONS
from core.slides.qupath_classes import Answers, class_key, margin_in
from core.slides.shapes import Category, Drawing, Shape
from core.study.annotation_rows import STATED_BLIND, columns
from core.study.audit import name_of
from core.study.edit import Edit
from core.study.labels import checked_label
from core.study.records import Annotation, Blindness, SlideRecord
from core.study.snapshot import Snapshot
from core.study.store import Study


@dataclass(frozen=True)
class Imported:
    drawing: Drawing
    uid: str = ""
    reader: str = ""
    """Who the file says drew it. Otherwise it is the importer's."""
    replaces: int | None = None


def checked(drawing: Drawing, bounds_px: tuple[float, ...]) -> Drawing:
    """Return the drawing with its labels cleaned. Raise UserError if it is outside the slide.

    It may run over the edge, as a stroke around tissue at the edge does.
    """
    left, top, right, bottom = drawing.shape.bounds_px
    if right < bounds_px[0] or bottom < bounds_px[1] or left > bounds_px[2] or top > bounds_px[3]:
        raise UserError(f"That {drawing.shape.form} lies outside its slide.")
    has_margin = drawing.category == Category.INK and drawing.margin.strip()
    return replace(
        drawing,
        label=checked_label(drawing.label, "label") if drawing.label.strip() else "",
        margin=checked_label(drawing.margin, "margin").lower() if has_margin else "",
    )


def _check_annotation_limit(snapshot: Snapshot, slide: SlideRecord, more: int) -> None:
    if (
        sum(drawn.slide == slide.key for drawn in snapshot.annotations.values()) + more
        > MAX_ANNOTATIONS
    ):
        raise UserError(f"{slide.name} would have more than {MAX_ANNOTATIONS:,} annotations.")


def _blindness(edit: Edit, snapshot: Snapshot, slide: SlideRecord) -> Blindness:
    may_know = edit.reader_is_unknown and slides_results_may_be_known(snapshot, slide)
    return blindness(has_seen_slides_patient(snapshot, slide, edit.reader), may_know)


def _still_blind(was: Annotation, readers_blindness: Blindness) -> Blindness:
    """Return the blindness of an annotation that a reader stores again for its author."""
    is_blind = was.blind and readers_blindness == Blindness.BLIND
    return blindness(not is_blind, may_know=was.stated, stated=was.stated)


def _store(
    edit: Edit,
    action: str,
    slide: SlideRecord,
    drawing: Drawing,
    how: Blindness,
    was: Annotation | None = None,
    *,
    uid: str = "",
    author: int | None = None,
    deleted: bool = False,
) -> int:
    drawing, blind = checked(drawing, slide.bounds_px), how != Blindness.NOT_BLIND
    what = " ".join(filter(None, [drawing.shape.form, drawing.title and f"({drawing.title})"]))
    where = name_of("slide", slide.key)
    seq = edit.log(action, f"{what} on {where}, {'blind' if blind else 'not blind'}")
    key = was.key if was else seq
    edit.insert(
        "annotations",
        seq=seq,
        annotation=key,
        slide=slide.key,
        uid=was.uid if was else uid or str(uuid.uuid4()),
        author=author or edit.reader,
        blind=STATED_BLIND if how == Blindness.STATED else blind,
        deleted=deleted,
        **columns(drawing),
    )
    if blind:
        disclosing.follow_blind_work(edit, [slide.key], seq)
    return key


def _visible_annotation(snapshot: Snapshot, reader: int, key: int) -> Annotation:
    annotation = visible_annotations(snapshot, reader).latest.get(key)
    if annotation is None or annotation.slide not in snapshot.slides:
        raise UserError("That annotation was deleted, or is another reader's and hidden from you.")
    return annotation


def draw(study: Study, reader: int | str, slide: int, drawing: Drawing) -> int:
    """Add an annotation to a slide, and return its key."""
    with study.edit(reader) as edit:
        snapshot = edit.snapshot()
        slide_record = slide_in(edit, slide)
        _check_annotation_limit(snapshot, slide_record, 1)
        return _store(
            edit, "annotated", slide_record, drawing, _blindness(edit, snapshot, slide_record)
        )


def change(study: Study, reader: int | str, key: int, drawing: Drawing) -> None:
    """Replace an annotation's drawing. The annotation becomes this reader's."""
    with study.edit(reader) as edit:
        snapshot = edit.snapshot()
        was = _visible_annotation(snapshot, edit.reader, key)
        slide_record = slide_in(edit, was.slide)
        if checked(drawing, slide_record.bounds_px) != was.drawing:
            _store(
                edit,
                "changed annotation",
                slide_record,
                drawing,
                _blindness(edit, snapshot, slide_record),
                was,
            )


def reshape(study: Study, reader: int | str, key: int, shape: Shape) -> None:
    """Change only an annotation's shape. That says nothing of its class, if that is unchecked."""
    with study.edit(reader) as edit:
        was = _visible_annotation(edit.snapshot(), edit.reader, key)
        change(study, reader, key, replace(was.drawing, shape=shape))
        _keep_unchecked(edit, was)


def _keep_unchecked(edit: Edit, was: Annotation) -> None:
    """Pass the doubt about an annotation's class on to its newest version."""
    settings = edit.settings
    if was.stamp.seq in settings.unchecked_annotations:
        seqs = {*settings.unchecked_annotations, edit.snapshot().annotations[was.key].stamp.seq}
        edit.set_settings(replace(settings, unchecked_annotations=tuple(sorted(seqs))))


def delete(study: Study, reader: int | str, key: int) -> None:
    with study.edit(reader) as edit:
        snapshot = edit.snapshot()
        was = _visible_annotation(snapshot, edit.reader, key)
        slide_record = slide_in(edit, was.slide)
        how = _blindness(edit, snapshot, slide_record)
        _store(edit, "deleted annotation", slide_record, was.drawing, how, was, deleted=True)


def restore(study: Study, reader: int | str, was: Annotation) -> None:
    """Undo a change or a deletion, by giving the annotation as it was before."""
    with study.edit(reader) as edit:
        slide_record = slide_in(edit, was.slide)
        how = _still_blind(was, _blindness(edit, edit.snapshot(), slide_record))
        _store(edit, "restored annotation", slide_record, was.drawing, how, was, author=was.reader)
        _keep_unchecked(edit, was)


def take_in(
    study: Study,
    reader: int | str,
    slide: int,
    found: Sequence[Imported],
    stated_blind: bool,
) -> None:
    """Store annotations from a file. They are blind, or not, as imported grades are."""
    with study.edit(reader) as edit:
        snapshot, slide_record = edit.snapshot(), slide_in(edit, slide)
        _check_annotation_limit(
            snapshot, slide_record, sum(imported.replaces is None for imported in found)
        )
        has_seen = cache(partial(has_seen_slides_patient, snapshot, slide_record))
        may_know = has_seen(edit.reader) or slides_results_may_be_known(snapshot, slide_record)
        for imported in found:
            was = snapshot.annotations.get(imported.replaces or 0)
            author = edit.reader_named(imported.reader) if imported.reader else edit.reader
            how = blindness(has_seen(author), may_know, stated_blind)
            action = "imported annotation" + (", stated blind" if how == Blindness.STATED else "")
            _store(
                edit,
                action,
                slide_record,
                imported.drawing,
                how,
                was,
                uid=imported.uid,
                author=author,
            )


def remember_classes(
    study: Study, reader: int | str, answers: Answers, checked_seqs: Collection[int]
) -> None:
    """Keep what QuPath's classes mean, and that these annotations' classes have been checked."""
    with study.edit(reader) as edit:
        settings = edit.settings
        left = tuple(sorted(set(settings.unchecked_annotations).difference(checked_seqs)))
        answers = {**settings.class_answers, **answers}
        edit.set_settings(replace(settings, class_answers=answers, unchecked_annotations=left))


def check_classes(study: Study, reader: int | str, chosen: Mapping[int, Category]) -> None:
    """Confirm or correct the classes of annotations, by key, that an earlier version stored.

    A class that is confirmed changes nothing in its case. The annotations stay their authors'.
    """
    with study.edit(reader) as edit:
        snapshot, answers, seqs = edit.snapshot(), {}, []
        readers_blindness = cache(partial(_blindness, edit, snapshot))
        for key, category in chosen.items():
            was = _visible_annotation(snapshot, edit.reader, key)
            drawing, slide_record = was.drawing, slide_in(edit, was.slide)
            seqs.append(was.stamp.seq)
            if drawing.category == Category.OTHER:
                answers[class_key(drawing.label)] = category
            if category != drawing.category:
                drawing = replace(drawing, category=category, margin=margin_in(drawing.label))
                how = _still_blind(was, readers_blindness(slide_record))
                _store(edit, "corrected class", slide_record, drawing, how, was, author=was.reader)
        remember_classes(study, edit.reader, answers, seqs)
