"""From boundary files to a world's layout: the steps of an import, in order."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from acres_env.io import limits
from acres_env.world.geometry import polygon_parts
from acres_env.world.importing import columns
from acres_env.world.importing.clustering import FieldBoxes, connected_components, first_with_label
from acres_env.world.importing.field_layers import field_layers, without_other_maps
from acres_env.world.importing.land import VERGE_M, WIDTHS_M, LandPiece, Surroundings, lay_out_piece
from acres_env.world.importing.packing import pack, pieces_of_land
from acres_env.world.importing.parcels import (
    NEIGHBOUR_M,
    ImportReport,
    Parcel,
    deduplicate,
    read_parcels,
    seam_deg,
    unwrapped,
)
from acres_env.world.importing.splits import assign_splits
from acres_env.world.importing.traced import with_outlines
from acres_env.world.lattice import SPLITS
from acres_env.world.layout import Field, Layout
from acres_env.world.readers.sources import Layer, Reader

if TYPE_CHECKING:
    from acres_env.world.importing.importer import Options

# A layer with one of these names, beside others, holds no fields.
_ROLES = {**{role: role for role in WIDTHS_M}, "buildings": "obstacles"}


def lay_out(files: Sequence[Path], options: "Options", progress: Callable[[str], None]) -> Layout:
    default_crop = columns.default_crop(options.crop)
    report = ImportReport()
    progress("Reading the files")
    layers, other_layers = _read_layers(files, options, report)

    progress("Checking the polygons")
    seam = seam_deg(layers)
    parcels = read_parcels(layers, seam, options.name_column, options.crop_column, report)
    parcels, extents = deduplicate(parcels, report)
    limits.require_within(len(parcels), limits.MAX_FIELDS, "fields")
    limits.require_within(sum(parcel.area_ha for parcel in parcels), limits.MAX_AREA_HA, "hectares of fields")

    progress("Laying out the land")
    surroundings = [
        Surroundings(
            role,
            unwrapped(np.concatenate([layer.shapes for layer in found]), seam),
            np.concatenate([columns.widths_m(layer, report.notes) for layer in found]),
        )
        for role, found in other_layers.items()
    ]
    groups = pieces_of_land(extents, VERGE_M, report) if parcels else []
    surveyed = (
        lay_out_piece({index: parcels[index] for index in group}, surroundings, report) for group in groups
    )
    pieces = [piece for piece in surveyed if piece is not None]
    if not pieces:
        first = "".join(f" ({skipped.name!r}: {skipped.reason})" for _, skipped in report.skipped[:1])
        raise ValueError(f"{', '.join(map(str, files[:3]))}: no polygon is fit to be a field{first}")
    offsets_m, size_m = pack(np.array([piece.place.land.bounds for piece in pieces]))
    pieces = [piece.placed((x_m, y_m)) for piece, (x_m, y_m) in zip(pieces, offsets_m.tolist(), strict=True)]
    fields = _fields(parcels, extents, pieces, default_crop)

    _note_changes(parcels, pieces, surroundings, report)
    _note_crops([parcels[index] for piece in pieces for index in piece.fields], default_crop, report)
    if empty := [split for split in SPLITS if all(field.split != split for field in fields)]:
        report.notes.append(f"There are too few separate fields for every split; empty: {', '.join(empty)}.")
    return Layout(
        name=files[0].resolve().name.split(".")[0] or "imported",
        size_m=size_m,
        places=tuple(piece.place for piece in pieces),
        fields=fields,
        surfaces=tuple(surface for piece in pieces for surface in piece.surfaces),
        obstacles=tuple(obstacle for piece in pieces for obstacle in piece.obstacles),
        skipped=tuple(skipped for _, skipped in sorted(report.skipped, key=lambda entry: entry[0])),
        notes=tuple(dict.fromkeys(report.notes)),
    )


def _read_layers(
    files: Sequence[Path], options: "Options", report: ImportReport
) -> tuple[list[Layer], dict[str, list[Layer]]]:
    """The layers of fields, and those of roads, lanes and obstacles."""
    reader = Reader(options.crs, report.notes)
    named = {"roads": options.roads, "lanes": options.lanes, "obstacles": options.obstacles}
    layers: list[Layer] = []
    given: dict[Layer, int] = {}  # The place in `files` of each layer that may hold fields.
    others: dict[str, list[Layer]] = {}
    for number, file in enumerate(files):
        found = reader.layers(file, options.layer)
        for layer in found:
            role = _ROLES.get(layer.name.casefold()) if len(found) > 1 else None
            if layer.role is not None:
                others.setdefault(layer.role, []).append(layer)
            elif role is None:
                given[layer] = number
            elif named[role] is None:
                others.setdefault(role, []).append(layer)
                report.notes.append(f"The layer {layer.name!r} was read as {role}.")
    outlined = with_outlines(list(given), options.name_column, report.notes)
    kept = set(outlined if options.layer else without_other_maps(outlined, report))
    for _, group in groupby(zip(outlined, given.values(), strict=True), key=lambda entry: entry[1]):
        layers += field_layers([layer for layer, _ in group if layer in kept], options.crop_column, report)
    if not layers:
        raise ValueError(f"{files[0]} holds only roads, lanes or obstacles; choose the fields with --layer")
    several = [repr(layer.name) for layer in layers if not layer.is_wkt and polygon_parts(layer.shapes)]
    if len(several) > len(files):
        report.note_names("Fields were read from several layers (choose one with --layer)", several)
    for role, path in named.items():
        if path is not None:
            found = reader.layers(path)
            own = [layer for layer in found if _ROLES.get(layer.name.casefold()) == role]
            if not own and path in files:
                raise ValueError(f"{path} holds the fields too, so its {role} need a layer called {role!r}")
            others.setdefault(role, []).extend(own or found)
    return layers, others


def _fields(
    parcels: list[Parcel], extents: FieldBoxes, pieces: list[LandPiece], default_crop: str
) -> tuple[Field, ...]:
    """The fields of `pieces`, assigned to splits from west to east but numbered in the order of the files."""
    areas = {index: area for piece in pieces for index, area in piece.fields.items()}
    kept = sorted(areas)
    crops = {index: columns.modelled_crop(parcels[index].crop_text or default_crop) for index in kept}
    # The far-apart parts of one feature lie on different pieces of land, but belong to one split.
    features = first_with_label(np.array([parcels[index].row for index in kept]))
    ties = connected_components(
        len(kept), [*enumerate(first_with_label(extents.ties[kept])), *enumerate(features)]
    )
    splits = dict(
        zip(kept, assign_splits(FieldBoxes(extents.boxes[kept], ties), list(crops.values())), strict=True)
    )
    return tuple(
        Field(number, parcels[index].name, areas[index], crops[index], splits[index], parcels[index].area_ha)
        for number, index in enumerate(sorted(kept, key=lambda index: parcels[index].row), 1)
    )


def _note_changes(
    parcels: list[Parcel], pieces: list[LandPiece], surroundings: list[Surroundings], report: ImportReport
) -> None:
    kept = [parcels[index] for piece in pieces for index in piece.fields]
    invalid = [parcel.name for parcel in kept if parcel.was_invalid]
    report.note_names("Invalid outlines were repaired", invalid)
    trimmed = [parcels[index].name for piece in pieces for index in piece.trimmed]
    report.note_names("Trimmed where a smaller field overlaps", trimmed)
    parts = Counter(parcel.row for parcel in parcels)
    report.note_names(
        f"Parts of a feature that lie over {NEIGHBOUR_M:g} m apart became separate fields",
        [parcel.name for parcel in kept if parts[parcel.row] > 1],
    )
    for extra in surroundings:
        if unused := np.count_nonzero(~extra.used):
            report.notes.append(f"Left out {unused:,} of the {extra.role}, which lie away from the fields.")


def _note_crops(parcels: list[Parcel], default_crop: str, report: ImportReport) -> None:
    texts = Counter(parcel.crop_text for parcel in parcels)
    if blank := texts.pop("", 0):
        report.notes.append(
            f"No crop is given for {blank:,} of {len(parcels):,} fields, so they are {default_crop} (--crop)."
        )
    unmodelled = (text for text, _ in texts.most_common() if columns.modelled_crop(text) == columns.EMPTY)
    counted = [f"{text!r} ({texts[text]})" for text in unmodelled]
    report.note_names("These crops are not modelled, so their fields are empty", counted)
