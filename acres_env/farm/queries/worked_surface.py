"""The surface that field work left at given points, as it is now.

The cell bits say where work was done. How and when it was done is in the latest `Pass` that covers the point.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from acres_env.compiled.jit import kernel
from acres_env.farm.memory.records import Pass
from acres_env.farm.queries.fields import evaporation_since
from acres_env.farm.queries.lookup import all_passes
from acres_env.fieldwork import ageing, tillage
from acres_env.fieldwork.tillage import TillagePattern, TillageSurface
from acres_env.typing import Array, Table
from acres_env.vehicle.geometry import half_extents
from acres_env.vehicle.tools import NO_TOOL, SEEDED, SPRAYED, TILLED, TOOLS, tools_for
from acres_env.world.lookup import ground_at

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState

TILLAGE, DRILLS, BOOMS = map(tools_for, (TILLED, SEEDED, SPRAYED))
PATTERNS = np.array([TillagePattern[tool.tillage.upper()] for tool in TOOLS])
SPRAY_M3_M2 = 1.5e-5  # 150 L/ha.
_MARGIN_M = 0.4  # A record also describes the ground this near it, where no other covers that.
_BAND_M, _BAND_KEY = 4.0, 2.0**23  # Points are sorted by bands from south to north, then from west to east.


def soil_at(farm: "FarmState", x_m: Array, y_m: Array) -> tuple[Table, Table]:
    """The `Soil` row and the `FieldState` at each point."""
    ground = ground_at(farm.world.arrays, x_m, y_m)
    chosen = farm.soils.field_classes[ground["field"]]
    soil = farm.soils.classes.take(np.where(chosen >= 0, chosen, ground["soil"]))
    return soil.view(np.recarray), farm.field_states().take(ground["field"])


def latest_over(rectangles: Array, x_m: Array, y_m: Array) -> tuple[Array, Array]:
    """For each point, the last of (n, 6) `Rectangle` values that covers it, else the nearest close by, or -1.

    Also returns how far outside that one the point lies.
    """
    found, outside_m = np.full(x_m.size, -1, np.int64), np.full(x_m.size, _MARGIN_M)
    if len(rectangles):
        keys = (np.floor(y_m / _BAND_M) * _BAND_KEY + x_m).reshape(-1)
        order = np.argsort(keys, kind="stable")
        points = np.stack([keys, x_m.reshape(-1), y_m.reshape(-1)]).take(order, axis=1)
        _cover(np.array(rectangles, np.float64, order="C"), points, outside_m, found)
        found[order], outside_m[order] = found.copy(), outside_m.copy()
    return found.reshape(x_m.shape), outside_m.reshape(x_m.shape)


@kernel
def _cover(rectangles: Array, points: Array, least_m: Array, latest: Array) -> None:
    keys = points[0]
    for number in range(len(rectangles)):
        x_m, y_m, along_x, along_y, length_m, width_m = rectangles[number]
        reach_x, reach_y = half_extents(along_x, along_y, length_m, width_m)
        reach_x, reach_y = reach_x + _MARGIN_M, reach_y + _MARGIN_M
        for band in range(int((y_m - reach_y) // _BAND_M), int((y_m + reach_y) // _BAND_M) + 1):
            point = np.searchsorted(keys, band * _BAND_KEY + x_m - reach_x)
            while point < len(keys) and keys[point] <= band * _BAND_KEY + x_m + reach_x:
                east_m, north_m = points[1, point] - x_m, points[2, point] - y_m
                beyond_m = abs(east_m * along_x + north_m * along_y) - length_m / 2
                outside_m = max(beyond_m, abs(north_m * along_x - east_m * along_y) - width_m / 2, 0.0)
                if outside_m <= least_m[point]:
                    least_m[point], latest[point] = outside_m, number
                point += 1


def pass_rectangles(passes: Table, tools: tuple[int, ...]) -> tuple[Table, Array]:
    """The passes of some tools, and their `Rectangle` values."""
    own = passes.compress(np.isin(passes["tool"], tools))
    along_x, along_y, length_m = (own[key].astype(np.float64) for key in ("along_x", "along_y", "length_m"))
    middles = own["x_m"] + along_x * length_m / 2, own["y_m"] + along_y * length_m / 2
    return own, np.column_stack([*middles, along_x, along_y, length_m, own["width_m"]])


def latest_passes(passes: Table, tools: tuple[int, ...], x_m: Array, y_m: Array) -> Table:
    """The last `Pass` of one of `tools` over each point; all zero where there is none."""
    own, rectangles = pass_rectangles(passes, tools)
    return np.concatenate([own, Pass.table(1)]).take(latest_over(rectangles, x_m, y_m)[0])


def emergence(drilled: Table, thermal_c: Array) -> Array:
    """The fraction of the rows of `drilled` passes that seedlings cover, at their fields' thermal time."""
    fraction: Array = ageing.emergence_share(thermal_c - drilled["thermal_c"]) * (drilled["tool"] != NO_TOOL)
    return fraction


class WorkedSurface:
    """Each value holds only where the point's cell has the bit of that work."""

    def __init__(self, farm: "FarmState", x_m: Array, y_m: Array) -> None:
        self.farm, self._points, (self.soil, self.state) = farm, (x_m, y_m), soil_at(farm, x_m, y_m)

    passes = cached_property(lambda self: all_passes(self.farm))
    tilled = cached_property(lambda self: latest_passes(self.passes, TILLAGE, *self._points))
    drilled = cached_property(lambda self: latest_passes(self.passes, DRILLS, *self._points))
    sprayed = cached_property(lambda self: latest_passes(self.passes, BOOMS, *self._points))

    @cached_property
    def seedbed(self) -> TillageSurface:
        tilled = self.tilled
        pattern = PATTERNS[tilled["tool"]]
        soil, surfaces = self.soil, ground_at(self.farm.world.arrays, *self._points)["surface"]
        compaction = self.farm.soils.templates["traffic_compaction"][surfaces]
        density_mg_m3 = soil.firm_mg_m3 + compaction * (soil.densest_mg_m3 - soil.firm_mg_m3)

        def left_by(passes: Table) -> TillageSurface:
            depth_m, speed_mps = passes["depth_mm"] / 1000, tilled["speed_mps"]
            return tillage.tillage_surface(pattern, depth_m, speed_mps, soil, tilled["theta"], density_mg_m3)

        # Soil that is loose already rises no more, so the deepest pass gives the rise of them all.
        by_depth = self.passes[np.argsort(self.passes["depth_mm"], kind="stable")]
        deepest = latest_passes(by_depth, TILLAGE, *self._points)
        return left_by(tilled)._replace(rise_m=left_by(deepest).rise_m)

    @cached_property
    def inner_saturation(self) -> Array:
        return np.asarray(tillage.effective_saturation(self.soil, self.state["theta"]))

    @cached_property
    def crust_saturation(self) -> Array:
        """Of the undisturbed surface, which is drier than the soil below unless water stands on it."""
        return np.where(self.state["pond_m"] > 0, 1.0, self.inner_saturation**2)

    @cached_property
    def turned_saturation(self) -> Array:
        ends = self.seedbed.saturation, self.crust_saturation
        drying = evaporation_since(self.farm, self.tilled["clock_s"])
        span = self.soil.theta_s - self.soil.theta_r
        return np.asarray(ageing.turned_soil_saturation(*ends, span, *drying))

    @cached_property
    def spray_film_m(self) -> Array:
        applied = SPRAY_M3_M2 * (self.sprayed["tool"] != NO_TOOL)
        film_m: Array = ageing.spray_film_m(applied, *evaporation_since(self.farm, self.sprayed["clock_s"]))
        return film_m

    @cached_property
    def emergence(self) -> Array:
        return emergence(self.drilled, self.state["thermal_c"])
