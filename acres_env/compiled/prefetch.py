"""A queue of cache lines to fetch, a few at a time.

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
def enqueue(queue: PrefetchQueue, base: int, offsets: Lanes) -> None:
    """Add eight addresses, `offsets` times 8 bytes beyond `base`."""
    at = queue.last & _ENTRIES - 1
    queue.bases[at] = base
    store(queue.offsets, at * LANES, words(offsets))
    queue.last += 1
    # A prefetch waits for its address to be translated. Made together here, those waits overlap.
    prefetch(base + 8 * lane(words(offsets), 0))
    prefetch(base + 8 * lane(words(offsets), LANES - 1))


@inline
def drain(queue: PrefetchQueue) -> None:
    """Fetch the oldest eight, if there are any."""
    if queue.first < queue.last:
        at = queue.first & _ENTRIES - 1
        base = queue.bases[at]
        for place in range(LANES):
            prefetch(base + 8 * queue.offsets[at * LANES + place])
        queue.first += 1
