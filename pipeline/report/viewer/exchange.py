"""One call to a model: what it was sent, and what it wrote."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline.core.records import Cue, Message, Reply, ToolSchema
from pipeline.core.spec import ModelSpec
from pipeline.models import json_mode, wire
from pipeline.report.viewer.catalog import Run

CallRow = Mapping[str, Any]


@dataclass(frozen=True)
class Exchange:
    """`earlier` is the context before the cue, and `replies` are the model's in it, by turn.

    A turn that failed has no `call` and no `reply`.
    """

    model: ModelSpec
    cue: Cue
    tools: list[ToolSchema]
    earlier: list[Message]
    replies: Mapping[int, Reply]
    call: CallRow | None
    reply: Reply | None
    turns: int

    @property
    def messages(self) -> list[Message]:
        return [*self.earlier, *self.cue.messages]

    @property
    def in_json_mode(self) -> bool:
        return in_json_mode(self.model) and bool(self.tools)

    @cached_property
    def sent(self) -> list[Message]:
        return self._as_sent(self.messages)

    @property
    def first_new(self) -> int:
        """The index in `sent` of the first message that the previous turn did not have."""
        return len(self._as_sent(self.earlier)) if self.earlier else 0

    @property
    def written_in(self) -> dict[int, int]:
        """For each earlier reply's index in `sent`, its turn. A history that the agent was given comes before them."""
        indices = [
            i for i, message in enumerate(self.sent[: self.first_new]) if message["role"] == "assistant"
        ]
        return dict(zip(reversed(indices), reversed(list(self.replies)), strict=False))

    @property
    def response_format(self) -> dict[str, Any] | None:
        if not self.in_json_mode:
            return None
        return json_mode.response_format(() if self.cue.text_only else self.tools)

    def _as_sent(self, messages: list[Message]) -> list[Message]:
        if not in_json_mode(self.model):
            return messages
        plain = [message | {"content": wire.text_of(message.get("content"))} for message in messages]
        return json_mode.translate(plain, self.tools)


def in_json_mode(model: ModelSpec) -> bool:
    return model.is_llm and model.tools == "json"


def reply_of(call: CallRow) -> Reply:
    return Reply.from_json(call["reply"])


def exchange(
    run: Run, calls: Iterable[CallRow], failed: Cue | None, agent: str, turn: int, treated: bool
) -> Exchange | None:
    """`calls` are the agent's. `failed` is the turn in which the run failed, for which there may be no call."""
    own = {call["turn"]: call for call in calls}
    cues = {failed.turn: failed} if failed and failed.agent == agent else {}
    cues |= {number: _cue_of(call) for number, call in own.items()}
    if (cue := cues.get(turn)) is None:
        return None
    before = [n for n in sorted(own) if n < turn and cues[n].context == cue.context]
    replies = {n: reply_of(own[n]) for n in before}
    earlier = [message for n in before for message in (*cues[n].messages, replies[n].message)]
    tools = list(cues[before[0] if before else turn].tools or ())
    call, model = own.get(turn), run.cell.planned.cell.model_of(cue.role, treated)
    return Exchange(
        model, cue, tools, earlier, replies, call, reply_of(call) if call else None, max(cues) + 1
    )


def _cue_of(call: CallRow) -> Cue:
    messages, tools = tuple(json.loads(call["new_messages"])), tuple(json.loads(call["tools"] or "[]"))
    return Cue(
        call["agent"], call["role"], 0, 0, call["turn"], call["context"], messages, tools, call["text_only"]
    )


def repairs(reply: Reply) -> dict[int, str]:
    """By position, the calls that stand otherwise in the history than they were written, as they stand there."""
    kept = (call["function"] for call in reply.message.get("tool_calls") or ())
    return {
        index: f"{function['name']} {function['arguments']}"
        for index, (call, function) in enumerate(zip(reply.calls, kept, strict=False))
        if (call.name, call.arguments) != (function["name"], function["arguments"])
    }


def verbatim(reply: Reply) -> str:
    """The reply's text as it came, before JSON mode read an action from it."""
    return wire.text_of(wire.message_of(reply.raw).get("content")) if reply.raw else ""
