"""The case report that is signed, and printing it again as it was."""

import io
from dataclasses import dataclass
from pathlib import Path

from pypdf import PdfReader, PdfWriter
from reportlab.pdfgen.canvas import Canvas

from core.actions.signing import checked_reason
from core.errors import UserError
from core.files import replacing
from core.progress import Progress, silent
from core.report import fonts
from core.report.overwriting import guarding
from core.report.pdf.document import check_name, report_bytes
from core.report.pdf.options import PatientScope, ReportOptions
from core.report.pdf.text import font_name
from core.results.cases.case import Case
from core.results.cases.signature import Status
from core.study.records import Signature, now_utc
from core.study.store import Study
from core.words import count

_CHANGED = "OUT OF DATE: this case has changed since it was signed."
_SUPERSEDED = "SUPERSEDED by the amended report of {}."
_UNCHECKED = "IN DOUBT: the classes of this case's outlines must be checked."


@dataclass(frozen=True)
class ToSign:
    """A report and its time, ready to be passed to `signing.sign`."""

    pdf: bytes
    utc: str


def report_to_sign(
    study: Study, case: Case, reader: int, paper: str, progress: Progress = silent, reason: str = ""
) -> ToSign:
    utc, options = now_utc(), ReportOptions(PatientScope(case.patient), paper=paper)
    status = Status.once_signed(case, reader, utc, checked_reason(case, reason))
    return ToSign(report_bytes(study, case.results, options, progress, (case, status)), utc)


def _stamp(width: float, height: float, words: str) -> io.BytesIO:
    """Make a warning overlay. It lies in the page's margins, so that it hides nothing."""
    bold = font_name(fonts.bundled(bold=True))
    canvas = Canvas(file := io.BytesIO(), (width, height), initialFontName=bold)
    canvas.setFillColor("#b00020")
    canvas.setStrokeColor("#b00020")
    canvas.setLineWidth(3)
    canvas.rect(20, 20, width - 40, height - 40)
    canvas.setFont(bold, 11)
    for y in (height - 44, 36):
        canvas.drawCentredString(width / 2, y, words)
    canvas.save()
    return file


def signature_of(case: Case, version: int | None = None) -> Signature:
    """Return a version's signature. The first is 1, and None is the latest."""
    if not case.signatures:
        raise UserError(f"{case.label}: this case has not been signed. Sign it on its page.")
    if version is not None and not 1 <= version <= len(case.signatures):
        have = count(len(case.signatures), "signed version")
        raise UserError(f"{case.label} has {have}, and so no version {version}. The first is 1.")
    return case.signatures[-1 if version is None else version - 1]


def _warning(case: Case, signature: Signature) -> str:
    if signature is not (latest := case.signatures[-1]):
        return _SUPERSEDED.format(latest.stamp.when)
    if not Status.of(case).is_current:
        return _CHANGED
    return _UNCHECKED if case.unchecked else ""


def as_signed(study: Study, case: Case, version: int | None = None) -> bytes:
    """Return the very file that was signed, with a mark on every page if it is out of date."""
    signature = signature_of(case, version)
    pdf, words = study.signed_report(signature), _warning(case, signature)
    if not words:
        return pdf
    document = PdfWriter(clone_from=io.BytesIO(pdf))
    box = document.pages[0].mediabox
    stamp = PdfReader(_stamp(box.width, box.height, words)).pages[0]
    for page in document.pages:
        page.merge_page(stamp)
    document.write(marked := io.BytesIO())
    return marked.getvalue()


def write_as_signed(
    study: Study, case: Case, path: Path, overwrite: bool = False, version: int | None = None
) -> None:
    check_name(path)
    with guarding(study, path, overwrite), replacing(path) as draft:
        draft.write_bytes(as_signed(study, case, version))
