import csv
import json
import re
import shutil

import numpy as np
import openpyxl
import pytest
from pypdf import PdfReader

from core.actions import grading, patients, targets
from core.errors import Cancelled, UserError
from core.models.settings import Settings
from core.report import fonts
from core.report.exhibits.base import ExhibitInputs
from core.report.exhibits.catalog import EXHIBITS
from core.report.exhibits.saving import save_exhibit
from core.report.export import export
from core.report.pdf.document import write_report
from core.report.pdf.options import FULL, ReportOptions, ReportSection, Selection
from core.results.evidence import Evidence
from core.results.reading import read_results
from core.results.runs import all_runs
from core.review.flags import Flag
from core.review.worklist import FLAG_WORDS
from core.scoring.training import train_study
from core.study.records import TargetDetails
from core.study.store import Study
from tests.acts import decide, unplace

NOTE = "=1+1 <b>bold</b> & <img src='x'/> $x^2$ Ελένη Иванова Zoë"
ODD_ID, ODD_PATIENT = "=HYPERLINK(1)", "<i>Müller</i>"


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def pages_of(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


@pytest.fixture(scope="module")
def reviewed(trained_folder, tmp_path_factory):
    folder = shutil.copytree(trained_folder, tmp_path_factory.mktemp("report") / "lab")
    with Study(folder / "trial.study") as study:
        patients.rename_patient(study, "Δρ. Петров", 1, ODD_PATIENT)
        targets.edit_target(study, "Δρ. Петров", 6, TargetDetails(ODD_ID, 1))
        decide(study, "Δρ. Петров", 6, 75, "grade wrong", NOTE)
        decide(study, "Δρ. Петров", 18, None, "other", "Long. " * 2500 + "x" * 400 + " The end.")
        yield study


@pytest.fixture(scope="module")
def report(reviewed):
    write_report(
        reviewed,
        read_results(reviewed),
        path := reviewed.path.with_suffix(".pdf"),
        ReportOptions(None, FULL),
    )
    return path


def test_the_pdf_has_the_same_numbers_as_the_csv(reviewed, report, tmp_path):
    export(reviewed, read_results(reviewed), tmp_path / "a.csv")
    rows, pages = read_csv(tmp_path / "a.csv"), pages_of(report)
    assert len(rows) == 48
    for row in rows:
        target = row["target"].removeprefix("'")
        start = re.escape(f"{target} {row['patient']} {row['quintile']}% ")
        numbers = r"(\d\.\d{3}) (No tumor signal|Tumor signal) ((?:\d\.\d{3} ){5})"
        line = re.search(start + r"(?:75% |excluded )?" + numbers, " ".join(pages))
        printed = [line[1], *line[3].split()]
        assert (line[2] == "Tumor signal") == (float(row["p_tumor"]) > 0.5)
        names = "p_tumor", "p_fp", "p_hw", "p_fphw", "p_spectrum", "v_er"
        assert list(map(float, printed)) == pytest.approx(
            [float(row[n]) for n in names], abs=0.000501
        )
        own = [page for page in pages if f"Target {target}, patient" in page]
        assert len(own) == bool(row["flags"] or row["reason"])
        assert all(
            f"{line[2]} Probability of tumor {printed[0]}" in page
            and f"(V_ER {printed[5]}," in page
            for page in own
        )
    waiting = sum(bool(row["flags"]) and not row["reason"] for row in rows)
    work = int(re.search(r"What is still open (\d+) targets? to review", pages[0])[1])
    lesser = re.search(r"(\d+) targets? with a lesser flag", pages[0])
    assert work + (int(lesser[1]) if lesser else 0) == waiting


def test_every_page_is_numbered_and_marked_and_no_slide_file_is_named(report):
    pages, reader = pages_of(report), PdfReader(report)
    assert all(
        "Research use only" in page and f"Page {n}" in page for n, page in enumerate(pages, 1)
    )
    everything = " ".join(pages).encode() + report.read_bytes()
    assert not any(secret in everything for secret in (b"Private_", b"MRN12345", b"SecretHospital"))
    assert {"Slides", "All targets", "Methods"} <= {
        item.title for item in reader.outline if not isinstance(item, list)
    }
    assert any("Raman shift" in page and not reader.pages[n].images for n, page in enumerate(pages))


def test_a_flag_that_the_model_cannot_raise_is_not_counted_as_zero(trained, tmp_path):
    train_study(trained, "AB", Settings(grid_end_cm=1800))
    write_report(
        trained,
        read_results(trained),
        tmp_path / "a.pdf",
        ReportOptions(None, {ReportSection.FLAGGED}),
    )
    text = " ".join(pages_of(tmp_path / "a.pdf"))
    assert f"{FLAG_WORDS[Flag.DISAGREEMENT]} n/a" in text and "indeterminate 0" in text


def test_users_text_prints_literally_and_a_long_note_wraps(report):
    text = " ".join(pages_of(report))
    assert all(part in text for part in (NOTE, ODD_ID, ODD_PATIENT, "Δρ. Петров", "The end."))
    assert text.partition("Targets, one by one")[2].count("Long.") == 2500


def test_chinese_prints_in_an_installed_font(trained, tmp_path):
    if fonts.font_for("王") is None:
        pytest.skip("no font with Chinese characters is installed")
    targets.edit_target(trained, "王小明", 6, TargetDetails("样本六", 1))
    decide(trained, "王小明", 6, 0, "other", "切片太深")
    write_report(
        trained,
        read_results(trained),
        tmp_path / "a.pdf",
        ReportOptions(Selection([6]), paper="Letter"),
    )
    text = " ".join(pages_of(tmp_path / "a.pdf"))
    assert all(part in text for part in ("王小明", "样本六", "切片太深"))
    assert tuple(PdfReader(tmp_path / "a.pdf").pages[0].mediabox[2:]) == (612, 792)


def test_a_patients_report_names_no_other_patient(cli, reviewed, tmp_path):
    cli("report", reviewed.path, tmp_path / "a.pdf", "--patient", "P3", "--full")
    text = " ".join(pages_of(tmp_path / "a.pdf"))
    assert set(re.findall(r"\bT(\d+)", text)) == set(map(str, range(25, 37)))
    assert not re.search(r"Müller|\bP[24]\b", text)
    assert 'no patient "P9"' in cli(
        "report", reviewed.path, tmp_path / "b.pdf", "--patient", "P9", status=1
    )


def test_an_id_or_note_is_never_a_formula(reviewed, tmp_path):
    for name in ("a.csv", "a.xlsx"):
        export(reviewed, read_results(reviewed), tmp_path / name)
    row = next(row for row in read_csv(tmp_path / "a.csv") if row["final_quintile"])
    assert (row["target"], row["note"], row["final_quintile"]) == (f"'{ODD_ID}", f"'{NOTE}", "75")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    cells = [cell for sheet in book for line in sheet.iter_rows() for cell in line]
    assert {ODD_ID, NOTE} <= {cell.value for cell in cells} and all(
        c.data_type != "f" for c in cells
    )
    assert book["Audit trail"].max_row == 1 + len(reviewed.audit_trail())


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_importing_an_export_changes_nothing(cli, trained_path, tmp_path, name):
    with Study(trained_path) as study:
        targets.edit_target(study, "AB", 6, TargetDetails(ODD_ID, 1))
    cli("export", trained_path, tmp_path / name)
    assert "Nothing new" in cli("import", trained_path, tmp_path / name)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.pdf"])
def test_a_cancelled_export_leaves_the_old_file_and_no_other(reviewed, tmp_path, name):
    def impatient(done, doing):
        if done > 0.05:
            raise Cancelled

    (path := tmp_path / name).write_text("old")
    with pytest.raises(Cancelled):
        if name == "a.pdf":
            write_report(reviewed, read_results(reviewed), path, ReportOptions(), impatient, True)
        export(reviewed, read_results(reviewed), path, impatient, [path])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(UserError, match="Could not write"):
        export(reviewed, read_results(reviewed), tmp_path / "nowhere" / "a.csv")


def test_positions_survive_geojson_on_a_slide_with_nonzero_bounds(cli, trained_path, tmp_path):
    with Study(trained_path) as study:
        study._db.execute("UPDATE slides SET left_px = 120, top_px = 80")
    assert cli("export", trained_path, tmp_path / "fields.geojson").count("Wrote") == 4
    first = json.loads((tmp_path / "fields-slide-1.geojson").read_text())["features"][0]
    corners = np.array(first["geometry"]["coordinates"][0][:4])
    assert corners.mean(axis=0).tolist() == [300 - 120, 250 - 80] and np.ptp(
        corners, axis=0
    ).tolist() == [250, 250]
    assert {"quintile", "p_tumor", "v_er"} <= first["properties"]["measurements"].keys()
    with Study(trained_path) as study:
        before = {key: target.position for key, target in study.snapshot.targets.items()}
        for key in before:
            unplace(study, "AB", key)
    cli("import", trained_path, *tmp_path.glob("*.geojson"))
    (tmp_path / "points.tsv").write_text("x\ty\tname\t\n10.5\t20\tT13\n")
    with Study(trained_path) as study:
        assert {key: target.position for key, target in study.snapshot.targets.items()} == before
    cli("import", trained_path, tmp_path / "points.tsv", "--replace")
    with Study(trained_path) as study:
        moved = study.snapshot.targets[13].position
        assert (moved.slide, moved.x_px, moved.y_px) == (2, 130.5, 100)


def test_unproven_clusters_are_never_presented_as_tumor(trained, tmp_path):
    for key in range(1, 40):
        grading.grade(trained, "CD", key, 50)
    train_study(trained, "AB", Settings(labels="kmeans"))
    export(trained, read_results(trained), tmp_path / "a.csv")
    for row in read_csv(tmp_path / "a.csv"):
        assert row["probability_of"] == "lipid-poor cluster" and row["p_fp"]
        assert row["p_tumor"] == row["bin"] == row["call"] == row["p_outlier"] == ""
    write_report(trained, read_results(trained), tmp_path / "a.pdf", ReportOptions(Selection([2])))
    text = " ".join(pages_of(tmp_path / "a.pdf"))
    assert "Probability of lipid-poor cluster" in text and not re.search(
        r"Probability of tumor \d|called tumor\b(?! at)", text
    )


@pytest.mark.parametrize("title", ["roc", "quintile_by_bin"])
def test_an_exhibit_saves_as_png_svg_and_csv(reviewed, tmp_path, title):
    results = read_results(reviewed)
    exhibit = EXHIBITS[title].build(
        ExhibitInputs(
            results, Evidence(reviewed, results.snapshot, results.run), all_runs(reviewed)
        )
    )
    for suffix in ("png", "svg", "csv"):
        save_exhibit(title, exhibit, tmp_path / f"a.{suffix}", simulated=False)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG") and "<svg" in (
        tmp_path / "a.svg"
    ).read_text("utf-8")
    assert len(read_csv(tmp_path / "a.csv")) == len(exhibit.table.rows) > 4


def test_over_200_targets_are_listed_only_in_the_full_report(trained, tmp_path):
    def words(options):
        write_report(trained, read_results(trained), tmp_path / "a.pdf", options, overwrite=True)
        return " ".join(pages_of(tmp_path / "a.pdf"))

    with trained.edit("AB"):
        for number in range(len(trained.snapshot.targets), 200):
            targets.add_target(trained, "AB", TargetDetails(f"Extra{number}", 1))
    assert ReportSection.TARGETS in ReportOptions().sections_for(read_results(trained))
    targets.add_target(trained, "AB", TargetDetails("Last", 1))
    usual = words(ReportOptions())
    assert "The list of all 201 targets is left out" in usual and "Extra199" not in usual
    assert ReportSection.TARGETS in ReportOptions(sections=FULL).sections_for(read_results(trained))
    asked_for = words(ReportOptions(sections=frozenset({ReportSection.TARGETS})))
    assert "Extra199" in asked_for and "The list of all" not in asked_for
