from acres_env.world.crops import crop_table, degree_days

crops = crop_table({"corn": {"yield_kg_m2": 1.3}})
daily = degree_days(16, 28, crops["base_c"], crops["cap_c"])
print(daily, crops["maturity_gdd_c"] / daily)  # 12, 12 and 15 a day: ripe on days 117, 92 and 87

from acres_env.world.tractor_file import write_tractor_json

write_tractor_json("tractor.json")

from acres_env.vehicle.tyres import tyre_contact
from acres_env.world import soils

soil, surface = soils.soil_table()[soils.SOIL_CLASSES.index("silt_loam")], soils.surface_table()[0]
water = soils.presets()["silt_loam"]
for wetness in (0, 0.35, 0.7, 1):
    theta = soils.theta_at_wetness(wetness, water.wilting, water.saturated)
    _, _, sinkage_m, firm, sinking, grip = tyre_contact(soil, surface, theta, 0, False, 19_400, 0.65, 1.81)
    print(f"{wetness} {100 * sinkage_m:.1f} {firm + sinking:.2f} {grip:.2f}")
