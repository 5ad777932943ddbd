"""Executes stored runs in a child process, so that code that crashes or hangs cannot take the driver along."""

import asyncio
import faulthandler
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn, Self

from pipeline.core.records import Effect, RunRecord
from pipeline.core.rerun import rerun
from pipeline.core.spec import RunSpec
from pipeline.runtime.cluster.placement import SINGLE_THREADED
from pipeline.runtime.worker.setup import Setup
from pipeline.runtime.worker.watchdog import Watchdog

FORKS = sys.platform == "linux"
"""A fork costs no imports. On macOS, system libraries crash in one."""

ATTEMPTS = 2
"""Something other than the run may have killed the first child."""
DIED = "The process that executed the run again has died. Its code exits, crashes, or blocks for twice cluster.stall_s."


class IsolatedEngine:
    """Enter this before Ray has started its threads."""

    def __init__(self, stall_s: float) -> None:
        self._stall_s = stall_s

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._dismiss()

    def execute(self, spec: RunSpec, stored: Mapping[str, Effect]) -> RunRecord:
        for _ in range(ATTEMPTS):
            with suppress(EOFError, OSError):
                self._pipe.send((None if FORKS else _setup_for(spec), spec, stored))
                record: RunRecord = self._pipe.recv()
                return record
            self._dismiss()
            self._start()
        return RunRecord("failed", DIED)

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._child = self._forked(theirs) if FORKS else self._spawned(theirs)

    def _spawned(self, theirs: Connection) -> int:
        """Not by multiprocessing, which would run the user's main script again."""
        os.set_inheritable(theirs.fileno(), True)
        arguments = map(str, (theirs.fileno(), os.getpid(), self._stall_s))
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        return os.posix_spawn(sys.executable, [sys.executable, "-P", "-m", __name__, *arguments], variables)

    def _forked(self, theirs: Connection) -> int:
        parent = os.getpid()
        faulthandler.cancel_dump_traceback_later()  # The child would wait for ever for that timer's thread.
        gc.freeze()  # The child would crash in collecting a DuckDB connection, whose threads it does not have.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child == 0:
            self._pipe.close()
            _serve(theirs, parent, self._stall_s)
        gc.unfreeze()
        return child

    def _dismiss(self) -> None:
        self._pipe.close()
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._child, signal.SIGKILL)
            os.waitpid(self._child, 0)


def _setup_for(spec: RunSpec) -> Setup:
    """What a child that was not forked lacks: where the code is, a class that has no file, and the names of keys."""
    models = tuple(spec.cell.models.values())
    setup = Setup((spec.cell.target,), models, False, {}, tuple(sys.path), str(Path.cwd()), watched=True)
    return setup.for_other_processes()


def _serve(pipe: Connection, parent: int, stall_s: float) -> NoReturn:
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
        job = pipe.recv()
        _compute_as_actors_do()
        with Path(os.devnull).open("w") as last_words:

            async def watched(setup: Setup | None, spec: RunSpec, stored: Mapping[str, Effect]) -> RunRecord:
                if setup and (problem := setup.apply()):
                    return RunRecord("failed", problem)
                with Watchdog(stall_s, last_words):
                    return await rerun(spec, stored, stall_s=stall_s)

            while True:
                pipe.send(asyncio.run(watched(*job)))
                job = pipe.recv()
    finally:
        os._exit(0)


def _end_with(parent: int) -> None:
    """The child shares the driver's lock on the folder, so it must not outlive it."""
    while os.getppid() == parent:
        threading.Event().wait(0.2)
    os._exit(0)


def _compute_as_actors_do() -> None:
    from threadpoolctl import threadpool_limits

    os.environ.update(SINGLE_THREADED)
    threadpool_limits(1)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), int(sys.argv[2]), float(sys.argv[3]))
