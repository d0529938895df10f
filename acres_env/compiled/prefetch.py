"""A list of cache lines to fetch, a few at a time.

A processor drops prefetches when too many are under way, so the hot loops take turns to issue them.
"""

from typing import Annotated

import numpy as np

from acres_env.compiled.jit import inline
from acres_env.compiled.records import I64, Record
from acres_env.compiled.simd import LANES, Lanes, lane, prefetch, store, words
from acres_env.typing import Array

_ENTRIES = 64


class PrefetchQueue(Record):
    offsets: Annotated[Array, (np.uint32, _ENTRIES * LANES)]  # Eight for each entry, in units of 8 bytes.
    bases: Annotated[Array, (np.int64, _ENTRIES)]
    first: I64
    last: I64


@inline
def enqueue(wishes: PrefetchQueue, base: int, offsets: Lanes) -> None:
    """Add eight addresses, `offsets` times 8 bytes beyond `base`."""
    at = wishes.last & _ENTRIES - 1
    wishes.bases[at] = base
    store(wishes.offsets, at * LANES, words(offsets))
    wishes.last += 1
    # A prefetch waits for its address to be translated. Made together here, those waits overlap.
    prefetch(base + 8 * lane(words(offsets), 0))
    prefetch(base + 8 * lane(words(offsets), LANES - 1))


@inline
def drain(wishes: PrefetchQueue) -> None:
    """Fetch the oldest eight, if there are any."""
    if wishes.first < wishes.last:
        at = wishes.first & _ENTRIES - 1
        base = wishes.bases[at]
        for place in range(LANES):
            prefetch(base + 8 * wishes.offsets[at * LANES + place])
        wishes.first += 1
