"""Starts a sweep's own Ray without the processes that a sweep has no use for, and that have no switch.

They are the dashboard, the autoscaler, the log monitor, and each node's agents for metrics and for runtime
environments. Together they take most of the time and the memory of Ray's start. This relies on Ray's private
names, which is why pyproject.toml pins its minor version.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

IDLE_AGENT = (sys.executable, "-I", "-S", "-c", "import os; os.read(0, 1)")
"""The raylet ends when an agent does. This one lasts until the raylet closes its input."""

AGENT_PORTS = (
    "METRICS_AGENT_PORT_NAME",
    "METRICS_EXPORT_PORT_NAME",
    "DASHBOARD_AGENT_LISTEN_PORT_NAME",
    "RUNTIME_ENV_AGENT_PORT_NAME",
)
NOT_IN_USE = -1


@contextmanager
def bare(ray: Any) -> Iterator[None]:
    node_type = ray._private.node.Node
    stock_start = node_type.start_raylet

    def start_raylet(node: Any, *arguments: object, **options: object) -> None:
        # The raylet waits until its agents have written down their ports.
        for port in AGENT_PORTS:
            name = getattr(ray._raylet, port)
            ray._raylet.persist_port(node.get_session_dir_path(), node.node_id, name, NOT_IN_USE)
        command = "_build_python_executable_command_memory_profileable"
        with patch.object(ray._private.services, command, return_value=IDLE_AGENT):
            stock_start(node, *arguments, **options)

    unneeded: dict[str, Any] = dict.fromkeys(
        ("start_api_server", "start_monitor", "start_log_monitor"), lambda *_, **__: None
    )
    with patch.multiple(node_type, start_raylet=start_raylet, **unneeded):
        yield
