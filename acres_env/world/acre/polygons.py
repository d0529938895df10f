"""fields.json, surface_polygons.json and land.json.

Their points are in Unreal's frame: centimetres from the middle of the world, x east and y south.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
import shapely
from shapely import MultiPolygon, Polygon

from acres_env.checks import Settings, one_of
from acres_env.io.json_files import (
    AS_WORD,
    FieldNumber,
    Number,
    read_model,
    read_raster,
    write_json,
    write_raster,
)
from acres_env.io.limits import MAX_FIELDS
from acres_env.typing import Array
from acres_env.world.field_setup import require_fields
from acres_env.world.geometry import as_area, polygon_parts
from acres_env.world.lattice import SURFACES
from acres_env.world.layout import Field, Gate, Layout, Place, SoilUnit, Surface, check_size

FIELDS_SCHEMA, SURFACES_SCHEMA, LAND_SCHEMA = "acres-fields-2", "acres-surface-polygons-1", "acres-land-1"
# The same fields.json, but the surfaces.u8 beside it holds class codes.
CLASS_CODES_SCHEMA = "acres-fields-1"
HEIGHTS_FILE = "heights.f32"
_DEFAULT_SPLITS = ("train", "test", "train", "val", "train")
_HIGHEST_M = 10_000.0

Size = tuple[float, float]
_Centimetres = Annotated[float, pydantic.Field(ge=-1e8, le=1e8)]
_Cover = Literal["corn", "soybean", "potato", "empty", "unassigned"]
_Ring = Annotated[list[tuple[_Centimetres, _Centimetres]], pydantic.Field(min_length=3)]


class _Polygon(Settings):
    outer: _Ring
    holes: list[_Ring] = pydantic.Field(default_factory=list)

    def parts(self, size_m: Size) -> list[Polygon]:
        """Valid polygons of what is in the outer ring and in no hole, each ring by the even-odd rule."""
        outer, *holes = (
            (np.array(ring) / (100, -100) + np.divide(size_m, 2)).round(6) + 0.0
            for ring in (self.outer, *self.holes)
        )
        polygon = Polygon(outer, holes)
        if polygon.is_valid:
            return [polygon]
        shell, *gaps = (
            MultiPolygon(polygon_parts(shapely.make_valid(Polygon(ring)))) for ring in (outer, *holes)
        )
        return polygon_parts(shell - shapely.union_all(gaps))


class _Region(Settings):
    polygons: list[_Polygon] = pydantic.Field(min_length=1)

    def shape(self, size_m: Size) -> Polygon | MultiPolygon:
        parts = [part for polygon in self.polygons for part in polygon.parts(size_m)]
        if not MultiPolygon(parts).is_valid:
            parts = polygon_parts(shapely.union_all(parts))
        return as_area(parts)


class _Field(_Region):
    field: FieldNumber
    name: str | None = None
    cover: Annotated[_Cover | None, AS_WORD] = "unassigned"
    split: Annotated[Literal["train", "val", "test"] | None, AS_WORD] = None
    area_ha: Annotated[Number, pydantic.Field(gt=0)] | None = None


class _FieldsFile(Settings):
    name: str | None = None
    size_m: tuple[Number, Number] = (1524.0, 1524.0)
    fields: list[_Field] = pydantic.Field(min_length=1, max_length=MAX_FIELDS)


class _Surface(_Polygon):
    surface: Annotated[str, AS_WORD, one_of(*SURFACES)] = pydantic.Field(alias="class")
    priority: int | None = None


class _SurfacesFile(Settings):
    polygons: list[_Surface]


class _Place(_Region):
    crs: str | None = None
    offset_m: tuple[Number, Number] = (0.0, 0.0)


class _SoilUnit(_Region):
    soil: Annotated[str, AS_WORD]


class _Heights(Settings):
    rows: int = pydantic.Field(ge=2)
    columns: int = pydantic.Field(ge=2)
    step_m: Number = pydantic.Field(gt=0)


class _Gate(Settings):
    field: FieldNumber
    middle: tuple[_Centimetres, _Centimetres]
    inward: tuple[Number, Number]

    def gate(self, size_m: Size) -> Gate:
        x_m, y_m = (np.array(self.middle) / (100, -100) + np.divide(size_m, 2)).round(6).tolist()
        return Gate(self.field, x_m, y_m, self.inward[0], 0.0 - self.inward[1])


class _LandFile(Settings):
    places: list[_Place] = pydantic.Field(default_factory=list)
    obstacles: list[_Polygon] = pydantic.Field(default_factory=list)
    soil_units: list[_SoilUnit] = pydantic.Field(default_factory=list)
    heights: _Heights | None = None
    gates: list[_Gate] = pydantic.Field(default_factory=list)


def _centimetres(points_m: Array, size_m: Size) -> Any:
    return (((points_m - np.divide(size_m, 2)) * (100, -100)).round(4) + 0.0).tolist()


def _rings(polygon: Polygon, size_m: Size) -> dict[str, Any]:
    def centimetres(ring: shapely.LinearRing) -> Any:
        return _centimetres(shapely.get_coordinates(ring)[:-1], size_m)

    return {"outer": centimetres(polygon.exterior), "holes": list(map(centimetres, polygon.interiors))}


def _region(shape: Polygon | MultiPolygon, size_m: Size) -> dict[str, Any]:
    return {"polygons": [_rings(part, size_m) for part in polygon_parts(shape)]}


def read_fields(path: Path) -> tuple[Layout, list[int]]:
    """A layout of unplanted fields on one piece of land, and the fields for which the file gives no cover."""
    file = read_model(path, FIELDS_SCHEMA, _FieldsFile, lambda same: same)
    check_size(file.size_m)
    require_fields((entry.field for entry in file.fields), len(file.fields), path)
    land, fields = shapely.box(0, 0, *file.size_m), []
    for entry in sorted(file.fields, key=lambda entry: entry.field):
        polygon, number = entry.shape(file.size_m), entry.field
        if not (polygon & land).area:
            raise ValueError(
                f"{path}: field {number} has no area in the world; points are centimetres from its middle"
            )
        name = str(number) if entry.name is None else entry.name
        split, area_ha = entry.split or _DEFAULT_SPLITS[(number - 1) % 5], entry.area_ha or polygon.area / 1e4
        fields.append(Field(number, name, polygon, "empty", split, area_ha, surveyed=entry.cover))
    layout = Layout(file.name or path.resolve().parent.name, file.size_m, (Place(land),), tuple(fields))
    return layout, [entry.field for entry in file.fields if "cover" not in entry.model_fields_set]


def write_fields(path: Path, layout: Layout) -> None:
    fields = [
        {"field": f.id, "name": f.name, "cover": f.surveyed, "split": f.split, "area_ha": f.area_ha}
        | _region(f.polygon, layout.size_m)
        for f in layout.fields
    ]
    write_json(
        path, {"schema": FIELDS_SCHEMA, "name": layout.name, "size_m": layout.size_m, "fields": fields}
    )


def read_surfaces(path: Path, size_m: Size) -> tuple[Surface, ...]:
    entries = read_model(path, SURFACES_SCHEMA, _SurfacesFile).polygons
    return tuple(
        Surface(entry.surface, part, entry.priority) for entry in entries for part in entry.parts(size_m)
    )


def write_surfaces(path: Path, layout: Layout) -> None:
    polygons = [
        {"class": each.surface, "priority": each.priority, **_rings(each.polygon, layout.size_m)}
        for each in layout.surfaces
    ]
    write_json(path, {"schema": SURFACES_SCHEMA, "polygons": polygons})


def with_land(layout: Layout, path: Path) -> Layout:
    file, size_m = read_model(path, LAND_SCHEMA, _LandFile), layout.size_m
    if file.heights is not None:
        shape = (file.heights.rows, file.heights.columns)
        heights_m = read_raster(path.with_name(HEIGHTS_FILE), shape, "<f4", -_HIGHEST_M, _HIGHEST_M)
        layout = replace(layout, heights_m=heights_m, height_step_m=file.heights.step_m)
    return replace(
        layout,
        places=tuple(Place(each.shape(size_m), each.crs, each.offset_m) for each in file.places)
        or layout.places,
        obstacles=tuple(part for each in file.obstacles for part in each.parts(size_m)),
        soil_units=tuple(SoilUnit(each.soil, each.shape(size_m)) for each in file.soil_units),
        gates=tuple(each.gate(size_m) for each in file.gates),
    )


def write_land(path: Path, layout: Layout) -> None:
    size_m = layout.size_m
    data: dict[str, Any] = {
        "schema": LAND_SCHEMA,
        "places": [{"crs": p.crs, "offset_m": p.offset_m, **_region(p.land, size_m)} for p in layout.places],
        "obstacles": [_rings(obstacle, size_m) for obstacle in layout.obstacles],
        "soil_units": [{"soil": unit.soil, **_region(unit.polygon, size_m)} for unit in layout.soil_units],
    }
    for gate in layout.gates:
        middle, inward = _centimetres(np.array([gate.x_m, gate.y_m]), size_m), [gate.in_x, 0.0 - gate.in_y]
        data.setdefault("gates", []).append({"field": gate.field, "middle": middle, "inward": inward})
    if layout.heights_m is not None:
        rows, columns = layout.heights_m.shape
        data["heights"] = {"rows": rows, "columns": columns, "step_m": layout.height_step_m}
        write_raster(path.with_name(HEIGHTS_FILE), layout.heights_m, "<f4")
    write_json(path, data)
