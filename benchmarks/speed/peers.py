"""One workload through matchrep, Inspect AI, a bare LiteLLM loop and a bare HTTP client."""

import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.harness import ROOT, Row, errands, paid, ratio, watch
from benchmarks.speed.workload import TURNS
from pipeline.testing.provider import FakeProvider

AT_ONCE, WAVES = 40, 4
INSPECT_VERSION = "0.3.285"
INSPECT_PYTHON = ROOT / ".venv" / "inspect" / "bin" / "python"

Commands = Callable[[FakeProvider], Sequence[Sequence[str]]]


@dataclass(frozen=True)
class Figures:
    """`rate`, `cpu_ms` and `provider_ms` are those of the steady state."""

    rate: float
    cpu_ms: Counter[str]
    provider_ms: float
    start_up_s: float
    whole_s: float
    whole_cpu_s: float
    tokens_per_call: float

    def __str__(self) -> str:
        return (
            f"{self.rate:.0f} calls/s, {self.cpu_ms.total():.1f} ms CPU a call (provider {self.provider_ms:.1f}); "
            f"start-up {self.start_up_s:.1f} s; in all {self.whole_s:.0f} s and {self.whole_cpu_s:.0f} s CPU; "
            f"{self.tokens_per_call:.0f} tokens a call"
        )


def install_inspect() -> None:
    uv = str(Path(sys.executable).with_name("uv"))
    if not INSPECT_PYTHON.exists():
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, INSPECT_PYTHON.parents[1]], check=True)
    # This version of Inspect AI cannot import the later releases of agent-client-protocol.
    wanted = [f"inspect-ai=={INSPECT_VERSION}", "openai<4", "agent-client-protocol<0.13"]
    subprocess.run(
        [uv, "pip", "install", "-q", "--python", INSPECT_PYTHON, "--compile-bytecode", *wanted], check=True
    )


def client(module: str, processes: int, conversations: int, *flags: str) -> Commands:
    python = INSPECT_PYTHON if module == "inspect_eval" else sys.executable
    each, at_once = conversations // processes, AT_ONCE // processes
    program = [str(python), "-m", f"benchmarks.speed.clients.{module}"]
    return lambda provider: [
        [*program, provider.url, str(index * each), str(each), str(at_once), *flags]
        for index in range(processes)
    ]


def measure(commands: Commands, conversations: int) -> Figures:
    """The steady state is the middle half of the calls: whole waves, with what is written between them."""
    calls = conversations * TURNS
    with FakeProvider(keep_log=False) as provider:
        watched = watch(commands(provider), provider, [1, calls // 4, 3 * calls // 4])
    stats = provider.stats()
    if not stats["requests"] == stats["status_200"] == calls:
        raise SystemExit(f"The workload is {calls} calls, and the provider saw {stats}.")
    start, end = watched.marks[calls // 4], watched.marks[3 * calls // 4]
    made = end.calls - start.calls
    return Figures(
        rate=made / (end.time - start.time),
        cpu_ms=Counter({kind: 1000 * seconds / made for kind, seconds in (end.cpu - start.cpu).items()}),
        provider_ms=1000 * (end.own_cpu - start.own_cpu) / made,
        start_up_s=watched.marks[1].time,
        whole_s=watched.seconds,
        whole_cpu_s=watched.cpu,
        tokens_per_call=stats["input_tokens"] / calls,
    )


def matchrep(out: Path, conversations: int, model: str) -> Commands:
    size = [f"reps={conversations}", f"cluster.max_runs={AT_ONCE}", "cluster.max_actors=2"]
    return lambda provider: [errands(out, *size, *paid(provider, model))]


def rows(scratch: Path, conversations: int = AT_ONCE * WAVES) -> Iterator[Row]:
    install_inspect()
    contenders = {
        "matchrep, own server": matchrep(scratch / "direct", conversations, "hosted_vllm/fake"),
        "matchrep, through LiteLLM": matchrep(scratch / "litellm", conversations, "openai/fake"),
        "Inspect AI": client("inspect_eval", 1, conversations),
        "Inspect AI, split by hand over 2 processes": client("inspect_eval", 2, conversations),
        "bare LiteLLM, 2 processes": client("bare_litellm", 2, conversations),
        "bare LiteLLM with matchrep's shortcuts, 2 processes": client(
            "bare_litellm", 2, conversations, "--lean"
        ),
        "bare aiohttp": client("bare_http", 1, conversations),
    }
    found = []
    for name, commands in contenders.items():
        found.append(figures := measure(commands, conversations))
        parts = ", ".join(f"{kind} {ms:.2f} ms" for kind, ms in figures.cpu_ms.items())
        yield Row(name, f"{figures} ({parts})" if name.startswith("matchrep") else str(figures))
    direct, hosted, inspect, split, litellm, _, _ = found
    yield ratio("calls a second, own server, against Inspect AI", direct.rate / inspect.rate, least=8)
    yield ratio("the same against two processes of it", direct.rate / split.rate, least=4)
    yield ratio("calls a second through LiteLLM, against Inspect AI", hosted.rate / inspect.rate, least=3.6)
    yield ratio("start-up, own server, against Inspect AI", direct.start_up_s / inspect.start_up_s, most=1.5)
    yield ratio(
        "CPU a call through LiteLLM, against the bare LiteLLM loop",
        hosted.cpu_ms.total() / litellm.cpu_ms.total(),
        most=1.2,
    )
