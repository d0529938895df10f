"""A layout's soil units, from polygons with a texture's name or with shares of sand and clay."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import shapely
from numpy.typing import NDArray

from acres_env.checks import errors_from
from acres_env.world.geometry import Area, as_area, polygon_parts, repaired
from acres_env.world.importing import clustering
from acres_env.world.importing.land import trim_overlaps
from acres_env.world.importing.parcels import ImportReport
from acres_env.world.importing.textures import coded_texture, named_texture, preset_of, triangle_texture
from acres_env.world.layout import DEFAULT_SOIL, Layout, Place, SoilUnit
from acres_env.world.projection import inverse_project, origin_deg, projected
from acres_env.world.readers.sources import Layer, Reader

_TEXTURE_COLUMN = re.compile(r"(?<![a-z])(?!text$)(?:[a-z]*tex|soil.?(?:type|class)?$|usda)", re.I)
_GRID_M = 0.01  # Neighbours' borders meet again on it after they are projected.


def with_soils(layout: Layout, path: Path, crs: str | None = None) -> Layout:
    """An imported layout with one soil unit for each preset that the polygons of a soil map call for."""
    report = ImportReport()
    layers = Reader(crs, report.notes).layers(path)
    with errors_from(path):
        textured = [(layer, found) for layer in layers if any(found := _textures(layer, report))]
        if not textured:
            columns = dict.fromkeys(repr(name) for layer in layers for name in _attributes(layer))
            raise ValueError(
                "no column holds a soil texture, such as 'silt loam', and no two hold shares of sand and "
                f"clay; the columns are: {', '.join(columns) or 'none':.400}"
            )
        textures = [texture for _, found in textured for texture in found]
        tree = shapely.STRtree(np.concatenate([layer.shapes for layer, _ in textured]))
        parts: dict[str, list[Area]] = {}
        for place in layout.places:
            # Where polygons overlap the smaller has the ground, and of equal ones the first.
            areas = {row: area for row, area in _on_land(tree, place) if textures[row]}
            for row, area in trim_overlaps(areas).items():
                parts.setdefault(preset_of(str(textures[row])), []).append(area)
        merged = {
            soil: repaired(shapely.union_all(areas, grid_size=_GRID_M)) for soil, areas in parts.items()
        }
        units = tuple(SoilUnit(soil, merged[soil]) for soil in sorted(merged) if not merged[soil].is_empty)
        report.notes.append(f"Soils: {path.name!r}, {_shares_text(layout, units)}.")
    return replace(layout, soil_units=units, notes=tuple(dict.fromkeys((*layout.notes, *report.notes))))


def _on_land(tree: shapely.STRtree, place: Place) -> Iterator[tuple[int, Area]]:
    """The row of each polygon near a place, and its part on that land in world metres."""
    crs, outline = str(place.crs), shapely.segmentize(place.land.envelope, 1000)
    lon, lat = inverse_project(crs, shapely.get_coordinates(outline) + place.offset_m).T
    lon = (lon - origin_deg(crs)[0] + 180) % 360 - 180 + origin_deg(crs)[0]
    box = clustering.padded(np.array([lon.min(), lat.min(), lon.max(), lat.max()]), 10.0)
    windows = shapely.MultiPolygon([shapely.box(*np.add(box, (turn, 0, turn, 0))) for turn in (-360, 0, 360)])
    for row in np.sort(tree.query(windows, predicate="intersects")):
        near = as_area(polygon_parts(repaired(tree.geometries[row]).intersection(windows)))
        area = repaired(shapely.transform(near, lambda xy: projected(crs, xy) - place.offset_m))
        if not (area := repaired(area.intersection(place.land))).is_empty:
            yield int(row), area


def _shares_text(layout: Layout, units: tuple[SoilUnit, ...]) -> str:
    """How much of the fields each soil covers. A map that misses them is refused."""
    fields = shapely.STRtree([field.polygon for field in layout.fields])
    total_m2, shares = shapely.area(fields.geometries).sum(), Counter[str]()
    for unit in units:
        parts = np.array(polygon_parts(unit.polygon))
        part, field = fields.query(parts, predicate="intersects")
        covered_m2 = shapely.area(shapely.intersection(parts[part], fields.geometries[field])).sum()
        shares[unit.soil] = covered_m2 / total_m2
    if not shares.total():
        raise ValueError("no polygon with a texture lies on the fields; check its place and its CRS")
    listed = ", ".join(f"{soil} {share:.0%}" for soil, share in shares.most_common() if share)
    rest = float(1 - shares.total())
    default = f"; no texture is given for {rest:.0%} of the fields, which is {DEFAULT_SOIL}"
    return listed + default if rest >= 0.005 else listed


def _attributes(layer: Layer) -> list[Any]:
    return [name for name in layer.table.columns if name != layer.table.geometry.name]


def _textures(layer: Layer, report: ImportReport) -> list[str | None]:
    """Each feature's USDA class: by a column of textures, else by its shares, else by any name."""
    tries: list[tuple[int, str, list[str | None]]] = []
    for name in _attributes(layer):
        is_texture = bool(_TEXTURE_COLUMN.search(str(name)))
        texts = [value if isinstance(value, str) else "" for value in layer.table[name].tolist()]
        found = [named_texture(text) or (coded_texture(text) if is_texture else None) for text in texts]
        tries.append((0 if is_texture else 2, repr(name), found))
    sand, clay = (_share_column(layer, share) for share in ("sand", "clay"))
    if sand is not None and clay is not None:
        tries.append(
            (1, f"{sand!r} and {clay!r}", _from_shares(_numbers(layer, sand), _numbers(layer, clay)))
        )

    textures: list[str | None] = [None] * len(layer.shapes)
    for _, source, found in sorted(tries, key=lambda each: (each[0], each[2].count(None))):
        if any(new and not old for old, new in zip(textures, found, strict=True)):
            report.notes.append(f"Soil textures were read from {source}.")
            textures = [old or new for old, new in zip(textures, found, strict=True)]
    return textures


def _share_column(layer: Layer, share: str) -> Any:
    """The first column of numbers that is named for a share; of SSURGO's, the representative total."""
    names = [name for name in _attributes(layer) if share in str(name).casefold()]
    names.sort(key=lambda name: str(name).casefold() not in (share, f"{share}total_r"))
    return next((name for name in names if not np.isnan(_numbers(layer, name)).all()), None)


def _numbers(layer: Layer, name: Any) -> NDArray[np.float64]:
    texts = layer.table[name].astype(str).str.strip(" %").str.replace(",", ".")
    numbers = np.array(pandas.to_numeric(texts, errors="coerce"), np.float64)
    return np.where(numbers >= 0, numbers, np.nan)  # A negative share is a code for none.


def _from_shares(sand: NDArray[np.float64], clay: NDArray[np.float64]) -> list[str | None]:
    given = sand + clay > 0  # Water and rock have neither.
    scale = 100 if (np.maximum(sand, clay)[given] <= 1).all() else 1
    for row in np.flatnonzero((sand + clay) * scale > 101):  # Rounding may add one.
        raise ValueError(
            f"feature {row + 1} has {sand[row]:g} of sand and {clay[row]:g} of clay, which is more than the "
            "whole; give the shares in percent or as fractions"
        )
    shares = np.round(np.column_stack([sand, clay]) * scale, 4)
    return [triangle_texture(*pair) if known else None for pair, known in zip(shares, given, strict=True)]
