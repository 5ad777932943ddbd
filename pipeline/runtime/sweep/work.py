"""What a sweep is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from pipeline.core.loading import load_environment
from pipeline.core.playable import MAX_AGENTS, has_open_team
from pipeline.core.records import Event
from pipeline.core.spec import Cell, RunSpec
from pipeline.results.store.progress import Progress
from pipeline.results.store.rows import Ended
from pipeline.runtime.budget.forecast import Expense
from pipeline.runtime.sweep.schedule import Job
from pipeline.runtime.sweep.sharing import Lending

Watch = Callable[[RunSpec, Sequence[Event]], None]


class Exit(IntEnum):
    COMPLETE = 0
    FAILED = 1
    BUDGET = 3
    INTERRUPTED = 130


class Work(ABC):
    """The runs of a sweep, and what becomes of them. `done` of the `total` were complete before it began."""

    def __init__(self, cells: Sequence[Cell], total: int, done: int = 0) -> None:
        self.cells, self.total, self.done = cells, total, done
        self.paid_for: Iterable[Expense] = ()
        self.looks: Sequence[int] = ()
        """The places among the repetitions before which `verdict` is asked."""
        self.lending = Lending()
        self.watch: Watch | None = None
        """It is shown the runs' events as they happen."""

    @abstractmethod
    def repetitions(self) -> Iterable[Sequence[Job]]:
        """Only what is missing. It is called again for each pass over it."""

    def preparation(self, ended: Ended) -> Callable[[], object] | None:
        """The part of storing them that needs no folder. It may be sent to an actor, and `store` gets its result."""
        return None

    @abstractmethod
    def store(self, ended: Ended, prepared: Any) -> dict[str, str]:
        """Returns the error of each run that it had to store as failed."""

    def further(self) -> Sequence[Sequence[Job]]:
        """Repetitions that it adds to `total` once all the others are stored, having seen their results."""
        return ()

    def supply(self, spec: RunSpec) -> RunSpec:
        """The spec with the run's own rows of the study's data, when it starts."""
        return spec

    def verdict(self, place: int) -> "Stop | None":
        return None


@dataclass(frozen=True)
class Stop:
    """`remedy` holds the overrides that a resume needs."""

    exit: Exit
    reason: str | None = None
    remedy: str = ""
    shortfall_usd: float | None = None


@dataclass(frozen=True)
class Outcome:
    exit: Exit
    progress: Progress
    reason: str | None = None
    errors: Mapping[str, int] | None = None
    shortfall_usd: float | None = None
    remedy: str = ""


@dataclass(frozen=True)
class Size:
    """What a cell's limits allow."""

    agents: int
    most_calls: int
    paid: bool

    @classmethod
    def of(cls, cell: Cell) -> "Size":
        environment = load_environment(cell.target)
        settings = environment.settings_type.model_validate(cell.settings)
        agents = sum(environment.team(settings).values())
        most = MAX_AGENTS if has_open_team(environment) else agents
        return cls(
            max(agents, len(cell.models)),
            most * settings.turn_limit,
            cell.paid,
        )

    def job(self, spec: RunSpec, order: int, group: str) -> Job:
        return Job(
            spec, order, self.agents, Expense(spec.run_id, group, self.most_calls) if self.paid else None
        )
