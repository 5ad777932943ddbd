"""Grades a model's reply. The key's form says how the reply is read; its value plays no part in that."""

import re

from pipeline.questions.grading import chosen_option, mathematics, phrases
from pipeline.questions.grading.algebra import GraderFailure
from pipeline.questions.grading.notation import bare
from pipeline.questions.grading.replies import HEDGE, MAX_ANSWER, plain, spoken
from pipeline.questions.grading.resemblance import resembles
from pipeline.questions.options import options_of
from pipeline.questions.question import Question

__all__ = ["VERSION", "GraderFailure", "answer_of", "grade", "resembles", "same_answer"]

# Raise this whenever a reply may get another grade, so that stored folders are graded again.
VERSION = 3


def grade(question: Question, given: str, tolerance: float | None = None) -> bool:
    """Whether a bare answer or a whole reply is right. Nothing is right where there is no key.

    `tolerance` is relative. Without it, a decimal must agree with the key to the precision that is written.
    """
    if tolerance is not None and not 0 <= tolerance < 1:
        raise ValueError(f"The tolerance is {tolerance}, but must be at least 0 and below 1. 1% is 0.01.")
    text = spoken(given)
    keys = [plain(key) for key in (question.answer or "", *question.also)]
    return any(_is_right(question, key, text, tolerance) for key in keys if key)


def answer_of(question: Question, reply: str) -> str | None:
    """The answer that a reply commits to: for multiple choice, its letter. None if it gives none or hedges."""
    text = spoken(reply)
    keys = [plain(key) for key in (question.answer or "", *question.also)]
    return next(filter(None, (_read(question, key, text) for key in keys)), None)


def same_answer(question: Question, a: str, b: str) -> bool:
    """Whether two results of `answer_of` are one vote: they are equal, or each is right if the other is the key."""
    if a == b:
        return True
    if _is_choice(question, plain(question.answer or "")):
        letter = chosen_option.named(a, options_of(question))
        return letter is not None and letter == chosen_option.named(b, options_of(question))
    if max(len(a), len(b)) > MAX_ANSWER:
        return False
    a, b = bare(plain(a)), bare(plain(b))
    if mathematics.is_mathematics(a) and mathematics.is_mathematics(b):
        ways = [(mathematics.result(a), b), (mathematics.result(b), a)]
        return any(mathematics.equal(*way, 0) for way in ways) or all(
            mathematics.equal(*way, None) for way in ways
        )
    return phrases.alike(a, b, question.text)


def _is_right(question: Question, key: str, text: str, tolerance: float | None) -> bool:
    if key == text:
        return True
    if (answer := _read(question, key, text)) is None:
        return False
    if _is_choice(question, key):
        return answer == chosen_option.named(key, options_of(question))
    key = bare(key)
    if mathematics.is_mathematics(key):
        return mathematics.equal(key, answer, tolerance)
    return phrases.says(key, answer, question.text)


def _is_choice(question: Question, key: str) -> bool:
    if options := options_of(question):
        return not key or chosen_option.named(key, options) is not None
    return bool(re.fullmatch(r"\([A-Z]\)|[A-H]", key))


def _read(question: Question, key: str, text: str) -> str | None:
    if _is_choice(question, key):
        return chosen_option.chosen(text, question.text, options_of(question))
    key = bare(key)
    if mathematics.is_mathematics(key):
        return mathematics.stated(text, question.text, mathematics.is_several(key))
    number = None if key else mathematics.stated(text, question.text, several=False)
    return number or phrases.stated(text, bool(HEDGE.search(key)), bool(phrases.REFUSAL.search(key)))
