"""The SQL macros and the planning arithmetic, against printed reference values and SciPy."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from pipeline.core.errors import InputError
from pipeline.results.statistics import power
from pipeline.results.statistics.bounds import bounds, two_sided
from pipeline.results.statistics.definitions import SqlSchema, connect, shipped
from pipeline.results.statistics.lengthening import mean_interval
from tests.reference import lengthened

DEGREES = [1, 2, 3, 4.5, 9, 19, 99, 399, 401, 2499, 49_999, 499_999]


@pytest.fixture(scope="module")
def evaluate():
    with connect() as connection:
        library = SqlSchema(connection, shipped("distributions"))

        def over(expression, rows):
            values = ", ".join(f"({', '.join(f'{float(x)!r}::DOUBLE' for x in row)})" for row in rows)
            names = ", ".join("abc"[: len(rows[0])])
            found = library.query(f"SELECT {expression} FROM (VALUES {values}) v({names})").fetchall()
            return [tuple(v.values()) if isinstance(v, dict) else v for (v,) in found]

        yield over


def test_t_p_values_equal_scipys_far_into_the_tail(evaluate):
    grid = list(itertools.product([0, 1e-6, 0.3, -1, 1.73, 1.7321, 1.96, 4, 11, 30], DEGREES))
    expected = [2 * stats.t.sf(abs(t), df) for t, df in grid]
    assert evaluate("t_p(a, b)", grid) == pytest.approx(expected, rel=1e-9, abs=0)


def test_t_quantiles_equal_scipys(evaluate):
    grid = list(itertools.product([0.9, 0.5, 0.1, 0.05, 0.003, 1e-6, 1e-12, 1e-30], DEGREES))
    expected = [stats.t.isf(alpha / 2, df) for alpha, df in grid]
    assert evaluate("t_critical(a, b)", grid) == pytest.approx(expected, rel=1e-10)


def test_no_degrees_of_freedom_give_null(evaluate):
    assert evaluate("[t_p(1, a), t_critical(0.05, a)]", [(0,), (-1,)]) == [[None, None]] * 2


def test_wilson_gives_newcombes_printed_intervals(evaluate):
    printed = [(0.2553, 0.3662), (0.0624, 0.1605), (0, 0.1611), (0.0061, 0.1718)]
    found = evaluate("wilson(a, b)", [(81, 263), (15, 148), (0, 20), (1, 29)])
    assert np.array(found) == pytest.approx(np.array(printed), abs=5e-5)


def test_wilson_equals_statsmodels(evaluate):
    grid = [(x, n) for n in (1, 7, 40) for x in range(n + 1)]
    expected = [proportion_confint(x, n, method="wilson") for x, n in grid]
    assert np.array(evaluate("wilson(a, b)", grid)) == pytest.approx(np.array(expected), abs=1e-12)


def test_tango_gives_the_reference_intervals(evaluate):
    bentur, concordant, all_first = evaluate("tango(a, b, c)", [(1, 7, 21), (0, 0, 20), (10, 0, 10)])
    assert bentur == pytest.approx((-0.517, -0.026), abs=5e-4)
    assert concordant == pytest.approx((-0.1611, 0.1611), abs=5e-5)
    assert all_first[1] == 1


def test_tango_limits_are_where_the_score_statistic_reaches_z(evaluate):
    grid = [(b, c, 15) for b in range(0, 9, 2) for c in range(0, 7, 3)]
    for (b, c, n), limits in zip(grid, evaluate("tango(a, b, c)", grid), strict=True):
        for d, sign in zip(limits, (1, -1), strict=True):
            q = max(np.roots([2 * n, (2 * n - b + c) * d - b - c, -c * d * (1 - d)]).real)
            score = (b - c - n * d) / math.sqrt(n * (2 * q + d * (1 - d)))
            assert score == pytest.approx(sign * stats.norm.isf(0.025), abs=1e-9)


def test_mid_p_gives_the_reference_value_and_equals_the_binomial(evaluate):
    assert evaluate("mcnemar_mid_p(a, b)", [(1, 7), (0, 0)]) == [pytest.approx(0.0391, abs=5e-5), None]
    grid = [(0, 1), (3, 3), (9, 2), (0, 40), (2400, 2600)]
    tails = [(min(pair), sum(pair), 0.5) for pair in grid]
    expected = [2 * stats.binom.cdf(*tail) - stats.binom.pmf(*tail) for tail in tails]
    assert evaluate("mcnemar_mid_p(a, b)", grid) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("looks", "z", "nominal"),
    [
        ((10, 20), [2.9626, 1.9686], [0.003051, 0.049000]),
        ((10, 20, 30), [3.7103, 2.5114, 1.9930], [0.000207, 0.012024, 0.046256]),
        (
            (10, 20, 30, 40, 50),
            [4.8769, 3.3569, 2.6803, 2.2898, 2.0310],
            [1.08e-6, 0.000788, 0.007356, 0.022032, 0.042252],
        ),
        ((10, 15, 20), [2.9626, 2.3590, 2.0141], [0.003051, 0.018323, 0.044001]),
    ],
)
def test_obrien_fleming_bounds_are_the_tabled_ones(looks, z, nominal):
    assert bounds(looks, 0.05) == pytest.approx(z, abs=2e-4)
    assert [two_sided(bound) for bound in bounds(looks, 0.05)] == pytest.approx(nominal, abs=5e-6)


def test_bounds_of_a_very_early_look_leave_the_last_as_in_a_fixed_design():
    first, last = bounds((10, 10_000), 0.05)
    assert first > 30
    assert last == pytest.approx(1.959964, abs=1e-5)


def test_many_repetitions_are_those_of_rs_power_t_test_and_few_a_little_more():
    assert power.repetitions(10, 10 * math.sqrt(2), power=0.85) == math.ceil(19.96892) + 1
    # Miller's 969 omits the small-sample term, z^2 / 2.
    assert power.repetitions(0.03, 1 / 3) == pytest.approx(969 + 2, abs=1)
    assert power.repetitions(1, 0) == 2


def test_the_lengthened_interval_finds_a_detectable_effect_four_times_in_five():
    for n in (6, 10, 50):
        samples = np.random.default_rng(n).normal(power.detectable(n), size=(40_000, n))
        q, skew = stats.t.ppf(0.975, n - 1), stats.skew(samples, axis=1, bias=False)
        reach = q + np.maximum(-skew, 0) * (2 * q**2 + 1) / (6 * n**0.5)
        assert np.mean(samples.mean(axis=1) > reach * stats.sem(samples, axis=1)) == pytest.approx(
            0.8, abs=0.01
        )
    assert power.detectable(1) == math.inf
    assert power.repetitions(power.detectable(2, sd=3) * 1.001, 3) == 2


def test_power_for_no_effect_is_refused():
    with pytest.raises(InputError, match="effect of 0"):
        power.repetitions(0, 1)


@pytest.mark.parametrize("costs", [(1, 1, 2, 1, 9), (-9, -1, -2), (1, 3)])
def test_python_gets_the_lengthened_interval_of_a_mean(costs):
    assert mean_interval(costs) == pytest.approx(lengthened(costs))
