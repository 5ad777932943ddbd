"""Many agents in one run: spawning them, all hearing each other, and a naming game that is killed on its way."""

import time
import urllib.request
from collections.abc import Iterator
from http.cookiejar import CookieJar
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

import pipeline
from benchmarks.speed.harness import MATCHREP, Row, memory_row, paid, peak_memory, ratio, town, watch
from benchmarks.speed.town import Town
from pipeline.envs.naming import Naming
from pipeline.runtime.worker.actor import MOST_CALLS
from pipeline.testing import simulate
from pipeline.testing.provider import FakeProvider


class Gathering(Town):
    async def play(self):
        for number in range(self.settings.agents):
            self.spawn(f"citizen{number}", "You are a citizen.")


def spawning(agents: int) -> float:
    """The least CPU time of three tries."""
    seconds = []
    for _ in range(3):
        began = time.process_time()
        simulate(Gathering, "scripted-speaker", agents=agents)
        seconds.append(time.process_time() - began)
    return min(seconds)


def rows(scratch: Path) -> Iterator[Row]:
    few, many = spawning(1000), spawning(10_000)
    yield Row("spawning 1,000 and 10,000 agents, undeclared", f"{few:.2f} s and {many:.2f} s")
    yield ratio("the same, the one against the other", many / few, most=12)
    for name, itself in (("one text", True), ("each a text of its own", False)):
        design = ["env.agents=2000", "env.rounds=1", f"env.hears_itself={itself}", "reps=1"]
        yield memory_row(f"2,000 agents hear each other, {name}", watch([town(scratch / name, *design)]), 1)
    yield from naming(scratch / "naming")


def naming(out: Path, agents: int = 10_000, rounds: int = 10) -> Iterator[Row]:
    calls = agents * rounds
    with FakeProvider(policy=Naming.baselines["scripted-imitator"], keep_log=False) as provider:
        design = [
            "study=naming",
            "condition=fresh",
            "mix.treated=0",
            f"env.agents={agents}",
            f"env.rounds={rounds}",
            "reps=1",
        ]
        killed = watch(
            [[MATCHREP, "run", *design, f"out={out}", *paid(provider)]], provider, kill_at=calls // 3
        )
        resumed = watch([[MATCHREP, "resume", str(out)]])
        again = int(provider.stats()["requests"]) - calls
    with pipeline.open(out) as results:
        run_id, stored = results.sql("SELECT run_id, calls FROM runs WHERE status = 'complete'").row()
    if stored != calls:
        raise SystemExit(f"The game is {calls} calls, and {stored} were stored.")
    name = f"a naming game of {agents:,} agents and {rounds} rounds"
    yield memory_row(f"{name}, until a kill", killed, 3)
    yield memory_row("the same, resumed", resumed, 3)
    yield Row("calls that were bought again", f"{again:,}", "those in flight", again <= MOST_CALLS)
    yield Row("its page in the viewer", page(out, f"run?id={run_id}"))


def page(out: Path, path: str) -> str:
    with Popen([MATCHREP, "view", str(out), "--port", "0"], stdout=PIPE, stderr=STDOUT, text=True) as viewer:
        try:
            address = next(
                word for line in viewer.stdout for word in line.split() if word.startswith("http://")
            )
            browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(CookieJar()))
            browser.open(address).close()
            began = time.monotonic()
            with browser.open(f"{address.partition('/?')[0]}/{path}") as response:
                size = len(response.read())
            memory = peak_memory(viewer.pid)
            return f"{time.monotonic() - began:.1f} s, {size / 1e3:.0f} kB, {memory / 1e9:.2f} GB"
        finally:
            viewer.terminate()
