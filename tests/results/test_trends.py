"""Slopes over numeric factors against NumPy and SciPy, and the order of numeric levels."""

import itertools

import numpy as np
import pytest
from scipy import stats

from benchmarks.folders import MadeUp
from pipeline.core.environment import Metric
from pipeline.results.api import Results
from tests.reference import lengthened, lengthened_p

DOSES = [8, 2, 32, 0.5]


def limits(row):
    return row["ci_low"], row["ci_high"]


def test_a_trend_is_a_t_test_of_whole_repetitions_slopes_with_other_factors_fixed(tmp_path):
    conditions, rng = ("control", "treated"), np.random.default_rng(0)
    cells = list(itertools.product(conditions, [*DOSES, None]))
    made = MadeUp(tmp_path, [{"condition": c, "env.dose": d} for c, d in cells], 8)
    score = {(c, d): rng.normal(np.sqrt(d or 99) * len(c), size=7) for c, d in cells}
    score["treated", 32][3] = np.nan
    for index, cell in enumerate(cells):
        made.fill(index, score=score[cell], flat=[0.1 * seed for seed in range(7)])
    rows = Results(tmp_path).sql("FROM trends").to_dicts()

    assert [(r["metric"], r["factor"], r["condition"], r["dose"]) for r in rows] == [
        (metric, "dose", condition, None) for metric in ("flat", "score") for condition in conditions
    ]
    assert [(r["n"], r["dropped"], r["pending"]) for r in rows[2:]] == [(7, 0, 1), (6, 1, 1)]
    for row in rows[2:]:
        values = np.array([score[row["condition"], dose] for dose in DOSES])
        slopes, intercepts = np.polyfit(DOSES, values[:, ~np.isnan(values).any(axis=0)], 1)
        assert (row["slope"], row["intercept"]) == pytest.approx((slopes.mean(), intercepts.mean()))
        assert (*limits(row), row["p"]) == pytest.approx(
            (*lengthened(slopes), lengthened_p(slopes)), rel=1e-6
        )
        assert (row["t_low"], row["t_high"]) == pytest.approx(
            tuple(stats.ttest_1samp(slopes, 0).confidence_interval())
        )
        assert row["skew"] == pytest.approx(stats.skew(slopes, bias=False))
        assert row["fitted_levels"] == [0.5, 2, 8, 32]
    assert (rows[0]["slope"], rows[0]["p"], rows[0]["note"]) == (0, None, "No variation between repetitions.")


def test_a_rates_trend_keeps_its_width_and_over_two_levels_is_the_contrast(tmp_path):
    cells = [("three", 0.1), ("three", 0.3), ("three", 0.5), ("two", 0.3), ("two", 0.1)]
    metrics = [Metric(name=name, kind="binary") for name in ("won", "never")]
    made = MadeUp(tmp_path, [{"condition": c, "env.dose": d} for c, d in cells], 6, metrics)
    won = np.array(
        [[0, 0, 0, 1, 0, 0], [0, 1, 0, 1, 1, 0], [1, 1, 0, 1, 1, 1], [1, 1, 0, 1, 0, 1], [0, 0, 0, 1, 1, 0]]
    )
    for index in range(len(cells)):
        made.fill(index, won=won[index].tolist(), never=[0] * 6)
    results = Results(tmp_path)
    three, two, never, _ = results.sql("FROM trends").to_dicts()

    slopes = np.polyfit([0.1, 0.3, 0.5], won[:3], 1)[0]
    padded = [*slopes, -2.5, 2.5]
    assert (three["n"], three["slope"], three["p"]) == pytest.approx((6, slopes.mean(), lengthened_p(padded)))
    assert limits(three) == pytest.approx((lengthened(padded)[0], 2.5))
    assert limits(never) == pytest.approx(stats.ttest_1samp([0] * 6 + [-2.5, 2.5], 0).confidence_interval())
    assert never["p"] is None
    [pair] = results.sql("FROM contrasts WHERE metric = 'won' AND condition = 'two'").to_dicts()
    assert (two["method"], two["p"]) == ("Tango", pair["p"])
    assert limits(two) == pytest.approx((pair["ci_low"] / 0.2, pair["ci_high"] / 0.2))


def test_a_trend_stops_at_the_reported_look_and_takes_its_bound(tmp_path):
    stopping = {"looks": [10, 20], "metric": "score"}
    made = MadeUp(tmp_path, [{"env.dose": d} for d in (1, 2, 4)], 20, stopping=stopping)
    values = np.random.default_rng(1).normal(size=(3, 12))
    for cell in range(3):
        made.fill(cell, score=values[cell])
    [row] = Results(tmp_path).sql("FROM trends").to_dicts()
    slopes = np.polyfit([1, 2, 4], values[:, :10], 1)[0]
    assert (row["n"], row["pending"]) == (10, 10)
    assert limits(row) == pytest.approx(lengthened(slopes, 1 - 0.003051), rel=1e-3)


def test_numeric_levels_are_shown_rising_and_the_first_listed_stays_the_baseline(tmp_path):
    claims = [{"name": "up", "tests": [{"metric": "score", "expect": "positive"}]}]
    made = MadeUp(tmp_path, [{"env.dose": dose} for dose in (16, 128, 8)], 1, claims=claims)
    for cell in range(3):
        made.add(cell, 0, score=cell)
    results = Results(tmp_path)
    for view in ("runs", "metrics", "cells", "estimates"):
        assert results.sql(f"FROM {view}")["dose"].to_list() == [8, 16, 128]
    assert results.sql("FROM claims")["scope"].to_list() == [f"env.dose={dose}" for dose in (8, 16, 128)]
    assert results.sql("SELECT baseline, level, diff FROM contrasts").rows() == [
        ("16", "8", 2),
        ("16", "128", 1),
        ("128", "8", 1),
    ]
