"""A case in a few words, for the list of patients."""

from dataclasses import dataclass

from core.results.cases import answer
from core.results.cases.case import Case, is_excluded_no_tumor, shows_tumor
from core.results.cases.signature import Stage, Status
from core.results.reader_view import ListedCase
from core.review.calls import Call
from core.study.margin_records import Histology
from core.words import capitalized, count


@dataclass(frozen=True)
class Summary:
    call: Call | None = None
    """None while the results are hidden, or nothing has been scored."""
    where: str = ""
    """Where the call is or, beside "No tumor signal", why the case is open all the same."""
    histology: str = ""
    stage: Stage | None = None
    """None while the results are hidden."""
    can_sign: bool = False

    @classmethod
    def of(cls, listed: ListedCase) -> "Summary":
        case = listed.case
        if case is None:
            return cls(histology=_stated(listed.shown))
        call, status = case.call if case.is_scored else None, Status.of(case)
        if call == Call.NO_TUMOR:
            where = _why_still_open(case)
        else:
            where = answer.where_in_short(case, call) if call else ""
        can_sign = bool(case.measurements) and not (status.is_current or case.why_unsignable)
        return cls(call, where, _histology(case), status.stage, can_sign)


def _stated(case: Case) -> str:
    """Give the gravest finding. "Negative" is said of a case only if every margin is."""
    stated = [line for line in case.lines if line.histology]
    for kind in Histology:
        titles = [line.title_and_fate for line in stated if line.histology == kind]
        if titles and kind != Histology.NEGATIVE:
            return f"{capitalized(kind.value)}: {', '.join(titles)}"
    if stated and len(stated) < len(case.lines):
        return f"{len(stated)} of {len(case.lines)} stated, negative"
    return "Negative" if stated else ""


def _histology(case: Case) -> str:
    if case.unchecked:
        return "Check the outlines' classes"
    outlined = [*(d for line in case.lines for d in line.unheeded_ink), *case.loose_ink]
    is_stated = any(line.histology == Histology.POSITIVE for line in case.lines)
    if not is_stated and any(distance.distance_um == 0 for distance in outlined):
        return "Tumor outlined on ink"
    if stated := _stated(case):
        return stated
    if tumor := sum(map(shows_tumor, case.rows)):
        return f"Tumor at {count(tumor, 'target')}"
    return "Tumor outlined" if outlined or case.histology_shows_tumor else ""


def _why_still_open(case: Case) -> str:
    if any(case.withdrawn_tumor):
        return "tumor signal withdrawn"
    if any(result.scattered_points for result in case.maps):
        return "scattered points on a map"
    if excluded := sum(map(is_excluded_no_tumor, case.rows)):
        return f"{excluded:,} excluded"
    if case.has_drifted:
        return "instrument drifted"
    unprobed = sum(not line.margin.is_probed for line in case.lines)
    return f"{count(unprobed, 'margin')} not probed" if unprobed else ""
