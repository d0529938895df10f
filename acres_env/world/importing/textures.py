"""Soil textures: the USDA class of a name or of shares of sand and clay, and the preset for each class."""

import re

_CODES = {
    "s": "sand",
    "ls": "loamy_sand",
    "sl": "sandy_loam",
    "l": "loam",
    "sil": "silt_loam",
    "si": "silt",
    "scl": "sandy_clay_loam",
    "cl": "clay_loam",
    "sicl": "silty_clay_loam",
    "sc": "sandy_clay",
    "sic": "silty_clay",
    "c": "clay",
}
# The four classes without a preset take the one that holds water most like them.
_NEAREST_PRESET = {
    "silt": "silt_loam",
    "sandy_clay_loam": "loam",
    "sandy_clay": "clay_loam",
    "silty_clay": "clay",
}
_OTHER_NAMES = {"sandy silt loam": "silt_loam", "silty sand": "loamy_sand", "clayey sand": "sandy_loam"}
_GRADES = "very|fine|medium|coarse"
_PHRASE = re.compile(rf"(?<![a-z])(?:(?:(?:silt|sand|loam)y?|clay(?:ey)?|{_GRADES}) *)+(?![a-z])")


def _key(phrase: str) -> str:
    """A phrase without grades, gaps and the endings of its adjectives."""
    return re.sub(rf"{_GRADES}|[ _]|(?<=clay)ey|(?<!cla)y", "", phrase)


_NAMES = {_key(name): _OTHER_NAMES.get(name, name) for name in (*_CODES.values(), *_OTHER_NAMES)}


def preset_of(texture: str) -> str:
    return _NEAREST_PRESET.get(texture, texture)


def named_texture(text: str) -> str | None:
    """The class in a text such as "SiltLoam" or "Drummer silty clay loam, 0 to 2 percent slopes"."""
    phrases = _PHRASE.findall(re.sub(r"[\W_]+", " ", text[:300].casefold()))
    return _NAMES.get(max(map(_key, phrases), key=len, default=""))


def coded_texture(text: str) -> str | None:
    """The class of a soil survey's code, such as "SiCL", or "GR-FSL" for a gravelly fine sandy loam."""
    return _CODES.get(re.sub(r"(?:vf|f|co)(?=s)", "", text.casefold().strip().rpartition("-")[2]))


def triangle_texture(sand: float, clay: float) -> str:
    """The class of the USDA texture triangle, for shares in percent."""
    silt = round(100 - sand - clay, 6)
    if silt + 2 * clay < 30:
        return "sand" if silt + 1.5 * clay < 15 else "loamy_sand"
    if clay >= 35 and sand > 45:
        return "sandy_clay"
    if clay >= 40:
        return "silty_clay" if silt >= 40 else "clay"
    if clay >= 20 and silt < 28 and sand > 45:
        return "sandy_clay_loam"
    if clay >= 27:
        return "clay_loam" if sand > 20 else "silty_clay_loam"
    if silt >= 50:
        return "silt" if silt >= 80 and clay < 12 else "silt_loam"
    return "loam" if clay >= 7 and sand <= 52 else "sandy_loam"
