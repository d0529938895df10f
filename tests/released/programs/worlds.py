import acres_env

world = acres_env.load_world("tile")  # a built-in name, or a world's folder
field = world.field(world.field_ids("test")[0])
print(field.crop, field.area_ha, len(world.patch_xy))

x, y = world.patch_xy[world.patch_field == 21].T
print(world.zone_at(x, y), world.surface_at(x, y), world.height_at(x[0], y[0]))

from acres_env.world.brush import TerrainEditor
from acres_env.world.field_setup import FieldSetup

editor = TerrainEditor(world)
editor.stroke(21, "lower", [(x.mean(), y.mean())] * 10, radius_m=15)

setup = FieldSetup([{"field": 21, "crop": "potato", "soil": "loamy_sand", "wetness": 0.58}], editor.edits_m)
setup.save("my-setup")
world.with_setup("my-setup").save("wet-tile")
print(acres_env.load_world("wet-tile").field(21).crop)

from shapely import box

from acres_env.world.build import build_world
from acres_env.world.layout import Field, Layout, Place, Surface

land, plot = box(0, 0, 140, 140), box(20, 20, 120, 120)
layout = Layout(
    name="plot",
    size_m=(140, 140),
    places=(Place(land),),
    fields=(Field(1, "plot", plot, "soybean", "train", area_ha=1.0),),
    surfaces=(Surface("grass", land - plot),),
)
print(build_world(layout))
