"""What a Script and a Program have in common: `play`, and nothing that must be declared."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pipeline.core.agent import Host
from pipeline.core.commands import Command
from pipeline.core.environment import Environment, EnvironmentType, S, Turn
from pipeline.core.external import OutsideWork
from pipeline.core.oversight import Oversight
from pipeline.core.records import Call, Effect, Event
from pipeline.core.spec import RunSpec
from pipeline.core.world import World, as_score

RETURNED = "returned_metrics"
"""The kind of the event that holds what `play` returned."""
MAX_METRICS = 1000
MAX_AGENTS = 100_000
"""In each role at one time, where `team` is not declared."""

Scores = Mapping[str, float | bool | None] | None


class Playable(Environment[S]):
    conditions: ClassVar[Mapping[str, str | Sequence[str] | Mapping[str, Any]]] = {}
    """By name, a text or `{"text": …, "env": {setting: value}}`. The first is the baseline."""

    outside_work: OutsideWork

    @abstractmethod
    async def play(self) -> Scores:
        """One run. What it returns are the run's metrics."""


def record_scores(world: World, scores: object) -> None:
    if scores is None:
        return
    if not isinstance(scores, Mapping) or len(scores) > MAX_METRICS:
        raise TypeError(
            f"play returned {scores!r:.100}. Return a dict of up to {MAX_METRICS:,} metrics, such as {{'score': 3}}."
        )
    world.emit(None, RETURNED, **{str(name): as_score(name, value) for name, value in scores.items()})


@dataclass(frozen=True)
class RunChannel:
    """A run's way to the outside. What is added to `calls` and `effects` goes into its record.

    `preview` shows the run while it is under way.
    """

    spec: RunSpec
    host: Host
    oversight: Oversight
    calls: list[Call] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    preview: list[Event] = field(default_factory=list)


class SelfDriven(Playable[S]):
    """Makes its own requests, on the event loop, and so takes no turns."""

    @abstractmethod
    async def drive(self, channel: RunChannel) -> None: ...

    def start(self) -> Sequence[Command]:
        return ()

    def on_turn(self, turn: Turn) -> Sequence[Command]:
        return ()


def has_open_team(environment: EnvironmentType) -> bool:
    """Whether it may spawn any role, since it declares no `team`."""
    return issubclass(environment, Playable) and not any(
        "team" in vars(kind) for kind in environment.__mro__ if kind is not Environment
    )
