"""Finding the layers in files, folders and zip files, and bringing them to longitude and latitude."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from acres_env.checks import errors_from
from acres_env.io import limits
from acres_env.world.readers import agopengps, formats, isoxml
from acres_env.world.readers.outlines import ROLE
from acres_env.world.readers.point_lists import POINT_LIST

_ZIP_SUFFIXES = (".zip", ".kmz")
_MAX_ZIP_DEPTH = 3
# What is picked out of a folder or zip file; a file that is named directly may be of any type.
_KNOWN_SUFFIXES = (
    *_ZIP_SUFFIXES,
    *formats.PARQUET_SUFFIXES,
    *formats.SIDECARS,
    *(".wkt", ".ewkt", ".geojson", ".geojsonl", ".json", ".topojson", ".kml", ".gml", ".gdb", ".fgb"),
)


@dataclass(frozen=True, eq=False)
class Layer:
    """One table of features."""

    file: str  # As the user would name it.
    name: str
    shapes: NDArray[Any]  # Flat, in WGS84 longitude and latitude; None for a feature without geometry.
    table: geopandas.GeoDataFrame  # For its other columns.
    names: list[str] | None = None  # Of its features, where no one column holds them.

    @property
    def role(self) -> str | None:
        """What it holds, where the format says that this is not fields."""
        role: str | None = self.table.attrs.get(ROLE)
        return role

    @property
    def is_wkt(self) -> bool:
        return self.file.lower().endswith(formats.WKT_SUFFIXES)


class Reader:
    """Reads the files of one import, and holds them to the limits together."""

    def __init__(self, crs: str | None, notes: list[str]) -> None:
        self._crs = None if crs is None else formats.parse_crs(crs)
        self._notes = notes
        self._bytes = self._features = self._vertices = 0

    def layers(self, path: Path, only: str | None = None) -> list[Layer]:
        """The layers at `path`, or just those called `only`."""
        if not path.exists():
            raise ValueError(f"{path}: there is no such file or folder on this computer")
        layers: list[Layer] = []
        others = []
        for file, label in self._data_sets(path, str(path), 0):
            with errors_from(label):
                for name, table in formats.read_tables(file):
                    if table.attrs.get(ROLE):
                        wanted = bool(layers) and layers[-1].file == label
                    else:
                        wanted = only is None or name.casefold() == only.casefold()
                    if wanted:
                        layers.append(Layer(label, name, self._lonlat(table), table))
                    else:
                        others.append(name)
        if others and not layers:
            raise ValueError(f"{path} has no layer {only!r}; it has {', '.join(map(repr, others[:20]))}")
        if not layers:
            raise ValueError(
                f"{path} holds no boundaries: no partfield, GeoJSON, Shapefile or the like was found"
            )
        return layers

    def _data_sets(self, path: Path, label: str, zips: int) -> Iterator[tuple[Path, str]]:
        if path.suffix.lower() in _ZIP_SUFFIXES and path.is_file():
            limits.require_within(
                zips + 1, _MAX_ZIP_DEPTH, f"{label}: zip files inside zip files", "unzip it"
            )
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch, path.name.split(".")[0] or "zip")  # Some formats take its name.
                folder.mkdir()
                self._unzip(path, label, folder)
                yield from self._data_sets(folder, label, zips + 1)
        elif path.is_dir() and path.suffix.lower() != ".gdb":
            for file in _known_files(path, label):
                yield from self._data_sets(file, f"{label}/{file.relative_to(path).as_posix()}", zips)
        else:
            if not zips:
                self._count_bytes(sum(file.stat().st_size for file in formats.with_sidecars(path)), label)
            yield path, label

    def _unzip(self, path: Path, label: str, folder: Path) -> None:
        try:
            with zipfile.ZipFile(path) as archive:
                limits.require_within(len(archive.infolist()), limits.MAX_FILES, f"{label}: files")
                # The logs and grids of task data are large, and hold no boundaries.
                members = [each for each in archive.infolist() if not each.filename.lower().endswith(".bin")]
                for member in members:  # Some Windows programs write their own separator.
                    member.filename = member.filename.replace("\\", "/")
                # zipfile stops at the size that a member declares, so a bomb cannot hide behind a small one.
                self._count_bytes(sum(member.file_size for member in members), label)
                archive.extractall(folder, members)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise ValueError(f"{label}: it cannot be unzipped ({error})") from None

    def _count_bytes(self, size: int, label: str) -> None:
        self._bytes += size
        limits.require_within(self._bytes / 1e6, limits.MAX_FILE_MB, f"{label}: megabytes, unzipped")

    def _lonlat(self, table: geopandas.GeoDataFrame) -> NDArray[Any]:
        shapes = shapely.force_2d(table.geometry.to_numpy())
        self._features += 1 if table.attrs.get(POINT_LIST) else len(shapes)
        self._vertices += int(shapely.get_num_coordinates(shapes).sum())
        if self._features > limits.MAX_FEATURES:
            raise ValueError(
                f"it has more than the limit of {limits.MAX_FEATURES:,} features; "
                "import a part, or one --layer"
            )
        limits.require_within(self._vertices, limits.MAX_VERTICES, "vertices", "simplify it or import a part")
        xy = shapely.get_coordinates(shapes)
        if not np.isfinite(xy).all():
            raise ValueError("some of its coordinates are not finite numbers")
        crs = self._crs_of(table.crs, xy)
        if crs is not None:
            try:
                transformer = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
            except pyproj.exceptions.ProjError:
                raise ValueError(f"its CRS, {crs.name}, cannot be converted to WGS84") from None
            xy = np.column_stack(transformer.transform(xy[:, 0], xy[:, 1]))
            if not np.isfinite(xy).all():
                raise ValueError(f"its coordinates lie outside the CRS {crs.name}")
        if (np.abs(xy[:, 1]) > limits.MAX_LATITUDE_DEG).any():
            raise ValueError(
                f"it reaches past {limits.MAX_LATITUDE_DEG} degrees of latitude; "
                "check its CRS, and that longitude comes first"
            )
        return np.asarray(shapely.set_coordinates(shapes.copy(), xy))

    def _crs_of(self, stated: pyproj.CRS | None, xy: NDArray[np.float64]) -> pyproj.CRS | None:
        """The CRS of `xy`; None for plain longitude and latitude."""
        in_degrees = bool((np.abs(xy) <= (360, 90)).all())
        # GDAL reports WGS84 for any GeoJSON file that names no CRS, whatever its coordinates are.
        if stated is not None and (stated.is_projected or (stated.is_geographic and in_degrees)):
            if self._crs is not None and not self._crs.equals(stated, ignore_axis_order=True):
                self._notes.append(f"A file states its own CRS, {stated.name}, so --crs was not used for it.")
            return stated
        if not in_degrees and (self._crs is None or self._crs.is_geographic):
            x, y = xy[(np.abs(xy) > (360, 90)).any(axis=1)][0]
            raise ValueError(
                f"the point ({x:.10g}, {y:.10g}) is not a longitude and a latitude, in that order, and the "
                "file states no projected CRS; give its CRS with --crs, such as --crs EPSG:32616"
            )
        if self._crs is None and len(xy):
            self._notes.append("Coordinates without a CRS were read as WGS84 longitude and latitude.")
        return self._crs


def _known_files(folder: Path, label: str) -> list[Path]:
    """The data sets under `folder`, with field_2 before field_10."""
    files, guided = [], set()  # The folders of AgOpenGPS fields hold exported copies of them too.
    for count, file in enumerate(folder.rglob("*"), 1):
        limits.require_within(
            count, limits.MAX_FILES, f"{label}: files", "name the boundary files themselves"
        )
        hidden = any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
        suffix = file.suffix.lower()
        if hidden or file.is_dir() != (suffix == ".gdb"):
            continue
        if suffix in _KNOWN_SUFFIXES or isoxml.is_task_data(file):
            files.append(file)
        elif file.name.lower() == "boundary.txt" and agopengps.is_boundary_file(file):
            files.append(file)
            guided.add(file.parent)
    files = [
        file
        for file in files
        if file.stem.lower() not in agopengps.EXPORTS or guided.isdisjoint(file.parents)
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(file)))
