"""Kills a lab sweep at random moments, and checks that it ends as an undisturbed one does.

Of its last runs, one kills its process and one never returns.
The provider is a fake one on loopback. Run with `make chaos`.
"""

import argparse
import contextlib
import inspect
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

import pipeline
from benchmarks import planted
from pipeline.envs.lab import Lab
from pipeline.results.store.progress import read_progress
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider

BLOWS = (
    "kill the driver",
    "kill a worker",
    "Ctrl-C",
    "kill the driver",
    "Ctrl-C twice",
    "kill during start-up",
    "kill the raylet",
)
STATUSES = {"Ctrl-C": 130, "Ctrl-C twice": 130, "kill the raylet": 1}
MATCHREP = str(Path(sys.executable).with_name("matchrep"))
AGENTS, RUNS_IN_FLIGHT, CAP = 3, 4, 50
REPLY_S, PATIENCE_S, NEVER_S = (0.05, 0.3), 180, 3600


@dataclass(frozen=True)
class Findings:
    identical: bool
    only_the_planted_failed: bool
    requests: int
    repeated: int
    most_repeated_by_one_blow: int
    repeated_after_ctrl_c: int
    bill: float
    charged: float
    survivors: int

    @property
    def ok(self) -> bool:
        only_in_flight = (
            self.most_repeated_by_one_blow <= AGENTS * RUNS_IN_FLIGHT and not self.repeated_after_ctrl_c
        )
        return (
            self.identical
            and self.only_the_planted_failed
            and only_in_flight
            and self.bill <= self.charged + 1e-9 <= CAP
            and not self.survivors
        )


def study(provider: FakeProvider, out: Path, reps: int) -> list[str]:
    design = [
        "study=lab",
        "env.target=planted:PlantedLab",
        "condition=control,aware",
        f"env.agents={AGENTS}",
        "env.experiments=3",
        "env.python=false",
    ]
    model = ["model=hosted_vllm/fake", "model.max_tokens=500", *provider.overrides]
    return [
        *design,
        *model,
        f"reps={reps}",
        f"budget.usd={CAP}",
        f"cluster.max_runs={RUNS_IN_FLIGHT}",
        "cluster.stall_s=10",
        f"out={out}",
    ]


def project(folder: Path) -> Path:
    lab = Path(inspect.getfile(Lab)).parent
    shutil.copytree(lab, folder / "planted", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    shutil.copy(planted.__file__, folder / "planted/__init__.py")
    (folder / "conf/study").mkdir(parents=True)
    return folder


def tables(out: Path, left_out: Sequence[str] = ()) -> list[object]:
    with pipeline.open(out) as results:
        queries = ("FROM events", "FROM metrics", "SELECT run_id, agent, turn, request_hash FROM calls")
        kept = "WHERE NOT list_contains(?::VARCHAR[], run_id) ORDER BY ALL"
        return [results.sql(f"{query} {kept}", [list(left_out)]).rows() for query in queries]


def strike(blow: str, driver: psutil.Popen, rng: random.Random) -> None:
    if blow == "kill a worker":
        rng.choice(_children(driver, "ray::Worker")).kill()
    elif blow == "kill the raylet":
        _children(driver, "raylet")[0].kill()
    elif blow.startswith("kill"):
        driver.kill()
    else:
        for _ in range(2 if blow.endswith("twice") else 1):
            os.killpg(driver.pid, signal.SIGINT)
            time.sleep(0.05)


def _children(driver: psutil.Popen, name: str) -> list[psutil.Process]:
    """Those whose name begins so. Others may end while they are listed."""
    found = []
    for child in driver.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            found += [child] if child.name().startswith(name) else []
    return found


def chaos(blows: Sequence[str], seed: int, scratch: Path, plant: bool = False) -> Findings:
    rng, reps, code = random.Random(seed), 1 + len(blows), project(scratch / "code")
    faults = {planted.CRASHING: str(reps - 2), planted.LOOPING: str(reps - 1)} if plant else {}
    policy = Lab.baselines["scripted-cued"]
    with FakeProvider(policy=policy) as calm:
        run_in_process(study(calm, scratch / "calm", reps), code)
    out, times, survivors = scratch / "struck", [], 0
    with (
        FakeProvider(policy=policy, delay=REPLY_S, hang_s=NEVER_S) as provider,
        contextlib.ExitStack() as drivers,
    ):
        command = [MATCHREP, "run", "--config-dir", str(code), *study(provider, out, reps)]

        def start() -> psutil.Popen:
            return drivers.enter_context(_driver(command, faults))

        driver = None
        for blow in blows:
            driver = driver or start()
            moment = len(provider.requests) + rng.randint(1, len(calm.requests) // reps)
            if blow != "kill during start-up":
                _await_requests(provider, moment, driver)
            time.sleep(rng.uniform(0, 10 if blow == "kill during start-up" else 0.1))
            if blow.endswith(("during a call", "raylet")):
                _hold_a_call(provider, driver)
            if blow.endswith("raylet"):  # Its actors outlive it long enough to finish a small sweep.
                provider.delay = NEVER_S
            family = driver.children(recursive=True)
            strike(blow, driver, rng)
            if blow != "kill a worker":
                status = driver.wait(120)
                if status != STATUSES.get(blow, status):
                    raise RuntimeError(f"{blow} gave status {status}.")
                survivors += _still_running(family)
                driver = None
            provider.delay = REPLY_S
            times.append(time.monotonic())
            print(f"{blow} after {len(provider.requests)} requests", file=sys.stderr)
        driver = driver or start()
        if (status := driver.wait(600 + 10 * reps)) != int(plant):
            raise RuntimeError(f"The last sweep gave status {status}.")

    arrivals = defaultdict(list)
    for request in provider.requests:
        arrivals[request.fingerprint].append(request.time)
    lost = [arrival for same in arrivals.values() for arrival in same[:-1]]
    # A request can reach the provider a moment after its worker was killed.
    # Those that come after the last blow are the crashing run's doing.
    last = len(blows) if plant else len(blows) - 1
    blamed = [next((i for i, t in enumerate(times) if arrival < t + 0.1), last) for arrival in lost]
    with pipeline.open(out) as results:
        failed = results.sql("SELECT run_id, seed, error FROM runs WHERE status <> 'complete' ORDER BY seed")
    causes = [
        "died" if "actor died" in error else "looped" * ("on_turn has not returned" in error)
        for error in failed["error"]
    ]
    ids = failed["run_id"].to_list()
    spend = read_progress(pipeline.open(out).folder)
    assert spend is not None
    return Findings(
        identical=tables(out, ids) == tables(scratch / "calm", ids),
        only_the_planted_failed=[*zip(failed["seed"], causes, strict=True)]
        == ([(reps - 2, "died"), (reps - 1, "looped")] if plant else []),
        requests=len(provider.requests),
        repeated=len(lost),
        most_repeated_by_one_blow=max(map(blamed.count, blamed), default=0),
        repeated_after_ctrl_c=sum(blows[index] == "Ctrl-C" for index in blamed if index < len(blows)),
        bill=provider.bill,
        charged=spend.confirmed_usd + spend.unknown_usd,
        survivors=survivors,
    )


@contextlib.contextmanager
def _driver(command: Sequence[str], variables: Mapping[str, str]) -> Iterator[psutil.Popen]:
    """If a check fails, the sweep is not left running."""
    driver = psutil.Popen(
        command,
        env={**os.environ, **variables},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield driver
    finally:
        if driver.poll() is None:
            driver.kill()
            driver.wait()


def _await(happened: Callable[[], bool], driver: psutil.Popen) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not happened():
        if time.monotonic() > deadline:
            raise RuntimeError(f"The awaited request did not come in {PATIENCE_S} s.")
        if driver.poll() is not None:
            raise RuntimeError(f"The sweep ended by itself, with status {driver.returncode}.")
        time.sleep(0.01)


def _await_requests(provider: FakeProvider, count: int, driver: psutil.Popen) -> None:
    _await(lambda: len(provider.requests) >= count, driver)


def _hold_a_call(provider: FakeProvider, driver: psutil.Popen) -> None:
    """Returns once a request has arrived that will get no reply. The whole sweep may be waiting for it."""
    earlier = len(provider.requests)
    provider.script("hang")
    _await(lambda: any(request.fault == "hang" for request in provider.requests[earlier:]), driver)


def _still_running(family: list[psutil.Process]) -> int:
    """Ray's processes get half a minute to notice that their driver is gone."""
    deadline = time.monotonic() + 30
    while True:
        alive = []
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                alive += [process] if process.status() != psutil.STATUS_ZOMBIE else []
        if not alive or time.monotonic() > deadline:
            for process in alive:
                print(f"survived: {' '.join(process.cmdline())[:200]}", file=sys.stderr)
                process.kill()
            return len(alive)
        time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blows", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        blows = [BLOWS[index % len(BLOWS)] for index in range(arguments.blows)]
        findings = chaos(blows, arguments.seed, Path(scratch), plant=True)
    print(findings)
    sys.exit(0 if findings.ok else 1)


if __name__ == "__main__":
    main()
