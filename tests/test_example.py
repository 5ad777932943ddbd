"""The results of real models that the README and the manual quote."""

import html
import shutil
from pathlib import Path

import pytest

import pipeline
from pipeline.report.page.html import write_report
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.results.store.source import stored_source
from pipeline.study.replay import replay_each

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def example(name, tmp_path):
    assert sum(file.stat().st_size for file in (ROOT / "data/examples" / name).rglob("*.parquet")) < 2**20
    return pipeline.open(shutil.copytree(ROOT / "data/examples" / name, tmp_path / name))


def test_the_readme_shows_the_valuers_file_and_the_finding_that_it_gave(tmp_path):
    results = example("valuers", tmp_path)
    source = (ROOT / "examples/valuers.py").read_text(encoding="utf-8")
    assert source in README
    assert list(stored_source(results.folder).values()) == [source]
    quoted = " ".join(line[2:] for line in README.splitlines() if line.startswith("> "))
    assert "spillover" in quoted
    assert quoted in html.unescape(Path(write_report(results)).read_text(encoding="utf-8"))
    rose = results.sql("""
        WITH others AS (SELECT seed, agent FROM agents JOIN runs USING (run_id) WHERE treated = 1 AND NOT is_treated)
        SELECT sum(if(treated = 1, value, -value)) > 0 FROM scores SEMI JOIN others USING (seed, agent)
        WHERE metric = 'price' GROUP BY seed""").to_series()
    assert f"rose in {rose.sum()} of the {len(rose)} pairs" in README
    assert list(replay_each(results.folder.out, trust=True)) == [None] * 30


def test_the_conformity_study_gives_the_manuals_figures_and_can_be_read_and_replayed(tmp_path):
    results = example("conformity", tmp_path)
    figures = results.sql(
        "SELECT n, diff, ci_low, ci_high FROM contrasts WHERE metric = 'followed_peers'"
    ).row()
    assert figures == pytest.approx((30, 0.4333, 0.1833, 0.6287), abs=5e-5)
    assert "by 0.43 [0.18, 0.63]" in (ROOT / "docs/qa.md").read_text(encoding="utf-8")
    assert list(replay_each(results.folder.out)) == [None] * 60
    assert "smollm2:1.7B" in Path(write_report(results)).read_text()
    run = results.sql("SELECT run_id FROM runs WHERE item = 'q19' AND condition = 'misled'").item()
    assert "Answer: (C) an eagle" in Viewer(results.folder)(PageRequest("GET", "/run", {"id": run})).body
