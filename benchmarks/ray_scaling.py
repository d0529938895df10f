"""Time one evaluation in this process, and on local Ray clusters of one and two workers."""

import functools
import time

from acres_env.envs.simulation import Simulation
from acres_env.policies import cluster, evaluation

EPISODES = evaluation.episode_list(Simulation("harvest", split="val").field_pool, 2)


def timed(run_episodes):
    """The seconds and the rows. Short episodes first let each worker load its kernels."""
    run = functools.partial(run_episodes, "harvest", "pretrained", EPISODES)
    run(config={"episode.longest_s": 200})
    start_s = time.perf_counter()
    rows = run()
    return time.perf_counter() - start_s, rows


if __name__ == "__main__":
    alone_s, expected = timed(evaluation.run_episodes)
    print(f"{len(EPISODES)} episodes, {2 * sum(row['time_s'] for row in expected):,.0f} steps\n")
    print(f"| Where | Seconds | Start-up, s |\n|---|---|---|\n| One process | {alone_s:.1f} | |")
    for workers in (1, 2):
        start_s = time.perf_counter()
        with cluster.connect("local", num_cpus=workers):
            starting_s = time.perf_counter() - start_s
            seconds, rows = timed(cluster.run_episodes)
        assert rows == expected
        print(f"| Ray workers: {workers} | {seconds:.1f} | {starting_s:.1f} |")
