"""Time each interface and each way of scaling against its own baseline, in turn.

python benchmarks/interfaces.py [threads batch state single sb3 ppo world start image]
"""

import dataclasses
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import Any

import gymnasium as gym
import numpy as np
import shapely

import acres_env
from acres_env.farm.memory.records import PAGE_BYTES
from acres_env.policies.actors import make_actor
from acres_env.policies.throughput import FORWARD, SEED, make_batch, record_drive, replay_rate
from acres_env.world.build import build_world
from acres_env.world.lattice import PATCH_X_M

TASKS, DRIVERS, STEPS = ("scout", "harvest"), ("pretrained", FORWARD), 300
SPAWN = multiprocessing.get_context("spawn")


def compare(title: str, ours: Callable[[], float], baseline: Callable[[], float], rounds: int = 5) -> None:
    pairs = [(ours(), baseline()) for _ in range(rounds)]
    first, second = (median(rates) for rates in zip(*pairs, strict=True))
    print(
        f"{title}: {first:,.0f} against {second:,.0f} a second, ratio {median(a / b for a, b in pairs):.2f}",
        flush=True,
    )


def replayer(task: str, count: int, driver: str, **settings: Any) -> Callable[[], float]:
    envs = make_batch(task, count, **settings)
    drive = record_drive(envs, driver, STEPS)
    return lambda: replay_rate(envs, drive)


def _half(task: str, driver: str, barrier: Any) -> float:
    replay = replayer(task, 512, driver)
    barrier.wait()
    return median(replay() for _ in range(5))


def threads() -> None:
    for task in TASKS:
        for driver in DRIVERS:
            compare(
                f"{task}, {driver}, two threads against one",
                replayer(task, 1024, driver, threads=2),
                replayer(task, 1024, driver),
            )
            with SPAWN.Manager() as manager, ProcessPoolExecutor(2, SPAWN) as pool:
                barrier = manager.Barrier(2)
                print(
                    f"  two processes: {sum(pool.map(_half, [task] * 2, [driver] * 2, [barrier] * 2)):,.0f}"
                )


def _peak_gib(driver: str) -> float:
    record_drive(make_batch("scout", 16_384), driver, STEPS)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def batch() -> None:
    for driver in DRIVERS:
        with ProcessPoolExecutor(1, SPAWN) as pool:
            print(f"scout, {driver}, 16,384 envs: peak {pool.submit(_peak_gib, driver).result():.2f} GiB")
    for task in TASKS:
        compare(
            f"{task}, 16,384 against 1,024", replayer(task, 16_384, FORWARD), replayer(task, 1024, FORWARD), 2
        )


def _state_bytes(simulation: Any) -> float:
    """For each environment: the pages in use, with their directories, and the records."""
    pool = simulation.shards[0].pool.arrays
    pages = (len(pool.words) - pool.cursor[0].free) * PAGE_BYTES
    records = pool.farms, pool.remaining_per_page, simulation.episodes, simulation.vehicles, simulation.stats
    return (pages + sum(each.nbytes for each in records)) / simulation.slots


def state() -> None:
    for task in ("harvest", "till"):
        env = gym.make(acres_env.TASK_IDS[task]).unwrapped
        field = min(map(env.world.field, env.field_pool), key=lambda field: abs(field.area_ha - 3))
        observation, _ = env.reset(seed=SEED, options={"field": field.id})
        actor, ended = make_actor("planner", env.simulation), False
        while not ended:
            observation, _, terminated, truncated, info = env.step(actor(observation[None])[0])
            ended = terminated or truncated
        state_mb = _state_bytes(env.simulation) / 1e6
        print(f"{task}, {field.area_ha:.2f} ha, {info['done_share']:.1%} done: {state_mb:.2f} MB")


def single() -> None:
    def rate(task_id: str, actions: Any = None) -> Callable[[], float]:
        env = gym.make(task_id)
        env.action_space.seed(SEED)
        actions = [env.action_space.sample() for _ in range(20_000)] if actions is None else actions

        def run() -> float:
            started_s = time.perf_counter()
            env.reset(seed=SEED)
            for action in actions:
                if any(env.step(action)[2:4]):
                    env.reset()
            return len(actions) / (time.perf_counter() - started_s)

        return run

    for task in TASKS:
        actions = record_drive(make_batch(task, 1, autoreset_mode="SameStep"), "pretrained", 20_000).actions[
            :, 0
        ]
        compare(
            f"{task}, gym.make against CartPole-v1",
            rate(acres_env.TASK_IDS[task], actions),
            rate("CartPole-v1"),
        )


def sb3() -> None:
    for task in TASKS:
        venv = acres_env.envs.make_sb3(task, 1024, num_threads=1)
        actions = record_drive(make_batch(task, 1024, autoreset_mode="SameStep"), "pretrained", STEPS).actions

        def run(venv: Any = venv, actions: Any = actions) -> float:
            started_s = time.perf_counter()
            venv.seed(SEED)
            venv.reset()
            for row in actions:
                venv.step(row)
            return STEPS * 1024 / (time.perf_counter() - started_s)

        compare(f"{task}, SB3 against Gymnasium", run, replayer(task, 1024, "pretrained"))


def ppo() -> None:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecEnvWrapper

    class Frozen(VecEnvWrapper):
        """Does nothing, with the same spaces."""

        def reset(self) -> Any:
            self.result = self.venv.reset(), np.zeros(256, np.float32), np.zeros(256, bool), [{}] * 256
            return self.result[0]

        def step_async(self, actions: Any) -> None:
            pass

        def step_wait(self) -> Any:
            return self.result

    def rate(venv: Any) -> Callable[[], float]:
        network = {"net_arch": [128, 64], "activation_fn": torch.nn.ReLU}
        model = PPO(
            "MlpPolicy", venv, n_steps=64, batch_size=2048, n_epochs=3, policy_kwargs=network, seed=SEED
        )
        model.learn(16_384)

        def run() -> float:
            started_s = time.perf_counter()
            model.learn(3 * 16_384, reset_num_timesteps=False)
            return 3 * 16_384 / (time.perf_counter() - started_s)

        return run

    torch.set_num_threads(1)
    for task in TASKS:
        real, idle = (acres_env.envs.make_sb3(task, 256, num_threads=1) for _ in range(2))
        compare(f"{task}, PPO against PPO on nothing", rate(real), rate(Frozen(idle)))


def image() -> None:
    """Whether a CNN learns from the image: the vector's ground readings are taken away."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    config = {"sensors": {"near": [], "far": [], "image_pixels": 40}, "episode.longest_s": 60}
    venv = acres_env.envs.make_sb3("till", 64, observation="image", config=config, num_threads=1)
    network = {"features_extractor_kwargs": {"cnn_output_dim": 64}, "net_arch": [64], "log_std_init": -0.5}
    model = PPO(
        "MultiInputPolicy",
        VecNormalize(venv, norm_obs=False),
        5e-4,
        32,
        256,
        2,
        0.95,
        policy_kwargs=network,
        seed=SEED,
    )
    for _ in range(8):
        model.learn(20_480, reset_num_timesteps=False)
        returns = [episode["r"] for episode in model.ep_info_buffer]
        print(
            f"{model.num_timesteps:,} steps: mean return {np.mean(returns):.1f}",
            flush=True,
        )


def _ten_times(small: acres_env.World) -> acres_env.World:
    """The world ten times over, side by side."""
    layout, step_m = small.layout, PATCH_X_M * 200 * np.ceil(small.size_m[0] / (PATCH_X_M * 200))

    def copies(items: Any, key: str | None) -> list[Any]:
        def moved(item: Any, east_m: float) -> Any:
            shape = shapely.transform(
                getattr(item, key) if key else item, lambda xy: xy + np.array([east_m, 0])
            )
            return dataclasses.replace(item, **{key: shape}) if key else shape

        return [moved(item, copy * step_m) for copy in range(10) for item in items]

    fields = [
        dataclasses.replace(field, id=number)
        for number, field in enumerate(copies(layout.fields, "polygon"), 1)
    ]
    parts = {"places": "land", "surfaces": "polygon", "obstacles": None, "soil_units": "polygon"}
    changes = {name: tuple(copies(getattr(layout, name), key)) for name, key in parts.items()}
    size_m, heights_m = (10 * step_m, small.size_m[1]), np.tile(layout.heights_m, 11)
    return build_world(
        dataclasses.replace(layout, size_m=size_m, fields=tuple(fields), heights_m=heights_m, **changes)
    )


def world() -> None:
    small = acres_env.load_world("county")
    with tempfile.TemporaryDirectory() as folder:
        _ten_times(small).save(folder)
        large = acres_env.load_world(folder)
        for task in TASKS:
            title = f"{task}, ten times the county against the county"
            compare(
                f"{title}, step", *(replayer(task, 1024, "pretrained", world=each) for each in (large, small))
            )
            batches = [make_batch(task, 1024, world=each) for each in (large, small)]

            def resets(envs: Any) -> float:
                started_s = time.perf_counter()
                for _ in range(10):
                    envs.reset()
                return 10_240 / (time.perf_counter() - started_s)

            compare(f"{title}, reset", *(lambda envs=envs: resets(envs) for envs in batches))
            for envs in batches:
                record_drive(envs, FORWARD, 100)
            print(
                f"{title}, kB an environment:",
                *(round(_state_bytes(envs.simulation) / 1e3, 1) for envs in batches),
            )


def start() -> None:
    code = "import gymnasium as g, acres_env; e = g.make('Acres/Harvest-v0'); e.reset(); e.step([0, 1, 1])"
    with tempfile.TemporaryDirectory() as folder:
        caches = {"NUMBA_CACHE_DIR": f"{folder}/numba", "ACRES_CACHE_DIR": f"{folder}/worlds"}
        for title in ("cold", "warm", "warm", "warm"):
            started_s = time.perf_counter()
            subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | caches)
            print(f"start to first step, {title}: {time.perf_counter() - started_s:.1f} s", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or [
        "threads",
        "batch",
        "state",
        "single",
        "sb3",
        "ppo",
        "world",
        "start",
        "image",
    ]:
        globals()[name]()
