"""Reads one conversation, in any of the forms that people keep them in."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.records import ToolCall
from pipeline.core.speech import separate
from pipeline.files.common import category_of

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "agent", "ai", "gpt", "model", "function_call"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "function_call_output"), "tool"),
}
_ROLE_FIELDS = ("role", "source", "from", "type")
_TEXTS = ("content", "message", "text", "value", "output")
_CALLS = ("tool_calls", "function_call", "arguments")
_THOUGHTS = ("thinking", "reasoning", "redacted_thinking")


@dataclass(frozen=True)
class Said:
    """One message. `role` is system, user, assistant or tool, and a tool's `call` is the ID that it answers."""

    role: str
    text: str
    name: str = ""
    thinking: str = ""
    calls: tuple[ToolCall, ...] = ()
    call: str = ""
    ok: bool = True
    model: str = ""


def is_message(value: object) -> bool:
    if isinstance(value, Mapping):
        return bool(_speaker(value)) and any(map(value.__contains__, (*_TEXTS, *_CALLS)))
    return isinstance(value, list) and len(value) == 2 and all(isinstance(part, str) for part in value)


def is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and is_message(value[0])


def read_conversation(messages: object) -> list[Said]:
    """Raises ValueError. A speaker who is no chat role is an agent of that name."""
    if isinstance(messages, str) and messages.lstrip().startswith("["):  # A spreadsheet's cell.
        messages = json.loads(messages)
    if not isinstance(messages, list):
        raise ValueError("this is not a list of messages.")
    for number, message in enumerate(messages, 1):
        if not is_message(message):
            raise ValueError(
                f"message {number} is neither a chat message with a role and a content, nor [speaker, text]."
            )
    given = [one if isinstance(one, Mapping) else {"speaker": one[0], "text": one[1]} for one in messages]
    is_chat = all(_role(_speaker(message)) for message in given)
    said: list[Said] = []
    for number, message in enumerate(given, 1):
        speaker = _speaker(message)
        # Among named speakers, one who is called Agent or User is a speaker like the others.
        has_role = _role(speaker) and (is_chat or "speaker" not in message or _role(speaker) == "system")
        role, name = (_role(speaker), message.get("name") or "") if has_role else ("assistant", speaker)
        try:
            said += _parts(
                message, Said(role, "", str(name), model=_text(_first(message, ("model", "model_name"))))
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(
                f"message {number} has a part or a tool call of an unknown form ({error!r})."
            ) from None
    return said


def _role(speaker: str) -> str:
    """Empty for a name that is no chat role."""
    return _ROLES.get(category_of(speaker) or "", "")


def _speaker(message: Mapping[str, Any]) -> str:
    """Its chat role, or else its name. A `type` that is no role names nobody."""
    values = [str(message[field]).strip() for field in _ROLE_FIELDS if message.get(field)]
    role = next((value for value in values if _role(value)), None)
    return str(message.get("speaker") or role or _first(message, ("name", *_ROLE_FIELDS[:-1])) or "").strip()


def _parts(message: Mapping[str, Any], blank: Said) -> Iterator[Said]:
    """Anthropic's form holds tools' results in the user's message, and ATIF in the agent's."""
    content = _first(message, _TEXTS)
    blocks = [block for block in content if isinstance(block, Mapping)] if isinstance(content, list) else []
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        yield Said(
            "tool", _text(block.get("content")), call=block["tool_use_id"], ok=not block.get("is_error")
        )
    text = _text(content)
    if blank.role == "tool":
        error = message.get("error")
        text = text or _text(error.get("message") if isinstance(error, Mapping) else error)
        yield replace(blank, text=text, call=_first(message, ("tool_call_id", "call_id")) or "", ok=not error)
    elif (
        _speaker(message) == "function_call"
    ):  # ShareGPT has it as JSON in the text, and the Responses API as an item.
        yield replace(blank, name="", calls=(_call(json.loads(text) if text else message),))
    elif blank.role == "assistant":
        thought, speech = separate(text or _text(message.get("refusal")))
        apart = [_text(_first(one, (*_THOUGHTS, "text"))) for one in blocks if one.get("type") in _THOUGHTS]
        thinking = [_text(_first(message, ("reasoning_content", "reasoning"))), *apart, thought]
        calls = [block for block in blocks if block.get("type") == "tool_use"]
        calls += message.get("tool_calls") or filter(None, [message.get("function_call")])
        yield replace(
            blank, text=speech, thinking="\n\n".join(filter(None, thinking)), calls=tuple(map(_call, calls))
        )
    elif text or not results:
        yield replace(blank, text=text)
    observed = message.get("observation")
    for result in observed.get("results") or () if isinstance(observed, Mapping) else ():
        answers = result.get("source_call_id") or ""
        yield Said("tool" if answers else "user", _text(result.get("content")), call=answers)


def _call(given: Mapping[str, Any]) -> ToolCall:
    inner = given["function"] if isinstance(given.get("function"), Mapping) else given
    name, arguments = (
        _first(inner, ("name", "function_name", "function")),
        _first(inner, ("arguments", "input", "args")),
    )
    if not isinstance(name, str):
        raise TypeError("a call without a name")
    written = arguments if isinstance(arguments, str) else to_json(arguments or {})
    return ToolCall(str(_first(given, ("call_id", "id", "tool_call_id")) or ""), name, written)


def _text(content: Any) -> str:
    """A part that is no text is named, so that nobody takes the transcript to be whole."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if not isinstance(content, Mapping):
        return to_json(content)
    if "type" not in content:
        return _text(content["text"]) if content.keys() == {"text"} else to_json(content)
    if content["type"] in ("tool_use", "tool_result", *_THOUGHTS):
        return ""
    text = _first(content, ("text", "refusal"))
    return f"[{content['type']}, which was not imported]" if text is None else _text(text)


def _first(fields: Mapping[str, Any], names: Sequence[str]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)
