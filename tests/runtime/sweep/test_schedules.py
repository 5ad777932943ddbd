"""The real driver, actors and journal under many seeded schedules, against a provider that keeps its own bill.

The provider stands in for the adapter, so that hundreds of sweeps fit in a test run. The same
promises are checked over HTTP in test_money.py, and on Ray in test_on_ray.py.
"""

import asyncio
import os
import random
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.core.records import Usage
from pipeline.core.scripted import call, reply_from
from pipeline.core.spec import RunSpec
from pipeline.models.failures import Failure
from pipeline.results.store.folder import Folder
from pipeline.runtime.cluster.backend import InProcess, LocalHandle
from pipeline.runtime.journal.journal import Journal
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.display import Display
from pipeline.runtime.sweep.loop import Sweep
from pipeline.runtime.sweep.work import Exit, Size, Work
from pipeline.runtime.worker.actor import Worker
from pipeline.runtime.worker.messages import Reserve, Start
from pipeline.runtime.worker.setup import Setup
from pipeline.study.grid.grid import compose
from tests.sweeps import TOY, Hurried

MAX_TOKENS = 1000
RESERVATION = 1.0  # Output costs $1,000 per million tokens, and input nothing.
seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


@cache
def cells(agents, spread):
    price = [
        "model.price.input=0",
        "model.price.output=1000",
        f"model.max_tokens={MAX_TOKENS}",
        "model.rpm=1e9",
    ]
    shape = [f"env.agents={agents}", f"env.spread={spread}", "env.turn_limit=3", "model.retries=30"]
    return [cell for _, cell in compose(["study=tally", "model=hosted_vllm/x", *price, *shape], TOY).cells]


@dataclass
class Provider:
    rng: random.Random
    low: int
    high: int
    fault_rate: float = 0.0
    on_request: object = None
    bill: float = 0.0
    requests: Counter = field(default_factory=Counter)

    async def complete(self, model, request):
        self.requests[request.hash] += 1
        faulty = self.rng.random() < self.fault_rate
        if faulty and self.rng.random() < 0.5:
            return Failure("transient", "refused")
        tokens = random.Random(request.hash).randint(self.low, self.high)
        self.bill += tokens / MAX_TOKENS
        if self.on_request:
            self.on_request()
        for _ in range(self.rng.randrange(8)):
            await asyncio.sleep(0)
        if faulty:
            return Failure("transient", "cut", maybe_billed=True)
        reply = reply_from(call("add", amount=tokens), request, "fake")
        return replace(reply, usage=Usage(10, output_tokens=tokens), cost_usd=tokens / MAX_TOKENS)


class Severable:
    """Once it is cut, calls to an actor fail, but its runs go on in the background like a cut-off node's."""

    def __init__(self, worker):
        self.worker, self.cut = worker, asyncio.Event()

    def __getattr__(self, name):
        async def method(*arguments):
            if not self.cut.is_set():
                return await getattr(self.worker, name)(*arguments)
            raise ConnectionError

        return method

    async def poll(self, messages):
        if self.cut.is_set():
            raise ConnectionError
        letters, cut = asyncio.create_task(self.worker.poll(messages)), asyncio.create_task(self.cut.wait())
        await asyncio.wait([letters, cut], return_when=asyncio.FIRST_COMPLETED)
        cut.cancel()
        if not letters.done():
            raise ConnectionError
        return letters.result()


class Mortal(InProcess):
    time = Hurried(20_000)  # A minute of back-off passes in a few milliseconds.

    def __init__(self, transport):
        super().__init__(Setup((), (), False, {}, ()), 8)
        self.transport, self.actors = transport, []

    def launch(self):
        self.actors.append(Severable(Worker(self.transport, self.time)))
        return LocalHandle(self.actors[-1])

    def cut_off(self, rng):
        self.actors.pop(rng.randrange(len(self.actors))).cut.set()


class Missing(Work):
    def __init__(self, study, missing, done):
        super().__init__(study.cells, len(study.cells) * study.reps, len(done))
        self.study, self.missing, self.paid_for = study, missing, done

    def repetitions(self):
        return self.missing

    def store(self, ended, prepared):
        return self.study.store(ended)


class Study:
    def __init__(self, folder, cells, reps):
        self.folder, self.cells, self.reps = Path(folder), cells, reps
        self.complete = {}

    def sweep(self, provider, cap, max_runs, placement="packed", crash_rate=0.0, backend=None):
        jobs = [
            [Size.of(c).job(RunSpec(c, seed), seed, c.id) for c in self.cells] for seed in range(self.reps)
        ]
        missing = [
            todo for rep in jobs if (todo := [job for job in rep if job.spec.run_id not in self.complete])
        ]
        done = [job.expense for rep in jobs for job in rep if job.spec.run_id in self.complete]
        work = Missing(self, missing, done)
        operations = Operations(budget={"usd": cap}, cluster={"max_runs": max_runs, "placement": placement})
        backend = backend or Mortal(provider.complete)
        with closing(Journal(self.folder / "journal", synced=False)) as journal:
            sweep = Sweep(work, Folder(self.folder), journal, operations, backend, Display(quiet=True))

            def crash():
                if (luck := provider.rng.random()) < crash_rate and backend.actors:
                    backend.cut_off(provider.rng)
                elif luck < 1.3 * crash_rate:
                    sweep.interrupt()
                    sweep.interrupt()

            provider.on_request = crash
            return asyncio.run(sweep.run())

    def store(self, ended):
        for spec, run in ended:
            if run.status == "complete":
                assert spec.run_id not in self.complete
                self.complete[spec.run_id] = (
                    spec.seed,
                    run.table("runs")["cost_usd"][0].as_py(),
                    run.table("events"),
                )
        return {}

    def whole_repetitions_usd(self):
        counts = Counter(seed for seed, _, _ in self.complete.values())
        return sum(usd for seed, usd, _ in self.complete.values() if counts[seed] == len(self.cells))


@settings(seeded, max_examples=int(os.environ.get("MATCHREP_SCHEDULES", 200)))
@given(
    seed=st.integers(0, 2**32),
    caps=st.lists(st.floats(0, 30), min_size=1, max_size=3).map(sorted),
    costs=st.sampled_from([(1, 10), (1, 1000), (400, 600), (1000, 1000)]),
    agents=st.integers(1, 3),
    max_runs=st.integers(1, 8),
    placement=st.sampled_from(["packed", "isolated"]),
    fault_rate=st.sampled_from([0, 0.2, 0.5]),
    crash_rate=st.sampled_from([0, 0.05]),
)
def test_the_bill_never_passes_the_cap_and_no_journaled_reply_is_bought_again(
    seed, caps, costs, agents, max_runs, placement, fault_rate, crash_rate
):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as calm_folder:
        study, provider = (
            Study(folder, cells(agents, 1), 2),
            Provider(random.Random(seed), *costs, fault_rate),
        )
        for cap in caps:
            progress = study.sweep(provider, cap, max_runs, placement, crash_rate).progress
            assert provider.bill <= progress.confirmed_usd + progress.unknown_usd + 1e-9 <= cap + 2e-9

        with closing(Journal(study.folder / "journal")) as journal:
            run_ids = [RunSpec(cell, seed).run_id for cell in study.cells for seed in range(2)]
            stored = {e.request_hash for run_id in run_ids for e in journal.effects(run_id).values()}
        bought = {request: provider.requests[request] for request in stored}
        assert study.sweep(provider, 10_000, max_runs, placement).exit == Exit.COMPLETE
        assert bought == {request: provider.requests[request] for request in stored}
        if not fault_rate and not crash_rate:
            assert abs(provider.bill - study.whole_repetitions_usd()) < 1e-9

        undisturbed = Study(calm_folder, study.cells, 2)
        undisturbed.sweep(Provider(random.Random(0), *costs), 10_000, 4)
        assert study.complete == undisturbed.complete


@settings(seeded, max_examples=30)
@given(
    seed=st.integers(0, 2**32),
    worth=st.floats(10, 13),
    costs=st.sampled_from([(1, 1000), (200, 300), (1000, 1000)]),
    spread=st.sampled_from([0, 1]),
    max_runs=st.sampled_from([1, 5, 64]),
)
def test_most_of_a_cap_ends_up_in_whole_repetitions(seed, worth, costs, spread, max_runs):
    mean_repetition = 2 * 2 * (3 - spread / 2) * sum(costs) / 2 / MAX_TOKENS
    cap = max(worth * mean_repetition, 20 * RESERVATION)
    with tempfile.TemporaryDirectory() as folder:
        study = Study(folder, cells(2, spread), 40)
        outcome = study.sweep(Provider(random.Random(seed), *costs), cap, max_runs)
    assert outcome.exit == Exit.BUDGET
    assert study.whole_repetitions_usd() >= 0.85 * cap
    seeds = sorted({seed for seed, _, _ in study.complete.values()})
    assert seeds == list(range(len(seeds)))
    assert 0.7 < (cap + outcome.shortfall_usd) / (40 * mean_repetition) < 1.3


class Crashing(Mortal):
    """Its actors die when they apply the first reply of a run whose seed is `poisoned`."""

    def __init__(self, transport, poisoned):
        super().__init__(transport)
        self.poisoned = poisoned

    def capacity(self):
        return 2

    def launch(self):
        handle, actor = super().launch(), self.actors[-1]
        deliver = actor.worker.deliver
        poisoned_leases = set()

        async def fragile(messages):
            starts = [m for m in messages if isinstance(m, Start) and m.spec.seed in self.poisoned]
            poisoned_leases.update(start.lease for start in starts)
            if any(start.stored for start in starts):
                actor.cut.set()
            await deliver(messages)

        def post(lease, body, post=actor.worker._post):
            if lease in poisoned_leases and isinstance(body, Reserve) and body.key.endswith("/1"):
                actor.cut.set()
            return post(lease, body)

        actor.worker.deliver, actor.worker._post = fragile, post
        return handle


@pytest.mark.parametrize("seed", range(5))
def test_runs_that_kill_their_actors_take_no_healthy_run_with_them(tmp_path, seed):
    provider, study = Provider(random.Random(seed), 1, 10), Study(tmp_path, cells(2, 0), 8)
    outcome = study.sweep(provider, 10_000, 16, backend=Crashing(provider.complete, {1, 2, 6}))
    assert sorted(seed for seed, _, _ in study.complete.values()) == [0, 0, 3, 3, 4, 4, 5, 5, 7, 7]
    assert outcome.progress.failed == 6
