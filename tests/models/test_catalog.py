"""Prices, endpoints and options are settled before anything is spent."""

import subprocess
import sys

import pytest

from pipeline.core.errors import InputError
from pipeline.core.spec import ModelSpec, Price, Tier
from pipeline.models import table
from pipeline.models.catalog import prepare

LOCAL = "http://127.0.0.1:8000/v1"


def prepared(model_id, **fields):
    return prepare(ModelSpec(name="m", id=model_id, **fields))


@pytest.mark.parametrize("model_id", ["claude-haiku-5-5", "anthropic/claude-haiku-5-5"])
def test_the_price_has_cache_rates_and_the_long_context_tier(model_id):
    tier = Tier(above=100_000, input=0.5, output=2.5, cached_input=0.05, cache_write=0.625)
    model = prepared(model_id)
    assert model.price == Price(input=0.1, output=0.5, cached_input=0.01, cache_write=0.125, tiers=(tier,))
    assert prepare(model) == model


def test_a_price_in_ranges_becomes_tiers():
    tier = Tier(above=256_000, input=0.25, output=2)
    assert prepared("dashscope/qwen-flash").price == Price(input=0.05, output=0.4, tiers=(tier,))


@pytest.mark.parametrize("region", ["eu", "gov"])
def test_a_regional_endpoint_costs_its_uplift(region):
    assert prepared("gpt-6.1-sol", api_base=f"https://{region}.api.openai.com/v1").price.output == 11


def test_no_row_of_the_table_is_priced_at_zero():
    prices = [price for entry in table.models().values() if (price := table.price(entry))]
    assert len(prices) > 1000
    assert all(rates.input > 0 and rates.output > 0 for price in prices for rates in (price, *price.tiers))


@pytest.mark.parametrize(
    "model_id", ["anthropic/claude-haiku-4-5", "openrouter/anthropic/claude-x", "gpt-6-luna"]
)
def test_a_users_price_keeps_the_surcharge_for_cache_writes(model_id):
    assert prepared(model_id, price=Price(input=4, output=8)).price == Price(input=4, output=8, cache_write=5)


def test_own_servers_are_free_unless_priced():
    assert not prepared("hosted_vllm/gpt-6-luna", api_base=LOCAL).paid
    assert not prepared("ollama_chat/qwen3:8b").paid
    assert prepared("ollama_chat/qwen3:8b", price=Price(input=1, output=1)).paid
    assert not prepared("openai/mine", api_base=LOCAL, price=Price(input=0, output=0)).paid


def test_the_endpoint_in_the_environment_is_recorded(monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", "http://127.0.0.1:1/v1")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:2/v1")
    assert prepared("gpt-6-luna").api_base == "http://127.0.0.1:2/v1"
    assert prepared("gpt-6-luna", api_base=LOCAL).api_base == LOCAL
    assert prepared("claude-haiku-4-5").api_base is None


@pytest.mark.parametrize(
    ("model_id", "fields", "advice"),
    [
        ("openai/gpt-6-lunna", {}, "'openai/gpt-6-luna'.*model.price.input=… model.price.output=…"),
        ("openai/mine", {"api_base": LOCAL}, "No price"),
        ("anthropic/claude-zzz-9", {}, "No price"),
        ("openrouter/anthropic/claude-haiku-4.5", {}, "No price"),
        ("groq/gpt-6-luna", {}, "No price"),
        ("ollama_chat/big:120b-cloud", {}, "No price"),
        ("gpt-6-lunna", {}, "no known provider.*'gpt-6-luna'"),
        ("antropic/claude-haiku-4-5", {}, "Did you mean 'anthropic/claude-haiku-4-5'"),
        ("anthropic/claude-haiku-latest", {}, "alias.*model=claude-haiku-5-5"),
        ("openai/", {}, "provider only"),
        ("openrouter/a/b:online", {"price": Price(input=1, output=1)}, "no token count bounds"),
        ("hosted_vllm/x", {}, "model.api_base="),
        ("hosted_vllm/x", {"api_base": "localhost:8000"}, "no address"),
        ("hosted_vllm/x", {"api_base": "http://localhost:port"}, "no address"),
        ("hosted_vllm/x", {"api_base": "http://me:hunter2@localhost/v1"}, "credentials"),
        ("hosted_vllm/x", {"api_base": "http://localhost/v1?key=hunter2"}, "credentials"),
        ("claude-haiku-4-5", {"max_tokens": 64_001}, "model.max_tokens=64000"),
        ("claude-haiku-4-5", {"max_tokens": 1000, "reasoning_effort": "low"}, "above 1024"),
        ("gpt-6.1-sol", {"reasoning_effort": "none"}, "high, low, max, medium, xhigh"),
        ("claude-haiku-4-5", {"options": {"thinking": {"budget_tokens": 16384}}}, "max_tokens above 16384"),
        ("claude-haiku-4-5", {"options": {"extra_body": {"thinking": {"budget_tokens": 20000}}}}, "no room"),
        ("claude-haiku-4-5", {"options": {"thinking": {"budget_tokens": 500}}}, "budget_tokens=1024"),
        ("claude-haiku-4-5", {"temperature": 0, "reasoning_effort": "low"}, "temperature while it thinks"),
        ("claude-haiku-4-5", {"temperature": 0.5, "options": {"thinking": {"type": "enabled"}}}, "thinks"),
        ("claude-haiku-4-5", {"temperature": 0.5, "options": {"top_p": 0.9}}, "not both"),
        ("claude-haiku-4-5", {"reasoning_effort": "high", "max_tokens": 4096}, "max_tokens above 4096"),
        ("gpt-6-luna", {"options": {"top_p": 0.5}}, "Remove model.options.top_p"),
        ("claude-haiku-4-5", {"temperature": 1.5}, "from 0 to 1"),
        ("claude-haiku-4-5", {"options": {"seed": 1}}, "Remove model.options.seed"),
        ("claude-haiku-5-5", {"temperature": 0}, "Remove model.temperature"),
        ("claude-haiku-5-5", {"options": {"top_k": 5}}, "Remove model.options.top_k"),
        ("gpt-6-luna", {"temperature": 0}, "or set model.reasoning_effort=none"),
        ("gpt-6.1-sol", {"temperature": 0}, r"Remove model.temperature\."),
        ("deepseek/deepseek-v4-flash", {"tools": "json"}, "model.tools=native"),
        ("claude-haiku-4-5", {"api": "chat"}, "Remove model.api"),
        ("gpt-6-luna", {"options": {"n": 2}}, "outgrow"),
        ("gpt-6-luna", {"options": {"extra_body": {"generationConfig": {"maxOutputTokens": 9}}}}, "outgrow"),
        ("gpt-6-luna", {"options": {"api_key": "hunter2"}}, "api_key_env"),
        ("gpt-6-luna", {"options": {"extra_headers": {"x": "hunter2"}}}, "stored"),
        ("gpt-6-luna", {"options": {"num_retries": 3}}, "one request"),
        ("gpt-6-luna", {"options": {"stream": True}}, "set by matchrep"),
        ("gpt-6-luna", {"options": {"extra_body": {"service_tier": "priority"}}}, "extra_body.service_tier"),
        ("gpt-6-luna", {"options": {"extra_body": {"a": [{"ttl": "1h"}]}}}, "charges"),
        ("gpt-6-luna", {"options": {"extra_body": 3}}, "takes keys"),
        ("gpt-6-luna", {"options": {"mock_response": "hi"}}, "not a known option"),
        ("gpt-6-luna", {"options": {"topp": 1}}, "Did you mean 'top_p'"),
    ],
)
def test_what_cannot_be_used_is_refused_with_advice(model_id, fields, advice):
    with pytest.raises(InputError, match=advice) as refusal:
        prepared(model_id, **fields)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("model_id", "fields"),
    [
        ("claude-haiku-4-5", {"temperature": 0}),
        (
            "claude-haiku-4-5",
            {"temperature": 1, "options": {"thinking": {"type": "enabled", "budget_tokens": 2000}}},
        ),
        ("gpt-6-luna", {"temperature": 0, "reasoning_effort": "none"}),
        ("gpt-5.4", {"temperature": 0}),
        ("hosted_vllm/deepseek-r1", {"temperature": 0, "tools": "json", "api_base": LOCAL}),
        ("ollama_chat/small", {"temperature": 0, "tools": "json", "options": {"seed": 1, "top_p": 0.5}}),
    ],
)
def test_settings_that_work_are_let_through(model_id, fields):
    assert prepared(model_id, **fields).temperature == fields["temperature"]


def test_the_driver_never_imports_litellm():
    code = (
        "import sys; from pipeline.core.spec import ModelSpec;"
        "from pipeline.models import catalog, credentials, failures, pricing; import pipeline.runtime.budget.gate;"
        "catalog.prepare(ModelSpec(name='m', id='gpt-6-luna')); sys.exit('litellm' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
