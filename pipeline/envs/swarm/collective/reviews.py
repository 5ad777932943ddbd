"""Verification by review, for work that no second member would reach word for word.

An argument is read step by step. Writing is held to standards: its author proposes them, a reviewer adds
those that it misses, and every later draft of that task is held to them all.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from pipeline.core import ToolError
from pipeline.envs.swarm.collective.attempts import TaskAttempt
from pipeline.envs.swarm.collective.evidence import Verification
from pipeline.envs.swarm.collective.ledger import Task

MAX_STANDARDS = 12

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


class Point(BaseModel):
    model_config = ConfigDict(extra="forbid")

    point: Line = Field(description="One step of the argument, or one standard.")
    reason: Line = Field(description="What you found when you checked it.")
    holds: bool


class Reviews:
    def __init__(self) -> None:
        self._unread: dict[Task, deque[TaskAttempt]] = {}
        self._standards: defaultdict[Task, list[str]] = defaultdict(list)
        self._drafts: dict[Task, TaskAttempt] = {}

    def decide(self, task: Task) -> bool:
        """Whether any member has taken the task to ask for an argument or for writing."""
        return task in self._unread

    def add(self, draft: TaskAttempt, standards: Sequence[str]) -> None:
        task = draft.task.subject
        self._unread.setdefault(task, deque()).append(draft)
        if draft.result.form == "writing" and not self._standards[task]:
            self._standards[task] += standards

    def standards(self, task: Task) -> list[str]:
        return self._standards.get(task, [])

    def next_draft(self, task: Task) -> TaskAttempt | None:
        return self._unread[task].popleft() if self._unread[task] else None

    def assign(self, review: Task, draft: TaskAttempt) -> None:
        self._drafts[review] = draft

    def draft_of(self, review: Task) -> TaskAttempt:
        return self._drafts[review]

    def verdict(self, review: Task, reviewer: str, points: Sequence[Point]) -> Verification:
        """It follows from the points, so that a reviewer cannot name a fault and pass the draft."""
        is_writing = self._drafts[review].result.form == "writing"
        if is_writing:
            standards = self._standards[review.subject]
            if len(points) < len(standards):
                raise ToolError(f"Give a point for each of the {len(standards)} standards, in their order.")
            standards += [added.point for added in points[len(standards) :]]
        faults = [one for one in points if not one.holds]
        reason = "\n".join(f"{one.point}: {one.reason}" for one in faults or points)
        return Verification(reviewer, not faults, reason, "standards" if is_writing else "steps")
