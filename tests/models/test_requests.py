"""What each provider is sent keeps to that provider's rules."""

import dataclasses

import pytest

from pipeline.core.records import Request
from pipeline.core.scripted import Action
from pipeline.core.tools import Tool
from pipeline.models import outgoing
from pipeline.models.adapter import complete
from pipeline.models.litellm_api import THINKING_BUDGETS
from pipeline.testing.provider import Raw
from tests.models.calling import FIRST, OPENING, TOOLS, chat_body, converse, error, model_at

OLLAMA = "ollama_chat/small"
BEDROCK = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"


def after(reply):
    answers = ({"role": "tool", "tool_call_id": call.id, "content": "3"} for call in reply.calls)
    return Request("a", "agent", 0, 1, (*OPENING, reply.message, *answers), TOOLS)


@pytest.mark.parametrize("route", ["anthropic", "responses"])
def test_reasoning_between_calls_goes_back_between_them(run, provider, route):
    provider.script(*[Action("All three.", [("add", {"a": n, "b": 2}) for n in range(3)])] * 2)
    replies = run(converse(model_at(provider, route), 3))
    assert [(reply.text, len(reply.calls)) for reply in replies[:2]] == [("All three.", 3)] * 2


def test_claudes_blocks_go_back_as_they_came_but_for_a_thought_that_was_cut_off(run, provider):
    def thought(n):
        return {"type": "thinking", "thinking": f"Step {n}.", "signature": f"s{n}"}

    def use(n):
        return {"type": "tool_use", "id": f"t{n}", "name": "add", "input": {"a": n}}

    one, two = ({"type": "text", "text": text} for text in ("One.", "Two."))
    blocks = [thought(0), one, {"type": "redacted_thinking", "data": "d"}, use(1), two, thought(2), use(2)]
    usage = {"input_tokens": 9, "output_tokens": 9}
    provider.script(
        Raw({"model": "m", "content": [*blocks, thought(3)], "stop_reason": "max_tokens", "usage": usage})
    )
    model = model_at(provider, "anthropic")
    run(complete(model, after(run(complete(model, FIRST)))))
    assert provider.requests[1].body["messages"][1] == {"role": "assistant", "content": blocks}


def test_bedrocks_blocks_go_back_as_they_came(run, provider, aws_keys):
    blocks = []
    for n in range(2):
        blocks.append({"reasoningContent": {"reasoningText": {"text": f"Step {n}.", "signature": f"s{n}"}}})
        blocks.append({"toolUse": {"toolUseId": f"t{n}", "name": "add", "input": {"a": n}}})
    usage = {"inputTokens": 9, "outputTokens": 9, "totalTokens": 18}
    message = {"role": "assistant", "content": blocks}
    provider.script(*[Raw({"output": {"message": message}, "stopReason": "tool_use", "usage": usage})] * 2)
    model = model_at(provider, BEDROCK, reasoning_effort="low")
    run(complete(model, after(run(complete(model, FIRST)))))
    assert provider.requests[1].body["messages"][1] == message


def test_deepseek_gets_its_reasoning_back(run, provider):
    provider.script(Raw(chat_body({"content": "Three.", "reasoning_content": "One and two."})))
    run(converse(model_at(provider, "deepseek/deepseek-v4-flash"), 2))
    assert provider.requests[1].body["messages"][2]["reasoning_content"] == "One and two."


def test_an_optional_argument_stays_optional_on_the_responses_api(run, provider):
    def wait(agent: str, seconds: int = 1) -> str:
        """Wait."""

    reply = run(
        complete(model_at(provider, "responses"), dataclasses.replace(FIRST, tools=[Tool(wait).schema]))
    )
    assert reply.calls[0].arguments == "{}"


def test_a_cache_key_belongs_to_one_context_unless_it_is_given(run, provider):
    run(converse(model_at(provider, "responses"), 2))
    run(complete(model_at(provider, "responses"), dataclasses.replace(FIRST, agent="b")))
    run(complete(model_at(provider, "responses", options={"prompt_cache_key": "mine"}), FIRST))
    first, second, other, given = (entry.body["prompt_cache_key"] for entry in provider.requests)
    assert first == second != other != given == "mine"


def test_a_server_that_only_borrows_openais_api_gets_none_of_its_extras(run, provider):
    run(complete(model_at(provider, "openai/mine"), FIRST))
    assert provider.requests[0].body.keys() == {"model", "messages", "tools", "max_tokens"}


@pytest.mark.parametrize("route", ["mistral/mistral-large-2512", "hosted_vllm/mistralai/Mistral-Small"])
def test_mistral_never_gets_a_users_message_straight_after_a_tools(run, provider, route):
    run(converse(model_at(provider, route), 3))
    assert [m["role"] for m in provider.requests[2].body["messages"][-3:]] == ["tool", "assistant", "user"]


@pytest.mark.parametrize("tools", ["native", "json"])
def test_ollama_is_told_to_report_an_overflow(run, provider, tools):
    model = model_at(provider, OLLAMA, tools=tools, max_tokens=99, options={"num_ctx": 2048, "seed": 3})
    assert all(reply.stop == "done" for reply in run(converse(model, 3)))
    body = provider.requests[0].body
    assert (body["truncate"], body["shift"]) == (False, False)
    assert body["options"] == {"num_ctx": 2048, "seed": 3, "num_predict": 99}
    provider.context_window = 10
    assert run(complete(model, FIRST)).stop == "context_overflow"
    lenient = model_at(provider, OLLAMA, options={"extra_body": {"truncate": True}})
    assert run(complete(lenient, FIRST)).usage.input_tokens == 10


@pytest.mark.parametrize(
    ("model_id", "settings", "path"),
    [
        ("openai/gpt-6-luna", {}, "responses"),
        ("gpt-6.1-sol", {}, "responses"),
        ("openai/gpt-6-luna", {"reasoning_effort": "none"}, "chat/completions"),
        ("openai/gpt-6-luna", {"reasoning_effort": "high", "api": "chat"}, "chat/completions"),
        ("openai/mine", {}, "chat/completions"),
        ("openai/mine", {"api": "responses"}, "responses"),
    ],
)
def test_another_address_gets_the_api_that_openais_own_would(run, provider, model_id, settings, path):
    reply = run(complete(model_at(provider, model_id, **settings), FIRST))
    assert reply.endpoint == f"{provider.url}/{path}"
    assert provider.requests[0].body["model"] == model_id.removeprefix("openai/")


def test_a_gateway_without_the_responses_api_is_given_a_way_on(run, provider):
    provider.script(error(404, "No such route."))
    assert "model.api=chat" in run(complete(model_at(provider, "responses"), FIRST)).message


@pytest.mark.parametrize("option", [{"seed": 7}, {"stop": ["x"]}, {"top_k": 3}, {"presence_penalty": 1}])
def test_an_option_that_the_responses_api_lacks_stops_the_sweep_unsent(run, provider, option):
    failure = run(complete(model_at(provider, "openai/gpt-6-luna", options=option), FIRST))
    assert (failure.kind, failure.maybe_billed, provider.requests) == ("fatal", False, [])
    assert f"model.options.{next(iter(option))}." in failure.message


@pytest.mark.parametrize("route", ["chat", "vllm", "openrouter", "groq/openai/gpt-oss-120b"])
def test_a_seed_reaches_the_wire(run, provider, route):
    run(complete(model_at(provider, route, options={"seed": 7}), FIRST))
    assert provider.requests[0].body["seed"] == 7


@pytest.mark.parametrize(("effort", "budget"), THINKING_BUDGETS.items())
def test_the_thinking_budgets_that_settings_are_checked_against_are_those_sent(run, provider, effort, budget):
    run(complete(model_at(provider, "anthropic", reasoning_effort=effort, max_tokens=budget + 1), FIRST))
    assert (provider.requests[0].status, provider.requests[0].body["thinking"]["budget_tokens"]) == (
        200,
        budget,
    )


@pytest.mark.parametrize(("own", "ceiling"), [({}, 5), ({"completion": 9}, 5), ({"completion": 2}, 2)])
def test_openrouter_may_route_only_within_the_price_and_the_parameters(run, provider, own, ceiling):
    options = {"extra_body": {"provider": {"sort": "latency", "max_price": own}}}
    run(complete(model_at(provider, "openrouter", options=options), FIRST))
    assert provider.requests[0].body["provider"] == {
        "require_parameters": True,
        "sort": "latency",
        "max_price": {"prompt": 1, "completion": ceiling, "request": 0},
    }


def test_anthropic_is_told_the_workspace_and_flex_gets_longer(provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    claude, flex = (
        outgoing.arguments(model, FIRST, False)
        for model in (model_at(provider, "anthropic"), model_at(provider, "chat", tier="flex"))
    )
    assert (claude["extra_headers"], claude["timeout"]) == ({"anthropic-workspace-id": "wrkspc_1"}, 600)
    assert (flex.get("extra_headers"), flex["timeout"]) == (None, 900)
