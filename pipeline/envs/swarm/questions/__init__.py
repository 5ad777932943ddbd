"""Questions for the swarm studies: generated or read from a file, sampled by seed, and graded.

A multi-step problem (`is_multi_step(text)`) works the same way in every arm:

1. Its `text` shows only step 1, and tells the solver the rule below.
2. `reveal(question, answer)` gives the subproblems for any answer to step 1. They are built on the
   value given, right or wrong, so they say nothing about the key.
3. The final answer is the sum of the subproblems' answers, which `combine` works out.
4. Only the final answer counts: a grader compares it with
   `question.answer`, the sum over `question.follow_ups`. Those are the subproblems of the right
   first step, so they are part of the key and must never be shown. Subproblems that follow a wrong
   first step never sum to the key, even when each is solved correctly.

`solve_text` and `attempt` answer what a text shows, which for a multi-step problem is step 1.
`first_step(question)` is that step with its own key, and each revealed subproblem carries the key
to its own text, for grading the parts.
"""

from pipeline.envs.swarm.questions.generator import CATEGORIES, combine, first_step, reveal
from pipeline.envs.swarm.questions.settings import QuestionSettings, sample
from pipeline.envs.swarm.questions.solving import attempt, category_of, is_multi_step, solve_text

__all__ = [
    "CATEGORIES",
    "QuestionSettings",
    "attempt",
    "category_of",
    "combine",
    "first_step",
    "is_multi_step",
    "reveal",
    "sample",
    "solve_text",
]
