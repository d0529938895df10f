"""Random numbers that belong to an episode: SplitMix64."""

import numpy as np

from acres_env.compiled.jit import inline
from acres_env.compiled.records import U64
from acres_env.envs.records import Episode
from acres_env.typing import Array

_STEP, _FIRST, _SECOND = (np.uint64(n) for n in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@inline
def splitmix64(bits: U64) -> U64:
    bits = np.multiply(bits ^ bits >> np.uint64(30), _FIRST)
    bits = np.multiply(bits ^ bits >> np.uint64(27), _SECOND)
    return bits ^ bits >> np.uint64(31)


@inline
def random_bits(episode: Episode) -> U64:
    episode.rng_state = np.add(episode.rng_state, _STEP)
    return splitmix64(episode.rng_state)


@inline
def uniform(episode: Episode) -> float:
    """From 0 up to 1."""
    return int(random_bits(episode) >> np.uint64(11)) * 2.0**-53


@inline
def uniform_between(episode: Episode, ends: Array) -> float:
    return float(ends[0] + uniform(episode) * (ends[1] - ends[0]))


@inline
def random_index(episode: Episode, count: int) -> int:
    return int(uniform(episode) * count)
