"""Chooses where to continue a run next, to find the reply at which a metric's mean jumps.

Point k keeps the run's first k replies. The model is one step: one mean before some reply and another from it on, with
a common variance. It only steers. What it picks is tested on continuations that it has never seen.

Each round continues the run from the median of the posterior over that reply. The search ends when one reply
has 97% of the posterior, or its share of the continuations is used. It tests one reply if that has 80%, or if
there are fewer than 16 pairs to share, and otherwise two. It tests none if those have under 40%.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.results.store.forks import Ending

AT_ONCE = 4
AT_THE_START = 8
"""Twice as many are drawn before the outcome is called likely from the start."""
TYPICAL = 0.5
"""In standard deviations from the start's mean. For a rate, that is a chance of 0.8 or more."""
SEARCH_SHARE, USUAL_SHARE = 0.6, 0.8
"""Of the continuations that may be used: the most for the search, and about what a search and its test take."""
SURE, ENOUGH_ALONE, WORTH_A_TEST = 0.97, 0.8, 0.4
"""Of the posterior: to stop searching, to test one reply and not two, and to test any."""
FEWEST_PAIRS = 8
"""With fewer, a test of a rate could hardly pass."""


@dataclass(frozen=True)
class Step:
    """Without an `ending`, continue `times` times from the one point. With one, test the replies that end `points`."""

    points: Sequence[int] = ()
    times: int = 0
    ending: Ending | None = None


FIRST_STEP = Step([0], AT_THE_START)


def next_step(
    values: Mapping[int, Sequence[float]], outcome: float, replies: int, used: int, most: int
) -> Step:
    """`values` are by point. `used` also counts the continuations that gave none."""
    start = np.array(values[0])
    if values.keys() == {0}:
        too_few = len(start) < 2
        if too_few or abs(outcome - start.mean()) <= TYPICAL * start.std() + 1e-12 * abs(outcome):
            return FIRST_STEP if used == AT_THE_START else Step(ending="undefined" if too_few else "likely")
    chances = posterior(values, outcome, replies)
    if chances.max() < SURE and used + AT_ONCE <= most * SEARCH_SHARE:
        return Step([_dividing(chances)], AT_ONCE)
    pairs = round(most * (1 - SEARCH_SHARE)) // 2
    alone = chances.max() >= ENOUGH_ALONE or pairs < 2 * FEWEST_PAIRS
    likeliest = np.argsort(-chances, kind="stable")[: 1 if alone else 2]
    if chances[likeliest].sum() < WORTH_A_TEST:
        return Step(ending="gradual")
    return Step(sorted(int(reply) + 1 for reply in likeliest), pairs // len(likeliest), "tested")


def posterior(values: Mapping[int, Sequence[float]], outcome: float, replies: int) -> NDArray[np.float64]:
    """For each reply, the chance that the step is there. The run itself is one value at the last point."""
    points = np.array([*(point for point, some in values.items() for _ in some), replies])
    found = np.array([*(value for some in values.values() for value in some), outcome])
    found = (found - found.mean()) / (found.std() or 1)
    before = np.cumsum(np.bincount(points))[:-1]
    total = np.cumsum(np.bincount(points, found))[:-1]
    after = len(found) - before
    # Two more values with the overall spread keep a few that happen to agree from settling it.
    residual = (found**2).sum() - total**2 * (1 / before + 1 / after) + 2
    logs = -np.log(residual) * len(found) / 2 - np.log(before * after) / 2
    weights = np.exp(logs - logs.max())
    chances: NDArray[np.float64] = weights / weights.sum()
    return chances


def _dividing(chances: NDArray[np.float64]) -> int:
    """The point that comes nearest to having half of the posterior on each side."""
    return int(np.abs(np.cumsum(chances) - 0.5)[:-1].argmin()) + 1
