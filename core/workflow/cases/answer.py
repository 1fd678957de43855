"""A case in words, the same on screen and on paper.

A probe sees a few spots, so nothing here says "clear" or "negative".
"""

from core.metrics import Estimate
from core.models.model import Model
from core.review.ink import InkDistance
from core.review.worklist import Row
from core.slides.shapes import Category
from core.words import count, decimal, listing
from core.workflow.cases.case import Call, Case, Margin, call_of, histology_in_words, shows_tumor

_MOST_NAMED = 8


def _where(case: Case, rows: list[Row]) -> str:
    """As in "on the deep and medial margins, and at T7"."""
    chosen = set(rows)
    lines = [margin for margin in case.margins if not chosen.isdisjoint(margin.rows)]
    margins = [margin.title for margin in lines if margin.name]
    targets = [margin.title for margin in lines if not margin.name]
    parts = []
    if margins:
        parts.append(f"on the {listing(margins, 12)} margin{'s' if len(margins) > 1 else ''}")
    if targets:
        parts.append(f"at {listing(targets, _MOST_NAMED)}")
    return ", and ".join(parts)


def _of_all(case: Case, rows: list[Row]) -> str:
    return f"{len(rows):,} of {count(len(case.rows), 'target')}, {_where(case, rows)}"


def headline(case: Case) -> str:
    """The first line. It leads with the worst that is known."""
    tumor, none = case.called(Call.TUMOR), case.called(Call.NONE)
    by_histology = [row for row in case.rows if shows_tumor(row) and call_of(row) != Call.TUMOR]
    inked = [margin.title for margin in case.margins if any(d.distance_um == 0 for d in margin.ink)]
    said = []
    if tumor:
        said.append(f"tumor called at {_of_all(case, tumor)}")
    if by_histology:
        also = "also shows" if tumor else "shows"
        said.append(f"histology {also} tumor {_where(case, by_histology)}")
    if inked:
        said.append(f"ink on tumor: {listing(inked)}")
    if none and len(none) == len(case.rows):
        why = ", since the study has no model" if case.model is None else ""
        said.append(f"no call at any of the {count(len(none), 'target')}{why}")
    elif none:
        said.append(f"no call at {_of_all(case, none)}, where tumor is not ruled out")
    if not tumor and (rest := len(case.called(Call.NO_TUMOR))):
        which = f"other {rest:,}" if none else f"{count(rest, 'target')} probed"
        said.append(f"no tumor called at the {which}")
    return f"{case.label}: {'; '.join(said) or 'no target was probed'}."


def not_probed(case: Case) -> str:
    names = [margin.title for margin in case.margins if margin.name and not margin.rows]
    return f"Not probed: {listing(names, 12)}." if names else ""


def in_short(case: Case) -> str:
    """For a list of patients."""
    tumor, none = len(case.called(Call.TUMOR)), len(case.called(Call.NONE))
    parts = [f"{tumor:,} tumor" if tumor else "", f"{none:,} no call" if none else ""]
    if not tumor and any(map(shows_tumor, case.rows)):
        parts.insert(0, "tumor on slide")
    return ", ".join(filter(None, parts)) or f"none at {len(case.rows):,}"


def _ink_in_words(distances: list[InkDistance]) -> str:
    return "; ".join(
        one.in_words if one.category == Category.TUMOR else f"{one.category} {one.in_words}"
        for one in distances
    )


def header(case: Case) -> list[str]:
    has_margins = any(margin.name for margin in case.margins)
    titles = ["Margin" if has_margins else "Target", "Targets", "Tumor", "No call", "Highest P"]
    return [*titles, "Histology", *(["Tumor to ink"] if case.ink else [])]


def cells(case: Case, margin: Margin) -> list[str]:
    """Under `header`. The model's call and the pathologist's grade stand side by side."""
    ink = [_ink_in_words(margin.ink)] if case.ink else []
    if not margin.rows:
        return [margin.title, "not probed" if margin.name else "", "", "", "", "", *ink]
    by_grade = sorted(margin.rows, key=lambda row: -(row.standing.stands or 0))
    grades = dict.fromkeys(histology_in_words(row, case.study) for row in by_grade)
    return [
        margin.title,
        f"{len(margin.rows):,}",
        f"{len(margin.called(Call.TUMOR)):,}",
        f"{len(margin.called(Call.NONE)):,}",
        decimal(margin.highest.p_tumor, 2) if margin.highest else "no call",
        ", ".join(grades),
        *ink,
    ]


def _percent(share: Estimate) -> str:
    return f"{share.value:.0%} ({share.low:.0%}–{share.high:.0%})"


def model_in_words(model: Model | None) -> str:
    """Which model, and how accurate it was in its own study."""
    if model is None:
        return "No model has scored this study."
    accuracy = model.accuracy
    if accuracy.sensitivity is None or accuracy.specificity is None:
        return f"Model: {model.title}. Its accuracy was never measured against grades."
    return (
        f"Model: {model.title}. In its own study, {model.settings.validation_in_words}, it called "
        f"{_percent(accuracy.sensitivity)} of {accuracy.tumor:,} tumor spectra tumor, and "
        f"{_percent(accuracy.specificity)} of {accuracy.healthy:,} healthy ones not."
    )
