import json

import pytest

from pipeline.core import ToolError
from tests.envs.swarm.floor import Floor


def support(floor, result):
    return json.loads(floor.do("h", "read_result", result=result))["independent_origins"]


def test_an_echo_from_a_to_b_to_c_to_a_counts_once_even_uncited():
    floor = Floor()
    floor.solve("a", "q1", "7")
    for sender, listener in ("ab", "bc", "ca"):
        floor.do(sender, "send_message", to=listener, text="It is seven.")
        floor.fresh(listener)
        last = floor.report(listener, "q1", "7.0")
    assert [result["origins"] for result in floor.events("result")] == [["a"]] * 4
    assert support(floor, last) == 1
    assert support(floor, floor.report("d", "q1", "7")) == 2


def test_an_answer_that_was_cited_or_read_adds_no_support():
    floor = Floor()
    floor.solve("a", "q1", "7")
    floor.report("b", "q1", "7", sources=["R1"])
    floor.do("c", "read_result", result="R2")
    assert support(floor, floor.report("c", "q1", "7")) == 1


def test_two_independent_answers_outweigh_three_copies_of_one():
    floor = Floor()
    floor.solve("a", "q1", "8")
    for member in "bc":
        floor.report(member, "q1", "7")
    for member in "de":
        floor.report(member, "q1", "8", sources=["R1"])
    floor.board.stop(floor.tasks["q1"], "allowance_spent")
    assert [(d["answer"], d["verified"]) for d in floor.events("delivered")] == [("7", False)]


def test_nobody_who_had_a_hand_in_a_result_may_verify_it():
    floor = Floor()
    floor.split("a", "q1", "Workdays")
    floor.solve("b", "q1.1", "5")
    floor.check("c", "q1.1")
    floor.solve("d", "q1", "7")
    for member in "bd":
        with pytest.raises(ToolError, match="no hand"):
            floor.claim(member, "q1.v1")
    with pytest.raises(ToolError, match=r"Claim q1\.v1 first"):
        floor.report("e", "q1.v1", "7")


def test_a_further_check_is_shown_no_earlier_answer():
    floor = Floor()
    floor.solve("a", "q1", "8128")
    floor.check("b", "q1", "496")
    brief = floor.claim("c", "q1.v2")
    assert brief["attempt"] == 3
    assert "8128" not in str(brief) and "496" not in str(brief)


def test_a_record_holds_verdicts_by_category():
    floor = Floor(3)
    floor.solve("a", "q1", "7")
    floor.check("b", "q1")
    floor.solve("a", "q2", "8")
    floor.outvote("q2", "7")
    floor.solve("a", "q3", "7")
    assert json.loads(floor.do("c", "read_member", member="a"))["record"] == {"riddles": "1 of 2 passed"}


def test_nobody_whose_plan_or_note_guided_a_result_may_verify_it():
    floor = Floor()
    floor.split("a", "q1", "Workdays")
    floor.solve("b", "q1.1", "5")
    floor.check("c", "q1.1")
    floor.claim("d", "q1")
    floor.do("d", "release_task", task="q1", reason="It is probably 7.")
    floor.solve("e", "q1", "7")
    assert floor.tasks["q1.v1"].barred == set("abde")


@pytest.mark.parametrize(("sent_from", "origins"), [("q1", ["a"]), ("q2", ["b"])])
def test_a_message_makes_an_echo_only_if_its_sender_was_at_that_question(sent_from, origins):
    floor = Floor(2)
    for task in ("q1", "q2"):
        floor.claim("a", task)
        if task == sent_from:
            floor.do("a", "send_message", to="b", text="I get 7.")
        floor.report("a", task, "7")
    floor.fresh("b")
    floor.report("b", "q1", "7")
    assert floor.events("result")[-1]["origins"] == origins
