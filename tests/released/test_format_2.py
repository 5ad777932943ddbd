"""Folders of format 2 open whole, and those of a user's own environment go on."""

import hashlib
import json
from pathlib import Path

import pytest

import pipeline
from pipeline.report.page.html import write_report
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.results.store.progress import read_progress
from pipeline.study.exporting import export
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.released import archives
from tests.sweeps import one, resume

OWN = [name for name in archives.names(2) if "script" in name]


def assert_whole(out, facts, but=()):
    """Every table has the columns and the number of rows that it had, and every stored table the very rows."""
    with pipeline.open(out, trust=True) as results:
        for table, columns in facts["tables"].items():
            listed = ", ".join(f'"{column}"' for column in columns)
            rows = results.sql(f'SELECT {listed} FROM "{table}" ORDER BY ALL').rows()
            # What is worth a warning is for today's release to say.
            assert len(rows) == facts["rows"][table] or table == "warnings", table
            if table in facts["digests"] and table not in but:
                # That release called scores blind without a check. Only that word may change, and it must.
                text = json.dumps(rows)
                assert "(blind)" not in text
                as_then = text.replace("(blinding not checked", "(blind")
                assert hashlib.sha256(as_then.encode()).hexdigest()[:16] == facts["digests"][table], table
        contrasts = results.sql("SELECT metric, factor, level, baseline, n, diff FROM contrasts ORDER BY ALL")
        assert list(map(list, contrasts.rows())) == facts["contrasts"]
        assert results.amendments == facts["amendments"]


def moved_to(provider):
    return [*provider.overrides, "allow_new_endpoint=true"]


@pytest.mark.parametrize("name", archives.names(2))
def test_it_opens_whole_and_can_be_read(name, unpack):
    facts = unpack(name)
    assert_whole("out", facts)
    with pipeline.open("out", trust=True) as results:
        assert results.manifest.study in Path(write_report(results)).read_text()
        run, said = results.sql(
            "SELECT run_id, agent FROM events WHERE kind = 'reply' ORDER BY run_id, seq"
        ).row(0)
        assert said in results.transcript(run)
        assert said in Viewer(results.folder)(PageRequest("GET", "/run", {"id": run})).body


@pytest.mark.parametrize("name", [name for name in OWN if "paused" not in name])
def test_a_users_folder_replays(name, unpack):
    unpack(name)
    assert replay("out", trust=True) == []


@pytest.mark.parametrize("name", ["script-judged", "script-items", "script-export"])
def test_its_export_is_whole(name, unpack):
    facts = unpack(f"format-2/{name}")
    export("out", "published", name_raters=True)
    # An export withholds the endpoints, and the one item that no run used.
    if name == "script-items":
        facts["rows"]["items"] -= 1
    assert_whole("published", facts, but=("calls", "judge_calls", "items"))


def test_a_script_that_its_cap_paused_finishes_and_buys_no_reply_twice(unpack):
    facts = unpack("format-2/script-paused")
    assert facts["rows"]["calls"] > 0
    with FakeProvider() as provider:
        results = resume("out", *moved_to(provider), "budget.usd=10")
    assert results.exit_status == 0
    assert one(results, "SELECT count(*) FROM calls") == 48 == facts["rows"]["calls"] + len(provider.requests)
    assert read_progress(results.folder).confirmed_usd == pytest.approx(facts["cost_usd"] + provider.bill)


@pytest.mark.parametrize("name", ["script-judged", "script-source", "script-items"])
def test_its_own_command_adds_nothing_and_one_more_seed_adds_one_repetition(name, unpack):
    facts = unpack(f"format-2/{name}")
    with FakeProvider() as provider:
        command = [*facts["overrides"], "out=out", *(moved_to(provider) if facts["cost_usd"] else ())]
        assert (run_in_process(command).exit_status, provider.requests) == (0, [])
        assert_whole("out", facts)
        results = run_in_process([*(word for word in command if not word.startswith("reps=")), "seed=4"])
    new = len(results.manifest.cells) * results.manifest.samples
    assert one(results, "SELECT count(*) FROM runs WHERE status = 'complete'") == facts["rows"]["runs"] + new
