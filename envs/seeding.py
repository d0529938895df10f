"""From users' seeds to the state of each episode's generator."""

import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from acres_env.typing import Array

Seeds: TypeAlias = int | Sequence[int | None] | Array | None
_STATE_TAG = 0xAC7E5  # Above a seed's lowest 64 bits, it says that these are one slot's generator state.


def checked_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise ValueError(f"a seed must be a non-negative integer, got {seed!r:.60}")
    return int(seed)


def slot_seeds(seed: int, count: int) -> list[int]:
    """For each slot of a batch with this seed, the seed that gives a single environment its episodes."""
    return [_STATE_TAG << 64 | state for state in seed_states(checked_seed(seed), count)[1].tolist()]


def seed_states(seeds: Seeds, count: int) -> tuple[Array, Array]:
    """Which of `count` slots get a seed, and their generators' states.

    One integer is spread over the slots, so that neighbouring seeds share no episodes.
    """

    def spread(seed: Any, size: int) -> Array:
        if checked_seed(seed) >> 64 == _STATE_TAG and size == 1:
            return np.array([seed % 2**64], np.uint64)
        return np.random.SeedSequence(int(seed)).generate_state(size, np.uint64)

    if seeds is None:
        return np.zeros(count, bool), np.zeros(count, np.uint64)
    if not isinstance(seeds, list | tuple | range | np.ndarray):
        return np.ones(count, bool), spread(seeds, count)
    if len(seeds) != count:
        raise ValueError(f"a list of seeds must have {count} entries, got {len(seeds)}")
    states = [0 if seed is None else spread(seed, 1)[0] for seed in seeds]
    return np.array([seed is not None for seed in seeds]), np.array(states, np.uint64)
