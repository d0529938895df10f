"""What tillage, drilling, spraying, tyres and digging leave on the ground.

From Python, each function takes numbers or arrays, which broadcast. A soil is a class id such as
"silt_loam" or its index, and a pattern is a `TillagePattern` or its name. From compiled code, each
takes numbers, and a soil is a row of `soil_table()`.
"""

from acres_env.fieldwork import ageing, profiles, tillage
from acres_env.fieldwork.arguments import public
from acres_env.fieldwork.tillage import TillagePattern, TillageSurface

__all__ = [
    "TillagePattern",
    "TillageSurface",
    "clod_height",
    "disc_pattern",
    "drill_pattern",
    "emergence_share",
    "soil_reflectance_ratio",
    "spoil_cone_radius_m",
    "spoil_volume_m3",
    "spray_film_m",
    "tillage_clod_diameter_m",
    "tillage_optimum_theta",
    "tillage_surface",
    "tine_pattern",
    "tread_pattern",
    "tread_pitch_m",
    "tread_print_depth_m",
    "turned_soil_saturation",
]

tillage_optimum_theta = public(tillage.tillage_optimum_theta)
tillage_clod_diameter_m = public(tillage.tillage_clod_diameter_m)
tillage_surface = public(tillage.tillage_surface)
spoil_volume_m3 = public(tillage.spoil_volume_m3)
spoil_cone_radius_m = public(tillage.spoil_cone_radius_m)

soil_reflectance_ratio = public(ageing.soil_reflectance_ratio)
turned_soil_saturation = public(ageing.turned_soil_saturation)
spray_film_m = public(ageing.spray_film_m)
emergence_share = public(ageing.emergence_share)

tread_pitch_m = public(profiles.tread_pitch_m)
tread_print_depth_m = public(profiles.tread_print_depth_m)
tine_pattern = public(profiles.tine_pattern)
disc_pattern = public(profiles.disc_pattern)
drill_pattern = public(profiles.drill_pattern)
tread_pattern = public(profiles.tread_pattern)
clod_height = public(profiles.clod_height)
