"""The planner as a policy for a whole simulation."""

import numpy as np
from numpy.typing import ArrayLike

from acres_env.envs import tasks
from acres_env.envs.simulation import Simulation
from acres_env.farm.locking import locked
from acres_env.policies.planning.behaviour import decide
from acres_env.policies.planning.params import planner_params
from acres_env.policies.planning.records import (
    MAP_CELLS,
    PLAN_NODES,
    SEARCH_NODES,
    Node,
    PlannerState,
    Workspace,
)
from acres_env.typing import Array


class Planner:
    """Chooses the actions of a simulation's vehicles from its true state, and changes nothing in it."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.lock = simulation, simulation.lock
        if simulation.kind not in (tasks.waypoints, tasks.coverage):
            raise ValueError(f"the planner has no job to do in {simulation.name}")
        rows, points = simulation.rows, simulation.config.points.count
        self._workspace = Workspace(
            states=PlannerState.table(rows),
            plans=Node.table((rows, PLAN_NODES)),
            cost_maps=np.zeros((rows, MAP_CELLS), np.float32),
            params=planner_params(simulation.machine[0]),
            nodes=Node.table(SEARCH_NODES),
            heap=np.zeros(5 * max(MAP_CELLS, SEARCH_NODES) + 2, np.int64),
            visits=np.zeros(1 + (1 << 17), np.int64),
            cell_costs=np.zeros(MAP_CELLS, np.float32),
            tours=np.zeros((1 << points, points)),
        )

    @locked
    def act(self, active: ArrayLike | None = None) -> Array:
        """An action for each vehicle. Rows that are not `active`, or whose episode is over, get zeros."""
        simulation = self.simulation
        if not simulation.has_reset:
            raise ValueError("call reset() before asking the planner for an action")
        chosen = np.ones(simulation.rows, bool) if active is None else np.array(active, bool)
        if chosen.shape != (simulation.rows,):
            raise ValueError(f"active must have the shape ({simulation.rows},), got {chosen.shape}")
        actions = np.zeros((simulation.rows, *simulation.action_space.shape), np.float32)
        for shard in simulation.shards:
            offset = shard.first * simulation.vehicles_per_slot
            decide(
                simulation.world.arrays,
                shard.pool.arrays,
                shard.batch,
                self._workspace,
                chosen,
                actions,
                offset,
            )
        return actions
