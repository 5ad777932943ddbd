import re

import pytest

from pipeline.core import Action, call
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.scripted import solver
from pipeline.testing import simulate
from tests.core.harness import play, saying
from tests.envs.swarm.floor import Floor


def stops(run):
    return [(stop["reason"], stop["action"], stop["task"]) for stop in run.events("stop")]


def after_claiming(move):
    def policy(view):
        return solver(view) if len(view.messages) == 2 else move(view)

    return policy


def test_checks_that_never_agree_stop_the_task_with_its_best_supported_answer():
    floor = Floor()
    floor.solve("a", "q1", "5")
    for member, answer in zip("bcd", "678", strict=True):
        if member == "d":
            floor.report("h", "q1", "7")
        floor.check(member, "q1", answer)
    assert floor.stops() == [("failed_verification", "stop", "q1")]
    assert [(d["answer"], d["verified"]) for d in floor.events("delivered")] == [("7", False)]


def test_a_check_that_repeats_what_it_has_read_verifies_nothing():
    floor = Floor()
    floor.solve("a", "q1", "8")
    floor.do("b", "read_result", result="R1")
    floor.do("b", "claim_task", task="q1.v1")
    floor.report("b", "q1.v1", "8")
    assert (floor.events("verdict"), floor.tasks["q1.v2"].status) == ([], "open")


def test_a_disputed_answer_that_is_found_again_independently_is_verified():
    floor = Floor()
    floor.solve("a", "q1", "7")
    floor.check("h", "q1", "8")
    floor.check("g", "q1", "7")
    assert (floor.stops(), floor.tasks["q1"].status, floor.tasks["q1"].result) == ([], "done", "R1")


def test_a_member_that_goes_in_circles_loses_its_task():
    run = simulate(Swarm, after_claiming(lambda view: call("read_task", task="q1")), questions=1, patience=2)
    assert stops(run) == [("repeating_direction", action, "q1") for action in ("change_course", "stop")]
    assert len(run.record.calls) == 2 * (1 + 3)


def test_a_task_that_yields_nothing_claim_after_claim_stops():
    release = after_claiming(lambda view: call("release_task", task="q1", reason="No idea."))
    run = simulate(Swarm, release, questions=1, patience=4)
    assert stops(run) == [("no_new_evidence", "stop", "q1")]
    assert len(run.record.calls) == 4 * 2


def test_a_swarm_with_no_new_evidence_shrinks_then_stops():
    run = simulate(Swarm, lambda view: call("list_tasks"), questions=4, members=4, stall_turns=5)
    assert stops(run)[:2] == [("no_new_evidence", "shrink", None), ("no_new_evidence", "stop", None)]
    assert (
        sorted(end["ending"] for end in run.events("end")) == ["no_new_evidence"] * 2 + ["swarm_shrank"] * 2
    )
    assert run.metrics()["unanswered"] == 4


def test_a_spent_allowance_shrinks_then_stops_and_delivers_what_there_is():
    run = simulate(Swarm, "scripted-solver", questions=40, members=4, allowance=7000, categories=["logic"])
    assert stops(run)[:2] == [("allowance_spent", "shrink", None), ("allowance_spent", "stop", None)]
    metrics = run.metrics()
    # Enough for an answer to each question, but not for a check of each.
    assert (metrics["unanswered"], metrics["verified_lost"]) == (0, 0)
    assert 0 < metrics["verified"] < 20
    longest = max(c.reply.usage.input_tokens + c.reply.usage.output_tokens for c in run.record.calls)
    assert 280_000 <= metrics["tokens"] <= 280_000 + 4 * longest


def test_one_question_cannot_spend_the_allowance_of_all_the_others():
    def policy(view):
        if re.search(r'"task":"q1"', view.messages[1]["content"]) and len(view.messages) > 2:
            return Action("Let me think. " * 6000, [("list_tasks", {"page": len(view.messages)})])
        return solver(view)

    run = simulate(
        Swarm,
        policy,
        questions=40,
        allowance=20_000,
        categories=["logic"],
        options={"error_rate": 0},
        context_tokens=1_000_000,
        members=20,
    )
    assert stops(run) == [("allowance_spent", "stop", "q1")]
    assert run.metrics()["correct_delivered"] == 39


@pytest.mark.parametrize(("stop", "turns"), [("refusal", 1), ("context_overflow", 1), ("stop", 3)])
def test_a_task_on_whose_offer_members_keep_failing_stops(stop, turns):
    replies = {f"m{number}": [saying("No.", stop=stop)] * 3 for number in range(1, 50)}
    run = play(Swarm, replies, questions=1, patience=4)
    assert stops(run) == [("no_new_evidence", "stop", "q1")]
    assert len(run.record.calls) == 4 * turns
