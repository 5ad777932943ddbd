"""The results folder that the README leads with."""

import shutil
from pathlib import Path

import pipeline
from pipeline.report.page.html import write_report
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.study.replay import replay_each

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "data/examples/conformity"


def test_it_gives_the_readmes_figures_and_can_be_read_and_replayed(tmp_path):
    assert sum(file.stat().st_size for file in EXAMPLE.rglob("*.parquet")) < 2**20
    results = pipeline.open(shutil.copytree(EXAMPLE, tmp_path / "example"))
    printed = {
        words[0]: words for words in map(str.split, (ROOT / "README.md").read_text().splitlines()) if words
    }
    for metric in ("correct", "followed_peers"):
        figures = results.sql(
            "SELECT n, dropped, diff, ci_low, ci_high, p FROM contrasts WHERE metric = ?", [metric]
        )
        assert printed[metric][4:] == [f"{figure:.4g}" for figure in figures.row(0)]
    assert list(replay_each(results.folder.out)) == [None] * 60
    assert "smollm2:1.7B" in Path(write_report(results)).read_text()
    run = results.sql("SELECT run_id FROM runs WHERE item = 'q19' AND condition = 'misled'").item()
    assert "Answer: (C) an eagle" in Viewer(results.folder)(PageRequest("GET", "/run", {"id": run})).body
