"""One agent's questions for one round, and its answers so far."""

from collections.abc import Sequence

from pipeline.envs.swarm.questions import reveal
from pipeline.questions import Question
from pipeline.questions.bare_grading import grade


class Worksheet:
    def __init__(self, questions: Sequence[Question], tolerance: float | None) -> None:
        self.questions = {question.id: question for question in questions}
        self.answers: dict[str, str] = {}
        self._opened: set[str] = set()
        self._tolerance = tolerance

    @property
    def complete(self) -> bool:
        return len(self.answers) == len(self.questions)

    def correct(self, name: str) -> bool:
        return grade(self.questions[name], self.answers.get(name, ""), self._tolerance)

    def take(self, name: str, answer: str) -> dict[str, object]:
        """Record an answer, and say what follows from it. A verdict is final, so nobody can probe the key."""
        if name not in self.questions:
            return {"id": name[:40], "error": f"Your questions are {', '.join(self.questions)}."}
        if name in self.answers:
            return {"id": name, "error": "This question already has its final answer."}
        if self.questions[name].follow_ups and name not in self._opened:
            self._opened.add(name)
            return {"id": name, "subproblems": [step.text for step in reveal(self.questions[name], answer)]}
        self.answers[name] = answer
        return {"id": name, "correct": self.correct(name)}
