"""Keeps an outage from using up the cap: each call of unknown fate stays charged at its worst case.

A retry waits for `Retry-After`, plus a random time that doubles from 0.5 s to 60 s. A rate limit counts as
a fifth of a retry. After five calls of unknown fate in a row, single calls probe the provider. The sweep
stops after eight failed probes, or after one if the outage has taken a tenth of the cap. It also stops
after 30 failures in a row that exhaust a call's retries.
"""

import math

OPENS_AFTER = 5
FIRST_WAIT_S = 1.0
MAX_WAIT_S = 60.0
MAX_PROBES = 8


class Breaker:
    """After several such calls with no reply between them, one call at a time probes the provider."""

    def __init__(self) -> None:
        self.flying = 0
        self.replied()

    def replied(self) -> None:
        self._lost = self._written_off = self._probes = 0
        self._next = -math.inf

    def delay(self, now: float) -> float:
        return max(self._next - now, 0.0)

    def started(self) -> None:
        self.flying += 1
        if self._lost >= OPENS_AFTER:
            self._probes += 1
            self._next = math.inf

    def failed(self, written_off: int | None, now: float) -> None:
        """`written_off` is None if the provider refused the call, or was not at fault."""
        if written_off is not None:
            self._lost += 1
            self._written_off += written_off
        if self._lost >= OPENS_AFTER:
            self._next = now + min(FIRST_WAIT_S * 2 ** min(self._probes, MAX_PROBES), MAX_WAIT_S)

    def hopeless(self, cap: int | None) -> bool:
        dear = cap is not None and self._written_off > cap / 10
        return not self.flying and self._probes >= (1 if dear else MAX_PROBES)
