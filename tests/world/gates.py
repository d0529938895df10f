"""A plain check of an enclosed layout, from its polygons alone."""

import shapely

HEADER_M = 6.1


def box(gate, from_m, to_m, width_m):
    """A rectangle on the gate's axis, which runs into the field."""
    ends = [(gate.x_m + along * gate.in_x, gate.y_m + along * gate.in_y) for along in (from_m, to_m)]
    return shapely.LineString(ends).buffer(width_m / 2, cap_style="flat")


def stretches(land, obstacles, width_m):
    """The separate stretches of ground in which a disc of this width can move."""
    blocked = shapely.union_all(obstacles.geometries[obstacles.query(land)])
    return shapely.get_parts((land - blocked).buffer(-width_m / 2, 4))


def faults(layout, header_m=HEADER_M):
    """Pairs of a field's id and what is wrong with its enclosure."""
    obstacles, fields = shapely.STRtree(layout.obstacles), shapely.STRtree([f.polygon for f in layout.fields])
    lands = shapely.get_parts([place.land for place in layout.places])
    drivable = [stretches(land, obstacles, header_m + 1) for land in lands]
    main = shapely.STRtree([max(parts, key=lambda part: part.area) for parts in drivable])
    found = []
    for field, gate in zip(layout.fields, layout.gates, strict=True):
        apron = box(gate, -14, -0.05, 10)
        parts = [core for part in shapely.get_parts(field.polygon) if (core := part.buffer(-10))]
        hedged = shapely.union_all(obstacles.geometries[obstacles.query(field.polygon, "dwithin", 3)])
        shell = shapely.union_all(
            shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(field.polygon)))
        )
        unhedged_m = (shell.buffer(2.2).boundary - hedged.buffer(0.05) - box(gate, -3, 15, 12)).length
        checks = {
            "the gate is off the boundary": field.polygon.boundary.distance(box(gate, 0, 0.01, 0.01)) < 0.1,
            "the apron is not clear": not (
                obstacles.query(apron, "intersects").size + fields.query(apron, "intersects").size
            ),
            "no straight way in": not obstacles.query(box(gate, -1, 12, header_m), "intersects").size,
            "the gate is cut off": main.query(box(gate, -7, -6, 1), "intersects").size,
            "a part is cut off": all(main.query(part, "intersects").size for part in parts),
            "the hedge has a gap": field.polygon.geom_type != "Polygon" or unhedged_m < 4,
            "a neighbour is too near": list(fields.query(field.polygon, "dwithin", 3.8)) == [field.id - 1],
        }
        found += [(field.id, fault) for fault, holds in checks.items() if not holds]
    return found
