"""The summary, the export and the exhibits, as made from the one table."""

import csv
import json
from dataclasses import replace

import openpyxl
import pytest

from core.actions import grading, patients, targets
from core.report.exhibits.base import HEADER, ExhibitInputs, NotApplicable
from core.report.exhibits.catalog import EXHIBITS, offered
from core.report.export import export
from core.report.style import new_figure
from core.report.summary import summary_data, summary_lines
from core.results.evidence import Evidence
from core.results.reading import read_results
from core.results.runs import all_runs
from tests.acts import only
from tests.made_up import results_of, row


def exported(study, results, path):
    export(study, results, path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def built(name, study, results):
    exhibit = EXHIBITS[name].build(
        ExhibitInputs(results, Evidence(study, results.snapshot, results.run), all_runs(study))
    )
    if exhibit.draw:
        exhibit.draw(new_figure())
    return exhibit


def made_up(study, rows):
    return results_of(rows, read_results(study).run)


def test_ids_that_look_like_numbers_or_gaps_stay_text(trained, tmp_path):
    patients.rename_patient(trained, "AB", 1, "007")
    for key, label in ((1, "NA"), (2, "1e3"), (3, "None")):
        details = replace(trained.snapshot.targets[key].details, label=label)
        targets.edit_target(trained, "AB", key, details)
    results = read_results(trained)
    rows = exported(trained, results, tmp_path / "a.csv")
    export(trained, results, tmp_path / "a.xlsx")
    sheet = list(openpyxl.load_workbook(tmp_path / "a.xlsx")["Targets"].values)
    expected = [("1e3", "007"), ("NA", "007"), ("None", "007")]
    assert [(one["target"], one["patient"]) for one in rows[:3]] == expected
    assert [cells[:2] for cells in sheet[1:4]] == expected
    assert {one["quintile"] for one in rows} == {"0", "100"} and rows[0]["bin"] in "12345"
    assert rows[0]["final_quintile"] == rows[0]["excluded"] == rows[0]["tissue"] == ""
    assert rows[0]["model_fingerprint"].removeprefix("'") == results.model.fingerprint
    highest = max(float(rows[0][name]) for name in ("p_fp", "p_hw", "p_fphw"))
    assert float(rows[0]["p_panel"]) == highest and "p_combined" in rows[0]
    later = list(rows[0])[list(rows[0]).index("p_panel") + 1 :]
    assert "p_logistic" in later and later[-1] == "cohort"


def test_limited_results_tell_nothing_of_the_other_targets(trained, tmp_path):
    def everything_shown():
        results = only(read_results(trained), range(1, 13))
        export(trained, results, tmp_path / "a.xlsx")
        book = openpyxl.load_workbook(tmp_path / "a.xlsx")
        tables = []
        for entry in offered(results):
            try:
                tables.append(built(entry.id, trained, results).table)
            except NotApplicable:
                continue
        assert {key for t in tables for keys in t.targets.values() for key in keys} <= {
            *results.rows
        }
        return [list(sheet.values) for sheet in book], summary_data(results), tables

    grading.grade(trained, "CD", 47, 25)  # so that the warning of changed grades stays the same
    before = everything_shown()
    grading.grade(trained, "CD", 47, 75)
    assert everything_shown() == before
    assert {cells[5] for cells in before[0][1][1:]} <= {"P1", None}


def test_the_summary_leads_with_any_tumor_and_gives_the_pure_fields_the_same_keys(trained):
    rows = [row([100], 0.9), row([25], 0.2), row([0], 0.1), row([], 0.1)]
    results = made_up(trained, rows)
    data, text = json.loads(json.dumps(summary_data(results))), "\n".join(summary_lines(results))
    assert data["any_tumor"].keys() == data["accuracy"].keys()
    assert [data[kind]["sensitivity"]["value"] for kind in ("any_tumor", "accuracy")] == [0.5, 1]
    assert data["any_tumor"]["npv"]["value"] == 0.5 and sum(data["flow"].values()) == 4
    assert text.index("Any tumor") < text.index("Pure fields") and results.model.title in text
    assert "Targets counted: 3 of 4. Left out: no blind grade, 1." in text
    table = built("accuracy", trained, results).table
    missed = [cells[0] for cells in table.rows].index("Missed tumor")
    assert table.rows[missed][1:] == ["1", "0"] and table.targets_at(missed, 1) == [2]


def test_the_roc_figure_marks_the_calls_that_were_made(trained):
    rows = [row([100], 0.9), row([100], 0.4), row([0], 0.6), *[row([0], 0.1)] * 3]
    built("roc", trained, made_up(trained, rows)).draw(figure := new_figure())
    assert figure.axes[0].lines[-1].get_xydata().tolist() == [[0.25, 0.5]]


def test_accuracy_per_patient_shows_where_the_mistakes_are(trained):
    rows = [row([50], 0.1), row([0], 0.1), row([100], 0.9, patient=2)]
    table = built("per_patient", trained, made_up(trained, rows)).table
    shown = [[cell.partition(" (")[0] for cell in cells] for cells in table.rows]
    assert shown == [
        ["P1", "1 / 1", "0.0%", "100.0%", "50.0%"],
        ["P2", "1 / 0", "100.0%", "", "100.0%"],
    ]
    assert table.targets_at(0, 0) == [1, 2]


def test_bins_are_shown_by_range_and_color(trained):
    table = built("quintile_by_bin", trained, read_results(trained)).table
    assert table.header[1:6] == ["0–0.2", "0.2–0.4", "0.4–0.6", "0.6–0.8", "0.8–1.0"]
    assert len({table.swatches[HEADER, column] for column in range(1, 6)}) == 5


def test_the_reader_by_reader_table_leads_to_its_targets(trained):
    results = made_up(trained, [row([0, 0]), row([0, 50]), row([0, 50]), row([100, 75])])
    table = built("reader_by_reader", trained, results).table
    assert table.rows[0] == ["AB gave 0% tumor", "CD gave:", "1", "0", "2", "0", "0"]
    assert table.targets_at(0, 4) == [2, 3] and table.targets_at(4, 5) == [4]


def test_agreement_is_not_measured_without_the_fields_that_wait_for_a_consensus(trained):
    results = made_up(trained, [row([0, 0]), row([100, 100]), row([0, 50]), row([0])])
    assert built("agreement", trained, only(results, [1, 2, 3])).table.rows[0][2:4] == ["3", "1"]
    with pytest.raises(NotApplicable, match="overstate"):
        built("agreement", trained, only(results, [1, 2]))


def test_mistakes_are_counted_by_tissue_type(trained):
    rows = [
        *(row([0], p, tissue="stroma") for p in (0.9, 0.8, 0.1)),
        row([50], 0.2, tissue="NA"),
        row([0], 0.1),
    ]
    table = built("by_tissue", trained, made_up(trained, rows)).table
    assert [cells[:5] for cells in table.rows] == [
        ["stroma", "3", "2 of 3", "2 of 3", ""],
        ["NA", "1", "0 of 1", "", "1 of 1"],
        ["(not given)", "1", "0 of 1", "0 of 1", ""],
    ]
    assert table.targets_at(0, 3) == [1, 2]


def test_tissue_types_lines_and_readers_stay_out_of_sight_until_there_are_some(trained):
    later = {"by_tissue", "tissue_means", "lines", "agreement", "reader_by_reader"}
    assert not later & {entry.id for entry in offered(read_results(trained))}
    for key in range(1, 5):
        grading.set_tissue(trained, "AB", key, "fat")
        grading.grade(trained, "CD", key, 0)
    results = only(read_results(trained), range(1, 5))
    assert later <= {entry.id for entry in offered(results)}
    assert list(built("tissue_means", trained, results).table.header[1:]) == ["fat mean", "fat sd"]
    distances = [cells[3] for cells in built("lines", trained, results).table.rows]
    assert distances == pytest.approx([0, 1.8, 3.6, 5.4])
