"""Starts one sandbox for each piece of code."""

import asyncio
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from pipeline.core.errors import RunFailed
from pipeline.core.records import CodeRequest, CodeResult
from pipeline.sandbox.limits import Limits
from pipeline.sandbox.runtime import LIBRARIES, PACKAGES, PREFIX, PYTHON, runtime_mounts
from pipeline.sandbox.syscalls import ARCHITECTURES, seccomp_filter

DEFAULT_LIMITS = Limits()
AT_ONCE = min(4, os.cpu_count() or 1)
GRACE_SECONDS = 60
HOME, SCRATCH = "/home/agent", "/tmp"
SCRIPT, SUPERVISOR = f"{PREFIX}/code/main.py", f"{PREFIX}/bin/supervisor.py"
RESERVED = ("python", "home", "tmp", "dev", "lib", "lib64")
ENVIRONMENT = {
    "HOME": HOME,
    "USER": "agent",
    "LD_LIBRARY_PATH": LIBRARIES,
    "PYTHONHOME": PREFIX,
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONNOUSERSITE": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "JOBLIB_MULTIPROCESSING": "0",
    "MALLOC_ARENA_MAX": "1",
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}

_REMEDIES = (
    ("Unknown option", "It needs bubblewrap 0.7 or later."),
    (
        "uid map|RTM_NEW(ADDR|LINK)",
        "AppArmor forbids its user namespace, as on Ubuntu 24.04. Give bwrap a profile that allows `userns`, as "
        "docs/environments.md shows, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.",
    ),
    (
        "namespace|Operation not permitted|Permission denied",
        "It needs the right to make user namespaces. Start Docker with `--security-opt seccomp=unconfined "
        "--security-opt apparmor=unconfined`. On a host, `sysctl user.max_user_namespaces` must be above 0.",
    ),
)

# These threads outlive their sandboxes, which matters: --die-with-parent watches the starting thread.
_pool = ThreadPoolExecutor(AT_ONCE, "sandbox")


async def run_code(request: CodeRequest, limits: Limits = DEFAULT_LIMITS) -> CodeResult:
    """Whatever the code does is a result. RunFailed means that the sandbox itself broke."""
    abandoned = threading.Event()
    try:
        return await asyncio.wrap_future(_pool.submit(_run, request, limits, abandoned))
    finally:
        abandoned.set()


def run_now(request: CodeRequest, limits: Limits = DEFAULT_LIMITS) -> CodeResult:
    """Like `run_code`, outside any run."""
    return _run(request, limits, threading.Event())


@cache
def problem() -> str | None:
    """Why the sandbox cannot start on this machine, or None if it can."""
    try:
        output = run_now(CodeRequest("import numpy; print('ready')")).output
    except RunFailed as reason:
        return str(reason)
    return None if output == "ready" else f"NumPy does not load in the sandbox: {output[-500:]}"


def _run(request: CodeRequest, limits: Limits, abandoned: threading.Event) -> CodeResult:
    if sys.platform != "linux" or platform.machine() not in ARCHITECTURES:
        raise RunFailed(f"The sandbox needs Linux on {' or '.join(ARCHITECTURES)}.")
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise RunFailed("bubblewrap is not installed. Install it, as with `apt install bubblewrap`.")
    job = {
        "script": SCRIPT,
        "import_path": f"{PACKAGES}:{HOME}",
        "folder": dict(request.folder),
        "limits": {**vars(limits), "disks": [HOME, SCRATCH]},
        "filter": seccomp_filter(platform.machine()).hex(),
    }
    try:
        with tempfile.TemporaryDirectory(prefix="matchrep-sandbox-") as staging:
            mounts = _stage(Path(staging), request.code, request.files)
            command = [bwrap, *_confinement(limits), *mounts, "--remount-ro", "/", PYTHON, "-S", SUPERVISOR]
            answer = _converse(command, json.dumps(job), limits.wall_seconds + GRACE_SECONDS, abandoned)
    except OSError as error:
        raise RunFailed(f"The sandbox could not start: {error}") from error
    return CodeResult(**json.loads(answer))


def _confinement(limits: Limits) -> list[str]:
    arguments = ["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"]
    arguments += ["--die-with-parent", "--new-session", "--as-pid-1", "--hostname", "sandbox", "--clearenv"]
    for name, value in ENVIRONMENT.items():
        arguments += ["--setenv", name, value]
    for device in ("/dev/null", "/dev/zero", "/dev/urandom"):
        arguments += ["--dev-bind", device, device]
    for disk in (HOME, SCRATCH):
        arguments += ["--size", str(limits.disk_bytes), "--tmpfs", disk]
    supervisor = str(Path(__file__).with_name("supervisor.py"))
    return [*arguments, *runtime_mounts(), "--ro-bind", supervisor, SUPERVISOR, "--chdir", HOME]


def _stage(staging: Path, code: str, files: Mapping[str, str]) -> list[str]:
    """Write the code and the read-only files, and return the arguments that mount them."""
    (staging / "code").write_text(code, encoding="utf-8", errors="replace")
    tops = set()
    for name, text in files.items():
        parts = PurePosixPath(name).parts
        if len(parts) < 2 or parts[0] != "/" or parts[1] in RESERVED or ".." in parts:
            raise ValueError(
                f"{name!r} must be an absolute path with no '..', outside {', '.join(RESERVED)}."
            )
        tops.add(parts[1])
        path = staging.joinpath("files", *parts[1:])
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_text(text, encoding="utf-8", errors="replace")
    mounts = {SCRIPT: staging / "code", **{f"/{top}": staging / "files" / top for top in sorted(tops)}}
    return [word for inside, path in mounts.items() for word in ("--ro-bind", str(path), inside)]


def _converse(command: list[str], job: str, seconds: float, abandoned: threading.Event) -> bytes:
    deadline, pipe = time.monotonic() + seconds, subprocess.PIPE
    with tempfile.TemporaryFile() as stdin:
        stdin.write(job.encode())
        stdin.seek(0)
        process = subprocess.Popen(
            command, stdin=stdin, stdout=pipe, stderr=pipe, env={}, start_new_session=True
        )
    with process:
        try:
            while not abandoned.is_set() and time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    answer, complaint = process.communicate(timeout=0.2)
                    if process.returncode:
                        raise RunFailed(_failure(process.returncode, complaint))
                    return answer
        finally:
            process.kill()
    raise RunFailed(f"The sandbox gave no answer in {seconds:g} s.")


def _failure(status: int, complaint: bytes) -> str:
    said = complaint.decode(errors="replace").strip()[-500:]
    remedy = next((remedy for words, remedy in _REMEDIES if re.search(words, said)), "")
    return f"The sandbox ended with status {status}: {said} {remedy}".strip()
