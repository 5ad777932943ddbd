"""The agent loop: keep an append-only context, and ask the model what to do next."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol

from pipeline.core.encoding import digest
from pipeline.core.records import Call, Cue, Effect, EffectRequest, Message, Reply, Request, ToolSchema

Model = Callable[[Request], Awaitable[Reply]]


class Agent:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._begin(())

    def _begin(self, tools: tuple[ToolSchema, ...]) -> None:
        self._tools = tools
        self._messages: list[Message] = []
        self._hash = digest(tools)
        self._seen = (0, 0)

    async def take_turn(self, cue: Cue) -> Call:
        if cue.tools is not None:
            self._begin(cue.tools)
        self._messages += cue.messages
        # Each hash extends the last, so a turn costs the same however long the context is.
        request_hash = digest(self._hash, cue.messages, cue.text_only)
        reply = await self._model(
            Request(
                cue.agent,
                cue.role,
                cue.slot,
                cue.turn,
                tuple(self._messages),
                self._tools,
                cue.text_only,
                request_hash,
                *self._seen,
                treated=cue.treated,
            )
        )
        self._messages.append(reply.message)
        self._hash = digest(request_hash, reply.message)
        # A provider's silence about usage is no count to build a reservation on.
        if reply.usage.input_tokens and (not reply.usage.estimated or reply.raw is None):
            self._seen = (len(self._messages), reply.usage.input_tokens + reply.usage.output_tokens)
        return Call(cue, request_hash, reply)


class Host(Protocol):
    """Where a run's agents live and its effects happen: in this process, or in other actors."""

    stored: Mapping[str, Effect]
    """What earlier executions of this run have left."""

    async def take_turn(self, cue: Cue) -> Call: ...

    async def reply(self, key: str, request: Request) -> Reply:
        """For a request that belongs to no agent's context."""

    async def perform(self, request: EffectRequest, seat: int | None = None) -> Effect:
        """Makes an effect happen, unless it is stored. One for an agent happens where that agent lives."""

    def recall(self, key: str) -> str | None:
        """The payload that an earlier execution of this run stored under the key."""
