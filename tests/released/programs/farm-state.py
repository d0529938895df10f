from acres_env import FarmState

farm = FarmState("tile")
x, y = farm.world.patch_xy[3000]
print(farm.wheel(x, y, heading=0.3))  # m2 newly crushed
print(farm.cut(x + 5, y, heading=0.0))  # kg taken
print(farm.field_stats(farm.query(x, y).field))

farm = FarmState("tile", date="05-10")
field = next(field for field in farm.world.fields if field.crop == "empty")
x, y = field.polygon.representative_point().coords[0]

farm.till(x, y, 0, length=20)
farm.drill(x, y, 0, length=20, crop="soybean")
farm.advance(days=25)
print(farm.field_stats(field.id).emergence)
farm.spray(x, y, 0, length=20)
while farm.field_stats(field.id).growth < 1:
    farm.set_wetness(0.55, field.id)
    farm.advance(days=10)
print(farm.date, sum(farm.cut(x + 0.5 * step, y, 0) for step in range(-21, 22)), "kg")

farm.save("spring")
assert FarmState.load("spring", "tile").digest() == farm.digest()

import gymnasium as gym

env = gym.make("Acres/Harvest-v0", world="tile").unwrapped
env.reset(seed=0)
snapshot = env.snapshot()

search = gym.make_vec("Acres/Harvest-v0", num_envs=64, world="tile").unwrapped
observations = search.restore(snapshot)  # One episode in every slot; `slots=` picks some.
