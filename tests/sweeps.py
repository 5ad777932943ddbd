"""Shared by the tests that run whole sweeps."""

import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq

from pipeline.judging import whole_study
from pipeline.runtime.cluster.backend import InProcess, in_process
from pipeline.runtime.sweep.loop import Sweep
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


@contextmanager
def hurried(cluster, setup, actors_per_run):
    backend = InProcess(setup, 2 * actors_per_run)
    backend.time = Hurried(50)
    yield backend


@contextmanager
def aborted_when(monkeypatch, condition):
    """Ends the driver at once, as a kill does, with no step after the moment."""
    step = Sweep._step
    with monkeypatch.context() as patch:
        patch.setattr(Sweep, "_step", lambda self: None if condition() else min(step(self) or 0, 1))
        yield


def tally(out, *overrides, config_dir=TOY):
    return run_in_process(["study=tally", f"out={out}", *overrides], config_dir)


def resume(out, *overrides):
    return whole_study.resume(out, overrides, launcher=in_process)


def paid(provider, usd=10):
    return ["model=openai/fake", "model.max_tokens=200", f"budget.usd={usd}", *provider.overrides]


def matchrep(*arguments, **options):
    return subprocess.run([MATCHREP, *map(str, arguments)], capture_output=True, text=True, **options)


def rows(results):
    return [results.sql(f"FROM {table} ORDER BY ALL").rows() for table in ("events", "metrics")]


def one(results, query):
    return results.sql(query).item()


def everything_in(folder):
    """The contents of all files, as one text."""
    texts = []
    for file in filter(lambda path: path.is_file(), folder.rglob("*")):
        if file.suffix == ".parquet":
            texts.append(str(pq.read_table(file).to_pydict()))
        elif file.suffix == ".zip":
            texts += [zipfile.ZipFile(file).read(name).decode() for name in zipfile.ZipFile(file).namelist()]
        else:
            texts.append(file.read_text(errors="replace"))
    return "\n".join(texts)
