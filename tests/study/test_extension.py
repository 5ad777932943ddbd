import shutil

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.core.errors import InputError
from pipeline.results.store.folder import Folder
from pipeline.study.replay import replay
from pipeline.study.run_writer import RunWriter
from tests.sweeps import TOY, one, resume, rows, tally


def stamps(out):
    return {file: file.stat().st_mtime_ns for file in out.rglob("*.parquet")}


def test_running_again_does_only_what_is_missing(tmp_path):
    tally(tmp_path, "reps=2")
    before = stamps(tmp_path)
    results = tally(tmp_path, "reps=3")
    assert before.items() <= stamps(tmp_path).items()
    assert one(results, "SELECT count(*) FROM runs") == 6
    assert results.manifest.planned_reps == 2
    assert "added" in results.manifest.exploratory[0]


def test_a_fixed_key_becomes_a_factor_and_old_rows_gain_its_column(tmp_path):
    tally(tmp_path / "grown")
    grown = tally(tmp_path / "grown", "env.agents=3,2")
    assert rows(grown) == rows(tally(tmp_path / "whole", "env.agents=2,3"))
    assert grown.sql("SELECT DISTINCT baseline FROM contrasts WHERE factor = 'agents'").rows() == [("2",)]
    for table in ("runs", "calls", "events", "metrics"):
        assert set(pl.read_parquet(tmp_path / "grown" / table)["agents"]) == {2, 3}


def test_a_crash_while_old_rows_gain_a_column_is_mended_by_resume(tmp_path, monkeypatch):
    tally(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, "bring_up_to_date", lambda self: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            tally(tmp_path, "env.agents=2,3")
    counts = resume(tmp_path).sql("SELECT agents, count(*) FROM runs GROUP BY 1 ORDER BY 1")
    assert counts.rows() == [(2, 6), (3, 6)]


def test_a_later_command_may_name_fewer_or_more_levels(tmp_path):
    tally(tmp_path, "env.agents=3,4", "condition=hasty", "reps=1")
    results = tally(tmp_path, "condition=calm", "reps=1")
    assert results.sql("SELECT condition, agents FROM runs ORDER BY ALL").rows() == [
        ("calm", 2),
        ("hasty", 3),
        ("hasty", 4),
    ]
    assert results.manifest.factors[0].levels == ("hasty", "calm")


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("env.agents=3", "env.agents: 2 → 3"),
        ("env.agents=3,4", "env.agents: 2 → 3"),
        ("prompts.base=Other.", "prompts.base: 'Add to the total.' → 'Other.'"),
        ("clock=wall", "clock: 'virtual' → 'wall'"),
        ("study=lab", "env: tally → lab"),
    ],
)
def test_any_other_change_is_refused_and_shown(tmp_path, change, shown):
    tally(tmp_path, "reps=1")
    manifest = (tmp_path / "manifest.json").read_bytes()
    with pytest.raises(InputError, match="other settings") as error:
        tally(tmp_path, change)
    assert shown in str(error.value)
    assert (tmp_path / "manifest.json").read_bytes() == manifest


def test_resume_needs_no_conf_and_refuses_a_change_of_design(tmp_path):
    tally(tmp_path, "reps=1", "env.agents=3")
    assert one(resume(tmp_path, "reps=2"), "SELECT count(DISTINCT (run_id, agent)) FROM calls") == 12
    with pytest.raises(InputError, match=r"resume cannot set 'env\.agents'"):
        resume(tmp_path, "env.agents=4")


def test_a_run_without_its_file_in_runs_is_hidden_and_done_again(tmp_path):
    whole = rows(tally(tmp_path))
    part = next((tmp_path / "runs").rglob("*.parquet"))
    left = 6 - pq.read_metadata(part).num_rows
    part.unlink()
    assert one(pipeline.open(tmp_path), "SELECT count(DISTINCT run_id) FROM events") == left
    assert rows(resume(tmp_path)) == whole


def test_stock_duckdb_reads_partitions_whose_names_hold_slashes(tmp_path):
    name = "a/b c:é%"
    tally(tmp_path, f"conditions.{name}.text=x", f"condition='{name}'", "reps=1")
    found = duckdb.sql(
        f"SELECT condition, seed FROM read_parquet('{tmp_path}/runs/*/*/*.parquet')"
    ).fetchall()
    assert found == [(name, 0)]


@pytest.fixture
def own_copy(tmp_path, request):
    """The toy environment under a name of its own, so that a test can change its files."""
    name = f"copy_{abs(hash(request.node.name))}"
    shutil.copytree(TOY / "conf", tmp_path / "conf")
    shutil.copytree(TOY / "tally_game", tmp_path / name)
    (tmp_path / "conf/study/tally.yaml").write_text(f"env: {{target: '{name}:Tally'}}\nreps: 2\n")
    return tmp_path / name


def test_a_changed_metrics_sql_scores_old_results_again(tmp_path, own_copy):
    out = tmp_path / "out"
    tally(out, config_dir=tmp_path)
    events = stamps(out / "events")
    (own_copy / "metrics.sql").write_text(
        "SELECT run_id, 'asked' AS metric, count(*) AS value FROM calls GROUP BY 1"
    )
    assert pipeline.open(out).sql("SELECT metric, value FROM metrics").rows() == [("asked", 6.0)] * 2
    resume(out)
    assert pl.read_parquet(out / "metrics")["value"].to_list() == [6.0, 6.0]
    assert stamps(out / "events") == events


def test_a_broken_metrics_sql_is_refused_before_any_run(tmp_path, own_copy):
    (own_copy / "metrics.sql").write_text("SELECT run_id, nothing FROM events")
    with pytest.raises(InputError, match=r"metrics\.sql"):
        tally(tmp_path / "out", config_dir=tmp_path)
    assert not (tmp_path / "out").exists()


def test_a_run_that_cannot_be_scored_fails_alone(tmp_path, own_copy):
    (own_copy / "metrics.sql").write_text(
        "SELECT run_id, 'm' AS metric, CASE WHEN seed = 1 THEN error('no score') ELSE 1 END AS value FROM runs"
    )
    results = tally(tmp_path / "out", config_dir=tmp_path)
    assert results.exit_status == 1
    assert results.sql("SELECT status, error LIKE '%no score%' FROM runs ORDER BY seed").rows() == [
        ("complete", None),
        ("failed", True),
    ]


@pytest.mark.parametrize("clock", ["virtual", "wall"])
def test_replay_names_the_first_event_that_differs(tmp_path, clock, monkeypatch):
    results = tally(tmp_path, f"clock={clock}", "reps=1")
    assert replay(tmp_path) == []
    first_tool = one(results, "SELECT min(seq) FROM events WHERE kind = 'tool' AND condition = 'calm'")

    def add(self, agent: str, amount: int) -> str:
        """Add to the total."""
        return "Changed."

    monkeypatch.setattr("tally_game.Tally.add", add)
    found = replay(tmp_path)
    assert len(found) == 2
    where, stored, replayed = found[0].splitlines()[:3]
    assert where.endswith(f"seq={first_tool}:")
    assert ("tool" in stored, "Changed." in stored, "Changed." in replayed) == (True, False, True)


def test_a_folder_from_a_newer_release_is_refused(tmp_path):
    tally(tmp_path, "reps=1")
    manifest = Folder(tmp_path).manifest().model_copy(update={"format_version": 99})
    (tmp_path / "manifest.json").write_text(manifest.model_dump_json())
    with pytest.raises(InputError, match="Upgrade"):
        pipeline.open(tmp_path)


def test_results_of_a_shipped_environment_replay_without_the_conf_that_made_them(tmp_path):
    (tmp_path / "conf/study").mkdir(parents=True)
    (tmp_path / "conf/study/tally.yaml").write_text("defaults: [/env: bomb, _self_]\nreps: 1\n")
    tally(tmp_path / "out", config_dir=tmp_path)
    shutil.rmtree(tmp_path / "conf")
    assert replay(tmp_path / "out") == []
    assert resume(tmp_path / "out", "seed=[1,2]", "cluster=isolated").manifest.seeds == (0, 1, 2)


def test_a_damaged_file_is_named_and_rebuilt_once_deleted(tmp_path):
    whole = rows(tally(tmp_path))
    damaged = next((tmp_path / "events").rglob("*.parquet"))
    damaged.write_bytes(b"")
    (tmp_path / "progress.json").write_bytes(b"")
    with pytest.raises(InputError, match=f"{damaged.name} is damaged"):
        replay(tmp_path)
    damaged.unlink()
    assert rows(resume(tmp_path)) == whole
