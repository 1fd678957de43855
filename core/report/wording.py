"""The words for accuracy that window, summary and PDF share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable
from typing import TYPE_CHECKING

from core.models import classifiers
from core.models.classifier import ClassifierRole
from core.results import evaluation
from core.results.columns import PAPERS, Fate, grade_column, readers_in
from core.results.evaluation import Fields
from core.words import count, listing

if TYPE_CHECKING:
    from pandas import DataFrame

    from core.results.results import Results
    from core.review.worklist import Row
    from core.study.records import Target

FIELDS = {Fields.ANY_TUMOR: "Any tumor", Fields.PURE: "Pure fields"}
FIELDS_DEFINED = {
    Fields.ANY_TUMOR: "Any tumor (above 0% against 0%)",
    Fields.PURE: "Pure fields (100% against 0%)",
}
FATES = {
    Fate.NO_SPECTRUM: "no spectrum",
    Fate.NOT_SCORED: "not scored yet",
    Fate.NO_CALL: "indeterminate",
    Fate.SEEN_IN_TRAINING: "the model was trained on it or on its patient",
    Fate.REPEAT: "it repeats a target whose result had been seen",
    Fate.UNGRADED: "no blind grade",
    Fate.NOT_ASSESSABLE: "not assessable",
    Fate.READERS_DIFFER: "readers differ on whether there is tumor",
    Fate.COUNTED: "counted",
}
WITH_REPLACEMENTS = "With the replacements, and without what was removed"
NO_CALL_CLASSES = {
    "tumor": "with tumor",
    "healthy": "without tumor",
    "ungraded": "with no reference",
}
MIXED_FIELDS = "A field that is only partly tumor may have none under the laser's spot."


def caution(results: Results) -> str:
    """Return what every row of an export must carry with it."""
    return " ".join([*(["Simulated data."] if results.simulated else []), *results.warnings])


def how_graded(targets: Iterable[Target]) -> str:
    """Count these targets' blind grades by what their readers saw. Empty if there are none."""
    grades = (grade for target in targets for grade in target.grades)
    shown = Counter(grade.spectrum_shown for grade in grades if grade.blind and not grade.undoes)
    ways = {
        True: "with the spectrum in view",
        False: "with the spectrum hidden",
        None: "imported from a table",
    }
    return listing(f"{shown[way]:,} {words}" for way, words in ways.items() if shown[way])


def target_name(row: Row) -> str:
    """Return a target's id with its patient's, since two patients may each have a T1."""
    return f"{row.target.label} ({row.patient})" if row.patient else row.target.label


def score_title(name: str) -> str:
    return "The papers' score" if name == PAPERS else classifiers.named(name).title


def scores_in_order(names: Container[str]) -> list[str]:
    """Order the scores: the two that can make the call, other methods, the papers' networks."""

    def having(*roles: ClassifierRole) -> list[str]:
        return [classifier.name for classifier in classifiers.among(names, *roles)]

    papers = [PAPERS] if PAPERS in names else []
    networks = having(ClassifierRole.PANEL, ClassifierRole.SPECTRUM)
    return [
        *having(ClassifierRole.COMBINED),
        *papers,
        *having(ClassifierRole.COMPARISON),
        *networks,
    ]


def other_standards(results: Results) -> dict[str, str]:
    """Return titles, by column, of the other grades that calls can be measured against."""
    table, titles = results.counted, {}
    if not table[evaluation.SETTLED].equals(table[evaluation.REFERENCE]):
        titles[evaluation.SETTLED] = "Final grades, after review"
    if len(readers := readers_in(table)) > 1:
        titles |= {
            grade_column(key): f"Grades of {results.snapshot.readers[key]}" for key in readers
        }
    return titles


def flow_in_words(results: Results, spots: DataFrame | None = None) -> str:
    """Say which targets count: of all, or of `spots`, which is a part of `Results.counted`."""
    spots = results.counted if spots is None else spots
    sizes = {fate: len(keys) for fate, keys in evaluation.flow(spots).items()}
    counted = f"Targets counted: {sizes.pop(Fate.COUNTED):,} of {len(spots):,}."
    left_out = [f"{FATES[fate]}, {size:,}" for fate, size in sizes.items() if size]
    sentences = [counted, f"Left out: {'; '.join(left_out)}."] if left_out else [counted]
    refused = evaluation.no_calls_by_class(spots)
    if refused["tumor"] or refused["healthy"]:
        by_class = (f"{len(own):,} {NO_CALL_CLASSES[name]}" for name, own in refused.items() if own)
        sentences.append(f"Indeterminate: {listing(by_class)}.")
    if results.run and results.run.counts_stopped_calls:
        sentences.append("Calls that are no longer given still count here.")
    if erased := results.snapshot.erased_patients:
        sentences.append(f"Besides these, {count(erased, 'patient was', 'patients were')} erased.")
    return " ".join(sentences)
