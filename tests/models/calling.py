"""Models, requests and replies for the tests that call the fake provider."""

import copy

import pytest

from pipeline.core.agent import Agent
from pipeline.core.encoding import to_json
from pipeline.core.records import Cue, Reply, Request
from pipeline.core.spec import ModelSpec, Price
from pipeline.core.tools import Tool
from pipeline.models.adapter import complete
from pipeline.models.catalog import prepare
from pipeline.models.pricing import worst_case
from pipeline.testing.provider import Raw

ROUTES = {
    "chat": {"id": "openai/gpt-6-luna", "api": "chat"},
    "responses": {"id": "openai/gpt-6.1-sol", "reasoning_effort": "high"},
    "anthropic": {"id": "anthropic/claude-haiku-4-5", "reasoning_effort": "low"},
    "openrouter": {"id": "openrouter/anthropic/claude-haiku-4.5"},
    "vllm": {"id": "hosted_vllm/org/small"},
}
every_route = pytest.mark.parametrize("route", ROUTES)


def add(agent: str, a: int, b: int) -> str:
    """Add two numbers."""


def note(agent: str, text: str) -> str:
    """Write a note."""


TOOLS = (Tool(add).schema, Tool(note).schema)
OPENING = ({"role": "system", "content": "Be brief."}, {"role": "user", "content": "Begin."})
FIRST = Request("a", "agent", 0, 0, OPENING, TOOLS)


def model_at(provider, route, **settings):
    """`route` is one of ROUTES, or a model's id."""
    fields = {
        "api_base": provider.url,
        "price": Price(**provider.prices),
        **ROUTES.get(route, {"id": route}),
        **settings,
    }
    return prepare(ModelSpec(name=route, **fields))


async def converse(model, turns, text_only=()):
    """Answers each reply as the engine does, and holds what must be true of every call."""

    async def ask(request):
        before = copy.deepcopy(request)
        reply = await complete(model, request)
        assert isinstance(reply, Reply), reply
        assert request == before
        assert Reply.from_json(to_json(reply.to_dict())) == reply
        bound = worst_case(model, request)
        assert reply.usage.input_tokens <= bound.input_tokens
        assert reply.cost_usd <= bound.usd
        return reply

    agent, news, replies = Agent(ask), OPENING, []
    for turn in range(turns):
        cue = Cue("a", "agent", 0, 0, turn, 0, tuple(news), None if turn else TOOLS, turn in text_only)
        replies.append((await agent.take_turn(cue)).reply)
        results = [
            {"role": "tool", "tool_call_id": c.id, "content": "Résultat 😀" * 9} for c in replies[-1].calls
        ]
        news = results + ([{"role": "user", "content": "Go on."}] if turn % 2 or not results else [])
    return replies


def chat_body(message, finish="stop", **more):
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage, **more}


def error(status, message, code="error", **headers):
    return Raw({"error": {"message": message, "type": code, "code": code}}, status, headers)
