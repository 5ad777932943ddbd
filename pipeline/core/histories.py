"""A conversation that an agent starts from."""

from collections.abc import Iterable, Mapping
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.records import Message, ToolCall

Given = Mapping[str, Any] | tuple[str, str]
"""A chat message in OpenAI's form, or (role, text)."""


def checked_history(given: Iterable[Given]) -> tuple[Message, ...]:
    """Providers reject a history unless each call's result follows it at once."""
    messages, waiting = tuple(map(_message, given)), list[str]()
    for message in messages:
        if message["role"] == "tool" and message["tool_call_id"] not in waiting:
            raise ValueError(
                f"In history, the result for '{message['tool_call_id']}' follows no call with that id."
            )
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls", ())]
    if waiting:
        raise ValueError(
            f"In history, the call '{waiting[0]}' needs its result next, as a message of the role tool."
        )
    return messages


def as_text(message: Message) -> Message:
    """As an event holds it for readers, with a line for each call."""
    calls = (
        f"{call['function']['name']} {call['function']['arguments']}"
        for call in message.get("tool_calls", ())
    )
    return {"role": message["role"], "content": "\n".join(filter(None, [message["content"], *calls]))}


def _message(given: Given) -> Message:
    fields = given if isinstance(given, Mapping) else dict(zip(("role", "content"), given, strict=True))
    role, text = fields.get("role"), fields.get("content")
    if not isinstance(text, str | None):
        raise TypeError(f"A message in history holds text, and this is a {type(text).__name__}.")
    if role == "assistant" and fields.get("tool_calls"):
        return {"role": role, "content": text or None, "tool_calls": [*map(_call, fields["tool_calls"])]}
    if role == "tool" and fields.get("tool_call_id"):
        return {"role": role, "tool_call_id": fields["tool_call_id"], "content": text or "(empty)"}
    if role not in ("user", "assistant") or not (text or "").strip():
        raise ValueError(
            "A message in history has the role user or assistant and some text, or is a tool's result with its "
            f"tool_call_id: {given!r:.100}"
        )
    return {"role": role, "content": text}


def _call(given: Any) -> dict[str, Any]:
    match given:
        case {"id": str(call_id), "function": {"name": str(name), "arguments": arguments}}:
            return ToolCall(
                call_id, name, arguments if isinstance(arguments, str) else to_json(arguments)
            ).as_message_part()
    raise ValueError(
        f"A tool call in history has an id, and a function with a name and arguments: {given!r:.100}"
    )
