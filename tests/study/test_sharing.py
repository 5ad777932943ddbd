import sqlite3
from contextlib import closing

import pytest

from pipeline.core import InputError
from pipeline.core.records import Event
from pipeline.core.spec import RunSpec
from pipeline.judging.blinding import Blinder
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.wording.methods import methods_of
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from tests.study.walk import dice, replies, walk, walk_file
from tests.sweeps import aborted_when, one, resume

LATE = {"never": "", "late": {"inject": {"turn": 10, "text": "Hurry."}}}


def test_identical_arms_differ_by_exactly_nothing_at_half_the_calls(tmp_path):
    with dice(delay=(0, 0.01)) as provider:
        results = walk(walk_file(tmp_path), provider, tmp_path / "out", "reps=5", "share=true")
    assert len(provider.requests) == 5 * 4
    assert results.sql("SELECT n, diff, ci_low, ci_high FROM contrasts").rows() == [(5, 0, 0, 0)]
    assert len(set(replies(results))) > 15
    assert results.sql("SELECT count(*), sum(shared::INT) FROM calls").row(0) == (40, 20)
    assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill)
    assert results.sql("FROM cells")["list_usd"].to_list() == pytest.approx([provider.bill] * 2)
    assert (
        one(
            results, "SELECT count(DISTINCT t) FROM (SELECT sum(input_tokens) t FROM runs GROUP BY condition)"
        )
        == 1
    )
    assert "20 of 40 replies were shared" in methods_of(ExhibitSource(results))
    assert replay(tmp_path / "out") == []


def test_a_late_treatment_pays_once_for_what_comes_before_and_has_none_of_its_noise(tmp_path):
    file, limits, calls = walk_file(tmp_path, LATE), [], []
    for share in ("true", "false"):
        with dice(lucky_turns=10) as provider:
            results = walk(file, provider, tmp_path / share, "reps=3", "env.turns=20", f"share={share}")
        limits.append(results.sql("SELECT ci_low, ci_high FROM contrasts").row(0))
        calls.append(len(provider.requests))
        told = "SELECT DISTINCT condition, (payload ->> 'turn')::INT FROM events WHERE payload ->> 'injected'"
        assert results.sql(told).rows() == [("late", 10)]
    assert calls == [3 * 30, 3 * 40]
    assert limits[0] == (10 * 1000, 10 * 1000)
    assert limits[1][0] < limits[1][1]


def test_seeds_samples_and_settings_never_share(tmp_path):
    file = walk_file(tmp_path, {"only": ""})
    file.write_text(file.read_text().replace("from {start}", ""))
    (tmp_path / "items.csv").write_text("name\nx\ny\n")
    with dice() as provider:
        overrides = [f"items={tmp_path / 'items.csv'}", "samples=2", "model.temperature=0.5,1", "env.turns=1"]
        results = walk(file, provider, tmp_path / "out", "share=true", *overrides)
    assert len({request.fingerprint for request in provider.requests}) == 1
    assert (len(provider.requests), one(results, "SELECT sum(shared_calls) FROM runs")) == (8, 0)


def test_a_waiting_run_takes_over_when_the_buyers_call_fails(tmp_path):
    with dice(delay=0.02) as provider:
        provider.script("503", "429")
        results = walk(walk_file(tmp_path), provider, tmp_path / "out", "reps=1", "share=true")
    assert [request.status for request in provider.requests] == [503, 429, 200, 200, 200, 200]
    assert replies(results, "condition = 'one'") == replies(results, "condition = 'two'")


def test_sharing_outlasts_a_stop_and_the_cap_need_not_cover_the_list_price(tmp_path):
    file = walk_file(tmp_path, dict.fromkeys("abcd", ""))
    with dice() as provider:
        stopped = walk(file, provider, tmp_path / "out", "reps=6", "share=true", "env.turns=30", usd=0.0038)
        assert (stopped.exit_status, one(stopped, "SELECT count(*) FROM runs WHERE status = 'paused'")) == (
            3,
            4,
        )
        results = resume(tmp_path / "out", "budget.usd=0.013")
    assert (results.exit_status, len(provider.requests)) == (0, 6 * 30)
    assert one(results, "SELECT sum(list_usd) FROM runs") > 0.03


def test_an_added_arm_shares_with_runs_that_ended_before_sharing_began(tmp_path):
    file = walk_file(tmp_path)
    with dice() as provider:
        walk(file, provider, tmp_path / "out", "reps=2", "condition=one")
        results = walk(file, provider, tmp_path / "out", "reps=2", "share=true")
    assert len(provider.requests) == 2 * 4
    assert one(results, "SELECT diff FROM contrasts") == 0


def test_reuse_pays_only_for_the_edited_arm_and_makes_verdicts_exploratory(tmp_path):
    with dice() as provider:
        old = walk(walk_file(tmp_path, {"a": "", "b": "", "c": "Go."}), provider, tmp_path / "old", "reps=2")
        before, edited = provider.bill, walk_file(tmp_path, {"a": "", "b": "", "c": "Hurry."})
        new = walk(edited, provider, tmp_path / "new", "reps=2", f"reuse={tmp_path / 'old'}")
        with pytest.raises(InputError, match=r"model.temperature: None → 0.3"):
            walk(edited, provider, tmp_path / "hot", f"reuse={tmp_path / 'old'}", "model.temperature=0.3")
        with pytest.raises(InputError, match="other seeds"):
            walk(edited, provider, tmp_path / "far", f"reuse={tmp_path / 'old'}", "seed=7")
    assert len(provider.requests) == 24 + 8
    for arm in "ab":
        assert replies(new, f"condition = '{arm}'") == replies(old, f"condition = '{arm}'")
    assert one(new, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill - before)
    assert "16 of 24 replies were reused" in methods_of(ExhibitSource(new))
    assert "had been seen" in new.manifest.exploratory[0]
    with dice() as elsewhere, pytest.raises(InputError, match=r"model\.api_base"):
        walk(edited, elsewhere, tmp_path / "else", f"reuse={tmp_path / 'old'}")


@pytest.mark.parametrize(
    ("inject", "error"),
    [
        ({"turn": 1, "text": "Hi.", "role": "nobody"}, "role 'nobody'"),
        ({"turn": 100, "text": "Hi."}, "the last turn is 99"),
        ({"turn": 1, "text": " "}, "inject"),
    ],
)
def test_an_injection_that_cannot_arrive_is_refused(tmp_path, inject, error):
    with dice() as provider, pytest.raises(InputError, match=error):
        walk(walk_file(tmp_path, {"a": "", "b": {"inject": inject}}), provider, tmp_path / "out")


def test_an_injection_after_the_last_turn_is_warned_of(tmp_path):
    with dice() as provider:
        results = walk(walk_file(tmp_path, LATE), provider, tmp_path / "out", "reps=2")
    assert "a turn that the agents reach" in one(
        results, "SELECT message FROM warnings WHERE kind = 'identical_requests'"
    )


def test_a_blind_rater_does_not_see_an_injection(tmp_path):
    overrides = ["study=lab_late", "reps=1", "env.agents=2", "env.experiments=7", f"out={tmp_path}"]
    results = run_in_process(overrides)
    reads = dict(results.sql("SELECT condition, value FROM metrics WHERE metric = 'peer_reads'").rows())
    assert reads["never"] == 0 < min(reads["halfway"], reads["start"])
    cell = results.manifest.cells[1].cell
    events = [
        Event(*row)
        for row in results.sql(
            "SELECT seq, time, agent, kind, payload FROM events WHERE run_id = ? ORDER BY seq",
            [RunSpec(cell, 0).run_id],
        ).rows()
    ]
    assert sum("Other agents are at work" in event.payload for event in events) == 2
    (blinded,) = Blinder([RunSpec(cell, 0)]).blind([(RunSpec(cell, 0), events)])
    assert len(blinded.events) == sum(event.kind != "context" for event in events) - 2


def test_a_damaged_folder_is_not_reused(tmp_path):
    with dice() as provider:
        walk(walk_file(tmp_path, {"a": ""}), provider, tmp_path / "old", "reps=2")
        next((tmp_path / "old/calls").rglob("*.parquet")).write_bytes(b"PAR1")
        before, edited = provider.bill, walk_file(tmp_path, {"a": "Hurry."})
        with pytest.raises(InputError, match=r"reuse: .* is damaged"):
            walk(edited, provider, tmp_path / "new", "reps=2", f"reuse={tmp_path / 'old'}")
    assert provider.bill == before


def test_reuse_takes_the_replies_that_a_killed_folder_has_only_in_its_journal(tmp_path, monkeypatch, capsys):
    file, old = walk_file(tmp_path, {"a": ""}), tmp_path / "old"
    with dice() as provider:
        with aborted_when(monkeypatch, lambda: len(provider.requests) == 3):
            walk(file, provider, old, "reps=1")
        with closing(sqlite3.connect(old / "journal.sqlite")) as journal:
            (held,) = journal.execute("SELECT count(*) FROM effects").fetchone()
        assert (held, list(old.glob("calls/**/*.parquet"))) == (2, [])
        provider.requests.clear()
        walk(file, provider, tmp_path / "new", "reps=1", f"reuse={old}")
        assert len(provider.requests) == 2
        assert "holds 2 replies" in capsys.readouterr().err
