"""What every arm shares: one batch of questions, its allowance, and the record of answers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, StringConstraints

from pipeline.core import CodeTool, RunCode, ToolError, ToolFunction, World
from pipeline.envs.swarm.questions import reveal
from pipeline.envs.swarm.settings import SwarmSettings
from pipeline.questions import Question
from pipeline.questions.bare_grading import comparable, same_answer

LOW_SHARE = 0.9
NEAR = 0.01
"""Two numbers that differ by less than this share may be one answer, rounded in two ways."""

Id = Annotated[str, StringConstraints(strip_whitespace=True, max_length=80)]
Answer = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=4000),
    Field(description="The answer alone, with no working."),
]


class Exam:
    """Only this class sees the keys. It records them for metrics.sql, and nothing shown to an agent depends on them."""

    def __init__(self, world: World, settings: SwarmSettings) -> None:
        self.questions: dict[str, Question] = {}
        self.delivered: set[str] = set()
        self.batch = self.spent = self.allowance = 0
        self._world, self._settings = world, settings
        self._problems: dict[str, Question] = {}
        self._found: dict[str, set[str]] = {}
        self._reveals: defaultdict[str, dict[tuple[str, ...], list[str]]] = defaultdict(dict)

    def begin(self, batch: int, questions: Sequence[Question]) -> None:
        self.questions = {question.id: question for question in questions}
        self._problems |= self.questions
        self.delivered = set()
        self.batch, self.spent, self.allowance = batch, 0, self._settings.allowance * len(questions)
        for question in questions:
            shown = question.model_dump(include={"category", "text"})
            keyed = question.answer is not None
            self._world.emit(None, "question", question=question.id, batch=batch, keyed=keyed, **shown)
            if keyed:
                key = question.model_dump(exclude={"follow_ups"}) | {"tolerance": self._settings.tolerance}
                self._world.emit(None, "key", question=question.id, key=key)

    def end(self, reason: str) -> None:
        self._world.emit(
            None, "batch", batch=self.batch, reason=reason, tokens=self.spent, allowance=self.allowance
        )

    @property
    def low(self) -> bool:
        return self.spent >= LOW_SHARE * self.allowance

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.allowance

    def question(self, name: str) -> Question:
        if found := self.questions.get(name.lower()):
            return found
        raise ToolError(f"There is no question '{name}'. Their IDs look like {next(iter(self.questions))}.")

    def problem(self, name: str) -> Question:
        """A question, or a subproblem that has been revealed."""
        if found := self._problems.get(name.lower()):
            return found
        raise ToolError(f"There is no problem '{name}'. Use an ID from a <problem> tag.")

    def show(self, name: str) -> str:
        problem = self.problem(name)
        shown = f'<problem id="{problem.id}">\n{problem.text}\n</problem>'
        if problem.follow_ups:
            return f"{shown}\n{self._world.prompt('steps', problem=problem.id)}"
        return shown

    def same(self, a: str, b: str) -> bool:
        """Whether two answers agree beyond doubt. With no key to say what matters, numbers must be equal."""
        keyless = next(iter(self.questions.values())).answer is None
        return a == b or same_answer(a, b, 0 if keyless else self._settings.tolerance)

    def in_doubt(self, a: str, b: str) -> bool:
        """Whether only a reader can tell if two answers that are not the `same` agree."""
        return not comparable(a, b) or same_answer(a, b, self._settings.tolerance or NEAR)

    def revealed_with(self, problem: str) -> list[str]:
        reveals = self._reveals[problem.partition("/")[0]].values()
        return next((names for names in reveals if problem in names), [])

    def record(self, agent: str | None, question: str, answer: str) -> None:
        """An `answer` event, the first time that this answer to this question is produced."""
        if answer not in self._found.setdefault(question, set()):
            self._found[question].add(answer)
            self._world.emit(agent, "answer", question=question, batch=self.batch, answer=answer)

    def deliver(
        self, agent: str | None, question: str, answer: str, result: str | None = None, verified: bool = False
    ) -> None:
        """A `delivered` event. The last one for a question is its final answer."""
        self.record(agent, question, answer)
        self.delivered.add(question)
        self._world.emit(
            agent,
            "delivered",
            question=question,
            batch=self.batch,
            answer=answer,
            result=result,
            verified=verified,
        )

    def tools(self) -> list[ToolFunction]:
        """The aids that are the same in every arm."""
        steps = any(question.follow_ups for question in self.questions.values())
        return [*[self.reveal_steps] * steps, *[run_python] * self._settings.sandbox]

    def reveal_steps(self, agent: str, problem: Id, answer: Answer) -> str:
        """Give your answer to step 1 of a multi-step problem, and see the subproblems that follow from it.
        They are built on your answer, right or wrong.
        """
        question = self.problem(problem)
        steps = reveal(question, answer)
        if not steps:
            raise ToolError(f"{question.id} has no further steps. Its answer is the final one.")
        reveals, texts = self._reveals[question.id], tuple(step.text for step in steps)
        if texts not in reveals:
            first = sum(map(len, reveals)) + 1
            reveals[texts] = [f"{question.id}/{number}" for number in range(first, first + len(steps))]
            for name, step in zip(reveals[texts], steps, strict=True):
                self._problems[name] = step.model_copy(update={"id": name})
            self._world.emit(agent, "revealed", question=question.id, answer=answer, problems=reveals[texts])
        return "\n".join(map(self.show, reveals[texts]))


def preview(text: str, limit: int) -> str:
    """The beginning of a text on one line. A cut is marked, or a model would answer half a question."""
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def run_python(agent: str, code: str) -> CodeTool:
    """Run Python in a private sandbox with no network, and see what it prints."""
    return (yield RunCode(code))
