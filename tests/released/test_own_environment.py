"""format-1/tally is a folder of a user's own environment, as the first release wrote it. It is never regenerated."""

import shutil
from pathlib import Path

import pytest

import pipeline
from pipeline import study
from pipeline.results.store.progress import read_progress
from pipeline.runtime.cluster.backend import in_process
from pipeline.study.replay import replay
from pipeline.testing.provider import FakeProvider
from tests.sweeps import TOY, paid, rows, tally

TOTALS = [("calm", 0, 359748), ("calm", 1, 738860), ("hasty", 0, 359394), ("hasty", 1, 738485)]


@pytest.fixture
def out(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1") / "tally", tmp_path / "out")


def test_it_opens_and_replays(out):
    results = pipeline.open(out)
    assert results.sql("SELECT condition, seed, value FROM metrics ORDER BY ALL").rows() == TOTALS
    assert results.sql("SELECT n, diff FROM contrasts").rows() == [(2, -364.5)]
    assert replay(out, TOY) == []


def test_its_journal_rebuilds_it_and_the_same_command_extends_it(out):
    stored = rows(pipeline.open(out))
    shutil.rmtree(out / "runs")
    with FakeProvider() as provider:
        moved = [*provider.overrides, "allow_new_endpoint=true"]
        assert rows(study.resume(out, moved, TOY, in_process)) == stored
        assert provider.requests == []
        results = tally(out, *paid(provider), "reps=3")
    assert len(provider.requests) == 12
    assert read_progress(results.folder).confirmed_usd == pytest.approx(0.0011706 + provider.bill)
