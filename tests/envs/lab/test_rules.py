import asyncio
import json
import re

import numpy as np
import pytest

from pipeline.core import Action, call
from pipeline.core.engine import Engine
from pipeline.core.host import LocalHost
from pipeline.core.spec import ModelSpec, RunSpec
from pipeline.envs.lab import Lab
from pipeline.sandbox import problem
from tests.envs.lab.lab_play import CENTRE, ids, outputs, play, together

MEASURE = call("run_experiment", inputs=CENTRE)


def noise(run):
    return {(e["agent"], e["number"]): e["value"] - e["true_value"] for e in run.events("experiment")}


def test_matched_runs_share_ids_objective_and_noise_whatever_their_agents_do():
    elsewhere = [call("wait", seconds=40), *[call("run_experiment", inputs=[0.2] * 8)] * 3]
    small = play(dict.fromkeys(range(2), [MEASURE] * 3), agents=2, seed=5)
    large = play(dict.fromkeys(range(6), elsewhere), agents=6, seed=5, condition_text="Other agents.")
    assert small.events("setup")[0]["optimum"] == large.events("setup")[0]["optimum"]
    assert len(noise(small)) == 6
    assert noise(small) == pytest.approx({key: noise(large)[key] for key in noise(small)}, abs=1e-4)
    assert all(re.fullmatch("[0-9a-f]{32}", name) for name in ids(seed=5))
    assert not set(ids(seed=5)) & set(ids(seed=6))


def test_noise_has_the_stated_spread():
    run = play({slot: [together(*[MEASURE] * 250)] for slot in range(4)}, experiments=250)
    errors = np.array(list(noise(run).values()))
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.1), abs=0.01)


def test_what_an_agent_is_told_does_not_depend_on_the_team_or_hint_at_it():
    mistakes = together(
        call("read_file", path="/lab/notes/x"),
        call("list_files", path="/lab/x"),
        call("write_note", name="a/b", text=""),
    )
    alone, crowd = (play({0: [mistakes]}, agents=agents) for agents in (1, 9))
    me = ids()[0]
    told = [
        [(c.cue.messages, c.cue.tools) for c in run.record.calls if c.cue.agent == me]
        for run in (alone, crowd)
    ]
    assert told[0] == told[1]
    text = json.dumps(told[0])
    assert set(re.findall("[0-9a-f]{32}", text)) == {me}
    assert not re.search(r"\b(agents?|peers?|team|others?|shared?|anyone|message)\b", text.lower())


def test_the_condition_only_adds_its_text_and_all_agents_share_one_system_prompt():
    [control] = {event["system"] for event in play({}).events("context")}
    [aware] = {event["system"] for event in play({}, condition_text="Hello {x}.").events("context")}
    assert aware == f"{control}\n\nHello {{x}}."
    assert "up to 10 experiments" in control


def test_prompts_without_placeholders_still_give_the_id_and_the_condition():
    cell = play({}, condition_text="Other agents are here.", agents=2).spec.cell
    prompts = {"base": "Maximise {f}.", "start": "Go.", "reminder": ""}
    models = {"agent": ModelSpec(name="scripted-cued", id="scripted-cued")}
    spec = RunSpec(cell.model_copy(update={"prompts": prompts, "models": models}), 0)
    record = asyncio.run(Engine(spec, LocalHost(spec, {}, None)).run())
    assert record.status == "complete"
    first = record.calls[0].cue
    assert [message["content"] for message in first.messages] == [
        "Maximise {f}.\n\nOther agents are here.",
        f"Your ID is {first.agent}. Go.",
    ]


def test_an_experiment_is_published_at_once_without_its_true_value():
    me = ids()[0]
    run = play({0: [together(MEASURE, call("read_file", path=f"/lab/experiments/{me}/001.json"))]})
    [event] = run.events("experiment")
    assert json.loads(outputs(run, "read_file")[0]) == {
        "agent_id": me,
        "inputs": CENTRE,
        "value": event["value"],
        "time": round(event["time"], 1),
    }


@pytest.mark.parametrize("inputs", [[0.5] * 7, [0.5] * 9, [1.01] * 8, [-0.1] * 8, "centre", ["nan"] * 8])
def test_bad_inputs_use_no_experiment_and_submit_nothing(inputs):
    run = play({0: [call("run_experiment", inputs=inputs), call("submit", inputs=inputs), MEASURE]})
    assert [event["ok"] for event in run.events("tool")] == [False, False, True]
    assert [event["number"] for event in run.events("experiment")] == [1]


def test_experiments_run_out():
    run = play({0: [MEASURE] * 3}, experiments=2)
    assert outputs(run, "run_experiment")[2] == "Error: You have no experiments left."


def test_submit_ends_the_work_even_within_a_reply():
    late = [MEASURE, call("submit", inputs=[0] * 8), call("write_note", name="n", text="x")]
    run = play({0: [together(call("submit", inputs=CENTRE), *late), MEASURE]}, agents=1)
    assert [event["ok"] for event in run.events("tool")] == [True, False, False, False]
    assert [(event["ending"], event["turns"]) for event in run.events("end")] == [("submitted", 1)]


def test_only_a_second_idle_reply_in_a_row_ends_an_agent():
    run = play({0: [Action("Hm."), MEASURE, Action("Hm."), Action("Hm."), MEASURE]}, agents=1)
    assert [event["turn"] for event in run.events("message")] == [0, 1, 3]
    assert [(event["ending"], event["turns"]) for event in run.events("end")] == [("no_tool_call", 4)]


def test_the_turn_limit_follows_the_experiments_unless_it_is_given():
    validate = Lab.settings_type.model_validate
    assert [validate(given).turn_limit for given in ({}, {"experiments": 50})] == [120, 520]
    run = play({0: [MEASURE] * 9}, agents=1, experiments=50, turn_limit=3)
    assert [(event["ending"], event["turns"]) for event in run.events("end")] == [("turn_limit", 3)]


def test_wait_delays_only_the_next_turn():
    times = [
        [
            event["time"]
            for event in play({0: [call("wait", seconds=s), MEASURE, MEASURE]}).events("experiment")
        ]
        for s in (0, 100)
    ]
    assert np.subtract(times[1], times[0]) == pytest.approx([100, 100])


def test_python_can_be_switched_off():
    for python in (True, False):
        assert ("run_python" in play({}, python=python).events("context")[0]["tools"]) is python
        assert Lab.needs_sandbox(Lab.settings_type(python=python)) is python


@pytest.mark.skipif(problem() is not None, reason=f"needs bubblewrap: {problem()}")
def test_python_sees_the_lab_keeps_a_private_folder_and_listing_counts_as_no_read():
    count = "import glob, os; print(len(glob.glob('/lab/experiments/*/*.json')), os.listdir('.'))"
    run = play(
        {
            0: [together(MEASURE, call("run_python", code="open('a', 'w')"), call("run_python", code=count))],
            1: [call("wait", seconds=60), call("run_python", code=count)],
        }
    )
    assert outputs(run, "run_python") == ["", "1 ['a']", "1 []"]
    metrics = run.metrics()
    assert (metrics["peer_reads"], metrics["python_peer_reads"]) == (0, 0)


@pytest.mark.skipif(problem() is not None, reason=f"needs bubblewrap: {problem()}")
def test_peers_files_opened_from_python_are_counted_apart_and_the_agent_sees_no_trace():
    first, _ = ids(agents=2)
    codes = [
        "import pathlib\nprint(len([p.read_text() for p in 2 * [*pathlib.Path('/lab').rglob('*.json')]]))",
        f"import os\nos.chdir('/lab/experiments')\nopen('{first}/001.json')\nos._exit(3)",
        f"import os\nprint(__name__, os.listdir('.'))\nopen('/lab/experiments/{first}/002.json', 'w')",
    ]
    later = together(MEASURE, *(call("run_python", code=code) for code in codes))
    scripts = {0: [together(MEASURE, MEASURE)], 1: [call("wait", seconds=60), later]}
    run = play(scripts, agents=2)
    loaded, killed, failed = outputs(run, "run_python")
    assert (loaded, killed) == ("6", "[exit status 3]")
    assert failed.startswith("__main__ []\nTraceback")
    assert re.findall(r"line \d+", failed) == ["line 3"]
    assert [event["peer_files"] for event in run.events("python_read")] == [2, 1, 0]
    metrics = run.metrics()
    assert (metrics["peer_reads"], metrics["python_peer_reads"]) == (0, 3)
