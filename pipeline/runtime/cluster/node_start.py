"""Starts a node of a lasting cluster with the recipe that keeps the embedded Ray from contacting anyone."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pipeline.core.errors import InputError
from pipeline.runtime.cluster import addresses
from pipeline.runtime.cluster.runtime import private_home, short_temp

# A socket's path holds 107 bytes, and Ray's own part of it takes the rest.
MAX_SCRATCH_BYTES = 38


def become_node(
    join: str | None, ip: str | None, scratch: Path | None, dashboard: bool, more: Sequence[str]
) -> NoReturn:
    """Replaces this process with `ray start --block`, which takes the node down when it is stopped."""
    token = _token()
    if join:
        if join == "auto" or "://" in join or dashboard:
            raise InputError("--join takes the head's HOST:PORT, and no --dashboard.")
        host, role = addresses.check(join), [f"--address={join}"]
    else:
        host, role = ip, ["--head", f"--include-dashboard={dashboard}"]
    scratch = scratch.resolve() if scratch else Path(tempfile.mkdtemp(prefix="mr", dir=short_temp()))
    if len(bytes(scratch)) > MAX_SCRATCH_BYTES:
        raise InputError(
            f"--scratch {scratch} is too long for Ray's sockets. The limit is {MAX_SCRATCH_BYTES} bytes."
        )
    (home := scratch / "home").mkdir(mode=0o700, parents=True, exist_ok=True)
    # A Ray job finds `matchrep` on this path.
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}
    variables = {**os.environ, **token, **private_home(home), **addresses.loopback_only(host), **path}
    options = [*role, *([f"--node-ip-address={ip}"] if ip else []), f"--temp-dir={scratch}", *more]
    command = [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", "--block", *options]
    os.execve(sys.executable, command, variables)


def _token() -> dict[str, str]:
    """Ray would look for the token's file in its private home."""
    if os.environ.get("RAY_AUTH_MODE") == "disabled":
        return {}
    if os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH"):
        return {"RAY_AUTH_MODE": "token"}
    if (file := Path.home() / ".ray" / "auth_token").is_file():
        return {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN_PATH": str(file)}
    raise InputError(
        "A cluster needs a token. Make one with `ray get-auth-token --generate`, "
        "and put it in ~/.ray/auth_token or RAY_AUTH_TOKEN on every node."
    )
