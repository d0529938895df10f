import gymnasium as gym
from PIL import Image

import acres_env

env = gym.make("Acres/Harvest-v0", world="tile", render_mode="rgb_array")
env.reset(seed=0)
close_up = env.render()  # uint8 (512, 512, 3)

env.unwrapped.viewer.view = "field"
env.unwrapped.viewer.size = (1200, 800)
Image.fromarray(env.render()).save("field.png")

batch = gym.make_vec("Acres/Scout-v0", 256, world="tile", render_mode="rgb_array")
batch.reset(seed=0)
first, last = batch.render([0, 255])  # Without a list: a frame for every slot.

from acres_env.policies.evaluation import evaluate
from acres_env.policies.report import write_report

results = evaluate("scout", "random", world="tile", split="val")
write_report("report.html", results, "random", world="tile")
