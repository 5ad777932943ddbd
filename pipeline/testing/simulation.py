"""Plays one run in this process, with no journal and no results folder."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pipeline.core.draws import Draws
from pipeline.core.engine import Engine
from pipeline.core.environment import EnvironmentType
from pipeline.core.host import LocalHost
from pipeline.core.items import Item
from pipeline.core.loading import folder_of, load_prompts
from pipeline.core.playable import Playable
from pipeline.core.records import EffectRequest, Reply, Request, RunRecord
from pipeline.core.scripted import Policy, scripted_reply
from pipeline.core.spec import Cell, ModelSpec, RunSpec
from pipeline.results.store.manifest import Factor
from pipeline.results.store.rows import keys_of, packed, stacked, with_keys
from pipeline.runtime.worker import effects


@dataclass(frozen=True)
class Simulation:
    environment: EnvironmentType
    spec: RunSpec
    record: RunRecord

    def events(self, kind: str) -> list[dict[str, Any]]:
        """The payloads of one kind of event, each with its `agent` and `time`."""
        chosen = (event for event in self.record.events if event.kind == kind)
        return [{"agent": event.agent, "time": event.time, **json.loads(event.payload)} for event in chosen]

    def metrics(self) -> dict[str, float | None]:
        from pipeline.results.scores.environment import SCORED_FROM, score, scoring_sql
        from pipeline.results.scores.table import means

        levels = {"condition": self.spec.cell.condition, "model": self.spec.cell.model}
        factors = [Factor(key=key, column=key, type="text", levels=(level,)) for key, level in levels.items()]
        keys = keys_of([self.spec], {self.spec.cell.id: levels}, factors)
        run = [(self.spec.run_id, packed(self.spec, self.record))]
        keyed = {
            name: with_keys(name, pa.concat_tables(stacked(name, run)), keys, factors) for name in SCORED_FROM
        }
        sql = scoring_sql(folder_of(self.environment), optional=issubclass(self.environment, Playable))
        return {row["metric"]: row["value"] for row in means(score(sql, keyed)).to_pylist()}


@dataclass(frozen=True)
class _Played:
    policy: Policy
    draws: Draws

    async def reply(self, key: str, model: ModelSpec, request: Request) -> Reply:
        return scripted_reply(self.policy, request, self.draws, model)

    async def perform(self, request: EffectRequest) -> str:
        return await effects.perform(request)


def simulate(
    environment: EnvironmentType,
    policy: Policy | str,
    *,
    seed: int = 0,
    condition_text: str = "",
    options: Mapping[str, Any] | None = None,
    **settings: object,
) -> Simulation:
    """Run every agent on a policy, or on the baseline of that name. Raises if the run fails.

    Among the settings, `item={…}` gives the run its `world.item`.
    """
    row: Any = None if "item" in environment.settings_type.model_fields else settings.pop("item", None)
    validated = environment.settings_type.model_validate(settings)
    model = ModelSpec(name="simulated", id="simulated", options=dict(options or {}))
    cell = Cell(
        env=environment.__name__.lower(),
        target=f"{environment.__module__}:{environment.__qualname__}",
        version=environment.version,
        settings=validated.model_dump(mode="json"),
        prompts=load_prompts(environment, validated),
        condition="simulated",
        condition_text=condition_text,
        model=model.name,
        models=dict.fromkeys(environment.team(validated), model),
    )
    spec = RunSpec(cell, seed, item=None if row is None else Item("1", None, row))
    played = _Played(environment.baselines[policy] if isinstance(policy, str) else policy, Draws(seed))
    record = asyncio.run(Engine(spec, LocalHost(spec, {}, played), environment).run())
    if record.status != "complete":
        raise RuntimeError(f"The run failed: {record.error}")
    return Simulation(environment, spec, record)
