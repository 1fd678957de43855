"""What a report is about, and what goes into it."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum

from core.errors import UserError
from core.results.results import Results
from core.words import listing


class ReportSection(Enum):
    """A part of the report that can follow the findings. The value is its title."""

    SLIDES = "Slides"
    FLAGGED = "Flagged targets"
    TARGETS = "All targets"
    ACCURACY = "Accuracy"
    TARGET_PAGES = "A page per target"
    FIGURES = "Spectra and bands"
    METHODS = "Methods"


FULL = frozenset(ReportSection)
BRIEF = FULL - {ReportSection.TARGET_PAGES, ReportSection.FIGURES}
MOST_LISTED = 200
"""A study with more targets has their list in its report only on request."""
AFTER_A_CASE = frozenset(
    {
        ReportSection.TARGET_PAGES,
        ReportSection.ACCURACY,
        ReportSection.FIGURES,
        ReportSection.METHODS,
    }
)
"""A case has its own slides and targets, and by default nothing else."""


@dataclass(frozen=True)
class PatientScope:
    key: int | None
    """None for the targets that have no patient."""


@dataclass(frozen=True)
class Selection:
    targets: Collection[int]


Scope = PatientScope | Selection | None
"""What a report is about. None is the whole study."""


def usual_sections(scope: Scope, results: Results) -> frozenset[ReportSection]:
    if isinstance(scope, Selection):
        return frozenset(
            {
                ReportSection.SLIDES,
                ReportSection.TARGETS,
                ReportSection.TARGET_PAGES,
                ReportSection.METHODS,
            }
        )
    if scope is not None:
        return frozenset()
    return BRIEF if len(results.rows) <= MOST_LISTED else BRIEF - {ReportSection.TARGETS}


@dataclass(frozen=True)
class ReportOptions:
    scope: Scope = None
    sections: frozenset[ReportSection] | None = None
    """None for the usual ones."""
    coded: bool = False
    paper: str = "A4"

    def sections_for(self, results: Results) -> frozenset[ReportSection]:
        return usual_sections(self.scope, results) if self.sections is None else self.sections


def patient_named(results: Results, label: str) -> PatientScope:
    patients = results.snapshot.patients
    for key, known in patients.items():
        if known == label:
            return PatientScope(key)
    have = (
        f"Its patients are {listing(patients.values(), 20)}."
        if patients
        else "It has no patient ids."
    )
    raise UserError(f'The study has no patient "{label}". {have}')
