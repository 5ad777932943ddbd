"""Makes of a model's message one that every provider accepts back, and keeps what it really wrote.

- Arguments that are no JSON object, and a call that the server could not read, get the arguments `{}`.
- In a tool's name, `_` replaces all but letters, digits, `_` and `-`.
- A missing or repeated call ID is derived from the call's position.
- An empty reply becomes `(no reply)`.

An agent's history only grows, and its reasoning goes back to the provider with it. Malformed tool calls are
repaired in that history, because providers would reject them. The environment and the `calls` table still
get what the model really wrote.
"""

import dataclasses
import json
import re
from typing import Any

from pipeline.core.encoding import digest, to_json
from pipeline.core.records import Message, Reply, Request, ToolCall
from pipeline.core.speech import separate
from pipeline.models import json_mode
from pipeline.models.litellm_api import SIGNED_ID
from pipeline.models.wire import at, objects, parse, storable, text_of

EMPTY = "(no reply)"
"""Stands in the history for an empty reply, which providers reject. `Reply.text` stays empty."""


def accept(
    written: Message, request: Request, as_json: bool, body_text: str, unread: tuple[str, str] | None = None
) -> Reply:
    """The message for the history, with what was said, thought and called as it was written.

    `unread` is a further call that the server could not read: what it quotes of it, and what it says.
    """
    text, asked = text_of(written.get("content")), objects(written.get("tool_calls"))
    drafted = ""
    if as_json and request.tools and not asked:
        drafted, (text, actions) = json_mode.parse(text)
        text = storable(text)
        asked = [{"function": storable({"name": name, "arguments": given})} for name, given in actions]
    text = text or text_of(written.get("refusal") or at(written, "provider_specific_fields", "refusal"))
    if unread and request.tools:
        asked = [*asked, {"function": {"name": _named_tool(unread, request), "arguments": unread[0]}}]
    elif unread:
        text = text or unread[0]
    calls = _calls(asked, request, body_text)
    if unread and request.tools:
        error = f"The tool call could not be read, so it was not run. The server says: {unread[1]}"
        calls = (*calls[:-1], dataclasses.replace(calls[-1], error=error))
    message: Message = {"role": "assistant", "content": text if text.strip() else None if calls else EMPTY}
    if calls:
        message["tool_calls"] = [_repaired(call, source) for call, source in zip(calls, asked, strict=True)]
    # Reasoning that led to nothing was cut off, and providers reject it without what should follow.
    if calls or text.strip():
        message |= _reasoning(written)
    thought, said = separate(text)
    return Reply(message, said, calls, thinking=drafted or thought)


def _named_tool(unread: tuple[str, str], request: Request) -> str:
    names = "|".join(re.escape(tool["function"]["name"]) for tool in request.tools)
    # A tool's name may be a common word, which counts only where it stands as a name.
    named = re.search(rf"""(?:^|["'=.]|\btool )({names})(?:["'>({{]| did not)""", "\n".join(unread))
    return named[1] if named else ""


def _calls(asked: list[dict[str, Any]], request: Request, body_text: str) -> tuple[ToolCall, ...]:
    if not asked:
        return ()
    taken = {message.get("tool_call_id") for message in request.messages}
    calls = []
    for index, call in enumerate(asked):
        given = call.get("id")
        stem, signed, signature = (given if isinstance(given, str) else "").partition(SIGNED_ID)
        # An ID that is not in the body was drawn at random by LiteLLM. Mistral wants nine characters.
        if not stem.strip() or given in taken or stem not in body_text:
            stem = digest(len(request.messages), index)[:9]
        taken.add(call_id := stem + signed + signature)
        name, arguments = at(call, "function", "name"), at(call, "function", "arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else to_json(arguments)
        calls.append(ToolCall(call_id, name if isinstance(name, str) else "", arguments))
    return tuple(calls)


def _repaired(call: ToolCall, source: dict[str, Any]) -> dict[str, Any]:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name[:64]) or "unnamed"
    function = {
        "name": name,
        "arguments": call.arguments if _is_object(call.arguments) and not call.error else "{}",
    }
    signatures = {
        key: source[key] for key in ("provider_specific_fields", "extra_content") if source.get(key)
    }
    return {"id": call.id, "type": "function", "function": function, **signatures}


def _is_object(arguments: str) -> bool:
    try:
        value = json.loads(arguments)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) and value == parse(arguments)


def _reasoning(written: Message) -> dict[str, Any]:
    specific = written.get("provider_specific_fields")
    specific = dict(specific) if isinstance(specific, dict) else {}
    # OpenRouter wants its details at the top level, where LiteLLM does not put them.
    details = specific.pop("reasoning_details", None) or written.get("reasoning_details")
    repeats = ("thinking_blocks", "reasoning", "reasoning_content", "refusal")
    kept = {
        "thinking_blocks": [
            b for b in objects(written.get("thinking_blocks")) if b.get("signature") or b.get("data")
        ],
        "reasoning_items": [
            item for item in objects(written.get("reasoning_items")) if item.get("encrypted_content")
        ],
        "reasoning_details": details,
        "provider_specific_fields": {key: v for key, v in specific.items() if v and key not in repeats},
    }
    if not (written.get("thinking_blocks") or written.get("reasoning_items") or details):
        kept["reasoning_content"] = text_of(written.get("reasoning_content"))
    return {key: value for key, value in kept.items() if value}
