"""The driver's CPU for each call, with 32 actors on Ray that make up their replies and so leave it the most work."""

import asyncio
import json
import os
import random
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import check_output

from benchmarks.speed.harness import CONF, ROOT, Row
from benchmarks.speed.workload import MAX_TOKENS, TURNS
from pipeline import study
from pipeline.core.records import Reply, ToolCall, Usage
from pipeline.results.store.folder import Folder
from pipeline.results.store.progress import read_progress
from pipeline.runtime.cluster.placement import Embedded
from pipeline.runtime.cluster.runtime import embedded
from pipeline.runtime.worker.actor import Worker

ACTORS, AT_ONCE, WAVES = 32, 1024, 2
REPLY_S = (0.5, 1.5)
ARGUMENTS = '{"item": "nails", "amount": 3}'


async def made_up(model, request) -> Reply:
    """As large as the fake provider's reply, with the whole response in it."""
    await asyncio.sleep(seconds := random.uniform(*REPLY_S))
    call = {
        "id": f"call_{request.turn}",
        "type": "function",
        "function": {"name": "ship", "arguments": ARGUMENTS},
    }
    message, usage = {"role": "assistant", "tool_calls": [call]}, Usage(1900, output_tokens=20)
    return Reply(
        message,
        calls=(ToolCall(call["id"], "ship", ARGUMENTS),),
        usage=usage,
        cost_usd=0.0001,
        latency_s=seconds,
        raw={
            "id": request.hash,
            "choices": [{"message": message, "finish_reason": "tool_calls"}],
            "usage": vars(usage),
        },
    )


class Simulated(Worker):
    def __init__(self) -> None:
        super().__init__(made_up)


class Simulating(Embedded):
    worker_type = Simulated


@contextmanager
def simulated(cluster, setup, actors_per_run):
    with embedded() as ray:
        yield Simulating(ray, cluster, setup.for_other_processes(), actors_per_run)


def measure(out: str) -> dict[str, float]:
    """Over the middle half of the calls, in which a wave of runs ends and is written."""
    samples, calls = [], AT_ONCE * WAVES * TURNS

    def watch() -> None:
        while True:
            progress = read_progress(Folder(out))
            if progress and (not samples or progress.calls != samples[-1][0]):
                samples.append((progress.calls, time.process_time(), time.monotonic()))
            time.sleep(0.1)

    threading.Thread(target=watch, daemon=True).start()
    model = [
        "model=hosted_vllm/none",
        "model.api_base=http://127.0.0.1:9/v1",
        f"model.max_tokens={MAX_TOKENS}",
    ]
    money = ["model.price.input=1", "model.price.output=5", "budget.usd=100000", "allow_warnings=true"]
    size = [f"reps={AT_ONCE * WAVES}", f"cluster.max_runs={AT_ONCE}", f"cluster.max_actors={ACTORS}"]
    overrides = ["study=errands", f"out={out}", *model, *money, *size, "cluster.actor_cpus=0.05"]
    if study.run(overrides, CONF, simulated).exit_status:
        raise SystemExit("The sweep did not complete.")
    first, last = (next(s for s in samples if s[0] >= share * calls) for share in (0.25, 0.75))
    made, cpu, seconds = (b - a for a, b in zip(first, last, strict=True))
    return {"ms": 1000 * cpu / made, "rate": made / seconds}


def rows(scratch: Path) -> Iterator[Row]:
    """In a process of its own, whose CPU is all the driver's."""
    program = "import json, sys; from benchmarks.speed.driver import measure; print(json.dumps(measure(sys.argv[1])))"
    printed = check_output(
        [sys.executable, "-c", program, scratch], env={**os.environ, "PYTHONPATH": str(ROOT)}
    )
    found = json.loads(printed.splitlines()[-1])
    yield Row(
        f"the driver's CPU a call, {ACTORS} simulated actors",
        f"{found['ms']:.2f} ms, at {found['rate']:.0f} calls/s",
        "at most 0.3 ms",
        found["ms"] <= 0.3,
    )
