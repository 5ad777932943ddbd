"""How often the shipped SQL's 95% intervals cover the truth. Prints the tables of docs/statistics.md.

Each simulated study is one metric of a grid of one factor, so that one query analyses thousands.
"""

import sys
from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.core.environment import Metric
from pipeline.results.outside.compare import over_scores
from pipeline.results.statistics import design, power
from pipeline.results.statistics.definitions import Definition, shipped, view
from pipeline.results.store.manifest import Factor

STUDIES = 4000
TARGET = 0.94
SIZES = (10, 20, 50)
LOOKS = {20: (10, 15, 20), 50: (10, 20, 30, 40, 50)}
RATES = ((0.5, 0.5), (0.1, 0.1), (0.7, 0.5), (0.9, 0.6), (0.3, 0.05))
DOSES = (1, 2, 4, 8)
DOSED_RATES = ((0.5, 0.5, 0.5, 0.5), (0.02, 0.05, 0.1, 0.2), (0.2, 0.6, 0.8, 0.9))
SAMPLES = 3
_RUN = "concat_ws('/', cell, seed, sample) AS run_id"
ITEMS = (
    view("_stored_metrics", f"SELECT {_RUN}, metric, value FROM _given"),
    view("_planned", f"SELECT DISTINCT {_RUN}, cell, seed, sample, seed + 1 AS turn FROM _given"),
    view("_stored_runs", "SELECT run_id, 'complete' AS status FROM _planned"),
    *shipped("items"),
)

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


def analysed(cells: Sequence[Array], kind: str, look: Definition, query: str) -> Array:
    values = np.stack(cells).reshape(len(cells), *cells[0].shape[:2], -1)
    cell, study, seed, sample = np.indices(values.shape).reshape(4, -1)
    names = [str(index) for index in range(values.shape[1])]
    scores = pa.table(
        {
            "cell": cell,
            "seed": seed,
            "sample": sample,
            "metric": pa.array(names).take(study),
            "value": values.ravel(),
        }
    )
    factor = Factor(key="dose", column="dose", type="integer", levels=DOSES[: len(cells)])
    metrics = [Metric(name=name, kind=kind) for name in names]
    with over_scores(factor, scores, metrics, look, *(ITEMS if values.shape[3] > 1 else ())) as library:
        return library.query(query).pl().to_numpy()


def coverage(
    draw: Draw, looks: tuple[int, ...], shown: str, kind: str, seed: Sequence[int], studies: int
) -> float:
    """A study stops at the first look whose interval excludes zero. A missing limit counts as a miss."""
    *cells, truth = draw(np.random.default_rng(seed), (studies, looks[-1]))
    running, covered = np.ones(studies, bool), np.zeros(studies, bool)
    for look in looks:
        limits = analysed(cells, kind, design.looks(looks, only=look), f"SELECT ci_low, ci_high FROM {shown}")
        # `estimates` has a row for the baseline, then one for the level.
        low, high = limits.reshape(studies, -1, 2)[:, -1].T
        covered[running] = ((low <= truth) & (truth <= high))[running]
        running &= ~((low > 0) | (high < 0))
    return float(covered.mean())


def skew_bounds(n: int = 20, studies: int = 2000) -> None:
    """For each bound on the skewness: the coverage if the bootstrap is read beyond it, and how often that is."""
    rng, shape = np.random.default_rng(0), (studies, n)
    differences = {
        "normal": rng.normal(size=shape),
        "symmetric, heavy tails": rng.standard_t(4, size=shape),
        "exponential": rng.exponential(size=shape) - 1,
        "lognormal": rng.lognormal(size=shape) - np.exp(0.5),
    }
    query = (
        "SELECT abs(c.skew), (0 BETWEEN c.ci_low AND c.ci_high)::INT, "
        "coalesce(0 BETWEEN b.ci_low AND b.ci_high, false)::INT "
        "FROM contrasts c JOIN bootstrap_contrasts b USING (metric)"
    )
    print(
        "\n| Differences | Never | Beyond ±2 | Beyond ±1 | Beyond ±0.5 | Always |\n|---|---|---|---|---|---|"
    )
    for label, values in differences.items():
        skew, by_t, by_bootstrap = analysed([0 * values, values], "continuous", design.looks((n,)), query).T
        flags = [skew > bound for bound in (np.inf, 2, 1, 0.5, -1)]
        row = (f"{100 * np.where(flag, by_bootstrap, by_t).mean():.1f} ({flag.mean():.0%})" for flag in flags)
        print(f"| {label} | {' | '.join(row)} |", flush=True)


def main() -> int:
    pairs = [binary(*rates, correlation) for rates in RATES for correlation in (0.0, 0.6)]
    singles = [binary(rate, rate, 0.0, paired=False) for rate in (0.05, 0.2, 0.35, 0.5)]
    slopes = [dosed_rates(rates, correlation) for rates in DOSED_RATES for correlation in (0.0, 0.6)]
    # Label, settings, view, kind, studies per setting, also with stopping, held to the target.
    cases = [
        (
            "normal, no effect | paired t",
            [shifted(False, False)],
            "contrasts",
            "continuous",
            STUDIES,
            True,
            True,
        ),
        (
            "normal, an effect | paired t",
            [shifted(False, True)],
            "contrasts",
            "continuous",
            STUDIES,
            True,
            True,
        ),
        ("skewed, no effect | paired t", [shifted(True, False)], "contrasts", "count", STUDIES, True, False),
        ("skewed, an effect | paired t", [shifted(True, True)], "contrasts", "count", STUDIES, True, False),
        (
            "skewed, no effect | bootstrap-t",
            [shifted(True, False)],
            "bootstrap_contrasts",
            "count",
            2000,
            False,
            False,
        ),
        ("normal ratio | Fieller", [proportional], "ratios", "continuous", STUDIES, False, True),
        ("paired rates | Tango", pairs, "contrasts", "binary", 2000, True, True),
        ("one rate | Wilson", singles, "estimates", "binary", 2000, False, True),
        ("no trend | paired t", [dosed(False)], "trends", "continuous", STUDIES, True, True),
        ("bent trend | paired t", [dosed(True)], "trends", "continuous", STUDIES, False, True),
        ("trend in rates | adjusted t", slopes, "trends", "binary", 1000, False, True),
        ("items, normal | paired t", [sampled()], "contrasts", "continuous", STUDIES, False, True),
        (
            "items, rates | paired t",
            [sampled(rates) for rates in RATES],
            "contrasts",
            "binary",
            1000,
            False,
            False,
        ),
    ]
    designs = [(n,) for n in SIZES] + list(LOOKS.values())
    heads = [f"n = {looks[-1]}" + (f", {len(looks)} looks" if len(looks) > 1 else "") for looks in designs]
    print(f"| Outcome | Method | {' | '.join(heads)} |\n|---|---|{'---|' * len(heads)}")
    missed = []
    for case, (label, settings, shown, kind, studies, stops, held) in enumerate(cases):
        row = []
        for column, looks in enumerate(designs):
            if len(looks) > 1 and not stops:
                row.append("")
                continue
            found = [
                coverage(draw, looks, shown, kind, (case, column, i), studies)
                for i, draw in enumerate(settings)
            ]
            row.append(
                f"{100 * np.mean(found):.1f}" + (f" ({100 * min(found):.1f})" if len(found) > 1 else "")
            )
            if held and np.mean(found) < TARGET:
                missed.append(f"{label}, {heads[column]}")
        print(f"| {label} | {' | '.join(row)} |", flush=True)
    skew_bounds()
    for miss in missed:
        print(f"Below {TARGET:.0%}: {miss}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
