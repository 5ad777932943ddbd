"""A study small enough to work out by hand, full of text that would break a careless page.

Ann and Bob each say something, guess and sign off. Ann guesses the seed. Bob guesses 0, or the
seed plus 1 when his prompt says to try harder. So the score is seed, or 2 * seed + 1.
"""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipeline.core import Action, Environment, Metric, Retire, Spawn, Wake, call
from pipeline.core.engine import Engine
from pipeline.core.errors import RunFailed
from pipeline.core.host import LocalHost
from pipeline.core.records import Request
from pipeline.core.scripted import reply_from
from pipeline.core.spec import Cell, ModelSpec, RunSpec
from pipeline.results.store.folder import MANIFEST, Folder
from pipeline.results.store.manifest import Factor, HistoryEntry, Manifest, PlannedCell
from pipeline.results.store.rows import packed
from pipeline.results.store.survey import Survey
from pipeline.study.run_writer import RunWriter
from tests.browser import HOSTILE

CONDITIONS = {"plain": "", "nudged": "Try harder."}
NOTE = f'=1+1 {HOSTILE} "Café"\nsecond line\x1b'


class Toy(Environment):
    metrics = (
        Metric(name="score", description=f"Sum of guesses. {HOSTILE}", main=True),
        Metric(name="won", kind="binary", main=True),
        Metric(name="margin", defined_when="the game was won"),
    )

    @classmethod
    def team(cls, settings):
        return {"agent": 2}

    def say(self, agent: str, text: str) -> str:
        """Say something."""
        return f"Heard {text}"

    def guess(self, agent: str, value: int) -> str:
        """Guess."""
        self.world.emit(agent, "guess", value=value, note=NOTE)
        return "Noted."

    def start(self):
        system = f"Play well. {self.world.condition_text}".strip()
        names = ("ann", "bob")
        return [Spawn(name, system, [self.say, self.guess]) for name in names] + [
            Wake(n, "Go.") for n in names
        ]

    def on_turn(self, turn):
        return [Wake(turn.agent) if turn.results else Retire(turn.agent, "signed_off")]


@dataclass(frozen=True)
class _Player:
    seed: int
    broken: bool
    version: str

    def act(self, request: Request) -> Action:
        if request.turn == 0:
            return Action(HOSTILE, [("say", {"text": NOTE})])
        if request.turn == 2:
            return Action(f"Goodbye from seed {self.seed}.")
        if self.broken:
            raise RunFailed(f"The provider is down. {HOSTILE}")
        nudged = "harder" in request.messages[0]["content"]
        return call("guess", value=self.seed if request.agent == "ann" else (self.seed + 1) * nudged)

    async def reply(self, key, model, request):
        reply = reply_from(self.act(request), request, self.version)
        message = {**reply.message, "reasoning_content": f"Pondering turn {request.turn}. {HOSTILE}"}
        return replace(reply, message=message, cost_usd=0.25)


def toy_study(
    out: Path,
    *,
    reps: int = 4,
    played: int | None = None,
    failed: Collection[tuple[str, int]] = (),
    models: Sequence[str] = ("vendor/a",),
    versions: Mapping[int, str] | None = None,
    **manifest_fields: Any,
) -> Folder:
    """Stores the first `played` seeds. `failed` holds (condition, seed); `versions` is by seed."""
    seeds = tuple(range(reps))
    cells = [
        PlannedCell(
            levels={"condition": condition, "model": model}, seeds=seeds, cell=_cell(condition, model)
        )
        for model in models
        for condition in CONDITIONS
    ]
    asked = HistoryEntry(
        time="2026-01-02T03:04:05Z",
        command="run",
        overrides=("study=toy", "out=my results; echo $HOME"),
        config_dir=None,
        packages={"matchrep": "0.1.0"},
    )
    fields = {
        "id": "0123456789abcdef",
        "study": "toy",
        "description": HOSTILE,
        "env": "toy",
        "factors": (
            Factor(key="condition", column="condition", type="text", levels=tuple(CONDITIONS)),
            Factor(key="model", column="model", type="text", levels=tuple(models)),
        ),
        "cells": cells,
        "seeds": seeds,
        "planned_reps": reps,
        "metrics": Toy.metrics,
        "analysis": {},
        "config": {},
        "history": (asked,),
    }
    manifest, folder = Manifest(**fields | manifest_fields), Folder(out)
    folder.write(MANIFEST, manifest.model_dump_json())
    writer = RunWriter(folder, manifest, Toy, Survey(set(), {}, set(), []))
    writer.bring_up_to_date()
    ended = []
    for spec in (RunSpec(planned.cell, seed) for seed in seeds[:played] for planned in cells):
        broken = (spec.cell.condition, spec.seed) in failed
        player = _Player(spec.seed, broken, (versions or {}).get(spec.seed, "v1"))
        # The host asks the player only about models that are not scripted.
        asking = RunSpec(_cell(spec.cell.condition, "player"), spec.seed)
        record = asyncio.run(Engine(spec, LocalHost(asking, {}, player), Toy).run())
        ended.append((spec, packed(spec, record)))
    writer.write(ended)
    return folder


def run_id(condition: str, seed: int, model: str = "vendor/a") -> str:
    return RunSpec(_cell(condition, model), seed).run_id


def cell_id(condition: str, model: str = "vendor/a") -> str:
    return _cell(condition, model).id


def _cell(condition: str, model: str) -> Cell:
    return Cell(
        env="toy",
        target="tests.report.toy:Toy",
        version=1,
        settings={},
        prompts={},
        condition=condition,
        condition_text=CONDITIONS[condition],
        model=model,
        models={"agent": ModelSpec(name=model, id=model)},
    )
