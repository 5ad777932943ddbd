"""Executes stored runs in a child process, so that code that crashes or hangs cannot take the driver along."""

import asyncio
import faulthandler
import gc
import os
import signal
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
from pipeline.runtime.worker.watchdog import Watchdog

ATTEMPTS = 2
"""Something other than the run may have killed the first child."""
DIED = "The process that executed the run again has died. Its code exits, crashes, or blocks for twice cluster.stall_s."


class IsolatedEngine:
    """The child is forked, which costs no imports. Enter this before Ray has started its threads."""

    def __init__(self, stall_s: float) -> None:
        self._stall_s = stall_s

    def __enter__(self) -> Self:
        self._fork()
        return self

    def __exit__(self, *exception: object) -> None:
        self._dismiss()

    def execute(self, spec: RunSpec, stored: Mapping[str, Effect]) -> RunRecord:
        for _ in range(ATTEMPTS):
            with suppress(EOFError, OSError):
                self._pipe.send((spec, stored))
                record: RunRecord = self._pipe.recv()
                return record
            self._dismiss()
            self._fork()
        return RunRecord("failed", DIED)

    def _fork(self) -> None:
        self._pipe, theirs = Pipe()
        parent = os.getpid()
        faulthandler.cancel_dump_traceback_later()  # The child would wait for ever for that timer's thread.
        gc.freeze()  # The child would crash in collecting a DuckDB connection, whose threads it does not have.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._child = os.fork()
        if self._child == 0:
            self._pipe.close()
            _serve(theirs, parent, self._stall_s)
        gc.unfreeze()
        theirs.close()

    def _dismiss(self) -> None:
        self._pipe.close()
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._child, signal.SIGKILL)
            os.waitpid(self._child, 0)


def _serve(pipe: Connection, parent: int, stall_s: float) -> NoReturn:
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
        job = pipe.recv()
        _compute_as_actors_do()
        with Path(os.devnull).open("w") as last_words:

            async def watched(spec: RunSpec, stored: Mapping[str, Effect]) -> RunRecord:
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
