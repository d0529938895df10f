"""Checking pages and stamps that come from outside: kernels trust what they are given."""

import numpy as np

from acres_env.compiled.records import Record
from acres_env.farm.layers import CROP, FIELD_STATES, LAYERS, NUMBER_RASTERS, PASSES, PRINTS, SAVED, unpacked
from acres_env.farm.limits import FARTHEST_M, FASTEST_MPS, LATEST_S, LONGEST_STAMP_M
from acres_env.farm.memory import records
from acres_env.farm.memory.pool import FarmSnapshot, as_records
from acres_env.farm.memory.records import FieldState, Pass, Print, Stamp
from acres_env.farm.queries.lookup import patch_fields
from acres_env.farm.queries.tiles import Tiles
from acres_env.typing import Array, Table
from acres_env.vehicle.tools import TOOLS
from acres_env.world.lattice import CROPS, NO_CROP, PAGE
from acres_env.world.world import World

Ranges = dict[str, tuple[float, float]]
_FARTHEST_PAGE = 2**20
_LARGEST = float(np.finfo(np.float64).max)
_PLACE: Ranges = {
    **dict.fromkeys(("x_m", "y_m"), (-2 * FARTHEST_M, 2 * FARTHEST_M)),
    **dict.fromkeys(("along_x", "along_y"), (-1.001, 1.001)),
}
_SIZE, _CLOCK, _THERMAL = (0.0, 2 * LONGEST_STAMP_M), (0.0, 2 * LATEST_S), (0.0, 1e7)
_FIELD_STATE: Ranges = {
    "crop": (NO_CROP, len(CROPS) - 1),
    "cleared_crop": (0, len(CROPS)),
    "gdd_c": (records.NOT_PLANTED_YET, 1e7),
    "thermal_c": _THERMAL,
    "theta": (0, 1),
    "pond_m": (0, 1),
}
_PASS: Ranges = _PLACE | {
    "length_m": _SIZE,
    "width_m": _SIZE,
    "speed_mps": (0, FASTEST_MPS),
    "clock_s": _CLOCK,
    "theta": (0, 1),
    "thermal_c": _THERMAL,
    "depth_mm": (0, 1000),
    "tool": (1, len(TOOLS) - 1),
}
_PRINT: Ranges = _PLACE | dict.fromkeys(("length_m", "tyre_width_m", "tyre_diameter_m", "track_m"), _SIZE)
_STAMP: Ranges = _PLACE | {
    "kind": (0, len(records.STAMPS) - 1),
    "agent": (records.BY_HAND, 255),
    "physics_step": (0, 2**62),
    "clock_s": _CLOCK,
    "length_m": (0, LONGEST_STAMP_M),
    "width_m": (0, LONGEST_STAMP_M),
    **dict.fromkeys(("pressure_pa", "clearance_m", "room_kg"), (0, np.inf)),
    **dict.fromkeys(("rut_m", "diameter_m"), (0, 10)),
    "speed_mps": (0, FASTEST_MPS),
    "depth_m": (0, 1),
    "track_m": _SIZE,
}


def _within(what: str, values: Array, least: float, most: float) -> None:
    wrong = ~((values >= least) & (values <= most))
    if wrong.any():
        raise ValueError(f"{what} is {values[wrong][0]}, out of the range {least:g} to {most:g}")


def _all_within(what: str, table: Table, ranges: Ranges, chosen: Array | slice = slice(None)) -> None:
    for key, (least, most) in ranges.items():
        _within(f"the {key} of {what}", table[key][chosen], least, most)


def check_stamps(stamps: Table) -> None:
    if not isinstance(stamps, np.ndarray) or stamps.dtype != Stamp.dtype or stamps.ndim != 1:
        raise ValueError(f"stamps must be an array of Stamp rows, got {stamps!r:.60}")
    _all_within("a stamp", stamps, _STAMP)
    _within("the length of a stamp's direction", np.hypot(stamps["along_x"], stamps["along_y"]), 0.999, 1.001)
    _within("the z_m of a stamp", stamps["z_m"][~np.isnan(stamps["z_m"])], -_LARGEST, _LARGEST)
    _all_within("a stamp", stamps, {"tool": (1, len(TOOLS) - 1)}, stamps["kind"] == records.TOOL)


def check_marks(world: World, marks: FarmSnapshot) -> None:
    """The header's types and fixed ranges are the file reader's to check."""
    _within("the day", np.array([marks.header["day"]]), 0, len(world.arrays.days) - 1)
    _within("grown_s", np.array([marks.header["grown_s"]]), 0, marks.header["clock_s"])
    _within("the layer of a page", marks.places[:, 0], 0, SAVED[-1])
    if not np.isin(marks.places[:, 0], SAVED).all():
        raise ValueError("the layer of a page is out of range: that layer is never saved")
    _within("the place of a page", marks.places[:, 1:], -_FARTHEST_PAGE, _FARTHEST_PAGE)
    # The product packs layer, row and column into one number that sorts as they do.
    if (np.diff(marks.places @ (2**44, 2**22, 1)) <= 0).any():
        raise ValueError("the pages are out of order, or one appears twice")
    _check_crop(world, marks)
    _check_field_states(world, marks)
    for number, layer in NUMBER_RASTERS.items():
        _within(f"the {layer.name}", Tiles(marks, number).values, -layer.limit, layer.limit)
    _all_within("a pass", _checked_list(marks, PASSES, Pass), _PASS)
    _all_within("a print", _checked_list(marks, PRINTS, Print), _PRINT)


def _check_crop(world: World, marks: FarmSnapshot) -> None:
    places, words = marks.layer(CROP)
    if (words[:, PAGE:] & ~words[:, :PAGE]).any():
        raise ValueError("a crushed sample is marked as standing, which is out of range")
    # Four rows of samples make a row of patches.
    marked = unpacked(np.bitwise_or.reduce(words[:, :PAGE].reshape(-1, 8, 4), axis=2))
    patches = patch_fields(world.arrays, places[:, 1], places[:, 0]) > 0
    if (marked & ~patches.repeat(4, axis=2)).any() or not patches.any(axis=(1, 2)).all():
        raise ValueError("a crushed or harvested sample is out of range: it lies in no field")


def _list_numbers(what: str, places: Array) -> Array:
    _within(f"the column of a page of {what}", places[:, 1], 0, 7)
    return np.asarray(places[:, 0] * 8 + places[:, 1])


def _check_field_states(world: World, marks: FarmSnapshot) -> None:
    places, words = marks.layer(FIELD_STATES)
    states, numbers = as_records(words, FieldState), _list_numbers("fields", places)
    for flag in ("present", "drilled"):
        _within(f"the flag {flag!r} of a field", states[flag].view(np.uint8), 0, 1)
    ids = numbers[:, np.newaxis] * records.FIELD_STATES_PER_PAGE + np.arange(records.FIELD_STATES_PER_PAGE)
    _within("the id of a field", ids[states["present"]], 0, len(world.arrays.fields) - 1)
    _all_within("a field", states, _FIELD_STATE)
    _within("the crop outside the fields", states["crop"][states["present"] & (ids == 0)], NO_CROP, NO_CROP)


def _checked_list(marks: FarmSnapshot, layer: int, layout: type[Record]) -> Table:
    what, (places, words) = LAYERS[layer].name, marks.layer(layer)
    numbers, count = _list_numbers(what, places), marks.header[what]
    needed = -(-count // (records.PAGE_BYTES // layout.dtype.itemsize))
    if len(numbers) != needed or (numbers != np.arange(needed)).any():
        raise ValueError(f"the number of {what}, {count:,}, is out of range for their {len(numbers):,} pages")
    return as_records(words, layout).reshape(-1)[:count]
