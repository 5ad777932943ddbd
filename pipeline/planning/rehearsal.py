"""Plays a cell with scripted agents in place of its models, to learn its prompts and its size."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pyarrow.compute as pc

from pipeline.core.draws import Draws
from pipeline.core.encoding import digest, to_json
from pipeline.core.engine import Engine
from pipeline.core.errors import InputError, RunPaused
from pipeline.core.host import LocalHost
from pipeline.core.loading import load_environment
from pipeline.core.records import CodeResult, EffectRequest, Event, Reply, Request, RunRecord
from pipeline.core.scripted import Policy, scripted_reply
from pipeline.core.spec import Cell, ModelSpec, RunSpec
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest

MAX_REHEARSALS = 30
_STEPS_TO_A_CALL = 5
"""Of the event loop, from one reply to the request that follows from it."""


@dataclass(eq=False)
class Rehearsal:
    """`openings` holds the first request of each role, and of its treated agents.

    `calls` is empty if no baseline could play. The busiest baseline's rehearsal holds the `others`.
    `rounds` counts the batches that it would take: calls are answered together, once the run can make no other.
    """

    policy: Policy | None
    draws: Draws
    openings: dict[str, Request] = field(default_factory=dict)
    calls: list[tuple[Request, Reply]] = field(default_factory=list)
    rounds: int = 0
    events: Sequence[Event] = ()
    others: Sequence["Rehearsal"] = ()
    _round: asyncio.Task[None] | None = None

    async def reply(self, key: str, model: ModelSpec, request: Request) -> Reply:
        self.openings.setdefault(f"treated {request.role}" if request.treated else request.role, request)
        if self.policy is None:
            raise RunPaused
        reply = scripted_reply(self.policy, request, self.draws, model)
        self.calls.append((request, reply))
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
    if complete := [rehearsal for rehearsal, record in played if record.status == "complete"]:
        busiest = max(complete, key=lambda rehearsal: len(rehearsal.calls))
        busiest.others = [rehearsal for rehearsal in complete if rehearsal is not busiest]
        return busiest
    rehearsal, record = _play(spec, None)
    if record.status == "failed":
        raise InputError(f"The environment fails before its first call:\n{record.error}")
    return rehearsal


def _play(spec: RunSpec, policy: Policy | None) -> tuple[Rehearsal, RunRecord]:
    rehearsal = Rehearsal(policy, Draws(spec.seed))
    record = asyncio.run(Engine(spec, LocalHost(spec, {}, rehearsal)).run())
    rehearsal.events = record.events
    return rehearsal, record


class Rehearsals:
    """Those of a study. Past a number of them, the busiest so far stands in."""

    def __init__(self, manifest: Manifest, inputs: Inputs) -> None:
        self._inputs, self.typical_seed = inputs, _typical_seed(manifest, inputs)
        self._played: dict[str, Rehearsal] = {}

    def typical(self, cell: Cell) -> Rehearsal:
        return self.at(cell, self.typical_seed)

    def at(self, cell: Cell, seed: int) -> Rehearsal:
        treatment = cell.condition_text, repr((cell.inject, cell.wordings, cell.mix))
        key = digest(cell.settings, cell.prompts, *treatment, seed)
        if key not in self._played:
            if len(self._played) >= MAX_REHEARSALS:
                return max(self._played.values(), key=lambda rehearsal: len(rehearsal.calls))
            self._played[key] = rehearse(self._inputs.supply(RunSpec(cell, seed)))
        return self._played[key]


def _typical_seed(manifest: Manifest, inputs: Inputs) -> int:
    """The seed to take costs from: with items, the one whose length is nearest to the mean."""
    if manifest.items is None:
        return manifest.seeds[0]
    lengths = pc.binary_length(inputs.items(manifest.items.hash)["data"]).to_pylist()
    mean = sum(lengths[seed] for seed in manifest.seeds) / len(manifest.seeds)
    return min(manifest.seeds, key=lambda seed: abs(lengths[seed] - mean))
