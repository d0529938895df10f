"""Frames per CPU second while the planner harvests: python docs/scripts/frame_rate.py [WORLD]

It draws after every step on the world's median and largest field.
"""

import sys
import time

from acres_env.envs.simulation import Simulation
from acres_env.envs.viewer.viewer import VIEWS, Viewer
from acres_env.policies.actors import load_policy
from acres_env.policies.rollout import Playback

WARM_UP_STEPS, FRAMES = 1000, 300

simulation = Simulation("harvest", world=sys.argv[1] if sys.argv[1:] else "county", split="all")
fields = sorted(map(simulation.world.field, simulation.field_pool), key=lambda field: field.area_ha)
for field in (fields[len(fields) // 2], fields[-1]):
    playback = Playback(simulation, load_policy("planner", "harvest"), [0], [field.id])
    list(playback.run(WARM_UP_STEPS))
    for view in VIEWS:
        viewer, times_s = Viewer(simulation), []
        viewer.view = view
        viewer.frame()  # Loads the kernels and makes the textures.
        viewer = Viewer(simulation)
        viewer.view = view
        for _ in playback.run(playback.steps + FRAMES):
            started_s = time.process_time()
            viewer.frame()
            times_s.append(time.process_time() - started_s)
        rate = len(times_s) / sum(times_s)
        print(f"{field.area_ha:6.1f} ha {view:6} {rate:4.0f} frames/s; first: {times_s[0] * 1000:.0f} ms")
