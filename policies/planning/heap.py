"""A binary min-heap of numbered items in an int64 array, whose item 0 holds the length."""

from acres_env.compiled.jit import device_function, inline
from acres_env.typing import Array

_ITEM_BITS = 26
_STEPS_PER_UNIT = 1024.0


@inline
def push(heap: Array, priority: float, item: int) -> None:
    entry = int(priority * _STEPS_PER_UNIT) << _ITEM_BITS | item
    heap[0] += 1
    place = heap[0]
    while place > 1 and heap[place >> 1] > entry:
        heap[place] = heap[place >> 1]
        place >>= 1
    heap[place] = entry


@device_function
def pop(heap: Array) -> int:
    """Remove the item with the least priority."""
    least, entry = heap[1], heap[heap[0]]
    heap[0] -= 1
    place, length = 1, heap[0]
    while 2 * place <= length:
        child = 2 * place + (heap[2 * place + 1] < heap[2 * place])
        if heap[child] >= entry:
            break
        heap[place], place = heap[child], child
    heap[place] = entry
    return int(least & (1 << _ITEM_BITS) - 1)
