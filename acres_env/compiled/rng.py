"""SplitMix64 random numbers. The state is one word in a record, so it is copied along with an episode."""

from typing import Protocol

import numpy as np

from acres_env.compiled.jit import inline
from acres_env.compiled.records import U64
from acres_env.typing import Array

GAMMA = np.uint64(0x9E3779B97F4A7C15)  # What each draw adds to the state.
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class Generator(Protocol):
    rng_state: U64


@inline
def splitmix64(bits: U64) -> U64:
    """Hash a word, or an array of them."""
    bits = np.multiply(bits ^ bits >> np.uint64(30), _FIRST)
    bits = np.multiply(bits ^ bits >> np.uint64(27), _SECOND)
    return bits ^ bits >> np.uint64(31)


@inline
def to_uniform(bits: U64) -> U64:
    """From 0 up to 1, out of the top 53 bits, which are all that a float holds."""
    return (bits >> np.uint64(11)) * 2.0**-53


@inline
def random_bits(generator: Generator) -> U64:
    generator.rng_state = np.add(generator.rng_state, GAMMA)
    return splitmix64(generator.rng_state)


@inline
def uniform(generator: Generator) -> float:
    return float(to_uniform(random_bits(generator)))


@inline
def uniform_between(generator: Generator, ends: Array) -> float:
    return float(ends[0] + uniform(generator) * (ends[1] - ends[0]))


@inline
def random_index(generator: Generator, count: int) -> int:
    return int(uniform(generator) * count)
