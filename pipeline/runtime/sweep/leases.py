"""Answers the actors' questions from the journal and the gate, and fences off replaced leases.

Each attempt at a run holds a lease. When an actor is lost, its leases become void, and their open calls
stay charged. Any of its runs may have killed it, so each is first executed alone from the journal, which
finds the guilty one for free.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pipeline.core.encoding import to_json
from pipeline.core.errors import InputError
from pipeline.core.money import charge, dollars
from pipeline.core.records import INTENT, Effect, Reply
from pipeline.core.spec import RunSpec
from pipeline.runtime.budget.forecast import Forecast
from pipeline.runtime.budget.gate import ACTOR_LOST, Denial, Gate, Route, Ticket
from pipeline.runtime.cluster.pool import Actor
from pipeline.runtime.journal.journal import Journal
from pipeline.runtime.sweep.batches import Batches, Slot
from pipeline.runtime.sweep.schedule import Job
from pipeline.runtime.sweep.sharing import Lending, Sharing
from pipeline.runtime.sweep.work import Exit, Stop
from pipeline.runtime.worker.messages import (
    BatchResult,
    Close,
    Fail,
    Letter,
    Reserve,
    Ruling,
    Settle,
    Start,
    Store,
)

FAILURES_THAT_MEAN_DOWN = 30
REPLACED = Denial("This attempt at the run was replaced.")


@dataclass(eq=False)
class Lease:
    """A void lease is granted nothing more, but its calls in flight on live actors may still land.

    A `trial` is granted nothing at all: it shows whether the run gets through what its journal holds.
    """

    id: int
    job: Job
    actors: Sequence[Actor]
    trial: bool = False
    progressed: bool = False
    lost: Actor | None = None
    lost_alone: bool = False
    flying: dict[str, tuple[Ticket, Actor]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class PendingReservation:
    """A reservation that has not been answered."""

    lease: Lease
    actor: Actor
    number: int
    asked: Reserve

    def answer(self, value: Denial | Reply | BatchResult | None) -> None:
        self.actor.outbox.append(Ruling(self.number, value))


class Leases:
    def __init__(
        self,
        journal: Journal,
        gate: Gate,
        forecast: Forecast,
        halt: Callable[[Stop], None],
        say: Callable[[str], None],
        lending: Lending,
        batches: Batches,
    ) -> None:
        self._say, self._warned = say, set[Route]()
        self.held: dict[int, Lease] = {}
        self._void: set[int] = set()
        self._journal, self._gate, self._forecast, self._halt = journal, gate, forecast, halt
        self._waiting: dict[Ticket, PendingReservation] = {}
        self._sharing = Sharing(journal, lending)
        self._batches, self._unpacking = batches, dict[Ticket, Slot]()
        self._draws: dict[Ticket, str] = {}
        self._followers: dict[str, list[PendingReservation]] = {}
        """By the draw that is being bought, the reservations that wait for it."""
        self._failures_in_a_row: Counter[Route] = Counter()
        self._ids = itertools.count()

    def open(self, job: Job, spec: RunSpec, actors: Sequence[Actor], alone: bool, trial: bool) -> None:
        lease = Lease(next(self._ids), job, actors, trial)
        self.held[lease.id] = lease
        for actor in actors:
            actor.leases.add(lease.id)
            actor.exclusive = alone
        seats = [actor.handle for actor in actors[1:]]
        actors[0].outbox.append(Start(lease.id, spec, self._journal.effects(job.spec.run_id), seats))

    def void(self, lease: Lease) -> None:
        self._void.add(lease.id)
        for ticket in [ticket for ticket, pending in self._waiting.items() if pending.lease is lease]:
            self._waiting.pop(ticket).answer(REPLACED)
            self._gate.withdraw(ticket)
            self._pass_on(ticket)

    def landed_void(self) -> list[Lease]:
        """The void leases that have no call in flight, oldest first."""
        return [self.held[number] for number in sorted(self._void) if not self.held[number].flying]

    def write_off(self, lease: Lease, now: float, everything: bool = False) -> None:
        """Gives up the lease's calls that were in flight on actors that are gone."""
        for key, (ticket, actor) in list(lease.flying.items()):
            if everything or not actor.alive:
                del lease.flying[key]
                if slot := self._unpacking.pop(ticket, None):
                    self._batches.give_back(slot)
                else:
                    self._gate.fail(ticket, ACTOR_LOST, now)
                self._pass_on(ticket)

    def close(self, lease: Lease) -> None:
        del self.held[lease.id]
        for actor in lease.actors:
            actor.leases.discard(lease.id)
            actor.exclusive = False
            if lease.id in self._void or len(lease.actors) > 1:
                actor.outbox.append(Close(lease.id))
        self._void.discard(lease.id)

    def handle(self, actor: Actor, letter: Letter, now: float) -> None:
        lease, answer = self.held.get(letter.lease), None
        match body := letter.body:
            case Reserve() if lease:
                return self._reserve(PendingReservation(lease, actor, letter.number, body))
            case Settle() if lease and body.reply.key in lease.flying:
                self._settle(lease, body)
            case Fail() if lease and body.key in lease.flying:
                self._fail(lease, body, now)
            case Store(effect):
                answer = self.store(letter.lease, effect)
            case _:
                answer = REPLACED
        actor.outbox.append(Ruling(letter.number, answer))

    def may_ask(self, lease_id: int) -> bool:
        lease = self.held.get(lease_id)
        return lease is not None and lease_id not in self._void and not lease.trial

    def store(self, lease_id: int, effect: Effect) -> Denial | None:
        if not self.may_ask(lease_id):
            return REPLACED
        lease = self.held[lease_id]
        self._journal.store(lease.job.spec.run_id, effect)
        lease.progressed |= not effect.key.startswith(INTENT)
        return None

    def finish(self, lease_id: int, status: str | None, now: float) -> Job | None:
        """Takes back the lease of a run that has ended. Returns its job, if that ending counts."""
        lease = self.held.get(lease_id)
        if lease and status and lease_id not in self._void and not (lease.trial and status == "paused"):
            self.write_off(lease, now, everything=True)
            self.close(lease)
            return lease.job
        if lease:
            lease.lost_alone |= status is None  # One of its agents' actors has died.
            self.void(lease)
        return None

    def lose(self, actor: Actor, now: float) -> None:
        for lease_id in actor.leases:
            lease = self.held[lease_id]
            lease.lost, lease.lost_alone = actor, len(actor.leases) == 1
            self.void(lease)
            self.write_off(lease, now)

    def grant(self, now: float) -> float:
        """Answers the reservations that can be answered. Returns the seconds until more can be."""
        decisions, again = self._gate.decide(now), False
        for ticket, decision in decisions.answers:
            pending = self._waiting.pop(ticket)
            pending.answer(decision if isinstance(decision, Denial) else None)
            if isinstance(decision, Denial):
                again |= self._pass_on(ticket)
            else:
                pending.lease.flying[ticket.key] = ticket, pending.actor
        return 0 if again else decisions.retry_in

    def _reserve(self, pending: PendingReservation) -> None:
        job, asked = pending.lease.job, pending.asked
        if not self.may_ask(pending.lease.id):
            return pending.answer(REPLACED)
        model = job.spec.cell.model_of(asked.role, asked.treated)
        ticket = Ticket(job.order, job.spec.run_id, asked.key, model, charge(asked.usd), asked.tokens)
        if job.expense:
            self._forecast.reserving(job.expense, ticket.amount)
        draw = self._sharing.draw(job.spec, asked)
        if slot := self._batches.slot_of(ticket, draw):
            return self._from_batch(pending, ticket, slot, draw)
        if not self._gate.closed and (reply := self._lent(job.spec, asked, draw)):
            self.store(pending.lease.id, Effect(asked.key, asked.request_hash, to_json(reply.to_dict())))
            return pending.answer(reply)
        if draw in self._followers:
            return self._followers[draw].append(pending)
        if asked.batch and not self._gate.closed:
            if asked.packed:
                return self._from_batch(pending, ticket, self._batches.gather(ticket, asked, draw), draw)
            return pending.answer(None)
        self._lead(ticket, draw)
        self._waiting[ticket] = pending
        self._gate.request(ticket)

    def _lent(self, spec: RunSpec, asked: Reserve, draw: str | None) -> Reply | None:
        try:
            return self._sharing.find(spec, asked, draw)
        except InputError as error:  # A lender's file is damaged. The calls in flight still land.
            self._halt(Stop(Exit.FAILED, str(error)))
            return None

    def _from_batch(self, pending: PendingReservation, ticket: Ticket, slot: Slot, draw: str | None) -> None:
        answer = self._batches.ask(slot, ticket.run_id, pending.asked.request_hash)
        if isinstance(answer, BatchResult):
            if draw not in self._followers and not (draw and self._sharing.is_bought(draw)):
                self._lead(ticket, draw)
            self._unpacking[ticket] = slot
            pending.lease.flying[ticket.key] = ticket, pending.actor
        pending.answer(answer)

    def _lead(self, ticket: Ticket, draw: str | None) -> None:
        if draw:
            self._draws[ticket], self._followers[draw] = draw, []

    def _pass_on(self, ticket: Ticket) -> bool:
        """Those who waited for a call get its reply. If it brought none, the first of them makes the call."""
        followers = self._followers.pop(self._draws.pop(ticket, ""), ())
        for pending in followers:
            self._reserve(pending)
        return bool(followers)

    def _settle(self, lease: Lease, settled: Settle) -> None:
        ticket, _ = lease.flying.pop(settled.reply.key)
        cost, reserved = charge(settled.usd), ticket.amount
        if (slot := self._unpacking.pop(ticket, None)) and slot.call:
            reserved = slot.call.attempt.reserved
            self._batches.settle(slot, ticket.run_id, cost, settled.reply)
        else:
            self._gate.settle(ticket, cost, settled.reply, settled.usage, settled.limits)
        if ticket in self._draws:
            self._sharing.bought(lease.job.spec, self._draws[ticket])
            self._pass_on(ticket)
        self._failures_in_a_row[ticket.route] = 0
        lease.progressed = True
        if cost > reserved:
            reason = (
                f"{ticket.model.name} billed {dollars(cost)} for a call whose worst case was "
                f"{dollars(reserved)}, so the cap cannot be guaranteed. Check the provider's prices."
            )
            self._halt(Stop(Exit.BUDGET, reason, "model.price.input=… model.price.output=…"))

    def _fail(self, lease: Lease, failed: Fail, now: float) -> None:
        ticket, _ = lease.flying.pop(failed.key)
        name, failure = ticket.model.name, failed.failure
        if slot := self._unpacking.pop(ticket, None):
            self._batches.fail(slot, failure)
        else:
            self._gate.fail(ticket, failure, now)
        self._pass_on(ticket)
        self._failures_in_a_row[ticket.route] += 1
        exhausted = failed.final and self._failures_in_a_row[ticket.route] >= FAILURES_THAT_MEAN_DOWN
        if failure.kind == "fatal":
            self._halt(Stop(Exit.FAILED, f"{name} cannot be used. The provider says: {failure.message}"))
        elif exhausted or self._gate.is_down(ticket.route):
            self._halt(
                Stop(Exit.FAILED, f"Every request to {name} is failing. The last one: {failure.message}")
            )
        elif failure.kind == "transient" and ticket.route not in self._warned:
            self._warned.add(ticket.route)
            self._say(f"A request to {name} failed, and such faults are retried: {failure.message}")
