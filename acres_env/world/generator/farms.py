"""Generated farms: their roads, and how the land between is divided into fields."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import shapely
from shapely import LineString, Point, Polygon
from shapely.geometry.base import BaseGeometry

from acres_env.typing import Array
from acres_env.world.generator import outlines
from acres_env.world.generator.outlines import Random
from acres_env.world.geometry import largest, polygon_parts
from acres_env.world.lattice import CROPS
from acres_env.world.layout import Surface

FARM_M = 1524.0
_PLANTED, _EMPTY, _PLANTED_M2 = 47, 12, 1.1e6
_TOUCHING_PAIRS, _CLOSE_PAIRS = 7, 4


@dataclass(frozen=True)
class Plan:
    """What sets one farm apart."""

    seed: int
    split: str
    turn_deg: float  # Of its roads.
    crooked: float  # 0 is a surveyor's grid; 1 is old country.
    crops: tuple[int, int, int] = (21, 17, 9)  # Fields of corn, soybean and potato.
    hedged: bool = False


@dataclass
class Farm:
    """A farm in the making, in its own coordinates."""

    verge_m: ClassVar[float] = 6.0  # Beside the roads.
    one_holed_in: ClassVar[int] = 5

    plan: Plan
    rng: Random
    ways: list[Surface] = field(default_factory=list)
    obstacles: list[Polygon] = field(default_factory=list)

    def blocks(self) -> list[Polygon]:
        """Lay a road, a gravel road across it and a lane round the farm; return the land between."""
        square = shapely.box(0, 0, FARM_M, FARM_M)
        self._add_surface("grass_lane", square.buffer(-15).exterior.buffer(2, join_style="mitre"))
        land: BaseGeometry = square.buffer(-24)
        for turn, (surface, width_m) in enumerate([("asphalt", 7.0), ("gravel", 5.0)]):
            line = outlines.course(self.rng, "curved", 1300.0) * (1, 0.5 * self.plan.crooked**2)
            angle = math.radians(self.plan.turn_deg + 90 * turn)
            road = LineString(outlines.placed(line, Point(self.rng.uniform(550, 970, 2)), angle))
            self._add_surface(surface, road.buffer(width_m / 2) & square)
            land -= road.buffer(width_m / 2 + self.verge_m)
            if surface == "asphalt":
                poles = road.offset_curve(width_m / 2 + 1.5)
                spots = shapely.line_interpolate_point(poles, np.arange(0, poles.length, 70))
                self.obstacles += [
                    outlines.rectangle(s, 0.4, 0.4, 0) for s in spots if square.buffer(-25).contains(s)
                ]
        return polygon_parts(land)

    def _add_surface(self, surface: str, shape: shapely.Geometry) -> None:
        self.ways += [Surface(surface, part) for part in polygon_parts(shapely.make_valid(shape))]

    def cut(self, parcel: Polygon, share: float, gap_m: float) -> tuple[Polygon, Polygon, LineString]:
        """Cut across the parcel or, for strips, along it."""
        rng, crooked = self.rng, self.plan.crooked
        angle, length_m, width_m = outlines.long_axis(parcel)
        along = length_m < 620 and width_m * min(share, 1 - share) > 32 and rng.random() < 0.42
        kind = "straight"
        if rng.random() < 0.5 * crooked:
            kind = rng.choice(["curved", "bent", "stepped"], p=[0.55, 0.2, 0.25])
        slant = rng.uniform(-0.7, 0.7) if rng.random() < 0.25 * crooked else rng.normal(0, 0.08 * crooked)
        angle += 0.3 * slant if along else slant + math.pi / 2
        line = outlines.course(rng, kind, length_m if along else 1.3 * width_m)
        right, left, cut = outlines.halve(parcel, line, angle, share)
        gap = cut.buffer(gap_m / 2, join_style="mitre")
        return largest(right - gap), largest(left - gap), cut

    def parcels(self, block: Polygon, sizes: Array) -> list[Polygon]:
        """Divide a block in the proportions of `sizes`, with a lane or a verge along every cut."""
        if len(sizes) < 2 or block.area < 6000:
            return [block]
        half = int(np.clip(round(len(sizes) * self.rng.uniform(0.35, 0.65)), 1, len(sizes) - 1))
        has_lane = block.area > 1.5e5 or self.rng.random() < 0.2
        gap_m = self.rng.uniform(10, 15) if has_lane else self.rng.uniform(4.5, 11)
        right, left, cut = self.cut(block, sizes[:half].sum() / sizes.sum(), gap_m)
        if has_lane:
            surface = "gravel" if block.area > 4e5 else self.rng.choice(["grass_lane", "grass_lane", "dirt"])
            self._add_surface(
                str(surface), (cut & block.buffer(7)).buffer(2, cap_style="flat", join_style="mitre")
            )
        return self.parcels(right, sizes[:half]) + self.parcels(left, sizes[half:])

    def fields(self) -> tuple[list[Polygon], list[Polygon]]:
        """The planted fields followed by the empty ones, and the parcels left over."""
        parcels = []
        for block in self.blocks():
            sizes = np.clip(self.rng.lognormal(math.log(2.4e4), 0.75, 200), 5e3, 1.02e5)
            parcels += self.parcels(block, sizes[np.cumsum(sizes) - sizes / 2 < block.area])
        parcels = [outlines.roughened(self.rng, parcel) for parcel in parcels if parcel.area > 500]
        usable = [p for p in parcels if 3300 < p.area < 9.9e4 and p.area > 9 * p.length]
        pairs = _TOUCHING_PAIRS + _CLOSE_PAIRS
        areas = shapely.area(usable)
        orders = (self.rng.permutation(len(usable)) for _ in range(20_000))
        order = min(orders, key=lambda o: abs(areas[o[: _PLANTED - pairs]].sum() - _PLANTED_M2))
        chosen = [usable[index] for index in order[: _PLANTED - pairs + _EMPTY]]
        spare = [parcel for parcel in parcels if parcel not in chosen]
        fields: list[Polygon] = []
        gaps_m = [0.0] * _TOUCHING_PAIRS + list(self.rng.uniform(1, 3.5, _CLOSE_PAIRS))
        for parcel in chosen:
            halves: tuple[Polygon, ...] = ()
            if gaps_m and 1.5e4 < parcel.area < 7e4:
                halves = self.cut(parcel, self.rng.uniform(0.3, 0.7), gaps_m[-1])[:2]
            if halves and min(half.area - max(3300, 9 * half.length) for half in halves) > 0:
                gaps_m.pop()
                fields += halves
            else:
                fields.append(parcel)
        return fields, spare

    def crops(self, count: int) -> list[str]:
        """The crop of each of `count` fields, in the order of `fields`."""
        return [*self.rng.permutation(np.repeat(CROPS, self.plan.crops)).tolist(), *["empty"] * _EMPTY][
            :count
        ]

    def with_holes(self, fields: list[Polygon]) -> list[Polygon]:
        """Give some of the fields holes; most are obstacles, the rest wet grass."""
        fields, waiting = list(fields), math.ceil(len(fields) / self.one_holed_in)
        for index in self.rng.permutation(len(fields)):
            holes = (
                outlines.holes_for(self.rng, fields[index]) if waiting and fields[index].area > 6000 else []
            )
            if holes:
                fields[index] = Polygon(fields[index].exterior, [hole.exterior for hole in holes])
                self.obstacles += [hole for hole in holes if hole.area < 100 or self.rng.random() < 0.8]
                waiting -= 1
        return fields

    def fill_spare_parcels(self, spare: list[Polygon]) -> None:
        """Make yards of two spare parcels by the road, and woods, ponds and meadows of the others."""
        rng, road = self.rng, next(way.polygon for way in self.ways if way.surface == "asphalt")
        spare = [parcel for parcel in spare if parcel.buffer(-20).area > 300]
        spare.sort(key=lambda parcel: parcel.distance(road) + parcel.area / 500)
        for parcel in spare[:2]:
            self._yard(parcel, road)
        for parcel in spare[2:]:
            inner = parcel.buffer(-rng.uniform(4, 14))
            use = rng.choice(["wood", "pond", "meadow"], p=[0.4, 0.1, 0.5])
            if use == "wood":
                self.obstacles += polygon_parts(inner.buffer(-6).buffer(6, quad_segs=2).simplify(0.5))
            elif use == "pond":
                pond = outlines.blob(rng, outlines.point_in(rng, parcel.buffer(-20)), rng.uniform(15, 40))
                self.obstacles += polygon_parts(pond & inner)
            else:
                edge = largest(inner).exterior
                spots = shapely.line_interpolate_point(edge, rng.random(rng.integers(2, 9)), normalized=True)
                self.obstacles += [spot.buffer(rng.uniform(0.6, 2.5), quad_segs=2) for spot in spots]

    def _yard(self, parcel: Polygon, road: Polygon) -> None:
        drive = shapely.shortest_line(parcel.buffer(-20), road)
        centre, angle = Point(drive.coords[0]), outlines.long_axis(parcel)[0]
        yard = largest(outlines.rectangle(centre, 150, 130, angle) & parcel.buffer(-4, join_style="mitre"))
        self._add_surface("gravel", yard | drive.buffer(2.5))
        room = yard.buffer(-18) - drive.buffer(20)
        for _ in range(4):
            if not room.is_empty:
                spot = outlines.point_in(self.rng, room)
                building = outlines.rectangle(spot, self.rng.uniform(12, 28), self.rng.uniform(8, 14), angle)
                self._add_surface("concrete", building.buffer(4, join_style="mitre") & yard)
                self.obstacles.append(building)
                room -= building.buffer(24)


class HedgedFarm(Farm):
    """A farm that is nearly all fields, with lanes wide enough for aprons and a hedge between neighbours."""

    verge_m = 8.0
    one_holed_in = 3

    def parcels(self, block: Polygon, sizes: Array) -> list[Polygon]:
        if len(sizes) < 2:
            return [block]
        half = int(np.clip(round(len(sizes) * self.rng.uniform(0.3, 0.7)), 1, len(sizes) - 1))
        has_lane = len(sizes) > 4
        right, left, cut = self.cut(block, sizes[:half].sum() / sizes.sum(), 19.0 if has_lane else 5.0)
        if has_lane:
            lane = (cut & block.buffer(10)).buffer(2, cap_style="flat", join_style="mitre")
            self._add_surface(str(self.rng.choice(["gravel", "grass_lane", "dirt"])), lane)
        return self.parcels(right, sizes[:half]) + self.parcels(left, sizes[half:])

    def fields(self) -> tuple[list[Polygon], list[Polygon]]:
        parcels = []
        for block in self.blocks():
            sizes = np.clip(self.rng.lognormal(math.log(3.1e4), 0.7, 200), 1.4e4, 2.1e5)
            parcels += self.parcels(block, sizes[np.cumsum(sizes) - sizes / 2 < block.area])
        parcels = [outlines.roughened(self.rng, parcel) for parcel in parcels if parcel.area > 500]
        fields = [p for p in parcels if 1.08e4 < p.area < 2e5 and p.area > 12 * p.length]
        return fields, [parcel for parcel in parcels if parcel not in fields]

    def crops(self, count: int) -> list[str]:
        crops = np.resize(np.array(["potato", *["corn", "soybean"] * 4]), count)
        return list(self.rng.permutation(crops).tolist())
