import subprocess
import sys

import pytest
from typer.testing import CliRunner

from pipeline.cli.main import build
from pipeline.core.errors import InputError
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.scaffold import write_study


def test_a_new_study_runs_replays_and_tests_its_claim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    done = CliRunner().invoke(build("new"), ["new", "my studies/bean_count"], catch_exceptions=False)
    assert "matchrep run --config-dir 'my studies/bean_count' study=bean_count" in done.stderr

    results = run_in_process(["study=bean_count"], config_dir="my studies/bean_count")
    reads = results.sql("SELECT condition, n, mean FROM estimates WHERE metric = 'board_reads'")
    assert reads.rows() == [("control", 20, 0), ("told", 20, 4)]
    assert results.sql("SELECT verdict FROM claims").item() == "supported"
    assert replay("data/results/bean_count") == []


def test_a_new_study_passes_its_own_tests_even_if_named_like_one_of_its_imports(tmp_path):
    write_study(tmp_path / "world")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "world"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "3 passed" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("My-Study", "such as 'my_study'"),
        ("2fast", "such as 'fast'"),
        ("x" * 300, "cannot name a Python package"),
        *(
            (name, f"Try 'my_{name}'")
            for name in ("class", "random", "numpy", "pipeline", "bomb", "conf", "off")
        ),
    ],
    ids=lambda text: text[:12],
)
def test_a_name_that_would_not_import_is_refused_and_nothing_is_written(tmp_path, name, complaint):
    with pytest.raises(InputError, match=complaint):
        write_study(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_an_empty_folder_is_filled_but_a_used_one_is_left_alone(tmp_path):
    (tmp_path / "mine").mkdir()
    write_study(tmp_path / "mine")
    (tmp_path / "mine" / "README.md").write_text("My notes.")
    with pytest.raises(InputError, match="already exists"):
        write_study(tmp_path / "mine")
    assert (tmp_path / "mine" / "README.md").read_text() == "My notes."
