import math
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
import shapely

from core.actions import annotations, patients, readers, removal, targets
from core.blinding.map_reference import reference_of
from core.errors import UserError
from core.results.reader_view import ReaderView
from core.review.ink import shortest, tumor_to_ink
from core.review.unchecked_classes import unchecked
from core.slides.shapes import Category, Drawing, Form, Shape
from core.study.records import Position, TargetDetails
from core.study.store import Study
from tests.acts import see_maps, unblind
from tests.simulated_maps import add_aligned_map, disc

BOUNDS = (5000, 9000, 25_000, 29_000)
MPP = (0.5, 0.25)


def outline(category=Category.TUMOR, left=6000, hole=None):
    geometry = shapely.box(left, 10_000, left + 1000, 11_000)
    return Drawing(Shape.of(Form.OUTLINE, geometry - hole if hole else geometry), category)


def ink(*points_px, margin="deep"):
    return Drawing(Shape.through(Form.LINE, points_px), Category.INK, margin=margin)


@pytest.fixture
def study(tmp_path):
    """P1 has slides 1 (with target 1), 2 and 3 (without a scale). P2 has slide 4."""
    with Study.create(tmp_path / "a.study") as study:
        one, two = (patients.add_patient(study, "AB", label) for label in ("P1", "P2"))
        for index, (owner, mpp) in enumerate([(one, MPP), (one, MPP), (one, None), (two, MPP)]):
            patients.add_slide(study, "AB", owner, tmp_path / f"{index}", f"{index}", BOUNDS, mpp)
        key = targets.add_target(study, "AB", TargetDetails("T1", one))
        targets.move(study, "AB", {key: Position(1, 6000, 10_000)})
        yield study


def distances(study, *drawings, slide=1):
    for drawing in drawings:
        annotations.draw(study, "AB", slide, drawing)
    return {(one.margin, one.category): one for one in shortest(tumor_to_ink(study.snapshot, 1))}


def test_the_nearest_ink_is_nearest_on_the_tissue_and_not_in_pixels(study):
    beside, below = ink((7600, 9000), (7600, 11_000)), ink((5000, 12_000), (7000, 12_000))
    (found,) = distances(study, outline(), beside, below).values()
    assert (found.distance_um, found.in_words, found.slide) == (250, "0.2 mm", 1)
    assert (found.tumor_px[1], found.ink_px[1]) == (11_000, 12_000)


def test_a_circle_and_a_slanted_line_agree_with_geometry_to_a_pixel(study):
    angles = np.linspace(0, 2 * math.pi, 721)
    circle_um = np.column_stack([np.cos(angles), np.sin(angles)]) * 500 + (5000, 4000)
    tumor = Drawing(Shape.through(Form.OUTLINE, circle_um / MPP), Category.INVASIVE)
    line_um = np.array([(8000, 3000), (5000, 6000)])  # x + y = 11,000
    (found,) = distances(study, tumor, ink(*(line_um / MPP))).values()
    assert found.distance_um == pytest.approx(2000 / math.sqrt(2) - 500, abs=0.25)
    assert found.ink_px == pytest.approx((6000 / 0.5, 5000 / 0.25), abs=1)


def test_margins_kinds_of_tumor_and_patients_are_kept_apart(study):
    distances(study, outline(left=7990), ink((9000, 9000), (9000, 20_000)), slide=4)
    distances(study, outline(Category.IN_SITU), ink((7200, 9000), (7200, 20_000)), slide=2)
    found = distances(
        study,
        outline(Category.INVASIVE),
        outline(Category.IN_SITU, left=8000),
        outline(Category.HEALTHY, left=9000),
        ink((10_000, 9000), (10_000, 20_000)),
        ink((6500, 10_400), (6600, 10_500), margin="Medial"),
    )
    assert {key: (one.distance_um, one.slide) for key, one in found.items()} == {
        ("deep", "invasive"): (1500, 1),
        ("deep", "in situ"): (100, 2),
        ("medial", "invasive"): (0, 1),
        ("medial", "in situ"): (700, 1),
    }
    assert found["medial", "invasive"].in_words == "on ink"


def test_ink_in_a_hole_is_not_on_tumor(study):
    holed = outline(hole=shapely.box(6200, 10_200, 6800, 10_800))
    (found,) = distances(study, holed, ink((6500, 10_400), (6500, 10_500))).values()
    assert found.distance_um == 50


def test_a_slide_without_a_scale_makes_the_distance_unknown_and_none_rounds_up(study):
    (known,) = distances(study, outline(), ink((10_990, 9000), (10_990, 20_000))).values()
    (found,) = distances(study, outline(), ink((7010, 9000), (7010, 20_000)), slide=3).values()
    assert (known.in_words, found.in_words, found.slide) == ("1.9 mm", "no scale", 3)


@pytest.mark.parametrize(("touching", "apart"), [(1, 3), (3, 1)])
def test_a_slide_without_a_scale_does_not_hide_ink_on_tumor(study, touching, apart):
    distances(study, outline(), ink((6500, 9000), (6500, 20_000)), slide=touching)
    (found,) = distances(study, outline(), ink((9000, 9000), (9000, 20_000)), slide=apart).values()
    assert found.in_words == "on ink"


def test_changes_only_add_rows_and_survive_reopening(study):
    key = annotations.draw(study, "AB", 1, outline())
    first = study.snapshot.annotations[key]
    annotations.change(study, "AB", key, replace(first.drawing, label=" focus  1 "))
    changed = study.snapshot.annotations[key]
    annotations.delete(study, "AB", key)
    assert not study.snapshot.annotations
    annotations.restore(study, "AB", changed)
    with Study(study.path, write=False) as again:
        assert again.snapshot.annotations[key].drawing.label == "focus 1"
        actions = [event.action.split()[0] for event in again.audit_trail()[-4:]]
    assert actions == ["annotated", "changed", "deleted", "restored"]
    with pytest.raises(sqlite3.DatabaseError):
        study._db.execute("DELETE FROM annotations")


def test_annotations_go_and_return_with_their_slide(study):
    annotations.draw(study, "AB", 2, outline())
    removal.remove_slide(study, "AB", 2)
    assert not study.snapshot.annotations
    removal.restore_slide(study, "AB", 2)
    assert len(study.snapshot.annotations) == 1


def test_a_crossed_outline_is_mended_and_an_empty_or_stray_one_refused(study):
    assert Shape.through(Form.OUTLINE, [(0, 0), (2, 2), (2, 0), (0, 2)]).geometry.area == 2
    with pytest.raises(UserError, match="no size"):
        Shape.through(Form.OUTLINE, [(0, 0), (1, 1), (2, 2)])
    with pytest.raises(UserError, match="outside"):
        annotations.draw(study, "AB", 1, outline(left=0))


def test_another_readers_annotations_are_hidden_until_the_slide_is_no_longer_graded_blind(study):
    key, own = (annotations.draw(study, name, 1, outline()) for name in ("AB", "CD"))
    reader = study.snapshot.reader_named("CD")
    assert list(ReaderView(study, reader).snapshot.annotations) == [own]
    with pytest.raises(UserError, match="hidden"):
        annotations.delete(study, "CD", key)
    unblind(study, "CD", [1])
    assert len(ReaderView(study, reader).snapshot.annotations) == 2


def test_what_is_drawn_after_seeing_the_patients_results_leaves_the_reference(study):
    key = annotations.draw(study, "AB", 2, outline())
    unblind(study, "AB", [1])
    late, other_patient = (annotations.draw(study, "AB", slide, outline()) for slide in (2, 4))
    annotations.change(study, "AB", key, outline(Category.HEALTHY))
    blind = {one.key: one.blind for one in study.snapshot.annotations.values()}
    assert blind == {key: False, late: False, other_patient: True}
    annotations.delete(study, "AB", key)
    reference = study.snapshot.blind_annotations
    assert set(reference) == {key, other_patient} and reference[key].drawing == outline()


def test_results_limited_to_other_targets_hold_no_annotation_from_a_hidden_targets_slide(study):
    _, elsewhere = (annotations.draw(study, "AB", slide, outline()) for slide in (1, 4))
    view = ReaderView(study, readers.sign_in(study, "CD"))
    assert list(view.results.snapshot.annotations) == [elsewhere]


def test_a_reader_cannot_reshape_an_outline_that_is_hidden_from_them(study):
    key = annotations.draw(study, "AB", 1, outline())
    with pytest.raises(UserError, match="hidden"):
        annotations.reshape(study, "CD", key, outline(left=7000).shape)
    assert study.snapshot.annotations[key].drawing == outline()


def test_reshaping_and_undoing_it_do_not_confirm_a_doubtful_class(study):
    key = annotations.draw(study, "AB", 1, outline(Category.IN_SITU))
    with study.edit("AB") as edit:
        edit.set_settings(replace(edit.settings, unchecked_annotations=(key,)))
    was = study.snapshot.annotations[key]
    annotations.reshape(study, "AB", key, outline(left=7000).shape)
    assert unchecked(study.snapshot.annotations.values(), study.snapshot.settings)
    annotations.restore(study, "AB", was)
    assert unchecked(study.snapshot.annotations.values(), study.snapshot.settings)


@pytest.mark.parametrize("editor", ["AB", "CD"])
def test_reshaping_after_a_disclosure_changes_neither_a_maps_reference_nor_blindness(study, editor):
    patients.add_slide(study, "AB", 2, study.path.with_name("5"), "5", (0, 0, 2048, 1536), (4, 4))
    removal.remove_slide(study, "AB", 4)
    key = add_aligned_map(study, "AB", 2)

    def facts():
        record = study.snapshot.map(key)
        reference = reference_of(study.snapshot, record)
        return (
            reference,
            record.fixed_reference,
            record.disclosures,
            study.snapshot.blind_annotations,
        )

    was = next(iter(study.snapshot.annotations.values()))
    annotations.reshape(study, "AB", was.key, disc(radius_px=200).shape)
    assert facts()[0].outlines[0].drawing == disc(radius_px=200)
    see_maps(study, editor, [key])
    was, before = study.snapshot.annotations[was.key], facts()
    annotations.reshape(study, editor, was.key, disc(radius_px=90).shape)
    assert facts() == before and not study.snapshot.annotations[was.key].blind
    annotations.restore(study, editor, was)
    undone = study.snapshot.annotations[was.key]
    assert facts() == before and (undone.reader, undone.blind) == (was.reader, True)
