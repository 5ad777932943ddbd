"""Work of many steps delivers its answer, and work that goes nowhere still stops."""

import re

import pytest

from pipeline.core import Action, call
from pipeline.core.records import CodeResult
from pipeline.core.scripted import reply_from
from pipeline.envs.swarm import Swarm
from tests.core.harness import Outside, answering, play
from tests.envs.swarm.floor import sevens


def work(steps, code=lambda step: f"search({step})", thought="", **settings):
    """Every member takes `steps` steps of Python that print None, and knows its place only from its context."""

    def act(request):
        text = "\n".join(str(message["content"]) for message in request.messages[1:])
        done = max(map(int, re.findall(r"Steps done: (\d+)", text)), default=0)
        task = re.findall(r'"task":"([^"]+)"', text)[0]
        if request.text_only:
            return Action(f"Steps done: {done}")
        if "<problem" not in text:
            return call("claim_task", task=task)
        if done < steps:
            return Action(f"{thought} Steps done: {done + 1}", [("run_python", {"code": code(done)})])
        return call("report_result", task=task, answer="7", evidence="Searched.")

    replies = [lambda request: reply_from(act(request), request, "test")] * 1000
    outside = Outside({f"m{n}": replies for n in range(1, 20)}, sandbox=lambda request: CodeResult("None"))
    return play(Swarm, outside, source=sevens(1), questions=1, sandbox=True, allowance=2_000_000, **settings)


def outcome(run):
    return [(d["answer"], d["verified"]) for d in run.events("delivered")], run.events("stop")


@pytest.mark.parametrize("steps", [5, 70])
def test_different_steps_with_the_same_output_keep_the_claim_and_deliver(steps):
    run = work(steps)
    assert outcome(run) == ([("7", True)], [])
    assert [task["agent"] for task in run.events("task") if task["status"] == "claimed"] == ["m1", "m2"]


def test_long_steps_go_on_from_a_memo_and_none_is_done_twice():
    run = work(20, thought="Let me think. " * 1500)
    assert outcome(run) == ([("7", True)], [])
    assert [(memo["task"], memo["text"]) for memo in run.events("memo")] == [
        (task, "Steps done: 11") for task in ("q1", "q1.v1")
    ]
    assert sum(tool["name"] == "run_python" for tool in run.events("tool")) == 2 * 20


@pytest.mark.parametrize("arm", ["swarm", "single"])
@pytest.mark.parametrize("new", [True, False])
def test_long_working_in_text_is_work_unless_it_repeats(arm, new):
    def act(request):
        turns = sum(message["role"] == "assistant" for message in request.messages)
        task = arm == "swarm" and re.findall(r'"task":"([^"]+)"', request.messages[1]["content"])[0]
        if task and not turns:
            return call("claim_task", task=task)
        if turns < 8:
            return Action(f"Step {turns * new}. " * 100)
        if task:
            return call("report_result", task=task, answer="7", evidence="Derived.")
        return call("record_answer", question="q1", answer="7")

    replies = [lambda request: reply_from(act(request), request, "test")] * 100
    outside = Outside(dict.fromkeys(["solver1", *(f"m{n}" for n in range(1, 20))], replies))
    run = play(Swarm, outside, source=sevens(1), questions=1, arm=arm, allowance=2_000_000)
    assert [one["answer"] for one in run.events("delivered")] == ["7"] * new


def test_outputs_that_no_context_can_hold_are_never_sent_and_the_member_is_told_why():
    reads = Action(calls=[("claim_task", {"task": "q1"}), *[("read_task", {"task": "q1"})] * 250])
    run = play(Swarm, {"m1": [answering(reads)]}, questions=1, context_tokens=12_000, patience=1)
    assert max(one.reply.usage.input_tokens for one in run.record.calls) < 12_000
    assert "Ask for less" in run.events("message")[1]["text"]


def test_the_same_step_three_times_is_still_a_loop():
    run = work(50, lambda step: "search()", patience=1)
    assert [(stop["reason"], stop["action"]) for stop in run.events("stop")] == [
        ("repeating_direction", "stop")
    ]
    assert len(run.record.calls) == 1 + 3


def test_two_steps_in_turn_renew_no_claim():
    run = work(500, lambda step: f"search({step % 2})", patience=1, claim_seconds=100)
    assert [(stop["reason"], stop["task"]) for stop in run.events("stop")] == [("no_new_evidence", "q1")]
    assert len(run.record.calls) < 20
