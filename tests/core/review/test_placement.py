from dataclasses import replace

import numpy as np
import pytest

from core.actions import grading, patients, removal, specimens, targets
from core.blinding.grades import grades_of
from core.errors import UserError
from core.maps.alignment import Landmark
from core.results.reader_view import ReaderView
from core.review.patterns import grid_of, line_of, usual_row_length
from core.review.placement import Placer, Way, specimen_targets, usual_span, ways_to_place
from core.study.records import Position, TargetDetails
from core.study.store import Study
from tests.acts import move

MPP = (2, 4)
ROW_MM = [(0.6 * step, 0.8 * step) for step in (0, 1, 2, 2.5, 3, 3.5, 4, 6, 8, 9, 10, 11)]
GRID_MM = [(2 * column, 1.5 * row) for row in range(3) for column in range(4)]
PHOTO = (1600, 900)


def true_px(stage_mm):
    """The section is mirrored, turned and shifted, and its pixels are not square."""
    x_um, y_um = np.asarray(stage_mm, float).T * 1000
    return np.stack([20_000 + 0.8 * x_um + 0.6 * y_um, 20_000 + 0.6 * x_um - 0.8 * y_um], -1) / MPP


@pytest.fixture
def study(tmp_path):
    with Study.create(tmp_path / "a.study") as study:
        patient = patients.add_patient(study, "AB", "P1")
        for name in "ab":
            patients.add_slide(
                study, "AB", patient, tmp_path / name, name, (0, 0, 20_000, 10_000), MPP
            )
        yield study


def add(study, stage_mm, labels=None, **details):
    labels = labels or [f"T{number + 1}" for number in range(len(stage_mm))]
    with study.edit("AB"):
        for label, at in zip(labels, stage_mm, strict=True):
            targets.add_target(study, "AB", TargetDetails(label, 1, stage_mm=at, **details))


def everyone(study):
    return specimen_targets(study.snapshot, next(iter(study.snapshot.targets.values())))


def placer(study):
    return Placer(study.snapshot, study.snapshot.slides[1], targets.graded_in_place(study))


def span(study, key, way):
    snapshot = study.snapshot
    return [t.key for t in usual_span(snapshot, snapshot.targets[key], snapshot.slides[1], way)]


def clicked(study, pattern, truth_mm, slip_px=0):
    clicks_px = true_px([truth_mm[pattern.targets[index].key - 1] for index in pattern.corners])
    clicks_px[-1] += slip_px
    return placer(study).in_pattern(pattern, [tuple(at) for at in clicks_px])


def assert_true(placement, truth_mm, approximate):
    for key, at in placement.positions.items():
        assert (at.x_px, at.y_px) == pytest.approx(true_px(truth_mm[key - 1]))
        assert at.approximate == approximate


def test_a_line_follows_uneven_stage_positions_whatever_the_order_of_the_ids(study):
    shuffled_mm = ROW_MM[5:] + ROW_MM[:5]
    add(study, shuffled_mm)
    line = line_of(everyone(study))
    assert line.corner_labels == ["T7", "T8"]
    placement = clicked(study, line, shuffled_mm)
    assert_true(placement, shuffled_mm, approximate=False)
    assert len(placement.positions) == 12 and placement.error_um == 85 and not placement.caution


@pytest.mark.parametrize(("length_mm", "error_um"), [(10.6, 200), (9.6, 700), (5, 3000)])
def test_a_line_is_checked_by_its_length(study, length_mm, error_um):
    add(study, ROW_MM)
    ends_px = [(1000, 1000), (1000 + length_mm * 500, 1000)]
    placement = placer(study).in_pattern(line_of(everyone(study)), ends_px)
    assert placement.error_um == pytest.approx(error_um)
    assert placement.positions[5].approximate == (error_um > 500)
    assert ("0.45 times its measured size" in placement.caution) == (length_mm == 5)


def test_a_target_beside_the_line_counts_as_error_since_its_side_is_unknown(study):
    add(study, [(x, 0.3 * (x == 4)) for x in range(12)])
    placement = placer(study).in_pattern(line_of(everyone(study)), [(0, 500), (5500, 500)])
    assert placement.positions[5].y_px == 500 and placement.error_um == pytest.approx(300)


@pytest.mark.parametrize("stage_mm", [None, (0, 0)])
def test_without_telling_stage_positions_a_line_is_even_in_id_order_and_approximate(
    study, stage_mm
):
    add(study, [stage_mm] * 12, [f"T{number}" for number in range(12, 0, -1)])
    even_mm = [(step, 0) for step in range(11, -1, -1)]
    placement = clicked(study, line_of(everyone(study)), even_mm)
    assert_true(placement, even_mm, approximate=True)
    assert placement.error_um == np.inf and "cannot be checked" in placement.in_words


@pytest.mark.parametrize(
    ("labels", "steps"),
    [
        ("T1 T2 T4 T5", [0, 1, 3, 4]),
        ("T001 T027 T047 T119", [0, 1, 2, 3]),
        ("a1 a2 b1 b4", [0, 1, 2, 3]),
        ("a b c 7", [0, 1, 2, 3]),
        ("A1 A2 B1 B3", [0, 1, 2, 4]),
    ],
)
def test_a_skipped_number_keeps_its_place_only_in_ids_that_count_the_spots(study, labels, steps):
    add(study, [None] * 4, labels.split())
    line = line_of(everyone(study))
    assert line.points[:, 0].tolist() == steps and ("A gap" in line.note) == (steps[-1] == 4)
    assert ("No gap" in line.note) == (labels in ("T001 T027 T047 T119", "a1 a2 b1 b4"))


@pytest.mark.parametrize(
    ("spots", "repeat", "steps"),
    [
        ("T1 T2 T3", "T2b", [0, 1, 1, 2]),
        ("T1 T2 T4", "T3", [0, 1, 1, 2]),
        ("T1 T2 T5", "T3", [0, 1, 1, 3]),
        ("T1 T2 T3", "T9", [0, 1, 2, 1]),
    ],
)
def test_a_repeat_goes_where_its_spot_is_and_its_number_is_no_gap(study, spots, repeat, steps):
    add(study, [None] * 3, spots.split())
    add(study, [None], [repeat], repeat_of=2)
    assert line_of(everyone(study)).points[:, 0].tolist() == steps


def test_a_repeat_of_a_spot_in_another_row_is_left_out(study):
    add(study, [None] * 6)
    add(study, [None], ["T7"], repeat_of=2)
    line = line_of(everyone(study)[3:])
    assert line.corner_labels == ["T4", "T6"] and len(line.targets) == 3 and "T7" in line.note
    with pytest.raises(UserError, match="no grid"):
        grid_of(everyone(study)[-1:], 2)


def test_a_target_without_a_stage_position_is_not_guessed_among_those_with_one(study):
    add(study, [*ROW_MM[:4], None])
    placement = clicked(study, line_of(everyone(study)), ROW_MM)
    assert set(placement.positions) == {1, 2, 3, 4} and "T5" in placement.in_words


def test_three_corners_place_a_grid_and_a_slip_shows_though_they_fit_exactly(study):
    add(study, GRID_MM)
    grid = grid_of(everyone(study), row_length=2)
    assert grid.corner_labels == ["T1", "T4", "T9"]
    placement = clicked(study, grid, GRID_MM)
    assert_true(placement, GRID_MM, approximate=False)
    assert placement.error_um == pytest.approx(85 * 3**0.5)  # at the corner that nobody clicked
    slipped = clicked(study, grid, GRID_MM, slip_px=(0, 140))
    assert slipped.error_um > 500 and not slipped.caution
    assert slipped.positions[12].approximate and not slipped.positions[2].approximate


def test_corners_that_are_mixed_up_or_in_a_line_do_not_pass(study):
    add(study, GRID_MM)
    grid = grid_of(everyone(study), 4)
    mixed = placer(study).in_pattern(grid, true_px([GRID_MM[n] for n in (0, 8, 3)]).tolist())
    assert "stretches the grid 4.0 times" in mixed.caution and mixed.positions[1].approximate
    with pytest.raises(UserError, match="nearly in a line"):
        placer(study).in_pattern(grid, [(0, 0), (500, 500), (900, 900)])
    with pytest.raises(UserError, match="not in a line"):
        line_of(everyone(study))


@pytest.mark.parametrize(
    ("number", "back_and_forth"), [(12, False), (12, True), (10, False), (7, True)]
)
def test_a_grid_without_stage_positions_is_filled_row_by_row(study, number, back_and_forth):
    add(study, [None] * number)
    truth_mm = [(3 - n % 4 if back_and_forth and n // 4 % 2 else n % 4, n // 4) for n in range(12)]
    placement = clicked(study, grid_of(everyone(study), 4, back_and_forth), truth_mm)
    assert_true(placement, truth_mm, approximate=True)
    assert len(placement.positions) == number and "error is at least" in placement.in_words
    way = "back" if back_and_forth else "the same way"
    assert f"from T5, is taken to run {way}" in placement.in_words


def photo_landmarks(pairs):
    """The photo has 100 pixels to a millimeter."""
    at_mm = np.array([(1, 1), (9, 1), (1, 7), (9, 7)][:pairs], float)
    return [Landmark(tuple(100 * mm), tuple(true_px(mm))) for mm in at_mm]


@pytest.mark.parametrize("pairs", [3, 4])
def test_targets_go_from_the_photo_to_the_slide_and_three_pairs_prove_nothing(study, pairs):
    truth_mm = [(2, 2), (8, 3), (5, 6)]
    add(study, [None] * 4)
    specimens.set_photo(study, "AB", 1, b"photo")
    for key, (x, y) in enumerate(truth_mm, 1):
        specimens.place_on_photo(study, "AB", key, (x / 16, y / 9))
    placement = placer(study).from_photo(everyone(study), PHOTO, photo_landmarks(pairs))
    assert_true(placement, truth_mm, approximate=pairs == 3)
    assert "Not on the photo: T4" in placement.in_words
    assert len(placement.positions) == 3 and ("at least" in placement.in_words) == (pairs == 3)
    *good, last = photo_landmarks(4)
    slipped = [*good, replace(last, slide_px=(last.slide_px[0] + 600, last.slide_px[1]))]
    rough = placer(study).from_photo(everyone(study), PHOTO, slipped)
    assert rough.error_um == pytest.approx(600) and rough.positions[1].approximate


def test_three_placed_targets_place_the_rest_of_their_specimen(study):
    add(study, GRID_MM)
    add(study, GRID_MM[:1], ["S1"], specimen="shave")
    for key in (1, 2, 3):
        move(study, "AB", key, Position(1, *true_px(GRID_MM[key - 1])))
    with pytest.raises(UserError, match="on a line"):
        placer(study).from_placed(everyone(study))
    move(study, "AB", 9, Position(1, *true_px(GRID_MM[8])))
    placement = placer(study).from_placed(everyone(study))
    assert_true(placement, GRID_MM, approximate=False)
    assert set(placement.positions) == {4, 5, 6, 7, 8, 10, 11, 12}
    move(study, "AB", 9, Position(1, *np.add(true_px(GRID_MM[8]), (0, 600))))
    assert placer(study).from_placed(everyone(study)).positions[6].approximate


def test_three_targets_close_together_do_not_vouch_for_one_far_away(study):
    truth_mm = [(0, 0), (1, 0), (0, 1), (1, 1), (10, 8)]
    add(study, truth_mm)
    for key in (1, 2, 3):
        move(study, "AB", key, Position(1, *true_px(truth_mm[key - 1])))
    positions = placer(study).from_placed(everyone(study)).positions
    assert positions[5].approximate and not positions[4].approximate


def test_no_fit_moves_what_another_reader_graded_though_the_placer_cannot_see_the_grade(study):
    add(study, ROW_MM)
    first = clicked(study, line_of(everyone(study)), ROW_MM)
    targets.lay_out(study, "AB", first.positions)
    grading.grade(study, "CD", 2, 0)
    move(study, "AB", 3, first.positions[3])
    move(study, "AB", 4, Position(2, 100, 100))
    seen = ReaderView(study, study.snapshot.reader_named("AB")).snapshot
    assert not seen.targets[2].grades
    line = line_of(specimen_targets(seen, seen.targets[1]))
    backwards = replace(placer(study), snapshot=seen).in_pattern(
        line, true_px([ROW_MM[-1], ROW_MM[0]]).tolist()
    )
    assert set(first.positions) - set(backwards.positions) == {2, 3, 4}
    assert "misses T2 by 9 mm" in backwards.caution and backwards.positions[1].approximate
    with pytest.raises(UserError, match="move T2 away"):
        targets.lay_out(study, "AB", dict.fromkeys((1, 2), Position(1, 5, 5)))
    assert study.snapshot.targets[1].position == first.positions[1]


def test_undoing_leaves_alone_only_what_was_graded_after_it_was_placed(study):
    add(study, ROW_MM)
    grading.import_grade(study, "AB", 1, 0, by=study.snapshot.reader_named("AB"))
    positions = clicked(study, line_of(everyone(study)), ROW_MM).positions
    targets.lay_out(study, "AB", positions)
    seq = grading.grade(study, "CD", 2, 0)
    with pytest.raises(UserError, match="T2 has been graded"):
        targets.undo_moves(study, "AB", dict.fromkeys(positions))
    assert all(target.position for target in everyone(study))
    grading.undo_grade(study, "CD", 2, seq)
    targets.undo_moves(study, "AB", dict.fromkeys(positions))
    assert not any(target.position for target in everyone(study))


def test_imported_grades_outlast_a_line_that_was_laid_backwards_and_undone(study):
    add(study, ROW_MM)
    grading.import_grade(study, "AB", 2, 50, by=study.snapshot.reader_named("AB"))
    line = line_of(everyone(study))
    backwards = clicked(study, line, ROW_MM[::-1]).positions
    targets.lay_out(study, "AB", backwards)
    targets.undo_moves(study, "AB", dict.fromkeys(backwards))
    targets.lay_out(study, "AB", clicked(study, line, ROW_MM).positions)
    assert grades_of(study.snapshot.targets[2], study.snapshot).reference == 50


def test_a_second_row_is_offered_without_the_first(study):
    add(study, [None] * 8)
    for key in (1, 2, 3):
        move(study, "AB", key, Position(2, 100 * key, 100))
    removal.remove_target(study, "AB", 8)
    known = study.snapshot.targets
    assert span(study, 5, Way.LINE) == span(study, 5, Way.GRID) == [4, 5, 6, 7]
    assert usual_row_length(list(known.values())[:6]) == 3


def test_a_grid_begins_at_its_first_spot_though_that_was_placed_by_hand(study):
    add(study, [None] * 6)
    move(study, "AB", 1, Position(1, 100, 100))
    assert span(study, 2, Way.GRID) == [1, 2, 3, 4, 5, 6]


def test_a_grid_keeps_to_one_margin_though_the_next_has_the_same_stage_positions(study):
    for margin in ("medial", "lateral"):
        add(study, GRID_MM[:6], [f"{margin}{number}" for number in range(6)], margin=margin)
    assert span(study, 2, Way.GRID) == [1, 2, 3, 4, 5, 6]
    both = clicked(study, grid_of(everyone(study), 4), GRID_MM[:6] * 2)
    assert "several margins: lateral and medial" in both.in_words


@pytest.mark.parametrize(
    ("stage_mm", "ways"),
    [
        (ROW_MM, [Way.LINE]),
        (GRID_MM, [Way.GRID]),
        ([(x, y) for x in range(12) for y in (0, 1)], [Way.GRID]),
        ([None] * 12, [Way.LINE, Way.GRID]),
        ([None] * 2, []),
    ],
)
def test_only_the_ways_that_suit_the_targets_are_offered(study, stage_mm, ways):
    add(study, stage_mm)
    snapshot = study.snapshot
    assert ways_to_place(snapshot, snapshot.targets[1], snapshot.slides[1]) == ways
