"""When to shrink, change course or stop. Each such decision is a `stop` event with its reason."""

from collections import Counter
from typing import Literal

from pipeline.core import World
from pipeline.envs.swarm.collective.ledger import Task
from pipeline.envs.swarm.exam import Exam
from pipeline.envs.swarm.settings import SwarmSettings

Reason = Literal["no_new_evidence", "repeating_direction", "failed_verification", "allowance_spent"]
Action = Literal["shrink", "change_course", "stop"]

SHARES_PER_QUESTION = 8
"""One question may use this many questions' allowance, so that it cannot starve the rest."""


class Stopping:
    def __init__(self, world: World, settings: SwarmSettings, exam: Exam) -> None:
        self._world, self._settings, self._exam = world, settings, exam
        self._setbacks: Counter[Task] = Counter()
        self._spent: Counter[Task] = Counter()
        self.begin()

    def begin(self) -> None:
        self._barren = 0
        self._stalled = self._low = False

    @property
    def capacity(self) -> int:
        """How many members may be alive now."""
        return max(self._settings.members // 2 ** (self._stalled + self._low), 1)

    def record(self, reason: Reason, action: Action, task: Task | None = None) -> None:
        self._world.emit(None, "stop", reason=reason, action=action, task=task and task.id)

    def progress(self) -> None:
        """There is new evidence: an answer from a new origin, a verdict or a new subproblem."""
        self._barren, self._stalled = 0, False

    def setback(self, task: Task) -> bool:
        """Count a fruitless claim or offer, and say whether the task has had its last."""
        self._setbacks[task] += 1
        return self._setbacks[task] >= self._settings.patience

    def overspent(self, task: Task, tokens: int) -> bool:
        """Charge a turn to its task, and say whether that task's question has had its share."""
        task.tokens += tokens
        self._spent[task.root] += tokens
        return self._spent[task.root] >= SHARES_PER_QUESTION * self._settings.allowance

    def stalled(self, members: int) -> bool:
        """Count a turn. A first stretch with no new evidence shrinks the swarm, and a second stops it."""
        if self._exam.low and not self._low:
            self._low = True
            self.record("allowance_spent", "shrink")
        self._barren += 1
        if self._barren <= self._settings.stall_turns * max(members, 2):
            return False
        if self._stalled:
            return True
        self._barren, self._stalled = 0, True
        self.record("no_new_evidence", "shrink")
        return False
