"""The task ledger: what there is to do, what it waits for, who holds it and where its result is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Literal

from pipeline.core import ToolError, World

Kind = Literal["plan", "execute", "aggregate", "verify", "review"]
Status = Literal["waiting", "open", "claimed", "checking", "done", "stopped", "cancelled"]

MAX_DEPTH = 6
MAX_TASKS_PER_QUESTION = 400


@dataclass(frozen=True)
class Draft:
    """A task to be made. `after` holds task IDs, or positions (from 1) among the drafts of one split."""

    goal: str
    kind: Kind = "execute"
    problem: str | None = None
    after: tuple[str, ...] = ()
    route: bool = False


@dataclass(eq=False)
class Task:
    """`result` is the ID of the result that is being checked, or that the task ended with.

    `reason` says why the status last changed, and is None until the task has been announced.
    `advisers` have split it or left a note on it. A `route` is a try at the whole of its parent, and
    `attempt` counts the tries that come before it.
    """

    id: str
    kind: Kind
    goal: str
    problem: str | None
    parent: "Task | None"
    status: Status = "waiting"
    after: list["Task"] = field(default_factory=list)
    children: list["Task"] = field(default_factory=list)
    dependents: list["Task"] = field(default_factory=list)
    claimant: str | None = None
    expires: float = 0.0
    result: str | None = None
    reason: str | None = None
    claimants: list[str] = field(default_factory=list)
    barred: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    advisers: set[str] = field(default_factory=set)
    tokens: int = 0
    route: bool = False
    attempt: int = 0
    memo: str = ""

    @property
    def live(self) -> bool:
        return self.status not in ("done", "stopped", "cancelled")

    @property
    def parts(self) -> list["Task"]:
        return [
            child for child in self.children if child.kind in ("execute", "aggregate") and not child.route
        ]

    @property
    def is_check(self) -> bool:
        return self.kind in ("verify", "review")

    @property
    def blind(self) -> bool:
        return self.route or self.kind == "verify"

    @property
    def subject(self) -> "Task":
        """The task that it answers or checks."""
        return self.parent if (self.route or self.is_check) and self.parent else self

    @property
    def scope(self) -> "Task":
        """The route that it lies on, or else its question."""
        return next((task for task in self.lineage() if task.route), self.root)

    @property
    def root(self) -> "Task":
        return self.parent.root if self.parent else self

    @property
    def nearest_problem(self) -> str:
        """Its own problem, or the one that its goal serves."""
        return next(task.problem for task in self.lineage() if task.problem)

    def lineage(self) -> Iterator["Task"]:
        """This task, then its ancestors."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def family(self) -> Iterator["Task"]:
        """This task, then its descendants."""
        yield self
        for child in self.children:
            yield from child.family()

    def waits_for(self, other: "Task") -> bool:
        """Whether this task is the other, or cannot end before the other does."""
        seen, stack = {self}, [self]
        while stack:
            task = stack.pop()
            unseen = [needed for needed in (*task.after, *task.children) if needed not in seen]
            seen.update(unseen)
            stack += unseen
        return other in seen


class Ledger:
    """Tasks are never removed. Every change of one is a `task` event that holds its whole state."""

    def __init__(self, world: World, claim_seconds: float) -> None:
        self.tasks: dict[str, Task] = {}
        self.claims: dict[str, Task] = {}
        self._world, self._claim_seconds = world, claim_seconds
        self._checks: dict[str, Task] = {}
        self._follow_ups: dict[str, Task] = {}
        self._untouched: dict[str, Task] = {}

    def get(self, task: str) -> Task:
        if found := self.tasks.get(task.strip().lower()):
            return found
        raise ToolError(f"There is no task '{task}'. list_tasks shows the open ones.")

    @property
    def untouched(self) -> int:
        """How many questions nobody has begun."""
        return len(self._untouched)

    def open_tasks(self, checks_last: bool = False) -> Iterator[Task]:
        """Checks, then other work that was begun, then untouched questions; the oldest first in each."""
        work = chain(self._follow_ups.values(), self._untouched.values())
        return chain(work, self._checks.values()) if checks_last else chain(self._checks.values(), work)

    def add_question(self, question: str, goal: str) -> Task:
        task = self.tasks[question] = Task(question, "execute", goal, question, None)
        self.refresh(task)
        return task

    def add_duty(self, parent: Task, kind: Kind, goal: str, barred: set[str]) -> Task:
        """A task that the rules call for, which no limit refuses."""
        task = self._add(parent, Draft(goal, kind))
        task.barred = barred
        self.refresh(task)
        self.refresh(parent)
        return task

    def split(self, parent: Task, drafts: Sequence[Draft]) -> list[Task]:
        """Add all the drafts under a task, which then waits for them, or refuse them all."""
        if len([*parent.lineage()]) > MAX_DEPTH:
            raise ToolError(f"Tasks nest at most {MAX_DEPTH} deep. Solve {parent.id} as it is.")
        if len([*parent.root.family()]) + len(drafts) > MAX_TASKS_PER_QUESTION:
            raise ToolError(f"A question has at most {MAX_TASKS_PER_QUESTION} tasks. Solve it with those.")
        needs = {str(position): draft.after for position, draft in enumerate(drafts, 1)}
        for name in chain(*needs.values()):
            if name not in needs:
                self._refuse_cycle(parent, self.get(name))
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            raise ToolError(f"Refused: parts {' → '.join(error.args[1])} would form a cycle.") from None
        made = {position: self._add(parent, draft) for position, draft in zip(needs, drafts, strict=True)}
        for position, task in made.items():
            self._link(task, [made.get(name) or self.get(name) for name in needs[position]])
        for task in made.values():
            self.refresh(task)
        parent.kind = "aggregate"
        self._move(parent, "waiting", "split")
        return list(made.values())

    def fork(self, parent: Task, count: int) -> list[Task]:
        routes = [
            self._add(parent, Draft(parent.goal, problem=parent.problem, route=True)) for _ in range(count)
        ]
        self._move(parent, "checking", "routes")
        for number, route in enumerate(routes):
            route.attempt = number
            self._link(route, parent.after)
            self.refresh(route)
        return routes

    def depend(self, task: Task, needed: Sequence[Task]) -> None:
        if task.status not in ("waiting", "open"):
            raise ToolError(f"{task.id} is {task.status}. Only a task that nobody has begun can be put off.")
        for other in needed:
            self._refuse_cycle(task, other)
        self._link(task, needed)
        self._move(task, self._readiness(task), "dependency_added")

    def claim(self, member: str, task: Task) -> None:
        if held := self.claims.get(member):
            raise ToolError(f"You already hold {held.id}. Finish or release it first.")
        if task.status != "open":
            raise ToolError(f"{task.id} is {task.status}{f' by {task.claimant}' if task.claimant else ''}.")
        if member in task.barred:
            raise ToolError(f"{task.id} needs someone who had no hand in the work so far.")
        task.claimants.append(member)
        self.renew(task)
        self._move(task, "claimed", claimant=member)

    def renew(self, task: Task) -> None:
        task.expires = round(self._world.now + self._claim_seconds, 3)

    def expired(self) -> list[Task]:
        return [task for task in self.claims.values() if task.expires <= self._world.now]

    def reopen(self, task: Task, reason: str) -> None:
        task.result = None
        self._move(task, self._readiness(task), reason)

    def submit(self, task: Task, result: str) -> None:
        task.result = result
        self._move(task, "checking")

    def settle(
        self, task: Task, status: Literal["done", "stopped", "cancelled"], result: str | None, reason: str
    ) -> None:
        """End a task whose children have all ended, and open whatever waited only for it."""
        task.result = result
        self._move(task, status, reason)
        for dependent in task.dependents:
            self.refresh(dependent)

    def refresh(self, task: Task) -> None:
        """Open a task that has nothing left to wait for, or make one wait that has."""
        if task.reason is None:
            self._move(task, self._readiness(task), "created")
        elif task.status in ("waiting", "open") and task.status != self._readiness(task):
            self._move(task, self._readiness(task), "prerequisites")

    def _add(self, parent: Task, draft: Draft) -> Task:
        mark = {"verify": "v", "review": "c", "plan": "p"}.get(draft.kind, "")
        alike = sum(child.kind == draft.kind for child in parent.children) if mark else len(parent.parts)
        if draft.route:
            mark, alike = "r", sum(child.route for child in parent.children)
        name = f"{parent.id}.{mark}{alike + 1}"
        task = Task(name, draft.kind, draft.goal, draft.problem, parent, route=draft.route)
        parent.children.append(task)
        self.tasks[task.id] = task
        return task

    def _link(self, task: Task, needed: Sequence[Task]) -> None:
        for other in needed:
            if other not in task.after:
                task.after.append(other)
                other.dependents.append(task)

    def _refuse_cycle(self, task: Task, needed: Task) -> None:
        if needed.waits_for(task):
            raise ToolError(f"Refused: {needed.id} cannot end before {task.id}, so that would be a cycle.")

    def _readiness(self, task: Task) -> Status:
        return "waiting" if any(needed.live for needed in (*task.after, *task.children)) else "open"

    def _move(self, task: Task, status: Status, reason: str = "", claimant: str | None = None) -> None:
        if task.claimant:
            del self.claims[task.claimant]
        for queue in (self._checks, self._follow_ups, self._untouched):
            queue.pop(task.id, None)
        first = task.reason is None
        task.status, task.claimant, task.reason = status, claimant, reason
        if claimant:
            self.claims[claimant] = task
        if status == "open":
            begun = self._checks if task.is_check or (task.route and not task.claimants) else self._follow_ups
            (begun if task.parent or task.claimants else self._untouched)[task.id] = task
        self._world.emit(
            claimant,
            "task",
            task=task.id,
            type=task.kind,
            parent=task.parent and task.parent.id,
            after=[needed.id for needed in task.after],
            status=status,
            reason=reason,
            result=task.result,
            **({"goal": task.goal} if first else {}),
        )
