"""The task tools for problems with no key, which may ask for an argument or for writing. Models read their docstrings."""

from typing import Annotated

from pydantic import Field

from pipeline.core import CodeTool, ToolError, ToolFunction
from pipeline.envs.swarm.collective.evidence import Form, Work
from pipeline.envs.swarm.collective.reviews import MAX_STANDARDS, Line, Point
from pipeline.envs.swarm.collective.task_tools import Sources, TaskTools, Working
from pipeline.envs.swarm.exam import Answer, Id

Standards = Annotated[
    tuple[Line, ...],
    Field(max_length=MAX_STANDARDS, description="For writing: what the task requires of it, one point each."),
]


class ReviewTools(TaskTools):
    def all(self) -> list[ToolFunction]:
        return [*super().all(), self.review_work]

    def report_result(  # type: ignore[override]  # `form` has no default, so that a model must choose.
        self,
        agent: str,
        task: Id,
        form: Form,
        answer: Answer,
        evidence: Working,
        standards: Standards = (),
        sources: Sources = (),
    ) -> str | CodeTool:
        """Finish your task with your answer. On a task that is not yours, this adds evidence.
        `form` is what the task asks for. value: a number, name or fact, which another member can reach and compare.
        argument: a proof or derivation. writing: a text, design or program that has many good versions.
        For those two, the answer is the whole argument or text.
        """
        subject = self._ledger.get(task).subject
        if form == "value" and self._board.reviews.decide(subject) and not self._holds_blind(agent):
            raise ToolError("This task is checked by review. Report an argument or writing.")
        if form == "writing" and not (standards or self._board.reviews.standards(subject)):
            raise ToolError("List the standards that the text must meet.")
        return self._report(agent, task, Work(answer, evidence, form, standards), sources)

    def review_work(
        self, agent: str, points: Annotated[list[Point], Field(min_length=1, max_length=60)]
    ) -> str:
        """Finish your review task. The draft passes only if every point holds."""
        return self._finish(agent, self._board.review(agent, points))

    def _holds_blind(self, agent: str) -> bool:
        held = self._ledger.claims.get(agent)
        return held is not None and held.blind
