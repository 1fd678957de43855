import numpy as np
from pypdf import PdfReader

from core.report.exhibits.base import Material
from core.report.exhibits.catalog import offered
from core.report.pdf.document import write_report
from core.report.pdf.options import ReportOptions
from core.report.style import new_figure
from core.slides.identity import open_slide
from core.workflow import evaluation
from core.workflow.runs import all_runs
from core.workflow.slides import field_picture


def test_the_demo_opens_in_a_limited_review_and_has_everything(user, tmp_path):
    user.choose("Open the simulated demo")
    session, results = user.session, user.session.results
    counts = results.counts
    assert (counts.targets, counts.patients, counts.slides, counts.flags["no-call"]) == (
        203,
        8,
        5,
        1,
    )
    assert "simulated" in user.window.windowTitle() and user.window.view.page_name == "review"
    assert (
        len(session.visible()) + len(session.hidden().for_consensus) == 134
        and user.page.current.waiting
        and len(user.page.list.rows) > 10
    )
    assert sum(bool(row.slide) and not row.standing.own for row in results.rows.values()) == 20
    assert 0.85 < evaluation.accuracy(results.table).auc.value < 1

    slides, purple = {key: open_slide(s) for key, s in results.study.slides.items()}, {}
    for row in session.visible():
        field = np.asarray(
            field_picture(slides[row.slide.key], row.slide, row.position, 1000, 40).image
        )
        purple.setdefault(row.standing.own[session.reader], []).append((field[..., 0] < 185).mean())
    assert max(purple[0]) < 0.02 and min(purple[100]) > 0.3
    assert np.diff([np.mean(purple[grade]) for grade in sorted(purple)]).min() > 0
    assert len(slides[1].layout.levels) == 3

    material = Material(results, session.evidence, all_runs(session.study))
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
