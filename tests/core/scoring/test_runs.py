from dataclasses import replace

import pytest

from core.actions import grading, patients, targets
from core.models.settings import Settings
from core.results import evaluation
from core.results.evidence import Evidence
from core.results.reading import read_results
from core.results.runs import all_runs
from core.review.opinion import Source
from core.scoring import scoring, training
from core.scoring.scoring import score_new_targets
from core.spectra.spectrum import Spectrum
from core.study.records import TargetDetails
from core.study.store import Study
from tests.acts import decide
from tests.simulated import tissue


def add(study, spectrum, label, patient=None):
    key = targets.add_target(study, "AB", TargetDetails(label, patient))
    targets.set_spectrum(study, "AB", key, spectrum, None)
    return key


def test_a_known_patients_later_target_is_scored_by_that_patients_fold(trained):
    fresh = tissue(1, 2, seed=8)[0]
    known, stranger = add(trained, fresh[0], "later", 2), add(trained, fresh[1], "other")
    assert [score_new_targets(trained, "AB") for _ in range(2)] == [2, 0]
    results = read_results(trained)
    assert results.rows[known].opinion.fold == results.rows[13].opinion.fold
    assert [results.rows[key].opinion.source for key in (known, stranger)] == [
        Source.HELD_OUT,
        Source.NEW,
    ]
    assert results.out_of_date == "2 new spectra"


def test_a_replaced_spectrum_never_shows_the_old_ones_numbers(trained):
    targets.set_spectrum(trained, "AB", 1, tissue(1, 2, seed=8)[0][1], None)
    assert read_results(trained).rows[1].opinion is None
    score_new_targets(trained, "AB")
    assert read_results(trained).rows[1].opinion.call


def test_a_new_blind_grade_marks_results_out_of_date_until_retraining(trained):
    grading.grade(trained, "AB", 6, 100)
    assert "out of date: 1 changed blind grade" in read_results(trained).warnings[0]
    training.train_study(trained, "AB", Settings())
    assert not read_results(trained).warnings and len(all_runs(trained)) == 2


def test_an_adjudication_survives_retraining_and_returns_if_the_call_changes(trained):
    decide(trained, "AB", 2, 100, "other", "")
    for threshold, returns in ((0.5, False), (0.9999, True)):
        training.train_study(trained, "AB", Settings(threshold=threshold))
        row = read_results(trained).rows[2]
        assert (row.grades.final, row.waiting, row.call_changed) == (100, returns, returns)


def test_a_loaded_model_gives_its_training_spectra_no_place_in_accuracy(trained):
    scoring.score_study(trained, "AB", read_results(trained).model)
    results = read_results(trained)
    assert {row.opinion.source for row in results.rows.values()} == {Source.SEEN}
    assert evaluation.accuracy(results.table).accuracy is None
    assert evaluation.aucs(results.table) == {}


def test_a_loaded_model_scores_one_target_and_warns_of_laser_and_coverage(trained, tmp_path):
    model, spectrum = read_results(trained).model, tissue(1, 2, seed=8)[0][1]
    with Study.create(tmp_path / "other.study") as study:
        add(study, spectrum, "alone")
        scoring.score_study(study, "AB", model)
        add(study, Spectrum.of(spectrum.shift_cm[:800], spectrum.intensity[:800]), "short")
        add(study, replace(spectrum, laser_nm=532), "tinted")
        score_new_targets(study, "AB")
        results = read_results(study)
        alone, short, _ = results.rows.values()
        assert alone.bin == 5 and alone.v_er is not None
        assert Evidence(study, results.snapshot, results.run).explanation(alone).per_band
    assert short.p_tumor is None and "does not cover" in short.flags["no-call"]
    assert "trained at 785 nm" in results.warnings[0] and "532 nm" in results.warnings[0]


def test_results_updated_in_place_equal_results_made_afresh(trained):
    earlier = read_results(trained)
    grading.grade(trained, "CD", 3, 50)
    decide(trained, "CD", 6, 100, "other", "")
    quick, slow = read_results(trained, earlier), read_results(trained)
    assert quick.rows[1] is earlier.rows[1]
    assert [(r.key, r.grades, r.flags) for r in quick.rows.values()] == [
        (r.key, r.grades, r.flags) for r in slow.rows.values()
    ]


def test_similar_targets_are_graded_and_of_other_patients(trained):
    results = read_results(trained)
    found = Evidence(trained, results.snapshot, results.run).similar(
        results.rows[2], results.rows.values(), 4
    )
    assert len(found) == 4 and all(row.patient != "P1" and row.key % 2 == 0 for row, _ in found)
    assert [r for _, r in found] == sorted((r for _, r in found), reverse=True)


def test_a_target_that_gets_its_patient_later_is_scored_again_by_that_fold(trained):
    key = add(trained, tissue(1, 1, seed=8)[0][0], "later")
    score_new_targets(trained, "AB")
    targets.edit_target(trained, "AB", key, TargetDetails("later", 2))
    assert score_new_targets(trained, "AB") == 1
    results = read_results(trained)
    assert results.rows[key].opinion.fold == results.rows[13].opinion.fold


def test_a_spectrum_exported_again_is_not_scored_by_networks_that_learned_its_grade(trained):
    training.train_study(trained, "AB", Settings(validation="spectrum"))
    before, raw = (
        read_results(trained).rows[6],
        trained.raw(trained.snapshot.targets[6].spectrum)[0],
    )
    targets.set_spectrum(trained, "AB", 6, Spectrum.of(raw.shift_cm[5:], raw.intensity[5:]), None)
    score_new_targets(trained, "AB")
    after = read_results(trained)
    assert after.rows[6].p_tumor == pytest.approx(before.p_tumor, abs=0.01)
    assert after.rows[6].opinion.fold == before.opinion.fold
    assert after.rows[6].opinion.means.keys() == before.opinion.means.keys()


@pytest.mark.parametrize(("copies", "others_are"), [(1, Source.NEW), (3, Source.SEEN)])
def test_several_altered_copies_show_that_the_model_knows_their_patient(
    trained, copies, others_are
):
    patient = patients.add_patient(trained, "AB", "Q")
    known = [trained.raw(trained.snapshot.targets[n + 1].spectrum)[0] for n in range(copies)]
    altered = [replace(spectrum, intensity=2 * spectrum.intensity) for spectrum in known]
    for number, spectrum in enumerate([*altered, *tissue(1, 2, seed=9)[0]]):
        key = targets.add_target(trained, "AB", TargetDetails(f"N{number}", patient))
        targets.set_spectrum(trained, "AB", key, spectrum)
    score_new_targets(trained, "AB")
    sources = [r.opinion.source for r in read_results(trained).rows.values() if r.patient == "Q"]
    assert sources == [Source.SEEN] * copies + [others_are] * 2
