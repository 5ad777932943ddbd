"""Hosts a run's agents in this process, serving each effect from storage if it already happened."""

import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from pipeline.core.agent import Agent
from pipeline.core.errors import Divergence, RunFailed
from pipeline.core.loading import load_environment
from pipeline.core.records import INTENT, REPLY, Call, Cue, Effect, EffectRequest, Reply, Request
from pipeline.core.scripted import scripted_reply
from pipeline.core.spec import ModelSpec, RunSpec


class Outside(Protocol):
    """Makes new effects happen. Each is stored durably before it is returned."""

    async def reply(self, key: str, model: ModelSpec, request: Request) -> Reply: ...

    async def perform(self, request: EffectRequest) -> str:
        """The result, as JSON."""


def reply_key(agent: str, turn: int) -> str:
    return f"{REPLY}{agent}/{turn}"


class Occurrences:
    """Keys that depend on what is asked and on how often it has been, and not on the order of asking."""

    def __init__(self, kind: str) -> None:
        self._kind, self._counts = kind, Counter[str]()

    def key(self, request_hash: str) -> str:
        self._counts[request_hash] += 1
        return f"{self._kind}/{request_hash}/{self._counts[request_hash] - 1}"


class LocalHost:
    def __init__(self, spec: RunSpec, stored: Mapping[str, Effect], outside: Outside) -> None:
        self._spec, self._own, self._outside = spec, stored, outside
        self.stored = {**spec.inherited, **stored} if spec.inherited else stored
        self._agents: dict[str, Agent] = {}

    async def take_turn(self, cue: Cue) -> Call:
        if cue.agent not in self._agents:
            self._agents[cue.agent] = Agent(
                lambda request: self.reply(reply_key(cue.agent, request.turn), request)
            )
        return await self._agents[cue.agent].take_turn(cue)

    async def perform(self, request: EffectRequest, seat: int | None = None) -> Effect:
        payload = self.recall(request.key, request.hash) or await self._outside.perform(
            self._intended(request)
        )
        return Effect(request.key, request.hash, payload)

    def recall(self, key: str, request_hash: str = "") -> str | None:
        effect = self.stored.get(key)
        if effect and effect.request_hash != request_hash:
            if key not in self._own:
                return None  # A fork has left the history that it inherited.
            raise Divergence(
                f"The request for {key} differs from the stored one. A prompt or a tool's name, docstring or "
                "arguments have changed, or the environment does not repeat, which check_environment finds."
            )
        return effect.payload if effect else None

    async def reply(self, key: str, request: Request) -> Reply:
        if (payload := self.recall(key, request.hash)) is not None:
            return Reply.from_json(payload)
        model = self._spec.cell.model_of(request.role, request.treated)
        if model.scripted:  # Its reply follows from the seed, so it needs no journal.
            policy = load_environment(self._spec.cell.target).baselines[model.id]
            return scripted_reply(policy, request, self._spec.draws, model)
        if request.options:
            model = model.model_copy(update={"options": {**model.options, **request.options}})
        return await self._outside.reply(key, model, request)

    def _intended(self, request: EffectRequest) -> EffectRequest:
        if request.work is None:
            return request
        intents = (f"{INTENT}{request.key}/{attempt}" for attempt in itertools.count())
        if f"{INTENT}{request.key}/0" in self.stored and not request.repeatable:
            raise RunFailed(
                f"{request.body} ({request.key}) was begun and left no result, and it is marked as unsafe to repeat. "
                "Check whether it took effect. To have it made again, mark it with repeat=True and resume."
            )
        return replace(request, intent=next(key for key in intents if key not in self.stored))
