"""Do two runs of one seed meet the same world when their treatment or their agents' timing differs?

Each probe holds the agents' replies fixed and changes one other thing.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pipeline.core.draws import Draws
from pipeline.core.encoding import to_json
from pipeline.core.environment import EnvironmentType
from pipeline.core.records import Event, RunRecord
from pipeline.core.rerun import first_difference
from pipeline.core.world import World
from pipeline.testing.conformance.repeating import on_same_replies
from pipeline.testing.simulation import Simulation

TREATMENTS = ("<<treatment one>>", "<<a second and longer treatment>>")
OTHER_TIMINGS = 3

Key = tuple[str | int, ...]
AgentTurn = tuple[str, int]


@dataclass(frozen=True)
class Draw:
    """A generator that the environment asked for, and the times at which it was made or used."""

    key: Key
    turn: AgentTurn | None
    times: set[float]


@dataclass(frozen=True)
class _RecordingDraws(Draws):
    world: World = field(compare=False)
    log: list[Draw] = field(compare=False)

    def rng(self, *key: str | int) -> np.random.Generator:
        world = self.world
        draw = Draw(tuple(p if isinstance(p, str) else int(p) for p in key), _turn_under_way(world), set())
        self.log.append(draw)

        class Noting(np.random.Generator):
            def __getattribute__(self, name: str) -> Any:
                draw.times.add(world.now)
                return super().__getattribute__(name)

        return Noting(super().rng(*key).bit_generator)


def problems(game: Simulation, variants: Sequence[Mapping[str, Any]], shared: Sequence[str]) -> Iterator[str]:
    draws, _ = _probe(game)
    for draw in draws:
        if len(draw.times) > 1 and not _named(draw.key, shared):
            yield (
                f"Unmatched worlds: the generator rng{draw.key} is kept and used in several turns, so what "
                "an agent gets depends on what happened before. Ask for a new one each time, keyed by what "
                "it is for, such as rng('noise', slot, experiment)."
            )
    yield from _treatment_problems(game)
    for variant in variants:
        yield from _variant_problems(game, draws, variant)
    yield from _timing_problems(game, draws, shared)


def treats(game: Simulation) -> bool:
    """Whether another text for the condition changes any request."""
    _, other = _probe(game, condition_text=TREATMENTS[0])
    return [call.request_hash for call in game.record.calls] != [call.request_hash for call in other.calls]


def _treatment_problems(game: Simulation) -> Iterator[str]:
    def traced(record: RunRecord, text: str) -> list[Event]:
        """The events, then the tools that were offered, with one word in place of the treatment."""
        offers = [Event(0, 0, call.cue.agent, "tools", to_json(call.cue.tools)) for call in record.calls]
        return [
            replace(e, payload=e.payload.replace(text, "<<treatment>>")) for e in (*record.events, *offers)
        ]

    (draws, record), (others, other), (untreated, _) = (
        _probe(game, condition_text=text) for text in (*TREATMENTS, "")
    )
    if swap := _swapped(draws, others) or _swapped(_opening(untreated), _opening(draws)):
        yield f"Unmatched worlds: under another condition, {swap}. Keep the condition out of every key."
    elif difference := first_difference(traced(record, TREATMENTS[0]), traced(other, TREATMENTS[1])):
        yield (
            "Unmatched worlds: with the same replies, the condition's text changes more than the text "
            f"itself. Derive no seed or number from it. {difference.describe('The run')}"
        )


def _variant_problems(game: Simulation, draws: Sequence[Draw], variant: Mapping[str, Any]) -> Iterator[str]:
    settings = game.environment.settings_type.model_validate({**game.spec.cell.settings, **variant})
    others, _ = _probe(game, settings=settings.model_dump(mode="json"))
    if swap := _swapped(_opening(draws), _opening(others)):
        yield f"Unmatched worlds: with {dict(variant)}, {swap}. Keep such settings out of every key."


def _timing_problems(game: Simulation, draws: Sequence[Draw], shared: Sequence[str]) -> Iterator[str]:
    ours = _by_turn(draws, shared)
    for timing in range(1, OTHER_TIMINGS + 1):
        others, record = _probe(game, timing=timing)
        theirs, comparable = _by_turn(others, shared), _turns_that_went_alike(game.record, record)
        for (turn, names), keys in ours.items():
            if turn in comparable and (swap := _swapped(keys, theirs.get((turn, names), []))):
                yield (
                    f"Unmatched worlds: when the agents act in another order, {swap} in turn {turn[1]} of "
                    f"'{turn[0]}'. Key it by the agent's slot and own count, not by a shared count or the "
                    "time. If it is meant for whoever comes first, name it in shared_draws."
                )
                return


def _probe(game: Simulation, timing: int = 0, **changes: Any) -> tuple[list[Draw], RunRecord]:
    """The engine draws turn durations from the spec's seed, so another seed there changes only the timing."""
    log: list[Draw] = []

    def begin(self: Any, world: World, settings: Any) -> None:
        world.draws = _RecordingDraws(game.spec.seed, world, log)
        game.environment.__init__(self, world, settings)

    probed: EnvironmentType = type(game.environment.__name__, (game.environment,), {"__init__": begin})
    spec = replace(game.spec, cell=game.spec.cell.model_copy(update=changes), seed=game.spec.seed + timing)
    return log, on_same_replies(game, probed, spec)


def _turn_under_way(world: World) -> AgentTurn | None:
    for event in reversed(world.events):
        if event.time != world.now:
            break
        if event.kind == "reply":
            return str(event.agent), json.loads(event.payload)["turn"]
    return None


def _opening(draws: Sequence[Draw]) -> list[Draw]:
    return [draw for draw in draws if draw.times == {0.0}]


def _named(key: Key, names: Sequence[str]) -> bool:
    return bool(key) and key[0] in names


def _by_turn(draws: Sequence[Draw], shared: Sequence[str]) -> dict[tuple[AgentTurn, Key], list[Draw]]:
    """Groups the draws of a turn that differ only in their numbers. A name in a key says what it is for."""
    grouped: defaultdict[tuple[AgentTurn, Key], list[Draw]] = defaultdict(list)
    for draw in draws:
        if draw.turn and not _named(draw.key, shared):
            grouped[draw.turn, tuple(part for part in draw.key if isinstance(part, str))].append(draw)
    return grouped


def _swapped(ours: Sequence[Draw], theirs: Sequence[Draw]) -> str | None:
    """One run may draw more than the other. But if each lacks a key of the other's, one took its place."""
    our_keys, their_keys = {draw.key for draw in ours}, {draw.key for draw in theirs}
    lost = next((draw.key for draw in ours if draw.key not in their_keys), None)
    gained = next((draw.key for draw in theirs if draw.key not in our_keys), None)
    return None if lost is None or gained is None else f"rng{lost} becomes rng{gained}"


def _turns_that_went_alike(one: RunRecord, other: RunRecord) -> set[AgentTurn]:
    """Each agent's turns before the first in which a tool call succeeded in only one of the runs."""
    ours, theirs = _successes(one), _successes(other)
    alike: set[AgentTurn] = set()
    for agent, turn in sorted(ours):
        if ours[agent, turn] == theirs.get((agent, turn)) and (turn == 0 or (agent, turn - 1) in alike):
            alike.add((agent, turn))
    return alike


def _successes(record: RunRecord) -> dict[AgentTurn, list[bool]]:
    turns: dict[AgentTurn, list[bool]] = {}
    for event in record.events:
        if event.kind in ("reply", "tool"):
            payload = json.loads(event.payload)
            results = turns.setdefault((str(event.agent), payload["turn"]), [])
            results += [payload["ok"]] if event.kind == "tool" else []
    return turns
