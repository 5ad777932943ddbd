"""Hands a program its replies and outside results one at a time, in an order that is journaled.

A program may act on whichever result comes first, so that order is an effect. When a run is executed again, a
result waits for its stored turn, and until the program has done as much as it had done then.
"""

import asyncio
import json
import time
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pipeline.core.encoding import to_json
from pipeline.core.errors import RunPaused
from pipeline.core.own_code import OwnCode
from pipeline.core.playable import RunChannel
from pipeline.core.records import ORDER, Effect, EffectRequest

T = TypeVar("T")

LOOK_S = 0.2
HALT_S = 2.0
"""In a sweep that is stopping, a program that waits for nothing of ours has this long to finish."""

ASTRAY_S = 5.0
"""A program that asks for other things than before has this long to ask for the stored ones too."""

QUIET_PASSES, MOST_PASSES = 10, 1000
"""A result has had its effect once the event loop has made this many passes with no step of the program."""


class Round(NamedTuple):
    """Results that were handed over after the program's first `moves`, each a request or the giving up of one.

    A round with no keys is the last: the program ended with nothing more. `asked` holds the keys of the requests
    since the round before, whose order may be chance too.
    """

    place: int
    moves: int
    keys: list[str]
    asked: list[str]


class Stuck(Exception):
    """The program waits for something else, and has done so for too long."""


class Delivery:
    def __init__(self, channel: RunChannel, own_code: OwnCode) -> None:
        self._host, self._oversight, self._own_code = channel.host, channel.oversight, own_code
        self._journaled, planned = 0, list[Round]()
        while stored := self._host.stored.get(f"{ORDER}{self._journaled}"):
            # A round that an execution journaled after it had left the stored order replaces the rest of that.
            later = Round(*json.loads(stored.payload))
            self._journaled, planned[later.place :] = self._journaled + 1, [later]
        self._planned, self._rounds = deque(planned), list[Round]()
        self._turns: dict[str, asyncio.Future[None]] = {}
        self._arrived: dict[str, None] = {}
        self._moves, self._in_flight = 0, 0
        self.places: dict[str, int] = {}
        """Each request's place in the order in which they were first made."""
        self._unplaced: dict[str, None] = {}
        self._stirred, self._stirred_at = asyncio.Event(), time.monotonic()

    @property
    def effects(self) -> list[Effect]:
        return [Effect(f"{ORDER}{one.place}", "", to_json(one)) for one in self._rounds]

    async def result(self, key: str, work: asyncio.Task[T]) -> T:
        """The work goes on, and is stored, even if the program stops waiting for it."""
        turn = self._turns[key] = asyncio.get_running_loop().create_future()
        self._moves, self._in_flight = self._moves + 1, self._in_flight + 1
        if key not in self.places:
            self._unplaced[key] = None
        work.add_done_callback(lambda _: self._arrive(key, work))
        self._stir()
        try:
            await asyncio.shield(turn)
        except asyncio.CancelledError:
            self._moves += 1
            self._stir()
            raise
        return work.result()

    async def run(self) -> None:
        """Until it is cancelled. Raises if the run has to pause, or the program is stuck."""
        while True:
            await self._settle()
            self._stirred.clear()
            if due := await self._next_round():
                for key in due.keys:
                    del self._arrived[key]
                    self._turns.pop(key).set_result(None)
                    await self._settle()
                self._stir()
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(LOOK_S):  # wait_for can swallow a cancellation.
                        await self._stirred.wait()
                self._check_waiting()

    async def close(self) -> None:
        """When the program has returned. Results that it never got must be withheld from it next time too."""
        if self._turns or self._planned:
            last = Round(len(self._rounds), self._moves, [], list(self._unplaced))
            stored = bool(self._planned) and not self._planned[0].keys
            await self._keep(self._planned[0] if stored else last, journaled=stored)

    async def _next_round(self) -> Round | None:
        if self._planned:
            due = self._planned[0]
            if not (due.keys and self._moves >= due.moves and all(key in self._arrived for key in due.keys)):
                return None
            return await self._keep(self._planned.popleft(), journaled=True)
        if not self._arrived:
            return None
        new = Round(len(self._rounds), self._moves, list(self._arrived), list(self._unplaced))
        return await self._keep(new, journaled=False)

    async def _keep(self, one: Round, journaled: bool) -> Round:
        if not journaled:
            key, self._journaled = f"{ORDER}{self._journaled}", self._journaled + 1
            await self._host.perform(EffectRequest("order", key, one))
        # Only now, since a program that ends during that wait never got these, and its last round takes this place.
        self._rounds.append(one)
        for key in one.asked:
            self.places.setdefault(key, len(self.places))
            self._unplaced.pop(key, None)
        return one

    def _check_waiting(self) -> None:
        if self._in_flight:
            return
        waited = time.monotonic() - self._stirred_at
        if self._oversight.halted() and waited > HALT_S:
            raise RunPaused("The sweep stopped while the program was waiting.")
        astray = self._planned and self._planned[0].keys and self._moves >= self._planned[0].moves
        overdue = waited > self._oversight.stall_s
        if self._planned and self._arrived and (overdue or (astray and waited > ASTRAY_S)):
            self._planned.clear()
        elif overdue:
            raise Stuck

    def _arrive(self, key: str, work: asyncio.Task[Any]) -> None:
        self._in_flight -= 1
        if work.cancelled() or work.exception():  # That ends the run, and so has no place in the order.
            self._turns.pop(key).set_result(None)
        else:
            self._arrived[key] = None
        self._stir()

    def _stir(self) -> None:
        self._stirred_at = time.monotonic()
        self._stirred.set()

    async def _settle(self) -> None:
        quiet = 0
        for _ in range(MOST_PASSES):
            steps = self._own_code.steps
            await asyncio.sleep(0)
            quiet = quiet + 1 if steps == self._own_code.steps else 0
            if quiet == QUIET_PASSES:
                return
