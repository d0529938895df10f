"""A trained policy as plain arrays: it loads without pickle and runs without torch."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from acres_env.checks import Settings, validated
from acres_env.compiled.jit import inline, kernel
from acres_env.compiled.records import U64
from acres_env.compiled.rng import splitmix64
from acres_env.envs.config import Config, load_config
from acres_env.envs.encoding import HALF_WAY_S
from acres_env.envs.sensors import far, lay_out, near
from acres_env.envs.simulation import Simulation
from acres_env.policies.formats import read_arrays, write_arrays
from acres_env.typing import Array
from acres_env.vehicle.config import ToolConfig, VehicleConfig
from acres_env.world.geography import generated_marks

OBSTACLE_BELOW = -0.6  # A ground reading lower than any crop's.


def readings(config: Config, names: list[str] | None = None) -> list[str]:
    """What each column means: its name (by default the built-in ones), and the ground's place and scale."""
    sensors, meanings = config.sensors, {}
    for kind, points in (("near", near.points(config)), ("far", far.points(config))):
        for index, (ahead_m, left_m) in enumerate(points.T.tolist()):
            meanings[f"{kind}_{index}"] = (
                f"{kind} ground {ahead_m + 0.0:.2f} m ahead and {left_m + 0.0:.2f} m left "
                f"(work {sensors.left_value:g}, crop {sensors.crop_value:g})"
            )
    return [meanings.get(name, name) for name in names or lay_out(config).names]


def input_names(meanings: list[str]) -> list[str]:
    """The first layer's inputs: the readings, and then how far each of the ground is below OBSTACLE_BELOW.

    On its scale an obstacle is only more of something else, and PPO is slow to tell the two apart.
    """
    return [*meanings, *(f"obstacle at {meanings[column]}" for column in ground_columns(meanings))]


def ground_columns(meanings: list[str]) -> Array:
    return np.flatnonzero([meaning.startswith(("near ground", "far ground")) for meaning in meanings])


def _in_order(pairs: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if not (np.diff([0, *(time_s for time_s, _ in pairs)]) > 0).all():
        raise ValueError("the times must be above zero and rise")
    return pairs


# Pairs of seconds without work and the softmax's temperature. After the last, the cycle begins again.
TemperatureSchedule = Annotated[list[tuple[float, float]], Field(min_length=1), AfterValidator(_in_order)]


class Header(Settings):
    task: str
    readings: list[str] = Field(min_length=1)
    action_bins: list[list[float]] = Field(
        min_length=2, max_length=3
    )  # The values that each action may take.
    temperature_schedule: TemperatureSchedule
    seen_fields: list[str]  # Marks of the fields that it was trained or selected on.
    vehicle: VehicleConfig | None = None  # What it was trained on. Files of version 1 do not say.
    tool: ToolConfig | None = None


def _differences(section: str, trained: Settings, given: Settings) -> list[str]:
    keys = [key for key, value in given if value != getattr(trained, key)]
    if keys == ["name"]:
        return []
    return [f"{section}.{key} is {getattr(given, key)}, not {getattr(trained, key)}" for key in keys]


@inline
def _dense(inputs: Array, layer: Array, floor: float, sums: Array) -> None:
    """Sum in one order: a BLAS product rounds differently in each size of batch. `layer` is flat."""
    width = len(sums)
    for column in range(width):
        sums[column] = layer[len(inputs) * width + column]
    for place in range(len(inputs)):
        value = inputs[place]
        if value != 0 and value > floor:
            weights = layer[place * width : (place + 1) * width]
            for column in range(width):
                sums[column] += value * weights[column]


@inline
def _hash_observation(observation: Array) -> U64:
    """Bits that look random, and follow from the observation alone."""
    bits = np.uint64(0)
    for reading in observation:
        bits = splitmix64(bits ^ np.uint64(np.int64(reading * 2.0**40)))
    return bits


@inline
def _temperature(schedule: Array, fruitless: float) -> float:
    """The temperature for a `fruitless` reading, between the pairs of `schedule`."""
    time_s, temperature = HALF_WAY_S * fruitless / max(1.0 - fruitless, 1e-7) % schedule[-1, 0], 0.0
    for pair in range(len(schedule) - 1):
        if time_s >= schedule[pair, 0]:
            share = (time_s - schedule[pair, 0]) / (schedule[pair + 1, 0] - schedule[pair, 0])
            temperature = schedule[pair, 1] + share * (schedule[pair + 1, 1] - schedule[pair, 1])
    return temperature


@inline
def _best(scores: Array, first: int, end: int, temperature: float, bits: U64) -> int:
    """The best score's index or, above a temperature of 0, a draw from the softmax (the Gumbel-max trick)."""
    best, best_score = first, -math.inf
    for place in range(first, end):
        score = float(scores[place])
        if temperature > 0:
            uniform = (int(splitmix64(bits ^ np.uint64(place)) >> np.uint64(12)) + 0.5) * 2.0**-52
            score -= temperature * math.log(-math.log(uniform))
        if score > best_score:
            best, best_score = place, score
    return best


@kernel
def _act(
    weights: Array,
    widths: Array,
    ground: Array,
    bins: Array,
    ends: Array,
    schedule: Array,
    fruitless: int,
    observations: Array,
    values: Array,
    actions: Array,
) -> None:
    """`weights` holds the layers end to end, and `values` has a scratch row for each of `widths`."""
    count = widths[0] - len(ground)
    for row in range(len(observations)):
        for column in range(count):
            values[0, column] = observations[row, column]
        for place in range(len(ground)):
            values[0, count + place] = max(OBSTACLE_BELOW - observations[row, ground[place]], 0.0)
        start = 0
        for depth in range(len(widths) - 1):
            inputs, sums = values[depth, : widths[depth]], values[depth + 1, : widths[depth + 1]]
            _dense(inputs, weights[start:], 0.0 if depth else -math.inf, sums)
            start += (len(inputs) + 1) * len(sums)
        temperature = _temperature(schedule, observations[row, fruitless])
        bits = _hash_observation(values[0, :count]) if temperature > 0 else np.uint64(0)
        for part in range(len(ends) - 1):
            actions[row, part] = bins[_best(values[-1], ends[part], ends[part + 1], temperature, bits)]


@dataclass(eq=False)
class Network:
    """A ReLU network that scores each bin of each action; call it on a batch of observations.

    Each layer is (inputs + 1, outputs), with its bias as the last row. The last output is the critic's.

    Any policy without memory that always takes its best action can repeat a useless loop for ever. So while
    no work gets done, this one samples from its softmax, with a hash of the observation as the seed.
    """

    header: Header
    layers: list[Array]

    def __post_init__(self) -> None:
        meanings, counts = self.header.readings, [len(bins) for bins in self.header.action_bins]
        if "fruitless" not in meanings:
            raise ValueError("the network lacks the reading 'fruitless'")
        widths = [len(input_names(meanings))]
        for layer in self.layers:
            if layer.ndim != 2 or len(layer) != widths[-1] + 1 or layer.dtype != np.float32:
                raise ValueError("the network's layers do not fit together")
            if not np.isfinite(layer).all():
                raise ValueError("the network has weights that are not finite")
            widths.append(layer.shape[1])
        if not (self.layers and all(counts)) or widths[-1] != sum(counts) + 1:
            raise ValueError("the network's outputs do not fit its actions")
        self._fruitless, self._scratch_shape = meanings.index("fruitless"), (len(widths), max(widths))
        self._schedule = np.array(
            [(0.0, self.header.temperature_schedule[0][1]), *self.header.temperature_schedule]
        )
        self._tables = (
            np.concatenate(self.layers, axis=None),
            np.array(widths),
            ground_columns(meanings),
            np.concatenate(self.header.action_bins),
            np.cumsum([0, *counts]),
        )

    def __call__(self, observations: Any) -> Array:
        """An action for each row. Columns past the network's own, as `hard` and fleets add, are ignored."""
        vectors = observations["vector"] if isinstance(observations, dict) else observations
        rows, width = np.ascontiguousarray(vectors, np.float32), len(self.header.readings)
        if rows.ndim == 1:
            return np.asarray(self(rows[np.newaxis])[0])
        if rows.ndim != 2 or rows.shape[1] < width:
            raise ValueError(f"observations must have the shape (rows, {width}), got {rows.shape}")
        actions = np.empty((len(rows), len(self.header.action_bins)), np.float32)
        _act(
            *self._tables,
            self._schedule,
            self._fruitless,
            rows,
            np.empty(self._scratch_shape, np.float32),
            actions,
        )
        return actions

    def require_fit(self, config: Config, names: list[str] | None = None) -> None:
        """Refuse settings under which the observation means something else."""
        given = [*readings(config, names), *["nothing"] * len(self.header.readings)]
        for column, (wanted, found) in enumerate(zip(self.header.readings, given, strict=False)):
            if wanted != found:
                raise ValueError(
                    f"the policy was trained for {self.header.task} with other readings: it expects "
                    f"{wanted!r} in column {column}, where this task, config and world have {found!r}"
                )

    def warn_of_another_machine(self, simulation: Simulation, run_config: Config | None = None) -> None:
        """Where the header names no machine, it is taken to be the run's, or else the task's own."""
        task, header, config = simulation.task, self.header, simulation.config
        assumed = run_config or load_config(task if header.task == task.name else task.base)
        differences = [
            *_differences("vehicle", header.vehicle or assumed.vehicle, config.vehicle),
            *_differences("tool", header.tool or assumed.tool, config.tool),
        ]
        if differences:
            more = f"; and {len(differences) - 5} more" * (len(differences) > 5)
            warnings.warn(
                f"the policy was trained on another machine, and may drive this one badly: "
                f"{'; '.join(differences[:5])}{more}",
                stacklevel=2,
            )

    def save(self, path: str | Path) -> None:
        """The file is for sharing, so the marks of real fields, which locate them, are left out."""
        marks = generated_marks(self.header.seen_fields)
        layers = {f"layer_{depth}": layer for depth, layer in enumerate(self.layers)}
        write_arrays(Path(path), self.header.model_dump() | {"seen_fields": marks}, layers)

    @classmethod
    def load(cls, path: str | Path) -> "Network":
        header, arrays = read_arrays(Path(path))
        layers = [arrays.get(f"layer_{depth}", np.zeros(0)) for depth in range(len(arrays))]
        try:
            return cls(validated(Header, header, "its header"), layers)
        except ValueError as error:
            raise ValueError(f"{path} is no usable policy: {error}") from None
