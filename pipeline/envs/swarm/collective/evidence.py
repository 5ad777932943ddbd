"""Results and their provenance. Records are only ever added, and refer to each other by ID."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from pipeline.core import ToolError, World

Form = Literal["value", "argument", "writing"]
Check = Literal["command", "agreement", "steps", "standards"]
"""The user's command, members who reached a value apart, or the review of an argument or of writing."""


@dataclass(frozen=True)
class Work:
    """What a member reports. A value can be reached again and compared, and the other forms have to be read."""

    answer: str
    evidence: str
    form: Form = "value"
    standards: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    """`origins` are the members who reached this answer without taking it from another result.

    `contributors` wrote it, or any result that it rests on.
    """

    id: str
    task: str
    author: str
    answer: str
    evidence: str
    form: Form
    time: float
    parents: tuple[str, ...]
    origins: frozenset[str]
    contributors: frozenset[str]


@dataclass(frozen=True)
class Verification:
    verifier: str
    passed: bool
    reason: str
    check: Check


class Evidence:
    def __init__(self, world: World, same: Callable[[str, str], bool]) -> None:
        self.results: dict[str, Result] = {}
        self.verdicts: dict[str, Verification] = {}
        self.reworded: set[str] = set()
        """Results whose authors found that they say what an earlier one does."""
        self.same = cache(same)
        self._world = world
        self._by_task: defaultdict[str, list[Result]] = defaultdict(list)

    def get(self, result: str) -> Result:
        if found := self.results.get(result.strip().upper()):
            return found
        raise ToolError(f"There is no result '{result}'. Result IDs look like R1.")

    def on(self, task: str) -> list[Result]:
        return self._by_task[task]

    def agreeing(self, task: str, answer: str) -> list[Result]:
        return [result for result in self.on(task) if self.same(result.answer, answer)]

    def add(self, task: str, author: str, work: Work, parents: Iterable[Result]) -> Result:
        sources = {parent.id: parent for parent in parents}
        echoed = [parent.origins for parent in sources.values() if self.same(parent.answer, work.answer)]
        result = Result(
            f"R{len(self.results) + 1}",
            task,
            author,
            work.answer,
            work.evidence,
            work.form,
            self._world.now,
            tuple(sources),
            frozenset().union(*echoed) or frozenset({author}),
            frozenset({author}).union(*(parent.contributors for parent in sources.values())),
        )
        self.results[result.id] = result
        self._by_task[task].append(result)
        self._world.emit(
            author,
            "result",
            result=result.id,
            task=task,
            answer=work.answer,
            evidence=work.evidence,
            form=work.form,
            parents=result.parents,
            origins=sorted(result.origins),
            best=self._best_of(task),
        )
        return result

    def judge(self, result: Result, verdict: Verification) -> None:
        self.verdicts[result.id] = verdict
        self._world.emit(
            verdict.verifier,
            "verdict",
            result=result.id,
            task=result.task,
            passed=verdict.passed,
            reason=verdict.reason,
            check=verdict.check,
            best=self._best_of(result.task),
        )

    def standing(self, result: Result) -> str:
        verdict = self.verdicts.get(result.id)
        return "unverified" if verdict is None else "verified" if verdict.passed else "rejected"

    def support(self, result: Result) -> int:
        """How many independent origins its answer has on its task."""
        return len(result.origins.union(*(r.origins for r in self.agreeing(result.task, result.answer))))

    def rejections(self, task: str, answer: str) -> int:
        return sum(self.standing(result) == "rejected" for result in self.agreeing(task, answer))

    def rivals(self, result: Result) -> list[Result]:
        """The results on its task that disagree with it and have not been rejected. Two drafts do not disagree."""
        if result.form != "value":
            return []
        differing = (other for other in self.on(result.task) if not self.same(other.answer, result.answer))
        return [
            other
            for other in differing
            if self.standing(other) != "rejected" and other.id not in self.reworded
        ]

    def best(self, task: str) -> Result | None:
        """The verified result, or else the one with the most support net of rejections, then the latest."""

        def strength(result: Result) -> tuple[bool, int, int]:
            support = self.support(result)
            return (
                self.standing(result) == "verified",
                support - self.rejections(task, result.answer),
                support,
            )

        return max(reversed(self.on(task)), key=strength, default=None)

    def _best_of(self, task: str) -> dict[str, object] | None:
        """In every event, so that a run which is cut off still says what it has."""
        best = self.best(task)
        return {"result": best.id, "support": self.support(best)} if best else None
