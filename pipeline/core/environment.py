"""The interface that every environment implements."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import Field

from pipeline.core.commands import Command
from pipeline.core.draws import Draws
from pipeline.core.items import ItemReader
from pipeline.core.records import ToolCall
from pipeline.core.scripted import Policy
from pipeline.core.spec import Frozen, added
from pipeline.core.world import World

IMPORTED_NS = time.time_ns()
"""No environment was loaded before this time."""


class Settings(Frozen):
    """The `env.*` keys. Subclass it to add your own, with defaults and ranges.

    A setting that names a file must load it in a validator and keep its contents: the dump of
    these settings is all that a worker gets, and all that a run's ID covers.

    The validator's context has the `search_path`. If a run reads only some rows of a long list, type it as
    `tuple[Row, ...] | Excerpt[Row]` and choose the rows in the class method `rows_drawn(settings, draws)`.
    """

    turn_limit: int = Field(100, ge=1, le=100_000, description="Turns per agent.")
    token_limit: int = Field(5_000_000, ge=1, description="Input plus output tokens per agent.")


class Metric(Frozen):
    """Declares a metric that metrics.sql yields. One that is not declared counts as continuous."""

    name: str
    description: str = ""
    kind: Literal["continuous", "binary", "count"] = "continuous"
    main: bool = Field(False, description="Shown when a sweep ends.")
    defined_when: str | None = Field(None, description="For a metric that is NULL in the other runs.")
    returned: bool = added(False, description="Not declared, but learnt from what `play` returns.")


@dataclass(frozen=True)
class ToolResult:
    name: str
    output: str
    ok: bool


@dataclass(frozen=True)
class Turn:
    """What an agent just did. Its tool calls have already run, in order."""

    agent: str
    text: str
    results: tuple[ToolResult, ...]
    tokens: int
    calls: tuple[ToolCall, ...] = ()


S = TypeVar("S", bound=Settings)


class Environment(ABC, Generic[S]):
    """The rules of a study: synchronous code that reads no clock, file or global random generator.

    Beside the class's module lie `prompts/*.txt` and `metrics.sql`, and optionally `views.sql`
    and `report.yaml`. Raise `version` whenever the behaviour changes.
    """

    version: ClassVar[int] = 1
    settings_type: ClassVar[type[Settings]] = Settings
    metrics: ClassVar[Sequence[Metric]] = ()
    baselines: ClassVar[Mapping[str, Policy]] = {}

    def __init__(self, world: World, settings: S) -> None:
        self.world = world
        self.settings = settings

    @classmethod
    def team(cls, settings: S) -> Mapping[str, int]:
        """The roles, each with the most agents that are alive in it at one time."""
        return {"agent": 1}

    @classmethod
    def needs_sandbox(cls, settings: S) -> bool:
        return False

    @classmethod
    def prompt_folders(cls, settings: S) -> Sequence[str]:
        """Folders in `prompts/` whose texts add to or replace the others. Only these count in a run's ID."""
        return ()

    @classmethod
    def item_reader(cls, settings: S) -> ItemReader | None:
        """Reads the file that `items=` names, which a study must then give. By default, each row is an item."""
        return None

    @classmethod
    def rows_drawn(cls, settings: S, draws: Draws) -> Mapping[str, Iterable[int]]:
        """For each setting that holds a long list, the places in it that a run reads. A run is sent only those."""
        return {}

    @abstractmethod
    def start(self) -> Sequence[Command]:
        """Spawn and wake the first agents."""

    @abstractmethod
    def on_turn(self, turn: Turn) -> Sequence[Command]:
        """Say who acts next and what they see."""

    def on_timer(self, name: str) -> Sequence[Command]:
        return ()

    def on_limit(self, agent: str, ending: str) -> Sequence[Command]:
        """The engine retired an agent: turn_limit, token_limit, context_overflow or refusal."""
        return ()

    def on_finish(self) -> None:
        """The run is over. Emit what the metrics still need."""


EnvironmentType = type[Environment[Any]]
