"""Places for starts and goals: on each field's outer boundary, and deep in its crop."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from acres_env.typing import Array, Table
from acres_env.world.arrays import SpawnPoint
from acres_env.world.baking.rasterise import RasterGrid, Runs
from acres_env.world.layout import Layout

MAX_EDGE_POINTS, MAX_INNER_POINTS = 256, 64
DEEP_M = 17.0  # From the boundary, which is 15 m from the outermost plants.
_PROBES_M = (1.5, 2.5)  # Behind a straight boundary, the second always lies in a patch.
_NEARLY = 0.85  # Of the greatest depth, in a field too narrow for DEEP_M.
_GOLDEN = 0.6180339887498949  # Its multiples, modulo 1, are a low-discrepancy sequence.


def bake_spawn_points(layout: Layout, slots: Runs, grid: RasterGrid, fields: Table) -> Table:
    """The table of spawn points. It also notes in `fields` which rows belong to each field."""
    order = np.argsort(slots.values, kind="stable")
    bounds = np.searchsorted(slots.values[order], np.arange(len(fields) + 1))
    lengths = np.diff(slots.starts, append=grid.rows * grid.columns)
    ways = [surface.polygon for surface in layout.surfaces if surface.surface not in ("field", "grass")]
    hazards = shapely.STRtree([*layout.obstacles, *ways])
    found, count = [np.zeros((0, 5))], 0
    for field in layout.fields:
        if not fields["patches"][field.id]:
            continue
        own = order[bounds[field.id] : bounds[field.id + 1]]
        rings = shapely.get_exterior_ring(shapely.get_parts(shapely.orient_polygons(field.polygon)))
        near = hazards.geometries[hazards.query(field.polygon, predicate="intersects")]
        limits = shapely.GeometryCollection([field.polygon.boundary, *shapely.boundary(near)])
        points = _deep_points(slots.starts[own], lengths[own], grid, limits)
        inner = _inner_points(points, shapely.GeometryCollection(list(rings)))
        edge = _edge_points(rings)
        probes = (edge[:, :2] - depth_m * edge[:, 2:4] for depth_m in _PROBES_M)
        keys = np.array([grid.keys(*probe.T) for probe in probes])
        edge = edge[((keys >= 0) & (slots.at(keys) == field.id)).any(axis=0)]
        if not len(edge):
            edge = inner * (1, 1, 1, 1, 0)
            edge[:, :2] += inner[:, 2:4] * inner[:, 4:]
        for kind, rows in (("edge", edge), ("inner", inner)):
            fields[f"{kind}_first"][field.id], fields[f"{kind}_count"][field.id] = count, len(rows)
            found.append(rows)
            count += len(rows)
    sites = SpawnPoint.table(count)
    for name, values in zip(sites.dtype.names, np.concatenate(found).T, strict=True):
        sites[name] = values
    return sites


def _edge_points(rings: Array) -> Array:
    """Evenly spaced points of anticlockwise rings, a metre or more apart."""
    points, ring = shapely.get_coordinates(rings, return_index=True)
    steps = np.diff(points, axis=0)
    lengths = np.hypot(*steps.T) * (ring[1:] == ring[:-1])
    ends = np.cumsum(lengths)
    count = min(MAX_EDGE_POINTS, int(ends[-1]))
    along = (np.arange(count) + 0.5) * ends[-1] / count
    side = np.searchsorted(ends, along)
    ahead = steps[side] / lengths[side, None]
    places = points[side + 1] - ahead * (ends[side] - along)[:, None]
    return np.column_stack([places, ahead[:, 1], -ahead[:, 0], np.zeros(count)])


def _deep_points(starts: Array, lengths: Array, grid: RasterGrid, limits: BaseGeometry) -> Array:
    """Centres of patches of these runs that lie far from `limits`, spread over the field."""
    ends = np.cumsum(lengths)
    for tries in (160, 1024):
        picks = (np.arange(tries) * _GOLDEN % 1 * ends[-1]).astype(np.int64)
        picks = picks[np.sort(np.unique(picks, return_index=True)[1])]
        run = np.searchsorted(ends, picks, side="right")
        row, column = np.divmod(starts[run] + lengths[run] - (ends[run] - picks), grid.columns)
        points = np.column_stack([(column + 0.5) * grid.pitch_x_m, (row + 0.5) * grid.pitch_y_m])
        depths = shapely.distance(shapely.points(points), limits)
        if (depths >= DEEP_M).sum() >= 16:
            break
    least_m = DEEP_M if depths.max() >= DEEP_M else _NEARLY * depths.max()
    return np.asarray(points[depths >= least_m][:MAX_INNER_POINTS])


def _inner_points(points: Array, outline: BaseGeometry) -> Array:
    ways = shapely.get_coordinates(shapely.shortest_line(shapely.points(points), outline))[1::2] - points
    heading = np.arctan2(ways[:, 1], ways[:, 0])
    return np.column_stack([points, np.cos(heading), np.sin(heading), np.hypot(*ways.T)])
