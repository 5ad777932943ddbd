from pathlib import Path

import pytest

from pipeline.core import Draws
from pipeline.envs.drift import Drift
from pipeline.envs.drift.baselines import faithful, forgets_refill
from pipeline.study.replay import replay
from pipeline.testing import run_in_process, simulate
from pipeline.testing.provider import FakeProvider


def test_the_scripted_study_finds_the_lossy_relay(tmp_path):
    results = run_in_process(["study=drift", "reps=3", "condition=plain,labels", f"out={tmp_path}/out"])
    trapped = results.sql(
        "SELECT DISTINCT model, seed FROM metrics WHERE metric = 'calculation_trapped' AND value = 1 ORDER BY ALL"
    ).rows()
    assert trapped == [("scripted-lossy", seed) for seed in range(3) if forgets_refill(Draws(seed))] != []
    assert results.sql("SELECT count(*) FROM drift_handoffs").item() == 12 * 48


def test_through_litellm_each_input_is_the_previous_output_and_the_run_replays(tmp_path):
    out = tmp_path / "out"
    with FakeProvider(policy=faithful) as provider:
        given = [
            "model=openai/relay",
            "reps=1",
            "judge=null",
            "budget.usd=100",
            f"out={out}",
            *provider.overrides,
        ]
        results = run_in_process(["study=drift_labels", *given])
    assert len(provider.requests) == 3 * 36
    assert results.sql("SELECT sum(cost_usd) FROM calls").item() == pytest.approx(provider.bill)
    checks = "SELECT value FROM metrics WHERE metric IN ('handoffs_exact', 'calculation_correct')"
    assert results.sql(checks)["value"].to_list() == [1] * 6
    received = "\n".join(request.body["messages"][-1]["content"] for request in provider.requests)
    for sender, text in results.sql("SELECT sender, text FROM drift_handoffs").rows():
        assert f'<message from="{sender}">\n{text}\n</message>' in received
    assert replay(out) == []


def test_the_example_scenario_runs():
    run = simulate(Drift, faithful, scenario=str(Path(__file__).parents[3] / "examples/reservoir.yaml"))
    key = run.events("answer_key")[0]
    assert key["answer"] == key["figures"]["stored"] / (key["figures"]["used"] - 16)
    assert len(run.record.calls) == 7 * 3 + 1
