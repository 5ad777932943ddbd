"""What the adapters for other people's games share.

The game gets only what stands in a reply's `<move>…</move>`. Without those tags, TextArena gets the last
thing in square brackets, and a PettingZoo game of text the last line. Other PettingZoo games take their
moves by a tool.

A TextArena player starts each turn afresh from the game's observation. A PettingZoo player keeps one
context, and after three invalid tries a legal move is drawn for it.
"""

import random
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from pipeline.core import Draws, Player, Script, Settings, World
from pipeline.core.tools import ToolFunction

_in_use = threading.Lock()


class OwnRandomness:
    """While it is entered, Python's and NumPy's global generators hold this run's state."""

    def __init__(self, draws: Draws) -> None:
        self.seed = int(draws.rng("game").integers(2**31))
        self._states: tuple[Any, Any] = (
            random.Random(self.seed).getstate(),
            np.random.RandomState(self.seed).get_state(),
        )

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with _in_use:
            self._swap()
            try:
                yield
            finally:
                self._swap()

    def _swap(self) -> None:
        (python, numpy), self._states = self._states, (random.getstate(), np.random.get_state())
        random.setstate(python)
        np.random.set_state(numpy)


class GameSettings(Settings):
    game: str = Field(description="Its ID.")
    options: dict[str, Any] = Field({}, description="Arguments for the game.")
    treated: tuple[int, ...] = Field(
        (0,), description="The players, from 0, who are given the condition's text."
    )
    turn_limit: int = Field(500, ge=1, le=100_000, description="Turns per player.")

    def check_treated(self, players: int) -> None:
        if not self.treated or not all(0 <= player < players for player in self.treated):
            raise ValueError(f"env.treated lists players, and {self.game} has those from 0 to {players - 1}.")


G = TypeVar("G", bound=GameSettings)


class Game(Script[G]):
    version = 2
    conditions = {"plain": ""}

    def __init__(self, world: World, settings: G) -> None:
        super().__init__(world, settings)
        self.alone = OwnRandomness(world.draws)

    def seat(self, number: int, system: str, *tools: ToolFunction) -> Player:
        treatment = self.world.condition_text if number in self.settings.treated else ""
        name = f"player{number}"
        return self.spawn(name, f"{system}\n\n{treatment}".strip(), tools, role=name, slot=number)


def meant(reply: str) -> str | None:
    """What a player means the game to get: the last text in move tags, even if its reply was cut off in it."""
    moves = re.findall(r"<move>((?:(?!</?move>).)*)", reply, re.IGNORECASE | re.DOTALL)
    return moves[-1].strip() if moves else None


def seats(players: int) -> Mapping[str, int]:
    return {f"player{number}": 1 for number in range(players)}
