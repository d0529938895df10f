"""Random numbers that belong to an episode: SplitMix64."""

import numpy as np

from acres_env.compiled.jit import inline
from acres_env.compiled.records import U64
from acres_env.envs.records import Episode
from acres_env.typing import Array

_STEP, _FIRST, _SECOND = (np.uint64(n) for n in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@inline
def mixed(bits: U64) -> U64:
    bits = np.multiply(bits ^ bits >> np.uint64(30), _FIRST)
    bits = np.multiply(bits ^ bits >> np.uint64(27), _SECOND)
    return bits ^ bits >> np.uint64(31)


@inline
def draw_bits(episode: Episode) -> U64:
    episode.random = np.add(episode.random, _STEP)
    return mixed(episode.random)


@inline
def draw(episode: Episode) -> float:
    """From 0 up to 1."""
    return int(draw_bits(episode) >> np.uint64(11)) * 2.0**-53


@inline
def draw_within(episode: Episode, ends: Array) -> float:
    return float(ends[0] + draw(episode) * (ends[1] - ends[0]))


@inline
def draw_index(episode: Episode, count: int) -> int:
    return int(draw(episode) * count)
