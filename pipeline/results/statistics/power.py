"""The power of one paired t test, from the noncentral t distribution, and of several at once, by simulation.

Both allow for the lengthening of the interval, which a normal sample gets from the skew that it has by chance.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from pipeline.core.errors import InputError
from pipeline.results.statistics.lengthening import critical_t, lengthening

SIMULATED_STUDIES = 10_000
_NORMAL_QUANTILES = special.ndtri((np.arange(100) + 0.5) / 100)


@dataclass(frozen=True)
class Target:
    """The t interval of a mean must lie between `low` and `high`. `values` has one for each seed of a pilot, or NaN."""

    values: NDArray[np.float64]
    low: float = -math.inf
    high: float = math.inf


def detectable(n: int, sd: float = 1.0, power: float = 0.8, alpha: float = 0.05) -> float:
    """The smallest true difference that n pairs find with this power. Infinite for fewer than two."""
    _check(sd, power, alpha)
    if n < 2:
        return math.inf
    high = 1 / math.sqrt(n)
    while _power(high, n, alpha) < power:
        high *= 2
    return sd * float(optimize.brentq(lambda effect: _power(effect, n, alpha) - power, 0, high))


def repetitions(effect: float, sd: float, power: float = 0.8, alpha: float = 0.05) -> int:
    """The fewest pairs that find a true difference of this size with this power."""
    _check(sd, power, alpha)
    if not math.isfinite(effect) or abs(effect) <= sd * 1e-6:
        raise InputError(f"An effect of {effect} cannot be planned for. Give a larger, finite one.")
    return 2 if sd == 0 else fewest(lambda n: _power(abs(effect) / sd, n, alpha) >= power)


def fewest(suffice: Callable[[int], bool]) -> int:
    """The smallest number of repetitions that suffice, from 2. Some number must."""
    too_few, enough = 1, 2
    while not suffice(enough):
        too_few, enough = enough, enough * 2
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if suffice(middle) else (middle, enough)
    return enough


def of_targets(targets: Sequence[Target], n: int, alpha: float) -> float:
    """The chance that n repetitions meet every target, if they are normal and otherwise like the pilot's.

    They have its means, spreads and correlations, and its share of missing values.
    """
    values = np.array([target.values for target in targets])
    counts = n * np.isfinite(values).mean(axis=1)
    if counts.min() < 2:
        return 0.0
    mean, error = np.nanmean(values, axis=1), np.nanstd(values, axis=1, ddof=1) / np.sqrt(counts)
    correlation = np.atleast_2d(np.corrcoef(np.nan_to_num(values - mean[:, None])))
    rng = np.random.default_rng(0)
    noise = rng.multivariate_normal(0 * mean, correlation, SIMULATED_STUDIES, method="eigh")
    spread = np.sqrt(rng.chisquare(counts - 1, noise.shape) / (counts - 1))
    bound, by_skew = np.array([_bound_and_lengthening(float(count), alpha) for count in counts]).T
    skew = rng.standard_normal(noise.shape)
    below, above = ((bound + by_skew * np.maximum(side, 0)) * spread for side in (-skew, skew))
    low, high = np.array([(target.low, target.high) for target in targets]).T
    met = (mean + (noise - below) * error > low) & (mean + (noise + above) * error < high)
    return float(met.all(axis=1).mean())


def _power(effect: float, n: int, alpha: float) -> float:
    bound, by_skew = _bound_and_lengthening(n, alpha)
    bounds, shift = bound + by_skew * np.maximum(_NORMAL_QUANTILES, 0), effect * math.sqrt(n)
    # SciPy gives NaN for a tail that is too small to compute.
    upper, lower = np.nan_to_num(special.nctdtr(n - 1, shift, [bounds, -bounds])).mean(axis=1)
    return float(1 - upper + lower)


@cache
def _bound_and_lengthening(n: float, alpha: float) -> tuple[float, float]:
    """The critical value, and what one standard deviation of a normal sample's skewness adds to it."""
    bound = critical_t(n, alpha)
    skew = math.sqrt(6 * n * (n - 1) / ((n - 2) * (n + 1) * (n + 3))) if n >= 3 else 0.0
    return bound, lengthening(bound, skew, n)


def _check(sd: float, power: float, alpha: float) -> None:
    if not (0 <= sd < math.inf and 0 < alpha < power < 1):
        raise InputError(f"Power needs a finite sd and 0 < alpha < power < 1, not {sd=}, {alpha=}, {power=}.")
