"""Gathers calls into batches. A run that waits for one leaves its actor, and starts again when a result is in.

Calls are split at the provider's limits of requests and bytes. A batch that is refused as too large is
halved, and sizes grow again after one is taken. Five batches in a row with no result stop the sweep.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from pipeline.core.encoding import to_json
from pipeline.core.records import Effect
from pipeline.core.redaction import redact
from pipeline.models import wire
from pipeline.models.batch_apis import BatchEnding, BatchRefused, BatchRoute, Packed, api_of
from pipeline.models.failures import Failure
from pipeline.runtime.budget.gate import Denial, Gate, Ticket
from pipeline.runtime.journal.batch_book import Batch, BatchBook, BatchedCall
from pipeline.runtime.journal.journal import Attempt, Journal
from pipeline.runtime.sweep.courier import Courier
from pipeline.runtime.sweep.inbox import Inbox
from pipeline.runtime.sweep.schedule import Job
from pipeline.runtime.sweep.stopping import Brake
from pipeline.runtime.sweep.work import Exit, Stop
from pipeline.runtime.worker.messages import BatchResult, Reserve
from pipeline.runtime.worker.real_time import RealTime

WAITING = Denial("The run waits for a batch.")
CHANGED = Denial("A run's request is not the one that was sent in a batch. Restore the code that made it.")
GATHER_S, GATHER_BYTES = 300.0, 200_000_000
"""Calls go out once no run can add one, or after this long, or at this size."""
LINE_BYTES = 200
MOST_ROUNDS_UNRUN = 5
SETTLED_WITHIN_S = 60.0
"""While results are being settled at least this often, their reservations count as coming back."""


@dataclass(eq=False)
class Slot:
    """One call on its way: `packed` until it goes out or gets its `denial`, and then a `call` in the book."""

    names: list[str]
    request_hash: str
    ticket: Ticket | None = None
    packed: Packed | None = None
    draw: str | None = None
    denial: Denial | None = None
    call: BatchedCall | None = None
    taken: bool = False
    waiters: set[str] = field(default_factory=set)


def _names(run_id: str, key: str, draw: str | None) -> list[str]:
    return [f"{run_id}/{key}", *filter(None, [draw])]


def _complaint(slot: Slot) -> tuple[int, object] | None:
    if slot.call is None or slot.call.result is None or slot.call.result[0] < 300:
        return None
    return slot.call.result[0], wire.at(wire.parse(slot.call.result[1]), "error", "message")


class Batches:
    def __init__(
        self,
        journal: Journal,
        gate: Gate,
        brake: Brake,
        inbox: Inbox,
        time: RealTime,
        say: Callable[[str], None],
    ) -> None:
        self.book = BatchBook(journal)
        self._journal, self._gate, self._brake, self._inbox, self._time, self._say = (
            journal,
            gate,
            brake,
            inbox,
            time,
            say,
        )
        self._slots: dict[str, Slot] = {}
        self._of_call: dict[BatchedCall, Slot] = {}
        for call in self.book.calls:
            self._of_call[call] = self._add(
                Slot(_names(call.attempt.run_id, call.key, call.draw), call.request_hash, call=call)
            )
        self._gathered: list[Slot] = []
        self._gathered_bytes, self._gathered_since = 0, 0.0
        self._couriers: dict[Batch, tuple[Courier, asyncio.Task[None]]] = {}
        self._most: dict[str, int] = {}
        """By route, the size that a provider has been found to take, one batch at a time."""
        self._failures, self._rounds_unrun = Counter[str](), 0
        self._told_to_wait: set[str] = set()
        self._stirred: set[str] = set()
        self._parked: dict[str, Job] = {}
        self._moved = time.now()
        self._tell_gate()

    @property
    def parked(self) -> bool:
        return bool(self._parked)

    @property
    def awaited(self) -> bool:
        """A sweep that is stopping still learns the ID of a batch, or the next would have to search for it."""
        return (
            any(courier.creating for courier, _ in self._couriers.values())
            if self._gate.closed
            else self.parked
        )

    def latest_of(self, repetitions: Iterable[Sequence[Job]]) -> int:
        """The place of the last of these that has a call in the book, or -1."""
        runs = {call.attempt.run_id for call in self.book.calls}
        return max(
            (job.order for jobs in (repetitions if runs else ()) for job in jobs if job.spec.run_id in runs),
            default=-1,
        )

    def slot_of(self, ticket: Ticket, draw: str | None) -> Slot | None:
        slots = (
            (self._slots.get(name) for name in _names(ticket.run_id, ticket.key, draw)) if self._slots else ()
        )
        return next((slot for slot in slots if slot and not slot.taken), None)

    def gather(self, ticket: Ticket, asked: Reserve, draw: str | None) -> Slot:
        assert asked.packed
        if not self._gathered:
            self._gathered_since, self._gathered_bytes = self._time.now(), 0
        self._gathered.append(
            self._add(
                Slot(_names(ticket.run_id, ticket.key, draw), asked.request_hash, ticket, asked.packed, draw)
            )
        )
        self._gathered_bytes += len(asked.packed.body)
        return self._gathered[-1]

    def ask(self, slot: Slot, run_id: str, request_hash: str) -> BatchResult | Denial:
        """Whoever gets the result pays for it, and must end with `settle`, `fail` or `give_back`."""
        call = slot.call
        if slot.denial:
            return slot.denial
        if slot.request_hash != request_hash:
            self._brake.halt(Stop(Exit.FAILED, CHANGED.reason))
            return CHANGED
        if call and call.result:
            slot.taken = True
            return BatchResult(*call.result, self._failures[slot.names[-1]])
        if call and call.batch and call.batch not in self._couriers:
            self._dispatch(call.batch, Courier.follow)
        slot.waiters.add(run_id)
        self._told_to_wait.add(run_id)
        return WAITING

    def settle(self, slot: Slot, run_id: str, cost: int, reply: Effect) -> None:
        self._moved = self._time.now()
        self._journal.settle(self._journal.hand_over(self._remove(slot), run_id), cost, reply)

    def fail(self, slot: Slot, failure: Failure) -> None:
        """A fault of the account is told once. Its copies would stop every later sweep, after it has been mended."""
        self._failures[slot.names[-1]] += 1
        told = _complaint(slot) if failure.kind == "fatal" and not failure.maybe_billed else None
        (self._journal.write_off if failure.maybe_billed else self._journal.release)(self._remove(slot))
        for other in [*self._of_call.values()] if told else ():
            if not other.taken and _complaint(other) == told:
                self._journal.release(self._remove(other))

    def give_back(self, slot: Slot) -> None:
        slot.taken = False

    def park(self, job: Job, status: str | None) -> bool:
        """Takes a run that has ended, if it only paused to wait."""
        waits = job.spec.run_id in self._told_to_wait
        self._told_to_wait.discard(job.spec.run_id)
        if waits and status == "paused" and not self._gate.closed:
            self._parked[job.spec.run_id] = job
            return True
        self._stirred.discard(job.spec.run_id)
        return False

    def woken(self) -> list[Job]:
        ready = self._stirred & self._parked.keys()
        self._stirred -= ready
        return sorted(map(self._parked.pop, ready), key=lambda job: job.order)

    def send(self, at_rest: bool) -> None:
        """`at_rest` says that no run is executing or about to."""
        overdue = self._time.now() - self._gathered_since > GATHER_S or self._gathered_bytes > GATHER_BYTES
        if self._gathered and (at_rest or overdue) and not self._gate.closed:
            for route, reserved in self._reserve(at_rest).items():
                for slots in self._split(route, reserved):
                    self._intend(route, slots)
            self._gathered_since, self._gathered_bytes = self._time.now(), 0
        self._tell_gate()

    def _tell_gate(self) -> None:
        settling = self.book.calls and self._time.now() - self._moved < SETTLED_WITHIN_S
        self._gate.batches_out = bool(self._couriers or settling)

    def close(self) -> None:
        for _, task in self._couriers.values():
            task.cancel()

    def _reserve(self, at_rest: bool) -> dict[BatchRoute, list[Slot]]:
        """As many as the cap holds, oldest repetition first. The others wait for money to come back."""
        reserved, left = defaultdict[BatchRoute, list[Slot]](list), []
        busy = {batch.route for batch in self._couriers}
        room = {BatchRoute.from_json(route): most * (route not in busy) for route, most in self._most.items()}
        self._tell_gate()
        for slot in sorted(self._gathered, key=lambda slot: slot.ticket.order if slot.ticket else 0):
            assert slot.ticket
            assert slot.packed
            route, patient = slot.packed.route, bool(reserved or self._couriers) or not at_rest
            full = route in room and len(reserved.get(route, ())) >= room[route]
            match None if full else self._gate.set_aside(slot.ticket, patient):
                case Attempt() as attempt:
                    slot.call = BatchedCall(attempt, slot.ticket.key, slot.request_hash, slot.draw)
                    reserved[route].append(slot)
                case Denial() as denial:
                    slot.denial, slot.packed = denial, None
                    self._stirred |= slot.waiters
                    # A run that shares the call may still afford it.
                    self._slots.pop(slot.draw or "", None)
                    self._inbox.wake()
                case None:
                    left.append(slot)
        self._gathered = left
        return reserved

    def _split(self, route: BatchRoute, slots: list[Slot]) -> Iterator[list[Slot]]:
        api, part, size = api_of(route), list[Slot](), 0
        for slot in slots:
            own = len(slot.packed.body.encode()) + LINE_BYTES if slot.packed else 0
            if part and (len(part) == api.most_requests or size + own > api.most_bytes):
                yield part
                part, size = [], 0
            part.append(slot)
            size += own
        yield part

    def _intend(self, route: BatchRoute, slots: list[Slot]) -> None:
        calls = {slot.call: slot for slot in slots if slot.call}
        batch = self.book.intend(to_json(vars(route)), list(calls))
        bodies = {batch.name_of(call): slot.packed.body for call, slot in calls.items() if slot.packed}
        for slot in slots:
            slot.packed = None
        self._of_call |= calls
        self._dispatch(batch, lambda courier: courier.send(bodies))

    def _dispatch(self, batch: Batch, task: Callable[[Courier], Coroutine[None, None, BatchEnding]]) -> None:
        courier = Courier(self.book, batch, self._time, self._say)

        async def run() -> None:
            try:
                self._inbox.post(partial(self._end, batch, await task(courier)))
            except Exception as error:
                advice = (
                    " Check the key. `matchrep cancel OUT --forget` writes off a batch that is gone."
                    if isinstance(error, BatchRefused)
                    else ""
                )
                reason = (
                    f"The batch {batch.remote or batch.label} cannot be collected. {error!s:.500}{advice}"
                )
                self._inbox.post(partial(self._brake.halt, Stop(Exit.FAILED, reason)))

        self._couriers[batch] = courier, asyncio.create_task(run())
        self._gate.batches_out = True

    def _end(self, batch: Batch, ending: BatchEnding) -> None:
        courier, _ = self._couriers.pop(batch)
        self._moved = self._time.now()
        for call in batch.calls:
            slot, name = self._of_call[call], batch.name_of(call)
            self._stirred |= slot.waiters
            if result := ending.results.get(name):
                self.book.answer(call, (result[0], redact(result[1], spare_words=True)))
            else:
                unmentioned = (ending.whole or ending.short) and name not in ending.results
                (self._journal.write_off if unmentioned else self._journal.release)(self._remove(slot))
        self.book.end(batch)
        if ending.busy:
            return
        if ending.too_large and batch.size > 1:
            self._most[batch.route] = batch.size // 2
        elif ending.error:
            self._brake.halt(
                Stop(Exit.FAILED, f"The provider took no batch, and billed none. {ending.error}")
            )
        elif ending.cancelled and courier.seen_running:
            self._brake.halt(Stop(Exit.INTERRUPTED, "A batch was cancelled. What it had finished is kept."))
        else:
            if batch.route in self._most:  # The provider's queue may only have been full.
                self._most[batch.route] = max(self._most[batch.route], 2 * batch.size)
            self._rounds_unrun = 0 if any(ending.results.values()) else self._rounds_unrun + 1
            if self._rounds_unrun >= MOST_ROUNDS_UNRUN:
                self._brake.halt(
                    Stop(
                        Exit.FAILED,
                        f"{MOST_ROUNDS_UNRUN} batches in a row brought no result.",
                        "model.tier=standard",
                    )
                )

    def _add(self, slot: Slot) -> Slot:
        self._slots |= dict.fromkeys(slot.names, slot)
        return slot

    def _remove(self, slot: Slot) -> Attempt:
        assert slot.call
        for name in slot.names:
            if self._slots.get(name) is slot:
                del self._slots[name]
        del self._of_call[slot.call]
        self.book.remove(slot.call)
        return slot.call.attempt
