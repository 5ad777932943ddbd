"""What a sweep is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from pipeline.core.loading import load_environment
from pipeline.core.playable import MAX_AGENTS, has_open_team
from pipeline.core.records import Event
from pipeline.core.spec import Cell, RunSpec
from pipeline.results.store.progress import Progress
from pipeline.runtime.budget.forecast import Expense
from pipeline.runtime.sweep.recorder import Sink
from pipeline.runtime.sweep.schedule import Job
from pipeline.runtime.sweep.sharing import Lending

Watch = Callable[[RunSpec, Sequence[Event]], None]


class Exit(IntEnum):
    COMPLETE = 0
    FAILED = 1
    BUDGET = 3
    INTERRUPTED = 130


@dataclass(frozen=True)
class Work:
    """`repetitions` yields only what is missing, and is called again for each pass over it.

    Before the repetition at each place in `looks`, `verdict(place)` may give a reason to stop.
    `supply` adds a run's own rows of the study's data to its spec, when the run starts.
    `watch` is shown the runs' events as they happen.
    """

    cells: Sequence[Cell]
    repetitions: Callable[[], Iterable[Sequence[Job]]]
    sink: Sink
    total: int
    done: int = 0
    paid_for: Iterable[Expense] = ()
    looks: Sequence[int] = ()
    verdict: Callable[[int], "Stop | None"] = lambda place: None
    supply: Callable[[RunSpec], RunSpec] = lambda spec: spec
    lending: Lending = field(default_factory=Lending)
    watch: Watch | None = None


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
            any(model.paid for model in cell.models.values()),
        )

    def job(self, spec: RunSpec, order: int, group: str) -> Job:
        return Job(
            spec, order, self.agents, Expense(spec.run_id, group, self.most_calls) if self.paid else None
        )
