"""Putting a report together."""

import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pypdf import PdfWriter
from reportlab.lib.pagesizes import A4, LETTER
from reportlab.platypus import (
    BaseDocTemplate,
    CondPageBreak,
    Frame,
    KeepTogether,
    PageBreak,
    PageTemplate,
)

from core import __version__
from core.errors import UserError
from core.files import replacing
from core.progress import Progress, silent, stage
from core.report import coding, colors, fonts
from core.report.exhibits.base import Material, NotApplicable
from core.report.exhibits.catalog import offered
from core.report.overwriting import guarding
from core.report.pdf import front, pictures
from core.report.pdf.plots import Plots
from core.report.pdf.target_page import TargetPages
from core.report.pdf.text import draw_text, font_name, say, tables, width_of
from core.report.style import new_figure, short
from core.review.query import Order, Query, State
from core.review.worklist import Row
from core.slides.identity import open_slide
from core.slides.slide import Slide
from core.study.records import SlideRecord
from core.study.store import Study
from core.words import count, listing
from core.workflow.evidence import Evidence
from core.workflow.results import Results
from core.workflow.runs import all_runs

PAPERS = {"A4": A4, "Letter": LETTER}
_MARGIN = 48
_SAID_ELSEWHERE = ("flagged", "changes", "models")


@dataclass(frozen=True)
class ReportOptions:
    patient: int | None = None
    targets: Collection[int] | None = None
    """Chosen targets each get a page, flagged or not."""
    coded: bool = False
    paper: str = "A4"


def patient_key(results: Results, label: str) -> int:
    patients = results.study.patients
    for key, known in patients.items():
        if known == label:
            return key
    have = (
        f"Its patients are {listing(patients.values(), 20)}."
        if patients
        else "It has no patient ids."
    )
    raise UserError(f'The study has no patient "{label}". {have}')


class _Document(BaseDocTemplate):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, results: Results, paper: str, progress: Progress) -> None:
        self._results, self._progress, self._marks = results, progress, 0
        super().__init__(
            file,
            pagesize=PAPERS[paper],
            title=f"Raman Review: {results.name}",
            author="",
            subject="Research use only",
            creator=f"Raman Review {__version__}",
            initialFontName=font_name(fonts.bundled()),
        )
        width, height = (side - 2 * _MARGIN for side in self.pagesize)
        self.room = width, height
        frame = Frame(_MARGIN, _MARGIN, width, height, 0, 0, 0, 0)
        self.addPageTemplates(PageTemplate(frames=[frame], onPage=self._furnish))

    def _furnish(self, canvas: Any, _document: object) -> None:
        self._progress(0, f"Laying out page {self.page}")
        results, right, top = self._results, self.pagesize[0] - _MARGIN, self.pagesize[1] - 32
        marks = ["Simulated data"] * results.simulated + ["Results out of date"] * bool(
            results.out_of_date
        )
        canvas.saveState()
        canvas.setFillColor(colors.FAINT)
        for y, start, end in (
            (top, short(results.name, 50), " · ".join(marks)),
            (26, "Research use only. Not for diagnosis.", f"Page {self.page}"),
        ):
            draw_text(canvas, _MARGIN, y, start, 8)
            draw_text(canvas, right - width_of(end, 8), y, end, 8)
        canvas.restoreState()

    def afterFlowable(self, flowable: Any) -> None:
        if mark := getattr(flowable, "bookmark", None):
            self._marks += 1
            self.canv.bookmarkPage(f"mark{self._marks}")
            self.canv.addOutlineEntry(mark[0], f"mark{self._marks}", mark[1], closed=True)


class _Report:
    def __init__(
        self, study: Study, results: Results, options: ReportOptions, room: tuple[float, float]
    ) -> None:
        self.results = results
        self.options, (self.width, self.height) = options, room
        self.material = Material(results, Evidence(study, results), all_runs(study))
        self.plots = Plots()
        self._open: dict[int, Slide | str] = {}
        only = None if options.targets is None else frozenset(options.targets)
        self.rows = Query(State.ALL, Order.ID, options.patient, only=only).select(
            results.rows.values()
        )
        if not self.rows:
            raise UserError("There are no targets to report on. Import some first.")

    @property
    def scope(self) -> str:
        if self.options.targets is not None:
            return count(len(self.rows), "selected target")
        return (
            "the whole study" if self.options.patient is None else f"patient {self.rows[0].patient}"
        )

    def _slide(self, record: SlideRecord | None) -> Slide | str:
        if record is None:
            return "This target is not placed on a slide." if self.results.study.slides else ""
        if record.key not in self._open:
            self._open.clear()  # an image without tiles can take gigabytes
            try:
                self._open[record.key] = open_slide(record)
            except UserError as error:
                self._open[record.key] = str(error)
        return self._open[record.key]

    def maps(self, progress: Progress) -> Iterator[Any]:
        placed: dict[int, list[Row]] = {}
        for row in self.rows:
            if row.slide:
                placed.setdefault(row.slide.key, []).append(row)
        if placed:
            yield PageBreak()
            yield say("Slides", "section", bookmark=0)
            yield say(
                "A circle holds a target's bin, from 1 (least like tumor) to 5, or a dash if it "
                "has none. A square marks a flagged target.",
                "caption",
            )
        for index, (key, rows) in enumerate(placed.items()):
            progress(index / len(placed), "Drawing slides")
            record = self.results.study.slides[key]
            patients = listing(dict.fromkeys(row.patient for row in rows if row.patient))
            title = say(
                f"{record.name}{', patient ' * bool(patients)}{patients}", "heading", bookmark=1
            )
            slide, room = (
                self._slide(record),
                (self.width, self.height * (0.42 if len(placed) > 1 else 0.8)),
            )
            yield KeepTogether(
                [
                    title,
                    say(slide)
                    if isinstance(slide, str)
                    else pictures.slide_map(slide, record, rows, room),
                ]
            )
        yield PageBreak()

    def target_pages(self, progress: Progress) -> Iterator[Any]:
        chosen = self.options.targets is not None
        rows = [row for row in self.rows if chosen or row.flags or row.standing.adjudication]
        pages = TargetPages(self.results, self.material.evidence, self.plots, self.width)
        for index, row in enumerate(rows):
            progress(index / len(rows), "Drawing targets")
            if index == 0:
                yield say(
                    "Selected targets" if chosen else "Flagged and adjudicated targets",
                    "caption",
                    bookmark=0,
                )
            yield from pages.page(row, self._slide(row.slide))

    def exhibits(self, progress: Progress) -> Iterator[Any]:
        yield PageBreak()
        yield say("Accuracy and figures of the whole study", "section", bookmark=0)
        for remark in self.results.remarks:
            yield say(remark)
        is_part, missing = len(self.rows) < len(self.results.rows), []
        entries = offered(self.results)
        for index, entry in enumerate(entries):
            progress(index / len(entries), "Drawing figures")
            if entry.id in _SAID_ELSEWHERE or (is_part and entry.names_ids):
                continue
            try:
                exhibit = entry.build(replace(self.material, progress=progress))
            except NotApplicable as reason:
                missing.append(say(f"{entry.title}. {reason}", "caption"))
                continue
            words = [say(entry.title, "heading", bookmark=1), say(exhibit.caption, "caption")]
            if exhibit.draw:
                figure = new_figure(self.width / 72, exhibit.height_in * 0.9)
                exhibit.draw(figure)
                yield KeepTogether([*words, self.plots.add(figure)])
            else:
                yield CondPageBreak(min(75 + 15 * len(exhibit.table.rows), 260))
                yield from [*words, *tables(exhibit.table.header, exhibit.table.rows, self.width)]
        if missing:
            yield KeepTogether([say("Not shown", "heading"), *missing])


def report_bytes(
    study: Study, results: Results, options: ReportOptions, progress: Progress = silent
) -> bytes:
    results = coding.coded(results) if options.coded else results
    text, finished = io.BytesIO(), io.BytesIO()
    document = _Document(text, results, options.paper, stage(progress, 0.9, 0.9))
    report = _Report(study, results, options, document.room)
    document.build(
        [
            *front.first_page(results, report.rows, report.scope, report.width),
            *report.maps(stage(progress, 0, 0.1)),
            *report.target_pages(stage(progress, 0.1, 0.6)),
            *front.all_targets(results, report.rows, report.width),
            *report.exhibits(stage(progress, 0.6, 0.9)),
            *front.methods(results),
        ]
    )
    whole = PdfWriter(clone_from=text)
    report.plots.fill_in(whole, stage(progress, 0.9, 1))
    whole.write(finished)
    return finished.getvalue()


def write_report(
    study: Study,
    results: Results,
    path: Path,
    options: ReportOptions,
    progress: Progress = silent,
    overwrite: bool = False,
) -> None:
    if path.suffix.lower() != ".pdf":
        raise UserError(f"Cannot write a report to {path}. Its name must end in .pdf.")
    with guarding(path, overwrite), replacing(path) as draft:
        draft.write_bytes(report_bytes(study, results, options, progress))
