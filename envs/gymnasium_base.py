"""What Gymnasium's single environment and its batch have in common: the spec, and `np_random`."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from acres_env.envs.base import BaseEnv
from acres_env.envs.config import load_config
from acres_env.envs.custom.task import TaskLike
from acres_env.envs.records import StepOutput
from acres_env.envs.registration import as_json, has_registered_config, registered_config
from acres_env.envs.seeding import Seeds
from acres_env.envs.simulation import Simulation
from acres_env.typing import Array

ASSIGNED = -1  # Gymnasium's `np_random_seed` once a user has assigned `np_random`.


class GymnasiumBaseEnv(BaseEnv):
    """Gymnasium replaces a registered config by the caller's, and names the id only afterwards, in `spec`."""

    np_random: np.random.Generator
    _np_random_seed: int | None
    _spec: EnvSpec | None = None

    def _make(self, task: TaskLike, slots: int, render_mode: str | None, settings: Mapping[str, Any]) -> None:
        if "vehicles" in settings:
            raise ValueError(
                "a Gymnasium environment has one vehicle; for more, use acres_env.envs.make_fleet"
            )
        self._arguments = task, slots, render_mode, settings
        try:
            self._build(settings)
        except ValueError:
            # The config may make sense only on top of a registered one, which `spec` will bring.
            if not (settings.get("config") and has_registered_config(task)):
                raise

    def _build(self, settings: Mapping[str, Any]) -> None:
        self._open(*self._arguments[:3], settings)
        self._take_spaces()

    def _take_spaces(self) -> None:
        raise NotImplementedError

    @cached_property
    def simulation(self) -> Simulation:  # type: ignore[override]
        """Reached only if the settings were refused and no id completed them: it raises that refusal."""
        self._build(self._arguments[3])
        return self.simulation

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            task, _, _, settings = self._arguments
            keywords, given, registered = spec.kwargs, settings.get("config"), registered_config(spec.id)
            # A user's entry point that passes on another config has the last word.
            if registered is not None and "config" in keywords and keywords["config"] is given:
                config = load_config(task, registered, given)
                if "simulation" not in vars(self) or config != load_config(task, given):
                    self._build({**settings, "config": config})
                    keywords = {**keywords, "config": config}  # Whole, for where the id is not registered.
            _ = self.simulation
            spec = dataclasses.replace(spec, kwargs=as_json(keywords))
        self._spec = spec

    def _begin(self, seed: Seeds, options: Mapping[str, Any] | None, mask: Array | None = None) -> StepOutput:
        """`Simulation.begin`, whose unseeded episodes follow an assigned `np_random`."""
        if self._np_random_seed != ASSIGNED:
            return self.simulation.begin(seed, options, mask)
        streams, generator = self.simulation.episodes["rng_state"], self.np_random.bit_generator
        before = streams.copy(), generator.state
        if not isinstance(seed, int | np.integer):
            self._draw_streams(np.ones(len(streams), bool) if mask is None else mask)
        try:
            return self.simulation.begin(seed, options, mask)
        except ValueError:
            streams[:], generator.state = before
            raise

    def _draw_streams(self, mask: Array) -> None:
        """Let the next episodes of these slots follow from `np_random`."""
        count = np.count_nonzero(mask)
        self.simulation.episodes["rng_state"][mask] = self.np_random.integers(
            2**64, size=count, dtype=np.uint64
        )
