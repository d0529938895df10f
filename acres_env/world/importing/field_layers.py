"""Telling the layers of fields from the soil maps, worked strips and outlines that lie beside them."""

import re
from collections import defaultdict

import numpy as np
import shapely

from acres_env.world.geometry import polygon_parts, repaired
from acres_env.world.importing import columns
from acres_env.world.importing.parcels import DUPLICATE, ImportReport, candidate_pairs, extent_layers
from acres_env.world.readers.sources import Layer

_SOIL = r"soils?|soilmaps?|soilmu|g?ssurgo|mupolygon|boden(karte|art)?|bodem(kaart)?|sols?|suelos?"
_WORK = r"coverage|worked|(as)?applied|asplanted|yields?|swaths?|prescriptions?|rx|ertrag"
_PLAINLY_OTHER = re.compile(rf"({_SOIL}|{_WORK})( (map|types?|areas?|strips|data|\d+))*")
_OTHER_NAME = re.compile(rf"\b({_SOIL}|{_WORK}|sections|strips|passes|zones?|headlands?|planted|grid)\b")
_OTHER_COLUMN = re.compile(
    r"mukey|musym|muname|(soil )?texture|sand|clay|soil( ?(type|name|class|series))?|bodenart|bodemcode"
    r"|(tgt|target|applied|rx) ?rate|rate|appliedrat|swa?th ?wi?dth|yld .*|vryieldvol|section ?id"
)
_FIELD_NAME = re.compile(
    r"\b(fields?|parcel(le|a)?s?|paddocks?|plots|schlae?ge?|felder|percelen|lotes|talhoes)\b"
)
_BOUNDARY_NAME = re.compile(r"boundar(y|ies)\b|\b(bnd|bdy|borders?|outlines?)\b|grenzen?\b")
_EXTENT_NAME = re.compile(r"extent|data ?set|farm|property|estate|ranch|county|region|aoi|study|bbox|betrieb")
_LARGEST_FIELD_DEG2 = 0.03**2  # About 700 ha; a larger outline round other polygons is no field.
_OVERLAP = 0.5  # Shared area over the smaller layer's, from which two layers describe the same ground.
_LISTED = 12


def without_other_maps(layers: list[Layer], report: ImportReport) -> list[Layer]:
    """`layers` less the soil maps and records of work that lie on, or plainly beside, the boundaries."""
    drawn = [layer for layer in layers if polygon_parts(layer.shapes)]
    suspects = [layer for layer in drawn if _looks_other(layer)]
    if not suspects:
        return layers
    others = set()
    if len(suspects) < len(drawn):
        others = {layer for layer in suspects if _PLAINLY_OTHER.fullmatch(_name(layer))}
    for pair in _overlapping([layer for layer in drawn if layer not in others], with_duplicates=True):
        ranks = [_looks_other(layer) for layer in pair]
        if ranks[0] != ranks[1]:
            other, own = pair if ranks[0] > ranks[1] else pair[::-1]
            # Columns alone are weak evidence, as a field may have a soil type or a rate of its own.
            if (
                max(ranks) > 1
                or _names_fields(own)
                or _BOUNDARY_NAME.search(_name(own))
                or not _has_crops(other)
            ):
                others.add(other)
    report.note_names(
        "These layers show soils, zones or work, so they are not fields (--layer reads one anyway)",
        [repr(layer.name) for layer in layers if layer in others],
    )
    return [layer for layer in layers if layer not in others]


def field_layers(layers: list[Layer], crop_column: str | None, report: ImportReport) -> list[Layer]:
    """The layers of one file, folder or zip file less its outlines; refuses those that compete for ground."""
    layers = list(layers)
    for outline in extent_layers(layers):
        inner = [layer for layer in layers if layer is not outline and polygon_parts(layer.shapes)]
        if _is_extent(outline, inner):
            report.notes.append(f"The layer {outline.name!r} only outlines the others, so it is not a field.")
            layers.remove(outline)
        else:  # It may as well be a field, and the others its strips or zones.
            raise _unclear([outline, *inner])
    tables = [layer for layer in layers if not layer.is_wkt]
    pairs = _overlapping(tables, with_duplicates=False)
    # Copies of one layer are harmless, but not the same fields with the crops of different years.
    for pair in _overlapping(tables, with_duplicates=True):
        one, other = (_crops(layer, crop_column) for layer in pair)
        if any(other.get(middle, crop) != crop for middle, crop in one.items()):
            pairs.append(pair)
    # Files of one field each may overlap, as the fields of one layer may.
    if rivals := {layer for pair in pairs if max(len(each.shapes) for each in pair) > 1 for layer in pair}:
        raise _unclear([layer for layer in layers if layer in rivals])
    return layers


def _is_extent(outline: Layer, inner: list[Layer]) -> bool:
    """Whether a polygon round other layers is surely no field."""
    if outline.shapes[0].area > _LARGEST_FIELD_DEG2 or any(map(_names_fields, inner)):
        return True
    if _names_fields(outline) or _has_crops(outline):
        return False
    # Strips and zones are only numbered, while fields have names or crops of their own.
    stems = {re.sub(r"\d", "", name) for layer in inner for name in columns.names(layer, None)}
    return bool(_EXTENT_NAME.search(_name(outline))) or len(stems) > 1 or any(map(_has_crops, inner))


def _crops(layer: Layer, crop_column: str | None) -> dict[tuple[float, ...], str]:
    """The crop of each field that has one, by the field's middle to about 10 m."""
    fields = zip(shapely.centroid(layer.shapes), columns.crops(layer, crop_column, []), strict=True)
    return {
        tuple(shapely.get_coordinates(middle).round(4).ravel()): columns.modelled_crop(text)
        for middle, text in fields
        if text and middle is not None
    }


def _unclear(layers: list[Layer]) -> ValueError:
    listed = "".join(
        f"\n  {layer.name!r} in {layer.file}: {len(polygon_parts(layer.shapes)):,} polygon(s)"
        for layer in layers[:_LISTED]
    )
    more = f"\n  and {len(layers) - _LISTED:,} more" if len(layers) > _LISTED else ""
    return ValueError(
        "these layers overlap, and it is unclear which holds the fields; "
        f"choose one with --layer, or name the files of the fields themselves:{listed}{more}"
    )


def _overlapping(layers: list[Layer], with_duplicates: bool) -> list[tuple[Layer, Layer]]:
    """The pairs of layers that lie on the same ground."""
    if len(layers) < 2:
        return []
    parts = [[repaired(part) for part in polygon_parts(layer.shapes)] for layer in layers]
    owners = np.repeat(np.arange(len(layers)), [len(own) for own in parts])
    areas = np.array([area for own in parts for area in own], dtype=object)
    one, other = candidate_pairs(areas, owners)
    sizes, shared = shapely.area(areas), shapely.area(shapely.intersection(areas[one], areas[other]))
    if not with_duplicates:
        shared[shared >= DUPLICATE * (sizes[one] + sizes[other] - shared)] = 0
    totals = np.bincount(owners, sizes, len(layers))
    sums: dict[tuple[int, int], float] = defaultdict(float)
    for first, second, area in zip(owners[one], owners[other], shared, strict=True):
        sums[first, second] += area
    return [
        (layers[first], layers[second])
        for (first, second), area in sums.items()
        if area > _OVERLAP * min(totals[first], totals[second])
    ]


def _looks_other(layer: Layer) -> int:
    """2 if its name says that it holds no fields, 1 if only its columns do, else 0."""
    if _OTHER_NAME.search(_name(layer)):
        return 2
    if _names_fields(layer) or _BOUNDARY_NAME.search(_name(layer)):
        return 0
    return int(any(_OTHER_COLUMN.fullmatch(columns.words(str(column))) for column in layer.table.columns))


def _names_fields(layer: Layer) -> bool:
    return bool(_FIELD_NAME.search(_name(layer)))


def _has_crops(layer: Layer) -> bool:
    return any(columns.is_crop_column(str(column)) for column in layer.table.columns)


def _name(layer: Layer) -> str:
    """Its words, with `SoilMap2024` as three."""
    return columns.words(re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", layer.name))
