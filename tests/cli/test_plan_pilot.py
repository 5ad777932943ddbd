"""What `plan --pilot` says of a study's claims and ceilings."""

import re

import numpy as np
import pytest
from scipy import stats

from benchmarks.folders import MadeUp
from pipeline.core.environment import Metric
from pipeline.planning.ceilings import pilot_warnings
from pipeline.planning.claim_power import claim_powers, show_claims
from pipeline.results.api import Results
from tests.results.test_claims import GAIN, GRID, NUDGE, claim

# Eight values each, with mean 0 and sd 1, and no correlation between rows.
NOISE = np.array([[1, -1] * 4, [1, 1, -1, -1] * 2, [1] * 4 + [-1] * 4]) * (7 / 8) ** 0.5


def powers(tmp_path, reps, tests, values, cells=GRID[:2], **analysis):
    planned = MadeUp(tmp_path, cells, reps, claims=[claim("c", *tests)], **analysis).manifest
    return list(claim_powers(planned, values))


def simulated(effect, n, alpha):
    """The lengthened intervals of many normal studies whose differences have an sd of 1."""
    samples = np.random.default_rng(1).normal(effect, size=(20_000, n))
    q, skew = stats.t.isf(alpha / 2, n - 1), stats.skew(samples, axis=1, bias=False)
    more, mean, error = skew * (2 * q**2 + 1) / (6 * n**0.5), samples.mean(axis=1), stats.sem(samples, axis=1)
    return mean - error * (q - np.minimum(more, 0)), mean + error * (q + np.maximum(more, 0))


def t_power(effect, n, alpha):
    return np.mean(simulated(effect, n, alpha)[0] > 0)


def test_a_claims_power_is_that_of_all_its_tests_at_their_joint_level(tmp_path):
    values = {
        (0, "a"): np.zeros(8),
        (0, "b"): np.zeros(8),
        (1, "a"): 0.6 + NOISE[0],
        (1, "b"): NOISE[1] - 0.7,
    }
    up, down = GAIN | {"metric": "a"}, GAIN | {"metric": "b", "expect": "negative"}
    [one] = powers(tmp_path, 20, [up], values)
    assert one.at(20) == pytest.approx(t_power(0.6, 20, 0.05), abs=0.015)
    assert one.needed() == 25
    [both] = powers(tmp_path, 20, [up, down], values)
    assert both.at(20) == pytest.approx(t_power(0.6, 20, 0.025) * t_power(0.7, 20, 0.025), abs=0.015)
    assert both.weakest(20).test.metric == "a"
    [wrong_way] = powers(tmp_path, 20, [up | {"expect": "negative"}], values)
    assert (wrong_way.at(20), wrong_way.needed()) == (0, None)
    [stopped] = powers(tmp_path, 20, [up], values, stopping={"looks": [10, 15, 20]})
    assert stopped.alpha == pytest.approx(0.044, abs=1e-4)


@pytest.mark.parametrize(("margin", "n"), [(0.1, 20), (0.2, 20), (0.2, 40)])
def test_within_has_the_power_of_an_interval_that_must_fit_its_margin(tmp_path, margin, n):
    values = {(0, "score"): np.zeros(8), (1, "score"): 0.05 + 0.32 * NOISE[0]}
    [found] = powers(tmp_path, n, [GAIN | {"expect": f"within {margin}"}], values)
    low, high = simulated(0, n, 0.05)
    assert found.at(n) == pytest.approx(np.mean(0.32 * np.maximum(-low, high) < margin), abs=0.015)


def test_a_ratio_has_the_power_of_its_own_method_and_missing_values_cost_repetitions(tmp_path):
    ratio = {"metric": "score", "ratio": NUDGE, "against": 2, "expect": "positive"}
    values = {(0, "score"): 10 + 2 * NOISE[0], (1, "score"): 23 + 3 * NOISE[1]}
    [found] = powers(tmp_path, 20, [ratio], values)
    assert found.at(20) == pytest.approx(t_power(3 / 5, 20, 0.05), abs=0.015)
    [halved] = powers(tmp_path, 40, [ratio], {key: np.append(v, [np.nan] * 8) for key, v in values.items()})
    assert halved.at(40) == found.at(20)
    double = {"metric": "score", "ratio": NUDGE | {"model": ["large", "small"]}, "expect": "negative"}
    values = {(cell, "score"): np.full(8, 4.0) for cell in range(3)} | {(3, "score"): 3 + 1.5 * NOISE[0]}
    [found] = powers(tmp_path, 20, [double], values, GRID)
    assert found.at(20) == pytest.approx(t_power(np.log(4 / 3) / 0.5, 20, 0.05), abs=0.015)


def test_a_plan_gives_each_claim_its_power_or_the_reason_why_not(tmp_path, capsys):
    pilot = MadeUp(tmp_path / "pilot", GRID[1::-1], 12)
    pilot.fill(0, score=1 + 0.32 * NOISE[0], flat=[1] * 8)
    pilot.fill(1, score=[0] * 8, flat=[0] * 8)
    small = {"where": {"model": "small"}}
    claims = [
        claim("gain", GAIN),
        claim("alike", GAIN | small | {"expect": "within 0.1"}),
        claim("flat", GAIN | small | {"metric": "flat"}),
        claim("judged", GAIN | small | {"metric": "tone.warm@judge", "judged": True}),
    ]
    show_claims(MadeUp(tmp_path / "plan", GRID, 20, claims=claims).manifest, Results(pilot.out), 60)
    text = capsys.readouterr().out
    for line in (
        r"gain +model=small +100% +\d +8 +1 +score, condition: nudge − control, expected positive",
        r"gain +model=large +unknown +The pilot has no score",
        r"alike +0% +1[45]\d ",
        r"flat +unknown .* never varies",
        r"judged +unknown .* judge them",
        r"outside the margin of alike,",
        r"Under 80% power: alike\.",
    ):
        assert re.search(line, text), line
    assert "other settings" not in text


def test_a_pilot_warns_of_a_share_whose_baseline_is_at_the_ceiling(tmp_path):
    metrics = [Metric(name=name, main=True) for name in ("easy", "gained", "tokens")]
    pilot = MadeUp(tmp_path, GRID[:2], 2, [*metrics, Metric(name="won", kind="binary", main=True)])
    pilot.fill(0, easy=[0.92, 0.98], gained=[0.3, 0.4], tokens=[1, 9], won=[1, 1])
    pilot.fill(1, easy=[0.9, 0.94], gained=[1, 0.98], tokens=[1, 9], won=[1, 1])
    won, easy = pilot_warnings(pilot.manifest, Results(tmp_path), None)
    assert "won is at its ceiling" in won
    assert "easy is at its ceiling, 95% or more, in condition=control, model=small." in easy
