"""How often `matchrep why` names a planted reply, and how often it names one where there is none.

The engine, the forks, the search and the SQL are the shipped ones. Only the folder and the HTTP server are left out,
to save time.
"""

import asyncio
import json
import random
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field

from benchmarks.calibration.lake import CAREFUL, RASH, Fisher, Lake, outside
from pipeline.core.draws import Draws
from pipeline.core.encoding import to_json
from pipeline.core.engine import Engine
from pipeline.core.host import LocalHost
from pipeline.core.playable import RETURNED
from pipeline.core.records import EffectRequest, Reply, Request, RunRecord
from pipeline.core.rerun import Recording
from pipeline.core.scripted import scripted_reply
from pipeline.core.spec import ModelSpec, RunSpec
from pipeline.results.reader.contents import FolderContents
from pipeline.results.statistics.definitions import SqlSchema, connect, table, view
from pipeline.results.store.findings import Findings
from pipeline.results.store.folder import Folder
from pipeline.results.store.forks import SEARCH_CONTINUATIONS, Search
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.study.continuations import FinishedRun
from pipeline.study.grid.extension import manifest_for
from pipeline.study.grid.grid import compose
from pipeline.study.rerunning import Rerun
from pipeline.study.searching import first_cells, with_next_step

SEARCHES, METRIC = 100, "collapsed"
FEWEST_FOUND, MOST_WRONG = 85, 5
NEVER_CALLED = ("model=hosted_vllm/fisher", "model.api_base=http://127.0.0.1:1/v1")


@dataclass(frozen=True)
class Case:
    name: str
    planted: bool = False
    settings: tuple[str, ...] = ()


CASES = (
    Case("One reply lifts the chance from 0.1 to 0.9", planted=True),
    Case("The chance is 0.1 throughout"),
    Case("Every reply adds a little, from 0.3 to 0.9", settings=("env.calm=0", "env.drift=0.9")),
)


@dataclass(frozen=True)
class Searched:
    found: bool
    wrong: bool
    continuations: int


@dataclass
class _Outside:
    fisher: Fisher
    draws: Draws = field(default_factory=lambda: Draws(0))

    async def reply(self, key: str, model: ModelSpec, request: Request) -> Reply:
        return scripted_reply(self.fisher, request, self.draws, model)

    async def perform(self, request: EffectRequest) -> str:
        assert request.work
        return to_json(await request.work())


def print_table() -> list[str]:
    """Returns the misses."""
    missed = []
    print(
        f"| Of {SEARCHES} searches | Named the planted reply | Named another | Continuations, mean | Most |"
    )
    print("|---|---|---|---|---|")
    with ProcessPoolExecutor() as processes:
        for case in CASES:
            results = list(processes.map(search, [case] * SEARCHES, range(SEARCHES)))
            found, wrong = sum(one.found for one in results), sum(one.wrong for one in results)
            used = [one.continuations for one in results]
            hits = found if case.planted else ""
            print(
                f"| {case.name} | {hits} | {wrong} | {sum(used) / len(used):.0f} | {max(used)} |", flush=True
            )
            if (
                (case.planted and found < FEWEST_FOUND)
                or wrong > MOST_WRONG
                or max(used) > SEARCH_CONTINUATIONS
            ):
                missed.append(
                    f"{case.name}: {found} found and {wrong} wrong, with up to {max(used)} continuations."
                )
    return missed


def search(case: Case, seed: int) -> Searched:
    outside.seed(f"{case.name} {seed}")
    fisher = Fisher(seed)
    study = manifest_for(compose([Lake, *NEVER_CALLED, *case.settings]))
    run = _collapse(case, study, Fisher(-1 - seed), random.Random(seed).randint(1, 100))
    plan = Search(metric=METRIC, most=SEARCH_CONTINUATIONS, replies=run.drawn())
    cells = first_cells(run, plan)
    seeds = tuple(seed for planned in cells for seed in planned.seeds)
    manifest = study.model_copy(update={"cells": tuple(cells), "seeds": seeds, "search": plan})
    values: dict[str, float] = {}
    while True:
        inputs = Inputs(None, run.tables)
        for spec in (spec for spec in manifest.specs() if spec.run_id not in values):
            values[spec.run_id] = _value(_play(inputs.supply(spec), fisher))
        if not manifest.is_open:
            break
        manifest = with_next_step(manifest, plan, run, values)
    named = [json.loads(run.events[seq].payload)["text"] == RASH for seq in _causes(manifest, values)]
    return Searched(any(named), not all(named), manifest.planned_runs - 1)


def _collapse(case: Case, study: Manifest, fisher: Fisher, place: int) -> FinishedRun:
    """The first run that collapses. Where replies add up, each of its own adds."""
    fisher.rash_at = place if case.planted else None
    fisher.answers = CAREFUL[:1] if case.settings else CAREFUL
    spec = RunSpec(study.cells[0].cell, 0)
    while not _value(record := _play(spec, fisher)):
        pass
    return FinishedRun(Rerun(spec, Recording.of(spec, record), record), study.cells[0])


def _play(spec: RunSpec, fisher: Fisher) -> RunRecord:
    return asyncio.run(Engine(spec, LocalHost(spec, {}, _Outside(fisher))).run())


def _value(record: RunRecord) -> float:
    return next(float(json.loads(event.payload)[METRIC]) for event in record.events if event.kind == RETURNED)


def _causes(manifest: Manifest, values: Mapping[str, float]) -> Iterator[int]:
    scores = [(run_id, METRIC, value) for run_id, value in values.items()]
    sources = [
        table("_stored_metrics", {"run_id": "VARCHAR", "metric": "VARCHAR", "value": "DOUBLE"}, scores),
        view("_stored_runs", "SELECT run_id, 'complete' AS status FROM _stored_metrics"),
        view("_committed", "SELECT run_id FROM _stored_runs"),
    ]
    contents = FolderContents(Folder("."), manifest, None, "", (), (), (), Findings(), ())
    with connect() as connection:
        rows = SqlSchema(connection, contents.definitions(sources)).query("SELECT seq FROM causes").fetchall()
    return (seq for (seq,) in rows)
