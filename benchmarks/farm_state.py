"""Time snapshots, saved states and replay after a short and a long drive. Prints a Markdown table."""

import itertools
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from acres_env import FarmState, load_world
from acres_env.farm.log import FarmLog

WORLD = load_world("tile")


def best_ms(call, repeats=3):
    """The first call compiles, and does not count."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def driven(steps, log):
    """A harvester that spirals outwards from the middle of the largest corn field."""
    env = gym.make("Acres/Harvest-v0", world=WORLD, config={"episode.log": log}).unwrapped
    field = max((field for field in WORLD.fields if field.crop == "corn"), key=lambda field: field.area_ha)
    middle = field.polygon.representative_point()
    env.reset(seed=0, options={"field": field.id, "pose": (middle.x, middle.y, 0.0)})
    for step in range(steps):
        env.step([-1.6 / np.sqrt(step / 4 + 3), -0.5 if step % 150 > 135 else 1.0, 1.0])
    return env


def measure(steps, folder):
    env, logged = driven(steps, False), driven(steps, True)
    batch = gym.make_vec("Acres/Harvest-v0", num_envs=1000, num_threads=1, world=WORLD).unwrapped
    snapshot, farm, log = env.snapshot(), env.farm, logged.log
    names = (folder / f"log{number}" for number in itertools.count())
    x, y, _ = env.pose
    return {
        "Pages of 256 bytes": len(snapshot.marks.places),
        "Stamps": len(log.stamps),
        "`snapshot()`": best_ms(env.snapshot),
        "`restore(snapshot)`": best_ms(lambda: env.restore(snapshot)),
        "One snapshot into 1,000 slots": best_ms(lambda: batch.restore(snapshot)),
        "`save`": best_ms(lambda: farm.save(folder / "state")),
        "`load`": best_ms(lambda: FarmState.load(folder / "state", WORLD)),
        "`statistics()`": best_ms(farm.statistics),
        "`relief` of 50 m x 50 m": best_ms(lambda: farm.relief(x - 25, y - 25, x + 25, y + 25)),
        "`log.replay()`": best_ms(log.replay),
        "`log.events()`": best_ms(log.events),
        "`log.save`": best_ms(lambda: log.save(next(names)), 1),
        "`FarmLog.load`": best_ms(lambda: FarmLog.load(folder / "log0")),
    }


with tempfile.TemporaryDirectory() as short, tempfile.TemporaryDirectory() as long:
    columns = measure(100, Path(short)), measure(10_000, Path(long))
print("| Milliseconds | 100 steps | 10,000 steps |\n|---|---|---|")
for name in columns[0]:
    cells = (f"{column[name]:,.0f}" if column[name] >= 10 else f"{column[name]:.2g}" for column in columns)
    print(f"| {name} | {' | '.join(cells)} |")
