"""Clears up after an embedded Ray, also when its driver is killed, which some of Ray's processes outlive.

It runs as a script of its own, and acts when its stdin closes.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil


@contextlib.contextmanager
def watched_folder(parent: str) -> Iterator[Path]:
    """A new folder. When this process ends, so do Ray's processes that were started in it."""
    folder = Path(tempfile.mkdtemp(prefix="mr", dir=parent)).resolve()
    script = [sys.executable, "-P", __file__, str(folder)]
    silent = subprocess.DEVNULL
    with subprocess.Popen(
        script, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
    ):
        yield folder


def end_processes_in(folder: Path) -> bool:
    found = False
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.cwd() != str(folder) or process.pid == os.getpid():
                continue
            command = " ".join(process.cmdline())
            if command.startswith("ray::") or str(folder) in command:
                process.kill()
                found = True
    return found


if __name__ == "__main__":
    sys.stdin.read()
    for _ in range(50):
        if not end_processes_in(Path(sys.argv[1])):
            break
        time.sleep(0.1)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
