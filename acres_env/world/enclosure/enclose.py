"""From a layout to an enclosed one: the steps, in order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely
from shapely import Point, Polygon

from acres_env.typing import Array
from acres_env.world.baking.rasterise import RasterGrid, all_touched, topmost
from acres_env.world.enclosure.gate_file import Gates, gates_by_field
from acres_env.world.enclosure.gate_sites import (
    IMPOSSIBLE,
    OFF_FIELD,
    Sites,
    Surroundings,
    costs,
    is_reached,
    sites_on,
)
from acres_env.world.enclosure.plots import (
    ENTRY_M,
    HEDGE_M,
    LEAST_MARGIN_M,
    MARGIN_M,
    WAY_M,
    Plots,
    grown,
    touching,
)
from acres_env.world.enclosure.ways import Router, open_ground, stretches_of
from acres_env.world.geometry import Area, as_area, polygon_parts, repaired, without
from acres_env.world.lattice import APRON_M, GATE_M, GROUND_M
from acres_env.world.layout import NO_ZONE, Field, Gate, Layout, Skipped, Surface, check_layout

_ROUNDS = 4  # A new way may spoil the site that an earlier one led to.
_SMALLEST_M2 = 1.0  # Less than this is what rounding leaves of a polygon.


def enclosed(layout: Layout, gates: Gates | None = None, crs: str | None = None) -> Layout:
    """`layout` with a hedge round every field, and a gate in it that can be reached.

    Fields give up the ground that hedges, aprons and ways need.

    Args:
        layout: A layout without gates.
        gates: A file of points, or pairs of x and y in world metres. Other fields get a gate chosen for them.
        crs: That of a file which states none.

    Raises:
        ValueError: The layout is enclosed already, a gate is invalid, or a field has no room for an apron.
    """
    check_layout(layout)
    if layout.gates:
        raise ValueError(f"the world {layout.name!r} is enclosed already; start from the open one")
    work = _Enclosure(layout, gates_by_field(layout, gates, crs))
    for land in (stretch for place in layout.places for stretch in stretches_of(place.land)):
        work.open_up(land)
    return work.result()


def enclosed_if(enclose: bool, layout: Layout, gates: Gates | None, crs: str | None = None) -> Layout:
    """What the options `enclose` and `gates` make of a layout."""
    if gates is not None and not enclose:
        raise ValueError("gates are gaps in hedges, so they need --enclose (in Python, enclose=True)")
    return enclosed(layout, gates, crs) if enclose else layout


class _Enclosure:
    """An enclosure in the making. Fields go by their index."""

    def __init__(self, layout: Layout, given: dict[int, list[Point]]) -> None:
        self.layout, self.given = layout, given
        self.obstacles = shapely.STRtree(layout.obstacles)
        self.roads = shapely.STRtree(
            [s.polygon for s in layout.surfaces if s.surface not in ("field", "grass")]
        )
        self.plots = Plots([field.polygon for field in layout.fields])
        self.plots.separate()
        self.plots.join_parts(shapely.STRtree([*layout.obstacles, *self.roads.geometries]))
        self.ways: list[Polygon] = []
        self.gaps: dict[int, list[Sites]] = {}  # A field's first is its gate.

    def open_up(self, land: Polygon) -> None:
        """Clear the ways and set the gates on one stretch of land."""
        shapely.prepare(land)
        fields = self.plots.near(land, 0)
        around = Surroundings(land, [], self.obstacles, self.roads)
        for _ in range(_ROUNDS):
            around = around._replace(reached=[open_ground(land, self.plots, self.obstacles)])
            if not self._clear_ways(fields, around):
                break
        # Small fields choose first, as they have the fewest sites and can least spare ground.
        for index in sorted(
            fields, key=lambda index: (index not in self.given, self.plots.areas[index].area)
        ):
            for part, point in self._entrances(index, land):
                site = self._best_site(index, part, point, around)
                self.gaps.setdefault(index, []).append(site)
                self.plots.clear(site.aprons()[0], LEAST_MARGIN_M + HEDGE_M, but=index)
                self._widen_entry(index, site, land)

    def _clear_ways(self, fields: list[int], around: Surroundings) -> bool:
        """Clear a way to the best site of each plot that needs one, and tell whether any did."""
        ground = around.reached[0]
        hemmed = [index for index in fields if self._unreached(index, around)]
        if not (hemmed and ground):
            return False
        router = Router(ground, [self.plots.areas[index] for index in fields], self.obstacles)
        for index in sorted(hemmed, key=lambda index: ground.distance(self.plots.areas[index])):
            for site in self._unreached(index, around._replace(reached=router.reached)):
                self._clear_way(site, router, around.land)
        return True

    def _unreached(self, index: int, around: Surroundings) -> list[Sites]:
        sites = (
            self._best_site(index, *entrance, around) for entrance in self._entrances(index, around.land)
        )
        return [site for site in sites if not is_reached(site, around.reached)[0]]

    def _widen_entry(self, index: int, site: Sites, land: Polygon) -> None:
        """Move a narrow field's hedge back, so that a machine can come in, unless that would bar a way."""
        entry = site.boxes(0, ENTRY_M, WAY_M - 2 * LEAST_MARGIN_M)[0]
        extra = entry - grown(self.plots.areas[index], LEAST_MARGIN_M)
        if (
            extra
            and land.covers(grown(extra, APRON_M))
            and not self.plots.near(extra, APRON_M + WAY_M, index)
        ):
            self.plots.areas[index] = repaired(self.plots.areas[index] | entry)

    def _entrances(self, index: int, land: Polygon) -> Iterator[tuple[Polygon, Point | None]]:
        """The given gates of a plot, and then each part that has none, from the largest down."""
        parts = sorted(polygon_parts(self.plots.areas[index]), key=lambda part: -part.area)
        given = [(min(parts, key=point.distance), point) for point in self.given.get(index, []) if parts]
        chosen = [(part, None) for part in parts if all(part is not own for own, _ in given)]
        return ((part, point) for part, point in [*given, *chosen] if land.intersects(part))

    def _best_site(self, index: int, part: Polygon, point: Point | None, around: Surroundings) -> Sites:
        sites, near = sites_on(part, point), self.plots.near(part, 3 * APRON_M, index)
        # A given gate is set even where it spoils the entry of another.
        kept = [gap.boxes(0, 1, GATE_M)[0] for i in near for gap in self.gaps.get(i, []) if point is None]
        cost = costs(sites, part, around, [self.plots.areas[other] for other in near], kept)
        middles = shapely.points(sites.middle.real, sites.middle.imag)
        cost += OFF_FIELD * ~shapely.dwithin(self.layout.fields[index].polygon, middles, 0.01)
        site = sites.pick(int(cost.argmin()))
        if cost.min() >= IMPOSSIBLE and not around.land.covers(site.aprons()[0]):
            raise ValueError(
                f"the field {self.layout.fields[index].name!r} has no room for a gate: its apron, "
                f"{GATE_M:g} m x {APRON_M:g} m, would lie beyond the edge of the land"
            )
        return site

    def _clear_way(self, site: Sites, router: Router, land: Polygon) -> None:
        """A way runs past the site, so that the gate keeps a straight boundary and is entered square on."""
        out_m = WAY_M / 2 + MARGIN_M + HEDGE_M
        front = shapely.LineString(site.shapes([-out_m - 1j * GATE_M, -out_m + 1j * GATE_M])[0])
        start = min(front.boundary.geoms, key=lambda end: shapely.distance(end, router.reached).min())
        middle = router.route(start, site.boxes(0, ENTRY_M, GATE_M)[0])
        way = shapely.buffer(middle | front, WAY_M / 2, quad_segs=2) & land
        self.plots.clear(way, MARGIN_M + HEDGE_M)
        self.ways += polygon_parts(way)

    def result(self) -> Layout:
        layout = self.layout
        fields: list[Field] = []
        gates, skipped, lost, aprons, gravel = [], [], [], [], []
        for index, field in enumerate(layout.fields):
            gaps = self.gaps.get(index, [])
            own = [gap.aprons()[0] for gap in gaps]
            crop = self._crop(field.polygon, without(self.plots.areas[index], own)) if gaps else Polygon()
            lost += [p for p in polygon_parts(field.polygon - crop) if p.area > _SMALLEST_M2]
            if crop.is_empty:
                skipped.append(Skipped(field.name, "hedges and ways leave no room for it"))
                self.plots.areas[index] = Polygon()
                continue
            area_ha = (
                field.area_ha if crop is field.polygon else field.area_ha * crop.area / field.polygon.area
            )
            fields.append(replace(field, id=len(fields) + 1, polygon=crop, area_ha=area_ha))
            middle, inward = complex(gaps[0].middle[0]), complex(gaps[0].inward[0])
            gates.append(Gate(len(fields), middle.real, middle.imag, inward.real, inward.imag))
            aprons += [(index, gap.aprons(MARGIN_M)[0]) for gap in gaps]
            gravel += [gap.boxes(-APRON_M, 0, GATE_M)[0] for gap in gaps]
        if not fields:
            raise ValueError("hedges leave no room for any field")
        cleared = shapely.STRtree([*self.ways, *(apron for _, apron in aprons)])
        obstacles = polygon_parts([without(each, touching(cleared, each)) for each in layout.obstacles])
        surfaces = [
            Surface(kind, polygon)
            for kind, polygons in (("grass", lost), ("grass_lane", self.ways), ("gravel", gravel))
            for polygon in polygons
        ]
        return replace(
            layout,
            fields=tuple(fields),
            gates=tuple(gates),
            surfaces=(*layout.surfaces, *surfaces),
            obstacles=(*obstacles, *self.plots.hedges(aprons)),
            skipped=(*layout.skipped, *skipped),
            notes=(*layout.notes, *self._notes(fields)),
            zones=_zones_without(layout.zones, [*grown(lost, GROUND_M), *cleared.geometries]),
        )

    @staticmethod
    def _crop(field: Area, plot: Area) -> Area:
        crop = repaired(field & plot)
        if field.area - crop.area < 1e-3:
            return field
        return as_area(part for part in polygon_parts(crop) if part.area > _SMALLEST_M2)

    def _notes(self, fields: list[Field]) -> Iterator[str]:
        before_ha = sum(field.area_ha for field in self.layout.fields)
        lost_ha = before_ha - sum(field.area_ha for field in fields)
        yield f"Every field is enclosed. Hedges, aprons and ways took {lost_ha:,.2f} of {before_ha:,.2f} ha."
        if self.ways:
            yield f"Ways cleared to fields that others hem in: {len(self.ways):,}."
        if dropped := len(self.layout.fields) - len(fields):
            yield f"Fields too small to enclose: {dropped:,}. The others were numbered afresh."


def _zones_without(zones: Array | None, changed: list[Polygon]) -> Array | None:
    """A layout's own map of zones, which leaves the changed ground to the polygons."""
    if zones is None:
        return None
    grid = RasterGrid(zones.shape[0], zones.shape[1], GROUND_M, GROUND_M)
    cells = topmost(all_touched(changed, grid)).cells(grid, 0, grid.rows)
    return np.where(cells > 0, NO_ZONE, zones).astype(np.uint8)
