"""Uniform noise on readings. It follows from the step's number, so observing twice gives the same."""

import math

import numpy as np
from pydantic import Field

from acres_env.checks import Settings
from acres_env.compiled.jit import device_function
from acres_env.compiled.rng import splitmix64
from acres_env.compiled.simd import LANES, floats, floor, iota, load, maximum, minimum, store, words
from acres_env.envs.records import Agent
from acres_env.typing import Array


class Section(Settings):
    noise: float = Field(default=0.0, ge=0, le=1)  # Its standard deviation.


@device_function
def add(agent: Agent, deviation: float, vector: Array, start: int, stop: int) -> None:
    """To a multiple of eight readings."""
    seed = splitmix64(agent.episode.noise_seed ^ np.uint64(agent.episode.steps << 8 | agent.number))
    for first in range(start, stop, LANES):
        # A 32-bit multiply-xorshift hash of each column's number, eight at a time.
        bits = (words(floor(iota() + first)) + words(seed)) * 0x7FEB352D
        bits = (bits ^ bits >> 15) * 0x846CA68B
        bits = (bits ^ bits >> 16) * 0x7FEB352D
        noise = (floats(bits >> 8) * 2.0**-23 - 1.0) * (deviation * math.sqrt(3))
        store(vector, first, minimum(maximum(load(vector, first) + noise, -1.0), 1.0))
