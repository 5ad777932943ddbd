"""Actors on an existing cluster. A node is inspected once, and gets actors only if it is fit."""

import hashlib
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from pipeline.core.errors import InputError
from pipeline.core.redaction import redact
from pipeline.runtime.cluster.node_check import inspection
from pipeline.runtime.cluster.placement import SINGLE_THREADED, OnRay, needs_of, options_for, room_in
from pipeline.runtime.operations import ClusterSettings
from pipeline.runtime.worker.messages import Handle
from pipeline.runtime.worker.setup import Setup
from pipeline.terminal import notice

FIRST_INSPECTION_S = 120.0
INSPECTION_TRIES = 3
DEFAULT_DEMAND = 8
MAX_NAMED = 20
_NODE_ID = "ray.io/node-id"


@dataclass
class Node:
    name: str
    room: int
    verdict: Future[str | None] | None
    tries: int = 1
    problem: str | None = None
    reported: bool = False


class Joined(OnRay):
    patience_s = 30.0

    def __init__(
        self, ray: Any, cluster: ClusterSettings, setup: Setup, actors_per_run: int, code: bytes | None
    ) -> None:
        name = hashlib.sha256(code).hexdigest()[:32] if code else None
        super().__init__(ray, setup.elsewhere(name), needs_of(cluster))
        self._max_actors = cluster.max_actors
        self._most_demand = cluster.max_actors or max(DEFAULT_DEMAND, actors_per_run)
        self._code = ray.put(code)
        self._inspect = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(inspection(self.setup))
        self._placeholder = ray.remote(**options_for(self._needs), max_retries=0)(lambda: None)
        self._demand: list[tuple[Any, Future[None]]] = []
        self._nodes: dict[str, Node] = {}
        self._fit: list[str] = []

    def check_nodes(self) -> None:
        """Refuses a cluster that has an unfit node. One that is slow to answer is treated as joining late."""
        deadline = time.monotonic() + FIRST_INSPECTION_S
        while (pending := self._survey()) and time.monotonic() < deadline:
            wait(pending, timeout=2)
        if problems := self.complaints():
            more = f"\n  and {len(problems) - MAX_NAMED} more" if len(problems) > MAX_NAMED else ""
            listing = "\n  ".join(problems[:MAX_NAMED])
            raise InputError(f"The cluster cannot run this study, so nothing was spent:\n  {listing}{more}")
        if silent := [node.name for node in self._nodes.values() if node.verdict]:
            notice(f"These nodes have not answered, and are left idle until they do: {', '.join(silent)}")

    def capacity(self) -> int:
        self._survey()
        room = sum(self._nodes[node_id].room for node_id in self._fit)
        return min(room, self._max_actors or room)

    def launch(self) -> Handle:
        return self._launch(
            label_selector={_NODE_ID: f"in({','.join(self._fit)})"},
            scheduling_strategy="SPREAD",
            runtime_env={"env_vars": SINGLE_THREADED},
        )

    def ask_for(self, wanted: int, available: int) -> None:
        """Tasks that wait for an actor's resources are demand, and unlike a request they end with the driver."""
        coming = sum(node.room for node in self._nodes.values() if node.verdict)
        short = max(min(wanted, self._most_demand) - available - coming, 0)
        if any(node.problem for node in self._nodes.values()):
            short = 0  # More nodes would be like this one.
        self._demand = [(task, ended) for task, ended in self._demand if not ended.done()]
        while len(self._demand) > short:
            self._ray.cancel(self._demand.pop()[0])
        while len(self._demand) < short:
            task = self._placeholder.remote()
            self._demand.append((task, task.future()))

    def complaints(self) -> list[str]:
        new = [node for node in self._nodes.values() if node.problem and not node.reported]
        for node in new:
            node.reported = True
        return sorted(f"node {node.name}: {node.problem}" for node in new)

    def close(self) -> None:
        self.ask_for(0, 0)

    def _survey(self) -> list[Future[str | None]]:
        """Takes in nodes that have come or gone. Returns the inspections that are under way."""
        alive = {node["NodeID"]: node for node in self._ray.nodes() if node["Alive"]}
        self._nodes = {node_id: node for node_id, node in self._nodes.items() if node_id in alive}
        for node_id, listed in alive.items():
            if node_id in self._nodes:
                self._collect(node_id, self._nodes[node_id])
            elif room := room_in(listed["Resources"], self._needs):
                self._nodes[node_id] = Node(_name(listed), room, self._start_inspection(node_id))
        fit = sorted(node_id for node_id, node in self._nodes.items() if not (node.verdict or node.problem))
        if fit != self._fit:
            self._fit, self.epoch = fit, self.epoch + 1
        return [node.verdict for node in self._nodes.values() if node.verdict]

    def _start_inspection(self, node_id: str) -> Future[str | None]:
        task = self._inspect.options(label_selector={_NODE_ID: node_id}).remote(self._code)
        verdict: Future[str | None] = task.future()
        return verdict

    def _collect(self, node_id: str, node: Node) -> None:
        if node.verdict is None or not node.verdict.done():
            return
        try:
            node.problem, node.verdict = node.verdict.result(), None
        except Exception as error:
            if node.tries < INSPECTION_TRIES:
                node.verdict, node.tries = self._start_inspection(node_id), node.tries + 1
            else:
                node.problem, node.verdict = redact(f"it cannot run a task: {str(error)[-500:]}"), None


def _name(node: dict[str, Any]) -> str:
    address = node["NodeManagerAddress"]
    return f"{node['NodeManagerHostname'] if node['NodeName'] == address else node['NodeName']} ({address})"
