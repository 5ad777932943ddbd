"""Ends the processes that a run's code starts, when the run ends or the process that holds it is killed.

Each gets a process group of its own, so that whatever it starts in turn ends with it. This file also runs as a
script, on the standard library alone: it is told the groups, and ends them when its stdin closes.
"""

import functools
import os
import signal
import subprocess
import sys
from contextlib import suppress
from contextvars import Context, ContextVar
from typing import IO, Any

started: ContextVar[list[subprocess.Popen[Any]] | None] = ContextVar("started", default=None)
"""Where this is set, each new process is added to it."""


@functools.cache
def watch_popen() -> None:
    """asyncio and most libraries start their processes through `subprocess.Popen`, which has no hook for this."""
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def watched(process: subprocess.Popen[Any], *arguments: Any, **options: Any) -> None:
        processes = started.get()
        if processes is not None and options.get("process_group") is None:
            options["start_new_session"] = True
        start(process, *arguments, **options)
        if processes is not None:
            processes.append(process)
            _tell_guard(process.pid)

    subprocess.Popen.__init__ = watched  # type: ignore[method-assign,assignment]


def end_all(processes: list[subprocess.Popen[Any]]) -> None:
    for process in processes:
        # The number of a process that has been waited for may belong to another by now.
        if process.returncode is None or not _exists(process.pid):
            _end_group(process.pid)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        _tell_guard(-process.pid)


def _exists(pid: int) -> bool:
    with suppress(ProcessLookupError):
        os.getpgid(pid)
        return True
    return False


def _end_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _tell_guard(group: int) -> None:
    """A negative number takes a group back."""
    with suppress(OSError):
        _guard().write(b"%d\n" % group)


@functools.cache
def _guard() -> IO[bytes]:
    script, silent = [sys.executable, "-I", "-S", __file__], subprocess.DEVNULL
    guard = Context().run(
        subprocess.Popen,
        script,
        0,
        stdin=subprocess.PIPE,
        stdout=silent,
        stderr=silent,
        start_new_session=True,
    )
    assert guard.stdin
    return guard.stdin


if __name__ == "__main__":
    groups = set[int]()
    for number in map(int, sys.stdin):
        if number > 0:
            groups.add(number)
        else:
            groups.discard(-number)
    for number in groups:
        _end_group(number)
