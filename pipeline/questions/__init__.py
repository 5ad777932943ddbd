"""Questions: read from files as they are published, and graded."""

from pipeline.questions.grading import grade
from pipeline.questions.options import options_of
from pipeline.questions.question import Question
from pipeline.questions.reading import read_questions

__all__ = ["Question", "grade", "options_of", "read_questions"]
