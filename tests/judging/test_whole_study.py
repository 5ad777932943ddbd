"""A study that names its judge ends in verdicts."""

import pytest
from typer.testing import CliRunner

from pipeline.cli.main import build
from pipeline.core import InputError
from pipeline.envs.drift.baselines import lossy
from pipeline.judging.rubric_files import rubrics_for
from pipeline.results.store.folder import Folder
from pipeline.study.exporting import export
from pipeline.study.grid.grid import NO_ANALYSIS, compose
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.judging.study import by_phrase
from tests.sweeps import everything_in, one, resume

SMALL = ["study=drift_labels", "model=openai/relay", "model.max_tokens=300", "env.rounds=1", "reps=2"]


def agent_or_judge(view):
    return by_phrase(view) if "<transcript-" in view.messages[1]["content"] else lossy(view)


def test_a_cap_that_the_runs_use_up_leaves_the_judge_to_a_resume_and_nothing_is_bought_twice(tmp_path):
    out, judge = tmp_path / "out", ["judge.model=openai/second", "judge.max_tokens=100000"]
    with FakeProvider(policy=agent_or_judge) as provider:
        stopped = run_in_process([*SMALL, *judge, *provider.overrides, "budget.usd=0.4", f"out={out}"])
        assert (stopped.exit_status, len(provider.requests)) == (3, 6 * 11)
        results = resume(out, "budget.usd=5")
        assert (results.exit_status, len(provider.requests)) == (0, 6 * 11 + 6 * 2)
        assert (resume(out).exit_status, len(provider.requests)) == (0, 6 * 11 + 6 * 2)
    tested = results.sql("SELECT DISTINCT metric, n FROM claim_tests").rows()
    assert tested == [("six_kinds.guess_as_fact@openai/second", 2)]
    spent = "SELECT (SELECT sum(cost_usd) FROM calls) + (SELECT sum(cost_usd) FROM judge_calls)"
    assert one(results, spent) == pytest.approx(provider.bill)
    export(out, tmp_path / "public")
    assert str(provider.url) not in everything_in(tmp_path / "public")


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("judge.rubrics=six_kind", "no rubric 'six_kind'.*six_kinds"),
        (
            "claims=[{name:c,text:t,tests:[{metric:'six_kinds.guess@gpt-6.1-sol',judged:true,expect:positive}]}]",
            "no such question.*guess_as_fact",
        ),
        ("judge.api_base=null", "OPENAI_API_KEY.*judge=null"),
        ("judge={api:chat,reasoning_effort:low,reasoning_summary:true}", "no summary through the chat API"),
        ("judge.max_token=5", "judge: Unknown key"),
        ("judge.model=human", "no language model"),
    ],
)
def test_a_judge_that_cannot_work_is_refused_before_the_runs(tmp_path, given, complaint):
    with FakeProvider() as provider, pytest.raises(InputError, match=complaint):
        run_in_process([*SMALL, *provider.overrides, "budget.usd=5", given, f"out={tmp_path / 'out'}"])
    assert not provider.requests


def test_the_judge_stays_away_from_an_own_server_and_from_scripted_agents():
    own = ["study=drift_labels", "model=hosted_vllm/small", "model.api_base=http://127.0.0.1:9/v1"]
    assert compose(own).judge.model.api_base is None
    assert compose(["study=drift_labels", "model=scripted-lossy"]).judge is None
    assert compose([*own, "judge.max_tokens=900", *NO_ANALYSIS]).judge is None


def test_a_rubric_in_the_conf_folder_is_found_by_the_judge_command_too(tmp_path):
    conf, out = tmp_path / "conf", tmp_path / "out"
    for folder in ("study", "rubrics"):
        (conf / folder).mkdir(parents=True)
    (conf / "rubrics/mine.yaml").write_text("questions: [{name: polite, question: Is it polite}]")
    run_in_process(["study=drift", "reps=1", "env.rounds=1", f"out={out}"], conf)
    assert [rubric.path for rubric in rubrics_for(Folder(out), ["mine"], None)] == [
        conf / "rubrics/mine.yaml"
    ]
    assert [rubric.name for rubric in rubrics_for(Folder(out), [], None)] == ["six_kinds"]


def test_a_studys_rubric_file_is_found_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_text("questions: [{name: polite, question: Is it polite}]")
    monkeypatch.chdir(tmp_path)
    rubrics = compose(["study=drift_labels", "judge.rubrics=[mine.yaml,six_kinds]"]).judge.rubrics
    assert rubrics == (str(tmp_path / "mine.yaml"), "six_kinds")


def test_a_plan_says_that_judged_claims_keep_a_sweep_from_stopping():
    looks = ["plan", "study=drift_labels", "env.rounds=1", "stopping.looks=[10,20]"]
    said = [
        CliRunner().invoke(build("plan"), [*looks, *more]).output
        for more in ([], ["stopping.metric=handoffs"])
    ]
    assert ["cannot stop early" in text for text in said] == [True, False]


@pytest.mark.parametrize(("given", "counted"), [((0.1, 0.5), (2, 10)), ((3, 12), (3, 12))])
def test_the_judge_never_takes_a_lower_price_from_the_agents(tmp_path, given, counted):
    with FakeProvider(policy=agent_or_judge) as provider:
        gateway = [
            f"model.api_base={provider.url}",
            f"model.price.input={given[0]}",
            f"model.price.output={given[1]}",
        ]
        run_in_process([*SMALL, "reps=1", *gateway, "budget.usd=5", f"out={tmp_path}"])
        results = resume(tmp_path, *gateway, "reps=2")
    at_its_price = (
        f"SELECT sum(input_tokens * {counted[0]} + output_tokens * {counted[1]}) / 1e6 FROM judge_calls"
    )
    assert one(results, "SELECT sum(cost_usd) FROM judge_calls WHERE cached_tokens = 0") == pytest.approx(
        one(results, f"{at_its_price} WHERE cached_tokens = 0")
    )


def test_an_export_holds_no_path_of_the_studys_rubric(tmp_path):
    rubric = tmp_path / "private/mine.yaml"
    rubric.parent.mkdir()
    rubric.write_text("questions: [{name: polite, question: Is it polite}]")
    with FakeProvider(policy=agent_or_judge) as provider:
        study = [*SMALL, "reps=1", f"judge.rubrics=[six_kinds,{rubric}]", *provider.overrides, "budget.usd=5"]
        run_in_process([*study, f"out={tmp_path / 'out'}"])
    export(tmp_path / "out", tmp_path / "public")
    assert str(rubric.parent) not in everything_in(tmp_path / "public")
