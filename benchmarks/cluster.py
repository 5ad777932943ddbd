"""A sweep on a head and two workers, of which one is killed while another joins. Run with `make cluster`.

The machines are namespaces of this one, and the provider is a fake. The first sweep has a cap that is too
low for the study, and a second one finishes it. The rows must equal those of a single machine.
"""

import argparse
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.chaos import tables
from benchmarks.testbed import MISSING, Machine, Testbed, machines, wait_for
from pipeline.core.scripted import Policy
from pipeline.envs.lab import Lab
from pipeline.results.store.folder import Folder
from pipeline.results.store.progress import read_progress
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider

CAP_SHARE = 0.8
LAB = ("study=lab", "condition=control,aware", "env.agents=3", "env.experiments=3", "env.python=false")
MODEL = ("model=hosted_vllm/fake", "model.api_key_env=OPENAI_API_KEY")
"""It is called without LiteLLM, which each new actor would take seconds to import."""


@dataclass(frozen=True)
class ClusterFindings:
    runs: int
    identical: bool
    statuses: tuple[int, int]
    cap: float
    bill_under_cap: float
    charged_under_cap: float
    requests: dict[str, int]
    repeated: int
    files_with_the_key: list[str]
    seconds: float

    @property
    def ok(self) -> bool:
        held = (
            self.statuses == (3, 0)
            and self.bill_under_cap <= self.charged_under_cap + 1e-9 <= self.cap + 1e-9
        )
        return self.identical and held and all(self.requests.values()) and not self.files_with_the_key


def remote_model(testbed: Testbed, provider: FakeProvider, model: Sequence[str] = MODEL) -> list[str]:
    """The overrides that point the testbed's machines at a provider on our loopback."""
    prices = [override for override in provider.overrides if override.startswith("model.price")]
    return [*model, f"model.api_base=http://{testbed.expose(provider.port)}/v1", *prices]


def files_holding(secret: str, folder: Path) -> list[str]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return [str(file.relative_to(folder)) for file in files if secret.encode() in file.read_bytes()]


def upheaval(
    testbed: Testbed,
    head: Machine,
    start_worker: Callable[[str], Machine],
    study: Sequence[str],
    *,
    policy: Policy | None = None,
    config_dir: Path | None = None,
) -> ClusterFindings:
    """A `config_dir` must be on the head too, under its own name. The sweep's messages go to sweep.log there."""
    doomed, steady = start_worker("doomed"), start_worker("steady")
    with FakeProvider(policy=policy) as calm:
        alone = [*study, MODEL[0], *calm.overrides, "budget.usd=1000", "cluster.actor_resources={}"]
        with run_in_process([*alone, f"out={testbed.root / 'alone'}"], config_dir) as results:
            runs = results.sql("SELECT count(*) FROM runs WHERE status = 'complete'").item()
    doomed.node_is_up(), steady.node_is_up()
    cap, key, began = round(CAP_SHARE * calm.bill, 6), f"sk-{secrets.token_hex(16)}", time.monotonic()
    with (
        FakeProvider(policy=policy, api_key=key, delay=(0.05, 0.3)) as provider,
        (head.disk / "sweep.log").open("w") as log,
    ):
        conf = ["--config-dir", config_dir.name] if config_dir else []
        command = ["matchrep", "run", *conf, *study, *remote_model(testbed, provider), "out=out"]

        def sweep(usd: float) -> subprocess.Popen:
            where = f"cluster.address={head.ip}:6379"
            return head.start(
                *command,
                where,
                f"budget.usd={usd}",
                variables={"OPENAI_API_KEY": key},
                stdout=log,
                stderr=log,
            )

        def until(condition: Callable[[], object], what: str) -> None:
            wait_for(lambda: condition() or driver.poll() is not None, what)
            if not condition():
                raise RuntimeError(f"The sweep ended before {what}:\n{(head.disk / 'sweep.log').read_text()}")

        driver = sweep(cap)
        until(
            lambda: provider.bill > 0.2 * cap and testbed.callers[doomed.ip], "a fifth of the cap was spent"
        )
        # With replies held back, the kill catches a call, and nothing is spent while the new node starts.
        testbed.holding.add(doomed.ip)
        until(lambda: testbed.held[doomed.ip], "the kill")
        testbed.holding.add(steady.ip)
        doomed.kill()
        late = start_worker("late").node_is_up()
        brisk, joined = provider.delay, time.monotonic()

        def has_work() -> int:
            # Replies get ever slower, so that however long its actor takes, at most 15 rounds of calls pass.
            provider.delay = 3 + (time.monotonic() - joined) / 4
            testbed.holding.clear()
            return testbed.callers[late.ip]

        until(has_work, "the new node had work")
        provider.delay = brisk
        stopped, bill, spend = driver.wait(1800), provider.bill, read_progress(Folder(head.disk / "out"))
        finished = sweep(2 * calm.bill).wait(1800)
    return ClusterFindings(
        runs=runs,
        identical=tables(head.disk / "out") == tables(testbed.root / "alone"),
        statuses=(stopped, finished),
        cap=cap,
        bill_under_cap=bill,
        charged_under_cap=spend.confirmed_usd + spend.unknown_usd,
        requests={machine.name: testbed.callers[machine.ip] for machine in (doomed, steady, late)},
        repeated=len(provider.requests) - len(calm.requests),
        files_with_the_key=files_holding(key, testbed.root / "disks"),
        seconds=round(time.monotonic() - began),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reps", type=int, default=150, help="Each has two runs.")
    reps = parser.parse_args().reps
    if MISSING:
        sys.exit(f"This {MISSING}.")
    with machines() as testbed:
        head = testbed.machine("head").start_node(cpus=0).node_is_up()
        findings = upheaval(
            testbed,
            head,
            lambda name: testbed.machine(name).start_node(f"--join={head.ip}:6379", cpus=1),
            [*LAB, "model.max_tokens=500", f"reps={reps}", "cluster.max_runs=12"],
            policy=Lab.baselines["scripted-cued"],
        )
        print((head.disk / "sweep.log").read_text(), file=sys.stderr)
    print(findings)
    sys.exit(0 if findings.ok and findings.runs == 2 * reps else 1)


if __name__ == "__main__":
    main()
