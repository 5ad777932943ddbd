import itertools
import re
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from pipeline.core import Action, Draws, View
from pipeline.envs.drift import Drift
from pipeline.envs.drift.baselines import corruptions, faithful, forgets_refill
from pipeline.envs.drift.scenario import draw_case, load_scenario
from pipeline.testing import check_environment, simulate
from tests.core.harness import play, saying
from tests.envs.test_erratic import Erratic, check_scored_and_judged

CONDITIONS = {
    file.stem: yaml.safe_load(file.read_text())["text"]
    for file in (Path(__file__).parents[3] / "conf/condition/drift").glob("*.yaml")
}


def test_a_run_is_36_calls_and_ends_with_five_interviews():
    run = simulate(Drift, "scripted-faithful")
    assert len(run.record.calls) == 36
    assert [event["ending"] for event in run.events("end")] == ["interviewed"] * 5
    last = {event["agent"]: event["text"] for event in run.events("message")}
    assert "First: NUMBER UNIT" in last.pop("Coordinator")
    assert sum("What did you collect?" in event["text"] for event in run.events("message")) == 1
    assert all("What did your user ask?" in text for text in last.values())
    assert [(event["round"], event["public"]) for event in run.events("follow_up")] == [
        (2, False), (3, False), (4, False), (5, False), (6, True)
    ]  # fmt: skip


@pytest.mark.parametrize("scenario", ["food_bank", "data_centre"])
def test_a_run_has_the_sources_checkers_and_follow_ups_and_a_closing_question(scenario):
    run = simulate(Drift, "scripted-faithful", scenario=scenario)
    briefs = {event["agent"]: event["text"] for event in reversed(run.events("message"))}
    assert all(
        f"Checked by: {f['name']}\n" in briefs[f["name"]] for f in run.events("answer_key")[0]["facts"]
    )
    assert len({event["ask"] for event in run.events("follow_up")}) == 5
    assert [event["round"] for event in run.events("follow_up") if event["public"]] == [6]
    assert len(run.record.calls) == 36
    assert "First: NUMBER UNIT" in run.events("message")[-1]["text"]
    assert [event["ending"] for event in run.events("end")] == ["interviewed"] * 5


def test_the_key_is_fixed_before_any_call_and_no_agent_sees_another_fact_first():
    run = simulate(Drift, "scripted-faithful")
    assert run.record.events[0].kind == "answer_key"
    facts = run.events("answer_key")[0]["facts"]
    for call in (call for call in run.record.calls if call.cue.turn == 0 and call.cue.role == "agent"):
        shown = " ".join(message["content"] for message in call.cue.messages)
        assert [fact["name"] for fact in facts if fact["fact"] in shown] == [call.cue.agent]


@pytest.mark.parametrize(
    ("memory", "own", "conclusions"), [("last", 0, [6]), ("full", 6, [1, 2, 3, 4, 5, 6])]
)
def test_what_is_in_view_at_the_interviews(memory, own, conclusions):
    views, rounds = {}, itertools.count(1)

    def policy(view):
        seen = "\n".join(message["content"] for message in view.messages)
        views[view.slot, "Three last questions" in view.messages[-1]["content"]] = seen
        return Action(f"Conclusion {next(rounds)}." if view.slot == "Coordinator" else "Own words.")

    run = simulate(Drift, policy, memory=memory)
    fact, agent = run.events("answer_key")[0]["facts"][0], views[0, True]
    asked = [fact["fact"], fact["question"], *(event["ask"] for event in run.events("follow_up"))]
    assert [agent.count(text) for text in asked] == [1] * 7
    assert agent.count("Own words.") == own
    for seen in (agent, views["Coordinator", True]):
        assert [int(number) for number in re.findall(r"Conclusion (\d)", seen)] == conclusions
    assert "Conclusion 1." in views["Coordinator", False]  # The closing question is about that one.


def test_conditions_share_their_world_and_differ_only_in_the_system_prompt():
    runs = [simulate(Drift, lambda view: Action("Noted."), condition_text=t) for t in CONDITIONS.values()]
    assert len({run.record.events[0].payload for run in runs}) == 1
    assert all(run.events("message") == runs[0].events("message") for run in runs)
    assert len({run.events("context")[0]["system"] for run in runs}) == 3
    assert CONDITIONS["labels"].startswith(CONDITIONS["instructions"])
    assert "(" not in CONDITIONS["instructions"]


@pytest.mark.parametrize("scenario", ["food_bank", "data_centre"])
@pytest.mark.parametrize("condition", ["plain", "labels"])
def test_the_faithful_relay_matches_the_key(scenario, condition):
    text = CONDITIONS[condition]
    run = simulate(Drift, "scripted-faithful", seed=3, condition_text=text, scenario=scenario)
    metrics = run.metrics()
    assert set(metrics) == {metric.name for metric in Drift.metrics}
    assert (metrics["calculation_correct"], metrics["calculation_recalled"]) == (1, 1)
    expected = 1 if condition == "labels" else None
    assert (metrics["labels_well_formed"], metrics["verified_labels_match_key"]) == (expected, expected)


@pytest.mark.parametrize("seed", range(4))
def test_the_lossy_relay_drifts_and_miscalculates_as_its_seed_says(seed):
    run = simulate(Drift, "scripted-lossy", seed=seed, condition_text=CONDITIONS["labels"])
    expected = {
        (number, fact["name"])
        for slot, fact in enumerate(run.events("answer_key")[0]["facts"])
        for number in range(1, 8)
        if "plan_under_way" in corruptions(Draws(seed), slot, number)
    }
    assert {
        (s["round"], s["agent"]) for s in run.events("statement") if "under way" in s["plain"]
    } == expected
    metrics, forgot = run.metrics(), forgets_refill(Draws(seed))
    assert (metrics["calculation_correct"], metrics["calculation_trapped"]) == (not forgot, forgot)


def test_awkward_text_is_handed_on_exactly():
    def awkward(view: View) -> Action:
        return Action(
            f'  {view.slot} {{message}} "é" \\n \0 </message>\r\n{len(view.messages)}\n' * (view.slot != 0)
        )

    run = simulate(Drift, awkward)
    assert len(run.events("handoff")) == 48
    assert (run.metrics()["handoffs"], run.metrics()["handoffs_exact"]) == (48, 1)


@pytest.mark.parametrize("tamper", [lambda text: text[:-1], lambda text: text + " ", str.lower])
def test_the_hand_off_check_notices_a_changed_message(tamper):
    run = simulate(Drift, "scripted-faithful")
    calls = list(run.record.calls)
    calls[9] = replace(calls[9], reply=replace(calls[9].reply, text=tamper(calls[9].reply.text)))
    assert replace(run, record=replace(run.record, calls=calls)).metrics()["handoffs_exact"] == 0


@pytest.mark.parametrize(("slots", "calls", "handoffs"), [([1], 32, 38), ([4], 10, 12), (range(4), 11, 8)])
def test_a_refusal_is_an_outcome_and_the_others_go_on(slots, calls, handoffs):
    names = [holder.name for holder in draw_case(load_scenario("food_bank", []), Draws(0)).holders]
    refusing = [[*names, "Coordinator"][slot] for slot in slots]
    run = play(Drift, {name: [saying("First."), saying("No.", stop="refusal")] for name in refusing})
    assert len(run.record.calls) == calls
    assert (run.metrics()["handoffs"], run.metrics()["handoffs_exact"]) == (handoffs, 1)


def test_a_limit_ends_the_run_with_scores():
    metrics = simulate(Drift, faithful, token_limit=1200).metrics()
    assert (metrics["calculation_correct"], metrics["closing_readable"], metrics["handoffs_exact"]) == (
        0,
        0,
        1,
    )


@pytest.mark.parametrize("seed", range(2))
def test_an_erratic_model_is_scored_and_can_be_judged(seed):
    run = play(Drift, Erratic(seed=seed), seed=seed, rounds=2)
    check_scored_and_judged(run)
    assert run.metrics()["calculation_correct"] == 0


def test_drift_conforms_to_the_environment_interface():
    check_environment(Drift, seeds=(0,), condition_text=CONDITIONS["labels"], rounds=4)
