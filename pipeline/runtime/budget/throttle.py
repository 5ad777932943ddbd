"""Paces one model's requests for the whole cluster. It reads no clock: callers pass the time."""

import bisect
import math
from collections.abc import Mapping

from pipeline.core.records import Usage
from pipeline.models.dialects import Counting
from pipeline.models.failures import Failure
from pipeline.runtime.budget.token_limits import Booking, Demand, TokenLimits

HEADROOM = 0.96
"""The share of a stated limit to use: requests do not arrive as evenly as they leave."""

FIRST_RATE, MIN_RATE, MAX_RATE = 20.0, 0.2, 20_000.0
MAX_STEP = 1.15
"""What one call adds to the rate at most. The climb starts low because the first refusals are slow to return."""

NEIGHBOURS = 20
MEMORY_S = 120.0
MAX_GAP_S = 3.0
CAREFUL_STARTS = 1000


class Throttle:
    """A limit is the lower of the one given here and the one that the provider last stated."""

    def __init__(
        self, rpm: float | None = None, tpm: float | None = None, counting: Counting = "used"
    ) -> None:
        self._given = {name: limit for name, limit in (("requests", rpm), ("tokens", tpm)) if limit}
        self._pace = _Pace(rpm and rpm / 60 * HEADROOM)
        self._tokens = TokenLimits(counting)
        self._next = self._paused_until = -math.inf
        self.learn(self._given)

    def learn(self, limits: Mapping[str, float]) -> None:
        for name, limit in limits.items():
            usable = min(limit, self._given.get(name, math.inf)) * HEADROOM
            if name == "requests":
                self._pace.hold_under(usable / 60)
            else:
                self._tokens.limits[name] = usable

    def delay(self, demand: Demand, now: float) -> float:
        """Seconds until a call may start: 0 for now, and infinity for not before another has ended."""
        wait = max(self._next, self._paused_until) - now
        return max(wait if wait > 1e-6 else 0.0, self._tokens.delay(demand, now))

    def started(self, demand: Demand, now: float) -> Booking:
        self._pace.started(now)
        interval = max(1 / self._pace.rate, self._pace.gap)
        # A caller that wakes a little late does not lose its place.
        slack = max(interval / 2, 0.05) if interval > self._pace.gap else 0.0
        self._next = max(self._next, now - slack) + interval
        return self._tokens.started(demand, now)

    def answered(self, booking: Booking, usage: Usage) -> None:
        self._tokens.answered(booking, usage)

    def failed(self, booking: Booking, failure: Failure, now: float) -> None:
        self.learn(failure.limits)
        self._tokens.failed(booking, failure.maybe_billed, refused=failure.kind == "rate_limit")
        if not (failure.kind == "rate_limit" or failure.retry_after):
            return
        # One refusal among many accepted calls is that call's own affair, or strays would stall everyone.
        if self._pace.refused(booking.started_at, now):
            self._paused_until = max(self._paused_until, now + (failure.retry_after or self._pace.gap))


class _Pace:
    """Finds the requests per second that a provider takes.

    Refusals come at once and replies late, so a call counts as accepted until it is refused. The
    rate climbs steeply until most neighbouring calls are refused, which chance does not explain.
    Then it is cut, and for a while steered finely, so that about one call in twenty-five is refused.
    A provider whose window is full refuses everything: it is probed with single calls, `gap` apart.
    """

    def __init__(self, ceiling: float | None) -> None:
        self._ceiling = ceiling or MAX_RATE
        self.rate = ceiling or FIRST_RATE
        self.gap = 0.0
        self._starts: list[float] = []
        self._refusals: list[float] = []
        self._cut_at = -math.inf
        self._since_cut = self._since_refusal = 0
        self._floor = MIN_RATE

    def hold_under(self, ceiling: float) -> None:
        self._ceiling, self.rate = ceiling, min(self.rate, ceiling)

    def started(self, now: float) -> None:
        if self._starts and self._starts[0] < now - 2 * MEMORY_S:
            for times in (self._starts, self._refusals):
                del times[: bisect.bisect_left(times, now - MEMORY_S)]
        self._starts.append(now)
        self.gap /= 2
        self._since_cut += 1
        self._since_refusal += 1
        growth = 0.0005 + self._since_refusal / 20_000 if self._careful(now) else 0.1
        self.rate = min(self.rate + min(growth * self.rate, MAX_STEP), self._ceiling)

    def refused(self, started_at: float, now: float) -> bool:
        """Slow down as needed, and say whether most calls around this one were refused too."""
        bisect.insort(self._refusals, started_at)
        self._since_refusal = 0
        end = bisect.bisect_right(self._starts, started_at)
        if end == 0:
            return False
        since = self._starts[max(end - NEIGHBOURS, 0)]
        sent = end - bisect.bisect_left(self._starts, since)
        refused = bisect.bisect_right(self._refusals, started_at) - bisect.bisect_left(self._refusals, since)
        crowded = 2 * refused > sent
        if started_at <= self._cut_at:
            return crowded
        if crowded and refused >= 5:
            self._cut(now, (sent - refused) / max(started_at - since, 1e-3))
        elif self._careful(now) and self.rate > 1.05 * self._floor:
            self.rate *= 0.95
        elif self._careful(now):
            # Halving the rate did not end the refusals, so they are not about the rate.
            self._since_cut += CAREFUL_STARTS // 5
        return crowded

    def _cut(self, now: float, accepted_lately: float) -> None:
        since = max(now - MEMORY_S, self._starts[0])
        sent, refused = (len(t) - bisect.bisect_left(t, since) for t in (self._starts, self._refusals))
        # Over a shorter time, a provider's allowance for bursts would pass for its rate.
        sustained = (sent - refused) / max(now - since, 10.0)
        if self._since_cut > 1:
            rate = min(max(accepted_lately, sustained, self.rate / 2), 0.9 * self.rate)
        else:
            rate = max(sustained, min(self.rate, (sent - refused) / max(now - since, 1e-3)))
        self.rate = min(max(rate, MIN_RATE), self._ceiling)
        self.gap = min(max(3 * self.gap, 0.1), MAX_GAP_S)
        self._cut_at, self._since_cut, self._floor = now, 0, self.rate / 2

    def _careful(self, now: float) -> bool:
        lately = now - self._cut_at < MEMORY_S
        return self._cut_at > -math.inf and self._since_cut < CAREFUL_STARTS / (1 if lately else 4)
