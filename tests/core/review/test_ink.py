"""What a drawing's precision means for the distance from tumor to ink."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import shapely

from core.review.ink import distances_on, shortest
from core.review.proposals import proposed_finding
from core.slides.shapes import Category, Drawing, Form, Shape
from core.words import millimeters


def drawn(gap_um, vertices_um=10_000, um_per_px=0.5, category=Category.INVASIVE):
    """The distances from a 2 mm square to a straight line of ink beside it."""
    square = shapely.box(0, 0, 2000, 2000)
    line = shapely.LineString([(2000 + gap_um, 0), (2000 + gap_um, 2000)])
    shapes = [
        Shape.of(form, shapely.transform(each.segmentize(vertices_um), lambda um: um / um_per_px))
        for form, each in ((Form.OUTLINE, square), (Form.LINE, line))
    ]
    drawings = Drawing(shapes[0], category), Drawing(shapes[1], Category.INK, margin="deep")
    slide = SimpleNamespace(key=1, mpp=(um_per_px, um_per_px))
    return distances_on(slide, [SimpleNamespace(slide=1, drawing=each) for each in drawings])


@pytest.mark.parametrize(
    ("gap_um", "vertices_um", "um_per_px", "words"),
    [
        (3, 5, 0.5, "on ink"),
        (30, 5, 0.5, "under 0.1 mm"),
        (30, 400, 0.5, "on ink"),
        (70, 400, 0.5, "under 0.1 mm"),
        (370, 400, 0.5, "0.3 mm"),
        (150, 400, 100, "on ink"),
        (370, 400, 100, "0.2 mm"),
    ],
)
def test_a_gap_within_the_drawings_precision_is_tumor_on_ink(gap_um, vertices_um, um_per_px, words):
    (found,) = drawn(gap_um, vertices_um, um_per_px)
    assert found.in_words == words and (found.distance_um == 0) == (words == "on ink")


@pytest.mark.parametrize(
    ("gaps_um", "words"),
    [
        ({Category.INVASIVE: 20}, "positive, invasive on ink"),
        ({Category.INVASIVE: 70}, "close, invasive under 0.1 mm"),
        ({Category.INVASIVE: 2500, Category.IN_SITU: 1990}, "close, invasive 2.5 mm, DCIS 1.9 mm"),
        ({Category.IN_SITU: 2000, Category.LCIS: 0}, "negative, DCIS 2 mm"),
        ({Category.INVASIVE: 2500, Category.TUMOR: 0}, "positive"),
        ({Category.LCIS: 0}, None),
    ],
)
def test_what_outlines_propose(gaps_um, words):
    ink = [found for kind, gap in gaps_um.items() for found in drawn(gap, category=kind)]
    proposal = proposed_finding(ink)
    assert (proposal and proposal.words) == words


def test_lcis_on_the_ink_has_no_distance():
    assert drawn(0, category=Category.LCIS) == []


@pytest.mark.parametrize(
    ("distance_um", "error_um", "words"),
    [
        (1999, 10, "1.9 mm"),
        (2000, 10, "2.0 mm"),
        (1900, 300, "1.5 mm"),
        (400, 300, "under 0.5 mm"),
        (3700, 800, "3 mm"),
        (3700, 1200, "2 mm"),
    ],
)
def test_no_distance_is_printed_finer_than_its_error(distance_um, error_um, words):
    assert millimeters(distance_um, error_um) == words


def test_two_names_for_one_face_give_its_shortest_distance():
    (on_ink,), (far,) = drawn(0), drawn(3000)
    nearest = shortest([on_ink, replace(far, margin="posterior")])
    assert proposed_finding(nearest).words == "positive, invasive on ink"
