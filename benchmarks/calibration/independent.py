"""Coverage of the contrasts of runs that are not matched, in cells of unequal size."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from benchmarks.calibration.studies import Array
from pipeline.core.environment import Metric
from pipeline.results.outside.compare import over_scores
from pipeline.results.statistics import design
from pipeline.results.statistics.definitions import shipped
from pipeline.results.store.manifest import Factor

TARGET, STUDIES = 0.925, 4000
SIZES = ((10, 15), (20, 40))

Draw = Callable[[np.random.Generator, int, tuple[int, int]], Array]
CASES: dict[str, tuple[Draw, float]] = {
    "normal, one spread three times the other": (
        lambda rng, arm, size: rng.normal(arm, 3 - 2 * arm, size),
        1,
    ),
    "exponential, one mean twice the other": (lambda rng, arm, size: rng.exponential(2 - arm, size), -1),
    "rates of 0.2 and 0.5": (lambda rng, arm, size: 1.0 * (rng.random(size) < 0.2 + 0.3 * arm), 0.3),
}


def print_table() -> list[str]:
    """Returns the misses."""
    missed = []
    print(f"| Outcome | {' | '.join(f'{a} and {b} runs' for a, b in SIZES)} |\n|---|---|---|")
    for name, (draw, truth) in CASES.items():
        found = [_coverage(draw, truth, sizes, name.startswith("rates")) for sizes in SIZES]
        print(f"| {name} | {' | '.join(f'{100 * one:.1f}' for one in found)} |", flush=True)
        if min(found) < TARGET:
            missed.append(f"Independent runs, {name}: {min(found):.1%}, against {TARGET:.1%}.")
    return missed


def _coverage(draw: Draw, truth: float, sizes: tuple[int, int], is_rate: bool) -> float:
    rng = np.random.default_rng(0)
    values = np.hstack([draw(rng, arm, (STUDIES, size)) for arm, size in enumerate(sizes)])
    study, seed = np.indices(values.shape).reshape(2, -1)
    metrics = [Metric(name=f"study{n}", kind="binary" if is_rate else "continuous") for n in range(STUDIES)]
    names = pa.array([metric.name for metric in metrics]).take(study)
    scores = pa.table(
        {"cell": 1 * (seed >= sizes[0]), "seed": seed, "metric": names, "value": values.ravel()}
    )
    factor = Factor(key="arm", column="arm", type="integer", levels=(0, 1))
    with over_scores(
        factor, scores, metrics, design.looks((sum(sizes),)), *shipped("independent")
    ) as library:
        covered = library.query(f"SELECT avg(({truth} BETWEEN ci_low AND ci_high)::INT) FROM contrasts")
        return float(covered.fetchall()[0][0])
