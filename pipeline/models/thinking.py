"""Separates a reply's thinking from its speech, for every provider. Only the speech reaches a run.

An agent's own history keeps the reply as it was written.

Thinking is whatever the provider sends apart, OpenAI's commentary before a final answer, and text in tags
such as `<think>`, including all before a lone closing tag and all after an unclosed one. Some chat
templates hold the opening tag themselves. If such a reply is cut off before its closing tag, only the
server's reasoning parser can tell that it is thinking.
"""

from typing import Any

from pipeline.core.records import Message, Reply, Request
from pipeline.core.spec import ModelSpec
from pipeline.models import wire
from pipeline.models.providers import entry_of, is_claude, provider_of


def by_phase(body: Any, calls_tools: bool) -> tuple[str, str] | None:
    """The thinking and the speech of a response whose messages have phases, as OpenAI's may.

    Commentary is speech only beside a tool call. Anywhere else it is a step towards the answer.
    """
    messages = [block for block in wire.blocks_of(body) if block.get("type") == "message"]
    if not any(message.get("phase") for message in messages):
        return None
    commentary, final = (
        "\n\n".join(wire.spoken(m) for m in messages if (m.get("phase") == "commentary") == wanted)
        for wanted in (True, False)
    )
    return ("", commentary) if calls_tools and not final else (commentary, final)


def needs_updates(model: ModelSpec, request: Request) -> bool:
    """Whether the model would hide its text beside a tool call unless it is asked for "updates".

    The Claudes that always think return that text in thinking blocks. With this display, no other block has text.
    """
    return (
        bool(request.tools)
        and model.tools == "native"
        and is_claude(model.id)
        and provider_of(model.id) != "openrouter"
        and bool(entry_of(model.id).get("thinking_always_on"))
        and "thinking" not in model.options
        and not asks_for_summary(model)
    )


def asks_for_summary(model: ModelSpec) -> bool:
    return model.reasoning_summary and model.reasoning_effort not in (None, "none")


def signs_history(model: ModelSpec) -> bool:
    """Whether its reasoning may be rejected after an earlier part of the request has changed.

    Newer Claudes do that, and unlike older ones they take a tool call that comes back without its reasoning.
    """
    return model.is_llm and is_claude(model.id) and bool(entry_of(model.id).get("supports_adaptive_thinking"))


def updates_in(written: Message, model: ModelSpec, request: Request) -> str:
    """The speech that came in thinking blocks."""
    chosen = model.options.get("thinking")
    asked = wire.at(chosen, "display") == "updates" or wire.at(chosen, "type") == "between_tools"
    if not (asked or needs_updates(model, request)):
        return ""
    texts = (wire.text_of(block.get("thinking")) for block in wire.objects(written.get("thinking_blocks")))
    return "\n\n".join(filter(None, texts))


def thinking_of(reply: Reply) -> str:
    """All that can be read of it. The history drops reasoning that was cut off, so the response may hold more."""
    apart = reasoning(reply.message) or (reasoning(wire.message_of(reply.raw)) if reply.raw else "")
    return "\n\n".join(filter(None, ["" if reply.text.startswith(apart) else apart, reply.thinking]))


def reasoning(message: Message) -> str:
    """What a message holds in the fields that providers have for it."""
    for name in ("reasoning_content", "reasoning", "thinking"):
        if whole := wire.text_of(message.get(name)):
            return whole
    blocks = (
        block.get("thinking") or block.get("text") or block.get("summary")
        for name in ("thinking_blocks", "reasoning_details", "reasoning_items")
        for block in wire.objects(message.get(name))
    )
    return "\n\n".join(filter(None, map(wire.text_of, blocks)))
