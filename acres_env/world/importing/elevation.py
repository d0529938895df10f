"""A layout's terrain, from the parts of a GeoTIFF that lie under its land."""

import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pyproj
import rasterio
import rasterio.errors
import rasterio.warp
import shapely
from rasterio.transform import Affine
from rasterio.windows import Window

from acres_env.checks import errors_from, require_one_of
from acres_env.io import limits
from acres_env.typing import Array
from acres_env.world.baking.slopes import STEEP_SLOPE, steepest_slope, touched_nodes
from acres_env.world.importing.node_filters import gaps_filled, smoothed
from acres_env.world.importing.packing import GAP_M
from acres_env.world.importing.parcels import ImportReport
from acres_env.world.layout import Layout, Place
from acres_env.world.projection import inverse_project, origin_deg

# With nodes at most half a gap apart, no cell of the terrain joins two pieces of land.
_FINE_STEP_M, _COARSE_STEP_M, _MAX_FINE_KM2 = GAP_M / 4, GAP_M / 2, 100
_UNITS_M = {"m": 1.0, "ft": 0.3048, "cm": 0.01}
_UNIT_NAMES = {"m": r"m|met(re|er)s?", "ft": r".*(ft|foot|feet).*", "cm": r"cm|centimet(re|er)s?"}
_LOWEST_M, _HIGHEST_M = -450.0, 9000.0  # Anything else is a code for a gap, even if the file does not say so.
_GAP_CODE, _LOW_LAND_M = -999, 10.0  # In feet, that code would be a possible height.
_TILE_PX, _TILE_NODES = 1500, 200  # The most that is read, and resampled, at once along each side.
_LEAST_COVER = 0.5  # Of each field.
# GDAL then opens no file beside this one, any of which could name further files or hosts.
_GDAL = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "GTIFF_REPORT_COMPD_CS": "YES",
    "GDAL_CACHEMAX": 64 * 2**20,
}


def with_elevation(layout: Layout, path: Path, units: str | None = None) -> Layout:
    """An imported layout with the heights of a GeoTIFF; `units` overrules the unit that the file implies."""
    if units is not None:
        require_one_of("--elevation-units", units, tuple(_UNITS_M))
    area_km2 = math.prod(layout.size_m) / 1e6
    limits.require_within(area_km2, limits.MAX_TERRAIN_KM2, "square kilometres of a world with terrain")
    step_m = _FINE_STEP_M if area_km2 <= _MAX_FINE_KM2 else _COARSE_STEP_M
    columns, rows = (math.ceil(side_m / step_m) + 1 for side_m in layout.size_m)
    heights_m = np.full((rows, columns), np.nan, np.float32)
    measured, report = np.zeros(heights_m.shape, bool), ImportReport()

    with errors_from(path), rasterio.Env(**_GDAL):
        try:
            with _open(path) as dataset:
                raster = _Raster(dataset, units, layout, report)
                for place in layout.places:
                    # Clipping often leaves zeros round a raster. Only low land has real ones.
                    nodes, read_m = raster.under(place, step_m, (_GAP_CODE, 0))
                    if np.isnan(read_m).all() or np.nanmin(read_m) < _LOW_LAND_M:
                        nodes, read_m = raster.under(place, step_m, (_GAP_CODE,))
                    measured[nodes] = ~np.isnan(read_m[1:-1, 1:-1])
                    heights_m[nodes] = smoothed(gaps_filled(read_m))
        except rasterio.errors.RasterioError as error:
            raise ValueError(f"it cannot be read as a GeoTIFF ({error.__cause__ or error})") from None
        _check_cover(layout, measured, step_m, report)

    heights_m = gaps_filled(heights_m)
    layout = replace(layout, heights_m=heights_m, height_step_m=step_m)
    on_land_m = heights_m[touched_nodes([place.land for place in layout.places], measured.shape, step_m)]
    slope = steepest_slope(layout, heights_m)
    slower = f"; above {STEEP_SLOPE:.1%} the simulation is slower" * (slope > STEEP_SLOPE)
    report.notes.append(
        f"Terrain: {path.name!r}, {on_land_m.min():,.1f} to {on_land_m.max():,.1f} m high, "
        f"with slopes of up to {slope:.1%}{slower}."
    )
    return replace(layout, notes=(*layout.notes, *report.notes))


def _open(path: Path) -> rasterio.DatasetReader:
    if not path.is_file():
        raise ValueError("there is no such file on this computer")
    with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
        return rasterio.open(path.resolve(), driver="GTiff")


class _Raster:
    """The first band of an open GeoTIFF, as heights in metres."""

    def __init__(
        self, dataset: rasterio.DatasetReader, units: str | None, layout: Layout, report: ImportReport
    ) -> None:
        crs = pyproj.CRS(dataset.crs.to_wkt()) if dataset.crs else None
        if crs is None or not (crs.is_projected or crs.is_geographic) or not _is_placed(dataset.transform):
            raise ValueError("it does not say where on Earth it lies; save it from a GIS with its CRS")
        if dataset.dtypes[0] == "uint8" and dataset.scales[0] == 1:
            raise ValueError(
                "it is an 8-bit picture, such as a photograph or shaded relief, and holds no heights"
            )
        self._dataset, self._crs = dataset, crs.to_2d()
        self._unit_m = _UNITS_M[units or _height_unit(dataset.units[0], crs, report)]
        try:
            self._from_lonlat = pyproj.Transformer.from_crs("EPSG:4326", self._crs, always_xy=True).transform
        except pyproj.exceptions.ProjError:
            raise ValueError(f"its CRS, {crs.name}, cannot be converted to WGS84") from None

        advice = "resample it to pixels of 1 to 10 m"
        pixels = sum(place.land.area / self._pixel_m(place) ** 2 for place in layout.places)
        limits.require_within(pixels, limits.MAX_RASTER_PIXELS, "pixels under the land", advice)
        block = math.prod(dataset.block_shapes[0]) * dataset.count
        limits.require_within(block, limits.MAX_RASTER_BLOCK, "pixels in one block", "save it with tiles")

    def under(self, place: Place, step_m: float, gaps: tuple[int, ...]) -> tuple[tuple[slice, slice], Array]:
        """The rows and columns of a place's nodes, and their heights with a rim of one more; NaN in gaps."""
        bounds_m = np.reshape(place.land.bounds, (2, 2))
        first = np.floor((bounds_m[0] - GAP_M / 2) / step_m).astype(int) + 1
        stop = np.ceil((bounds_m[1] + GAP_M / 2) / step_m).astype(int)
        heights_m = np.full((stop - first + 2)[::-1], np.nan, np.float32)
        for rows, columns in self._tiles(place, heights_m.shape, step_m):
            tile_m = heights_m[rows, columns]
            corner_m = (first - 1.5 + np.array([columns.start, rows.start])) * step_m
            box = shapely.box(*corner_m, *(corner_m + np.array(tile_m.shape[::-1]) * step_m))
            if place.land.dwithin(box, GAP_M):
                tile_m[:] = self._resampled(place, box, tile_m.shape, step_m, gaps)
        return (slice(first[1], stop[1]), slice(first[0], stop[0])), heights_m

    def _tiles(self, place: Place, shape: tuple[int, ...], step_m: float) -> Iterator[tuple[slice, ...]]:
        side = int(np.clip(_TILE_PX * self._pixel_m(place) / step_m, 1, _TILE_NODES))
        return product(*([slice(start, start + side) for start in range(0, count, side)] for count in shape))

    def _resampled(
        self, place: Place, box: shapely.Polygon, shape: tuple[int, ...], step_m: float, gaps: tuple[int, ...]
    ) -> Array:
        """The heights of the cells that fill `box`, from the south."""
        heights_m = np.full(shape, np.nan, np.float32)
        pixels, transform = self._pixels(
            place, shapely.get_coordinates(box.buffer(step_m, join_style="mitre"))
        )
        size = (self._dataset.width, self._dataset.height)
        low, high = np.clip([np.floor(pixels.min(axis=0)) - 2, np.ceil(pixels.max(axis=0)) + 2], 0, size)
        if not (high > low).all():
            return heights_m
        # A window at full resolution: overviews may lie in other files.
        values = self._dataset.read(1, window=Window(*low, *(high - low)), masked=True, out_dtype="float32")
        with np.errstate(over="ignore"):
            read_m = (
                values.filled(np.nan) * self._dataset.scales[0] + self._dataset.offsets[0]
            ) * self._unit_m
        read_m[(read_m < _LOWEST_M) | (read_m > _HIGHEST_M) | np.isin(values.data, gaps)] = np.nan
        west_m, _, _, north_m = np.add(box.bounds, place.offset_m * 2)
        scale = min(1.0, self._pixel_m(place) / step_m)  # Fine pixels are averaged over a step each way.
        rasterio.warp.reproject(
            read_m,
            heights_m,
            src_transform=transform @ Affine.translation(*low),
            src_crs=self._crs.to_wkt(),
            src_nodata=np.nan,
            dst_transform=Affine(step_m, 0, west_m, 0, -step_m, north_m),
            dst_crs=f"{place.crs} +datum=WGS84",  # Without a datum, PROJ would leave out the shift to it.
            dst_nodata=np.nan,
            resampling=rasterio.warp.Resampling.bilinear,
            XSCALE=scale,
            YSCALE=scale,
        )
        return heights_m[::-1]

    def _pixels(self, place: Place, xy_m: Array) -> tuple[Array, Affine]:
        """The columns and rows at points of a place, and the raster's transform near there."""
        x, y = self._from_lonlat(*inverse_project(str(place.crs), xy_m + place.offset_m).T)
        transform = self._dataset.transform
        if self._crs.is_geographic:  # Some rasters count longitude from 0 to 360.
            lon_deg, middle_deg = origin_deg(str(place.crs))[0], sum(self._dataset.bounds[::2]) / 2
            x = lon_deg + (x - lon_deg + 180) % 360 - 180
            transform = Affine.translation(360 * round((lon_deg - middle_deg) / 360), 0) @ transform
        if not np.isfinite([x, y]).all():
            raise ValueError(f"it misses the fields, which lie outside its CRS, {self._crs.name}")
        return np.column_stack(~transform @ (x, y)), transform

    def _pixel_m(self, place: Place) -> float:
        """The shorter side of a pixel on the ground."""
        pixels, _ = self._pixels(place, np.add(place.land.bounds[:2], [(0, 0), (1, 0), (0, 1)]))
        pixel_m = 1 / np.linalg.norm(pixels[1:] - pixels[0], 2)
        if not limits.FINEST_PIXEL_M <= pixel_m <= limits.COARSEST_PIXEL_M:
            raise ValueError(
                f"its pixels measure {pixel_m:.3g} m at the fields, outside the limits of "
                f"{limits.FINEST_PIXEL_M:g} to {limits.COARSEST_PIXEL_M:g} m; check its CRS, or resample it"
            )
        return float(pixel_m)


def _is_placed(transform: Affine) -> bool:
    return not (transform.is_identity or transform.is_degenerate)


def _height_unit(band_unit: str | None, crs: pyproj.CRS, report: ImportReport) -> str:
    """The unit of the band, or of the CRS's vertical axis, or else that of its other axes."""
    stated = band_unit or next((axis.unit_name for axis in crs.axis_info if axis.direction == "up"), None)
    name = stated or (crs.axis_info[0].unit_name if crs.is_projected else "m")
    unit = next(
        (unit for unit, names in _UNIT_NAMES.items() if re.fullmatch(names, name.strip(), re.I)), None
    )
    if unit is None:
        raise ValueError(f"its heights are in {name!r:.40}; set --elevation-units to {', '.join(_UNITS_M)}")
    if not stated:
        report.notes.append(f"The heights state no unit, and were read as {unit} (--elevation-units).")
    return unit


def _check_cover(layout: Layout, measured: Array, step_m: float, report: ImportReport) -> None:
    """Refuse a raster that misses most of a field, and note the fields whose gaps were filled."""
    covers = [
        measured[touched_nodes([field.polygon], measured.shape, step_m)].mean() for field in layout.fields
    ]
    pairs = list(zip(layout.fields, covers, strict=True))
    if missed := [repr(field.name) for field, cover in pairs if cover < _LEAST_COVER]:
        raise ValueError(
            f"it misses {len(missed):,} of the {len(pairs):,} fields ({', '.join(missed[:8])}"
            f"{', ...' * (len(missed) > 8)}); it must have heights for at least half of each"
        )
    gaps = [f"{field.name} ({max(1 - cover, 0.01):.0%})" for field, cover in pairs if cover < 1]
    report.note_names("Gaps in the heights were filled from the ground around them", gaps)
