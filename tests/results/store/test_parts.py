"""The files of a table: few of them, and each run once whenever a command is killed."""

import itertools
import shutil
from collections import Counter

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import pipeline
from benchmarks.folders import MadeUp
from pipeline.cli.main import build
from pipeline.core.environment import Metric
from pipeline.core.errors import InputError
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store import parts, staging
from pipeline.results.store.folder import Folder
from pipeline.results.store.schemas import COLUMNS
from tests.released import archives
from tests.sweeps import one, resume, tally

CELLS = [{"condition": c, "model": "open/model"} for c in ("control", "nudge")]
TABLES = ("runs", "events", "calls", "scores", "metrics")


class Killed(BaseException):
    pass


def study(out):
    made = MadeUp(out, CELLS, 4)
    for cell, seed in itertools.product(range(2), range(3)):
        made.add(cell, seed, score=cell + seed / 10)
    made.add(0, 3, "failed", score=1)
    made.judge(Metric(name="tone"), {(0, 0): 1})
    return made


def compact(out):
    return CliRunner().invoke(build("compact"), ["compact", str(out)], catch_exceptions=False).stdout


def answers(out):
    reader = Reader(Folder(out))
    runs = reader.runs()["run_id"].to_pylist()
    return [sorted(map(repr, reader.rows(name, *runs).to_pylist())) for name in TABLES]


def in_files(out, table, columns):
    """As a program that knows nothing of matchrep reads them."""
    files = (pq.ParquetFile(file).read(columns.split(", ")) for file in (out / table).rglob("*.parquet"))
    return Counter(tuple(row.values()) for rows in files for row in rows.to_pylist())


def assert_each_run_once(out):
    for table, columns in (("runs", "run_id"), ("events", "run_id, seq"), ("metrics", "run_id, metric")):
        assert set(in_files(out, table, columns).values()) <= {1}, table


def killed_at_each_change(source, command, monkeypatch, every=1):
    """Yields a copy of the folder for each write or deletion of the command, which was killed just before it."""
    left = 0

    def counted(change):
        def wrapped(*arguments):
            nonlocal left
            if (left := left - 1) < 0:
                raise Killed
            return change(*arguments)

        return wrapped

    for allowed in itertools.count(0, every):
        out = shutil.copytree(source, source.with_name(f"killed-{allowed}"))
        with monkeypatch.context() as patched:
            for name in ("write", "delete", "delete_folder"):
                patched.setattr(Folder, name, counted(getattr(Folder, name)))
            left = allowed
            try:
                command(out)
            except Killed:
                pass
            else:
                assert allowed > 0
                return
        yield out


def test_a_sweep_leaves_a_file_for_each_cell_and_not_for_each_run(tmp_path):
    results = tally(tmp_path, "reps=100")
    assert one(results, "SELECT count(*) FROM runs") == 200
    assert sum(in_files(tmp_path, "runs", "run_id").values()) == 200
    assert len(list(tmp_path.rglob("*.parquet"))) < 100


def test_compacting_merges_the_parts_and_changes_no_answer(tmp_path):
    study(tmp_path)
    before = answers(tmp_path)
    results = pipeline.open(tmp_path)
    assert len(results.sql("FROM events")) == 7
    assert "7 runs in 8 files" in compact(tmp_path)
    assert answers(tmp_path) == before
    assert len(results.sql("FROM events")) == 7


def test_a_part_that_is_full_is_closed_and_a_run_is_still_found_in_its_row_groups(tmp_path, monkeypatch):
    made = study(tmp_path)
    before = answers(tmp_path)
    monkeypatch.setattr(parts, "GROUP_BYTES", 1)
    monkeypatch.setattr(parts, "PART_BYTES", 1)
    compact(tmp_path)
    assert len(made.folder.list("events")) == 7
    assert answers(tmp_path) == before
    assert pipeline.open(tmp_path).run(made.spec(1, 2).run_id).metrics == {"score": 1.2}


def test_a_folder_without_runs_is_not_compacted(tmp_path):
    MadeUp(tmp_path, CELLS, 4)
    with pytest.raises(InputError, match="no runs"):
        compact(tmp_path)


def test_a_damaged_part_is_named_and_not_compacted_away(tmp_path):
    made = study(tmp_path)
    made.folder.write(damaged := made.folder.list("runs")[0], "damaged")
    with pytest.raises(InputError, match=f"{damaged} is damaged"):
        compact(tmp_path)
    assert made.folder.read(damaged) == b"damaged"


@pytest.mark.parametrize("can_exchange_folders", [True, False])
def test_a_killed_compaction_loses_nothing_and_repeats_nothing(tmp_path, monkeypatch, can_exchange_folders):
    study(tmp_path / "out")
    before, runs = answers(tmp_path / "out"), in_files(tmp_path / "out", "runs", "run_id")
    if not can_exchange_folders:
        monkeypatch.setattr(staging, "_exchanged", lambda *_: False)
    for out in killed_at_each_change(tmp_path / "out", compact, monkeypatch):
        assert_each_run_once(out)
        assert answers(out) == before
        if not can_exchange_folders:
            compact(out)
        assert in_files(out, "runs", "run_id") == runs


def test_a_killed_sweep_never_shows_half_a_run_and_is_finished_by_resuming(tmp_path, monkeypatch):
    tally(tmp_path / "out", "condition=calm", "reps=1")
    tally(tmp_path / "whole", "condition=calm", "reps=2")
    whole = [in_files(tmp_path / "whole", table, "run_id") for table in COLUMNS]
    for out in killed_at_each_change(tmp_path / "out", lambda out: resume(out, "reps=2"), monkeypatch):
        assert_each_run_once(out)
        for (run,) in in_files(out, "runs", "run_id"):
            assert all(in_files(out, table, "run_id")[run,] for table in ("events", "scores", "metrics"))
        assert resume(out, "reps=2").exit_status == 0
        assert [in_files(out, table, "run_id") for table in COLUMNS] == whole


@pytest.mark.parametrize(("name", "every"), [("script-judged", 3), ("script-export", 5), ("script-items", 5)])
def test_a_killed_upgrade_reads_as_before_and_is_finished_by_the_next_change(
    tmp_path, monkeypatch, name, every
):
    archives.unpack(f"format-2/{name}", tmp_path)
    before = answers(tmp_path / "out")
    for out in killed_at_each_change(tmp_path / "out", compact, monkeypatch, every):
        assert_each_run_once(out)
        assert answers(out) == before
    compact(out)
    assert Folder(out).manifest().format_version == 3
    assert answers(out) == before
