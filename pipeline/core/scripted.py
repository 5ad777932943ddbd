"""Scripted agents: algorithms that see only what a model would see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.core.draws import Draws
from pipeline.core.encoding import to_json
from pipeline.core.records import Message, Reply, Request, Slot, ToolCall, ToolSchema, Usage
from pipeline.core.spec import ModelSpec

BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class View:
    """A policy's input: its context, a source of randomness, and its `model.options`."""

    messages: Sequence[Message]
    tools: Sequence[ToolSchema]
    draws: Draws
    slot: Slot
    options: Mapping[str, Any]
    text_only: bool = False


@dataclass(frozen=True)
class Action:
    """A policy's answer: text, tool calls as (name, arguments), or both."""

    text: str = ""
    calls: Sequence[tuple[str, Mapping[str, Any]]] = ()


Policy = Callable[[View], Action]
"""Keeps no state between turns: all that it knows is in its messages."""


def call(tool: str, /, **arguments: object) -> Action:
    return Action(calls=[(tool, arguments)])


def scripted_reply(policy: Policy, request: Request, draws: Draws, model: ModelSpec) -> Reply:
    view = View(request.messages, request.tools, draws, request.slot, model.options, request.text_only)
    try:
        return reply_from(policy(view), request, model.id)
    except SystemExit as error:  # In a turn's task it would stop every run on the event loop.
        raise RuntimeError(f"The policy tried to end the process, with {error!r}.") from error


def reply_from(action: Action, request: Request, source: str) -> Reply:
    """An action in the shape of a model's reply, with tokens estimated from its bytes."""
    calls = tuple(
        ToolCall(f"call_{request.turn}_{index}", name, to_json(arguments))
        for index, (name, arguments) in enumerate(action.calls)
    )
    message: Message = {"role": "assistant", "content": action.text}
    if calls:
        message["tool_calls"] = [call.as_message_part() for call in calls]
    unseen = [*request.messages[request.seen_messages :], *(() if request.seen_messages else request.tools)]
    usage = Usage(
        input_tokens=request.seen_tokens + _tokens(unseen), output_tokens=_tokens(message), estimated=True
    )
    return Reply(message, action.text, calls, usage=usage, endpoint="local", model_version=source)


def _tokens(value: object) -> int:
    return len(to_json(value).encode()) // BYTES_PER_TOKEN
