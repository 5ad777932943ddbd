"""Compares expressions in a helper process, so that none can stall or exhaust this one.

The helper starts when it is first needed, ends with its parent, and inherits no API keys. Its limit is on CPU
time, so waiting on a busy machine does not count. An answer of over 2,000 characters is not read.
"""

import atexit
import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

CPU_SECONDS = 5.0
SILENT_SECONDS = 600.0
PROGRAM = Path(__file__).with_name("algebra_helper.py")

_PASSED_ON = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE")
# The expression's doing: out of CPU time, stack or memory. Any other ending is the machine's.
_EXHAUSTED = (-signal.SIGPROF, -signal.SIGSEGV, -signal.SIGABRT)


class GraderFailure(RuntimeError):
    """The helper process does not work, so there is no grade."""


@dataclass(frozen=True)
class Equivalence:
    equal: bool
    key_value: Fraction | None
    given_value: Fraction | None


class AlgebraProcess:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def compare(self, key: str, given: str) -> Equivalence | None:
        """None if the comparison needs more than its limits allow."""
        with self._lock:
            for _ in range(2):
                try:
                    line = self._ask(json.dumps([key, given, CPU_SECONDS]))
                except BaseException:
                    self.stop()  # or its late reply would answer the next request
                    raise
                if line:
                    equal, *values = json.loads(line)
                    return Equivalence(equal, *(Fraction(value) if value else None for value in values))
                if (status := self.stop()) in _EXHAUSTED:
                    return None
        raise GraderFailure(f"The process that grades mathematics ended twice, with status {status}.")

    def stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        process.kill()
        with suppress(BrokenPipeError), process:
            pass  # leaving the block closes the pipes
        return process.wait()

    def _ask(self, request: str) -> bytes:
        if self._process is None:
            self._start()
        assert self._process and self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(request.encode() + b"\n")
            self._process.stdin.flush()
        return self._read()

    def _read(self) -> bytes:
        assert self._process and self._process.stdout
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ)
            if not selector.select(SILENT_SECONDS):
                raise GraderFailure(
                    f"The process that grades mathematics was silent for {SILENT_SECONDS:g} s."
                )
        return self._process.stdout.readline()

    def _start(self) -> None:
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        environment |= {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "PYTHONHASHSEED": "0"}
        with tempfile.TemporaryFile() as errors:
            try:
                # In an empty context, since it serves every run and must not end with the one that asks first.
                self._process = Context().run(
                    subprocess.Popen,
                    [sys.executable, "-P", str(PROGRAM)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    env=environment,
                    start_new_session=True,  # Ctrl-C is for the parent, whose end closes the helper's input
                )
            except OSError as error:
                raise GraderFailure(f"The process that grades mathematics did not start: {error}") from error
            if self._read() != b"ready\n":
                errors.seek(0)
                reason = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise GraderFailure(
                    f"The process that grades mathematics did not start: {reason}\n"
                    "Check its library with: pip install 'math-verify[antlr4_9_3]'"
                )


_HELPER = AlgebraProcess()
atexit.register(_HELPER.stop)
os.register_at_fork(after_in_child=_HELPER.forget)


@lru_cache(maxsize=20_000)
def equivalence(key: str, given: str) -> Equivalence | None:
    """What Math-Verify makes of two LaTeX expressions. None if it ran out of CPU time or memory."""
    return _HELPER.compare(key, given)
