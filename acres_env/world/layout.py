"""A world as polygons: what the generator and the importers make, and what the rasters are baked from."""

import math
from dataclasses import dataclass, field

from shapely import MultiPolygon, Polygon

from acres_env.io.limits import require_within
from acres_env.typing import Array
from acres_env.world.lattice import GROUND_M, SURVEY_M
from acres_env.world.soils import SoilWater

DEFAULT_SOIL = "silt_loam"  # The preset of land in no soil unit.
EDIT_LIMIT_M = 1.0
MAX_EDITED_KM2 = 100  # Its edits take 172 MB.
NO_ZONE = 255  # In `Layout.zones`: the polygons decide.


@dataclass(frozen=True)
class Field:
    """One field, in world metres."""

    id: int  # From 1, in the order of `Layout.fields`.
    name: str
    polygon: Polygon | MultiPolygon
    crop: str  # One of CROPS, or "empty".
    split: str
    area_ha: float  # Of the polygon; geodesic for an imported field.
    planting_day: int | None = None  # Days after the season's first date. None: usual for the crop.
    surveyed: str | None = None  # Its cover in the legacy season: a crop, "empty" or "unassigned".
    soil: str | SoilWater | None = None  # A preset's id or a custom soil. None: the soil units.
    wetness: float | None = None  # At the start, from 0 to 1. None: as the other fields.


@dataclass(frozen=True)
class Surface:
    """A polygon of the surface map."""

    surface: str  # One of SURFACES.
    polygon: Polygon
    priority: int | None = None  # None: the class's default.


@dataclass(frozen=True)
class SoilUnit:
    """A polygon of the soil map. Where units overlap, the later one has the ground."""

    soil: str  # A preset's id.
    polygon: Polygon | MultiPolygon


@dataclass(frozen=True)
class Place:
    """A piece of land; a world's pieces may lie far apart on Earth, and nothing can drive between them."""

    land: Polygon | MultiPolygon  # In world metres. All else is beyond the world's edge.
    crs: str | None = None  # A metric projection (PROJ text); None for generated land.
    offset_m: tuple[float, float] = (0.0, 0.0)  # Projected coordinates less world coordinates.


@dataclass(frozen=True)
class Skipped:
    """A polygon of an imported file that became no field."""

    name: str
    reason: str


@dataclass(frozen=True)
class Layout:
    """Everything lies within (0, 0) to `size_m`. Where fields overlap, the later one has the ground."""

    name: str
    size_m: tuple[float, float]
    places: tuple[Place, ...]
    fields: tuple[Field, ...]
    surfaces: tuple[Surface, ...] = ()
    obstacles: tuple[Polygon, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()  # What the importer changed or assumed, for `acres world info`.
    soil_units: tuple[SoilUnit, ...] = ()
    height_step_m: float = 1.0  # Between the nodes of `heights_m`.
    # Rasters, with row 0 in the south. None: level land, no edits, and zones from the polygons.
    heights_m: Array | None = field(default=None, compare=False)
    edits_m: Array | None = field(default=None, compare=False)  # At the survey nodes.
    zones: Array | None = field(default=None, compare=False)  # Of the 0.5 m cells.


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
