import io

from pypdf import PdfReader
from reportlab.platypus import SimpleDocTemplate, Spacer

from core.report.pdf.text import answer_box


def pages_of(lines):
    file = io.BytesIO()
    box = answer_box("007: tumor called.", lines, "#000000", "#ffffff", 400)
    SimpleDocTemplate(file).build([Spacer(1, 620), box])
    return [page.extract_text() for page in PdfReader(file).pages]


def test_a_finding_is_not_parted_from_its_patient_by_the_end_of_a_page():
    last = pages_of(["Ink on tumor."] * 5 + ["Not probed: deep."])[-1]
    assert "007" in last and "Not probed" in last


def test_a_finding_longer_than_a_page_is_printed_whole():
    assert "".join(pages_of(["Ink on tumor."] * 100)).count("Ink on tumor.") == 100
