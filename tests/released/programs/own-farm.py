from pathlib import Path

import shapely

from acres_env.world.geography import to_lonlat, write_geojson
from acres_env.world.importing.importer import import_world

Path("home.wkt").write_text(
    "POLYGON ((5.660 51.980, 5.662 51.980, 5.662 51.981, 5.660 51.981, 5.660 51.980))"
)
world = import_world("home.wkt", crop="potato")
world.save("home-farm")

outline = world.field(1).polygon
print(to_lonlat(world, outline.centroid))
track = shapely.LineString([outline.bounds[:2], outline.centroid])
write_geojson(world, [(track, {"kind": "track"})], "track.geojson")
