"""model.tier=batch, against the fake provider's batch APIs."""

import threading
from collections import Counter

import pytest

from pipeline import study
from pipeline.core import InputError
from pipeline.core.spec import ModelSpec, Price
from pipeline.models.surcharges import base_price
from pipeline.results.store.folder import Folder
from pipeline.results.store.progress import read_progress
from pipeline.study.accounting import cancel
from pipeline.study.status import describe_folder
from pipeline.testing.provider import FakeProvider, Raw
from pipeline.testing.provider.batches import BatchService, FakeBatch
from tests.projects import edit, project
from tests.sweeps import TOY, aborted_when, hurried, one, rows

MODELS = {
    "chat": ["model=openai/fake"],
    "responses": ["model=openai/fake", "model.api=responses"],
    "anthropic": ["model=anthropic/claude-haiku-4-5"],
}
both = pytest.mark.parametrize("api", ["chat", "anthropic"])
NO_CACHE = {"input": 1.0, "output": 5.0, "cached_input": 1.0, "cache_write": 1.0}


def sweep(out, provider, api="chat", *overrides, code=TOY):
    settings = [
        "model.max_tokens=200",
        "budget.usd=10",
        "model.tier=batch",
        "env.turn_limit=2",
        "allow_warnings=true",
    ]
    return study.run(
        ["study=tally", f"out={out}", *MODELS[api], *settings, *provider.overrides, *overrides], code, hurried
    )


def billed_once(provider, results):
    assert results.exit_status == 0
    assert set(Counter(r.fingerprint for r in provider.requests if r.cost).values()) == {1}
    assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill)
    assert "unconfirmed" not in "".join(describe_folder(results.folder.out))


def asked_after(service):
    """A condition that holds once the driver asks after a batch, by when it has journaled the ID."""
    asked, handle = threading.Event(), service.handle
    service.handle = lambda request, serve: (
        (request.method == "GET" and asked.set()) or handle(request, serve)
    )
    return asked.is_set


@pytest.mark.parametrize("api", MODELS)
def test_batches_give_the_same_rows_at_half_the_bill(tmp_path, api):
    with FakeProvider(prices=NO_CACHE) as provider:
        standard = sweep(tmp_path / "standard", provider, api, "model.tier=standard")
    with FakeProvider(prices=NO_CACHE) as batching:
        batched = sweep(tmp_path / "batched", batching, api)
    assert rows(batched) == rows(standard)
    assert batching.bill == pytest.approx(provider.bill / 2)
    billed_once(batching, batched)
    sizes = [len(batch.requests) for batch in batching.batches.created]
    assert (sizes[0], sum(sizes), len(sizes) <= 3) == (6 * 2, 6 * 2 * 2, True)


@both
def test_expired_failed_and_oversized_batches_lose_and_repeat_nothing(tmp_path, api):
    with FakeProvider(batches=BatchService(expiring=[0.5, 0, 0.5], most=8, unanswered=1)) as provider:
        provider.script("500", "529")
        billed_once(provider, sweep(tmp_path, provider, api))
    assert Counter(request.status for request in provider.requests) == {200: 24, 500: 1, 529: 1}


@both
def test_a_driver_that_dies_before_it_learns_the_id_finds_its_batch(tmp_path, monkeypatch, api):
    with FakeProvider(batches=BatchService(answer_s=5)) as provider:
        service = provider.batches
        with aborted_when(monkeypatch, lambda: service.created):
            sweep(tmp_path, provider, api)
        assert "12 calls in batches" in "".join(describe_folder(str(tmp_path)))
        (ours,), service.answer_s = service.created, 0
        # Somebody else's, as large and as new, which has ended.
        service.created.append(
            FakeBatch(
                "theirs",
                ours.path,
                dict.fromkeys("abcdefghijkl"),
                status="expired",
                results=dict.fromkeys("abcdefghijkl"),
            )
        )
        billed_once(provider, sweep(tmp_path, provider, api, "model.tier=standard"))
    assert [request.batched for request in provider.requests] == [True] * 12 + [False] * 12


@both
def test_a_batch_that_never_arrived_is_written_off_and_sent_anew(tmp_path, monkeypatch, api):
    with FakeProvider(batches=BatchService(answer_s=5)) as provider:
        with aborted_when(monkeypatch, lambda: provider.batches.created):
            sweep(tmp_path, provider, api)
        provider.batches = BatchService()
        assert sweep(tmp_path, provider, api).exit_status == 0
    assert (len(provider.requests), "unconfirmed" in "".join(describe_folder(str(tmp_path)))) == (24, True)


def test_results_that_are_filed_after_the_end_are_waited_for(tmp_path):
    with FakeProvider(batches=BatchService(expiring=[0.5], filed_after=3)) as provider:
        billed_once(provider, sweep(tmp_path, provider))


def test_results_are_read_in_the_api_that_they_were_asked_in_and_make_room_under_the_cap(
    tmp_path, monkeypatch
):
    with FakeProvider(batches=BatchService(answer_s=5)) as provider:
        with aborted_when(monkeypatch, lambda: provider.batches.created):
            sweep(tmp_path, provider)
        held = read_progress(Folder(tmp_path)).reserved_usd
        changes = ["model.api=responses", "model.tier=standard", f"budget.usd={held * 1.01}"]
        billed_once(provider, sweep(tmp_path, provider, "chat", *changes))


def test_an_empty_account_stops_one_sweep_and_not_the_next(tmp_path):
    empty = Raw({"error": {"code": "insufficient_quota", "message": "You exceeded your current quota."}}, 429)
    with FakeProvider() as provider:
        provider.script(*[empty] * 12)
        assert sweep(tmp_path, provider, "chat", "cluster.max_runs=1").exit_status == 1
        billed_once(provider, sweep(tmp_path, provider, "chat", "cluster.max_runs=1"))


@pytest.mark.parametrize(
    ("name", "rates"),
    [("gpt-3.5-turbo-1106", (2, None, 8)), ("gpt-4o", (1, None, 4)), ("unlisted", (1, 0.25, 4))],
)
def test_a_batch_has_the_discounts_of_the_price_table(name, rates):
    given = Price(input=2, cached_input=0.5, output=8)
    price = base_price(ModelSpec(name=name, id=f"openai/{name}", price=given, tier="batch"))
    assert (price.input, price.cached_input, price.output) == rates


@both
def test_cancelling_keeps_what_had_finished(tmp_path, monkeypatch, api):
    with FakeProvider(batches=BatchService(delay=60)) as provider:
        with aborted_when(monkeypatch, asked_after(provider.batches)):
            sweep(tmp_path, provider, api)
        assert "is being cancelled" in cancel(str(tmp_path))[0]
        provider.batches.delay = 0
        billed_once(provider, sweep(tmp_path, provider, api))
    assert provider.batches.created[0].status == "cancelled"


def test_a_batch_that_the_provider_has_lost_stops_the_sweep_until_it_is_written_off(tmp_path, monkeypatch):
    with FakeProvider(batches=BatchService(delay=60)) as provider:
        with aborted_when(monkeypatch, asked_after(provider.batches)):
            sweep(tmp_path, provider)
        provider.batches = BatchService()
        assert sweep(tmp_path, provider).exit_status == 1
        with pytest.raises(InputError, match="--forget"):
            cancel(str(tmp_path))
        cancel(str(tmp_path), forget=True)
        assert sweep(tmp_path, provider).exit_status == 0
    assert "unconfirmed" in "".join(describe_folder(str(tmp_path)))


def test_the_cap_holds_every_reservation_of_a_batch(tmp_path):
    with FakeProvider() as provider:
        stopped = sweep(tmp_path, provider, "chat", "budget.usd=0.0035", "reps=30")
        assert (stopped.exit_status, 0 < provider.bill <= 0.0035) == (3, True)
        assert max(len(batch.requests) for batch in provider.batches.created) <= 0.0035 / (200 * 5e-6 / 2)
        billed_once(provider, sweep(tmp_path, provider, "chat", "reps=30"))


def test_shared_requests_go_out_once(tmp_path):
    with FakeProvider() as provider:
        results = sweep(tmp_path, provider, "chat", "share=true", "condition=calm", "env.value=1,2")
    billed_once(provider, results)
    assert one(results, "SELECT avg(shared::INT) FROM calls") == 0.5


def test_an_overflow_in_a_batch_is_an_outcome_and_a_bad_key_spends_nothing(tmp_path):
    with FakeProvider(context_window=10) as provider:
        results = sweep(tmp_path / "full", provider, "anthropic")
    assert results.sql("SELECT DISTINCT stop, cost_usd FROM calls").rows() == [("context_overflow", 0)]
    with FakeProvider(api_key="right") as provider:
        assert sweep(tmp_path / "key", provider).exit_status == 1
    assert "$0.00 spent of" in "".join(describe_folder(str(tmp_path / "key")))


@pytest.mark.parametrize(("served", "factor"), [(True, 0.5), (False, 1)])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_flex_is_priced_by_the_tier_that_served(tmp_path, api, served, factor):
    with FakeProvider(prices=NO_CACHE, flex=served) as provider:
        results = sweep(tmp_path, provider, api, "model.tier=flex", "reps=1")
    assert {request.body["service_tier"] for request in provider.requests} == {"flex"}
    listed = one(results, "SELECT sum(input_tokens + 5 * output_tokens) / 1e6 FROM calls")
    assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(listed * factor) == provider.bill


@pytest.mark.parametrize(
    "overrides",
    [["model=hosted_vllm/x"], ["clock=wall"], ["model=anthropic/claude-haiku-4-5", "model.tier=flex"]],
)
def test_a_tier_that_cannot_be_had_is_refused(tmp_path, overrides):
    with FakeProvider() as provider, pytest.raises(InputError, match=r"model\.tier"):
        sweep(tmp_path, provider, "chat", *overrides)


def test_a_request_that_changed_while_its_batch_was_out_stops_the_sweep_and_says_so(
    tmp_path, monkeypatch, capsys
):
    code, out = project(tmp_path / "code"), tmp_path / "out"
    with FakeProvider(batches=BatchService(delay=60)) as provider:
        with aborted_when(monkeypatch, asked_after(provider.batches)):
            sweep(out, provider, code=code)
        edit(code, ('"""Add to the total."""', '"""Add."""'))
        assert sweep(out, provider, code=code).exit_status == 1
    assert "Restore the code" in capsys.readouterr().err
    assert len(provider.batches.created) == 1


def test_a_batch_waits_whole_for_a_queue_that_others_fill_and_leaves_no_file_behind(tmp_path):
    with FakeProvider(batches=BatchService(crowded=1)) as provider:
        results = sweep(tmp_path, provider, "chat", "env.turn_limit=1")
    billed_once(provider, results)
    assert [len(batch.requests) for batch in provider.batches.created] == [12, 12]
    assert provider.batches.uploads == []
