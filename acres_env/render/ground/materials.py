"""What each kind of ground and of plant looks like, as eight numbers that can be mixed."""

from typing import Annotated

import numpy as np

from acres_env.compiled.maths import clip01
from acres_env.compiled.records import F32, I32, Flag, Record
from acres_env.render import palette
from acres_env.typing import Array, Table
from acres_env.world.arrays import WorldArrays
from acres_env.world.crops import growth
from acres_env.world.lattice import CORN, CROPS, SURFACES

# A material starts with red, green and blue. Then comes the strength of each pattern, for the ground:
GRAIN, CLODS, STRAW, STUBBLE, WATER = range(3, 8)
# and for what stands on it, whose numbers are all multiplied by its fraction of cover:
COVER, SPREAD, BLADES, CROWNS, HEIGHT_M = range(3, 8)

_GROUNDS = (*SURFACES, "beyond", "tilled", "seeded", "cut", "lifted", "crushed")
BEYOND, TILLED, SEEDED, CUT, LIFTED, CRUSHED, THICKET, ROOF, SPRAY = range(len(SURFACES), len(_GROUNDS) + 3)
_PATTERNS = {
    "field": (0.02, 0.025, 0, 0),
    "asphalt": (0.025, 0, 0, 0),
    "concrete": (0.012, 0, 0, 0),
    "gravel": (0.055, 0.01, 0, 0),
    "grass_lane": (0.03, 0, 0.02, 0),
    "grass": (0.035, 0.01, 0.025, 0),
    "dirt": (0.025, 0.015, 0, 0),
    "beyond": (0, 0, 0, 0),
    "tilled": (0.02, 0.13, 0, 0),
    "seeded": (0.07, 0.05, 0, 0),
    "cut": (0.015, 0, 0.03, 0.13),
    "lifted": (0.02, 0.08, 0.04, 0),
    "crushed": (0, 0, 0.17, 0),
}
_LEAF_GROWTHS = (0.0, 0.65, 1.0)  # At which a crop has each of its leaf colours.
_LEAVES = np.array([palette.LEAF_COLOURS[crop] for crop in CROPS])
_FLOODED_M = 0.03


class Look(Record):
    """One field in one farm state."""

    plants: Annotated[Array, (np.float32, 8)]
    crop: I32
    drilled: Flag
    growth: F32
    dryness: F32  # What the soil's colour is multiplied by.
    water: F32  # 1 covers half the ground.


def materials(damage: bool) -> Array:
    """A row for each surface class and each name above. `damage` paints crushed crop red."""
    rows = [(*palette.GROUND_COLOURS[name], *_PATTERNS[name], 0) for name in _GROUNDS]
    if damage:
        rows[CRUSHED] = (*palette.GROUND_COLOURS["damaged"], 0, 0, 0, 0, 0)
    rows += [(*palette.THICKET, 1, 3, 0, 0.17, 4), (*palette.ROOF, 1, 3, 0, 0.01, 5)]
    return np.array([*rows, (*palette.SPRAY, 0, 0, 0, 0, 0)], np.float32)


def looks(world: WorldArrays, fields: Array, states: Table) -> Table:
    """The `Look` of each of `fields`, from its `FieldState`."""
    table, crop, rows = Look.table(len(fields)), states["crop"], world.fields[fields]
    grown = growth(states["gdd_c"], world.crops["maturity_gdd_c"][crop])
    table["crop"], table["drilled"], table["growth"] = crop, states["drilled"], grown
    fractions = np.column_stack([np.interp(grown, _LEAF_GROWTHS, row) for row in np.eye(3)])
    plants = table["plants"]
    plants[:, :3] = np.einsum("fs,fsc->fc", fractions, _LEAVES[crop])
    plants[:, COVER], plants[:, BLADES] = 1, crop == CORN
    plants[:, SPREAD] = np.interp(grown, (0, 0.02, 0.3, 0.7), (-0.5, 0.1, 0.65, 1.3))
    wetness = (states["theta"] - rows["wilting"]) / np.maximum(rows["saturated"] - rows["wilting"], 0.01)
    table["dryness"] = 1.1 - 0.42 * clip01(wetness)
    table["water"] = np.sqrt(clip01(states["pond_m"] / _FLOODED_M))
    return table
