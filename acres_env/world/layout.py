"""A world as polygons: what the generator and the importers make, and what the rasters are baked from."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from acres_env.checks import require_one_of
from acres_env.io.limits import MAX_WORLD_KM2, require_within
from acres_env.typing import Array
from acres_env.world.lattice import CROPS, GROUND_M, SPLITS, SURFACES, SURVEY_M, ZONES
from acres_env.world.soils import SoilWater, presets

DEFAULT_SOIL = "silt_loam"  # The preset of land in no soil unit.
EDIT_LIMIT_M = 1.0
MAX_EDITED_KM2 = 100  # Its edits take 172 MB.
MAX_SIDE_M = 200_000.0
_GATE_RANGE_M = 100.0  # A gate may open on the strip between two parts of its field.
NO_ZONE = 255  # In `Layout.zones`: the polygons decide.


@dataclass(frozen=True)
class Field:
    """One field.

    Attributes:
        id: Its number, counted from 1 in the order of `Layout.fields`.
        name: Its label.
        polygon: Its boundary in world metres.
        crop: "corn", "soybean", "potato" or "empty".
        split: "train", "val" or "test".
        area_ha: The polygon's area, which is geodesic for an imported field.
        planting_day: Days after the season's first date. None takes a usual day for the crop.
        surveyed: Its cover in the legacy season: a crop, "empty" or "unassigned".
        soil: A preset's id or a custom soil. None leaves it to the soil units.
        wetness: The wetness at the start, from 0 to 1. None treats it as the other fields.
    """

    id: int
    name: str
    polygon: Polygon | MultiPolygon
    crop: str
    split: str
    area_ha: float
    planting_day: int | None = None
    surveyed: str | None = None
    soil: str | SoilWater | None = None
    wetness: float | None = None


@dataclass(frozen=True)
class Surface:
    """A polygon of the surface map, such as a road or a verge.

    Attributes:
        surface: "field", "asphalt", "concrete", "gravel", "grass_lane", "grass" or "dirt".
        polygon: Its outline in world metres.
        priority: Where surfaces overlap, the highest has the ground. None takes the class's default.
    """

    surface: str
    polygon: Polygon
    priority: int | None = None


@dataclass(frozen=True)
class SoilUnit:
    """A polygon of the soil map. Where units overlap, the later one has the ground."""

    soil: str  # A preset's id.
    polygon: Polygon | MultiPolygon


@dataclass(frozen=True)
class Place:
    """A piece of land; a world's pieces may lie far apart on Earth, and nothing can drive between them.

    Attributes:
        land: Its outline in world metres. Ground in no place is beyond the world's edge.
        crs: Its metric projection as PROJ text, or None for generated land.
        offset_m: Projected coordinates less world coordinates.
    """

    land: Polygon | MultiPolygon
    crs: str | None = None
    offset_m: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True)
class Gate:
    """The gap in a field's hedge, where episodes start.

    Attributes:
        field: The field's id.
        x_m: With `y_m`, the middle of the gap, on the field's boundary.
        in_x: With `in_y`, the unit vector into the field.
    """

    field: int
    x_m: float
    y_m: float
    in_x: float
    in_y: float


@dataclass(frozen=True)
class Skipped:
    """A polygon of an imported file that became no field."""

    name: str
    reason: str


@dataclass(frozen=True)
class Layout:
    """A world as polygons, with x east and y north in metres. Its rasters have row 0 in the south.

    Attributes:
        name: The world's label.
        size_m: The extent. Everything lies between (0, 0) and this corner.
        places: The pieces of land.
        fields: The fields. Where two overlap, the later one has the ground.
        surfaces: Roads, lanes and verges.
        obstacles: Whatever blocks a vehicle.
        skipped: The polygons of imported files that became no field.
        notes: What the importer changed or assumed, for `acres world info`.
        soil_units: The soil map.
        height_step_m: The distance between the nodes of `heights_m`.
        heights_m: The elevation raster. None is level land.
        edits_m: Height offsets at the survey nodes, if there are any.
        zones: The zone of each 0.5 m cell. None leaves the zones to the polygons.
        gates: The gate of each enclosed field. Its hedge is among the obstacles.
    """

    name: str
    size_m: tuple[float, float]
    places: tuple[Place, ...]
    fields: tuple[Field, ...]
    surfaces: tuple[Surface, ...] = ()
    obstacles: tuple[Polygon, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    soil_units: tuple[SoilUnit, ...] = ()
    height_step_m: float = 1.0
    heights_m: Array | None = dataclasses.field(default=None, compare=False)
    edits_m: Array | None = dataclasses.field(default=None, compare=False)
    zones: Array | None = dataclasses.field(default=None, compare=False)
    gates: tuple[Gate, ...] = ()


def survey_shape(size_m: tuple[float, float]) -> tuple[int, int]:
    """Rows and columns of the survey nodes that cover a world: 1001 x 1001 for 1524 m square."""
    columns, rows = (max(1, math.ceil(side / SURVEY_M - 1e-6)) + 1 for side in size_m)
    return rows, columns


def edits_shape(size_m: tuple[float, float]) -> tuple[int, int]:
    """`survey_shape`, for a world small enough to have an offset at every node."""
    area_km2 = size_m[0] * size_m[1] / 1e6
    require_within(area_km2, MAX_EDITED_KM2, "km2 of a world with terrain edits", "use a smaller world")
    return survey_shape(size_m)


def zone_shape(size_m: tuple[float, float]) -> tuple[int, int]:
    return math.ceil(size_m[1] / GROUND_M), math.ceil(size_m[0] / GROUND_M)


def check_size(size_m: tuple[float, float]) -> None:
    width_m, height_m = size_m
    if not (all(0 < side <= MAX_SIDE_M for side in size_m) and width_m * height_m <= MAX_WORLD_KM2 * 1e6):
        raise ValueError(
            f"the world measures {width_m:,.0f} m by {height_m:,.0f} m; each side must be above 0 "
            f"and at most {MAX_SIDE_M:,.0f} m, and the area at most {MAX_WORLD_KM2:,.0f} km2"
        )


def _check_gates(layout: Layout) -> None:
    open_fields = {field.id: field.polygon for field in layout.fields}
    for gate in layout.gates:
        if gate.field not in open_fields:
            raise ValueError(f"a gate is for field {gate.field!r}, which is unknown or has one already")
        if not abs(math.hypot(gate.in_x, gate.in_y) - 1) < 1e-3:
            raise ValueError(f"field {gate.field}: its gate's in_x and in_y must be a unit vector")
        is_finite, outline = math.isfinite(gate.x_m + gate.y_m), open_fields.pop(gate.field).envelope
        if not (is_finite and outline.dwithin(shapely.Point(gate.x_m, gate.y_m), _GATE_RANGE_M)):
            raise ValueError(f"field {gate.field}: its gate must lie at the field")


def check_layout(layout: Layout) -> None:
    """Refuse a layout that cannot be baked."""
    check_size(layout.size_m)
    soils = tuple(presets())
    for number, field in enumerate(layout.fields, 1):
        if field.id != number:
            raise ValueError(f"field ids must run from 1 in order, but field {number} has the id {field.id}")
        require_one_of(f"field {number}: crop", field.crop, (*CROPS, "empty"))
        require_one_of(
            f"field {number}: surveyed", field.surveyed or "empty", (*CROPS, "empty", "unassigned")
        )
        require_one_of(f"field {number}: split", field.split, SPLITS)
        if isinstance(field.soil, str):
            require_one_of(f"field {number}: soil", field.soil, soils)
        if field.wetness is not None and not 0 <= field.wetness <= 1:
            raise ValueError(f"field {number}: wetness must be from 0 to 1, got {field.wetness}")
        if not (field.polygon.area > 0 and field.polygon.is_valid):
            reason = shapely.is_valid_reason(field.polygon)
            raise ValueError(f"field {number}: its polygon is empty or invalid ({reason})")
    _check_gates(layout)
    for surface in layout.surfaces:
        require_one_of("a surface's class", surface.surface, SURFACES)
    for unit in layout.soil_units:
        require_one_of("a soil unit's soil", unit.soil, soils)
    heights, edits, zones = layout.heights_m, layout.edits_m, layout.zones
    if heights is not None:
        is_grid = heights.ndim == 2 and min(heights.shape) >= 2
        if not (is_grid and np.isfinite(heights).all() and layout.height_step_m > 0):
            raise ValueError(
                "heights_m must hold 2 x 2 finite heights or more, and height_step_m must be above 0"
            )
    if edits is not None:
        shape = edits_shape(layout.size_m)
        if edits.shape != shape or not np.abs(edits).max() <= EDIT_LIMIT_M:
            raise ValueError(f"terrain edits must have the shape {shape} and lie within 1 m of 0")
    if zones is not None:
        shape = zone_shape(layout.size_m)
        if zones.shape != shape or not (((zones >= 0) & (zones < len(ZONES))) | (zones == NO_ZONE)).all():
            raise ValueError(f"zones must have the shape {shape} and hold zone codes")
