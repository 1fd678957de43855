"""Orders of acts in which a result that was seen could be forgotten, counted twice or leaked."""

import pytest

from core.actions import grading, maps, removal, signing, targets
from core.actions.recovery import open_study
from core.results.columns import Fate
from core.results.reader_view import ReaderView
from core.results.reading import read_results
from core.scoring.scoring import score_new_maps, score_new_targets
from core.study.records import MeasurementDetails, Position, TargetDetails
from core.study.store import Study
from tests.acts import move, see_maps, unblind, unplace, viewers
from tests.simulated import tissue
from tests.simulated_maps import add_aligned_map, grid_mm, measured_map


@pytest.fixture(scope="module")
def spectra():
    """Spectra that the trained study does not have."""
    return tissue(patients=1, each=2, seed=7)[0]


def add_scored(study, label, spectrum):
    key = targets.add_target(study, "AB", TargetDetails(label, 1))
    targets.set_spectrum(study, "AB", key, spectrum)
    score_new_targets(study, "AB")
    return key


def grade_blind(study, key):
    with study.edit("EF") as edit:
        grading.import_grade(study, "AB", key, 0, edit.reader, stated_blind=True)


def spectrum_of(study, key):
    return study.raw(study.snapshot.target(key).spectrum)[0]


def small_map():
    return measured_map(0, grid_mm(4, 3, 1.0))


def fates(study, *keys):
    return read_results(study).counted.loc[list(keys), "fate"].tolist()


def has_seen(study, name, key):
    return study.snapshot.reader_named(name) in viewers(study.snapshot.targets[key])


def test_a_target_that_was_disclosed_before_it_had_a_spectrum_can_still_be_a_repeat(trained):
    map_key = maps.add_map(trained, "AB", MeasurementDetails("M1", 1), small_map())
    score_new_maps(trained, "AB")
    see_maps(trained, "CD", [map_key])
    removal.remove_target(trained, "AB", 1)
    key = targets.add_target(trained, "AB", TargetDetails("again", 1))
    grade_blind(trained, key)
    targets.set_spectrum(trained, "AB", key, spectrum_of(trained, 1))
    score_new_targets(trained, "AB")
    assert fates(trained, 1, key) == [Fate.COUNTED, Fate.REPEAT]


def test_a_replacement_that_was_seen_and_lost_with_a_backup_is_known_under_another_id(
    trained_path, spectra
):
    copy = trained_path.with_name("copy.study")
    with Study(trained_path) as study:
        study.back_up(copy)
        targets.set_spectrum(study, "AB", 1, spectra[0])
        score_new_targets(study, "AB")
        unblind(study, "CD", [1])
    with open_study(copy) as study:
        assert has_seen(study, "CD", add_scored(study, "again", spectra[0]))


def test_going_back_tells_apart_two_targets_that_were_given_the_same_key(trained_path, spectra):
    earlier, later = (trained_path.with_name(f"{name}.study") for name in ("earlier", "later"))
    with Study(trained_path) as study:
        study.back_up(earlier)
        key = add_scored(study, "unseen", spectra[0])
        study.back_up(later)
    earlier.replace(trained_path)
    with open_study(trained_path) as study:
        assert add_scored(study, "seen", spectra[1]) == key
        unblind(study, "CD", [key])
    with open_study(later) as study:
        assert not has_seen(study, "CD", key)
        assert has_seen(study, "CD", add_scored(study, "seen", spectra[1]))


def test_an_updated_view_keeps_no_comment_that_is_hidden_again(trained):
    maps.add_map(trained, "AB", MeasurementDetails("M1", 2), small_map())
    unblind(trained, "AB", range(1, 13))
    signing.set_comment(trained, "AB", 1, "Tumor at T2")
    view = ReaderView(trained, 1)
    assert view.snapshot.comments
    targets.add_target(trained, "AB", TargetDetails("new", 1))
    assert not ReaderView(trained, 1, view).maps[1].snapshot.comments


def test_an_updated_view_of_a_study_without_a_model_takes_its_grid_from_a_new_map(tmp_path):
    with Study.create(tmp_path / "new.study") as study:
        targets.add_target(study, "AB", TargetDetails("T1"))
        view = ReaderView(study, 1)
        assert view.evidence.grid is None
        maps.add_map(study, "AB", MeasurementDetails("M1"), small_map())
        assert ReaderView(study, 1, view).evidence.grid == ReaderView(study, 1).evidence.grid


def test_a_copy_of_a_spectrum_that_was_seen_is_not_counted_again(trained):
    unblind(trained, "CD", [1])
    key = add_scored(trained, "again", spectrum_of(trained, 1))
    grade_blind(trained, key)
    assert fates(trained, 1, key) == [Fate.COUNTED, Fate.REPEAT]


def test_a_repeat_stays_out_of_the_count_when_its_original_is_restored(trained):
    unblind(trained, "CD", [1])
    removal.remove_target(trained, "AB", 1)
    key = add_scored(trained, "again", spectrum_of(trained, 1))
    grade_blind(trained, key)
    removal.restore_target(trained, "AB", 1)
    assert fates(trained, 1, key) == [Fate.COUNTED, Fate.REPEAT]


def test_restoring_an_ungraded_original_leaves_it_counted_by_its_repeats_grade(trained, spectra):
    original = add_scored(trained, "spot", spectra[0])
    unblind(trained, "CD", [original])
    removal.remove_target(trained, "AB", original)
    repeat = add_scored(trained, "spot", spectra[1])
    grade_blind(trained, repeat)
    targets.edit_target(trained, "AB", repeat, TargetDetails("renamed", 1))
    removal.restore_target(trained, "AB", original)
    assert fates(trained, original, repeat) == [Fate.COUNTED, Fate.REPEAT]


def test_a_reader_who_sees_an_original_is_no_longer_blind_for_its_repeat(trained, spectra):
    original = add_scored(trained, "spot", spectra[0])
    unblind(trained, "CD", [original])
    repeat = add_scored(trained, "again", spectra[0])
    unblind(trained, "EF", [original])
    assert has_seen(trained, "EF", repeat)


def test_a_spectrum_that_was_seen_cannot_be_given_to_a_grade_that_suits_it(trained, spectra):
    original = add_scored(trained, "spot", spectra[0])
    unblind(trained, "CD", [original])
    targets.set_spectrum(trained, "CD", 1, spectra[0])
    score_new_targets(trained, "CD")
    assert fates(trained, original, 1) == [Fate.UNGRADED, Fate.REPEAT]


def test_a_repeated_map_stays_out_of_the_count_when_its_original_is_restored(trained):
    how = {"points_mm": grid_mm(4, 3, 1.0)}
    original = add_aligned_map(trained, "AB", 1, **how)
    score_new_maps(trained, "AB")
    see_maps(trained, "CD", [original])
    maps.remove_map(trained, "AB", original)
    maps.remove_map(trained, "AB", add_aligned_map(trained, "AB", 1, outlined=False, **how))
    maps.restore_map(trained, "AB", original)
    assert [result.key for result in read_results(trained).counted_maps] == [original]


def test_a_target_that_never_had_a_spectrum_takes_no_later_one_out_of_the_count(trained, spectra):
    first = targets.add_target(trained, "AB", TargetDetails("spot", 1))
    see_maps(trained, "CD", [add_scored_map(trained)])
    removal.remove_target(trained, "AB", first)
    again = add_scored(trained, "spot", spectra[0])
    grade_blind(trained, again)
    assert fates(trained, again) == [Fate.COUNTED]


def add_scored_map(study):
    key = maps.add_map(study, "AB", MeasurementDetails("M1", 1), small_map())
    score_new_maps(study, "AB")
    return key


@pytest.mark.parametrize("saw_result", [False, True])
def test_a_grade_from_a_file_outlasts_a_placing_that_is_undone_blind(trained, spectra, saw_result):
    key = add_scored(trained, "New", spectra[0])
    grading.import_grade(trained, "AB", key, 100, trained.snapshot.reader_named("AB"), True)
    move(trained, "CD", key, Position(1, 300, 250))
    if saw_result:
        unblind(trained, "CD", [key])
    unplace(trained, "CD", key)
    move(trained, "CD", key, Position(1, 1200, 250))
    grades = read_results(trained).rows[key].grades
    assert (grades.reference, grades.moved) == (100, saw_result)
