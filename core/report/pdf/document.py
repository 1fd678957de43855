"""Putting a report together."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reportlab.platypus import PageBreak

from core.errors import UserError
from core.files import replacing
from core.progress import Progress, silent, stage
from core.report import coding
from core.report.exhibits.base import ExhibitInputs
from core.report.exhibits.catalog import GROUPS, Group
from core.report.overwriting import guarding
from core.report.pdf import findings, target_tables
from core.report.pdf.case_pages import Signing, case_pages
from core.report.pdf.figures import figures
from core.report.pdf.gallery import galleries, legend
from core.report.pdf.layout import lay_out, width_on
from core.report.pdf.methods import methods
from core.report.pdf.options import (
    MOST_LISTED,
    PatientScope,
    ReportOptions,
    ReportSection,
    Selection,
)
from core.report.pdf.panels import SlidePanel
from core.report.pdf.pictures import SlideOpener
from core.report.pdf.plots import Plots
from core.report.pdf.target_page import TargetPages
from core.report.pdf.text import say, section
from core.results.cases.case import Case, cases_of
from core.results.cases.signature import Status
from core.results.evidence import Evidence
from core.results.reading import runs_with_stops
from core.results.results import Results
from core.review.worklist import Row
from core.study.store import Study
from core.words import count, listing

_SAID_ELSEWHERE = ("flagged", "changes", "models", "flow")
_IN_THE_FINDINGS = ("accuracy", "agreement", "margins", "margin_flow", "who", "validations")
_OF_ACCURACY = (Group.ACCURACY, Group.FAILURES)
_SLIDES_A_PAGE = 6


class _Report:
    def __init__(self, study: Study, results: Results, options: ReportOptions) -> None:
        every_run = runs_with_stops(study, study.snapshot)
        runs = [run for run in every_run if run.record in results.snapshot.runs]
        self.study, self.options, self.uncoded = study, options, results
        self.sections = options.sections_for(results)
        self.results = coding.coded(results) if options.coded else results
        self.inputs = ExhibitInputs(
            self.results,
            Evidence(study, results.snapshot, results.run),
            list(map(coding.coded_run, runs)) if options.coded else runs,
        )
        self.width = width_on(options.paper)
        self.plots = Plots()
        self.slides = SlideOpener()
        self.whole_slides = None if options.coded else self.slides  # they may show a label

    def of_case(self, patient: int | None, signing: Signing, progress: Progress) -> bytes:
        if not self.results.has_whole_case(patient):
            raise UserError(
                "You are still blind to some of this patient's targets or maps, and part of a case "
                "could read as all clear. Finish them, or show the results on the patient's page."
            )
        case = Case.as_scored(self.results, patient)
        if not case.measurements:
            raise UserError("This patient has no targets to report on. Import some first.")
        if self.options.coded:  # why and how it was amended is in anybody's words
            signing = Signing(coding.coded_status(signing.status))
        photo = self.study.photo(patient) if patient and case.has_photo else None
        extra = list(self._evidence(case.rows, stage(progress, 0, 0.6)))
        story = case_pages(case, signing, bool(extra), photo, self.whole_slides, self.width)
        return self._finish(story + extra, f"Case report: {case.label}", signing.mark, progress)

    def of_targets(self, progress: Progress) -> bytes:
        results, scope = self.results, self.options.scope
        rows = list(results.rows.values())
        if isinstance(scope, Selection):
            chosen = set(scope.targets)
            rows = paged = [row for row in rows if row.key in chosen]
        else:
            paged = [row for row in rows if row.flags or row.grades.adjudication]
        if not (rows or results.maps):
            raise UserError("There are no targets to report on. Import some first.")
        story = self._findings(rows)
        if ReportSection.SLIDES in self.sections:
            story += self._slides(rows)
        if ReportSection.FLAGGED in self.sections:
            story += self._flagged(rows)
        if ReportSection.TARGETS in self.sections and rows:
            story += target_tables.all_targets(
                results, rows, ReportSection.FIGURES in self.sections, self.width
            )
        elif len(rows) > MOST_LISTED:
            story.append(say(target_tables.why_not_listed(len(rows)), "caption"))
        story += self._evidence(paged, stage(progress, 0, 0.6))
        mark = "Results out of date" if results.out_of_date else ""
        return self._finish(story, results.name, mark, progress)

    def _finish(self, story: list[Any], title: str, mark: str, progress: Progress) -> bytes:
        marks = list(filter(None, ["Simulated data" if self.results.simulated else "", mark]))
        return lay_out(story, self.plots, title, marks, self.options.paper, stage(progress, 0.6, 1))

    def _findings(self, rows: list[Row]) -> list[Any]:
        if self.options.scope:
            opening = findings.opening(self.results, count(len(rows), "selected target"))
            return [*opening, *findings.model(self.results, is_measured_here=False)]
        cases = cases_of(self.uncoded)
        status = {case.patient: Status.of(case).word for case in cases}
        return findings.findings(self.inputs, status, self.width)

    def _slides(self, rows: list[Row]) -> list[Any]:
        snapshot, placed = self.results.snapshot, dict[int, list[Row]]()
        for row in rows:
            if row.slide:
                placed.setdefault(row.slide.key, []).append(row)
        drawn = [
            annotation for annotation in snapshot.annotations.values() if annotation.slide in placed
        ]
        panels = []
        for key, slide_rows in placed.items():
            drawings = [annotation.drawing for annotation in drawn if annotation.slide == key]
            patients = listing(dict.fromkeys(row.patient for row in slide_rows if row.patient))
            title = ": ".join(filter(None, [patients, snapshot.slides[key].name]))
            panels.append(
                SlidePanel(snapshot.slides[key], self.whole_slides, slide_rows, drawings).titled(
                    title
                )
            )
        key_to_colors = legend(rows, (annotation.drawing for annotation in drawn), self.width)
        heading = say(ReportSection.SLIDES.value, "section", bookmark=0)
        return galleries(heading, key_to_colors, panels, _SLIDES_A_PAGE)

    def _flagged(self, rows: list[Row]) -> list[Any]:
        flagged = [row for row in rows if row.flags or row.grades.adjudication]
        flagged.sort(key=lambda row: row.priority)
        if not flagged:
            return []
        return [
            *section(f"Flagged and decided targets: {len(flagged):,}", 220),
            *([] if self.options.scope else findings.flag_counts(self.results, self.width)),
            *target_tables.flagged(flagged, self.results.snapshot, self.slides, self.width),
        ]

    def _evidence(self, paged: list[Row], progress: Progress) -> Iterator[Any]:
        """Yield the sections that any report can have."""
        if ReportSection.TARGET_PAGES in self.sections and paged:
            yield from self._target_pages(paged, stage(progress, 0, 0.7))
        if ReportSection.ACCURACY in self.sections:
            yield from self._figures(ReportSection.ACCURACY, stage(progress, 0.7, 0.8))
        if ReportSection.FIGURES in self.sections:
            yield from self._figures(ReportSection.FIGURES, stage(progress, 0.8, 1))
        if ReportSection.METHODS in self.sections:
            yield methods(
                self.results, with_signatures=not isinstance(self.options.scope, PatientScope)
            )

    def _target_pages(self, rows: list[Row], progress: Progress) -> Iterator[Any]:
        evidence = self.inputs.evidence
        pages = TargetPages(self.results, evidence, self.plots, self.slides, self.width, len(rows))
        for index, row in enumerate(rows):
            progress(index / len(rows), "Drawing targets")
            yield PageBreak()
            if index == 0:
                yield say("Targets, one by one", "caption", bookmark=0)
            yield from pages.page(row)
        yield PageBreak()

    def _figures(self, which: ReportSection, progress: Progress) -> Iterator[Any]:
        is_part = self.options.scope is not None
        said = _SAID_ELSEWHERE if is_part else (*_SAID_ELSEWHERE, *_IN_THE_FINDINGS)
        entries = [
            entry
            for group, group_entries in GROUPS.items()
            if (group in _OF_ACCURACY) == (which == ReportSection.ACCURACY)
            for entry in group_entries
            if entry.offered(self.results)
            and entry.id not in said
            and not (is_part and entry.names_ids)
        ]
        title = f"{which.value}, in {findings.scope_in_words(self.results)}"
        remarks = self.results.remarks if is_part and which == ReportSection.ACCURACY else []
        yield from figures(title, entries, self.inputs, self.plots, self.width, progress)
        yield from map(say, remarks)


def report_bytes(
    study: Study,
    results: Results,
    options: ReportOptions,
    progress: Progress = silent,
    to_sign: tuple[Case, Status] | None = None,
) -> bytes:
    """Make a report's PDF from `results`, which may be limited.

    A case's is by the model that it was signed with. One that is being signed is given `to_sign`,
    with the status that it will have.
    """
    if not isinstance(options.scope, PatientScope):
        return _Report(study, results, options).of_targets(progress)
    case, status = to_sign or (Case.of(results, options.scope.key), None)
    report = _Report(study, results.as_scored_by(case.run) if case.present else results, options)
    return report.of_case(case.patient, Signing.of(case, status), progress)


def check_name(path: Path) -> None:
    if path.suffix.lower() != ".pdf":
        raise UserError(f"Cannot write a report to {path}. Its name must end in .pdf.")


def write_report(
    study: Study,
    results: Results,
    path: Path,
    options: ReportOptions,
    progress: Progress = silent,
    overwrite: bool = False,
) -> None:
    check_name(path)
    with guarding(study, path, overwrite), replacing(path) as draft:
        draft.write_bytes(report_bytes(study, results, options, progress))
