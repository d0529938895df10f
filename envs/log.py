"""An episode's log: the farm's, with each step's actions and reward terms."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import Field

from acres_env.checks import Settings
from acres_env.envs.config.loading import checked_weights
from acres_env.farm.log import FarmLog
from acres_env.farm.storage import Count, TableMeta
from acres_env.io.json_files import read_model, write_json
from acres_env.typing import Array

if TYPE_CHECKING:
    from acres_env.envs.recorder import EpisodeBuffer
    from acres_env.envs.simulation import Simulation

SCHEMA = "acres-episode-2"
EPISODE_FILE, STEPS_FILE = "episode.json", "steps.bin"
_POSE = 3


def rescored(terms: Mapping[str, Array], weights: Mapping[str, Any], changes: Mapping[str, float]) -> Array:
    """The rewards for `terms`, after `changes` to some of the `weights`. It adds as the step does."""
    changed = {**weights, **checked_weights(changes, terms, "rescore")}
    return np.asarray(sum(changed[term] * values for term, values in terms.items()))


class EpisodeMeta(Settings):
    """`weights` names every term, in the order of their columns."""

    weights: dict[str, float]
    task: str
    field: int = Field(ge=1)
    vehicles: int = Field(ge=1, le=256)
    action_size: int = Field(ge=1, le=256)
    earlier_weights: dict[Count, dict[str, float]]  # By the number of steps after which they were changed.

    @property
    def step_dtype(self) -> np.dtype[Any]:
        return np.dtype(("<f8", (self.vehicles, self.action_size + _POSE + len(self.weights) + 1)))


class _Stored(Settings):
    episode: EpisodeMeta
    steps: TableMeta


def _from_1(data: dict[str, Any]) -> dict[str, Any]:
    episode = data.get("episode")
    return data | {"episode": episode | {"earlier_weights": {}}} if isinstance(episode, dict) else data


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class EpisodeLog(FarmLog):
    """Its arrays lead with the axes (steps, vehicles)."""

    episode: EpisodeMeta
    steps: Array

    @classmethod
    def of_slot(cls, simulation: "Simulation", slot: int, buffer: "EpisodeBuffer") -> Self:
        episode = EpisodeMeta(
            task=simulation.name,
            field=int(simulation.episodes["field"][slot]),
            vehicles=simulation.vehicles_per_slot,
            action_size=simulation.action_space.shape[0],
            weights=simulation.reward_weights,
            earlier_weights=buffer.earlier_weights,
        )
        steps = np.frombuffer(b"".join(buffer.steps), episode.step_dtype)
        farm = cls._parts(simulation.farm(slot), buffer.recording, simulation.base_world)
        return cls(**farm, episode=episode, steps=steps)

    @property
    def actions(self) -> Array:
        return self.steps[..., : self.episode.action_size]

    @property
    def poses(self) -> Array:
        """x, y and heading after each step."""
        return self.steps[..., self.episode.action_size :][..., :_POSE]

    @property
    def terms(self) -> dict[str, Array]:
        """Each reward term before weighting."""
        first = self.episode.action_size + _POSE
        return {term: self.steps[..., column] for column, term in enumerate(self.episode.weights, first)}

    @property
    def rewards(self) -> Array:
        """As they were paid."""
        return self.steps[..., -1]

    def rescore(self, weights: Mapping[str, float]) -> Array:
        """The rewards under other weights for some terms; the rest keep those that held in each step."""
        terms, changes = self.terms, checked_weights(weights, self.episode.weights, "rescore")
        held = {term: np.full(self.rewards.shape, self.episode.weights[term]) for term in terms}
        for steps, earlier in sorted(self.episode.earlier_weights.items(), reverse=True):
            for term in terms:
                held[term][:steps] = earlier.get(term, 0.0)
        if np.allclose(rescored(terms, held, {}), self.rewards) or changes.keys() >= terms.keys():
            return rescored(terms, held, changes)
        if changes:  # Version 1 kept only the last weights.
            raise ValueError(
                "the weights changed in this episode, and its log lacks the earlier ones; give all"
            )
        return self.rewards.copy()

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        (folder / STEPS_FILE).write_bytes(self.steps.tobytes())
        stored = _Stored(episode=self.episode, steps=TableMeta.of(self.steps))
        write_json(folder / EPISODE_FILE, {"schema": SCHEMA, **stored.model_dump(mode="json")})

    @classmethod
    def _read(cls, folder: Path, world: Any) -> dict[str, Any]:
        farm, stored = (
            super()._read(folder, world),
            read_model(folder / EPISODE_FILE, SCHEMA, _Stored, _from_1),
        )
        steps = stored.steps.read(folder / STEPS_FILE, stored.episode.step_dtype)
        return farm | {"episode": stored.episode, "steps": steps}
