"""What the environment asks of a way to organise agents."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from pipeline.core import BYTES_PER_TOKEN, Command, Turn, World
from pipeline.envs.swarm.exam import Exam
from pipeline.envs.swarm.settings import SwarmSettings

SILENT_TURNS = 3
"""In every arm, an agent that makes no use of this many turns in a row has failed."""
WORKING_CHARACTERS = 500


def leads(votes: Iterable[int]) -> bool:
    """Given how often each answer was reached, whether one was at least twice, and more often than any other."""
    first, second, *_ = sorted([*votes, 0, 0], reverse=True)
    return first > max(second, 1)


class Arm(ABC):
    """Works through the exam's batch, and sets `ending` when it has nothing more to do."""

    def __init__(self, world: World, settings: SwarmSettings, exam: Exam) -> None:
        self.world, self.settings, self.exam = world, settings, exam
        self.ending: str | None = None
        self._workings: dict[tuple[str, str], Turn] = {}

    @abstractmethod
    def begin(self) -> Sequence[Command]:
        """Start on a new batch."""

    @abstractmethod
    def on_turn(self, turn: Turn) -> Sequence[Command]: ...

    @abstractmethod
    def on_limit(self, agent: str, ending: str) -> Sequence[Command]: ...

    @abstractmethod
    def close(self, reason: str) -> Sequence[Command]:
        """The batch is over: deliver what can be delivered, and retire whoever is at work."""

    def on_timer(self) -> Sequence[Command]:
        return ()

    def works_in_text(self, turn: Turn) -> bool:
        """A long reply that its agent has not given before is work, as when max_tokens cuts a derivation."""
        long = len(turn.text) >= WORKING_CHARACTERS
        return long and self._workings.setdefault((turn.agent, turn.text), turn) is turn

    def uses(self, turn: Turn) -> bool:
        return any(result.ok for result in turn.results) or self.works_in_text(turn)

    def is_full(self, last: Turn, page: str) -> bool:
        """Whether a page needs a fresh context. In every arm, so that none measures the model's window."""
        return last.tokens + len(page) // BYTES_PER_TOKEN >= self.settings.context_tokens

    def system(self, prompt: str, **values: object) -> str:
        return f"{self.world.prompt(prompt, **values)}\n\n{self.world.condition_text}".strip()
