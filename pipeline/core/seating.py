"""Gives a run's agents their seats, and says which of them a mix treats."""

import json
from collections import Counter
from collections.abc import Iterable

from pipeline.core.draws import Draws
from pipeline.core.records import Event
from pipeline.core.spec import Mix


def treated_seats(mix: Mix, seed: int) -> frozenset[int]:
    """The first of an order that the seed gives, so a larger count includes a smaller one's seats.

    Each `mix.seats` seeds share one shuffle and begin at each of its places in turn, so all seats are treated
    equally often.
    """
    block, start = divmod(seed, mix.seats)
    order = Draws(block).rng("treated seats").permutation(mix.seats)
    return frozenset(int(order[(start + place) % mix.seats]) for place in range(mix.treated))


def treated_in(events: Iterable[Event]) -> set[str | None]:
    """The agents that a run has treated."""
    return {
        event.agent for event in events if event.kind == "spawn" and json.loads(event.payload).get("treated")
    }


class Seating:
    """Each role's seats count from 0, in the order of spawning.

    Once all seats of a mix have been given, a newcomer takes the lowest one whose agent has ended, if there is one.
    """

    def __init__(self, mix: Mix | None, seed: int) -> None:
        self._mix = mix
        self.treated_seats = treated_seats(mix, seed) if mix else frozenset[int]()
        self._seats: dict[str, int] = {}
        self._given, self._vacant, self._in_mix = Counter[str](), set[int](), set[str]()
        self._treated: set[str] = set()

    def take(self, agent: str, role: str) -> None:
        """An agent that has a seat keeps it."""
        if self._mix is None or agent in self._seats:
            return
        in_role = role == self._mix.role
        if in_role and self._vacant and self._given[role] >= self._mix.seats:
            seat = min(self._vacant)
            self._vacant.remove(seat)
        else:
            seat = self._given[role]
            self._given[role] += 1
        self._seats[agent] = seat
        if in_role and seat < self._mix.seats:
            self._in_mix.add(agent)
            if seat in self.treated_seats:
                self._treated.add(agent)

    def leave(self, agent: str) -> None:
        if agent in self._in_mix:
            self._in_mix.remove(agent)
            self._vacant.add(self._seats[agent])

    def is_treated(self, agent: str) -> bool:
        return agent in self._treated

    def system_prompt(self, agent: str, own: str) -> str:
        if self._mix and self._mix.text and self.is_treated(agent):
            return f"{own.rstrip()}\n\n{self._mix.text}".lstrip()
        return own

    def about(self, agent: str) -> dict[str, int | bool]:
        """What a mix adds to the agent's spawn event."""
        return {"seat": self._seats[agent], "treated": self.is_treated(agent)} if self._mix else {}
