"""Finding the columns of a weather file, and their units."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class Unit(NamedTuple):
    """value in C or mm = (value in this unit - zero) * scale"""

    name: str
    system: str
    zero: float
    scale: float


CELSIUS, FAHRENHEIT = Unit("C", "metric", 0.0, 1.0), Unit("F", "us", 32.0, 5 / 9)
MILLIMETRES, INCHES = Unit("mm", "metric", 0.0, 1.0), Unit("inches", "us", 0.0, 25.4)

# What each quantity is called in messages; the keys name the options.
QUANTITIES = {"tmin": "minimum temperature", "tmax": "maximum temperature", "rain": "rain"}

# Patterns match names in lower case, without spaces or punctuation.
_DEGREES = {"c|celsius": CELSIUS, "f|fahrenheit": FAHRENHEIT, "k|kelvin": Unit("K", "metric", 273.15, 1.0)}
_DEPTHS = {
    "mm|millimet(?:re|er)s": MILLIMETRES,
    "cm": Unit("cm", "metric", 0.0, 10.0),
    "in|inch|inches": INCHES,
}
_TEMPERATURE = {f"(?:in)?(?:deg|degrees?)?(?:{words})": unit for words, unit in _DEGREES.items()}
_RAIN = {f"(?:in)?(?:{words})(?:(?:per)?d(?:ay)?1?)?": unit for words, unit in _DEPTHS.items()}
_UNITS = {"tmin": _TEMPERATURE, "tmax": _TEMPERATURE, "rain": _RAIN}
_AIR = "(?:air)?(?:t|temp|temperature)(?:2m)?"
_STEMS = {
    "tmin": f"{_AIR}(?:min|minimum|low)|(?:min|minimum|low){_AIR}|low|min",
    "tmax": f"{_AIR}(?:max|maximum|high)|(?:max|maximum|high){_AIR}|high|max",
    "rain": "(?:total)?(?:prcp|precip|precipitation|prectot|prectotcorr|ppt|rain|rainfall)(?:sum|total)?",
}
_NAMES = {
    **{
        key: f"(?:actual|observed|daily)?(?:{stem})(?:{'|'.join(_UNITS[key])})?"
        for key, stem in _STEMS.items()
    },
    "date": "date(?:time)?(?:yyyymmdd|iso)?|yyyymmdd",
    "time": "time|timestamp|day",
    "year": "year|yr",
    "month": "month|mo",
    "day": "day|dy",
    "doy": "doy|yday|dayofyear",
}
_DATE_LAYOUTS = (("date",), ("year", "month", "day"), ("year", "doy"), ("time",))
# NASA POWER's own names, which stand for its units.
_POWER = {"t2mmin": CELSIUS, "t2mmax": CELSIUS, "prectot": MILLIMETRES, "prectotcorr": MILLIMETRES}


def _squashed(name: str) -> str:
    return re.sub(r"[\W_º]", "", name[:200].casefold().replace("℃", "c").replace("℉", "f"))


def candidates(header: Sequence[str], named: Mapping[str, str | None]) -> dict[str, list[int]]:
    """The columns that could hold each quantity or part of a date; `named` are the user's choices."""
    names = [_squashed(name) for name in header]
    found = {}
    for key, pattern in _NAMES.items():
        wanted = named.get(key)
        if wanted is None:
            found[key] = [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
        else:
            exact = [index for index, name in enumerate(header) if name.strip() == wanted.strip()]
            found[key] = exact or [index for index, name in enumerate(names) if name == _squashed(wanted)]
    return found


def choose(header: Sequence[str], named: Mapping[str, str | None]) -> tuple[list[int], dict[str, int]]:
    """The columns of the date (one, or two or three from the year down), and that of each quantity."""
    found = candidates(header, named)
    listed = f"the columns are {_quoted(name for name in header if name.strip()):.400}"
    for key, wanted in named.items():
        if wanted is not None and not found[key]:
            raise ValueError(f"there is no column {wanted!r}; {listed}")
    layout = next((keys for keys in _DATE_LAYOUTS if all(found[key] for key in keys)), ("date",))
    absent = [key for key in (*layout, *QUANTITIES) if not found[key]]
    if absent:
        what = " or ".join(QUANTITIES.get(key, key) for key in absent)
        options = " and ".join(f"{key}_column" for key in absent)
        raise ValueError(f"there is no column of {what}; {listed}. Set {options} to use one of them")
    for key in (*layout, *QUANTITIES):
        if len(found[key]) > 1:
            option = key if key in QUANTITIES else "date"
            both = _quoted(header[index] for index in found[key])
            raise ValueError(f"{both} could each be the {QUANTITIES.get(key, key)}; set {option}_column")
    if found["tmin"] == found["tmax"]:
        raise ValueError(
            f"{header[found['tmin'][0]]!r} cannot be both the minimum and the maximum temperature"
        )
    return [found[key][0] for key in layout], {key: found[key][0] for key in QUANTITIES}


def unit_of(key: str, name: str, labels: Iterable[str], units: str | None) -> Unit:
    """The unit of a column, from its name, from `labels` that the file gives it, or from `units`."""
    for text in (name, *labels):
        if re.search(r"tenth|hundredth|0[.,]0?1 ?[a-z°]|/ ?10", text, re.IGNORECASE):
            raise ValueError(f"column {name!r} is in fractions of a unit; convert it to whole units")
        stated = _stated(key, text)
        if stated and units not in (None, stated.system):
            raise ValueError(f"the file gives column {name!r} in {stated.name}, but units is {units!r}")
        if stated:
            return stated
    if units is not None:
        return next(unit for unit in _UNITS[key].values() if unit.system == units)
    if _squashed(name) in _POWER:
        return _POWER[_squashed(name)]
    raise ValueError(
        f"the file does not state the units of column {name!r}; "
        "set units (--units) to 'metric' (C and mm) or 'us' (F and inches)"
    )


def _stated(key: str, text: str) -> Unit | None:
    """The unit that ends `text`, after a break or a known name."""
    words = re.split(r"[\W_]+", text[-200:].replace("℃", " c").replace("℉", " f"))
    endings = [_squashed("".join(words[first:])) for first in range(len(words))]
    for pattern, unit in _UNITS[key].items():
        if any(re.fullmatch(f"(?:{_STEMS[key]})?(?:{pattern})", ending) for ending in endings):
            return unit
    return None


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(repr(name.strip()) for name in names)
