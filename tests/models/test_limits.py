"""Rate limits are learnt from the headers of replies and refusals."""

import pytest

from pipeline.models import limits
from pipeline.models.adapter import complete
from pipeline.models.dialects import DIALECTS
from pipeline.runtime.budget.throttle import Throttle
from pipeline.testing.provider import Raw
from tests.models.calling import FIRST, chat_body, model_at
from tests.sweeps import tally


@pytest.mark.parametrize(
    ("route", "stated"),
    [
        ("responses", {"tokens": 20_000}),
        ("anthropic", {"input": 20_000, "output": 900}),
        ("openai/mine", {}),
    ],
)
def test_a_reply_brings_its_providers_limits_and_does_not_store_them(run, provider, route, stated):
    provider.tpm, provider.output_tpm = 20_000, 900
    reply = run(complete(model_at(provider, route), FIRST))
    assert reply.limits == stated
    assert "limits" not in reply.to_dict()


def test_a_refusal_brings_them_too_and_without_retry_after_waits_for_the_reset(run, provider):
    headers = {"limit": "9000", "remaining": "0", "reset": "1m2.5s"}
    provider.script(Raw({}, 429, {f"x-ratelimit-{key}-tokens": value for key, value in headers.items()}))
    failure = run(complete(model_at(provider, "chat"), FIRST))
    assert (failure.kind, failure.limits, failure.retry_after) == ("rate_limit", {"tokens": 9000}, 62.5)


def test_groqs_daily_limit_is_not_taken_for_one_by_the_minute(run, provider):
    headers = {"x-ratelimit-limit-requests": "1000", "x-ratelimit-limit-tokens": "8000"}
    provider.script(Raw(chat_body({"content": "hi"}), headers=headers))
    assert run(complete(model_at(provider, "groq/openai/gpt-oss-120b"), FIRST)).limits == {"tokens": 8000}


@pytest.mark.parametrize(
    ("reset", "seconds"), [("1970-01-01T00:02:00Z", 20), ("250ms", 0.25), ("soon", None)]
)
def test_a_reset_in_each_spelling(reset, seconds):
    headers = {
        "anthropic-ratelimit-input-tokens-remaining": "0",
        "anthropic-ratelimit-input-tokens-reset": reset,
    }
    assert limits.refilled_in(DIALECTS["anthropic"], headers, now=100) == seconds


@pytest.mark.parametrize("value", ["", "-1", "0", "nan", "many"])
def test_a_limit_that_is_no_positive_number_is_ignored(value):
    assert limits.stated(DIALECTS["openai"], {"x-ratelimit-limit-tokens": value}) == {}


def test_the_limits_reach_the_sweeps_throttle(tmp_path, provider, monkeypatch):
    learnt = {}
    monkeypatch.setattr(Throttle, "learn", lambda self, stated: learnt.update(stated))
    provider.tpm = 10**7
    assert (
        tally(tmp_path, "model=gpt-6-luna", *provider.overrides, "budget.usd=20", "reps=1").exit_status == 0
    )
    assert learnt == {"tokens": 10**7}
