"""Clears up after an embedded Ray, also when its driver is killed: Ray's agents outlive that by a minute.

It runs as a script of its own, on the standard library alone, and acts when its stdin closes.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def watched_folder(parent: str) -> Iterator[Path]:
    """A new folder. When this process ends, so do Ray's processes that were started in it."""
    folder = Path(tempfile.mkdtemp(prefix="mr", dir=parent)).resolve()
    script = [sys.executable, "-I", "-S", __file__, str(folder)]
    silent = subprocess.DEVNULL
    with subprocess.Popen(
        script, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
    ):
        yield folder


def end_processes_in(folder: Path) -> bool:
    found = False
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() != folder or int(process.name) == os.getpid():
                continue
            command = (process / "cmdline").read_bytes()
            if command.startswith(b"ray::") or bytes(folder) in command:
                os.kill(int(process.name), signal.SIGKILL)
                found = True
    return found


if __name__ == "__main__":
    sys.stdin.read()
    for _ in range(50):
        if not end_processes_in(Path(sys.argv[1])):
            break
        time.sleep(0.1)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
