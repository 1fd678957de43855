"""A case with a map: what it says, what its signature covers, and its report."""

import io
import shutil
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from pypdf import PdfReader

from core.actions import annotations, grading, maps, patients, removal, signing, targets
from core.errors import UserError
from core.maps.measured import MeasuredMap
from core.report.export import export
from core.report.pdf.document import report_bytes
from core.report.pdf.options import PatientScope, ReportOptions
from core.results.cases import answer
from core.results.cases.case import Case, Urgency, cases_of
from core.results.cases.signature import Status
from core.results.reader_view import ReaderView
from core.results.reading import read_results
from core.scoring.scoring import score_new_maps
from core.slides.shapes import Category, Drawing, Form, Shape
from core.study.records import MeasurementDetails, Position, TargetDetails, now_utc
from core.study.store import Study
from tests import simulated_maps as simulated
from tests.acts import only, see_maps, unblind

INK = Drawing(Shape.through(Form.LINE, [(1550, 100), (1550, 1400)]), Category.INK, "", "deep")
"""1 mm from the tumor."""


@pytest.fixture(scope="module")
def mapped_folder(trained_folder, tmp_path_factory):
    """P1 has its slide, with ink and an aligned map, and no target."""
    folder = shutil.copytree(trained_folder, tmp_path_factory.mktemp("mapped") / "lab")
    with Study(folder / "trial.study") as study:
        for key in range(1, 13):
            removal.remove_target(study, "AB", key)
        simulated.add_aligned_map(study, "AB", 1, outlined=False, failed=[17])
        annotations.draw(study, "AB", 1, INK)
        score_new_maps(study, "AB")
    return folder


@pytest.fixture
def mapped(mapped_folder, tmp_path):
    with Study(shutil.copytree(mapped_folder, tmp_path / "lab") / "trial.study") as study:
        yield study


def case_of(study, patient=1):
    return Case.of(read_results(study), patient)


def test_a_patient_with_only_a_map_has_a_case_with_its_regions(mapped):
    case = cases_of(read_results(mapped))[0]
    region = case.maps[0].regions[0]
    assert region.area_mm2 == pytest.approx(np.pi * 1.2**2, rel=0.1)
    assert region.to_ink[0].distance_um == pytest.approx(1000, abs=250)
    raman, (*_, regions) = answer.at_a_glance(case)
    assert raman == "Tumor signal on map M1" and case.urgency == Urgency.TUMOR
    assert regions.startswith("Tumor signal on map M1: 1 region, 4.")
    assert regions.endswith("mm from the deep ink.")


def test_a_map_of_no_calls_never_reads_as_all_clear(mapped):
    patient = patients.add_patient(mapped, "AB", "P9")
    blank = simulated.measured_map(9, simulated.grid_mm(4, 4), failed=range(16))
    maps.add_map(mapped, "AB", MeasurementDetails("M2", patient, margin="deep"), blank)
    unscored = case_of(mapped, patient)
    score_new_maps(mapped, "AB")
    scored = case_of(mapped, patient)
    assert answer.raman(unscored) == "Not scored yet"
    assert answer.raman(scored) == "Indeterminate on the deep margin"
    for case in (unscored, scored):
        assert answer.finding(case).endswith("at all of the 16 points of map M2 (deep).")
        assert case.urgency == Urgency.OPEN
        assert "deep" not in answer.not_probed(case) and "medial" in answer.not_probed(case)


def test_a_map_without_a_patient_counts_for_the_slide_that_it_lies_on(mapped):
    maps.edit_map(mapped, "AB", 1, MeasurementDetails("M1"))
    assert [len(case.maps) for case in cases_of(read_results(mapped))] == [1, 0, 0, 0]


def test_signing_needs_the_map_seen_and_another_alignment_outdates_it(mapped):
    reader = mapped.snapshot.reader_named("AB")
    with pytest.raises(UserError, match="has seen all"):
        signing.sign(mapped, reader, case_of(mapped), b"pdf", now_utc())
    see_maps(mapped, reader, [1], "a look")
    signing.sign(mapped, reader, case_of(mapped), b"pdf", now_utc())
    assert Status.of(case_of(mapped)).is_current
    maps.align_map(mapped, reader, 1, 1, simulated.landmarks(slip_px=5))
    assert Status.of(case_of(mapped)).word == "Changed since signing"


def test_results_without_a_map_give_no_case_report_and_none_of_its_outlines(mapped):
    unblind(mapped, "EF", mapped.snapshot.targets)
    limited = ReaderView(mapped, mapped.snapshot.reader_named("EF")).results
    assert limited.rows and not limited.snapshot.annotations
    with pytest.raises(UserError, match="still blind"):
        report_bytes(mapped, limited, ReportOptions(PatientScope(1)))


@pytest.mark.parametrize("coded", [False, True])
def test_the_case_report_has_the_regions_and_the_picture(mapped, coded):
    made = report_bytes(mapped, read_results(mapped), ReportOptions(PatientScope(1), coded=coded))
    pages = PdfReader(io.BytesIO(made)).pages
    text = " ".join(" ".join(page.extract_text().split()) for page in pages)
    assert "Region Area To ink" in text and "from the deep ink" in text
    assert ("M1" in text, "on Slide 1" in text) == (not coded, not coded)
    assert sum(len(page.images) for page in pages) == (1 if coded else 2)


def test_whoever_saw_a_map_is_not_blind_for_targets_that_join_it_later(mapped):
    def is_blind(key):
        grading.grade(mapped, "CD", key, 0)
        return mapped.snapshot.targets[key].grades[-1].blind

    see_maps(mapped, "CD", [1], "a look")
    removal.restore_target(mapped, "AB", 1)
    placed = targets.add_target(mapped, "AB", TargetDetails("no patient"))
    targets.move(mapped, "AB", {placed: Position(1, 900, 700)})
    loose = maps.add_map(mapped, "AB", MeasurementDetails("M2"), simulated.measured_map(2))
    see_maps(mapped, "CD", [loose], "a look")
    maps.align_map(mapped, "AB", loose, 2, simulated.landmarks())
    maps.edit_map(mapped, "AB", loose, MeasurementDetails("M2", 3))
    assert [is_blind(key) for key in (1, placed, 13, 25, 37)] == [False] * 4 + [True]


def test_ink_counts_on_a_slide_that_is_the_patients_only_by_their_map(mapped):
    patients.assign_slide(mapped, "AB", 1, None)
    annotations.draw(mapped, "AB", 1, simulated.disc(radius_px=600))
    assert "tumor on ink" in answer.headline(case_of(mapped))


def test_a_limited_audit_trail_tells_nothing_of_hidden_outlines(mapped, tmp_path):
    annotations.draw(mapped, "CD", 1, simulated.disc(Category.INVASIVE))
    results = read_results(mapped)
    export(mapped, only(results, results.rows), tmp_path / "a.xlsx")
    trail = openpyxl.load_workbook(tmp_path / "a.xlsx")["Audit trail"]
    assert "invasive" not in str(list(trail.values)).lower()


def test_outlines_that_are_blind_on_the_importers_word_are_counted(mapped):
    annotations.take_in(mapped, "CD", 1, [annotations.Imported(simulated.disc())], True)
    assert "1 outline imported after scoring counts as blind" in str(read_results(mapped).remarks)


def test_scattered_calls_are_no_region_and_still_keep_the_case_open(trained):
    speck = np.flatnonzero(~simulated.is_tumor(simulated.grid_mm()))[:2]
    measured = simulated.measured_map()
    is_tumor = simulated.is_tumor(simulated.grid_mm())
    spectra = measured.scan.intensity.copy()
    spectra[is_tumor] = spectra[-1]
    spectra[speck] = measured.scan.intensity[is_tumor][:2]
    patient = patients.add_patient(trained, "AB", "Q")
    specked = MeasuredMap.of(replace(measured.scan, intensity=spectra))
    maps.add_map(trained, "AB", MeasurementDetails("M", patient), specked)
    score_new_maps(trained, "AB")
    case = Case.of(read_results(trained), patient)
    assert not case.maps[0].regions and case.urgency == Urgency.OPEN
    assert answer.finding(case) == (
        "No region of tumor signal on map M. No region on map M, but a tumor signal at 2 scattered "
        "points, in patches under 1 mm²."
    )
