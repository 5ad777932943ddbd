"""A member's tools for tasks and results. Their docstrings are what models read."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from pipeline.core import CodeTool, ToolError, ToolFunction, to_json
from pipeline.envs.swarm.collective import briefs
from pipeline.envs.swarm.collective.board import GOAL_PREVIEW, Board
from pipeline.envs.swarm.collective.evidence import Result, Work
from pipeline.envs.swarm.collective.file_tools import FileTools
from pipeline.envs.swarm.collective.ledger import Draft, Task
from pipeline.envs.swarm.collective.members import MemberState
from pipeline.envs.swarm.exam import Answer, Id, preview

PAGE = 8

Ids = Annotated[tuple[Id, ...], Field(max_length=24)]
Note = Annotated[str, Field(max_length=1000)]
Sources = Annotated[Ids, Field(description="Results relied on. Default: those of its parts.")]
Working = Annotated[str, Field(max_length=4000, description="How you reached it.")]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    goal: str = Field("", max_length=2000, description="Complete in itself. Leave out if `problem` is given.")
    problem: Id = Field("", description="The ID of a revealed subproblem.")
    type: Literal["execute", "plan"] = Field("execute", description="plan: review the plan at that point.")
    after: Ids = Field((), description="What must end first: positions in this list from 1, or task IDs.")


class TaskTools:
    def __init__(self, board: Board, members: Mapping[str, MemberState]) -> None:
        self._board, self._ledger, self._members = board, board.ledger, members
        self.files = FileTools(board.folders, board.ledger) if board.folders else None

    def all(self) -> list[ToolFunction]:
        tools: list[ToolFunction] = [
            self.list_tasks,
            self.read_task,
            self.claim_task,
            self.release_task,
            self.split_task,
            self.revise_task,
            self.report_result,
            self.read_result,
        ]
        if self._board.checks or self._board.command:  # Routes end in a vote, which is a check.
            tools.append(self.try_routes)
        if self._board.checks:
            tools.append(self.compare_answers)
            if self._board.settings.solo:
                tools.append(self.report_unchecked)
        return tools

    def list_tasks(self, agent: str, page: Annotated[int, Field(ge=1, le=10_000)] = 1) -> str:
        """List open tasks that you may claim, leaving out those just suggested to other members."""
        # Listing those would start a race for each, with more losers the larger the swarm is.
        offered = {member.offer for member in self._members.values() if member.name != agent}
        own = (
            task
            for task in self._board.open_tasks()
            if self._board.role_for(task) == self._members[agent].role
        )
        free = [task for task in own if agent not in task.barred and task not in offered]
        free.sort(key=lambda task: task is not self._members[agent].offer)
        shown = [briefs.task_line(self._board, task) for task in free[(page - 1) * PAGE : page * PAGE]]
        return to_json({"open": len(free), "tasks": shown})

    def read_task(self, agent: str, task: Id) -> str:
        """Show any task: its state, parts, results, issues and problem."""
        wanted = self._visible(agent, task)
        view = briefs.task_view(self._board, self._members[agent], wanted)
        return f"{to_json(view)}\n{self._board.exam.show(wanted.nearest_problem)}"

    def claim_task(self, agent: str, task: Id) -> str:
        """Take an open task, and get its full brief. You hold one at a time, and a claim expires."""
        member, wanted = self._members[agent], self._ledger.get(task)
        if (role := self._board.role_for(wanted)) != member.role:
            raise ToolError(f"{wanted.id} is for the role {role}. list_tasks shows those for yours.")
        wanted = self._board.claim(agent, wanted)
        member.offer, member.context.task, member.sent, member.roused = None, wanted, 0, False
        return briefs.brief(self._board, member, wanted)

    def release_task(self, agent: str, task: Id, reason: Note) -> str:
        """Give up your task, leaving a note for the next member. A leader may free a teammate's task."""
        held = self._ledger.get(task)
        if held.claimant is None or not (held.claimant == agent or self._board.teams.leads(agent, held)):
            raise ToolError(f"{held.id} is not held by you, or by someone under your lead.")
        self._members[agent].context.finished |= held.claimant == agent
        held.advisers.add(agent)
        held.notes.append(f"{agent} released it: {reason}")
        self._board.abandon(held, held.claimant, "released")
        return "Released."

    def split_task(
        self,
        agent: str,
        task: Id,
        parts: Annotated[list[Part], Field(min_length=1, max_length=8)],
        note: Note = "",
    ) -> str:
        """Add parts to a task that you hold, plan or lead. Any member can claim them. When all have ended,
        the task reopens for aggregation: say in `note` what you know so far and how to combine them.
        """
        made = self._board.split(agent, self._ledger.get(task), [self._draft(part) for part in parts], note)
        return to_json({"parts": [briefs.compact(task=part.id, status=part.status) for part in made]})

    def revise_task(self, agent: str, task: Id, cancel: bool = False, after: Ids = ()) -> str:
        """As planner or leader of the task above it, cancel a part or make it wait for other tasks."""
        part = self._ledger.get(task)
        if part.parent is None or part.is_check or not self._board.may_plan(agent, part.parent):
            raise ToolError(f"{part.id} is not a part of a task that you plan or lead.")
        if not part.live or cancel == bool(after):
            raise ToolError(
                f"Give either cancel or after, for a part that has not ended. It is {part.status}."
            )
        if cancel:
            self._board.cancel(part, f"cancelled_by_{agent}")
        else:
            self._ledger.depend(part, [self._ledger.get(name) for name in after])
        return f"{part.id} is {part.status}."

    def report_result(
        self,
        agent: str,
        task: Id,
        answer: Answer,
        evidence: Working,
        sources: Sources = (),
    ) -> str | CodeTool:
        """Finish your task with your answer. On a task that is not yours, this adds evidence."""
        return self._report(agent, task, Work(answer, evidence), sources)

    def read_result(self, agent: str, result: Id) -> str:
        """Show a result in full, with its sources and verdict."""
        wanted = self._board.evidence.get(result)
        self._visible(agent, wanted.task)
        return to_json(briefs.result_view(self._board, self._members[agent], wanted))

    def report_unchecked(self, agent: str, task: Id, answer: Answer, evidence: Working) -> str:
        """Deliver the answer to a whole problem with no check. Only for one so easy that a second member
        could not disagree: the user is told that nobody verified it.
        """
        self._board.report_alone(agent, own := self._ledger.get(task), Work(answer, evidence))
        return self._finish(agent, own)

    def compare_answers(
        self,
        agent: str,
        reason: Note,
        same_as: Annotated[Id, Field(description="Leave out if yours differs from them all.")] = "",
    ) -> str:
        """When asked to, name the result that says the same as yours in other words."""
        held = self._ledger.claims.get(agent)
        self._board.compare(agent, same_as.upper(), reason)
        return self._finish(agent, held) if held else ""

    def try_routes(
        self, agent: str, task: Id, methods: Annotated[list[Note], Field(min_length=2, max_length=8)]
    ) -> str:
        """Have several members try the whole of your task apart, each by one method. You take the first."""
        if self._board.exam.low:
            raise ToolError("The allowance is nearly spent. Finish with what there is.")
        member = self._members[agent]
        member.context.task = self._board.fork(agent, self._ledger.get(task), methods)
        return briefs.brief(self._board, member, member.context.task)

    def _report(self, agent: str, task: str, work: Work, sources: Sequence[str]) -> str | CodeTool:
        own, held = self._ledger.get(task), self._ledger.claims.get(agent)
        own = held if held and held.subject is own else own
        parents = self._parents(agent, own, work.answer, sources)
        if own.blind:
            seen = self._members[agent].context.seen
            parents += [earlier for earlier in self._board.evidence.on(own.subject.id) if earlier.id in seen]
        if self.files and self._board.command and own.subject is own.root and self._board.owes(agent, own):
            return self._report_tested(self.files, agent, own, work, parents)
        result = self._board.report(agent, own, work, parents)
        self._members[agent].context.seen.add(result.id)
        if others := self._board.to_compare(agent):
            shown = "\n".join(to_json({"result": other.id, "answer": other.answer}) for other in others)
            return self._board.world.prompt("compare", result=result.id, answers=shown)
        return f"Kept as {result.id}. {self._finish(agent, own)}"

    def _report_tested(
        self, files: FileTools, agent: str, task: Task, work: Work, parents: list[Result]
    ) -> CodeTool:
        test = yield from files.test(task, work.answer)
        self._board.report_tested(agent, task, work, parents, test)
        return self._finish(agent, task) if test.passed else f"Not accepted, so go on. {test.reason}"

    def _finish(self, agent: str, task: Task) -> str:
        context = self._members[agent].context
        context.finished |= task is context.task
        return f"{task.id} is {task.status}."

    def _visible(self, agent: str, task: str) -> Task:
        if self._board.hides(agent, wanted := self._ledger.get(task)):
            raise ToolError(f"Others' work on {wanted.id} is hidden until you have reported your own answer.")
        return wanted

    def _parents(self, agent: str, task: Task, answer: str, sources: Sequence[str]) -> list[Result]:
        context, results = self._members[agent].context, self._board.evidence
        inputs = [t.result for t in (*task.after, *task.parts) if t.status == "done" and t.result]
        # An answer that the member could have picked up is derived from it, whether cited or not.
        swayed = [
            earlier
            for earlier in results.agreeing(task.subject.id, answer)
            if earlier.id in context.seen or (earlier.author, task.root.id) in context.heard
        ]
        return [*(results.get(source) for source in sources or inputs), *swayed]

    def _draft(self, part: Part) -> Draft:
        if part.problem and part.type == "execute":
            problem = self._board.exam.problem(part.problem)
            # Models name the whole question here as the background of a goal.
            if problem.id not in self._board.exam.questions or not part.goal.strip():
                return Draft(preview(problem.text, GOAL_PREVIEW), "execute", problem.id, part.after)
        if not part.goal.strip():
            raise ToolError("Every part needs a goal, or the ID of a revealed subproblem.")
        return Draft(part.goal.strip(), part.type, None, part.after)
