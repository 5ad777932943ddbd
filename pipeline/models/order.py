"""Keeps the order of a reply's blocks, which providers check when its reasoning comes back, and their phases.

A chat message has one order: reasoning, text, calls. A reply in any other is sent back as several
messages of that order, which LiteLLM joins again.
"""

from typing import Any

from pipeline.core.records import Message
from pipeline.models import wire

_KEY = "parts"
_REASONING, _TEXT, _CALLS = range(3)
_RANKS = {
    **dict.fromkeys(("thinking", "redacted_thinking", "reasoning"), _REASONING),
    **dict.fromkeys(("tool_use", "function_call"), _CALLS),
}


def noted(message: Message, body: Any) -> Message:
    """The message, with each part's number of reasoning blocks, characters and calls if it has several.

    A part whose text has a phase names that last.
    """
    reasoning, text, calls = _contents(message)
    blocks = wire.blocks_of(body)
    if not reasoning and not any(block.get("phase") for block in blocks):
        return message
    parts, phases, last = [[0, 0, 0]], dict[int, str](), _REASONING
    for block in blocks:
        rank, said = _RANKS.get(str(block.get("type")), _TEXT), wire.spoken(block)
        if rank != _TEXT or said.strip():
            if rank < last or (rank == last and block.get("phase")):
                parts.append([0, 0, 0])
            last = rank
        if block.get("phase") in ("commentary", "final_answer"):
            phases[len(parts) - 1] = block["phase"]
        if rank == _TEXT:
            parts[-1][rank] += len(said) if text else 0
        elif rank == _CALLS or reasoning:
            parts[-1][rank] += 1
    matches = [sum(counts) for counts in zip(*parts, strict=True)] == [len(reasoning), len(text), len(calls)]
    named = [[*part, phases[place]] if place in phases else part for place, part in enumerate(parts)]
    return message | {_KEY: named} if (len(parts) > 1 or phases) and matches else message


def restored(message: Message) -> list[Message]:
    if _KEY not in message:
        return [message]
    reasoning, text, calls = _contents(message)
    parts = []
    for thoughts, characters, made, *phase in message[_KEY]:
        part: Message = {
            "role": "assistant",
            "content": text[:characters] if text[:characters].strip() else None,
        }
        part |= {_reasoning_key(message): reasoning[:thoughts]} if thoughts else {}
        part |= {"tool_calls": calls[:made]} if made else {}
        part |= {"phase": phase[0]} if phase else {}
        reasoning, text, calls = reasoning[thoughts:], text[characters:], calls[made:]
        # Reasoning that led to nothing was cut off, and providers reject it without what should follow.
        if part["content"] or made:
            parts.append(part)
    return parts


def _reasoning_key(message: Message) -> str:
    return "reasoning_items" if "reasoning_items" in message else "thinking_blocks"


def _contents(message: Message) -> tuple[list[Any], str, list[Any]]:
    return message.get(_reasoning_key(message), []), message["content"] or "", message.get("tool_calls", [])
