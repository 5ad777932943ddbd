"""What a program asks for, apart from the API that it used."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pipeline.core.encoding import digest
from pipeline.core.errors import RunFailed
from pipeline.core.records import Message, Reply, ToolSchema
from pipeline.models.history import EMPTY

Body = dict[str, Any]
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")


@dataclass(frozen=True)
class Asked:
    """`choice` is auto, none, required or `{"name": …}`. `ignored` names the parameters that the grid decides."""

    messages: Sequence[Message]
    tools: Sequence[ToolSchema]
    choice: str | Mapping[str, str]
    response_format: Body | None
    stop: Sequence[str] = ()
    ignored: Sequence[str] = field(default=(), compare=False)

    def hash(self, role: str, agent: str) -> str:
        return digest(role, agent, self.messages, self.tools, self.choice, self.response_format)

    def said(self, reply: Reply) -> str:
        """Not every provider takes stop sequences, so the text is cut here."""
        stops = "|".join(re.escape(stop) for stop in self.stop if stop)
        return re.split(stops, reply.text, maxsplit=1)[0] if stops else reply.text


def unsupported(what: str) -> RunFailed:
    return RunFailed(
        f"The program asks for {what}, which its client does not offer. It takes text and function tools."
    )


def ignored(body: Body, used: Iterable[str]) -> list[str]:
    return sorted(
        key
        for key in body.keys() - {"model", "stream", "stream_options", *used}
        if body[key] not in (None, [])
    )


def text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    for part in (part for part in content if part.get("type") not in _TEXT_PARTS):
        raise unsupported(f"a message with a part of type '{part.get('type')}'")
    return "".join(part.get("text") or part.get("refusal") or "" for part in content)


def tool_of(kind: object, function: Body) -> ToolSchema:
    if kind != "function":
        raise unsupported(f"a tool of type '{kind}'")
    parameters = function.get("parameters") or {"type": "object", "properties": {}}
    described = {
        "name": function["name"],
        "description": function.get("description") or "",
        "parameters": parameters,
    }
    return {"type": "function", "function": described | ({"strict": True} if function.get("strict") else {})}


def portable(messages: Iterable[Message]) -> list[Message]:
    """In a form that every provider takes: one system message, which comes first, and no empty message."""
    result: list[Message] = []
    for message in messages:
        role = "system" if message["role"] == "developer" else message["role"]
        if role not in ("system", "user", "assistant", "tool"):
            raise unsupported(f"a message of the role '{role}'")
        if role == "system" and len(result) == 1 and result[0]["role"] == "system":
            result[0]["content"] += f"\n\n{message['content']}"
        elif role != "system" or message["content"].strip():
            blank = None if message.get("tool_calls") else EMPTY if role == "assistant" else "(empty)"
            content = message["content"] if message["content"].strip() else blank
            result.append(
                message | {"role": "user" if role == "system" and result else role, "content": content}
            )
    if all(message["role"] == "system" for message in result):
        return [message | {"role": "user"} for message in result]
    return result
