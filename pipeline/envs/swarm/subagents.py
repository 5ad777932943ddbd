"""The `subagents` arm: a coordinator delegates questions, reads the reports and writes the answers.

Questions reach a subagent by reference, its recorded answers are appended to its report, and a
failed subagent is reported as such. What the design cannot avoid is that every final answer passes
through the coordinator, which reads the reports a page at a time. With `reports=text` it gets each
subagent's prose and nothing else.
"""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from pipeline.core import (
    Command,
    Reset,
    Retire,
    Spawn,
    ToolError,
    ToolFunction,
    Turn,
    Wake,
    World,
    clip,
    to_json,
)
from pipeline.envs.swarm.arm import SILENT_TURNS, Arm
from pipeline.envs.swarm.exam import Answer, Exam, Id, preview
from pipeline.envs.swarm.settings import SwarmSettings

MAX_REPORT, MAX_PROSE = 2_000, 40_000
PAGE = 16_000
"""The characters of a page of reports, unless its first report is longer."""
PREVIEW = 80

Questions = Annotated[list[Id], Field(min_length=1, max_length=20)]


class Assignment(BaseModel):
    questions: Questions
    instructions: str = Field("", max_length=2000)


class Submission(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: Id
    answer: Answer


@dataclass
class SubagentJob:
    agent: str
    slot: str
    questions: list[str]
    instructions: str
    answers: dict[str, str] = field(default_factory=dict)
    silent: int = 0
    ending: str | None = None
    report: str = ""


class Subagents(Arm):
    def __init__(self, world: World, settings: SwarmSettings, exam: Exam) -> None:
        super().__init__(world, settings, exam)
        self._hired: Counter[str] = Counter()

    def begin(self) -> Sequence[Command]:
        self._coordinator = f"coordinator{self.exam.batch + 1}"
        self._queued: deque[SubagentJob] = deque()
        self._running: dict[str, SubagentJob] = {}
        self._unread: deque[SubagentJob] = deque()
        self._page: list[str] = []
        self._waiting_since: Turn | None = None
        self._silent = 0
        system = self.system("coordinator", members=self.settings.members, allowance=self.exam.allowance)
        tools: list[ToolFunction] = [self.delegate, self.read_questions, self.submit_answers]
        tools += self.exam.tools()
        listing = self._listing(self.exam.questions)
        return [
            Spawn(self._coordinator, system, tools, "coordinator", self.exam.batch),
            Wake(self._coordinator, self.world.prompt("coordinator_start", questions=listing)),
        ]

    def delegate(
        self, agent: str, jobs: Annotated[list[Assignment], Field(min_length=1, max_length=1000)]
    ) -> str:
        """Start one subagent for each job. It is shown its questions in full, and your instructions."""
        if self.exam.low:
            raise ToolError("The allowance is nearly spent. Submit the answers that you have.")
        chosen = [[*dict.fromkeys(self.exam.question(name).id for name in job.questions)] for job in jobs]
        for job, names in zip(jobs, chosen, strict=True):
            self._hired[names[0]] += 1
            slot = f"{names[0]}#{self._hired[names[0]]}"
            self._queued.append(SubagentJob(f"s{self._hired.total()}", slot, names, job.instructions))
        return f"Jobs started: {len(jobs)}."

    def read_questions(self, agent: str, questions: Questions) -> str:
        """Read the full text of questions."""
        return "\n".join(self.exam.show(self.exam.question(question).id) for question in questions)

    def submit_answers(self, agent: str, answers: Annotated[list[Submission], Field(min_length=1)]) -> str:
        """Submit final answers, any number at a time. A later answer to a question replaces an earlier one."""
        unknown = [one.question for one in answers if one.question.lower() not in self.exam.questions]
        for one in answers:
            if one.question not in unknown:
                self.exam.deliver(agent, one.question.lower(), one.answer)
        if unknown:
            raise ToolError(f"Not questions: {', '.join(unknown)}. The other answers were submitted.")
        return f"Submitted. Questions with no answer: {len(self._missing(self.exam.questions))}."

    def record_answer(self, agent: str, question: Id, answer: Answer) -> str:
        """Record the final answer to one of your questions. A later call for it replaces this one."""
        job, name = self._running[agent], self.exam.question(question).id
        if name not in job.questions:
            raise ToolError(f"Your questions are {', '.join(job.questions)}.")
        job.answers[name] = answer
        self.exam.record(agent, name, answer)
        return "Recorded."

    def on_turn(self, turn: Turn) -> Sequence[Command]:
        commands = self._coordinate(turn) if turn.agent == self._coordinator else self._work(turn)
        return [*commands, *self._staff()]

    def on_limit(self, agent: str, ending: str) -> Sequence[Command]:
        if agent == self._coordinator:
            self.ending = ending
        if agent not in self._running:
            return ()
        return [*self._report(self._running[agent], ending), *self._staff()]

    def close(self, reason: str) -> Sequence[Command]:
        return [Retire(agent, reason) for agent in (self._coordinator, *self._running)]

    def _coordinate(self, turn: Turn) -> Sequence[Command]:
        self._silent = 0 if self.uses(turn) else self._silent + 1
        if self._queued:
            self._waiting_since = turn
            return ()
        missing = self._missing(self._page if self._unread else self.exam.questions)
        if not missing or self._silent >= SILENT_TURNS:
            if self._unread:
                return self._next_page(turn)
            self.ending = "unresponsive" if missing else "finished"
            return ()
        reminder = self.world.prompt("unanswered", questions=", ".join(missing))
        return [Wake(self._coordinator, None if turn.results else reminder)]

    def _work(self, turn: Turn) -> Sequence[Command]:
        job = self._running[turn.agent]
        if job.ending:
            return self._report(job, job.ending, turn.text)
        job.silent = 0 if self.uses(turn) else job.silent + 1
        missing = [question for question in job.questions if question not in job.answers]
        if self.settings.reports == "text" and job.answers:
            cut = (
                "allowance_spent" if self.exam.low else "unresponsive" if job.silent >= SILENT_TURNS else None
            )
            job.ending = cut if missing else "finished"
            if job.ending:
                return [Wake(job.agent, self.world.prompt("subagent_report"), text_only=True)]
        if not missing and (turn.text or not turn.results):
            return self._report(job, "finished", turn.text)
        if self.exam.low or job.silent >= SILENT_TURNS:
            return self._report(job, "allowance_spent" if self.exam.low else "unresponsive", turn.text)
        reminder = self.world.prompt("unanswered", questions=", ".join(missing))
        return [Wake(job.agent, None if turn.results else reminder)]

    def _report(self, job: SubagentJob, ending: str, text: str = "") -> Sequence[Command]:
        del self._running[job.agent]
        if self.settings.reports == "text":
            heading = f"Report from {job.agent} on {', '.join(job.questions)} ({ending}):"
            job.report = f"{heading}\n{clip(text, MAX_PROSE)}\n"
        else:
            report = {"from": job.agent, "ending": ending, "questions": job.questions, "answers": job.answers}
            job.report = to_json({**report, "report": clip(text, MAX_REPORT)})
        self._unread.append(job)
        return [Retire(job.agent, ending)]

    def _staff(self) -> Sequence[Command]:
        commands: list[Command] = []
        if self.exam.low:
            self._queued.clear()
        while self._queued and len(self._running) < self.settings.members:
            job = self._queued.popleft()
            self._running[job.agent] = job
            problems = "\n".join(map(self.exam.show, job.questions))
            task = self.world.prompt(
                "subagent_task", name=job.agent, problems=problems, instructions=job.instructions or "None."
            )
            tools = [self.record_answer, *self.exam.tools()]
            system = self.system("subagent_text" if self.settings.reports == "text" else "subagent")
            commands += [
                Spawn(job.agent, system, tools, slot=job.slot),
                Wake(job.agent, task),
            ]
        if self._waiting_since and not self._running:
            commands += self._next_page(self._waiting_since)
            self._waiting_since = None
        return commands

    def _next_page(self, last: Turn) -> Sequence[Command]:
        jobs: list[SubagentJob] = []
        size = 0
        while self._unread and (not jobs or size + len(self._unread[0].report) <= PAGE):
            jobs.append(self._unread.popleft())
            size += len(jobs[-1].report)
        self._page, self._silent = [question for job in jobs for question in job.questions], 0
        text = self.world.prompt(
            "coordinator_reports",
            reports="\n".join(job.report for job in jobs),
            later=len(self._unread),
            tokens=max(self.exam.allowance - self.exam.spent, 0),
        )
        if not self.is_full(last, text):
            return [Wake(self._coordinator, text)]
        reported = {question for job in (*jobs, *self._unread) for question in job.questions}
        neglected = (question for question in self._missing(self.exam.questions) if question not in reported)
        recap = self.world.prompt(
            "coordinator_resume",
            answered=len(self.exam.delivered),
            questions=self._listing(neglected) or "None.",
        )
        return [Reset(self._coordinator), Wake(self._coordinator, f"{recap}\n{text}")]

    def _listing(self, names: Iterable[str]) -> str:
        questions = (self.exam.questions[name] for name in names)
        return "\n".join(f"{q.id} ({q.category}): {preview(q.text, PREVIEW)}" for q in questions)

    def _missing(self, questions: Iterable[str]) -> list[str]:
        return [question for question in questions if question not in self.exam.delivered]
