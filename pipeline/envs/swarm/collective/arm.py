"""Keeps members at work: wakes, recruits and retires them, and gives each task a fresh context.

Each idle member is pointed to a different open task. That is a suggestion, and the member may claim
any other; without it all would race for the same one, and wasted turns would grow with the swarm.

Work may be long. It renews a claim and counts as progress, and a full context is handed on with a memo.
"""

from collections import Counter
from collections.abc import Sequence

from pipeline.core import (
    BYTES_PER_TOKEN,
    Command,
    Reset,
    Retire,
    Spawn,
    Timer,
    ToolFunction,
    Turn,
    Wake,
    World,
    clip,
    digest,
)
from pipeline.envs.swarm.arm import SILENT_TURNS, Arm
from pipeline.envs.swarm.collective import briefs
from pipeline.envs.swarm.collective.board import Board
from pipeline.envs.swarm.collective.gene_tools import GeneTools
from pipeline.envs.swarm.collective.ledger import Task
from pipeline.envs.swarm.collective.members import MemberState, WorkContext
from pipeline.envs.swarm.collective.review_tools import ReviewTools
from pipeline.envs.swarm.collective.stopping import Reason
from pipeline.envs.swarm.collective.task_tools import TaskTools
from pipeline.envs.swarm.collective.team_tools import TeamTools
from pipeline.envs.swarm.exam import Exam, run_python
from pipeline.envs.swarm.settings import SwarmSettings

REPEATS = 3
"""A member whose calls have the same outcome in this many turns in a row is going in circles."""

MAX_MEMO = 8_000
FLOOD_TOKENS = 10_000
"""Tool outputs beyond both this and a whole context are never sent, so no memo can be asked for."""


class Collective(Arm):
    def __init__(self, world: World, settings: SwarmSettings, exam: Exam) -> None:
        super().__init__(world, settings, exam)
        self.board = Board(world, settings, exam)
        self._members: dict[str, MemberState] = {}
        self._idle: dict[str, MemberState] = {}
        self._recruits: Counter[str] = Counter()
        tools = ReviewTools if self.board.may_review else TaskTools
        self._task_tools = tools(self.board, self._members)
        self._steps: set[str] = set()
        self._writing_memo: set[str] = set()

    def system(self, prompt: str, **values: object) -> str:
        kind = "command" if self.board.command else "agreement" if self.board.checks else "none"
        checking = self.world.prompt(f"checking_{kind}")
        if self.board.may_review:
            checking += f"\n- {self.world.prompt('checking_review')}"
        files = self.world.prompt("files") if self.board.folders else ""
        return super().system(prompt, checking=checking, files=files, **values)

    def begin(self) -> Sequence[Command]:
        self.board.begin()
        self._tools = self._kit()
        return [*self._dispatch(), *([] if self.exam.batch else [self._alarm()])]

    def on_turn(self, turn: Turn) -> Sequence[Command]:
        member, stopping = self._members[turn.agent], self.board.stopping
        task = member.context.task
        if task and stopping.overspent(task, turn.tokens) and task.root.live:
            self.board.stop(task.root, "allowance_spent")
        if stopping.stalled(len(self._members)):
            self.ending = "no_new_evidence"
        return [*self._follow(member, turn), *self._dispatch()]

    def on_timer(self) -> Sequence[Command]:
        self.board.expire()
        return [self._alarm(), *self._dispatch()]

    def on_limit(self, agent: str, ending: str) -> Sequence[Command]:
        if agent not in self._members:
            return ()
        member = self._members[agent]
        failed = ending in ("refusal", "context_overflow")
        return [self._lose(member, ending) if failed else self._retire(member, ending), *self._dispatch()]

    def close(self, reason: str) -> Sequence[Command]:
        if self.board.unfinished:
            why: Reason = "no_new_evidence" if reason == "no_new_evidence" else "allowance_spent"
            self.board.stopping.record(why, "stop")
            for task in list(self.board.unfinished.values()):
                self.board.stop(task, why)
        busy = [member for member in self._members.values() if member.name not in self._idle]
        return [self._retire(member, reason) for member in busy]

    def _kit(self) -> list[ToolFunction]:
        teams, genes = TeamTools(self.board, self._members), GeneTools(self.board, self._members)
        return [*self._task_tools.all(), *teams.all(), *genes.all(), *self._aids()]

    def _aids(self) -> list[ToolFunction]:
        """The tools whose use is work on a task."""
        if self._task_tools.files is None:
            return self.exam.tools()
        return [
            *(tool for tool in self.exam.tools() if tool is not run_python),
            *self._task_tools.files.all(),
        ]

    def _follow(self, member: MemberState, turn: Turn) -> Sequence[Command]:
        """What comes next for the member who has just acted."""
        context, held = member.context, self.board.ledger.claims.get(member.name)
        if member.name in self._writing_memo:
            return self._take_memo(member, held, turn.text)
        if held and self._is_new_work(member, held, turn):
            self.board.ledger.renew(held)
            self.board.stopping.progress()
        if turn.results or (held and self.works_in_text(turn)):
            member.silent = 0
        elif held or (member.offer and member.offer.status == "open"):
            member.silent += 1
        if member.silent >= SILENT_TURNS:
            return [self._lose(member, "unresponsive")]
        outcome = [(call.arguments, result) for call, result in zip(turn.calls, turn.results, strict=True)]
        context.repeats = context.repeats + 1 if turn.results and outcome == context.last else 1
        context.last = outcome
        if held and context.repeats >= REPEATS:
            self.board.abandon(held, member.name, "repeating_direction")
            held = None
        # A member whose task was taken from it stops too. One who has split its task may go on.
        context.finished |= not held and context.task is not None and context.task.status != "waiting"
        size = turn.tokens + sum(len(result.output) for result in turn.results) // BYTES_PER_TOKEN
        spent = context.finished or context.repeats >= REPEATS or size >= self.settings.context_tokens
        if held and spent:
            return self._hand_over(member, turn)
        if held or (turn.results and not spent):
            reminder = self.world.prompt("member_reminder", task=held.id) if held and not turn.results else ""
            return [Wake(member.name, f"{briefs.post(self.board, member)}\n{reminder}".strip() or None)]
        member.offer = None
        self._idle[member.name] = member
        return ()

    def _is_new_work(self, member: MemberState, held: Task, turn: Turn) -> bool:
        """Whether the turn used an aid in a way that is new for this task, or worked in text."""
        aids = {tool.__name__ for tool in self._aids()}
        steps = {
            digest(member.name, held.id, call.name, call.arguments, result.output)
            for call, result in zip(turn.calls, turn.results, strict=True)
            if result.ok and call.name in aids
        }
        if steps <= self._steps:
            return self.works_in_text(turn)
        self._steps |= steps
        return True

    def _hand_over(self, member: MemberState, turn: Turn) -> Sequence[Command]:
        """The member's context is spent, and it still holds a task."""
        if self.board.to_compare(member.name):
            return [Wake(member.name, self.world.prompt("compare_reminder"))]
        if member.context.finished:
            return self._restart(member)
        unread = sum(len(result.output) for result in turn.results) // BYTES_PER_TOKEN
        if unread >= max(self.settings.context_tokens, FLOOD_TOKENS):
            self.board.ledger.claims[member.name].notes.append(self.world.prompt("flood"))
            return self._restart(member, member.context)
        self._writing_memo.add(member.name)
        return [Wake(member.name, self.world.prompt("memo", characters=MAX_MEMO), text_only=True)]

    def _take_memo(self, member: MemberState, held: Task | None, text: str) -> Sequence[Command]:
        self._writing_memo.remove(member.name)
        if held is None:
            self._idle[member.name] = member
            return ()
        held.memo = clip(text.strip(), MAX_MEMO) or held.memo
        held.advisers.add(member.name)
        self.world.emit(member.name, "memo", task=held.id, text=held.memo)
        # A memo can carry whatever swayed its writer, so that stays on the member's record.
        return self._restart(member, member.context)

    def _dispatch(self) -> Sequence[Command]:
        if not self.board.unfinished:
            self.ending = "finished"
        if self.ending or self.exam.exhausted:
            return ()
        commands: list[Command] = []
        capacity = self.board.stopping.capacity
        while self._idle and len(self._members) > capacity:
            commands.append(self._retire(self._weakest(), "swarm_shrank"))
        offered = {member.offer for member in self._members.values()}
        tasks = self.board.open_tasks()
        while (self._idle or len(self._members) < capacity) and (task := next(tasks, None)):
            if task not in offered:
                commands += self._offer(task, capacity)
        if len(self._idle) == len(self._members):
            # Everyone is barred from what is left, so one of them makes room for a newcomer.
            commands.append(self._retire(self._weakest(), "made_room"))
            commands += self._offer(next(self.board.open_tasks()), capacity)
        # The larger the swarm, the more members rest, and waking one costs a turn. So messages wake a member
        # once between two claims, and only if it is in a team: any other has no memory and no duty.
        for member in [member for member in self._idle.values() if member.inbox and not member.roused]:
            if self.board.teams.of(member.name):
                member.roused = True
                commands += self._restart(member)
        return commands

    def _offer(self, task: Task, capacity: int) -> Sequence[Command]:
        """To an idle member, preferring a teammate and then the best record, or else to a recruit."""
        team, category = self.board.teams.around(task), self.board.category(task)

        def fit(member: MemberState) -> tuple[bool, bool, float]:
            teammate = team is not None and member.name in team.members
            untried = member.name not in task.claimants and not member.silent
            return untried, teammate, self.board.records.accuracy(member.name, category)

        commands: list[Command] = []
        role = self.board.role_for(task)
        able = (
            member for member in self._idle.values() if member.name not in task.barred and member.role == role
        )
        member = max(able, key=fit, default=None)
        if member is None:
            if len(self._members) >= capacity:
                spare = next((member for member in self._idle.values() if member.role != role), None)
                if spare is None:
                    return ()
                commands.append(self._retire(spare, "made_room"))
            self._recruits[task.id] += 1
            member = MemberState(f"m{self._recruits.total()}", role)
            self._members[member.name] = member
            slot = f"{task.id}#{self._recruits[task.id]}"
            commands.append(Spawn(member.name, self.system("member"), self._tools, role, slot))
        member.offer = task
        return [*commands, *self._begin_offer(member)]

    def _begin_offer(self, member: MemberState) -> Sequence[Command]:
        return self._restart(member)

    def _restart(self, member: MemberState, context: WorkContext | None = None) -> Sequence[Command]:
        held = self.board.ledger.claims.get(member.name)
        self._idle.pop(member.name, None)
        reset = [Reset(member.name, tools=self._tools)] if member.used else []
        member.context, member.used = context or WorkContext(held), True
        text = f"{briefs.status(self.board, member)}\n{briefs.post(self.board, member)}".strip()
        return [*reset, Wake(member.name, text)]

    def _weakest(self) -> MemberState:
        return min(self._idle.values(), key=lambda member: self.board.records.accuracy(member.name))

    def _lose(self, member: MemberState, ending: str) -> Retire:
        """Failing on the mere offer of a task counts against it, or it would use up recruits for ever."""
        task = member.offer
        if task and task.status == "open" and self.board.stopping.setback(task):
            self.board.stop(task, "no_new_evidence")
        return self._retire(member, ending)

    def _retire(self, member: MemberState, ending: str) -> Retire:
        del self._members[member.name]
        self._idle.pop(member.name, None)
        self.board.drop_member(member.name)
        return Retire(member.name, ending)

    def _alarm(self) -> Timer:
        """Due at the next end of a claim or a term. None that begins meanwhile can end sooner."""
        ends = [task.expires for task in self.board.ledger.claims.values()]
        ends += [team.term_ends for team in self.board.teams.active.values()]
        shortest = min(self.settings.claim_seconds, self.settings.tenure_seconds)
        return Timer("expiry", max(min([shortest, *(end - self.world.now for end in ends)]), 0))


class Alone(Collective):
    """The solver's baseline: one agent with the same aids, memos and check, who is handed each problem."""

    def _kit(self) -> list[ToolFunction]:
        return [self._task_tools.report_result, *self._aids()]

    def _begin_offer(self, member: MemberState) -> Sequence[Command]:
        if member.offer:
            self.board.claim(member.name, member.offer)
            member.offer = None
        return super()._begin_offer(member)
