"""Simulated studies whose truth is known."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from pipeline.results.statistics import power

DOSES = (1, 2, 4, 8)
SAMPLES = 3

Array = NDArray[np.float64]
Study = tuple[*tuple[Array, ...], float]
"""Each cell's values by study, repetition and perhaps sample, the baseline first. Then the truth."""
Draw = Callable[[np.random.Generator, tuple[int, int]], Study]


def shifted(skewed: bool, powered: bool) -> Draw:
    """Differences of sd 1 on top of a shared world. `powered` adds the effect that n pairs find 80% of the time."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> Study:
        effect = power.detectable(shape[1]) if powered else 0.0
        noise = rng.exponential(size=shape) - 1 if skewed else rng.normal(size=shape)
        world = rng.normal(size=shape)
        return world, world + effect + noise, effect

    return draw


def binary(level: float, baseline: float, correlation: float, paired: bool = True) -> Draw:
    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> Study:
        latent = correlation**0.5 * rng.normal(size=shape) + (1 - correlation) ** 0.5 * rng.normal(
            size=(2, *shape)
        )
        x, y = (1.0 * (z < NormalDist().inv_cdf(p)) for z, p in zip(latent, (level, baseline), strict=True))
        return y, x, level - baseline if paired else level

    return draw


def proportional(rng: np.random.Generator, shape: tuple[int, int]) -> Study:
    world = rng.normal(size=shape)
    level, baseline = 15 + world + rng.normal(size=shape), 10 + world + rng.normal(size=shape)
    return baseline, level, 1.5


def dosed(bent: bool) -> Draw:
    """Each repetition has a world and a slope of its own. A bent response grows as a logarithm, and its noise too."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> Study:
        means = np.log2(DOSES) if bent else np.zeros(len(DOSES))
        world, tilt = rng.normal(size=(2, *shape))
        cells = [
            world + 0.1 * tilt * dose + mean + (1 + mean) * rng.normal(size=shape)
            for dose, mean in zip(DOSES, means, strict=True)
        ]
        return *cells, np.polyfit(DOSES, means, 1)[0]

    return draw


def dosed_rates(rates: Sequence[float], correlation: float) -> Draw:
    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> Study:
        world = correlation**0.5 * rng.normal(size=shape)
        cells = [
            world + (1 - correlation) ** 0.5 * rng.normal(size=shape) < NormalDist().inv_cdf(p) for p in rates
        ]
        return *(1.0 * cell for cell in cells), np.polyfit(DOSES, rates, 1)[0]

    return draw


def sampled(rates: tuple[float, float] | None = None) -> Draw:
    """Half of the variance is the item's, a quarter the item's in that cell, and a quarter the sample's."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> Study:
        item, in_cell = rng.normal(size=(*shape, 1)), rng.normal(size=(2, *shape, 1))
        y, x = 0.5**0.5 * item + 0.5 * in_cell + 0.5 * rng.normal(size=(2, *shape, SAMPLES))
        if rates is None:
            return y, x, 0.0
        level, baseline = (NormalDist().inv_cdf(rate) for rate in rates)
        return 1.0 * (y < baseline), 1.0 * (x < level), rates[0] - rates[1]

    return draw


def tailed(kind: str) -> Draw:
    """Differences with no effect that are lognormal, or symmetric with heavy tails."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> Study:
        noise = (
            rng.lognormal(size=shape) - np.exp(0.5) if kind == "lognormal" else rng.standard_t(3, size=shape)
        )
        return 0 * noise, noise, 0.0

    return draw


def skewed_ratio(rng: np.random.Generator, shape: tuple[int, int]) -> Study:
    baseline = 10 + rng.normal(size=shape)
    return baseline, 1.5 * baseline + 3 * (rng.exponential(size=shape) - 1), 1.5


def worded(wordings: int, rates: tuple[float, float] | None = None, items: bool = False) -> Draw:
    """Each wording has an effect of its own, around zero by half a run's standard deviation.

    With `items`, each repetition has an effect of its own too, and several samples. With `rates`, values are 0 or 1,
    and those are the level's and the baseline's rates over all wordings.
    """

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> Study:
        own = 0.5 * rng.normal(size=(shape[0], wordings))[:, np.arange(shape[1]) % wordings, None]
        if items:
            own = own + rng.normal(size=(*shape, 1))
        world = rng.normal(size=(*shape, 1))
        y, x = world + rng.normal(size=(2, *shape, SAMPLES if items else 1))
        if rates is None:
            return y, x + own, 0.0
        level, baseline = (NormalDist().inv_cdf(rate) for rate in rates)
        below = y / 2**0.5 < baseline, (x + own) / (2.25 + items) ** 0.5 < level
        return 1.0 * below[0], 1.0 * below[1], rates[0] - rates[1]

    return draw
