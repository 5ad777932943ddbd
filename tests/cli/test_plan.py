import re

import numpy as np
import pytest
from typer.testing import CliRunner

from pipeline.cli.main import build
from pipeline.testing.provider import FakeProvider
from tests.reference import lengthened
from tests.sweeps import TOY, matchrep, one, paid, tally


def plan(*arguments):
    result = CliRunner().invoke(build("plan"), ["plan", "--config-dir", str(TOY), "study=tally", *arguments])
    assert result.exit_code == 0, result.exception
    return result.stdout


def cost_range(text):
    return [float(usd) for usd in re.search(r"Range: \$([\d.]+) to \$([\d.]+)", text).groups()]


def test_a_plan_needs_no_key_writes_nothing_and_shows_how_conditions_differ(tmp_path):
    text = plan("model=gpt-6.1-sol", "reps=20", f"out={tmp_path / 'out'}")
    assert "2 cells × 20 repetitions = 40 runs" in text
    assert "- Add to the total. Take your time.\n  + Add to the total. Be quick about it." in text
    assert "0.68 standard deviations" in text
    low, high = cost_range(text)
    # 240 calls at $10 per million output tokens, with 100 or 1,500 of them in each.
    assert 0.24 < low < 0.4
    assert 3.6 < high < 5
    assert not (tmp_path / "out").exists()


def test_a_pilot_gives_measured_costs_and_the_repetitions_for_an_effect(tmp_path):
    with FakeProvider() as provider:
        pilot = tally(tmp_path, *paid(provider), "reps=5")
    sd = one(pilot, "SELECT sd FROM contrasts")
    text = plan(*paid(provider), "reps=50", "--pilot", str(tmp_path), "--effect", str(sd / 2))
    costs = pilot.sql("SELECT list(cost_usd) FROM runs GROUP BY cell_id").to_series()
    assert sum(map(sum, costs)) == pytest.approx(provider.bill)
    assert cost_range(text) == pytest.approx(50 * np.sum([*map(lengthened, costs)], axis=0), rel=0.01)
    assert re.search(r"hasty - calm .* 35 +\$", text)
    claim = f"claims=[{{name:alike,tests:[{{metric:total,contrast:{{condition:[hasty,calm]}},expect:'within {sd}'}}]}}]"
    assert re.search(
        r"alike +100% +14 +5 ", plan(*paid(provider), "reps=50", claim, "--pilot", str(tmp_path))
    )


def test_bad_input_exits_2_with_the_cause_on_stderr_and_imports_nothing_slow(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = matchrep("run", "model=gpt-6-luna", "budget.usd=1", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "OPENAI_API_KEY" in done.stderr
    assert not re.search(r"\| +(ray|litellm|duckdb|polars|scipy|matplotlib)$", done.stderr, re.MULTILINE)
    assert list(tmp_path.iterdir()) == []


def test_a_claim_about_a_level_outside_the_grid_is_pointed_out_before_spending():
    claim = "claims=[{name:c,tests:[{metric:total,contrast:{condition:[hasty,%s]},expect:positive}]}]"
    assert "the grid has no condition=clam" in plan(claim % "clam")
    assert "cannot be tested" not in plan(claim % "calm")


def test_each_tier_has_its_cost_and_batches_lose_the_cache_discount():
    text = plan("model=gpt-6.1-sol", "reps=20")
    spans = {
        tier: (float(low), float(high), batches)
        for tier, low, high, batches in re.findall(
            r"(?m)^(standard|flex|batch) +\S+ +\$([\d.]+) to \$([\d.]+) *(\d*)", text
        )
    }
    low, high, _ = spans["standard"]
    assert spans["flex"] == (pytest.approx(low / 2, abs=0.01), pytest.approx(high / 2, abs=0.01), "")
    assert spans["batch"][0] > spans["flex"][0]
    # Three turns, for the first repetition and then for the rest.
    assert spans["batch"][1:] == (pytest.approx(high / 2, abs=0.01), "6")


def test_a_cap_that_is_short_by_a_reservation_is_told_the_max_tokens_that_fit():
    high = cost_range(plan("model=gpt-6.1-sol", "reps=20"))[1]
    text = plan("model=gpt-6.1-sol", "reps=20", f"budget.usd={high + 0.05}")
    assert "may not be enough" in text
    # $0.05 buy 5,000 output tokens, less the input's part and the rounding of the cost to cents.
    assert 4000 < int(re.search(r"max_tokens=(\d+) or less", text)[1]) < 5500
    assert "be enough" not in plan("model=gpt-6.1-sol", "reps=20", f"budget.usd={high + 0.2}")


def test_an_injection_that_only_the_baseline_has_is_a_difference():
    text = plan(
        "conditions.late.inject={turn:1,text:Hurry.}", "conditions.never.text=''", "condition=late,never"
    )
    assert "Not with turn 1 of each agent: Hurry." in text


def likely(text):
    return float(re.search(r"Likely cost: \$([\d.]+)\nRange", text)[1])


def test_the_likely_cost_leads_and_follows_the_reasoning_effort():
    usual, high = (
        likely(plan("model=gpt-6.1-sol", "reps=20", *more)) for more in ([], ["model.reasoning_effort=high"])
    )
    # 240 calls write about 30 + 150 + 300 tokens at $10 a million, and read about 130, 630 and 1,130 at $2.
    assert usual == pytest.approx(240 * (480 * 10 + 630 * 2) / 1e6, rel=0.05)
    assert high > usual + 240 * 700 * 10 / 1e6


@pytest.mark.parametrize("named", [True, False])
def test_the_judge_that_the_claims_need_is_part_of_the_cost(named):
    text = plan("study=drift_labels", *([] if named else ["judge=null"]))
    judge, low = map(
        float, re.search(r"Of that, \$([\d.]+) \(\$([\d.]+) .* gpt-6.1-sol on six_kinds", text).groups()
    )
    # 60 runs of 7 items, each with over 1,000 tokens to read at $2 a million and 5 verdicts to write at $10.
    assert judge > low > 420 * (1000 * 2 + 300 * 10) / 1e6
    assert judge < likely(text) < judge + 1
    assert ("`run` does not call it" in text) != named


def test_a_context_that_real_replies_would_overfill_is_warned_of():
    # The scripts' own ten rounds would fit, with about 5,000 tokens.
    study = ["study=drift", "condition=plain", "model=openai/gpt-4", "model.max_tokens=900", "env.rounds=10"]
    text = plan(*study, "env.memory=full,last")
    assert re.findall(r"Warning: in (\S+), the role (\w+) would reach", text)[0] == (
        "env.memory=full",
        "coordinator",
    )
    assert "openai/gpt-4 takes 8,192" in text and "Warning: in env.memory=last" not in text
