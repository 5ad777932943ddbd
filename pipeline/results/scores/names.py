"""The name of a metric that a judge or a person scores: RUBRIC.QUESTION@RATER."""

from typing import NamedTuple


class RatedName(NamedTuple):
    """Only the rater may hold a dot or an @. It is empty in the name of any other metric."""

    rubric: str
    question: str
    rater: str

    @classmethod
    def of(cls, metric: str) -> "RatedName":
        """A scorer's name gives one with no question."""
        asked, _, rater = metric.partition("@")
        rubric, _, question = asked.partition(".")
        return cls(rubric, question, rater)

    @property
    def metric(self) -> str:
        return f"{self.rubric}.{self.question}@{self.rater}"


def scorer_name(rubric: str, rater: str) -> str:
    return f"{rubric}@{rater}"
