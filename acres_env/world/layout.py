"""A world as polygons: what the generator and the importers make, and what the rasters are baked from."""

from dataclasses import dataclass

from shapely import MultiPolygon, Polygon


@dataclass(frozen=True)
class Field:
    """One field, in world metres."""

    id: int  # From 1, in the order of `Layout.fields`.
    name: str
    polygon: Polygon | MultiPolygon
    crop: str  # One of CROPS, or "empty".
    split: str
    area_ha: float  # Of the polygon; geodesic for an imported field.


@dataclass(frozen=True)
class Surface:
    """A polygon of the surface map."""

    surface: str  # One of SURFACES.
    polygon: Polygon
    priority: int | None = None  # None: the class's default.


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
