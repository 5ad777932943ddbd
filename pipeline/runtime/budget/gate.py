"""Decides which call may go now: under the cap and the rate limits, oldest repetition first."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pipeline.core.money import dollars
from pipeline.core.records import Effect, Usage
from pipeline.core.spec import ModelSpec
from pipeline.models.failures import Failure
from pipeline.models.providers import dialect_behind
from pipeline.runtime.budget.breaker import Breaker
from pipeline.runtime.budget.throttle import Throttle
from pipeline.runtime.budget.token_limits import Booking, Demand
from pipeline.runtime.journal.journal import Attempt, Journal

Route = tuple[str, str | None]
ACTOR_LOST = Failure("transient", "The actor was lost.", maybe_billed=True)


def route_of(model: ModelSpec) -> Route:
    return model.id, model.api_base


def _throttle(route: Route, models: Collection[ModelSpec]) -> Throttle:
    """Presets of one model share its limits, so the lowest that any of them states holds."""
    same = [model for model in models if route_of(model) == route]
    rpm, tpm = ([limit for model in same if (limit := getattr(model, name))] for name in ("rpm", "tpm"))
    return Throttle(min(rpm, default=None), min(tpm, default=None), dialect_behind(same[0]).counting)


@dataclass(frozen=True, eq=False)
class Ticket:
    """A request to make one call. `order` is its repetition's place in the sweep.

    `amount` and `tokens` are its worst case.
    """

    order: int
    run_id: str
    key: str
    model: ModelSpec
    amount: int
    tokens: int

    @property
    def route(self) -> Route:
        return route_of(self.model)

    @property
    def demand(self) -> Demand:
        output = min(self.model.max_tokens, self.tokens)
        return Demand(self.tokens - output, output)


@dataclass(frozen=True)
class Denial:
    reason: str


@dataclass
class Decisions:
    """`retry_in` is when the rate limits will let more through, if nothing else happens."""

    answers: list[tuple[Ticket, Attempt | Denial]] = field(default_factory=list)
    retry_in: float = math.inf


class Gate:
    def __init__(
        self,
        journal: Journal,
        cap: int | None,
        models: Collection[ModelSpec],
        run_cap: int | None = None,
        free_errors: bool = False,
    ) -> None:
        self.cap, self.free_errors = cap, free_errors
        if free_errors:
            journal.forgive_server_errors()
        self.batches_out = False
        """Whether a batch that this sweep follows will give money back."""
        self.closed: str | None = None
        self.run_cap_reached = False
        self._unaffordable: float = math.inf  # The oldest repetition that the cap has stopped.
        self._journal, self._run_cap = journal, run_cap
        self._queues: defaultdict[Route, list[tuple[int, int, Ticket]]] = defaultdict(list)
        self._throttles = {route: _throttle(route, models) for route in set(map(route_of, models))}
        self._breakers: defaultdict[Route, Breaker] = defaultdict(Breaker)
        self._flying: dict[Ticket, tuple[Attempt, Booking]] = {}
        self._flying_for: Counter[str] = Counter()
        self._flying_usd = 0
        self._parked: defaultdict[str, list[Ticket]] = defaultdict(list)
        self._withdrawn: set[Ticket] = set()
        self._arrivals = itertools.count()

    @property
    def in_flight(self) -> int:
        return len(self._flying)

    @property
    def out_of_money(self) -> bool:
        return self._unaffordable < math.inf

    def request(self, ticket: Ticket) -> None:
        heapq.heappush(self._queues[ticket.route], (ticket.order, next(self._arrivals), ticket))

    def withdraw(self, ticket: Ticket) -> None:
        self._withdrawn.add(ticket)

    def decide(self, now: float) -> Decisions:
        decisions = Decisions()
        queues = [queue for queue in self._queues.values() if queue]
        short_of_money = False
        while queues:
            queue = min(queues, key=lambda queue: queue[0])
            ticket = queue[0][2]
            if ticket in self._withdrawn:
                self._withdrawn.remove(ticket)
            elif denial := self._denial(ticket):
                decisions.answers.append((ticket, denial))
            elif self._over_run_cap(ticket):
                self._parked[ticket.run_id].append(ticket)
            elif ticket.amount and (short_of_money or not self._fits(ticket)):
                short_of_money = True
                queues.remove(queue)
                continue
            elif (delay := self._delay(ticket, now)) > 0:
                decisions.retry_in = min(decisions.retry_in, delay)
                queues.remove(queue)
                continue
            else:
                decisions.answers.append((ticket, self._grant(ticket, now)))
            heapq.heappop(queue)
            queues = [queue for queue in queues if queue]
        return decisions

    def settle(
        self, ticket: Ticket, cost: int, reply: Effect, usage: Usage, limits: Mapping[str, float]
    ) -> None:
        attempt, booking = self._land(ticket)
        self._journal.settle(attempt, cost, reply)
        self._throttles[ticket.route].answered(booking, usage)
        self._throttles[ticket.route].learn(limits)
        self._breakers[ticket.route].replied()

    def fail(self, ticket: Ticket, failure: Failure, now: float) -> None:
        attempt, booking = self._land(ticket)
        self._throttles[ticket.route].failed(booking, failure, now)
        at_fault = failure.maybe_billed and failure is not ACTOR_LOST
        charged = failure.maybe_billed and not (failure.server_error and self.free_errors)
        if charged and at_fault:
            self._journal.fault(attempt, failure.server_error)
        else:
            (self._journal.write_off if charged else self._journal.release)(attempt)
        self._breakers[ticket.route].failed(ticket.amount * charged if at_fault else None, now)

    def set_aside(self, ticket: Ticket, patient: bool) -> Attempt | Denial | None:
        """Reserves for a call in a batch, to which no rate limit applies. With None, it has to wait."""
        if self._fits(ticket) and not self._over_run_cap(ticket) and ticket.order < self._unaffordable:
            return self._journal.reserve(ticket.run_id, ticket.key, ticket.amount)
        return None if patient else self._denial(ticket)

    def is_down(self, route: Route) -> bool:
        return self._breakers[route].hopeless(self.cap)

    def _delay(self, ticket: Ticket, now: float) -> float:
        return self._breakers[ticket.route].delay(now) or self._throttles[ticket.route].delay(
            ticket.demand, now
        )

    def _fits(self, ticket: Ticket) -> bool:
        journal = self._journal
        return (
            self.cap is None
            or journal.confirmed + journal.unknown + journal.reserved + ticket.amount <= self.cap
        )

    def _over_run_cap(self, ticket: Ticket) -> bool:
        total = self._journal.charged_to[ticket.run_id] + ticket.amount
        return self._run_cap is not None and ticket.amount > 0 and total > self._run_cap

    def _denial(self, ticket: Ticket) -> Denial | None:
        """A call is denied only when waiting cannot help, since nothing in flight could give money back."""
        if self.closed:
            return Denial(self.closed)
        if self._over_run_cap(ticket) and not self._flying_for[ticket.run_id]:
            self.run_cap_reached = True
            return Denial(
                f"The next call reserves {dollars(ticket.amount)}, which would pass budget.run_usd."
            )
        if ticket.amount and not (self._flying_usd or self.batches_out) and not self._fits(ticket):
            self._unaffordable = min(self._unaffordable, ticket.order)
        if ticket.amount and ticket.order >= self._unaffordable:
            return Denial(f"The next call reserves {dollars(ticket.amount)}, and budget.usd has run out.")
        return None

    def _grant(self, ticket: Ticket, now: float) -> Attempt:
        attempt = self._journal.reserve(ticket.run_id, ticket.key, ticket.amount)
        self._breakers[ticket.route].started()
        self._flying[ticket] = attempt, self._throttles[ticket.route].started(ticket.demand, now)
        self._flying_for[ticket.run_id] += 1
        self._flying_usd += ticket.amount
        return attempt

    def _land(self, ticket: Ticket) -> tuple[Attempt, Booking]:
        self._breakers[ticket.route].flying -= 1
        self._flying_for[ticket.run_id] -= 1
        self._flying_usd -= ticket.amount
        for parked in self._parked.pop(ticket.run_id, ()):
            self.request(parked)
        return self._flying.pop(ticket)
