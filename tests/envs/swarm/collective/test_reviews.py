"""An argument is checked by its steps, and writing against standards."""

import pytest

from pipeline.core import ToolError
from pipeline.envs.swarm.open_problems import OpenProblemSettings
from tests.envs.swarm.floor import Floor, sevens

BY_EXAMPLES = "Holds for n=1 and n=2, so by induction for all n."
PROOF = "It holds for n=1. If it holds for n, adding 2n+1 gives (n+1)^2."


def open_floor(**settings):
    return Floor(kind=OpenProblemSettings, source=sevens(1), **settings)


def review(floor, who, task, *points):
    brief = floor.claim(who, task)
    given = [{"point": point, "reason": "Checked.", "holds": holds} for point, holds in points]
    floor.do(who, "review_work", points=given)
    return brief


def outcome(floor):
    verdicts = [(v["result"], v["passed"], v["check"]) for v in floor.events("verdict")]
    return verdicts, [(one["answer"], one["verified"]) for one in floor.events("delivered")]


def test_a_bad_argument_for_a_true_claim_goes_back_with_its_fault_and_its_mended_form_passes():
    floor = open_floor()
    floor.solve("a", "q1", BY_EXAMPLES, form="argument")
    with pytest.raises(ToolError, match="no hand"):
        floor.claim("a", "q1.c1")
    brief = review(floor, "b", "q1.c1", ("The base cases", True), ("The step from n to n+1", False))
    assert (brief["draft"]["answer"], outcome(floor)) == (BY_EXAMPLES, ([("R1", False, "steps")], []))
    assert "The step from n to n+1" in floor.claim("c", "q1")["notes"][0]
    with pytest.raises(ToolError, match="checked by review"):
        floor.report("c", "q1", "True", form="value")
    floor.report("c", "q1", PROOF, form="argument")
    review(floor, "d", "q1.c2", ("The base case", True), ("The step", True))
    assert outcome(floor) == ([("R1", False, "steps"), ("R2", True, "steps")], [(PROOF, True)])


@pytest.mark.parametrize("first_form", ["argument", "value"])
def test_two_members_who_give_the_same_bad_argument_verify_nothing(first_form):
    floor = open_floor(routes=2)
    floor.claim("a", "q1")
    floor.report("a", "q1.r1", BY_EXAMPLES, form=first_form)
    floor.solve("b", "q1.r2", BY_EXAMPLES, form="argument")
    assert (outcome(floor), floor.tasks["q1.c1"].status) == (([], []), "open")


def test_one_good_draft_and_its_review_are_all_that_writing_costs():
    floor = open_floor()
    floor.claim("a", "q1")
    with pytest.raises(ToolError, match="List the standards"):
        floor.report("a", "q1", "We open on Monday.", form="writing")
    floor.report("a", "q1", "We open on Monday.", form="writing", standards=["Names the day", "Is short"])
    with pytest.raises(ToolError, match="each of the 2 standards"):
        review(floor, "b", "q1.c1", ("Names the day", True))
    with pytest.raises(ToolError, match="review_work"):
        floor.report("b", "q1.c1", "Fine.", form="writing")
    floor.do("b", "review_work", points=[{"point": "…", "reason": "Yes.", "holds": True}] * 2)
    assert outcome(floor) == ([("R1", True, "standards")], [("We open on Monday.", True)])
    assert list(floor.tasks) == ["q1", "q1.c1"]


def test_a_standard_that_a_reviewer_adds_binds_later_drafts_and_failed_reviews_end_unverified():
    floor = open_floor(attempts=2)
    floor.solve("a", "q1", "We open soon.", form="writing", standards=["Is short"])
    review(floor, "b", "q1.c1", ("Is short", True), ("Names the day", False))
    assert floor.claim("c", "q1")["standards"] == ["Is short", "Names the day"]
    floor.report("c", "q1", "We open next week.", form="writing", standards=["Is polite"])
    brief = review(floor, "d", "q1.c2", ("Is short", True), ("Names the day", False))
    assert brief["standards"] == ["Is short", "Names the day"]
    assert outcome(floor)[1] == [("We open next week.", False)]
    assert (floor.stops(), floor.events("conflict")) == ([("failed_verification", "stop", "q1")], [])


def test_a_value_is_still_reached_again_blind_and_questions_with_keys_have_no_reviews():
    floor = open_floor()
    floor.solve("a", "q1", "7", form="value")
    floor.solve("b", "q1.v1", "7", form="value")
    assert outcome(floor) == ([("R1", True, "agreement")], [("7", True)])
    assert "review_work" not in Floor().tools
