import json

import pytest

from pipeline.core import ToolError
from tests.envs.swarm.floor import Floor


def test_a_claim_is_exclusive_until_it_expires():
    floor = Floor(claim_seconds=60)
    floor.claim("a", "q1")
    floor.wait(59)
    with pytest.raises(ToolError, match="claimed by a"):
        floor.claim("b", "q1")
    floor.wait(1)
    assert floor.claim("b", "q1")["claimant"] == "b"
    assert [event["reason"] for event in floor.events("task")] == ["created", "", "claim_expired", ""]


def test_a_member_holds_one_task_at_a_time():
    floor = Floor(2)
    floor.claim("a", "q1")
    with pytest.raises(ToolError, match="already hold q1"):
        floor.claim("a", "q2")


def test_a_result_that_comes_after_its_claim_expired_is_still_checked():
    floor = Floor(claim_seconds=60)
    floor.claim("a", "q1")
    floor.wait(60)
    floor.report("a", "q1", "7")
    assert (floor.tasks["q1"].status, floor.tasks["q1"].result) == ("checking", "R1")


def test_a_late_result_on_a_reassigned_task_is_kept_as_evidence():
    floor = Floor(claim_seconds=60)
    floor.claim("a", "q1")
    floor.wait(60)
    floor.claim("b", "q1")
    floor.report("a", "q1", "8")
    assert floor.tasks["q1"].claimant == "b"
    floor.report("b", "q1", "7")
    assert floor.events("conflict")[0]["results"] == ["R1", "R2"]
    assert json.loads(floor.do("c", "read_result", result="R2"))["disagrees_with"] == ["R1"]


def test_parts_open_in_the_order_of_their_dependencies_and_merge_by_reference():
    floor = Floor()
    floor.claim("a", "q1")
    floor.do("a", "split_task", task="q1", parts=[{"goal": "Weekend", "after": [2]}, {"goal": "Workdays"}])
    assert [floor.tasks[task].status for task in ("q1", "q1.1", "q1.2")] == ["waiting", "waiting", "open"]
    floor.solve("b", "q1.2", "5")
    assert floor.tasks["q1.1"].status == "waiting"
    floor.check("c", "q1.2")
    assert floor.claim("c", "q1.1")["needs"][0]["answer"] == "5"
    floor.report("c", "q1.1", "2")
    floor.check("e", "q1.1")
    brief = floor.claim("d", "q1")
    assert (brief["type"], [part["answer"] for part in brief["parts"]]) == ("aggregate", ["2", "5"])
    floor.report("d", "q1", "7")
    floor.check("e", "q1")
    assert floor.events("result")[-2]["parents"] == ["R3", "R1"]
    assert [(d["answer"], d["result"], d["verified"]) for d in floor.events("delivered")] == [
        ("7", "R5", True)
    ]


@pytest.mark.parametrize(
    "parts",
    [
        [{"goal": "x", "after": [1]}],
        [{"goal": "x", "after": [2]}, {"goal": "y", "after": [3]}, {"goal": "z", "after": [1]}],
        [{"goal": "x"}, {"goal": "y", "after": ["q1"]}],
        [{"problem": "q1"}],
    ],
)
def test_a_split_with_a_cycle_is_refused_whole(parts):
    floor = Floor()
    floor.claim("a", "q1")
    with pytest.raises(ToolError, match="cycle"):
        floor.do("a", "split_task", task="q1", parts=parts)
    assert [(task.id, task.claimant) for task in floor.tasks.values()] == [("q1", "a")]


def test_a_cycle_through_another_question_is_refused():
    floor = Floor(2)
    floor.claim("a", "q1")
    floor.do("a", "split_task", task="q1", parts=[{"goal": "x", "after": ["q2"]}])
    floor.claim("b", "q2")
    with pytest.raises(ToolError, match="cycle"):
        floor.do("b", "split_task", task="q2", parts=[{"goal": "y", "after": ["q1"]}])


def issues_shown(floor, who):
    return [(issue["type"], issue["about"]) for issue in floor.claim(who, "q1.p1")["plan_of"]["issues"]]


def test_a_planner_is_shown_a_duplicate_and_may_cancel_it():
    floor = Floor()
    floor.split("a", "q1", "Count the workdays", "count the  WORKDAYS")
    with pytest.raises(ToolError, match="plan or lead"):
        floor.do("b", "revise_task", task="q1.2", cancel=True)
    assert issues_shown(floor, "b") == [("duplicate", "q1.2")]
    floor.do("b", "revise_task", task="q1.2", cancel=True)
    floor.report("b", "q1.p1", "Cancelled the copy.")
    assert [child.status for child in floor.tasks["q1"].children] == ["open", "cancelled", "done"]


def test_a_planner_is_shown_the_gap_that_a_stopped_part_leaves_and_may_fill_it():
    floor = Floor(attempts=1)
    floor.split("a", "q1", "Workdays")
    floor.solve("b", "q1.1", "4")
    floor.check("c", "q1.1", "5")
    assert floor.tasks["q1"].status == "waiting"
    assert issues_shown(floor, "d") == [("gap", "q1.1")]
    floor.do("d", "split_task", task="q1", parts=[{"goal": "Workdays"}])
    assert "issues" not in floor.do("d", "read_task", task="q1")


def test_a_revealed_subproblem_with_no_task_is_a_gap():
    floor = Floor(categories=["multi_step"])
    floor.claim("a", "q1")
    floor.do("a", "reveal_steps", problem="q1", answer="12")
    first, *rest = floor.events("revealed")[0]["problems"]
    floor.do("a", "split_task", task="q1", parts=[{"problem": name} for name in rest])
    assert issues_shown(floor, "b") == [("gap", first)]


def test_a_planner_is_shown_a_result_that_contradicts_a_verified_one():
    floor = Floor()
    floor.split("a", "q1", "Workdays", "Weekend")
    floor.solve("b", "q1.1", "5")
    floor.check("c", "q1.1")
    floor.report("d", "q1.1", "6")
    assert issues_shown(floor, "e") == [("conflict", "q1.1")]
    assert floor.tasks["q1.1"].result == "R1"


def test_the_list_of_tasks_is_a_page_however_many_there_are():
    listed = json.loads(Floor(300).do("a", "list_tasks", page=2))
    assert (listed["open"], [task["task"] for task in listed["tasks"]]) == (
        300,
        [f"q{n}" for n in range(9, 17)],
    )


def test_a_plan_is_revised_when_the_result_that_it_waited_for_arrives():
    floor = Floor()
    floor.claim("a", "q1")
    parts = [{"goal": "Workdays"}, {"goal": "Decide what is left", "type": "plan", "after": [1]}]
    floor.do("a", "split_task", task="q1", parts=parts)
    floor.solve("b", "q1.1", "5")
    floor.check("c", "q1.1")
    assert floor.claim("d", "q1.p1")["needs"][0]["answer"] == "5"
    floor.do("d", "split_task", task="q1", parts=[{"goal": "Weekend"}])
    floor.report("d", "q1.p1", "Added the weekend.")
    assert [task.id for task in floor.board.open_tasks()] == ["q1.2"]


def test_a_list_holds_only_the_members_own_offer_and_a_cut_problem_can_be_read_in_full():
    floor = Floor(3, categories=["multi_step"])
    floor.members["a"].offer, floor.members["b"].offer = floor.tasks["q3"], floor.tasks["q1"]
    listed = json.loads(floor.do("a", "list_tasks"))["tasks"]
    assert [(one["task"], one["goal"][-1]) for one in listed] == [("q3", "…"), ("q2", "…")]
    assert floor.exam.questions["q3"].text in floor.do("a", "read_task", task="q3")


def test_a_part_that_names_the_whole_question_beside_its_goal_keeps_the_goal():
    floor = Floor()
    floor.claim("a", "q1")
    floor.do("a", "split_task", task="q1", parts=[{"goal": "Count the workdays.", "problem": "q1"}])
    assert floor.claim("b", "q1.1")["goal"] == "Count the workdays."
