"""Results wait for a study's planned readers."""

import csv
import json

import pytest

from core.actions import grading
from core.actions.disclosing import disclose, target_ids
from core.actions.histology import state_histology
from core.actions.planned_readers import change_planned, plan_readers
from core.blinding.disclosures import first_disclosure
from core.errors import UserError
from core.importing.watching.news import Verdict
from core.results.reader_view import ReaderView
from core.results.reading import read_results
from core.scoring.scoring import score_new_maps
from core.study.store import Study
from tests.acts import decide, see_maps, unblind
from tests.core.importing.test_watching import TUMOR, Bench, text_of
from tests.packets import READER, SENDER
from tests.probing import Probing
from tests.simulated_maps import add_aligned_map


def awaited(study):
    view = ReaderView(study, study.snapshot.reader_named(SENDER))
    names = view.snapshot.readers
    return {case.label: sorted(names[key] for key in case.hidden.awaited) for case in view.cases}


def remarks(study):
    return " ".join(read_results(study).remarks)


def test_results_wait_until_every_planned_reader_has_finished(home, send):
    plan_readers(home, SENDER, [SENDER, "EF"])
    lee = send(home, wait=True)
    assert awaited(home)["P2"] == [READER, "EF"]
    assert ReaderView(home, 1).hidden().finished == []
    for key in range(13, 25):
        lee.grade(key, 0), grading.grade(home, "EF", key, 0)
    for showing in (lambda: unblind(home, SENDER, [13]), lambda: decide(home, SENDER, 13, 0)):
        with pytest.raises(UserError, match=r"The results of 1 target wait for Dr Lee\."):
            showing()
    lee.merge_into(home)
    assert (awaited(home)["P2"], awaited(home)["P3"]) == ([], [READER, "EF"])
    unblind(home, SENDER, [13])
    assert home.snapshot.plan.waivers == () and "wait" not in remarks(home)


def test_a_margin_waits_for_their_histology_and_a_map_for_the_targets_that_it_gives_away(home):
    plan_readers(home, SENDER, [READER])
    grading.grade(home, READER, 1, 0)
    state_histology(home, SENDER, 1, "Lump", "medial", "positive")
    with pytest.raises(UserError, match="wait for Dr Lee"):
        unblind(home, SENDER, [1])
    state_histology(home, READER, 1, "Lump", "medial", "positive")
    unblind(home, SENDER, [1])
    key = add_aligned_map(home, SENDER, 2)
    score_new_maps(home, SENDER)
    with pytest.raises(UserError, match="1 map and 12 targets wait for Dr Lee"):
        see_maps(home, SENDER, [key])


def test_a_patient_without_a_slide_waits_only_for_the_margins(home):
    plan_readers(home, SENDER, [READER])
    case = Probing(home)
    key = case.probe("medial", "fat", seen=False)
    case.state("medial", "negative")
    assert awaited(home)["P5"] == [READER]
    case.state("medial", "negative", by=READER)
    unblind(home, SENDER, [key])


def test_the_bench_shows_its_calls_as_a_logged_decision(trained, tmp_path):
    plan_readers(trained, SENDER, [READER])
    (folder := tmp_path / "instrument").mkdir()
    bench = Bench(trained, folder)
    verdicts = [bench.write(f"{seed}.txt", text_of(TUMOR, seed)).verdict for seed in (1, 2)]
    assert verdicts == [Verdict.TUMOR] * 2
    assert "2 targets did not wait for Dr Lee" in remarks(trained)


def test_each_decision_not_to_wait_is_logged_and_reported(home):
    plan_readers(home, SENDER, [READER])
    disclose(home, SENDER, target_ids([1, 2]), "Review", without_waiting=True)
    assert "2 targets did not wait for Dr Lee, as they were planned to (AB, 20" in remarks(home)
    assert home.audit_trail()[-2].detail == "Dr Lee: 2 targets, for Review"
    unblind(home, "EF", [1])
    with pytest.raises(
        UserError, match=r'"XY" is not one of the planned readers\. They are Dr Lee'
    ):
        change_planned(home, SENDER, remove=["XY"])
    change_planned(home, SENDER, remove=["dr lee"])
    assert "46 targets did not wait for Dr Lee" in remarks(home)
    assert not any(awaited(home).values())


def test_commands_leave_out_what_waits_unless_told_otherwise(trained_path, cli, tmp_path):
    def seen():
        with Study(trained_path, write=False) as study:
            return sum(bool(first_disclosure(t)) for t in study.snapshot.targets.values())

    out, pdf = tmp_path / "out.csv", tmp_path / "out.pdf"
    assert cli("readers", trained_path, "--add", READER).splitlines() == [
        "Planned readers: Dr Lee.",
        "The results of 48 targets wait for Dr Lee.",
    ]
    summary = cli("summary", trained_path)
    assert "48 targets wait for Dr Lee. They are left out" in summary and "AUC" not in summary
    for command in (("export", out), ("report", pdf), ("report", pdf, "--patient", "P2")):
        assert "--without-waiting" in cli(command[0], trained_path, *command[1:], status=1)
    assert not (out.exists() or pdf.exists() or seen())

    with Study(trained_path) as study, study.edit(READER):
        for key in range(1, 13):
            grading.grade(study, READER, key, 0)
    assert "36 targets wait for Dr Lee" in cli("export", trained_path, out)
    assert {row["patient"] for row in csv.DictReader(out.read_text("utf-8-sig").splitlines())} == {
        "P1"
    }
    data = json.loads(cli("summary", trained_path, "--json"))
    assert (data["targets"], seen()) == (12, 12) and "wait for Dr Lee" in data["warnings"][0]

    cli("export", trained_path, out, "--without-waiting")
    assert seen() == 48 and "36 targets did not wait for Dr Lee" in cli("summary", trained_path)
