"""The sweep's actors: started as they are needed, reused between runs, replaced when they die."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field

from pipeline.core.redaction import redact
from pipeline.runtime.cluster.backend import Backend
from pipeline.runtime.worker.messages import Halt, Handle, Letter, ToActor

CAPACITY_EVERY_S = 2.0
MAX_FAILED_STARTS = 8


@dataclass(eq=False)
class Actor:
    """One with no handle stands for a node that is unfit. An `exclusive` one takes no run beside its own."""

    handle: Handle
    epoch: int = 0
    stacks_file: str | None = None
    launched: float = field(default_factory=time.monotonic)
    placed: bool = False
    ready: bool = False
    alive: bool = True
    halted: bool = False
    polled: bool = False
    problem: str | None = None
    last_words: str = ""
    exclusive: bool = False
    computing: bool = False
    leases: set[int] = field(default_factory=set)
    outbox: list[ToActor] = field(default_factory=list)


Mail = tuple[Actor, list[Letter]]


class Pool:
    """`receive` gets each actor's letters, and an empty list when it has become ready, unfit or dead."""

    def __init__(self, backend: Backend, receive: Callable[[Mail], None]) -> None:
        self.actors: list[Actor] = []
        self.broken: str | None = None
        self._backend, self._receive = backend, receive
        self._tasks: set[asyncio.Task[None]] = set()
        self._room = self._most_room = self._capacity = 0
        self._measured = float("-inf")
        self._wanted = self._failed_starts = 0

    @property
    def capacity(self) -> int:
        """How many actors the sweep can count on."""
        self._measure()
        return self._capacity

    def _measure(self) -> None:
        if time.monotonic() - self._measured <= CAPACITY_EVERY_S:
            return
        backend = self._backend
        self._room, self._measured = backend.capacity(), time.monotonic()
        self.broken = self.broken or backend.breakdown()
        self._most_room = max(self._most_room, self._room)
        overdue = self._measured - backend.patience_s
        stuck = [actor for actor in self.actors if not actor.placed and actor.launched < overdue]
        # While others hold part of the cluster, the actors that did start take all the runs.
        self._capacity = min(self._room, len(self.actors) - len(stuck)) if stuck else self._room
        for actor in stuck:
            if actor.epoch != backend.epoch:  # It may go only to the nodes that there were.
                self._remove(actor)
        backend.ask_for(self._wanted, self._capacity)
        for problem in backend.complaints():
            self._receive((Actor(None, problem=problem), []))

    def grow(self, wanted: int) -> None:
        self._wanted = wanted
        unfit = sum(actor.problem is not None for actor in self.actors)
        self._measure()
        while len(self.actors) < min(wanted + unfit, self._room) and not self.broken:
            actor = Actor(self._backend.launch(), self._backend.epoch, self._backend.file_for_last_words())
            self.actors.append(actor)
            self._spawn(self._prepare(actor))

    def release(self) -> None:
        """Ends the actors that hold no run. `grow` starts new ones."""
        self._wanted = 0
        for actor in [actor for actor in self.actors if not actor.leases]:
            self._remove(actor)
        self._measure()

    def take(self, count: int, most_runs: int) -> list[Actor] | None:
        """The least busy actors that hold fewer than `most_runs` runs: as many as asked for, or none."""
        free = sorted(
            (a for a in self.actors if a.ready and not a.exclusive and len(a.leases) < most_runs),
            key=lambda a: len(a.leases),
        )
        return free[:count] if len(free) >= count else None

    @property
    def all_unfit(self) -> bool:
        return all(actor.problem for actor in self.actors) and len(self.actors) >= self.capacity

    def halt(self) -> None:
        """Tells each actor, once, that nothing more will be granted."""
        for actor in self.actors:
            if actor.ready and not actor.halted:
                actor.halted = True
                actor.outbox.append(Halt())

    async def compute(self, job: Callable[[], object]) -> object | None:
        """Has an actor do it beside its runs. None if none is free, or if that one fails.

        The first free actor gets it, so that no more of them load what it needs than the work calls for.
        """
        actor = next((a for a in self.actors if a.ready and not (a.exclusive or a.computing)), None)
        if actor is None:
            return None
        actor.computing = True
        try:
            result: object = await actor.handle.compute.remote(job)
        except Exception:  # A poll shows whether it has died, and the caller's own try what else is wrong.
            return None
        finally:
            actor.computing = False
        return result

    def flush(self) -> None:
        """A Ray call costs more than many letters, so answers go with the next poll where they can."""
        for actor in self.actors:
            if actor.ready and not actor.polled:
                actor.polled = True
                self._spawn(self._hear(actor, actor.handle.poll.remote(actor.outbox)))
            elif actor.outbox:
                self._spawn(self._deliver(actor, actor.handle.deliver.remote(actor.outbox)))
            actor.outbox = []

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for actor in self.actors:
            self._backend.kill(actor.handle)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _prepare(self, actor: Actor) -> None:
        try:
            await actor.handle.deliver.remote([])
            actor.placed = True
            actor.problem = await actor.handle.prepare.remote(self._backend.setup, actor.stacks_file)
            self._failed_starts = 0
            # An unfit actor stays, idle, so that its place is not filled with another like it.
            actor.ready = actor.alive and actor.problem is None
            self._receive((actor, []))
        except Exception as error:
            self._lose(actor, error)

    async def _hear(self, actor: Actor, poll: asyncio.Future[list[Letter]]) -> None:
        try:
            self._receive((actor, await poll))
            actor.polled = False
        except Exception as error:
            self._lose(actor, error)

    async def _deliver(self, actor: Actor, delivery: asyncio.Future[None]) -> None:
        try:
            await delivery
        except Exception as error:
            self._lose(actor, error)

    def _lose(self, actor: Actor, error: Exception) -> None:
        if not actor.alive:
            return
        self._failed_starts += not actor.ready and actor.problem is None
        if self._failed_starts >= MAX_FAILED_STARTS + self._most_room:
            self.broken = redact(f"Actors keep dying as they start: {error}")
        actor.last_words = self._backend.last_words(actor.stacks_file) if actor.stacks_file else ""
        self._remove(actor)

    def _remove(self, actor: Actor) -> None:
        actor.alive = actor.ready = False
        self.actors.remove(actor)
        self._backend.kill(actor.handle)
        self._receive((actor, []))
