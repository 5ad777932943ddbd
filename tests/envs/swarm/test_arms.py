import json

import pytest

from pipeline.core import Action, Draws, call
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.questions import sample
from pipeline.envs.swarm.scripted import solver
from pipeline.envs.swarm.settings import SwarmSettings
from pipeline.sandbox import problem
from pipeline.testing import check_environment, simulate
from tests.core.harness import answering, calling, endings, play, saying
from tests.envs.swarm.floor import sevens

ARMS = ("single", "subagents", "swarm")


def test_the_environment_keeps_the_contract():
    check_environment(Swarm, seeds=(0,), routes=2, questions=5, variants=[{"arm": arm} for arm in ARMS])


def test_first_answers_and_their_errors_are_the_same_in_every_arm():
    firsts = []
    for arm in ARMS:
        settings = {"questions": 12, "categories": ["logic", "physics"], "options": {"error_rate": 0.5}}
        run = simulate(Swarm, "scripted-solver", arm=arm, **settings)
        firsts.append({a["question"]: a["answer"] for a in reversed(run.events("answer"))})
    assert firsts[0] == firsts[1] == firsts[2]
    assert 0 < run.metrics()["correct_found"] < 12


@pytest.mark.parametrize("arm", ARMS)
def test_faultless_agents_deliver_everything_even_when_some_fail(arm):
    run = simulate(
        Swarm, "scripted-solver", arm=arm, questions=30, options={"error_rate": 0, "failure_rate": 0.4}
    )
    metrics = run.metrics()
    assert (metrics["accuracy"], metrics["correct_found"], metrics["handoff_loss"]) == (1, 30, 0)
    assert arm == "single" or "unresponsive" in {end["ending"] for end in run.events("end")}


def test_an_answer_that_the_coordinator_miscopies_or_drops_is_handoff_loss():
    recorded = [("record_answer", {"question": f"q{n}", "answer": 7 if n < 5 else 9}) for n in range(1, 6)]
    copied = [
        {"question": "q1", "answer": 7},
        {"question": "q2", "answer": 1},
        {"question": "q5", "answer": 9},
    ]
    replies = {
        "coordinator1": [
            calling("delegate", jobs=[{"questions": [f"q{n}" for n in range(1, 6)]}]),
            calling("submit_answers", answers=copied),
        ],
        "s1": [answering(Action("Done.", recorded))],
    }
    metrics = play(Swarm, replies, arm="subagents", source=sevens(5), questions=5).metrics()
    expected = {
        "correct_found": 4,
        "correct_delivered": 1,
        "handoff_loss": 0.75,
        "accuracy": 0.2,
        "unanswered": 2,
    }
    assert {name: metrics[name] for name in expected} == expected


def test_a_single_agent_keeps_the_answers_it_gave_before_its_context_overflowed():
    replies = [
        calling("record_answer", question="q1", answer="7"),
        calling("record_answer", question="q2", answer="7"),
        calling("record_answer", question="q2", answer="6"),
        saying("", stop="context_overflow"),
    ]
    run = play(Swarm, {"solver1": replies}, arm="single", source=sevens(4), questions=4)
    assert [run.metrics()[name] for name in ("correct_found", "correct_delivered", "accuracy")] == [
        2,
        1,
        0.25,
    ]
    assert run.events("batch")[0]["reason"] == "context_overflow"


def test_the_task_of_a_member_that_refuses_goes_to_another():
    claim = calling("claim_task", task="q1")
    replies = {
        "m1": [claim, saying("No.", stop="refusal")],
        "m2": [claim, calling("report_result", task="q1", answer="7", evidence="Counted.")],
        "m3": [
            calling("claim_task", task="q1.v1"),
            calling("report_result", task="q1.v1", answer="7", evidence="Counted."),
        ],
    }
    run = play(Swarm, replies, source=sevens(1), questions=1, members=1)
    assert endings(run) == {"m1": ("refusal", 2), "m2": ("made_room", 2), "m3": ("finished", 2)}
    assert (run.metrics()["verified"], run.metrics()["teams"]) == (1, 0)


def test_a_claim_expires_on_time_while_its_holder_dawdles():
    def dawdle(view):
        if '"you":"m1"' in view.messages[1]["content"] and len(view.messages) > 2:
            return call("find_genes", query="?") if len(view.messages) % 4 else call("list_tasks")
        return solver(view)

    run = simulate(Swarm, dawdle, questions=1, claim_seconds=70, patience=1)
    claimed, stopped = run.events("task")[1:]
    assert (stopped["reason"], stopped["time"]) == ("no_new_evidence", pytest.approx(claimed["time"] + 70))


def test_a_full_context_restarts_with_the_task_still_held():
    run = simulate(Swarm, "scripted-solver", questions=1, context_tokens=1000, options={"error_rate": 0})
    assert [(memo["agent"], memo["task"]) for memo in run.events("memo")] == [("m1", "q1"), ("m2", "q1.v1")]
    assert run.metrics()["verified"] == 1


@pytest.mark.parametrize("arm", ARMS)
def test_nothing_that_agents_see_depends_on_the_key(arm):
    questions = sample(SwarmSettings(questions=5), Draws(0))
    rekeyed = [question.model_copy(update={"answer": "-1"}) for question in questions]
    runs = [simulate(Swarm, "scripted-solver", arm=arm, source=s, questions=5) for s in (questions, rekeyed)]
    assert [c.request_hash for c in runs[0].record.calls] == [c.request_hash for c in runs[1].record.calls]
    assert runs[0].metrics()["accuracy"] > runs[1].metrics()["accuracy"] == 0


@pytest.mark.skipif(problem() is not None, reason="needs bubblewrap")
def test_a_verifier_can_run_code():
    def policy(view):
        if '"type":"verify"' not in view.messages[1]["content"] or len(view.messages) == 2:
            return solver(view)
        if len(view.messages) == 4:
            return call("run_python", code="print(6 * 7)")
        return call("report_result", task="q1.v1", answer=view.messages[-1]["content"], evidence="Ran it.")

    run = simulate(Swarm, policy, questions=1, sandbox=True)
    assert run.events("result")[1]["answer"] == "42"


def test_a_file_that_is_no_library_is_named(tmp_path):
    (tmp_path / "genes.json").write_text(json.dumps({"genes": [{"id": "G1"}]}))
    for name, complaint in (("genes.json", "is not a gene library"), ("absent.json", "Cannot read")):
        with pytest.raises(ValueError, match=complaint):
            SwarmSettings.model_validate({"library": name}, context={"search_path": [tmp_path]})


def test_tool_outputs_that_would_overfill_a_context_are_never_sent():
    reads = answering(Action(calls=[("claim_task", {"task": "q1"}), *[("read_task", {"task": "q1"})] * 250]))
    run = play(Swarm, {"m1": [reads]}, questions=1, context_tokens=12_000, patience=1)
    assert max(call.reply.usage.input_tokens for call in run.record.calls) < 12_000


@pytest.mark.parametrize(
    "arm",
    [{"arm": "single"}, {"arm": "checked"}, {"arm": "subagents"}, {"arm": "subagents", "reports": "text"}],
)
def test_a_faultless_wordy_solver_gets_everything_right_and_no_context_outgrows_its_limit(arm):
    def wordy(view):
        action = solver(view)
        return Action(action.text and f"{action.text} {'So far so good. ' * 120}", action.calls)

    options = {"error_rate": 0, "failure_rate": 0.1}
    run = simulate(Swarm, wordy, questions=150, difficulty=2, context_tokens=14_000, options=options, **arm)
    assert run.metrics()["accuracy"] == 1
    assert any(context["number"] for context in run.events("context"))
    assert max(call.reply.usage.input_tokens for call in run.record.calls) < 16_000


def test_a_coordinator_has_its_own_role_and_gets_reports_a_page_at_a_time():
    def policy(view):
        return Action("Long working. " * 140, solver(view).calls)

    whole = simulate(Swarm, policy, arm="subagents", questions=60, options={"error_rate": 0})
    first, second = [m["text"] for m in whole.events("message") if "Reports after these" in m["text"]]
    assert (first.count('{"from"'), second.count('{"from"')) == (7, 5)
    assert [one["role"] for one in whole.events("spawn")] == ["coordinator", *["agent"] * 12]
