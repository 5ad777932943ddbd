"""Lays a conversation from elsewhere out as a run, in which each message stands once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.playable import RETURNED
from pipeline.core.records import Call, Cue, Event, Message, Reply, RunRecord, ToolCall, Usage
from pipeline.core.redaction import redact, without_keys
from pipeline.results.outside.messages import Said

AGENT = "assistant"
NO_RESULT = "(the transcript has no result)"


def record_of(conversation: Sequence[Said], scores: Mapping[str, float | None]) -> RunRecord:
    layout = _Layout()
    for said in _with_results([*map(_redacted, conversation)]):
        layout.add(*said)
    layout.end(scores)
    return without_keys(RunRecord("complete", None, events=layout.events, calls=layout.calls))


def _redacted(said: Said) -> Said:
    """A run's own replies are cleaned as they arrive, so `without_keys` passes over replies."""
    clean = partial(redact, spare_words=True)
    if said.role != "assistant":
        return said
    calls = tuple(replace(call, arguments=clean(call.arguments)) for call in said.calls)
    return replace(said, text=clean(said.text), thinking=clean(said.thinking), calls=calls)


def _with_results(conversation: Sequence[Said]) -> list[tuple[Said, dict[int, Said]]]:
    """Each reply with the results of its calls, by their places. A result that answers no call is a message."""
    turns: list[tuple[Said, dict[int, Said]]] = []
    waiting: list[tuple[ToolCall, int, dict[int, Said]]] = []
    for said in conversation:
        if said.role != "tool":
            turns.append((said, {}))
            waiting[:0] = [(call, place, turns[-1][1]) for place, call in enumerate(said.calls)]
        elif (
            index := next((i for i, (c, *_) in enumerate(waiting) if said.call in ("", c.id)), None)
        ) is None:
            turns.append((replace(said, role="user"), {}))
        else:
            _, place, results = waiting.pop(index)
            results[place] = said
    return turns


class _Layout:
    """An event's time counts the replies before it. What is not a reply goes to the agent that replies next."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.calls: list[Call] = []
        self._turns: dict[str, int] = {}
        self._told: list[Said] = []
        self._results: dict[str, list[Message]] = {}

    def add(self, said: Said, results: Mapping[int, Said]) -> None:
        if said.role != "assistant":
            self._told.append(said)
            return
        agent = said.name or AGENT
        messages = self._tell(agent)
        turn = self._turns[agent]
        calls = tuple(replace(call, id=call.id or f"call_{turn}_{n}") for n, call in enumerate(said.calls))
        message: Message = {"role": "assistant", "content": said.text}
        if calls:
            message["tool_calls"] = [call.as_message_part() for call in calls]
        reply = Reply(
            message,
            said.text,
            calls,
            usage=Usage(estimated=True),
            model_version=said.model,
            thinking=said.thinking,
        )
        cue = Cue(agent, "agent", agent, 0, turn, 0, tuple(messages), None if turn else (), False)
        self.calls.append(Call(cue, "", reply))
        self._emit(agent, "reply", **reply.as_event(turn))
        for place, call in enumerate(calls):
            result = results.get(place, Said("tool", NO_RESULT))
            self._emit(
                agent,
                "tool",
                turn=turn,
                arguments=call.arguments,
                name=call.name,
                output=result.text,
                ok=result.ok,
            )
            self._results[agent].append({"role": "tool", "tool_call_id": call.id, "content": result.text})
        self._turns[agent] += 1

    def end(self, scores: Mapping[str, float | None]) -> None:
        if self._told:
            self._tell(self.calls[-1].cue.agent if self.calls else AGENT)
        for agent, turns in self._turns.items():
            self._emit(agent, "end", ending="finished", turns=turns)
        if scores:
            self.events.append(Event(len(self.events), len(self.calls), None, RETURNED, to_json(scores)))

    def _tell(self, agent: str) -> list[Message]:
        """Gives what is new to the agent."""
        told, self._told = self._told, []
        messages, self._results[agent] = self._results.get(agent, []), []
        if agent not in self._turns:
            self._turns[agent] = 0
            self._emit(agent, "spawn", role="agent", slot=agent)
        for said in told:
            text = f"{said.name}: {said.text}" if said.name else said.text
            if said.role == "system":
                self._emit(agent, "context", number=0, system=text, tools=[])
            else:
                self._emit(agent, "message", turn=self._turns[agent], text=text)
            messages.append({"role": said.role, "content": text})
        return messages

    def _emit(self, agent: str, kind: str, **payload: Any) -> None:
        self.events.append(Event(len(self.events), len(self.calls), agent, kind, to_json(payload)))
