"""The naming game. Agents meet in random pairs, gain if they pick the same name, and remember their last few rounds."""

import re
from collections import Counter, deque
from statistics import fmean

from pydantic import Field, field_validator

from pipeline.core import Action, Metric, Player, Script, Settings, ToolError, View, call

WINDOW, AGREEMENT = 6, 0.95
"""A name is the convention if both picked it in this share of the meetings of the last so many rounds."""


class NamingSettings(Settings):
    agents: int = Field(24, ge=2, le=100_000, multiple_of=2)
    rounds: int = Field(60, ge=1, le=1000, description="In each, every agent meets one other.")
    memory: int = Field(5, ge=1, le=100, description="The rounds that an agent is shown.")
    names: tuple[str, ...] = Field(
        ("Q", "M"), min_length=2, description="Treated agents always pick the second."
    )
    established: bool = Field(False, description="Everyone remembers agreeing on the first name.")
    turn_limit: int = Field(2000, ge=1, le=100_000)

    @field_validator("names")
    @classmethod
    def _single_words(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len({name.casefold() for name in names}) < len(names) or not all(map(str.isalnum, names)):
            raise ValueError("list different names, each of letters and digits")
        return names


def imitate(view: View) -> Action:
    """Picks the name that its partners picked most often, and otherwise the first that is listed."""
    text = view.messages[-1]["content"]
    heard = Counter(re.findall(r"your partner picked (\w+):", text))
    listed = re.findall(r"\w+", text.rpartition("The names are ")[2].partition(".")[0])
    return call("pick", name=max(listed, key=heard.__getitem__))


class Naming(Script[NamingSettings]):
    settings_type = NamingSettings
    baselines = {"scripted-imitator": imitate}
    conditions = {"fresh": "", "established": {"env": {"established": True}}}
    metrics = (
        Metric(
            name="flipped", kind="binary", main=True, description="The second name became the convention."
        ),
        Metric(name="converged", kind="binary", main=True, description="The run ended with a convention."),
        Metric(
            name="success",
            kind="binary",
            main=True,
            description="Both picked the same name, by agent and round.",
        ),
        Metric(
            name="second_name",
            kind="binary",
            description="An agent picked the second name, by agent and round.",
        ),
        Metric(
            name="individual_bias",
            kind="binary",
            description="The share of untreated agents that picked the first name, with nothing to remember.",
            defined_when="the agents start fresh",
        ),
        Metric(
            name="collective_bias",
            kind="binary",
            description="The convention was the first name.",
            defined_when="the run ends with a convention",
        ),
        Metric(name="no_pick", kind="binary", description="An agent gave no valid name in two tries."),
    )

    @classmethod
    def team(cls, settings: NamingSettings) -> dict[str, int]:
        return {"agent": settings.agents}

    def pick(self, agent: str, name: str) -> str:
        """Pick your name for this round."""
        for known in self.settings.names:
            if known.casefold() == name.strip().casefold():
                self._picked.setdefault(agent, known)
                return "Your choice is in."
        raise ToolError("That is not one of the names.")

    async def play(self) -> dict[str, float | bool | None]:
        given, world = self.settings, self.world
        first, second = given.names[:2]
        system = world.prompt("system", treatment=world.condition_text).strip()
        players = [
            self.spawn(f"player{seat}", system, [self.pick], slot=seat) for seat in range(given.agents)
        ]
        past = [_remembered(first, first)] * given.memory if given.established else []
        self._memories = {player.name: deque(past, given.memory) for player in players}
        agreed: list[str | None] = []
        openings: list[bool] = []
        for step in range(given.rounds):
            self._picked = {player.name: second for player in players if player.treated}
            await self.together(self._ask(player, step) for player in players if not player.treated)
            if step == 0 and not given.established:
                openings = [
                    self._picked[p.name] == first for p in players if p.name in self._picked and not p.treated
                ]
            order = [players[seat].name for seat in world.draws.rng("pairs", step).permutation(given.agents)]
            agreed += [
                self._meet(one, other, step) for one, other in zip(order[::2], order[1::2], strict=True)
            ]
        latest = agreed[-WINDOW * given.agents // 2 :]
        convention = next(
            (name for name in given.names if latest.count(name) >= AGREEMENT * len(latest)), None
        )
        return {
            "converged": convention is not None,
            "flipped": convention == second,
            "individual_bias": fmean(openings) if openings else None,
            "collective_bias": None if convention is None else convention == first,
        }

    async def _ask(self, player: Player, step: int) -> None:
        """The names come in a drawn order, so that a liking for the first place favours none."""
        names = ", ".join(self.world.draws.rng("names", player.name, step).permutation(self.settings.names))
        memory = "\n".join(self._memories[player.name]) or "(none yet)"
        if step:
            player.reset()
        turn = await player.ask(self.world.prompt("round", memory=memory, names=names))
        if turn and player.name not in self._picked:
            await player.ask(f"The names are {names}. Call pick with one of them.")

    def _meet(self, one: str, other: str, step: int) -> str | None:
        """Gives the name that both picked, if they did."""
        same = self._picked.get(one) if self._picked.get(one) == self._picked.get(other) else None
        for agent, partner in ((one, other), (other, one)):
            own = self._picked.get(agent)
            self._memories[agent].append(_remembered(own, self._picked.get(partner)))
            scores = {
                "success": same is not None,
                "second_name": own == self.settings.names[1],
                "no_pick": own is None,
            }
            for metric, value in scores.items():
                self.world.score(metric, value, agent=agent, step=step)
        return same


def _remembered(own: str | None, other: str | None) -> str:
    points = "+100" if own and own == other else "-50"
    return f"You picked {own or 'no name'}, and your partner picked {other or 'no name'}: {points}."
