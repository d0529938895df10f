"""A native batch, for `gymnasium.make_vec`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from acres_env.compiled.records import Array
from acres_env.envs import snapshots
from acres_env.envs.host import INFO_KEYS, RENDER_FPS, RENDER_MODES, Host, one_vehicle, take_rows
from acres_env.envs.records import STEP, STEP_OR_BEGIN, TERMS, Outputs
from acres_env.envs.simulation import Seeds
from acres_env.farm.state import FarmState

Info = dict[str, Any]


class AcresVectorEnv(Host, VectorEnv[Any, Array, Array]):
    """Many episodes in one compiled call. It takes the keywords of `AcresEnv`, and `num_threads`."""

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self._open(task, num_envs, render_mode, one_vehicle(settings))
        self.num_envs = self.simulation.slots
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": RENDER_FPS,
            "autoreset_mode": self.autoreset_mode,
        }
        self.single_observation_space = self.simulation.observation_space
        self.single_action_space = self.simulation.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def farm(self, slot: int) -> FarmState:
        """A slot's farm state itself: changing it changes the episode."""
        return self.simulation.farm(slot)

    @property
    def poses(self) -> Array:
        """(num_envs, 3): x, y and heading of each vehicle."""
        vehicles = self.simulation.vehicles
        return np.column_stack(
            [vehicles["x_m"], vehicles["y_m"], np.arctan2(vehicles["along_y"], vehicles["along_x"])]
        )

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        options = dict(options or {})  # Wrappers look for the mask in the caller's dict afterwards.
        mask = options.pop("reset_mask", None)
        if mask is not None and not (
            isinstance(mask, np.ndarray)
            and mask.dtype == bool
            and mask.shape == (self.num_envs,)
            and mask.any()
        ):
            raise ValueError(f"reset_mask must be a bool array of shape ({self.num_envs},) with a True in it")
        outputs = self.simulation.begin(seed, options, mask)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        return self.simulation.observations(outputs), self._infos(outputs, mask)

    def step(self, actions: Array) -> tuple[Any, Array, Array, Array, Info]:
        simulation, mode = self.simulation, self.autoreset_mode
        actions = simulation.as_actions(actions, (self.num_envs, *simulation.action_space.shape))
        if mode is AutoresetMode.DISABLED and simulation.episodes["over"].any():
            slot = int(simulation.episodes["over"].argmax())
            raise ValueError(f"environment {slot} has ended; reset it with options={{'reset_mask': ...}}")
        outputs = simulation.run(STEP_OR_BEGIN if mode is AutoresetMode.NEXT_STEP else STEP, actions)
        reports, observations = outputs.reports, simulation.observations(outputs)
        rewards, terminated, truncated = (
            reports[key].copy() for key in ("reward", "terminated", "truncated")
        )
        final: Info = {}
        if mode is AutoresetMode.SAME_STEP and (ended := terminated | truncated).any():
            last, slots = np.full(self.num_envs, None, object), np.flatnonzero(ended)
            ended_observations = take_rows(observations, slots)
            for place, slot in enumerate(slots.tolist()):
                last[slot] = take_rows(ended_observations, place)
            final = {"final_obs": last, "_final_obs": ended.copy()}
            final |= {"final_info": self._infos(outputs, ended), "_final_info": ended}
            simulation.begin_ended(outputs)
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, self._infos(outputs) | final

    def _infos(self, outputs: Outputs, mask: Array | None = None) -> Info:
        """Gymnasium's batched info, which is zero outside `mask`."""
        reports = outputs.reports
        if mask is not None:
            reports = np.zeros_like(reports)
            reports[mask] = outputs.reports[mask]
        infos = self._masked({key: reports[key] for key in INFO_KEYS}, mask)
        if self.config.report_terms:
            terms = self.simulation.terms() * (1 if mask is None else mask[:, np.newaxis])
            infos |= self._masked(
                {"reward_terms": self._masked(dict(zip(TERMS, terms.T, strict=True)), mask)}, mask
            )
        return infos

    def _masked(self, values: Info, mask: Array | None) -> Info:
        masks = np.empty((len(values), self.num_envs), bool)
        masks[:] = True if mask is None else mask
        return values | {f"_{key}": row for key, row in zip(values, masks, strict=True)}

    def snapshot(self, slots: Sequence[int] | None = None) -> list[snapshots.Snapshot]:
        """A snapshot of each of `slots`, by default all."""
        return [snapshots.take(self.simulation, slot) for slot in self._slots(slots)]

    def restore(
        self,
        snapshot: snapshots.Snapshot | Sequence[snapshots.Snapshot],
        slots: Sequence[int] | None = None,
        seed: Seeds = None,
    ) -> Any:
        """Put one snapshot in all of `slots`, or one in each; return the whole batch's observations."""
        slots = self._slots(slots)
        each = [snapshot] * len(slots) if isinstance(snapshot, snapshots.Snapshot) else snapshot
        snapshots.restore(self.simulation, each, slots, seed)
        return self.simulation.observations(self.simulation.observe())

    def _slots(self, slots: Sequence[int] | None) -> Sequence[int]:
        return range(self.num_envs) if slots is None else slots

    def render(self, slots: Sequence[int] | None = None) -> tuple[Any, ...] | None:
        """A frame for each of `slots`, by default all. The `human` mode shows slot 0."""
        if self.render_mode == "human":
            self.viewer.show(self.viewer.frame(0))
        return tuple(map(self.viewer.frame, self._slots(slots))) if self.render_mode == "rgb_array" else None

    def close_extras(self, **kwargs: Any) -> None:
        self._close_viewer()
