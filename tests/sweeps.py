"""Shared by the tests that run whole sweeps."""

import subprocess
import sys
from pathlib import Path

from pipeline import study
from pipeline.runtime.cluster.backend import in_process
from pipeline.runtime.worker.real_time import RealTime
from pipeline.testing import run_in_process

TOY = Path(__file__).parent / "toy"
MATCHREP = str(Path(sys.executable).with_name("matchrep"))


class Hurried(RealTime):
    def __init__(self, speed):
        self.speed = speed

    def now(self):
        return super().now() * self.speed

    async def wait(self, event, seconds):
        await super().wait(event, seconds / self.speed)


def tally(out, *overrides, config_dir=TOY):
    return run_in_process(["study=tally", f"out={out}", *overrides], config_dir)


def resume(out, *overrides):
    return study.resume(out, overrides, launcher=in_process)


def paid(provider, usd=10):
    return ["model=openai/fake", "model.max_tokens=200", f"budget.usd={usd}", *provider.overrides]


def matchrep(*arguments, **options):
    return subprocess.run([MATCHREP, *map(str, arguments)], capture_output=True, text=True, **options)


def rows(results):
    return [results.sql(f"FROM {table} ORDER BY ALL").rows() for table in ("events", "metrics")]


def one(results, query):
    return results.sql(query).item()
