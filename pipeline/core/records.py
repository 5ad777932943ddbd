"""What passes between an agent and its model, and what a run leaves behind."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Message = dict[str, Any]
"""One chat message in OpenAI's format, with whatever else its provider needs back."""

ToolSchema = dict[str, Any]
"""`{"type": "function", "function": {"name", "description", "parameters"}}`"""

Slot = int | str
"""What an agent's draws are keyed by: its place in a fixed team, or the task it was spawned for."""

REPLY = "reply/"
"""Opens the key of a model's reply."""

INTENT = "intent/"
"""Opens the key of a note that outside work is about to begin."""

ORDER = "order/"
"""Opens the key of a note on the order in which a program got its results."""

FAILURE = "run_failure"
"""The kind of the event that says in which turn a run failed, and holds that turn's cue."""

Status = Literal["complete", "failed", "paused"]

Source = Literal["shared", "reused", "inherited", "edited"]
"""Where a reply came from: another run of the folder, an earlier folder, a forked run, or whoever forked it."""


@dataclass(frozen=True)
class Request:
    """One agent's context, ready for its model.

    The first `seen_messages` messages and the tools came to at most `seen_tokens` tokens by the
    provider's own count in the previous reply. Both are 0 when there is no such count. `options` go to the
    model beside its own.
    """

    agent: str
    role: str
    slot: Slot
    turn: int
    messages: Sequence[Message]
    tools: Sequence[ToolSchema]
    text_only: bool = False
    hash: str = ""
    seen_messages: int = 0
    seen_tokens: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    treated: bool = False


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it: the name may be unknown and the arguments broken JSON.

    `error` is set if the server could not read the call. It is then not run, and that is the model's answer.
    """

    id: str
    name: str
    arguments: str
    error: str = ""

    def as_message_part(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "type": "function",
            "function": {"name": self.name, "arguments": self.arguments},
        }


@dataclass(frozen=True)
class Usage:
    """Input includes cache reads and writes; output includes reasoning."""

    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    estimated: bool = False


@dataclass(frozen=True)
class Reply:
    """A model's answer.

    `text` is what it said, and `thinking` what was split off from that.
    `message` goes into the history, and its tool call IDs are those of `calls`. `raw` is the
    provider's whole response. After `refusal` or `context_overflow` the agent cannot go on.
    `limits` holds the rate limits that came in its headers, and is not stored. A reply with a `source` was not
    bought by the run that has it, and `list_usd` is what it cost when it was.
    """

    message: Message
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Literal["done", "length", "refusal", "context_overflow"] = "done"
    usage: Usage = Usage()
    cost_usd: float = 0.0
    endpoint: str = ""
    model_version: str = ""
    latency_s: float = 0.0
    raw: dict[str, Any] | None = None
    limits: Mapping[str, float] = field(default_factory=dict, compare=False)
    source: Source | None = None
    list_usd: float = 0.0
    thinking: str = ""

    @property
    def price(self) -> float:
        return self.list_usd if self.source else self.cost_usd

    def lent(self, source: Source) -> "Reply":
        return replace(self, source=source, cost_usd=0.0, list_usd=self.price)

    def as_event(self, turn: int) -> dict[str, Any]:
        calls = [{"name": call.name, "arguments": call.arguments} for call in self.calls]
        return {"turn": turn, "text": self.text, "calls": calls, "stop": self.stop}

    def to_dict(self) -> dict[str, Any]:
        calls = [{key: v for key, v in vars(call).items() if v or key != "error"} for call in self.calls]
        left_out = ["limits"] if self.source else ["limits", "source", "list_usd"]
        if not self.thinking:
            left_out.append("thinking")
        stored = {key: value for key, value in vars(self).items() if key not in left_out}
        return {**stored, "calls": calls, "usage": vars(self.usage)}

    @classmethod
    def from_json(cls, text: str) -> "Reply":
        """As the journal and the table `calls` hold it."""
        stored = json.loads(text)
        calls = tuple(ToolCall(**call) for call in stored["calls"])
        return cls(**{**stored, "calls": calls, "usage": Usage(**stored["usage"])})


@dataclass(frozen=True)
class Cue:
    """What an agent is told for one turn: only what its context does not hold yet.

    `tools` is given on the first turn of a context, and None afterwards. `seat` numbers the
    agents that are alive at one time.
    """

    agent: str
    role: str
    slot: Slot
    seat: int
    turn: int
    context: int
    messages: tuple[Message, ...]
    tools: tuple[ToolSchema, ...] | None
    text_only: bool
    treated: bool = False

    def as_event(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "agent"}


@dataclass(frozen=True)
class Call:
    cue: Cue
    request_hash: str
    reply: Reply


@dataclass(frozen=True)
class CodeRequest:
    """Python to run, with read-only text `files` by absolute path and the agent's private folder.

    `folder` maps relative paths to base64 contents.
    """

    code: str
    files: Mapping[str, str] = field(default_factory=dict)
    folder: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CodeResult:
    """Bounded output, and the private folder's changes: base64 contents, or None for a deletion."""

    output: str
    changes: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class EffectRequest:
    """Something other than a reply that a run needs from outside. `kind` says who answers `body`, which is JSON.

    The result is stored under `key`, and serves a later execution that asks with the same `hash`. The user's own
    code comes as `work`, with its name as `body`. Before that begins, the key `intent` is stored.
    """

    kind: str
    key: str
    body: Any
    hash: str = ""
    work: Callable[[], Awaitable[object]] | None = None
    repeatable: bool = True
    intent: str = ""


@dataclass(frozen=True)
class Effect:
    """Something that a run learnt from outside its spec. `payload` is JSON."""

    key: str
    request_hash: str
    payload: str


EARLY = -1
"""The `seq` that shows a reply which has arrived, and waits for its place in virtual time."""


@dataclass(frozen=True)
class Event:
    seq: int
    time: float
    agent: str | None
    kind: str
    payload: str


@dataclass(frozen=True)
class RunRecord:
    """All of a run. `effects` holds those that are not model replies.

    `begun` says, by key, how many events there were when a piece of outside work began. `unsafe` names the
    functions that it called or offered and that are unsafe to repeat. Neither is stored.
    """

    status: Status
    error: str | None = None
    events: Sequence[Event] = ()
    calls: Sequence[Call] = ()
    effects: Sequence[Effect] = ()
    begun: Mapping[str, int] = field(default_factory=dict)
    unsafe: Set[str] = frozenset()
