import numpy as np
from acres_env import fieldwork

best = fieldwork.tillage_optimum_theta("silt_loam")
seedbed = fieldwork.tillage_surface("tine", 0.15, 2.2, "silt_loam", best)
print(seedbed.clod_m, seedbed.rise_m)  # 0.0132 and 0.0375

speeds = np.array([[1.0], [2.0], [4.0]])
print(fieldwork.tillage_clod_diameter_m("disc", speeds, ["sand", "clay"], 0.3).shape)  # (3, 2)

from PIL import Image

from acres_env import FarmState
from acres_env.render.relief import shade

farm = FarmState("tile")
x, y = farm.world.patch_xy[3000]
farm.till(x, y, heading=0.4, length=6)
farm.spoil(x + 2, y - 3, farm.dig(x - 2, y - 3))
relief = farm.relief(x - 5, y - 5, x + 5, y + 5)
Image.fromarray(shade(relief)).save("relief.png")
