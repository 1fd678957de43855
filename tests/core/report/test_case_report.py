"""The case report, its signed copy, and what a coded or limited report leaves out."""

import io
import re
import shutil
from dataclasses import replace

import pytest
from PIL import Image
from pypdf import PdfReader

from core.actions import annotations, grading, patients, readers, signing, specimens, targets
from core.errors import UserError
from core.report.pdf.document import report_bytes
from core.report.pdf.options import FULL, PatientScope, ReportOptions, ReportSection
from core.report.pdf.signed import report_to_sign
from core.results.cases.case import Case
from core.results.reading import read_results
from core.scoring.scoring import score_study
from core.slides.fingerprint import fingerprint
from core.slides.shapes import Category, Drawing, Form, Shape
from core.study.records import Position, TargetDetails
from core.study.store import Study
from tests.acts import decide, move, only, unblind
from tests.core.report.test_reports import pages_of
from tests.core.results.test_cases import FACES, new_patient  # noqa: F401
from tests.simulated import tissue, write_slide


def everything_in(pdf):
    """Its text, its bookmarks and its metadata."""
    reader = PdfReader(io.BytesIO(pdf))
    return f"{' '.join(pages_of(io.BytesIO(pdf)))} {reader.outline} {reader.metadata}"


def picture_sizes(pdf):
    return [one.image.size for page in PdfReader(io.BytesIO(pdf)).pages for one in page.images]


@pytest.mark.parametrize(
    ("kind", "finding"),
    [
        ("tumor", "Tumor signal on the deep and medial margins"),
        ("blank", "Indeterminate on the deep and medial margins"),
    ],
)
def test_a_new_patients_report_leads_with_the_margins(
    cli,
    new_patient,  # noqa: F811
    tmp_path,
    kind,
    finding,
):
    model = new_patient(deep=kind, medial=kind).model
    cli("report", tmp_path / "new.study", tmp_path / "case.pdf", "--patient", "007")
    (page,) = pages_of(tmp_path / "case.pdf")
    assert page.index(finding) < page.index("Margin") and "Draft: not signed." in page
    assert ("Indeterminate at deep_1 (deep)" in page) == (kind == "blank")
    cli("report", tmp_path / "new.study", tmp_path / "study.pdf")
    first, *rest = pages_of(tmp_path / "study.pdf")
    assert len(rest) <= 1 and first.index(finding) < first.index("Who was studied")
    for text in (page, first):
        assert model.title in text and f"it found {model.accuracy.sensitivity.value:.0%}" in text
        assert not re.search(r"\b(clear|negative)\b", text)


def add_inked_slide(study, patient, path, margin):
    path = write_slide(path, (4, 4), seed=len(study.snapshot.slides) + 1)
    box = 0, 0, 2048, 1536
    slide = patients.add_slide(study, "Secret Smith", patient, path, fingerprint(path), box, (4, 4))
    patients.rename_slide(study, "Secret Smith", slide, f"Secret block {slide}")
    square = Shape.through(Form.OUTLINE, [(600, 500), (1500, 500), (1500, 1200), (600, 1200)])
    line = Shape.through(Form.LINE, [(1600 + 20 * slide, 100), (1600 + 20 * slide, 1400)])
    for drawing in (
        Drawing(square, Category.INVASIVE, "Secret focus"),
        Drawing(line, Category.INK, margin=margin),
    ):
        annotations.draw(study, "Secret Smith", slide, drawing)
    return slide


@pytest.fixture(scope="module")
def large(trained_folder, tmp_path_factory):
    """Patient 5 has 40 targets, six slides and a photo, and every word typed says Secret."""
    folder = shutil.copytree(trained_folder, tmp_path_factory.mktemp("large") / "lab")
    reader, margins = "Secret Smith", (*FACES[:5], "secret face")
    with Study(folder / "trial.study") as study:
        patient = patients.add_patient(study, reader, "Secret 007")
        Image.new("RGB", (800, 500), "pink").save(photo := io.BytesIO(), "JPEG")
        specimens.set_photo(study, reader, patient, photo.getvalue())
        slides = [add_inked_slide(study, patient, folder / f"{m}.tif", m) for m in margins]
        with study.edit(reader):
            for n, spectrum in enumerate(tissue(1, 40, seed=5)[0]):
                details = TargetDetails(
                    f"Secret{n}",
                    patient,
                    specimen="Secret lump",
                    margin=margins[n % 6],
                    on_photo=(0.1 + n % 8 / 9, 0.1 + n // 8 / 5),
                )
                key = targets.add_target(study, reader, details)
                targets.set_spectrum(study, reader, key, spectrum)
                move(study, reader, key, Position(slides[n % 6], 250 + n // 6 * 240, 300 + n * 25))
                grading.grade(study, reader, key, 100 * (n % 2))
        score_study(study, reader, replace(read_results(study).model, name="Secret model"))
        decide(study, reader, key, 25, "grade wrong", "Secret note")
        signing.set_comment(study, reader, patient, "Secret comment. " * 20)
        unblind(study, reader, range(49, 89))
        sign(study, reader, patient)
        yield study


def sign(study, name, patient, reason="", with_present_model=False):
    case, reader = Case.of(read_results(study), patient), readers.sign_in(study, name)
    case = case.present if with_present_model else case
    made = report_to_sign(study, case, reader, "Letter", reason=reason)
    signing.sign(study, reader, case, made.pdf, made.utc, reason)
    return made.pdf


def test_forty_targets_six_slides_and_a_photo_take_two_pages(large):
    pdf = large.signed_report(large.snapshot.signatures[5])
    large.path.with_name("case.pdf").write_bytes(pdf)
    text = everything_in(pdf)
    assert len(PdfReader(io.BytesIO(pdf)).pages) == 2 and len(picture_sizes(pdf)) == 7
    assert set(re.findall(r"Secret(\d+)", text)) == set(map(str, range(40)))
    assert "By the outlines: invasive 0.8 mm (anterior)" in text and "Not probed: lateral." in text
    assert all(f"Secret {word}" in text for word in ("comment", "focus", "block 10", "model"))


@pytest.mark.parametrize("scope", [None, PatientScope(5)])
def test_a_coded_report_holds_no_typed_word_and_no_picture_but_fields(large, scope):
    sections = FULL - {ReportSection.FIGURES, *([ReportSection.TARGET_PAGES] if scope else [])}
    pdf = report_bytes(large, read_results(large), ReportOptions(scope, sections, coded=True))
    large.path.with_name(f"coded{bool(scope)}.pdf").write_bytes(pdf)
    text = everything_in(pdf)
    assert not re.search(r"(?i:secret)|trial|\bAB\b|\bT\d|\bP\d", text)
    assert "Case 5" in text and "Schematic" in text and "M1" in text
    assert ("Signed by R2" if scope else "Target #88, patient Case 5") in text
    assert set(picture_sizes(pdf)) == (set() if scope else {(720, 720), (128, 128)})


def test_the_signed_report_prints_as_it_was_and_is_marked_once_out_of_date(cli, trained, tmp_path):
    def printed(*options, status=0):
        said = cli(
            "report", trained.path, out, "--patient", "P1", "--replace", *options, status=status
        )
        return said if status else " ".join(pages_of(out))

    out = tmp_path / "a.pdf"
    assert "has not been signed" in printed("--signed", status=1) and not out.exists()
    assert "neither --full nor --coded" in printed("--signed", "--coded", status=1)
    unblind(trained, "AB", range(1, 13))
    pdf = sign(trained, "AB", 1)
    then, signer = printed("--signed"), f"Signed by AB, {trained.snapshot.signatures[1].stamp.when}"
    assert out.read_bytes() == pdf and signer in then and "Draft" not in then
    decide(trained, "AB", 6, 100)
    assert "Draft: changed since" in printed() and signer not in printed()
    assert printed("--signed").startswith(f"{then} OUT OF DATE")


def test_a_case_without_margins_takes_one_page_however_many_targets_it_has(trained):
    patient = patients.add_patient(trained, "AB", "P9")
    with trained.edit("AB"):
        for number, spectrum in enumerate(tissue(1, 100, seed=5)[0]):
            key = targets.add_target(trained, "AB", TargetDetails(f"N{number}", patient))
            targets.set_spectrum(trained, "AB", key, spectrum)
    score_study(trained, "AB", read_results(trained).model)
    pdf = report_bytes(trained, read_results(trained), ReportOptions(PatientScope(patient)))
    (page,) = pages_of(io.BytesIO(pdf))
    assert "100 targets without a margin" in page and "Not listed: 60 targets" in page


def test_a_limited_report_says_so_and_gives_no_finding_on_part_of_a_case(trained):
    limited = only(read_results(trained), range(1, 19))
    for coded in (False, True):
        options = ReportOptions(None, frozenset({ReportSection.ACCURACY}), coded)
        text = everything_in(report_bytes(trained, limited, options))
        assert "part of the study: 18 of 48 targets" in text and "whole study" not in text
        assert f"No finding is given for {'Case 2' if coded else 'P2'}" in text
        assert not re.search(r"P[34]|Case [34]", text)
    with pytest.raises(UserError, match="still blind"):
        report_bytes(trained, limited, ReportOptions(PatientScope(2)))


def test_the_longest_names_and_notes_still_fit_their_pages(trained):
    for key in range(1, 13):
        specimens.set_margin(trained, "AB", [key], f"{key} {'W' * 55}", f"{key} {'W' * 55}")
        grading.grade(trained, "AB", key, 100)
    decide(trained, "AB", 6, 100, note="A line\n" * 200)
    for scope, sections in ((PatientScope(1), None), (None, frozenset({ReportSection.FLAGGED}))):
        pdf = report_bytes(trained, read_results(trained), ReportOptions(scope, sections))
        assert "histology shows tumor at t1 (" in everything_in(pdf).lower()


def test_a_missing_slide_is_sketched_and_its_file_is_not_named(trained):
    path = trained.snapshot.slides[1].path
    path.unlink()
    text = everything_in(
        report_bytes(trained, read_results(trained), ReportOptions(PatientScope(1)))
    )
    assert "The slide could not be opened" in text and path.stem not in text
