"""Tool calls for models that have none: each action is asked for as schema-constrained JSON.

The history keeps its tool calls. It is translated for each request, and a longer history
translates to a longer version of the same text, so the server's prefix cache still hits.
"""

import json
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.records import Message, ToolSchema
from pipeline.core.speech import separate, tags_in

Parsed = tuple[str, list[tuple[str, str]]]
"""A reply's text, and its calls as (name, arguments)."""

_INSTRUCTIONS = """\
Reply with one JSON object and nothing else.
To use a tool: {"action":{"tool":"NAME","arguments":{...}}}
To answer in plain text: {"action":{"text":"..."}}
The tools, each with the JSON schema of its arguments:"""
_RESULT = "Tool result:\n"
RESULT_OVERHEAD = 32

_FENCE = re.compile(r"```[\w-]*\s*(?=\{)")
_DECODER = json.JSONDecoder()
_BEGUN_CALL = re.compile(r'\{\s*(?:"action"\s*:\s*\{\s*)?"tool"\s*:\s*"([^"]*)"(?:\s*,\s*"arguments"\s*:)?')
_BEGUN_TEXT = re.compile(r'\{\s*(?:"action"\s*:\s*\{\s*)?"text"\s*:\s*"((?:[^"\\]|\\[^u]|\\u\w{4})*+)')


def instructions(tools: Sequence[ToolSchema]) -> str:
    functions = (tool["function"] for tool in tools)
    lines = (f"- {f['name']}: {f.get('description', '')} {to_json(f['parameters'])}" for f in functions)
    return "\n".join([_INSTRUCTIONS, *lines])


def response_format(tools: Sequence[ToolSchema]) -> dict[str, Any]:
    """Some servers take no `anyOf` at the root, hence the wrapping `action`."""
    choices = []
    definitions: dict[str, Any] = {}
    for function in (tool["function"] for tool in tools):
        name = function["name"]
        arguments = json.loads(to_json(function["parameters"]).replace('"#/$defs/', f'"#/$defs/{name}_'))
        definitions |= {f"{name}_{key}": value for key, value in arguments.pop("$defs", {}).items()}
        choices.append(_object(tool={"type": "string", "enum": [name]}, arguments=arguments))
    schema = _object(action={"anyOf": [*choices, _object(text={"type": "string"})]})
    if definitions:
        schema["$defs"] = definitions
    return {"type": "json_schema", "json_schema": {"name": "action", "schema": schema}}


def translate(messages: Sequence[Message], tools: Sequence[ToolSchema]) -> list[Message]:
    """A system message, then user and assistant in turn, as strict chat templates demand."""
    plain = [_as_text(message, bool(tools)) for message in messages]
    if tools:
        plain.insert(int(plain[0]["role"] == "system"), {"role": "system", "content": instructions(tools)})
    merged: list[Message] = []
    for message in plain:
        if merged and merged[-1]["role"] == message["role"]:
            merged[-1]["content"] += f"\n\n{message['content']}"
        else:
            merged.append(message)
    return merged


def parse(content: str) -> tuple[str, Parsed]:
    """A reply's thinking, and the text and the calls that it stands for. Either may be cut short.

    An action counts where it opens the answer or a fence in it. One that is drafted while thinking does not.
    """
    # A tag may also be part of an action's own strings, which shows in an action that spans it.
    before = content[: tag.start()] if (tag := next(tags_in(content), None)) else ""
    spanning = next(
        (start for start in _starts(before) if before and _spans(content, start, len(before))), None
    )
    if spanning is not None and (action := _whole(content[spanning:])):
        return "", action
    thought, said = separate(content)
    if action := _action_in(said):
        return thought, action
    if spanning is not None and (action := _begun(content[spanning:])):
        return "", action
    return thought, (said, [])


def _starts(text: str) -> list[int]:
    return [len(text) - len(text.lstrip()), *(fence.end() for fence in islice(_FENCE.finditer(text), 20))]


def _spans(text: str, start: int, position: int) -> bool:
    try:
        return _DECODER.raw_decode(text, start)[1] > position
    except (ValueError, RecursionError):
        return text.startswith("{", start)


def _action_in(answer: str) -> Parsed | None:
    readings = (_whole(answer[start:]) or _begun(answer[start:]) for start in _starts(answer))
    return next(filter(None, readings), None)


def _whole(text: str) -> Parsed | None:
    try:
        whole, _ = _DECODER.raw_decode(text)
        action = whole.get("action", whole)
        if isinstance(action.get("tool"), str):
            return "", [(action["tool"], json.dumps(action.get("arguments", {}), ensure_ascii=False))]
        return (action["text"], []) if isinstance(action.get("text"), str) else None
    except (ValueError, AttributeError, RecursionError):
        return None


def _begun(text: str) -> Parsed | None:
    text = text.rstrip().removesuffix("```")
    if begun := _BEGUN_CALL.match(text):
        return "", [(begun[1], text[begun.end() :].strip() or "{")]
    try:
        begun = _BEGUN_TEXT.match(text)
        return (json.loads(f'"{begun[1]}"', strict=False), []) if begun else None
    except ValueError:
        return None


def _as_text(message: Message, has_tools: bool) -> Message:
    content = message.get("content") or ""
    if message["role"] == "tool":
        return {"role": "user", "content": _RESULT + content}
    if message["role"] != "assistant" or not has_tools:
        return {"role": message["role"], "content": content}
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    actions = [f'{{"tool":{to_json(f["name"])},"arguments":{f["arguments"]}}}' for f in functions]
    lines = (f'{{"action":{action}}}' for action in actions or [to_json({"text": content})])
    return {"role": "assistant", "content": "\n".join(lines)}


def _object(**properties: object) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
