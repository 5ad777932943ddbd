"""Each archive in format-1/ is a results folder as commit 878f9fe wrote it. They are never regenerated.

Beside the folder lies facts.json: the overrides that made it, and its tables as that release showed them. Half of
the cells are scripted, and the other half are the same script behind the fake provider, so they are journaled.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

import pipeline
from pipeline.core.loading import load_environment
from pipeline.report.page.html import write_report
from pipeline.results.store.folder import Folder
from pipeline.results.store.progress import read_progress
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.judging.study import by_phrase, run_judge
from tests.sweeps import one, resume

ARCHIVES = Path(__file__).with_name("format-1")
FINISHED = ["lab", "bomb", "drift-judged", "swarm", "swarm-source", "swarm_partners", "swarm_cells", "solve"]


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    def unpack(name):
        with tarfile.open(ARCHIVES / f"{name}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
        monkeypatch.chdir(tmp_path)
        return json.loads(Path("facts.json").read_text())

    return unpack


def serving(facts, **options):
    environment = load_environment(Folder("out").manifest().cells[0].cell.target)
    return FakeProvider(policy=environment.baselines[facts["baseline"]], **options)


def moved_to(provider):
    return [*provider.overrides, "allow_new_endpoint=true"]


def events(results):
    return results.sql("SELECT run_id, seq, time, agent, kind, payload FROM events ORDER BY ALL").rows()


@pytest.mark.parametrize("name", [*FINISHED, "lab-paused"])
def test_it_opens_whole_and_replays(name, unpack):
    facts = unpack(name)
    with pipeline.open("out") as results:
        assert {table: one(results, f"SELECT count(*) FROM {table}") for table in facts["rows"]} == facts[
            "rows"
        ]
        assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(facts["cost_usd"], abs=1e-9)
        assert one(results, "SELECT max(n) FROM estimates") >= 1
        columns = set(results.tables().select("table", "column").rows())
        assert {(table, column) for table, names in facts["tables"].items() for column in names} <= columns
    assert replay("out") == []


@pytest.mark.parametrize("name", FINISHED)
def test_its_journal_rebuilds_it_for_free_and_its_command_extends_it(name, unpack):
    facts = unpack(name)
    stored = events(pipeline.open("out"))
    shutil.rmtree("out/runs")
    with serving(facts) as provider:
        assert events(resume("out", *moved_to(provider))) == stored
        assert provider.requests == []
        results = run_in_process([*facts["overrides"], *provider.overrides, "seed=7", "out=out"])
    assert results.exit_status == 0
    assert one(results, "SELECT count(*) FROM runs WHERE seed = 7") == len(results.manifest.cells)
    assert one(results, "SELECT count(*) FROM runs WHERE seed <> 7") == facts["rows"]["runs"]


def test_a_folder_that_its_budget_paused_finishes_and_buys_no_reply_twice(unpack):
    facts = unpack("lab-paused")
    before, bought = pipeline.open("out"), "SELECT count(*) FROM calls WHERE model_id = 'openai/fake'"
    assert one(before, "SELECT sum(calls) FROM runs WHERE status = 'paused'") > 0
    paid = one(before, bought)
    with serving(facts) as provider:
        results = resume("out", *moved_to(provider), "budget.usd=10")
    assert results.exit_status == 0
    assert one(results, bought) == paid + len(provider.requests)
    assert read_progress(results.folder).confirmed_usd == pytest.approx(facts["cost_usd"] + provider.bill)


def test_a_judged_folder_keeps_its_scores_and_its_judge_is_not_paid_again(unpack):
    unpack("drift-judged")
    query = "SELECT run_id, metric, value FROM metrics JOIN metric_info USING (metric) WHERE model_labelled ORDER BY ALL"
    results = pipeline.open("out")
    scores = results.sql(query).rows()
    assert scores
    assert "Model-labelled" in Path(write_report(results)).read_text()
    # The endpoint is part of a judge's identity.
    with FakeProvider(policy=by_phrase, port=18734) as provider:
        assert run_judge("out", provider, reps=1).status == 0
    assert provider.requests == []
    assert pipeline.open("out").sql(query).rows() == scores


@pytest.mark.parametrize("name", ["swarm", "swarm_cells"])
def test_its_own_command_adds_nothing_although_the_shipped_study_has_changed(name, unpack):
    facts = unpack(name)
    with serving(facts) as provider:
        results = run_in_process([*facts["overrides"], *moved_to(provider), "reps=1", "out=out"])
    assert (results.exit_status, provider.requests, results.manifest.exploratory) == (0, [], ())
    assert one(results, "SELECT count(*) FROM runs") == facts["rows"]["runs"]
