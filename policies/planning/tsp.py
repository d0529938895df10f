"""The cheapest order in which to visit a few points."""

import math

from acres_env.compiled.jit import device_function, kernel
from acres_env.typing import Array


@device_function
def best_tour(legs: Array, wanted: int, tours: Array) -> tuple[int, float]:
    """The first point and the cost of the cheapest open path through the points whose bits are `wanted`.

    `legs[a, b]` is the cost from a to b, and its last row the cost from the start. `tours[s, a]` becomes
    the least cost of visiting all of the set s, beginning at its member a (Held and Karp).
    """
    points, subset = tours.shape[1], 0
    while subset != wanted:
        subset = subset - wanted & wanted
        for first in range(points):
            rest = subset & ~(1 << first)
            least = 0.0 if subset == 1 << first else math.inf
            for second in range(points if rest != subset else 0):
                if rest >> second & 1:
                    least = min(least, legs[first, second] + tours[rest, second])
            tours[subset, first] = least
    best, best_cost = 0, math.inf
    for first in range(points):
        cost = legs[len(legs) - 1, first] + tours[wanted, first]
        if cost < best_cost:
            best, best_cost = first, cost
    return best, best_cost


@kernel
def tour_cost(legs: Array, wanted: int, tours: Array) -> float:
    return best_tour(legs, wanted, tours)[1]
