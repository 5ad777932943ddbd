"""Verification by agreement. Members try a task apart, and its answer is the one that leads among theirs.

A route and a check are both such attempts: their results are kept on the task above them. Routes begin
together, before there is an answer. Checks follow one by one, until an answer leads.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.envs.swarm.arm import leads
from pipeline.envs.swarm.collective.evidence import Evidence, Result
from pipeline.envs.swarm.collective.ledger import Task
from pipeline.envs.swarm.exam import Exam


@dataclass(eq=False)
class TaskAttempt:
    """`camp` is the ID of the first result that says the same."""

    task: Task
    result: Result
    camp: str
    independent: bool


class Attempts:
    def __init__(self, evidence: Evidence, exam: Exam) -> None:
        self._evidence, self._exam = evidence, exam
        self._by_subject: defaultdict[Task, list[TaskAttempt]] = defaultdict(list)

    def on(self, task: Task) -> list[TaskAttempt]:
        return self._by_subject[task]

    def add(self, task: Task, result: Result, sources: Sequence[Result]) -> TaskAttempt:
        earlier = self.on(task.subject)
        agreeing = (one.camp for one in earlier if self._evidence.same(one.result.answer, result.answer))
        # Under the user's check, a member's own failed tries are no second-hand knowledge.
        copied = any(source.task == task.subject.id and source.author != result.author for source in sources)
        earlier.append(TaskAttempt(task, result, next(agreeing, result.id), not copied))
        return earlier[-1]

    def withdraw(self, attempt: TaskAttempt) -> None:
        self.on(attempt.task.subject).remove(attempt)

    def in_doubt(self, attempt: TaskAttempt) -> list[Result]:
        """The earlier answers that only a reader can tell from this one."""
        own = attempt.result
        if attempt.camp != own.id:
            return []
        firsts = [one.result for one in self.on(attempt.task.subject) if one.camp == one.result.id != own.id]
        return [result for result in firsts if self._exam.in_doubt(own.answer, result.answer)]

    def leading(self, task: Task) -> tuple[str, list[Result]] | None:
        """The camp whose answer leads, if one does, and a result of each member who reached it alone."""
        camps: defaultdict[str, dict[str, Result]] = defaultdict(dict)
        for attempt in self.on(task):
            if attempt.independent:
                camps[attempt.camp][attempt.result.author] = attempt.result
        if not leads(map(len, camps.values())):
            return None
        camp = max(camps, key=lambda name: len(camps[name]))
        return camp, [*camps[camp].values()]
