"""A batch of episodes: the memory and the calls that all the interfaces share."""

import bisect
import itertools
import math
import numbers
import os
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from acres_env.checks import integer_within, validated
from acres_env.envs import layout
from acres_env.envs.config import kernel_params
from acres_env.envs.config.schema import Config, ConfigLike, load_config, task_name
from acres_env.envs.jobs import FieldPool, loaded_farm
from acres_env.envs.kernel.step import NOT_FINITE, advance
from acres_env.envs.kernel.threads import MAX_THREADS, run_all
from acres_env.envs.recorder import MAX_LOGGED_ENVS, STAMPS_PER_STEP, EpisodeRecorder
from acres_env.envs.records import (
    BEGIN_CHOSEN,
    BEGIN_ENDED,
    OBSERVE,
    STEP,
    STEP_OR_BEGIN,
    STEP_UNENDED,
    TERMS,
    AgentStats,
    Batch,
    Episode,
    StepInfo,
    StepOutput,
)
from acres_env.envs.reset_options import parse_reset_options
from acres_env.farm.config import soils_for
from acres_env.farm.core import locked
from acres_env.farm.memory.pool import PagePool, write_many
from acres_env.farm.state import FarmState
from acres_env.typing import Array, Table
from acres_env.vehicle.config import vehicle_params
from acres_env.vehicle.records import CREEP_MPS, VehicleState
from acres_env.world.loading import load_world
from acres_env.world.world import World

if TYPE_CHECKING:
    from acres_env.envs.log import EpisodeLog

WorldLike: TypeAlias = World | str | os.PathLike[str]
Seeds: TypeAlias = int | Sequence[int | None] | Array | None

MAX_ENVS = 262_144
MAX_VEHICLES = 8
_STATE_TAG = 0xAC7E5  # Above a seed's lowest 64 bits, it says that these are one slot's generator state.
_NO_ACTIONS = np.zeros((0, 0))
_ENVS_PER_THREAD = 64  # With fewer, waking a thread takes longer than its work.


class Shard(NamedTuple):
    """The slots that one thread steps."""

    first: int
    pool: PagePool
    batch: Batch


class Simulation:
    """Slots, each an episode on its own farm state. Arrays of vehicles have `vehicles` rows for each slot."""

    def __init__(
        self,
        task: str,
        slots: int = 1,
        *,
        world: WorldLike = "county",
        split: str = "train",
        config: ConfigLike = None,
        observation: str | None = None,
        num_threads: int | None = None,
        vehicles: int = 1,
        max_episode_steps: int | None = None,
    ) -> None:
        self.name, self.split = task_name(task), split
        self.slots = integer_within("num_envs", slots, 1, MAX_ENVS)
        self.vehicles_per_slot = integer_within("vehicles", vehicles, 1, MAX_VEHICLES)
        if num_threads is None:
            num_threads = min(_usable_cores(), -(-self.slots // _ENVS_PER_THREAD), MAX_THREADS)
        threads = min(integer_within("num_threads", num_threads, 1, MAX_THREADS), self.slots)
        if max_episode_steps is not None:
            integer_within("max_episode_steps", max_episode_steps, 1, 2**62)
        self.config = load_config(task, config, {"observation": observation} if observation else None)
        self.world = self.base_world = load_world(world)
        if self.config.farm_json:
            self.world = self.world.changed(crops=self.config.farm_json)
        self.soils = soils_for(self.world, self.config.ground)
        self.machine = vehicle_params(self.config.vehicle, self.config.tool, self.config.variation.mass)
        self.task = kernel_params.task_table(
            self.world, self.config, self.machine[0], vehicles, max_episode_steps
        )
        self._keeps_marks = bool(self.task[0].keep_marks)
        self.observation_space = layout.observation_space(self.config, vehicles)
        self.observation_names = layout.observation_names(self.config, vehicles)
        self.action_space = layout.action_space(self.config)

        self.fields = FieldPool(self.name, self.world, self.config, split)
        self.lock = threading.RLock()
        self.episodes = Episode.table(self.slots)
        self.episodes["requested_pose"] = math.nan
        self.episodes["rng_state"] = np.random.SeedSequence().generate_state(self.slots, np.uint64)
        self.rows = self.slots * vehicles
        self.vehicles, self.scores = VehicleState.table(self.rows), AgentStats.table(self.rows)
        self.has_reset = False
        logged = self.config.episode.log
        if logged and self.slots > MAX_LOGGED_ENVS:
            raise ValueError(f"episode.log takes at most {MAX_LOGGED_ENVS:,} environments, got {slots:,}")
        # A stamp does not say which farm it was on, so a logged farm has a pool of its own.
        self.shards = self._make_shards(self.slots if logged else threads)
        self._firsts = [shard.first for shard in self.shards]
        self.recorder = EpisodeRecorder(self) if logged else None
        self._farms: dict[int, FarmState] = {}
        self._image_words = (
            3 * self.config.sensors.image_pixels**2 // 4 if self.config.observation == "image" else 0
        )
        self._actions_shape = self.rows, *self.action_space.shape
        self._output_layout: list[tuple[tuple[int, ...], np.dtype[Any]]] = [
            ((self.rows, len(self.observation_names)), np.dtype(np.float32)),
            ((self.rows, self._image_words), np.dtype(np.uint32)),
            ((self.rows,), StepInfo.dtype),
        ]

    def _make_shards(self, threads: int) -> list[Shard]:
        sensors, count = self.config.sensors, self.vehicles_per_slot
        points = layout.near_points(sensors), layout.far_points(sensors), layout.image_points(sensors)
        constants = (
            self.task,
            self.machine,
            self.fields.drawn_by_step,
            kernel_params.page_cover(self.world),
            *points,
        )
        field_pages = kernel_params.field_pages(self.world, self.config)
        shards, log_lines = [], self.config.episode.log * STAMPS_PER_STEP * count
        for first, last in itertools.pairwise(self.slots * part // threads for part in range(threads + 1)):
            rows = slice(first * count, last * count)
            batch = Batch(*constants, self.episodes[first:last], self.vehicles[rows], self.scores[rows])
            shards.append(Shard(first, PagePool(last - first, field_pages, log_lines, self.lock), batch))
        return shards

    def place_of(self, slot: int) -> tuple[PagePool, int]:
        """The pool that holds a slot's farm, and its row there."""
        slot = integer_within("slot", slot, 0, self.slots - 1)
        shard = self.shards[bisect.bisect(self._firsts, slot) - 1]
        return shard.pool, slot - shard.first

    def farm(self, slot: int = 0) -> FarmState:
        """A slot's farm state itself: changes to it change the episode."""
        if slot not in self._farms:
            self._farms[slot] = FarmState.in_pool(
                self.world, self.config.ground, self.soils, *self.place_of(slot)
            )
        return self._farms[slot]

    @locked
    def log(self, slot: int = 0, *, previous: bool = False) -> "EpisodeLog":
        """The log of a slot's episode so far, or that of the episode before it."""
        if self.recorder is None:
            raise ValueError("no log is kept; make the environment with config={'episode.log': True}")
        if not self.has_reset:
            raise ValueError("call reset() before asking for the log")
        return self.recorder.read(integer_within("slot", slot, 0, self.slots - 1), previous)

    @locked
    def unload(self, row: int = 0) -> float:
        """Empty a standing vehicle's bunker at once, for no reward; returns the kg."""
        vehicle, episode = self._vehicle(row, "unload"), self.episodes[row // self.vehicles_per_slot]
        if abs(vehicle.speed_mps) > CREEP_MPS:
            raise ValueError(f"the vehicle must stand to unload, but moves at {vehicle.speed_mps:.2f} m/s")
        away_m = math.hypot(vehicle.x_m - episode.gate_x_m, vehicle.y_m - episode.gate_y_m)
        if 0 < self.config.episode.gate_m < away_m:
            raise ValueError(
                f"the vehicle must be within episode.gate_m of its start, but is {away_m:.1f} m away"
            )
        unloaded_kg, vehicle.bunker_kg = float(vehicle.bunker_kg), 0.0
        return unloaded_kg

    @locked
    def replant(self, row: int = 0) -> int:
        """Replant the field under a vehicle, and return its id."""
        vehicle = self._vehicle(row, "replant")
        field = int(self.world.field_at(vehicle.x_m, vehicle.y_m))
        if not field:
            raise ValueError(f"the vehicle at ({vehicle.x_m:.1f}, {vehicle.y_m:.1f}) is in no field")
        self.farm(row // self.vehicles_per_slot).replant(field)
        return field

    def _vehicle(self, row: int, call: str) -> VehicleState:
        if not self.has_reset:
            raise ValueError(f"call reset() before {call}()")
        vehicle: VehicleState = self.vehicles[integer_within("row", row, 0, self.rows - 1)]
        return vehicle

    def pose(self, row: int = 0) -> tuple[float, float, float]:
        vehicle: VehicleState = self.vehicles[row]
        return float(vehicle.x_m), float(vehicle.y_m), math.atan2(vehicle.along_y, vehicle.along_x)

    @property
    def field_pool(self) -> tuple[int, ...]:
        return tuple(self.fields.fields().tolist())

    @locked
    def set_field_pool(self, fields: Sequence[int] | Array | None) -> None:
        """The fields that later episodes draw from; None: the whole split. Repeats weigh a field more."""
        self.fields.choose(fields)
        pool = self.fields.drawn_by_step
        self.shards = [shard._replace(batch=shard.batch._replace(field_pool=pool)) for shard in self.shards]

    @property
    def reward_weights(self) -> dict[str, float]:
        return dict(zip(TERMS, self.task[0].weights.tolist(), strict=True))

    @locked
    def set_reward_weights(self, weights: Mapping[str, float]) -> None:
        """Change the weights of some terms, from the next step on."""
        config = validated(
            Config, {**dict(self.config), "reward": {**self.reward_weights, **weights}}, "weights"
        )
        if self.recorder:
            self.recorder.note_weights()
        self.task[0].weights[:] = kernel_params.weight_row(config.reward)

    @locked
    def begin(
        self, seeds: Seeds = None, options: Mapping[str, Any] | None = None, chosen: Any = None
    ) -> StepOutput:
        """Begin new episodes in the `chosen` slots, by default all, and observe every slot."""
        chosen = np.ones(self.slots, bool) if chosen is None else chosen
        if not (self.has_reset or chosen.all()):
            raise ValueError("reset all the environments once before resetting some")
        seeded, states = seed_states(seeds, self.slots)
        fields, poses = parse_reset_options(self.world, self.machine[0], options or {}, chosen)
        seeded &= chosen
        fresh = seeded if self.has_reset else chosen
        kept = chosen & ~fresh & self._keeps_marks
        loaded = loaded_farm(self.world, self.config) if fresh.any() else None
        if loaded and (fresh & (fields == 0)).any():
            self.fields.suitable(loaded)
        if (named := chosen & ~kept & (fields != 0)).any():
            self.fields.require_jobs(fields[named], loaded)
        for slot in np.flatnonzero(kept & (fields != 0)).tolist():
            self.fields.require_jobs(fields[[slot]], self.farm(slot))
        start = loaded.marks() if loaded else None
        if self.recorder:
            self.recorder.close(chosen)
        self.episodes["rng_state"][seeded] = states[seeded]
        self.episodes["chosen"], self.episodes["fresh"] = chosen, fresh & (start is None)
        self.episodes["requested_field"][chosen], self.episodes["requested_pose"][chosen] = (
            fields[chosen],
            poses[chosen],
        )
        if start:
            write_many([self.place_of(slot) for slot in np.flatnonzero(fresh).tolist()], start)
        self.has_reset = True
        outputs = self.run(BEGIN_CHOSEN)
        for slot in np.flatnonzero(fresh).tolist() if start and self.recorder else ():
            self.farm(slot).note("load")
        return outputs

    def begin_ended(self, outputs: StepOutput) -> None:
        """Begin a new episode in each slot that has ended, and write its rows of `outputs`."""
        self.run(BEGIN_ENDED, outputs=outputs)

    def as_actions(self, actions: Any, shape: tuple[int, ...]) -> Array:
        """`actions` as `run` takes them, once they are known to be numbers of that shape."""
        if not self.has_reset:
            raise ValueError("call reset() before step()")
        try:
            array = np.asarray(actions, np.float64, order="C")
        except (TypeError, ValueError):
            raise ValueError(f"an action must be numbers of shape {shape}, got {actions!r:.60}") from None
        if array.shape != shape:
            raise ValueError(f"an action must have the shape {shape}, got {array.shape}")
        return array

    def observe(self) -> StepOutput:
        return self.run(OBSERVE)

    @locked
    def run(self, order: int, actions: Array = _NO_ACTIONS, outputs: StepOutput | None = None) -> StepOutput:
        """Carry out an order of `records`; stepping takes an action for each vehicle."""
        # The kernel takes its arguments on trust.
        if order in (STEP, STEP_OR_BEGIN, STEP_UNENDED):
            actions = self.as_actions(actions, self._actions_shape)
        elif order in (BEGIN_CHOSEN, BEGIN_ENDED, OBSERVE):
            actions = _NO_ACTIONS
        else:
            raise ValueError(f"unknown order {order!r:.60}; they are listed in acres_env.envs.records")
        if not self.has_reset:
            raise ValueError("call reset() before running an order")
        if outputs is None:
            outputs = StepOutput(*[np.empty(shape, dtype) for shape, dtype in self._output_layout])
        elif [(array.shape, array.dtype) for array in outputs if array.flags.carray] != self._output_layout:
            raise ValueError("outputs must be those of an earlier call of this simulation")
        if self.recorder or self._keeps_marks:
            _require_finite(actions)
            beginning = self._prepare_beginnings(order)

        def finish(shard: Shard) -> None:
            world, offset, done = self.world.arrays, shard.first * self.vehicles_per_slot, 0
            while True:
                done = advance(
                    world, self.soils, shard.pool.arrays, shard.batch, actions, outputs, order, offset, done
                )
                if done == len(shard.batch.episodes):
                    return
                if done == NOT_FINITE:
                    _require_finite(actions)
                shard.pool.reserve(int(self.task[0].spare_pages))

        if self.recorder:
            self.recorder.run(finish, beginning, actions, outputs)
        else:
            run_all(finish, self.shards)
        return outputs

    def _prepare_beginnings(self, order: int) -> Array:
        """Do what the kernel cannot for the slots in which `order` begins an episode, and return those."""
        episodes = self.episodes
        beginning: Array = episodes["over"] & (order in (STEP_OR_BEGIN, BEGIN_ENDED))
        if self.recorder:
            self.recorder.close(beginning)
        beginning |= episodes["chosen"] & (order == BEGIN_CHOSEN)
        for slot in np.flatnonzero(beginning & ~episodes["fresh"] & self._keeps_marks).tolist():
            self.fields.prepare(self.farm(slot), episodes[slot])
        return beginning

    def observations(self, outputs: StepOutput) -> Any:
        """A row for each vehicle, as the observation space describes it."""
        if not self._image_words:
            return outputs.vectors
        side = self.config.sensors.image_pixels
        return {"image": outputs.images.view(np.uint8).reshape(-1, 3, side, side), "vector": outputs.vectors}

    def terms(self) -> Table:
        """(rows, terms): the last step's reward terms, before weighting."""
        return self.scores["terms"].copy()


def _require_finite(actions: Array) -> None:
    for row in np.flatnonzero(~np.isfinite(actions).all(axis=1)).tolist():
        raise ValueError(f"actions must be finite, but row {row} has a NaN or an infinity: {actions[row]}")


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def checked_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise ValueError(f"a seed must be a non-negative integer, got {seed!r:.60}")
    return int(seed)


def slot_seeds(seed: int, count: int) -> list[int]:
    """For each slot of a batch with this seed, the seed that gives a single environment its episodes."""
    return [_STATE_TAG << 64 | state for state in seed_states(checked_seed(seed), count)[1].tolist()]


def seed_states(seeds: Seeds, count: int) -> tuple[Array, Array]:
    """Which of `count` slots get a seed, and their generators' states.

    One integer is spread over the slots, so that neighbouring seeds share no episodes.
    """

    def spread(seed: Any, size: int) -> Array:
        if checked_seed(seed) >> 64 == _STATE_TAG and size == 1:
            return np.array([seed % 2**64], np.uint64)
        return np.random.SeedSequence(int(seed)).generate_state(size, np.uint64)

    if seeds is None:
        return np.zeros(count, bool), np.zeros(count, np.uint64)
    if not isinstance(seeds, list | tuple | range | np.ndarray):
        return np.ones(count, bool), spread(seeds, count)
    if len(seeds) != count:
        raise ValueError(f"a list of seeds must have {count} entries, got {len(seeds)}")
    states = [0 if seed is None else spread(seed, 1)[0] for seed in seeds]
    return np.array([seed is not None for seed in seeds]), np.array(states, np.uint64)
