"""The isolated placement: an environment's actor reaches each agent in an actor of its own."""

from typing import Any

from pipeline.core.errors import RunFailed, RunPaused
from pipeline.core.host import LocalHost, Outside
from pipeline.core.records import Call, Cue, Effect, EffectRequest
from pipeline.runtime.worker.messages import Start


class RemoteHost(LocalHost):
    def __init__(self, start: Start, outside: Outside) -> None:
        super().__init__(start.spec, start.stored, outside)
        self.lost = False
        self._start = start
        self._opened: dict[int, Any] = {}

    async def take_turn(self, cue: Cue) -> Call:
        call: Call = await self._at(cue.seat, "take_turn", cue)
        return call

    async def perform(self, request: EffectRequest, seat: int | None = None) -> Effect:
        if seat is None:
            return await super().perform(request)
        effect: Effect = await self._at(seat, "perform", request)
        return effect

    async def _at(self, seat: int, method: str, *arguments: object) -> Any:
        start = self._start
        seat %= len(start.seats)  # Where no team is declared, agents may outnumber the actors.
        try:
            if seat not in self._opened:
                self._opened[seat] = start.seats[seat].open_seat.remote(start.lease, start.spec, start.stored)
            await self._opened[seat]
            result = await start.seats[seat].at_seat.remote(start.lease, method, *arguments)
        except Exception as error:
            # A seat returns its own errors as values, so this one is Ray's.
            self.lost = True
            raise RunFailed("An agent's actor was lost.") from error
        if isinstance(result, RunFailed | RunPaused):
            raise result
        return result
