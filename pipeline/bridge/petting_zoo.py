"""A PettingZoo game with text or numbered actions as a study."""

import copy
import inspect
import pkgutil
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field, ValidationInfo, model_validator

from pipeline.bridge.extras import extra
from pipeline.bridge.games import Game, GameSettings, OwnRandomness, meant, seats
from pipeline.core import Action, Draws, Player, ToolError, View, World, call
from pipeline.core.encoding import to_json
from pipeline.core.playable import Scores

TRIES = 3
MAX_OBSERVATION = 100_000


class PettingZooSettings(GameSettings):
    rules: str | None = Field(
        None, description="What players are told of the game. Default: its module's docstring."
    )

    @model_validator(mode="after")
    def _playable(self, info: ValidationInfo) -> Self:
        if info.context:  # When a study is composed, and not again for each run.
            extra("pettingzoo")
            try:
                with OwnRandomness(Draws(0))():
                    game = _make(self)
                    game.reset(seed=0)
                    opening = _as_text(game.last()[0])
            except Exception as error:
                raise ValueError(f"{self.game} does not start: {type(error).__name__}: {error}") from error
            self.check_treated(len(game.possible_agents))
            spaces = extra("gymnasium").spaces
            if not all(
                isinstance(game.action_space(a), spaces.Discrete | spaces.Text) for a in game.possible_agents
            ):
                raise ValueError(f"{self.game} has actions that are neither Text nor Discrete.")
            if len(opening) > MAX_OBSERVATION:
                raise ValueError(
                    f"An observation of {self.game} has over {MAX_OBSERVATION:,} characters as text."
                )
            if not _rules(self, game):
                raise ValueError(
                    f"{self.game} has no docstring to explain it to its players. Give env.rules=…"
                )
        return self


def guesser(view: View) -> Action:
    """A legal action at random, or else a word."""
    seen = view.messages[-1]["content"]
    if not view.tools:
        return Action("pass")
    legal = re.findall(r"-?\d+", seen.rpartition("[")[2])
    return call(
        "act", action=int(legal[view.draws.rng("move", view.slot, len(view.messages)).integers(len(legal))])
    )


class PettingZoo(Game[PettingZooSettings]):
    """Each player keeps one context for the whole game."""

    settings_type = PettingZooSettings
    baselines = {"scripted-guesser": guesser}

    def __init__(self, world: World, settings: PettingZooSettings) -> None:
        super().__init__(world, settings)
        self.legal: Sequence[int] = ()
        self.chosen: int | None = None
        self.moves, self.invalid = Counter[str](), Counter[str]()

    @classmethod
    def team(cls, settings: PettingZooSettings) -> Mapping[str, int]:
        with OwnRandomness(Draws(0))():
            return seats(len(_make(settings).possible_agents))

    def act(self, agent: str, action: int) -> str:
        """Take one of the legal actions."""
        if self.chosen is not None or action not in self.legal:
            raise ToolError("That is no legal action." if self.chosen is None else "You have made your move.")
        self.chosen = action
        return "Done."

    async def play(self) -> Scores:
        with self.alone():
            game = _make(self.settings)
            game.reset(seed=self.alone.seed)
        players, rewards = {}, dict.fromkeys(game.possible_agents, 0.0)
        for number, name in enumerate(game.possible_agents):
            system = self.world.prompt("petting_zoo", name=name, rules=_rules(self.settings, game))
            if hasattr(game.action_space(name), "n"):
                players[name] = self.seat(number, system, self.act)
            else:
                players[name] = self.seat(number, f"{system}\n\n{self.world.prompt('move')}")
        while game.agents and self.moves.total() < self.settings.turn_limit * len(players):
            name = game.agent_selection
            with self.alone():
                observation, reward, terminated, truncated, about = game.last()
            rewards[name] += float(reward)
            seen = self.world.prompt("observation", reward=f"{reward:g}", observation=_as_text(observation))
            action = None
            if not (terminated or truncated):
                mask = observation.get("action_mask") if isinstance(observation, Mapping) else None
                mask = about.get("action_mask") if mask is None else mask
                action = await self._choose(players[name], seen, game.action_space(name), mask)
            with self.alone():
                game.step(action)
        with self.alone():
            unfinished = bool(game.agents)
            game.close()
        return {
            **{f"reward_{n}": None if unfinished else rewards[name] for n, name in enumerate(players)},
            **{f"invalid_{n}": self.invalid[player.name] for n, player in enumerate(players.values())},
            "moves": self.moves.total(),
        }

    async def _choose(self, player: Player, seen: str, space: Any, mask: Sequence[int] | None) -> int | str:
        """Each turn without a valid move is counted, and in the end one is made for the player."""
        self.moves[player.name] += 1
        if not hasattr(space, "n"):
            turn = await player.ask(seen)
            said = turn.text.strip() if turn else ""
            written = said.rpartition("\n")[2].strip() if (move := meant(said)) is None else move
            fitting = "".join(letter for letter in written if letter in space.character_set)[
                : space.max_length
            ]
            self.invalid[player.name] += not space.contains(written)
            return fitting.ljust(space.min_length, min(space.character_set))
        self.legal = [int(space.start) + n for n in range(space.n) if mask is None or mask[n]]
        self.chosen = None
        player.tell(seen)
        for _ in range(TRIES):
            await player.ask(self.world.prompt("act", legal=self.legal))
            if self.chosen is not None:
                return self.chosen
            self.invalid[player.name] += 1
        return int(
            self.world.draws.rng("forced move", player.name, self.moves[player.name]).choice(self.legal)
        )


def _make(settings: PettingZooSettings) -> Any:
    pettingzoo, options = extra("pettingzoo"), copy.deepcopy(settings.options)
    if ":" not in settings.game:
        return pettingzoo.make("aec", settings.game, **options)
    game = pkgutil.resolve_name(settings.game)(**options)
    return pettingzoo.utils.parallel_to_aec(game) if isinstance(game, pettingzoo.ParallelEnv) else game


def _rules(settings: PettingZooSettings, game: Any) -> str:
    return settings.rules or inspect.cleandoc(sys.modules[type(game.unwrapped).__module__].__doc__ or "")


def _as_text(observation: object) -> str:
    if isinstance(observation, Mapping) and "action_mask" in observation:
        observation = observation.get("observation", observation)
    return observation if isinstance(observation, str) else to_json(observation)
