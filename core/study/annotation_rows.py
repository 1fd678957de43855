"""Annotations in the study file. Each change adds a row that holds the whole of its new state."""

import sqlite3
from dataclasses import replace
from typing import NamedTuple

from core.slides.shapes import Category, Drawing, Form, Shape
from core.study.records import Annotation, AnnotationHistory, Stamp

STATED_BLIND = 2
"""In the column `blind`, beside false and true: blind only on its importer's word."""


def columns(drawing: Drawing) -> dict[str, object]:
    return {
        "form": str(drawing.shape.form),
        "wkb": drawing.shape.wkb,
        "class": str(drawing.category),
        "label": drawing.label,
        "margin": drawing.margin,
    }


def _annotation(row: sqlite3.Row) -> Annotation:
    shape = Shape(Form(row["form"]), row["wkb"])
    return Annotation(
        key=row["annotation"],
        slide=row["slide"],
        drawing=Drawing(shape, Category(row["class"]), row["label"], row["margin"]),
        reader=row["author"],
        blind=bool(row["blind"]),
        uid=row["uid"],
        stamp=Stamp(row["seq"], row["reader"], row["utc"]),
        stated=row["blind"] == STATED_BLIND,
    )


class Change(NamedTuple):
    annotation: Annotation
    is_deletion: bool


def changes(db: sqlite3.Connection, after_seq: int = 0) -> list[Change]:
    """Return every drawing, change and deletion, oldest first."""
    query = (
        "SELECT * FROM annotations JOIN events USING (seq) WHERE annotations.seq > ? ORDER BY seq"
    )
    return [
        Change(_annotation(row), bool(row["deleted"])) for row in db.execute(query, [after_seq])
    ]


def load(db: sqlite3.Connection, before: AnnotationHistory) -> AnnotationHistory:
    """Return the history brought up to date, reading only the rows added since `before`."""
    new = changes(db, before.last_seq)
    if not new:
        return before
    latest, blind, versions = dict(before.latest), dict(before.blind), dict(before.blind_versions)
    for changed, is_deletion in new:
        if is_deletion:
            latest.pop(changed.key, None)
            if changed.blind:
                blind.pop(changed.key, None)
            continue
        if changed.blind:
            blind[changed.key] = versions[changed.stamp.seq] = changed
        as_drawn_blind = changed.key in blind and blind[changed.key].drawing == changed.drawing
        latest[changed.key] = replace(changed, blind=as_drawn_blind)
    return AnnotationHistory(latest, blind, new[-1].annotation.stamp.seq, versions)
