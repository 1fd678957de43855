import numpy as np
from pypdf import PdfReader
from PyQt6.QtWidgets import QLabel

from core.report.exhibits.base import ExhibitInputs
from core.report.exhibits.catalog import offered
from core.report.pdf.document import write_report
from core.report.pdf.options import ReportOptions
from core.report.style import new_figure
from core.results import evaluation
from core.results.runs import all_runs
from core.review.calls import Call
from core.review.field_picture import field_picture
from core.slides.identity import open_slide
from tests.acts import viewers


def test_the_demo_opens_in_a_limited_review_and_has_everything(user, tmp_path):
    user.choose("Open the simulated demo")
    session, results = user.session, user.results
    counts = results.counts
    assert (counts.targets, counts.patients, counts.slides, counts.flags["no-call"]) == (
        217,
        10,
        6,
        7,  # one failed acquisition, four inked spots and two bloody ones
    )
    assert "simulated" in user.window.windowTitle() and user.window.view.page_name == "review"
    assert (
        len(session.view.disclosed_rows) + len(session.view.hidden().for_consensus) == 148
        and user.page.current.waiting
        and len(user.page.list.rows) > 10
    )
    assert sum(bool(row.slide) and not row.grades.own for row in results.rows.values()) == 20
    assert 0.85 < evaluation.accuracy(results.table).auc.value < 1

    slides, purple = {key: open_slide(s) for key, s in results.snapshot.slides.items()}, {}
    for row in (row for row in session.view.disclosed_rows if row.slide):
        field = np.asarray(
            field_picture(slides[row.slide.key], row.slide, row.position, 1000, 40).image
        )
        red, green = field[..., 0].astype(int), field[..., 1]
        is_tumor = (red < 185) & (red > green + 20) & (field[..., 2] > 120)  # and not ink
        purple.setdefault(row.grades.own[session.reader], []).append(is_tumor.mean())
    assert max(purple[0]) < 0.02 and min(purple[100]) > 0.3
    assert np.diff([np.mean(purple[grade]) for grade in sorted(purple)]).min() > 0
    assert len(slides[1].layout.levels) == 3

    material = ExhibitInputs(results, session.view.evidence, all_runs(session.study))
    for entry in offered(results):
        exhibit = entry.build(material)
        assert exhibit.table.rows
        if exhibit.draw:
            exhibit.draw(figure := new_figure())
            figure.draw_without_rendering()
    write_report(session.study, results, tmp_path / "a.pdf", ReportOptions())
    assert len(PdfReader(tmp_path / "a.pdf").pages) <= 15
    assert all(
        "Simulated data" in page.extract_text() for page in PdfReader(tmp_path / "a.pdf").pages
    )

    check_tissue_types(results)
    check_dirty_spots(user)
    check_cases(user)


def check_tissue_types(results):
    calls = {}
    for row in results.rows.values():
        if row.target.details.tissue and row.p_tumor is not None:
            calls.setdefault(row.target.details.tissue, []).append(row.opinion.call)
    assert set(calls) == {"fat", "stroma", "invasive"}  # and no call under ink
    assert np.mean(calls["invasive"]) > 0.8 and np.mean(calls["fat"]) < 0.2


def check_dirty_spots(user):
    user.press("G")
    dirty = [row for row in user.page.list.rows if row.opinion and row.opinion.misfit]
    assert {row.opinion.misfit.contaminant for row in dirty} == {"Blood", "Blue ink"}
    for row in dirty:
        user.page.go_to(row.key)
        shown = [one.text() for one in user.page.findChildren(QLabel) if one.isVisible()]
        assert any(f"{row.opinion.misfit.contaminant} on the surface?" in text for text in shown)
        assert user.session.view.evidence.residual(row).max() > 0


def check_cases(user):
    assert user.session.view.hidden().for_consensus
    user.open_case("Sim 9")
    user.settle()
    finished = user.page.current.case
    assert finished.label == "Sim 9" and finished.has_photo
    assert min(finished.ink, key=lambda one: one.distance_um).margin == "medial"
    (scored,) = user.results.maps.values()
    assert user.session.reader in viewers(scored.record)
    calls = scored.scores.p_tumor > 0.5
    assert calls[scored.labels == 1].mean() > 0.9 and calls[scored.labels == 0].mean() < 0.1
    user.open_case("Sim 10")
    new = user.page.current.case
    assert not new.slides and user.page.panel.isVisible()
    assert {row.target.details.margin for row in new.called(Call.TUMOR)} == {"medial", "posterior"}
