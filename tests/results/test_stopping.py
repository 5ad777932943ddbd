"""Early stopping: the decision at a look, and the intervals that are then reported."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.folders import MadeUp
from pipeline.core.environment import Metric
from pipeline.results import stopping
from pipeline.results.api import Results
from pipeline.results.store.folder import Folder
from tests.reference import lengthened

CELLS = [{"condition": "control"}, {"condition": "nudge"}]
RULE = {"looks": [10, 15]}
SCORE = [Metric(name="score", main=True)]


def with_p(p, n=10):
    """Differences whose t test has exactly this p-value."""
    noise = stats.zscore(np.arange(n), ddof=1)
    return noise + stats.t.isf(p / 2, n - 1) / np.sqrt(n)


def study(path, *arms, **analysis):
    cells = [*CELLS, {"condition": "third"}][: len(arms) + 1]
    made = MadeUp(path, cells, 20, SCORE, **{"stopping": RULE} | analysis)
    for cell, values in enumerate([np.zeros(len(arms[0])), *arms]):
        made.fill(cell, score=values)
    return made


def test_the_last_look_is_at_all_repetitions(tmp_path):
    assert stopping.looks(MadeUp(tmp_path, CELLS, 20, SCORE, stopping=RULE).manifest) == (10, 15, 20)
    assert stopping.looks(MadeUp(tmp_path, CELLS, 45, SCORE, stopping={"looks": 3}).manifest) == (15, 30, 45)
    assert stopping.looks(MadeUp(tmp_path, CELLS, 20).manifest) == ()


def test_the_manifest_records_the_bounds(tmp_path):
    stored = MadeUp(tmp_path, CELLS, 20, SCORE, stopping=RULE).manifest.analysis["stopping"]["bounds"]
    assert [(bound["n"], bound["z"]) for bound in stored] == [(10, 2.9626), (15, 2.3590), (20, 2.0141)]


@pytest.mark.parametrize(("p", "stops"), [(0.0030, True), (0.0031, False)])
def test_a_sweep_stops_when_the_looks_bound_is_crossed_whatever_comes_later(tmp_path, p, stops):
    study(tmp_path, [*with_p(p), -100, 100])
    assert (stopping.verdict(Folder(tmp_path), 10) is not None) is stops
    assert (Results(tmp_path).sql("FROM contrasts")["p"][0] < 0.05) is stops


def test_watched_contrasts_share_the_error_rate(tmp_path):
    # Three contrasts at 0.05 / 3 each have a first bound of 0.00019.
    for p, stops in ((0.001, False), (0.0001, True)):
        study(tmp_path / str(p), with_p(p), 3 * with_p(p))
        assert (stopping.verdict(Folder(tmp_path / str(p)), 10) is not None) is stops


def test_claims_are_watched_until_all_have_a_verdict(tmp_path):
    test = {"metric": "score", "contrast": {"condition": ["nudge", "control"]}}
    for expect, stops in (("negative", True), ("within 2", False)):
        study(tmp_path / expect, with_p(0.001), claims=[{"name": "c", "tests": [test | {"expect": expect}]}])
        assert (stopping.verdict(Folder(tmp_path / expect), 10) is not None) is stops


def test_a_look_with_a_failed_run_decides_nothing(tmp_path):
    made = study(tmp_path, with_p(1e-9)[:9])
    made.add(0, 9, score=0)
    made.add(1, 9, "failed")
    assert stopping.verdict(Folder(tmp_path), 10) is None
    [row] = Results(tmp_path).sql("SELECT n, dropped, ci_low, ci_high FROM contrasts").rows()
    expected = stats.ttest_1samp(with_p(1e-9)[:9], 0).confidence_interval(1 - 0.003051)
    assert row == pytest.approx((9, 1, *expected), abs=1e-3)


def test_views_report_the_adjusted_interval_of_the_last_look_reached(tmp_path):
    values = np.random.default_rng(0).normal(1, 1, 17)
    made = study(tmp_path, values[:9])
    results = Results(tmp_path)
    [early] = results.sql("FROM contrasts").to_dicts()
    assert (early["n"], early["ci_low"], early["p"], early["unpaired_low"]) == (9, None, None, None)
    assert "before the first look" in early["note"]

    made.fill(0, score=np.zeros(17))
    made.fill(1, score=values)
    [row] = results.sql("FROM contrasts").to_dicts()
    expected = lengthened(values[:15], 1 - 0.018323)
    assert (row["n"], row["dropped"], row["pending"]) == (15, 0, 5)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(expected), abs=1e-4)
    assert results.sql("SELECT n FROM looks WHERE reported").item() == 15


def test_the_repeated_p_value_inverts_the_spending_function(tmp_path):
    study(tmp_path, with_p(0.0007))
    # The first look, at half of the repetitions, spends 4 * (1 - Phi(z_{alpha/4} * sqrt(2))).
    overall = 4 * stats.norm.sf(stats.norm.isf(0.0007 / 4) / np.sqrt(2))
    assert Results(tmp_path).sql("FROM contrasts")["p"][0] == pytest.approx(overall, rel=2e-3)
