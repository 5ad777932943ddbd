"""Holds one model's tokens by the minute under its limits, counted as its provider counts them."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from pipeline.core.records import Usage
from pipeline.models.dialects import Counting

WINDOW_S = 61.0
"""The provider's minute starts when a request arrives, which is a little after it was granted."""


@dataclass(frozen=True)
class Demand:
    """The most tokens that a call can read and write."""

    input: int
    output: int


@dataclass(frozen=True)
class Booking:
    """A call in flight, and what it is expected to count against each limit."""

    demand: Demand
    started_at: float
    expected: Mapping[str, int]


class TokenLimits:
    """The limits are named `tokens`, `input` and `output`. A call is expected to use what calls have used."""

    def __init__(self, counting: Counting) -> None:
        self.limits: dict[str, float] = {}
        self._counting = counting
        self._windows: defaultdict[str, _Window] = defaultdict(_Window)
        self._input_share = self._output_share = 1.0
        self._replies = 0

    def delay(self, demand: Demand, now: float) -> float:
        return max(
            self._windows[name].delay(tokens, self.limits.get(name, math.inf), now)
            for name, tokens in self._expected(demand).items()
        )

    def started(self, demand: Demand, now: float) -> Booking:
        booking = Booking(demand, now, self._expected(demand))
        for name, tokens in booking.expected.items():
            if self._counting == "asked":  # It is counted on arrival, however long the reply takes.
                self._windows[name].add(tokens, now)
            else:
                self._windows[name].flying += tokens
        return booking

    def answered(self, booking: Booking, usage: Usage) -> None:
        demand = booking.demand
        read = usage.input_tokens - (usage.cached_tokens if self._counting == "apart" else 0)
        self._land(booking, self._counted(demand, read, usage.output_tokens))
        if usage.input_tokens and not usage.estimated:
            self._replies += 1
            weight = 1 / min(self._replies, 10)
            self._input_share += (read / max(demand.input, 1) - self._input_share) * weight
            self._output_share += (usage.output_tokens / max(demand.output, 1) - self._output_share) * weight

    def failed(self, booking: Booking, maybe_served: bool, refused: bool) -> None:
        counts = maybe_served or (refused and self._counting == "asked")
        self._land(booking, booking.expected if counts else {})

    def _land(self, booking: Booking, counted: Mapping[str, int]) -> None:
        for name, expected in booking.expected.items():
            window = self._windows[name]
            if self._counting == "asked":
                window.add(counted.get(name, 0) - expected, booking.started_at)
            else:
                window.flying -= expected
                window.add(counted.get(name, 0), booking.started_at)

    def _expected(self, demand: Demand) -> dict[str, int]:
        return self._counted(
            demand, round(demand.input * self._input_share), round(demand.output * self._output_share)
        )

    def _counted(self, demand: Demand, read: int, written: int) -> dict[str, int]:
        if self._counting == "asked":
            return {"tokens": max(read, demand.output)}
        return {"tokens": read + written} | (
            {"input": read, "output": written} if self._counting == "apart" else {}
        )


class _Window:
    """The tokens of the last minute, and those of the calls in flight."""

    def __init__(self) -> None:
        self.flying = self._landed = 0
        self._expiries: list[tuple[float, int]] = []

    def add(self, tokens: int, started_at: float) -> None:
        if tokens:
            self._landed += tokens
            heapq.heappush(self._expiries, (started_at + WINDOW_S, tokens))

    def delay(self, tokens: int, limit: float, now: float) -> float:
        while self._expiries and self._expiries[0][0] <= now + 1e-6:
            self._landed -= heapq.heappop(self._expiries)[1]
        counted = self._landed + self.flying
        if not counted or counted + tokens <= limit:
            return 0.0
        return self._expiries[0][0] - now if self._expiries else math.inf
