"""Finding each feature's name and crop in a layer's columns."""

import re
import unicodedata

import pandas

from acres_env.world.importing.sources import Layer
from acres_env.world.lattice import CROPS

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
_NOT_STANDING = re.compile(r"\b(after|stubble|fallow|cover|salad|no|not)\b")
_NOT_GIVEN = ("", "n a", "na", "nan", "null", "unknown")
_CDL_CROPS = {"1": "corn", "5": "soybean", "43": "potato"}  # USDA Cropland Data Layer codes.


def modelled_crop(text: str) -> str:
    """The one of CROPS that `text` names, or EMPTY."""
    words = _words(text)
    named = [crop for crop, pattern in _CROP_WORDS.items() if pattern.search(words)]
    return named[0] if len(named) == 1 and not _NOT_STANDING.search(words) else EMPTY


def default_crop(text: str) -> str:
    crop = modelled_crop(text)
    if crop == EMPTY and _words(text) != EMPTY:
        raise ValueError(f"unknown crop {text!r}; choose from {', '.join(CROPS)} or {EMPTY}")
    return crop


def require_column(layers: list[Layer], wanted: str | None) -> None:
    if wanted is not None and not any(_column(layer, wanted) for layer in layers):
        columns = list(dict.fromkeys(column for layer in layers for column in _columns(layer)))
        found = ", ".join(map(repr, columns[:40])) or "none"
        raise ValueError(f"there is no column {wanted!r}; the columns are: {found}")


def names(layer: Layer, wanted: str | None) -> list[str]:
    """Each feature's name; one without is called after its layer and row."""
    count = len(layer.shapes)
    by_key = {_words(column).replace(" ", ""): column for column in reversed(_columns(layer))}
    columns = [_column(layer, wanted)] if wanted else [by_key.get(key) for key in _NAME_COLUMNS]
    candidates = (_texts(layer, column) for column in columns if column)
    given = next((texts for texts in candidates if any(texts)), [""] * count)
    return [
        name or _text(f"{layer.name} {row}" if count > 1 else layer.name) for row, name in enumerate(given, 1)
    ]


def crops(layer: Layer, wanted: str | None, notes: list[str]) -> list[str]:
    """Each feature's crop as the file spells it; "" where it is not given."""
    column = _column(layer, wanted) if wanted else _find_crop_column(layer)
    if column is None:
        return [""] * len(layer.shapes)
    notes.append(f"Crops were read from the column {column!r}.")
    texts = ["" if _words(text) in _NOT_GIVEN else text for text in _texts(layer, column)]
    return [_CDL_CROPS.get(text, text) for text in texts] if _words(column).startswith("cdl") else texts


def _find_crop_column(layer: Layer) -> str | None:
    """The column of crop names; of several that differ by year, the latest."""
    found = {}
    for column in _columns(layer):
        if _CROP_COLUMN.search(_words(column)) and not _OTHER_CROP_COLUMN.search(_words(column)):
            texts = set(_texts(layer, column))
            if any(re.search(r"[^\W\d_]{2}", text) for text in texts):  # Numeric codes tell us nothing.
                found[column] = any(modelled_crop(text) != EMPTY for text in texts)
    columns = [column for column in found if _words(column) == "crop"] or list(found)
    if len({re.sub(r"[\d ]", "", _words(column)) for column in columns}) > 1:
        columns = [column for column in columns if found[column]] or columns
    if len({re.sub(r"[\d ]", "", _words(column)) for column in columns}) > 1:
        raise ValueError(
            f"{layer.file}: the crop could be in {' or '.join(map(repr, columns))}; choose with --crop-column"
        )
    return max(columns, key=lambda column: int("0" + re.sub(r"\D", "", column)), default=None)


def _columns(layer: Layer) -> list[str]:
    geometry = layer.table.geometry.name
    return [column for column in layer.table.columns if isinstance(column, str) and column != geometry]


def _column(layer: Layer, wanted: str) -> str | None:
    alike = [column for column in _columns(layer) if column.strip().casefold() == wanted.strip().casefold()]
    return wanted if wanted in alike else next(iter(alike), None)


def _texts(layer: Layer, column: str) -> list[str]:
    return [_text(value) for value in layer.table[column].tolist()]


def _text(value: object) -> str:
    """A cell on one line, without the control characters that would steer a terminal."""
    if not pandas.api.types.is_scalar(value) or pandas.isna(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join("".join(char if char.isprintable() else " " for char in str(value)[:200]).split())


def _words(text: str) -> str:
    """Lower-case words without accents or punctuation."""
    bare = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return " ".join(re.findall(r"[^\W_]+", bare.casefold()))
