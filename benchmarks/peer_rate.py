"""Print a peer simulator's steps per second on one thread. `peers.py` runs this among the peers.

Usage: peer_rate.py LIBRARY TASK ENVIRONMENTS SECONDS
"""

import sys
import time

import gymnasium
from gymnasium.vector.utils import batch_space


def main(library: str, task: str, count: int, seconds: float) -> None:
    if library == "envpool":
        import envpool

        envs = envpool.make_gymnasium(task, num_envs=count, num_threads=1)
        space = batch_space(getattr(envs, "single_action_space", envs.action_space), count)
    else:
        envs = gymnasium.make_vec(f"{library}:{task}", count, vectorization_mode="sync")
        space = envs.action_space
    space.seed(0)
    actions = [space.sample() for _ in range(200)]
    envs.reset()
    envs.step(actions[0])
    steps, started_s = 0, time.perf_counter()
    while time.perf_counter() - started_s < seconds:
        envs.step(actions[steps % len(actions)])
        steps += 1
    print(steps * count / (time.perf_counter() - started_s))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
