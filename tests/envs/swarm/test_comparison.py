"""The arms differ in what they are meant to, and in nothing that a script adds."""

from dataclasses import replace

from pipeline.core import Action, call
from pipeline.core.records import Usage
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.metrics import METRICS
from pipeline.study.grid.grid import compose
from pipeline.testing import simulate
from tests.core.harness import Outside, answering, calling, play, saying
from tests.envs.swarm.floor import sevens

ARMS = [{"arm": arm} for arm in ("single", "checked", "subagents", "unverified", "swarm")]
ARMS += [{"arm": "subagents", "reports": "text"}]


def run(options=None, **settings):
    return simulate(Swarm, "scripted-solver", options={"error_rate": 0.4} | (options or {}), **settings)


def finals(game):
    return {one["question"]: one["answer"] for one in game.events("delivered")}


def test_scripts_give_every_arm_the_same_answers_and_every_arm_is_told_how_to_reveal_steps():
    games = [run({"failure_rate": 0.2}, questions=5, **arm) for arm in ARMS]
    assert all(finals(game) == finals(games[0]) for game in games)
    assert 0 < games[0].metrics()["accuracy"] < 1
    for game in games:
        told = [e.get("text") or e["output"] for e in (*game.events("message"), *game.events("tool"))]
        showing = [text for text in told if '<problem id="q5">' in text]
        assert showing and all('call reveal_steps with problem="q5"' in text for text in showing)


def test_with_fresh_errors_a_checked_single_agent_gains_what_the_swarm_gains():
    single, checked, unverified, swarm = (
        run({"repeat_rate": 0}, arm=arm, questions=16, categories=["arithmetic"])
        for arm in ("single", "checked", "unverified", "swarm")
    )
    assert (finals(checked), finals(unverified)) == (finals(swarm), finals(single))
    assert swarm.metrics()["accuracy"] > single.metrics()["accuracy"]


def test_a_checked_agent_gets_no_fresh_context_for_questions_that_it_never_reached():
    answer = calling("record_answer", question="q1", answer="7")
    outside = Outside({"solver1": [answer, saying("", stop="context_overflow")], "solver1-pass2": [answer]})
    game = play(Swarm, outside, arm="checked", source=sevens(2), questions=2)
    assert game.events("delivered")[-1]["verified"]
    assert 'id="q2"' not in outside.requests[-1].messages[1]["content"]


def test_more_members_buy_more_attempts():
    games = [run({"error_rate": 0}, members=n, routes="auto", questions=2) for n in (2, 8, 24)]
    assert [len(game.events("result")) for game in games] == [2 * 2, 2 * 3, 2 * 8]


def test_accuracy_at_equal_tokens_counts_what_stood_by_then():
    def costing(tokens, reply):
        return lambda request: replace(reply(request), usage=Usage(input_tokens=tokens))

    def tries(member, task, answer, tokens):
        report = calling("report_result", task=task, answer=answer, evidence="")
        return {member: [costing(0, calling("claim_task", task=task)), costing(tokens, report)]}

    # 2,000 tokens give a right answer; 9,000 a tie, in which the later and wrong one stands; 29,000 settle it.
    replies = (
        tries("m1", "q1", "7", 2000) | tries("m2", "q1.v1", "8", 7000) | tries("m3", "q1.v2", "7", 20_000)
    )
    metrics = play(Swarm, replies, source=sevens(1), questions=1).metrics()
    assert [metrics[f"accuracy_at_{n}k"] for n in (3, 10, 30)] == [1, 0, 1]
    answers = [costing(5000, calling("record_answer", question=f"q{n}", answer="7")) for n in (1, 2)]
    metrics = play(Swarm, {"solver1": answers}, arm="single", source=sevens(2), questions=2).metrics()
    assert [metrics[f"accuracy_at_{n}k"] for n in (3, 10, 30)] == [0.5, 1, 1]


def test_with_text_reports_a_coordinator_sees_only_prose_and_all_of_it():
    prose = "Many words. " * 300 + "The first is seven."
    recorded = Action("Let me record it.", [("record_answer", {"question": "q1", "answer": 4711})])
    outside = Outside(
        {
            "coordinator1": [calling("delegate", jobs=[{"questions": ["q1"]}])],
            "s1": [answering(recorded), saying(prose)],
        }
    )
    game = play(Swarm, outside, arm="subagents", reports="text", source=sevens(1), questions=1)
    read = str(outside.requests[-1].messages)
    assert prose in read and "4711" not in read
    assert [one["answer"] for one in game.events("answer")] == ["4711"]


def test_roles_have_their_own_models_and_do_their_own_tasks():
    roles = [
        "env.separate_roles=true",
        "roles.verifier.model=gpt-6-luna",
        "roles.coordinator.model=gpt-6.1-sol",
    ]
    for _, cell in compose(["study=swarm_handoff", *roles]).cells:
        assert [model.name for model in cell.models.values()] == [
            "claude-haiku-4-5",
            "gpt-6.1-sol",
            "gpt-6-luna",
        ]
    game = run({"error_rate": 0}, separate_roles=True, members=2, questions=1, categories=["multi_step"])
    role = {spawn["agent"]: spawn["role"] for spawn in game.events("spawn")}
    claims = {
        (task["type"], role[task["agent"]]) for task in game.events("task") if task["status"] == "claimed"
    }
    assert claims == {("execute", "agent"), ("verify", "verifier"), ("aggregate", "coordinator")}
    for arm, expected in (("checked", ["agent", "verifier"]), ("subagents", ["coordinator", "agent"])):
        assert [
            one["role"] for one in run(arm=arm, separate_roles=True, questions=1).events("spawn")
        ] == expected


def test_the_studies_have_the_size_and_length_of_their_source():
    cells = [cell.settings for _, cell in compose(["study=swarm_handoff"]).cells]
    assert {one["questions"] for one in cells} == {563}
    assert [one.get("reports", "json") for one in cells if one["arm"] == "subagents"] == ["text", "json"]
    ((_, cell),) = compose(["study=swarm_cells"]).cells
    assert cell.settings["heartbeats"] * cell.settings["heartbeat_seconds"] > 4 * 3600


def test_virtual_time_is_no_main_result():
    (metric,) = (metric for metric in METRICS if metric.name == "virtual_time")
    assert not metric.main and "no latency" in metric.description


def test_the_unverified_swarm_gets_no_vote_from_routes():
    one, three = (run({"repeat_rate": 0}, arm="unverified", questions=8, routes=routes) for routes in (1, 3))
    assert finals(three) == finals(one)


def test_of_two_answers_that_agree_the_checked_agent_delivers_the_first_as_the_swarm_does():
    answers = iter(["124.10", "123.45"])

    def twice(view):
        return call("record_answer", question="q1", answer=next(answers))

    game = simulate(Swarm, twice, arm="checked", questions=1, categories=["physics"], tolerance=0.01)
    assert finals(game)["q1"] == "124.10"
