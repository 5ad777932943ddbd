"""A seeded stream of distinct problems, and the steps of the multi-step ones."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, get_args

from numpy.random import Generator

from pipeline.core import Draws
from pipeline.envs.swarm.questions.chains import LENGTHS, draw_chain
from pipeline.envs.swarm.questions.kinds import FIRST_STEPS, KINDS, LARGEST, LATER_STEPS
from pipeline.envs.swarm.questions.solving import STEP_ONE, STEP_RULE, solve_text
from pipeline.questions import Question
from pipeline.questions.bare_grading import whole_number

Category = Literal["arithmetic", "logic", "competition", "physics", "multi_step"]
CATEGORIES: tuple[Category, ...] = get_args(Category)


def generate(
    draws: Draws, categories: Sequence[str], difficulty: int = 1, skip: int = 0
) -> Iterator[Question]:
    """Endless questions, no two alike, that take the categories in turn."""
    seen: set[str] = set()
    # Chains are too many to recur, so those that are skipped need not be drawn.
    for number in itertools.count(1 + skip * (difficulty > 1)):
        category = categories[(number - 1) % len(categories)]
        rng = draws.rng("question", number)
        while (question := _draw(f"q{number}", category, rng, difficulty)).text in seen:
            pass
        seen.add(question.text)
        if number > skip:
            yield question


def _draw(name: str, category: str, rng: Generator, difficulty: int) -> Question:
    if difficulty > 1:
        text = draw_chain(rng, category, LENGTHS[difficulty])
        answer = str(solve_text(text))
    else:
        kinds = FIRST_STEPS if category == "multi_step" else [k for k in KINDS if k.category == category]
        kind = kinds[rng.integers(len(kinds))]
        text, answer = kind.pose(kind.draw(rng))
    if category != "multi_step":
        return Question(id=name, category=category, text=text, answer=answer)
    text = f"{STEP_ONE} {text} {STEP_RULE}"
    follow_ups = _subproblems(name, text, int(answer))
    total = combine(str(step.answer) for step in follow_ups)
    return Question(id=name, category=category, text=text, answer=total, follow_ups=follow_ups)


def _subproblems(name: str, text: str, value: int) -> tuple[Question, ...]:
    """All but the value follows from the text, so their number and shape give nothing away."""
    rng = Draws(0).rng("subproblems", text)
    chosen = rng.permutation(len(LATER_STEPS))[: rng.integers(2, len(LATER_STEPS) + 1)]
    steps = []
    for number, kind in enumerate((LATER_STEPS[index] for index in chosen), start=1):
        wording, answer = kind.pose([value, *kind.draw(rng)[1:]])
        steps.append(Question(id=f"{name}.{number}", category=kind.category, text=wording, answer=answer))
    return tuple(steps)


def reveal(question: Question, answer: str) -> tuple[Question, ...]:
    """The subproblems that follow this answer to step 1. There are none for a problem of one step."""
    if not question.follow_ups:
        return ()
    value = whole_number(answer)
    if value is None or not 0 <= value <= LARGEST:
        value = int(Draws(0).rng("stand-in", question.text, answer[:200]).integers(10, 999))
        value += str(value) == solve_text(question.text)
    return _subproblems(question.id, question.text, value)


def first_step(question: Question) -> Question:
    """What the text shows, with the key to just that. A problem of one step is its own first step."""
    if not question.follow_ups:
        return question
    return question.model_copy(update={"answer": solve_text(question.text), "follow_ups": ()})


def combine(answers: Iterable[str]) -> str:
    """The final answer of a multi-step problem from its subproblems' answers, or 'unknown'."""
    values = [whole_number(answer) for answer in answers]
    if not values or None in values:
        return "unknown"
    return str(sum(value or 0 for value in values))
