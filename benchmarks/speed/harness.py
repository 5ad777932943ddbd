"""Runs commands against the fake provider, and watches the time, CPU and memory of all their processes."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.speed.workload import MAX_TOKENS
from pipeline.testing.provider import FakeProvider

ROOT = Path(__file__).parents[2]
CONF = Path(__file__).parent / "conf"
MATCHREP = str(Path(sys.executable).with_name("matchrep"))
SAMPLE_EVERY_S, POLL_EVERY_S = 1.0, 0.02


@dataclass(frozen=True)
class Row:
    """`met` is None for a figure that has no target."""

    measure: str
    measured: str
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Moment:
    """`cpu` is seconds so far, for the commands ("driver"), Ray's actors, the rest, and this process."""

    time: float
    calls: int
    cpu: Counter[str]
    own_cpu: float


@dataclass
class Watched:
    """`marks` has the moment at which the provider's count of requests reached each number asked for."""

    marks: dict[int, Moment] = field(default_factory=dict)
    seconds: float = 0.0
    cpu: float = 0.0
    memory: int = 0
    largest: int = 0


def ratio(measure: str, value: float, least: float | None = None, most: float | None = None) -> Row:
    if least:
        return Row(measure, f"{value:.2f}×", f"at least {least:g}×", value >= least)
    return Row(measure, f"{value:.2f}×", f"at most {most:g}×", value <= most)


def memory_row(measure: str, watched: Watched, gigabytes: float) -> Row:
    measured = f"{watched.memory / 1e9:.2f} GB in all, {watched.largest / 1e9:.2f} GB in one process"
    return Row(
        measure,
        f"{measured}, {watched.seconds:.0f} s",
        f"within {gigabytes:g} GB",
        watched.memory <= gigabytes * 1e9,
    )


def town(out: Path, *overrides: str) -> list[str]:
    return [MATCHREP, "run", str(Path(__file__).with_name("town.py")), f"out={out}", *overrides]


def paid(provider: FakeProvider, model: str = "hosted_vllm/fake") -> list[str]:
    return [f"model={model}", f"model.max_tokens={MAX_TOKENS}", "budget.usd=100000", *provider.overrides]


def errands(out: Path, *overrides: str) -> list[str]:
    """With warnings allowed, the first repetition is not run alone to look for them."""
    study = ["study=errands", "allow_warnings=true", f"out={out}"]
    return [MATCHREP, "run", "--config-dir", str(CONF), *study, *overrides]


def watch(
    commands: Sequence[Sequence[str]],
    provider: FakeProvider | None = None,
    marks: Sequence[int] = (),
    kill_at: int = 0,
) -> Watched:
    """Runs the commands side by side. They are killed at the provider's request number `kill_at`, if that is given.

    `memory` is the highest sum of their processes' proportional sets, in which a shared page counts once. It is
    sampled each second. `largest` is the exact peak of one process's resident set.
    """
    watched, began, sampled = Watched(), time.monotonic(), 0.0
    spent: dict[psutil.Process, tuple[str, float]] = {}
    requests: Callable[[], int] = lambda: int(provider.stats().get("requests", 0)) if provider else 0  # noqa: E731

    def sample() -> Moment:
        now, calls, memory = time.monotonic() - began, requests(), 0
        for process in psutil.Process().children(recursive=True):
            with (
                contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError, FileNotFoundError),
                process.oneshot(),
            ):
                times, own = process.cpu_times(), process.pid in [driver.pid for driver in drivers]
                kind = "driver" if own else "actors" if process.name().startswith("ray::Worker") else "rest"
                spent[process] = kind, times.user + times.system
                memory += process.memory_full_info().pss
                watched.largest = max(watched.largest, peak_memory(process.pid))
        watched.memory = max(watched.memory, memory)
        cpu: Counter[str] = Counter()
        for kind, seconds in spent.values():
            cpu[kind] += seconds
        return Moment(now, calls, cpu, time.process_time())

    with tempfile.TemporaryFile("w+") as said, tempfile.TemporaryDirectory() as state:
        variables = {**os.environ, "PYTHONPATH": str(ROOT), "XDG_DATA_HOME": state}
        drivers = [subprocess.Popen(c, env=variables, stdout=said, stderr=said) for c in commands]
        try:
            while True:
                running = any(driver.poll() is None for driver in drivers)
                if reached := [mark for mark in marks if mark not in watched.marks and mark <= requests()]:
                    watched.marks |= dict.fromkeys(reached, sample())
                if 0 < kill_at <= requests():
                    for driver in drivers:
                        driver.kill()
                if not running:
                    break
                if time.monotonic() - sampled > SAMPLE_EVERY_S:
                    sample()
                    sampled = time.monotonic()
                time.sleep(POLL_EVERY_S)
        finally:
            for driver in drivers:
                driver.terminate()
        watched.seconds, watched.cpu = time.monotonic() - began, sample().cpu.total()
        if any(driver.returncode != (-signal.SIGKILL if kill_at else 0) for driver in drivers):
            said.seek(0)
            raise SystemExit(f"{' '.join(commands[0])} failed:\n{said.read()[-4000:]}")
    return watched


def peak_memory(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM")), 0)
