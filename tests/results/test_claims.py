"""Claims, published figures and the validation of a study's plan."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from benchmarks.folders import MadeUp
from pipeline.core.environment import Metric
from pipeline.core.errors import InputError
from pipeline.results.api import Results
from tests.reference import lengthened

GRID = [{"condition": c, "model": m} for m in ("small", "large") for c in ("control", "nudge")]
METRICS = [Metric(name="score"), Metric(name="chance"), Metric(name="won", kind="binary")]
NUDGE = {"condition": ["nudge", "control"]}
GAIN = {"metric": "score", "contrast": NUDGE, "expect": "positive"}


def claim(name, *tests, **more):
    return {"name": name, "tests": list(tests), **more}


def test_verdicts_follow_intervals_that_hold_jointly(tmp_path):
    small, large = {"where": {"model": "small"}}, {"where": {"model": "large"}}
    claims = [
        claim("gain", GAIN),
        claim("loss", GAIN | large | {"expect": "negative"}),
        claim("alike", GAIN | {"expect": "within ±0.5"}),
        claim("very_alike", GAIN | small | {"expect": "within 0.001"}),
        claim("both", GAIN | small, GAIN | large),
        claim(
            "more",
            {"metric": "score", "interaction": NUDGE | {"model": ["large", "small"]}, "expect": "positive"},
        ),
        claim("ratio", {"metric": "score", "ratio": NUDGE, "expect": "positive"} | large),
        claim("chance", {"metric": "score", "minus": "chance", "expect": "positive", "where": GRID[3]}),
        claim("rate", {"metric": "won", "against": 0.5, "expect": "negative", "where": GRID[0]}),
        claim("absent", GAIN | {"where": {"model": "other"}}),
    ]
    made = MadeUp(tmp_path, GRID, 12, METRICS, claims=claims)
    rng = np.random.default_rng(0)
    score = [rng.normal(mean, 0.1, 12) for mean in (5, 5, 5, 7)]
    for cell in range(4):
        made.fill(cell, score=score[cell], chance=[6] * 12, won=[1] * 12)
    results = Results(tmp_path)
    assert results.sql("SELECT claim, scope, verdict FROM claims WHERE NOT exploratory").rows() == [
        ("gain", "model=small", "inconclusive"),
        ("gain", "model=large", "supported"),
        ("loss", "", "contradicted"),
        ("alike", "model=small", "supported"),
        ("alike", "model=large", "contradicted"),
        ("very_alike", "", "inconclusive"),
        ("both", "", "inconclusive"),
        ("more", "", "supported"),
        ("ratio", "", "supported"),
        ("chance", "", "supported"),
        ("rate", "", "contradicted"),
        ("absent", "", "not tested"),
    ]
    tests = {row["claim"]: row for row in results.sql("FROM claim_tests").to_dicts()}
    level = 1 - 0.05 / 6  # two contrasts, an interaction, a ratio and two means
    expected = {
        "loss": lengthened(score[3] - score[2], level),
        "more": lengthened(score[3] - score[2] - score[1] + score[0], level),
        "chance": lengthened(score[3] - 6, level),
        "rate": stats.binomtest(12, 12).proportion_ci(level, method="wilson"),
    }
    for name, interval in expected.items():
        assert (tests[name]["ci_low"], tests[name]["ci_high"]) == pytest.approx(tuple(interval), abs=1e-9)
    at_limit = stats.ttest_1samp(score[3] - tests["ratio"]["t_low"] * score[2], 0)
    assert at_limit.pvalue == pytest.approx(1 - level)
    assert "model=other" in tests["absent"]["note"]


def test_scripted_agents_get_no_verdict_on_a_published_finding(tmp_path):
    cells = [{"condition": c, "model": "scripted-cued"} for c in ("control", "nudge")]
    claims = [claim("finding", GAIN, published="Higher."), claim("control", GAIN)]
    made = MadeUp(tmp_path, cells, 4, claims=claims, exploratory=["The claims changed."])
    made.fill(0, score=[0, 0.1, 0, 0.1])
    made.fill(1, score=[5, 5, 5.1, 5.2])
    finding, control = Results(tmp_path).sql("FROM claims").to_dicts()
    assert (finding["verdict"], control["verdict"]) == ("not tested", "supported")
    assert "Scripted" in finding["note"]
    assert control["exploratory"]
    assert "The claims changed." in control["note"]


def test_differences_that_never_vary_decide_a_claim_only_as_a_sign_test_would(tmp_path):
    claims = [claim(name, GAIN | {"metric": name}) for name in ("few", "many", "zero")]
    made = MadeUp(
        tmp_path,
        GRID[:2],
        8,
        claims=[*claims, claim("alike", GAIN | {"metric": "few", "expect": "within 2"})],
    )
    made.fill(0, few=[0] * 3 + [None] * 5, many=[0] * 8, zero=[0.3] * 8)
    made.fill(1, few=[1] * 8, many=[1] * 8, zero=[0.1 + 0.2] * 8)
    verdicts = Results(tmp_path).sql("FROM claims")["verdict"].to_list()
    assert verdicts == ["inconclusive", "supported", "inconclusive", "inconclusive"]


def test_no_success_in_twelve_does_not_show_a_hundredfold_fall(tmp_path):
    fall = {"metric": "won", "ratio": NUDGE, "against": 0.01, "expect": "negative"}
    ratios = [{"name": "rate", "numerator": "won", "denominator": "score"}]
    made = MadeUp(tmp_path, GRID[:2], 12, METRICS, claims=[claim("fall", fall)], ratios=ratios)
    made.fill(0, won=[1] * 8 + [0] * 4, score=range(10, 22))
    made.fill(1, won=[0] * 12, score=range(10, 22))
    results = Results(tmp_path)
    assert results.sql("SELECT estimate, verdict FROM claim_tests").rows() == [(0, "inconclusive")]
    note = "No interval: the numerator is always 0. Approximate for a binary metric."
    for rows in ("claim_tests", "ratios WHERE metric = 'won'", "cell_ratios WHERE condition = 'nudge'"):
        assert results.sql(f"SELECT ci_low, ci_high, note FROM {rows}").rows() == [(None, None, note)]


def test_a_ratio_of_ratios_tests_a_relative_fall_by_the_jackknife(tmp_path):
    fall = {"ratio": NUDGE | {"model": ["large", "small"]}, "expect": "negative"}
    absolute = {"metric": "score", "interaction": fall["ratio"], "expect": "negative"}
    claims = [claim(name, fall | {"metric": name}) for name in ("score", "rare")]
    made = MadeUp(tmp_path, GRID, 8, claims=[*claims, claim("absolute", absolute)])
    score = np.random.default_rng(0).lognormal(0, 0.1, (4, 8)) * [[10], [5], [1], [0.1]]
    for cell in range(4):
        made.fill(cell, score=score[cell], rare=[1] + [int(cell < 3)] * 7)
    relative, rare, absolute = Results(tmp_path).sql("FROM claim_tests").to_dicts()

    def logarithm(values):
        return np.log(values.mean(axis=1)) @ [1, -1, -1, 1]

    error = np.std([logarithm(np.delete(score, seed, axis=1)) for seed in range(8)]) * 7**0.5
    limits = np.exp(stats.t.interval(1 - 0.05 / 3, 7, logarithm(score), error))
    assert [relative[key] for key in ("estimate", "t_low", "t_high")] == pytest.approx(
        [np.exp(logarithm(score)), *limits]
    )
    assert relative["comparison"] == "(condition: nudge / control) × (model: large / small)"
    assert [row["verdict"] for row in (relative, rare, absolute)] == [
        "supported",
        "inconclusive",
        "contradicted",
    ]
    assert (rare["n"], rare["ci_high"], rare["note"][:11]) == (8, None, "No interval")


def test_a_claim_on_an_interaction_of_rates_says_that_it_is_approximate(tmp_path):
    more = {"metric": "won", "interaction": NUDGE | {"model": ["large", "small"]}, "expect": "positive"}
    made = MadeUp(tmp_path, GRID, 3, METRICS, claims=[claim("more", more)])
    for cell in range(4):
        made.fill(cell, won=[0, 1, int(cell == 3)])
    assert Results(tmp_path).sql("SELECT note FROM claim_tests").item() == "Approximate for a binary metric."


def test_published_figures_stand_beside_ours_for_matching_cells(tmp_path):
    published = [
        {"metric": "won", "where": {"env.bits": 8, "env.agents": 4}, "value": 0.6},
        {"metric": "score", "statistic": "median", "where": {"env.bits": 16}, "value": 11},
        {"metric": "score", "where": {"env.bits": 64}, "value": 1},
    ]
    made = MadeUp(tmp_path, [{"env.bits": 8}, {"env.bits": 16}], 4, METRICS, published=published)
    for cell in range(2):
        made.fill(cell, won=[1, 1, 1, 0], score=[3, 4, 20, None])
    rows = Results(tmp_path).sql("SELECT metric, bits, published, ours, n FROM published").rows()
    assert rows == [("won", 8, 0.6, 0.75, 4), ("score", 16, 11, 4, 3)]


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        ({"claims": [claim("a", GAIN | {"metric": "scor"})]}, "Did you mean 'score'"),
        ({"claims": [claim("a", GAIN | {"where": {"modle": "small"}})]}, "Did you mean 'model'"),
        ({"claims": [claim("a", GAIN | {"expected": 1})]}, "Did you mean 'expect'"),
        ({"claims": [claim("a", GAIN | {"expect": "none"})]}, "within 0.1"),
        ({"claims": [claim("a", GAIN | {"ratio": NUDGE})]}, "only one of"),
        ({"claims": [claim("a", GAIN | {"contrast": {"condition": ["a", "a"]}})]}, "two different levels"),
        ({"claims": [claim("a", GAIN), claim("a", GAIN)]}, "two claims are named 'a'"),
        ({"ratios": [{"name": "r", "numerator": "score", "denominator": "cost"}]}, "declares no 'cost'"),
        ({"stopping": {"looks": [5, 20], "metric": "score"}}, "the first at 10"),
        ({"stopping": {"looks": [10, 30], "metric": "score"}}, "none beyond reps"),
        ({"stopping": {"metric": "score"}}, "stopping.looks"),
        ({"stopping": {"looks": 2}}, "nothing to watch"),
        ({"stopping": {"looks": 2, "metric": "score", "factor": "conditon"}}, "Did you mean 'condition'"),
        ({"stopping": {"looks": 2, "metric": "score", "where": {"model": "x"}}}, "no two cells"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(tmp_path, analysis, message):
    with pytest.raises(InputError, match=message):
        MadeUp(tmp_path, GRID, 20, METRICS, **analysis)


def test_an_empty_plan_has_one_spelling(tmp_path):
    spelt = MadeUp(tmp_path, GRID, 20, claims=None, ratios=[], stopping={"looks": [], "metric": "score"})
    assert spelt.manifest.analysis == MadeUp(tmp_path, GRID, 20).manifest.analysis


def test_checking_a_plan_imports_no_slow_library():
    code = "import sys, pipeline.results.statistics.plan; print({'duckdb', 'scipy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
