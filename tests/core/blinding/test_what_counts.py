"""Nothing that is done after a result was seen improves the accuracy."""

import json
import shutil

import pytest

from core.actions import annotations, grading, patients, readers, removal, signing, targets
from core.actions.recovery import go_back_to_backup, open_study
from core.blinding.disclosures import first_disclosure
from core.models.settings import Settings
from core.results import evaluation
from core.results.cases import answer
from core.results.cases.case import Case, Urgency, histology_in_words
from core.results.cases.signature import Status
from core.results.reader_view import ReaderView
from core.results.reading import read_results
from core.scoring.scoring import score_new_targets, score_study
from core.scoring.training import train_study
from core.study import backups
from core.study.records import TargetDetails, now_utc
from core.study.store import Study
from tests import simulated_maps
from tests.acts import unblind, viewers
from tests.core.report.test_reports import pages_of
from tests.damage import zero_within
from tests.simulated import build_study, tissue, write_spectrum, write_table

WRONG = (6, 18, 30, 42)
"""Called tumor, and graded 0%: one target of each patient."""


@pytest.fixture
def summary(cli, trained_path):
    return lambda path=trained_path: json.loads(cli("summary", path, "--json"))


@pytest.fixture
def exported(cli, trained_path, summary):
    """The accuracy that somebody has seen, with every call."""
    cli("export", trained_path, trained_path.with_name("seen.csv"))
    seen = summary()["any_tumor"]
    assert seen["specificity"]["value"] == 24 / 28
    return seen


def fat(seed):
    return tissue(1, 1, seed=seed)[0][0]


def test_a_later_reader_who_differs_takes_no_miss_out_of_the_count(trained_path, exported, summary):
    with Study(trained_path) as study:
        for key in WRONG:
            grading.grade(study, "CD", key, 100)
        assert ReaderView(study, 1).consensus_agenda() == list(WRONG)
        disputed = read_results(study).rows[6]
        assert histology_in_words(disputed, study.snapshot) == "readers differ: 0/100%"
        grading.agree(study, "AB", [readers.sign_in(study, "CD")], 6, 100)
        grades = read_results(study).rows[6].grades
        assert (grades.reference, grades.final, grades.awaits_consensus) == (0, 100, False)
    after = summary()
    assert after["any_tumor"] == exported and after["kappa"][0]["readers"] == ["AB", "CD"]
    assert after["other_accuracy"]["Grades of CD"]["sensitivity"]["value"] == 1


def test_a_reader_who_regrades_after_an_export_sets_only_the_final_grade(trained_path, exported):
    with Study(trained_path) as study:
        grading.grade(study, "AB", 6, 100)
        grades = read_results(study).rows[6].grades
        assert (grades.reference, grades.final) == (0, 100)
        assert any(event.detail == "48 targets, for an export" for event in study.audit_trail())


def test_removed_and_replaced_targets_count_with_the_call_that_was_seen(
    cli, trained_path, exported, summary
):
    with Study(trained_path) as study:
        removal.remove_target(study, "AB", 6)
        removal.remove_patient(study, "AB", 4)
    for label, patient in (("T18", "P2"), ("T30", "P3")):
        file = write_spectrum(trained_path.parent / f"{label}.txt", fat(int(label[1:])))
        cli("import", trained_path, file, "--patient", patient, "--replace")
    after = summary()
    assert after["any_tumor"] == exported and after["flow"]["counted"] == 48
    assert after["with_replacements"]["specificity"]["value"] == 1
    changed = after["after_disclosure"]
    assert (changed["removed_targets"], changed["replaced_targets"]) == (13, 2)
    cli("report", trained_path, pdf := trained_path.with_name("study.pdf"), "--coded")
    first_page = pages_of(pdf)[0]
    assert "13 targets removed, 2 targets replaced" in first_page
    assert "With the replacements" in first_page and "P4" not in " ".join(pages_of(pdf))


def test_training_again_does_not_drop_what_was_removed_or_replaced(trained_path, exported, summary):
    with Study(trained_path) as study:
        removal.remove_target(study, "AB", 6)
        targets.set_spectrum(study, "AB", 18, fat(5))
        own = train_study(study, "AB", Settings()).accuracy
    assert (own.healthy, own.specificity.value) == (28, 24 / 28)
    assert summary()["any_tumor"]["specificity"]["value"] == 24 / 28


def test_what_nobody_has_seen_can_be_removed_or_replaced_freely(trained_path, summary):
    with Study(trained_path) as study:
        removal.remove_target(study, "AB", 6)
        targets.set_spectrum(study, "AB", 18, fat(5))
        score_new_targets(study, "AB")
    after = summary()
    assert after["any_tumor"]["specificity"]["value"] == 25 / 27 and not after["with_replacements"]


def test_a_target_that_takes_a_removed_ones_place_is_not_counted_too(
    trained_path, exported, summary
):
    with Study(trained_path) as study:
        removal.remove_target(study, "AB", 6)
        key = targets.add_target(study, "AB", TargetDetails("T6", 1))
        targets.set_spectrum(study, "AB", key, fat(5))
        grading.import_grade(study, "AB", key, 0, readers.sign_in(study, "CD"), stated_blind=True)
        score_new_targets(study, "AB")
    after = summary()
    assert after["any_tumor"] == exported and after["flow"]["repeat"] == 1
    assert after["with_replacements"]["specificity"]["value"] == 25 / 28


def test_a_withdrawn_tumor_call_stays_in_its_case(cli, trained_path, exported):
    with Study(trained_path) as study:
        for key in range(2, 13, 2):
            removal.remove_target(study, "AB", key)
        case = Case.of(read_results(study), 1)
    assert case.urgency == Urgency.OPEN and "a tumor signal was withdrawn" in answer.raman(case)
    cli("report", trained_path, pdf := trained_path.with_name("P1.pdf"), "--patient", "P1")
    page = pages_of(pdf)[0]
    assert "There was a tumor signal at T2, T4, T6, T8, T10 and T12, since removed" in page
    assert "Removed after the result was seen: T2," in page


def test_a_target_seen_and_removed_after_signing_outdates_the_report(trained):
    unblind(trained, "AB", range(1, 13))
    signing.sign(trained, 1, Case.of(read_results(trained), 1), b"pdf", now_utc())
    key = targets.add_target(trained, "AB", TargetDetails("extra", 1))
    targets.set_spectrum(trained, "AB", key, fat(5))
    score_new_targets(trained, "AB")
    unblind(trained, "AB", [key])
    removal.remove_target(trained, "AB", key)
    assert Status.of(Case.of(read_results(trained), 1)).word == "Changed since signing"


def test_a_target_without_a_reference_gets_one_late_and_page_1_counts_it(cli, trained):
    key = targets.add_target(trained, "AB", TargetDetails("new", 1))
    targets.set_spectrum(trained, "AB", key, fat(5))
    score_new_targets(trained, "AB")
    unblind(trained, "AB", [key])

    def reference_after(name, value):
        grading.import_grade(trained, "AB", key, value, readers.sign_in(trained, name), True)
        return read_results(trained).rows[key].grades.reference

    assert reference_after("CD", 100) == 100
    assert reference_after("EF", 0) == 100
    assert reference_after("CD", 75) == 75  # its giver may still correct a slip
    unblind(trained, "EF", [key])
    assert reference_after("CD", 0) == 75
    cli("report", trained.path, pdf := trained.path.with_name("study.pdf"))
    assert "The reference of 1 target was given after somebody had seen" in pages_of(pdf)[0]


def test_graded_blind_never_overrides_a_disclosure_to_that_reader(cli, trained_path):
    with Study(trained_path) as study:
        key = targets.add_target(study, "AB", TargetDetails("new", 1))
        targets.set_spectrum(study, "AB", key, fat(5))
        score_new_targets(study, "AB")
        unblind(study, "CD", [key])
        drawn = [annotations.Imported(simulated_maps.disc(), reader=name) for name in ("CD", "EF")]
        annotations.take_in(study, "AB", 1, drawn, stated_blind=True)
        assert [outline.blind for outline in study.snapshot.annotations.values()] == [False, True]
    rows = [["target", "patient", "quintile", "reader"], ["new", "P1", 0, "CD"]]
    table = write_table(trained_path.with_name("grades.csv"), rows)
    assert "Not blind" in cli("import", trained_path, table, "--graded-blind")
    with Study(trained_path) as study:
        grades = read_results(study).rows[key].grades
    assert (grades.reference, grades.blind, grades.final) == (None, {}, 0)


def test_a_report_by_command_discloses_what_it_shows(cli, trained_path):
    cli("report", trained_path, trained_path.with_name("P2.pdf"), "--patient", "P2")
    with Study(trained_path) as study:
        disclosed = [key for key, t in study.snapshot.targets.items() if first_disclosure(t)]
        assert disclosed == list(range(13, 25)) and not ReaderView(study, 1).disclosed_rows


def test_a_command_that_fails_discloses_nothing(cli, trained_path):
    before = trained_path.read_bytes()
    cli("export", trained_path, trained_path.parent / "missing" / "a.csv", status=1)
    assert trained_path.read_bytes() == before


def test_a_command_that_cannot_write_the_study_says_that_it_went_unrecorded(cli, trained):
    said = cli("export", trained.path, out := trained.path.with_name("a.csv"))
    assert "went unrecorded" in said and "in use by" in said and out.exists()


def test_an_export_before_any_model_fixes_no_reference(cli, tmp_path):
    cli("export", path := build_study(tmp_path, each=1), tmp_path / "a.csv")
    with Study(path) as study:
        grading.grade(study, "AB", 1, 50)
        assert read_results(study).rows[1].grades.reference == 50


def test_a_backup_from_before_the_scoring_remembers_what_was_seen(trained, tmp_path):
    with Study(build_study(tmp_path, graded=False, each=2)) as study:
        study.back_up(copy := tmp_path / "copy.study")
        patient = patients.add_patient(study, "AB", "P9")
        lost = targets.add_target(study, "AB", TargetDetails("lost", patient))
        targets.set_spectrum(study, "AB", lost, fat(5))
        score_study(study, "AB", read_results(trained).model)
        unblind(study, "CD", [1, lost])
    with open_study(copy) as study:
        reader = study.snapshot.reader_named("CD")
        again = targets.add_target(study, "AB", TargetDetails("again", 2))
        targets.set_spectrum(study, "AB", again, fat(5))
        assert [key for key, t in study.snapshot.targets.items() if viewers(t)] == [1, again]
        assert grading.import_grade(study, "AB", 1, 0, reader, stated_blind=True) == "not blind"
        assert grading.import_grade(study, "AB", 1, 0, 1) == "not blind"
        (remark,) = read_results(study).remarks
        assert "went back to its backup" in remark and "in doubt" not in remark


def test_a_backup_copied_over_its_study_says_that_blindness_is_in_doubt(cli, trained_path, summary):
    shutil.copyfile(backups.of(trained_path)[0].path, trained_path)
    cli("export", trained_path, trained_path.with_name("a.csv"))
    assert sum("blindness is in doubt" in remark for remark in summary()["warnings"]) == 1


def test_disclosures_that_cannot_be_read_put_blindness_in_doubt(trained_path, monkeypatch):
    monkeypatch.setattr(backups, "_QUICK_BYTES", 0)  # no backup as it closes
    monkeypatch.setattr(backups, "_SHORTEST_GAP_S", 10**6)
    with Study(trained_path) as study:
        unblind(study, "Somebody with a long name", [1])
    zero_within(trained_path, b"Somebody with a long name{}")
    *_, in_doubt = go_back_to_backup(trained_path)
    with Study(trained_path) as study:
        assert in_doubt and "blindness is in doubt" in read_results(study).remarks[-1]


def test_training_again_by_spectrum_keeps_the_removed_misses(trained):
    unblind(trained, "AB", WRONG)
    for key in WRONG:
        removal.remove_target(trained, "AB", key)
    own = train_study(trained, "AB", Settings(validation="spectrum")).accuracy
    counted = evaluation.accuracy(read_results(trained).counted)
    assert (counted.healthy, counted.specificity.value) == (own.healthy, 24 / 28)


def add_new(study, label, spectrum, patient=1):
    key = targets.add_target(study, "AB", TargetDetails(label, patient))
    targets.set_spectrum(study, "AB", key, spectrum)
    score_new_targets(study, "AB")
    return key


def grade_blind(study, name, key, value):
    grading.import_grade(study, "AB", key, value, readers.sign_in(study, name), stated_blind=True)


def test_a_miss_given_to_a_training_patient_still_counts_under_the_next_model(trained):
    key = add_new(trained, "new", fat(5), patients.add_patient(trained, "AB", "Q"))
    grade_blind(trained, "CD", key, 100)
    unblind(trained, "AB", [key])
    targets.edit_target(trained, "AB", key, TargetDetails("new", 1))
    score_study(trained, "AB", read_results(trained).model)
    assert evaluation.accuracy(read_results(trained).counted).sensitivity.value == 0


def test_a_second_look_at_a_late_reference_is_recorded_and_fixes_it(trained):
    key = add_new(trained, "new", fat(5))
    unblind(trained, "AB", [key])
    grade_blind(trained, "CD", key, 100)
    assert ReaderView(trained, 1).rows[key].opinion is None
    unblind(trained, "AB", [key])
    assert ReaderView(trained, 1).rows[key].missed
    grade_blind(trained, "CD", key, 0)
    assert read_results(trained).rows[key].grades.reference == 100


def test_a_spot_that_is_removed_ungraded_and_measured_again_counts_with_its_first_call(trained):
    first = add_new(trained, "new", fat(5))
    unblind(trained, "AB", [first])
    removal.remove_target(trained, "AB", first)
    second = add_new(trained, "new", tissue(1, 2, seed=5)[0][1])
    grade_blind(trained, "CD", second, 100)
    counted = read_results(trained).counted.loc[[first, second]]
    assert counted["fate"].tolist() == ["counted", "repeat"]
    assert evaluation.accuracy(counted).sensitivity.value == 0


def test_a_copy_of_a_hit_that_was_seen_is_not_counted_again(trained):
    first = add_new(trained, "new", fat(5))
    grade_blind(trained, "CD", first, 0)
    unblind(trained, "AB", [first])
    grade_blind(trained, "CD", copy := add_new(trained, "copy", fat(5)), 0)
    assert read_results(trained).counted.loc[[first, copy], "fate"].tolist() == [
        "counted",
        "repeat",
    ]


def test_every_spectrum_that_was_seen_stays_in_its_case(trained):
    patient = patients.add_patient(trained, "AB", "Q")
    unblind(trained, "AB", [key := add_new(trained, "deep1", fat(5), patient)])
    for spectrum in (tissue(1, 2, seed=5)[0][1], fat(6)):
        targets.set_spectrum(trained, "AB", key, spectrum)
        score_new_targets(trained, "AB")
    assert "There was a tumor signal at deep1" in answer.finding(
        Case.of(read_results(trained), patient)
    )


def test_a_removed_target_waits_for_a_reader_who_has_not_finished_its_patient(trained):
    unblind(trained, "AB", [6])
    removal.remove_target(trained, "AB", 6)
    hidden = ReaderView(trained, readers.sign_in(trained, "CD")).hidden()
    assert not hidden.finished and [which.key for which in hidden.removed] == [6]


def test_only_a_summary_names_each_maps_calls_and_that_is_a_disclosure(cli, trained_path):
    with Study(trained_path) as study:
        simulated_maps.add_aligned_map(study, "AB", 1, points_mm=simulated_maps.grid_mm(8, 7, 0.5))
    assert "Map M1" not in cli("train", trained_path)
    with Study(trained_path, write=False) as study:
        assert first_disclosure(study.snapshot.maps[1]) is None
    assert "Map M1 of patient P1: tumor signal" in cli("summary", trained_path)
    with Study(trained_path, write=False) as study:
        assert first_disclosure(study.snapshot.maps[1])


def test_a_backup_that_was_opened_before_still_learns_what_is_seen_in_its_study(trained):
    trained.back_up(copy := trained.path.with_name("copy.study"))
    open_study(copy).close()
    unblind(trained, "CD", [12])
    with open_study(copy) as study:
        assert viewers(study.snapshot.targets[12]) and len(study.snapshot.rollbacks) == 1
