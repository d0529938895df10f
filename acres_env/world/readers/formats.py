"""Reading one file of shapes: WKT, GeoParquet, a guidance program's file, or whatever GDAL reads."""

import json
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.parsers import expat

import geopandas
import numpy as np
import pyarrow
import pyarrow.parquet
import pyogrio
import pyogrio.errors
import pyproj
import shapely

from acres_env.io import limits
from acres_env.world.readers import agopengps, isoxml, point_lists
from acres_env.world.readers.outlines import Tables
from acres_env.world.readers.text_files import NOT_UTF8, read_text

WKT_SUFFIXES = (".wkt", ".ewkt", ".txt")
PARQUET_SUFFIXES = (".parquet", ".geoparquet")
SIDECARS = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg"),
    ".tab": (".dat", ".id", ".map", ".ind"),
    ".mif": (".mid",),
    ".gpkg": (".gpkg-wal",),  # Edits that a GIS has not yet merged into the file.
}

# Formats that hold no data and make GDAL open other files, databases or servers.
_POINTER = re.compile(
    rb"<OGRVRTDataSource|<OGRWFSDataSource|<(\w+:)?WFS_Capabilities|gdal_streamed_alg", re.IGNORECASE
)
_OFFLINE = {
    "GDAL_HTTP_PROXY": "offline://offline",  # curl rejects the scheme before it opens a socket.
    "GDAL_HTTPS_PROXY": "offline://offline",
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "offline",
    "GML_DOWNLOAD_SCHEMA": "NO",
    "GML_DOWNLOAD_WFS_SCHEMA": "NO",
    "GML_SKIP_RESOLVE_ELEMS": "ALL",
}
_JSON_SUFFIXES = (".geojson", ".json")
_MAX_WKT_DEPTH = 8


def read_tables(path: Path) -> Tables:
    """The layers of `path` that have geometry."""
    suffix = path.suffix.lower()
    if path.is_file() and not path.stat().st_size:
        raise ValueError("the file is empty")
    if isoxml.is_task_data(path) or isoxml.is_external_file(path):
        yield from isoxml.read_task_data(path)
    elif agopengps.is_boundary_file(path) or agopengps.is_field_file(path):
        yield from agopengps.read_folder(path)
    elif point_lists.is_point_list(path):
        yield path.stem, point_lists.read_point_list(path)
    elif suffix in WKT_SUFFIXES:
        with np.errstate(all="ignore"):  # A NaN is refused later, with its cause.
            table = _read_wkt(path)
        yield path.stem, table
    elif suffix in PARQUET_SUFFIXES:
        yield path.stem, _read_parquet(path)
    else:
        yield from _read_gdal(path)


def with_sidecars(path: Path) -> list[Path]:
    """Every file that belongs to the data set at `path`."""
    if path.is_dir():
        return [file for file in path.iterdir() if file.is_file()]
    sidecars = []
    for suffix in SIDECARS.get(path.suffix.lower(), ()):
        spellings = (path.with_suffix(suffix), path.with_suffix(suffix.upper()))
        sidecars += [file for file in spellings if file.is_file()][:1]
    return [path, *sidecars]


def parse_crs(text: str) -> pyproj.CRS:
    try:
        crs = pyproj.CRS.from_user_input(text)
    except pyproj.exceptions.CRSError:
        raise ValueError(f"{text!r} is not a known CRS; give one such as EPSG:32616") from None
    if not (crs.is_geographic or crs.is_projected):
        raise ValueError(f"the CRS {text!r} is neither geographic nor projected")
    return crs


def _read_wkt(path: Path) -> geopandas.GeoDataFrame:
    text = re.sub(r"(?m)^[ \t]*#.*", "", read_text(path))
    limits.require_within(text.count(","), limits.MAX_VERTICES, "vertices")
    srid = re.compile(r"SRID=(\d+);", re.IGNORECASE)
    codes = set(srid.findall(text)) - {"0"}
    if len(codes) > 1:
        raise ValueError(f"it mixes SRIDs {', '.join(sorted(codes))}; put each in a file of its own")
    text = srid.sub("", text)
    shapes = []
    for start, end in _wkt_spans(text):
        wkt = text[start:end]
        try:  # "fix" closes open rings. Where that is not enough, the strict reader raises with the cause.
            shapes.append(shapely.from_wkt(wkt, on_invalid="fix") or shapely.from_wkt(wkt))
        except (shapely.errors.GEOSException, NotImplementedError) as error:
            line = text.count("\n", 0, start) + 1
            raise ValueError(
                f"line {line} is not WKT such as POLYGON ((5.1 52.1, ...)): {wkt[:40]!r} ({error})"
            ) from None
        limits.require_within(len(shapes), limits.MAX_FEATURES, "features")
    return geopandas.GeoDataFrame(geometry=shapes, crs=parse_crs(f"EPSG:{codes.pop()}") if codes else None)


def _wkt_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each shape starts and ends; one may take several lines, and quotes or commas may part them."""
    content = re.compile(r"""[^\s,;"']""")
    depth = end = 0
    for mark in re.finditer(r"[()]|\bEMPTY\b", text, re.IGNORECASE):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        limits.require_within(depth, _MAX_WKT_DEPTH, "nested brackets", "check that each is closed")
        if depth <= 0 and (first := content.search(text, end)):
            yield first.start(), mark.end()
            end = mark.end()
    if rest := content.search(text, end):
        yield rest.start(), len(text)


def _read_parquet(path: Path) -> geopandas.GeoDataFrame:
    try:
        with path.open("rb") as file:
            metadata = pyarrow.parquet.read_metadata(file)
            limits.require_within(metadata.num_rows, limits.MAX_FEATURES, "features")
            size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
            limits.require_within(size / 1e6, limits.MAX_FILE_MB, "megabytes, uncompressed")
            table = geopandas.read_parquet(file)
    except (pyarrow.ArrowException, shapely.errors.GEOSException, OSError) as error:
        raise ValueError(f"it is not a whole GeoParquet file ({error})") from None
    return table.reset_index(drop=not any(table.index.names))


def _read_gdal(path: Path) -> Tables:
    with tempfile.TemporaryDirectory() as scratch:
        copy = _plain_copy(path, Path(scratch))
        try:
            if copy.suffix in (".gml", ".kml"):  # GDAL would read a cut-short one without complaint.
                with copy.open("rb") as file:
                    expat.ParserCreate().ParseFile(file)
            with _offline():
                layers = [name for name, kind in pyogrio.list_layers(copy) if kind is not None]
            if copy.suffix == ".kml" and agopengps.is_field_kml(layers):
                yield from agopengps.read_kml(_read_layer(copy, agopengps.KML_LAYER))
                return
            for layer in layers:
                if copy.suffix == ".gpx" and layer.endswith("_points"):  # Its tracks and routes over again.
                    continue
                table = _read_layer(copy, layer)
                if copy.suffix in _JSON_SUFFIXES and len(layers) == 1:
                    _check_features(copy, table)
                yield (path.stem if layer == copy.stem else layer), table
        except UnicodeDecodeError:
            if copy.suffix == ".shp":
                raise ValueError(
                    "its text is not in the encoding that its .cpg file names; mend that"
                ) from None
            raise ValueError(NOT_UTF8) from None
        except (
            expat.ExpatError,
            pyogrio.errors.DataSourceError,
            pyogrio.errors.DataLayerError,
            pyproj.exceptions.CRSError,
            shapely.errors.GEOSException,
        ) as error:
            cause = str(error).replace(str(copy.with_suffix("")), path.stem).split("; It might help")[0]
            if copy.suffix in _JSON_SUFFIXES and "not recognized" in cause:
                cause = "GeoJSON is one object with a type, in UTF-8, and with nothing before its first {"
            raise ValueError(f"it cannot be read as a file of boundaries ({cause})") from None


def _read_layer(path: Path, layer: str) -> geopandas.GeoDataFrame:
    with _offline():
        table = pyogrio.read_dataframe(
            path, layer=layer, max_features=limits.MAX_FEATURES + 1, on_invalid="fix", fid_as_index=True
        )
        # A GeoPackage's key may be a column of the user's own, which GDAL does not list with the others.
        key = pyogrio.read_info(path, layer=layer)["fid_column"] if path.suffix == ".gpkg" else ""
    if key and key not in table and table.index.tolist() != list(range(1, len(table) + 1)):
        table[key] = table.index
    return table.reset_index(drop=True)


def _check_features(path: Path, table: geopandas.GeoDataFrame) -> None:
    """GDAL passes silently over a GeoJSON feature whose "type" is misspelt, and drops integer ids."""

    def ids(member: dict[str, object]) -> object:  # Keeps no coordinates in memory.
        features = member.get("features")
        return features if isinstance(features, list) else (member.get("id"),)

    with suppress(json.JSONDecodeError, UnicodeDecodeError):  # GDAL reads some text that is not strict JSON.
        features = json.loads(path.read_bytes(), object_hook=ids, parse_float=lambda text: None)
        features = features if isinstance(features, list) else [features]
        count, read = len(features), len(table)
        if read < min(count, limits.MAX_FEATURES):
            raise ValueError(f'{count - read} of its {count} features lack "type": "Feature", spelt just so')
        if count == read and ("id" not in table or table["id"].isna().all()):
            found = [each[0] if isinstance(each, tuple) else None for each in features]
            if any(isinstance(each, int) for each in found):
                table["id"] = np.array(found, dtype=object)


def _plain_copy(path: Path, scratch: Path) -> Path:
    """A copy for GDAL, which reads `!`, `;` and prefixes in a path as orders, and writes beside its input."""
    copy = scratch / f"boundaries{path.suffix.lower()}"
    if path.is_dir():
        copy.mkdir()
    else:
        with path.open("rb") as file:
            if _POINTER.search(file.read(65_536)):
                raise ValueError("it only points at other files or servers; export the boundaries themselves")
    if copy.suffix == ".shp":
        missing = {".shx", ".dbf"} - {file.suffix.lower() for file in with_sidecars(path)}
        if missing:
            raise ValueError(f"a Shapefile needs its {' and '.join(sorted(missing))} file beside it")
    for part in with_sidecars(path):
        shutil.copyfile(part, copy / part.name if path.is_dir() else copy.with_suffix(part.suffix.lower()))
    if copy.suffix == ".shp" and not copy.with_suffix(".cpg").exists() and _is_utf8(copy.with_suffix(".dbf")):
        copy.with_suffix(".cpg").write_text("UTF-8")
    return copy


def _is_utf8(dbf: Path) -> bool:
    """Whether its records have UTF-8 letters, which text in an older encoding hardly ever mimics."""
    data = dbf.read_bytes()
    records = data[int.from_bytes(data[8:10], "little") :]
    try:
        return not records.decode().isascii()
    except UnicodeDecodeError:
        return False


@contextmanager
def _offline() -> Iterator[None]:
    """Keep GDAL from following the links to schemas and CRSs that files hold."""
    before = {name: pyogrio.get_gdal_config_option(name) for name in _OFFLINE}
    exempt = {name: os.environ.pop(name) for name in ("no_proxy", "NO_PROXY") if name in os.environ}
    pyogrio.set_gdal_config_options(_OFFLINE)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About open rings, M values and the like, which we handle.
            yield
    finally:
        pyogrio.set_gdal_config_options(before)
        os.environ.update(exempt)
