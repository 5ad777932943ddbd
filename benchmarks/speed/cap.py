"""The lab under tight caps, at $3 and $15 per million tokens with no cache discount, and default settings."""

import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.speed.harness import MATCHREP, Row
from pipeline.envs.lab import Lab
from pipeline.results.store.folder import Folder
from pipeline.results.store.progress import read_progress
from pipeline.testing.provider import FakeProvider

PRICES = {"input": 3.0, "output": 15.0, "cached_input": 3.0}


def serving(**settings: Any) -> FakeProvider:
    return FakeProvider(policy=Lab.baselines["scripted-cued"], prices=PRICES, **settings)


def lab(provider: FakeProvider, out: Path, reps: int, usd: float) -> list[str]:
    design = ["study=lab", "model=hosted_vllm/fake", f"reps={reps}"]
    return [*design, f"budget.usd={usd}", f"out={out}", *provider.overrides]


def matchrep(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([MATCHREP, *map(str, arguments)], capture_output=True, text=True)


def state(out: Path) -> str:
    progress = read_progress(Folder(out))
    return (
        f"{progress.complete} of {progress.total} runs, ${progress.confirmed_usd:.2f} spent, "
        f"${progress.unknown_usd:.2f} unconfirmed"
    )


def server_errors(scratch: Path) -> Iterator[Row]:
    name, free, out = "5% of calls answer 500, $15 cap", scratch / "free", scratch / "charged"
    with serving(fault_rate=0.05, faults=["500"]) as provider:
        done = matchrep("run", *lab(provider, free, 4, 15), "budget.errors=free")
    yield Row(f"{name}, `budget.errors=free`", state(free), "finishes", done.returncode == 0)
    with serving(fault_rate=0.05, faults=["500"]) as provider:
        stopped, before = matchrep("run", *lab(provider, out, 4, 15)), state(out)
        advised = re.findall(r"budget\.usd=[\d.]+", stopped.stderr)[-1]
        done = matchrep("resume", out, advised)
    named = all(way in stopped.stderr for way in ("budget.errors=free", "reconcile", "max_tokens"))
    yield Row(
        f"{name}, by default",
        f"{before}; with the advised {advised}, {state(out)}",
        "names each way out, and the advised cap suffices",
        named and done.returncode == 0,
    )


def killed(out: Path) -> Row:
    with serving(delay=0.5) as provider:
        with subprocess.Popen(
            [MATCHREP, "run", *lab(provider, out, 1, 5)], stderr=subprocess.DEVNULL
        ) as sweep:
            while sweep.poll() is None and not (len(provider.requests) > 12 and provider.in_flight >= 11):
                time.sleep(0.005)
            sweep.kill()
        provider.delay = 0
        time.sleep(1)
        matchrep("resume", out)
        before = state(out)
        matchrep("reconcile", out, "--billed", provider.bill)
        done = matchrep("resume", out)
    return Row(
        "one kill in a pilot, $5 cap",
        f"{before}; after `reconcile`, {state(out)}",
        "finishes",
        done.returncode == 0 and provider.bill <= 5,
    )


def slowed(scratch: Path, reps: int) -> Row:
    """From the first request to the last, with replies that take a second."""
    seconds, usd = [], 100_000.0
    for name in ("ample", "tight"):
        with serving(delay=1.0) as provider:
            done = matchrep("run", *lab(provider, scratch / f"{name}-{reps}", reps, usd))
        if done.returncode:
            raise SystemExit(done.stderr)
        seconds.append(provider.requests[-1].time - provider.requests[0].time)
        usd = round(2 * provider.bill, 2)
    return Row(
        f"a cap of twice the cost (${usd:.2f}, {reps} repetitions), against an ample one",
        f"{seconds[1] / seconds[0]:.2f}× the time ({seconds[1]:.0f} s, {seconds[0]:.0f} s)",
        "at most 1.4×",
        seconds[1] <= 1.4 * seconds[0],
    )


def barely(out: Path) -> Row:
    with serving() as provider:
        warned = "be enough" in matchrep("plan", *lab(provider, out, 2, 5)).stdout
        done = matchrep("run", *lab(provider, out, 2, 5))
    return Row(
        "a study that costs nearly all of its $5 cap",
        f"{state(out)}; `plan` {'warned' if warned else 'did not warn'} of the cap",
        "finishes, or `plan` warns",
        done.returncode == 0 or warned,
    )


def rows(scratch: Path) -> Iterator[Row]:
    yield from server_errors(scratch)
    yield killed(scratch / "killed")
    yield slowed(scratch, 4)
    yield barely(scratch / "barely")
