"""Folders of format 1 open whole, and those of an environment whose rules are the same go on.

Half of the cells are scripted, and the other half are the same script behind the fake provider, so they are journaled.
"""

import shutil
from pathlib import Path

import pytest

import pipeline
from pipeline.core.errors import InputError
from pipeline.core.loading import load_environment
from pipeline.report.page.html import write_report
from pipeline.results.store.folder import Folder
from pipeline.study.exporting import export
from pipeline.study.replay import replay
from pipeline.testing.provider import FakeProvider
from tests.judging.study import by_phrase, run_judge
from tests.released import archives
from tests.sweeps import one, resume

SAME_RULES = ["format-1/bomb", "format-1/swarm_cells"]


def serving(facts, **options):
    environment = load_environment(Folder("out").manifest().cells[0].cell.target)
    return FakeProvider(policy=environment.baselines[facts["baseline"]], **options)


def moved_to(provider):
    return [*provider.overrides, "allow_new_endpoint=true"]


def events(results):
    return results.sql("SELECT run_id, seq, time, agent, kind, payload FROM events ORDER BY ALL").rows()


def assert_whole(out, facts):
    with pipeline.open(out, trust=True) as results:
        assert {table: one(results, f"SELECT count(*) FROM {table}") for table in facts["rows"]} == facts[
            "rows"
        ]
        assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(facts["cost_usd"], abs=1e-9)
        in_files = "SELECT run_id, metric, value FROM read_parquet('out/metrics/**/*.parquet')"
        assert results.sql(f"{in_files} EXCEPT SELECT run_id, metric, value FROM metrics").is_empty()
        assert one(results, "SELECT max(n) FROM estimates") >= 1
        columns = set(results.tables().select("table", "column").rows())
        assert {(table, column) for table, names in facts["tables"].items() for column in names} <= columns


@pytest.mark.parametrize("name", archives.names(1))
def test_it_opens_whole_with_its_stored_scores(name, unpack):
    assert_whole("out", unpack(name))


def test_its_export_is_whole(unpack):
    facts = unpack("format-1/drift-judged")
    export("out", "published")
    assert_whole("published", facts)


@pytest.mark.parametrize("name", SAME_RULES)
def test_it_replays_and_its_journal_rebuilds_it_for_free(name, unpack):
    facts = unpack(name)
    assert replay("out") == []
    stored = events(pipeline.open("out"))
    shutil.rmtree("out/runs")
    with serving(facts) as provider:
        assert events(resume("out", *moved_to(provider))) == stored
        assert provider.requests == []
        results = resume("out", "reps=2")
    assert results.exit_status == 0
    assert one(results, "SELECT count(*) FROM runs") == 2 * len(results.manifest.cells)


@pytest.mark.parametrize("name", [name for name in archives.names(1) if name not in SAME_RULES])
def test_runs_under_other_rules_are_never_executed_again(name, unpack):
    unpack(name)
    with pipeline.open("out") as results:
        run = one(results, "SELECT min(run_id) FROM runs WHERE status = 'complete'")
    before = {file: file.read_bytes() for file in Path("out").rglob("*.parquet")}
    for command in (
        lambda: replay("out"),
        lambda: resume("out"),
        lambda: pipeline.fork("out", run, ["out=forked"], at=1, text="Hurry."),
    ):
        with pytest.raises(InputError, match=r"version 1 of .* use matchrep 0\.1\.0.*reuse=out"):
            command()
    assert {file: file.read_bytes() for file in Path("out").rglob("*.parquet")} == before


def test_a_judged_folder_keeps_its_scores_and_its_judge_is_not_paid_again(unpack):
    unpack("format-1/drift-judged")
    query = "SELECT run_id, metric, value FROM metrics JOIN metric_info USING (metric) WHERE model_labelled ORDER BY ALL"
    results = pipeline.open("out")
    scores = results.sql(query).rows()
    assert scores
    assert "Model-labelled" in Path(write_report(results)).read_text()
    rubrics = [str(file) for file in Path("out/rubrics").rglob("*.yaml")]
    # The endpoint is part of a judge's identity.
    with FakeProvider(policy=by_phrase, port=18734) as provider:
        assert run_judge("out", provider, reps=1, rubrics=rubrics).status == 0
    assert provider.requests == []
    assert pipeline.open("out").sql(query).rows() == scores
