"""The inference views, against printed reference values, SciPy and statsmodels."""

import hashlib
import itertools
import math

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

from benchmarks.folders import MadeUp
from pipeline.core.environment import Metric
from pipeline.results.api import Results
from pipeline.results.outside.compare import over_scores
from pipeline.results.statistics import design
from pipeline.results.store.manifest import Factor
from tests.reference import lengthened, lengthened_p

SLEEP = (
    [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
    [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
)
TWO = [{"condition": "control"}, {"condition": "treated"}]


def analyse(query, kind="continuous", alpha=0.05, **metrics):
    """Rows of a query, by metric. Each metric is the level's values and the baseline's."""
    rows = [
        {"cell": cell, "seed": seed, "metric": name, "value": float(value)}
        for name, (level, baseline) in metrics.items()
        for cell, values in enumerate((baseline, level))
        for seed, value in enumerate(values)
    ]
    factor = Factor(key="arm", column="arm", type="text", levels=("b", "a"))
    declared = [Metric(name=name, kind=kind) for name in metrics]
    with over_scores(
        factor, pa.Table.from_pylist(rows), declared, design.looks((10**6,), alpha=alpha)
    ) as library:
        return {row["metric"]: row for row in library.query(query).pl().to_dicts()}


def limits(row):
    return row["ci_low"], row["ci_high"]


def plain(row):
    return row["t_low"], row["t_high"]


def test_paired_t_gives_rs_answer_for_the_sleep_data():
    row = analyse("FROM contrasts", sleep=SLEEP)["sleep"]
    assert (row["n"], row["method"]) == (10, "paired t")
    assert row["diff"] == pytest.approx(-1.58)
    assert row["diff"] / row["sd"] * math.sqrt(10) == pytest.approx(-4.0621, abs=5e-5)
    assert plain(row) == pytest.approx((-2.4598858, -0.7001142), abs=5e-8)
    # The skew points away from zero, so the end that faces zero and p are R's too.
    assert row["p"] == pytest.approx(0.002833, abs=5e-7)
    assert limits(row) == pytest.approx((lengthened(np.subtract(*SLEEP))[0], -0.7001142), abs=5e-8)


def test_the_interval_at_the_p_values_own_level_just_reaches_zero():
    towards, balanced = [5, 6, 5, 7, 6, 5, 6, -6], [1, 1, 1, 1, 1, 1, 1, -6.9]
    samples = {"up": towards, "down": np.negative(towards), "balanced": balanced}
    pairs = {name: (sample, [0] * 8) for name, sample in samples.items()}
    rows = analyse("FROM contrasts", **pairs)
    assert rows["up"]["p"] == rows["down"]["p"] == pytest.approx(lengthened_p(towards))
    assert rows["up"]["t_low"] > 0 > rows["up"]["ci_low"]
    assert rows["balanced"]["p"] == 1
    at_p = analyse("FROM contrasts", alpha=rows["up"]["p"], **pairs)
    assert (at_p["up"]["ci_low"], at_p["down"]["ci_high"]) == pytest.approx((0, 0), abs=1e-7)


def test_paired_and_unpaired_intervals_equal_scipys_at_any_size():
    rng, samples = np.random.default_rng(1), {}
    for n in (2, 3, 20, 500, 30_000):
        world = rng.normal(1000, 3, n)
        samples[f"n{n}"] = (world + rng.exponential(size=n) - 0.9, world)
    rows = analyse("FROM contrasts", **samples)
    for name, (x, y) in samples.items():
        row, paired, welch = rows[name], stats.ttest_rel(x, y), stats.ttest_ind(x, y, equal_var=False)
        assert plain(row) == pytest.approx(tuple(paired.confidence_interval()), abs=1e-9)
        assert limits(row) == pytest.approx(lengthened(x - y), abs=1e-9)
        if name != "n30000":
            assert row["p"] == pytest.approx(lengthened_p(x - y), rel=1e-6)
        n, (low, high) = len(x), welch.confidence_interval()
        third = stats.kstat(x - 1000, 3) - stats.kstat(y - 1000, 3) if n > 2 else 0
        more = third / (x.var(ddof=1) + y.var(ddof=1)) * (2 * stats.t.ppf(0.975, welch.df) ** 2 + 1) / (6 * n)
        unpaired = row["unpaired_low"], row["unpaired_high"]
        assert unpaired == pytest.approx((low + min(more, 0), high + max(more, 0)), abs=1e-8)
        assert row["reps_saved"] == pytest.approx(len(x) * ((x.var() + y.var()) / (x - y).var() - 1))
    assert rows["n500"]["skew"] == pytest.approx(stats.skew(np.subtract(*samples["n500"]), bias=False))
    assert rows["n500"]["skewed"]


def test_paired_rates_get_tango_mid_p_and_an_unpaired_newcombe_interval():
    first, second = [1, 1] + [0] * 19, [1, 0] + [1] * 7 + [0] * 12
    rows = analyse(
        "FROM contrasts", "binary", bentur=(first, second), same=([1] * 20, [1] * 20), graded=SLEEP
    )
    row = rows["bentur"]
    assert (row["method"], row["diff"]) == ("Tango", pytest.approx(-6 / 21))
    assert limits(row) == pytest.approx((-0.517, -0.026), abs=5e-4)
    assert row["p"] == pytest.approx(0.0391, abs=5e-5)
    newcombe = confint_proportions_2indep(2, 21, 8, 21, method="newcomb")
    assert (row["unpaired_low"], row["unpaired_high"]) == pytest.approx(newcombe, abs=1e-9)
    assert limits(rows["same"]) == pytest.approx((-0.1611, 0.1611), abs=5e-5)
    assert rows["same"]["p"] is None
    assert rows["graded"]["method"] == "paired t"
    assert "not all 0 or 1" in rows["graded"]["note"]


@pytest.mark.parametrize(
    ("p", "adjusted"),
    [
        ([0.01, 0.04, 0.03], [0.03, 0.06, 0.06]),
        ([0.01, 0.04, 0.03, 0.005], [0.03, 0.06, 0.06, 0.02]),
        ([0.02, None, 0.02, 0.9], [0.06, None, 0.06, 0.9]),
    ],
)
def test_holm_gives_the_reference_values(p, adjusted):
    given = ", ".join(
        f"('m', {i}, {'NULL' if value is None else value}::DOUBLE)" for i, value in enumerate(p)
    )
    query = (
        f"WITH given(metric, i, p) AS (VALUES {given}) "
        "SELECT metric, list(p_holm ORDER BY i) AS holm FROM _holm('given') GROUP BY metric"
    )
    assert analyse(query, m=SLEEP)["m"]["holm"] == pytest.approx(adjusted)


def test_fieller_gives_the_patch_datas_interval():
    x = [-1200, 2601, -2705, 1982, -1290, 351, -638, -2719]
    y = [8406, 2342, 8187, 8459, 4795, 3516, 4796, 10238]
    row = analyse("FROM ratios", alpha=0.1, patch=(x, y))["patch"]
    assert row["ratio"] == pytest.approx(-0.0713, abs=5e-5)
    assert plain(row) == pytest.approx((-0.249, 0.170), abs=5e-4)
    residuals = (np.array(x) - row["ratio"] * np.array(y)) / np.mean(y)
    more = np.subtract(lengthened(residuals, 0.9), stats.ttest_1samp(residuals, 0).confidence_interval(0.9))
    assert limits(row) == pytest.approx(tuple(plain(row) + more))
    for limit in plain(row):
        assert stats.ttest_1samp(np.array(x) - limit * np.array(y), 0).pvalue == pytest.approx(0.1, abs=1e-9)


def test_an_unbounded_ratio_says_so():
    rows = analyse("FROM ratios", sleep=SLEEP[::-1], zero=([1, 2, 3], [0, 0, 0]))
    assert (rows["sleep"]["gap_low"], rows["sleep"]["gap_high"]) == pytest.approx((-2.0622, 1.5230), abs=5e-5)
    assert rows["zero"]["ratio"] is None
    for row in rows.values():
        assert limits(row) == (None, None)
        assert "Unbounded" in row["note"]


def test_degenerate_samples_get_no_p_value_and_a_note():
    rows = analyse(
        "FROM contrasts",
        one=([2], [1]),
        same=([1, 2, 3], [1, 2, 3]),
        noise=([0.1 + 0.2, 1000.1 + 0.2, 7.3 + 0.2], [0.1, 1000.1, 7.3]),
        unusable=([math.nan, math.inf, 1e300], [1, 2, 3]),
        tiny=([1e-20, 3e-20, 4e-20], [0, 0, 0]),
    )
    assert (rows["one"]["diff"], *limits(rows["one"])) == (1, None, None)
    assert (rows["same"]["diff"], *limits(rows["same"])) == (0, 0, 0)
    assert (rows["unusable"]["n"], rows["unusable"]["dropped"], rows["unusable"]["diff"]) == (0, 3, None)
    assert rows.pop("tiny")["p"] == pytest.approx(lengthened_p([1, 3, 4]))
    assert all(row["p"] is None and row["p_holm"] is None and row["note"] for row in rows.values())


def test_the_bootstrap_equals_a_numpy_bootstrap_t_on_the_same_draws():
    d = np.random.default_rng(2).exponential(size=12)
    digests = ([hashlib.md5(f"12/{draw}/{i}".encode()).digest() for i in range(12)] for draw in range(1999))
    picked = d[[[int.from_bytes(digest[8:], "little") % 12 for digest in draw] for draw in digests]]
    pivots = np.sort((picked.mean(axis=1) - d.mean()) / stats.sem(picked, axis=1))
    rows = analyse("FROM bootstrap_contrasts", skewed=(d, [0] * 12), rare=([0] * 11 + [5], [0] * 12))
    assert limits(rows["skewed"]) == pytest.approx(tuple(d.mean() - pivots[[-50, 49]] * stats.sem(d)))
    assert rows["skewed"]["p"] == (1 + (pivots >= d.mean() / stats.sem(d)).sum()) / 1000
    assert rows["rare"]["ci_high"] is None
    assert "Unbounded" in rows["rare"]["note"]


def test_a_full_grid_gives_each_pair_once_with_holm_estimates_and_interactions(tmp_path):
    conditions, models = ["control", "aware", "interact"], ["z/small", "a/large"]
    cells = list(itertools.product(conditions, models))
    made = MadeUp(
        tmp_path,
        [{"condition": c, "model": m} for c, m in cells],
        6,
        [Metric(name="score"), Metric(name="won", kind="binary"), Metric(name="cost")],
        ratios=[{"name": "per", "numerator": "score", "denominator": "cost"}],
    )
    rng = np.random.default_rng(3)
    score = {cell: rng.normal(i, size=6) for i, cell in enumerate(cells)}
    for i, cell in enumerate(cells):
        made.fill(i, score=score[cell], won=[1, 0, 0, 0, 0, 0], cost=[2] * 6)
    results = Results(tmp_path)

    rows = results.sql("FROM contrasts WHERE metric = 'score'").to_dicts()
    expected = [
        ("condition", a, b, None, m) for m in models for b, a in itertools.combinations(conditions, 2)
    ]
    expected += [("model", "a/large", "z/small", c, None) for c in conditions]
    assert [(r["factor"], r["level"], r["baseline"], r["condition"], r["model"]) for r in rows] == expected
    p = [lengthened_p(score[c or a, m or a] - score[c or b, m or b]) for _, a, b, c, m in expected]
    assert [r["p_holm"] for r in rows] == pytest.approx(multipletests(p, method="holm")[1])

    mean, rate, _ = results.sql("FROM estimates WHERE condition = 'aware' AND model = 'a/large'").to_dicts()
    values = score["aware", "a/large"]
    interval = lengthened(values)
    assert limits(mean) == pytest.approx(interval, abs=1e-9)
    assert (mean["median"], mean["min"], mean["max"]) == pytest.approx(
        (np.median(values), min(values), max(values))
    )
    assert limits(rate) == pytest.approx(tuple(stats.binomtest(1, 6).proportion_ci(method="wilson")))
    [per] = results.sql("FROM cell_ratios WHERE condition = 'aware' AND model = 'a/large'").to_dicts()
    assert limits(per) == pytest.approx((interval[0] / 2, interval[1] / 2))

    rows = results.sql("FROM interactions WHERE metric = 'score'").to_dicts()
    assert len(rows) == 3
    for row in rows:
        assert (row["across"], row["across_level"], row["condition"], row["model"]) == (
            "model",
            "a/large",
            None,
            None,
        )
        small, large = (score[row["level"], m] - score[row["baseline"], m] for m in models)
        assert limits(row) == pytest.approx(lengthened(large - small))


def test_a_grid_that_is_no_product_pairs_only_cells_that_differ_in_one_factor(tmp_path):
    cells = [(16, 0.5, True), (8, 0.5, True), (8, 0.25, True), (8, 0.25, False), (32, 1.0, False)]
    made = MadeUp(tmp_path, [{"env.bits": b, "env.rate": r, "env.hint": h} for b, r, h in cells], 1)
    for cell in range(len(cells)):
        made.add(cell, 0, score=10**cell)
    assert Results(tmp_path).sql(
        "SELECT factor, level, baseline, bits, rate, hint, diff FROM contrasts"
    ).rows() == [
        ("bits", "8", "16", None, 0.5, True, 9),
        ("rate", "0.25", "0.5", 8, None, True, 90),
        ("hint", "false", "true", 8, 0.25, None, 900),
    ]


def test_lost_pairs_are_counted_apart_from_seeds_never_started(tmp_path):
    made = MadeUp(tmp_path, TWO, 10, [Metric(name="rounds", defined_when="the bomb was defused")])
    made.fill(0, rounds=[1] * 8)
    made.fill(1, rounds=[2, 4, None, math.nan, -math.inf])
    made.add(1, 5, "failed")
    made.add(1, 6, "paused")
    results = Results(tmp_path)
    [row] = results.sql("FROM contrasts").to_dicts()
    assert (row["n"], row["dropped"], row["pending"], row["diff"]) == (2, 6, 2, 2)
    assert "the bomb was defused" in row["note"]
    assert results.sql("SELECT n, dropped FROM estimates").rows() == [(8, 0), (2, 5)]
    assert results.sql("SELECT seed, diff FROM differences").rows() == [(0, 1), (1, 3)]
    assert results.sql("SELECT planned, complete, failed, paused FROM cells").rows() == [
        (10, 8, 0, 0),
        (10, 5, 1, 1),
    ]


def test_a_metric_with_gaps_says_so_although_it_was_not_declared_to_have_any():
    rows = analyse(
        "FROM contrasts",
        whole=([2, 4, 9], [1, 1, 1]),
        undefined=([2, 4, math.nan], [1, 1, 1]),
        absent=([2, 4], [1, 1, 1]),
    )
    assert rows.pop("whole")["note"] is None
    assert [row["note"] for row in rows.values()] == ["Not defined for every run."] * 2


def test_a_study_whose_runs_all_failed_reports_its_lost_pairs(tmp_path):
    MadeUp(tmp_path, TWO, 3, [Metric(name="score")]).add(0, 0, "failed")
    assert Results(tmp_path).sql("SELECT metric, n, dropped, pending FROM contrasts").rows() == [
        ("score", 0, 1, 2)
    ]


def test_the_bootstrap_can_be_had_for_chosen_metrics_and_for_skewed_contrasts_alone():
    skewed, even = ([1, 1, 2, 2, 3, 3, 4, 30], [0] * 8), ([1, 2, 3, 4, 5, 6, 7, 8], [0] * 8)
    metrics = {"a": skewed, "b": even, "c": skewed}
    whole = analyse("FROM bootstrap_contrasts", **metrics)
    assert analyse("FROM bootstrap_of(['a', 'b'], only_skewed := true)", **metrics) == {"a": whole["a"]}
    assert analyse("FROM bootstrap_of(['b'])", **metrics) == {"b": whole["b"]}


def test_matching_saves_exactly_nothing_against_an_arm_that_never_varies():
    rng = np.random.default_rng(4)
    rows = analyse("FROM contrasts", **{f"m{i}": (rng.normal(size=20), [0.3] * 20) for i in range(30)})
    assert {str(row["reps_saved"]) for row in rows.values()} == {"0.0"}


def test_a_large_bootstrap_agrees_with_numpys_although_the_pairs_are_sorted():
    rng = np.random.default_rng(5)
    d = np.sort(rng.lognormal(sigma=1.7, size=1200))
    picked = rng.choice(d, size=(8000, len(d)))
    pivots = np.quantile((picked.mean(axis=1) - d.mean()) / stats.sem(picked, axis=1), [0.975, 0.025])
    rows = analyse("FROM bootstrap_contrasts", skewed=(d, 0 * d), rare=([0.1] * 1199 + [5], 0 * d))
    assert (d.mean() - np.array(limits(rows["skewed"]))) / stats.sem(d) == pytest.approx(pivots, rel=0.07)
    assert pivots != pytest.approx([1.96, -1.96], rel=0.14)
    assert rows["rare"]["ci_high"] is None


def test_a_conditional_metric_that_every_run_has_gets_no_note(tmp_path):
    made = MadeUp(tmp_path, TWO, 2, [Metric(name="rounds", defined_when="the bomb was defused")])
    made.fill(0, rounds=[1, 2])
    made.fill(1, rounds=[2, 5])
    assert Results(tmp_path).sql("SELECT note FROM contrasts").item() is None
