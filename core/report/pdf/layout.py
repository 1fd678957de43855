"""Laying a report's parts out on numbered pages."""

import gc
import io
from collections.abc import Sequence
from typing import Any

from pypdf import PdfWriter
from reportlab.lib.pagesizes import A4, LETTER
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate

from core import __version__
from core.progress import Progress, stage
from core.report import colors, fonts
from core.report.pdf.plots import Plots
from core.report.pdf.text import draw_text, font_name, width_of
from core.words import short

PAPERS = {"A4": A4, "Letter": LETTER}
MARGIN = 48
_LARGE_BYTES = 5_000_000


def width_on(paper: str) -> float:
    return float(PAPERS[paper][0] - 2 * MARGIN)


class _Document(BaseDocTemplate):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, title: str, marks: Sequence[str], paper: str) -> None:
        self._header = short(title, 50), " · ".join(marks)
        self._bookmarks = 0
        super().__init__(
            file,
            pagesize=PAPERS[paper],
            title=f"Raman Review: {title}",
            author="",
            subject="Research use only",
            creator=f"Raman Review {__version__}",
            initialFontName=font_name(fonts.bundled()),
        )
        width, height = (side - 2 * MARGIN for side in self.pagesize)
        frame = Frame(MARGIN, MARGIN, width, height, 0, 0, 0, 0)
        self.addPageTemplates(PageTemplate(frames=[frame], onPage=self._furnish))

    def _furnish(self, canvas: Any, _document: object) -> None:
        right, top = self.pagesize[0] - MARGIN, self.pagesize[1] - 32
        footer = "Research use only. Not for diagnosis.", f"Page {self.page}"
        canvas.saveState()
        canvas.setFillColor(colors.FAINT)
        for y, (start, end) in ((top, self._header), (26, footer)):
            draw_text(canvas, MARGIN, y, start, 8)
            draw_text(canvas, right - width_of(end, 8), y, end, 8)
        canvas.restoreState()

    def afterFlowable(self, flowable: Any) -> None:
        if mark := getattr(flowable, "bookmark", None):
            self._bookmarks += 1
            self.canv.bookmarkPage(f"mark{self._bookmarks}")
            self.canv.addOutlineEntry(mark[0], f"mark{self._bookmarks}", mark[1], closed=True)


def _pages(
    story: list[Any], title: str, marks: Sequence[str], paper: str, progress: Progress
) -> io.BytesIO:
    file, parts = io.BytesIO(), len(story)
    document = _Document(file, title, marks, paper)

    def tell(kind: str, done: int) -> None:
        if kind == "PROGRESS":
            progress(max(done, 0) / parts, f"Laying out page {document.page}")

    document.setProgressCallBack(tell)
    document.build(story)
    return file


def lay_out(
    story: list[Any], plots: Plots, title: str, marks: Sequence[str], paper: str, progress: Progress
) -> bytes:
    """Turn `story` into a PDF, emptying it. The `title` and the `marks` head every page."""
    pages = _pages(story, title, marks, paper, stage(progress, 0, 0.8))
    if pages.tell() > _LARGE_BYTES:
        gc.collect()  # ReportLab's own copy is in a cycle
    whole = PdfWriter(clone_from=pages)
    pages.close()
    plots.fill_in(whole, stage(progress, 0.8, 1))
    whole.write(finished := io.BytesIO())
    return finished.getvalue()
