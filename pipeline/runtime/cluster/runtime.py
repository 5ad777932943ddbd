"""Starts or joins Ray. This is the only place that does, since stock Ray contacts cloud metadata addresses."""

import logging
import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import InvalidStateError
from contextlib import chdir, closing, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError
from pipeline.runtime.cluster import addresses
from pipeline.runtime.cluster.backend import Backend
from pipeline.runtime.cluster.bare_ray import bare
from pipeline.runtime.cluster.bundle import pack
from pipeline.runtime.cluster.cleanup import end_processes_in, watched_folder
from pipeline.runtime.cluster.nodes import Joined
from pipeline.runtime.cluster.placement import SINGLE_THREADED, Embedded
from pipeline.runtime.operations import ClusterSettings
from pipeline.runtime.worker.setup import REAL_HOME, Setup
from pipeline.terminal import notice

FIND_NODE_S = 20

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
# Ray's own settings starve its workers on a busy machine, and give them one minute to start.
PATIENT = {
    "RAY_worker_niceness": "0",
    "RAY_worker_register_timeout_seconds": "600",
    "RAY_agent_register_timeout_ms": "600000",
}
# Nobody reads these from a sweep's own Ray.
UNOBSERVED = {"RAY_enable_metrics_collection": "0", "RAY_task_events_report_interval_ms": "0"}
STARTS = 3
# Ray keeps the first token that it reads for the life of the process.
_TOKEN = secrets.token_hex(32)


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def short_temp() -> str:
    """Where to make a folder for Ray's sockets, whose paths hold only 107 bytes."""
    return tempfile.gettempdir() if len(tempfile.gettempdir()) < 24 else "/tmp"


def private_home(folder: Path) -> dict[str, str]:
    """Variables for Ray's own processes. With this file in their home, they do not ask which cloud they are in."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    user_base = os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local"))
    return {**QUIET, **PATIENT, "HOME": str(folder), REAL_HOME: str(Path.home()), "PYTHONUSERBASE": user_base}


@contextmanager
def embedded() -> Iterator[Any]:
    """A Ray instance on loopback that contacts nothing, and leaves no process or file behind."""
    local = {
        **QUIET,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN),
    }
    with watched_folder(short_temp()) as home, variables(local):
        import ray

        if ray.is_initialized():
            raise InputError("Ray is already running in this process. Add cluster.address=auto to use it.")
        try:
            imports = {"PYTHONPATH": os.pathsep.join(str(Path(path).resolve()) for path in sys.path)}
            # Ray puts the working folder first on every worker's import path, where a pipeline.py would hide us.
            with (
                variables({**private_home(home), **SINGLE_THREADED, **UNOBSERVED, **imports}),
                chdir(home),
                bare(ray),
            ):
                _start(ray, home)
            with redirect_stdout(sys.stderr):
                yield ray
        finally:
            ray.shutdown()


def _start(ray: Any, home: Path) -> None:
    """Ray gives its own processes 30 s to start, which no setting changes."""
    for attempt in range(1, STARTS + 1):
        try:
            ray.init(
                address="local",
                include_dashboard=False,
                num_gpus=0,
                object_store_memory=256 * 2**20,
                log_to_driver=False,
                logging_level=logging.ERROR,
                _temp_dir=str(home),
                _skip_env_hook=True,  # No agent is there to build a runtime environment.
            )
            return
        except Exception as error:
            ray.shutdown()
            end_processes_in(home)
            if attempt == STARTS:
                raise OSError(
                    f"Ray did not start in {STARTS} tries, and nothing was spent. The machine may be too busy, or short "
                    f"of memory or of room in {home.parent}. Free some, and repeat the command. Ray says: {error}"
                ) from None
            notice("Ray did not start. Trying again.")


@contextmanager
def joined(address: str) -> Iterator[Any]:
    host = addresses.check(address)
    with variables({**QUIET, **addresses.loopback_only(host)}):
        with variables({"RAY_gcs_server_request_timeout_seconds": str(FIND_NODE_S)}):
            import ray

        if ray.is_initialized():
            yield ray
            return
        try:
            try:
                with chdir("/"):  # Ray puts this folder first on every worker's import path.
                    ray.init(address=address, log_to_driver=False, logging_level=logging.CRITICAL)
            except Exception as error:
                raise InputError(addresses.explain_refusal(address, error)) from None
            with redirect_stdout(sys.stderr):  # Ray prints its news of dead nodes among our results.
                yield ray
        finally:
            _leave(ray)


def _leave(ray: Any) -> None:
    """A ray:// client's thread fails the calls that we have cancelled, and would print that it cannot."""
    report = threading.excepthook
    threading.excepthook = lambda raised: None if raised.exc_type is InvalidStateError else report(raised)
    try:
        ray.shutdown()
    finally:
        threading.excepthook = report


@contextmanager
def on_ray(cluster: ClusterSettings, setup: Setup, actors_per_run: int) -> Iterator[Backend]:
    setup = setup.for_other_processes()
    if cluster.address:
        code = pack(setup.targets)
        with (
            joined(cluster.address) as ray,
            closing(Joined(ray, cluster, setup, actors_per_run, code)) as backend,
        ):
            backend.check_nodes()
            yield backend
    elif "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ:
        raise InputError(
            "This is a Ray job. Add cluster.address=auto, so that the sweep uses the job's cluster."
        )
    else:
        with embedded() as ray:
            yield Embedded(ray, cluster, setup, actors_per_run)
