"""Random numbers for policies, which follow from the episode's seed and step, so from no slot or batch."""

import numpy as np

from acres_env.compiled.jit import kernel
from acres_env.compiled.rng import splitmix64
from acres_env.envs.simulation import Simulation
from acres_env.typing import Array, Table


@kernel
def _draw(episodes: Table, actions: Array) -> None:
    each = actions.size // len(episodes)
    flat = actions.flat
    for slot in range(len(episodes)):
        stream = splitmix64(~episodes[slot].noise_seed)
        for place in range(each):
            bits = splitmix64(stream ^ np.uint64(episodes[slot].steps * each + place))
            flat[slot * each + place] = (bits >> np.uint64(11)) * 2.0**-52 - 1


def uniform_draws(simulation: Simulation) -> Array:
    """From -1 up to 1, for each place of each row's action in this step."""
    draws = np.empty((simulation.rows, *simulation.action_space.shape))
    _draw(simulation.episodes, draws)
    return draws
