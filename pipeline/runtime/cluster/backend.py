"""Where actors come from."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from math import inf
from types import SimpleNamespace
from typing import Any, Protocol

from pipeline.runtime.operations import ClusterSettings
from pipeline.runtime.worker.actor import Worker
from pipeline.runtime.worker.messages import Handle
from pipeline.runtime.worker.real_time import RealTime
from pipeline.runtime.worker.setup import Setup


class Backend(ABC):
    """The defaults are those of a single machine that the sweep has to itself."""

    setup: Setup
    time = RealTime()
    patience_s = inf
    """An actor that has not started after this long is taken to be waiting for what others hold."""
    epoch = 0
    """Rises whenever the set of usable nodes changes."""

    @abstractmethod
    def capacity(self) -> int:
        """How many actors there is room for, now, if nobody else uses the nodes."""

    @abstractmethod
    def launch(self) -> Handle: ...

    @abstractmethod
    def kill(self, actor: Handle) -> None: ...

    def ask_for(self, wanted: int, available: int) -> None:
        """Lets an autoscaler know that the sweep could use more actors."""
        return

    def file_for_last_words(self) -> str | None:
        """Where a new actor is to leave its stacks if it crashes or hangs. None if it has no process of its own."""
        return None

    def last_words(self, file: str) -> str:
        """Where in a run's code that actor was when it died, if that is known."""
        return ""

    def breakdown(self) -> str | None:
        """Why no actor will ever start again, if that is so."""
        return None

    def complaints(self) -> list[str]:
        """What is wrong with each node that has been found unfit since the last call."""
        return []


class Launcher(Protocol):
    def __call__(
        self, cluster: ClusterSettings, setup: Setup, actors_per_run: int
    ) -> AbstractContextManager[Backend]: ...


class InProcess(Backend):
    """Actors that are objects on the driver's own event loop, for `try`, tests and debuggers."""

    def __init__(self, setup: Setup, capacity: int) -> None:
        self.setup, self._capacity = setup, capacity

    def capacity(self) -> int:
        return self._capacity

    def launch(self) -> Handle:
        return LocalHandle(Worker())

    def kill(self, actor: Handle) -> None:
        """It ends with the event loop."""


class LocalHandle:
    """Calls an object's coroutines in the way that Ray calls an actor's."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._worker, name)
        return SimpleNamespace(remote=lambda *arguments: asyncio.create_task(method(*arguments)))


@contextmanager
def in_process(cluster: ClusterSettings, setup: Setup, actors_per_run: int) -> Iterator[Backend]:
    yield InProcess(setup, actors_per_run * 2)
