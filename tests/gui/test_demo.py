from collections import Counter

import numpy as np
from pypdf import PdfReader
from PyQt6.QtWidgets import QLabel

from core.demo.cohort import SECOND_READER
from core.report.exhibits.base import ExhibitInputs
from core.report.exhibits.catalog import offered
from core.report.headline import headline
from core.report.pdf.document import write_report
from core.report.pdf.options import ReportOptions
from core.report.style import new_figure
from core.results import evaluation
from core.results.margins import counted_margins
from core.results.progress import progress_by_patient
from core.results.runs import all_runs
from core.review.calls import Call
from core.review.field_picture import field_picture
from core.slides.identity import open_slide
from tests.acts import viewers


def test_the_demo_has_a_validation_to_show_and_work_of_every_kind_to_do(user, tmp_path):
    user.choose("Open the simulated demo")
    session, results = user.session, user.results
    counts = results.counts
    assert (counts.targets, counts.patients, counts.slides) == (248, 13, 6)
    assert "simulated" in user.window.windowTitle() and user.window.view.page_name == "patients"
    check_validation(results)
    steps = {line.listed.label: line.next_step for line in progress_by_patient(session.view)}
    assert steps["Sim 6"] is steps["Sim 7"] is None and steps["Sim 1"].words.startswith("Review")
    assert [steps[label].words for label in ("Sim 5", "Sim 8", "Sim 13")] == [
        "Grade 12 fields",
        "Sign",
        "Enter the margins",
    ]
    assert session.view.hidden().for_consensus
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
    problems = Counter(row.opinion.problem.split(" on the")[0] for row in results.rows.values())
    assert (problems["Blue ink"], problems["Blood"]) == (3, 4)  # every dirty spot that was made
    assert problems[""] == counts.targets - 8  # and one acquisition failed
    check_dirty_spots(user)
    check_cases(user)


def check_validation(results):
    snapshot = results.snapshot
    assert snapshot.lock and headline(results).title.startswith("Validation")
    assert len(snapshot.signatures) == 2 and len(snapshot.patient_details) == 13
    margins = [m for m in counted_margins(results) if m.patient not in snapshot.lock.patients]
    assert {margin.call for margin in margins} == {*Call, None}
    stated = [margin.histology for margin in margins if margin.histology.own]
    assert {each.reference.histology.value for each in stated} == {"positive", "close", "negative"}
    assert {snapshot.readers[key] for each in stated for key in each.own} == {SECOND_READER}
    assert [margin.specimen for margin in margins if margin.replaces] == ["medial shave"]
    (repeated,) = [margin for margin in margins if any(margin.repeat_of.values())]
    assert repeated.call is Call.NO_TUMOR


def check_tissue_types(results):
    calls = {}
    for row in results.rows.values():
        if row.target.details.tissue and row.p_tumor is not None:
            calls.setdefault(row.target.details.tissue, []).append(row.opinion.call)
    assert set(calls) == {"fat", "stroma", "invasive"}  # and no call under ink
    assert np.mean(calls["invasive"]) > 0.8 and np.mean(calls["fat"]) < 0.2


def check_dirty_spots(user):
    user.press("Ctrl+2")
    user.settle()
    user.press("G")
    dirty = [row for row in user.page.list.rows if row.opinion and row.opinion.misfit]
    assert {row.opinion.misfit.contaminant for row in dirty} == {"Blood", "Blue ink"}
    for row in dirty:
        user.page.go_to(row.key)
        shown = [one.text() for one in user.page.findChildren(QLabel) if one.isVisible()]
        assert any(f"{row.opinion.misfit.contaminant} on the surface?" in text for text in shown)
        assert user.session.view.evidence.residual(row).max() > 0


def check_cases(user):
    user.open_case("Sim 9")
    user.settle()
    finished = user.page.current.case
    assert finished.label == "Sim 9" and finished.has_photo
    assert min(finished.ink, key=lambda one: one.distance_um).margin == "medial"
    (scored,) = user.results.maps.values()
    assert user.session.reader in viewers(scored.record)
    calls = scored.scores.p_tumor > 0.5
    assert calls[scored.labels == 1].mean() > 0.9 and calls[scored.labels == 0].mean() < 0.1
    user.open_case("Sim 13")
    assert user.page.current.case is None and user.page.panel.isVisible()
