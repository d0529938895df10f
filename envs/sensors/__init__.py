"""The sensors, which fill an observation. To add one, write a module like `bunker` and list it in SENSORS.

A module has these two, so that its names, its size and its values cannot drift apart:

- `columns(config, vehicles)` names its readings. With no names, it is off and costs nothing.
- `read(agent, params, points, out)` is compiled, and fills `out`, which has one place for each name.

It may also have a `Section` of settings, a `Params` record whose fields get the settings of the same names,
`points(config)` fixed to the vehicle, and `NOISY = True`.
"""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from gymnasium import spaces

from acres_env.compiled.jit import inline
from acres_env.compiled.records import F32, I64, Record, record_of
from acres_env.compiled.simd import LANES
from acres_env.envs.records import Agent
from acres_env.envs.sensors import (
    bunker,
    clearance,
    far,
    gate,
    image,
    job,
    near,
    neighbours,
    noise,
    proprioception,
)
from acres_env.envs.tasks import name_of
from acres_env.farm.stamps.local_cache import load_cache
from acres_env.typing import Array, Table

if TYPE_CHECKING:
    from acres_env.envs.config import Config

# In the order of their columns. What a preset or a fleet adds comes last, after a custom task's own, so
# that a policy that was trained without it can read the leading columns.
# `near` takes the farm's cache on trust, so it precedes `clearance`, whose strips may displace a part of it.
SENSORS = (proprioception, job, bunker, near, far, clearance, gate, neighbours)
_AFTER_CUSTOM = gate


class SensorConfig(noise.Section, image.Section, clearance.Section, far.Section, near.Section):
    """The settings under `sensors`."""


class _Place(Record):
    """Where a sensor's readings lie in the vector, and its points in `Batch.sensor_points`."""

    start: I64
    stop: I64
    first_point: I64
    last_point: I64
    noise: F32


def _record(sensor: ModuleType) -> type[Record]:
    return type(name_of(sensor), (sensor.Params, _Place) if hasattr(sensor, "Params") else (_Place,), {})


_Params = record_of({name_of(sensor): _record(sensor) for sensor in (*SENSORS, image)})


class Layout(NamedTuple):
    """What the sensors need, and what they give, under one config."""

    params: Table
    points: Array
    names: list[str]
    custom: slice  # The columns of a custom task.
    space: spaces.Box | spaces.Dict


def lay_out(
    config: "Config", vehicles: int = 1, custom_names: Sequence[str] = (), enclosed: bool = False
) -> Layout:
    params, points, names = _Params.table(1), np.zeros(0, np.float32), list[str]()
    for sensor in (*SENSORS, image):
        if sensor is _AFTER_CUSTOM:
            custom = slice(len(names), len(names) + len(custom_names))
            names += custom_names
        own = params[0][name_of(sensor)]
        own.start, own.first_point = len(names), len(points)
        if sensor is gate:  # The only one that depends on the world.
            names += gate.columns(config, vehicles, enclosed)
        elif sensor is not image:
            names += sensor.columns(config, vehicles)
        points = np.append(points, sensor.points(config)) if hasattr(sensor, "points") else points
        own.stop, own.last_point = len(names), len(points)
        own.noise = config.sensors.noise * getattr(sensor, "NOISY", False)
        if own.noise and (own.stop - own.start) % LANES:
            raise ValueError(f"the noisy sensor {name_of(sensor)} needs a multiple of {LANES} readings")
        for name in sensor.Params.names() if hasattr(sensor, "Params") else ():
            own[name] = getattr(config.sensors, name)
    vector, side = spaces.Box(-1, 1, (len(names),), np.float32), config.sensors.image_pixels
    with_image = spaces.Dict(image=spaces.Box(0, 255, (3, side, side), np.uint8), vector=vector)
    return Layout(params, points, names, custom, with_image if config.observation == "image" else vector)


def _reader(sensors: Sequence[ModuleType]) -> Callable[[Agent, Array], None]:
    """A compiled function that reads each of `sensors` that is on."""
    read, name = sensors[0].read, name_of(sensors[0])
    rest = _reader(sensors[1:]) if sensors[1:] else _read_nothing

    @inline
    def read_all(agent: Agent, vector: Array) -> None:
        own = agent.batch.sensor_params[0][name]
        if own.start < own.stop:
            points = agent.batch.sensor_points[own.first_point : own.last_point]
            read(agent, own, points, vector[own.start : own.stop])
            if own.noise:
                noise.add(agent, own.noise, vector, own.start, own.stop)
        rest(agent, vector)

    return read_all


@inline
def _read_nothing(agent: Agent, vector: Array) -> None:
    pass


_read_vector = _reader(SENSORS)


@inline
def observe(agent: Agent, vector: Array, pixels: Array) -> None:
    vehicle = agent.vehicle
    load_cache(agent.world, agent.pool, agent.farm, vehicle.x_m, vehicle.y_m, agent.params.cache_radius_m)
    _read_vector(agent, vector)
    if len(pixels):
        own = agent.batch.sensor_params[0].image
        image.read(agent, agent.batch.sensor_points[own.first_point : own.last_point], pixels)
