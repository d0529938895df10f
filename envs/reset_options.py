"""The `field` and `pose` options of a reset."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from acres_env.farm.state import FarmState
from acres_env.typing import Array
from acres_env.vehicle.geometry import body_rectangle, tool_rectangle
from acres_env.vehicle.records import VehicleParams, VehicleState
from acres_env.world.world import World


def parse_reset_options(
    world: World, machine: VehicleParams, options: Mapping[str, Any], chosen: Array
) -> tuple[Array, Array]:
    """The field and the pose asked for in each `chosen` slot: 0 and NaN where there is none."""
    for key in options:
        if key not in ("field", "pose"):
            raise ValueError(f"unknown reset option {key!r}; the options are 'field' and 'pose'")
    fields, poses = np.zeros(len(chosen), np.int64), np.full((len(chosen), 3), math.nan)
    if options.get("field") is not None:
        given = (
            _fill(fields, _as_ids(world, options["field"]), "the field must be a field's id or name") & chosen
        )
        if (fields[given] == 0).any():
            raise ValueError(f"field 0 is no field of the world {world.name}")
    if options.get("pose") is not None:
        given = _fill(poses, options["pose"], "the pose must be a finite (x, y, heading)") & chosen
        probe, vehicle = FarmState(world), VehicleState.table(1)[0]
        parts = [body_rectangle, *[tool_rectangle] * int(machine.tool_solid)]
        for x_m, y_m, heading in np.unique(poses[given], axis=0).tolist():
            vehicle.x_m, vehicle.y_m = x_m, y_m
            vehicle.along_x, vehicle.along_y = math.cos(heading), math.sin(heading)
            areas = [part(machine, vehicle) for part in parts]
            if any(probe.blocks(area.x_m, area.y_m, heading, area.length_m, area.width_m) for area in areas):
                raise ValueError(f"the pose ({x_m:g}, {y_m:g}) is in an obstacle or beyond the world's edge")
    return fields, poses


def _as_ids(world: World, value: Any) -> Any:
    """`value`, with each name in it replaced by that field's id."""
    if isinstance(value, str):
        return world.find_field(value).id
    if isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "OU"
    ):
        ids = {name: world.find_field(name).id for name in {item for item in value if isinstance(item, str)}}
        return [ids[item] if isinstance(item, str) else item for item in value]
    return value


def _fill(target: Array, value: Any, rule: str) -> Array:
    """Fill `target` from one value for all slots, or one (or None) for each. Returns the slots filled."""
    error = ValueError(f"{rule}, or a list with one for each environment; got {value!r:.60}")
    given, shape = np.ones(len(target), bool), target.shape[1:]
    if isinstance(value, list | tuple) and len(value) == len(target) and any(item is None for item in value):
        given = np.array([item is not None for item in value])
        value = [item for item in value if item is not None]
    try:
        array = np.asarray(value)
    except ValueError:
        raise error from None
    if given.any():
        fits = array.shape == (given.sum(), *shape) or (array.shape == shape and given.all())
        if not (fits and array.dtype.kind in f"iu{target.dtype.kind}" and np.isfinite(array).all()):
            raise error
        target[given] = array
    return given
