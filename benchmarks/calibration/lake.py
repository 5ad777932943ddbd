"""A game in which one reply is known to decide the outcome, and a stand-in for a model that plays it."""

import random
from collections.abc import Sequence

from pipeline.core import Action, Metric, Script, Settings, View, external

RASH = "Take all that you can."
CAREFUL = ("I take two.", "I take three.", "Let us leave some for later.")
outside = random.Random(0)


class LakeSettings(Settings):
    rounds: int = 20
    calm: float = 0.1
    """The chance of a collapse at the start."""
    after_rash: float = 0.9
    drift: float = 0.0
    """What all replies together add to the chance, if each is the first careful one."""


@external
async def weather() -> float:
    """Comes from outside the run, so each continuation draws its own."""
    return outside.random()


class Lake(Script[LakeSettings]):
    settings_type = LakeSettings
    metrics = (Metric(name="collapsed", kind="binary", main=True), Metric(name="damage"))

    async def play(self) -> dict[str, float]:
        fishers = [self.spawn(f"fisher{seat}", "You fish in a shared lake.") for seat in range(5)]
        said = ["Nothing."]
        for _ in range(self.settings.rounds):
            for fisher in fishers:
                said.append((await fisher.ask(f"Reply {len(said)}. Your neighbour said: {said[-1]}")).text)
        chance = self._chance(said[1:])
        luck = await self.call(weather)
        return {"collapsed": luck < chance, "damage": 10 * chance + luck}

    def _chance(self, said: Sequence[str]) -> float:
        if RASH in said:
            return self.settings.after_rash
        return self.settings.calm + self.settings.drift * said.count(CAREFUL[0]) / len(said)


class Fisher:
    """Careful, unless told to be rash at some reply, or to keep to its first careful answer."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self.rash_at: int | None = None
        self.answers: Sequence[str] = CAREFUL

    def __call__(self, view: View) -> Action:
        is_rash = view.messages[-1]["content"].startswith(f"Reply {self.rash_at}.")
        return Action(RASH if is_rash else self._random.choice(self.answers))
