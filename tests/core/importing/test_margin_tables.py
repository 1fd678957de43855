"""Tables of margins and of patients' details."""

import openpyxl
import pytest

from core.actions.histology import state_histology
from core.errors import UserError
from core.results.margins import counted_margins
from core.results.reading import read_results
from core.review.findings import parse_distance
from core.study.margin_records import PatientDetails
from core.study.store import Study
from tests.acts import unblind
from tests.core.importing.lab import Lab
from tests.probing import OPERATOR, Probing

HEADER = "patient,specimen,margin,histology,invasive_mm,dcis_mm,replaces_margin\n"
NOTHING_NEW = "Nothing new"


@pytest.fixture
def lab(tmp_path, cli):
    lab = Lab(tmp_path)
    lab.spectra("data/P1/deep/1.txt", "data/P1/medial/1.txt", "data/007/specimen A/medial/1.txt")
    lab.spectra("data/P3/specimen A/medial/1.txt", "data/P3/specimen B/medial/1.txt")
    cli("import", lab.study, lab / "data", "--patients-from-folders")
    return lab


@pytest.fixture
def run(lab, cli):
    def run(text, *options, status=0):
        return cli("import", lab.study, lab.write("m.csv", text), *options, status=status)

    return run


def margins_in(path):
    with Study(path, write=False) as study:
        label = study.snapshot.patient_label
        margins = counted_margins(read_results(study))
        return {f"{label(m.patient)}/{m.specimen}/{m.name}": m for m in margins}


def references(path):
    margins = margins_in(path).items()
    return {name: m.histology.reference.words for name, m in margins if m.histology.reference}


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        *[(text, "under 1 mm") for text in ("<1", "< 1 mm", "less than 1mm", "＜1", "<0.1 cm")],
        *[(text, "0.5 mm") for text in ("0,5", ".5", "0,500", "500 µm", "5.0E-01")],
        *[(text, "on ink") for text in ("On ink", "0", "0,0 mm")],
        *[(text, None) for text in ("", "n/a", "-", "no tumor")],
        (">10", "over 10 mm"),
        (">= 2", "at least 2 mm"),
        ("2 MM", "2 mm"),
    ],
)
def test_distances_as_typed(typed, words):
    distance = parse_distance(typed)
    assert (distance and distance.words) == words
    assert not distance or parse_distance(distance.text) == distance


@pytest.mark.parametrize("typed", ["-1", "−0,5", "<0", "1-2", "01.Mai", "1,500 µm", "2000", "inf"])
def test_what_is_no_distance_is_refused(typed):
    with pytest.raises(UserError):
        parse_distance(typed)


def test_a_table_of_margins_is_imported_once(lab, run):
    table = HEADER + (
        'P1,Lumpectomy,Posterior margin,Positive,on ink,"0,5",\n'
        "P1,Lumpectomy,medial,close,<1,,\n"
        "P1,Lumpectomy,lateral,,,,\n"
        "P1,Extra,,negative,>10,,deep\n"
        "007,,medial,not assessable,,,\n"
    )
    assert "Added 4 margin findings and 1 shave." in run(table)
    assert references(lab.study) == {
        "007/A/medial": "not assessable",
        "P1//deep": "positive, invasive on ink, DCIS 0.5 mm",
        "P1//medial": "close, invasive under 1 mm",
        "P1/Extra/deep": "negative, invasive over 10 mm",
    }
    assert margins_in(lab.study)["P1//deep"].replaced_by.specimen == "Extra"
    before = lab.study.read_bytes()
    assert NOTHING_NEW in run(table) and lab.study.read_bytes() == before
    assert "--replace" in run(table.replace("<1", "1"), status=1)
    assert "Replaced 1 margin finding" in run(table.replace("<1", "1"), "--replace")


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("P1,,medial,suspicious,,,", "not a margin's histology"),
        ("P1,,medial,close,-1,,", "cannot be negative"),
        ("P1,,medial,negative,0,,", "is positive"),
        ("P1,,medial,positive,3,>10,", "3 mm from it"),
        ("P1,,medial,,2,,", "needs the margin's histology"),
        ("P1,,posterior,negative,,,", "given twice"),
        ("P1,,medial,close,1,5,,", "decimal comma"),
        ("P1,,medail,close,,,", 'probably "medial"'),
        ("P1,,,close,,,", "margin is empty"),
        ("P1,,medial,close,,,medial", "name of its own"),
        ("P9,,medial,close,,,", 'no patient "P9"'),
        ("7,,medial,close,,,", "leading zeros"),
        (",,medial,close,,,", "no patient is given"),
        ("P3,,medial,close,,,", "specimens A and B"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(lab, run, row, said):
    before = lab.study.read_bytes()
    refusal = run(f"{HEADER}P1,,deep,negative,,,\n{row}\n", status=1)
    assert "row 3" in refusal and said in refusal and lab.study.read_bytes() == before


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_export_of_margins_reads_back(lab, run, cli, name):
    table = "patient,specimen,margin,histology,dcis_mm,replaces_margin,age\n"
    run(table + "P1,,deep,close,<1,,57\nP1,-S,,negative,2.5,deep,\n", "--reader", "Dr Ito")
    cli("export", lab.study, lab / name, "--margins")
    assert NOTHING_NEW in cli("import", lab.study, lab / name)
    cli("import", lab / "b.study", lab / "data", lab / name, "--patients-from-folders")
    assert references(lab / "b.study") == references(lab.study) != {}
    assert margins_in(lab / "b.study")["P1//deep"].replaced_by.specimen == "-S"


def test_a_patients_details_are_grouped_and_hold_no_date(lab, run):
    table = (
        "Patient ID,Name,Operation,Side,Age,Neoadjuvant\nP1,Ito,Lumpectomy,L,57,none\n007,Lee,,,,\n"
    )
    assert "not imported: Name" in run(table) and NOTHING_NEW in run(table)
    assert "no birth dates" in run("patient,age\nP1,1961-03-02\n", status=1)
    for date in ("3.3.2026", "3-Mar-26", "March 3 2026"):
        assert "has a date" in run(f"patient,operation\nP1,WLE {date}\n", status=1)
    assert "--replace" in run("patient,side\nP1,right\n", status=1)
    run("patient,diagnosis,side\nP1,IDC at 2 margins 10 mm,\n")
    with Study(lab.study) as study:
        (details,) = study.snapshot.patient_details.values()
    assert details == PatientDetails("Lumpectomy", "left", "IDC at 2 margins 10 mm", "no", "50–59")


def test_a_workbook_may_hold_targets_margins_and_patients(tmp_path, cli):
    book = openpyxl.Workbook()
    for name, rows in {
        "Margins": [
            ["Margin status", "Margin", "Patient", "DCIS (mm)"],
            ["close", "deep", 12, 0.5],
        ],
        "Patients": [["patient", "side"], [12, "R"]],
        "Spots": [["target", "patient", "margin"], ["T1", 12, "deep"]],
    }.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "all.xlsx")
    said = cli("import", tmp_path / "a.study", tmp_path / "all.xlsx")
    assert "1 target, 1 margin finding and 1 patient detail" in said
    assert references(tmp_path / "a.study") == {"12//deep": "close, DCIS 0.5 mm"}


def test_histology_from_a_file_counts_after_the_bench_only_on_the_importers_word(trained_path, cli):
    with Study(trained_path) as study:
        Probing(study).probe("medial", "tumor")
    table = Lab(trained_path.parent).write("m.csv", "margin,histology\nmedial,positive\n")

    def run(*options):
        return cli("import", trained_path, table, "--patient", "P5", *options)

    assert "Not blind" in run() and "Not blind" in run("--reader", OPERATOR, "--graded-blind")
    assert not references(trained_path)
    assert "Blind on your word" in run("--graded-blind") and NOTHING_NEW in run("--graded-blind")
    histology = margins_in(trained_path)["P5//medial"].histology
    assert histology.is_positive() and histology.is_late and histology.is_stated


def test_findings_under_another_header_are_not_mistaken_for_a_table_of_targets(run):
    table = "patient,margin,result\nP1,deep,close\n"
    assert 'the header "histology"' in run(table, status=1)
    assert "Added 1 margin finding" in run(table, "--column", "result=histology")


def test_a_short_margin_is_understood_and_a_strange_one_is_named(lab, run):
    said = run(HEADER + "P1,,Med.,close,,,\nP1,,post,negative,,,\nP1,,3 o'clock,negative,,,\n")
    assert '"3 o\'clock" is no usual margin' in said
    assert references(lab.study).keys() == {"P1//medial", "P1//deep", "P1//3 o'clock"}


def test_histology_is_no_blinder_for_coming_before_the_targets_margins(trained_path, cli):
    with Study(trained_path) as study:
        bench = Probing(study)
        key = bench.probe("", "tumor", seen=False)
    table = Lab(trained_path.parent).write("m.csv", "patient,margin,histology\nP5,deep,positive\n")
    assert "Not blind" in cli("import", trained_path, table)
    with Study(trained_path) as study:
        unblind(study, OPERATOR, [key])
        state_histology(study, OPERATOR, bench.patient, "", "medial", "negative")
    assert not references(trained_path)


def test_margins_that_are_given_after_an_export_say_why_none_counts(trained_path, cli):
    lab = Lab(trained_path.parent)
    with Study(trained_path) as study:
        patient, target = study.snapshot.ids_of(study.snapshot.targets[1])
    cli("export", trained_path, lab / "out.csv")
    spots = lab.write("t.csv", f"patient,target,margin\n{patient},{target},medial\n")
    assert "already been shown or exported for 1 measurement" in cli("import", trained_path, spots)
    why = "1 measurement whose margin was given only after the result had been shown or exported"
    assert why in " ".join(cli("export", trained_path, lab / "m.csv", "--margins").split())
    assert "spots_too_late" in (lab / "m.csv").read_text("utf-8")
    table = lab.write("h.csv", f"patient,margin,histology\n{patient},medial,positive\n")
    assert "not in the accuracy: 1 margin" in cli("import", trained_path, table, "--graded-blind")
    summary = " ".join(cli("summary", trained_path).split())
    assert "Margins counted: 0 of 1" in summary and why in summary
    assert "probed" not in summary and "Enter the margins" not in summary


@pytest.mark.parametrize(
    ("folder", "patient", "is_told"),
    [("archive", "BR", False), ("Research", "Lee", False), ("Ito", "Lee", True)],
)
def test_an_ordinary_folder_is_not_taken_for_another_patient(
    tmp_path, cli, folder, patient, is_told
):
    file = Lab(tmp_path).spectrum(f"{folder}/T1.txt")
    assert (
        "path names" in cli("import", tmp_path / "a.study", file, "--patient", patient)
    ) == is_told
