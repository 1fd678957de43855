"""A case in words, the same on screen and on paper.

A probe sees a few spots, so nothing here calls a margin "clear" or "negative" for its spectra.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from core.blinding.histology import is_blind_for
from core.results.cases import mapped
from core.results.cases.case import Case, has_slide, is_excluded_no_tumor, shows_tumor, why_no_call
from core.results.cases.lines import Line
from core.results.cohorts import Cohorts
from core.results.map_results import MapResult
from core.results.margins import call_of, map_call
from core.review.calls import Call
from core.review.ink import InkDistance
from core.review.worklist import Row
from core.slides.shapes import TUMOR_CATEGORIES, Category
from core.study.margin_records import Histology, Site
from core.words import capitalized, count, listing

_MOST_NAMED = 8
_MOST_IN_A_HEADLINE = 4
_WAS_CALLED = {
    Call.TUMOR: "which had a tumor signal",
    Call.NO_TUMOR: "which had no tumor signal",
    Call.NONE: "which was indeterminate",
}
SIMULATED = "Simulated data: the slides, spectra and grades were made by a program."


def about(case: Case) -> list[str]:
    """Return what is known of the patient and the operation, a few words each."""
    details, cohorts = case.details, Cohorts.of(case.snapshot, case.run)
    treatment = {"": "", "yes": "neoadjuvant treatment", "no": "no neoadjuvant treatment"}
    is_sided = details.side in details.operation.casefold().split()
    said = [
        details.operation if is_sided else f"{details.side} {details.operation}".strip(),
        details.diagnosis,
        treatment.get(details.neoadjuvant, f"neoadjuvant: {details.neoadjuvant}"),
        f"age {details.age_group}" if details.age_group else "",
        f"{cohorts.of_patient(case.patient).value} cohort" if cohorts.is_validating else "",
    ]
    return list(filter(None, said))


# The first line


def _titles(lines: Iterable[Line]) -> str:
    return listing((line.title for line in lines), 12)


def _on_margins(lines: Sequence[Line]) -> list[str]:
    faces = [line for line in lines if not line.margin.replaces]
    said = [f"on the {_titles(faces)} margin{'s' if len(faces) > 1 else ''}"] if faces else []
    return said + [f"on the {line.title}" for line in lines if line.margin.replaces]


def _loose(case: Case, call: Call) -> tuple[list[Row], list[MapResult]]:
    """Return the targets and maps without a margin that have this call."""
    rows = case.open_rows if call == Call.NONE else case.called(call)
    maps = [result for result in case.loose_maps if map_call(result, result.scored) == call]
    return [row for row in rows if not row.target.details.margin], maps


def _share_of_loose(case: Case, rows: Sequence[Row]) -> str:
    kind = " without a margin" if len(case.loose_rows) < len(case.rows) else ""
    return f"{len(rows):,} of {count(len(case.loose_rows), 'target')}{kind}"


def where(case: Case, call: Call) -> str:
    """Say where the case has this call, as in "on the deep and medial margins and at T7"."""
    said = _on_margins([line for line in case.lines if line.margin.call == call])
    rows, maps = _loose(case, call)
    if len(rows) > _MOST_IN_A_HEADLINE:
        said.append(f"at {_share_of_loose(case, rows)}")
    elif rows:
        said.append(f"at {listing(row.target.label for row in rows)}")
    return listing([*said, *(f"on {mapped.named(result)}" for result in maps)])


def where_in_short(case: Case, call: Call) -> str:
    said = [line.title_and_fate for line in case.lines if line.margin.call == call]
    rows, maps = _loose(case, call)
    said += [_share_of_loose(case, rows)] if rows else []
    return ", ".join([*said, *map(mapped.named, maps)])


def _all_that_was_probed(case: Case) -> str:
    margins, targets = sum(line.margin.is_probed for line in case.lines), len(case.loose_rows)
    said = [f"on the {count(margins, 'margin')} probed"] if margins else []
    said += [f"at the {count(targets, 'target')} probed"] if targets else []
    return " or ".join([*said, *(f"on {mapped.named(result)}" for result in case.loose_maps)])


def raman(case: Case) -> str:
    """Return the case's answer. It is never calmer than the worst that is known."""
    if case.call == Call.TUMOR:
        return f"{Call.TUMOR.words} {where(case, Call.TUMOR)}"
    if case.call is None:
        said = "Nothing was probed"
    elif not case.is_scored:
        said = "Not scored yet" if case.model else "Not scored: the study has no model"
    elif case.call == Call.NONE:
        said = f"{Call.NONE.words} {where(case, Call.NONE)}"
    elif any(result.scattered_points for result in case.maps):
        said = f"No region of tumor signal {_all_that_was_probed(case)}"
    else:
        said = f"{Call.NO_TUMOR.words} {_all_that_was_probed(case)}"
    if case.histology_shows_tumor:
        return f"{said}, but histology shows tumor"
    return f"{said}, but a tumor signal was withdrawn" if any(case.withdrawn_tumor) else said


# The sentences under it


def histology(case: Case) -> str:
    """Return histology's answer, which stands beside Raman's, or "" if no margin is stated."""
    by_kind = {
        kind: [line for line in case.lines if line.histology == kind] for kind in (*Histology, None)
    }
    negative, unstated = by_kind.pop(Histology.NEGATIVE), by_kind.pop(None)
    said = [
        f"{listing((line.title_and_fate for line in lines), 12)} {kind}"
        for kind, lines in by_kind.items()
        if lines
    ]
    if negative:
        rest = f"the other {len(negative)}" if said else f"all {count(len(negative), 'margin')}"
        said.append(f"{_titles(negative) if unstated or len(negative) == 1 else rest} negative")
    if said and unstated:
        is_short = len(unstated) <= _MOST_IN_A_HEADLINE
        said.append(f"{_titles(unstated) if is_short else len(unstated)} not stated")
    return "; ".join(said)


def stated(case: Case) -> str:
    return f"Histology: {said}." if (said := histology(case)) else ""


def missed(case: Case) -> str:
    """Name the positive margins of which Raman gave no warning."""
    lines = [line for line in case.lines if line.is_missed]
    named = listing((f"{line.title} ({line.raman.lower()})" for line in lines), 12)
    return f"Raman missed {count(len(lines), 'positive margin')}: {named}." if lines else ""


def _false_alarms(case: Case) -> list[str]:
    lines = [line for line in case.lines if line.is_false_alarm]
    alarmed = listing(_on_margins(lines))
    return [f"histology is negative {alarmed}, despite a tumor signal"] if lines else []


def _shaves(case: Case) -> list[str]:
    said = []
    for line in case.lines:
        if (shave := line.margin.replaces) and line.margin.is_final:
            found = [line.raman.lower(), f"histology {line.histology or 'not stated'}"]
            face = shave.replaced_margin
            said.append(f"the final {face} margin is the {line.title}: {', '.join(found)}")
    return said


def _nearest_ink(case: Case) -> list[str]:
    """Name every margin with tumor on the ink, or else each kind of tumor's shortest distance."""
    pairs = [(distance, line.title) for line in case.lines for distance in line.unheeded_ink]
    pairs += [(distance, distance.margin or "unnamed ink") for distance in case.loose_ink]
    said = []
    for category in TUMOR_CATEGORIES:
        if own := [pair for pair in pairs if pair[0].category == category]:
            touching = [pair for pair in own if pair[0].distance_um == 0]
            nearest = touching or [min(own, key=lambda pair: pair[0].distance_um or 0)]
            titles = listing((title for _, title in nearest), 12)
            said.append(f"{ink_in_words([nearest[0][0]])} ({titles})")
    return [f"by the outlines: {'; '.join(said)}"] if said else []


def _names(rows: Iterable[Row]) -> str:
    return listing(dict.fromkeys(map(_named, rows)), _MOST_NAMED)


def _against_grades(case: Case, rows: Sequence[Row]) -> list[str]:
    """Say at which of these spots the pathologist contradicts the model, or knows more than it."""
    said, signals = [], [row for row in rows if call_of(row) == Call.TUMOR]
    if silent := [row for row in rows if shows_tumor(row) and call_of(row) != Call.TUMOR]:
        without = ", without a signal" if case.is_scored else ""
        said.append(f"histology shows tumor at {_names(silent)}{without}")
    if refuted := [row for row in signals if row.grades.best_known == 0]:
        said.append(f"histology shows no tumor at {_names(refuted)}, despite a signal")
    return said


def _on_margins_with_a_signal(case: Case) -> list[Row]:
    return [row for line in case.lines if line.call == Call.TUMOR for row in line.margin.rows]


def _not_ruled_out(case: Case) -> list[str]:
    said = []
    if case.is_scored and case.call == Call.NONE:
        said.append("tumor is not ruled out where the result is indeterminate")
    elif case.is_scored and case.open_rows:
        said.append(f"indeterminate at {_names(case.open_rows)}, where tumor is not ruled out")
    if excluded := list(filter(is_excluded_no_tumor, case.rows)):
        said.append(f"excluded: {_names(excluded)}, where tumor is not ruled out")
    without_regions = [result for result in case.maps if not mapped.has_region(result)]
    return [*said, *mapped.scattered_findings(case.maps), *mapped.no_call_findings(without_regions)]


def _named(row: Row) -> str:
    label, margin = row.target.label, row.target.details.margin
    return f"{label} ({margin})" if margin else label


def _withdrawn_tumor(case: Case) -> list[str]:
    rows, maps = case.withdrawn_tumor
    names = listing([*dict.fromkeys(map(_named, rows)), *map(mapped.named, maps)], _MOST_NAMED)
    return [f"there was a tumor signal at {names}, since removed or replaced"] if names else []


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


def sentences(case: Case, with_regions: bool = True) -> list[str]:
    """Return what stands under the answer. A large map's regions are slow to find."""
    told = set(_on_margins_with_a_signal(case))
    said = [*_false_alarms(case), *_shaves(case), *_nearest_ink(case)]
    said += _against_grades(case, [row for row in case.rows if row not in told])
    said += mapped.tumor_findings(case.maps) if with_regions else []
    said += [*mapped.histology_findings(case.maps), *_withdrawn_tumor(case)]
    if case.unchecked:
        said.append("the outlines' classes are unchecked, so the margins may be wrong")
    rest = (f"{capitalized(words)}." for words in (*said, *_not_ruled_out(case)))
    return list(filter(None, [stated(case), missed(case), *rest]))


def spot_notes(case: Case) -> list[str]:
    """Return where grade and call differ at single spots of a margin that has a signal anyway."""
    said = _against_grades(case, _on_margins_with_a_signal(case))
    return [f"{capitalized(words)}." for words in said]


def finding(case: Case) -> str:
    """Return the answer and its sentences, but for the margins that were not probed."""
    return " ".join([f"{raman(case)}.", *sentences(case)])


def headline(case: Case) -> str:
    return f"{case.label}: {finding(case)}"


def at_a_glance(case: Case, with_regions: bool = True) -> tuple[str, list[str]]:
    """Return the answer, and all the lines under it."""
    return raman(case), list(filter(None, [*sentences(case, with_regions), not_probed(case)]))


def on_stating_blind(case: Case, reader: int, has_reference: Callable[[Site], bool]) -> str:
    """Tell a reader who has not seen the whole case whether their histology would be blind."""
    to_state = [line for line in case.lines if reader not in line.margin.histology.own]
    seen = [line for line in to_state if not is_blind_for(case.snapshot, reader, line.margin.site)]
    is_planned = reader in case.snapshot.plan.readers
    if to_state and not is_planned and all(has_reference(line.margin.site) for line in to_state):
        yours = "is not needed" if seen else "is optional, and blind until you show the results"
        return f"Another reader has entered the margins' histology blind, so yours {yours}."
    if seen:
        which = f" for {_titles(seen)}" if len(seen) < len(case.lines) else ""
        return (
            "You have already seen some of this patient's results. So histology that you enter"
            f"{which} goes in the report, but does not count toward the accuracy."
        )
    if case.lines and not to_state:
        return "You have entered every margin."
    return "Enter the margins' histology first. It is blind until you show the results."


def by_the_present_model(case: Case) -> str:
    """Say how the present model answers, if not as the one that the case was signed with."""
    if case.present is None:
        return ""
    calls = [[line.margin.call for line in each.lines] for each in (case, case.present)]
    if (said := raman(case.present)) == raman(case) and calls[0] == calls[1]:
        return ""
    if said == raman(case):
        pairs = zip(case.lines, case.present.lines, strict=True)
        changed = (now for was, now in pairs if was.margin.call != now.margin.call)
        said = "; ".join(f"{line.title} {line.raman.lower()}" for line in changed)
    return f"The present model would answer otherwise: {said[0].lower()}{said[1:]}."


def calls_in_words(rows: Sequence[Row]) -> str:
    """Count calls, as in "tumor signal at 2, indeterminate at 1"."""
    calls = Counter(call_of(row).words.lower() if row.opinion else "not scored" for row in rows)
    order = [*(call.words.lower() for call in Call), "not scored"]
    return ", ".join(f"{words} at {calls[words]:,}" for words in order if calls[words])


def without_a_margin(case: Case) -> str:
    if not (rows := case.loose_rows):
        return ""
    calls = f": {calls_in_words(rows)}" if case.is_scored else ""
    return f"{count(len(rows), 'target')} without a margin{calls}."


def no_calls(case: Case) -> list[str]:
    """Return a sentence for each reason why some targets have no call."""
    by_reason: dict[str, list[str]] = {}
    for row in case.open_rows:
        by_reason.setdefault(why_no_call(row), []).append(_named(row))
    return [
        f"Indeterminate at {listing(names, 12)}. {reason}" for reason, names in by_reason.items()
    ]


def to_be_graded(case: Case) -> list[Row]:
    """Return the targets that have a grade or can be expected to get one.

    None is expected in a case without slides or grades, or off the slide on a stated margin.
    """
    begun = {row for row in case.rows if row.position or row.grades.own or row.grades.adjudication}
    if not (begun or any(has_slide(row, case.snapshot) for row in case.rows)):
        return []
    stated_rows = {row for line in case.lines if line.finding for row in line.margin.rows}
    return [row for row in case.rows if row in begun or row not in stated_rows]


def has_spot_histology(case: Case) -> bool:
    return bool(to_be_graded(case)) or any(row.target.details.tissue for row in case.rows)


def still_open(case: Case) -> str:
    """Say what is unfinished, which a signer should know."""
    waiting = sum(row.is_work and call_of(row) != Call.NONE for row in case.rows)
    ungraded = sum(
        row.grades.best_known is None and not row.grades.excluded for row in to_be_graded(case)
    )
    said = [f"{count(ungraded, 'target')} without a settled grade"] if ungraded else []
    said += [f"{count(waiting, 'flagged target')} not yet reviewed"] if waiting else []
    if case.snapshot.margins.is_in_use and (
        unstated := sum(not line.finding for line in case.lines)
    ):
        said.append(f"{count(unstated, 'margin')} without histology")
    return f"Still open: {listing(said)}." if said else ""


def not_probed(case: Case) -> str:
    """Name the margins that nobody probed, specimen by specimen."""
    by_specimen: dict[str, list[str]] = {}
    for line in case.lines:
        margin, is_whole_shave = line.margin, line.title == line.margin.specimen
        if margin.call is None:
            specimen, name = ("", line.title) if is_whole_shave else (margin.specimen, margin.name)
            by_specimen.setdefault(specimen, []).append(name)
    has_several = len({line.margin.specimen for line in case.lines}) > 1
    said = [
        f"{listing(names, 12)} ({specimen})" if specimen and has_several else listing(names, 12)
        for specimen, names in by_specimen.items()
    ]
    return f"Not probed: {'; '.join(said)}." if said else ""


def _distance_in_words(distance: InkDistance) -> str:
    kind = "DCIS" if distance.category == Category.IN_SITU else distance.category.value
    return f"{kind} {distance.in_words}"


def ink_in_words(distances: list[InkDistance]) -> str:
    return ", ".join(map(_distance_in_words, distances))
