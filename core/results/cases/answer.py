"""A case in words, the same on screen and on paper.

A probe sees a few spots, so nothing here says "clear" or "negative".
"""

from core.metrics import Accuracy, Estimate
from core.results.cases import mapped
from core.results.cases.case import (
    Case,
    Margin,
    Urgency,
    call_of,
    histology_in_words,
    is_excluded_no_tumor,
    shows_tumor,
    why_no_call,
)
from core.results.map_results import MapResult
from core.results.results import Results
from core.review.calls import Call
from core.review.ink import InkDistance
from core.review.worklist import Row
from core.slides.shapes import TUMOR_CATEGORIES, Category
from core.words import count, listing, probability

_MOST_NAMED = 8
_LONGEST_HEADLINE = 150
_WAS_CALLED = {
    Call.TUMOR: "where tumor had been called",
    Call.NO_TUMOR: "where no tumor had been called",
    Call.NONE: "which has no call",
}
SIMULATED = "Simulated data: the slides, spectra and grades were made by a program."
SPOTS_ONLY = (
    "The probe sees only the spots that it was aimed at, and nothing of the tissue between."
)


def _where(case: Case, rows: list[Row]) -> str:
    """Say where the rows are, as in "on the deep and medial margins, and at T7"."""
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


def _share_and_where(case: Case, rows: list[Row]) -> str:
    return f"{len(rows):,} of {count(len(case.rows), 'target')}, {_where(case, rows)}"


def _by_histology(case: Case) -> list[str]:
    """Say where the pathologist contradicts the model, or knows more than it."""
    said = []
    uncalled = [row for row in case.rows if shows_tumor(row) and call_of(row) != Call.TUMOR]
    if refuted := sum(row.grades.best_known == 0 for row in case.called(Call.TUMOR)):
        said.append(f"histology shows none at {refuted:,} of those targets")
    if uncalled:
        which = count(len(uncalled), "other target" if case.called(Call.TUMOR) else "target")
        said.append(f"histology shows tumor at {which}, {_where(case, uncalled)}")
    return said


def _nearest_ink(case: Case) -> list[str]:
    """Name every margin with ink on tumor, or else each kind of tumor's shortest distance."""
    pairs = [(distance, margin.title) for margin in case.margins for distance in margin.ink]
    inked, nearest = [], []
    for category in TUMOR_CATEGORIES:
        of_category = [
            (distance, title) for distance, title in pairs if distance.category == category
        ]
        if touching := [
            (distance, title) for distance, title in of_category if distance.distance_um == 0
        ]:
            titles = listing((title for _, title in touching), 12)
            inked.append(f"{ink_in_words([touching[0][0]])} ({titles})")
        elif of_category:
            distance, title = min(of_category, key=lambda pair: pair[0].distance_um or 0)
            nearest.append(f"{ink_in_words([distance])} ({title})")
    return [*inked, f"tumor to ink: {', '.join(nearest)}"] if nearest else inked


def _named(row: Row) -> str:
    label, margin = row.target.label, row.target.details.margin
    return f"{label} ({margin})" if margin else label


def _withdrawn_tumor(case: Case) -> list[str]:
    rows, maps = case.withdrawn_tumor
    names = listing([*dict.fromkeys(map(_named, rows)), *map(mapped.named, maps)], _MOST_NAMED)
    return [f"tumor had been called at {names}, since removed or replaced"] if names else []


def withdrawn(case: Case) -> list[str]:
    """Return a sentence for each kind of call that was seen, and then removed or replaced."""
    by_fate: dict[tuple[str, str], list[str]] = {}
    for row in case.withdrawn:
        change = "Removed" if row.target.is_removed else "Spectrum replaced"
        by_fate.setdefault((change, _WAS_CALLED[call_of(row)]), []).append(_named(row))
    for result in case.removed_maps:
        call = Call.TUMOR if mapped.tumor_points(result) else Call.NO_TUMOR
        if mapped.no_call_points(result) == result.record.points:
            call = Call.NONE
        by_fate.setdefault(("Removed", _WAS_CALLED[call]), []).append(mapped.named(result))
    return [
        f"{change} after the result was seen: {listing(names, 12)}, {called}."
        for (change, called), names in by_fate.items()
    ]


def _findings(case: Case) -> list[str]:
    """Return the clauses of the case's finding, leading with the worst that is known."""
    tumor, none = case.called(Call.TUMOR), case.called(Call.NONE)
    said = [f"tumor called at {_share_and_where(case, tumor)}"] if tumor else []
    on_maps = [*mapped.tumor_findings(case.maps), *mapped.histology_findings(case.maps)]
    ink = _nearest_ink(case)
    said += [*_by_histology(case), *(ink + on_maps if tumor else on_maps + ink)]
    said += _withdrawn_tumor(case)
    if case.unchecked:
        said.append("the outlines' classes are unchecked, so the margins may be wrong")
    if none and len(none) == len(case.rows):
        which = f"any of the {len(none):,} targets" if len(none) > 1 else "the only target"
        why = "since the study has no model" if case.model is None else "so tumor is not ruled out"
        said.append(f"no call at {which}, {why}")
    elif none:
        said.append(f"no call at {_share_and_where(case, none)}, where tumor is not ruled out")
    if excluded := list(filter(is_excluded_no_tumor, case.rows)):
        said.append(f"excluded: {_share_and_where(case, excluded)}, where tumor is not ruled out")
    said += mapped.scattered_findings(case.maps)
    said += mapped.no_call_findings(case.maps)
    if not tumor and (rest := len(case.called(Call.NO_TUMOR)) - len(excluded)):
        other = f"other {count(rest, 'target')}" if case.maps else f"other {rest:,}"
        which = other if none or excluded else f"{count(rest, 'target')} probed"
        said.append(f"no tumor called at the {which}")
    said += mapped.no_tumor_findings(case.maps)
    return said or ["no target was probed"]


def finding(case: Case) -> str:
    return f"{'; '.join(_findings(case))}."


def headline(case: Case) -> str:
    """Return the case's first line: the patient and the finding."""
    return f"{case.label}: {finding(case)}"


def at_a_glance(case: Case) -> tuple[str, list[str]]:
    """Return the headline and the lines under it. A long headline is broken into sentences."""
    first, *rest = _findings(case)
    unprobed = [not_probed(case)] if not_probed(case) else []
    if len(finding(case)) <= _LONGEST_HEADLINE:
        return headline(case), unprobed
    sentences = [f"{words[0].upper()}{words[1:]}." for words in rest]
    return f"{case.label}: {first}.", [*sentences, *unprobed]


def no_calls(case: Case) -> list[str]:
    """Return a sentence for each reason why some targets have no call."""
    by_reason: dict[str, list[str]] = {}
    for row in case.called(Call.NONE):
        by_reason.setdefault(why_no_call(row), []).append(_named(row))
    return [f"No call at {listing(names, 12)}. {reason}" for reason, names in by_reason.items()]


def still_open(case: Case) -> str:
    """Say what is unfinished, which a signer should know."""
    waiting = sum(row.waiting and call_of(row) != Call.NONE for row in case.rows)
    ungraded = sum(row.grades.best_known is None and not row.grades.excluded for row in case.rows)
    said = [f"{count(ungraded, 'target')} without a settled grade"] if ungraded else []
    said += [f"{count(waiting, 'flagged target')} not yet reviewed"] if waiting else []
    return f"Still open: {listing(said)}." if said else ""


def not_probed(case: Case) -> str:
    names = [margin.title for margin in case.margins if margin.name and not margin.is_probed]
    return f"Not probed: {listing(names, 12)}." if names else ""


def in_short(case: Case) -> str:
    """Sum the case up in a few words, for a list of patients."""
    tumor, none = len(case.called(Call.TUMOR)), len(case.called(Call.NONE))
    parts = [f"{tumor:,} tumor" if tumor else "", f"{none:,} no call" if none else ""]
    points = sum(map_result.record.points for map_result in case.maps)
    on_maps = ["tumor"] if any(map(mapped.has_region, case.maps)) else []
    is_called = tumor or bool(on_maps)
    if not on_maps and any(result.scattered_points for result in case.maps):
        on_maps.append("scattered calls")
    if unknown := sum(map(mapped.no_call_points, case.maps)):
        on_maps.append(f"{max(1, 100 * unknown // points)}% no call")
    if on_maps:
        parts.insert(1 if tumor else 0, f"map: {', '.join(on_maps)}")
    if not is_called and any(margin.urgency == Urgency.TUMOR for margin in case.margins):
        parts.insert(0, "tumor on slide")
    if case.unchecked:
        parts.insert(0, "check classes")
    nothing = f"0 of {len(case.rows) + points:,} tumor"
    return ", ".join(filter(None, parts)) or _why_still_open(case) or nothing


def _why_still_open(case: Case) -> str:
    """Say why a case without a tumor call or a no-call is open all the same."""
    if any(case.withdrawn_tumor):
        return "tumor call withdrawn"
    if excluded := sum(map(is_excluded_no_tumor, case.rows)):
        return f"{excluded:,} excluded"
    if case.has_drifted:
        return "instrument drifted"
    if unprobed := sum(bool(margin.name) and not margin.is_probed for margin in case.margins):
        return f"{count(unprobed, 'margin')} not probed"
    return "see tumor to ink" if case.ink else ""


def _distance_in_words(distance: InkDistance) -> str:
    if distance.category == Category.TUMOR:
        return "tumor on ink" if distance.distance_um == 0 else distance.in_words
    if distance.distance_um == 0:
        return f"ink on {distance.category} tumor"
    return f"{distance.category} {distance.in_words}"


def ink_in_words(distances: list[InkDistance]) -> str:
    return "; ".join(map(_distance_in_words, distances))


def _has_ink(case: Case) -> bool:
    return bool(case.ink) or any(
        map_result.regions and map_result.regions[0].to_ink for map_result in case.maps
    )


def header(case: Case) -> list[str]:
    has_margins = any(margin.name for margin in case.margins)
    titles = [
        "Margin" if has_margins else "Where" if case.maps else "Target",
        "Targets" if has_margins and not case.maps else "Measured",
        "Called tumor",
        "No call",
    ]
    return [*titles, "Highest P(tumor)", "Histology", *(["Tumor to ink"] if _has_ink(case) else [])]


def _map_cells(case: Case, margin: Margin, map_result: MapResult) -> list[str]:
    """Return a map's line of the table.

    The model's distance to the ink is labeled, so that it is not taken for the pathologist's.
    """
    called, outlined = mapped.ink_in_words(map_result), ink_in_words(margin.ink)
    ink = [f"called: {called}" if called else "", f"outlined: {outlined}" if outlined else ""]
    return [
        margin.title,
        count(map_result.record.points, "point"),
        mapped.calls_in_short(map_result),
        f"{mapped.no_call_points(map_result):,}",
        probability(mapped.highest_p(map_result)),
        mapped.histology_in_words(map_result),
        *(["; ".join(filter(None, ink))] if _has_ink(case) else []),
    ]


def cells(case: Case, margin: Margin) -> list[str]:
    """Return a margin's cells under `header`, with the model's call beside the histology."""
    if margin.map:
        return _map_cells(case, margin, margin.map)
    ink = [ink_in_words(margin.ink)] if _has_ink(case) else []
    if not margin.rows:
        return [margin.title, "not probed" if margin.name else "", "", "", "", "", *ink]
    by_grade = sorted(margin.rows, key=lambda row: -(row.grades.final_or_reference or 0))
    grades = dict.fromkeys(histology_in_words(row, case.snapshot) for row in by_grade)
    return [
        margin.title,
        f"{len(margin.rows):,}",
        f"{len(margin.called(Call.TUMOR)):,}",
        f"{len(margin.called(Call.NONE)):,}",
        probability(margin.highest.p_tumor if margin.highest else None),
        ", ".join(grades),
        *ink,
    ]


def terms(case: Case) -> str:
    """Explain the table's terms to a reader who has never used the program."""
    said = (
        "P(tumor): the model's probability of tumor, from the spectrum alone. Histology: the share "
        f"of a {case.snapshot.settings.field_um / 1000:g} mm field around the spot that the "
        "pathologist found to be tumor."
    )
    ink = " Tumor to ink: the shortest distance between the lines drawn on a slide, rounded down."
    if case.maps:
        said += (
            " Region: touching points of a map that were called tumor, if they cover a least area."
        )
    return said + ink if case.ink else said


def _percent(share: Estimate) -> str:
    return f"{share.value:.0%} ({share.low:.0%}–{share.high:.0%})"


def _accuracy_in_words(accuracy: Accuracy, tumor: str) -> str:
    if accuracy.sensitivity is None or accuracy.specificity is None:
        return ""
    return (
        f"it found {_percent(accuracy.sensitivity)} of {accuracy.tumor:,} targets {tumor}, and was "
        f"right at {_percent(accuracy.specificity)} of {accuracy.healthy:,} without tumor"
    )


def model_in_words(results: Results) -> str:
    """Say which model scored the case, and how accurate it was in its own study."""
    model = results.model
    if model is None:
        return "No model has scored this study."
    if model.verdict != "calls":
        return f"Scored by {model.title_and_use}. It gives no calls."
    if not results.is_covered:
        return f"Scored by {model.title_and_use}. Its accuracy elsewhere does not apply here."
    pure = _accuracy_in_words(model.accuracy, "that were all tumor")
    mixed = _accuracy_in_words(model.any_tumor, "with any tumor") if model.any_tumor else ""
    if not (pure or mixed):
        return f"Scored by {model.title_and_use}. Its accuracy was never measured against grades."
    words = (
        f"Scored by {model.title_and_use}. In its own study, {model.settings.validation_in_words}, "
        f"{mixed or pure} (sensitivity and specificity, with 95% intervals)."
    )
    if not mixed:
        return f"{words} These figures say nothing of fields that are only partly tumor."
    if found := model.accuracy.sensitivity:
        return f"{words} Where the field was all tumor, it found {_percent(found)}."
    return words
