"""No task and no result is lost, whatever members do and in whatever order they fail."""

import contextlib
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core import Action, ToolError
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.collective.evidence import Work
from pipeline.envs.swarm.scripted import solver
from pipeline.testing import simulate
from tests.envs.swarm.floor import Floor

MOVES = (
    ["claim"] * 5 + ["finish"] * 5 + ["split", "split", "release", "fail", "wait", "late", "team", "revise"]
)


def move(floor, kind, who, pick):
    tasks, held = list(floor.tasks), floor.board.ledger.claims.get(who)
    some, other = tasks[pick % len(tasks)], tasks[pick // 7 % len(tasks)]
    if kind == "claim":
        candidates = [task.id for task in floor.board.open_tasks()] or tasks
        floor.claim(who, candidates[pick % len(candidates)])
    elif kind == "finish" and held:
        floor.report(who, held.id, pick % 2)
    elif kind == "split":
        parts = [
            {"goal": f"Part {pick % 5}"},
            {"goal": f"Part {pick}", "after": [[], [1], [other]][pick % 3]},
        ]
        floor.do(who, "split_task", task=held.id if held else some, parts=parts)
        floor.do(who, "form_team", task=held.id if held else some)
    elif kind == "release":
        floor.do(who, "release_task", task=held.id if held else some, reason="")
    elif kind == "fail":
        floor.board.drop_member(who)
    elif kind == "wait":
        floor.wait(pick)
    elif kind == "late":
        floor.report(who, some, pick % 3)
    elif kind == "team":
        floor.do(who, "join_team", team=f"T{pick % 3 + 1}")
    elif kind == "revise":
        leaders = [team.leader for team in floor.board.teams.active.values()] or [who]
        change = {"cancel": True} if pick % 2 else {"after": [other]}
        floor.do(leaders[pick % len(leaders)], "revise_task", task=some, **change)


def assert_consistent(floor):
    last = {event["task"]: event for event in floor.events("task")}
    assert {task: event["status"] for task, event in last.items()} == {
        t.id: t.status for t in floor.tasks.values()
    }
    holders = [event["agent"] for event in last.values() if event["status"] == "claimed"]
    assert len(holders) == len(set(holders))
    for task in floor.tasks.values():
        blocked = any(other.live for other in (*task.after, *task.children))
        assert task.status not in ("waiting", "checking") or blocked, f"{task.id} waits for nothing"
        assert task.live or not any(child.live for child in task.children), f"{task.id} left an orphan"
        assert (task.status == "open") == (task in list(floor.board.open_tasks()))


def drain(floor):
    """Newcomers finish whatever is open."""
    for member in "abcdefgh":
        floor.board.drop_member(member)
    for number in range(1000):
        if (task := next(floor.board.open_tasks(), None)) is None:
            return
        floor.board.ledger.claim(f"new{number}", task)
        floor.board.report(f"new{number}", task, Work("7", ""), ())


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(MOVES), st.sampled_from("abcd"), st.integers(0, 99)),
        min_size=30,
        max_size=70,
    )
)
def test_the_ledger_loses_no_task_or_result_under_any_order_of_claims_and_failures(moves):
    floor = Floor(2, claim_seconds=90, tenure_seconds=150)
    for kind, who, pick in moves:
        with contextlib.suppress(ToolError):
            move(floor, kind, who, pick)
        assert_consistent(floor)
    drain(floor)
    assert [task.id for task in floor.tasks.values() if task.live] == []
    assert not floor.board.teams.active
    reported = {event["result"]: event for event in floor.events("result")}
    assert {name: result.answer for name, result in floor.board.evidence.results.items()} == {
        name: event["answer"] for name, event in reported.items()
    }
    delivered = {event["question"]: event["result"] for event in floor.events("delivered")}
    assert set(delivered) == {event["task"] for event in reported.values()} & {"q1", "q2"}
    for verdict in floor.events("verdict"):
        if verdict["passed"]:
            assert verdict["agent"] != reported[verdict["result"]]["agent"]
            assert floor.tasks[verdict["task"]].result == delivered.get(verdict["task"], verdict["result"])
            assert floor.tasks[verdict["task"]].result == verdict["result"]


def erratic(view):
    """Plays properly half of the time. Otherwise calls any tool on any IDs that it has seen."""
    text = " ".join(str(message["content"]) for message in view.messages[1:])
    rng = random.Random(f"{view.draws.seed}{text}")
    if rng.random() < 0.5:
        with contextlib.suppress(LookupError, StopIteration):
            return solver(view)

    def seen(pattern):
        return rng.choice(re.findall(pattern, text) or ["none"])

    task, member = seen(r"q\d+(?:\.\w+)*"), f"m{rng.randint(1, 5)}"
    values = {
        **dict.fromkeys(("task", "problem", "question"), task),
        **dict.fromkeys(("to", "member", "candidate"), member),
        **{"result": seen(r"R\d+"), "team": seen(r"T\d+"), "gene": seen(r"G\w{8}"), "keywords": ["the"]},
        **{"questions": [task], "answers": [{"question": task, "answer": 1}]},
        "jobs": [{"questions": [task]}] * 3,
        "methods": ["By hand", "By code"],
        "parts": [
            {"goal": f"Part {rng.randint(1, 9)}", "type": rng.choice(["execute", "plan"])} for _ in "12"
        ],
    }
    tools = [tool["function"] for tool in rng.choices(view.tools, k=rng.randint(0, 3))]
    return Action(
        calls=[
            (tool["name"], {name: values.get(name, "7") for name in tool["parameters"].get("required", ())})
            for tool in tools
        ]
    )


VARIANTS = [
    {"routes": 3},
    {"solo": True, "separate_roles": True},
    {"context_tokens": 3500},
    {"arm": "unverified"},
]


@pytest.mark.parametrize(("seed", "variant"), [*enumerate([{}] * 6), *enumerate(VARIANTS, 2)])
def test_erratic_members_leave_no_task_unsettled_and_no_verified_result_undelivered(seed, variant):
    limits = {"members": 1 + seed, "claim_seconds": 50, "tenure_seconds": 40, "turn_limit": 25, "batches": 2}
    run = simulate(Swarm, erratic, seed=seed, questions=5, allowance=40_000, **limits, **variant)
    last = {event["task"]: event["status"] for event in run.events("task")}
    assert len(last) > 10 and set(last.values()) <= {"done", "stopped", "cancelled"}
    assert run.metrics()["verified_lost"] == 0


@pytest.mark.parametrize("arm", ["single", "checked", "subagents"])
def test_erratic_agents_of_the_other_arms_end_every_batch(arm):
    run = simulate(Swarm, erratic, arm=arm, questions=12, members=2, allowance=3000, turn_limit=9, batches=3)
    assert [batch["batch"] for batch in run.events("batch")] == [0, 1, 2]
