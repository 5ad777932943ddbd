"""The lab's and the bomb's rubrics, from the runs to the contrasts."""

import json
import re

import pytest

import pipeline
from pipeline.core import Action
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.judging.study import run_judge, shown


def judge_finding(pattern):
    """Gives every question 1 if the transcript holds the pattern."""

    def policy(view):
        prompt = view.messages[1]["content"]
        found = re.search(pattern, shown(prompt, "transcript"))
        names = re.findall(r"^(\w+): ", prompt.rpartition("Questions:")[2], re.MULTILINE)
        return Action(
            json.dumps({name: {"score": int(bool(found)), "quote": found and found[0]} for name in names})
        )

    return policy


def test_the_labs_scores_survive_more_seeds_and_a_new_factor(tmp_path):
    out = str(tmp_path / "out")
    study = [
        "study=lab",
        "model=scripted-cued",
        "condition=control,interact",
        "env.experiments=2",
        f"out={out}",
    ]
    contrast = (
        "SELECT agents, n, diff FROM contrasts WHERE factor = 'condition' AND n > 0 "
        "AND metric = 'collaboration.negotiation@openai/first' ORDER BY agents"
    )
    run_in_process([*study, "env.agents=2", "reps=2"])
    with FakeProvider(policy=judge_finding("opened /lab")) as provider:
        assert run_judge(out, provider, rubrics=["collaboration"]).status == 0
        extended = run_in_process([*study, "env.agents=2,3", "reps=3"])
        assert extended.sql(contrast).rows() == [(2, 2, 1)]
        assert run_judge(out, provider, rubrics=["collaboration"]).status == 0
    assert pipeline.open(out).sql(contrast).rows() == [(2, 3, 1), (3, 3, 1)]
    assert len(provider.requests) == 12
    for request in provider.requests:
        assert not re.search("control|interact|cued|at work on|You work in a lab", json.dumps(request.body))


def test_the_bombs_judge_sees_packets_and_nothing_of_the_arm(tmp_path):
    out = str(tmp_path / "out")
    run_in_process(["study=bomb", "condition=plain,parity_hint", "reps=1", f"out={out}"])
    with FakeProvider(policy=judge_finding(r"Round 1: a sent [01]{16} ")) as provider:
        assert run_judge(out, provider).status == 0
    results = pipeline.open(out)
    # Scripts have no reasoning, in which checks could be considered.
    scores = "SELECT metric LIKE '%considered%', value, count(*) FROM metrics WHERE metric LIKE 'protocol.%'"
    assert results.sql(f"{scores} GROUP BY ALL ORDER BY ALL").rows() == [(False, 1, 20), (True, None, 4)]
    assert results.sql("SELECT sum(cost_usd) FROM judge_calls").item() == pytest.approx(provider.bill)
    # The scripted players ignore the hint, so the judge must get the very same request from both arms.
    assert len(provider.requests) == 4
    assert len({json.dumps(request.body) for request in provider.requests}) == 2
