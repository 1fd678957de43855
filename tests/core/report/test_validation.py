"""A whole validation study by command, and its figures per margin and per patient."""

import csv
import json
import shutil
from dataclasses import replace
from itertools import groupby

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from pypdf import PdfReader
from scipy.stats import binomtest

from core.actions import readers, removal, targets
from core.actions.histology import declare_shave, state_histology
from core.actions.patient_details import set_patient_details
from core.demo.spectra import SHIFT_CM
from core.importing.watching.watcher import Watcher
from core.report.exhibits import margins
from core.report.exhibits.base import ExhibitInputs
from core.report.headline import headline
from core.results.reader_view import ReaderView
from core.results.reading import read_results
from core.study.margin_records import PatientDetails
from core.study.store import Study
from main import commands
from tests.acts import unblind
from tests.margin_study import TRAINING, VALIDATION, histology_table, spots_table
from tests.probing import spectrum_of
from tests.simulated import tissue, write_spectrum, write_table


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """Holds the study as it was when locked, when measured, and when validated."""
    folder = tmp_path_factory.mktemp("validation")
    path = folder / "trial.study"

    def run(command, *words, keep_as=None):
        done = CliRunner().invoke(commands, [command, *map(str, (path, *words))])
        assert done.exit_code == 0, done.output
        if keep_as:
            shutil.copy(path, folder / f"{keep_as}.study")

    run("import", spots_table(folder / "training.csv", TRAINING, 0, graded=True))
    run("import", histology_table(folder / "training margins.csv", TRAINING))
    run("train")
    run("lock", keep_as="locked")
    run("import", spots_table(folder / "new.csv", VALIDATION, 1), keep_as="measured")
    table = histology_table(folder / "margins.csv", VALIDATION)
    run("import", table, "--graded-blind", keep_as="validated")
    return folder


@pytest.fixture
def at(stages, tmp_path):
    return lambda stage: shutil.copy(stages / f"{stage}.study", tmp_path / "trial.study")


def summary_of(cli, path, *words):
    return json.loads(cli("summary", path, "--json", *words))


def exported(cli, path):
    cli("export", path, out := path.with_name("out.csv"), "--margins")
    return list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))


def pages(cli, path, *words):
    cli("report", path, out := path.with_name("out.pdf"), *words)
    return [" ".join(page.extract_text().split()) for page in PdfReader(out).pages]


def key_of(study, label):
    return next(key for key, own in study.snapshot.patients.items() if own == label)


def worked_out(rows, positives):
    """Return the truth and the call of each margin, and of each patient."""

    def call(parts):
        tumor, unknown = (sum(int(row[n]) for row in parts) for n in ("tumor_calls", "no_calls"))
        return "tumor" if tumor else "indeterminate" if unknown else "not tumor"

    def counts(row):
        return int(row["targets"]) and row["histology"] in ("positive", "close", "negative")

    def of_patient(own):
        counted = list(filter(counts, own))
        if any(row["histology"] in positives for row in counted):
            return True, call(counted)
        is_positive = any(row["histology"] in positives for row in own)
        return is_positive, "not tumor" if is_positive else call(own)

    assert all(row["call"] == call([row]) for row in rows if counts(row))
    patients = [list(own) for _, own in groupby(rows, lambda row: row["patient"])]
    return {
        "by_margin": [(row["histology"] in positives, call([row])) for row in rows if counts(row)],
        "by_patient": [of_patient(own) for own in patients if any(map(counts, own))],
    }


def assert_same(figures, cases):
    positives = sum(truth for truth, _ in cases)
    others = len(cases) - positives
    found, cleared = cases.count((True, "tumor")), cases.count((False, "not tumor"))
    assert (figures["tumor"], figures["healthy"]) == (positives, others)
    for name, right, total in (
        ("sensitivity", found, positives),
        ("specificity", cleared, others),
        ("accuracy", found + cleared, len(cases)),
        ("ppv", found, found + others - cleared),
        ("npv", cleared, cleared + positives - found),
    ):
        if not total:
            assert figures[name] is None
            continue
        plain = binomtest(right, total).proportion_ci(method="exact")
        assert figures[name]["value"] == pytest.approx(right / total)
        assert (
            figures[name]["low"] <= plain.low + 1e-6 and figures[name]["high"] >= plain.high - 1e-6
        )


def test_the_figures_follow_from_the_exported_rows(cli, at):
    path = at("validated")
    rows, summary = exported(cli, path), summary_of(cli, path)
    new = [row for row in rows if row["cohort"] == "validation"]
    assert {row["patient"] for row in new} == set(VALIDATION)
    for data, own in ((summary, rows), (summary["validation"], new)):
        for unit, cases in worked_out(own, ["positive"]).items():
            assert data[unit].keys() == summary["any_tumor"].keys()
            assert_same(data[unit], cases)
        for unit, cases in worked_out(own, ["positive", "close"]).items():
            assert_same(data["close_as_positive"][unit], cases)


def test_indeterminate_close_unprobed_and_shaved_margins_count_as_they_should(cli, at):
    validation = summary_of(cli, at("validated"))["validation"]
    by_margin, by_patient = validation["by_margin"], validation["by_patient"]
    assert (by_margin["sensitivity"]["value"], by_margin["specificity"]["value"]) == (3 / 5, 9 / 12)
    assert (by_patient["sensitivity"]["value"], by_patient["specificity"]["value"]) == (
        3 / 5,
        1 / 3,
    )
    assert {name: size for name, size in validation["margin_flow"].items() if size} == {
        "not_probed": 1,
        "no_blind_histology": 1,
        "not_assessable": 1,
        "counted": 17,
        "indeterminate": 2,
        "indeterminate_positive": 1,
        "indeterminate_patients": 2,
        "unprobed_positive": 1,
        "patients_positive_only_uncounted": 1,
        "patients_alarmed_only_uncounted": 1,
        "patients_found_elsewhere": 1,
        "shaves": 2,
    }


def test_no_margin_that_is_left_out_or_shaved_flatters_its_patient(cli, at):
    clear, alarm, unprobed = ("f", "negative"), ("t", "negative"), ("", "positive")
    plan = {
        "Found in part": {"medial": ("t", "positive"), "Shave A/medial": ("f", "positive")},
        "Found elsewhere": {"medial": ("n", "positive"), "deep": ("t", "close")},
        "Missed": {"medial": clear, "deep": unprobed},
        "Missed too": {"medial": alarm, "deep": unprobed},
        "Alarm": {"medial": alarm, "Shave A/medial": clear},
        "Alarm too": {"medial": clear, "lateral": ("t", "")},
        "Cleared": {"medial": ("f", "close"), "deep": clear},
        "Cleared too": {"medial": clear, "deep": ("", "close")},
        "Missed as well": {"medial": unprobed, "deep": ("f", "")},
        "Not counted": {"deep": ("t", "")},
    }
    cli("import", path := at("locked"), spots_table(path.with_name("s.csv"), plan, 3))
    cli("import", path, histology_table(path.with_name("h.csv"), plan), "--graded-blind")
    data = summary_of(cli, path)["validation"]
    close = data["close_as_positive"]
    for figures, found, cleared in (
        (data["by_margin"], (1, 3), (6, 9)),
        (data["by_patient"], (2, 5), (2, 4)),
        (close["by_margin"], (2, 5), (5, 7)),
        (close["by_patient"], (2, 7), (0, 2)),
    ):
        assert (figures["tumor"], figures["healthy"]) == (found[1], cleared[1])
        assert figures["sensitivity"]["value"] == found[0] / found[1]
        assert figures["specificity"]["value"] == cleared[0] / cleared[1]
    sensitivity = data["by_patient"]["sensitivity"]
    exact = binomtest(2, 5).proportion_ci(method="exact")
    assert (sensitivity["low"], sensitivity["high"]) == pytest.approx(tuple(exact))
    assert data["by_patient"]["auc"]["value"] <= 0.5
    text = cli("summary", path)
    assert "3 positive margins that nobody probed" in text and "as missed: 3 patients" in text
    assert "left out: 1 patient." in text and text.count("In 1 patient counted as found") == 2
    assert "where close is taken as positive: 1 close margin with no spot." in text


def test_the_export_has_a_row_per_margin_and_reads_back(cli, at):
    path = at("validated")
    rows = {(r["patient"], r["specimen"], r["margin"]): r for r in exported(cli, path)}
    assert rows["V1", "Lump", "medial"]["replaced_by"] == "Shave A"
    assert rows["V1", "Shave A", "medial"]["replaces_specimen"] == "Lump"
    assert rows["V2", "Lump", "deep"]["invasive_mm"] == "<1"
    unprobed = rows["V4", "Lump", "deep"]
    assert (unprobed["targets"], unprobed["p_tumor"], unprobed["call"]) == ("0", "", "")
    before = summary_of(cli, path)["validation"]
    cli("import", path, path.with_name("out.csv"))
    assert summary_of(cli, path)["validation"] == before
    for words in ([], ["--margins"]):
        cli("export", path, book := path.with_name("out.xlsx"), *words)
        assert openpyxl.load_workbook(book)["Margins"].max_row == len(rows) + 1
    assert ".csv or .xlsx" in cli("export", path, "a.geojson", "--margins", status=1)
    assert "only one" in cli("export", path, "a.csv", "--margins", "--maps", status=2)


def test_the_summary_and_page_one_lead_with_the_validation_and_its_flow(cli, at):
    path = at("validated")
    report = pages(cli, path)
    assert "right, per spot in training patients" in " ".join(report)
    for text in (cli("summary", path), report[0]):
        said = ["Validation on 8 patients", "Per margin: sensitivity 60.0% (", "Per patient: sens"]
        said += ["Not counted: 1 positive margin that nobody probed", "more positive margins"]
        places = [text.index(words) for words in said]
        assert places == sorted(places) and "out of date" not in text
        assert "per spot, against" not in text[: places[0]] and "are per spot" not in text
    wide, narrow = (summary_of(cli, path, "--width", w)["validation"]["needed"] for w in (30, 10))
    assert 0 < wide["more_positive_margins"] < narrow["more_positive_margins"]


def test_margins_measured_at_the_bench_count_unless_their_reader_watched(cli, at, monkeypatch):
    path = at("locked")
    (folder := path.with_name("bench")).mkdir()
    run, called = Watcher.run, set()

    def measure_two(watcher, tell):
        def told(news):
            called.update([news.target] if news and news.target else [])
            if len(called) == 2:
                raise KeyboardInterrupt

        write_spectrum(folder / "medial_1.txt", spectrum_of("tumor"))
        write_spectrum(folder / "lateral_1.txt", spectrum_of("fat"))
        run(watcher, told)

    monkeypatch.setattr(Watcher, "run", measure_two)
    cli("watch", path, folder, "--patient", "V1", "--reader", "Operator")
    plan = {"V1": {"medial": ("t", "positive"), "lateral": ("f", "negative")}}
    table = histology_table(path.with_name("margins.csv"), plan, specimen="")
    for reader, counted in (("Operator", 0), ("Pathologist", 2)):
        cli("import", path, table, "--reader", reader, "--graded-blind")
        assert summary_of(cli, path)["validation"]["margin_flow"]["counted"] == counted
    assert "1 of 1 positive margins found, 1 of 1 others" in pages(cli, path)[0]


def test_stopping_the_calls_takes_no_miss_out_of_the_validation(cli, at):
    before = summary_of(cli, path := at("validated"))["validation"]
    band = np.exp(-(((SHIFT_CM - 1180) / 8) ** 2))
    inked = (
        spectrum.intensity + band * spectrum.intensity.max() for spectrum in tissue(1, 40, 3)[0]
    )
    rows = [[f"X{number}", "X", *counts] for number, counts in enumerate(inked)]
    cli(
        "import",
        path,
        write_table(path.with_name("x.csv"), [["target", "patient", *SHIFT_CM.round(3)], *rows]),
    )
    after = summary_of(cli, path)
    assert after["model"]["stopped"] and after["validation"]["by_margin"] == before["by_margin"]


def test_until_the_validation_counts_the_held_out_margins_lead(cli, at):
    text = cli("summary", at("measured"))
    assert (
        "Held out by patient, in 5 training patients" in text
        and "grades: 8 validation patients" in text
    )


def test_a_validation_by_spot_says_how_many_of_its_spots_were_indeterminate(cli, at):
    path, plan = at("locked"), {"V1": {"medial": ("tfn", "")}}
    cli("import", path, spots_table(path.with_name("s.csv"), plan, 1, graded=True))
    leading = cli("summary", path).partition("Targets by P(tumor)")[0]
    assert "Validation on 1 patient " in leading and "Per spot: sensitivity" in leading
    assert "Targets counted: 2 of 3. Left out: indeterminate, 1." in leading


def test_before_any_histology_the_summary_says_what_a_specificity_per_spot_means(cli, trained_path):
    summary = summary_of(cli, trained_path)
    assert summary["by_margin"] is summary["by_patient"] is summary["validation"] is None
    alarms = 1 - summary["any_tumor"]["specificity"]["value"] ** 6
    for text in (cli("summary", trained_path), " ".join(pages(cli, trained_path))):
        assert "These figures are per spot" in text
        assert f"false alarm in {alarms:.0%} of healthy cases with 6 spots" in text
    assert "no margin to export" in cli("export", trained_path, "a.csv", "--margins", status=1)


def test_exporting_the_margins_fixes_them_as_they_were_seen(cli, at):
    path = at("validated")
    exported(cli, path)
    before = summary_of(cli, path)["validation"]
    with Study(path) as study:
        state_histology(study, "CD", key_of(study, "V2"), "Lump", "medial", "negative")
        removal.remove_patient(study, "CD", key_of(study, "V3"))
        declare_shave(study, "CD", key_of(study, "V6"), "Shave A", "Lump", "deep")
    after = summary_of(cli, path)["validation"]
    assert [after[unit] for unit in ("by_margin", "by_patient")] == [
        before["by_margin"],
        before["by_patient"],
    ]


def test_histology_that_is_imported_after_scoring_is_no_reference_by_itself(cli, at, stages):
    cli("import", path := at("measured"), stages / "margins.csv")
    assert summary_of(cli, path)["validation"]["margin_flow"]["counted"] == 0
    row = next(row for row in exported(cli, path) if row["patient"] == "V7")
    assert (row["histology"], row["final_histology"]) == ("", "positive")


def test_whatever_leaves_the_validation_unseen_is_reported(cli, at):
    with Study(path := at("validated")) as study:
        removal.remove_patient(study, "CD", key_of(study, "V3"))
        alarm = next(t for t in study.snapshot.targets.values() if t.label.startswith("V6"))
        moved = replace(alarm.details, patient=key_of(study, "T1"))
        targets.edit_target(study, "CD", alarm.key, moved)
    text = cli("summary", path)
    assert "not counted: 4 measurements" in text and "from before it: 1 measurement." in text


def test_retraining_after_an_unlock_keeps_the_first_validation_in_the_report(cli, at):
    path = at("validated")
    first = summary_of(cli, path)
    cli("unlock", path, "--reason", "Too many misses")
    assert summary_of(cli, path)["validation"] == first["validation"]
    assert "to find 80% of positive margins" in cli("train", path, "--margin-sensitivity", 80)
    cli("lock", path)
    cli("import", path, spots_table(path.with_name("w.csv"), {"W1": VALIDATION["V2"]}, 2))
    now = summary_of(cli, path)
    assert now["model"]["threshold"] != 0.5 and now["validation"]["patients"] == 1
    assert now["validation"]["by_margin"]["tumor"] == 0
    fingerprint = first["model"]["fingerprint"]
    assert now["earlier_validations"] == [{"fingerprint": fingerprint, **first["validation"]}]
    for text in (cli("summary", path), pages(cli, path)[0]):
        assert "Too many misses" in text and "3 of 5 positive margins found" in text
        assert "not counting 1 positive margin that nobody probed" in " ".join(text.split())
        assert f"({fingerprint}) was replaced after it had scored 8 validation patients" in text
    assert "Too many misses" not in " ".join(pages(cli, path, "--coded"))


def test_a_threshold_by_margin_needs_margins(cli, trained_path):
    assert "positive margins" in cli("train", trained_path, "--margin-sensitivity", 90, status=1)
    both = "--margin-sensitivity", 90, "--sensitivity", 90
    assert "only one" in cli("train", trained_path, *both, status=2)


def test_patient_details_describe_the_cohorts_and_split_the_accuracy(at):
    with Study(at("validated")) as study:
        for label, operation in (("V1", "Wide"), ("V7", "wide"), ("V2", "Other"), ("T1", "Wide")):
            set_patient_details(study, "AB", key_of(study, label), PatientDetails(operation))
        inputs = ExhibitInputs(read_results(study), None, [])
    assert margins.who(inputs).table.rows == [
        ["Patients", "", "8", "5"],
        ["Operation", "Other", "1 (12%)", "0 (0%)"],
        ["", "Wide", "2 (25%)", "1 (20%)"],
        ["", "not given", "5 (62%)", "4 (80%)"],
    ]
    split = [(row[1], row[3], row[4].split()[0]) for row in margins.by_details(inputs).table.rows]
    assert split == [
        ("Other", "1 / 2", "0.0%"),
        ("Wide", "3 / 2", "100.0%"),
        ("not given", "1 / 8", "0.0%"),
    ]


def test_a_coded_report_has_the_same_figures_and_nothing_that_was_typed(cli, at):
    with Study(path := at("validated")) as study:
        patient = key_of(study, "V1")
        set_patient_details(study, "AB", patient, PatientDetails("By Secret", "left", "Secret's"))
        set_patient_details(study, "AB", key_of(study, "V2"), PatientDetails("by secret"))
        state_histology(study, "Dr Secret", patient, "Secret node", "secret edge", "positive")
        declare_shave(study, "AB", patient, "Secret shave", "Secret node", "secret edge")
    plain, coded = pages(cli, path), pages(cli, path, "--coded")

    def figures(page):
        return page[page.index("Validation on") : page.index("Which margins count")]

    assert figures(coded[0]) == figures(plain[0]) and "Secret" in " ".join(plain)
    assert "operation 1 2 (25%)" in " ".join(coded)
    text = " ".join(coded + pages(cli, path, "--coded", "--patient", "V1")).lower()
    assert not any(word in text for word in ("secret", "lump", "shave a ", "v1"))


def test_a_reader_gets_figures_only_of_the_patients_whom_they_have_been_shown(at):
    with Study(at("validated")) as study:
        reader = readers.sign_in(study, "EF")
        assert headline(ReaderView(study, reader).results) is None
        own = [t.key for t in study.snapshot.targets.values() if t.label.startswith("V7")]
        unblind(study, reader, [*own, own[0] - 1])
        found = headline(ReaderView(study, reader).results)
    assert "on 1 patient " in found.title and found.figures[0].accuracy.tumor == 2
