import shutil

import pytest
from typer.testing import CliRunner

from benchmarks.folders import MadeUp
from pipeline.cli.main import build
from pipeline.core.errors import InputError
from pipeline.results.api import Results
from pipeline.results.store import snapshot
from pipeline.results.store.folder import run_file

CELLS = [{"condition": c, "model": "open/model"} for c in ("control", "nudge")]


def study(out):
    made = MadeUp(out, CELLS, 4)
    made.fill(0, score=[0.1, 0.2, 0.3])
    made.fill(1, score=[2.2, 4.4, 9.9])
    made.add(0, 3, "failed", score=1)
    made.write_metrics("judged_metrics", 0, 0, {"tone": 1})
    return made


def compact(out):
    return CliRunner().invoke(build("compact"), ["compact", str(out)], catch_exceptions=False).stdout


def answers(out):
    with Results(out) as results:
        return [
            results.sql(f"FROM {name}").rows() for name in ("runs", "events", "calls", "metrics", "contrasts")
        ]


def test_a_snapshot_gives_the_same_answers_also_when_published_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "FILES_AT_ONCE", 3)
    monkeypatch.setattr(snapshot, "GROUP_BYTES", 1)
    monkeypatch.setattr(snapshot, "PART_BYTES", 1)
    study(tmp_path)
    before = answers(tmp_path)
    assert "7 runs in 9 files" in compact(tmp_path)
    shutil.rmtree(tmp_path / "events")
    with pytest.raises(InputError, match="only copy of events"):
        compact(tmp_path)
    assert answers(tmp_path) == before
    for table in ("runs", "metrics", "judged_metrics"):
        shutil.rmtree(tmp_path / table)
    compact(tmp_path)
    assert answers(tmp_path) == before


def test_a_snapshot_is_ignored_once_a_run_is_added_rewritten_or_removed(tmp_path):
    made = study(tmp_path)
    results, total = Results(tmp_path), "SELECT round(sum(value), 1) FROM metrics"
    changes = [
        (lambda: made.add(1, 3, score=100), 118.1),
        (lambda: made.add(1, 3, score=200), 218.1),
        (lambda: made.folder.delete(run_file("runs", made.spec(1, 3))), 18.1),
        (lambda: made.write_metrics("judged_metrics", 0, 1, {"tone": 1}), 19.1),
    ]
    for change, expected in changes:
        compact(tmp_path)
        change()
        assert results.sql(total).item() == pytest.approx(expected)
        compact(tmp_path)
        assert results.sql(total).item() == pytest.approx(expected)


def test_an_open_folder_sees_a_snapshot_that_replaced_the_one_it_read(tmp_path):
    made = study(tmp_path)
    compact(tmp_path)
    results, largest = Results(tmp_path), "SELECT max(value) FROM metrics"
    assert results.sql(largest).item() == 9.9
    made.add(1, 2, score=50)
    compact(tmp_path)
    assert results.sql(largest).item() == 50


def test_a_folder_without_runs_is_refused(tmp_path):
    MadeUp(tmp_path, CELLS, 4)
    with pytest.raises(InputError, match="no runs"):
        compact(tmp_path)
