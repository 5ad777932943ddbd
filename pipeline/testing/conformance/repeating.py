"""Does a run give the same record when it is executed again, here and in another process?"""

import asyncio
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pipeline.core.environment import EnvironmentType
from pipeline.core.records import RunRecord
from pipeline.core.rerun import Recording, rerun
from pipeline.core.spec import RunSpec
from pipeline.testing.simulation import Simulation

HASH_SEEDS = (1, 2)


def on_same_replies(game: Simulation, environment: EnvironmentType, spec: RunSpec) -> RunRecord:
    """Executes a game again, with another class or spec if need be, and whatever it now asks for."""
    return asyncio.run(
        rerun(spec, Recording.of(game.spec, game.record).by_key(), environment, any_request=True)
    )


def differences(game: Simulation, again: RunRecord) -> list[str]:
    if difference := _difference(game, again):
        return [
            "Not repeatable: look for state that outlives a run, such as a class attribute, a global or a "
            f"generator made on import. {difference}"
        ]
    return []


def _difference(game: Simulation, again: RunRecord) -> str | None:
    found = Recording.of(game.spec, game.record).difference(again)
    return found.describe(f"Seed {game.spec.seed}") if found else None


def in_other_processes(games: Sequence[Simulation]) -> list[str]:
    """Python orders sets of strings by a hash that differs in every process, and so on every worker."""
    kind = games[0].environment
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if file is None or kind.__module__ == "__main__" or "<locals>" in kind.__qualname__:
        warnings.warn(
            f"No other process can import {kind.__qualname__}, so it was not checked for the order of sets. "
            "Define it at the top level of a module.",
            stacklevel=3,
        )
        return []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        job = Path(folder, "job")
        runs = [(game.spec, Recording.of(game.spec, game.record).by_key()) for game in games]
        job.write_bytes(pickle.dumps(((kind.__module__, file, kind.__qualname__), runs)))
        executions = list(pool.map(lambda hash_seed: _execute(job, hash_seed), HASH_SEEDS))
    for records in executions:
        for game, record in zip(games, records, strict=True):
            if difference := _difference(game, record):
                return [
                    "Not repeatable in another process: sort sets before using their order, and use no "
                    f"hash(), id(), or clock read on import. {difference}"
                ]
    return []


def _execute(job: Path, hash_seed: int) -> list[RunRecord]:
    result = job.with_name(f"result-{hash_seed}")
    variables = {**os.environ, "PYTHONHASHSEED": str(hash_seed), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", str(Path(__file__).with_name("elsewhere.py")), str(job), str(result)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        raise AssertionError(f"The environment cannot be loaded in another process:\n{done.stderr}")
    records: list[RunRecord] = pickle.loads(result.read_bytes())
    return records
