"""What the planner's kernels read and keep. Costs are in metres of driving."""

from typing import Annotated, NamedTuple

import numpy as np

from acres_env.compiled.records import F64, I64, U64, Flag, Record
from acres_env.envs.records import Episode
from acres_env.envs.tasks import waypoints
from acres_env.envs.tasks.waypoints import MAX_POINTS
from acres_env.farm.memory.records import Farm, Pool
from acres_env.typing import Array, Table
from acres_env.vehicle.records import VehicleParams, VehicleState
from acres_env.world.arrays import WorldArrays

ARCS, ARC_POINTS = 49, 16  # The fan with which the follower feels for the edge of the work.
PLAN_NODES = 96
SEARCH_NODES = 1 << 16
MAP_CELLS = 1 << 16
BLACKLIST_SIZE = 64

# What a vehicle is heading for. The points to inspect count from 0.
NOTHING, WORK, GATE = -3, -2, -1


class PlannerParams(Record):
    """How one machine is driven in one task."""

    speed_mps: F64
    step_m: F64  # Of one move.
    lock_rad: F64  # Short of full lock, which leaves room to correct errors.
    swath_m: F64
    own_m_per_m2: F64  # For crushing plants that are still to be worked; for a scout, the crop zone.
    other_m_per_m2: F64  # For crushing any others.
    side: F64  # 1 with the cutter on the right, as these comments assume; -1 for the mirror image.
    fan_left_m: F64  # The middle of the fan, and its radius.
    fan_ahead_m: F64
    fan_radius_m: F64
    arc_steer_rad: Annotated[Array, (np.float64, ARCS)]
    # The swath's left edge on each arc; then, as ARCS more, a line that keeps clear of the body's right side.
    arc_ahead_m: Annotated[Array, (np.float32, 2 * ARCS * ARC_POINTS)]
    arc_left_m: Annotated[Array, (np.float32, 2 * ARCS * ARC_POINTS)]


class Pose(NamedTuple):
    """The middle of the axle that does not steer, the heading and the steering angle."""

    x_m: float
    y_m: float
    along_x: float
    along_y: float
    steer_rad: float


class Node(Record):
    """The end of a move, with the totals of the path to it."""

    x_m: F64
    y_m: F64
    along_x: F64
    along_y: F64
    steer_rad: F64
    command_rad: F64  # The steering asked for during the move.
    gear: I64  # 1 ahead, -1 in reverse; 0 for a start from standing.
    parent: I64
    depth: I64
    working: I64  # Moves since the first that gained any work.
    choice: I64  # Which of the search's moves it was.
    follows: Flag
    tight: Flag  # Near an obstacle.
    cost_m: F64  # Harm included.
    harm_m: F64
    gain_m2: F64
    to_go_m: F64


class PlannerState(Record):
    """What one vehicle's planner keeps between steps."""

    noise_seed: U64  # These two tell a new episode from the last.
    steps: I64
    goal: I64
    goal_x_m: F64
    goal_y_m: F64
    goal_m: F64  # A point or the gate is reached within this distance.
    unreached: I64
    job_left: I64  # At the last search.
    failures: I64  # Searches in a row that led nowhere.
    damage_scale: F64  # Scales the price of damage; it falls when only awkward work is left.
    least_to_go_m: F64  # On the way to this goal.
    blocked_moves: I64  # A bit for each move that was blocked here.
    search_budget: I64  # Expansions that searches may still spend.

    step_m: F64  # Of the plan's moves.
    at: I64  # The plan's last node that was passed.
    until: I64  # The node at which to think again.
    last: I64
    halts: Flag  # At the last node.
    promises_work: Flag  # The plan does.
    expects_work: Flag  # A plan that promised some has been driven.

    map_goal: I64
    map_column: I64  # Its south-west page.
    map_row: I64
    map_columns: I64  # In cells.
    map_rows: I64
    map_shift: I64  # A cell has 2**shift samples along each side.

    blacklisted: I64
    blacklist_m: Annotated[Array, (np.float64, (BLACKLIST_SIZE, 2))]  # Work that could not be reached.
    knows_legs: Flag
    legs_m: Annotated[Array, (np.float64, (MAX_POINTS + 1, MAX_POINTS))]  # The last row is from here.


class Workspace(NamedTuple):
    """A planner's arrays. The first three have a row for each vehicle; the rest are shared scratch."""

    states: Table  # PlannerState
    plans: Table  # Node (rows, PLAN_NODES)
    cost_maps: Array  # float32 (rows, MAP_CELLS): the cost from each cell to the goal.
    params: Table  # PlannerParams (1,)
    nodes: Table  # Node (SEARCH_NODES,)
    heap: Array  # int64
    visits: Array  # int64 (a power of two,): a hash set of poses. Item 0 numbers the search.
    cell_costs: Array  # float32 (MAP_CELLS,): the cost of a metre in each cell.
    tours: Array  # float64 (2**points, points)


class PlannerContext(NamedTuple):
    """All that one vehicle's decision needs."""

    world: WorldArrays
    pool: Pool
    workspace: Workspace
    farm: Farm
    episode: Episode
    machine: VehicleParams
    params: PlannerParams
    vehicle: VehicleState
    state: PlannerState
    plan: Table
    cost_map: Array
    points: waypoints.State
    point_params: waypoints.Params  # With a count of 0 in a field job.
    fleet: Table  # The farm's vehicles.
    own: int  # This one's place among them.
