"""Bounds for repeated looks, by Lan and DeMets' O'Brien-Fleming spending function."""

import math
from functools import cache
from itertools import pairwise
from statistics import NormalDist

import numpy as np

ALPHA = 0.05
_FAR = 37.0  # A normal tail beyond this underflows.
_erfc = np.vectorize(math.erfc, otypes=[float])


def two_sided(z: float) -> float:
    return math.erfc(z / math.sqrt(2))


def critical(alpha: float) -> float:
    return min(_FAR, -NormalDist().inv_cdf(max(alpha / 2, 1e-305)))


@cache
def bounds(looks: tuple[int, ...], alpha: float, same_units: bool = False) -> tuple[float, ...]:
    """The z at each look such that a true null crosses one of them with probability alpha.

    The score is a Brownian motion over the fraction of repetitions. Its density among the studies
    that have not stopped is carried from look to look on a grid, by Simpson's rule.

    That does not hold if later looks measure the `same_units` again, as with wordings. Each look then gets only
    the error that is newly spent at it, which is valid however the looks depend on each other.
    """
    if len(looks) == 1:
        return (critical(alpha),)
    fractions = [n / looks[-1] for n in looks]
    spent = [2 * two_sided(critical(alpha / 2) / math.sqrt(fraction)) for fraction in fractions]
    if same_units:
        return tuple(critical(after - before) for before, after in pairwise([0, *spent]))
    steps = [math.sqrt(later - earlier) for earlier, later in pairwise([0, *fractions])]
    scores, mass, found = np.zeros(1), np.ones(1), []
    for look, (before, after) in enumerate(pairwise([0, *spent])):
        step, sd = steps[look], math.sqrt(fractions[look])
        # The bound lies between those that all of the error so far, and this look's alone, would give.
        low, high = critical(after), critical(after - before)
        while high - low > 1e-8:
            middle = (low + high) / 2
            crossing = mass @ _erfc((middle * sd - scores) / step / math.sqrt(2))
            low, high = (middle, high) if crossing > after - before else (low, middle)
        found.append(high)
        edge = high * sd
        intervals = 2 * min(1000, max(30, math.ceil(5 * edge / min(steps[look : look + 2]))))
        grid = np.linspace(-edge, edge, intervals + 1)
        weights = np.array([1, *[4, 2] * (intervals // 2 - 1), 4, 1]) * 2 * edge / intervals / 3
        kernel = np.exp(-(((grid[:, None] - scores) / step) ** 2) / 2) / step / math.sqrt(2 * math.pi)
        scores, mass = grid, weights * (kernel @ mass)
    return tuple(found)
