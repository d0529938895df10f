"""A native batch, for `gymnasium.make_vec`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from acres_env.envs import snapshots
from acres_env.envs.base import INFO_KEYS, METADATA, OUTCOME_KEYS, ROW_ATTRIBUTES, take_rows
from acres_env.envs.custom.task import TaskLike
from acres_env.envs.gymnasium_base import ASSIGNED, GymnasiumBaseEnv
from acres_env.envs.recorder import poses_of
from acres_env.envs.records import STEP, STEP_OR_RESET, StepOutput
from acres_env.envs.seeding import Seeds
from acres_env.farm.state import FarmState
from acres_env.typing import Array

Info = dict[str, Any]


class AcresVectorEnv(GymnasiumBaseEnv, VectorEnv[Any, Array, Array]):
    """Many episodes in one compiled call. It takes the keywords of `AcresEnv`, and `num_threads`."""

    def __init__(
        self,
        task: TaskLike,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self._user_attributes: dict[str, tuple[Any, ...]] = {}
        self._make(task, num_envs, render_mode, settings)

    def _take_spaces(self) -> None:
        self.num_envs = self.simulation.slots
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
        return poses_of(self.simulation.vehicles)

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        options = dict(options or {})  # Wrappers look for the mask in the caller's dict afterwards.
        mask = options.pop("reset_mask", None)
        is_mask = isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,)
        if mask is not None and not (is_mask and mask.any()):
            raise ValueError(f"reset_mask must be a bool array of shape ({self.num_envs},) with a True in it")
        outputs = self._begin(seed, options, mask)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        elif seed is not None and self._np_random_seed == ASSIGNED and None not in seed:
            self._np_random = self._np_random_seed = None  # The seeds take over from it.
        return self.simulation.observations(outputs), self._infos(outputs, mask)

    def step(self, actions: Array) -> tuple[Any, Array, Array, Array, Info]:
        simulation, mode = self.simulation, self.autoreset_mode
        actions = simulation.as_actions(actions, (self.num_envs, *simulation.action_space.shape))
        if mode is AutoresetMode.DISABLED and simulation.episodes["over"].any():
            slot = int(simulation.episodes["over"].argmax())
            raise ValueError(f"environment {slot} has ended; reset it with options={{'reset_mask': ...}}")
        resets_now = mode is AutoresetMode.NEXT_STEP
        if resets_now and self._np_random_seed == ASSIGNED and np.isfinite(actions).all():
            self._draw_streams(simulation.episodes["over"])
        outputs = simulation.run(STEP_OR_RESET if resets_now else STEP, actions)
        reports, observations = outputs.reports, simulation.observations(outputs)
        rewards, terminated, truncated = (reports[key].copy() for key in OUTCOME_KEYS)
        final: Info = {}
        if mode is AutoresetMode.SAME_STEP and (ended := terminated | truncated).any():
            last, slots = np.full(self.num_envs, None, object), np.flatnonzero(ended)
            ended_observations = take_rows(observations, slots)
            for place, slot in enumerate(slots.tolist()):
                last[slot] = take_rows(ended_observations, place)
            final = {"final_obs": last, "_final_obs": ended.copy()}
            final |= {"final_info": self._infos(outputs, ended), "_final_info": ended}
            if self._np_random_seed == ASSIGNED:
                self._draw_streams(ended)
            simulation.reset_ended(outputs)
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, self._infos(outputs) | final

    def _infos(self, outputs: StepOutput, mask: Array | None = None) -> Info:
        """Gymnasium's batched info, which is zero outside `mask`."""
        reports = outputs.reports
        if mask is not None:
            reports = np.zeros_like(reports)
            reports[mask] = outputs.reports[mask]
        infos = self._masked({key: reports[key] for key in INFO_KEYS}, mask)
        if self.config.report_terms:
            terms = self.simulation.terms() * (1 if mask is None else mask[:, np.newaxis])
            by_name = self._masked(dict(zip(self.simulation.term_names, terms.T, strict=True)), mask)
            infos |= self._masked({"reward_terms": by_name}, mask)
        return infos

    def _masked(self, values: Info, mask: Array | None) -> Info:
        masks = np.empty((len(values), self.num_envs), bool)
        masks[:] = True if mask is None else mask
        return values | {f"_{key}": row for key, row in zip(values, masks, strict=True)}

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """An attribute, or a method's result, for each environment. A method of the batch is called once."""
        if name in ("reset", "step", "restore", "close"):
            raise ValueError(f"call the batch's own {name}()")
        if name in self._user_attributes:
            return self._user_attributes[name]
        if name in ROW_ATTRIBUTES:
            each = (self._row_attribute(name, slot) for slot in range(self.num_envs))
            return tuple(own(*args, **kwargs) if callable(own) else own for own in each)
        found = getattr(self, f"single_{name}" if name in ("observation_space", "action_space") else name)
        found = found(*args, **kwargs) if callable(found) else found
        return tuple(found) if name in ("render", "snapshot") and found else (found,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set one value, or one for each environment. The batch's own attributes have one for all."""
        each = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(each) != self.num_envs:
            raise ValueError(f"{name} needs one value, or {self.num_envs} in a list; got {len(each)}")
        if name in ROW_ATTRIBUTES:
            raise AttributeError(f"{name} cannot be set")
        if not hasattr(self, name):
            self._user_attributes[name] = each
        elif all(value == each[0] for value in each):
            setattr(self, name, each[0])
        else:
            raise ValueError(f"{name} belongs to the whole batch, so it takes one value")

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
