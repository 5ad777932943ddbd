"""A TextArena game as a study."""

import copy
import re
from collections import Counter
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationInfo, model_validator

from pipeline.bridge.extras import extra
from pipeline.bridge.games import Game, GameSettings, OwnRandomness, meant, seats
from pipeline.core import Action, Draws, View
from pipeline.core.errors import suggest
from pipeline.core.playable import Scores


class TextArenaSettings(GameSettings):
    players: int = Field(2, ge=1, le=100)

    @model_validator(mode="after")
    def _playable(self, info: ValidationInfo) -> Self:
        self.check_treated(self.players)
        if info.context:  # When a study is composed, and not again for each run.
            known = extra("textarena").envs.registration.ENV_REGISTRY
            if self.game not in known:
                raise ValueError(f"TextArena has no game '{self.game}'. {suggest(self.game, known)}")
            if _calls_a_model(known[self.game].entry_point):
                raise ValueError(
                    f"{self.game} calls a paid model of its own, which no cap or journal would see."
                )
            try:
                with OwnRandomness(Draws(0))():
                    opening = _begin(self, 0).get_observation()[1]
            except Exception as error:
                raise ValueError(
                    f"{self.game} does not start with env.players={self.players}: {type(error).__name__}: {error}"
                ) from error
            if not isinstance(opening, str):
                raise ValueError(f"{self.game} gives no text. Name the game without -raw.")
        return self


def _calls_a_model(entry_point: object) -> bool:
    module = find_spec(entry_point.partition(":")[0]) if isinstance(entry_point, str) else None
    return bool(module and module.origin and b"OpenRouter" in Path(module.origin).read_bytes())


def guesser(view: View) -> Action:
    """One of the last few things that stand in square brackets, as TextArena's moves do."""
    seen = view.messages[-1]["content"]
    moves = re.findall(r"(?<!\n)\[[^][\n]{1,40}\]", seen)[-3:] or ["[pass]"]
    return Action(moves[view.draws.rng("move", view.slot, len(seen)).integers(len(moves))])


class TextArena(Game[TextArenaSettings]):
    """Each turn is a fresh context with the game's own observation, which holds what the player may remember."""

    settings_type = TextArenaSettings
    baselines = {"scripted-guesser": guesser}

    @classmethod
    def team(cls, settings: TextArenaSettings) -> Mapping[str, int]:
        return seats(settings.players)

    async def play(self) -> Scores:
        system = " ".join(self.world.prompt(name).strip() for name in ("text_arena", "move"))
        players = [self.seat(n, system) for n in range(self.settings.players)]
        with self.alone():
            game = _begin(self.settings, self.alone.seed)
        invalid = _count_invalid_moves(game.state)
        done, moves, moved = False, 0, set[int]()
        while not done and moves < self.settings.turn_limit * len(players):
            with self.alone():
                number, observation = game.get_observation()
            if number in moved:
                players[number].reset()
            moved.add(number)
            # A player whom a limit has ended says nothing, and the game deals with that as with any invalid move.
            turn = await players[number].ask(observation)
            with self.alone():
                done, _ = game.step(_move_in(turn.text if turn else ""))
            moves += 1
        with self.alone():
            rewards, about = game.close()
        self.world.emit(
            None, "outcome", reasons=[str(about[n].get("reason", "")) for n in range(len(players))]
        )
        return {
            **{f"reward_{n}": (rewards or {}).get(n) for n in range(len(players))},
            **{f"invalid_{n}": invalid[n] for n in range(len(players))},
            "moves": moves,
        }


def _move_in(reply: str) -> str:
    """Without tags, the last thing in square brackets is the move, and all else stays private."""
    move = meant(reply)
    return "".join(re.findall(r"\[[^][]*\]", reply)[-1:]) if move is None else move


def _count_invalid_moves(state: Any) -> Counter[int]:
    """By player, as they happen. The game itself notes only one that ends it."""
    counts, refuse = Counter[int](), state.set_invalid_move

    def counted(*arguments: Any, **keywords: Any) -> Any:
        counts[state.current_player_id] += 1
        return refuse(*arguments, **keywords)

    state.set_invalid_move = counted
    return counts


def _begin(settings: TextArenaSettings, seed: int) -> Any:
    textarena = extra("textarena")
    # A game may change its arguments, which the registry would otherwise hand to the next run.
    arguments = copy.deepcopy(
        {**textarena.envs.registration.ENV_REGISTRY[settings.game].kwargs, **settings.options}
    )
    game = textarena.make(settings.game, **arguments)
    game.reset(num_players=settings.players, seed=seed)
    return game
