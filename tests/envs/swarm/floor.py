"""A swarm's board and tools with no engine, so that a test can play every member's moves itself."""

import json
from functools import cache

from pipeline.core import World
from pipeline.core.loading import load_prompts
from pipeline.core.spec import Cell, RunSpec
from pipeline.core.tools import Tool
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.collective import briefs
from pipeline.envs.swarm.collective.board import Board
from pipeline.envs.swarm.collective.gene_tools import GeneTools
from pipeline.envs.swarm.collective.members import MemberState, WorkContext
from pipeline.envs.swarm.collective.review_tools import ReviewTools
from pipeline.envs.swarm.collective.task_tools import TaskTools
from pipeline.envs.swarm.collective.team_tools import TeamTools
from pipeline.envs.swarm.exam import Exam
from pipeline.envs.swarm.questions import sample
from pipeline.envs.swarm.settings import SwarmSettings
from pipeline.questions import Question


@cache
def spec():
    names = dict.fromkeys(("env", "target", "condition", "condition_text", "model"), "")
    return RunSpec(
        Cell(
            **names,
            version=1,
            settings={},
            prompts=load_prompts(Swarm),
            models={},
        ),
        0,
    )


def sevens(count):
    """Questions that all have the answer 7."""
    return [
        Question(
            id=f"q{n}", category="riddles", text=f"Riddle number {n}: how many days has a week?", answer="7"
        )
        for n in range(1, count + 1)
    ]


class Floor:
    """`questions` are riddles unless `categories` asks for generated ones. Members are a to h."""

    def __init__(self, questions=1, kind=SwarmSettings, **settings):
        validated = kind(questions=questions, **settings)
        self.world = World(spec())
        self.exam = Exam(self.world, validated)
        self.exam.begin(
            0, sample(validated, self.world.draws) if "categories" in settings else sevens(questions)
        )
        self.board = Board(self.world, validated, self.exam)
        self.board.begin()
        self.tasks = self.board.ledger.tasks
        self.members = {name: MemberState(name) for name in "abcdefgh"}
        tasks = (ReviewTools if self.board.may_review else TaskTools)(self.board, self.members)
        kits = (tasks, GeneTools(self.board, self.members), TeamTools(self.board, self.members), tasks.files)
        own = [tool for kit in kits if kit for tool in kit.all()]
        self.tools = {tool.name: tool for tool in map(Tool, [*self.exam.tools(), *own])}

    def do(self, who, tool, /, **arguments):
        return self.tools[tool](who, json.dumps(arguments))

    def claim(self, who, task):
        """In a fresh context, with the post read. Returns the brief's record."""
        self.fresh(who)
        return json.loads(self.do(who, "claim_task", task=task).split("\n")[0])

    def fresh(self, who):
        self.members[who].context = WorkContext()
        return briefs.post(self.board, self.members[who])

    def report(self, who, task, answer, **more):
        self.do(who, "report_result", task=task, answer=answer, evidence="Counted.", **more)
        return self.events("result")[-1]["result"]

    def solve(self, who, task, answer, **more):
        self.claim(who, task)
        return self.report(who, task, answer, **more)

    def check(self, who, task, answer=None):
        """Takes the task's open check, and reaches the answer that it has, unless another is given."""
        self.solve(who, self.tasks[task].children[-1].id, answer or self.board.evidence.best(task).answer)

    def outvote(self, task, answer, checkers="gh"):
        for who in checkers:
            self.check(who, task, answer)

    def split(self, who, task, *goals):
        self.claim(who, task)
        self.do(who, "split_task", task=task, parts=[{"goal": goal} for goal in goals])

    def wait(self, seconds):
        self.world.now += seconds
        self.board.expire()

    def events(self, kind):
        chosen = (event for event in self.world.events if event.kind == kind)
        return [{"agent": event.agent, **json.loads(event.payload)} for event in chosen]

    def stops(self):
        return [(stop["reason"], stop["action"], stop["task"]) for stop in self.events("stop")]
