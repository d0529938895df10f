"""Reading the partfields of ISO 11783-10 task data (ISOXML), versions 2 to 4."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

import shapely

from acres_env.checks import errors_from
from acres_env.io import limits
from acres_env.world.geometry import Area
from acres_env.world.readers.outlines import Tables, enclosed, lonlat_table, on_edge, ring_area
from acres_env.world.readers.text_files import head

# The attribute A of a polygon (PLN), a line (LSG) and a point (PNT) is its type.
_BOUNDARY, _ROAD = "1", "5"
_MAIN_FIELD_OR_HEADLAND = ("9", "10")
_BLOCKING = ("3", "4", "6", "12")  # Water, building, obstacle, windbreak.
_OTHER = "8"
_EXTERIOR, _INTERIOR, _GUIDANCE_LINE, _OBSTACLE_LINE = "1", "2", "5", "9"
_OBSTACLE_POINT = "5"

# The children that are kept. Guidance patterns and treatment zones have polygons too, which are no outlines.
_CHILDREN = {
    "": ("PFD", "CTP", "XFR"),
    "CTP": ("CVT",),
    "PFD": ("PLN", "LSG", "PNT"),
    "PLN": ("LSG",),
    "LSG": ("PNT",),
}
_UNNEEDED_FILE = re.compile(r"(?!PFD|CTP)[A-Z]{3}\d{5}", re.IGNORECASE)  # Named for the elements in it.
_MAX_DEPTH = 32


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    children: list["_Element"] = field(default_factory=list)
    lonlat: list[tuple[float, float]] = field(default_factory=list)  # Of a line or a point.

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()

    def find(self, tag: str, *types: str) -> list["_Element"]:
        return [each for each in self.children if each.tag == tag and (not types or each.get("A") in types)]


def is_task_data(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and (
        path.stem.lower() == "taskdata" or bool(re.search(rb"<(\w+:)?ISO11783_TaskData", head(path)))
    )


def is_external_file(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and b"<XFC" in head(path)


def read_task_data(path: Path) -> Tables:
    """The partfields, and then the roads and obstacles that are marked in them."""
    parser = _Parser()
    parser.read(path)
    for file in _external_files(path, [reference.get("A") for reference in parser.root.find("XFR")]):
        with errors_from(file.name):
            parser.read(file)
    partfields = parser.root.find("PFD")
    if not partfields:
        return
    # A partfield names a crop type (G), or one of a type's varieties (H).
    crops = {
        each.get("A"): crop.get("B") for crop in parser.root.find("CTP") for each in (crop, *crop.children)
    }
    names = [each.get("C") or each.get("B") or each.get("A") for each in partfields]
    areas: list[Area] = []
    roads: list[Area] = []
    obstacles: list[tuple[shapely.Geometry, float | None]] = []
    for name, partfield in zip(names, partfields, strict=True):
        blocked = [_polygon(polygon) for polygon in partfield.find("PLN", *_BLOCKING)]
        with errors_from(f"the partfield {name!r:.60}"):
            areas.append(_outline(partfield, blocked))
        roads += [_polygon(polygon) for polygon in partfield.find("PLN", _ROAD)]
        obstacles += [(area, None) for area in on_edge(blocked, areas[-1])]
        obstacles += _obstacle_lines_and_points(partfield)
    crop_texts = [crops.get(each.get("G")) or crops.get(each.get("H")) for each in partfields]
    layer = path.resolve().parent.name if path.stem.lower() == "taskdata" else path.stem
    yield layer, lonlat_table(areas, name=names, crop=crop_texts)
    if roads:
        yield "roads", lonlat_table(roads, "roads")
    if obstacles:
        shapes, widths_m = zip(*obstacles, strict=True)
        yield "obstacles", lonlat_table(shapes, "obstacles", width=widths_m)


def _outline(partfield: _Element, blocked: list[Area]) -> Area:
    boundaries = [partfield, *partfield.find("PLN", _BOUNDARY)]  # Some put rings straight in the partfield.
    rings = _rings(boundaries[1:], _EXTERIOR) or _rings(boundaries[:1], _EXTERIOR)
    if not rings and (parts := _rings(partfield.find("PLN", *_MAIN_FIELD_OR_HEADLAND), _EXTERIOR)):
        rings = list(shapely.get_parts(shapely.union_all(parts)))
    # Version 3 lets a hole stand in a polygon that has no exterior.
    loose = [each for each in partfield.find("PLN", _OTHER) if not each.find("LSG", _EXTERIOR)]
    return enclosed(rings, [*_rings([*boundaries, *loose], _INTERIOR), *blocked])


def _polygon(polygon: _Element) -> Area:
    """The area of an obstacle or a road, whose only ring may have any type."""
    if exteriors := _rings([polygon], _EXTERIOR):
        return enclosed(exteriors, _rings([polygon], _INTERIOR))
    return enclosed(_rings([polygon]))


def _rings(polygons: list[_Element], *types: str) -> list[Area]:
    rings = [ring_area(line.lonlat) for polygon in polygons for line in polygon.find("LSG", *types)]
    return [ring for ring in rings if not ring.is_empty]


def _obstacle_lines_and_points(partfield: _Element) -> Iterator[tuple[shapely.Geometry, float | None]]:
    for each in (*partfield.find("LSG", _OBSTACLE_LINE), *partfield.find("PNT", _OBSTACLE_POINT)):
        width_mm = each.get("C") if each.tag == "LSG" else ""
        if each.lonlat:
            shape = shapely.LineString(each.lonlat) if len(each.lonlat) > 1 else shapely.Point(each.lonlat[0])
            yield shape, float(width_mm) / 1e3 if width_mm.isdecimal() else None


def _external_files(path: Path, names: list[str]) -> list[Path]:
    """The files beside `path` that it names, in any letter case. No name leads out of the folder."""
    folder = path.parent.resolve()
    beside = {file.name.lower(): file for file in sorted(folder.iterdir())} if names else {}
    files = []
    for name in dict.fromkeys(name.upper().removesuffix(".XML") for name in names):
        file = beside.get(f"{name.lower()}.xml")
        if file is not None and file.is_file() and file.resolve().parent == folder:
            files.append(file)
        elif not _UNNEEDED_FILE.fullmatch(name):
            raise ValueError(
                f"it refers to {name + '.XML'!r:.60}, which is not a file in its own folder; "
                "give the whole TASKDATA folder or its zip file"
            )
    size = sum(file.stat().st_size for file in (path, *files))
    limits.require_within(size / 1e6, limits.MAX_FILE_MB, "megabytes, with its external files")
    return files


class _Parser:
    """Collects the elements that matter from several files, and counts them as they come."""

    def __init__(self) -> None:
        self.root = _Element("", {})
        self._open: list[_Element | None] = []  # None for an element that is passed over.
        self._elements = self._points = 0

    def read(self, path: Path) -> None:
        parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler = self._refuse_doctype
        parser.StartElementHandler = self._start
        parser.EndElementHandler = lambda tag: self._open.pop()
        try:
            with path.open("rb") as file:
                parser.ParseFile(file)
        except (expat.ExpatError, LookupError) as error:
            raise ValueError(
                f"it is not whole XML in the encoding that it states ({error}); export it again"
            ) from None
        except ValueError as error:
            raise ValueError(f"line {parser.CurrentLineNumber}: {error}") from None

    @staticmethod
    def _refuse_doctype(*declaration: object) -> None:
        """Entities and external references can only be declared there."""
        raise ValueError("task data has no DOCTYPE, and one could pull in other files; remove it")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        if not self._open:
            if tag not in ("ISO11783_TaskData", "XFC"):
                raise ValueError(f"it is not ISOXML task data, as it starts with {tag!r:.40}")
            self._open.append(self.root)
            return
        limits.require_within(len(self._open), _MAX_DEPTH, "nested elements", "export it again")
        parent, element = self._open[-1], None
        if parent is not None and tag in _CHILDREN.get(parent.tag, ()):
            if tag == "PNT" and parent.tag == "LSG":
                if parent.get("A") != _GUIDANCE_LINE:
                    parent.lonlat.append(self._point(attributes))
            elif tag != "PNT" or attributes.get("A") == _OBSTACLE_POINT:
                element = _Element(tag, attributes, lonlat=[self._point(attributes)] if tag == "PNT" else [])
                parent.children.append(element)
                self._elements += 1
                limits.require_within(self._elements, limits.MAX_ELEMENTS, "partfields, polygons and lines")
        self._open.append(element)

    def _point(self, attributes: dict[str, str]) -> tuple[float, float]:
        self._points += 1
        limits.require_within(self._points, limits.MAX_VERTICES, "vertices")
        north, east = attributes.get("C", ""), attributes.get("D", "")
        if attributes.get("J") and not (north and east):
            raise ValueError("its points are in a binary file, which is not read; export it as version 3")
        try:  # Programs in some languages write decimal commas.
            lon, lat = float(east.replace(",", ".")), float(north.replace(",", "."))
            if abs(lon) <= 180 and abs(lat) <= 90:
                return lon, lat
        except ValueError:
            pass
        raise ValueError(f"a point's C={north!r:.30} and D={east!r:.30} are not a latitude and a longitude")
