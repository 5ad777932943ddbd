"""Chains are solved here from their wording alone, by counting and acting out where that is possible."""

import itertools
import re
from collections import deque
from fractions import Fraction as F

import pytest

from pipeline.core import Draws
from pipeline.envs.swarm.questions import QuestionSettings, attempt, category_of, first_step, sample
from pipeline.study.grid.grid import compose


def last_in_circle(people, first):
    circle = deque(range(first, first + people))
    while len(circle) > 1:
        circle.rotate(-1)
        circle.popleft()
    return circle[0]


BY_OPENING = {
    "A depot": lambda n, each, loose, shipped: sum([each] * n) + loose - shipped,
    "A saver": lambda n, step, weeks: sum(n + step * week for week in range(weeks)),
    "A school": lambda n, pupils, adults, seats: len(range(0, n * pupils + adults, seats)),
    "How many positive": lambda n, a, b: sum(k % a == 0 or k % b == 0 for k in range(1, n + 1)),
    "What is the remainder": lambda n, power, divisor: n**power % divisor,
    "A hall": lambda n, _, a, b: sum((k % a == 0) != (k % b == 0) for k in range(1, n + 1)),
    "In a circle": last_in_circle,
    "Resistors": lambda n, b, series, volts: 1000 * volts / (1 / (F(1, n) + F(1, b)) + series),
    "A cart": lambda n, v, b: F(n * v * v, 2) - (n + b) * F(n * v, n + b) ** 2 / 2,
    "In an insulated": lambda n, cold, b, hot: cold + F(b, n + b) * (hot - cold),
}


@pytest.mark.parametrize(("difficulty", "length"), [(2, 3), (3, 8), (4, 20), (5, 50)])
def test_a_chain_has_its_length_and_its_key_follows_from_its_wording(difficulty, length):
    for question in sample(QuestionSettings(questions=5, difficulty=difficulty), Draws(difficulty)):
        value, parts = (
            int(re.search(r"starts at (\d+)", question.text)[1]),
            re.findall(r"Part \d+: (.*)", question.text),
        )
        for part in parts:
            (solve,) = (solve for opening, solve in BY_OPENING.items() if part.startswith(opening))
            answer = solve(value, *map(int, re.findall(r"\d+", part)))
            value = int(value + answer + F(1, 200)) % 997 + 100
        assert (len(parts), first_step(question).answer) == (length, str(value))
        assert category_of(question.text) == question.category


def test_the_same_rate_of_slips_costs_more_the_longer_the_chain():
    def right(difficulty):
        questions = sample(
            QuestionSettings(questions=30, difficulty=difficulty, categories=["logic"]), Draws(0)
        )
        return sum(attempt(question.text, Draws(0), 0.1) == question.answer for question in questions)

    assert all(easier > harder for easier, harder in itertools.pairwise(map(right, (1, 3, 5))))


def test_a_file_of_questions_sets_the_studys_difficulty_aside_and_says_so(tmp_path):
    (tmp_path / "q.csv").write_text("question,answer\nTwo and two?,4\n")
    grid = compose(["study=swarm_handoff", f"env.source={tmp_path / 'q.csv'}", "env.questions=1"])
    assert "difficulty" not in grid.cells[0][1].settings
    assert "env.difficulty is for generated questions, so it is not used." in grid.notes
