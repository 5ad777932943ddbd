"""Plays a cell with scripted agents in place of its models, to learn its prompts and its size."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pipeline.core.draws import Draws
from pipeline.core.encoding import to_json
from pipeline.core.engine import Engine
from pipeline.core.errors import InputError, RunPaused
from pipeline.core.host import LocalHost
from pipeline.core.loading import load_environment
from pipeline.core.records import CodeResult, EffectRequest, Reply, Request, RunRecord, Usage
from pipeline.core.scripted import Policy, scripted_reply
from pipeline.core.spec import ModelSpec, RunSpec

_STEPS_TO_A_CALL = 5
"""Of the event loop, from one reply to the request that follows from it."""


@dataclass
class Rehearsal:
    """`openings` holds the first request of each role, and of its treated agents.

    `calls` is empty if no baseline could play.
    `rounds` counts the batches that it would take: calls are answered together, once the run can make no other.
    """

    policy: Policy | None
    draws: Draws
    openings: dict[str, Request] = field(default_factory=dict)
    calls: list[tuple[Request, Usage]] = field(default_factory=list)
    rounds: int = 0
    _round: asyncio.Task[None] | None = None

    async def reply(self, key: str, model: ModelSpec, request: Request) -> Reply:
        self.openings.setdefault(f"treated {request.role}" if request.treated else request.role, request)
        if self.policy is None:
            raise RunPaused
        reply = scripted_reply(self.policy, request, self.draws, model)
        self.calls.append((request, reply.usage))
        self._round = self._round or asyncio.create_task(self._gather())
        await self._round
        return reply

    async def _gather(self) -> None:
        seen = 0
        while seen < len(self.calls):
            seen = len(self.calls)
            for _ in range(_STEPS_TO_A_CALL):
                await asyncio.sleep(0)
        self.rounds, self._round = self.rounds + 1, None

    async def perform(self, request: EffectRequest) -> str:
        if request.kind == "harmless" and request.work:
            return to_json(await request.work())
        if request.kind == "call":
            raise RunPaused
        placeholder = "(a plan runs no code)"
        return to_json({"value": placeholder} if request.work else vars(CodeResult(placeholder)))


def rehearse(spec: RunSpec) -> Rehearsal:
    """With the baseline that takes the most turns, or up to the first requests where none can play."""
    stand_in = ModelSpec(name="rehearsal", id="rehearsal")
    cell = spec.cell.model_copy(
        update={"models": dict.fromkeys(spec.cell.models, stand_in), "clock": "virtual"}
    )
    spec = replace(spec, cell=cell)
    played = [_play(spec, policy) for policy in load_environment(cell.target).baselines.values()]
    complete: Sequence[Rehearsal] = [rehearsal for rehearsal, record in played if record.status == "complete"]
    if complete:
        return max(complete, key=lambda rehearsal: len(rehearsal.calls))
    rehearsal, record = _play(spec, None)
    if record.status == "failed":
        raise InputError(f"The environment fails before its first call:\n{record.error}")
    return rehearsal


def _play(spec: RunSpec, policy: Policy | None) -> tuple[Rehearsal, RunRecord]:
    rehearsal = Rehearsal(policy, Draws(spec.seed))
    return rehearsal, asyncio.run(Engine(spec, LocalHost(spec, {}, rehearsal)).run())
