"""From a machine to the way in which it is driven."""

import math

import numpy as np

from acres_env.compiled.records import Table
from acres_env.farm.records import BOOM, CUTTER, DIGGER, NO_TOOL
from acres_env.farm.view import VIEW_RADIUS_M
from acres_env.policies.planning.records import ARC_POINTS, ARCS, Style
from acres_env.vehicle.records import ACTION_S, FASTEST_CUT_MPS, Machine

# By tool: metres of driving that are worth a square metre of crop still to be worked, and of other crop;
# then the weight of others' crop under the tool.
_PRICES = {
    NO_TOOL: (9.6, 2.4, 0.0),
    CUTTER: (4.0, 4.0, 1.0),
    DIGGER: (0.0, 2.0, 1.0),
    BOOM: (0.03, 0.15, 0.0),
}
_SOIL_TOOL_PRICES = (0.0, 4.0, 2.0)
K = dict(
    flank=2.0,
    fuss=1.0,
    lead=0.5,
    scarce=20,
    look=2.0,
    look2=1.0,
    cell=1.6,
    gainw=1.2,
    hw=1.2,
    opens=1,
    tol=8.0,
    tolm=1.0,
    safe=12,
    enough=2,
    budget=500,
    gap=0.12,
    fan=9.5,
    taper=0.1,
    horizon=100,
    straight=0.9,
    run=40,
    longest=60,
    nofollow=0.3,
    wider=34,
    clear=0.6,
    late=5,
    turned=8,
    x5=0,
    x6=0,
)


def style_table(machine: Machine) -> Table:
    """One `Style` row."""
    table = Style.table(1)
    style: Style = table[0]
    style.k[: len(K)] = list(K.values())
    if machine.tool != CUTTER:
        style.k[9] = 0
    harvests = machine.tool in (CUTTER, DIGGER)
    style.speed_mps = min(machine.top_speed_mps, FASTEST_CUT_MPS if harvests else math.inf)
    style.step_m = min(max(style.speed_mps * ACTION_S, 1.5), 3.0)
    style.lock_rad = 0.95 * machine.steer_rad
    style.own_m_per_m2, style.other_m_per_m2, style.stray_weight = _PRICES.get(
        machine.tool, _SOIL_TOOL_PRICES
    )
    edge_m = machine.tool_y_m + machine.tool_width_m / 2
    beside = machine.tool == CUTTER and edge_m - machine.tool_width_m < -machine.body_width_m / 2 - 1
    edge_m = (min(edge_m, -machine.body_width_m / 2) if beside else edge_m) - K["gap"]
    style.swath_m = max(edge_m - machine.tool_y_m + machine.tool_width_m / 2, 0.1)
    style.flank_m = 0.0 if beside else machine.tool_width_m / 4
    _lay_fan(style, machine, edge_m)
    return table


def _lay_fan(style: Style, machine: Machine, edge_m: float) -> None:
    """Points along the line that the swath's left edge would take, for each steering angle."""
    shares = np.linspace(-1, 1, ARCS)
    style.arc_steer_rad[:] = style.lock_rad * shares * np.abs(shares) ** 0.8
    curvature = np.tan(style.arc_steer_rad)[:, None] / machine.wheelbase_m + 1e-9
    reach = np.linspace(0, 1, ARC_POINTS)
    length_m = min(K["fan"] + max(edge_m, 0) / 2, 14.0)
    lines_m = np.array([edge_m, -machine.body_width_m / 2 - K["clear"]])[:, None, None]
    turn_rad = curvature * reach * length_m / np.maximum(1 - curvature * lines_m, 1)
    radius_m = 1 / curvature - (lines_m + K["taper"] * (1 - reach))
    ahead_m, left_m = radius_m * np.sin(turn_rad), 1 / curvature - radius_m * np.cos(turn_rad)
    style.arc_ahead_m[:], style.arc_left_m[:] = ahead_m.ravel(), left_m.ravel()
    style.fan_ahead_m, style.fan_left_m = ((side.min() + side.max()) / 2 for side in (ahead_m, left_m))
    reach_m = np.hypot(ahead_m - style.fan_ahead_m, left_m - style.fan_left_m).max()
    style.fan_radius_m = min(reach_m + 0.1, VIEW_RADIUS_M)
