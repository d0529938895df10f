"""Editing the terrain of a field with a round brush."""

import math
from typing import Annotated, Literal

import numpy as np
import pydantic
import shapely
from numpy.typing import ArrayLike

from acres_env.checks import Settings, validated
from acres_env.typing import Array
from acres_env.world.lattice import SURVEY_M
from acres_env.world.layout import EDIT_LIMIT_M, edits_shape
from acres_env.world.storage.folder import read_only
from acres_env.world.terrain import heights_at
from acres_env.world.world import World

_SMOOTH_PER_S, _FLATTEN_PER_S = 6.0, 3.0


class _Brush(Settings):
    mode: Literal["raise", "lower", "smooth", "flatten"]
    radius_m: Annotated[float, pydantic.Field(gt=0, le=1000)]
    dt_s: Annotated[float, pydantic.Field(ge=0, le=1e6)]
    rate_m_s: Annotated[float, pydantic.Field(ge=0, le=1e6)]


class TerrainEditor:
    """Edits the terrain with a round brush, starting from the world's own edits.

    Args:
        world: The world to edit, which itself stays as it is.

    Attributes:
        edits_m: The height offset at each survey node, within 1 m of 0. Give it to a `FieldSetup`.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self._unedited = world.arrays._replace(edits_m=read_only(np.zeros((0, 0), np.float32)))
        edits_m = world.arrays.edits_m
        self.edits_m: Array = edits_m.copy() if edits_m.size else np.zeros(edits_shape(world.size_m), "f4")

    def stroke(
        self,
        field: int,
        mode: str,
        path: ArrayLike,
        radius_m: float = 10.0,
        dt_s: float = 0.1,
        rate_m_s: float = 0.5,
    ) -> None:
        """Move the brush along a path.

        Args:
            field: The id of the field to edit. Nodes outside its polygon stay as they are.
            mode: "raise", "lower", "smooth", or "flatten" to the height at the start of the path.
            path: One or more (x, y) points in world metres.
            radius_m: The distance at which the brush's effect fades to nothing.
            dt_s: How long the brush works at each point.
            rate_m_s: How fast the brush's centre raises or lowers the ground.

        Raises:
            ValueError: The field or the mode is unknown, or a value is out of range.
        """
        settings = {"mode": mode, "radius_m": radius_m, "dt_s": dt_s, "rate_m_s": rate_m_s}
        brush, polygon = validated(_Brush, settings, "brush"), self._world.field(field).polygon
        points = np.atleast_2d(np.asarray(path, np.float64))
        if points.shape[1:] != (2,) or not len(points) or not (np.abs(points) < 1e9).all():
            raise ValueError("a brush's path must be one or more finite (x, y) points")
        edited = self._unedited._replace(edits_m=read_only(self.edits_m))
        level_m = heights_at(edited, points[:1, 0], points[:1, 1])[0]
        for x_m, y_m in points:
            self._update(brush, polygon, x_m, y_m, level_m)

    def _update(
        self, brush: _Brush, polygon: shapely.Geometry, x_m: float, y_m: float, level_m: float
    ) -> None:
        # The window has a rim of nodes that the brush does not reach, as neighbours for smoothing.
        reach = math.ceil(brush.radius_m / SURVEY_M) + 1
        row, column = int(y_m // SURVEY_M), int(x_m // SURVEY_M)
        rows = np.arange(max(0, row - reach), min(self.edits_m.shape[0], row + reach + 2))
        columns = np.arange(max(0, column - reach), min(self.edits_m.shape[1], column + reach + 2))
        if not len(rows) or not len(columns):
            return
        window = np.ix_(rows, columns)
        x, y = np.meshgrid(columns * SURVEY_M, rows * SURVEY_M)
        nearness = np.maximum(0.0, 1 - np.hypot(x - x_m, y - y_m) / brush.radius_m)
        weight = nearness**2 * (3 - 2 * nearness) * shapely.contains_xy(polygon, x, y)  # A smoothstep.
        surface = heights_at(self._unedited, x, y) + self.edits_m[window]
        if brush.mode == "smooth":
            wide = np.pad(surface, 1, mode="edge")
            mean = (wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]) / 4
            change = np.minimum(1, _SMOOTH_PER_S * brush.dt_s * weight) * (mean - surface)
        elif brush.mode == "flatten":
            change = np.minimum(1, _FLATTEN_PER_S * brush.dt_s * weight) * (level_m - surface)
        else:
            change = (1 if brush.mode == "raise" else -1) * brush.rate_m_s * brush.dt_s * weight
        self.edits_m[window] = np.clip(self.edits_m[window] + change, -EDIT_LIMIT_M, EDIT_LIMIT_M)
