"""A case in a few words, for the list of patients."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.results.cases import mapped
from core.results.cases.case import shows_tumor
from core.results.cases.signature import Stage, Status
from core.review.calls import Call
from core.words import count

if TYPE_CHECKING:
    from core.results.reader_view import ListedCase


@dataclass(frozen=True)
class Summary:
    call: Call | None = None
    """None while the results are hidden, or nothing has been scored."""
    where: str = ""
    histology: str = ""
    stage: Stage | None = None
    """None while the results are hidden."""
    can_sign: bool = False

    @classmethod
    def of(cls, listed: "ListedCase") -> "Summary":
        case = listed.case
        if case is None:
            return cls()
        calls = {Call.of(row.opinion.call if row.opinion else None) for row in case.rows}
        if any(map(mapped.has_region, case.maps)):
            calls.add(Call.TUMOR)
        if any(map(mapped.no_call_points, case.maps)):
            calls.add(Call.NONE)
        call = next((c for c in (Call.TUMOR, Call.NONE) if c in calls), Call.NO_TUMOR)
        tumor, status = sum(map(shows_tumor, case.rows)), Status.of(case)
        return cls(
            call if case.model else None,
            histology=f"Tumor at {count(tumor, 'target')}" if tumor else "",
            stage=status.stage,
            can_sign=not (status.is_current or case.why_unsignable),
        )
