"""The swarm's studies from end to end, through LiteLLM and a loopback provider."""

import pytest

from pipeline.core import call
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.scripted import solver
from pipeline.report.layout import stored_layout
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.envs.swarm.reporting import assert_reported
from tests.sweeps import one, paid


@pytest.mark.parametrize(
    ("study", "size", "cells"),
    [
        ("swarm", ["env.questions=5", "model=claude-haiku-4-5", "condition=checked,swarm"], 2),
        ("swarm_handoff", ["env.questions=2", "model=openai/gpt-6-luna", "model.tools=json"], 6),
        ("swarm_scaling", ["env.questions=1", "env.routes=1"], 9),
    ],
)
def test_a_study_runs_through_a_provider_and_replays(tmp_path, study, size, cells):
    with FakeProvider(policy=solver, options={"error_rate": 0}) as provider:
        overrides = [
            f"study={study}",
            *size,
            "reps=1",
            "budget.usd=50",
            f"out={tmp_path}",
            *provider.overrides,
        ]
        results = run_in_process(overrides)
    assert (
        results.sql("SELECT value FROM metrics WHERE metric = 'accuracy'")["value"].to_list() == [1] * cells
    )
    assert results.sql("SELECT sum(value) FROM metrics WHERE metric = 'cost_usd'").item() == pytest.approx(
        provider.bill
    )
    assert replay(tmp_path) == []
    # The three share their figures, and a report takes seconds.
    if study == "swarm_handoff":
        assert_reported(results)


def test_every_figure_and_panel_has_rows_where_the_swarm_did_something(tmp_path):
    overrides = [
        "study=swarm",
        "condition=swarm",
        "reps=1",
        "env.questions=5",
        "env.batches=2",
        "env.attempts=1",
        "models.scripted-solver.options.repeat_rate=0",
        "models.scripted-solver.options.gene=true",
    ]
    results = run_in_process([*overrides, f"out={tmp_path}"])
    layout = stored_layout(results.folder)
    empty = [one.title for one in (*layout.figures, *layout.panels) if results.sql(one.sql).is_empty()]
    assert empty == ["Accuracy against cost"]
    tree = results.sql(next(panel.sql for panel in layout.panels if panel.title == "Task tree"))
    assert dict(tree.select("id", "parent").rows())["q5.1.v1"] == "q5.1"


@pytest.mark.parametrize(("key", "answer", "accuracy"), [("x+1", "x + 1", 1), ("2.50", "2.52", 0)])
def test_the_class_alone_runs_and_is_scored_by_the_full_grader(tmp_path, key, answer, accuracy):
    def policy(view):
        return call("record_answer", question="q1", answer=answer)

    (tmp_path / "q.csv").write_text(f"question,answer\nWhat is it?,{key}\n")
    overrides = [
        "condition=single",
        f"env.source={tmp_path / 'q.csv'}",
    ]
    with FakeProvider(policy=policy) as provider:
        results = run_in_process(Swarm, [*overrides, "reps=1", *paid(provider), f"out={tmp_path / 'out'}"])
    assert one(results, "SELECT value FROM metrics WHERE metric = 'accuracy'") == accuracy
    assert one(results, "SELECT correct FROM swarm_answers") == accuracy
