"""Finding each feature's name, crop and width in a layer's columns."""

import re
import unicodedata
from itertools import accumulate

import numpy as np
import pandas
import shapely
from numpy.typing import NDArray

from acres_env.io import limits
from acres_env.world.lattice import CROPS
from acres_env.world.readers.sources import Layer

EMPTY = "empty"

_NAME_COLUMNS = (  # Best first, without case, spaces or punctuation.
    *("fieldname", "name", "field", "fieldid", "fieldno", "fieldnumber", "parcel", "parcelid", "naam", "nom"),
    *("label", "title", "flik", "csbid", "id", "localid"),
)
_CROP_COLUMN = re.compile(r"crop|gewas|kultur|fruchtart|\bcultur[ae]\b|cultivo|commodity")
_OTHER_CROP_COLUMN = re.compile(r"prev|last|prior|next|cover|year|date|area|yield|acre")
_CROP_WORDS = {
    "corn": re.compile(r"\b((sweet|pop)?corn|maize|(snij|silo|korrel|korner)?mais|maiz|milho)\b"),
    "soybean": re.compile(r"\b(soya?(beans?)?|soja(bonen|bohnen?)?)\b"),
    "potato": re.compile(r"(?<!sweet )\b(potato(e?s)?|\w*aardappel(en)?|kartoffeln?|pommes? de terre)\b"),
}
_PRACTICE = re.compile(
    r"\b(no|not) (till\w*|irrigat\w*|gmo|\d+)\b|\b(with|w|no) (\w+ )?cover( crops?)?\b|\bon \w+ stubble\b"
)
_OTHER_SEASON = re.compile(r"\b(after|following|nach|apres)\b.*|(?<=\w) (into|before|followed by)\b.*")
_NOT_STANDING = re.compile(r"\b(stubble|fallow|cover|salad|no|not)\b")
_NOT_GIVEN = ("", "n a", "na", "nan", "null", "unknown")
_CDL_CROPS = {"1": "corn", "5": "soybean", "43": "potato"}  # USDA Cropland Data Layer codes.
_POINT_NAMES = ("name", "naam", "nom", "label", "title", "id")  # These may name a corner, not its field.
_GROUP_COLUMN = re.compile(
    r"(plot|paddock|polygon|boundary|feld|schlag|perceel|parcelle)( ?(name|id|no|nr))?"
)
_ORDER_COLUMN = re.compile(r"(order|seq(uence)?|vertex|corner|point)( ?(no|nr|number|id|index|order))?")
_METRES = {"m": 1.0, "meter": 1.0, "metre": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048}
_UNIT = rf" ?(?:({'|'.join(_METRES)})s?)?"
_SIZE_COLUMN = re.compile(rf"(width|diameter|radius){_UNIT}")
_SIZE = re.compile(rf"(\d*[.,]?\d+){_UNIT}")


def modelled_crop(text: str) -> str:
    """The one of CROPS that `text` names, or EMPTY."""
    own = _OTHER_SEASON.sub("", _PRACTICE.sub("", words(text)))
    named = [crop for crop, pattern in _CROP_WORDS.items() if pattern.search(own)]
    return named[0] if len(named) == 1 and not _NOT_STANDING.search(own) else EMPTY


def default_crop(text: str) -> str:
    crop = modelled_crop(text)
    if crop == EMPTY and words(text) != EMPTY:
        raise ValueError(f"unknown crop {text!r}; choose from {', '.join(CROPS)} or {EMPTY}")
    return crop


def require_column(layers: list[Layer], wanted: str | None) -> None:
    if wanted is not None and not any(_column(layer, wanted) for layer in layers):
        columns = list(dict.fromkeys(column for layer in layers for column in _columns(layer)))
        found = ", ".join(map(repr, columns[:40])) or "none"
        raise ValueError(f"there is no column {wanted!r}; the columns are: {found}")


def names(layer: Layer, wanted: str | None) -> list[str]:
    """Each feature's name; one without is called after its layer and row."""
    if layer.names is not None:
        return layer.names
    count = len(layer.shapes)
    candidates = (_texts(layer, column) for column in _name_columns(layer, wanted))
    given = next((texts for texts in candidates if any(texts)), [""] * count)
    return [
        name or _text(f"{layer.name} {row}" if count > 1 else layer.name) for row, name in enumerate(given, 1)
    ]


def corner_fields(layer: Layer, wanted: str | None) -> list[str]:
    """The name of the field to which each row of a list of corners belongs."""
    grouping = [] if wanted else [each for each in _columns(layer) if _GROUP_COLUMN.fullmatch(words(each))]
    for column in (*_name_columns(layer, wanted), *grouping):
        spelt: dict[str, str] = {}  # Rows that were typed by hand may differ in letter case.
        cells = _texts(layer, column)
        texts = [spelt.setdefault(unicodedata.normalize("NFKC", text).casefold(), text) for text in cells]
        if any(texts) and (wanted or words(column) not in _POINT_NAMES or len(set(texts)) <= len(texts) / 2):
            # Spreadsheets often give the name in a field's first row alone.
            return list(accumulate(texts, lambda above, own: own or above, initial=_text(layer.name)))[1:]
    return [_text(layer.name)] * len(layer.shapes)


def corner_order(layer: Layer) -> NDArray[np.float64]:
    """Each corner's number, or else its row."""
    for column in _columns(layer):
        if _ORDER_COLUMN.fullmatch(words(column)) and all(map(str.isdecimal, texts := _texts(layer, column))):
            return np.array(texts, dtype=float)
    return np.arange(len(layer.shapes), dtype=float)


def widths_m(layer: Layer, notes: list[str]) -> NDArray[np.float64]:
    """The width, diameter or twice the radius that each line or point states; 0 where it states none."""
    widths = np.zeros(len(layer.shapes))
    unread = set()
    for column in _columns(layer):
        if heading := _SIZE_COLUMN.fullmatch(words(column)):
            for row, text in enumerate(_texts(layer, column)):
                if widths[row] or words(text) in _NOT_GIVEN or shapely.get_dimensions(layer.shapes[row]) > 1:
                    continue
                if size := _SIZE.fullmatch(text.lower()):
                    size_m = float(size[1].replace(",", ".")) * _METRES[size[2] or heading[2] or "m"]
                    widths[row] = size_m * (2 if heading[1] == "radius" else 1)
                else:
                    unread.add(f"{column} {text!r:.30}")
    if unread:
        notes.append(
            f"In {layer.name!r} these are no sizes, so they were not used: {', '.join(sorted(unread)[:8])}."
        )
    what = f"{layer.file}: metres across a line or point"
    limits.require_within(widths.max(initial=0), limits.MAX_WIDTH_M, what, "give its size in metres")
    return widths


def crops(layer: Layer, wanted: str | None, notes: list[str]) -> list[str]:
    """Each feature's crop as the file spells it; "" where it is not given."""
    column = _column(layer, wanted) if wanted else _find_crop_column(layer)
    if column is None:
        return [""] * len(layer.shapes)
    notes.append(f"Crops were read from the column {column!r}.")
    texts = ["" if words(text) in _NOT_GIVEN else text for text in _texts(layer, column)]
    return [_CDL_CROPS.get(text, text) for text in texts] if words(column).startswith("cdl") else texts


def is_crop_column(column: str) -> bool:
    return bool(_CROP_COLUMN.search(words(column))) and not _OTHER_CROP_COLUMN.search(words(column))


def _name_columns(layer: Layer, wanted: str | None) -> list[str]:
    by_key = {words(column).replace(" ", ""): column for column in reversed(_columns(layer))}
    columns = [_column(layer, wanted)] if wanted else [by_key.get(key) for key in _NAME_COLUMNS]
    return [column for column in columns if column]


def _find_crop_column(layer: Layer) -> str | None:
    """The column of crop names; of several that differ by year, the latest."""
    found = {}
    for column in _columns(layer):
        if is_crop_column(column):
            texts = set(_texts(layer, column))
            if any(re.search(r"[^\W\d_]{2}", text) for text in texts):  # Numeric codes tell us nothing.
                found[column] = any(modelled_crop(text) != EMPTY for text in texts)
    columns = [column for column in found if words(column) == "crop"] or list(found)
    if len({re.sub(r"[\d ]", "", words(column)) for column in columns}) > 1:
        columns = [column for column in columns if found[column]] or columns
    if len({re.sub(r"[\d ]", "", words(column)) for column in columns}) > 1:
        raise ValueError(
            f"{layer.file}: the crop could be in {' or '.join(map(repr, columns))}; choose with --crop-column"
        )
    return max(columns, key=_years, default=None)


def _years(column: str) -> list[int]:
    """The numbers in a column's name, with two digits read as a year from 1970 to 2069."""
    numbers = re.findall(r"\d{1,9}", column)
    return [1970 + (int(number) - 70) % 100 if len(number) == 2 else int(number) for number in numbers]


def _columns(layer: Layer) -> list[str]:
    geometry = layer.table.geometry.name
    return [column for column in layer.table.columns if isinstance(column, str) and column != geometry]


def _column(layer: Layer, wanted: str) -> str | None:
    return next(iter(_spellings(layer, wanted)), None)


def _spellings(layer: Layer, wanted: str) -> list[str]:
    """The columns called `wanted` in any letter case, that very spelling first."""
    alike = [column for column in _columns(layer) if column.strip().casefold() == wanted.strip().casefold()]
    return sorted(alike, key=lambda column: column != wanted)


def _texts(layer: Layer, column: str) -> list[str]:
    """The cells of a column. Features that were merged from several files may each spell it their own way."""
    cells = zip(*(layer.table[each].tolist() for each in _spellings(layer, column)), strict=True)
    return [next(filter(None, map(_text, values)), "") for values in cells]


def _text(value: object) -> str:
    """A cell on one line, without the control characters that would steer a terminal."""
    if not pandas.api.types.is_scalar(value) or pandas.isna(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join("".join(char if char.isprintable() else " " for char in str(value)[:200]).split())


def words(text: str) -> str:
    """Lower-case words without accents or punctuation."""
    bare = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return " ".join(re.findall(r"[^\W_]+", bare.casefold()))
