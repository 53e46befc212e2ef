"""Two population searches. `cost` takes a whole population, (members, dimensions), at once."""

import math
from collections.abc import Callable

import numpy as np

Cost = Callable[[np.ndarray], np.ndarray]

DISCOVERY_RATE = 0.25
LEVY_EXPONENT = 1.5
LEVY_SIGMA = (
    math.gamma(1 + LEVY_EXPONENT)
    * math.sin(math.pi * LEVY_EXPONENT / 2)
    / (math.gamma((1 + LEVY_EXPONENT) / 2) * LEVY_EXPONENT * 2 ** ((LEVY_EXPONENT - 1) / 2))
) ** (1 / LEVY_EXPONENT)


def _keep_better(cost: Cost, kept: np.ndarray, costs: np.ndarray, tried: np.ndarray) -> None:
    tried_costs = cost(tried)
    better = tried_costs < costs
    kept[better], costs[better] = tried[better], tried_costs[better]


def cuckoo_search(cost: Cost, size: tuple[int, int], bound: float, rounds: int, rng: np.random.Generator) -> np.ndarray:
    """Yang and Deb (2009), with Mantegna's Lévy steps and Mao's falling step factor."""
    nests = rng.uniform(-bound, bound, size)
    costs = cost(nests)
    for factor in np.geomspace(0.6, 0.01, rounds):
        flights = rng.normal(0, LEVY_SIGMA, size) / np.abs(rng.normal(size=size)) ** (1 / LEVY_EXPONENT)
        _keep_better(
            cost, nests, costs, np.clip(nests + factor * flights * (nests - nests[costs.argmin()]), -bound, bound)
        )
        discovered = rng.random(size) < DISCOVERY_RATE
        drift = rng.random((size[0], 1)) * (rng.permutation(nests) - rng.permutation(nests))
        _keep_better(cost, nests, costs, np.clip(nests + discovered * drift, -bound, bound))
    return np.asarray(nests[costs.argmin()])


def particle_swarm(
    cost: Cost, size: tuple[int, int], bound: float, rounds: int, rng: np.random.Generator
) -> np.ndarray:
    """Kennedy and Eberhart (1995), with Clerc's constriction constants."""
    places, speeds = rng.uniform(-bound, bound, size), np.zeros(size)
    bests, costs = places.copy(), cost(places)
    for _ in range(rounds):
        pull = rng.random(size) * (bests - places) + rng.random(size) * (bests[costs.argmin()] - places)
        speeds = np.clip(0.7298 * speeds + 1.49618 * pull, -bound / 2, bound / 2)
        places = np.clip(places + speeds, -bound, bound)
        _keep_better(cost, bests, costs, places)
    return np.asarray(bests[costs.argmin()])
