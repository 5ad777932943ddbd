"""The lengthened t interval, worked out with SciPy and with none of the product's SQL."""

import numpy as np
from scipy import optimize, stats


def lengthened(sample, level=0.95):
    """SciPy's t interval, with the first Edgeworth term added on the side of the skew."""
    sample = np.asarray(sample, float)
    n, (low, high) = len(sample), stats.ttest_1samp(sample, 0).confidence_interval(level)
    skew = stats.skew(sample, bias=False) if n > 2 else 0
    more = stats.sem(sample) * skew * (2 * stats.t.ppf((1 + level) / 2, n - 1) ** 2 + 1) / (6 * n**0.5)
    return low + min(more, 0), high + max(more, 0)


def lengthened_p(sample):
    """The error rate at which that interval just reaches zero, found by search."""

    def nearer_end(alpha):
        low, high = lengthened(sample, 1 - alpha)
        return low if np.mean(sample) > 0 else -high

    if nearer_end(1 - 1e-9) < 0:
        return 1.0
    return np.exp(optimize.brentq(lambda log: nearer_end(np.exp(log)), -30, -1e-9))
