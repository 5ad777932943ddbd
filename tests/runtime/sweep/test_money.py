"""Whole sweeps through LiteLLM, against a server on loopback that keeps its own bill."""

import re
import shutil
import sqlite3
from collections import Counter

import pytest

from pipeline.core.errors import InputError
from pipeline.report.page.html import write_report
from pipeline.results.store.folder import Folder
from pipeline.results.store.locks import sweep_lock
from pipeline.results.store.progress import read_progress
from pipeline.runtime.worker import outside
from pipeline.study.accounting import reconcile
from pipeline.study.replay import replay
from pipeline.study.status import describe_folder
from pipeline.testing.provider import FakeProvider, Raw
from tests.sweeps import one, paid, resume, rows, tally

CALLS_PER_REPETITION = 2 * 2 * 3


@pytest.fixture
def provider(monkeypatch, request):
    monkeypatch.setattr(outside, "FIRST_BACKOFF_S", 0.01)
    with FakeProvider(hang_s=0.3, prices=getattr(request, "param", {"input": 1, "output": 5})) as provider:
        yield provider


def bought_twice(provider):
    return sum(count - 1 for count in Counter(r.fingerprint for r in provider.requests if r.cost).values())


def test_a_cap_stops_the_sweep_at_whole_repetitions_and_raising_it_buys_only_the_rest(
    tmp_path, provider, capsys
):
    results = tally(tmp_path, *paid(provider, 0.011), "reps=12")
    assert results.exit_status == 3
    assert provider.bill <= 0.011
    assert 2 < one(results, "SELECT n FROM contrasts") < 12
    suggested = re.search(r"matchrep resume \S+ (budget.usd=[\d.]+)", capsys.readouterr().err)[1]
    results = resume(tmp_path, suggested)
    assert results.exit_status == 0
    assert len(provider.requests) == 12 * CALLS_PER_REPETITION
    assert provider.bill == pytest.approx(one(results, "SELECT sum(cost_usd) FROM calls"), abs=1e-12)


@pytest.mark.parametrize("provider", [{"input": 0, "output": 5}], indirect=True)
def test_a_paused_run_shows_its_calls_has_no_metrics_and_continues_where_it_stopped(tmp_path, provider):
    # With free input every call reserves $0.001, so a run stops once it has spent $0.00005.
    results = tally(tmp_path / "a", *paid(provider), "budget.run_usd=0.00105", "reps=1")
    assert results.exit_status == 3
    assert results.sql("SELECT DISTINCT status, calls > 0 FROM runs").rows() == [("paused", True)]
    assert one(results, "SELECT count(*) FROM metrics") == 0
    assert provider.bill == pytest.approx(one(results, "SELECT sum(cost_usd) FROM calls"), abs=1e-12)
    resumed = rows(resume(tmp_path / "a", "budget.run_usd=null"))
    assert len(provider.requests) == CALLS_PER_REPETITION
    assert resumed == rows(tally(tmp_path / "b", *paid(provider), "reps=1"))


def test_with_a_fifth_of_requests_failing_in_mixed_ways_the_results_are_unchanged(tmp_path, provider):
    calm = rows(tally(tmp_path / "calm", *paid(provider), "reps=8"))
    provider.fault_rate, provider.bill = 0.2, 0.0
    results = tally(tmp_path / "rough", *paid(provider), "reps=8", "cluster.placement=isolated")
    assert results.exit_status == 0
    assert len({request.fault for request in provider.requests}) > 5
    assert rows(results) == calm
    spend = read_progress(results.folder)
    assert spend.confirmed_usd < provider.bill <= spend.confirmed_usd + spend.unknown_usd


def test_a_bad_key_stops_the_sweep_with_the_providers_words_and_is_never_stored(
    tmp_path, provider, monkeypatch, capsys
):
    provider.api_key = "sk-the-right-one"
    monkeypatch.setenv("LAB_KEY", "sk-a-wrong-one")
    results = tally(tmp_path, *paid(provider), "model.api_key_env=LAB_KEY", "reps=200", "cluster.max_runs=4")
    said = capsys.readouterr().err
    assert results.exit_status == 1
    assert "Incorrect API key provided" in said
    assert len(provider.requests) <= 8
    assert "sk-a-wrong-one" not in said + str(results.sql("FROM runs").rows())
    assert not [
        file for file in tmp_path.rglob("*.*") if file.is_file() and b"sk-a-wrong-one" in file.read_bytes()
    ]
    monkeypatch.setenv("LAB_KEY", "sk-the-right-one")
    assert tally(tmp_path, *paid(provider), "model.api_key_env=LAB_KEY", "reps=2").exit_status == 0


def test_a_provider_that_is_down_stops_the_sweep(tmp_path, provider):
    provider.fault_rate, provider.faults = 1.0, ["503"]
    results = tally(tmp_path, *paid(provider), "model.retries=1", "reps=200", "cluster.max_runs=4")
    assert results.exit_status == 1
    assert len(provider.requests) < 60


def test_a_rejected_request_fails_one_run_and_the_comparison_counts_the_lost_pair(tmp_path, provider):
    provider.script(Raw({"error": {"message": "Malformed input."}}, 400))
    results = tally(tmp_path, *paid(provider))
    assert results.exit_status == 1
    assert results.sql("SELECT n, dropped FROM contrasts").rows() == [(2, 1)]
    assert resume(tmp_path).sql("SELECT n, dropped FROM contrasts").rows() == [(3, 0)]
    assert bought_twice(provider) == 0


def test_a_bill_above_the_reservation_stops_the_sweep(tmp_path, provider, capsys):
    provider.overbill = 1000
    assert tally(tmp_path, *paid(provider), "cluster.max_runs=1").exit_status == 3
    assert "worst case" in capsys.readouterr().err
    assert len(provider.requests) <= 2


def test_a_bug_is_stored_with_its_traceback_and_stops_the_sweep_if_it_is_in_every_run(tmp_path):
    results = tally(tmp_path / "all", "env.bug=raise", "reps=500")
    assert results.exit_status == 1
    assert one(results, "SELECT count(*) FROM runs") < 50
    assert one(results, "SELECT bool_and(error LIKE 'Traceback%KeyError%') FROM runs")
    results = tally(tmp_path / "half", "env.bug=raise,none", "reps=8")
    assert dict(results.sql("SELECT status, count(*) FROM runs GROUP BY 1").rows()) == {
        "failed": 16,
        "complete": 16,
    }


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("model=gpt-6-luna budget.usd=1", "OPENAI_API_KEY"),
        ("model=gpt-6-luna model.api_base={url}", "needs a cap"),
    ],
)
def test_a_missing_key_or_cap_is_refused_before_anything_is_written(tmp_path, provider, overrides, words):
    with pytest.raises(InputError, match=words):
        tally(tmp_path / "out", *overrides.format(url=provider.url).split())
    assert not (tmp_path / "out").exists()


def test_a_new_endpoint_needs_the_flag(tmp_path, provider):
    tally(tmp_path, *paid(provider), "reps=1")
    with FakeProvider() as other:
        for attempt in (lambda: tally(tmp_path, *paid(other)), lambda: resume(tmp_path, *other.overrides)):
            with pytest.raises(InputError, match="--allow-new-endpoint"):
                attempt()
        assert tally(tmp_path, *paid(other), "reps=2", "allow_new_endpoint=true").exit_status == 0
        assert len(other.requests) == CALLS_PER_REPETITION


def test_a_missing_stale_or_foreign_journal_refuses_to_spend(tmp_path, provider):
    out, journal = tmp_path / "out", tmp_path / "out/journal.sqlite"
    tally(out, *paid(provider), "reps=1")
    shutil.copy(journal, tmp_path / "old")
    tally(out, *paid(provider), "reps=2")
    tally(tmp_path / "other", *paid(provider), "reps=1")
    requests = len(provider.requests)
    journal.rename(tmp_path / "moved")
    assert replay(out) == []
    for path, words in (
        (journal, "missing"),
        (tmp_path / "old", "stale"),
        (tmp_path / "other", "not the journal"),
    ):
        with pytest.raises(InputError, match=words):
            resume(out, "reps=3", f"journal.path={path}")
    assert len(provider.requests) == requests
    assert resume(out, "reps=3", f"journal.path={tmp_path / 'moved'}").exit_status == 0


def test_deleted_results_are_rebuilt_from_the_journal_for_free(tmp_path, provider):
    whole = rows(tally(tmp_path, *paid(provider), "clock=wall"))
    shutil.rmtree(tmp_path / "events")
    assert rows(resume(tmp_path)) == whole
    assert len(provider.requests) == 3 * CALLS_PER_REPETITION


def test_a_reply_stored_for_another_request_fails_the_run_and_is_not_bought_again(tmp_path, provider):
    tally(tmp_path, *paid(provider), "reps=1")
    shutil.rmtree(tmp_path / "runs")
    database = sqlite3.connect(tmp_path / "journal.sqlite", isolation_level=None)
    database.execute("UPDATE effects SET request_hash = 'other'")
    database.close()
    assert one(resume(tmp_path), "SELECT bool_and(error LIKE '%differs from the stored one%') FROM runs")
    assert len(provider.requests) == CALLS_PER_REPETITION


def test_a_second_sweep_is_refused_and_status_sees_the_first(tmp_path, provider):
    tally(tmp_path, *paid(provider), "reps=1")
    with sweep_lock(Folder(tmp_path), None):
        with pytest.raises(InputError, match="Another sweep"):
            resume(tmp_path, "reps=2")
        assert next(describe_folder(str(tmp_path))).endswith(": running")
    lines = list(describe_folder(str(tmp_path)))
    assert lines[0].endswith(": finished")
    assert lines[1] == f"2/2 runs complete | 12 model calls | ${provider.bill:.5f} spent of $10.00"


def test_early_stopping_ends_at_a_look_and_stays_stopped(tmp_path):
    design = [
        "condition=calm",
        "env.value=1,100",
        "reps=30",
        "stopping.looks=[10,20,30]",
        "stopping.metric=total",
    ]
    for _ in range(2):
        results = tally(tmp_path, *design, "stopping.factor=env.value")
        assert results.exit_status == 0
        assert results.sql("SELECT max(seed) + 1, count(*) FROM runs").rows() in ([(10, 20)], [(20, 40)])


def test_a_rehearsals_price_does_not_follow_the_model_to_another_endpoint(tmp_path, provider):
    free = ["model.price.input=0", "model.price.output=0"]
    tally(tmp_path, "model=gpt-6-luna", f"model.api_base={provider.url}", *free, "reps=1")
    with FakeProvider() as real:
        moved = [f"model.api_base={real.url}", "allow_new_endpoint=true", "reps=2"]
        for attempt in (
            lambda: tally(tmp_path, "model=gpt-6-luna", *moved),
            lambda: resume(tmp_path, *moved),
        ):
            with pytest.raises(InputError, match="needs a cap"):
                attempt()
        assert real.requests == []


def test_a_mistake_that_bought_nothing_can_be_corrected_in_the_same_folder(tmp_path, provider):
    with FakeProvider(api_key="another") as wrong:
        assert tally(tmp_path, *paid(wrong), "model=openai/fkae", "env.agents=3").exit_status == 1
    results = tally(tmp_path, *paid(provider), "reps=1")
    assert results.sql("SELECT model, status FROM runs").rows() == [("openai/fake", "complete")] * 2
    assert len(list((tmp_path / "runs").rglob("*.parquet"))) == 2
    assert (results.manifest.seeds, results.manifest.exploratory) == ((0,), ())


def test_replies_that_are_only_in_the_journal_still_bind_the_endpoint(tmp_path, provider):
    tally(tmp_path, *paid(provider), "reps=1")
    shutil.rmtree(tmp_path / "runs")
    with FakeProvider() as other, pytest.raises(InputError, match="another endpoint"):
        tally(tmp_path, *paid(other), "reps=1")


def test_an_outage_stops_the_sweep_before_it_uses_up_the_cap(tmp_path, provider, capsys):
    provider.fault_rate, provider.faults = 1.0, ["500"]
    results = tally(tmp_path, *paid(provider, 0.1), "reps=20")
    assert results.exit_status == 1
    assert "The server had an error" in capsys.readouterr().err
    assert read_progress(results.folder).unknown_usd < 0.03


DEAR = ["model.max_tokens=2000", "env.turn_limit=6", "reps=10", "allow_warnings=true"]


def test_server_errors_are_named_as_the_cause_and_each_way_out_finishes(tmp_path, capsys):
    with FakeProvider(fault_rate=0.05, faults=["500"]) as provider:
        assert tally(tmp_path / "advised", *paid(provider, 0.08), *DEAR).exit_status == 3
        message = capsys.readouterr().err
        for way in ("unconfirmed", "budget.errors=free", "matchrep reconcile", "model.max_tokens"):
            assert way in message
        shutil.copytree(tmp_path / "advised", tmp_path / "free")
        assert resume(tmp_path / "advised", re.findall(r"budget\.usd=[\d.]+", message)[-1]).exit_status == 0
        assert resume(tmp_path / "free", "budget.errors=free").exit_status == 0
    assert "unconfirmed" not in "".join(describe_folder(str(tmp_path / "free")))


def test_the_real_bill_releases_what_was_written_off_and_the_report_says_so(tmp_path):
    with FakeProvider() as provider:
        provider.script("cut", "garbage", "cut")
        assert tally(tmp_path, *paid(provider, 0.05), *DEAR).exit_status == 3
        with pytest.raises(InputError, match="dollars, not -1"):
            reconcile(str(tmp_path), -1)
        reconcile(str(tmp_path), provider.bill)
        results = resume(tmp_path)
    progress = read_progress(results.folder)
    assert results.exit_status == 0
    assert progress.confirmed_usd + progress.unknown_usd == pytest.approx(provider.bill)
    with pytest.raises(InputError, match="may lag"):
        reconcile(str(tmp_path), 0)
    write_report(results)
    assert "the provider's bill was entered as" in results.folder.read_text("report.html")
