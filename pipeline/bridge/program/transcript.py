"""Lays a program's requests out as the turns of agents, so that tables, viewer and judges can read them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.histories import as_text
from pipeline.core.records import FAILURE, Call, Cue, Event, Reply, Request
from pipeline.core.world import World

NO_RESULT = "(the program sent the model no result)"


@dataclass
class ProgramExchange:
    """`place` counts the program's own events before it. `results` are by call ID, from later requests."""

    request: Request
    place: int
    reply: Reply | None = None
    failed: bool = False
    results: dict[str, str] = field(default_factory=dict)


class ProgramTranscript:
    """A request that adds to its agent's last one continues that context. Any other opens a new one."""

    def __init__(
        self, exchanges: Sequence[ProgramExchange], world: World, endings: Mapping[str, str]
    ) -> None:
        self.events: list[Event] = []
        self.calls: list[Call] = []
        self._last: dict[str, tuple[Request, Call]] = {}
        self._seating = world.seating
        own, copied = world.events, 0
        for exchange in exchanges:
            self._copy(own[copied : exchange.place])
            copied = max(copied, exchange.place)
            if exchange.reply:
                self._add(exchange.request, exchange.reply, exchange.results)
        self._copy(own[copied:])
        if failed := next((exchange.request for exchange in exchanges if exchange.failed), None):
            self._emit(failed.agent, FAILURE, **self._cue(failed).as_event())
        for agent, (_, call) in self._last.items():
            self._emit(agent, "end", ending=endings.get(agent, "finished"), turns=call.cue.turn + 1)

    def _add(self, request: Request, reply: Reply, results: Mapping[str, str]) -> None:
        agent, cue = request.agent, self._cue(request)
        answered = max((i + 1 for i, m in enumerate(cue.messages) if m["role"] != "user"), default=0)
        if cue.turn == 0:
            self._emit(agent, "spawn", role=request.role, slot=agent, **self._seating.about(agent))
        if cue.tools is not None:
            opening = cue.messages[0]["role"] == "system"
            history = [*map(as_text, cue.messages[opening:answered])]
            self._emit(
                agent,
                "context",
                number=cue.context,
                system=cue.messages[0]["content"] if opening else "",
                tools=[tool["function"]["name"] for tool in cue.tools],
                **({"history": history} if history else {}),
            )
        for message in cue.messages[answered if cue.tools is not None else 0 :]:
            if message["role"] == "user":
                self._emit(agent, "message", turn=cue.turn, text=message["content"])
        self.calls.append(Call(cue, request.hash, reply))
        self._last[agent] = request, self.calls[-1]
        self._emit(agent, "reply", **reply.as_event(cue.turn))
        for call in reply.calls:
            result = {"name": call.name, "output": results.get(call.id, NO_RESULT), "ok": not call.error}
            self._emit(agent, "tool", turn=cue.turn, arguments=call.arguments, **result)

    def _cue(self, request: Request) -> Cue:
        messages, turn, context, known = request.messages, 0, 0, 0
        if request.agent in self._last:
            before, call = self._last[request.agent]
            earlier = [*before.messages, call.reply.message]
            added = messages[len(earlier) :]
            goes_on = before.tools == request.tools and list(messages[: len(earlier)]) == earlier
            known = (
                len(earlier) if goes_on and all(message["role"] != "assistant" for message in added) else 0
            )
            turn, context = call.cue.turn + 1, call.cue.context + (not known)
        tools = None if known else tuple(request.tools)
        return Cue(
            request.agent,
            request.role,
            request.slot,
            0,
            turn,
            context,
            tuple(messages[known:]),
            tools,
            request.text_only,
            request.treated,
        )

    def _copy(self, events: Sequence[Event]) -> None:
        for event in events:
            self.events.append(
                Event(len(self.events), len(self.calls), event.agent, event.kind, event.payload)
            )

    def _emit(self, agent: str, kind: str, **payload: Any) -> None:
        self.events.append(Event(len(self.events), len(self.calls), agent, kind, to_json(payload)))


def previewed(request: Request) -> Iterator[tuple[str, dict[str, Any]]]:
    """What a request adds after its last reply, as events. Their final layout needs the whole run."""
    new = list(
        itertools.takewhile(lambda message: message["role"] != "assistant", reversed(request.messages))
    )
    for message in reversed(new):
        if message["role"] == "system":
            tools = [tool["function"]["name"] for tool in request.tools]
            yield "context", {"number": 0, "system": message["content"], "tools": tools}
        elif message["role"] == "tool":
            yield "tool", {"turn": request.turn, "name": "", "output": message["content"], "ok": True}
        else:
            yield "message", {"turn": request.turn, "text": message["content"]}
