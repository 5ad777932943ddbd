"""What a Ray actor of ours takes, and how many fit on a node."""

import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError
from pipeline.runtime.cluster.backend import Backend
from pipeline.runtime.operations import ClusterSettings
from pipeline.runtime.worker.actor import Worker
from pipeline.runtime.worker.messages import Handle
from pipeline.runtime.worker.setup import Setup

ISOLATED_ACTOR_CPUS = 0.2
MAX_EMBEDDED_CPUS = 16

# A sum's last bit depends on the number of threads, and must not depend on the node.
SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_OWN_OPTION = {"CPU": "num_cpus", "GPU": "num_gpus", "memory": "memory"}


def needs_of(cluster: ClusterSettings) -> dict[str, float]:
    """An actor's resources, under the names that nodes give them."""
    if "CPU" in cluster.actor_resources:
        raise InputError("Give an actor's CPUs as cluster.actor_cpus, not in cluster.actor_resources.")
    cpus = cluster.actor_cpus or (1.0 if cluster.placement == "packed" else ISOLATED_ACTOR_CPUS)
    needs = {"CPU": cpus, **cluster.actor_resources}
    for name, amount in needs.items():
        if amount < 0.0001 or (amount > 1 and amount % 1):
            raise InputError(
                f"An actor cannot take {amount:g} {name}. Ray takes 0.0001 to 1, or a whole number."
            )
    return needs


def options_for(needs: Mapping[str, float]) -> dict[str, Any]:
    own = {_OWN_OPTION[name]: amount for name, amount in needs.items() if name in _OWN_OPTION}
    return {**own, "resources": {name: amount for name, amount in needs.items() if name not in _OWN_OPTION}}


def room_in(resources: Mapping[str, float], needs: Mapping[str, float]) -> int:
    return min(int(resources.get(name, 0) / need + 1e-6) for name, need in needs.items())


class OnRay(Backend):
    worker_type = Worker

    def __init__(self, ray: Any, setup: Setup, needs: Mapping[str, float]) -> None:
        self.setup, self._ray, self._needs = setup, ray, needs
        self._worker = ray.remote(self.worker_type)

    def _launch(self, **options: object) -> Handle:
        return self._worker.options(
            **options_for(self._needs), **options, max_concurrency=10_000, enable_task_events=False
        ).remote()

    def kill(self, actor: Handle) -> None:
        self._ray.kill(actor)

    def file_for_last_words(self) -> str:
        return "/dev/stderr"  # Ray keeps it in the node's logs.


class Embedded(OnRay):
    def __init__(self, ray: Any, cluster: ClusterSettings, setup: Setup, actors_per_run: int) -> None:
        needs, resources = needs_of(cluster), dict(ray.cluster_resources())
        if cluster.max_actors is None:
            resources["CPU"] = min(resources["CPU"], MAX_EMBEDDED_CPUS)
        if cluster.actor_cpus is None:
            needs["CPU"] = min(needs["CPU"], int(resources["CPU"] / actors_per_run * 10_000) / 10_000)
        super().__init__(ray, setup, needs)
        room = room_in(resources, needs)
        self._capacity = min(room, cluster.max_actors or room)

    def capacity(self) -> int:
        return self._capacity

    def launch(self) -> Handle:
        return self._launch()

    def file_for_last_words(self) -> str:
        return str(Path(self._ray.get_runtime_context().get_temp_dir(), f"stacks-{uuid.uuid4().hex}"))

    def last_words(self, file: str) -> str:
        stacks = Path(file).read_text(errors="replace") if Path(file).exists() else ""
        for stack in stacks.split("\n\n"):
            called = re.findall(r'File "(.+)", line (\d+)', stack.partition("/pipeline/core/")[0])
            if "/pipeline/core/" in stack and called:
                own = [place for place in called if Path(place[0]).is_relative_to(Path(called[-1][0]).parent)]
                return f"It {'hung' if stacks.startswith('Timeout') else 'crashed'} at {':'.join(own[0])}."
        return ""

    def breakdown(self) -> str | None:
        if any(node["Alive"] for node in self._ray.nodes()):
            return None
        return "Ray's node on this machine has died, perhaps for want of memory. The replies are safe in the journal."
