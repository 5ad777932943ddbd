"""A verifier commits before it sees the answer, and only answers reached apart count."""

import pytest

from pipeline.core import ToolError
from tests.envs.swarm.floor import Floor


def delivered(floor):
    return [(one["answer"], one["verified"]) for one in floor.events("delivered")]


def test_a_verifier_cannot_see_the_answer_until_it_has_given_its_own():
    floor = Floor()
    floor.solve("a", "q1", "4711")
    floor.do("a", "send_message", to="b", text="It is 4711.")
    shown = floor.do("b", "claim_task", task="q1.v1") + floor.fresh("b") + floor.do("b", "list_tasks")
    assert "4711" not in shown and "how many days" in shown
    for tool, arguments in (("read_result", {"result": "R1"}), ("read_task", {"task": "q1"})):
        with pytest.raises(ToolError, match="hidden"):
            floor.do("b", tool, **arguments)
    floor.report("b", "q1.v1", "4,711")
    assert delivered(floor) == [("4711", True)]


@pytest.mark.parametrize(
    ("first", "second"), [("8", "7"), ("8 days", "7"), ("(A)", "(B)"), ("[1, 2]", "[2, 1]")]
)
def test_a_different_answer_is_a_conflict_that_nobody_can_pass_and_a_third_member_settles(first, second):
    floor = Floor()
    floor.solve("a", "q1", first)
    floor.solve("b", "q1.v1", second)
    with pytest.raises(ToolError, match="nothing to compare"):
        floor.do("b", "compare_answers", same_as="R1", reason="Theirs looks right.")
    assert [conflict["results"] for conflict in floor.events("conflict")] == [["R1", "R2"]]
    assert (floor.events("verdict"), floor.tasks["q1.v2"].barred) == ([], {"a", "b"})
    floor.solve("c", "q1.v2", second)
    assert delivered(floor) == [(second, True)]
    assert {v["result"]: v["passed"] for v in floor.events("verdict")} == {"R1": False, "R2": True}
    assert [floor.board.records.summary(name)["riddles"][0] for name in "abc"] == ["0", "1", "1"]


def test_answers_that_never_agree_stop_unverified():
    floor = Floor(attempts=2)
    for member, task, answer in (("a", "q1", "5"), ("b", "q1.v1", "6"), ("c", "q1.v2", "7")):
        floor.solve(member, task, answer)
    assert (floor.stops(), delivered(floor)) == ([("failed_verification", "stop", "q1")], [("7", False)])


def test_an_answer_read_before_claiming_its_check_verifies_nothing():
    floor = Floor()
    floor.solve("a", "q1", "8")
    floor.do("b", "read_result", result="R1")
    floor.do("b", "claim_task", task="q1.v1")
    floor.report("b", "q1.v1", "8")
    assert (delivered(floor), floor.tasks["q1.v2"].status) == ([], "open")


@pytest.mark.parametrize(("same_as", "outcome"), [("r1", [("A week has seven days.", True)]), ("", [])])
def test_prose_is_compared_by_its_author_after_it_has_committed(same_as, outcome):
    floor = Floor()
    floor.solve("a", "q1", "A week has seven days.")
    floor.claim("b", "q1.v1")
    assert "A week has seven" in floor.do(
        "b", "report_result", task="q1", answer="Seven of them", evidence=""
    )
    with pytest.raises(ToolError, match="committed"):
        floor.report("b", "q1.v1", "A week has seven days.")
    with pytest.raises(ToolError, match="next reply"):
        floor.do("b", "compare_answers", same_as="R1", reason="Not read yet.")
    floor.wait(10)
    floor.do("b", "compare_answers", same_as=same_as, reason="Compared.")
    assert (delivered(floor), "q1.v2" in floor.tasks) == (outcome, not outcome)


def test_members_try_routes_apart_and_the_majority_needs_no_further_check():
    floor = Floor()
    floor.claim("a", "q1")
    assert "Count them" in floor.do("a", "try_routes", task="q1", methods=["Count them", "Look it up", "Ask"])
    floor.report("a", "q1.r1", "8")
    with pytest.raises(ToolError, match="no hand"):
        floor.claim("a", "q1.r2")
    assert floor.claim("b", "q1.r2")["notes"][0].endswith("Look it up")
    with pytest.raises(ToolError, match="hidden"):
        floor.do("b", "read_task", task="q1.r1")
    floor.report("b", "q1.r2", "7")
    floor.solve("c", "q1.r3", "7")
    assert (delivered(floor), list(floor.tasks)) == ([("7", True)], ["q1", "q1.r1", "q1.r2", "q1.r3"])


def test_only_a_whole_problem_goes_unchecked_and_it_is_not_called_verified():
    floor = Floor(2, solo=True)
    floor.split("a", "q2", "Name the days.")
    floor.claim("b", "q2.1")
    with pytest.raises(ToolError, match="whole problem"):
        floor.do("b", "report_unchecked", task="q2.1", answer="7", evidence="")
    floor.claim("c", "q1")
    floor.do("c", "report_unchecked", task="q1", answer="7", evidence="")
    assert delivered(floor) == [("7", False)]


def test_an_arm_without_checks_cannot_vote():
    assert "try_routes" not in Floor(arm="unverified").tools


def test_without_a_key_numbers_that_are_only_near_are_left_to_a_reader():
    floor = Floor()
    floor.board.exam.questions["q1"] = floor.board.exam.questions["q1"].model_copy(update={"answer": None})
    floor.solve("a", "q1", "12345.67")
    floor.solve("b", "q1.v1", "12440.10")
    assert ([result.id for result in floor.board.to_compare("b")], delivered(floor)) == (["R1"], [])


def test_two_decimals_that_are_only_near_each_other_do_not_verify_each_other():
    floor = Floor()
    floor.solve("a", "q1", "2.50")
    floor.solve("b", "q1.v1", "2.52")
    assert delivered(floor) == []
    assert [result.answer for result in floor.board.to_compare("b")] == ["2.50"]
