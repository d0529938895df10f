"""Between Earth and an imported place's transverse Mercator projection, without the `gis` extra."""

import contextlib

import numpy as np

from acres_env.typing import Array

# Krueger's series in WGS84's third flattening (Karney 2011, J. Geodesy 85, 475-485), to its fourth power.
_N = 1 / (2 * 298.257223563 - 1)
_RECTIFYING_RADIUS_M = 6_378_137.0 / (1 + _N) * (1 + _N**2 / 4 + _N**4 / 64)
_POWERS = _N ** np.arange(1, 5)
_TO_RECTIFYING = _POWERS @ np.transpose(
    [(-3 / 2, 0, 9 / 16, 0), (0, 15 / 16, 0, -15 / 32), (0, 0, -35 / 48, 0), (0, 0, 0, 315 / 512)]
)
_TO_SPHERE = _POWERS @ np.transpose(
    [
        (-1 / 2, 2 / 3, -37 / 96, 1 / 360),
        (0, -1 / 48, -1 / 15, 437 / 1440),
        (0, 0, -17 / 480, 37 / 840),
        (0, 0, 0, -4397 / 161280),
    ]
)
_TO_GEODETIC = _POWERS @ np.transpose(
    [
        (2, -2 / 3, -2, 116 / 45),
        (0, 7 / 3, -8 / 5, -227 / 45),
        (0, 0, 56 / 15, -136 / 35),
        (0, 0, 0, 4279 / 630),
    ]
)
_TO_CONFORMAL = _POWERS @ np.transpose(
    [
        (-2, 2 / 3, 4 / 3, -82 / 45),
        (0, 5 / 3, -16 / 15, -13 / 9),
        (0, 0, -26 / 15, 34 / 21),
        (0, 0, 0, 1237 / 630),
    ]
)
_TO_PLANE = _POWERS @ np.transpose(
    [
        (1 / 2, -2 / 3, 5 / 16, 41 / 180),
        (0, 13 / 48, -3 / 5, 557 / 1440),
        (0, 0, 61 / 240, -103 / 140),
        (0, 0, 0, 49561 / 161280),
    ]
)


def origin_deg(crs: str) -> tuple[float, float]:
    """The longitude and latitude that a `geography.local_crs` was made from. Any other text is refused."""
    terms = dict(term.partition("=")[::2] for term in crs.split())
    with contextlib.suppress(KeyError, ValueError):
        lon_deg, lat_deg = float(terms.pop("+lon_0")), float(terms.pop("+lat_0"))
        if terms == {"+proj": "tmerc", "+ellps": "WGS84"} and abs(lon_deg) <= 360 and abs(lat_deg) <= 90:
            return lon_deg, lat_deg
    raise ValueError(f"{crs!r:.100} is not the projection of an imported world")


def _corrected(angle: Array, coefficients: Array) -> Array:
    return np.asarray(angle + sum(c * np.sin(2 * k * angle) for k, c in enumerate(coefficients, 1)))


def inverse_project(crs: str, xy_m: Array) -> Array:
    """Rows of longitude and latitude in degrees, for rows of metres east and north in a `local_crs`."""
    lon_deg, lat_deg = origin_deg(crs)
    origin = _corrected(np.asarray(np.radians(lat_deg)), _TO_RECTIFYING)
    spherical = _corrected(origin + xy_m @ np.array([1j, 1]) / _RECTIFYING_RADIUS_M, _TO_SPHERE)
    north, east = spherical.real, spherical.imag
    longitude = lon_deg + np.degrees(np.arctan2(np.sinh(east), np.cos(north)))
    latitude = np.degrees(_corrected(np.arcsin(np.sin(north) / np.cosh(east)), _TO_GEODETIC))
    return np.column_stack([(longitude + 180) % 360 - 180, latitude])


def projected(crs: str, lonlat_deg: Array) -> Array:
    """The inverse of `inverse_project`, for points within some hundreds of kilometres of the origin."""
    lon_deg, lat_deg = origin_deg(crs)
    longitude = np.radians(lonlat_deg[:, 0] - lon_deg)
    latitude = _corrected(np.radians(lonlat_deg[:, 1]), _TO_CONFORMAL)
    north = np.arctan2(np.sin(latitude), np.cos(latitude) * np.cos(longitude))
    east = np.arctanh(np.cos(latitude) * np.sin(longitude))
    origin = _corrected(np.asarray(np.radians(lat_deg)), _TO_RECTIFYING)
    plane_m = (_corrected(north + 1j * east, _TO_PLANE) - origin) * _RECTIFYING_RADIUS_M
    return np.column_stack([plane_m.imag, plane_m.real])
