"""From layers to parcels: the valid, distinct polygons that may become fields, in longitude and latitude."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from acres_env.io import limits
from acres_env.world.geometry import Area, as_area, polygon_parts, repaired
from acres_env.world.importing import clustering, columns
from acres_env.world.layout import Skipped
from acres_env.world.readers.sources import Layer

NEIGHBOUR_M = 500.0  # Fields this near keep their true relative places.
DUPLICATE = 0.98  # Shared area over joint area.
_TIED = 0.02  # Shared area over the smaller area, from which two fields stay together.
_WGS84 = pyproj.Geod(ellps="WGS84")


@dataclass(frozen=True)
class Parcel:
    row: int  # The feature's place among all features read.
    name: str
    crop_text: str  # As the file spells it; "" if not given.
    area: Area
    area_ha: float
    was_invalid: bool = False


@dataclass
class ImportReport:
    """What the import left out, changed or assumed."""

    notes: list[str] = field(default_factory=list)
    skipped: list[tuple[int, Skipped]] = field(default_factory=list)  # With the feature's row.

    def skip(self, row: int, name: str, reason: str) -> None:
        self.skipped.append((row, Skipped(name, reason)))

    def note_names(self, what: str, names: list[str]) -> None:
        """Note what happened to the fields called `names`, if there are any."""
        if names:
            more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
            self.notes.append(f"{what}: {', '.join(names[:8])}{more}.")


def extent_layers(layers: list[Layer]) -> list[Layer]:
    """The layers of one file that only outline the others, as a data set's extent or a farm's border does."""
    parts = {layer: polygon_parts(layer.shapes) for layer in layers if not layer.is_wkt}
    singles = [layer for layer in layers if len(layer.shapes) == 1 and parts.get(layer)]
    singles.sort(key=lambda layer: -layer.shapes[0].area)
    found = []
    for layer in singles[:3]:
        own = repaired(as_area(parts.pop(layer)))
        rest = [part for others in parts.values() for part in others]
        shapely.prepare(own)
        covered = bool(rest) and np.mean(shapely.intersects(own, shapely.centroid(rest))) >= 0.9
        if not covered or (len(rest) == 1 and own.area < 2 * rest[0].area):
            break
        found.append(layer)
    return found


def seam_deg(layers: list[Layer]) -> float:
    """A meridian far from every polygon; longitudes count on from it, so that none jumps at 180 degrees."""
    lon = np.concatenate([shapely.get_coordinates(polygon_parts(layer.shapes))[:, 0] for layer in layers])
    taken = np.unique(np.floor((lon + 180) % 360 - 180))
    if not len(taken):
        return -180.0
    gaps = np.diff(taken, append=taken[0] + 360)
    return float((taken + 0.5 + gaps / 2)[np.argmax(gaps)] - 360)


def unwrapped(shapes: NDArray[Any], seam: float) -> NDArray[Any]:
    return shapely.transform(shapes, lambda xy: xy - np.floor((xy[:, :1] - seam) / 360) * (360, 0))


def read_parcels(
    layers: list[Layer], seam: float, name_column: str | None, crop_column: str | None, report: ImportReport
) -> list[Parcel]:
    """Every feature as one or more parcels, or as a line of the report."""
    columns.require_column(layers, name_column)
    columns.require_column(layers, crop_column)
    parcels, row = [], 0
    for layer in layers:
        names, crops = columns.names(layer, name_column), columns.crops(layer, crop_column, report.notes)
        for name, crop, shape in zip(names, crops, unwrapped(layer.shapes, seam), strict=True):
            row += 1
            if shape is None or shape.is_empty:
                report.skip(row, name, "it has no geometry that can be read")
            elif not polygon_parts(shape):
                report.skip(row, name, f"it is a {shape.geom_type}, not a polygon or a closed path")
            elif (area := repaired(shape)).is_empty:
                report.skip(row, name, "it holds no patch: its area is zero")
            else:
                pieces = _far_apart(area)
                for number, piece in enumerate(pieces, 1):
                    title = f"{name} (part {number})" if len(pieces) > 1 else name
                    _require_field_sized(piece, f"{layer.file}: kilometres across {title!r}")
                    parcels.append(Parcel(row, title, crop, piece, _area_ha(piece), not shape.is_valid))
                limits.require_within(len(parcels), limits.MAX_FEATURES, "separate polygons")
    return parcels


def _far_apart(area: Area) -> list[Area]:
    """`area`, divided wherever its parts are not even neighbours."""
    parts = polygon_parts(area)
    if len(parts) == 1:
        return [area]
    limits.require_within(len(parts), limits.MAX_FEATURES, "parts of one feature")
    rows = np.arange(len(parts))
    groups = clustering.clusters(clustering.FieldBoxes(shapely.bounds(parts), rows), rows, NEIGHBOUR_M)
    return [as_area(parts[row] for row in group) for group in groups]


def _require_field_sized(area: Area, what: str) -> None:
    advice = "if its coordinates are metres give --crs, and if it is not a field choose a layer with --layer"
    limits.require_within(
        clustering.size_m(shapely.bounds(area)).max() / 1e3, limits.MAX_FIELD_KM, what, advice
    )


def _area_ha(area: Area) -> float:
    rings = shapely.get_rings(polygon_parts(shapely.orient_polygons(area)))  # Holes then count negative.
    return sum(_WGS84.polygon_area_perimeter(*shapely.get_coordinates(ring).T)[0] for ring in rings) / 1e4


def deduplicate(parcels: list[Parcel], report: ImportReport) -> tuple[list[Parcel], clustering.FieldBoxes]:
    """The parcels without their duplicates, from west to east, and tied where they overlap.

    Nothing here or later depends on the order of the files or of their features.
    """
    parcels = sorted(
        (replace(parcel, area=shapely.normalize(parcel.area)) for parcel in parcels),
        key=lambda parcel: (not parcel.crop_text, parcel.name, parcel.crop_text, parcel.area.bounds),
    )
    originals: dict[bytes, Parcel] = {}
    for parcel in parcels:
        if (original := originals.setdefault(parcel.area.wkb, parcel)) is not parcel:
            _skip_duplicate(parcel, original, report)
    parcels = list(originals.values())

    areas = np.array([parcel.area for parcel in parcels])
    one, other = candidate_pairs(areas, np.arange(len(areas)))
    shared, sizes = shapely.area(shapely.intersection(areas[one], areas[other])), shapely.area(areas)
    kept = np.ones(len(parcels), dtype=bool)
    same = shared >= DUPLICATE * (sizes[one] + sizes[other] - shared)
    for first, second in sorted(zip(one[same], other[same], strict=True)):
        if kept[first] and kept[second]:
            kept[second] = False
            _skip_duplicate(parcels[second], parcels[first], report)

    tied = shared >= _TIED * np.minimum(sizes[one], sizes[other])
    ties = clustering.connected_components(len(parcels), zip(one[tied], other[tied], strict=True))
    boxes = shapely.bounds(areas).reshape(-1, 4)
    order = np.lexsort((sizes, *boxes.T[::-1]))
    order = order[kept[order]]
    return [parcels[row] for row in order], clustering.FieldBoxes(boxes[order], ties[order])


def _skip_duplicate(parcel: Parcel, original: Parcel, report: ImportReport) -> None:
    report.skip(parcel.row, parcel.name, f"it is a duplicate of {original.name!r}")


def candidate_pairs(areas: NDArray[Any], groups: NDArray[np.int64]) -> clustering.Rows:
    """The pairs of different groups whose boxes meet; counted as they come, as a heap has too many."""
    tree, pairs, count = shapely.STRtree(areas), [np.empty((2, 0), dtype=np.int64)], 0
    for start in range(0, len(areas), 128):
        found = tree.query(areas[start : start + 128]) + np.array([[start], [0]])
        pairs.append(found[:, groups[found[0]] < groups[found[1]]])
        count += pairs[-1].shape[1]
        limits.require_within(count, limits.MAX_CONTACTS, "pairs of polygons on top of each other")
    return np.concatenate(pairs, axis=1)
