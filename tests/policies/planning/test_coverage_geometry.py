"""The planner's swaths, cells, tours and turns, against plain geometry."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import affinity, box
from support.planning import PLAIN, POND, begun

from acres_env.policies.planning.coverage.cells import cells_of
from acres_env.policies.planning.coverage.geometry import geometry_of
from acres_env.policies.planning.coverage.routing import route_swaths
from acres_env.policies.planning.coverage.scene import Scene
from acres_env.policies.planning.coverage.swaths import plan_swaths
from acres_env.policies.planning.coverage.transit import Goal, plan_transit

quick = settings(max_examples=25, deadline=None, derandomize=True)
angles = st.floats(-math.pi, math.pi)


@quick
@given(st.lists(st.floats(30, 120), min_size=4, max_size=9), st.sampled_from([3.0, 6.0, 27.0]), st.booleans())
def test_swaths_cover_any_outline_with_a_hole(radii_m, swath_m, flush):
    corners = radii_m * np.exp(1j * np.linspace(0, math.tau, len(radii_m), endpoint=False))
    area = shapely.Polygon(np.column_stack([corners.real, corners.imag])) - box(-8, -8, 8, 8)
    ends = plan_swaths(area, swath_m, flush)
    lines = shapely.linestrings(np.stack([ends.real, ends.imag], axis=-1))
    covered = shapely.union_all(shapely.buffer(lines, swath_m / 2 + 1e-6, cap_style="flat"))
    assert (area - covered).area < 0.01 * area.area


@quick
@given(angles)
def test_swaths_run_along_a_strip(angle_rad):
    ends = plan_swaths(affinity.rotate(box(0, 0, 200, 30), angle_rad, use_radians=True), 3.0, False)
    assert len(ends) == 10
    np.testing.assert_allclose(abs(ends[:, 1] - ends[:, 0]), 200)


def test_each_arm_of_an_ell_is_a_cell_and_a_rectangle_is_one():
    cells = cells_of(box(0, 0, 200, 200) - box(30, 30, 200, 200), 3.0)
    assert sorted(round(cell.area) for cell in cells) == [170 * 30, 200 * 30]
    assert len(cells_of(box(0, 0, 200, 100), 3.0)) == 1


def test_a_tour_drives_each_swath_once_and_skips_neighbours_to_turn_in_one_go():
    own = geometry_of(begun("drill", PLAIN).machine[0])[0]
    ends = plan_swaths(box(0, 0, 200, 90), 3.0, False)
    tour = route_swaths(ends, 0j, None, own)
    np.testing.assert_allclose(np.sort_complex(tour.ravel()), np.sort_complex(ends.ravel()))
    turns = tour[1:, 0] - tour[:-1, 1]
    np.testing.assert_allclose(turns.real, 0, atol=1e-6)
    assert np.median(abs(turns.imag)) == pytest.approx(2 * own.radius_m, abs=4)


@quick
@given(angles, angles, st.floats(150, 200))
def test_a_transit_can_be_driven_and_keeps_off_the_pond(from_rad, to_rad, x_m):
    simulation = begun("till", 2)
    geometry, goal = geometry_of(simulation.machine[0]), Goal(x_m, 76.0, to_rad)
    start = np.array([175.0, 45.0, from_rad])
    poses = plan_transit(Scene(simulation, 0, geometry).maps, start, 0, goal).poses
    places, headings = (
        np.append(complex(*start[:2]), poses[:, :2] @ (1, 1j)),
        np.append(from_rad, poses[:, 2]),
    )
    assert abs(places[-1] - complex(*goal[:2])) < 0.06
    assert math.cos(headings[-1] - to_rad) > 0.999
    steps, turns_rad = np.diff(places), np.diff(headings)
    assert (abs(turns_rad) <= (abs(steps) + 0.06) / 5.0).all()  # The tractor's turning radius.
    assert (abs((steps * np.exp(-1j * (headings[1:] - turns_rad / 2))).imag) < 0.02).all()  # It never slides.
    assert shapely.distance(POND, shapely.points(places.real, places.imag)).min() > 0.3
