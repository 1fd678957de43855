import numpy as np
import pytest
import shapely

from core.errors import UserError
from core.slides.reshaping import Handles, mended, redrawn
from core.slides.shapes import Form, Shape

CORNERS = [(0, 0), (100, 0), (100, 100), (0, 100)]
SQUARE = Shape.through(Form.OUTLINE, CORNERS)
HOLED = Shape.of(Form.OUTLINE, SQUARE.geometry - shapely.Polygon([(70, 70), (90, 70), (90, 90)]))
INK = Shape.through(Form.LINE, [(0, 0), (50, 0), (100, 0)])


def outline(*points):
    return Shape.through(Form.OUTLINE, points)


def dragged(shape, at, by, spacing_px=10):
    handles = Handles.of(shape, spacing_px)
    return mended(handles.moved(handles.at(at, spacing_px), by).shape)


def without(shape, at):
    handles = Handles.of(shape, 10)
    return handles.without(handles.at(at, 1))


@pytest.mark.parametrize("corner", CORNERS)
def test_any_corner_is_dragged_or_deleted_alone(corner):
    moved = [(x + 5, y - 7) if (x, y) == corner else (x, y) for x, y in CORNERS]
    assert dragged(SQUARE, corner, (5, -7)) == outline(*moved)
    assert without(SQUARE, corner) == outline(*(at for at in CORNERS if at != corner))


def test_a_corner_that_is_stored_twice_is_dragged_and_deleted_as_one():
    doubled = outline(*CORNERS[:2], *CORNERS[1:])
    assert dragged(doubled, (100, 0), (20, 0)) == outline((0, 0), (120, 0), *CORNERS[2:])
    assert without(doubled, (100, 0)) == outline((0, 0), *CORNERS[2:])


def test_a_vertex_is_added_on_the_edge_and_nowhere_else():
    handles, vertex = Handles.of(SQUARE, 10).added((40, 2), 3)
    assert mended(handles.moved(vertex, (0, -20)).shape) == outline((0, 0), (40, -20), *CORNERS[1:])
    assert Handles.of(SQUARE, 10).added((40, 5), 3) is None
    assert Handles.of(Shape.through(Form.ARROW, CORNERS[:2]), 10).added((40, 0), 3) is None


def test_a_dense_outline_bends_between_the_next_handles_and_keeps_all_else():
    circle = Shape.of(Form.OUTLINE, shapely.Point(0, 0).buffer(1000, quad_segs=1250))
    handles = Handles.of(circle, 100)
    assert len(handles.points_px) == pytest.approx(2 * np.pi * 10, abs=3)
    bent = dragged(circle, (1000, 0), (50, 0), spacing_px=100)
    assert bent.geometry.area - circle.geometry.area == pytest.approx(50 * 200 / 2, rel=0.03)
    before, after = ({*map(tuple, shape.strokes_px()[0])} for shape in (circle, bent))
    assert len(before) == len(after) == 5000 and len(after - before) == pytest.approx(159, abs=5)
    assert Handles.of(bent, 100).at(max(after), 0)


def test_a_hole_is_kept_edited_and_deleted_and_never_becomes_area():
    assert dragged(HOLED, (0, 0), (-10, 0)).geometry.area == 10_000 + 500 - 200
    assert dragged(HOLED, (70, 70), (-10, 0)).geometry.area == 10_000 - 300
    assert without(HOLED, (70, 70)) == SQUARE
    assert dragged(HOLED, (100, 100), (-50, -50)).geometry.area == 5000


def test_one_of_two_parts_is_edited_alone():
    far = shapely.box(200, 0, 300, 100)
    both = Shape.of(Form.OUTLINE, shapely.MultiPolygon([HOLED.geometry, far]))
    assert without(both, (300, 100)).geometry.area == 9800 + 5000


def test_an_edge_dragged_across_another_leaves_a_valid_outline():
    assert dragged(SQUARE, (100, 100), (-50, -150)).geometry.is_valid


def test_a_line_keeps_its_direction_and_its_last_two_points():
    assert dragged(INK, (0, 0), (0, 9)) == Shape.through(Form.LINE, [(0, 9), (50, 0), (100, 0)])
    shorter = without(INK, (100, 0))
    assert shorter == Shape.through(Form.LINE, [(0, 0), (50, 0)])
    for shape in (shorter, outline(*CORNERS[:3])):
        with pytest.raises(UserError, match="needs at least"):
            without(shape, (0, 0))


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(
    ("stretch", "area"),
    [
        ([(20, 3), (20, -10), (60, -10), (60, 3)], 10_400),
        ([(20, -3), (20, 10), (60, 10), (60, -3)], 9600),
        ([(20, 0), (0, 20)], 9800),  # across the ring's first vertex
        ([(80, 100), (100, 80)], 9800),
    ],
)
def test_a_redrawn_stretch_replaces_the_lesser_part_whichever_way_it_is_drawn(stretch, area, way):
    geometry = redrawn(SQUARE, stretch[::way], reach_px=5).geometry
    assert geometry.geom_type == "Polygon" and geometry.area == area


def test_a_stretch_that_does_not_come_back_to_the_outline_is_refused():
    with pytest.raises(UserError, match="end it on the outline's edge"):
        redrawn(SQUARE, [(20, 0), (20, -50)], reach_px=5)


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(
    ("stretch", "line"),
    [
        ([(20, 0), (50, 30), (80, 0)], [(0, 0), (20, 0), (50, 30), (80, 0), (100, 0)]),
        ([(60, 0), (90, 30)], [(0, 0), (60, 0), (90, 30)]),
        ([(40, 0), (10, 30)], [(10, 30), (40, 0), (50, 0), (100, 0)]),
        ([(102, 0), (150, 30)], [(0, 0), (50, 0), (100, 0), (102, 0), (150, 30)]),
        ([(100, 0), (100, 80), (20, 80)], [(0, 0), (100, 0), (100, 80), (20, 80)]),
        ([(0, 0), (0, 80), (90, 80)], [(90, 80), (0, 80), (0, 0), (100, 0)]),
        ([(0, 0), (-50, 30)], [(-50, 30), (0, 0), (50, 0), (100, 0)]),
    ],
)
def test_a_line_is_rerouted_given_a_new_end_or_continued(stretch, line, way):
    assert redrawn(INK, stretch[::way], reach_px=5).geometry.equals(shapely.LineString(line))
