from dataclasses import replace

import pytest

from core.actions import grading, patients, readers, removal, targets
from core.actions.settings import change_settings
from core.blinding.grades import BlindGrades, Grades
from core.models.model import Thresholds
from core.results import evaluation
from core.results.reading import read_results
from core.review.flags import Flag, flags
from core.review.opinion import Opinion, Source, bin_of
from core.review.query import Order, Query, State
from core.study.records import NOT_ASSESSABLE, Position, StudySettings
from tests.acts import decide, move, unblind, unplace

HERE = Position(1, 300, 250)


def state(study, key=1):
    return read_results(study).rows[key].grades


def test_the_reference_is_what_all_latest_blind_grades_agree_on(trained):
    assert state(trained).reference == 0
    grading.grade(trained, "CD", 1, 25)
    assert state(trained).reference is None
    assert Flag.READERS_DIFFER in read_results(trained).rows[1].flags
    seq = grading.grade(trained, "CD", 1, 0)
    assert state(trained).reference == 0
    grading.undo_grade(trained, "CD", 1, seq)
    assert state(trained).readers_differ
    grading.grade(trained, "CD", 1, NOT_ASSESSABLE)
    assert state(trained).readers_differ


def test_a_move_past_the_spots_width_asks_for_a_new_grade(trained):
    for x_px, still_graded in ((321, True), (322, False), (300, True)):  # 4 µm per pixel
        move(trained, "AB", 1, replace(HERE, x_px=x_px))
        assert (bool(state(trained).own), state(trained).reference == 0) == (still_graded,) * 2


def test_a_changed_scale_asks_for_a_new_grade(trained):
    patients.set_scale(trained, "AB", 1, (2, 2))
    assert not state(trained).own and state(trained, 13).own
    assert "12 targets are for a field of another size" in " ".join(read_results(trained).remarks)


def test_a_grade_given_without_a_slide_is_asked_again_once_there_is_a_field(trained):
    unplace(trained, "AB", 1)
    for slide in list(trained.snapshot.slides):
        removal.remove_slide(trained, "AB", slide)
    grading.grade(trained, "CD", 1, 100)
    removal.restore_slide(trained, "AB", 1)
    move(trained, "CD", 1, HERE)
    assert trained.snapshot.reader_named("CD") not in state(trained).own


@pytest.mark.parametrize(
    "act",
    [
        lambda study: decide(study, "AB", 6, 100),
        lambda study: decide(study, "AB", 6, None),
        lambda study: grading.grade(study, "AB", 6, 100),
        lambda study: grading.import_grade(study, "AB", 6, 100, by=1),
        lambda study: grading.import_grade(study, "AB", 6, 100, readers.sign_in(study, "New")),
        lambda study: grading.agree(study, "AB", [readers.sign_in(study, "CD")], 6, 100),
        lambda study: grading.undo_grade(
            study, "AB", 6, study.snapshot.targets[6].grades[0].stamp.seq
        ),
        lambda study: move(study, "AB", 6, HERE),
        lambda study: targets.move(study, "CD", {6: HERE}, imported=True),
        lambda study: unplace(study, "AB", 6),
        lambda study: patients.set_scale(study, "AB", 1, (1, 1)),
        lambda study: change_settings(study, "AB", StudySettings(field_um=300, spot_um=1)),
        lambda study: removal.remove_slide(study, "AB", 1),
    ],
)
def test_nothing_done_after_unblinding_changes_the_headline_accuracy(trained, act):
    before = evaluation.accuracy(read_results(trained).table)
    assert evaluation.called(read_results(trained).table, evaluation.Fields.PURE)["wrong"][6]
    unblind(trained, "AB", [6])
    act(trained)
    after = read_results(trained)
    assert evaluation.accuracy(after.table) == before and not after.out_of_date


def test_the_final_grade_is_second_and_is_what_training_uses(trained):
    decide(trained, "AB", 6, 100, "grade wrong")
    decide(trained, "AB", 1, None, "other", "")
    results = read_results(trained)
    headline = evaluation.accuracy(results.table)
    final = evaluation.accuracy(results.table, against=evaluation.SETTLED)
    assert final.accuracy.value > headline.accuracy.value
    assert (state(trained, 6).best_known, state(trained, 1).best_known) == (100, None)
    assert "2 decisions since training." in results.remarks


@pytest.mark.parametrize(
    ("p", "expected"), [(0, 1), (0.1999, 1), (0.2, 2), (0.4, 3), (0.6, 4), (0.8, 5), (1, 5)]
)
def test_bins_include_their_lower_edge(p, expected):
    assert bin_of(p) == expected


def opinion(fp, hw, fphw, spectrum, v_ra=0.0, v_er=0.0, outlier=0.0):
    means, p = {"FP": fp, "HW": hw, "FPHW": fphw, "Spectrum": spectrum}, max(fp, hw, fphw)
    spread = {"FP": v_ra, "HW": 0, "FPHW": 0}
    return Opinion(
        Source.HELD_OUT, None, "", means, {}, spread, v_er, p, p, p > 0.5, (outlier, outlier)
    )


def graded(grade):
    return Grades(*[BlindGrades({1: grade})] * 2, own={1: grade})


@pytest.mark.parametrize(
    ("said", "grade", "expected"),
    [
        (opinion(0.9, 0.9, 0.9, 0.9), 100, ""),
        (opinion(0.9, 0.9, 0.9, 0.9), 0, "discordant"),
        (opinion(0.1, 0.1, 0.1, 0.1), 25, ""),
        (opinion(0.1, 0.1, 0.5, 0.1), 50, "discordant"),
        (opinion(0.9, 0.9, 0.9, 0.39), 100, "split"),
        (opinion(0.9, 0.9, 0.9, 0.4), 100, ""),
        (opinion(0.448, 0.897, 0.777, 0.9, v_er=0.054), 100, "disagreement"),
        (opinion(0.9, 0.9, 0.9, 0.9, v_ra=0.029), 100, ""),
        (opinion(0.9, 0.9, 0.9, 0.9, v_ra=0.031), 100, "uncertain"),
        (opinion(0.9, 0.9, 0.9, 0.9, outlier=0.6), 100, "outlier"),
        (opinion(0.9, 0.9, 0.9, 0.9, outlier=0.6), 75, ""),
        (Opinion(Source.NEW, None, "No signal."), 100, "no-call"),
    ],
)
def test_each_flag_follows_its_rule(trained, said, grade, expected):
    model = replace(
        read_results(trained).model, thresholds=Thresholds(0.016, (0.01,) * 3, (0.01,) * 3)
    )
    found = flags(graded(grade), said, model)
    assert " ".join(found) == expected
    if expected == "disagreement":
        assert found[Flag.DISAGREEMENT] == (
            "The high-wavenumber network says tumor, the fingerprint network does not."
        )


def test_targets_are_filtered(trained):
    rows = list(read_results(trained).rows.values())
    chosen = Query(State.ALL, Order.ID, patient=1, search=" t1").select(rows)
    assert [row.target.label for row in chosen] == ["T1", "T10", "T11", "T12"]
    assert {row.bin for row in Query(State.ALL, bin=5).select(rows)} == {5}
