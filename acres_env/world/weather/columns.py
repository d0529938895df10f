"""Finding the columns of a weather file, and their units."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from acres_env.world.weather.layouts import FileLayout


class Unit(NamedTuple):
    """value in C or mm = (value in this unit - zero) * scale"""

    name: str
    scale: float = 1.0
    zero: float = 0.0
    system: str = "metric"


TENTHS, _FAHRENHEIT = Unit("tenths", 0.1), Unit("F", 5 / 9, 32, "us")
Named = Mapping[str, str | None]  # The user's choice of columns.
# What each quantity is called in messages; the keys name the options.
QUANTITIES = {"tmin": "minimum temperature", "tmax": "maximum temperature", "rain": "rain"}

# Patterns match names in lower case, without spaces or punctuation.
_DEGREES = {"c|celsius": Unit("C"), "f|fahrenheit": _FAHRENHEIT, "k|kelvin": Unit("K", 1, 273.15)}
_DEPTHS = {
    "mm|millimet(?:re|er)s|(?:kg|l)m2": Unit("mm"),
    "cm": Unit("cm", 10),
    "in|inch|inches": Unit("inches", 25.4, 0, "us"),
    "m|met(?:re|er)s": Unit("m", 1000),
    "(?:kgm2|mm)s(?:ec)?1?": Unit("kg m-2 s-1", 86_400),
}
_TEMPERATURE = {f"(?:in)?(?:o|deg|degrees?)?(?:{words})": unit for words, unit in _DEGREES.items()}
_RAIN = {f"(?:in)?(?:{words})(?:(?:per)?d(?:ay)?1?)?": unit for words, unit in _DEPTHS.items()}
_UNITS = {"tmin": _TEMPERATURE, "tmax": _TEMPERATURE, "rain": _RAIN}
_AIR = "(?:air)?(?:t|temp|temperature)(?:air)?(?:2m)?"
_NAMES = {
    "tmin": f"{_AIR}(?:min|minimum|low)|(?:min|minimum|low){_AIR}|low|min",
    "tmax": f"{_AIR}(?:max|maximum|high)|(?:max|maximum|high){_AIR}|high|max",
    "rain": "(?:total)?(?:prcp|precip|precipitation|prectot|prectotcorr|ppt|rain|rainfall)(?:sum|total)?",
    "date": "date(?:time)?(?:yyyymmdd|iso)?|yyyymmdd",
    "time": "time|timestamp|day",
    "year": "year|yr",
    "month": "month|mo",
    "day": "day|dy",
    "doy": "doy|yday|dayofyear",
}
# These count only where a file has none of the names above.
_RARER = {"tmin": "tn|tasmin|tmmn", "tmax": "tx|tasmax|tmmx", "rain": "rr|pr|prec", "time": "systemindex"}
_DATE_LAYOUTS = (("date",), ("year", "month", "day"), ("year", "doy"), ("time",))


def _words(name: str) -> list[str]:
    return re.split(r"[\W_]+", unicodedata.normalize("NFKC", name[-200:]).casefold())


def candidates(header: list[str], named: Named, layout: FileLayout) -> dict[str, list[int]]:
    """The columns that could hold each quantity or part of a date."""
    names, found = ["".join(_words(name)) for name in header], {}
    for key, plain in _NAMES.items():
        stems = [layout.names.get(key) if layout.mark else None, plain, _RARER.get(key)]
        units = "|".join(_UNITS.get(key, ()))
        tries = [(names, f"(?:actual|observed|daily)?(?:{stem})(?:{units})?") for stem in stems if stem]
        if (wanted := named.get(key)) is not None:
            tries = [(header, rf"\s*{re.escape(wanted.strip())}\s*"), (names, "".join(_words(wanted)))]
        hits = ([at for at, text in enumerate(texts) if re.fullmatch(form, text)] for texts, form in tries)
        found[key] = next(filter(None, hits), list[int]())
    return found


def choose(header: list[str], named: Named, layout: FileLayout) -> list[int]:
    """The column of each quantity, and then those of the date: one, or two or three from the year down."""
    found = candidates(header, named, layout)
    listed = f"the columns are {', '.join(map(repr, filter(None, header))):.400}"
    if unknown := [wanted for key, wanted in named.items() if wanted is not None and not found[key]]:
        raise ValueError(f"there is no column {unknown[0]!r}; {listed}")
    keys = (*QUANTITIES, *next((keys for keys in _DATE_LAYOUTS if all(map(found.get, keys))), ("date",)))
    if absent := [key for key in keys if not found[key]]:
        what = " or ".join(QUANTITIES.get(key, key) for key in absent)
        options = " and ".join(f"{key}_column" for key in absent)
        raise ValueError(f"there is no column of {what}; {listed}. Set {options} to use one of them")
    for key in (key for key in keys if len(found[key]) > 1):
        both, option = ", ".join(repr(header[at]) for at in found[key]), key if key in QUANTITIES else "date"
        raise ValueError(f"{both} could each be the {QUANTITIES.get(key, key)}; set {option}_column")
    return [found[key][0] for key in keys]


def units_of(key: str, name: str, labels: list[str], units: str | None, layout: FileLayout) -> list[Unit]:
    """The units that a column may be in: from its name, the file's `labels` for it, the layout or `units`."""
    if re.search(r"tenth|hundredth|0[.,]0?1 ?[a-z°]|/ ?10", "\n".join([name, *labels]), re.I):
        raise ValueError(f"column {name!r} is in fractions of a unit; convert it to whole units")
    known = _UNITS[key]
    # A stated unit ends the text, after a break or a known name.
    endings = ["".join(words[at:]) for words in map(_words, (name, *labels)) for at in range(len(words))]
    stated = [known[u] for end in endings for u in known if re.fullmatch(f"(?:{_NAMES[key]})?(?:{u})", end)]
    own = units != "us" and re.fullmatch(layout.names.get(key, "-"), "".join(_words(name)))
    usual = [unit for each in layout.units for unit in (*known.values(), TENTHS) if unit.name == each]
    found = stated[:1] or (usual if own or not layout.units_by_name else [])
    found = found or [unit for unit in known.values() if unit.system == units][:1]
    if not found:
        advice = "set units (--units) to 'metric' (C and mm) or 'us' (F and inches)"
        raise ValueError(f"the file does not state the units of column {name!r}; {advice}")
    if units not in (None, found[0].system):
        raise ValueError(f"the file gives column {name!r} in {found[0].name}, but units is {units!r}")
    return found
