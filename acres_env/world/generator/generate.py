"""The generator of the built-in worlds.

Its output depends on the versions of NumPy and GEOS, so the package ships the result instead of
running it. After a change, raise VERSION and run `python -m acres_env.world.generator.generate NAME`.
"""

import math
import sys
from dataclasses import replace

import numpy as np
import shapely
from shapely import Point, Polygon
from shapely.geometry.base import BaseGeometry

from acres_env.typing import Array
from acres_env.world.crops import planting_window
from acres_env.world.description import write_layout
from acres_env.world.enclosure.enclose import enclosed
from acres_env.world.generator import outlines
from acres_env.world.generator.farms import FARM_M, Farm, HedgedFarm, Plan
from acres_env.world.generator.outlines import Random
from acres_env.world.geometry import largest, polygon_parts
from acres_env.world.lattice import CROPS
from acres_env.world.layout import Field, Layout, Place, SoilUnit, Surface
from acres_env.world.loading import layout_path

VERSION = 1
NODE_M = 30.48  # Twenty survey cells, so that the triangles of terrain and edits line up.
_PITCH_M = FARM_M + 5 * NODE_M  # No sensor reaches from one farm's fields to another's.
_SOILS = ("silty_clay_loam", "loam", "silty_clay_loam", "sandy_loam", "clay_loam")


_WORLDS = {
    "tile": (1, [Plan(103, "by field", 0, 0.6, (28, 19, 0))]),
    "county": (
        4,
        [
            Plan(1, "train", 0, 0.25),
            Plan(2, "train", 24, 1.0),
            Plan(3, "val", 52, 0.7),
            Plan(4, "test", 0, 0.5),
            Plan(5, "train", 71, 0.6),
            Plan(6, "train", 41, 0.8),
            Plan(7, "train", 8, 0.9),
            Plan(8, "test", 33, 0.9),
        ],
    ),
    "hedgerow": (
        3,
        [
            Plan(11, "train", 5, 0.5, hedged=True),
            Plan(12, "train", 28, 1.0, hedged=True),
            Plan(13, "test", 47, 0.9, hedged=True),
            Plan(14, "train", 66, 0.8, hedged=True),
            Plan(15, "val", 17, 0.8, hedged=True),
            Plan(16, "train", 39, 0.7, hedged=True),
            Plan(17, "test", 80, 0.6, hedged=True),
            Plan(18, "train", 55, 1.0, hedged=True),
            Plan(19, "train", 0, 0.9, hedged=True),
        ],
    ),
}


def _farm_fields(farm: Farm, polygons: list[Polygon], prefix: str) -> list[Field]:
    """Fields from north to south, with crops, planting days and splits, but no ids yet."""
    rng, plan = farm.rng, farm.plan
    crops = farm.crops(len(polygons))
    by_field = ("train", "test", "train", "val", "train")
    fields = []
    for index, (polygon, crop) in enumerate(zip(polygons, crops, strict=True)):
        split = by_field[crops[:index].count(crop) % 5] if plan.split == "by field" else plan.split
        day = None if crop == "empty" else int(rng.integers(*planting_window(CROPS.index(crop))))
        surveyed = str(rng.choice(["corn", "soybean", "unassigned"], p=[0.45, 0.35, 0.2]))
        area_ha = round(polygon.area / 1e4, 4)
        fields.append(Field(0, "", polygon, crop, split, area_ha, planting_day=day, surveyed=surveyed))
    fields.sort(key=lambda each: (-(each.polygon.centroid.y // 200), each.polygon.centroid.x))
    return [replace(each, name=f"{prefix}{number}") for number, each in enumerate(fields, 1)]


def _farm_layout(plan: Plan, prefix: str, east_m: float, north_m: float) -> Layout:
    def snapped(polygons: list[Polygon]) -> list[Polygon]:
        return [s for s in (outlines.snapped(p, east_m, north_m) for p in polygons) if not s.is_empty]

    farm = (HedgedFarm if plan.hedged else Farm)(plan, np.random.default_rng([VERSION, plan.seed]))
    boundaries, spare = farm.fields()
    boundaries = farm.with_holes(boundaries)
    farm.fill_spare_parcels(spare)
    square, tilled = shapely.box(0, 0, FARM_M, FARM_M), shapely.union_all(boundaries, grid_size=0.01)
    surfaces = [
        Surface(way.surface, part)
        for way in [Surface("grass", square), *farm.ways]
        for part in snapped([p for p in polygon_parts(way.polygon - tilled) if p.area > 4 + 0.05 * p.length])
    ]
    units = [
        SoilUnit(soil, snapped([largest(outlines.blob(farm.rng, Point(spot), radius_m) & square)])[0])
        for soil, spot, radius_m in zip(
            _SOILS * 3, farm.rng.uniform(0, FARM_M, (15, 2)), np.linspace(300, 90, 15), strict=True
        )
    ]
    return Layout(
        prefix,
        (FARM_M, FARM_M),
        (Place(snapped([square])[0]),),
        tuple(_farm_fields(farm, snapped(boundaries), prefix)),
        tuple(surfaces),
        tuple(snapped(farm.obstacles)),
        soil_units=tuple(units),
    )


def _heights_m(rng: Random, size_m: tuple[float, float]) -> Array:
    """Rolling land, with slopes of one or two percent."""
    x, y = np.meshgrid(*(np.arange(round(side / NODE_M) + 1) * NODE_M for side in size_m))
    heights = np.zeros_like(x)
    for wave_m in np.geomspace(180, 1800, 12):
        angle, phase = rng.uniform(0, 2 * math.pi, 2)
        along = x * math.cos(angle) + y * math.sin(angle)
        heights += 0.0009 * wave_m * np.sin(2 * math.pi * along / wave_m + phase)
    return np.asarray((heights - heights.min()).round(2), np.float32)


def generate(name: str) -> Layout:
    """The layout of the built-in world `name`."""
    columns, plans = _WORLDS[name]
    prefixes = "ABCDEFGHI" if len(plans) > 1 else [""]
    farms = [
        _farm_layout(plan, prefixes[i], i % columns * _PITCH_M, i // columns * _PITCH_M)
        for i, plan in enumerate(plans)
    ]
    east_m, north_m = shapely.total_bounds([farm.places[0].land for farm in farms])[2:].tolist()
    fields = (each for farm in farms for each in farm.fields)
    layout = Layout(
        name,
        (east_m, north_m),
        tuple(farm.places[0] for farm in farms),
        tuple(replace(each, id=number) for number, each in enumerate(fields, 1)),
        tuple(surface for farm in farms for surface in farm.surfaces),
        tuple(obstacle for farm in farms for obstacle in farm.obstacles),
        notes=(f"Made by version {VERSION} of the generator; it is no real place.",),
        soil_units=tuple(unit for farm in farms for unit in farm.soil_units),
        heights_m=_heights_m(np.random.default_rng([VERSION, len(plans), 0]), (east_m, north_m)),
        height_step_m=NODE_M,
    )
    return _in_centimetres(replace(enclosed(layout), notes=layout.notes)) if plans[0].hedged else layout


def _in_centimetres(layout: Layout) -> Layout:
    """An enclosed layout, rounded so that its file is small."""

    def snapped(polygon: BaseGeometry) -> Polygon:
        return outlines.snapped(largest(polygon.simplify(0.02)), 0, 0)

    fields = [replace(f, polygon=snapped(f.polygon), area_ha=round(f.area_ha, 4)) for f in layout.fields]
    surfaces = [replace(each, polygon=snapped(each.polygon)) for each in layout.surfaces]
    return replace(
        layout,
        fields=tuple(fields),
        surfaces=tuple(each for each in surfaces if each.polygon),
        obstacles=tuple(filter(None, map(snapped, layout.obstacles))),
    )


if __name__ == "__main__":
    for world_name in sys.argv[1:]:
        write_layout(layout_path(world_name), generate(world_name))
