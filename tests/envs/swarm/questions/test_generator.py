"""Generated keys are checked by brute force or simulation, from nothing but the text."""

import itertools
import math
import re
from collections import Counter
from fractions import Fraction

import pytest

from pipeline.core import Draws
from pipeline.envs.swarm.questions import (
    CATEGORIES,
    QuestionSettings,
    attempt,
    category_of,
    combine,
    first_step,
    is_multi_step,
    reveal,
    sample,
    solve_text,
)
from pipeline.questions.bare_grading import grade

SETTINGS = QuestionSettings(questions=563)
QUESTIONS = sample(SETTINGS, Draws(7))
STEPPED = [question for question in QUESTIONS if question.follow_ups]


def race(text, place):
    options = {name: letter for letter, name in re.findall(r"\((\w)\) (\w+)", text)}
    clues = re.findall(r"(\w+) finished (before|after) (\w+)", text)
    (order,) = [
        order
        for order in itertools.permutations(options)
        if all((order.index(a) < order.index(b)) == (word == "before") for a, word, b in clues)
    ]
    return f"({options[order[place - 1]]})"


def liars(text):
    claims = re.findall(r"(\w+) says that (\w+) is (honest|a liar)", text)
    known = re.search(r"lie\. (\w+) is honest", text)[1]
    speakers = [who for who, _, _ in claims]
    worlds = (
        {known: True, **dict(zip(speakers, values, strict=True))}
        for values in itertools.product([True, False], repeat=len(speakers))
    )
    (world,) = [w for w in worlds if all(w[who] == (w[of] == (is_ == "honest")) for who, of, is_ in claims)]
    return sum(world.values())


def clubs(text, everyone, chess, choir, neither):
    members = range(everyone - neither)
    return len(set(members[:chess]) ^ set(members[-choir:]))


def paths(text, _x, _y, east, north, *blocked):
    ways = Counter({(0, -1): 1})
    for x, y in itertools.product(range(east + 1), range(north + 1)):
        ways[x, y] = 0 if (x, y) == blocked else ways[x - 1, y] + ways[x, y - 1]
    return ways[east, north]


def marbles(text, *counts):
    pairs = list(itertools.permutations([colour for colour, n in enumerate(counts) for _ in range(n)], 2))
    return Fraction(sum(a == b for a, b in pairs), len(pairs))


def mixing(text, a, cold, b, hot):
    low, high = cold, hot
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if a * (middle - cold) < b * (hot - middle) else (low, middle)
    return low


ORACLES = {
    "A depot": lambda _, crates, each, loose, out: len(([0] * each * crates + [0] * loose)[out:]),
    "A saver": lambda _, first, step, weeks: sum(first + week * step for week in range(weeks)),
    "A school": lambda _, classes, pupils, adults, seats: len(range(0, classes * pupils + adults, seats)),
    "Work out": lambda _, a, b, c, d, e: sum([a, b] * c) - sum([d] * e),
    "Of ": clubs,
    "Five runners": race,
    "On an island": liars,
    "How many positive integers": lambda _, n, a, b: len({*range(a, n + 1, a), *range(b, n + 1, b)}),
    "What is the remainder": lambda _, base, power, modulus: base**power % modulus,
    "A path": paths,
    "How many positive divisors": lambda _, a, b: sum(a * b % d == 0 for d in range(1, a * b + 1)),
    "A bag": marbles,
    "A train": lambda _, u, v, s: (u - v) / ((u * u - v * v) / (2 * s)),
    "Resistors": lambda _, a, b, r, volts: 1000 * (volts - volts / r / (1 / a + 1 / b + 1 / r)) / r,
    "A cart": lambda _, a, u, b: a * u * u / 2 - (a + b) * (a * u / (a + b)) ** 2 / 2,
    "In an insulated": mixing,
}


def worked_out(text):
    text = text.removeprefix("Step 1: ").partition(" Further subproblems")[0]
    (opening,) = [opening for opening in ORACLES if text.startswith(opening)]
    return opening, ORACLES[opening](text, *map(int, re.findall(r"\d+", text)))


def test_every_kind_of_key_agrees_with_an_independent_solution():
    kinds = set()
    for question in [*map(first_step, QUESTIONS), *(step for q in STEPPED for step in q.follow_ups)]:
        kind, expected = worked_out(question.text)
        kinds.add(kind)
        if isinstance(expected, float):
            assert math.isclose(float(question.answer), expected, abs_tol=0.005001), question
            assert grade(question, f"{expected:.6f}", 0.01)
        else:
            assert question.answer == str(expected), question
    assert kinds == set(ORACLES)


def test_the_text_alone_gives_the_answer_and_the_category():
    for question in QUESTIONS:
        wrapped = f"Task 12, for you:\n{question.text}\nReply soon."
        assert solve_text(wrapped) == first_step(question).answer
        assert category_of(wrapped) == question.category
        assert is_multi_step(wrapped) == bool(question.follow_ups)


def test_samples_are_seeded_balanced_and_disjoint_between_batches():
    batches = [sample(SETTINGS, Draws(7), batch) for batch in range(3)]
    assert batches[0] == QUESTIONS != sample(SETTINGS, Draws(8))
    everything = [question for batch in batches for question in batch]
    assert len({q.text for q in everything}) == len({q.id for q in everything}) == 3 * 563
    counts = Counter(question.category for question in QUESTIONS)
    assert {counts[category] for category in CATEGORIES} == {112, 113}
    assert {q.category for q in sample(QuestionSettings(categories="logic"), Draws(0))} == {"logic"}


def test_the_final_answer_is_the_sum_over_what_the_right_first_step_reveals():
    for question in STEPPED:
        shown = reveal(question, f"#### {worked_out(question.text)[1]}")
        assert shown == question.follow_ups
        assert not any(step.text in question.text for step in shown)
        assert int(question.answer) == sum(worked_out(step.text)[1] for step in shown)
        assert grade(question, combine(solve_text(step.text) for step in shown), 0)


@pytest.mark.parametrize("given", ["{above}", "{right}.5", "-3", "no idea", "9" * 5000, "{right} or {above}"])
def test_a_wrong_first_step_reveals_lookalikes_that_never_lead_to_the_key(given):
    def shape(steps):
        return [(step.id, re.sub(r"\d+", "N", step.text, count=1)) for step in steps]

    for question in STEPPED:
        right = int(solve_text(question.text))
        shown = reveal(question, given.format(right=right, above=right + 1))
        assert shape(shown) == shape(question.follow_ups)
        assert not grade(question, combine(solve_text(step.text) for step in shown), 0.1)


def test_combining_needs_a_whole_number_from_every_subproblem():
    assert combine(["1,000", "#### 18", "2.0"]) == "1020"
    assert combine(["1", "unsure"]) == combine([]) == "unknown"
    assert reveal(QUESTIONS[0], "1") == ()


def test_errors_come_at_the_stated_rate_and_follow_the_question_and_key():
    def wrong(rate, key, prefix=""):
        tries = {q.id: (first_step(q), attempt(prefix + q.text, Draws(3), rate, key)) for q in QUESTIONS}
        return {name for name, (question, given) in tries.items() if not grade(question, given, 0.1)}

    assert wrong(0, "a") == set()
    assert len(wrong(1, "a")) == 563
    some = wrong(0.3, "a")
    assert abs(len(some) - 0.3 * 563) < 3 * math.sqrt(563 * 0.3 * 0.7)
    assert some == wrong(0.3, "a", prefix="In another arm: ") != wrong(0.3, "b")


@pytest.mark.parametrize(
    "text",
    [
        "What is the capital of Peru?",
        "What is the remainder when 2 to the power 3 is divided by 0?",
        "A path goes from (0, 0) to (9999999, 9999999) in unit steps right or up. "
        "How many such paths avoid (1, 1)?",
        "Five runners ran a race, with no ties. Hm. Who finished in place 1? (A) Al. Give the letter.",
    ],
)
def test_foreign_or_impossible_problems_are_not_answered(text):
    assert solve_text(text) is None
    assert attempt(text, Draws(0), 0) == "unknown"
