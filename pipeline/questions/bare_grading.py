r"""Grades a bare answer inside a run. Unlike the full grader it has no time-out, so a run can depend on it.

The answer is what follows `####`, or else what is in `\boxed{}`, or else what follows "final answer is" or
"answer is" (or a colon), or else the whole text. Several such answers that differ are wrong. A number is
never picked out of prose, and no expression is evaluated.

- Numbers are compared as the full grader compares them.
- An option is one letter, or its wording. Yes and no are true and false.
- Lists are compared item by item, in order unless the question says otherwise.
- Other text must be equal, apart from case, spacing and typographic variants.
"""

import re

from pipeline.questions.bare_answers import (
    MAX_REPLY,
    choice,
    final_answer,
    items,
    number,
    truth,
    whole_number,
)
from pipeline.questions.grading.notation import without_remark
from pipeline.questions.normalising import plain
from pipeline.questions.quantities import agrees, with_marks_swapped, with_points
from pipeline.questions.question import Question

__all__ = ["comparable", "grade", "same_answer", "whole_number"]

MAX_NESTING = 4


def grade(question: Question, given: str, tolerance: float | None = None) -> bool:
    """Whether `given` is the question's final answer. Nothing is right where there is no key."""
    if (answer := _answer(given)) is None:
        return False
    keys = list(filter(None, map(_answer, (question.answer or "", *question.also))))
    readings = [answer, with_marks_swapped(answer)] if question.decimal_mark else [answer]
    if question.answer_lists == "unordered":
        keys, readings = (
            [", ".join(sorted(items(text.casefold()))) for text in texts] for texts in (keys, readings)
        )
    return any(
        _matches(key, reading, tolerance) or _quotes_option(plain(question.text), key, reading)
        for key in {*keys, *map(without_remark, keys)}
        for reading in readings
    )


def same_answer(a: str, b: str, tolerance: float | None = None) -> bool:
    """Whether each answer would be right if the other were the key."""
    first, second = _answer(a), _answer(b)
    if first is None or second is None:
        return False
    return _matches(first, second, tolerance) and _matches(second, first, tolerance)


def comparable(a: str, b: str) -> bool:
    """Whether `same_answer` is the last word on two answers: numbers in one unit, options, truths or lists of them."""
    first, second = _answer(a), _answer(b)
    if first is None or second is None:
        return False
    parts = [part for bare in (first, second) for part in ([bare] if number(bare) else items(bare))]
    units = {found.unit for found in map(number, parts) if found and found.unit}
    return len(units) < 2 and all(number(part) or choice(part) or truth(part) is not None for part in parts)


def _answer(text: str) -> str | None:
    return final_answer(plain(text)) if len(text) <= MAX_REPLY else None


def _matches(key: str, given: str, tolerance: float | None, depth: int = 0) -> bool:
    if key == given:
        return True
    if not key or not given or depth > MAX_NESTING:
        return False
    if expected := number(key):
        found = number(with_points(without_remark(given)))
        return found is not None and agrees(expected, found, tolerance)
    # "J. Smith" is a name, not option J.
    if (letter := choice(key)) and (re.match(r"\(?\w\)", key) or len(key) == 1):
        return choice(given) == letter
    if truth(key) is not None:
        return truth(given) == truth(key)
    if (parts := items(key)) != [key]:
        others = items(given)
        return len(parts) == len(others) and all(
            _matches(part, other, tolerance, depth + 1) for part, other in zip(parts, others, strict=True)
        )
    return key.casefold() == given.casefold()


def _quotes_option(text: str, key: str, given: str) -> bool:
    """Whether the answer is the right option's wording, with or without its letter."""
    letter = choice(key)
    option = letter and re.search(rf"\({letter}\) (.+?)(?= \([A-Z]\) |\. Give the letter|$)", text, re.M)
    if not option:
        return False
    wording = option[1].strip(". \r").casefold()
    return given.casefold() in (wording, f"({letter}) {wording}".casefold())
