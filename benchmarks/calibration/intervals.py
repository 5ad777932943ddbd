"""The coverage of the ordinary views, by number of repetitions and with early stopping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.calibration import studies
from benchmarks.calibration.analysis import views_over
from benchmarks.calibration.studies import Draw, binary, dosed, dosed_rates, sampled, shifted, tailed, worded
from pipeline.core.environment import Metric
from pipeline.results.statistics import design

TARGET = 0.94
FIXED = ((10,), (20,), (50,))
STOPPED = ((10, 15, 20), (10, 20, 30, 40, 50))
RATES = ((0.5, 0.5), (0.1, 0.1), (0.7, 0.5), (0.9, 0.6), (0.3, 0.05))
DOSED_RATES = ((0.5, 0.5, 0.5, 0.5), (0.02, 0.05, 0.1, 0.2), (0.2, 0.6, 0.8, 0.9))
HELD, NOT_HELD = (TARGET,) * 5, ()
EXPONENTIAL = (0.925, TARGET, TARGET)


@dataclass(frozen=True)
class Case:
    """A row of the table. `targets` are the least mean coverage in its first columns."""

    outcome: str
    method: str
    settings: Sequence[Draw]
    targets: Sequence[float] = HELD
    query: str = "SELECT ci_low, ci_high FROM contrasts"
    kind: str = "continuous"
    studies: int = 4000
    stops: bool = False
    wordings: int = 0


def _from(view: str) -> str:
    return f"SELECT ci_low, ci_high FROM {view}"


_PAIRS = [binary(*rates, correlation) for rates in RATES for correlation in (0.0, 0.6)]
_SINGLES = [binary(rate, rate, 0.0, paired=False) for rate in (0.05, 0.2, 0.35, 0.5)]
_SLOPES = [dosed_rates(rates, correlation) for rates in DOSED_RATES for correlation in (0.0, 0.6)]
_SKEWED = [shifted(skewed=True, powered=False)]
_WORDED_RATES = [worded(6, rates) for rates in RATES]
CASES = (
    Case("normal, no effect", "t", [shifted(skewed=False, powered=False)], stops=True),
    Case("normal, an effect", "t", [shifted(skewed=False, powered=True)], stops=True),
    Case("exponential, no effect", "t", _SKEWED, EXPONENTIAL, studies=10_000, stops=True),
    Case("exponential, an effect", "t", [shifted(skewed=True, powered=True)], NOT_HELD, stops=True),
    Case("exponential, no effect", "plain t", _SKEWED, NOT_HELD, "SELECT t_low, t_high FROM contrasts"),
    Case(
        "exponential, no effect", "bootstrap-t", _SKEWED, NOT_HELD, _from("bootstrap_contrasts"), studies=2000
    ),
    Case("lognormal", "t", [tailed("lognormal")], NOT_HELD),
    Case("symmetric, heavy tails", "t", [tailed("symmetric")]),
    Case("normal ratio", "Fieller", [studies.proportional], query=_from("ratios")),
    Case("exponential ratio", "Fieller", [studies.skewed_ratio], NOT_HELD, _from("ratios")),
    Case("paired rates", "Tango", _PAIRS, kind="binary", studies=2000, stops=True),
    Case("one rate", "Wilson", _SINGLES, query=_from("estimates"), kind="binary", studies=2000),
    Case("no trend", "t", [dosed(bent=False)], query=_from("trends"), stops=True),
    Case("bent trend", "t", [dosed(bent=True)], query=_from("trends")),
    Case("trend in rates", "adjusted t", _SLOPES, query=_from("trends"), kind="binary", studies=1000),
    Case("items, normal", "t", [sampled()]),
    Case("items, rates", "t", [sampled(rates) for rates in RATES], NOT_HELD, kind="binary", studies=1000),
    Case("6 wordings", "t", [worded(6)], stops=True, wordings=6),
    Case("3 wordings", "t", [worded(3)], wordings=3),
    Case("6 wordings and items", "t", [worded(6, items=True)], studies=2000, wordings=6),
    Case("6 wordings, rates", "t", _WORDED_RATES, kind="binary", studies=2000, wordings=6),
    Case("1 wording, as if it stood for all", "t", [worded(1)], NOT_HELD),
)


def coverage(case: Case, draw: Draw, looks: tuple[int, ...], seed: Sequence[int]) -> float:
    """A study stops at the first look whose interval excludes zero. A missing limit counts as a miss."""
    *cells, truth = draw(np.random.default_rng(seed), (case.studies, looks[-1]))
    metrics = [Metric(name=str(study), kind=case.kind) for study in range(case.studies)]
    units = design.over_wordings(case.wordings) if case.wordings else ()
    running, covered = np.ones(case.studies, bool), np.zeros(case.studies, bool)
    for look in looks:
        bounds = design.looks(looks, only=look, wordings=case.wordings)
        with views_over(cells, metrics, bounds, *units) as library:
            limits = library.query(case.query).pl().to_numpy()
        # `estimates` has a row for the baseline, then one for the level.
        low, high = limits.reshape(case.studies, -1, 2)[:, -1].T
        covered[running] = ((low <= truth) & (truth <= high))[running]
        running &= ~((low > 0) | (high < 0))
    return float(covered.mean())


def print_table() -> Iterator[str]:
    """Yields each target that is missed."""
    designs = (*FIXED, *STOPPED)
    heads = [f"n = {looks[-1]}" + (f", {len(looks)} looks" if len(looks) > 1 else "") for looks in designs]
    print(f"| Outcome | Method | {' | '.join(heads)} |\n|---|---|{'---|' * len(heads)}")
    for number, case in enumerate(CASES):
        row = [""] * len(designs)
        for column, looks in enumerate(designs if case.stops else FIXED):
            found = [coverage(case, draw, looks, (number, column, i)) for i, draw in enumerate(case.settings)]
            row[column] = f"{100 * np.mean(found):.1f}" + (
                f" ({100 * min(found):.1f})" if len(found) > 1 else ""
            )
            if column < len(case.targets) and np.mean(found) < case.targets[column]:
                yield f"Below {case.targets[column]:.1%}: {case.outcome}, {heads[column]}"
        print(f"| {case.outcome} | {case.method} | {' | '.join(row)} |", flush=True)
