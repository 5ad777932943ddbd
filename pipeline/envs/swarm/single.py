"""The `single` arm: one agent answers a whole batch.

Its recorded answers are its final ones, so nothing is lost in copying. Questions come a page at a
time, and all stay in its context until that is full.
"""

from collections.abc import Sequence

from pipeline.core import Command, Reset, Retire, Spawn, Turn, Wake
from pipeline.envs.swarm.arm import SILENT_TURNS, Arm
from pipeline.envs.swarm.exam import Answer, Id

PAGE = 10


class Single(Arm):
    _silent: int

    def begin(self) -> Sequence[Command]:
        return self._begin_pass(f"solver{self.exam.batch + 1}", list(self.exam.questions), self.exam.batch)

    def record_answer(self, agent: str, question: Id, answer: Answer) -> str:
        """Record the final answer to a question. A later call for the same question replaces it."""
        name = self.exam.question(question).id
        self._answered.add(name)
        self._take(agent, name, answer)
        return "Recorded."

    def on_turn(self, turn: Turn) -> Sequence[Command]:
        self._silent = 0 if self.uses(turn) else self._silent + 1
        missing = [question for question in self._page if question not in self._answered]
        if not missing or self._silent >= SILENT_TURNS:
            return self._next_page(turn)
        if turn.results:
            return [Wake(self._agent)]
        return [Wake(self._agent, self.world.prompt("unanswered", questions=", ".join(missing)))]

    def on_limit(self, agent: str, ending: str) -> Sequence[Command]:
        return self._end_pass(ending)

    def close(self, reason: str) -> Sequence[Command]:
        return [Retire(self._agent, reason)]

    def _begin_pass(
        self, agent: str, questions: list[str], slot: int | str, role: str = "agent"
    ) -> Sequence[Command]:
        self._agent, self._unseen, self._silent = agent, questions, 0
        self._page: list[str] = []
        self._answered: set[str] = set()
        system = self.system(
            "single", questions=len(questions), allowance=self.exam.allowance - self.exam.spent
        )
        return [
            Spawn(agent, system, [self.record_answer, *self.exam.tools()], role, slot),
            *self._next_page(),
        ]

    def _take(self, agent: str, question: str, answer: str) -> None:
        self.exam.deliver(agent, question, answer)

    def _end_pass(self, ending: str) -> Sequence[Command]:
        self.ending = ending
        return ()

    def _next_page(self, last: Turn | None = None) -> Sequence[Command]:
        self._page, self._unseen, self._silent = self._unseen[:PAGE], self._unseen[PAGE:], 0
        if not self._page:
            return self._end_pass("finished")
        problems = "\n".join(map(self.exam.show, self._page))
        left = self.exam.allowance - self.exam.spent
        text = self.world.prompt("single_page", problems=problems, later=len(self._unseen), tokens=left)
        if last and self.is_full(last, text):
            return [Reset(self._agent), Wake(self._agent, text)]
        return [Wake(self._agent, text)]
